"""Lets the workloads of many reservations share one table of offers.

Reservations of one machine type in one zone have the same offers but for the name. A table for each would
take time for every reservation, and one table of all would take memory for every pair of a workload and a
reservation.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from pulumi_accelerators.intent.workload import Capacity
from pulumi_accelerators.plan.offer import Offer
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.request import Request


def by_reservation(request: Request, names: Iterable[str]) -> dict[str, list[str]]:
    """The workloads that name each reservation."""
    found = defaultdict(list)
    for name in names:
        if reservation := request.demands[name].need.reservation:
            found[reservation].append(name)
    return found


def sole_users(request: Request, names: Sequence[str], drafts: Iterable[Draft]) -> list[str]:
    """The workloads that name a reservation which has no pool yet, and which no other tenant could use."""
    needs = {name: request.demands[name].need for name in names}
    taken = {draft.offer.terms.reservation for draft in drafts}
    if any(Capacity.RESERVED in need.capacities and not need.reservation for need in needs.values()):
        taken |= request.market.reservations.keys()
    return [
        name
        for reservation, members in by_reservation(request, names).items()
        if reservation not in taken and len({needs[name].tenant for name in members}) == 1
        for name in members
    ]


def alike(request: Request, names: Iterable[str]) -> list[list[str]]:
    """Groups of one tenant, whose workloads name no reservation, or ones that differ only in their names."""
    groups = defaultdict(list)
    for name in names:
        need = request.demands[name].need
        declared = request.market.reservations.get(need.reservation or "")
        kind: Hashable = (
            (declared.machine, declared.zone, need.reservation in request.supply.reservations)
            if declared
            else bool(need.reservation)
        )
        groups[need.tenant, kind].append(name)
    return list(groups.values())


def in_one_reservation(request: Request, group: list[str]) -> Request:
    """The request for a group of `alike`, as if all its workloads named the reservation of the first."""
    first = request.workloads[group[0]].reservation
    if all(request.workloads[name].reservation == first for name in group):
        return request
    return request.with_workloads(
        {name: request.workloads[name].model_copy(update={"reservation": first}) for name in group}
    )


def in_reservation(offer: Offer, reservation: str) -> Offer:
    return Offer(offer.shape, replace(offer.terms, reservation=reservation))
