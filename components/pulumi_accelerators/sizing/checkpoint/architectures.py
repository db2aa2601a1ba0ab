"""The architectures that can be sized, by `model_type`, and what their configs leave unsaid."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto


class Kind(Enum):
    DECODER = auto()
    ENCODER = auto()
    SPEECH = auto()


@dataclass(frozen=True)
class Architecture:
    kind: Kind = Kind.DECODER
    mlp_matrices: int = 3
    """Three in a gated MLP, and two in a plain one."""
    tied: bool = False
    """Whether the output layer is the embeddings, if the config does not say."""
    learned_positions: bool = False
    unusable_positions: int = 0
    full_attention_every: int = 0
    """If the config lists no layer types, every n-th layer attends to the whole sequence."""
    window_is_optional: bool = False
    """True if `sliding_window` counts only with `use_sliding_window`."""
    linear_attention: bool = False
    gated_attention: bool = False
    shared_experts: int = 0
    needs_bfloat16: bool = False
    in_vllm: bool = True
    needs: tuple[str, ...] = ()
    """Keys that a config of this architecture must have, beyond those that all must have."""
    defaults: Mapping[str, int | bool] = field(default_factory=dict)
    """The values that Transformers gives to keys which a config leaves out."""
    nested_defaults: Mapping[str, int] = field(default_factory=dict)
    """The same for the main dimensions, which only a multimodal model's `text_config` leaves out."""


@dataclass(frozen=True)
class Multimodal:
    text: str
    """The architecture of its language model, if `text_config` does not name one."""
    mlp_matrices: int = 2
    """In a layer of its vision tower."""
    merged_patches: int = 1
    """The patches that become one token."""
    largest_image: int = 0
    """In tokens, if images keep their own resolution."""
    defaults: Mapping[str, object] = field(default_factory=dict)
    """What every published model of this type has, for a config that was cut down to its text part."""


_GATED = Architecture()
_TIED = Architecture(tied=True)
_PLAIN = Architecture(mlp_matrices=2)
_GPT2 = Architecture(mlp_matrices=2, tied=True, learned_positions=True)
_QWEN = Architecture(window_is_optional=True)
_EXPERTS = ("num_experts", "num_experts_per_tok")
_MOE = Architecture(needs=_EXPERTS)
_QWEN_MOE = replace(_QWEN, needs=(*_EXPERTS, "moe_intermediate_size"))
_LATENT = Architecture(defaults={"qk_rope_head_dim": 64, "qk_nope_head_dim": 128, "v_head_dim": 128})
_LATENT_MOE = replace(_LATENT, needs=(*_EXPERTS, "moe_intermediate_size", "kv_lora_rank"))
_LINEAR = Architecture(
    linear_attention=True,
    gated_attention=True,
    full_attention_every=4,
    defaults={
        "head_dim": 256,
        "linear_num_key_heads": 16,
        "linear_num_value_heads": 32,
        "linear_key_head_dim": 128,
        "linear_value_head_dim": 128,
        "linear_conv_kernel_dim": 4,
    },
)
_BERT = Architecture(Kind.ENCODER, mlp_matrices=2, learned_positions=True)
_ROBERTA = replace(_BERT, unusable_positions=2)
_GATED_ENCODER = Architecture(Kind.ENCODER)
_7B = {"num_hidden_layers": 32, "hidden_size": 4096, "num_attention_heads": 32, "vocab_size": 32_000}

