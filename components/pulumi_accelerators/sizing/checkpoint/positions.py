"""The longest sequence that vLLM allows a model, and the table of rotary positions that it builds for it."""

from pulumi_accelerators.sizing.checkpoint.config import Config, Rope

_ALREADY_SCALED = ("default", "llama3", "longrope", "mrope", "su")


def max_positions(config: Config) -> int | None:
    stated = config.text.max_position_embeddings - config.architecture.unusable_positions
    if stated <= 0:
        return None
    # Gemma 3 states a limit that its rotary scaling is already part of.
    if config.architecture.learned_positions or config.model_type.startswith("gemma3"):
        return stated
    return max(stated, _scaled_positions(config))


def rotary_bytes(config: Config, head_size: int) -> int:
    text = config.text
    if config.architecture.learned_positions:
        return 0
    rows = max(text.max_position_embeddings, _scaled_positions(config))
    if config.model_type.startswith("gemma3") and rows > text.max_position_embeddings:
        rows += text.max_position_embeddings  # The sliding layers have a table that is not scaled.
    return int(2 * rows * (text.qk_rope_head_dim or head_size * _rope(config).partial_rotary_factor))


def _rope(config: Config) -> Rope:
    rope = config.text.rope_scaling or Rope()
    return rope.full_attention or rope


def _scaled_positions(config: Config) -> int:
    rope, stated = _rope(config), config.text.max_position_embeddings
    if rope.rope_type in _ALREADY_SCALED:
        return stated
    original = rope.original_max_position_embeddings if "yarn" in rope.rope_type else 0
    return int((original or stated) * rope.factor)
