"""How long vLLM's steps take: a roofline, plus attention, links and fixed costs."""

import math

from pulumi_accelerators.catalog.gpus import Gpu
from pulumi_accelerators.sizing.device import Device
from pulumi_accelerators.sizing.footprint import Footprint
from pulumi_accelerators.sizing.speed_constants import Constants

_ACTIVATION_BYTES = 2
_ALL_REDUCES_PER_LAYER = 2


def _sustained_tflops(gpu: Gpu, peak: float, constants: Constants) -> float:
    """A card such as the L4 lowers its clock under load, so its watts decide and its peak does not."""
    unlimited, generation = peak * constants.arithmetic, int(gpu.compute_capability or 0)
    if gpu.watts is None or generation == 10:
        return unlimited
    per_watt = constants.hopper_tflops_per_watt if generation == 9 else constants.tflops_per_watt
    return min(unlimited, gpu.watts * per_watt)


def _all_reduce(footprint: Footprint, device: Device, constants: Constants) -> tuple[float, float]:
    """The seconds that tensor parallelism adds to each step, and to each token in it."""
    gpus, link = device.count, device.gpu.link
    if gpus == 1 or link is None:
        return 0, 0
    if link.is_nvlink:
        latency, bandwidth = constants.nvlink_seconds, link.bandwidth * constants.nvlink
    else:
        # More than two GPUs contend for the host's bridges.
        latency, bandwidth = constants.pcie_seconds, link.bandwidth * constants.pcie / math.sqrt(gpus / 2)
    calls = _ALL_REDUCES_PER_LAYER * footprint.layers
    ring_bytes = footprint.hidden * _ACTIVATION_BYTES * 2 * (gpus - 1) / gpus
    return calls * latency * math.log2(gpus), calls * ring_bytes / bandwidth


def _attended(footprint: Footprint, tokens: float) -> float:
    """How many of `tokens` earlier tokens the average layer looks at."""
    if not footprint.window_kv_bytes:
        return tokens
    windowed = footprint.window_kv_bytes / (footprint.kv_bytes + footprint.window_kv_bytes)
    return (1 - windowed) * tokens + windowed * min(tokens, footprint.window)


class Steps:
    """The steps of one replica under a steady stream of like requests. All times are in seconds.

    What does not depend on the batch is worked out once, since a search tries several batches.
    """

    def __init__(
        self,
        footprint: Footprint,
        device: Device,
        input_tokens: int,
        output_tokens: int,
        constants: Constants,
    ) -> None:
        gpu, gpus = device.gpu, device.count
        assert gpu.bandwidth is not None
        assert gpu.fp16_tflops is not None
        bandwidth = gpu.bandwidth * device.bandwidth_share * constants.bandwidth
        flops = _sustained_tflops(gpu, gpu.fp16_tflops, constants) * 1e12 * device.arithmetic_share * gpus
        matrix_flops, layer_seconds = flops, constants.layer_seconds
        if footprint.fp8_arithmetic and gpu.fp8_tflops:
            matrix_flops *= gpu.fp8_tflops / gpu.fp16_tflops * constants.fp8
        if footprint.experts:
            matrix_flops *= constants.experts
            layer_seconds += constants.expert_layer_seconds
        link_per_step, link_per_token = _all_reduce(footprint, device, constants)
        # Each pair of tokens takes a multiplication and an addition for the score, and again for the value.
        pair = 4 * footprint.attention_width * footprint.layers / flops
        cached_token = math.hypot(
            (footprint.kv_bytes + footprint.window_kv_bytes) / bandwidth, pair / constants.decode_attention
        )
        prompt_token = pair / constants.prefill_attention * _attended(footprint, input_tokens / 2)

        self._input_tokens, self._output_tokens = input_tokens, output_tokens
        self._request = constants.request_seconds
        self._fixed = footprint.layers * layer_seconds + link_per_step
        self._shared_read = footprint.shared_bytes / gpus / bandwidth
        self._expert_read = footprint.expert_bytes / gpus / bandwidth
        self._expert_skipped = 1 - footprint.experts_per_token / footprint.experts if footprint.experts else 0
        self._token_arithmetic = 2 * footprint.active_parameters / matrix_flops
        self._sequence = (
            cached_token * _attended(footprint, input_tokens + output_tokens / 2)
            + 2 * footprint.state_bytes / bandwidth  # A linear layer reads its state and writes it back.
            + link_per_token
            + constants.sequence_seconds
        )
        self._prompt = input_tokens * (prompt_token + link_per_token)

    def _matrices(self, tokens: float) -> float:
        """Reading the weights overlaps with multiplying by them, though not fully."""
        read = self._shared_read + self._expert_read * (1 - self._expert_skipped**tokens)
        return math.hypot(read, self._token_arithmetic * tokens)

    def time_per_token(self, batch: float) -> float:
        """The average step that a sequence sees. Some steps also carry the prompts of the other sequences."""
        prompts = (batch - 1) / self._output_tokens
        if prompts < 1:
            without, with_one = self._matrices(batch), self._matrices(batch + self._input_tokens)
            matrices = without + prompts * (with_one - without)
        else:
            matrices = self._matrices(batch + prompts * self._input_tokens)
        return self._fixed + matrices + batch * self._sequence + prompts * self._prompt

    def time_to_first_token(self, batch: float, time_per_token: float) -> float:
        """A request waits for the step that others have under way, and then joins one with its prompt."""
        matrices = self._matrices(batch)
        waiting = (self._fixed + matrices + batch * self._sequence) * (1 - 1 / batch)
        own_prompt = self._matrices(batch + self._input_tokens) - matrices + self._prompt
        return self._request + waiting + time_per_token + own_prompt
