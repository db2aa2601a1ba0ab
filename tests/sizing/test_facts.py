import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.sizing.checkpoint import facts_from
from pulumi_accelerators.sizing.checkpoint.architectures import ARCHITECTURES, MULTIMODAL
from pulumi_accelerators.sizing.checkpoint.config import TextConfig
from pulumi_accelerators.sizing.facts import ModelFacts
from tests.support import models
from tests.support.models import LLAMA_8B, TINY, config, quantized, tensor, tiny_tensors
from tests.support.programs import ROOT

GPT2 = {"model_type": "gpt2", "n_layer": 12, "n_embd": 768, "n_head": 12, "n_positions": 1024}
GPT2 |= {"vocab_size": 50_257, "n_inner": None}
QWEN_VL = models.QWEN_7B | {
    "model_type": "qwen2_5_vl",
    "vision_config": {"depth": 32, "hidden_size": 1280, "intermediate_size": 3420},
}
MAVERICK = config("llama4_text", 48, 5120, 40, 8, 8192, 202_048, intermediate_size_mlp=16_384) | {
    "num_local_experts": 128,
    "num_experts_per_tok": 1,
    "interleave_moe_layer_step": 2,
}


def compressed(weights, activations=None, **more):
    group = {"weights": weights, "input_activations": activations}
    return {"quant_method": "compressed-tensors", "config_groups": {"group_0": group}, **more}


@pytest.mark.parametrize(
    ("model", "billions"),
    [
        (LLAMA_8B, 8.03),
        (models.QWEN_7B, 7.62),
        (models.QWEN_MOE, 30.5),
        (models.MIXTRAL, 46.7),
        (models.DEEPSEEK, 671),
        (models.GPT_OSS, 20.9),
        (models.GEMMA_4B, 4.3),
        (models.QWEN_LINEAR, 26.9),
        (QWEN_VL, 8.29),
        (MAVERICK, 400),
        (GPT2, 0.124),
        (models.BERT, 0.109),
        (models.WHISPER, 0.242),
    ],
    ids=lambda value: value["model_type"] if isinstance(value, dict) else "",
)
def test_a_config_alone_gives_the_published_number_of_parameters(model, billions):
    assert facts_from(model).parameters == pytest.approx(billions * 1e9, rel=0.005)


@pytest.mark.parametrize(
    ("stated", "kind", "bytes_each"),
    [
        ({"quant_method": "fp8", "weight_block_size": [128, 128]}, "fp8", 1),
        ({"quant_method": "fbgemm_fp8"}, "fp8", 1),
        ({"quant_method": "AWQ", "bits": 4, "group_size": 32}, "awq", 0.578),
        ({"quant_method": "gptq", "bits": 8, "group_size": -1}, "gptq", 1),
        ({"quant_method": "modelopt", "quant_algo": "FP8"}, "fp8", 1),
        ({"quantization": {"quant_algo": "NVFP4", "group_size": 16}}, "nvfp4", 0.5625),
        (compressed({"num_bits": 8, "type": "float"}, {"num_bits": 8}), "fp8", 1),
        (compressed({"num_bits": 8, "type": "int", "group_size": None}, {"num_bits": 8}), "int8", 1),
        (compressed({"num_bits": 4, "type": "int", "group_size": 128}), "gptq", 0.516),
        (compressed({"num_bits": 4, "type": "float", "group_size": 16}), "nvfp4", 0.5625),
    ],
)
def test_quantization_shrinks_the_layers_and_not_the_embeddings(stated, kind, bytes_each):
    facts = facts_from(LLAMA_8B | {"quantization_config": stated})
    assert facts.quantization == kind
    assert facts.dense_bytes / facts.dense_parameters == pytest.approx(bytes_each, abs=0.001)
    assert facts.embedding_bytes == facts.head_bytes == 2 * 4096 * 128_256


