"""Zones, chains and fallbacks in whole stacks."""

import pytest

from pulumi_accelerators.sandbox.gke import OPERATION_FAILS
from tests.support.engine import InProcessStack
from tests.targets.gke.test_node_pool import CLUSTER, writes
from tests.targets.gke.test_zones import ZONES

pytestmark = pytest.mark.slow

G2, A2 = "g2-standard-4", "a2-highgpu-1g"


@pytest.fixture
def quick(sandbox, tmp_path):
    return InProcessStack(tmp_path / "project", sandbox)


def intend(stack, workloads, **arguments):
    place = {"cluster": CLUSTER} | ({} if "zones" in arguments else {"zone": ZONES[0]})
    stack.program(f"""
        from pulumi_accelerators import GkeNodePools
        gpus = GkeNodePools("ml", workloads={workloads!r}, **{place | arguments!r})
        for name in ("scheduling", "node_pools", "fallbacks"):
            pulumi.export(name, getattr(gpus, name))
    """)
    stack.sandbox.clear_requests()


def chat(replicas, **more):
    return {"chat": {"replicas": replicas, "gpus": 1, "accelerators": ["l4", "a100-40gb"], **more}}


def gpus(gke):
    """By family of machine, once everything is in stock again: the GPUs that are asked for."""
    gke.lift_limits()
    found = {}
    for id, body in gke.pools().items():
        config = body["config"]
        family = config["machineType"][:2]
        found[family] = found.get(family, 0) + gke.nodes(id) * int(
            config["accelerators"][0]["acceleratorCount"]
        )
    return found


def selected(gke, stack, workload):
    selector = stack.outputs()["scheduling"][workload]["nodeSelector"]
    return [body for body in gke.pools().values() if selector.items() <= body["config"]["labels"].items()]


def test_going_from_zone_to_zones_replaces_nothing_and_the_trim_brings_the_pool_down(quick, gke):
    pinned = {"pin": {"machine": G2}}
    intend(quick, chat(4, **pinned))
    quick.up()
    (id,) = gke.pools()
    for replicas, sizes in [(4, [4, 0, 0]), (7, [4, 2, 1]), (2, [0, 1, 1])]:
        intend(quick, chat(replicas, **pinned), zones=ZONES)
        quick.up()
        assert (list(gke.pools()), list(gke.nodes_by_zone(id).values())) == ([id], sizes)
    intend(quick, chat(2, **pinned), zones=ZONES[:2])
    quick.up()
    assert (writes(quick.sandbox)[0], writes(quick.sandbox)[-1]) == ("CreateNodePool", "DeleteNodePool")
    assert gpus(gke) == {"g2": 2}


def test_a_chain_fills_the_reservation_then_spot_quota_and_buys_the_rest_on_demand(quick, gke):
    intend(
        quick,
        chat(12, capacity=["reserved", "spot", "on-demand"], pin={"machine": G2}),
        zones=ZONES,
        reservations={"block": {"machine": G2, "count": 3, "zone": ZONES[1]}},
        quota={"l4": {"spot": 5}},
    )
    quick.up()
    found = {
        (config.get("reservationAffinity", {}).get("values", [None])[0], config.get("spot", False)): (
            gke.nodes(body["name"]),
            body["locations"],
        )
        for body in selected(gke, quick, "chat")
        if (config := body["config"])
    }
    assert found == {("block", False): (3, [ZONES[1]]), (None, True): (5, ZONES), (None, False): (4, ZONES)}
    quick.up("--expect-no-changes")


def test_a_larger_disk_for_one_workload_touches_no_other_pool(quick, gke, sandbox):
    workloads = chat(2) | {
        "embed": chat(2)["chat"],
        "small": {"replicas": 1, "gpus": 1, "accelerators": "t4"},
    }
    intend(quick, workloads, per_workload={"chat": {"own_pool": True}})
    quick.up()
    before = quick.outputs()["node_pools"]
    intend(quick, workloads, per_workload={"chat": {"own_pool": True, "disk_size_gb": 300}})
    quick.up()
    after = quick.outputs()["node_pools"]
    assert [name for name in workloads if after[name] != before[name]] == ["chat"]
    disks = {body["name"]: body["config"]["diskSizeGb"] for body in gke.pools().values()}
    assert disks == {after["chat"]: 300, after["embed"]: 100, after["small"]: 100}
    changed = sandbox.requests(
        "UpdateNodePool", "SetNodePoolSize", "SetNodePoolAutoscaling", "DeleteNodePool"
    )
    assert {each.request.path.rpartition("/")[2] for each in changed} == {before["chat"], after["chat"]}


