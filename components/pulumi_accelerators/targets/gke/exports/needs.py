"""The annotation in which a manifest says what its Pod cannot: how much of a GPU a replica needs."""

from pydantic import JsonValue

from pulumi_accelerators.intent.workload import Capacity
from pulumi_accelerators.targets.gke.args import GkeArgs
from pulumi_accelerators.targets.gke.fields import OWN_PREFIX
from pulumi_accelerators.targets.target import Planned

NEEDS_ANNOTATION = f"{OWN_PREFIX}needs"
"""Its value is a workload's fields as JSON, which `accelerators import` reads."""
NEEDS_FIELDS = frozenset(
    {
        *("compute_type", "max_replicas", "gpu_memory", "gpu_share", "gpus", "isolation", "accelerators"),
        *("min_compute_capability", "max_compute_capability", "gpu_direct", "cpus", "memory"),
        *("capacity", "reservation", "pin"),
    }
)


def needs(planned: Planned[GkeArgs], name: str) -> dict[str, JsonValue]:
    """The fields that ask for the workload's slot without its model or the component's `reservations`."""
    workload, allocation = planned.workloads[name], planned.plan.placements[name].preferred
    offer = planned.plan.offer(allocation)
    if name in planned.plan.sizings:
        pin = workload.pin.model_copy(update={"partition": allocation.partition})
        gpus = None if allocation.partition else workload.gpus
        workload = workload.model_copy(update={"accelerators": (offer.shape.gpu,), "pin": pin, "gpus": gpus})
    if Capacity.RESERVED in workload.capacities:
        reservation, others = offer.terms.reservation, workload.capacities[1:]
        pin = workload.pin.model_copy(update={"machine": offer.shape.name}) if reservation else workload.pin
        capacity = Capacity.ON_DEMAND if reservation or not others else others if others[1:] else others[0]
        workload = workload.model_copy(update={"capacity": capacity, "reservation": reservation, "pin": pin})
    unneeded = {"max_replicas"} if workload.ceiling == workload.replicas else set()
    return workload.model_dump(mode="json", include=set(NEEDS_FIELDS - unneeded), exclude_defaults=True)
