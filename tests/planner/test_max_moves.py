"""`replan` under a limit on how many workloads move."""

import itertools
import re

import pytest

from benchmarks.fleets import fleet
from pulumi_accelerators import GkeNodePools, testing
from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.planner.planner import make_plan
from tests.support.planning import Deployment, fresh, request_for
from tests.support.previews import GKE

MACHINES = {"small": "g2-standard-8", "medium": "g2-standard-12", "large": "g2-standard-16"}
PRICES = {"g2-standard-4": 1, "g2-standard-8": 2, "g2-standard-12": 3, "g2-standard-16": 5}
FREE = {name: {"accelerators": "l4"} for name in MACHINES}
"""Once their pins are gone, these waste $1, $2 and $4 an hour."""


def wasteful(**stated):
    pinned = {name: {"pin": {"machine": machine}} for name, machine in MACHINES.items()}
    deployment = fresh("gke", pinned, prices=PRICES, **stated)
    deployment.up(FREE, prices=PRICES, **stated)
    return deployment


def moved_by(deployment, workloads, **stated):
    before = deployment.positions()
    deployment.up(workloads, **stated)
    return {name for name, position in before.items() if deployment.positions()[name] != position}


@pytest.mark.parametrize(
    ("most", "moved", "said"),
    [
        (0, set(), "no move within the limit saves any of the $7.00"),
        (1, {"large"}, "moving 1 workload saves $4.00 of the $7.00"),
        (2, {"large", "medium"}, "moving 2 workloads saves $6.00 of the $7.00"),
        (9, set(MACHINES), "moving 3 workloads saves $7.00 of the $7.00"),
    ],
)
def test_the_moves_that_save_most_are_made_and_told(most, moved, said):
    deployment = wasteful()
    assert moved_by(deployment, FREE, prices=PRICES, replan="1", max_moves=most) == moved
    assert deployment.warnings == [f"max_moves: {said} an hour that a fresh plan would save"]


def test_the_limit_alone_moves_nothing_each_replan_moves_more_and_a_revert_moves_back():
    deployment = wasteful()
    steps = [(None, 1), ("1", 1), ("1", 3), ("2", 1), ("1", 1)]
    moved = [moved_by(deployment, FREE, prices=PRICES, replan=each, max_moves=most) for each, most in steps]
    assert moved == [set(), {"large"}, set(), {"medium"}, {"medium"}]
    assert deployment.plan.hourly_cost == 6


def test_a_workload_that_an_edit_moves_does_not_count():
    edited = FREE | {"small": {"accelerators": "t4"}}
    assert moved_by(wasteful(), edited, prices=PRICES, replan="1", max_moves=1) == {"small", "large"}


def test_a_move_is_not_spent_on_a_saving_that_the_quota_rules_out():
    workloads = {"a": {"replicas": 4}, "b": {"accelerators": "l4"}}
    prices = PRICES | {"n1-standard-4+1xt4": 0.01}
    pins = {"a": "g2-standard-4", "b": "g2-standard-8"}
    deployment = fresh(
        "gke", {n: w | {"pin": {"machine": pins[n]}} for n, w in workloads.items()}, prices=prices
    )
    workloads["a"]["accelerators"] = ["l4", "t4"]
    workloads["c"] = {"accelerators": "l4", "pin": {"machine": "g2-standard-8"}}
    deployment.up(workloads, prices=prices)
    section = {"quota": {"t4": 0}}
    assert moved_by(deployment, workloads, prices=prices, section=section, replan="1", max_moves=1) == {"b"}


def test_workloads_that_must_move_count_and_a_limit_below_them_is_refused():
    direct = {"gpus": 8, "gpu_direct": True, "accelerators": "h200", "capacity": "spot", "replicas": 1}
    deployment = fresh("gke", {"a": direct, "b": direct})
    most = deployment.pool("a").offer.terms.max_machines
    grown = {name: direct | {"replicas": most // 2 + 1} for name in "ab"}
    with pytest.raises(
        IntentError, match="max_moves: is 0, but a pool is too large, so these must move: a, b"
    ):
        deployment.up(grown, replan="1", max_moves=0)
    assert len(deployment.up(grown, replan="1", max_moves=2).pools) == 2


def test_only_a_replan_with_no_limit_takes_pools_back_from_their_fallbacks():
    deployment, tokens = wasteful(section={"max_fallbacks": 1}), []
    for replan, most in (("1", 1), ("2", None), ("3", 1), ("3", None)):
        deployment.up(FREE, prices=PRICES, section={"max_fallbacks": 1}, replan=replan, max_moves=most)
        tokens.append(
            (deployment.plan.history.replan_of_fallbacks, "fallback there" in str(deployment.warnings))
        )
    assert tokens == [(None, True), ("2", False), ("2", True), ("2", False)]


@pytest.mark.parametrize(
    ("target", "seed"),
    [("gke", 1), *(pytest.param(t, s, marks=pytest.mark.slow) for t in ("gke", "sagemaker") for s in (2, 4))],
)
def test_no_other_choice_of_two_workloads_saves_more(target, seed):
    workloads, deployment = fleet(target, 6, "different", seed), Deployment(target)
    for count in range(1, 7):
        deployment.up({n: w | {"replicas": 13 - w["replicas"]} for n, w in list(workloads.items())[:count]})
    before = deployment.up(workloads)

    def with_new_names(pair):
        renamed = {f"new-{name}" if name in pair else name: fields for name, fields in workloads.items()}
        return make_plan(request_for(target, renamed), before).plan.hourly_cost

    best = min(map(with_new_names, itertools.combinations(workloads, 2)))
    assert best < before.hourly_cost
    assert len(moved_by(deployment, workloads, replan="1", max_moves=2)) <= 2
    assert deployment.plan.hourly_cost <= best + 1e-6


def test_a_preview_says_what_the_limit_would_save_before_replan_is_set():
    def deploy(workloads, previous=None, **arguments):
        return testing.run(
            lambda: GkeNodePools("ml", workloads=workloads, prices=PRICES, **GKE, **arguments) and None,
            previous=previous,
        )

    first = deploy({name: {"pin": {"machine": machine}} for name, machine in MACHINES.items()})
    assert re.search(r"would save \$7\.00 an hour.* max_moves", str(deploy(FREE, first).warnings))
    told = deploy(FREE, first, max_moves=2)
    assert re.search(r"moving 2 workloads saves \$6\.00 of the \$7\.00.* Set replan", str(told.warnings))
    done = deploy(FREE, told, max_moves=2, replan="now")
    assert len([each for each in done.warnings if "saves $" in each]) == 1


def test_a_move_to_a_preferred_capacity_type_says_what_it_costs():
    workloads = {"a": {"accelerators": "l4", "replicas": 4, "capacity": ["on-demand", "spot"]}}
    prices = {"g2-standard-4": {"on-demand": 0.6, "spot": 0.1}}
    deployment = fresh("gke", workloads, prices=prices, section={"quota": {"l4": {"on-demand": 1}}})
    deployment.up(workloads, prices=prices, section={"quota": {"l4": 8}}, replan="1", max_moves=1)
    assert "max_moves: moving 1 workload costs $1.50 an hour more" in str(deployment.warnings)


def test_a_saving_says_that_superseded_machines_are_still_paid_for():
    deployment = wasteful(retain_departed=True)
    deployment.up(FREE, prices=PRICES, retain_departed=True, replan="1", max_moves=1)
    assert "until keep_superseded is turned off" in str(deployment.warnings)
