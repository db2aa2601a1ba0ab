"""Workloads that are sized from a model."""

from dataclasses import replace

import pytest

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.sizing import speed
from tests.support.planning import fresh
from tests.support.programs import ROOT

QWEN, BIG, EMBED = (
    str(ROOT / "examples/models" / name) for name in ("qwen2.5-7b-instruct", "qwen3-32b", "all-minilm-l6-v2")
)
CHAT = {"model": {"name": QWEN, "time_per_token": "50ms"}, "load": 40}


def rating(deployment, name="a"):
    return deployment.plan.sizings[name].rating


def test_a_model_with_no_load_gets_the_cheapest_slot_that_holds_it():
    deployment = fresh("gke", {"a": {"model": QWEN, "min_compute_capability": 8}})
    assert (str(rating(deployment).hardware), deployment.pool("a").count) == ("l4", 1)
    assert rating(deployment).weights == pytest.approx(15.2e9, rel=0.01)


@pytest.mark.parametrize("target", ["gke", "sagemaker", "runpod"])
def test_the_replicas_carry_the_load_within_the_latency_target(target):
    deployment = fresh(target, {"a": CHAT})
    found, replicas = rating(deployment), deployment.plan.placements["a"].replicas
    assert (replicas - 1) * found.planned_throughput < 40 <= replicas * found.planned_throughput
    assert found.time_per_token <= 0.05
    assert found.planned_throughput < found.throughput


def test_a_model_too_large_for_one_gpu_gets_several_and_the_host_for_them():
    deployment = fresh("gke", {"a": {"model": BIG, "accelerators": "l4"}})
    found, slot = rating(deployment), deployment.plan.slot(deployment.plan.placements["a"].preferred)
    assert (found.gpus, slot.gpus) == (4, 4)
    assert 16e9 < found.memory <= slot.memory
    assert found.arguments[found.arguments.index("--tensor-parallel-size") + 1] == "4"


def test_stated_gpus_and_host_resources_win():
    found = rating(fresh("gke", {"a": CHAT | {"gpus": 2, "memory": "2GiB"}}))
    assert (found.gpus, found.memory, found.millicpus > 0) == (2, 0, True)


def test_a_measurement_wins_and_scales_the_other_estimates():
    def on(gpu, **fields):
        return rating(fresh("gke", {"a": CHAT | {"accelerators": gpu, "gpus": 1} | fields}))

    measured = {"throughput": {"a100-40gb": on("a100-40gb").throughput / 2}}
    own, other = on("a100-40gb", **measured), on("h100", **measured)
    assert (own.basis, own.headroom, own.throughput) == ("measured", 0, measured["throughput"]["a100-40gb"])
    assert (other.basis, other.throughput) == (
        "estimated",
        pytest.approx(on("h100").throughput / 2, rel=1e-3),
    )


def test_a_tighter_target_never_raises_the_estimates_that_a_measurement_scales_by_much():
    def on_h100(milliseconds):
        model = {"name": QWEN, "time_per_token": f"{milliseconds}ms"}
        workload = {"model": model, "load": 9, "throughput": {"l4": 0.7}, "accelerators": "h100", "gpus": 1}
        return rating(fresh("gke", {"a": workload})).throughput

    assert max(map(on_h100, (50, 58, 60, 65))) < 1.3 * on_h100(100)


def test_a_speed_on_a_slice_is_unvalidated():
    workload = CHAT | {"pin": {"partition": "3g.40gb"}}
    assert rating(fresh("gke", {"a": workload})).basis == "unvalidated"


def test_a_release_with_other_estimates_changes_nothing_until_replan(monkeypatch):
    deployment = fresh("gke", {"a": CHAT}, section={"max_fallbacks": 2})
    before, capacity = deployment.plan, speed.capacity

    def slower(*arguments):
        found = capacity(*arguments)
        return found and replace(found, requests=found.requests / 3)

    monkeypatch.setattr(speed, "capacity", slower)
    assert deployment.up({"a": CHAT}, section={"max_fallbacks": 2}) == before
    deployment.up({"a": CHAT | {"load": 80}}, section={"max_fallbacks": 2})
    assert rating(deployment) == before.sizings["a"].rating
    deployment.up({"a": CHAT}, section={"max_fallbacks": 2}, replan="1")
    assert deployment.plan.hourly_cost > before.hourly_cost


def test_a_large_model_raises_the_disk_of_its_own_pool_and_replaces_no_other():
    small = {"model": QWEN, "pin": {"machine": "a2-ultragpu-2g"}, "gpus": 1}
    deployment = fresh("gke", {"a": small})
    assert deployment.pool("a").disk_gb is None
    deployment.up({"a": small, "b": small | {"model": BIG}})
    assert deployment.pool_id("a") != deployment.pool_id("b")
    assert (deployment.pool("a").disk_gb, deployment.pool("b").disk_gb) == (None, 250)


def test_an_encoder_is_sized_for_memory_and_carries_a_load_only_where_it_was_measured():
    assert rating(fresh("gke", {"a": {"model": EMBED}})).throughput is None
    deployment = fresh("gke", {"a": {"model": EMBED, "load": 900, "throughput": {"l4": 400}}})
    assert (rating(deployment).gpu, deployment.plan.placements["a"].replicas) == ("l4", 3)


@pytest.mark.parametrize(
    ("workload", "expected"),
    [
        ({"model": EMBED, "load": 5}, "a.throughput: is required for a load"),
        ({"model": BIG, "accelerators": "l4", "gpus": 1}, "The nearest is l4. vLLM gets"),
        ({"model": {"name": QWEN, "time_per_token": "1ms"}}, "Even one request takes an estimated"),
        ({"model": QWEN, "accelerators": "v100"}, "compute capability"),
        ({"model": {"name": QWEN, "context": 10**6}}, "a.model.context: is 1,000,000"),
        ({"model": {"name": QWEN, "time_per_token": 50}}, "50 has no unit"),
        ({"model": {"name": QWEN, "context": "8k"}}, "Write all its digits"),
        ({"model": QWEN, "gpus": 3}, "28 attention heads"),
        ({"model": "https://example.com/a/b"}, "a.model.name: is a URL"),
        ({"model": "./nowhere"}, "a.model.name: there is no file or folder"),
        ({"model": QWEN, "compute_type": "cpu"}, "is sized for GPUs only"),
        ({"model": QWEN, "load": 1, "throughput": 3}, "needs the hardware that it was measured on"),
    ],
)
def test_a_model_that_cannot_be_served_is_refused_with_its_cause(workload, expected):
    with pytest.raises(IntentError) as raised:
        fresh("gke", {"a": workload})
    assert expected in str(raised.value)


def test_a_measurement_on_hardware_that_cannot_hold_the_model_is_pointed_out():
    deployment = fresh("gke", {"a": {"model": BIG, "load": 1, "throughput": {"l4": 2}}})
    assert any("throughput.l4: is not used" in warning for warning in deployment.warnings)
