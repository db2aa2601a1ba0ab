import random
from itertools import permutations

import pytest

from pulumi_accelerators.planner import placing
from tests.support.planning import fresh

LAYOUT = {"machine": "ml.p5.48xlarge", "layout": ["1g.10gb", "1g.10gb", "2g.20gb", "3g.40gb"]}


def slice_memory(plan, name):
    return plan.slot(plan.placements[name].preferred).gpu_memory


@pytest.mark.parametrize("names", list(permutations("abc")))
def test_the_larger_need_gets_the_larger_slice_whatever_the_names(names):
    sizes = {"3GB": 16, "9GB": 8, "15GB": 8}
    workloads = {
        name: {"gpu_memory": size, "replicas": replicas, "pin": LAYOUT}
        for name, (size, replicas) in zip(names, sizes.items(), strict=True)
    }
    plan = fresh("sagemaker", workloads).plan
    given = [slice_memory(plan, name) for name in names]
    assert given == sorted(set(given))


@pytest.mark.parametrize("seed", range(10))
def test_ordering_slices_costs_nothing_and_leaves_no_equal_pair_out_of_order(seed, monkeypatch):
    draw = random.Random(seed)
    workloads = {
        f"w{n}": {"gpu_memory": f"{draw.randint(1, 19)}GB", "replicas": 4, "pin": LAYOUT} for n in range(8)
    }
    plan = fresh("sagemaker", workloads).plan
    by_need = sorted(workloads, key=lambda n: (int(workloads[n]["gpu_memory"][:-2]), slice_memory(plan, n)))
    given = [slice_memory(plan, name) for name in by_need]
    assert given == sorted(given)

    monkeypatch.setattr(placing, "order_slices", lambda *_: None)
    assert plan.hourly_cost == fresh("sagemaker", workloads).plan.hourly_cost


def test_a_running_workload_keeps_its_slice_when_a_larger_one_arrives():
    small = {"gpu_memory": "15GB", "replicas": 8, "pin": LAYOUT}
    deployment = fresh("sagemaker", {"old": small | {"gpu_memory": "30GB"}})
    before = deployment.positions()["old"]
    deployment.up({"old": small | {"gpu_memory": "3GB"}, "new": small})
    assert deployment.positions()["old"] == before
