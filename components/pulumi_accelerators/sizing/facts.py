"""What sizing needs to know of a checkpoint. Stack state holds it, so no field may be renamed."""

import re
from enum import StrEnum

from pydantic import BaseModel, ConfigDict

from pulumi_accelerators.intent.serving import Quantization

_HUB_ID = re.compile(r"\w(?:[\w.-]{0,94}\w)?/\w(?:[\w.-]{0,94}\w)?", re.ASCII)


def is_hub_id(name: str) -> bool:
    """Whether `name` has the form `owner/model` that Hugging Face allows, and does not name a file."""
    return bool(_HUB_ID.fullmatch(name)) and not (
        "--" in name or ".." in name or name.lower().endswith((".git", ".json", ".safetensors"))
    )


class Task(StrEnum):
    GENERATE = "generate"
    ENCODE = "encode"
    EMBED = "embed"
    RERANK = "rerank"
    """Any model that scores or classifies its input."""
    SPEECH = "speech"


class ModelFacts(BaseModel):
    """Sizes are those of the whole model once it is loaded, with unquantized weights at 16 bits."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    architecture: str
    """The config's `model_type`."""
    task: Task = Task.GENERATE
    hub_id: str | None = None
    """The name by which a server can load the model from Hugging Face."""
    revision: str | None = None
    """The commit that was read."""
    from_tensors: bool = False
    """True if the bytes are those of the safetensors headers, and false if worked out from the config."""
    float16: bool = False
    """True if the checkpoint is in float16. Any other runs in bfloat16 where the GPU has it."""
    needs_bfloat16: bool = False
    has_cache: bool = True
    """False for an encoder, which keeps no keys or values."""

    layers: int
    hidden: int
    heads: int
    kv_heads: int
    head_size: int
    latent_size: int = 0
    """With latent attention (MLA), the elements that one layer caches for a token."""
    vocabulary: int
    max_positions: int | None = None
    window: int = 0
    window_layers: int = 0
    linear_layers: int = 0
    state_bytes: int = 0
    """What a sequence caches whatever its length: linear attention's state, or the encoded audio."""
    mlp_width: int = 0
    """The intermediate size of the widest MLP that every token passes through."""
    experts: int = 0
    experts_per_token: int = 0
    expert_width: int = 0

    quantization: Quantization = Quantization.NONE
    quantization_block: int = 0
    """The inputs of a matrix that share a scale, if the config states it. Two GPUs cannot share a block."""
    fp8_activations: bool = False
    fp8_cache: bool = False
    """True if the checkpoint makes vLLM keep its KV cache in FP8."""
    min_compute_capability: float | None = None
    """What the checkpoint's format asks for beyond its kind of quantization."""

    dense_parameters: int
    """Those of the layers, apart from the routed experts."""
    expert_parameters: int = 0
    replicated_parameters: int = 0
    """The dense ones of which every GPU holds a whole copy."""
    dense_bytes: int
    expert_bytes: int = 0
    embedding_bytes: int
    head_bytes: int = 0
    """The output layer. It is 0 if that is tied to the embeddings."""
    tower_bytes: int = 0
    """The encoders of images or sound."""
    tower_activation_bytes: int = 0
    """What they need to encode their largest input."""
    rotary_bytes: int = 0
    """The table of rotary positions, which each GPU computes at start-up."""
    checkpoint_bytes: int
    """The size of the download."""

    assumptions: tuple[str, ...] = ()
    """A sentence for each thing that the checkpoint did not say."""

    @property
    def generates(self) -> bool:
        """Whether its speed can be estimated. Any other model is sized for memory only."""
        return self.task is Task.GENERATE

    @property
    def parameters(self) -> int:
        unquantized = self.embedding_bytes + self.head_bytes + self.tower_bytes
        return self.dense_parameters + self.expert_parameters + unquantized // 2
