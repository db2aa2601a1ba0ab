"""Divides the workloads that have `split` over several kinds of slot, if that makes the plan better."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pulumi_accelerators.plan.model import total
from pulumi_accelerators.plan.sizing import Part
from pulumi_accelerators.planner.blocks import Block, blocks
from pulumi_accelerators.planner.completion import Completion
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.ledger import Ledger, drafted
from pulumi_accelerators.planner.limited_placing import Supplies
from pulumi_accelerators.planner.parts import part_name, with_parts
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.search.packing import Floats
from pulumi_accelerators.planner.search.relaxation import Relaxation
from pulumi_accelerators.planner.search.splitting import Divisible, divide
from pulumi_accelerators.planner.search_problem import packing_of
from pulumi_accelerators.planner.sized import settled

MOST_SPLIT = 100
"""Of more workloads than this, only those with the most replicas are split."""


def split_up(
    unplaced: Sequence[str], request: Request, whole: Completion, ledger: Ledger, quick: bool
) -> Completion:
    """`whole` has each of the `unplaced` workloads in one piece. Those without `split` stay there."""
    best = _split(unplaced, request, whole, ledger, quick, by_ceiling=False)
    if best.objective.excess:
        # Shares that follow a few guaranteed replicas are too coarse to fit a large ceiling into its limits.
        finer = _split(unplaced, request, whole, ledger, quick, by_ceiling=True)
        return finer if finer.objective < best.objective else best
    return best


def _split(
    unplaced: Sequence[str],
    request: Request,
    whole: Completion,
    ledger: Ledger,
    quick: bool,
    by_ceiling: bool,
) -> Completion:
    placed = whole.request.demands
    in_chains = {name for draft in whole.drafts if draft.counts for name in draft.workloads}
    loads = {
        name: request.demands[name].max_load if by_ceiling else request.demands[name].load
        for name in unplaced
    }
    able = [n for n in unplaced if request.workloads[n].split and loads[n] and n not in in_chains]
    names = sorted(sorted(able, key=lambda name: -placed[name].replicas(1))[:MOST_SPLIT])
    free = whole.request.with_chosen({n: r for n, r in whole.request.chosen.items() if n not in names})
    drafts = [
        replace(draft, workloads={n: partition for n, partition in draft.workloads.items() if n not in names})
        for draft in whole.drafts
    ]
    drafts = [draft for draft in drafts if draft.id or draft.workloads]

    bounds, demands = [], free.demands
    for block in blocks(names, free, drafts, ledger):
        closed = [draft for draft in drafts if not any(draft is each for each in block.pools.values())]
        room = np.array(ledger.free(drafted(closed, demands)), dtype=np.int64)
        problem = Supplies([block], ledger).problem(0, block.names, free, block.pools, room, idle=False)
        # By column: the part of its load that one replica carries.
        speeds = [block.table.throughputs(demands[n]) * block.fits.fitting(n) / loads[n] for n in block.names]
        items = [
            Divisible(speed, demands[name].min_replicas, demands[name].max_load / loads[name])
            for name, speed in zip(block.names, speeds, strict=True)
        ]
        if (division := divide(problem, items, quick=quick)) is None:
            return replace(whole, bound=_relaxed_bound(unplaced, request, ledger))
        parts: dict[str, Part] = {}
        for name, speed, pieces in zip(block.names, speeds, division.pieces, strict=True):
            parts |= _add_parts(name, speed, pieces, block, drafts)
        free = with_parts(free, parts)
        demands = free.demands
        bounds.append(division.bound)

    is_all = set(names) == request.workloads.keys() and not request.limits
    bound = total(bounds) if is_all and whole.bound else _relaxed_bound(unplaced, request, ledger)
    split = Completion(settled(free, drafts), drafts)
    is_better = split.objective[:4] < whole.objective[:4] and not any(d.overflows(demands) for d in drafts)
    return replace(split if is_better else whole, bound=bound)


def _add_parts(
    workload: str, speed: Floats, pieces: dict[int, int], block: Block, drafts: list[Draft]
) -> dict[str, Part]:
    """Adds the workload's pieces, which are replicas by column, to `drafts`. One piece alone is no part."""
    table, work = block.table, {column: float(speed[column]) * count for column, count in pieces.items()}
    parts = {}
    for position, column in enumerate(sorted(pieces, key=lambda column: (-work[column], column))):
        (offer, slot), index = table.slots[column], int(table.offer_of[column])
        if offer.shape.exclusive or index not in block.pools:
            block.pools[index] = Draft(offer)
            drafts.append(block.pools[index])
        name = part_name(workload, position)
        block.pools[index].workloads[name] = slot.partition
        parts[name] = Part(
            workload=workload, share=work[column] / sum(work.values()), replicas=pieces[column]
        )
    return parts if len(parts) > 1 else {}


def _relaxed_bound(names: Sequence[str], request: Request, ledger: Ledger) -> float | None:
    """What the workloads cost at least on new machines, where a split one may take parts of replicas."""
    bound, demands = 0.0, request.demands
    for block in blocks([name for name in names if not demands[name].is_idle], request, (), ledger):
        table, fit = block.table, block.fits.rows & block.table.priced
        if not fit.any(axis=1).all():
            return None
        used = np.flatnonzero(fit.any(axis=0))
        packing = packing_of(block.names, demands, {}, block.fits, fit, ceiling=False, least=1).keeping(used)
        values = np.full(len(table.slots), np.inf)
        values[used] = Relaxation(packing).values
        for name in block.names:
            demand, columns = demands[name], fit[block.fits.row[name]]
            replicas = table.replicas(demand) * np.ones(len(values))
            if request.workloads[name].split:
                replicas[columns] = demand.load / table.throughputs(demand)[columns]
            bound += float((values[columns] * replicas[columns]).min())
    return bound
