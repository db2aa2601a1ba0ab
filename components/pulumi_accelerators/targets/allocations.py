"""What `plan --json` and the output `allocations` say of where a workload runs."""

from collections.abc import Iterator
from typing import Annotated, Any, NotRequired, cast

from pydantic import Field
from typing_extensions import TypedDict

from pulumi_accelerators.targets.target import Planned


class WorkloadAllocation(TypedDict):
    """Some of a workload's replicas, on one kind of slot in one pool."""

    name: Annotated[str, Field(description="The workload, or the part of a split one.")]
    pool: Annotated[str | None, Field(description="The pool's id in the plan. YARN has none.")]
    gpu: Annotated[str | None, Field(description="The model of GPU.")]
    partition: Annotated[str | None, Field(description="The MIG profile.")]
    gpus: Annotated[int, Field(description="The whole GPUs of one replica.")]
    replicas: Annotated[int, Field(description="The replicas that are guaranteed room.")]
    max_replicas: Annotated[int, Field(description="The ceiling for autoscaling.")]
    share: Annotated[float, Field(description="The part of the workload's load to send here.")]
    throughput: Annotated[float | None, Field(description="The work a second of one replica.")]
    planned_throughput: Annotated[float | None, Field(description="The same, less the headroom.")]
    basis: Annotated[str | None, Field(description="measured, estimated or unvalidated.")]
    arguments: NotRequired[Annotated[list[str], Field(description="With a model: vLLM's arguments.")]]
    weights: NotRequired[Annotated[float | None, Field(description="With a model: its bytes on each GPU.")]]
    kv_cache_tokens: NotRequired[Annotated[int | None, Field(description="The tokens that the cache holds.")]]


class FallbackInUse(TypedDict):
    """What a workload runs on, since its first choice could not be had."""

    machine: Annotated[str, Field(description="The machine type or instance type.")]
    capacity: Annotated[str, Field(description="How it is obtained, such as on-demand.")]


def allocations_of(planned: Planned[Any], workload: str) -> list[WorkloadAllocation]:
    """Those of all its parts. A target that buys nothing has one for a sized workload, with no pool."""
    found = [each for name in planned.plan.parts_of(workload) for each in _of_part(planned, name)]
    return cast(list[WorkloadAllocation], found)


def sized_allocations(planned: Planned[Any]) -> dict[str, list[WorkloadAllocation]]:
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
            yield {
                "pool": None,
                "gpu": rating.gpu if rating else None,
                "partition": None,
                "gpus": workload.whole_gpus,
                "replicas": workload.replicas,
                "max_replicas": workload.ceiling,
                "share": share,
                **common,
            }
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