ARCHITECTURES: Mapping[str, Architecture] = {
    # Dense
    "apertus": _PLAIN,
    "arcee": _PLAIN,
    "bloom": replace(_PLAIN, tied=True),
    "chatglm": _GATED,
    "cohere": _TIED,
    "cohere2": replace(_TIED, full_attention_every=4),
    "ernie4_5": replace(_TIED, defaults={"head_dim": 128}),
    "exaone": _GATED,
    "exaone4": Architecture(full_attention_every=4),
    "falcon": replace(_PLAIN, tied=True, defaults={"multi_query": True}),
    "gemma": replace(_TIED, defaults={"head_dim": 256}),
    "gemma2": replace(
        _TIED,
        full_attention_every=2,
        needs_bfloat16=True,
        defaults={"head_dim": 256, "num_key_value_heads": 4, "sliding_window": 4096},
    ),
    "gemma3_text": replace(
        _TIED,
        full_attention_every=6,
        needs_bfloat16=True,
        defaults={
            "head_dim": 256,
            "num_key_value_heads": 4,
            "sliding_window": 4096,
            "max_position_embeddings": 131_072,
        },
        nested_defaults={"num_attention_heads": 8, "vocab_size": 262_208},
    ),
    "glm": Architecture(defaults={"head_dim": 128}),
    "glm4": Architecture(needs_bfloat16=True, defaults={"head_dim": 128}),
    "gpt2": _GPT2,
    "gpt_bigcode": replace(_GPT2, defaults={"multi_query": True}),
    "gpt_neox": _PLAIN,
    "gptj": _PLAIN,
    "granite": _GATED,
    "internlm2": _GATED,
    "internlm3": _GATED,
    "llama": Architecture(nested_defaults={**_7B, "intermediate_size": 11_008}),
    "mimo": _QWEN,
    "minicpm": _TIED,
    "ministral": _GATED,
    "ministral3": _GATED,
    "mistral": Architecture(
        defaults={"num_key_value_heads": 8}, nested_defaults={**_7B, "intermediate_size": 14_336}
    ),
    "nemotron": _PLAIN,
    "olmo": _GATED,
    "olmo2": _GATED,
    "olmo3": Architecture(full_attention_every=4),
    "opt": _GPT2,
    "phi": _PLAIN,
    "phi3": _GATED,
    "qwen2": _QWEN,
    "qwen3": replace(_QWEN, defaults={"head_dim": 128}),
    "seed_oss": Architecture(defaults={"head_dim": 128}),
    "smollm3": replace(_QWEN, tied=True),
    "stablelm": _GATED,
    "starcoder2": replace(_PLAIN, tied=True),
    # Mixtures of experts
    "deepseek": _MOE,
    "glm4_moe": _MOE,
    "gpt_oss": replace(_MOE, full_attention_every=2, defaults={"head_dim": 64, "sliding_window": 128}),
    "granitemoe": _MOE,
    "llama4_text": replace(_MOE, full_attention_every=4, shared_experts=1),
    "minimax_m2": _MOE,
    "mixtral": _MOE,
    "olmoe": _MOE,
    "phimoe": _MOE,
    "qwen2_moe": replace(_QWEN_MOE, defaults={"shared_expert_intermediate_size": 5632}),
    "qwen3_moe": _QWEN_MOE,
    # Latent attention
    "deepseek_v2": _LATENT_MOE,
    "deepseek_v3": _LATENT_MOE,
    "glm4_moe_lite": _LATENT_MOE,
    "kimi_k2": _LATENT_MOE,
    # Linear attention in most layers
    "qwen3_5_moe_text": replace(_LINEAR, needs=_QWEN_MOE.needs, shared_experts=1),
    "qwen3_5_text": _LINEAR,
    "qwen3_next": replace(_LINEAR, needs=_QWEN_MOE.needs, shared_experts=1),
    # Memory only
    "bert": _BERT,
    "camembert": replace(_ROBERTA, in_vllm=False),
    "deberta-v2": replace(_BERT, in_vllm=False),
    "distilbert": replace(_BERT, in_vllm=False),
    "electra": replace(_BERT, in_vllm=False),
    "gte": _GATED_ENCODER,
    "modernbert": _GATED_ENCODER,
    "mpnet": replace(_ROBERTA, in_vllm=False),
    "new": _GATED_ENCODER,
    "nomic_bert": _GATED_ENCODER,
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "whisper": replace(_GPT2, kind=Kind.SPEECH, defaults={"max_source_positions": 1500}),
}

_SIGLIP = {
    "num_hidden_layers": 27,
    "hidden_size": 1152,
    "intermediate_size": 4304,
    "image_size": 896,
    "patch_size": 14,
}

MULTIMODAL: Mapping[str, Multimodal] = {
    "aya_vision": Multimodal("cohere2", merged_patches=4),
    "gemma3": Multimodal(
        "gemma3_text",
        defaults={"vision_config": _SIGLIP, "rope_scaling": {"rope_type": "linear", "factor": 8}},
    ),
    "idefics3": Multimodal("llama"),
    "internvl": Multimodal("qwen2", merged_patches=4),
    "internvl_chat": Multimodal("qwen2", merged_patches=4),
    "kimi_k25": Multimodal("kimi_k2", merged_patches=4, largest_image=4096),
    "kimi_vl": Multimodal("deepseek_v3", merged_patches=4, largest_image=1024),
    "llama4": Multimodal("llama4_text", merged_patches=4),
    "llava": Multimodal("llama"),
    "llava_next": Multimodal("llama"),
    "llava_onevision": Multimodal("qwen2"),
    "mistral3": Multimodal("mistral", mlp_matrices=3, merged_patches=4),
    "paligemma": Multimodal("gemma"),
    "qwen2_5_vl": Multimodal("qwen2", mlp_matrices=3, merged_patches=4, largest_image=16_384),
    "qwen2_vl": Multimodal("qwen2", merged_patches=4, largest_image=16_384),
    "qwen3_5": Multimodal("qwen3_5_text", merged_patches=4, largest_image=16_384),
    "qwen3_5_moe": Multimodal("qwen3_5_moe_text", merged_patches=4, largest_image=16_384),
    "qwen3_vl": Multimodal("qwen3", merged_patches=4, largest_image=16_384),
    "qwen3_vl_moe": Multimodal("qwen3_moe", merged_patches=4, largest_image=16_384),
    "smolvlm": Multimodal("llama"),
}
