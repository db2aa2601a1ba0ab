import pytest
from hypothesis import given
from hypothesis import strategies as st

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.intent.quantities import GIB, MIB
from pulumi_accelerators.intent.serving import ServedModel
from pulumi_accelerators.sizing.checkpoint import facts_from
from pulumi_accelerators.sizing.device import Device
from pulumi_accelerators.sizing.memory import (
    Fit,
    Misfit,
    disk_bytes,
    fit,
    host_cpus,
    host_memory,
    least_memory,
    settings_for,
)
from pulumi_accelerators.sizing.overhead import FITTED
from tests.support import models
from tests.support.models import LLAMA_8B, LLAMA_70B, quantized
from tests.support.programs import outside_file

GPUS = Catalog().gpus


def settings(config, **stated):
    return settings_for(facts_from(config), ServedModel(name="x", **stated))


def on(config, gpu, count=1, partition=None, **stated):
    return fit(facts_from(config), settings(config, **stated), Device(gpu, GPUS[gpu], partition, count))


def test_the_defaults_are_listed_and_let_an_8b_model_fit_an_l4():
    found = settings(LLAMA_8B, output_tokens=100)
    assert (found.context, found.input_tokens, found.time_per_token) == (8192, 1000, 0.1)
    assert found.defaulted == ("context", "input_tokens", "time_per_token", "memory_utilization")
    assert found.assumptions[0].startswith("These defaults are used: context 8,192, input_tokens 1,000")
    assert isinstance(on(LLAMA_8B, "l4"), Fit)


def test_a_default_context_makes_room_for_long_requests():
    assert settings(LLAMA_8B, input_tokens=10_000, output_tokens=1000).context == 32_768
    assert settings(LLAMA_8B, input_tokens=100_000).context == 131_072


@pytest.mark.parametrize("stated", [{}, {"input_tokens": 511}, {"output_tokens": 511}])
def test_default_token_counts_fit_a_short_context(stated):
    found = settings(LLAMA_8B, context=512, **stated)
    assert found.input_tokens + found.output_tokens == 512


@pytest.mark.parametrize(
    ("config", "stated", "field", "said"),
    [
        (LLAMA_8B, {"context": 200_000}, "context", "at most 131,072"),
        (LLAMA_8B, {"context": 99, "input_tokens": 90, "output_tokens": 10}, "input_tokens", "raise context"),
        (LLAMA_8B, {"output_tokens": 131_072}, "output_tokens", "the model's limit"),
        (LLAMA_8B, {"memory_utilization": 0}, "memory_utilization", "above 0"),
        (quantized(LLAMA_8B, "awq"), {"quantization": "fp8"}, "quantization", "is in awq"),
        (models.GPT_OSS, {"quantization": "none"}, "quantization", "is in mxfp4"),
    ],
)
def test_a_contradiction_names_its_field(config, stated, field, said):
    with pytest.raises(IntentError, match=said) as caught:
        settings(config, **stated)
    assert [problem.place for problem in caught.value.problems] == [(field,)]


def test_a_real_checkpoint_converts_to_fp8_only():
    facts = facts_from(models.TINY, models.tiny_tensors())
    assert settings_for(facts, ServedModel(name="x", quantization="fp8")).quantizes_at_start
    with pytest.raises(IntentError, match="converts only to fp8"):
        settings_for(facts, ServedModel(name="x", quantization="awq"))


def test_a_config_alone_is_sized_in_any_format_but_its_own_checkpoint_is_not_served():
    assert settings(LLAMA_8B, quantization="awq").hub_id is None
    assert on(LLAMA_8B, "l4", quantization="awq").weights == pytest.approx(
        on(quantized(LLAMA_8B, "awq"), "l4").weights, rel=0.001
    )


def test_the_cache_is_what_weights_and_overhead_leave():
    found = on(LLAMA_8B, "h100", memory_utilization=0.8)
    assert found.budget == int(0.8 * GPUS["h100"].usable)
    assert found.weights == 2 * 8_030_261_248 + 2 * 131_072 * 128
    assert 0 <= found.kv_cache_bytes // (128 * 1024) - found.kv_cache_tokens < 16


@pytest.mark.parametrize(
    ("config", "count", "stated", "token_bytes"),
    [
        (LLAMA_8B, 2, {}, 65_536),
        (LLAMA_8B, 1, {"kv_cache": "fp8"}, 65_536),
        (LLAMA_8B, 1, {"quantization": "fp8"}, 131_072),
        (quantized(LLAMA_8B, "modelopt", quant_algo="FP8", kv_cache_quant_algo="FP8"), 1, {}, 65_536),
        (models.QWEN_MOE, 8, {}, 48 * 512),
        (quantized(models.DEEPSEEK, "fp8"), 8, {}, 61 * 576 * 2),
        (models.GEMMA_4B, 1, {}, 35 * 4096),
    ],
    ids=["split", "fp8", "fp8-weights", "checkpoint's-fp8", "copied-heads", "latent", "padded-groups"],
)
def test_what_a_token_costs(config, count, stated, token_bytes):
    found = on(config, "h200", count, **stated)
    assert found.kv_cache_bytes / found.kv_cache_tokens == pytest.approx(token_bytes, rel=0.001)


def test_a_sliding_window_lets_a_request_be_longer_than_the_logged_cache():
    assert on(models.GEMMA_4B, "l4", context=131_072).kv_cache_tokens < 131_072


