"""Chains: pools that the same workloads spread over, each taking what the limits of the earlier ones cannot.

A replica may land in any pool of its chain. So a chain's pools hold no other workload, whose slots it could
take, and which replicas are counted in which pool is only a matter of bookkeeping.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.plan.offer import UNLIMITED
from pulumi_accelerators.planner.demand import Demand
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.ledger import Ledger, drafted
from pulumi_accelerators.planner.request import Request


def share_out(links: Sequence[Draft], held: Sequence[int], demands: Mapping[str, Demand]) -> None:
    """Divides the replicas of a chain's workloads, given what each pool holds at the ceiling.

    The guarantee fills the pools in order, and the replicas above it follow.
    """
    names, room = sorted(links[0].workloads), list(held)
    counts = [{name: [0, 0] for name in names} for _ in links]
    for above in (False, True):
        for name in names:
            guaranteed = demands[name].replicas(1)
            left = demands[name].replicas(1, ceiling=True) - guaranteed if above else guaranteed
            for position, each in enumerate(counts):
                taken = min(left, room[position])
                each[name][0] += 0 if above else taken
                each[name][1] += taken
                left, room[position] = left - taken, room[position] - taken
    for position, link in enumerate(links if len(links) > 1 else ()):
        link.position = position
        link.counts = {name: (low, high) for name, (low, high) in counts[position].items()}


def resize_chains(request: Request, drafts: list[Draft], before: Plan, ledger: Ledger) -> None:
    """Fits deployed chains to their workloads' replicas, and adds to `drafts` the pools that they now need.

    Each pool keeps what it held `before`, so that nothing moves. Only further replicas use further room. A
    pool that has the most machines that the cloud allows is followed by another of the same offer, for as
    long as that is needed. Any other pool that is left with no replica stays, at zero machines, so that a
    revert finds it.
    """
    if not (chains := _chains(request, drafts, ledger)):
        return
    demands, residents = request.demands, before.residents()
    plans = []
    for links in chains:
        left, held = sum(demands[name].replicas(1, ceiling=True) for name in links[0].workloads), []
        for link in links:
            held.append(
                min(left, sum(each.max_replicas for each in residents.get(link.id or "", {}).values()))
            )
            left -= held[-1]
        plans.append((links, held, left))
    linked = {id(link) for links in chains for link in links}
    free = ledger.free(drafted((draft for draft in drafts if id(draft) not in linked), demands))
    for links, held, _ in plans:
        for link, replicas in zip(links, held, strict=True):
            ledger.take(link.offer, -(-replicas // _slots(link)), free)

    for links, held, left in plans:
        links = list(links)
        for position, link in enumerate(links):
            more = _take_room(link, held[position], left, ledger, free)
            held[position], left = held[position] + more, left - more
        for full in [
            link for link, replicas in zip(links, held, strict=True) if replicas >= _most_replicas(link)
        ]:
            while more := _take_room(full, 0, left, ledger, free):
                drafts.append(Draft(full.offer, dict(full.workloads), disk_gb=full.disk_gb))
                links.append(drafts[-1])
                held.append(more)
                left -= more
        may_go_elsewhere = left and all(map(request.allows_chain, links[0].workloads))
        for link, replicas in _further_links(request, ledger, free, left, links) if may_go_elsewhere else ():
            drafts.append(link)
            links.append(link)
            held.append(replicas)
            left -= replicas
            ledger.take(link.offer, -(-replicas // _slots(link)), free)
        # What is still left passes a limit, and the plan is refused for that.
        held[-1] += left
        while not held[-1] and links[-1].offer.hardware in (link.offer.hardware for link in links[:-1]):
            drafts.remove(links.pop())
            held.pop()
        share_out(links, held, demands)


def _take_room(link: Draft, held: int, wanted: int, ledger: Ledger, free: list[int]) -> int:
    """How many of the `wanted` replicas a pool can add to those it has. Their machines come out of `free`."""
    slots = _slots(link)
    machines = -(-held // slots)
    room = min((machines + ledger.room_for(link.offer, free)) * slots, _most_replicas(link))
    more = max(min(wanted, room - held), 0)
    ledger.take(link.offer, -(-(held + more) // slots) - machines, free)
    return more


def _most_replicas(link: Draft) -> int:
    return _slots(link) * (link.offer.terms.max_machines or UNLIMITED)


def _chains(request: Request, drafts: Sequence[Draft], ledger: Ledger) -> list[list[Draft]]:
    """The chains, and the pools whose workloads may all spread if they outgrow a limit or the pool."""
    by_workloads: dict[frozenset[str], list[Draft]] = defaultdict(list)
    for draft in sorted(drafts, key=lambda draft: draft.position):
        by_workloads[frozenset(draft.workloads)].append(draft)

    def may_spread(draft: Draft) -> bool:
        if draft.adopted or draft.retained:
            return False
        if draft.overflows(request.demands):
            return all(request.market.may_spread(request.workloads[name]) for name in draft.workloads)
        return bool(ledger.charges(draft.offer)) and all(map(request.may_spread, draft.workloads))

    return [links for names, links in by_workloads.items() if names and (links[1:] or may_spread(links[0]))]


def _slots(link: Draft) -> int:
    return link.offer.shape.slot(next(iter(link.workloads.values()))).count


def _further_links(
    request: Request, ledger: Ledger, free: Sequence[int], replicas: int, present: Sequence[Draft]
) -> list[tuple[Draft, int]]:
    # Imported here, because a preview that places nothing needs neither NumPy nor the solver.
    from pulumi_accelerators.planner.blocks import blocks
    from pulumi_accelerators.planner.limited_placing import further_links

    block, *others = blocks(sorted(present[0].workloads), request, (), ledger)
    return [] if others else further_links(block, request, ledger, free, replicas, present)
