"""Turns drafts into a plan: it names the pools, counts their machines and sets the revision."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pulumi_accelerators.intent.errors import Problem, refuse
from pulumi_accelerators.intent.workload import MAX_REPLICAS
from pulumi_accelerators.plan.describe import describe
from pulumi_accelerators.plan.model import Allocation, Placement, Plan, Pool
from pulumi_accelerators.planner.draft import Draft, Replicas, pool_size
from pulumi_accelerators.planner.existing import ExistingPools
from pulumi_accelerators.planner.naming import name_pools
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.sized import with_sizings
from pulumi_accelerators.rollout.running import logged


def assemble(request: Request, drafts: Sequence[Draft], existing: ExistingPools, deployed: Plan) -> Plan:
    named = name_pools(drafts, request, deployed, existing.occupancy, existing.offers.keys())
    allocations: dict[str, dict[str, Allocation]] = {id: {} for id in named}
    in_order: dict[str, list[Allocation]] = defaultdict(list)
    for id, draft in sorted(named.items(), key=lambda item: item[1].position):
        for name, partition in draft.workloads.items():
            counts = (draft.replicas_of(name, request.demands[name], ceiling=each) for each in (False, True))
            allocations[id][name] = Allocation(id, partition, *counts)
            in_order[name].append(allocations[id][name])

    def whole(name: str) -> str:
        return request.parts[name].workload if name in request.parts else name

    placements = {
        name: Placement(existing.digests[whole(name)], tuple(each), request.demands[name].need.first_choice)
        for name, each in sorted(in_order.items())
    }
    retained = _retained(deployed, placements) if request.retain_departed else {}

    pools = {}
    for id in sorted(named.keys() | retained.keys()):
        offer = named[id].offer if id in named else existing.offers.get(id) or deployed.pools[id].offer
        replicas: Replicas = Counter()
        max_replicas: Replicas = Counter()
        for allocation in (*retained.get(id, {}).values(), *allocations.get(id, {}).values()):
            replicas[allocation.partition] += allocation.replicas
            max_replicas[allocation.partition] += allocation.max_replicas
        size = pool_size(offer, replicas, max_replicas)
        pools[id] = Pool(
            offer, *size, existing.adopted.get(id), retained.get(id, {}), disk_gb=existing.disks.get(id)
        )
    refuse(
        Problem(
            ("workloads", name), f"would need {each.max_replicas:,} replicas. The limit is {MAX_REPLICAS:,}"
        )
        for name, each in placements.items()
        if each.max_replicas > MAX_REPLICAS
    )
    refuse(
        _too_large(id, pools[id], min(names)) for id, names in allocations.items() if _overflows(pools[id])
    )

    left = set(request.ended_reservations) - {pool.offer.terms.reservation for pool in pools.values()}
    limits = tuple(limit for limit in request.limits if limit.key not in left)
    plan = Plan(pools=pools, placements=placements, limits=limits)
    if request.supply.max_fallbacks:
        from pulumi_accelerators.planner.fallbacks import with_fallbacks

        plan = with_fallbacks(request, plan, existing.fallbacks, deployed)
    plan = with_sizings(request, plan, existing.previous)
    changed = (plan.pools, placements) != (deployed.pools, deployed.placements)
    plan = replace(
        plan,
        revision=max(deployed.revision + changed, 1),
        uncounted_cost=0.0 if changed else deployed.uncounted_cost,
    )
    return replace(plan, rollout=logged(deployed, plan))


def _retained(deployed: Plan, placements: Mapping[str, Placement]) -> dict[str, dict[str, Allocation]]:
    """By pool and workload: the allocations that a move has left, now or earlier, and not come back to."""
    found: dict[str, dict[str, Allocation]] = {}
    for name, was in [
        *(pair for pool in deployed.pools.values() for pair in pool.retained.items()),
        *((name, allocation) for name, allocation in deployed.allocations() if name in placements),
    ]:
        if name not in placements or not placements[name].in_pool(was.pool):
            found.setdefault(was.pool, {})[name] = was
    return found


def _overflows(pool: Pool) -> bool:
    return pool.max_count > (pool.offer.terms.max_machines or pool.max_count)


def _too_large(id: str, pool: Pool, workload: str) -> Problem:
    return Problem(
        ("workloads", workload),
        f"its pool {id} would need {pool.max_count:,} of {describe(pool.offer)}, and holds at most "
        f"{pool.offer.terms.max_machines:,}. Ask for fewer replicas, or set replan to a new value",
    )
