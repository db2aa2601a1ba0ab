"""The error of speed estimates on published vLLM measurements, for models of 2B parameters and up."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product

import numpy as np

from benchmarks.speed_cases import Capacity, ConstantsFor, capacities, choices
from benchmarks.speed_runs import Run, measured_runs, slice_runs
from benchmarks.table import Row, verdict
from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.sizing.device import Device
from pulumi_accelerators.sizing.speed import can_estimate, capacity, default_headroom
from pulumi_accelerators.sizing.speed_constants import ErrorClass
from pulumi_accelerators.sizing.speed_fit import CONSTANTS, UNMEASURED_HEADROOM
from scripts.fit_speed import by_gpu_family, by_model, headrooms, holding_out

HEADER = ("Measure", "Held out", "Cases", "Result", "Target", "Verdict")

_NO_TARGET = ("", "")
_DOUBTFUL_CONCURRENCY = 512
"""These runs report about the time per token that their hardware has at concurrency 64, or much less."""


def spread(errors: Iterable[float]) -> tuple[float, float]:
    """The median and the 90th percentile of the absolute errors."""
    median, tail = np.quantile(np.abs(list(errors)), [0.5, 0.9])
    return float(median), float(tail)


def errors_of(runs: Iterable[Run], constants_for: ConstantsFor, figure: str = "requests") -> list[float]:
    return [getattr(run.estimate(constants_for(run)), figure) / getattr(run, figure) - 1 for run in runs]


def _error_row(measure: str, held_out: str, errors: Sequence[float], *targets: float) -> Row:
    found = spread(errors)
    met = all(error <= target for error, target in zip(found, targets, strict=False))
    judged = (" / ".join(f"{target:.0%}" for target in targets), verdict(met)) if targets else _NO_TARGET
    return measure, held_out, str(len(errors)), "{:.1%} / {:.1%}".format(*found), *judged


def _share_row(measure: str, held_out: str, outcomes: Sequence[bool], target: float | None = None) -> Row:
    share = sum(outcomes) / len(outcomes)
    judged = (f"{target:.0%}", verdict(share >= target)) if target else _NO_TARGET
    return measure, held_out, str(len(outcomes)), f"{share:.1%}", *judged


def _capacity_errors(cases: Iterable[Capacity]) -> list[float]:
    """A capacity where there is none counts as 100% wrong, as does none where there is one."""
    return [case.estimated / case.measured - 1 if case.measured else 1 for case in cases]


def _enough(cases: Iterable[Capacity], headroom: Callable[[Run], float]) -> list[bool]:
    """For a load so large that rounding the replicas up adds nothing."""
    return [case.needed_headroom <= headroom(case.run) for case in cases if case.estimated]


def _with_models_held_out(runs: Sequence[Run], large: Sequence[Run]) -> Iterator[Row]:
    fits = holding_out(runs, by_model)
    cases, chosen = list(capacities(large, fits)), list(choices(large, fits))
    models = sorted({run.model for run in large})
    yield _error_row("Throughput at a given concurrency", "model", errors_of(large, fits), 0.1, 0.3)
    for model in models:
        yield _error_row(f"- {model}", "model", errors_of((r for r in large if r.model == model), fits))
    for kind in ErrorClass:
        if of_kind := [run for run in large if ErrorClass.of(run.device) is kind]:
            yield _error_row(f"- on {kind}", "model", errors_of(of_kind, fits))
    yield _error_row("Time per token", "model", errors_of(large, fits, "time_per_token"))
    steady = [run for run in large if run.is_steady]
    yield _error_row(
        "Time to first token, steady load", "model", errors_of(steady, fits, "time_to_first_token")
    )
    yield _error_row("Capacity at a latency target", "model", _capacity_errors(cases), 0.25)
    yield _share_row("Choice within 10% of the best cost", "model", [c.estimated <= 1.1 for c in chosen], 0.9)
    yield _share_row("- it misses the latency target", "model", [np.isinf(c.estimated) for c in chosen])
    consistent = [run for run in large if run.concurrency != _DOUBTFUL_CONCURRENCY]
    within = [choice.estimated <= 1.1 for choice in choices(consistent, fits)]
    yield _share_row(f"- without the {len(large) - len(consistent)} runs at concurrency 512", "model", within)
    naive = [choice.cheapest_that_fits for choice in chosen]
    yield _share_row("Cheapest that fits, within 10% of the best cost", "", [cost <= 1.1 for cost in naive])
    yield _share_row("- it misses the latency target", "", [np.isinf(cost) for cost in naive])
    by_default = _enough(cases, lambda run: default_headroom(run.device))
    yield _share_row("Replicas are enough with the default headroom", "model", by_default, 0.9)
    spare = np.median(
        [c.measured / c.estimated / (1 - default_headroom(c.run.device)) for c in cases if c.estimated]
    )
    yield (
        "- median of the capacity over the load",
        "model",
        str(len(by_default)),
        f"{spare:.2f}x",
        *_NO_TARGET,
    )
    others = {model: headrooms(case for case in cases if case.run.model != model) for model in models}
    by_others = _enough(cases, lambda run: others[run.model][ErrorClass.of(run.device)])
    yield _share_row("- with a headroom from the other models' errors", "model", by_others)
    yield _share_row("- with no headroom", "model", _enough(cases, lambda _: 0))


def _with_families_held_out(runs: Sequence[Run], large: Sequence[Run]) -> Iterator[Row]:
    fits, held_out = holding_out(runs, by_gpu_family), "GPU family"
    cases = list(capacities(large, fits))
    yield _error_row("Throughput at a given concurrency", held_out, errors_of(large, fits))
    yield _error_row("Capacity at a latency target", held_out, _capacity_errors(cases))
    within = [choice.estimated <= 1.1 for choice in choices(large, fits)]
    yield _share_row("Choice within 10% of the best cost", held_out, within)
    enough = _enough(cases, lambda run: UNMEASURED_HEADROOM[ErrorClass.of(run.device)])
    yield _share_row("Replicas are enough with an unmeasured GPU's headroom", held_out, enough)


def _on_slices() -> Iterator[Row]:
    runs = slice_runs()
    for profile in sorted({run.device.partition for run in runs}):
        errors = errors_of((run for run in runs if run.device.partition == profile), lambda _: CONSTANTS)
        listed = ", ".join(f"{error:+.0%}" for error in errors)
        yield (
            f"Throughput of a 1.2B model on h100/{profile}",
            "all slices",
            str(len(errors)),
            listed,
            *_NO_TARGET,
        )


def _timing(large: Sequence[Run]) -> Row:
    devices = [Device(name, gpu, count=n) for name, gpu in Catalog().gpus.items() for n in (1, 2, 4)]
    pairs = list(product(large[:: len(large) // 100][:100], list(filter(can_estimate, devices))[:100]))
    started = time.process_time()
    for run, device in pairs:
        capacity(run.footprint, device, run.input_tokens, run.output_tokens, 0.05)
    seconds = time.process_time() - started
    return "Time for 100 workloads on 100 devices", "", str(len(pairs)), f"{seconds:.2f} s", *_NO_TARGET


def rows() -> Iterator[Row]:
    runs = measured_runs()
    large, small = ([run for run in runs if run.is_large is wanted] for wanted in (True, False))
    yield from _with_models_held_out(runs, large)
    yield from _with_families_held_out(runs, large)
    yield _error_row("Throughput of models under 1B", "nothing", errors_of(small, lambda _: CONSTANTS))
    yield from _on_slices()
    yield _timing(large)
