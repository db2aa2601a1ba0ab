"""Places the blocks that quota or a reservation can hold back. They compete, so one search has all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pulumi_accelerators.intent.workload import Capacity
from pulumi_accelerators.planner.blocks import CAPACITIES, Block
from pulumi_accelerators.planner.chains import share_out
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.ledger import Ledger, drafted
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.search.limited.packing import LimitedPacking
from pulumi_accelerators.planner.search.limited.solve import solve_limited
from pulumi_accelerators.planner.search.limited.spreading import chain
from pulumi_accelerators.planner.search_problem import packing_of

PREPAID = 1e-3
"""A reserved machine is paid for anyway. The search sees this part of its price, so as to waste none."""
_RESERVATION_EXCESS = 1e3
"""A quota is easier to raise than a reservation, so it is the one to blame where either would do."""


@dataclass(frozen=True)
class Placed:
    pools: list[dict[int, Draft]]
    """By block, as `Block.pools`."""
    chains: list[Draft]
    bound: float | None
    fits: bool
    """False if a limit is passed."""


def place_under_limits(
    blocks: Sequence[Block], request: Request, ledger: Ledger, free: Sequence[int], *, quick: bool
) -> Placed:
    """`free` is the room in each limit, with the blocks' open pools left out.

    Workloads that run are placed first, and those at 0 replicas then go where their ceiling adds least. If
    that leaves them no room, all are placed together.
    """
    placed = _place(blocks, request, ledger, free, quick, idle_last=True)
    if placed.fits or not any(request.demands[name].is_idle for block in blocks for name in block.names):
        return placed
    return _place(blocks, request, ledger, free, quick, idle_last=False)


def _place(
    blocks: Sequence[Block],
    request: Request,
    ledger: Ledger,
    free: Sequence[int],
    quick: bool,
    idle_last: bool,
) -> Placed:
    demands, supplies = request.demands, Supplies(blocks, ledger)
    pools = [{index: replace(d, workloads=dict(d.workloads)) for index, d in b.pools.items()} for b in blocks]
    chains: list[Draft] = []
    bound: float | None = 0.0
    for idle in (False, True):
        batches = [
            [
                name
                for name in block.names
                if demands[name].has_ceiling and (demands[name].is_idle and idle_last) == idle
            ]
            for block in blocks
        ]
        if not any(batches):
            continue
        room = np.subtract(free, ledger.used(drafted(chains, demands)))
        # A block with nothing to place still has pools that count.
        taking_part = [
            i
            for i, names in enumerate(batches)
            if names or any(d.size(demands)[1] for d in pools[i].values())
        ]
        problems = [supplies.problem(i, batches[i], request, pools[i], room, idle=idle) for i in taking_part]
        solutions, gap = solve_limited(problems, quick=quick)
        for i, solution in zip(taking_part, solutions, strict=True):
            table, names = blocks[i].table, batches[i]
            for item, column in solution.columns.items():
                if item < len(names):
                    offer, slot = table.slots[column]
                    pools[i].setdefault(int(table.offer_of[column]), Draft(offer)).workloads[names[item]] = (
                        slot.partition
                    )
            for each in solution.chains:
                members = [names[item] for item in each.items]
                links = [_link(blocks[i], link.column, members) for link in each.links]
                share_out(links, [link.replicas for link in each.links], demands)
                chains += links
        if not idle:
            drafts = [*chains, *(draft for each in pools for draft in each.values())]
            bound = (
                sum(d.size(demands)[0] * d.offer.terms.price.usd for d in drafts if d.offer.terms.price) - gap
            )
    used = ledger.used(drafted([*chains, *(draft for each in pools for draft in each.values())], demands))
    return Placed(pools, chains, bound, bool((np.subtract(free, used) >= 0).all()))


def further_links(
    block: Block,
    request: Request,
    ledger: Ledger,
    free: Sequence[int],
    replicas: int,
    present: Sequence[Draft],
) -> list[tuple[Draft, int]]:
    """New pools for so many more replicas of a chain whose workloads are the block's, and what each holds."""
    supplies = Supplies([block], ledger)
    problem = supplies.problem(0, block.names[:1], request, {}, np.array(free), idle=False)
    taken = [(draft.offer.terms.bought_as, ledger.charges(draft.offer).keys()) for draft in present]
    unused = [(o.terms.bought_as, ledger.charges(o).keys()) not in taken for o in block.table.offers]
    fit = block.fits.fitting(*block.names) & problem.ceiling.fit[0] & np.array(unused)[block.table.offer_of]
    if not fit.any():
        return []
    links = chain(
        replace(problem, ceiling=replace(problem.ceiling, fit=fit[None])), 0, replicas, problem.room
    )
    return [(_link(block, link.column, block.names), link.replicas) for link in links]


