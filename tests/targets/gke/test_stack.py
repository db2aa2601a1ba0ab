"""Whole stacks under the real Pulumi CLI."""

import os
import signal
from pathlib import Path

import pytest

from pulumi_accelerators.sandbox.gke import STOCKOUT

pytestmark = pytest.mark.engine

CLUSTER = "projects/acme/locations/us-central1/clusters/prod"
WRITES = ("CreateNodePool", "UpdateNodePool", "SetNodePoolSize", "SetNodePoolAutoscaling", "DeleteNodePool")


def intend(stack, workloads, name="ml", **arguments):
    stack.program(f"""
        from pulumi_accelerators import GkeNodePools
        place = dict(cluster={CLUSTER!r}, zone="us-central1-a")
        gpus = GkeNodePools({name!r}, workloads={workloads!r}, **place, **{arguments!r})
        pulumi.export("scheduling", gpus.scheduling)
        pulumi.export("pools", gpus.node_pools)
    """)
    stack.sandbox.clear_requests()


def machines(gke):
    return sorted((body["config"]["machineType"], gke.nodes(id)) for id, body in gke.pools().items())


def writes(sandbox):
    return [request.operation for request in sandbox.requests(*WRITES)]


@pytest.mark.both_clis
def test_up_then_no_changes_then_destroy(stack, sandbox, gke):
    intend(stack, {"chat": {"replicas": 7, "gpu_memory": "4GB", "accelerators": "a100-40gb"}})
    stack.up()
    assert machines(gke) == [("a2-highgpu-1g", 1)]
    assert stack.changes() == []
    stack.destroy()
    assert sandbox.existing() == []


@pytest.mark.slow
def test_a_deployed_pool_stays_put_until_replan_and_survives_replacement_and_drift(stack, sandbox, gke):
    intend(stack, {"chat": {"replicas": 1, "gpu_memory": "4GB"}})
    stack.up()
    assert machines(gke) == [("n1-standard-4", 1)]

    more = {"chat": {"replicas": 7, "gpu_memory": "4GB", "cpus": 1}}
    intend(stack, more, prices={"a2-highgpu-1g": 2})
    assert {operation for operation, _, _ in stack.changes()} == {"update"}
    assert "a fresh plan would save" in stack.up()
    assert (writes(sandbox), machines(gke)) == (["SetNodePoolSize"], [("n1-standard-4", 7)])

    intend(stack, more, prices={"a2-highgpu-1g": 2}, replan="cheaper")
    stack.up()
    assert machines(gke) == [("a2-highgpu-1g", 1)]
    assert (writes(sandbox)[0], writes(sandbox)[-1]) == ("CreateNodePool", "DeleteNodePool")

    (before,) = stack.resources(":NodePool")
    stack.up("--replace", before["urn"])
    (after,) = gke.pools()
    assert after != before["id"]

    gke.resize(after, 4)
    with gke.edit(after) as body:
        del body["config"]["labels"]["pulumi-accelerators/pool"]
    stack.refresh()
    stack.up()
    assert gke.nodes(after) == 1
    assert "pulumi-accelerators/pool" in gke.pools()[after]["config"]["labels"]
    stack.destroy()
    assert sandbox.existing() == []


@pytest.mark.slow
def test_a_failed_move_off_a_shared_pool_keeps_its_capacity_and_a_revert_buys_nothing(stack, sandbox, gke):
    on_a100 = {"gpu_memory": "4GB", "accelerators": "a100-40gb", "pin": {"machine": "a2-highgpu-1g"}}
    workloads = {"chat": on_a100 | {"replicas": 4}, "embed": on_a100 | {"replicas": 10}}
    intend(stack, workloads)
    stack.up()
    assert machines(gke) == [("a2-highgpu-1g", 2)]

    moved = workloads | {"embed": {"replicas": 10, "pin": {"machine": "g2-standard-4"}}}
    intend(stack, moved)
    sandbox.inject("CreateNodePool", STOCKOUT)
    assert "GCE_STOCKOUT" in stack.up(fails=True)
    assert ("a2-highgpu-1g", 2) in machines(gke)

    intend(stack, workloads)
    stack.up()
    assert (writes(sandbox), machines(gke)) == (["DeleteNodePool"], [("a2-highgpu-1g", 2)])

    intend(stack, moved)
    stack.up()
    assert (writes(sandbox)[0], writes(sandbox)[-1]) == ("CreateNodePool", "SetNodePoolSize")
    assert machines(gke) == [("a2-highgpu-1g", 1), ("g2-standard-4", 10)]


