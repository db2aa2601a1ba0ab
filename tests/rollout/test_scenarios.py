"""Failed moves, their reverts, and adopted pools, under the real Pulumi CLI."""

import pytest

from pulumi_accelerators.sandbox import runpod, sagemaker
from pulumi_accelerators.sandbox.gke import OPERATION_FAILS, STOCKOUT, Gke
from pulumi_accelerators.sandbox.runpod import RunPod
from tests.support.command import accelerators
from tests.support.previews import GKE, IMAGE, SAGEMAKER, Deployed, patched
from tests.targets.sagemaker.aws import Account

pytestmark = [pytest.mark.engine, pytest.mark.slow, pytest.mark.both_clis]

CLUSTER = GKE["cluster"]
SHARED = {"target": "gke", "gpu_memory": "4GB", "isolation": "none"}
L4 = {"target": "gke", "pin": {"machine": "g2-standard-4"}}
WRITES = ("CreateNodePool", "UpdateNodePool", "SetNodePoolSize", "SetNodePoolAutoscaling", "DeleteNodePool")


@pytest.fixture
def gke(sandbox):
    return Gke(sandbox)


def writes(sandbox):
    return [request.operation for request in sandbox.requests(*WRITES)]


def clients(gke, pool):
    return int(gke.pools()[pool]["config"]["accelerators"][0]["gpuSharingConfig"]["maxSharedClientsPerGpu"])


def report(deployed, *words):
    return accelerators("report", "--json", "--fail-on", "disruption", stdin=deployed.preview(*words))


def test_a_pool_is_not_carved_again_under_a_workload_that_is_moving_to_another_target(stack, sandbox, gke):
    deployed = Deployed(stack, {"workloads": {"a": SHARED | {"replicas": 3}}, "gke": GKE, "runpod": {}})
    (pool,) = gke.pools()
    sandbox.inject("createPod", runpod.NO_CAPACITY, times=None)
    moved = {"target": "runpod", "container": {"image": "a:1"}}
    deployed.edit(workloads={"a": moved, "whole": {"target": "gke", "accelerators": "t4"}})
    stack.up(fails=True)
    assert (clients(gke, pool), gke.nodes(pool)) == (3, 1)

    sandbox.release()
    stack.up()
    assert (pool in gke.pools(), len(gke.pools()), len(RunPod(sandbox).pods())) == (False, 1, 3)


def test_a_pool_is_not_carved_again_under_a_workload_whose_move_failed_earlier(stack, sandbox, gke):
    deployed = Deployed(stack, {"workloads": {"a": SHARED | {"replicas": 2}, "b": SHARED}, "gke": GKE})
    (pool,) = gke.pools()
    sandbox.inject("CreateNodePool", STOCKOUT, times=None)
    deployed.edit(workloads={"a": {"gpu_memory": "30GB"}})
    stack.up(fails=True)
    deployed.edit(workloads={"a": {"gpu_memory": "30GB"}, "b": {"gpu_memory": "10GB", "accelerators": "t4"}})
    stack.up(fails=True)
    assert (clients(gke, pool), gke.nodes(pool)) == (3, 1)

    deployed.edit()
    stack.up()
    assert (list(gke.pools()), clients(gke, pool), stack.changes()) == ([pool], 3, [])


@pytest.mark.parametrize(
    "edit", [{"disk_size_gb": 200}, {"max_pods_per_node": 64}, {"daemonsets": {"cpus": 3.5}}], ids=str
)
def test_a_revert_during_a_stock_out_keeps_the_original_pool(stack, sandbox, gke, edit):
    deployed = Deployed(stack, {"workloads": {"a": L4 | {"pin": {}}}, "gke": GKE})
    original = gke.pools()
    sandbox.inject("CreateNodePool", STOCKOUT, times=None)
    deployed.edit(gke=edit)
    stack.up(fails=True)
    deployed.edit()
    if "disk_size_gb" in edit:
        assert report(deployed).json["disruptions"] == []
    sandbox.clear_requests()
    stack.up()
    assert (gke.pools(), writes(sandbox), stack.changes()) == (original, ["DeleteNodePool"], [])


