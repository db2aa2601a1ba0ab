"""llm-d-planner's memory estimates beside ours, on the logs of `benchmarks.sizing_memory`.

    python -m venv PEER && PEER/bin/pip install 'llm-d-planner[estimation]==0.3.3'
    python -m benchmarks.peers.llm_d_planner PEER/bin/python

The peer's Python runs this same file with `--answer`, so each half imports only what its side has installed.
"""

import json
import os
import subprocess
import sys
import time

ROUNDS = 20
_CLASSES = {
    "deepseek_v2": "DeepseekV2ForCausalLM",
    "gemma2": "Gemma2ForCausalLM",
    "gemma3": "Gemma3ForConditionalGeneration",
    "gpt_oss": "GptOssForCausalLM",
    "llama": "LlamaForCausalLM",
    "qwen2": "Qwen2ForCausalLM",
    "qwen3_moe": "Qwen3MoeForCausalLM",
}
"""The peer looks up its measured activations by these names."""


def answer() -> None:
    from types import SimpleNamespace

    started = time.perf_counter()
    from planner import capacity_planner as peer

    import_seconds = time.perf_counter() - started
    questions = json.load(sys.stdin)
    # The peer reads tensor sizes from Hugging Face, where several of these models are gated. It is given the
    # checkpoint's bytes instead, as so many 16-bit values.
    sizes = {question["name"]: {"BF16": question["bytes"] // 2} for question in questions}
    peer.model_params_by_dtype = lambda name, hf_token=None: sizes[name]

    def estimate(question: dict) -> tuple[float, int]:
        name, config, gpus = question["name"], SimpleNamespace(**question["config"]), question["gpus"]
        # Its `total_kv_cache_blocks` counts the GPUs twice, so the tokens come from the bytes of the cache.
        cache = peer.allocatable_kv_cache_memory(
            name, config, question["gib"], question["utilization"], gpus, max_model_len=question["context"]
        )
        token = peer.KVCacheDetail(name, config).per_token_memory_bytes
        # The peer has no setting for an FP8 cache, so its count is doubled for it.
        tokens = int(cache * 2**30 / token) * (2 if question["fp8_cache"] else 1)
        return peer.per_gpu_model_memory_required(name, config, tp=gpus) * 2**30, tokens

    started = time.perf_counter()
    for _ in range(ROUNDS):
        estimates = [estimate(question) for question in questions]
    seconds = (time.perf_counter() - started) / ROUNDS / len(questions)
    json.dump({"estimates": estimates, "seconds": seconds, "import_seconds": import_seconds}, sys.stdout)


def compare(python: str) -> None:
    from benchmarks import sizing_memory
    from benchmarks.sizing_data import config_of
    from benchmarks.table import show
    from pulumi_accelerators.sizing.memory import settings_for

    ours = sizing_memory.held_out()
    logs = [log for log, _ in ours]
    questions = []
    for log in logs:
        settings = settings_for(log.facts, log.model)
        config = config_of(log.architecture, "none")
        config |= {"architectures": [_CLASSES[log.facts.architecture]], "torch_dtype": "bfloat16"}
        questions.append(
            {
                "name": f"{log.architecture} {log.facts.quantization}",
                "config": config,
                "bytes": log.facts.checkpoint_bytes,
                "context": settings.context,
                "gib": log.device.memory / 2**30,
                "utilization": settings.utilization or 0.9,
                "gpus": log.device.count,
                "fp8_cache": settings.fp8_cache,
            }
        )
    done = subprocess.run(
        [python, "-I", __file__, "--answer"],
        input=json.dumps(questions),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        env={**os.environ, "HF_HUB_OFFLINE": "1"},
    )
    theirs = json.loads(done.stdout)
    our_errors = sizing_memory.errors((log, each.weights, each.kv_cache_tokens) for log, each in ours)
    their_errors = sizing_memory.errors(
        (log, *each) for log, each in zip(logs, theirs["estimates"], strict=True)
    )
    started = time.perf_counter()
    for log in logs * ROUNDS:
        log.estimate()
    seconds = (time.perf_counter() - started) / ROUNDS / len(logs)

    rows = []
    for key, (title, *_) in sizing_memory.MEASURES.items():
        both = (our_errors[key], their_errors[key])
        cells = [" / ".join(f"{value:.1%}" for value in sizing_memory.summary(each)) for each in both]
        nearer = sum(peer < own for own, peer in zip(*both, strict=True))
        rows.append((title, *cells, f"{nearer} of {len(both[0])}"))
    rows.append(("One estimate", f"{seconds * 1e6:.0f} µs", f"{theirs['seconds'] * 1e6:.0f} µs", ""))
    show(("Median / 90th percentile / worst", "Ours", "llm-d-planner", "Logs where it is nearer"), rows)
    print(f"Importing llm-d-planner took {theirs['import_seconds']:.1f} s.")


if __name__ == "__main__":
    if sys.argv[1:] == ["--answer"]:
        answer()
    elif len(sys.argv) == 2:
        compare(sys.argv[1])
    else:
        raise SystemExit(__doc__)
