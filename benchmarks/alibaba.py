"""What the planner saves on the GPU Pods of Alibaba's 2023 trace (Weng et al., USENIX ATC 2023).

The trace gives each Pod's CPUs, RAM, and whole GPUs or thousandths of one. It gives no GPU memory. All Pods
are planned on GKE as if they ran at once, and Pods with equal requests are the replicas of one workload.
"""

import csv
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.table import Row
from pulumi_accelerators.planner.baselines import dedicated_cost
from pulumi_accelerators.planner.planner import make_plan
from tests.support.planning import request_for

HEADER = ("Isolation", "Pods", "With whole GPUs", "Workloads", "Saves on dedicated", "Over the bound")
TRACE = Path(os.environ.get("ACCELERATORS_TEST_DATA", ""), "alibaba", "openb_pod_list_default.csv")
_ISOLATIONS = {"none": "`none`: time-sharing is allowed", "hardware": "`hardware`: MIG or whole GPUs"}


def requests() -> Counter[tuple[int, ...]]:
    """How many Pods ask for each number of GPUs, thousandths of a GPU, millicpus and MiB."""
    with TRACE.open(encoding="utf-8-sig", newline="") as file:
        fields = ("num_gpu", "gpu_milli", "cpu_milli", "memory_mib")
        pods = [tuple(int(row[field]) for field in fields) for row in csv.DictReader(file)]
    return Counter(pod for pod in pods if pod[0])


def rows() -> Iterator[Row]:
    if not TRACE.is_file():
        yield f"Not measured: ACCELERATORS_TEST_DATA has no alibaba/{TRACE.name}", *[""] * (len(HEADER) - 1)
        return
    pods = requests()
    whole = sum(count for (_, thousandths, *_), count in pods.items() if thousandths == 1_000)
    for isolation, words in _ISOLATIONS.items():
        workloads = {
            f"w{index}": {
                "replicas": count,
                "isolation": isolation,
                "cpus": max(millicpus, 100) / 1_000,
                "memory": f"{max(mebibytes, 128)}MiB",
                **({"gpus": gpus} if thousandths == 1_000 else {"gpu_share": f"{thousandths}/1000"}),
            }
            for index, ((gpus, thousandths, millicpus, mebibytes), count) in enumerate(sorted(pods.items()))
        }
        request = request_for("gke", workloads)
        outcome, dedicated = make_plan(request), dedicated_cost(request)
        cost = outcome.plan.hourly_cost
        assert cost and dedicated and outcome.lower_bound  # noqa: PT018
        shares = (whole / pods.total(), 1 - cost / dedicated, cost / outcome.lower_bound - 1)
        yield (
            words,
            f"{pods.total():,}",
            f"{shares[0]:.0%}",
            str(len(pods)),
            f"{shares[1]:.1%}",
            f"{shares[2]:.2%}",
        )
