"""Which slots meet which workloads, worked out for thousands of each at a time."""

from bisect import bisect_left
from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.load import Hardware
from pulumi_accelerators.intent.workload import MAX_REPLICAS, Sharing
from pulumi_accelerators.plan.need import Need
from pulumi_accelerators.plan.offer import UNLIMITED, Offer
from pulumi_accelerators.planner.demand import Demand
from pulumi_accelerators.planner.fit import PINNED_MACHINE, REQUIREMENTS, Requirement, is_obsolete
from pulumi_accelerators.planner.search.packing import Floats, Ints, Mask

_TOO_MANY = MAX_REPLICAS + 1
_SHARING = {None: 0, Sharing.TIME_SHARING: 1, Sharing.MPS: 2}


class SlotTable:
    """Every kind of slot of some offers.

    Each is a column, and each array here has an entry for each column.
    """

    def __init__(self, offers: Sequence[Offer], catalog: Catalog) -> None:
        self.offers = offers
        self.slots = [(offer, slot) for offer in offers for slot in offer.shape.slots]
        self.offer_of = np.repeat(np.arange(len(offers)), [len(offer.shape.slots) for offer in offers])
        self.count = np.array([slot.count for _, slot in self.slots], dtype=np.int64)
        self.most_replicas = np.array(
            [min(slot.count * (o.terms.max_machines or UNLIMITED), MAX_REPLICAS) for o, slot in self.slots],
            dtype=np.int64,
        )
        self.priced = np.array([offer.terms.price is not None for offer, _ in self.slots], dtype=bool)
        self._needs_no_pin = np.array([not offer.shape.pinned_only for offer, _ in self.slots], dtype=bool)
        self.listed = np.array([offer.terms.listed for offer, _ in self.slots], dtype=bool)
        self._catalog = catalog
        old = {gpu for gpu in {offer.shape.gpu for offer in offers} if is_obsolete(gpu, catalog)}
        self.obsolete = np.array(
            [o.shape.gpu in old and not o.terms.reservation for o, _ in self.slots], bool
        )
        self._throughputs: dict[Hashable, Floats] = {}
        self._values = {each.need: self._distinct(each) for each in REQUIREMENTS}
        self._masks: dict[Hashable, Mask] = {}

    def _distinct(self, requirement: Requirement) -> tuple[list[Any], NDArray[np.int32]]:
        """The values that slots have, rising if they are amounts, and each slot's position among them."""
        haves = [requirement.have(offer, slot) for offer, slot in self.slots]
        values = list(dict.fromkeys(haves)) if requirement.met else sorted(set(haves))
        position = {value: index for index, value in enumerate(values)}
        return values, np.array([position[have] for have in haves], dtype=np.int32)

    @cached_property
    def _hardware(self) -> tuple[list[Hardware | None], Ints, Ints]:
        """The distinct hardware, each slot's position among it, and each slot's millicpus and memory."""
        positions: dict[Hardware | None, int] = {}
        found = [positions.setdefault(o.shape.hardware_of(slot), len(positions)) for o, slot in self.slots]
        hosts = [(slot.millicpus, slot.memory) for _, slot in self.slots]
        return list(positions), np.array(found, dtype=np.int64), np.array(hosts, np.int64).reshape(-1, 2)

    def throughputs(self, demand: Demand) -> Floats:
        """`Demand.throughput` in each column."""
        if demand.ratings is None:
            return np.ones(len(self.slots))
        if (key := (demand.ratings, demand.is_in_work)) not in self._throughputs:
            hardware, positions, hosts = self._hardware
            rated = list(map(demand.ratings.on, hardware))
            needs = np.array([(r.millicpus, r.memory) if r else (0, 0) for r in rated]).reshape(-1, 2)
            has_the_host = (needs[positions] <= hosts).all(axis=1)
            self._throughputs[key] = (
                np.array(list(map(demand.throughput_at, rated)))[positions] * has_the_host
            )
        return self._throughputs[key]

    @cached_property
    def prices(self) -> Floats:
        """The price of each column's machine. One without counts as 1, so that the fewest are bought."""
        return np.array([o.terms.price.usd if o.terms.price else 1.0 for o, _ in self.slots])

    @cached_property
    def steps(self) -> Ints:
        """How many machines the pool of each column grows by at a time."""
        return np.array([offer.terms.machine_step for offer, _ in self.slots], dtype=np.int64)

    @cached_property
    def tie_breakers(self) -> Floats:
        """By column: what tells equal costs apart, weightiest first. Less is preferred."""
        return np.array(
            [
                (
                    # The price of one more replica. Among machines with no price, the smallest is preferred.
                    round(o.terms.price.usd / slot.count, 9) if o.terms.price else o.shape.gpu_count,
                    _SHARING[o.shape.sharing],
                    bool(o.shape.layout),
                )
                for o, slot in self.slots
            ]
        )

    def column(self, offer: int, partition: str | None) -> int:
        first = int(np.searchsorted(self.offer_of, offer))
        return first + [slot.partition for slot in self.offers[offer].shape.slots].index(partition)

    def meeting(self, requirement: Requirement, need: Need) -> Mask:
        needed = getattr(need, requirement.need)
        values, positions = self._values[requirement.need]
        if requirement.met is None:
            return positions >= bisect_left(values, needed)
        if (key := (requirement.need, needed)) not in self._masks:
            met = [requirement.met(needed, value, self._catalog) for value in values]
            self._masks[key] = np.array(met, dtype=bool)[positions]
        return self._masks[key]

    def open_to(self, demand: Demand, *, anywhere: bool = False) -> Mask:
        """The columns that the workload may be offered, before its requirements are applied.

        A machine that the region does not list is only for a pin, since the list may lag, or for `anywhere`.
        """
        mask = np.ones_like(self._needs_no_pin) if demand.need.pins_hardware else self._needs_no_pin.copy()
        if not (anywhere or demand.need.machine):
            mask &= self.listed
        if demand.ratings:
            mask &= self.throughputs(demand) > 0
        elif not self._names_gpu(demand.need):
            mask &= ~self.obsolete
        return mask

    def _names_gpu(self, need: Need) -> bool:
        """A pin names an obsolete GPU only if its machine comes with no other."""
        if need.accelerators or not need.machine:
            return bool(need.accelerators)
        return not (self.meeting(PINNED_MACHINE, need) & ~self.obsolete).any()

    def fitting(self, demand: Demand, *, anywhere: bool = False) -> Mask:
        mask = self.open_to(demand, anywhere=anywhere)
        for requirement in REQUIREMENTS:
            mask &= self.meeting(requirement, demand.need)
        return mask

    def replicas(self, demand: Demand, *, ceiling: bool = False) -> Ints | int:
        """What the workload needs in each column that it fits, or one number if that is the same in all."""
        if not demand.is_in_work:
            return demand.replicas(1, ceiling=ceiling)
        distinct, positions = np.unique(self.throughputs(demand), return_inverse=True)
        counts = [min(demand.replicas(each or 1, ceiling=ceiling), _TOO_MANY) for each in distinct.tolist()]
        return np.array(counts, dtype=np.int64)[positions]


