"""Plans under quota and reservations: the cost against its bound, and the time and memory of `plan`."""

import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from benchmarks.fleets import MIXES, RESERVATION_PREFIX, SECTIONS, limited_fleet
from benchmarks.table import Row, verdict
from benchmarks.timing import Command, in_turns
from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.planner.ledger import Ledger, at_ceiling
from pulumi_accelerators.planner.planner import make_plan
from pulumi_accelerators.sandbox import Sandbox
from tests.support.planning import request_for
from tests.support.stack import SCRIPTS, Stack

SIZE = 1_000
SEEDS = (1, 2)
KINDS = {"mild": (90, False), "harsh": (70, True)}
"""Each quota as a percentage of what the plan would take, and whether some workloads have a ceiling."""
LIMITS = 10
HEADER = (
    "Fleet",
    "Seed",
    "Binding quotas",
    "Full reservations",
    "Over the bound",
    "`plan`, against an empty preview",
    "Verdict",
)

_RESERVED = {
    "gke": ("a2-highgpu-1g", "a2-ultragpu-2g", "a3-highgpu-8g", "g2-standard-24", "g2-standard-8"),
    "sagemaker": ("ml.g5.12xlarge", "ml.g6.12xlarge", "ml.g6e.12xlarge", "ml.p4d.24xlarge", "ml.p5.48xlarge"),
}


def reservations(target: str) -> dict[str, dict[str, object]]:
    prefix = RESERVATION_PREFIX[target]
    return {
        f"{prefix}block-{n}": {"machine": _RESERVED[target][n % 5], "count": 1 + n // 3}
        for n in range(LIMITS)
    }


def limited_intent(target: str, mix: str, kind: str, seed: int) -> dict[str, Any]:
    """Adds two quotas at a time, on the hardware that the plan so far takes most of.

    The H100 gets none on demand on GKE. It takes what the other five priced GPUs cannot hold.
    """
    percent, ceilings = KINDS[kind]
    workloads = limited_fleet(target, SIZE, mix, seed, ceilings=ceilings)
    quota: dict[str, dict[str, int]] = {}
    section = SECTIONS[target] | {"reservations": reservations(target), "quota": quota}
    for _ in range(LIMITS // 2):
        used = _usage(target, make_plan(request_for(target, workloads, section=section)).plan)
        del used["h100", "on-demand"]
        unlimited = [each for each in used.most_common() if each[0][1] not in quota.get(each[0][0], ())]
        for (key, capacity), amount in unlimited[:2]:
            quota.setdefault(key, {})[capacity] = amount * percent // 100
    return {"workloads": workloads, target: section}


def _usage(target: str, plan: Plan) -> Counter[tuple[str, str]]:
    used = Counter[tuple[str, str]]()
    for pool in plan.pools.values():
        shape, terms = pool.offer.shape, pool.offer.terms
        if not terms.reservation:
            key, each = (shape.gpu or "", shape.gpu_count) if target == "gke" else (shape.name, 1)
            used[key, terms.capacity.value] += each * pool.max_count
    return used


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, Sandbox() as sandbox:
        stack = Stack(Path(folder), sandbox)
        stack.program("")
        empty = Command([stack.cli, "--non-interactive", "preview"], stack.folder, stack.env)
        for kind, target, mix, seed in product(KINDS, SECTIONS, MIXES, SEEDS):
            intent, path = limited_intent(target, mix, kind, seed), Path(folder) / "intent.json"
            path.write_text(json.dumps(intent, indent=1))
            outcome = make_plan(request_for(target, intent["workloads"], section=intent[target]))
            plan, ledger = outcome.plan, Ledger(outcome.plan.limits)
            assert plan.hourly_cost and outcome.lower_bound  # noqa: PT018
            gap = plan.hourly_cost / outcome.lower_bound - 1
            # A limit binds if the plan takes nearly all of it. Whole machines seldom fill one exactly.
            full = Counter(
                limit.is_reservation
                for limit, used in zip(plan.limits, ledger.used(at_ceiling(plan)), strict=True)
                if used >= 0.95 * limit.most
            )
            ours, other = in_turns(Command([SCRIPTS / "accelerators", "plan", path]), empty, rounds=3)
            ratio = ours.seconds / other.seconds
            speed = f"{ratio:.2f}x ({ours.seconds:.2f} s to {other.seconds:.2f} s), {ours.mebibytes:.0f} MiB"
            met = gap <= 0.01 and ratio <= 3 and ours.mebibytes < 500
            yield (
                f"{target}, {mix}, {kind}",
                str(seed),
                str(full[False]),
                str(full[True]),
                f"{gap:.2%}",
                speed,
                verdict(met),
            )