@pytest.mark.parametrize(
    ("skipped", "layers"),
    [
        (["re:.*self_attn.*"], 32),
        (["model.layers.0.self_attn*", "model.layers.31.self_attn.o_proj"], 2),
        (["lm_head", "re:.*mlp.gate$", "vision_tower.layers.1.self_attn.out_proj"], 0),
    ],
)
def test_attention_that_a_checkpoint_skips_stays_at_16_bits(skipped, layers):
    extra = facts_from(quantized(LLAMA_8B, "fp8", ignore=skipped)).dense_bytes
    extra -= facts_from(quantized(LLAMA_8B, "fp8")).dense_bytes
    assert extra == layers * 2 * 4096 * 128 * (32 + 8)


def test_mxfp4_applies_to_the_experts_alone():
    facts = facts_from(models.GPT_OSS)
    assert facts.dense_bytes == 2 * facts.dense_parameters
    assert facts.expert_bytes == facts.expert_parameters * 17 // 32


@pytest.mark.parametrize(
    ("model", "window_layers"),
    [
        (models.QWEN_7B, 0),
        (models.QWEN_7B | {"use_sliding_window": True, "max_window_layers": 20}, 8),
        (models.QWEN_7B | {"model_type": "mistral"}, 28),
        (models.GEMMA_4B, 29),
        (models.GPT_OSS, 12),
        (models.GPT_OSS | {"layer_types": ["sliding_attention"] * 3 + ["full_attention"] * 21}, 3),
        (MAVERICK | {"attention_chunk_size": 8192}, 36),
    ],
)
def test_sliding_layers_follow_the_architecture(model, window_layers):
    assert facts_from(model).window_layers == window_layers


@pytest.mark.parametrize(
    ("model", "positions"),
    [
        (LLAMA_8B | {"rope_scaling": {"rope_type": "llama3", "factor": 8}}, 131_072),
        (LLAMA_8B | {"rope_scaling": {"type": "linear", "factor": 2}}, 262_144),
        (models.GEMMA_4B, 131_072),
        (models.BERT | {"model_type": "xlm-roberta", "max_position_embeddings": 514}, 512),
        (LLAMA_8B | {"max_position_embeddings": None}, None),
    ],
)
def test_the_longest_sequence_is_the_one_that_vllm_allows(model, positions):
    assert facts_from(model).max_positions == positions


@pytest.mark.parametrize(
    ("model", "name", "task"),
    [
        (LLAMA_8B, None, "generate"),
        (GPT2, "GPT2LMHeadModel", "generate"),
        (models.QWEN_7B, "Qwen2Model", "embed"),
        (models.BERT, "BertModel", "embed"),
        (models.BERT, None, "encode"),
        (models.BERT, "BertForSequenceClassification", "rerank"),
        (models.WHISPER, "WhisperForConditionalGeneration", "speech"),
    ],
)
def test_the_task_comes_from_the_class(model, name, task):
    assert facts_from(model | {"architectures": name and [name]}).task == task


def test_the_class_stands_in_for_a_missing_model_type():
    assert facts_from(LLAMA_8B | {"model_type": None, "architectures": ["LlamaForCausalLM"]}) == facts_from(
        LLAMA_8B
    )


def test_tensors_win_over_the_config():
    extra = tensor("model.layers.1.mlp.bias", 5000)
    facts = facts_from(TINY, [*tiny_tensors(), extra, tensor("visual.blocks.0.weight", 300)])
    assert (facts.dense_bytes, facts.tower_bytes) == (163_840 + 10_000, 600)
    assert facts.from_tensors
    assert facts.assumptions == ()


def test_float32_is_downloaded_whole_and_loaded_at_16_bits():
    facts = facts_from(TINY, tiny_tensors("F32"))
    assert (facts.dense_bytes, facts.embedding_bytes, facts.checkpoint_bytes) == (163_840, 128_000, 839_680)


def test_what_vllm_does_not_load_is_not_counted():
    unloaded = [
        *tiny_tensors(),
        tensor("h.0.attn.bias", 1024, 1024, dtype="U8"),
        tensor("model.layers.0.self_attn.rotary_emb.inv_freq", 8),
        tensor("model.layers.2.mlp.weight", 384, 64),
        tensor("mtp.layers.0.mlp.weight", 384, 64),
        tensor("tok_embeddings.weight", 1000, 64),
        tensor("layers.0.attention.wq.weight", 64, 64),
    ]
    facts = facts_from(TINY | {"tie_word_embeddings": True}, tiny_tensors() + unloaded)
    assert (facts.dense_bytes, facts.embedding_bytes, facts.head_bytes) == (163_840, 128_000, 0)


