"""Every folder of examples/ deploys as the README says."""

import shutil
import sys

import pytest

from tests.support.programs import ROOT
from tests.support.stack import Stack

pytestmark = [pytest.mark.engine, pytest.mark.slow]

# pulumi-kubernetes is no dependency of this project. The real kube-apiserver judges the objects elsewhere.
KUBERNETES_STAND_IN = """
    from types import SimpleNamespace

    import pulumi

    def group(name, *, objs, opts):
        pulumi.ComponentResource("kubernetes:yaml/v2:ConfigGroup", name, {"objs": objs}, opts)

    yaml = SimpleNamespace(v2=SimpleNamespace(ConfigGroup=group))
"""


@pytest.mark.parametrize("name", sorted(path.parent.name for path in ROOT.glob("examples/*/Pulumi.yaml")))
def test_an_example_goes_up_stays_put_and_comes_down(name, sandbox, tmp_path):
    folder = tmp_path / "examples" / name
    shutil.copytree(ROOT / "examples" / name, folder, ignore=shutil.ignore_patterns(".*", "Pulumi.*.yaml"))
    shutil.copytree(ROOT / "examples/models", tmp_path / "examples/models")
    (tmp_path / ".venv").symlink_to(sys.prefix)
    stack = Stack(folder, sandbox)
    stack.write("pulumi_kubernetes.py", KUBERNETES_STAND_IN)
    stack.up()
    assert stack.outputs()
    assert stack.changes() == []
    stack.destroy()
    assert sandbox.existing() == []
