"""Gives the larger slices of a mixed layout to the larger needs, wherever that takes no more machines."""

from collections.abc import Mapping
from itertools import combinations, islice

from pulumi_accelerators.planner.demand import Demand
from pulumi_accelerators.planner.draft import Draft, pool_size
from pulumi_accelerators.planner.slot_table import DemandTable

_MOST_PARTNERS = 30
"""How many other workloads one is compared with, which keeps the time linear in a large pool."""


def order_slices(draft: Draft, offer_index: int, fits: DemandTable, demands: Mapping[str, Demand]) -> None:
    """Only the workloads in `fits` may move, which are those that are being placed.

    A sized workload stays too, since its slice was chosen for what it gets done there.
    """
    names = [name for name in draft.workloads if name in fits.row and not demands[name].ratings]
    loads = draft.replicas(demands), draft.replicas(demands, ceiling=True)
    size = pool_size(draft.offer, *loads)

    def need(name: str) -> tuple[int, float]:
        return demands[name].need.gpu_memory, float(demands[name].need.gpu_share)

    def move(partitions: Mapping[str, str | None]) -> bool:
        nonlocal loads
        moved = loads[0].copy(), loads[1].copy()
        for name, partition in partitions.items():
            if not fits.rows[fits.row[name], fits.table.column(offer_index, partition)]:
                return False
            for load, ceiling in zip(moved, (False, True), strict=True):
                replicas = demands[name].replicas(1, ceiling=ceiling)
                load[draft.workloads[name]] -= replicas
                load[partition] += replicas
        if any(now > was for now, was in zip(pool_size(draft.offer, *moved), size, strict=True)):
            return False
        loads = moved
        draft.workloads.update(partitions)
        return True

    names.sort(key=lambda name: (need(name), name))
    slots = sorted(draft.offer.shape.slots, key=lambda slot: (slot.gpu_memory, slot.gpu_share), reverse=True)
    for large, small in combinations([slot.partition for slot in slots], 2):
        cramped = dict.fromkeys(name for name in reversed(names) if draft.workloads[name] == small)
        for modest in [name for name in names if draft.workloads[name] == large]:
            for other in islice(cramped, _MOST_PARTNERS):
                if need(other) <= need(modest):
                    break
                if move({modest: small, other: large}) or move({modest: small}) or move({other: large}):
                    if draft.workloads[other] == large:
                        del cramped[other]
                    break
