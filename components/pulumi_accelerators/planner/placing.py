"""Puts workloads that have no home into pools, deployed or new, at the lowest added cost."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.errors import refuse
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.no_fit import why_nothing_fits
from pulumi_accelerators.planner.offer import Market
from pulumi_accelerators.planner.preferences import settle
from pulumi_accelerators.planner.search.packing import Packing
from pulumi_accelerators.planner.search.solve import solve
from pulumi_accelerators.planner.slot_table import Fits, Shelf


def place(
    names: Sequence[str],
    workloads: Mapping[str, Workload],
    drafts: list[Draft],
    market: Market,
    catalog: Catalog,
    *,
    quick: bool = False,
) -> float | None:
    """Adds `names` to `drafts`. Gives a proven bound on what the pools that can be shared then cost."""
    open_drafts = [draft for draft in drafts if not draft.offer.exclusive and (draft.homes or not draft.held)]
    offers = market.offers([workloads[name] for name in names])
    shelf = Shelf([*(draft.offer for draft in open_drafts), *offers], catalog)
    fits = Fits(shelf, {name: workloads[name] for name in names})
    if misfits := [name for name in names if not fits.of(name).any()]:
        fresh = Shelf(offers, catalog)
        examples = {fits.row[name]: workloads[name] for name in misfits}
        reasons = {row: why_nothing_fits(workload, fresh) for row, workload in examples.items()}
        refuse(reasons[fits.row[name]].under("workloads", name) for name in misfits)

    # Those that run come first. Those at 0 replicas then go where their ceiling adds least.
    priced_rows = (fits.rows & shelf.priced).any(axis=1)
    rounds: dict[tuple[bool, bool], list[str]] = defaultdict(list)
    for name in names:
        rounds[workloads[name].replicas == 0, not priced_rows[fits.row[name]]].append(name)
    pools = dict(enumerate(open_drafts))
    bound: float | None = 0.0
    for (idle, unpriced), batch in sorted(rounds.items()):
        solution = solve(_packing(batch, workloads, pools, fits, idle=idle, unpriced=unpriced), quick=quick)
        for name, column in zip(batch, solution.columns.tolist(), strict=False):
            offer, slot = shelf.slots[column]
            pools.setdefault(int(shelf.offer_of[column]), Draft(offer)).homes[name] = slot.partition
        if not idle:
            bound = None if unpriced else solution.bound

    settled = settle(pools, len(open_drafts), fits, workloads)
    drafts += [part for draft in settled for part in _within_limits(draft, fits, workloads) if not part.id]
    return bound


def _packing(
    names: Sequence[str],
    workloads: Mapping[str, Workload],
    pools: Mapping[int, Draft],
    fits: Fits,
    *,
    idle: bool,
    unpriced: bool,
) -> Packing:
    """What a pool already holds is one more item, which fits nowhere else. Unpriced machines count 1 each."""
    shelf = fits.shelf
    rows, row = np.unique([fits.row[name] for name in names], return_inverse=True)
    replicas = [max(workloads[name].ceiling, 1) if idle else workloads[name].replicas for name in names]
    taken = [
        (shelf.column(index, partition), load)
        for index, draft in pools.items()
        for partition, load in draft.loads(workloads, ceiling=idle).items()
        if load and (draft.offer.price is None) == unpriced
    ]
    fixed = np.zeros((len(taken), len(shelf.slots)), dtype=bool)
    fixed[np.arange(len(taken)), [column for column, _ in taken]] = True
    return Packing(
        price=np.array([offer.price.usd if offer.price else 1.0 for offer in shelf.offers]),
        offer=shelf.offer_of,
        slots=shelf.count,
        fit=np.concatenate([fits.rows[rows] & (shelf.priced != unpriced), fixed]),
        row=np.concatenate([row, len(rows) + np.arange(len(taken))]),
        replicas=np.array([*replicas, *(load for _, load in taken)]),
    )


def _within_limits(draft: Draft, fits: Fits, workloads: Mapping[str, Workload]) -> list[Draft]:
    """Newcomers that would take a pool past its most machines get further pools of the same offer."""
    offer, most = draft.offer, draft.offer.max_machines
    if most is None or not draft.overflows(workloads):
        return [draft]
    newcomers = {name: draft.homes.pop(name) for name in list(draft.homes) if name in fits.row}
    parts, loads = [draft], [draft.loads(workloads, ceiling=True)]
    room = {slot.partition: slot.count * most for slot in offer.slots}
    for name in sorted(newcomers, key=lambda name: -workloads[name].ceiling):
        partition, replicas = newcomers[name], workloads[name].ceiling
        index = next((i for i, load in enumerate(loads) if load[partition] + replicas <= room[partition]), -1)
        if index < 0:
            parts.append(Draft(offer))
            loads.append(Counter())
        parts[index].homes[name] = partition
        loads[index][partition] += replicas
    return parts
