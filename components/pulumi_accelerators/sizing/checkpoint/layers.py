"""The shapes of a model's layers, and the parameters in them."""

from dataclasses import dataclass

from pulumi_accelerators.sizing.checkpoint.architectures import Kind
from pulumi_accelerators.sizing.checkpoint.config import BY_HAND, Config, TextConfig, config_error

_WINDOWED = ("sliding_attention", "chunked_attention")


@dataclass(frozen=True, kw_only=True)
class Attention:
    kv_heads: int
    head_size: int
    latent_size: int = 0
    parameters: int
    """Of one layer."""
    replicated_parameters: int = 0


@dataclass(frozen=True, kw_only=True)
class Mlps:
    """The parameters are those of all layers."""

    width: int
    dense_parameters: int
    shared_parameters: int = 0
    expert_width: int = 0
    expert_parameters: int = 0
    router_parameters: int = 0


def attention_of(config: Config, assumptions: list[str]) -> Attention:
    text = config.text
    hidden, heads = text.hidden_size, text.num_attention_heads
    if text.kv_lora_rank:
        return _latent_attention(text)
    size = text.head_dim or hidden // heads
    kv_heads = 1 if text.multi_query and not text.new_decoder_architecture else text.num_key_value_heads
    if not kv_heads and config.architecture.kind is Kind.DECODER and config.architecture.mlp_matrices == 3:
        assumptions.append("The config has no num_key_value_heads, so every head has keys of its own.")
    kv_heads = kv_heads or heads
    if not size or heads % kv_heads:
        raise config_error(
            f"the model's config.json has {heads} heads, {kv_heads} key-value heads and a hidden size of"
            f" {hidden}, which do not go together. Use the model's own config.json"
        )
    parameters = hidden * size * ((3 if config.architecture.gated_attention else 2) * heads + 2 * kv_heads)
    if config.architecture.kind is Kind.SPEECH:
        parameters *= 2  # Each layer attends to the audio as well.
    return Attention(kv_heads=kv_heads, head_size=size, parameters=parameters)


def _latent_attention(text: TextConfig) -> Attention:
    hidden, heads = text.hidden_size, text.num_attention_heads
    query_size = text.qk_nope_head_dim + text.qk_rope_head_dim
    latent = text.kv_lora_rank + text.qk_rope_head_dim
    down = hidden * (latent + text.q_lora_rank)
    up = (text.q_lora_rank or hidden) * query_size + text.kv_lora_rank * (
        text.qk_nope_head_dim + text.v_head_dim
    )
    return Attention(
        kv_heads=1,
        head_size=query_size,
        latent_size=latent,
        parameters=down + heads * (up + text.v_head_dim * hidden),
        replicated_parameters=down,
    )


def linear_attention_of(text: TextConfig) -> tuple[int, int]:
    """The parameters of one linear-attention layer, and the bytes of its state for one sequence."""
    keys = text.linear_num_key_heads * text.linear_key_head_dim
    values = text.linear_num_value_heads * text.linear_value_head_dim
    convolution = (2 * keys + values) * text.linear_conv_kernel_dim
    parameters = text.hidden_size * (2 * keys + 3 * values + 2 * text.linear_num_value_heads) + convolution
    # The recurrent state is kept in float32.
    return parameters, 4 * values * text.linear_key_head_dim + 2 * convolution


def layer_kinds(config: Config) -> tuple[int, int]:
    """The number of layers with a sliding window, and of those with linear attention."""
    text, architecture = config.text, config.architecture
    layers = text.num_hidden_layers
    if architecture.kind is not Kind.DECODER:
        return 0, 0
    if kinds := text.layer_types[:layers]:
        known = {"full_attention", *_WINDOWED, *(["linear_attention"] * architecture.linear_attention)}
        if unknown := set(kinds) - known:
            raise config_error(
                f"layers of the type {min(unknown)[:80]!r} in {config.model_type} cannot be sized. {BY_HAND}"
            )
        windowed, linear = sum(kind in _WINDOWED for kind in kinds), kinds.count("linear_attention")
    else:
        pattern = text.sliding_window_pattern
        every = (len(pattern) if isinstance(pattern, str) else pattern) or architecture.full_attention_every
        partial = layers - layers // every if every else max(0, layers - text.max_window_layers)
        windowed, linear = (0, partial) if architecture.linear_attention else (partial, 0)
    if linear == layers:
        raise config_error(f"a {config.model_type} model with no attention layer cannot be sized. {BY_HAND}")
    in_use = text.use_sliding_window
    if not text.sliding_window or not (not architecture.window_is_optional if in_use is None else in_use):
        windowed = 0
    return windowed, linear


def mlps_of(config: Config) -> Mlps:
    text = config.text
    layers, per_width = text.num_hidden_layers, config.architecture.mlp_matrices * text.hidden_size
    # Four times the hidden size is what the architectures with a plain MLP mean by giving no width.
    width = text.intermediate_size_mlp or text.intermediate_size or 4 * text.hidden_size
    if not text.num_experts:
        return Mlps(width=width, dense_parameters=layers * per_width * width)
    if not 0 < text.num_experts_per_tok <= text.num_experts:
        raise config_error(
            f"the model's config.json has {text.num_experts} experts, and num_experts_per_tok is"
            f" {text.num_experts_per_tok}. Use the model's own config.json"
        )
    dense = set(text.mlp_only_layers)
    sparse = sum(
        layer not in dense and (layer + 1) % text.decoder_sparse_step == 0
        for layer in range(text.first_k_dense_replace, layers)
    )
    expert_width = text.moe_intermediate_size or text.intermediate_size
    shared_width = (
        text.n_shared_experts * expert_width
        or text.shared_expert_intermediate_size
        or config.architecture.shared_experts * expert_width
    )
    return Mlps(
        width=max(width if sparse < layers else 0, shared_width),
        dense_parameters=(layers - sparse) * per_width * width,
        shared_parameters=sparse * per_width * shared_width,
        expert_width=expert_width,
        expert_parameters=sparse * text.num_experts * per_width * expert_width,
        router_parameters=sparse * text.num_experts * text.hidden_size,
    )
