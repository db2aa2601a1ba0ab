"""Puts a checkpoint's facts together."""

from collections.abc import Iterable, Mapping
from dataclasses import astuple

from pulumi_accelerators.intent.quantities import about
from pulumi_accelerators.intent.serving import Quantization
from pulumi_accelerators.sizing.checkpoint.architectures import Kind
from pulumi_accelerators.sizing.checkpoint.config import BY_HAND, Config, config_error, parse_config
from pulumi_accelerators.sizing.checkpoint.layers import (
    Mlps,
    attention_of,
    layer_kinds,
    linear_attention_of,
    mlps_of,
)
from pulumi_accelerators.sizing.checkpoint.positions import max_positions, rotary_bytes
from pulumi_accelerators.sizing.checkpoint.quantization import (
    ATTENTION,
    DENSE_MLP,
    SHARED_EXPERTS,
    Storage,
    storage_of,
)
from pulumi_accelerators.sizing.checkpoint.tensors import Parts, Tensor, distinct, is_packed, loaded_parts
from pulumi_accelerators.sizing.checkpoint.towers import tower_of
from pulumi_accelerators.sizing.facts import ModelFacts, Task, is_hub_id


def facts_from(
    config: Mapping[str, object], tensors: Iterable[Tensor] | None = None, *, pooled: bool = False
) -> ModelFacts:
    """The facts of a parsed config.json. The sizes of `tensors` win over those that the config implies.

    `pooled` says that Sentence Transformers wraps the model, which makes an embedding model of any other.
    Raises `IntentError`, at the place `name`, for a model that cannot be sized.
    """
    assumptions: list[str] = []
    parsed = parse_config(config, assumptions)
    storage = storage_of(config, assumptions)
    text, architecture = parsed.text, parsed.architecture
    layers, hidden = text.num_hidden_layers, text.hidden_size
    task = _task(parsed, pooled)
    attention, mlps, tower = attention_of(parsed, assumptions), mlps_of(parsed), tower_of(parsed)
    window_layers, linear_layers = layer_kinds(parsed)
    linear_parameters, linear_state = linear_attention_of(text)
    attention_parameters = (layers - linear_layers) * attention.parameters + linear_layers * linear_parameters
    norms = (2 * layers + 1) * hidden
    dense = attention_parameters + mlps.dense_parameters + mlps.shared_parameters + mlps.router_parameters
    with_head = task is Task.GENERATE and not _is_tied(parsed, assumptions)
    positions = text.max_position_embeddings if architecture.learned_positions else 0
    parts = Parts(
        dense=_dense_bytes(storage, attention_parameters, mlps, layers) + 2 * norms,
        experts=int(mlps.expert_parameters * storage.bytes_per_parameter),
        embedding=2 * hidden * (text.vocab_size + positions),
        head=2 * hidden * text.vocab_size * with_head,
        tower=2 * tower.parameters,
    )
    checkpoint_bytes = sum(astuple(parts)) * (2 if parsed.dtype == "float32" else 1)

    if stored := distinct(tensors or ()):
        found = loaded_parts(stored, layers=layers, with_head=with_head, speech=task is Task.SPEECH)
        _check_tensors(stored, found, parts, storage)
        parts, checkpoint_bytes = found, sum(tensor.bytes for tensor in stored)
    else:
        assumptions.append("No safetensors headers were read, so the weights are worked out from the config.")
        if parsed.multimodal and not tower.parameters:
            assumptions.append("The config does not give the size of the vision tower, so it is not counted.")
    if linear_layers:
        assumptions.append("The cache of linear-attention layers is an estimate that is not validated.")
    if not architecture.in_vllm:
        assumptions.append(f"vLLM does not list {parsed.model_type}, so the model may need another server.")
    audio_cache = 4 * layers * hidden * text.max_source_positions

    return ModelFacts(
        architecture=parsed.model_type,
        task=task,
        hub_id=parsed.name_or_path if is_hub_id(parsed.name_or_path) else None,
        from_tensors=bool(stored),
        float16=parsed.dtype == "float16",
        needs_bfloat16=architecture.needs_bfloat16,
        has_cache=architecture.kind is not Kind.ENCODER,
        layers=layers,
        hidden=hidden,
        heads=text.num_attention_heads,
        kv_heads=attention.kv_heads,
        head_size=attention.head_size,
        latent_size=attention.latent_size,
        vocabulary=text.vocab_size,
        max_positions=max_positions(parsed),
        window=text.sliding_window if window_layers else 0,
        window_layers=window_layers,
        linear_layers=linear_layers,
        state_bytes=linear_layers * linear_state + audio_cache,
        mlp_width=mlps.width,
        experts=text.num_experts,
        experts_per_token=text.num_experts_per_tok if text.num_experts else 0,
        expert_width=mlps.expert_width,
        quantization=storage.quantization,
        quantization_block=storage.block,
        fp8_activations=storage.fp8_activations,
        fp8_cache=storage.fp8_cache,
        min_compute_capability=storage.min_compute_capability,
        dense_parameters=dense + norms,
        expert_parameters=mlps.expert_parameters,
        replicated_parameters=layers * attention.replicated_parameters + mlps.router_parameters + norms,
        dense_bytes=parts.dense,
        expert_bytes=parts.experts,
        embedding_bytes=parts.embedding,
        head_bytes=parts.head,
        tower_bytes=parts.tower,
        tower_activation_bytes=tower.activation_bytes,
        rotary_bytes=rotary_bytes(parsed, attention.head_size),
        checkpoint_bytes=checkpoint_bytes,
        assumptions=tuple(assumptions),
    )


