"""What vLLM sets aside before it sizes the KV cache: the peak of a trial run, and its libraries' buffers."""

from dataclasses import dataclass

from pulumi_accelerators.intent.quantities import GIB, MIB
from pulumi_accelerators.intent.serving import Quantization
from pulumi_accelerators.sizing.facts import ModelFacts


@dataclass(frozen=True)
class Constants:
    fixed_mib: float
    """CUDA's libraries, and whatever else does not grow with the model."""
    bytes_per_logit: float
    """The sampler holds several copies of each sequence's scores for the whole vocabulary."""
    nvswitch_mib: float
    """The buffers of tensor parallelism over NVLink, from Hopper on."""


FITTED = Constants(fixed_mib=273, bytes_per_logit=14.8, nvswitch_mib=1902)
"""Printed by scripts/fit_memory.py."""
LINK_BYTES = 128 * MIB
"""The buffers of tensor parallelism elsewhere. Two A100s log this much more overhead than one."""
LARGE_GPU = 70 * GIB


@dataclass(frozen=True)
class Batch:
    """The most that one step of the server takes on."""

    sequences: int
    tokens: int


SMALL_BATCH = Batch(256, 2048)
LARGE_BATCH = Batch(1024, 8192)
"""vLLM's defaults. The large one is for GPUs from `LARGE_GPU` up, except the A100."""


def overhead_bytes(
    facts: ModelFacts,
    quantization: Quantization,
    batch: Batch,
    gpus: int,
    nvswitch: bool,
    constants: Constants = FITTED,
) -> int:
    """On each GPU. The layers, the sampler and a tower run in turn, so only the largest of them counts."""
    hidden_states = 2 * batch.tokens * facts.hidden
    layer = 4 * hidden_states + 6 * batch.tokens * facts.mlp_width // gpus
    logits = batch.sequences * facts.vocabulary if facts.generates else 0
    sampler = hidden_states + constants.bytes_per_logit * logits
    kept = 2 * hidden_states if facts.tower_bytes else 0  # The encoded images, and the prompt's embeddings.
    if facts.experts and quantization is not Quantization.MXFP4:
        # The fused kernel keeps a workspace with each chosen expert's input and output.
        width = facts.expert_width // gpus
        rows = batch.tokens * facts.experts_per_token
        kept += 2 * rows * (max(2 * width, facts.hidden) + max(width, facts.hidden))
    link = 0 if gpus == 1 else constants.nvswitch_mib * MIB if nvswitch else LINK_BYTES
    return int(constants.fixed_mib * MIB + max(layer, sampler, facts.tower_activation_bytes) + kept + link)
