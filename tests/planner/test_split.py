"""Workloads that may be divided over several kinds of slot."""

import itertools
import random

import numpy as np
import pytest

from benchmarks import parvagpu
from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.planner.ledger import Ledger, at_ceiling
from tests.support.planning import fresh
from tests.support.programs import outside_file

PRICES = {"g2-standard-4": 1, "g2-standard-8": 2, "a2-highgpu-1g": 4}
MIXED = {"load": 110, "throughput": {"l4": 10, "a100-40gb": 100}, "split": True}


def parts(deployment, name="a"):
    plan = deployment.plan
    return [(plan.sizings[each].rating.gpu, plan.placements[each].replicas) for each in plan.parts_of(name)]


def carried(plan, name, *, ceiling=False):
    sizings = [plan.sizings[each] for each in plan.parts_of(name)]
    return sum(s.rating.planned_throughput * (s.max_replicas if ceiling else s.replicas) for s in sizings)


def test_a_workload_is_split_only_where_that_is_cheaper():
    deployment = fresh("gke", {"a": MIXED}, prices=PRICES)
    assert (parts(deployment), deployment.plan.hourly_cost) == ([("a100-40gb", 1), ("l4", 1)], 5)
    assert [part.share for part in deployment.plan.parts.values()] == pytest.approx([10 / 11, 1 / 11])
    assert (deployment.lower_bound, deployment.saving()) == (5, None)
    assert fresh("gke", {"a": MIXED | {"split": False}}, prices=PRICES).plan.hourly_cost > 7
    assert fresh("gke", {"a": MIXED | {"load": 200}}, prices=PRICES).plan.parts == {}


def test_a_change_of_load_keeps_the_parts_and_their_shares():
    deployment = fresh("gke", {"a": MIXED}, prices=PRICES)
    before = deployment.plan
    deployment.up({"a": MIXED | {"load": 330, "max_load": 440}}, prices=PRICES)
    assert parts(deployment) == [("a100-40gb", 3), ("l4", 3)]
    assert (deployment.plan.parts, carried(deployment.plan, "a", ceiling=True)) == (before.parts, 440)
    assert deployment.up({"a": MIXED}, prices=PRICES).pools == before.pools


def test_turning_split_on_moves_nothing_until_replan_and_turning_it_off_keeps_the_first_part():
    deployment = fresh("gke", {"a": MIXED | {"split": False}}, prices=PRICES)
    whole = deployment.positions()
    deployment.up({"a": MIXED}, prices=PRICES)
    assert (deployment.positions(), deployment.saving() > 2) == (whole, True)
    deployment.up({"a": MIXED}, prices=PRICES, replan="1")
    first = deployment.positions()["a"]
    assert len(parts(deployment)) == 2
    deployment.up({"a": MIXED | {"split": False}}, prices=PRICES, replan="1")
    assert (deployment.positions(), parts(deployment)) == ({"a": first}, [("a100-40gb", 2)])


def test_stated_replicas_are_split_over_two_quotas_and_always_add_up():
    workload = {"replicas": 12, "accelerators": ["l4", "t4"], "split": True}
    section = {"quota": {"l4": 8, "t4": 8}}
    deployment = fresh("gke", {"a": workload}, section=section)
    for replicas in (12, 11, 1, 12):
        plan = deployment.up({"a": workload | {"replicas": replicas}}, section=section)
        assert sum(plan.placements[name].replicas for name in plan.parts_of("a")) == replicas
    assert {pool.offer.shape.gpu for pool in plan.pools.values()} == {"l4", "t4"}


def test_the_ceiling_of_every_part_is_within_the_quota():
    workload = MIXED | {"load": 300, "max_load": 450}
    plan = fresh("gke", {"a": workload}, prices=PRICES, section={"quota": {"a100-40gb": 3, "l4": 20}}).plan
    assert min(Ledger(plan.limits).free(at_ceiling(plan))) >= 0
    assert (carried(plan, "a") >= 300, carried(plan, "a", ceiling=True) >= 450) == (True, True)


@pytest.mark.parametrize(
    "workload",
    [
        {"load": 30, "max_load": 100, "throughput": {"l4": 10, "t4": 10}},
        {"load": 0, "max_load": 120, "replicas": 0, "throughput": {"l4": 10, "t4": 10}},
        {"replicas": 5, "max_replicas": 12},
        {"replicas": 0, "max_replicas": 10},
    ],
)
def test_a_ceiling_is_split_over_two_quotas_however_small_the_guarantee(workload):
    workloads = {"a": workload | {"accelerators": ["l4", "t4"], "split": True}}
    plan = fresh("gke", workloads, section={"quota": {"l4": 6, "t4": 6}}).plan
    assert min(Ledger(plan.limits).free(at_ceiling(plan))) >= 0
    assert sum(each.max_replicas for each in plan.placements.values()) >= 10