@pytest.mark.slow
def test_an_imported_pool_shows_no_change(stack, sandbox, gke):
    config = {"machineType": "a2-highgpu-1g", "labels": {"team": "ml"}}
    id = gke.create(
        CLUSTER, {"name": "old", "locations": ["us-central1-a"], "initialNodeCount": 2, "config": config}
    )
    stack.program("")
    stack.pulumi(
        "import", "accelerators:gke:NodePool", "old", id, "--yes", "--generate-code=false", "--protect=false"
    )
    stack.program(f"""
        from pulumi_accelerators import NodePool
        NodePool("old", cluster={CLUSTER!r}, zones=["us-central1-a"], machine_type="a2-highgpu-1g",
                 accelerator_type="nvidia-tesla-a100", node_count=2, labels={{"team": "ml"}})
    """)
    assert (stack.changes(), writes(sandbox)) == ([], [])
    stack.destroy()
    assert sandbox.existing() == []


@pytest.mark.slow
def test_an_adopted_pool_is_checked_imported_untouched_and_then_managed(stack, sandbox, gke):
    gpu = {"acceleratorType": "nvidia-tesla-a100", "acceleratorCount": 1, "gpuPartitionSize": "2g.10gb"}
    taint = {"key": "team", "value": "ml", "effect": "NO_SCHEDULE"}
    config = {"machineType": "a2-highgpu-1g", "accelerators": [gpu], "diskSizeGb": 250, "taints": [taint]}
    id = gke.create(CLUSTER, {"name": "legacy", "initialNodeCount": 1, "config": config})
    adopt = {"legacy": ["chat"]}

    intend(stack, {"chat": {"replicas": 9, "gpu_memory": "20GB"}}, adopt=adopt)
    assert "gpu_memory" in stack.up(fails=True)

    intend(stack, {"chat": {"replicas": 9, "gpu_memory": "4GB"}}, adopt=adopt)
    stack.up()
    assert (writes(sandbox), [pool["id"] for pool in stack.resources(":NodePool")]) == ([], [id])
    scheduling = stack.outputs()["scheduling"]["chat"]
    assert scheduling["nodeSelector"] == {"cloud.google.com/gke-nodepool": "legacy"}
    assert "team" in [toleration["key"] for toleration in scheduling["tolerations"]]
    assert stack.changes() == []

    intend(stack, {"chat": {"replicas": 10, "gpu_memory": "4GB"}}, adopt=adopt)
    stack.up()
    assert (writes(sandbox), gke.nodes(id)) == (["SetNodePoolSize"], 6)
    assert stack.changes() == []

    intend(stack, {"chat": {"replicas": 10, "gpu_memory": "4GB"}})
    stack.up()
    assert (writes(sandbox), list(gke.pools())) == ([], [id])

    stack.up("--replace", stack.resources(":NodePool")[0]["urn"])
    (successor,) = gke.pools().values()
    assert (successor["name"] != "legacy", successor["config"]["diskSizeGb"]) == (True, 250)
    selector = stack.outputs()["scheduling"]["chat"]["nodeSelector"]
    assert selector == {"cloud.google.com/gke-nodepool": successor["name"]}


@pytest.mark.slow
def test_an_adopted_pool_outlives_a_rename_without_an_alias(stack, sandbox, gke):
    """The new name imports the very pool that the old name is about to delete."""
    config = {"machineType": "g2-standard-8"}
    id = gke.create(CLUSTER, {"name": "legacy", "initialNodeCount": 1, "config": config})
    for name in ("before", "after"):
        intend(stack, {"chat": {"replicas": 3}}, name, adopt={"legacy": ["chat"]})
        stack.up()
        assert (writes(sandbox), list(gke.pools())) == ([], [id])
    stack.destroy()
    assert sandbox.existing() == []


@pytest.mark.slow
def test_an_adopted_pool_that_is_deleted_outside_is_made_again_and_selected(stack, gke):
    config = {"machineType": "g2-standard-8"}
    id = gke.create(CLUSTER, {"name": "legacy", "initialNodeCount": 2, "config": config})
    intend(stack, {"chat": {"replicas": 3}}, adopt={"legacy": ["chat"]})
    assert "has 6 nodes, and its workloads bring it to 3" in stack.up()
    gke.delete(id)
    stack.refresh()
    stack.up()
    (successor,) = gke.pools().values()
    assert machines(gke) == [("g2-standard-8", 3)]
    selector = stack.outputs()["scheduling"]["chat"]["nodeSelector"]
    assert selector == {"cloud.google.com/gke-nodepool": successor["name"]}


