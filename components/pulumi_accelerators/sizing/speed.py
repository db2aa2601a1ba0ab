"""Estimates what one vLLM replica serves. docs/speed.md gives the model and its limits."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from pulumi_accelerators.sizing.device import Device
from pulumi_accelerators.sizing.footprint import Footprint
from pulumi_accelerators.sizing.speed_constants import Constants, ErrorClass
from pulumi_accelerators.sizing.speed_fit import CONSTANTS, HEADROOM, MEASURED_GPUS, UNMEASURED_HEADROOM
from pulumi_accelerators.sizing.steps import Steps

_TOLERANCE = 1e-4
"""How far below its target, as a part of it, a capacity's time per token may be."""
_MAX_SEARCH_STEPS = 40


class Bottleneck(StrEnum):
    """What keeps the batch from being larger."""

    LATENCY = "latency target"
    KV_CACHE = "KV cache"
    MAX_SEQUENCES = "max sequences"


@dataclass(frozen=True, kw_only=True)
class Speed:
    """Averages under a steady load. Times are in seconds."""

    requests: float
    """Finished in one second."""
    time_per_token: float
    time_to_first_token: float
    """With the wait in the queue, if there is one."""
    batch: float
    """The sequences that run at once."""
    limited_by: Bottleneck | None
    """None if there is room for more requests than were sent."""


def can_estimate(device: Device) -> bool:
    """Whether the catalog has the figures that an estimate needs."""
    gpu = device.gpu
    return bool(gpu.bandwidth and gpu.fp16_tflops and (device.count == 1 or gpu.link))


def is_validated(device: Device) -> bool:
    """Whether the error of an estimate is known.

    It is for a whole GPU that has no measurements too, from fits that left out one family of GPUs at a time.
    """
    return device.partition is None and can_estimate(device)


def is_measured(device: Device) -> bool:
    """Whether the constants were fitted to runs on this very GPU."""
    return device.partition is None and device.name in MEASURED_GPUS


def default_headroom(device: Device) -> float:
    """The part of an estimated capacity to leave unused, so that the rest is there in nine cases of ten."""
    return (HEADROOM if is_measured(device) else UNMEASURED_HEADROOM)[ErrorClass.of(device)]


def at_concurrency(
    footprint: Footprint,
    device: Device,
    input_tokens: int,
    output_tokens: int,
    concurrency: float,
    *,
    constants: Constants = CONSTANTS,
) -> Speed:
    """The speed with `concurrency` requests under way. Those that have no room wait in a queue."""
    if concurrency < 1:
        raise ValueError(f"concurrency should be at least 1, and is {concurrency}")
    steps = _steps(footprint, device, input_tokens, output_tokens, constants)
    room, bottleneck = _room(footprint, input_tokens, output_tokens)
    if concurrency < room:
        return _speed(steps, output_tokens, concurrency, None)
    return _speed(steps, output_tokens, room, bottleneck, queued=concurrency - room)


def capacity(
    footprint: Footprint,
    device: Device,
    input_tokens: int,
    output_tokens: int,
    time_per_token: float | None,
    *,
    constants: Constants = CONSTANTS,
) -> Speed | None:
    """The speed at the largest batch that has room and meets `time_per_token`.

    None if even one sequence misses the target, or does not fit in the KV cache.
    """
    steps = _steps(footprint, device, input_tokens, output_tokens, constants)
    if footprint.kv_cache_tokens < input_tokens + output_tokens:
        return None
    room, bottleneck = _room(footprint, input_tokens, output_tokens)
    if time_per_token is None or (slowest := steps.time_per_token(room)) <= time_per_token:
        return _speed(steps, output_tokens, room, bottleneck)
    if (fastest := steps.time_per_token(1)) > time_per_token:
        return None
    batch = _largest_within(time_per_token, steps.time_per_token, (1, fastest), (room, slowest))
    return _speed(steps, output_tokens, batch, Bottleneck.LATENCY)


def _steps(
    footprint: Footprint, device: Device, input_tokens: int, output_tokens: int, constants: Constants
) -> Steps:
    if not can_estimate(device):
        raise ValueError(
            f"the speed of {device.name} is not known. "
            "Give it bandwidth, fp16_tflops and link in a catalog file"
        )
    return Steps(footprint, device, input_tokens, output_tokens, constants)


def _room(footprint: Footprint, input_tokens: int, output_tokens: int) -> tuple[float, Bottleneck]:
    """The largest batch. vLLM gives out the cache as tokens come, and the average answer is half written."""
    in_cache = footprint.kv_cache_tokens / (input_tokens + output_tokens / 2)
    if in_cache < footprint.max_sequences:
        return max(in_cache, 1), Bottleneck.KV_CACHE
    return footprint.max_sequences, Bottleneck.MAX_SEQUENCES


def _speed(
    steps: Steps, output_tokens: int, batch: float, limited_by: Bottleneck | None, queued: float = 0
) -> Speed:
    time_per_token = steps.time_per_token(batch)
    first_token = steps.time_to_first_token(batch, time_per_token)
    # Little's law gives the rate from the time in the batch, and then the time in the queue from the rate.
    requests = batch / (first_token + (output_tokens - 1) * time_per_token)
    return Speed(
        requests=requests,
        time_per_token=time_per_token,
        time_to_first_token=first_token + queued / requests,
        batch=batch,
        limited_by=limited_by,
    )


def _largest_within(
    target: float, time_of: Callable[[float], float], fast: tuple[float, float], slow: tuple[float, float]
) -> float:
    """The batch just within `target`, between a (batch, time) that meets it and one that does not.

    This is the Illinois method. Time is nearly linear in the batch, so it takes about four steps.
    """
    margin = target * _TOLERANCE / 2
    aim = target - margin
    low, below, high, above = fast[0], fast[1] - aim, slow[0], slow[1] - aim
    if below >= -margin:
        return low
    previous = 0.0
    for _ in range(_MAX_SEARCH_STEPS):
        batch = low - below * (high - low) / (above - below)
        miss = time_of(batch) - aim
        if abs(miss) < margin:
            return batch
        damping = 0.5 if miss * previous > 0 else 1
        if miss < 0:
            low, below, above = batch, miss, above * damping
        else:
            high, above, below = batch, miss, below * damping
        previous = miss
    return low
