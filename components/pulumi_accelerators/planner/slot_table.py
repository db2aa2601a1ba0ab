"""Which slots meet which workloads, for thousands of each at a time."""

from bisect import bisect_left
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.planner.fit import REQUIREMENTS, Need, Requirement
from pulumi_accelerators.planner.offer import UNLIMITED, Offer
from pulumi_accelerators.planner.search.packing import Mask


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
        return np.ones_like(self._open) if need.pins_hardware else self._open.copy()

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
