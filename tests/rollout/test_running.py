"""What the planner may do to pools, given who may still be running on them."""

from pulumi_accelerators.rollout.handover import handovers
from pulumi_accelerators.rollout.running import KEPT_REVISIONS, last_returns
from tests.support.planning import fresh

SHARED = {"gpu_memory": "4GB", "isolation": "none", "accelerators": "t4"}
LARGER = SHARED | {"gpu_memory": "7GB"}
ELSEWHERE = {"accelerators": "l4"}


def test_a_pool_is_not_carved_again_for_the_successor_of_a_workload_that_was_removed():
    deployment = fresh("gke", {"a": SHARED})
    pool = deployment.pool_id("a")
    assert pool not in deployment.up({"b": {"accelerators": "t4"}}).pools


def test_a_pool_that_a_workload_has_left_is_never_carved_again():
    deployment = fresh("gke", {"a": SHARED, "b": SHARED})
    pool = deployment.pool_id("b")
    for replicas in range(1, KEPT_REVISIONS + 5):
        deployment.up({"a": ELSEWHERE | {"replicas": replicas}, "b": SHARED})
    assert pool not in deployment.up({"a": ELSEWHERE, "b": LARGER}).pools


def test_a_pool_that_has_been_carved_again_takes_no_other_workload():
    deployment = fresh("gke", {"a": SHARED})
    pool = deployment.pool_id("a")
    deployment.up({"a": LARGER})
    deployment.up({"a": LARGER, "b": LARGER})
    assert deployment.pool_id("a") == pool != deployment.pool_id("b")
    assert list(deployment.up({"a": LARGER, "b": LARGER}, replan="now").pools) != [pool]
    assert deployment.pool_id("a") == deployment.pool_id("b")


def test_a_new_pool_never_takes_the_id_of_one_that_may_still_exist():
    deployment = fresh("gke", {"a": SHARED}, prices={"g2-standard-4": 9})
    pool = deployment.pool_id("a")
    deployment.up({"a": ELSEWHERE})
    deployment.up({"a": ELSEWHERE | {"cpus": 3}}, options={"max_pods_per_node": 64})
    assert not deployment.plan.history.retired
    deployment.up({"a": ELSEWHERE | {"cpus": 3}, "b": SHARED}, options={"max_pods_per_node": 64})
    assert deployment.pool_id("b") != pool


def test_the_log_forgets_a_pool_that_left_the_plan_long_ago():
    deployment = fresh("gke", {"a": SHARED})
    for replicas in range(1, KEPT_REVISIONS + 1):
        assert deployment.up({"a": ELSEWHERE | {"replicas": replicas}}).rollout.departures
    assert not deployment.up({"a": ELSEWHERE}).rollout.departures


def test_only_a_return_makes_a_pool_check_itself():
    deployment = fresh("gke", {"a": SHARED})
    pool = deployment.pool_id("a")
    assert last_returns(deployment.up({"a": ELSEWHERE})) == {}
    assert last_returns(deployment.up({"a": SHARED})) == {pool: 3}
    assert last_returns(deployment.up({"a": SHARED | {"replicas": 2}})) == {pool: 3}


def test_a_handover_is_due_only_from_the_pool_that_the_last_finished_rollout_used():
    def on(machine):
        return {
            "a": {"pin": {"machine": machine}, "max_replicas": 9},
            "fixed": {"pin": {"machine": machine}, "replicas": 2},
        }

    deployment, pools = fresh("gke", on("g2-standard-4")), []
    for machine in ("g2-standard-8", "a2-highgpu-1g"):
        pools.append(deployment.pool_id("a"))
        deployment.up(on(machine))
    moves = list(handovers(deployment.plan))
    assert [[move.source for move in moves if move.is_due(revision)] for revision in (1, 2, 3)] == [
        [pools[0]],
        [pools[1]],
        [],
    ]
    # Two of the source's slots are the fixed workload's, and one replica is guaranteed at the destination.
    assert [moves[0].extra_replicas(machines) for machines in (3, 8, 50)] == [0, 5, 8]


def test_reverting_edits_of_the_options_restores_the_plan_from_before_them():
    workloads = {"a": {"cpus": 3}}
    deployment = fresh("gke", workloads)
    original = deployment.plan
    for cpus in (2, 6):
        assert (
            deployment.up(workloads, options={"daemonsets": {"cpus": cpus}}).pools.keys()
            != original.pools.keys()
        )
    assert deployment.up(workloads).pools == original.pools
