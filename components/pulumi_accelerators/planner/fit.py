"""Whether a slot meets a workload. Each requirement is stated once, for one slot or thousands at a time."""

import hashlib
from bisect import bisect_left
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.workload import ComputeType, Workload
from pulumi_accelerators.planner.offer import UNLIMITED, Offer, Slot

Mask = NDArray[np.bool_]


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
    return (_pins_hardware(need) or not offer.pinned_only) and not unmet(need, offer, slot, catalog)


def _pins_hardware(need: Need) -> bool:
    return bool(need.machine or need.partition or need.layout)


class Shelf:
    """Every slot of some offers, as the columns of a table."""

    def __init__(self, offers: Sequence[Offer], catalog: Catalog) -> None:
        self.offers = offers
        self.slots = [(offer, slot) for offer in offers for slot in offer.slots]
        self.offer_of = np.repeat(np.arange(len(offers)), [len(offer.slots) for offer in offers])
        self.count = np.array([slot.count for _, slot in self.slots], dtype=np.int64)
        self.most_replicas = np.array(
            [
                slot.count * offer.max_machines if offer.max_machines else UNLIMITED
                for offer, slot in self.slots
            ],
            dtype=np.int64,
        )
        self.priced = np.array([offer.price is not None for offer, _ in self.slots], dtype=bool)
        self._open = np.array([not offer.pinned_only for offer, _ in self.slots], dtype=bool)
        self._catalog = catalog
        self._values = {each.need: self._distinct(each) for each in REQUIREMENTS}
        self._masks: dict[Hashable, Mask] = {}

    def _distinct(self, requirement: Requirement) -> tuple[list[Any], NDArray[np.int32]]:
        """The values that slots have, rising if they are amounts, and the position of each slot's."""
        haves = [requirement.have(offer, slot) for offer, slot in self.slots]
        values = list(dict.fromkeys(haves)) if requirement.met else sorted(set(haves))
        position = {value: index for index, value in enumerate(values)}
        return values, np.array([position[have] for have in haves], dtype=np.int32)

    def column(self, offer: int, partition: str | None) -> int:
        first = int(np.searchsorted(self.offer_of, offer))
        return first + [slot.partition for slot in self.offers[offer].slots].index(partition)

    def meeting(self, requirement: Requirement, need: Need) -> Mask:
        needed = getattr(need, requirement.need)
        values, positions = self._values[requirement.need]
        if requirement.met is None:
            return positions >= bisect_left(values, needed)
        if (key := (requirement.need, needed)) not in self._masks:
            met = [requirement.met(needed, value, self._catalog) for value in values]
            self._masks[key] = np.array(met, dtype=bool)[positions]
        return self._masks[key]

    def open_to(self, need: Need) -> Mask:
        return np.ones_like(self._open) if _pins_hardware(need) else self._open.copy()

    def fitting(self, need: Need) -> Mask:
        mask = self.open_to(need)
        for requirement in REQUIREMENTS:
            mask &= self.meeting(requirement, need)
        return mask


class Fits:
    """Which columns each workload fits. Workloads with the same need share a row."""

    def __init__(self, shelf: Shelf, workloads: Mapping[str, Workload]) -> None:
        self.shelf = shelf
        # A ceiling that every pool can hold tells no workloads apart.
        safe = int(shelf.most_replicas.min(initial=UNLIMITED))
        keys: dict[tuple[Need, int], int] = {}
        self.row = {
            name: keys.setdefault((Need.of(workload), max(workload.ceiling, safe)), len(keys))
            for name, workload in workloads.items()
        }
        self.rows = np.empty((len(keys), len(shelf.slots)), dtype=bool)
        for (need, ceiling), row in keys.items():
            self.rows[row] = shelf.fitting(need) & (shelf.most_replicas >= ceiling)

    def of(self, *names: str) -> Mask:
        """The columns that all of these workloads fit."""
        return np.asarray(self.rows[list({self.row[name] for name in names})].all(axis=0))