def test_an_original_is_taken_back_after_an_upgrade_too(stack, sandbox, gke):
    """The engine then deletes through one plugin process for the old release, and creates through another."""

    def program(version, disk):
        stack.program(f"""
            from pulumi_accelerators import NodePool
            NodePool("pool", pulumi.ResourceOptions(version={version!r}), cluster={CLUSTER!r},
                     zones=["us-central1-a"], machine_type="e2-standard-2", disk_size_gb={disk})
        """)

    program("0.0.1", 100)
    stack.up()
    original = gke.pools()
    sandbox.inject("CreateNodePool", STOCKOUT, times=None)
    program("0.0.1", 200)
    stack.up("--continue-on-error", fails=True)
    program("0.0.2", 100)
    stack.up()
    assert (gke.pools(), stack.changes()) == (original, [])
    stack.destroy()
    assert sandbox.existing() == []


def on_sagemaker(partition, layout=("1g.24gb", "1g.24gb", "2g.48gb"), **fields):
    pin = {"machine": "ml.g7e.2xlarge", "partition": partition, "layout": list(layout)}
    return {"pin": pin, "container": {"image": IMAGE}, **fields}


def test_a_revert_of_a_move_to_another_partition_keeps_the_original_component(stack, sandbox):
    deployed = Deployed(stack, {"workloads": {"a": on_sagemaker("1g.24gb")}, "sagemaker": SAGEMAKER})
    original = sandbox.existing()
    sandbox.inject("CreateInferenceComponent", sagemaker.CRASH, times=None)
    deployed.edit(workloads={"a": on_sagemaker("2g.48gb")})
    stack.up(fails=True)
    stack.up(fails=True)
    deployed.edit()
    stack.up()
    assert (sandbox.existing(), stack.changes()) == (original, [])


@pytest.mark.parametrize(
    "edit",
    [
        {"workloads": {"a": {"accelerators": "l40s"}}},
        {"runpod": {"cloud": "community"}},
        # The pods that these make would still do after the revert.
        {"runpod": {"data_centers": ["EU-RO-1"]}},
        {"workloads": {"a": {"cpus": 16}}},
    ],
    ids=str,
)
def test_a_revert_keeps_the_original_pod_when_one_of_two_was_replaced(stack, sandbox, edit):
    intent = {
        "workloads": {"a": {"replicas": 2, "container": {"image": "a:1"}}},
        "runpod": {"max_fallbacks": 0},
    }
    deployed = Deployed(stack, intent)
    original = RunPod(sandbox).pods()
    sandbox.inject("createPod", runpod.START_FAILS, times=None, match="a-1-")
    deployed.edit(**edit)
    stack.up(fails=True)
    assert len(RunPod(sandbox).pods()) == 4

    sandbox.inject("createPod", runpod.NO_CAPACITY, times=None)
    deployed.edit()
    stack.up()
    assert (RunPod(sandbox).pods(), stack.changes()) == (original, [])


def test_a_pod_that_once_fell_back_is_taken_back_when_its_type_will_do_again(stack, sandbox):
    sandbox.inject("createPod", runpod.NO_CAPACITY, times=None, match="L40S")
    need = {"accelerators": ["l40s", "rtx-3090"], "container": {"image": "a:1"}}
    deployed = Deployed(stack, {"workloads": {"a": need}, "runpod": {}})
    original = RunPod(sandbox).pods()
    sandbox.release()
    sandbox.inject("createPod", runpod.START_FAILS, match="b-0-")
    deployed.edit(workloads={"a": {"accelerators": "l40s"}, "b": need})
    stack.up(fails=True)
    assert len(RunPod(sandbox).pods()) == 3
    deployed.edit()
    stack.up()
    assert (RunPod(sandbox).pods(), stack.changes()) == (original, [])


