from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.sizing.device import Device
from pulumi_accelerators.sizing.footprint import Footprint
from pulumi_accelerators.sizing.speed import (
    Bottleneck,
    at_concurrency,
    can_estimate,
    capacity,
    default_headroom,
    is_measured,
    is_validated,
)
from pulumi_accelerators.sizing.steps import Steps

GPUS = Catalog().gpus
DENSE = Footprint(
    layers=32,
    hidden=4096,
    attention_width=4096,
    active_parameters=7_500_000_000,
    shared_bytes=15_000_000_000,
    kv_bytes=131_072,
    kv_cache_tokens=400_000,
    max_sequences=256,
)
MIXTURE = replace(
    DENSE,
    active_parameters=3_000_000_000,
    shared_bytes=2_400_000_000,
    expert_bytes=58_000_000_000,
    experts=128,
    experts_per_token=4,
)
WINDOWED = replace(DENSE, kv_bytes=65_536, window_kv_bytes=65_536, window=1024)
SLACK = 1 + 1e-9


def device(name, partition=None, count=1, **fields):
    return Device(name, GPUS[name].model_copy(update=fields), partition, count)


H100 = device("h100")
SLICES = [device(name, profile) for name, gpu in GPUS.items() for profile in gpu.mig]
WHOLE = [device(name, count=count) for name in GPUS for count in (1, 2, 8)]

footprints = st.sampled_from([DENSE, MIXTURE, WINDOWED, replace(DENSE, fp8_arithmetic=True)])
devices = st.sampled_from([each for each in WHOLE + SLICES if can_estimate(each)])
slices = st.sampled_from([each for each in SLICES if can_estimate(each)])
lengths = st.one_of(st.integers(1, 300), st.integers(1, 32_000))
batches = st.integers(1, 300)
targets = st.floats(0.002, 0.5)
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


@seeded
@given(footprints, devices, lengths, lengths, batches, batches)
def test_more_requests_at_once_are_each_slower_and_together_faster(model, on, prompt, answer, fewer, extra):
    few, many = (at_concurrency(model, on, prompt, answer, each) for each in (fewer, fewer + extra))
    assert few.time_per_token <= many.time_per_token * SLACK
    assert few.requests <= many.requests * SLACK


@seeded
@given(footprints, devices, lengths, lengths, batches, st.integers(1, 5000))
def test_longer_prompts_and_answers_never_raise_the_rate(model, on, prompt, answer, batch, extra):
    rate = at_concurrency(model, on, prompt, answer, batch).requests * SLACK
    assert at_concurrency(model, on, prompt + extra, answer, batch).requests <= rate
    assert at_concurrency(model, on, prompt, answer + extra, batch).requests <= rate


@seeded
@given(footprints, devices, lengths, lengths, batches)
def test_more_bandwidth_is_faster(model, on, prompt, answer, batch):
    wider = device(on.name, on.partition, on.count, bandwidth=on.gpu.bandwidth * 2)
    before, after = (at_concurrency(model, each, prompt, answer, batch) for each in (on, wider))
    assert after.requests > before.requests
    assert after.time_per_token < before.time_per_token


@seeded
@given(footprints, devices, lengths, lengths, batches)
def test_no_estimate_beats_the_hardwares_peak(model, on, prompt, answer, batch):
    speed, gpu = at_concurrency(model, on, prompt, answer, batch), on.gpu
    assert speed.time_per_token > model.shared_bytes / (gpu.bandwidth * on.bandwidth_share * on.count)
    tflops = (gpu.fp8_tflops if model.fp8_arithmetic else None) or gpu.fp16_tflops
    used = speed.requests * (prompt + answer) * 2 * model.active_parameters
    assert used < tflops * 1e12 * on.arithmetic_share * on.count


@seeded
@given(footprints, devices, lengths, lengths, targets)
def test_a_capacity_meets_its_target_and_a_larger_batch_would_not(model, on, prompt, answer, target):
    speed = capacity(model, on, prompt, answer, target)
    if speed is None:
        assert at_concurrency(model, on, prompt, answer, 1).time_per_token > target
        return
    assert speed.time_per_token <= target
    assert at_concurrency(model, on, prompt, answer, speed.batch).requests == pytest.approx(speed.requests)
    if speed.limited_by is Bottleneck.LATENCY:
        assert speed.time_per_token == pytest.approx(target, rel=2e-4)
    else:
        assert speed == capacity(model, on, prompt, answer, None)


@seeded
@given(footprints, slices, lengths, lengths, batches)
def test_a_slice_is_never_faster_than_its_gpu(model, part, prompt, answer, batch):
    on_slice, whole = (at_concurrency(model, on, prompt, answer, batch) for on in (part, device(part.name)))
    assert on_slice.requests <= whole.requests * SLACK


@seeded
@given(footprints, devices, lengths, lengths, st.integers(1, 5000))
def test_littles_law_holds_with_and_without_a_queue(model, on, prompt, answer, concurrency):
    speed = at_concurrency(model, on, prompt, answer, concurrency)
    latency = speed.time_to_first_token + (answer - 1) * speed.time_per_token
    assert speed.requests * latency == pytest.approx(concurrency)


