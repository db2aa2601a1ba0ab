"""Sets the answers that `aiconfigurator_peer.py` printed beside ours, on the runs that it answered."""

import argparse
import csv
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.peers.aiconfigurator_peer import MODELS, SYSTEMS
from benchmarks.sizing_speed import errors_of, spread
from benchmarks.speed_runs import measured_runs
from benchmarks.table import Row, show
from scripts.fit_speed import by_model, holding_out

HEADER = ("Measure", "Cases", "Ours, with the model held out", "aiconfigurator")
_FIGURES = {
    "Throughput": ("requests", "requests_s", 1),
    "Time per token": ("time_per_token", "tpot_ms", 1000),
    "Time to first token": ("time_to_first_token", "ttft_ms", 1000),
}


def rows(path: Path) -> Iterator[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        asked = list(csv.DictReader(file))
    answers = {int(row["position"]): row for row in asked if not row["refusal"]}
    runs = measured_runs()
    fits, large = holding_out(runs, by_model), [run for run in runs if run.is_large]
    covered = sum(run.model in MODELS and run.device.name in SYSTEMS for run in large)
    yield "Runs whose model and GPU it knows", str(len(large)), str(len(large)), str(covered)
    yield "Sampled runs that it answers", str(len(asked)), str(len(asked)), str(len(answers))
    sample = [run for run in large if run.position in answers]
    parts = [(name, name, sample) for name in _FIGURES]
    parts[1:1] = [(f"- {model}", "Throughput", [r for r in sample if r.model == model]) for model in MODELS]
    for label, name, part in parts:
        figure, column, scale = _FIGURES[name]
        theirs = [float(answers[run.position][column]) / scale / getattr(run, figure) - 1 for run in part]
        cells = (
            "{:.1%} / {:.1%}".format(*spread(errors)) for errors in (errors_of(part, fits, figure), theirs)
        )
        yield label, str(len(part)), *cells
    started = time.process_time()
    errors_of(sample * 100, fits)
    ours = (time.process_time() - started) / len(sample) / 100
    seconds = statistics.median(float(row["cpu_seconds"]) for row in answers.values())
    yield "CPU time of one estimate", str(len(sample)), f"{ours * 1e6:.0f} µs", f"{seconds:.1f} s"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers.aiconfigurator_table")
    parser.add_argument("answers", type=Path)
    show(HEADER, rows(parser.parse_args().answers))
