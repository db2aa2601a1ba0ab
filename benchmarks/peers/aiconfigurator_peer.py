"""Asks aiconfigurator about a sample of the measured runs, and prints its answers as CSV.

It is no dependency of ours, so this file runs in an environment of its own:

    python -m venv PEER && PEER/bin/pip install aiconfigurator==0.12.0
    PEER/bin/python benchmarks/peers/aiconfigurator_peer.py THROUGHPUT_CSV > answers.csv
    python -m benchmarks.peers.aiconfigurator_table answers.csv
"""

import argparse
import csv
import logging
import random
import sys
import time
from pathlib import Path

# The models of 2B parameters and up whose configs it ships, and the GPUs that it has vLLM timings for.
MODELS = {
    "meta-llama/Llama-3.1-8B": "meta-llama/Meta-Llama-3.1-8B",
    "meta-llama/Llama-3.1-70B": "nvidia/Llama-3.1-70B-Instruct-FP8",
    "openai/gpt-oss-120b": "openai/gpt-oss-120b",
}
SYSTEMS = {
    "a100-80gb": "a100_sxm",
    "b200": "b200_sxm",
    "h100": "h100_sxm",
    "h200": "h200_sxm",
    "l40s": "l40s",
}


def answer(row: dict[str, str]) -> dict[str, object]:
    from aiconfigurator.cli.api import cli_estimate

    concurrency, gpus = float(row["concurrency"]), int(row["tp"])
    batch = max(round(concurrency), 1)
    started = time.process_time()
    try:
        estimate = cli_estimate(
            MODELS[row["arch"]],
            SYSTEMS[row["gpu"]],
            backend_name="vllm",
            isl=int(row["input_tokens"]),
            osl=int(row["output_tokens"]),
            batch_size=batch,
            tp_size=gpus,
            **({"moe_tp_size": gpus, "moe_ep_size": 1} if row["precision"] == "mxfp4" else {}),
        )
    except Exception as error:
        return {"refusal": f"{type(error).__name__}: {error}".splitlines()[0][:120]}
    return {
        # It takes whole batches, and a measured concurrency is an average.
        "requests_s": estimate.seq_per_second * concurrency / batch,
        "tpot_ms": estimate.tpot,
        "ttft_ms": estimate.ttft,
        "cpu_seconds": time.process_time() - started,
    }


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("measurements", type=Path)
    parser.add_argument("--rows", type=int, default=60, help="One estimate takes seconds.")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    with args.measurements.open(encoding="utf-8", newline="") as file:
        first_positions: dict[tuple[str, ...], tuple[int, dict[str, str]]] = {}
        for position, row in enumerate(csv.DictReader(file)):
            if row["arch"] in MODELS and row["gpu"] in SYSTEMS:
                first_positions.setdefault(tuple(row.values()), (position, row))
    output = csv.DictWriter(
        sys.stdout, ["position", "requests_s", "tpot_ms", "ttft_ms", "cpu_seconds", "refusal"]
    )
    output.writeheader()
    for position, row in random.Random(args.seed).sample(list(first_positions.values()), args.rows):
        output.writerow({"position": position} | answer(row))
        sys.stdout.flush()


if __name__ == "__main__":
    main()
