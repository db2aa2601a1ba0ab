"""The six scenarios of ParvaGPU (Lee et al., SC24), planned from their request rates on one-GPU machines."""

import time
from collections.abc import Iterator
from typing import Any

from benchmarks.sizing_data import table
from benchmarks.table import Row, verdict
from pulumi_accelerators.planner.planner import Outcome, make_plan
from tests.support.planning import request_for

HEADER = (
    "Scenario",
    "Workloads",
    "The paper",
    "Ours",
    "Optimum with `split`",
    "Ours with `split`",
    "Verdict",
)
PAPER = {1: 2, 2: 3, 3: 5, 4: 7, 5: 13, 6: 16}
OPTIMUM = {1: 2, 2: 3, 3: 5, 4: 7, 5: 12, 6: 15}

_MACHINE = "ml.parva.large"
_PROFILES = ("1g.10gb", "2g.20gb", "3g.40gb", "4g.40gb", "7g.80gb")
# SageMaker is the target that mixes sizes of slice on one GPU. At $1 an hour, the cost counts the GPUs.
_ROW = {
    "vcpus": 24,
    "memory": "144GiB",
    "gpu": "a100-80gb",
    "gpu_count": 1,
    "price": {"usd": 1},
    "partition_regions": ["us-east-1"],
}


def workloads(scenario: int, *, split: bool) -> dict[str, dict[str, Any]]:
    return {
        row["model"]: {
            "load": row["load"],
            "throughput": {f"a100-80gb/{profile}": row[profile] for profile in _PROFILES},
            "split": split,
            "pin": {"machine": _MACHINE},
        }
        for row in table("parvagpu.csv")
        if row["scenario"] == str(scenario)
    }


def planned(scenario: int, *, split: bool) -> Outcome:
    rows = {"sagemaker": {_MACHINE: _ROW}}
    return make_plan(request_for("sagemaker", workloads(scenario, split=split), rows=rows))


def rows() -> Iterator[Row]:
    for scenario, paper in PAPER.items():
        gpus, said = [], []
        for split in (False, True):
            started = time.process_time()
            outcome = planned(scenario, split=split)
            gpus.append(sum(pool.count for pool in outcome.plan.pools.values()))
            proof = ", proven" if gpus[-1] - (outcome.lower_bound or 0) < 1 - 1e-6 else ""
            said.append(f"{gpus[-1]}{proof} ({time.process_time() - started:.1f} s)")
        met = gpus[0] <= paper and gpus[1] <= OPTIMUM[scenario]
        count = len(workloads(scenario, split=False))
        yield str(scenario), str(count), str(paper), said[0], str(OPTIMUM[scenario]), said[1], verdict(met)
