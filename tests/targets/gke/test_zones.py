"""Pools whose nodes go to whichever zone has stock."""

import pytest

from pulumi_accelerators.provider.errors import FailedError
from pulumi_accelerators.sandbox.gke import OPERATION_FAILS
from pulumi_accelerators.targets.gke.cloud.inputs import OWNER_LABEL
from tests.support.driver import Driver
from tests.targets.gke.test_node_pool import L4, TOKEN

pytestmark = pytest.mark.slow

A, B, C = ZONES = [f"us-central1-{letter}" for letter in "abc"]
SPREAD = L4 | {"zones": ZONES, "anyZone": True}


def sizes(gke, pool):
    return list(gke.nodes_by_zone(pool.id).values())


def bounds(gke, pool):
    scale = gke.pools()[pool.id].get("autoscaling", {})
    return scale.get("totalMinNodeCount"), scale.get("totalMaxNodeCount"), scale.get("locationPolicy")


@pytest.mark.parametrize(
    ("size", "nodes", "scale"),
    [
        ({"nodeCount": 0}, [0, 0, 0], (None, None, None)),
        ({"nodeCount": 1}, [1, 0, 0], (1, 1, "ANY")),
        ({"nodeCount": 6}, [2, 2, 2], (6, 6, "ANY")),
        ({"nodeCount": 5, "maxNodeCount": 9}, [2, 2, 1], (5, 9, "ANY")),
        ({"nodeCount": 4, "maxNodeCount": 4}, [2, 1, 1], (4, 4, "ANY")),
    ],
)
def test_a_pool_has_exactly_its_total_and_no_diff_after_a_refresh(pool, gke, size, nodes, scale):
    pool.up(SPREAD | size)
    assert (sizes(gke, pool), bounds(gke, pool)) == (nodes, scale)
    pool.refresh()
    assert pool.diff(SPREAD | size) == {}


@pytest.mark.parametrize("before", [None, 1])
def test_nodes_that_one_zone_lacks_go_to_the_others_and_do_not_come_twice(pool, gke, before):
    gke.limit_stock(zone=A)
    gke.limit_stock(2, zone=B)
    if before:
        pool.up(SPREAD | {"nodeCount": before})
    pool.up(SPREAD | {"nodeCount": 7})
    gke.lift_limits()
    assert (sizes(gke, pool), gke.pools()[pool.id]["status"]) == ([0, 2, 5], "RUNNING")


def test_a_pool_is_not_ready_until_it_has_its_nodes(pool, gke):
    gke.limit_stock(3)
    for _ in range(2):
        with pytest.raises(FailedError, match=r"3 of 4 nodes.*ZONE_RESOURCE_POOL_EXHAUSTED"):
            pool.up(SPREAD | {"nodeCount": 4})
    gke.lift_limits()
    assert (pool.up(SPREAD | {"nodeCount": 4}), gke.nodes(pool.id)) == ("update", 4)


@pytest.mark.parametrize("planned", [False, True])
@pytest.mark.parametrize("most", [None, 9])
@pytest.mark.parametrize("in_stock", [False, True])
def test_zones_are_added_in_place_and_keep_no_extra_nodes(pool, gke, planned, most, in_stock):
    size = {"nodeCount": 4, "maxNodeCount": most, "planned": planned}
    pool.up(L4 | size)
    if not in_stock:
        gke.limit_stock(zone=B)
    assert pool.up(SPREAD | size) == "update"
    gke.lift_limits()
    assert (sizes(gke, pool), bounds(gke, pool), pool.warnings) == ([4, 0, 0], (4, most or 4, "ANY"), [])
    pool.refresh()
    assert pool.diff(SPREAD | size) == {}


def test_a_zone_that_quota_has_no_room_for_says_why(pool, gke):
    pool.up(L4)
    gke.limit_quota(2)
    with pytest.raises(FailedError, match=r"(?s)quota.*as many nodes as each of the others"):
        pool.up(SPREAD)
    assert sizes(gke, pool) == [2]


def test_reverting_a_failed_addition_takes_the_zones_away_again(pool, gke, sandbox):
    pool.up(L4 | {"planned": True})
    sandbox.inject("SetNodePoolAutoscaling", OPERATION_FAILS)
    with pytest.raises(FailedError):
        pool.up(SPREAD | {"planned": True})
    assert (pool.up(L4 | {"planned": True}), sizes(gke, pool)) == ("update", [2])


def test_removing_a_zone_replaces_the_pool_and_so_does_adding_one_without_any_zone(pool, sandbox):
    pool.up(SPREAD)
    assert pool.diff(SPREAD | {"zones": [A, B]}) == {"zones": True}
    plain = Driver(TOKEN, sandbox, "plain")
    plain.up(L4)
    assert plain.diff(L4 | {"zones": [A, B]}) == {"zones": True}


def test_a_replacement_starts_with_the_nodes_that_the_autoscaler_added(pool, gke):
    scaled = SPREAD | {"nodeCount": 1, "maxNodeCount": 9}
    pool.up(scaled)
    gke.resize(pool.id, 1)
    assert (pool.up(scaled | {"zones": [A, B]}), sizes(gke, pool)) == ("replace", [2, 1])


@pytest.mark.parametrize(("owner", "nodes"), [("first", 3), ("second", 1)])
def test_a_new_pool_takes_over_no_nodes_of_a_renamed_component_whose_urn_it_has(gke, sandbox, owner, nodes):
    def created(owner):
        pool = Driver(TOKEN, sandbox)
        pool.up(SPREAD | {"nodeCount": 1, "maxNodeCount": 9, "labels": {OWNER_LABEL: owner}})
        return pool.id

    gke.resize(created("first"), 1)
    assert gke.nodes(created(owner)) == nodes


@pytest.mark.parametrize(("nodes", "left"), [(4, [1, 1, 2]), (0, [0, 0, 0])])
def test_only_the_trim_brings_a_planned_pool_down(pool, gke, sandbox, nodes, left):
    pool.up(SPREAD | {"planned": True, "nodeCount": 10})
    pool.up(SPREAD | {"planned": True, "nodeCount": nodes})
    assert gke.nodes(pool.id) == 10
    trim = Driver("accelerators:gke:Trim", sandbox)
    inputs = {"revision": 1, "pools": {"l4": {"pool": pool.id, "nodeCount": nodes, "anyZone": True}}}
    trim.up(inputs)
    assert (sizes(gke, pool), bounds(gke, pool)[1]) == (left, nodes or None)
    trim.refresh()
    assert trim.diff(inputs) == {}


def test_shrinking_asks_no_zone_for_more_nodes(pool, gke):
    gke.limit_stock(zone=A)
    pool.up(SPREAD | {"nodeCount": 8})
    pool.up(SPREAD | {"nodeCount": 3})
    assert sizes(gke, pool) == [0, 1, 2]
