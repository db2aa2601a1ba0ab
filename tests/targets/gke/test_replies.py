"""Replies that are newer than the SDK, that describe other people's pools, or that only look healthy."""

import pytest
from google.api_core import exceptions

from pulumi_accelerators.provider.errors import FailedError, TransientError
from pulumi_accelerators.sandbox.gke import STOCKOUT
from pulumi_accelerators.targets.gke.cloud.client import _from_reply
from pulumi_accelerators.targets.gke.cloud.shortage import ShortageError
from tests.targets.gke.test_fallbacks import A2, nodes, pool_of
from tests.targets.gke.test_node_pool import CLUSTER, L4

pytestmark = pytest.mark.filterwarnings("error:Unrecognized")
NEWER_VALUES = pytest.mark.parametrize("value", ["NEWER_THAN_THE_SDK", 99])


@NEWER_VALUES
def test_unknown_values_and_fields_of_our_pool_are_no_drift(pool, gke, value):
    pool.up(L4)
    with gke.edit(pool.id) as body:
        body |= {"status": value, "newerField": {"a": 1}}
        body["config"]["reservationAffinity"] = {"consumeReservationType": value}
        body["config"]["taints"].append({"key": "cloud.google.com/newer", "effect": value})
        body["config"]["accelerators"][0]["gpuDriverInstallationConfig"] = {"gpuDriverVersion": value}
    pool.refresh()
    assert pool.up(L4) == "same"


@NEWER_VALUES
def test_an_odd_pool_of_somebody_elses_stops_nothing(pool, gke, value):
    other = gke.create(CLUSTER, {"name": "theirs"})
    with gke.edit(other) as body:
        body |= {"status": value, "locations": [], "config": {"taints": [{"key": "a b", "effect": value}]}}
    for replicas in (2, 3):
        pool.up(pool_of(replicas, 6))
    pool.refresh()
    pool.destroy()
    assert list(gke.pools()) == [other]


def test_a_pool_with_an_unknown_status_is_not_ready_without_its_nodes(pool, gke, sandbox):
    sandbox.inject("CreateNodePool", STOCKOUT)
    with pytest.raises(FailedError):
        pool.up(L4)
    with gke.edit(pool.id) as body:
        body["status"] = "NEWER_THAN_THE_SDK"
    with pytest.raises(FailedError, match="0 of 2 nodes"):
        pool.up(L4)


def test_preempted_nodes_that_cannot_come_back_do_not_count_as_running(pool, gke):
    pool.up(pool_of(2, spot=True))
    gke.limit_stock(machine="g2")
    gke.preempt(pool.id)
    pool.up(pool_of(2, spot=True, labels={"team": "ads"}))
    assert nodes(gke) == {A2: (1, 1)}


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("Reservation does not have enough resources for the request", ShortageError),
        ("Quota exceeded for quota metric 'Write requests' per minute", TransientError),
        ("Too many operations are running on the cluster.", TransientError),
    ],
)
def test_a_429_is_retried_unless_it_reports_a_lack_of_machines(message, kind):
    assert type(_from_reply(exceptions.TooManyRequests(message))) is kind
