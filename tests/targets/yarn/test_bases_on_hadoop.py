"""Bases with closed queues and with mistakes, judged by Hadoop's own ResourceManager."""

import pytest

from tests.support.yarn import P, base_file, compiled, tree_driver, tree_inputs
from tests.targets.yarn.hadoop.servers import capacity
from tests.targets.yarn.test_scheduling import NOT_LEGACY, settle_at

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("hadoop")]

VISION = {"vision": {"replicas": 4}}
NESTED = {
    "root.queues": "default,eng",
    "root.default.capacity": "0",
    "root.eng.capacity": "100",
    "root.eng.queues": "web,old",
    "root.eng.web.capacity": "100",
    "root.eng.old.capacity": "0",
}
CLOSED = NESTED | {
    f"root.{path}.{name}": value
    for path in ("default", "eng.old")
    for name, value in (("maximum-capacity", "0"), ("user-limit-factor", "1"), ("maximum-applications", "5"))
}


def prefixed(keys):
    return {P + name: value for name, value in keys.items()}


def test_a_closed_queue_is_granted_no_container(cluster, tmp_path):
    cluster.change(prefixed(CLOSED))
    before, driver = cluster.stored(), tree_driver()
    driver.up(tree_inputs(cluster.url, VISION, base=base_file(tmp_path, CLOSED), convert=True))
    with cluster.greedy(*(f"{name}:2:1024:1:1" for name in ("default", "old", "web", "vision"))):
        settle_at(cluster, {"root.default": 0, "root.eng.old": 0, "root.eng.web": 2, "root.vision": 2})
    assert capacity(cluster.queues()["root.default"], "effectiveMax") == (0, 0, 0)
    driver.destroy()
    assert cluster.stored() == before


def test_outside_legacy_mode_a_closed_queue_admits_no_application_that_would_hold_up_others(
    cluster, tmp_path
):
    cluster.change(prefixed(CLOSED))
    before, driver = cluster.stored(), tree_driver()
    driver.up(tree_inputs(cluster.url, VISION, base=base_file(tmp_path, CLOSED), settings=NOT_LEGACY))
    assert [cluster.submit(name) for name in ("default", "old")] == [None, None]
    with cluster.greedy("web:2:1024:1:1", "vision:2:1024:1:1"):
        settle_at(cluster, {"root.eng.web": 2, "root.vision": 2})
    driver.destroy()
    assert cluster.stored() == before


def test_a_preview_with_no_base_says_what_it_does_to_the_servers_queues(cluster):
    theirs = {"root.queues": "default,eng", "root.eng.capacity": "[memory=1048576,vcores=256]"}
    cluster.change(prefixed(theirs | {"root.default.capacity": "0", "root.default.maximum-capacity": "0"}))
    driver = tree_driver()
    driver.check(tree_inputs(cluster.url, VISION))
    default, eng = driver.warnings
    assert "its ceiling, from 0 GPUs, 0 vcores, 0MiB to 64 GPUs, 256 vcores, 1TiB" in default
    assert "root.eng changes" in eng
    assert "its guarantee, from 256 vcores, 1TiB to 128 vcores, 512GiB" in eng


def test_a_leaf_with_a_policy_can_get_queues_below_it(cluster, tmp_path):
    keys = NESTED | {"root.eng.web.ordering-policy": "fair"}
    cluster.change(prefixed(keys))
    inner = {"a": {"queue": "eng.web.a"}}
    tree_driver().up(tree_inputs(cluster.url, inner, base=base_file(tmp_path, keys), convert=True))
    assert cluster.submit("a")


@pytest.mark.parametrize(
    ("keys", "loads"),
    [
        ({"root.eng.ordering-policy": "fair"}, False),
        ({"root.ordering-policy": "fifo"}, False),
        ({"root.eng.ordering-policy": "priority-utilization"}, True),
        ({"root.eng.web.ordering-policy": "utilization"}, False),
        ({"root.eng.web.ordering-policy": "FAIR"}, False),
        ({"root.eng.web.ordering-policy": " fair "}, True),
        ({"root.eng.web.state": "DRAINING"}, False),
        ({"root.eng.web.state": "stopped"}, True),
        ({"root.eng.state": "STOPPED", "root.eng.web.state": "RUNNING"}, False),
        ({"root.eng.web.user-limit-factor": "two"}, False),
        ({"root.eng.web.user-limit-factor": "1.5f"}, True),
        ({"root.eng.web.maximum-applications": "1e3"}, False),
        ({"root.eng.web.maximum-am-resource-percent": "50%"}, False),
        ({"root.eng.web.maximum-allocation-mb": "8g"}, False),
        ({"root.eng.accessible-node-labels": "a", "root.eng.web.accessible-node-labels": "a,b"}, False),
        ({"root.eng.accessible-node-labels": "a", "root.eng.web.default-node-label-expression": "b"}, False),
        (
            {
                "root.eng.web.default-application-lifetime": "9",
                "root.eng.web.maximum-application-lifetime": "5",
            },
            False,
        ),
        ({"queue-mappings": "u:ann:gone"}, False),
        ({"queue-mappings": "u:ann:eng"}, False),
        ({"queue-mappings": "u:ann:web,g:ml:root.eng.old,u:%user:%user"}, True),
    ],
    ids=str,
)
def test_a_warning_says_which_bases_hadoop_will_not_load(cluster, tmp_path, keys, loads):
    made = compiled(VISION, base=base_file(tmp_path, NESTED | keys), convert=True)
    assert cluster.put(made.merged, "scheduler-conf/validate").is_success == loads
    assert any("will not load" in each.message for each in made.warnings) != loads
