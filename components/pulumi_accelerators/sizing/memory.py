"""Whether a model fits a device, and the KV cache that it gets there.

vLLM takes a part of each GPU's memory, loads the weights, measures its overhead, and gives the rest to the
cache. It starts only if the cache holds one request of the full context.
"""

from dataclasses import dataclass

from pulumi_accelerators.intent.quantities import GB, GIB, MIB, about
from pulumi_accelerators.intent.serving import Quantization
from pulumi_accelerators.sizing.cache import CacheCosts, cache_costs
from pulumi_accelerators.sizing.device import Device
from pulumi_accelerators.sizing.facts import ModelFacts
from pulumi_accelerators.sizing.footprint import Footprint
from pulumi_accelerators.sizing.overhead import (
    FITTED,
    LARGE_BATCH,
    LARGE_GPU,
    SMALL_BATCH,
    Batch,
    Constants,
    overhead_bytes,
)
from pulumi_accelerators.sizing.settings import UTILIZATION_PERCENT, Settings, settings_for
from pulumi_accelerators.sizing.support import BFLOAT16, FP8_ARITHMETIC, why_indivisible, why_unsupported
from pulumi_accelerators.sizing.weights import layer_bytes, weights_per_gpu

__all__ = [
    "Fit",
    "Misfit",
    "Settings",
    "disk_bytes",
    "fit",
    "host_cpus",
    "host_memory",
    "least_memory",
    "settings_for",
]

OUTSIDE_BYTES = GIB
"""What the default utilization leaves for the CUDA context and graphs, which vLLM does not count."""
MARGIN_BYTES = 512 * MIB
MARGIN_OF_WEIGHTS = 0.01
"""A model is said to fit only with this much to spare, since a small cache is the difference of estimates."""
MIN_SEQUENCES = 16
IMAGE_BYTES = 40 * GB
"""An allowance for the vLLM image: a download of about 13GB, and twice that again once it is unpacked."""


@dataclass(frozen=True, kw_only=True)
class Fit:
    """Bytes are those on each GPU."""

    gpus: int
    utilization: float
    budget: int
    """The part of the GPU's memory that vLLM takes."""
    weights: int
    overhead: int
    kv_cache_tokens: int | None
    """The best estimate, with no margin. It is None for a model that is sized for memory only."""
    max_sequences: int
    max_batch_tokens: int
    dtype: str | None
    """What the server has to be told, because the GPU lacks the checkpoint's own."""
    footprint: Footprint | None

    @property
    def kv_cache_bytes(self) -> int:
        return self.budget - self.weights - self.overhead


@dataclass(frozen=True)
class Misfit:
    reason: str
    weights: int | None = None
    """The bytes on each GPU, unless the model cannot be divided among them."""
    kv_cache_tokens: int | None = None
    """The cache that would be left, if there is one and it is too small."""


def fit(facts: ModelFacts, settings: Settings, device: Device, constants: Constants = FITTED) -> Fit | Misfit:
    if reason := why_indivisible(facts, device):
        return Misfit(reason)
    gpus, memory = device.count, device.memory
    weights = weights_per_gpu(facts, settings.quantization, gpus)
    if reason := why_unsupported(facts, settings, device):
        return Misfit(reason, weights)
    capability = device.gpu.compute_capability or 0
    # The A100 is the only GPU of 70GiB or more that is older than Hopper.
    batch = _batch(facts, settings, large=memory >= LARGE_GPU and capability >= 9)
    nvswitch = capability >= 9 and device.gpu.link is not None and device.gpu.link.is_nvlink
    overhead = overhead_bytes(facts, settings.quantization, batch, gpus, nvswitch, constants)
    utilization = settings.utilization or _default_percent(memory) / 100
    budget = int(utilization * memory)
    pool = budget - weights - overhead
    costs = cache_costs(facts, settings.fp8_cache, gpus)
    tokens = costs.tokens_in(pool, settings.context) if facts.generates else None
    request, margin = _request_bytes(facts, settings, costs, batch), _margin(weights)
    if pool < request + margin:
        cache = f", {about(request)} of cache for {settings.context:,} tokens" if request else ""
        reason = (
            f"vLLM gets {about(budget)} of {'the slice' if device.partition else 'each GPU'}, and needs"
            f" {about(weights)} of weights, {about(overhead)} of overhead{cache} and a margin of"
            f" {about(margin)}."
        )
        return Misfit(reason, weights, tokens or None)
    sequences, footprint = batch.sequences, None
    if tokens is not None:
        sequences = _sequences(settings, costs, pool, batch)
        footprint = _footprint(facts, settings, device, costs, tokens, sequences)
    return Fit(
        gpus=gpus,
        utilization=utilization,
        budget=budget,
        weights=weights,
        overhead=overhead,
        kv_cache_tokens=tokens,
        max_sequences=sequences,
        max_batch_tokens=batch.tokens,
        dtype="float16" if capability < BFLOAT16 and not facts.float16 else None,
        footprint=footprint,
    )


