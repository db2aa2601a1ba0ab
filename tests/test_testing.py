"""Components under a user's mocks: ours, which run the real checks, and plain ones that echo inputs."""

import asyncio
import contextvars

import pulumi
import pytest

from pulumi_accelerators import Fleet, GkeNodePools, NodePool, testing
from pulumi_accelerators.provider import sdk
from tests.support.previews import GKE
from tests.support.programs import ROOT


class Echo(pulumi.runtime.Mocks):
    def __init__(self):
        self.types = set()

    def new_resource(self, args):
        self.types.add(args.typ)
        return f"{args.name}-id", args.inputs

    def call(self, args):
        return {}


def demo():
    return Fleet.from_file("ml", ROOT / "accelerators.yaml").hourly_cost


@pytest.mark.parametrize("preview", [False, True])
def test_mocks_that_echo_inputs_get_the_same_plan(preview):
    echo = Echo()

    async def run():
        pulumi.runtime.set_mocks(echo, preview=preview)
        return await sdk.run_to_end(demo, print)

    checked = testing.run(demo)
    assert contextvars.Context().run(asyncio.run, run()) == checked.result > 0
    assert echo.types == {each.type for each in checked.resources}


def test_a_plain_resource_is_checked_as_in_a_preview():
    arguments = {"cluster": GKE["cluster"], "zones": [GKE["zone"]], "machine_type": "g2-standard-8"}
    with pytest.raises(testing.RefusedError, match=r"(?s)pool: .*1g\.5gb"):
        testing.run(
            lambda: NodePool("pool", accelerator_type="nvidia-l4", gpu_partition_size="1g.5gb", **arguments)
        )


def test_other_packages_resources_go_to_the_users_own_mocks():
    def program():
        cluster = pulumi.CustomResource("gcp:container/cluster:Cluster", "prod", {"path": GKE["cluster"]})
        GkeNodePools("ml", cluster=cluster.path, zone=GKE["zone"], workloads={"chat": {}})

    echo = Echo()
    [pool] = testing.run(program, others=echo).of_type("accelerators:gke:NodePool")
    assert pool.inputs["cluster"] == GKE["cluster"]
    assert "gcp:container/cluster:Cluster" in echo.types


def test_warnings_are_collected_and_a_programs_own_error_is_not_called_a_refusal():
    workloads = {"web": {"compute_type": "cpu", "gpu_memory": "4GB"}}
    [warning] = testing.run(lambda: GkeNodePools("ml", **GKE, workloads=workloads) and None).warnings
    assert "gpu_memory" in warning
    with pytest.raises(ZeroDivisionError):
        testing.run(lambda: 1 / 0)


def test_an_output_that_an_earlier_run_left_pending_does_not_reach_the_next():
    loop = asyncio.new_event_loop()
    left = loop.create_future()
    loop.close()
    pulumi.runtime.settings.SETTINGS.outputs.add(left)
    try:
        assert testing.run(lambda: "done").result == "done"
    finally:
        pulumi.runtime.settings.SETTINGS.outputs.discard(left)
