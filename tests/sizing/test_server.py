import pytest

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.serving import ServedModel
from pulumi_accelerators.sizing.checkpoint import facts_from
from pulumi_accelerators.sizing.device import Device
from pulumi_accelerators.sizing.memory import fit, settings_for
from pulumi_accelerators.sizing.server import (
    arguments,
    merged_arguments,
    merged_variables,
    takes_arguments,
    variables,
)
from tests.support import models

GPUS = Catalog().gpus
OURS = ["a/b", "--revision", "c0", "--tensor-parallel-size", "2"]
LMI = "763104351884.dkr.ecr.us-east-1.amazonaws.com/djl-inference:0.36.0-lmi20.0.0-cu128"
MODULE = "python3 -m vllm.entrypoints.openai.api_server"


def sized(config=models.LLAMA_8B, gpu="l4", count=2, **stated):
    facts = facts_from(config).model_copy(update={"revision": "c0"})
    settings = settings_for(facts, ServedModel(name="x", **stated))
    return facts, settings, fit(facts, settings, Device(gpu, GPUS[gpu], count=count))


def test_the_arguments_state_all_that_the_estimate_assumed():
    assert " ".join(arguments(*sized(quantization="fp8", kv_cache="fp8", memory_utilization=0.85))) == (
        "meta-llama/Llama-3.1-8B --revision c0 --tensor-parallel-size 2 --max-model-len 8192"
        " --max-num-seqs 256 --max-num-batched-tokens 2048 --gpu-memory-utilization 0.85"
        " --quantization fp8 --kv-cache-dtype fp8"
    )


def test_a_checkpoint_speaks_for_its_own_format():
    words = arguments(*sized(models.quantized(models.LLAMA_8B, "awq"), "t4", quantization="awq"))
    assert "--quantization" not in words
    assert words[-2:] == ["--dtype", "float16"]


def test_a_config_with_no_id_names_no_model():
    facts, settings, found = sized(models.TINY)
    assert arguments(facts, settings, found)[0].startswith("--")
    assert "your own command must name the model" in settings.assumptions[-1]


def test_an_encoder_keeps_its_own_limit_unless_one_is_stated():
    assert "--max-model-len" not in arguments(*sized(models.BERT))
    assert "--max-model-len" in arguments(*sized(models.BERT, context=512))


@pytest.mark.parametrize(
    ("users", "merged"),
    [
        ("", "a/b --revision c0 --tensor-parallel-size 2"),
        ("--port 80", "a/b --revision c0 --tensor-parallel-size 2 --port 80"),
        ("-tp 4", "a/b --revision c0 -tp 4"),
        ("-tp=4 --revision main", "a/b -tp=4 --revision main"),
        ("--tensor_parallel_size=4", "a/b --revision c0 --tensor_parallel_size=4"),
        ("--tensor-parallel 4", "a/b --revision c0 --tensor-parallel-size 2 --tensor-parallel 4"),
        ("a/b -tp 4", "a/b --revision c0 -tp 4"),
        ("/models/mine", "/models/mine --tensor-parallel-size 2"),
        ("--model=x/y", "--tensor-parallel-size 2 --model=x/y"),
        ("vllm serve -tp 4", "vllm serve a/b --revision c0 -tp 4"),
        ("/opt/bin/vllm serve x/y --port 80", "/opt/bin/vllm serve x/y --tensor-parallel-size 2 --port 80"),
        ("uv run vllm serve a/b -tp 4", "uv run vllm serve a/b --revision c0 -tp 4"),
        (f"{MODULE} -tp 4", f"{MODULE} --model a/b --revision c0 -tp 4"),
        (f"{MODULE} --model a/b -tp 4", f"{MODULE} --revision c0 --model a/b -tp 4"),
    ],
)
def test_the_users_arguments_win(users, merged):
    assert merged_arguments(OURS, users.split()) == merged.split()
    assert merged_arguments(OURS, merged.split()) == merged.split()


@pytest.mark.parametrize(
    "users",
    [
        ["bash", "-c", "vllm serve a/b"],
        ["-c", "vllm serve a/b"],
        ["vllm serve a/b"],
        ["./start.sh"],
        ["tritonserver", "--model-repository=/m"],
        ["/usr/local/bin/start", "--port", "80"],
        ["python", "-m", "sglang.launch_server"],
        ["vllm", "bench", "serve"],
        ["vllm", "serve", "--config", "server.yaml"],
    ],
)
def test_a_command_that_cannot_take_arguments_is_left_alone(users):
    assert not takes_arguments(users)
    assert merged_arguments(OURS, users) == users


@pytest.mark.parametrize("image", [None, "example.com/vllm:0.19.0-gpu-sagemaker", "example.com/djl/mine:1"])
def test_aws_vllm_container_gets_a_variable_for_each_flag(image):
    words = ["--model", *arguments(*sized(quantization="fp8"))]
    flags = {
        "--" + name.removeprefix("SM_VLLM_").lower().replace("_", "-"): value
        for name, value in variables(arguments(*sized(quantization="fp8")), image).items()
    }
    assert flags == dict(zip(words[::2], words[1::2], strict=True))


def test_lmi_gets_its_own_names():
    assert variables(arguments(*sized(quantization="fp8", kv_cache="fp8")), LMI) == {
        "HF_MODEL_ID": "meta-llama/Llama-3.1-8B",
        "OPTION_REVISION": "c0",
        "OPTION_TENSOR_PARALLEL_DEGREE": "2",
        "OPTION_MAX_MODEL_LEN": "8192",
        "OPTION_MAX_ROLLING_BATCH_SIZE": "256",
        "OPTION_MAX_ROLLING_BATCH_PREFILL_TOKENS": "2048",
        "OPTION_GPU_MEMORY_UTILIZATION": "0.9",
        "OPTION_QUANTIZE": "fp8",
        "OPTION_KV_CACHE_DTYPE": "fp8",
    }


def test_the_users_variables_win_under_any_name():
    ours = variables(arguments(*sized()), LMI)
    merged = merged_variables(ours, {"TENSOR_PARALLEL_DEGREE": "max", "OPTION_MAX_MODEL_LEN": "99"})
    assert set(ours) - set(merged) == {"OPTION_TENSOR_PARALLEL_DEGREE"}
    assert merged["OPTION_MAX_MODEL_LEN"] == "99"


@pytest.mark.parametrize(("users", "mounted"), [({"HF_MODEL_ID": "x/y"}, False), ({}, True)])
def test_the_users_weights_replace_our_model_and_revision(users, mounted):
    ours = variables(arguments(*sized()), None)
    merged = merged_variables(ours, users, has_model_data=mounted)
    assert set(ours) - set(merged) == {"SM_VLLM_MODEL", "SM_VLLM_REVISION"}


@pytest.mark.parametrize(("hub_id", "is_loaded"), [("a/Llama-8B", False), ("a/Llama-8B-AWQ", True)])
def test_a_quantized_config_does_not_load_the_model_that_it_was_made_from(hub_id, is_loaded):
    facts = facts_from(models.quantized(models.LLAMA_8B, "awq") | {"_name_or_path": hub_id})
    assert settings_for(facts, ServedModel(name="x")).hub_id == (hub_id if is_loaded else None)
