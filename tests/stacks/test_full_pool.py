"""A node pool that reaches GKE's limit on nodes."""

import pytest

from tests.support.command import accelerators
from tests.support.previews import GKE, Deployed

pytestmark = [pytest.mark.engine, pytest.mark.slow, pytest.mark.both_clis]

PROGRAM = """
    from pulumi_accelerators import Fleet

    pulumi.export("scheduling", Fleet.from_file("ml", "accelerators.yaml").outputs["gke"]["scheduling"])
"""


def test_growth_past_the_limit_adds_a_pool_under_the_same_selector_and_disrupts_nothing(stack, sandbox):
    def selectors():
        return {name: each["nodeSelector"] for name, each in stack.outputs()["scheduling"].items()}

    half = {"max_replicas": 500, "pin": {"machine": "g2-standard-4"}}
    deployed = Deployed(stack, {"workloads": {"a": half, "b": half}, "gke": GKE}, PROGRAM)
    before, pools = selectors(), set(sandbox.existing())

    deployed.edit(workloads={"a": {"max_replicas": 501}})
    report = accelerators("report", "--fail-on", "disruption", stdin=deployed.preview("--show-sames"))
    assert report.status == 0
    stack.up()
    assert selectors() == before
    assert pools < set(sandbox.existing())
    # GKE itself puts the selector's other labels on the nodes.
    ours = {key: value for key, value in before["a"].items() if not key.startswith("cloud.google.com/")}
    assert [ours.items() <= pool["inputs"]["labels"].items() for pool in stack.resources(":NodePool")] == [
        True
    ] * 2

    deployed.edit()
    stack.up()
    assert (selectors(), set(sandbox.existing())) == (before, pools)
