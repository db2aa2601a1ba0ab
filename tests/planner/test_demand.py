"""Workloads that need different numbers of replicas on different slots."""

import itertools
import math
import random

import numpy as np
import pytest

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.planner.baselines import alone_cost
from pulumi_accelerators.planner.explain import weigh
from pulumi_accelerators.planner.search.packing import Packing
from pulumi_accelerators.planner.search.solve import solve
from tests.support.planning import Deployment, fresh

L4, A100, SLICE = "l4", "a100-40gb", "a100-40gb/1g.5gb"
PRICES = {"g2-standard-4": 0.5, "a2-highgpu-1g": 3}


def plan_for(load, throughput, deployment=None):
    deployment = deployment or Deployment("gke")
    deployment.up({"a": {"load": load, "max_load": 2 * load, "throughput": throughput}}, prices=PRICES)
    return deployment


def summary(deployment):
    (allocation,) = deployment.plan.placements["a"].allocations
    shape = deployment.pool("a").offer.shape
    return (
        shape.gpu,
        allocation.partition,
        allocation.replicas,
        allocation.max_replicas,
        deployment.plan.hourly_cost,
    )


@pytest.mark.parametrize(
    ("load", "throughput", "expected"),
    [
        (100, {L4: 10, A100: 100}, ("a100-40gb", None, 1, 2, 3)),
        (20, {L4: 10, A100: 100}, ("l4", None, 2, 4, 1)),
        (140, {L4: 10, A100: 100, SLICE: 20}, ("a100-40gb", "1g.5gb", 7, 14, 3)),
        (0.3, {L4: 0.1}, ("l4", None, 3, 6, 1.5)),
    ],
)
def test_the_plan_takes_the_hardware_that_carries_the_load_for_least(load, throughput, expected):
    deployment = plan_for(load, throughput)
    assert summary(deployment) == expected
    assert deployment.lower_bound == alone_cost(deployment.request) == expected[-1]
    (weighed,) = weigh(deployment.request, deployment.plan)
    assert (weighed.options[0].chosen, weighed.options[0].cost) == (True, expected[-1])


def test_a_change_of_load_changes_counts_only_and_hardware_with_no_throughput_is_left():
    deployment = plan_for(20, {L4: 10, A100: 100})
    assert summary(plan_for(100, {L4: 10, A100: 100}, deployment)) == ("l4", None, 10, 20, 5)
    assert deployment.saving() == 2
    assert summary(plan_for(100, {A100: 100}, deployment)) == ("a100-40gb", None, 1, 2, 3)


def test_a_load_with_no_hardware_on_sale_is_refused():
    with pytest.raises(IntentError, match=r"workloads\.a\.throughput: is not known on any hardware"):
        plan_for(1, {"rtx-4090": 1})


def random_packing(seed, offers=4, rows=4, items=4):
    draw = np.random.default_rng(seed)
    offer = np.repeat(np.arange(offers), draw.integers(1, 3, offers))
    fit = draw.random((rows, len(offer))) < 0.6
    fit[np.arange(rows), draw.integers(len(offer), size=rows)] = True
    price, slots = draw.choice([1, 1.5, 2, 3, 7.25], offers), draw.integers(1, 9, len(offer))
    factors = {row: draw.integers(1, 9, len(offer)) for row in range(rows) if draw.random() < 0.7}
    return Packing(
        price, offer, slots, fit, draw.integers(rows, size=items), draw.integers(1, 4, items), factors
    )


def cost(packing, columns):
    """Worked out here, so that it shares no code with the search."""
    loads, machines = [0] * len(packing.slots), [0] * len(packing.price)
    for row, replicas, column in zip(packing.row, packing.replicas, columns, strict=True):
        loads[column] += replicas * (packing.factors[row][column] if row in packing.factors else 1)
    for load, offer, slots in zip(loads, packing.offer, packing.slots, strict=True):
        machines[offer] = max(machines[offer], math.ceil(load / slots))
    return packing.price @ machines


def test_the_search_equals_exhaustive_search_when_slots_differ_in_speed():
    for seed in range(200):
        packing = random_packing(seed)
        solution = solve(packing)
        choices = itertools.product(*(np.flatnonzero(packing.fit[row]).tolist() for row in packing.row))
        optimum = min(cost(packing, columns) for columns in choices)
        assert packing.fit[packing.row, solution.columns].all(), seed
        assert cost(packing, solution.columns) == pytest.approx(optimum), seed
        assert solution.bound == pytest.approx(optimum, abs=1e-5), seed


def test_a_large_fleet_of_such_workloads_carries_its_loads_within_one_percent_of_the_bound():
    draw, speeds = random.Random(1), {"t4": 1, L4: 1.8, A100: 9, SLICE: 1.4, "h100": 22}
    workloads = {
        f"w{number}": {
            "load": draw.uniform(1, 60),
            "throughput": {each: speed * draw.uniform(0.5, 1.5) for each, speed in speeds.items()},
        }
        for number in range(300)
    }
    deployment = fresh("gke", workloads)
    plan = deployment.plan
    for name, allocation in plan.allocations():
        hardware = str(plan.offer(allocation).shape.hardware_of(plan.slot(allocation)))
        assert allocation.replicas * workloads[name]["throughput"][hardware] >= workloads[name]["load"]
    assert deployment.lower_bound <= plan.hourly_cost <= 1.01 * deployment.lower_bound
    assert plan.hourly_cost < alone_cost(deployment.request)