def test_a_replacement_and_a_move_take_over_the_nodes_that_the_autoscaler_has_added(stack, sandbox, gke):
    deployed = Deployed(stack, {"workloads": {"a": L4 | {"max_replicas": 10}}, "gke": GKE})
    gke.resize(*gke.pools(), 8)
    deployed.edit(gke={"disk_size_gb": 200})
    sandbox.clear_requests()
    stack.up()
    (create,) = sandbox.requests("CreateNodePool")
    assert (create.body["nodePool"]["initialNodeCount"], gke.nodes(*gke.pools())) == (8, 8)

    # Each of these nodes has two slots. The old pool stays for as long as the new one cannot have them.
    (old,) = gke.pools()
    deployed.edit(gke={"disk_size_gb": 200}, workloads={"a": {"pin": {"machine": "g2-standard-24"}}})
    sandbox.inject("SetNodePoolSize", STOCKOUT)
    stack.up("--continue-on-error", fails=True)
    stack.up(fails=True)
    assert gke.nodes(old) == 8
    sandbox.release()
    stack.up()
    ((id, body),) = gke.pools().items()
    assert (gke.nodes(id), body["autoscaling"]["totalMinNodeCount"], stack.changes()) == (4, 1, [])


def test_a_new_component_takes_over_the_copies_that_the_autoscaler_has_added(stack, sandbox):
    account, workload = Account(sandbox), on_sagemaker("1g.24gb", max_replicas=6)
    deployed = Deployed(stack, {"workloads": {"a": workload}, "sagemaker": SAGEMAKER})
    account.set_copies(*account.names("inference-component"), 5)
    for moved in (on_sagemaker("2g.48gb"), on_sagemaker("1g.24gb", ["1g.24gb"] * 4)):
        before = account.names("inference-component")
        deployed.edit(workloads={"a": moved})
        stack.up()
        (name,) = account.names("inference-component")
        assert ([name] != before, account.copies(name), stack.changes()) == (True, 5, [])


def test_a_workload_does_not_return_to_a_pool_whose_deletion_was_cut_short(stack, sandbox, gke):
    deployed = Deployed(stack, {"workloads": {"a": L4}, "gke": GKE})
    (old,) = gke.pools()
    deployed.edit(workloads={"a": {"pin": {"machine": "g2-standard-8"}}})
    sandbox.inject("DeleteNodePool", OPERATION_FAILS)
    stack.up(fails=True)
    gke.delete(old)
    (new,) = gke.pools()

    deployed.edit()
    assert "the pool is gone" in stack.up(fails=True)
    assert list(gke.pools()) == [new]
    stack.up()
    assert [body["config"]["machineType"] for body in gke.pools().values()] == ["g2-standard-4"]


def legacy_pool(gke, nodes_per_zone, zones="a"):
    body = {"name": "legacy", "initialNodeCount": nodes_per_zone, "config": {"machineType": "g2-standard-4"}}
    return gke.create(CLUSTER, body | {"locations": [f"us-central1-{zone}" for zone in zones]})


ADOPTING = {"gke": GKE, "workloads": {}, "prices": {"g2-standard-4": 1}}
ADOPT = {"gke": {"adopt": {"legacy": ["a"]}}, "workloads": {"a": {"replicas": 2}}}


def test_adopting_a_larger_pool_is_a_disruption_that_starts_from_the_real_pool(stack, gke):
    legacy_pool(gke, 10)
    deployed = Deployed(stack, ADOPTING)
    deployed.edit(**ADOPT)
    for words in ((), ("--show-sames",)):
        result = report(deployed, *words)
        (disruption,) = result.json["disruptions"]
        assert (result.status, disruption["effect"], disruption["workloads"]) == (1, "shrink", ["a"])
        assert "falls from 10 to 2 machines" in disruption["what"]
        assert result.json["monthly_cost"] == {"before": 7300, "after": 1460, "change": -5840}
        assert result.json["gpus"] == {"before": {"l4": 10}, "after": {"l4": 2}}
    stack.up()
    assert (gke.nodes("legacy"), report(deployed, "--show-sames").status) == (2, 0)


