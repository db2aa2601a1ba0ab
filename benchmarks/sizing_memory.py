"""The estimates of weights and KV cache, against what vLLM logged at start-up."""

import functools
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass

import numpy as np

from benchmarks.sizing_data import facts_of, table
from benchmarks.table import Row, verdict
from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.quantities import GIB
from pulumi_accelerators.intent.serving import ServedModel
from pulumi_accelerators.sizing.device import Device
from pulumi_accelerators.sizing.facts import ModelFacts
from pulumi_accelerators.sizing.memory import Fit, Misfit, fit, settings_for
from pulumi_accelerators.sizing.overhead import FITTED, Constants

HEADER = ("Estimate", "Logs", "Median error", "90th percentile", "Worst", "Target", "Verdict")
SMALLEST = 2 * 10**9
"""The parameters from which the targets hold."""
_FIRST_GUESS = Constants(fixed_mib=500, bytes_per_logit=16, nvswitch_mib=1000)
_CATALOG = Catalog()


@dataclass(frozen=True)
class Log:
    """One start of vLLM. A figure that it did not log is None."""

    source: str
    old_engine: bool
    """True if the table marks it as a log of vLLM's first engine, whose overhead was different."""
    architecture: str
    quantization: str
    facts: ModelFacts
    model: ServedModel
    device: Device
    weights: float | None
    kv_cache_bytes: float | None
    kv_cache_tokens: float | None

    def estimate(self, constants: Constants = FITTED) -> Fit | Misfit:
        return fit(self.facts, settings_for(self.facts, self.model), self.device, constants)


@functools.cache
def logs() -> tuple[Log, ...]:
    """Those of a known architecture, without pipeline parallelism or float32, which `model` cannot state."""
    return tuple(
        _log(row)
        for row in table("vllm-startup.csv")
        if row["arch"] and row["pp"] in ("", "1") and row["dtype"] != "float32"
    )


def _log(row: dict[str, str]) -> Log:
    def number(column: str, unit: int = 1) -> float | None:
        return float(row[column]) * unit if row[column] else None

    # A log that names no GPU is given the catalog's nearest in size. Those that name an A100 give no cache.
    total = number("cuda_total_gib", GIB)
    name = {"a100": "a100-80gb", "": "h100" if (total or 0) > 70 * GIB else "a10g"}.get(
        row["gpu"], row["gpu"]
    )
    gpu = _CATALOG.gpus[name]
    if total:
        gpu = gpu.model_copy(update={"usable_memory": int(total)})
    model = ServedModel(
        name=row["model"],
        context=int(row["max_model_len"]) if row["max_model_len"] else None,
        kv_cache=row["kv_dtype"] or "auto",
        memory_utilization=number("gpu_memory_utilization"),
    )
    return Log(
        source=row["set"],
        old_engine="old engine" in row["note"],
        architecture=row["arch"],
        quantization=row["quant"],
        facts=facts_of(row["arch"], row["quant"] or None),
        model=model,
        device=Device(name, gpu, count=int(row["tp"])),
        weights=number("weights_gib", GIB),
        kv_cache_bytes=number("kv_gib", GIB),
        kv_cache_tokens=number("kv_tokens"),
    )


def fitted(without: str | None = None) -> Constants:
    """The least-squares fit to the overhead in llm-d's logs, which are all of one vLLM version.

    Each architecture weighs the same, however often it was run.
    """
    used = [log for log in logs() if log.source == "llm-d" and log.architecture != without]
    scales = np.array([sum(o.architecture == log.architecture for o in used) ** -0.5 for log in used])

    def residuals(values: np.ndarray) -> np.ndarray:
        fits = [log.estimate(Constants(*values)) for log in used]
        pairs = zip(fits, used, strict=True)
        return scales * [(f.budget - log.weights - log.kv_cache_bytes - f.overhead) / GIB for f, log in pairs]

    # The overhead is linear in the constants but for one `max`, so a few Newton steps settle it.
    values = np.array(astuple(_FIRST_GUESS), dtype=float)
    for _ in range(3):
        now = residuals(values)
        slopes = np.array([now - residuals(values + step) for step in np.eye(len(values))]).T
        values += np.linalg.lstsq(slopes, now)[0]
    return Constants(round(values[0]), round(float(values[1]), 1), round(values[2]))


def held_out() -> list[tuple[Log, Fit | Misfit]]:
    """Each log of a large enough model, with an estimate from constants fitted without that model."""
    large = [log for log in logs() if log.facts.parameters >= SMALLEST]
    constants = {name: fitted(without=name) for name in {log.architecture for log in large}}
    return [(log, log.estimate(constants[log.architecture])) for log in large]


def errors(estimates: Iterable[tuple[Log, float | None, float | None]]) -> dict[str, list[float]]:
    """The relative errors of estimated weights and cache tokens. A missing estimate is wrong by 100%."""
    found: dict[str, list[float]] = {"weights": [], "llm-d": [], "public": [], "recent": []}
    for log, weights, tokens in estimates:
        if log.weights:
            found["weights"].append(abs((weights or 0) / log.weights - 1))
        if log.kv_cache_tokens:
            found[log.source].append(abs((tokens or 0) / log.kv_cache_tokens - 1))
            if log.source == "public" and not log.old_engine:
                found["recent"].append(found["public"][-1])
    return found


def summary(values: Sequence[float]) -> tuple[float, float, float]:
    """The median, the 90th percentile and the worst."""
    return statistics.median(values), statistics.quantiles(values, n=10, method="inclusive")[-1], max(values)


MEASURES = {
    "weights": ("Weights", 0.01, 0.07),
    "llm-d": ("KV tokens, llm-d's runs", 0.02, None),
    "public": ("KV tokens, other sources", 0.05, None),
    "recent": ("The same, without logs of the old engine", None, None),
}
"""Each one's title, and its targets for the median and the 90th percentile."""


def rows() -> Iterator[Row]:
    found = errors((log, each.weights, each.kv_cache_tokens) for log, each in held_out())
    for key, (title, *targets) in MEASURES.items():
        figures = summary(found[key])
        named = zip(("median", "90th percentile"), targets, figures, strict=False)
        checks = {f"{name} {target:.0%}": figure <= target for name, target, figure in named if target}
        yield (
            title,
            str(len(found[key])),
            *(f"{figure:.1%}" for figure in figures),
            ", ".join(checks),
            verdict(all(checks.values())) if checks else "",
        )
