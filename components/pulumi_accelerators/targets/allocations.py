"""What `plan --json` and the output `allocations` say of where a workload runs."""

from collections.abc import Iterator
from typing import Any

from pulumi_accelerators.targets.target import Planned


def allocations_of(planned: Planned[Any], workload: str) -> list[dict[str, Any]]:
    """Those of all its parts. A target that buys nothing has one for a sized workload, with no pool."""
    return [each for name in planned.plan.parts_of(workload) for each in _of_part(planned, name)]


def sized_allocations(planned: Planned[Any]) -> dict[str, list[dict[str, Any]]]:
    """By workload, for those whose replicas the planner has chosen."""
    plan = planned.plan
    chosen = (n for n, w in planned.workloads.items() if w.has_load or n in plan.sizings or n in plan.parts)
    return {name: allocations_of(planned, name) for name in chosen if plan.whole_of(name) == name}


def _share(planned: Planned[Any], name: str) -> float:
    """Stated replicas cannot follow the planned shares exactly, so there the shares follow the replicas."""
    plan = planned.plan
    if name not in plan.parts:
        return 1.0

    def work(part: str) -> float:
        each = plan.sizings[part].rating.planned_throughput if part in plan.sizings else None
        return planned.workloads[part].replicas * (each or 1)

    whole = sum(map(work, plan.parts_of(plan.whole_of(name))))
    return plan.parts[name].share if planned.workloads[name].has_load or not whole else work(name) / whole


def _of_part(planned: Planned[Any], name: str) -> Iterator[dict[str, Any]]:
    plan, workload = planned.plan, planned.workloads[name]
    rating = plan.sizings[name].rating if name in plan.sizings else None
    share = _share(planned, name)
    common: dict[str, Any] = {"name": name, "throughput": None, "planned_throughput": None, "basis": None}
    if rating:
        common |= {"throughput": rating.throughput, "planned_throughput": rating.planned_throughput}
        common["basis"] = rating.basis and rating.basis.value
    elif isinstance(measured := workload.throughput, float):
        planned_throughput = measured * (1 - (workload.headroom or 0))
        common |= {"throughput": measured, "planned_throughput": planned_throughput, "basis": "measured"}
    if rating and rating.arguments:
        command = workload.container and workload.container.command
        words = rating.arguments if command is None else command
        common |= {
            "arguments": list(words) if isinstance(words, tuple) else words,
            "weights": rating.weights,
            "kv_cache_tokens": rating.kv_cache_tokens,
        }
    if (placement := plan.placements.get(name)) is None:
        if rating or workload.has_load:
            hardware = {"gpu": rating and rating.gpu, "partition": None, "gpus": workload.whole_gpus}
            counts = {"replicas": workload.replicas, "max_replicas": workload.ceiling, "share": share}
            yield {"pool": None, **hardware, **counts, **common}
        return
    for each in placement.allocations:
        part = each.replicas / placement.replicas if placement.replicas else each is placement.preferred
        yield {
            "pool": each.pool,
            "gpu": plan.offer(each).shape.gpu,
            "partition": each.partition,
            "gpus": max(rating.gpus, 1) if rating and not each.partition else plan.slot(each).gpus,
            "replicas": each.replicas,
            "max_replicas": each.max_replicas,
            "share": share * part,
            **common,
        }
