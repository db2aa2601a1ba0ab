"""Branch and price, and the bound for large plans, against exhaustive search and the integer program."""

import itertools

import numpy as np
import pytest

from benchmarks.fleets import fleet
from pulumi_accelerators.planner.planner import make_plan
from pulumi_accelerators.planner.search import premiums
from pulumi_accelerators.planner.search.packing import Packing
from pulumi_accelerators.planner.search.patterns import pricing
from pulumi_accelerators.planner.search.patterns.solve import branch_and_price, completed
from pulumi_accelerators.planner.search.relaxation import Relaxation
from tests.support.planning import request_for


def arbitrary(seed, *, most_kinds=3, items=6):
    """A packing, in which one item may need more replicas on some slots, and the cost of its best plan."""
    draw = np.random.default_rng(seed)
    offer = np.repeat(np.arange(4), draw.integers(1, most_kinds + 1, 4))
    fit = draw.random((items, len(offer))) < 2.5 / len(offer)
    fit[np.arange(items), draw.integers(len(offer), size=items)] = True
    price, slots = draw.choice([0, 1, 1.5, 2, 3, 7.25, 7.25], 4), draw.integers(1, 12, len(offer))
    factors = {0: draw.integers(1, 4, len(offer))} if seed % 2 else {}
    packing = Packing(price, offer, slots, fit, np.arange(items), draw.integers(1, 10, items), factors)

    plans = np.array(list(itertools.product(*map(np.flatnonzero, fit))))
    loads = np.zeros((len(plans), len(offer)))
    for item in range(items):
        factor = factors[item][plans[:, item]] if item in factors else 1
        loads[np.arange(len(plans)), plans[:, item]] += packing.replicas[item] * factor
    machines = np.array([np.ceil(loads / slots)[:, offer == each].max(axis=1) for each in range(4)])
    return packing, (price @ machines).min()


def test_branch_and_price_finds_and_proves_the_optimum():
    proven = 0
    for seed in range(80):
        packing, optimum = arbitrary(seed)
        found = branch_and_price(packing, packing.alone(), 0, 0)
        assert packing.fit[packing.row, found.columns].all(), seed
        assert packing.cost(found.columns) == pytest.approx(optimum), seed
        assert found.bound <= optimum + 1e-6, seed
        proven += found.bound >= optimum - 1e-6
    assert proven >= 76


def test_the_bound_holds_when_pricing_cannot_look_at_every_pattern(monkeypatch):
    monkeypatch.setattr(pricing, "_WIDEST", 1)
    monkeypatch.setattr(pricing, "_FIRST_TRIED", 2)
    monkeypatch.setattr(pricing, "_MOST_CELLS", 300)
    for seed in range(30):
        packing, optimum = arbitrary(seed)
        assert branch_and_price(packing, packing.alone(), 0, 0).bound <= optimum + 1e-6, seed


def test_the_premiums_raise_the_bound_and_never_past_the_optimum(monkeypatch):
    monkeypatch.setattr(premiums, "_CANDIDATES", 5)
    monkeypatch.setattr(premiums, "_WEIGHED", 3)
    raised = 0
    for seed in range(60):
        packing, optimum = arbitrary(seed, most_kinds=1 + seed // 40, items=7)
        relaxed = Relaxation(packing)
        bound = premiums.raised_bound(packing, relaxed, packing.cost(packing.alone()))
        assert bound <= optimum + 1e-6, seed
        raised += bound > relaxed.bound + 0.01
    assert raised > 15


def test_a_completion_keeps_the_items_that_are_placed():
    for seed in range(20):
        packing, _ = arbitrary(seed)
        partial = np.where(np.arange(6) % 2, packing.alone(), -1)
        plan = completed(packing, partial)
        assert (plan[1::2] == partial[1::2]).all(), seed
        assert packing.fit[packing.row, plan].all(), seed
        assert packing.cost(plan) <= packing.cost(packing.alone()) + 1e-6, seed


@pytest.mark.parametrize(
    ("target", "size", "seed", "gap"),
    [
        ("sagemaker", 20, 1, 0.005),
        ("sagemaker", 100, 6, 0.01),
        pytest.param("sagemaker", 1000, 3, 0.005, marks=pytest.mark.slow),
        pytest.param("gke", 1000, 2, 0.005, marks=pytest.mark.slow),
    ],
)
def test_workloads_that_all_differ_are_proven_near_the_optimum_in_any_order(target, size, seed, gap):
    workloads = fleet(target, size, "different", seed)
    outcome = make_plan(request_for(target, workloads))
    assert outcome.lower_bound <= outcome.plan.hourly_cost <= outcome.lower_bound * (1 + gap)
    assert make_plan(request_for(target, dict(reversed(workloads.items())))).plan == outcome.plan
