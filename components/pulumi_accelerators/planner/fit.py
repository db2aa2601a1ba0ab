"""Whether a slot meets a workload. Each requirement is stated once, here, and `shelf` applies it in bulk."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple, Self

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.workload import ComputeType, Workload
from pulumi_accelerators.planner.offer import Offer, Slot


class Need(NamedTuple):
    """All of a workload that decides which slots will do."""

    compute_type: str
    capacity: str
    reservation: str | None
    gpu_direct: bool
    machine: str | None
    layout: tuple[str, ...] | None
    partition: str | None
    sharing: str | None
    clients: int | None
    accelerators: tuple[str, ...]
    isolation: int
    gpus: int
    gpu_share: Fraction | int
    gpu_memory: int
    memory: int
    millicpus: int

    @classmethod
    def of(cls, workload: Workload) -> Self:
        w = workload.effective()
        pin = w.pin
        return cls(
            w.compute_type.value,
            w.capacity.value,
            w.reservation,
            w.gpu_direct,
            pin.machine and pin.machine.lower(),
            pin.layout,
            pin.partition,
            pin.sharing and pin.sharing.value,
            pin.clients,
            w.accelerators,
            w.isolation.strength,
            w.whole_gpus,
            w.gpu_share or 0,
            w.gpu_memory or 0,
            w.memory,
            w.millicpus,
        )

    @property
    def pins_hardware(self) -> bool:
        return bool(self.machine or self.partition or self.layout)

    def digest(self) -> str:
        """Stored in plans, where it tells an edited workload from one that was left alone."""
        return hashlib.sha256("\n".join(map(str, self)).encode()).hexdigest()[:10]


@dataclass(frozen=True)
class Requirement:
    field: str
    """As users write it."""
    need: str
    """The field of `Need`."""
    have: Callable[[Offer, Slot], Any]
    met: Callable[[Any, Any, Catalog], bool] | None = None
    """Takes the need and what the slot has. None for an amount, of which more will always do."""


def _equal(need: object, have: object, _: Catalog) -> bool:
    return need == have


def _equal_if_pinned(need: object, have: object, _: Catalog) -> bool:
    return need is None or need == have


def _named(need: str | None, names: tuple[str, str], _: Catalog) -> bool:
    return need is None or need in names


def _allowed(spellings: tuple[str, ...], gpu: str | None, catalog: Catalog) -> bool:
    return not spellings or any(gpu in catalog.gpus_called(spelling) for spelling in spellings)


REQUIREMENTS = (
    Requirement(
        "compute_type", "compute_type", lambda o, _: ComputeType.GPU if o.gpu else ComputeType.CPU, _equal
    ),
    Requirement("pin.machine", "machine", lambda o, _: (o.name.lower(), o.machine.lower()), _named),
    Requirement("gpu_direct", "gpu_direct", lambda o, _: o.gpu_direct, _equal),
    Requirement("accelerators", "accelerators", lambda o, _: o.gpu, _allowed),
    Requirement("pin.layout", "layout", lambda o, _: o.layout, _equal_if_pinned),
    Requirement("pin.partition", "partition", lambda _, s: s.partition, _equal_if_pinned),
    Requirement("pin.sharing", "sharing", lambda o, _: o.sharing, _equal_if_pinned),
    Requirement("pin.clients", "clients", lambda o, _: o.clients, _equal_if_pinned),
    Requirement("reservation", "reservation", lambda o, _: o.reservation, _equal),
    Requirement("capacity", "capacity", lambda o, _: o.capacity, _equal),
    Requirement("isolation", "isolation", lambda _, s: s.isolation.strength),
    Requirement("gpus", "gpus", lambda _, s: s.gpus),
    Requirement("gpu_share", "gpu_share", lambda _, s: s.gpu_share or 0),
    Requirement("gpu_memory", "gpu_memory", lambda _, s: s.gpu_memory),
    Requirement("memory", "memory", lambda _, s: s.memory),
    Requirement("cpus", "millicpus", lambda _, s: s.millicpus),
)
"""What users most mean comes first, and what they can most easily change last. A refusal blames the later."""


def unmet(need: Need, offer: Offer, slot: Slot, catalog: Catalog) -> list[Requirement]:
    def met(each: Requirement) -> bool:
        needed, have = getattr(need, each.need), each.have(offer, slot)
        return each.met(needed, have, catalog) if each.met else bool(have >= needed)

    return [each for each in REQUIREMENTS if not met(each)]


def fits(workload: Workload, offer: Offer, slot: Slot, catalog: Catalog) -> bool:
    """Whether a workload may be put on this slot."""
    need = Need.of(workload)
    return (need.pins_hardware or not offer.pinned_only) and not unmet(need, offer, slot, catalog)
