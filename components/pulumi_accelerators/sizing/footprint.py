"""A model as it is loaded on one device, in the figures that decide its speed."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Footprint:
    layers: int
    hidden: int
    attention_width: int
    """The query heads times the size of one."""
    active_parameters: int
    """Those that one token is multiplied by, over all GPUs."""
    shared_bytes: int
    """The weights that every decode step reads, over all GPUs. Embeddings and vision towers are not."""
    expert_bytes: int = 0
    """The weights of all routed experts, over all GPUs. A step reads only those that its batch touches."""
    experts: int = 0
    experts_per_token: int = 0
    fp8_arithmetic: bool = False
    """True if the matrix products run in FP8 on this device."""
    kv_bytes: float
    """On each GPU, for each token of a sequence, in the layers that attend to all of it."""
    window_kv_bytes: float = 0
    """The same in the layers with a sliding window, which read at most `window` tokens."""
    window: int = 0
    kv_cache_tokens: int
    """The tokens that the cache holds, over all sequences."""
    max_sequences: int
    """The server's `max_num_seqs`."""
    state_bytes: int = 0
    """On each GPU, for each sequence, the state of the linear-attention layers."""
