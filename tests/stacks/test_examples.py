"""Every folder of examples/ deploys as the README says."""

import json

import pytest

from tests.support.examples import copy_example, last_commands, shell
from tests.support.programs import ROOT, current_pulumi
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
    if name == "yaml":
        current_pulumi()
    stack = Stack(copy_example(name, tmp_path), sandbox, "prod")
    stack.write("pulumi_kubernetes.py", KUBERNETES_STAND_IN)
    stack.up()
    assert {bool(value) for value in stack.outputs().values()} == {True}
    assert stack.changes() == []
    stack.destroy()
    assert sandbox.existing() == []


def test_the_companys_readme_tests_plans_and_deploys_dev(tmp_path):
    folder = copy_example("company", tmp_path)
    assert " passed" in shell(last_commands("examples/company/README.md"), folder)
    costs = shell("../../.venv/bin/accelerators sandbox -- pulumi stack output --json team_costs", folder)
    assert set(json.loads(costs)) == {"search", "speech", "risk"}
