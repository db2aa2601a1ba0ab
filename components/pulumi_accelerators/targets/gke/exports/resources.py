"""The CPUs, memory and GPUs that a workload's container asks for."""

from collections.abc import Sequence
from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from pulumi_accelerators.intent.quantities import MIB
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.plan.offer import Offer
from pulumi_accelerators.plan.sizing import Rating

GPU = "nvidia.com/gpu"

_REQUESTED_PART = 0.75
"""Of a slot. The rest is for sidecars and DaemonSets that the plan does not know of."""


class ContainerClaim(TypedDict):
    """One of the Pod's claims, which the container uses."""

    name: Annotated[str, Field(description="The claim's name in the Pod.")]


class Resources(TypedDict):
    """A container's `resources`."""

    requests: Annotated[dict[str, str], Field(description="Quantities, by the resource's name.")]
    limits: Annotated[dict[str, str], Field(description="Quantities, by the resource's name.")]
    claims: NotRequired[Annotated[list[ContainerClaim], Field(description="With RDMA: its interfaces.")]]


def gpus_of(workload: Workload, offer: Offer) -> int:
    """A MIG slice or a share of a GPU counts as one, and a node refuses a Pod that asks for more of them."""
    if not offer.shape.gpu:
        return 0
    return offer.shape.gpu_count if offer.shape.gpu_direct else workload.whole_gpus or 1


def resources(
    workload: Workload, rating: Rating | None, offers: Sequence[Offer], *, is_portable: bool
) -> Resources:
    """What the workload states, then what its model needs, and then what its slot has.

    A portable Pod may land on hardware that is not chosen yet. So it asks only for what any slot of the
    workload will have, and only a stated `memory` limits it.
    """
    millicpus, memory, stated = workload.millicpus, workload.memory, workload.model_fields_set
    limit = memory if "memory" in stated and not (rating and rating.memory) else None
    if not is_portable:
        slots = [offer.shape.slots[0] for offer in offers]
        slot_millicpus, slot_memory = min(s.millicpus for s in slots), min(s.memory for s in slots)
        limit = limit or max(memory, _rounded_down(slot_memory, MIB))
        if "cpus" not in stated:
            millicpus = max(millicpus, _rounded_down(slot_millicpus * _REQUESTED_PART, 100))
        if "memory" not in stated:
            memory = max(memory, _rounded_down(slot_memory * _REQUESTED_PART, MIB))
    gpus = {GPU: str(count)} if (count := gpus_of(workload, offers[0])) else {}
    return Resources(
        requests={"cpu": cpu_quantity(millicpus), "memory": memory_quantity(memory), **gpus},
        limits=({"memory": memory_quantity(limit)} if limit else {}) | gpus,
    )


def _rounded_down(amount: float, step: int) -> int:
    return int(amount // step) * step


def cpu_quantity(millicpus: int) -> str:
    return f"{millicpus}m" if millicpus % 1000 else str(millicpus // 1000)


def memory_quantity(size: int) -> str:
    units = {"Gi": 2**30, "G": 10**9, "Mi": 2**20, "M": 10**6, "Ki": 2**10, "k": 10**3, "": 1}
    return next(f"{size // factor}{unit}" for unit, factor in units.items() if size % factor == 0)