def _task(config: Config, pooled: bool) -> Task:
    name = config.classes[0] if config.classes else ""
    if config.architecture.kind is Kind.SPEECH:
        return Task.SPEECH
    if name.endswith(("ForSequenceClassification", "RewardModel")):
        return Task.RERANK
    if pooled or (name.endswith("Model") and not name.endswith(("LMHeadModel", "ChatModel", "GLMModel"))):
        return Task.EMBED
    if config.architecture.kind is Kind.ENCODER or name.endswith("ForTokenClassification"):
        return Task.ENCODE
    return Task.GENERATE


def _is_tied(config: Config, assumptions: list[str]) -> bool:
    if config.text.tie_word_embeddings is not None:
        return config.text.tie_word_embeddings
    tied = config.architecture.tied
    assumptions.append(
        f"The config has no tie_word_embeddings, so it is {str(tied).lower()}, as usual for"
        f" {config.model_type}."
    )
    return tied


def _dense_bytes(storage: Storage, attention: int, mlps: Mlps, layers: int) -> int:
    if storage.quantization is Quantization.MXFP4 and mlps.expert_parameters:
        storage = Storage()  # MXFP4 is applied to the routed experts alone.
    return (
        storage.bytes_of(attention, ATTENTION, layers)
        + storage.bytes_of(mlps.dense_parameters, DENSE_MLP, layers)
        + storage.bytes_of(mlps.shared_parameters, SHARED_EXPERTS, layers)
        + 2 * mlps.router_parameters
    )


def _check_tensors(tensors: list[Tensor], found: Parts, expected: Parts, storage: Storage) -> None:
    if storage.quantization is Quantization.NONE and is_packed(tensors):
        raise config_error(
            f"the model's tensors are quantized, and its config.json does not say how. {BY_HAND}"
        )
    in_layers, implied = found.dense + found.experts, expected.dense + expected.experts
    if in_layers < implied / 2:
        raise config_error(
            f"the model's safetensors files hold {about(in_layers)} of layers, and its config.json describes"
            f" {about(implied)}. Complete the checkpoint, or name its config.json to size from that alone"
        )