def test_the_retry_of_an_adoption_is_still_a_disruption(stack, sandbox, gke):
    legacy_pool(gke, 10)
    deployed = Deployed(stack, ADOPTING)
    sandbox.inject("CreateNodePool", STOCKOUT, times=None)
    deployed.edit(**patched(ADOPT, {"workloads": {"b": {"accelerators": "t4"}}}))
    for _ in range(2):
        stack.up("--continue-on-error", fails=True)
        (disruption,) = report(deployed).json["disruptions"]
        assert "falls from 10 to 2 machines" in disruption["what"]


def test_an_edit_that_leaves_an_adopted_pool_alone_is_no_disruption(stack, gke):
    legacy_pool(gke, 2)
    deployed = Deployed(stack, ADOPTING)
    deployed.edit(**ADOPT)
    stack.up()
    stack.up()
    gke.resize("legacy", 5)
    deployed.edit(**ADOPT, max_hourly_cost=100)
    result = report(deployed, "--show-sames")
    assert (result.json["disruptions"], result.json["monthly_cost"]["change"]) == ([], 0)


def test_a_move_out_of_a_shared_pool_is_one_disruption_of_the_edit_and_of_its_retry(stack, sandbox):
    deployed = Deployed(stack, {"workloads": {"a": SHARED | {"replicas": 2}, "b": SHARED}, "gke": GKE})
    sandbox.inject("CreateNodePool", STOCKOUT)
    deployed.edit(workloads={"a": {"gpu_memory": "30GB"}})
    before = report(deployed).json["disruptions"]
    stack.up(fails=True)
    for (disruption,) in (before, report(deployed, "--show-sames").json["disruptions"]):
        assert (disruption["effect"], disruption["workloads"]) == ("move", ["a"])


def test_adopting_a_larger_endpoint_is_a_disruption_until_it_has_shrunk(stack, sandbox):
    account = Account(sandbox)
    account.add_endpoint("legacy", ["1g.24gb", "1g.24gb", "2g.48gb"])
    account.set_instances("legacy", 4)
    account.add_component("a", "legacy", "1g.24gb", copies=8)
    deployed = Deployed(stack, {"workloads": {}, "sagemaker": SAGEMAKER})
    deployed.edit(workloads={"a": on_sagemaker("1g.24gb")}, sagemaker={"adopt": {"legacy": ["a"]}})
    # The first update only imports, and the second one resizes.
    for _ in range(2):
        found = report(deployed).json["disruptions"]
        assert any("falls from 4 to 1 machine" in each["what"] for each in found), found
        stack.up()
    assert (account.instances("legacy"), report(deployed, "--show-sames").status) == (1, 0)


def test_an_adopted_pool_is_costed_with_its_nodes_in_every_zone(stack, gke):
    legacy_pool(gke, 1, "abc")
    deployed = Deployed(stack, ADOPTING)
    one = patched(ADOPT, {"workloads": {"a": {"replicas": 1}}})
    deployed.edit(**one, max_hourly_cost=2)
    assert "the plan costs $3.00 an hour" in stack.up(fails=True)
    deployed.edit(**one, max_hourly_cost=3)
    stack.up()
    assert (stack.outputs()["hourly_cost"], gke.nodes("legacy")) == (3, 3)


def test_a_shrink_that_a_failed_update_still_owes_is_a_disruption_of_the_retry(stack, sandbox):
    deployed = Deployed(stack, {"workloads": {"a": L4 | {"replicas": 3}}, "gke": GKE})
    sandbox.inject("CreateNodePool", STOCKOUT)
    deployed.edit(workloads={"a": {"replicas": 1}, "b": {"accelerators": "t4"}})
    stack.up(fails=True)
    (disruption,) = report(deployed, "--show-sames").json["disruptions"]
    assert (disruption["effect"], disruption["workloads"]) == ("shrink", ["a"])
