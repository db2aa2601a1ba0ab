"""Workloads that are stated in work, with a measured throughput."""

import itertools
import math
import random

import pytest

from pulumi_accelerators.intent.errors import IntentError
from tests.support.planning import fresh

RERANK = {"load": 900, "throughput": {"l4": 140, "a100-80gb": 610}}
BLOCK = {"reservations": {"block": {"machine": "a2-ultragpu-2g", "count": 1}}}


def refusal(workload, target="gke", **stated):
    with pytest.raises(IntentError) as raised:
        fresh(target, {"a": workload}, **stated)
    return str(raised.value)


def counts(deployment, name="a"):
    placement = deployment.plan.placements[name]
    return deployment.pool(name).offer.shape.gpu, placement.replicas, placement.max_replicas


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, ("l4", 7, 7)),
        ({"headroom": "20%", "load": 500}, ("l4", 5, 5)),
        ({"max_load": 1500}, ("l4", 7, 11)),
        ({"replicas": 9}, ("l4", 9, 9)),
        ({"load": None, "max_load": 280, "replicas": 0}, ("l4", 0, 2)),
        ({"load": None, "replicas": 3}, ("l4", 3, 3)),
        ({"accelerators": "a100"}, ("a100-80gb", 2, 2)),
        ({"throughput": 100, "accelerators": "l4"}, ("l4", 9, 9)),
        ({"throughput": 100, "compute_type": "cpu"}, (None, 9, 9)),
    ],
)
def test_the_replicas_follow_from_the_load(fields, expected):
    assert counts(fresh("gke", {"a": RERANK | fields})) == expected


@pytest.mark.parametrize("key", ["2 x h100", "2xH100", " 2 \u00d7 nvidia-h100-80gb ", "2*h100-sxm"])
def test_hardware_is_read_as_people_type_it(key):
    rating = fresh("gke", {"a": {"load": "10", "throughput": {key: "5"}}}).plan.sizings["a"].rating
    assert (rating.gpu, rating.gpus, rating.throughput) == ("h100", 2, 5)


def test_a_measurement_on_sxm_is_not_taken_for_pcie():
    assert counts(fresh("runpod", {"a": {"load": 1, "throughput": {"h100": 1}}}))[0] == "h100"
    assert counts(fresh("runpod", {"a": {"load": 1, "throughput": {"h100-pcie": 1}}}))[0] == "h100-pcie"


def test_a_replica_that_needs_a_larger_host_still_uses_only_the_measured_gpus():
    deployment = fresh("gke", {"a": {"load": 2, "throughput": {"l4": 1}, "cpus": 40}})
    assert deployment.plan.slot(deployment.plan.placements["a"].preferred).gpus > 1
    assert (deployment.plan.sizings["a"].rating.gpus, counts(deployment)) == (1, ("l4", 2, 2))


def test_a_measured_slice_is_never_time_shared():
    workload = {"load": 100, "throughput": {"a100-40gb/3g.20gb": 1}, "isolation": "none", "cpus": 0.1}
    assert fresh("gke", {"a": workload}).pool("a").offer.shape.sharing is None


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"throughput": None}, "load: needs to know what one replica does"),
        ({"max_load": 10}, "max_load: 10 is below load"),
        ({"max_replicas": 10}, "Write the ceiling as max_load"),
        ({"load": -1}, "is not work a second"),
        ({"load": "nan"}, "is not work a second"),
        ({"load": 10**11}, "load: one pool holds at most"),
        ({"headroom": 1}, "is not a part of a whole"),
        ({"throughput": {}}, "should have 1 to 200 entries"),
        ({"throughput": {"l4": 0}}, "throughput.l4: should be above 0"),
        ({"throughput": {"l4": 1, "1 x L4": 2}}, "is given twice"),
        ({"throughput": {"l4": 1, "nvidia-l4": 2}}, "is l4 again"),
        ({"throughput": {"l5": 1}}, "'l5' is not a known GPU"),
        ({"throughput": {"a100": 1}}, "a100 may be a100-40gb or a100-80gb"),
        ({"throughput": {"l4/1g.5gb": 1}}, "l4 has no profile 1g.5gb"),
        ({"throughput": {"2 x h100/1g.10gb": 1}}, "only one MIG slice"),
        ({"accelerators": "t4"}, "throughput: is not known on any hardware that is sold and allowed"),
        ({"compute_type": "cpu"}, "Write one number"),
    ],
)
def test_a_load_that_cannot_be_planned_is_refused_with_its_cause(fields, expected):
    assert expected in refusal(RERANK | fields)