def test_linear_attention_caches_a_state_for_each_sequence():
    found = on(models.QWEN_LINEAR, "h100")
    assert found.footprint.kv_bytes == 16 * 4096
    assert 0 < found.max_sequences * found.footprint.state_bytes < found.kv_cache_bytes


@pytest.mark.parametrize(
    ("config", "place", "stated", "said", "has_weights"),
    [
        (LLAMA_8B, ("t4",), {}, "16GB of weights", True),
        (LLAMA_8B, ("l4",), {"context": 131_072}, "of cache for 131,072 tokens", True),
        (LLAMA_8B, ("h100", 3), {}, "32 attention heads", False),
        (models.QWEN_7B, ("h100", 7), {}, "4 key-value heads", False),
        (models.config("qwen3", 40, 5120, 40, 40, 17_400, 151_936), ("h100", 5), {}, "vocabulary", False),
        (quantized(models.QWEN_MOE, "fp8", weight_block_size=[128, 128]), ("h100", 4), {}, "blocks", False),
        (LLAMA_8B, ("h100", 2, "3g.40gb"), {}, "MIG slices", False),
        (models.TINY, ("v100",), {}, "7.0, and vLLM needs 7.5", True),
        (models.GEMMA_4B, ("t4",), {}, "unstable in float16", True),
        (models.GPT_OSS, ("t4", 2), {}, "mxfp4 needs 8.0", True),
        (models.TINY, ("t4",), {"kv_cache": "fp8"}, "fp8 KV cache", True),
        (quantized(LLAMA_8B, "modelopt", quant_algo="FP8"), ("a10g",), {}, "needs 8.9", True),
        (LLAMA_8B, ("mi300x",), {}, "no compute_capability", True),
    ],
)
def test_a_misfit_says_why(config, place, stated, said, has_weights):
    found = on(config, *place, **stated)
    assert said in found.reason
    assert (found.weights is not None) == has_weights


def test_the_margin_decides_the_fit_and_leaves_the_estimate_alone():
    tokens = on(LLAMA_8B, "l4").kv_cache_tokens
    tight = on(LLAMA_8B, "l4", context=tokens - 100)
    assert isinstance(tight, Misfit)
    assert tight.kv_cache_tokens == tokens


def test_a_t4_is_told_to_use_float16():
    assert on(LLAMA_8B, "t4", 2).dtype == "float16"
    assert on(LLAMA_8B, "l4").dtype is None


def test_the_batch_suits_the_gpu_and_its_cache():
    limits = [on(models.TINY, gpu) for gpu in ("l4", "a100-80gb", "h100")]
    assert [(f.max_sequences, f.max_batch_tokens) for f in limits] == [(256, 2048), (256, 2048), (1024, 8192)]
    assert on(LLAMA_8B, "l4").max_sequences == 32


def test_a_small_slice_keeps_room_for_the_cuda_context():
    assert on(models.BERT, "a100-40gb", 1, "1g.5gb").utilization == 0.78
    assert on(models.BERT, "a100-40gb").utilization == 0.9


def test_the_footprint_holds_what_a_step_reads():
    footprint = on(models.QWEN_MOE, "h100").footprint
    assert footprint.active_parameters == pytest.approx(3.04e9, rel=0.01)
    assert footprint.expert_bytes == 2 * 48 * 128 * 3 * 2048 * 768
    assert [on(LLAMA_8B, gpu, quantization="fp8").footprint.fp8_arithmetic for gpu in ("l4", "a10g")] == [
        True,
        False,
    ]


@pytest.mark.parametrize("config", [models.BERT, models.WHISPER])
def test_a_model_that_does_not_generate_gets_memory_only(config):
    found = on(config, "t4")
    assert (found.footprint, found.kv_cache_tokens) == (None, None)
    assert 2 * GIB < least_memory(facts_from(config), settings(config)) < 2.5 * GIB


@given(
    st.sampled_from([models.TINY, LLAMA_8B, LLAMA_70B, models.GEMMA_4B, models.QWEN_MOE, models.GPT_OSS]),
    st.integers(16, 131_072),
    st.sampled_from([None, 0.5, 0.95]),
    st.integers(0, 100 * GIB),
)
def test_least_memory_is_where_a_model_starts_to_fit(config, context, utilization, more):
    facts, chosen = facts_from(config), settings(config, context=context, memory_utilization=utilization)
    least = least_memory(facts, chosen)

    def fits(memory):
        gpu = GPUS["h100"].model_copy(update={"usable_memory": memory})
        return isinstance(fit(facts, chosen, Device("h100", gpu)), Fit)

    assert fits(least)
    assert fits(least + more)
    assert not fits(least - 2 * MIB)


def test_an_8b_model_fits_the_smallest_hosts_of_an_l4():
    facts = facts_from(LLAMA_8B)
    assert (host_memory(facts, settings(LLAMA_8B), 1), host_cpus(1)) == (8 * GIB, 2)
    assert (host_memory(facts, settings(LLAMA_8B), 4), host_cpus(4)) == (23 * GIB, 6)
    assert disk_bytes(facts) == pytest.approx(56e9, rel=0.01)


@pytest.fixture
def benchmark_module():
    outside_file("sizing/vllm-startup.csv")
    from benchmarks import sizing_memory

    return sizing_memory


def test_the_shipped_constants_are_the_fitted_ones(benchmark_module):
    assert benchmark_module.fitted() == FITTED


def test_weights_and_llm_d_caches_meet_their_targets(benchmark_module):
    verdicts = {row[0]: row[-1] for row in benchmark_module.rows()}
    assert verdicts["Weights"] == verdicts["KV tokens, llm-d's runs"] == "met"