class DemandTable:
    """Which columns each workload fits.

    Workloads that are stated in replicas share a row if their need is equal.
    """

    def __init__(self, table: SlotTable, demands: Mapping[str, Demand]) -> None:
        self.table, self.demands = table, demands
        # A ceiling that every pool can hold rules out no column, so it needs no row of its own.
        always_held = int(table.most_replicas.min(initial=UNLIMITED))
        rows: dict[Hashable, tuple[int, Demand]] = {}
        self.row = {}
        for name, demand in demands.items():
            ceiling = max(demand.replicas(1, ceiling=True), always_held)
            key = name if demand.is_in_work else (demand.need, demand.ratings, ceiling)
            self.row[name] = rows.setdefault(key, (len(rows), demand))[0]
        self.rows = np.empty((len(rows), len(table.slots)), dtype=bool)
        for row, demand in rows.values():
            self.rows[row] = table.fitting(demand) & (
                table.most_replicas >= table.replicas(demand, ceiling=True)
            )

    def of(self, names: Sequence[str]) -> Self:
        """The table for only these workloads."""
        part, rows = copy(self), sorted({self.row[name] for name in names})
        position = {row: index for index, row in enumerate(rows)}
        part.rows, part.row = self.rows[rows], {name: position[self.row[name]] for name in names}
        return part

    def fitting(self, *names: str) -> Mask:
        """The columns that all of these workloads fit."""
        return np.asarray(self.rows[list({self.row[name] for name in names})].all(axis=0))
