"""Divides the workloads to be placed into blocks, each of which shares no pool with another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.intent.workload import Capacity
from pulumi_accelerators.plan.offer import Offer, Slot
from pulumi_accelerators.planner.availability import on_sale
from pulumi_accelerators.planner.demand import Demand
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.ledger import Ledger
from pulumi_accelerators.planner.more_gpus import more_gpus_advice
from pulumi_accelerators.planner.no_fit import why_nothing_fits
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.search.packing import Ints, Mask
from pulumi_accelerators.planner.slot_table import DemandTable, SlotTable

CAPACITIES = list(Capacity)
_MOST_ADVISED = 20
"""Advice asks the market again, so only the first refusals get it."""


@dataclass
class Block:
    names: list[str]
    deployed: int
    """How many of the table's offers are those of open pools. They come first."""
    pools: dict[int, Draft]
    """By the position of their offer in the table."""
    fits: DemandTable
    limited: Mask
    """By column: whether it counts against a limit."""
    prepaid: Mask
    """By column: whether it is in a declared reservation."""
    capacity: Ints
    """By column: the position of its capacity type in `CAPACITIES`."""
    ranks: Ints
    """By row and capacity type: the type's place in the row's order of preference."""

    @property
    def table(self) -> SlotTable:
        return self.fits.table

    @cached_property
    def has_limits(self) -> bool:
        return bool((self.fits.rows.any(axis=0) & self.limited).any())

    def of(self, names: list[str]) -> "Block":
        """A block for only these workloads, with no pools. This one must have none that are deployed."""
        rows = sorted({self.fits.row[name] for name in names})
        return replace(self, names=names, pools={}, fits=self.fits.of(names), ranks=self.ranks[rows])

    def unpriced(self) -> set[str]:
        """The machines that fit a workload and have no price."""
        columns = np.flatnonzero(self.fits.rows.any(axis=0) & ~self.table.priced)
        return {self.table.slots[column][0].shape.name for column in columns.tolist()}

    def unplaceable(self, request: Request) -> Iterator[Problem]:
        fits = self.fits
        if names := [name for name in self.names if not fits.fitting(name).any()]:
            table = SlotTable(self.table.offers[self.deployed :], request.catalog)
            examples = {fits.row[name]: name for name in names}
            reasons = {row: why_nothing_fits(request, name, table) for row, name in examples.items()}
            for row, name in islice(examples.items(), _MOST_ADVISED):
                fits_no_slot = not table.fitting(request.demands[name]).any()
                if fits_no_slot and (advice := more_gpus_advice(request, name)):
                    reasons[row] = replace(reasons[row], message=f"{reasons[row].message}. {advice}")
            yield from (reasons[fits.row[name]].under("workloads", name) for name in names)


def blocks(names: Sequence[str], request: Request, drafts: Sequence[Draft], ledger: Ledger) -> list[Block]:
    """A tenant has pools of its own, and so has a reservation that is not declared."""

    def key(tenant: str | None, reservation: str | None) -> tuple[str, str]:
        return tenant or "", "" if reservation in request.market.reservations else reservation or ""

    members, open_drafts = defaultdict(list), defaultdict(list)
    for name in names:
        need = request.demands[name].need
        members[key(need.tenant, need.reservation)].append(name)
    for draft in drafts:
        if draft.takes_newcomers:
            open_drafts[key(draft.offer.shape.tenant, draft.offer.terms.reservation)].append(draft)
    return [_block(members[each], request, open_drafts[each], ledger) for each in sorted(members)]


def _block(names: list[str], request: Request, open_drafts: Sequence[Draft], ledger: Ledger) -> Block:
    table = SlotTable([*(draft.offer for draft in open_drafts), *on_sale(request, names)], request.catalog)
    fits = DemandTable(table, {name: request.demands[name] for name in names})
    demands = {row: request.demands[name] for name, row in fits.row.items()}
    examples = {row: demand.need for row, demand in demands.items()}
    sized = {row: demand for row, demand in demands.items() if demand.ratings}
    for index, draft in enumerate(open_drafts):
        for row, demand in (demands if draft.fallbacks else sized).items():
            for column, slot in enumerate(
                draft.offer.shape.slots, int(np.searchsorted(table.offer_of, index))
            ):
                fits.rows[row, column] = fits.rows[row, column] and _may_join(request, demand, draft, slot)

    def by_column(values: list[bool] | list[int]) -> np.ndarray:
        return np.array(values, dtype=type(values[0]) if values else int)[table.offer_of]

    limited = prepaid = np.zeros(len(table.slots), dtype=bool)
    capacity, ranks = (
        np.zeros(len(table.slots), dtype=np.int64),
        np.zeros((len(fits.rows), len(CAPACITIES)), int),
    )
    if table.offers and (ledger.limits or any(len(need.capacities) > 1 for need in examples.values())):
        limited = by_column([bool(ledger.charges(offer)) for offer in table.offers])
        prepaid = by_column([is_prepaid(offer, request) for offer in table.offers])
        capacity = by_column([CAPACITIES.index(offer.terms.bought_as) for offer in table.offers])
        for row, need in examples.items():
            ranks[row, list(map(CAPACITIES.index, need.capacities))] = range(len(need.capacities))
            # A later capacity type takes only what the earlier ones' limits cannot hold.
            rank = ranks[row, capacity]
            unlimited = fits.rows[row] & ~limited & (table.offer_of >= len(open_drafts))
            fits.rows[row] &= rank <= rank.min(where=unlimited, initial=len(CAPACITIES))
    return Block(
        names, len(open_drafts), dict(enumerate(open_drafts)), fits, limited, prepaid, capacity, ranks
    )


def _may_join(request: Request, demand: Demand, draft: Draft, slot: Slot) -> bool:
    """A pool may be running on any of its fallbacks, and a larger disk would replace it."""
    if demand.ratings:
        serving, market = demand.ratings.rater.serving, request.market
        disk = serving and market.disk_gb(draft.offer, serving.checkpoint_bytes)
        if draft.id and not draft.adopted and (disk or 0) > (draft.disk_gb or 0):
            return False
        chosen = demand.rating(draft.offer.shape, slot)
        demand = replace(demand, ratings=replace(demand.ratings, chosen=chosen))
    return all(
        any(demand.is_met_by(each, theirs, request.catalog) for theirs in each.shape.slots)
        for each in draft.fallbacks
    )


def is_prepaid(offer: Offer, request: Request) -> bool:
    return offer.terms.reservation in request.market.reservations