def _link(block: Block, column: int, names: Sequence[str]) -> Draft:
    offer, slot = block.table.slots[column]
    return Draft(offer, dict.fromkeys(names, slot.partition))


class Supplies:
    """Numbers the supplies of some blocks, and brings all limits to the units in which the search counts."""

    def __init__(self, blocks: Sequence[Block], ledger: Ledger) -> None:
        numbers: dict[tuple[Capacity, tuple[int, ...]], int] = {}
        self._blocks, self._supply, self._size = blocks, [], []
        self._scale, unit_price = np.ones(len(ledger.limits), dtype=np.int64), [np.inf] * len(ledger.limits)
        for block in blocks:
            supply, size = [], []
            for offer in block.table.offers:
                charges = ledger.charges(offer)
                supply.append(numbers.setdefault((offer.terms.bought_as, tuple(charges)), len(numbers)))
                size.append(max(charges.values(), default=1) * offer.terms.machine_step)
                for index, amount in charges.items():
                    # A reservation counts machines where a quota counts their GPUs.
                    self._scale[index] = max(charges.values()) // amount
                    price = offer.terms.price.usd if offer.terms.price else 1.0
                    unit_price[index] = min(unit_price[index], max(price / size[-1], 0.01))
            self._supply.append(np.array(supply))
            self._size.append(np.array(size))
        self._capacity = [CAPACITIES.index(capacity) for capacity, _ in numbers]
        self._counts = np.zeros((len(ledger.limits), len(numbers)), dtype=bool)
        for (_, limits), number in numbers.items():
            self._counts[list(limits), number] = True
        firmness = [_RESERVATION_EXCESS if limit.is_reservation else 1 for limit in ledger.limits]
        self._excess_price = np.nan_to_num(unit_price, posinf=1) * firmness

    def problem(
        self,
        index: int,
        names: Sequence[str],
        request: Request,
        pools: Mapping[int, Draft],
        room: np.ndarray,
        *,
        idle: bool,
    ) -> LimitedPacking:
        block = self._blocks[index]
        table, rows = block.table, block.fits.rows
        # A machine with no price is only for a workload that no priced one fits, unless it is reserved.
        has_price = (rows & table.priced & ~block.prepaid).any(axis=1, keepdims=True)
        fit = rows & ((table.priced == has_price) | block.prepaid)
        guarantee, ceiling = (
            packing_of(names, request.demands, pools, block.fits, fit, ceiling=each, least=0)
            for each in (idle, True)
        )
        prepaid = np.bincount(table.offer_of, block.prepaid) > 0
        price = guarantee.price * np.where(prepaid, PREPAID, 1)
        rank = np.zeros((len(ceiling.fit), len(self._capacity)), dtype=np.int64)
        spreads = np.zeros(len(ceiling.fit), dtype=bool)
        for name, row in zip(names, ceiling.row.tolist(), strict=False):
            rank[row] = block.ranks[block.fits.row[name], self._capacity]
            spreads[row] = request.may_spread(name)
        # A workload with any room on its first capacity type that has no limit needs no chain.
        first = rank[:, self._supply[index][table.offer_of]] == 0
        spreads &= ~(ceiling.fit & first & ~block.limited).any(axis=1)
        return LimitedPacking(
            replace(guarantee, price=price),
            replace(ceiling, price=price),
            self._supply[index],
            self._size[index],
            np.arange(len(table.offers)) >= block.deployed,
            self._counts,
            room * self._scale,
            self._excess_price,
            rank,
            spreads,
            np.array(self._capacity) == CAPACITIES.index(Capacity.RESERVED),
        )
