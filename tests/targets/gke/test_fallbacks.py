"""A `NodePool` with fallbacks, against the sandbox."""

import pytest

from pulumi_accelerators.provider.errors import FailedError
from pulumi_accelerators.provider.values import UNKNOWN
from pulumi_accelerators.sandbox.gke import OPERATION_FAILS, QUOTA, STOCKOUT, Gke
from tests.targets.gke.test_node_pool import CLUSTER, L4, shared, writes
from tests.targets.gke.test_zones import ZONES

pytestmark = pytest.mark.slow

G2, A2, N1 = "g2-standard-8", "a2-highgpu-2g", "n1-standard-4"


def pool_of(replicas, most=None, *, standby=0, **more):
    """One replica to a GPU: L4s, or else nodes of two A100s, or else T4s."""

    def size(slots, price):
        nodes = {"nodeCount": -(-replicas // slots), "maxNodeCount": most and -(-most // slots)}
        return nodes | {"slotsPerNode": slots, "nodePrice": price}

    a100 = {"machineType": A2, "acceleratorType": "nvidia-tesla-a100", "acceleratorCount": 2}
    t4 = {"machineType": N1, "acceleratorType": "nvidia-tesla-t4"}
    fallbacks = [a100 | size(2, 7) | {"standby": standby}, t4 | size(1, 0.5)]
    return L4 | size(1, 1) | {"replicas": replicas, "fallbacks": fallbacks, "labels": {"team": "ml"}} | more


def nodes(gke):
    """By machine type, once everything is in stock again: the nodes, and the most that there can be."""
    gke.lift_limits()
    found = {}
    for id, body in gke.pools().items():
        assert body["status"] == "RUNNING"
        assert body["config"]["machineType"] not in found, "a duplicate was made"
        most = body.get("autoscaling", {}).get("totalMaxNodeCount", gke.nodes(id))
        found[body["config"]["machineType"]] = gke.nodes(id), most
    return found


def id_of(gke, machine):
    return next(id for id, body in gke.pools().items() if body["config"]["machineType"] == machine)


def assert_no_diff(pool, inputs):
    assert pool.diff(inputs) == {}
    pool.refresh()
    assert pool.diff(inputs) == {}


@pytest.fixture(params=[{}, {"zones": ZONES, "anyZone": True}], ids=["one zone", "three zones"])
def place(request):
    return request.param


SHORTAGES = {
    "stock": lambda gke, nodes: gke.limit_stock(nodes, machine=G2),
    "quota at the request": lambda gke, nodes: gke.limit_quota(nodes, machine=G2),
    "quota in the operation": lambda gke, nodes: gke.limit_quota(nodes, machine=G2, at_request=False),
}
every_shortage = pytest.mark.parametrize("limit", SHORTAGES.values(), ids=SHORTAGES)


def test_with_stock_only_the_first_choice_is_created_and_nothing_is_said(pool, gke, place):
    pool.up(pool_of(4, **place))
    assert_no_diff(pool, pool_of(4, **place))
    assert (nodes(gke), pool.warnings) == ({G2: (4, 4)}, [])


@every_shortage
def test_a_create_takes_the_next_choice_and_leaves_no_failed_pool(pool, gke, sandbox, place, limit):
    limit(gke, 0)
    assert pool.up(pool_of(4, **place)) == "create"
    assert f"runs on 2 of {A2} (on-demand), since these could not be had:\n- {G2}" in pool.warnings[0]
    assert nodes(gke) == {A2: (2, 2)}
    assert_no_diff(pool, pool_of(4, **place))
    assert pool.warnings[-1].endswith(f"go back to {G2} (on-demand). That would save $10.00 an hour.")
    pool.destroy()
    assert sandbox.existing() == []


@pytest.mark.parametrize("fault", [STOCKOUT, QUOTA])
def test_an_injected_shortage_is_fallen_back_from_too(pool, gke, sandbox, fault):
    sandbox.inject("CreateNodePool", fault, match=G2)
    pool.up(pool_of(4))
    sandbox.release()
    assert nodes(gke) == {A2: (2, 2)}


@every_shortage
def test_on_growth_only_the_shortfall_goes_to_the_fallback(pool, gke, place, limit):
    pool.up(pool_of(3, **place))
    limit(gke, 3)
    pool.up(pool_of(5, **place))
    assert nodes(gke) == {G2: (3, 3), A2: (1, 1)}
    assert_no_diff(pool, pool_of(5, **place))


def test_nodes_that_came_are_kept_and_each_choice_takes_what_is_left(pool, gke, place):
    gke.limit_stock(2, machine=G2)
    gke.limit_stock(1, machine=A2)
    pool.up(pool_of(7, **place))
    assert nodes(gke) == {G2: (2, 2), A2: (1, 1), N1: (3, 3)}
    pool.up(pool_of(3, **place))
    assert nodes(gke) == {G2: (2, 2), A2: (1, 1)}


def test_the_room_to_autoscale_goes_to_the_choice_that_has_stock(pool, gke):
    pool.up(pool_of(2, 10))
    gke.resize(pool.id, 4)
    gke.limit_stock(4, machine=G2)
    pool.up(pool_of(6, 10))
    assert nodes(gke) == {G2: (4, 4), A2: (1, 3)}
    assert_no_diff(pool, pool_of(6, 10))


def test_if_every_choice_fails_the_error_lists_them_and_nothing_is_left(pool, gke, sandbox, place):
    gke.limit_quota(machine=G2)
    gke.limit_stock()
    listed = rf"(?s){G2} .*GPUS_PER_GPU_FAMILY \(gpu_family NVIDIA_L4\).*{A2} .*resources.*{N1} "
    with pytest.raises(FailedError, match=listed):
        pool.up(pool_of(4, **place))
    assert (sandbox.existing(), nodes(gke)) == ([], {})
    pool.up(pool_of(4, **place))
    assert nodes(gke) == {G2: (4, 4)}


def test_growth_that_no_choice_has_leaves_the_pool_as_it_was(pool, gke, place):
    pool.up(pool_of(2, 6, **place))
    gke.limit_stock(2)
    with pytest.raises(FailedError, match="no choice of machine could be had"):
        pool.up(pool_of(5, 9, **place))
    assert nodes(gke) == {G2: (2, 6)}


def test_another_failure_is_not_fallen_back_from(pool, sandbox):
    sandbox.inject("CreateNodePool", OPERATION_FAILS)
    with pytest.raises(FailedError, match="Internal error"):
        pool.up(pool_of(4))
    assert writes(sandbox) == ["CreateNodePool"]


@pytest.fixture
def on_fallback(pool, gke):
    gke.limit_stock(machine=G2)
    pool.up(pool_of(4))
    gke.lift_limits()
    return pool


def test_later_edits_work_on_the_choice_in_use(on_fallback, gke):
    edited = pool_of(7, labels={"team": "ads"}, taints=["a=b"])
    on_fallback.up(edited)
    config = gke.pools()[id_of(gke, A2)]["config"]
    assert (nodes(gke), config["labels"]["team"], config["taints"][0]["key"]) == ({A2: (4, 4)}, "ads", "a")
    assert_no_diff(on_fallback, edited)
    on_fallback.up(pool_of(1, zones=ZONES, anyZone=True))
    assert gke.nodes_by_zone(id_of(gke, A2)) == dict(zip(ZONES, [1, 0, 0], strict=True))


def test_a_fallback_that_cannot_grow_is_helped_by_the_first_choice_last(on_fallback, gke):
    gke.limit_stock(2, machine=A2)
    gke.limit_stock(machine=N1)
    on_fallback.up(pool_of(5))
    assert nodes(gke) == {G2: (1, 1), A2: (2, 2)}


def test_replan_brings_the_first_choice_up_before_the_fallback_goes(on_fallback, gke, sandbox):
    sandbox.clear_requests()
    assert on_fallback.up(pool_of(4, replan="1")) == "update"
    assert (writes(sandbox), nodes(gke)) == (["CreateNodePool", "DeleteNodePool"], {G2: (4, 4)})
    assert "leaves a fallback" in on_fallback.warnings[-1]
    assert_no_diff(on_fallback, pool_of(4, replan="1"))


@pytest.mark.parametrize("in_stock", [0, 3])
def test_replan_stays_on_the_fallback_unless_the_first_choice_comes_whole(on_fallback, gke, in_stock):
    gke.limit_stock(in_stock, machine=G2)
    on_fallback.up(pool_of(4, replan="1"))
    assert nodes(gke) == {A2: (2, 2)}
    assert "could not be had" in on_fallback.warnings[-1]
    assert_no_diff(on_fallback, pool_of(4, replan="1"))


def test_going_back_takes_the_autoscalers_nodes_along_and_leaves_an_empty_standby(pool, gke):
    gke.limit_stock(machine=G2)
    pool.up(pool_of(2, 10, standby=4))
    assert nodes(gke) == {A2: (1, 5)}
    gke.resize(id_of(gke, A2), 3)
    pool.up(pool_of(2, 10, standby=4, replan="1"))
    assert nodes(gke) == {G2: (6, 10), A2: (0, 4)}


def test_a_replacement_starts_with_what_the_autoscaler_gave_a_fallback(pool, gke):
    gke.limit_stock(machine=G2)
    pool.up(pool_of(2, 10))
    gke.resize(id_of(gke, A2), 3)
    assert pool.up(pool_of(2, 10, diskSizeGb=200)) == "replace"
    assert nodes(gke) == {A2: (3, 5)}


def test_fallbacks_come_and_go_without_touching_a_running_pool(pool, gke):
    plain = L4 | {"nodeCount": 2, "maxNodeCount": 6, "labels": {"team": "ml"}}
    pool.up(plain)
    assert (pool.up(pool_of(2, 6, standby=2)), nodes(gke)) == ("update", {G2: (2, 6), A2: (0, 2)})
    assert (pool.up(plain), nodes(gke)) == ("update", {G2: (2, 6)})
    assert_no_diff(pool, plain)
    assert pool.warnings == []


def test_a_dropped_fallback_keeps_its_nodes_until_others_are_ready(on_fallback, gke):
    plain = L4 | {"nodeCount": 4}
    gke.limit_stock(machine=G2)
    with pytest.raises(FailedError, match="no choice of machine"):
        on_fallback.up(plain)
    assert nodes(gke) == {A2: (2, 2)}
    assert (on_fallback.up(plain), nodes(gke)) == ("update", {G2: (4, 4)})


def test_destroy_finds_the_pools_of_an_update_that_failed_to_record_its_fallbacks(pool, gke, sandbox):
    pool.up(L4)
    sandbox.inject("UpdateNodePool", OPERATION_FAILS, match="ads")
    with pytest.raises(FailedError):
        pool.up(pool_of(2, 6, standby=2, labels={"team": "ads"}))
    assert (A2 in nodes(gke), "fallbacks" in pool.state) == (True, False)
    pool.destroy()
    assert sandbox.existing() == []


def test_a_standby_pool_is_empty_and_has_the_pools_labels(pool, gke, place):
    inputs = pool_of(2, 6, standby=2, **place)
    pool.up(inputs)
    labels = gke.pools()[id_of(gke, A2)]["config"]["labels"]
    assert (labels["team"], labels["pulumi-accelerators/fallback"]) == ("ml", pool.values["name"])
    assert nodes(gke) == {G2: (2, 6), A2: (0, 2)}
    gke.resize(id_of(gke, A2), 1)
    assert_no_diff(pool, inputs)


def relabel(gke, id):
    with gke.edit(id) as body:
        body["config"]["labels"]["team"] = "ads"


@pytest.mark.parametrize(
    ("machine", "drift"),
    [
        (A2, Gke.delete),
        (A2, relabel),
        (N1, Gke.delete),
        (N1, lambda gke, id: gke.resize(id, 1)),
        (N1, lambda gke, id: gke.resize(id, 9)),
    ],
)
def test_drift_of_any_pool_shows_after_each_refresh_and_is_undone(pool, gke, machine, drift):
    inputs = pool_of(4, standby=2)
    gke.limit_stock(machine=G2)
    gke.limit_stock(machine=A2)
    pool.up(inputs)
    drift(gke, id_of(gke, machine))
    for _ in range(2):
        pool.refresh()
        assert pool.diff(inputs)
    pool.up(inputs)
    assert nodes(gke) == {A2: (0, 2), N1: (4, 4)}
    assert_no_diff(pool, inputs)


def test_a_flex_start_fallback_is_in_use_with_no_nodes(pool, gke):
    flex = {"machineType": A2, "acceleratorType": "nvidia-tesla-a100", "acceleratorCount": 2}
    inputs = L4 | {"fallbacks": [flex | {"flexStart": True, "nodeCount": 0, "maxNodeCount": 3}]}
    gke.limit_stock(capacity="on-demand")
    pool.up(inputs)
    assert_no_diff(pool, inputs)
    pool.up(inputs | {"labels": {"a": "b"}})
    assert (nodes(gke), pool.values["serving"][0]["capacity"]) == ({A2: (0, 3)}, "flex-start")


def test_removing_a_zone_of_a_fallback_in_use_replaces_the_pool(pool, gke):
    def spanning(zones):
        return pool_of(4) | {"fallbacks": [pool_of(4)["fallbacks"][0] | {"zones": zones}]}

    gke.limit_stock(machine=G2)
    pool.up(spanning(ZONES))
    assert pool.diff(spanning(ZONES[:2])) == {"fallbacks": False, "zones": True}


T4 = {"machineType": N1, "acceleratorType": "nvidia-tesla-t4"}


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"fallbacks": [T4 | {"gpuPartitionSize": "1g.5gb"}]}, r"fallbacks.0.*It has no MIG"),
        ({"fallbacks": [T4 | shared(49)], "cluster": UNKNOWN, "labels": UNKNOWN}, r"fallbacks.0.*2 to 48"),
        ({"fallbacks": [T4 | shared(2, "MPS")]}, r"fallbacks.0.*MPS needs GKE 1.27"),
        ({"fallbacks": [T4 | {"zones": ["europe-west4-a"]}]}, "not in the cluster's region"),
        ({"fallbacks": [T4, T4 | {"nodeCount": 2}]}, "the same hardware"),
        ({"fallbacks": [T4 | {"nodeCount": 0}]}, "cannot stand in"),
        ({"fallbacks": [T4], "zones": ZONES[:2]}, "is required for fallbacks in several zones"),
    ],
)
def test_a_fallback_is_held_to_the_rules_of_a_preview(pool, gke, inputs, message):
    gke.set_cluster(CLUSTER, version="1.26.1-gke.1")
    with pytest.raises(FailedError, match=message):
        pool.check(L4 | inputs)


def test_a_preview_on_a_fallback_sends_no_request(on_fallback, sandbox):
    sandbox.clear_requests()
    assert (on_fallback.diff(pool_of(4)), sandbox.requests()) == ({}, [])


def test_a_choice_that_the_zone_does_not_sell_is_passed_over(pool, gke, place):
    gke.stop_selling(G2)
    gke.stop_selling(A2)
    pool.up(pool_of(2, 4, standby=1, **place))
    assert nodes(gke) == {N1: (2, 4)}
