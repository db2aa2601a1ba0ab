"""What Pods can count on while their workload moves: `stable_selectors` and `keep_superseded`."""

import pytest

from pulumi_accelerators.sandbox.gke import Gke
from tests.judges import gke_nodes
from tests.support.engine import InProcessStack
from tests.support.gke_intents import WHERE, planned

pytestmark = pytest.mark.slow

L4, A100 = {"accelerators": "l4"}, {"accelerators": "a100-40gb"}
SLICE = {"gpu_memory": "4GB"} | A100
STABLE = {"stable_selectors": True}


class Deployment:
    def __init__(self, sandbox, folder):
        self.gke, self.stack = Gke(sandbox), InProcessStack(folder, sandbox)

    def up(self, workloads, *, fails=False, **section):
        self.stack.program(f"""
            from pulumi_accelerators import GkeNodePools
            gpus = GkeNodePools("ml", workloads={workloads!r}, **{WHERE | section!r})
            pulumi.export("scheduling", gpus.scheduling)
            pulumi.export("superseded", gpus.superseded)
        """)
        self.said = self.stack.up(fails=fails)
        return None if fails else self.stack.outputs()["scheduling"]

    def admitting(self, placed):
        """The machine types of the pools that a Pod's selector and required affinity match."""
        affinity = placed.get("affinity", {}).get("nodeAffinity", {})
        terms = affinity.get("requiredDuringSchedulingIgnoredDuringExecution", {}).get(
            "nodeSelectorTerms", ()
        )
        avoided = {
            (e["key"], value) for term in terms for e in term["matchExpressions"] for value in e["values"]
        }
        pools = ((body, gke_nodes.labels(body).items()) for body in self.gke.pools().values())
        return sorted(
            body["config"]["machineType"]
            for body, labels in pools
            if labels >= placed["nodeSelector"].items() and avoided.isdisjoint(labels)
        )

    def nodes(self):
        pools = self.gke.pools().values()
        return {p["config"]["machineType"]: sum(self.gke.nodes_by_zone(p["name"]).values()) for p in pools}


@pytest.fixture
def deployed(sandbox, tmp_path):
    return Deployment(sandbox, tmp_path)


def test_a_pod_is_the_same_after_a_move_a_fallback_and_a_replan(deployed):
    first = deployed.up({"chat": L4, "other": L4}, **STABLE)["chat"]
    either = {"accelerators": ["l4", "a100-40gb"]}
    steps = [
        ({"chat": A100, "other": L4}, {}, ["a2-highgpu-1g"]),
        ({"chat": either}, {"replan": "1"}, ["g2-standard-4"]),
    ]
    for workloads, section, machines in steps:
        assert deployed.up(workloads, **STABLE, **section)["chat"] == first
        assert deployed.admitting(first) == machines
    deployed.gke.limit_stock(1, machine="g2")
    assert (
        deployed.up({"chat": either | {"replicas": 2}}, **STABLE, replan="1", max_fallbacks=1)["chat"]
        == first
    )
    assert [machine[:2] for machine in deployed.admitting(first)] == ["a2", "g2"]


def test_a_workload_keeps_its_old_pool_until_the_new_one_is_ready(deployed):
    placed = deployed.up({"chat": SLICE, "stays": SLICE}, **STABLE)
    deployed.gke.limit_stock(machine="g2")
    deployed.up({"chat": L4, "stays": SLICE}, fails=True, **STABLE)
    assert "a2-highgpu-1g" in deployed.admitting(placed["chat"])
    deployed.gke.lift_limits()
    deployed.up({"chat": L4, "stays": SLICE}, **STABLE)
    assert deployed.admitting(placed["chat"]) == ["g2-standard-4"]
    assert deployed.admitting(placed["stays"]) == ["a2-highgpu-1g"]


def test_a_workload_that_leaves_is_taken_off_the_standby_pools_too(deployed):
    bursty = {
        "gpu_memory": "4GB",
        "replicas": 3,
        "max_replicas": 12,
        "accelerators": ["a100-40gb", "a100-80gb"],
    }
    placed = deployed.up({"chat": bursty, "stays": bursty}, max_fallbacks=1, **STABLE)
    assert len(deployed.admitting(placed["chat"])) == 2
    deployed.up({"chat": L4, "stays": bursty}, max_fallbacks=1, **STABLE)
    assert {machine[:2] for machine in deployed.admitting(placed["chat"])} == {"g2"}
    assert len(deployed.admitting(placed["stays"])) == 2


def test_asking_for_stable_selectors_replaces_nothing_and_the_old_ones_keep_matching(deployed):
    workloads = {"chat": SLICE, "whole": L4}
    old, before = deployed.up(workloads), deployed.gke.pools()
    new = deployed.up(workloads, **STABLE)
    assert deployed.gke.pools().keys() == before.keys()
    for name in workloads:
        assert old[name]["nodeSelector"] != new[name]["nodeSelector"]
        assert deployed.admitting(old[name]) == deployed.admitting(new[name]) != []
    assert deployed.up(workloads) == old
    assert [p["config"]["labels"] for p in deployed.gke.pools().values()] == [
        p["config"]["labels"] for p in before.values()
    ]


