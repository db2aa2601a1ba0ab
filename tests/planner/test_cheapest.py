"""The planner against exhaustive search, which shares no code with it."""

import functools
import itertools
import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.fleets import fleet
from pulumi_accelerators.planner.baselines import alone_cost, dedicated_cost
from pulumi_accelerators.planner.planner import make_plan
from pulumi_accelerators.planner.search.packing import Packing
from pulumi_accelerators.planner.search.solve import solve
from tests.support.planning import fresh, request_for

STRENGTH = ["none", "process", "hardware"]


def meets(workload, offer, slot):
    wants_whole = workload.gpus or (0 if workload.gpu_memory or workload.gpu_share else 1)
    return (
        offer.shape.gpu is not None
        and offer.terms.capacity == workload.capacity
        and not offer.shape.pinned_only
        and offer.shape.gpu in (workload.accelerators or {offer.shape.gpu} - {"p4", "v100"})
        and slot.gpus >= wants_whole
        and slot.gpu_memory >= (workload.gpu_memory or 0)
        and slot.gpu_share >= (workload.gpu_share or 0)
        and STRENGTH.index(slot.isolation) >= STRENGTH.index(workload.isolation)
        and slot.millicpus >= workload.cpus * 1000 - 1e-6
        and slot.memory >= workload.memory
    )


def exhaustive(workloads, offers):
    """Every way to divide the workloads into pools, and for each pool every offer and choice of slots."""
    offers = [offer for offer in offers if offer.terms.price]
    slots = {n: [[s for s in o.shape.slots if meets(w, o, s)] for o in offers] for n, w in workloads.items()}

    def one_pool(names):
        for index, offer in enumerate(offers):
            for choice in itertools.product(*(slots[name][index] for name in names)):
                loads = [
                    sum(workloads[n].replicas for n, s in zip(names, choice, strict=True) if s is k)
                    for k in offer.shape.slots
                ]
                yield offer.terms.price.usd * max(
                    math.ceil(n / k.count) for n, k in zip(loads, offer.shape.slots, strict=True)
                )

    @functools.cache
    def pool_cost(names):
        return min(one_pool(names), default=math.inf)

    def best(names):
        if not names:
            return 0
        first, *rest = names
        groups = (group for size in range(len(names)) for group in itertools.combinations(rest, size))
        return min(pool_cost((first, *g)) + best([n for n in rest if n not in g]) for g in groups)

    return best(list(workloads))


def small_case(draw):
    usual = draw.choice([[], ["a100-40gb", "h100"], ["a100-40gb", "a100-80gb"], ["h100"]])

    def one():
        need = draw.choice(
            [
                {"gpu_memory": f"{draw.choice([2, 4, 5, 9, 12, 18, 30, 39])}GB"},
                {
                    "gpu_memory": f"{draw.choice([3, 8, 20])}GB",
                    "gpu_share": draw.choice(["1/7", "25%", "3/7"]),
                },
                {"gpus": draw.choice([1, 1, 2])},
            ]
        )
        host = draw.choice([{}, {}, {"cpus": 3, "memory": "10GiB"}])
        models = usual if draw.random() < 0.8 else []
        return (
            need
            | host
            | {"replicas": draw.randint(1, 15), "isolation": draw.choice(STRENGTH), "accelerators": models}
        )

    return {f"w{index}": one() for index in range(draw.randint(2, 4))}


@pytest.mark.parametrize("target", ["gke", "sagemaker"])
@pytest.mark.parametrize("seeds", [range(20), pytest.param(range(20, 160), marks=pytest.mark.slow)], ids=str)
def test_plans_on_the_real_catalog_equal_exhaustive_search(target, seeds):
    shared = 0
    for seed in seeds:
        request = request_for(target, small_case(random.Random(seed)))
        outcome = make_plan(request)
        plan, optimum = (
            outcome.plan,
            exhaustive(request.workloads, request.market.offers(list(request.workloads.values()))),
        )
        assert plan.hourly_cost == pytest.approx(optimum), seed
        assert outcome.lower_bound == pytest.approx(optimum), seed
        for name, placed in plan.allocations():
            assert meets(request.workloads[name], plan.pools[placed.pool].offer, plan.slot(placed)), seed
        shared += len(plan.pools) < len(plan.placements)
    assert shared > len(seeds) / 4


