"""Fits the speed model to the measured runs in ACCELERATORS_TEST_DATA.

`python -m scripts.fit_speed` prints the module that ships, and `--write` writes it.
"""

import argparse
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from benchmarks.speed_cases import Capacity, ConstantsFor, capacities
from benchmarks.speed_runs import Run, measured_runs, slice_runs
from pulumi_accelerators.sizing import speed_fit
from pulumi_accelerators.sizing.speed_constants import Constants, ErrorClass

START = Constants(
    bandwidth=0.8,
    arithmetic=0.65,
    tflops_per_watt=0.45,
    hopper_tflops_per_watt=0.9,
    fp8=0.8,
    experts=0.5,
    prefill_attention=0.6,
    decode_attention=0.1,
    nvlink=0.5,
    pcie=0.3,
    layer_seconds=40e-6,
    expert_layer_seconds=20e-6,
    sequence_seconds=20e-6,
    nvlink_seconds=3e-6,
    pcie_seconds=8e-6,
    request_seconds=10e-3,
)
"""Round figures of the usual size. A constant that the runs say nothing of stays here."""

_PULL_TO_START = 0.3
_DAMPING = 0.3
_OUTLIER = 0.15
"""A run that is off by this much counts half. Some runs were held back by their client or their settings."""
_SMALL_MODEL_WEIGHT = 0.5
_FIRST_TOKEN_WEIGHT = 0.3
_ITERATIONS = 10
_COVERAGE = 0.9


def fit(runs: Sequence[Run]) -> Constants:
    """Gauss-Newton with a Cauchy loss, on the logarithms of the constants and of the measurements."""
    start = asdict(START)
    measured = np.log([(run.requests, run.time_per_token, run.time_to_first_token) for run in runs])
    weights = np.array(
        [
            np.array([1, 1, _FIRST_TOKEN_WEIGHT * run.is_steady])
            * (1 if run.is_large else _SMALL_MODEL_WEIGHT)
            for run in runs
        ]
    ).ravel()

    def constants_at(point: np.ndarray) -> Constants:
        return Constants(**{name: start[name] * math.exp(x) for name, x in zip(start, point, strict=True)})

    def residuals(point: np.ndarray) -> np.ndarray:
        constants = constants_at(point)
        speeds = (run.estimate(constants) for run in runs)
        estimated = np.log(
            [(each.requests, each.time_per_token, each.time_to_first_token) for each in speeds]
        )
        return (estimated - measured).ravel()

    point, identity = np.zeros(len(start)), np.eye(len(start))
    for _ in range(_ITERATIONS):
        now = residuals(point)
        slopes = np.stack([(residuals(point + 1e-4 * axis) - now) / 1e-4 for axis in identity], axis=1)
        weighted = slopes.T * (weights / (1 + (now / _OUTLIER) ** 2))
        curvature = weighted @ slopes + (_PULL_TO_START + _DAMPING) * identity
        point -= np.linalg.solve(curvature, weighted @ now + _PULL_TO_START * point)
    return constants_at(point)


def holding_out(runs: Sequence[Run], group_of: Callable[[Run], object]) -> ConstantsFor:
    """Gives each run of a large model the constants of a fit that saw no run of its group."""
    groups = {group_of(run) for run in runs if run.is_large}
    fits = {group: fit([run for run in runs if group_of(run) != group]) for group in groups}
    return lambda run: fits[group_of(run)]


def by_model(run: Run) -> str:
    return run.model


def by_gpu_family(run: Run) -> float | None:
    return run.device.gpu.compute_capability


def _rounded_up(headroom: float) -> float:
    return math.ceil(headroom * 20) / 20


def headrooms(cases: Iterable[Capacity]) -> dict[ErrorClass, float]:
    """For each class of device, the least headroom in steps of 5% that is enough in nine cases of ten."""
    needed = defaultdict(list)
    for case in cases:
        if case.estimated:
            needed[ErrorClass.of(case.run.device)].append(case.needed_headroom)
    return {
        kind: _rounded_up(np.quantile(needed[kind], _COVERAGE, method="higher"))
        for kind in ErrorClass
        if kind in needed
    }


def _table(name: str, headroom: Mapping[ErrorClass, float]) -> list[str]:
    return [f"{name} = {{", *(f"    ErrorClass.{kind.name}: {part}," for kind, part in headroom.items()), "}"]


def module_text(runs: Sequence[Run]) -> str:
    constants, large = fit(runs), [run for run in runs if run.is_large]
    measured = headrooms(capacities(large, holding_out(runs, by_model)))
    by_family = headrooms(capacities(large, holding_out(runs, by_gpu_family)))
    unmeasured = {kind: max(measured[kind], by_family[kind]) for kind in measured}
    # Slices have too few runs for a percentile. They get at least what the worst one needs.
    worst = max(1 - run.requests / run.estimate(constants).requests for run in slice_runs())
    unmeasured[ErrorClass.SLICE] = max(_rounded_up(worst), unmeasured[ErrorClass.OTHER])
    return "\n".join(
        [
            '"""Written by `python -m scripts.fit_speed --write`. docs/figures.md credits the data."""',
            "",
            "from pulumi_accelerators.sizing.speed_constants import Constants, ErrorClass",
            "",
            "CONSTANTS = Constants(",
            *(f"    {name}={value:.3g}," for name, value in asdict(constants).items()),
            ")",
            "MEASURED_GPUS = (",
            *(f'    "{name}",' for name in sorted({run.device.name for run in large})),
            ")",
            *_table("HEADROOM", measured),
            *_table("UNMEASURED_HEADROOM", unmeasured),
            "",
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m scripts.fit_speed")
    parser.add_argument("--write", action="store_true")
    write, text = parser.parse_args().write, module_text(measured_runs())
    print(text, end="")
    if write:
        Path(speed_fit.__file__).write_text(text, encoding="utf-8")
