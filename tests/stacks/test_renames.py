"""`renamed_from` under the real CLI: on all targets at once, and on adopted pools."""

import pytest

from pulumi_accelerators.sandbox.gke import Gke
from tests.support.command import accelerators
from tests.support.previews import GKE, IMAGE, SAGEMAKER, Deployed

pytestmark = [pytest.mark.engine, pytest.mark.slow, pytest.mark.both_clis]

APP = {"container": {"image": IMAGE}, "team": "search"}
WORKLOADS = {
    "chat": APP | {"target": "gke", "gpu_memory": "4GB", "replicas": 2},
    "speech": {"target": "gke", "accelerators": "l4"},
    "rank": APP | {"target": "sagemaker"},
    "box": APP | {"target": "runpod"},
    "etl": {"target": "yarn"},
}
YARN = {"hadoop_version": "3.4.2", "cluster": {"gpus": 8, "cpus": 64, "memory": "1TiB"}}


def test_a_rename_is_no_disruption_on_any_target_and_the_field_can_go_afterwards(stack, sandbox):
    config = {
        "machineType": "g2-standard-4",
        "accelerators": [{"acceleratorType": "nvidia-l4", "acceleratorCount": 1}],
    }
    Gke(sandbox).create(
        GKE["cluster"], {"name": "mine", "locations": [GKE["zone"]], "initialNodeCount": 1, "config": config}
    )
    gke = GKE | {"stable_selectors": True, "adopt": {"mine": ["speech"]}}
    sections = {"gke": gke, "sagemaker": SAGEMAKER, "runpod": {}, "yarn": YARN}
    deployed = Deployed(stack, {"workloads": WORKLOADS, **sections})
    before = sandbox.existing()

    def rename(*, stated):
        new = {
            f"new-{old}": each | ({"renamed_from": old} if stated else {}) for old, each in WORKLOADS.items()
        }
        deployed.edit(workloads=dict.fromkeys(WORKLOADS) | new, gke={"adopt": {"mine": ["new-speech"]}})

    def report():
        return accelerators("report", "--json", stdin=deployed.preview("--show-sames")).json

    rename(stated=False)
    hints = " ".join(report()["warnings"])
    assert [name for name in WORKLOADS if f"renamed_from to {name}," not in hints] == []

    rename(stated=True)
    found = report()
    assert (found["disruptions"], found["pods"], found["queues"]) == ([], [], [])
    assert found["monthly_cost"]["change"] == 0
    assert {each["workload"]: each["edits"] for each in found["workloads"]} == {
        f"new-{old}": [f"renamed from {old}"] for old in WORKLOADS if old != "etl"
    }
    assert {step[:2] for step in stack.changes()} == {("update", "Plan")}
    stack.up()

    rename(stated=False)
    stack.up("--expect-no-changes")
    assert sandbox.existing() == before
