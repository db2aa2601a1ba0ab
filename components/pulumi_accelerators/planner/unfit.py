"""Why a sized workload cannot use some hardware."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Unfit:
    reason: str
    """A whole sentence."""
    weights: int | None = None
    kv_cache_tokens: int | None = None
    fits_in_memory: bool = False
    """True if the model would start there, and only its speed is too low or is not known."""
