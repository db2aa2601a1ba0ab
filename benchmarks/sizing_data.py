"""Other people's measurements of vLLM, from the folder in ACCELERATORS_TEST_DATA, and their models' facts."""

import csv
import functools
import os
from pathlib import Path

from pulumi_accelerators.sizing.checkpoint import facts_from
from pulumi_accelerators.sizing.facts import ModelFacts

_KEYS = {
    "layers": "num_hidden_layers",
    "hidden": "hidden_size",
    "heads": "num_attention_heads",
    "kv_heads": "num_key_value_heads",
    "head_dim": "head_dim",
    "intermediate": "intermediate_size",
    "vocab": "vocab_size",
    "max_positions": "max_position_embeddings",
    "sliding_window": "sliding_window",
    "experts": "num_experts",
    "experts_per_token": "num_experts_per_tok",
    "moe_intermediate": "moe_intermediate_size",
    "shared_experts": "n_shared_experts",
    "dense_layers": "first_k_dense_replace",
    "kv_lora_rank": "kv_lora_rank",
    "q_lora_rank": "q_lora_rank",
    "qk_rope_head_dim": "qk_rope_head_dim",
    "qk_nope_head_dim": "qk_nope_head_dim",
    "v_head_dim": "v_head_dim",
}
# Some rows of models.csv have no model_type, and do not say that their embeddings are tied.
_TYPES = {"Llama": "llama", "gemma-2": "gemma2", "gemma-3": "gemma3", "Qwen2.5": "qwen2"}
_TIED = ("meta-llama/Llama-3.2-3B", "Qwen/Qwen2.5-0.5B")
_METHODS = {"w8a8-int8": "int8", "gptq-int4": "gptq", "awq-int4": "awq", "bf16": "", "fp16": "", "none": ""}


@functools.cache
def table(name: str) -> tuple[dict[str, str], ...]:
    """The rows of a file such as `vllm-startup.csv`."""
    path = Path(os.environ.get("ACCELERATORS_TEST_DATA", ""), "sizing", name)
    if not path.is_file():
        raise SystemExit(f"ACCELERATORS_TEST_DATA does not name a folder that holds sizing/{name}")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return tuple(csv.DictReader(file))


def config_of(model: str, quantization: str | None = None) -> dict[str, object]:
    """A config.json for a row of models.csv. A `quantization`, as the tables spell it, replaces the row's."""
    row = next(row for row in table("models.csv") if row["model"] == model)
    config: dict[str, object] = {key: int(row[column]) for column, key in _KEYS.items() if row[column]}
    config["model_type"] = row["model_type"] or next(kind for part, kind in _TYPES.items() if part in model)
    if row["tied"] or model in _TIED:
        config["tie_word_embeddings"] = row["tied"] != "False"
    if method := _METHODS.get(quantization, quantization) if quantization else row["quant_method"]:
        config["quantization_config"] = {"quant_method": method}
    return config


@functools.cache
def facts_of(model: str, quantization: str | None = None) -> ModelFacts:
    return facts_from(config_of(model, quantization))
