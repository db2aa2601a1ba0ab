"""The bytes of a model's weights, as vLLM loads them."""

from pulumi_accelerators.intent.serving import Quantization
from pulumi_accelerators.sizing.checkpoint.quantization import BYTES_PER_PARAMETER
from pulumi_accelerators.sizing.facts import ModelFacts


def layer_bytes(facts: ModelFacts, quantization: Quantization) -> tuple[int, int]:
    """The bytes of the dense layers and of the routed experts, over all GPUs."""
    if quantization is facts.quantization:
        return facts.dense_bytes, facts.expert_bytes
    ratio = BYTES_PER_PARAMETER[quantization] / 2
    experts_only = quantization is Quantization.MXFP4 and facts.experts
    return int(facts.dense_bytes * (1 if experts_only else ratio)), int(facts.expert_bytes * ratio)


def weights_per_gpu(facts: ModelFacts, quantization: Quantization, gpus: int) -> int:
    dense, experts = layer_bytes(facts, quantization)
    if quantization is Quantization.MXFP4 and experts:
        # The MXFP4 kernels take only whole tiles, so vLLM pads each GPU's part of an expert.
        width = max(1, facts.expert_width // gpus)
        experts = experts * _padded(facts.hidden, 256) * _padded(width, 128) // (facts.hidden * width)
    copies = facts.replicated_parameters * (1 - 1 / gpus)
    if gpus > facts.kv_heads and not facts.latent_size:
        # With more GPUs than key-value heads, each GPU still holds a whole head.
        head = 2 * (facts.layers - facts.linear_layers) * facts.hidden * facts.head_size
        copies += head * (1 - facts.kv_heads / gpus)
    divided = dense + experts + facts.embedding_bytes + facts.head_bytes + facts.tower_bytes
    return int(divided / gpus + copies * dense / facts.dense_parameters) + facts.rotary_bytes


def _padded(size: int, tile: int) -> int:
    return -(-size // tile) * tile
