"""What vLLM refuses whatever the memory: GPUs that are too old, and GPU counts that do not divide a model."""

from pulumi_accelerators.intent.serving import Quantization
from pulumi_accelerators.sizing.device import Device
from pulumi_accelerators.sizing.facts import ModelFacts
from pulumi_accelerators.sizing.settings import Settings

OLDEST = 7.5
BFLOAT16 = 8.0
FP8_ARITHMETIC = 8.9
_VOCABULARY_PADDING = 64


def least_capability(facts: ModelFacts, settings: Settings) -> tuple[float, str]:
    """The lowest compute capability that will do, and what asks for it."""
    if facts.min_compute_capability:
        return facts.min_compute_capability, f"this {facts.quantization} checkpoint"
    if facts.needs_bfloat16:
        return BFLOAT16, f"{facts.architecture}, which is unstable in float16,"
    if settings.quantization is Quantization.MXFP4:
        return BFLOAT16, "mxfp4"
    if settings.fp8_cache:
        return BFLOAT16, "an fp8 KV cache"
    if facts.latent_size:
        return BFLOAT16, "latent attention"
    return OLDEST, "vLLM"


def why_unsupported(facts: ModelFacts, settings: Settings, device: Device) -> str | None:
    capability = device.gpu.compute_capability
    least, cause = least_capability(facts, settings)
    if capability is None:
        return (
            f"The catalog has no compute_capability for {device.name}, and {cause} needs {least} or more."
            " If it is an NVIDIA GPU, add the figure in your own catalog."
        )
    if capability < least:
        return f"{device.name} has compute capability {capability}, and {cause} needs {least} or more."
    return None


def why_indivisible(facts: ModelFacts, device: Device) -> str | None:
    gpus = device.count
    if gpus == 1:
        return None
    if device.partition:
        return "A model cannot be spread over MIG slices, which have no link to each other."
    if facts.heads % gpus:
        return f"The model's {facts.heads} attention heads cannot be divided among {gpus} GPUs."
    if facts.kv_heads % gpus and gpus % facts.kv_heads:
        return f"The model's {facts.kv_heads} key-value heads cannot be divided among {gpus} GPUs."
    if -(-facts.vocabulary // _VOCABULARY_PADDING) * _VOCABULARY_PADDING % gpus:
        return f"The model's vocabulary of {facts.vocabulary:,} cannot be divided among {gpus} GPUs."
    block = facts.quantization_block or 1
    # vLLM makes smaller groups for experts in integers, but it cannot cut a block of FP8.
    expert_block = block if facts.quantization is Quantization.FP8 else 1
    for width, unit in ((facts.mlp_width, block), (facts.expert_width, expert_block)):
        if width % (gpus * unit):
            blocks = f", quantized in blocks of {unit}," if unit > 1 else ""
            return f"The model's MLP of width {width:,}{blocks} cannot be divided among {gpus} GPUs."
    return None
