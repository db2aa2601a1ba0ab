"""The parts of split workloads. Each is planned as a workload of its own, with its share of the load."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pulumi_accelerators.intent.errors import Problem, refuse
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.plan.sizing import Part
from pulumi_accelerators.planner.request import Request


def part_name(workload: str, position: int) -> str:
    return f"{workload}-part{position + 1}" if position else workload


def with_parts(request: Request, parts: Mapping[str, Part]) -> Request:
    """The request with these parts in place of their workloads, for those that are still to be split."""
    workloads = request.workloads
    kept = {name: part for name, part in parts.items() if getattr(workloads.get(part.workload), "split", 0)}
    if not kept:
        return request
    refuse(
        Problem(("workloads", name), f"is also the name of a part of {part.workload}. Rename one of them")
        for name, part in kept.items()
        if name in workloads and name != part.workload
    )
    tenants = dict(request.supply.tenants)
    tenants |= {name: tenants[part.workload] for name, part in kept.items() if part.workload in tenants}
    return replace(
        request,
        workloads=divided(workloads, kept),
        supply=request.supply.model_copy(update={"tenants": tenants}),
        parts={**request.parts, **kept},
    )


def divided(workloads: Mapping[str, Workload], parts: Mapping[str, Part]) -> dict[str, Workload]:
    by_workload: dict[str, dict[str, Part]] = defaultdict(dict)
    for name, part in sorted(parts.items()):
        by_workload[part.workload][name] = part
    found = dict(workloads)
    for whole, own in ((workloads[name], own) for name, own in by_workload.items()):
        weights = [part.replicas for part in own.values()]
        counts = zip(_shared(whole.replicas, weights), _shared(whole.ceiling, weights), strict=True)
        for (name, part), (replicas, most) in zip(own.items(), counts, strict=True):
            fields = {
                "split": False,
                "replicas": replicas,
                "max_replicas": most if most > replicas else None,
                "load": whole.load and whole.load * part.share,
                "max_load": whole.max_load and whole.max_load * part.share,
            }
            found[name] = whole.model_copy(update=fields)
    return dict(sorted(found.items()))


def _shared(count: int, weights: Sequence[int]) -> list[int]:
    """Whole numbers in proportion to the weights, which add up to `count`.

    By D'Hondt's method, under which none falls when `count` rises.
    """
    found = [count * weight // sum(weights) for weight in weights]
    for _ in range(count - sum(found)):
        found[max(range(len(weights)), key=lambda index: weights[index] / (found[index] + 1))] += 1
    return found