@pytest.fixture
def on_fallback(quick, gke):
    gke.limit_stock(machine="g2")
    intend(quick, chat(3), zones=ZONES, max_fallbacks=1)
    assert "could not be had" in quick.up()
    assert gpus(gke) == {"a2": 3}
    return quick


def test_the_outputs_name_the_fallback_and_pods_select_it(on_fallback, gke):
    (pool,) = selected(gke, on_fallback, "chat")
    outputs = on_fallback.outputs()
    assert outputs["node_pools"] == {"chat": pool["name"]}
    assert outputs["fallbacks"] == {"chat": {"machine": A2, "capacity": "on-demand"}}
    assert "That would save $8.90 an hour" in on_fallback.up("--expect-no-changes")


def test_a_fallback_grows_and_is_trimmed_like_any_pool(on_fallback, gke):
    for replicas in (5, 1):
        intend(on_fallback, chat(replicas), zones=ZONES, max_fallbacks=1)
        on_fallback.up()
        assert gpus(gke) == {"a2": replicas}


@pytest.mark.parametrize("edit", [{"max_fallbacks": 1, "replan": "back"}, {}], ids=["replan", "turned off"])
def test_a_fallback_goes_only_in_the_trim_and_a_failed_trim_is_made_up_for(on_fallback, gke, sandbox, edit):
    intend(on_fallback, chat(3), zones=ZONES, **edit)
    sandbox.inject("DeleteNodePool", OPERATION_FAILS)
    assert "error: ml-trim" in on_fallback.up(fails=True)
    assert gpus(gke) == {"a2": 3, "g2": 3}
    on_fallback.up()
    assert (gpus(gke), on_fallback.outputs()["fallbacks"]) == ({"g2": 3}, {})
    on_fallback.up("--expect-no-changes")


def test_a_move_away_takes_the_autoscalers_nodes_along_and_deletes_every_pool(quick, gke):
    gke.limit_stock(machine="g2")
    intend(quick, chat(1, max_replicas=8), max_fallbacks=1)
    quick.up()
    gke.resize(quick.outputs()["node_pools"]["chat"], 5)
    intend(
        quick, chat(1, max_replicas=8, accelerators=["t4"], pin={"machine": "n1-standard-4"}), max_fallbacks=1
    )
    quick.up()
    found = gpus(gke)
    assert (list(found), found["n1"] >= 5) == (["n1"], True)


def test_max_fallbacks_adds_and_removes_standby_pools_and_replaces_nothing(quick, gke):
    intend(quick, chat(2, max_replicas=6))
    quick.up()
    (first,) = gke.pools()
    intend(quick, chat(2, max_replicas=6), max_fallbacks=1)
    quick.up()
    _, standby = selected(gke, quick, "chat")
    assert (gpus(gke), standby["autoscaling"]["totalMaxNodeCount"]) == ({"g2": 2, "a2": 0}, 4)
    assert quick.outputs()["fallbacks"] == {}
    intend(quick, chat(2, max_replicas=6))
    quick.up()
    assert list(gke.pools()) == [first]


@pytest.mark.engine
def test_under_the_cli_a_stock_out_ends_in_success_with_no_diff_until_replan_goes_back(stack, sandbox, gke):
    gke.limit_stock(machine="g2")
    intend(stack, chat(2, max_replicas=4), zones=ZONES, max_fallbacks=1)
    assert "could not be had" in stack.pulumi("up", "--yes")
    assert stack.outputs()["fallbacks"] == {"chat": {"machine": A2, "capacity": "on-demand"}}
    assert gpus(gke) == {"a2": 2}

    stack.refresh()
    assert "That would save $5.93 an hour" in stack.pulumi("preview", "--expect-no-changes")

    intend(stack, chat(2, max_replicas=4), zones=ZONES, max_fallbacks=1, replan="back")
    assert "leaves a fallback" in stack.pulumi("up", "--yes")
    assert (gpus(gke), stack.outputs()["fallbacks"]) == ({"a2": 0, "g2": 2}, {})
    stack.destroy()
    assert sandbox.existing() == []
