"""Workloads as their plan has them, so that a target needs to know nothing of loads, models and parts."""

from collections.abc import Mapping
from typing import Any

from pulumi_accelerators.intent.workload import Container, Workload
from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.planner.demand import Demand
from pulumi_accelerators.planner.parts import divided
from pulumi_accelerators.targets.target import A, Planned, Target


def as_planned(target: Target[A], args: A, stated: Mapping[str, Workload], plan: Plan) -> Planned[A]:
    """Each part of a split workload is a workload, and each workload has its replicas, GPUs and settings."""
    workloads = divided({name: each.effective() for name, each in stated.items()}, plan.parts)
    for name, workload in workloads.items():
        if name in plan.sizings or workload.has_load:
            workloads[name] = _sized(target, name, workload, plan)
    if own := getattr(args, "per_workload", None):
        of_parts = {name: own[part.workload] for name, part in plan.parts.items() if part.workload in own}
        args = args.model_copy(update={"per_workload": own | of_parts}) if of_parts else args
    return Planned(args, workloads, plan)


def _sized(target: Target[Any], name: str, workload: Workload, plan: Plan) -> Workload:
    if (sizing := plan.sizings.get(name)) is None:
        demand = Demand.of(workload)
        counts = demand.replicas(1), demand.replicas(1, ceiling=True)
    else:
        from pulumi_accelerators.planner.ratings import with_hardware

        rating, counts = sizing.rating, (sizing.replicas, sizing.max_replicas)
        workload = with_hardware(workload, rating.gpus, rating.millicpus, rating.memory)
        if rating.arguments and target.serve:
            container = target.serve(workload.container or Container(), rating.arguments)
            workload = workload.model_copy(update={"container": container})
    return workload.model_copy(update={"replicas": counts[0], "max_replicas": counts[1]})