@pytest.mark.parametrize("edited", [{"a": MIXED | {"split": False}}, {"other": {}}])
def test_a_revert_brings_the_parts_back(edited):
    deployment = fresh("gke", {"a": MIXED}, prices=PRICES)
    before = deployment.plan
    assert deployment.up(edited, prices=PRICES).parts == {}
    after = deployment.up({"a": MIXED}, prices=PRICES)
    assert (after.pools, after.parts, after.history.parts) == (before.pools, before.parts, {})


def test_what_a_reservation_cannot_hold_goes_to_other_hardware_where_that_is_cheaper():
    workload = MIXED | {"load": 1020, "capacity": ["reserved", "on-demand"]}
    reservations = {"ours": {"machine": "g2-standard-4", "count": 2, "zone": "us-central1-a"}}
    section = {"zone": "us-central1-a", "reservations": reservations}
    deployment = fresh("gke", {"a": workload}, prices=PRICES, section=section)
    on_l4 = [name for name, sizing in deployment.plan.sizings.items() if sizing.rating.gpu == "l4"]
    assert [deployment.spread(name) for name in on_l4] == [[("reserved", 2, 2)]]


def test_on_sagemaker_a_split_workload_fills_a_reservation_that_cannot_hold_it_whole():
    arn = "arn:aws:sagemaker:us-east-1:123456789012:training-plan/ours"
    workload = {"replicas": 5, "accelerators": "l4", "capacity": ["reserved", "on-demand"], "split": True}
    section = {"reservations": {arn: {"machine": "ml.g6.xlarge", "count": 3}}}
    deployment = fresh("sagemaker", {"a": workload}, section=section)
    spread = [each for name in deployment.plan.parts_of("a") for each in deployment.spread(name)]
    assert spread == [("reserved", 3, 3), ("on-demand", 2, 2)]


def test_a_part_cannot_take_the_name_of_a_workload():
    with pytest.raises(IntentError, match="a-part2: is also the name of a part of a"):
        fresh("gke", {"a": MIXED, "a-part2": {}}, prices=PRICES)


SLOTS = {"l4": (1, 1), "a100-40gb": (4, 1), "a100-40gb/3g.20gb": (4, 2)}
"""The price of a machine, and its slots."""


def cheapest_split(workloads):
    def enough(workload):
        speeds = np.array(list(workload["throughput"].values()))
        options = np.array(list(itertools.product(range(14), range(4), range(6))))
        return options[options @ speeds >= workload["load"]]

    one, other = map(enough, workloads.values())
    usd, slots = np.array(list(SLOTS.values())).T
    return (-(-(one[:, None] + other) // slots) @ usd).min()


def test_a_split_plan_is_the_cheapest_of_all_combinations():
    dear = {f"g2-standard-{n}": 99 for n in (8, 12, 16, 24, 32, 48, 96)}
    dear |= dict.fromkeys(["a2-highgpu-2g", "a2-highgpu-4g", "a2-highgpu-8g", "a2-megagpu-16g"], 1000)
    split = 0
    for draw in map(random.Random, range(15)):
        speeds = ([draw.randint(20, 24), draw.randint(90, 130), draw.randint(45, 60)] for _ in "ab")
        workloads = {
            name: MIXED | {"load": draw.randint(60, 260), "throughput": dict(zip(SLOTS, each, strict=True))}
            for name, each in zip("ab", speeds, strict=True)
        }
        deployment = fresh("gke", workloads, prices=PRICES | dear)
        assert deployment.plan.hourly_cost == cheapest_split(workloads)
        assert deployment.lower_bound == pytest.approx(deployment.plan.hourly_cost)
        assert all(carried(deployment.plan, name) >= each["load"] for name, each in workloads.items())
        split += bool(deployment.plan.parts)
    assert split >= 5


@pytest.mark.slow
@pytest.mark.parametrize("scenario", parvagpu.PAPER)
@pytest.mark.parametrize(("split", "gpus"), [(False, parvagpu.PAPER), (True, parvagpu.OPTIMUM)])
def test_parvagpus_scenarios_take_no_more_gpus_than_is_known_to_be_enough(scenario, split, gpus):
    outside_file("sizing/parvagpu.csv")
    plan = parvagpu.planned(scenario, split=split).plan
    assert sum(pool.count for pool in plan.pools.values()) <= gpus[scenario]
    for name, workload in parvagpu.workloads(scenario, split=split).items():
        assert carried(plan, name) >= float(workload["load"])