def test_runpod_has_no_ceiling_of_load():
    assert "max_load: RunPod has no autoscaling" in refusal(RERANK | {"max_load": 1000}, "runpod")


def test_a_fallback_is_never_slower_than_what_it_stands_in_for():
    slow = fresh("gke", {"a": RERANK}, section={"max_fallbacks": 5})
    fast = fresh(
        "gke", {"a": RERANK | {"throughput": {"l4": 10, "a100-80gb": 610}}}, section={"max_fallbacks": 5}
    )
    assert {each.offer.shape.gpu for each in slow.pool("a").fallbacks} == {"l4", "a100-80gb"}
    assert {each.offer.shape.gpu for each in fast.pool("a").fallbacks} == {"a100-80gb"}


def test_a_load_fills_its_reservation_and_overflows_on_hardware_that_keeps_up():
    workload = {"load": 3000, "throughput": RERANK["throughput"], "capacity": ["reserved", "on-demand"]}
    deployment = fresh("gke", {"a": workload}, section=BLOCK)
    assert deployment.spread("a") == [("reserved", 2, 2), ("on-demand", 3, 3)]
    deployment.up({"a": workload | {"load": 6000}}, section=BLOCK)
    assert deployment.spread("a") == [("reserved", 2, 2), ("on-demand", 8, 8)]
    assert {pool.offer.shape.gpu for pool in deployment.plan.pools.values()} == {"a100-80gb"}


def test_reverting_an_edit_of_the_hardware_restores_the_pool():
    deployment = fresh("gke", {"a": RERANK})
    before = deployment.positions()
    deployment.up({"a": RERANK | {"throughput": {"a100-80gb": 610}}})
    assert counts(deployment)[0] == "a100-80gb"
    deployment.up({"a": RERANK})
    assert deployment.positions() == before


@pytest.mark.parametrize("seed", range(12))
def test_hardware_and_replicas_are_the_cheapest_of_all_combinations(seed):
    draw = random.Random(seed)
    slots = {"l4": (0.5, 1), "a100-40gb": (3, 1), "a100-40gb/1g.5gb": (3, 7), "a100-40gb/3g.20gb": (3, 2)}
    workloads = {
        f"w{n}": {
            "load": draw.randint(1, 200),
            "throughput": {key: draw.randint(5, 90) for key in draw.sample(sorted(slots), 3)},
        }
        for n in range(4)
    }
    dear = dict.fromkeys(["a2-highgpu-2g", "a2-highgpu-4g", "a2-highgpu-8g", "a2-megagpu-16g"], 1000)

    def cost(choice):
        replicas = dict.fromkeys(slots, 0)
        for workload, key in zip(workloads.values(), choice, strict=True):
            replicas[key] += math.ceil(workload["load"] / workload["throughput"][key])
        return sum(usd * math.ceil(replicas[key] / count) for key, (usd, count) in slots.items())

    best = min(map(cost, itertools.product(*(each["throughput"] for each in workloads.values()))))
    deployment = fresh("gke", workloads, prices={"g2-standard-4": 0.5, "a2-highgpu-1g": 3, **dear})
    assert deployment.plan.hourly_cost == deployment.lower_bound == pytest.approx(best)


def test_an_edit_of_a_measurement_keeps_the_gpus_of_a_replica():
    workload = {"load": 100, "throughput": {"l4": 10, "2 x l4": 50}}
    deployment = fresh("gke", {"a": workload})
    plan = deployment.up({"a": workload | {"throughput": {"l4": 10, "2 x l4": 9}}})
    assert (plan.sizings["a"].rating.gpus, plan.placements["a"].replicas) == (2, 12)


def test_a_chain_is_placed_again_when_a_later_pool_is_measured_to_be_too_slow():
    workload = {"load": 100, "throughput": {"l4": 10, "t4": 11}, "capacity": ["reserved", "on-demand"]}
    reservations = {"ours": {"machine": "g2-standard-4", "count": 2, "zone": "us-central1-a"}}
    section = {"zone": "us-central1-a", "reservations": reservations}
    deployment = fresh("gke", {"a": workload}, section=section)
    assert {pool.offer.shape.gpu for pool in deployment.plan.pools.values()} == {"l4", "t4"}
    plan = deployment.up({"a": workload | {"throughput": {"l4": 10, "t4": 1}}}, section=section)
    assert {pool.offer.shape.gpu for pool in plan.pools.values()} == {"l4"}