def test_requests_beyond_the_caches_room_wait():
    small = replace(DENSE, kv_cache_tokens=11_000)
    within, full, beyond = (at_concurrency(small, H100, 1000, 200, each) for each in (5, 10, 50))
    assert (within.batch, within.limited_by) == (5, None)
    assert (beyond.batch, beyond.limited_by, beyond.requests) == (10, Bottleneck.KV_CACHE, full.requests)
    assert beyond.time_to_first_token > 20 * full.time_to_first_token


@pytest.mark.parametrize(
    ("prompt", "target", "bottleneck"),
    [
        (1000, 0.015, Bottleneck.LATENCY),
        (8000, None, Bottleneck.KV_CACHE),
        (100, 1, Bottleneck.MAX_SEQUENCES),
    ],
)
def test_a_capacity_says_what_limits_it(prompt, target, bottleneck):
    assert capacity(DENSE, H100, prompt, 200, target).limited_by is bottleneck


def test_there_is_no_capacity_for_a_request_that_the_cache_cannot_hold():
    assert capacity(replace(DENSE, kv_cache_tokens=1199), H100, 1000, 200, None) is None


def test_a_target_that_one_sequence_just_meets_gives_a_batch_of_one():
    alone = at_concurrency(DENSE, H100, 1000, 200, 1)
    assert capacity(DENSE, H100, 1000, 200, alone.time_per_token).batch == 1


@pytest.mark.parametrize("model", [DENSE, MIXTURE])
def test_the_search_takes_few_steps(model, monkeypatch):
    tried, time_per_token = [], Steps.time_per_token
    monkeypatch.setattr(Steps, "time_per_token", lambda *args: tried.append(1) or time_per_token(*args))
    assert capacity(model, H100, 1000, 250, 0.02).limited_by is Bottleneck.LATENCY
    assert len(tried) <= 12


def test_a_mixture_reads_more_experts_as_the_batch_grows():
    read_whole = replace(MIXTURE, shared_bytes=MIXTURE.shared_bytes + MIXTURE.expert_bytes, expert_bytes=0)

    def against_reading_all(batch):
        own, whole = (at_concurrency(each, H100, 10, 1000, batch) for each in (MIXTURE, read_whole))
        return own.time_per_token / whole.time_per_token

    assert against_reading_all(1) < 0.25
    assert against_reading_all(256) == pytest.approx(1, rel=0.01)


def test_a_sliding_window_helps_only_past_its_length():
    short, long = (
        [at_concurrency(model, H100, prompt, 200, 32).requests for model in (DENSE, WINDOWED)]
        for prompt in (500, 8000)
    )
    assert short[1] == pytest.approx(short[0])
    assert long[1] > 1.1 * long[0]


@pytest.mark.parametrize(
    ("slower", "faster"),
    [
        ((DENSE, device("h100", count=4, link=GPUS["h100-pcie"].link)), (DENSE, device("h100", count=4))),
        ((DENSE, device("h100-pcie")), (DENSE, H100)),
        ((DENSE, device("l4")), (DENSE, device("l4", watts=300))),
        ((DENSE, H100), (replace(DENSE, fp8_arithmetic=True), H100)),
        ((replace(DENSE, state_bytes=100_000_000), H100), (DENSE, H100)),
    ],
    ids=["link", "variant", "power limit", "fp8", "linear attention's state"],
)
def test_what_slows_a_replica(slower, faster):
    assert 1.1 * capacity(*slower, 2000, 200, None).requests < capacity(*faster, 2000, 200, None).requests


def test_a_gpu_without_figures_is_refused_by_name():
    unknown = {each.name for each in WHOLE if each.count == 1 and not can_estimate(each)}
    assert unknown == {"p4", "rtx-pro-4500", "mi300x"}
    assert not can_estimate(device("h100", count=2, link=None))
    with pytest.raises(ValueError, match="the speed of mi300x is not known"):
        capacity(DENSE, device("mi300x"), 1000, 200, None)


def test_a_concurrency_below_one_is_refused():
    with pytest.raises(ValueError, match="at least 1, and is 0"):
        at_concurrency(DENSE, H100, 1000, 200, 0)


def test_slices_are_unvalidated_and_gpus_without_runs_are_unmeasured():
    assert not any(map(is_validated, SLICES))
    assert (is_validated(H100), is_measured(H100)) == (True, True)
    assert (is_validated(device("t4")), is_measured(device("t4"))) == (True, False)


def test_headroom_grows_with_what_is_not_known():
    assert all(0 < default_headroom(each) < 1 for each in WHOLE + SLICES)
    assert default_headroom(device("l4")) < default_headroom(device("t4"))
    assert default_headroom(H100) < default_headroom(device("h100", "1g.10gb"))
    assert default_headroom(device("l4")) < default_headroom(device("l4", count=2))
