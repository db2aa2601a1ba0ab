"""What tokens cost in vLLM's KV cache."""

import math
from dataclasses import dataclass

from pulumi_accelerators.sizing.facts import ModelFacts

BLOCK_TOKENS = 16


@dataclass(frozen=True)
class CacheCosts:
    """Bytes on each GPU."""

    layer: int
    """For one token in one layer."""
    full_layers: int
    window_layers: int
    """These two include vLLM's padding."""
    window: int
    state: int
    """For one sequence."""

    def tokens_in(self, pool: int, context: int) -> int:
        """The size of a cache as vLLM logs it, which counts every token in every layer."""
        token = self.layer * (self.full_layers + self.window_layers) + self.state / _in_blocks(context)
        return int(max(0, pool) / token) // BLOCK_TOKENS * BLOCK_TOKENS

    def of_request(self, tokens: int, batch_tokens: int) -> int:
        """A sliding layer keeps its window, and the part of a prompt that is being read."""
        tokens = _in_blocks(tokens)
        windowed = min(tokens, _in_blocks(self.window + batch_tokens))
        return self.layer * (self.full_layers * tokens + self.window_layers * windowed) + self.state


def cache_costs(facts: ModelFacts, fp8: bool, gpus: int) -> CacheCosts:
    elements = facts.latent_size or 2 * max(1, facts.kv_heads // gpus) * facts.head_size
    windowed = facts.window_layers
    full = facts.layers - windowed - facts.linear_layers
    if full and windowed:
        # vLLM puts the layers of each kind into groups of one size, and pads the last group.
        fewer, more = sorted((full, windowed))
        group = more if more < 1.5 * fewer else fewer
        full, windowed = (math.ceil(count / group) * group for count in (full, windowed))
    # A sequence holds a linear layer's state twice while it moves to a new block.
    state = facts.state_bytes * (2 if facts.linear_layers else 1) // gpus
    return CacheCosts(elements * (1 if fp8 else 2), full, windowed, facts.window, state)


def _in_blocks(tokens: int) -> int:
    return math.ceil(tokens / BLOCK_TOKENS) * BLOCK_TOKENS