@pytest.mark.slow
def test_sharing_and_autoscaling_change_in_place_and_the_autoscaler_is_left_alone(stack, sandbox, gke):
    def chat(clients, **more):
        pin = {"machine": "g2-standard-16", "sharing": "time-sharing", "clients": clients}
        return {"chat": {"replicas": 8, "isolation": "none", "pin": pin, **more}}

    intend(stack, chat(8))
    stack.up()
    (id,) = gke.pools()

    intend(stack, chat(4, max_replicas=20), labels={"team": "ml"})
    assert "recreates every node" in stack.up()
    assert list(gke.pools()) == [id]
    assert writes(sandbox).index("SetNodePoolSize") < writes(sandbox).index("UpdateNodePool")
    scale = gke.pools()[id]["autoscaling"]
    assert (gke.nodes(id), scale["totalMinNodeCount"], scale["totalMaxNodeCount"]) == (2, 2, 5)

    gke.resize(id, 4)
    stack.refresh()
    assert stack.changes() == []


@pytest.mark.slow
def test_a_preview_names_the_field_that_replaces_a_pool_and_a_cluster_that_is_too_old(stack, sandbox, gke):
    intend(stack, {"chat": {}})
    stack.up()
    intend(stack, {"chat": {}}, disk_size_gb=200)
    steps = stack.preview()["steps"]
    assert [step["replaceReasons"] for step in steps if step["op"] == "replace"] == [["diskSizeGb"]]

    gke.set_cluster(CLUSTER, version="1.35.9-gke.1")
    intend(stack, {"chat": {}, "train": {"gpu_direct": True, "accelerators": "h200", "capacity": "spot"}})
    said = stack.pulumi("preview", fails=True)
    assert "needs GKE 1.36.2-gke.1368000 or later, and the cluster has 1.35.9-gke.1" in said
    assert ("Traceback" in said, writes(sandbox)) == (False, [])


@pytest.mark.slow
def test_the_cluster_may_be_unknown_in_the_first_preview(stack, sandbox, gke):
    stack.program(f"""
        from pulumi_accelerators import GkeNodePools, NodePool
        first = NodePool("first", cluster={CLUSTER!r}, zones=["us-central1-a"], machine_type="e2-standard-2")
        later = first.id.apply(lambda id: id.partition("/nodePools/")[0])
        GkeNodePools("ml", cluster=later, zone="us-central1-a", workloads={{"chat": {{}}}})
    """)
    assert [kind for _, kind, _ in stack.changes()].count("NodePool") == 2
    stack.up()
    assert (len(gke.pools()), stack.changes()) == (2, [])


def plugins_of(engine):
    """The process ids of the provider plugins that this one run of the CLI has started."""
    tasks = Path(f"/proc/{engine.pid}/task").iterdir()
    children = [pid for task in tasks for pid in (task / "children").read_text().split()]
    return [
        int(pid)
        for pid in children
        if "pulumi-resource-accelerators" in Path(f"/proc/{pid}/cmdline").read_text()
    ]


def press_ctrl_c(engine):
    os.killpg(engine.pid, signal.SIGINT)


def kill_the_plugin(engine):
    if not Path("/proc/self/task").exists():
        pytest.skip("finds the plugin through /proc")
    for pid in plugins_of(engine):
        os.kill(pid, signal.SIGKILL)


@pytest.mark.slow
@pytest.mark.parametrize("cut_short", [press_ctrl_c, kill_the_plugin])
def test_a_create_that_is_cut_short_is_finished_by_the_next_up(stack, sandbox, gke, cut_short):
    intend(stack, {"chat": {"replicas": 7, "gpu_memory": "4GB"}})
    sandbox.hold("CreateNodePool")
    with stack.start("up", "--yes", "--skip-preview") as engine:
        try:
            sandbox.wait_for("GetOperation")
            cut_short(engine)
            engine.communicate(timeout=120)
        finally:
            engine.kill()
    assert engine.returncode != 0
    (first,) = gke.pools()
    sandbox.release()

    stack.up()
    assert (list(gke.pools()), writes(sandbox).count("CreateNodePool")) == ([first], 1)
    assert stack.changes() == []
    stack.destroy()
    assert sandbox.existing() == []