def test_pools_are_divided_to_keep_within_the_limit_on_labels(deployed):
    many = {f"a-workload-with-a-long-name-{index}": SLICE for index in range(100)}
    section = STABLE | {"labels": {"team": "x" * 60}, "max_fallbacks": 1}
    placed = deployed.up(many, **section)
    pools = deployed.gke.pools()
    assert len(pools) >= 3
    for body in pools.values():
        assert len(",".join(f"{key}={value}" for key, value in body["config"]["labels"].items())) <= 1024
    assert all(len(deployed.admitting(each)) == 1 for each in placed.values())
    placed = deployed.up(many | {"one-more": SLICE}, **section)
    assert deployed.gke.pools().keys() == pools.keys()
    assert len(deployed.admitting(placed["one-more"])) == 1


@pytest.mark.parametrize("count", [56, 100, 500])
def test_dividing_a_pool_leaves_no_gpu_idle(count):
    many = {f"w{index}": SLICE for index in range(count)}
    assert planned(many, **STABLE).plan.hourly_cost == pytest.approx(planned(many).plan.hourly_cost, rel=1e-4)


def test_a_deployed_pool_with_too_many_workloads_is_divided_only_by_replan(deployed):
    many = {f"w{index}": SLICE for index in range(56)}
    deployed.up(many)
    deployed.up(many, fails=True, **STABLE)
    assert "56 workloads" in deployed.said
    assert "set replan" in deployed.said
    placed = deployed.up(many, replan="1", **STABLE)
    assert all(len(deployed.admitting(each)) == 1 for each in placed.values())


def test_labels_that_leave_no_room_are_refused():
    with pytest.raises(ValueError, match="stable_selectors: needs room"):
        planned({"w": {}}, labels={f"key-{index}": "x" * 63 for index in range(10)}, **STABLE)


@pytest.mark.parametrize("section", [{}, STABLE])
def test_a_superseded_pool_keeps_the_old_pods_and_takes_no_new_ones(deployed, section):
    old = deployed.up({"chat": L4 | {"replicas": 2}}, **section)["chat"]
    [old_pool] = deployed.gke.pools().values()
    moved = {"chat": A100 | {"gpus": 2}}
    new = deployed.up(moved, keep_superseded=True, disk_size_gb=200, taints=["team=ml"], **section)["chat"]
    assert old_pool in deployed.gke.pools().values()
    assert deployed.stack.outputs()["superseded"] == {"chat": [old_pool["name"]]}
    assert "g2-standard-4" in deployed.admitting(old)
    assert deployed.admitting(new) == ["a2-highgpu-2g"]
    deployed.up(moved, disk_size_gb=200, taints=["team=ml"], **section)
    assert deployed.nodes() == {"a2-highgpu-2g": 1}
    assert deployed.admitting(new) == ["a2-highgpu-2g"]


def test_a_shared_pool_keeps_the_slots_of_a_workload_that_has_left(deployed):
    seven = SLICE | {"replicas": 7, "pin": {"machine": "a2-highgpu-1g"}}
    old = deployed.up({"chat": seven, "stays": seven}, **STABLE)["chat"]
    deployed.up({"chat": L4, "stays": seven}, keep_superseded=True, **STABLE)
    assert deployed.nodes() == {"a2-highgpu-1g": 2, "g2-standard-4": 1}
    assert deployed.admitting(old) == ["a2-highgpu-1g", "g2-standard-4"]
    deployed.up({"chat": L4, "stays": seven}, **STABLE)
    assert deployed.nodes() == {"a2-highgpu-1g": 1, "g2-standard-4": 1}
    assert deployed.admitting(old) == ["g2-standard-4"]


def test_a_superseded_pool_stays_on_its_fallback(deployed):
    deployed.gke.limit_stock(machine="g2")
    deployed.up({"chat": {"accelerators": ["l4", "a100-40gb"]}}, max_fallbacks=1)
    assert deployed.nodes() == {"a2-highgpu-1g": 1}
    deployed.up({"chat": {"accelerators": "t4"}}, max_fallbacks=1, keep_superseded=True)
    assert deployed.nodes() == {"a2-highgpu-1g": 1, "n1-standard-4": 1}


def test_sharing_is_not_changed_in_place_under_keep_superseded(deployed):
    def shared(strategy):
        return {
            "chat": {
                "isolation": "none",
                "pin": {"machine": "g2-standard-4", "sharing": strategy, "clients": 2},
            }
        }

    old = deployed.up(shared("time-sharing"))["chat"]
    new = deployed.up(shared("mps"), keep_superseded=True)["chat"]
    assert (len(deployed.gke.pools()), len(deployed.admitting(old)), len(deployed.admitting(new))) == (
        2,
        1,
        1,
    )
