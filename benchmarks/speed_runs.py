"""Published measurements of vLLM's speed, each with the footprint that the product derives for it."""

import functools
from dataclasses import dataclass

from benchmarks.sizing_data import facts_of, table
from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.serving import ServedModel
from pulumi_accelerators.sizing.device import Device
from pulumi_accelerators.sizing.footprint import Footprint
from pulumi_accelerators.sizing.memory import Misfit, fit, settings_for
from pulumi_accelerators.sizing.speed import Speed, at_concurrency
from pulumi_accelerators.sizing.speed_constants import Constants

_CATALOG = Catalog()
_LARGE = 2 * 10**9


@dataclass(frozen=True, kw_only=True)
class Run:
    """One measured point. Times are averages, in seconds."""

    position: int
    """Among the rows of the file."""
    model: str
    device: Device
    host: str
    footprint: Footprint
    input_tokens: int
    output_tokens: int
    concurrency: float
    requests: float
    time_per_token: float
    time_to_first_token: float
    is_steady: bool
    """False if requests came in bursts, which the time to the first token then mostly reflects."""

    @property
    def is_large(self) -> bool:
        return self.footprint.active_parameters >= _LARGE

    @property
    def question(self) -> tuple[str, int, int]:
        """What a user would state, who leaves the hardware open."""
        return self.model, self.input_tokens, self.output_tokens

    def estimate(self, constants: Constants) -> Speed:
        lengths = self.input_tokens, self.output_tokens
        return at_concurrency(self.footprint, self.device, *lengths, self.concurrency, constants=constants)


@functools.cache
def _rows() -> dict[int, dict[str, str]]:
    """By position, without the rows that repeat an earlier one."""
    distinct: dict[tuple[str, ...], tuple[int, dict[str, str]]] = {}
    for position, row in enumerate(table("throughput.csv")):
        distinct.setdefault(tuple(row.values()), (position, row))
    return dict(distinct.values())


@functools.cache
def _device(gpu: str, partition: str, count: int) -> Device:
    return Device(gpu, _CATALOG.gpus[gpu], partition or None, count)


@functools.cache
def _footprint(model: str, precision: str, gpu: str, count: int, tokens: tuple[int, int]) -> Footprint:
    """The runs' own settings are not published. These are ours, with an FP8 cache for FP8 weights."""
    facts = facts_of(model, precision)
    served = ServedModel(
        name=model,
        context=sum(tokens),
        input_tokens=tokens[0],
        output_tokens=tokens[1],
        kv_cache="fp8" if precision == "fp8" else "auto",
    )
    found = fit(facts, settings_for(facts, served), _device(gpu, "", count))
    if isinstance(found, Misfit):
        raise ValueError(f"{model} was measured on {count} x {gpu}, but: {found.reason}")
    return found.footprint


def _slice_footprint(device: Device) -> Footprint:
    """LFM2.5-1.2B, the one model measured on slices. Six of its 16 layers have attention, with 8 KV heads."""
    parameters, kv_bytes = 1_200_000_000, 6 * 2 * 8 * 64 * 2
    return Footprint(
        layers=16,
        hidden=2048,
        attention_width=2048 * 6 // 16,
        active_parameters=parameters,
        shared_bytes=2 * parameters,
        kv_bytes=kv_bytes,
        kv_cache_tokens=int(0.8 * device.memory - 2 * parameters) // kv_bytes,
        max_sequences=256,
    )


def _run(position: int, row: dict[str, str]) -> Run:
    device = _device(row["gpu"], row["mig_profile"], int(row["tp"]))
    input_tokens, output_tokens = tokens = int(row["input_tokens"]), int(row["output_tokens"])
    concurrency = max(float(row["concurrency"]), 1)
    first_token, per_token = float(row["ttft_ms"]) / 1000, float(row["tpot_ms"]) / 1000
    # InferenceX's rows have latencies only. Its client keeps the concurrency constant, so Little's law holds.
    requests = (
        float(row["output_tokens_s"]) / output_tokens
        if row["output_tokens_s"]
        else concurrency / (first_token + (output_tokens - 1) * per_token)
    )
    return Run(
        position=position,
        model=row["arch"] or row["model"],
        device=device,
        host=row["host"],
        footprint=_slice_footprint(device)
        if device.partition
        else _footprint(row["arch"], row["precision"], device.name, device.count, tokens),
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        concurrency=concurrency,
        requests=requests,
        time_per_token=per_token,
        time_to_first_token=first_token,
        is_steady=row["load"] == "constant-rate" or concurrency < 1.01,
    )


def measured_runs() -> list[Run]:
    """The runs on whole GPUs."""
    return [_run(position, row) for position, row in _rows().items() if not row["mig_profile"]]


def slice_runs() -> list[Run]:
    return [_run(position, row) for position, row in _rows().items() if row["mig_profile"]]