def test_routed_experts_are_told_from_shared_ones():
    model = TINY | {"model_type": "mixtral", "num_local_experts": 2, "num_experts_per_tok": 1}
    experts = [tensor(f"model.layers.0.mlp.{name}.weight", 4000) for name in ("experts.0", "shared_experts")]
    assert facts_from(model, tiny_tensors() + experts).expert_bytes == 8000


@pytest.mark.parametrize(
    ("model", "said"),
    [
        (LLAMA_8B, "worked out from the config"),
        (LLAMA_8B | {"tie_word_embeddings": None}, "no tie_word_embeddings"),
        (LLAMA_8B | {"num_key_value_heads": None}, "no num_key_value_heads"),
        (quantized(LLAMA_8B, "awq"), "128 is assumed"),
        (models.GEMMA_4B, "head_dim 256"),
        (models.GEMMA_4B | {"vision_config": None}, "that of the published gemma3"),
        (QWEN_VL | {"vision_config": None}, "vision tower, so it is not counted"),
        (models.QWEN_LINEAR, "not validated"),
    ],
)
def test_each_guess_is_said(model, said):
    assert said in " ".join(facts_from(model).assumptions)


@pytest.mark.parametrize(
    ("model", "tensors", "said"),
    [
        (TINY | {"model_type": "mamba"}, None, "'mamba' cannot be sized. State gpu_memory or gpus"),
        ({"model_type": "llava", "text_config": TINY | {"model_type": "jamba"}}, None, "'jamba'"),
        (TINY | {"layer_types": ["mamba", "full_attention"]}, None, "layers of the type 'mamba'"),
        (quantized(TINY, "bitsandbytes"), None, "quantization 'bitsandbytes'"),
        ({}, None, "no model_type"),
        (TINY | {"hidden_size": None}, None, "hidden_size is required"),
        (TINY | {"intermediate_size": None}, None, "no intermediate_size"),
        (TINY | {"num_hidden_layers": 10**9}, None, "num_hidden_layers should be less"),
        (TINY | {"num_key_value_heads": 3}, None, "do not go together"),
        (TINY | {"model_type": "mixtral"}, None, "no num_experts"),
        (TINY, tiny_tensors()[:3], "Complete the checkpoint"),
        (TINY, tiny_tensors("I32"), "does not say how"),
    ],
)
def test_what_cannot_be_sized_is_refused_by_name(model, tensors, said):
    with pytest.raises(IntentError, match=said) as caught:
        facts_from(model, tensors)
    assert caught.value.problems[0].place == ("name",)


@given(
    st.sampled_from(
        [LLAMA_8B, models.DEEPSEEK, models.GEMMA_4B, models.QWEN_LINEAR, models.WHISPER, QWEN_VL]
    ),
    st.dictionaries(
        st.sampled_from([*TextConfig.model_fields, "text_config", "vision_config", "quantization_config"]),
        st.sampled_from([None, 0, 1, -1, 7, 10**9, 10**40, 0.5, float("nan"), True, "", "x", [], [0], {}]),
        max_size=3,
    ),
)
def test_a_damaged_config_is_refused_or_gives_facts_that_can_be_stored(model, damage):
    with contextlib.suppress(IntentError):
        facts = facts_from(model | damage)
        assert facts.dense_bytes > 0
        assert ModelFacts.model_validate_json(facts.model_dump_json(exclude_defaults=True)) == facts


@pytest.mark.parametrize("name", ["/home/me/model", "./out/model", "out/run/7", "model", "../model"])
def test_a_path_in_name_or_path_is_not_kept(name):
    assert name not in facts_from(TINY | {"_name_or_path": name}).model_dump_json()


def test_the_manual_lists_every_architecture():
    page = (ROOT / "docs/models.md").read_text()
    assert [name for name in (*ARCHITECTURES, *MULTIMODAL) if f"`{name}`" not in page] == []
