"""Workloads that name a reservation each are placed apart from one another."""

import pytest

from benchmarks.fleets import reserved_fleet
from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.planner import placing
from pulumi_accelerators.planner.baselines import alone_cost
from tests.support.planning import fresh

L4S = {"machine": "g2-standard-4", "count": 2}


@pytest.mark.parametrize("target", ["gke", "sagemaker"])
@pytest.mark.parametrize("is_declared", [True, False])
def test_each_gets_its_own_reservation_at_the_cost_of_one_search_for_all(target, is_declared, monkeypatch):
    workloads, reservations = reserved_fleet(target, 8)
    if not is_declared:
        for fields in workloads.values():
            fields["pin"] = {"machine": reservations.pop(fields["reservation"])["machine"]}
    workloads["second"] = workloads["w00000"] | {"replicas": 1}
    apart = fresh(target, workloads, section={"reservations": reservations})
    for name, fields in workloads.items():
        assert apart.pool(name).offer.terms.reservation == fields["reservation"]
    assert apart.lower_bound == pytest.approx(apart.plan.hourly_cost)
    assert apart.plan.hourly_cost <= alone_cost(apart.request) + 1e-6

    monkeypatch.setattr(placing, "sole_users", lambda *_: [])
    together = fresh(target, workloads, section={"reservations": reservations})
    assert apart.plan.hourly_cost == pytest.approx(together.plan.hourly_cost)


def test_one_that_its_reservation_cannot_hold_overflows_or_is_refused_and_the_others_are_unaffected():
    section = {"reservations": {"one": L4S, "two": L4S}}
    workloads = {"a": {"reservation": "one", "replicas": 2}, "b": {"reservation": "two", "replicas": 3}}
    with pytest.raises(IntentError, match=r"^reservations\.two: allows 2 reserved machines[^\n]*$"):
        fresh("gke", workloads, section=section)
    workloads["b"]["capacity"] = ["reserved", "on-demand"]
    deployment = fresh("gke", workloads, section=section)
    assert deployment.spread("a") == [("reserved", 2, 2)]
    assert deployment.spread("b") == [("reserved", 2, 2), ("on-demand", 1, 1)]


def test_a_reserved_workload_leaves_a_quota_to_one_that_has_no_other_choice():
    workloads = {
        "a": {"reservation": "one", "replicas": 2, "capacity": ["reserved", "on-demand"]},
        "b": {"accelerators": "l4", "replicas": 2},
    }
    deployment = fresh("gke", workloads, section={"reservations": {"one": L4S}, "quota": {"l4": 2}})
    assert deployment.pool("a").offer.shape.gpu != "l4"
