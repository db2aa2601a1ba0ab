"""Puts the workloads that have no pool into pools, deployed or new, at the lowest added cost."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from pulumi_accelerators.intent.errors import refuse
from pulumi_accelerators.plan.model import total
from pulumi_accelerators.planner.blocks import Block, blocks
from pulumi_accelerators.planner.crowding import divide_crowded
from pulumi_accelerators.planner.demand import Demand
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.ledger import Ledger, drafted
from pulumi_accelerators.planner.own_reservations import (
    alike,
    by_reservation,
    in_one_reservation,
    in_reservation,
    sole_users,
)
from pulumi_accelerators.planner.preferences import break_ties
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.search.solve import solve
from pulumi_accelerators.planner.search_problem import packing_of
from pulumi_accelerators.planner.slice_order import order_slices
from pulumi_accelerators.planner.slot_table import DemandTable


def place(
    names: Sequence[str], request: Request, drafts: list[Draft], ledger: Ledger, *, quick: bool = False
) -> tuple[float | None, frozenset[str]]:
    """Adds the workloads to `drafts`. If no plan is within the limits, it is the one that passes them least.

    Returns a proven lower bound on the cost of the pools that were open, and the machines that fit a workload
    but have no price, which the bound does not cover.
    """
    demands, apart = request.demands, _place_apart(names, request, drafts, ledger, quick)
    done = {name for each in apart for name in each.block.names}
    found = blocks([name for name in names if name not in done], request, drafts, ledger)
    drafts += [draft for each in apart for draft in each.drafts]
    refuse(
        sorted((problem for block in found for problem in block.unplaceable(request)), key=lambda p: p.place)
    )
    bounds = [each.bound for each in apart]
    if limited := [block for block in found if block.has_limits]:
        from pulumi_accelerators.planner.limited_placing import place_under_limits

        open_drafts = {id(draft) for block in limited for draft in block.pools.values()}
        free = ledger.free(drafted((draft for draft in drafts if id(draft) not in open_drafts), demands))
        placed = place_under_limits(limited, request, ledger, free, quick=quick)
        for block, pools in zip(limited, placed.pools, strict=True):
            for index, draft in pools.items():
                block.pools.setdefault(index, draft).workloads = draft.workloads
        drafts += placed.chains
        bounds.append(placed.bound)
    for block in found:
        # A workload that can never have a replica counts against no limit.
        rest = (
            [name for name in block.names if not demands[name].has_ceiling]
            if block.has_limits
            else block.names
        )
        bounds.append(_place_freely(rest, block, demands, quick))
        drafts += _new_pools(block, request, ledger)
    every_block = [*found, *(each.block for each in apart)]
    return total(bounds), frozenset(name for block in every_block for name in block.unpriced())


class _Apart(NamedTuple):
    block: Block
    drafts: list[Draft]
    bound: float | None


def _place_apart(
    names: Sequence[str], request: Request, drafts: Sequence[Draft], ledger: Ledger, quick: bool
) -> list[_Apart]:
    """Places the workloads of each reservation by themselves, where that reservation can hold them all."""
    found, unlimited = [], Ledger(())
    free = ledger.free(drafted(drafts, request.demands))
    for group in alike(request, sole_users(request, names, drafts)):
        as_one = in_one_reservation(request, group)
        (shared,) = blocks(group, as_one, (), unlimited)
        for reservation, members in by_reservation(request, group).items():
            block = shared.of(members)
            if not block.fits.rows.any(axis=1).all():
                continue
            bound = _place_freely(members, block, as_one.demands, quick)
            pools = _new_pools(block, as_one, unlimited)
            if all(draft.offer.terms.reservation for draft in pools):
                pools = [replace(draft, offer=in_reservation(draft.offer, reservation)) for draft in pools]
                if ledger.take_all(drafted(pools, request.demands), free):
                    found.append(_Apart(block, pools, bound))
    if sum(len(each.block.names) for each in found) == len(names):
        return found
    # The other workloads may need the same quota more.
    return [each for each in found if not any(ledger.has_quota(draft.offer) for draft in each.drafts)]


def _new_pools(block: Block, request: Request, ledger: Ledger) -> list[Draft]:
    """Applies the preferences and the limits on a pool's size, which the search does not know."""
    for index, draft in block.pools.items():
        if len(set(draft.workloads.values())) > 1:
            order_slices(draft, index, block.fits, request.demands)
    chosen = break_ties(block, ledger)
    if most := request.supply.workloads_per_pool:
        chosen = divide_crowded(chosen, most, block, ledger)
    parts = (part for each in chosen for part in _within_pool_size(each, block.fits, request.demands))
    return [part for part in parts if not part.id]


def _place_freely(
    names: Sequence[str], block: Block, demands: Mapping[str, Demand], quick: bool
) -> float | None:
    """Workloads that run are placed first. Those at 0 replicas then go where their ceiling adds least."""
    table, fits, pools = block.table, block.fits, block.pools
    priced_rows = (fits.rows & table.priced).any(axis=1)
    batches: dict[tuple[bool, bool], list[str]] = defaultdict(list)
    for name in names:
        batches[demands[name].is_idle, not priced_rows[fits.row[name]]].append(name)
    bound: float | None = 0.0
    for (idle, unpriced), batch in sorted(batches.items()):
        alike = {index: d for index, d in pools.items() if (d.offer.terms.price is None) == unpriced}
        fit = fits.rows & (table.priced != unpriced)
        if block.has_limits:
            rank = block.ranks[:, block.capacity]
            fit &= rank == rank.min(axis=1, where=fit, initial=rank.max(), keepdims=True)
        solution = solve(packing_of(batch, demands, alike, fits, fit, ceiling=idle, least=1), quick=quick)
        for name, column in zip(batch, solution.columns.tolist(), strict=False):
            offer, slot = table.slots[column]
            pools.setdefault(int(table.offer_of[column]), Draft(offer)).workloads[name] = slot.partition
        if not idle:
            bound = None if unpriced else solution.bound
    return bound


def _within_pool_size(draft: Draft, fits: DemandTable, demands: Mapping[str, Demand]) -> list[Draft]:
    """Newcomers that would take a pool past its most machines get further pools of the same offer."""
    offer, most = draft.offer, draft.offer.terms.max_machines
    if most is None or not draft.overflows(demands):
        return [draft]
    newcomers = {name: draft.workloads.pop(name) for name in list(draft.workloads) if name in fits.row}
    ceilings = {
        name: demands[name].replicas_on(offer.shape, each, ceiling=True) for name, each in newcomers.items()
    }
    parts, loads = [draft], [draft.replicas(demands, ceiling=True)]
    room = {slot.partition: slot.count * most for slot in offer.shape.slots}
    for name in sorted(newcomers, key=lambda name: -ceilings[name]):
        partition, replicas = newcomers[name], ceilings[name]
        index = next((i for i, load in enumerate(loads) if load[partition] + replicas <= room[partition]), -1)
        if index < 0:
            parts.append(Draft(offer))
            loads.append(Counter())
        parts[index].workloads[name] = partition
        loads[index][partition] += replicas
    return parts