def least_memory(facts: ModelFacts, settings: Settings) -> int:
    """The usable bytes of the smallest single GPU or slice on which `fit` finds enough memory."""
    small = _least_memory(facts, settings, _batch(facts, settings, large=False))
    large = _least_memory(facts, settings, _batch(facts, settings, large=True))
    # A larger GPU gets a larger batch, which must not make the model fail there.
    return small if large <= LARGE_GPU else large


def host_memory(facts: ModelFacts, settings: Settings, gpus: int) -> int:
    """The RAM of one replica. It is an allowance that follows vLLM's processes, and is not measured.

    The API server gets 3GiB, and each GPU's worker 4GiB and room for the largest tensor. The weights need
    no more, since vLLM maps their files. A model that takes images also has a cache of 4GiB in the server
    and another in the engine.
    """
    images = 8 * GIB if facts.tower_bytes and facts.generates else 0
    worker = (4 if facts.generates else 2) * GIB + facts.embedding_bytes
    return _rounded_up(3 * GIB + gpus * worker + images, GIB)


def host_cpus(gpus: int) -> int:
    """A CPU for each of vLLM's processes: the API server, the engine, and with several GPUs their workers."""
    return 2 if gpus == 1 else 2 + gpus


def disk_bytes(facts: ModelFacts) -> int:
    """The checkpoint and the vLLM image. The machine's own system comes on top."""
    return facts.checkpoint_bytes + IMAGE_BYTES


def _batch(facts: ModelFacts, settings: Settings, *, large: bool) -> Batch:
    batch = LARGE_BATCH if large else SMALL_BATCH
    # Only a model that generates can read a prompt in several steps.
    return batch if facts.generates else Batch(batch.sequences, max(batch.tokens, settings.context))


def _default_percent(memory: int) -> int:
    return max(1, min(UTILIZATION_PERCENT, 100 * (memory - OUTSIDE_BYTES) // memory))


def _margin(weights: int) -> int:
    return MARGIN_BYTES + int(MARGIN_OF_WEIGHTS * weights)


def _request_bytes(facts: ModelFacts, settings: Settings, costs: CacheCosts, batch: Batch) -> int:
    return costs.of_request(settings.context, batch.tokens) if facts.has_cache else 0


def _least_memory(facts: ModelFacts, settings: Settings, batch: Batch) -> int:
    weights = weights_per_gpu(facts, settings.quantization, 1)
    overhead = overhead_bytes(facts, settings.quantization, batch, 1, nvswitch=False)
    request = _request_bytes(facts, settings, cache_costs(facts, settings.fp8_cache, 1), batch)
    budget = weights + overhead + request + _margin(weights)
    if settings.utilization:
        least = budget / settings.utilization
    else:
        percents = range(1, UTILIZATION_PERCENT + 1)
        least = min(100 * max(budget / each, OUTSIDE_BYTES / (100 - each)) for each in percents)
    return _rounded_up(int(least) + 2, MIB)


def _sequences(settings: Settings, costs: CacheCosts, pool: int, batch: Batch) -> int:
    """The average requests that the cache holds, rounded up to a power of two for the shorter ones.

    The overhead stays that of vLLM's default, so a lower limit can only leave more cache than estimated.
    """
    held = pool // costs.of_request(settings.input_tokens + settings.output_tokens, 0)
    if costs.state:
        # Even the shortest sequence needs its whole state, so there is no room for more.
        return max(1, min(batch.sequences, held))
    return min(batch.sequences, max(MIN_SEQUENCES, 1 << (held - 1).bit_length()))


def _footprint(
    facts: ModelFacts, settings: Settings, device: Device, costs: CacheCosts, tokens: int, sequences: int
) -> Footprint:
    dense, experts = layer_bytes(facts, settings.quantization)
    head = facts.vocabulary * facts.hidden
    chosen = facts.expert_parameters * facts.experts_per_token // facts.experts if facts.experts else 0
    fp8_activations = facts.fp8_activations or settings.quantizes_at_start
    return Footprint(
        layers=facts.layers,
        hidden=facts.hidden,
        attention_width=facts.heads * facts.head_size,
        active_parameters=facts.dense_parameters + chosen + head,
        shared_bytes=dense + (facts.head_bytes or 2 * head),
        expert_bytes=experts,
        experts=facts.experts,
        experts_per_token=facts.experts_per_token,
        fp8_arithmetic=settings.quantization is Quantization.FP8
        and fp8_activations
        and (device.gpu.compute_capability or 0) >= FP8_ARITHMETIC,
        kv_bytes=costs.layer * (facts.layers - facts.window_layers - facts.linear_layers),
        window_kv_bytes=costs.layer * facts.window_layers,
        window=facts.window,
        kv_cache_tokens=tokens,
        max_sequences=sequences,
        state_bytes=facts.state_bytes // device.count,
    )


def _rounded_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit
