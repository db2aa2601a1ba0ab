"""A config.json as typed values, under one name for each of the keys that architectures spell differently."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, model_validator

from pulumi_accelerators.intent.errors import IntentError, Problem
from pulumi_accelerators.intent.model import Count, fold, problems_in
from pulumi_accelerators.sizing.checkpoint.architectures import (
    ARCHITECTURES,
    MULTIMODAL,
    Architecture,
    Multimodal,
)

BY_HAND = "State gpu_memory or gpus, and throughput if there is a load, in place of model"
MAX_LAYERS = 10_000

Size = Annotated[Count, Field(ge=0, le=10**9)]
Positive = Annotated[Count, Field(ge=1, le=10**9)]
Layers = Annotated[Count, Field(ge=1, le=MAX_LAYERS)]
S = TypeVar("S", bound="Section")


def config_error(message: str) -> IntentError:
    return IntentError([Problem(("name",), message)])


def spelled(*names: str, default: object = ...) -> Any:
    return Field(default, validation_alias=AliasChoices(*names))


class Section(BaseModel):
    """A mapping in config.json. Unknown keys are ignored, and `null` stands for the default."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, defer_build=True, protected_namespaces=(), loc_by_alias=False
    )

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: object) -> object:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, Mapping) else data


def parse_section(section: type[S], data: object, *place: str) -> S:
    try:
        return section.model_validate(data)
    except ValidationError as error:
        found = "; ".join(f"{p.under(*place).field} {p.message}".strip() for p in problems_in(error)[:5])
    raise config_error(f"the model's config.json cannot be sized: {found}. Use the model's own config.json")


class Rope(Section):
    rope_type: str = spelled("rope_type", "type", default="default")
    factor: float = Field(1, gt=0, le=10**6)
    original_max_position_embeddings: Size = 0
    partial_rotary_factor: float = Field(1, ge=0, le=1)
    full_attention: "Rope | None" = None


class TextConfig(Section):
    num_hidden_layers: Layers = spelled(
        "decoder_layers", "num_hidden_layers", "n_layer", "n_layers", "num_layers"
    )
    hidden_size: Positive = spelled("hidden_size", "n_embd", "n_embed", "d_model", "dim")
    num_attention_heads: Positive = spelled(
        "num_attention_heads", "n_head", "n_heads", "decoder_attention_heads"
    )
    vocab_size: Positive = spelled("vocab_size", "padded_vocab_size")
    num_key_value_heads: Size = spelled(
        "num_key_value_heads", "num_kv_heads", "n_head_kv", "multi_query_group_num", default=0
    )
    multi_query: bool = False
    new_decoder_architecture: bool = False
    head_dim: Size = spelled("head_dim", "kv_channels", default=0)
    intermediate_size: Size = spelled(
        "intermediate_size",
        "n_inner",
        "ffn_dim",
        "ffn_hidden_size",
        "hidden_dim",
        "decoder_ffn_dim",
        default=0,
    )
    max_position_embeddings: Size = spelled(
        "max_position_embeddings", "n_positions", "seq_length", "max_target_positions", default=0
    )
    tie_word_embeddings: bool | None = None
    rope_scaling: Rope | None = spelled("rope_scaling", "rope_parameters", default=None)

    layer_types: tuple[str, ...] = ()
    sliding_window: Size = spelled("sliding_window", "attention_chunk_size", default=0)
    use_sliding_window: bool | None = None
    max_window_layers: Size = 0
    sliding_window_pattern: Size | str = spelled(
        "sliding_window_pattern", "full_attention_interval", default=0
    )

    num_experts: Size = spelled("num_experts", "num_local_experts", "n_routed_experts", default=0)
    num_experts_per_tok: Size = spelled("num_experts_per_tok", "experts_per_token", default=0)
    moe_intermediate_size: Size = 0
    intermediate_size_mlp: Size = 0
    n_shared_experts: Size = spelled("n_shared_experts", "num_shared_experts", default=0)
    shared_expert_intermediate_size: Size = spelled(
        "shared_expert_intermediate_size", "shared_intermediate_size", default=0
    )
    first_k_dense_replace: Size = 0
    mlp_only_layers: tuple[Size, ...] = ()
    decoder_sparse_step: Positive = spelled(
        "decoder_sparse_step", "interleave_moe_layer_step", "moe_layer_freq", default=1
    )

    kv_lora_rank: Size = 0
    q_lora_rank: Size = 0
    qk_rope_head_dim: Size = 0
    qk_nope_head_dim: Size = 0
    v_head_dim: Size = 0

    linear_num_key_heads: Size = 0
    linear_num_value_heads: Size = 0
    linear_key_head_dim: Size = 0
    linear_value_head_dim: Size = 0
    linear_conv_kernel_dim: Size = 0

    encoder_layers: Size = 0
    encoder_ffn_dim: Size = 0
    max_source_positions: Size = 0


class VisionConfig(Section):
    layers: Size = spelled("num_hidden_layers", "depth", "vt_num_hidden_layers", default=0)
    width: Size = spelled("embed_dim", "hidden_size", "vt_hidden_size", default=0)
    intermediate_size: Size = spelled("intermediate_size", "vt_intermediate_size", default=0)
    image_size: Size | tuple[Size, Size] = 0
    patch_size: Positive | tuple[Positive, Positive] = 14
    deepstack_visual_indexes: tuple[Size, ...] = ()


class _Header(Section):
    model_type: str = ""
    architectures: tuple[str, ...] = ()
    dtype: str = spelled("dtype", "torch_dtype", default="")
    name_or_path: str = spelled("_name_or_path", default="")


@dataclass(frozen=True)
class Config:
    model_type: str
    architecture: Architecture
    multimodal: Multimodal | None
    classes: tuple[str, ...]
    dtype: str
    name_or_path: str
    text: TextConfig
    vision: VisionConfig | None


def text_part(config: Mapping[str, object]) -> Mapping[str, object] | None:
    """The language model's section of a multimodal config."""
    sections = (config.get("text_config"), config.get("llm_config"))
    return next((section for section in sections if isinstance(section, Mapping)), None)


def parse_config(config: Mapping[str, object], assumptions: list[str]) -> Config:
    header = parse_section(_Header, config)
    model_type = header.model_type.lower() or _type_of_class(header.architectures)
    multimodal = MULTIMODAL.get(model_type)
    nested = text_part(config) if multimodal else None
    inner = parse_section(_Header, nested or {}, "text_config")
    text_type = model_type
    if multimodal:
        named = inner.model_type.lower()
        text_type = named if named and not named.startswith(model_type) else multimodal.text
    architecture = ARCHITECTURES.get(text_type)
    if architecture is None:
        known_as = f" ({header.architectures[0][:80]})" if header.architectures else ""
        raise config_error(f"the architecture {text_type[:80]!r}{known_as} cannot be sized. {BY_HAND}")

    if header.architectures and _type_of_class(header.architectures) not in (*ARCHITECTURES, *MULTIMODAL):
        assumptions.append(
            f"The class {header.architectures[0][:80]} is not known, so it is sized as a plain {model_type}."
        )
    if config.get("vision_config") and not multimodal:
        assumptions.append(f"The config's vision_config is not counted, since {model_type} has no such part.")

    stated = dict(nested or config)
    if stated.get("tie_word_embeddings") is None:
        stated["tie_word_embeddings"] = config.get("tie_word_embeddings")
    defaults = {**architecture.defaults, **(architecture.nested_defaults if nested else {})}
    missing = {key: value for key, value in defaults.items() if not _states(stated, key)}
    if missing:
        values = ", ".join(f"{key} {str(value).lower()}" for key, value in missing.items())
        assumptions.append(
            f"The config leaves out keys that are given the defaults of {text_type}: {values}."
        )
    vision = config.get("vision_config") if multimodal else None
    if multimodal and multimodal.defaults and vision is None:
        assumptions.append(f"The config has no vision_config, so that of the published {model_type} is used.")
        vision = multimodal.defaults["vision_config"]
        stated = {**multimodal.defaults, **stated}
    text = parse_section(TextConfig, stated | missing, *(("text_config",) if nested else ()))
    needs = list(architecture.needs)
    if architecture.mlp_matrices == 3 and not text.moe_intermediate_size:
        needs.append("intermediate_size")
    if absent := [key for key in needs if not getattr(text, key)]:
        raise config_error(
            f"the config.json of this {text_type} model has no {' or '.join(absent)}."
            " Use the model's own config.json"
        )
    return Config(
        model_type=model_type,
        architecture=architecture,
        multimodal=multimodal,
        classes=header.architectures,
        dtype=(header.dtype or inner.dtype).removeprefix("torch."),
        name_or_path=header.name_or_path,
        text=text,
        vision=None if vision is None else parse_section(VisionConfig, vision, "vision_config"),
    )


def _states(section: Mapping[str, object], key: str) -> bool:
    alias = TextConfig.model_fields[key].validation_alias
    spellings = alias.choices if isinstance(alias, AliasChoices) else [key]
    return any(section.get(str(spelling)) is not None for spelling in spellings)


@functools.cache
def _types_by_folded_name() -> dict[str, str]:
    return {fold(name): name for name in (*ARCHITECTURES, *MULTIMODAL)}


def _type_of_class(classes: tuple[str, ...]) -> str:
    if not classes:
        raise config_error(
            "the model's config.json has no model_type, so its architecture is not known."
            " Use a config.json in the format of Transformers"
        )
    stem = re.sub(r"(For[A-Z].*|LMHeadModel|Model)$", "", classes[0][:200])
    if stem == "Gemma3" and classes[0].endswith("CausalLM"):
        return "gemma3_text"
    return _types_by_folded_name().get(fold(stem), stem)