def test_the_search_equals_exhaustive_search_on_arbitrary_offers():
    for seed in range(300):
        draw = np.random.default_rng(seed)
        offer = np.repeat(np.arange(4), draw.integers(1, 3, 4))
        fit = draw.random((4, len(offer))) < 0.5
        fit[np.arange(4), draw.integers(len(offer), size=4)] = True
        price, slots = draw.choice([0, 1, 1.5, 2, 3, 7.25], 4), draw.integers(1, 9, len(offer))
        row, replicas = draw.integers(4, size=5), draw.integers(1, 10, 5)

        def cost(columns, offer=offer, price=price, slots=slots, replicas=replicas):
            machines = [0] * 4
            for column in set(columns):
                load = sum(n for n, c in zip(replicas, columns, strict=True) if c == column)
                machines[offer[column]] = max(machines[offer[column]], math.ceil(load / slots[column]))
            return price @ machines

        solution = solve(Packing(price, offer, slots, fit, row, replicas))
        optimum = min(map(cost, itertools.product(*(np.flatnonzero(fit[r]).tolist() for r in row))))
        assert fit[row, solution.columns].all(), seed
        assert cost(solution.columns.tolist()) == pytest.approx(optimum), seed
        assert solution.bound == pytest.approx(optimum, abs=1e-5), seed


@pytest.mark.parametrize(
    ("target", "size", "mix"), [("gke", 1000, "different"), ("sagemaker", 1000, "common")]
)
def test_a_large_fleet_is_valid_and_between_its_bound_and_both_baselines(target, size, mix):
    request = request_for(target, fleet(target, size, mix))
    outcome = make_plan(request)
    plan = outcome.plan
    for id, names in plan.residents().items():
        pool = plan.pools[id]
        for slot in pool.offer.shape.slots:
            users = [request.workloads[n] for n in names if names[n].partition == slot.partition]
            assert sum(w.replicas for w in users) <= slot.count * pool.count
    assert outcome.lower_bound <= plan.hourly_cost <= 1.01 * outcome.lower_bound
    assert plan.hourly_cost < alone_cost(request) < dedicated_cost(request)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.randoms(use_true_random=False))
def test_the_order_of_workloads_changes_nothing(seed, draw):
    workloads = list(small_case(random.Random(seed)).items())
    plans = [
        make_plan(request_for("gke", dict(draw.sample(workloads, len(workloads))))).plan for _ in range(2)
    ]
    assert plans[0] == plans[1]


def test_time_sharing_is_preferred_to_mps_unless_one_pool_is_cheaper():
    need = {"gpu_memory": "5GB", "accelerators": "t4"}

    def sharing(replicas):
        both = {level: need | {"isolation": level, "replicas": replicas} for level in ("none", "process")}
        deployment = fresh("gke", both, rows={"gke": {"n1-standard-4+2xt4": {"price": {"usd": 9}}}})
        return [deployment.pool(level).offer.shape.sharing for level in both]

    assert sharing(3) == ["time-sharing", "mps"]
    assert sharing(1) == ["mps", "mps"]


def test_a_gpu_is_not_shared_when_that_gives_no_more_slots():
    assert (
        fresh("gke", {"a": {"gpu_memory": "14GB", "isolation": "none"}}).pool("a").offer.shape.sharing is None
    )


def test_a_workload_at_zero_replicas_is_placed_for_its_ceiling_and_costs_nothing():
    need = {"gpu_memory": "4GB", "accelerators": "a100"}
    idle = fresh("gke", {"a": need | {"replicas": 0, "max_replicas": 14}}).plan
    assert idle.hourly_cost == 0
    assert idle.ceiling_cost == fresh("gke", {"a": need | {"replicas": 14}}).plan.hourly_cost


def test_a_machine_with_no_price_is_chosen_only_when_nothing_priced_fits():
    need = {"accelerators": "h100", "gpu_memory": "8GB"}
    assert fresh("sagemaker", {"a": need}).pool("a").offer.shape.machine == "ml.p5.48xlarge"
    pinned = fresh("sagemaker", {"a": need | {"replicas": 7, "pin": {"machine": "ml.p5.4xlarge"}}})
    assert (pinned.pool("a").count, pinned.plan.hourly_cost, pinned.lower_bound) == (1, None, None)
    assert any("ml.p5.4xlarge has no price" in warning for warning in pinned.warnings)


def test_workloads_that_overflow_one_pool_get_several():
    need = {"replicas": 600, "pin": {"machine": "g2-standard-4"}}
    plan = fresh("gke", {"a": need, "b": need, "c": need | {"replicas": 400}}).plan
    assert sorted(pool.count for pool in plan.pools.values()) == [600, 1000]


def test_every_workload_has_pods_of_its_own_on_runpod():
    assert len(fresh("runpod", {"a": {}, "b": {}}).plan.pools) == 2
