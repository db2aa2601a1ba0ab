"""The TypeScript example, against the SDK that Pulumi's generator makes of the plugin's schema."""

import json
import os
import re

import pytest

from tests.support.examples import copy_example, last_commands, shell
from tests.support.programs import SERVERS, current_pulumi, program

pytestmark = [pytest.mark.engine, pytest.mark.slow, pytest.mark.xdist_group("typescript")]

SANDBOX = "../../.venv/bin/accelerators sandbox --"
MISTAKES = {
    "a missing required input": 'new accelerators.gke.GkeNodePools("a", { workloads: {} });',
    "an unknown keyword": 'fleet({ isolation: "some" });',
    "an unknown field": 'fleet({ gpuMemroy: "4GB" });',
    "an output where the plan needs a value": "fleet({ replicas: pulumi.output(2) });",
    "an unknown part of an output": 'pools.scheduling["chat"].nodeSelectr;',
}


@pytest.fixture(scope="module")
def node():
    """Pulumi's SDK needs Node.js 22, which is installed with the test servers."""
    program("npm")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(SERVERS), prepend=os.pathsep)
        yield


@pytest.fixture(scope="module")
def deployed(tmp_path_factory, node):
    """The example's folder after the manual's commands, and what they print."""
    clone = tmp_path_factory.mktemp("clone")
    folder = copy_example("typescript", clone)
    (clone / ".tools").symlink_to(current_pulumi().parents[1])
    build, rest = last_commands("docs/languages.md").split("\n", 1)
    assert build == "scripts/build-current-pulumi.sh"
    printed = shell(rest, clone)
    return folder, json.loads(printed[printed.index("\n{") :])


def test_it_deploys_stays_put_and_comes_down(deployed):
    folder, outputs = deployed
    assert "pulumi-accelerators/owner" in outputs["chatSelector"]["value"]
    assert outputs["searchCost"]["value"] > 0
    assert outputs["researchCost"]["value"] > 0
    assert len(outputs["notebooks"]["value"]) == 1
    assert "not-set" not in shell(f"{SANDBOX} pulumi stack export --stack dev", folder)
    assert set(json.loads(shell(f"{SANDBOX} node bin/deploy.js preview", folder))) == {"same"}
    assert json.loads(shell(f"{SANDBOX} node bin/deploy.js destroy", folder)) == "succeeded"


def test_the_compiler_finds_each_mistake_and_nothing_else(deployed):
    folder, _ = deployed
    sound = [
        'import * as pulumi from "@pulumi/pulumi";',
        'import * as accelerators from "./sdk";',
        "declare const pools: accelerators.gke.GkeNodePools;",
        "declare function fleet(workload: accelerators.types.input.WorkloadArgs): void;",
        'fleet({ replicas: 2, isolation: "none", container: { image: pulumi.output("a:1") } });',
        'pools.scheduling["chat"].nodeSelector;',
    ]
    (folder / "mistakes.ts").write_text("\n".join([*sound, *MISTAKES.values()]))
    (folder / "mistakes.json").write_text(
        json.dumps({"extends": "./tsconfig.json", "files": ["mistakes.ts"]})
    )
    errors = shell("node_modules/.bin/tsc --noEmit --project mistakes.json", folder, fails=True)
    lines = {int(number) for number in re.findall(r"^\S+\((\d+),", errors, re.M)}
    assert lines == {len(sound) + number for number in range(1, len(MISTAKES) + 1)}, errors
