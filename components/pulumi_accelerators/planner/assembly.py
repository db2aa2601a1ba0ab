"""Drafts become a plan: ids, counts, superseded workloads and the revision."""

from collections.abc import Mapping, Sequence

from pulumi_accelerators.intent.errors import Problem, refuse
from pulumi_accelerators.planner.describe import describe
from pulumi_accelerators.planner.draft import Draft, machines_for
from pulumi_accelerators.planner.existing import Known
from pulumi_accelerators.planner.naming import name_pools
from pulumi_accelerators.planner.plan import Placement, Plan, Pool, Request


def assemble(request: Request, drafts: Sequence[Draft], known: Known, deployed: Plan) -> Plan:
    named = name_pools(drafts, deployed, known.offers.keys() | deployed.pools.keys())
    homes = {name: (id, kind) for id, draft in named.items() for name, kind in draft.homes.items()}
    placements = {
        name: Placement(
            pool=homes[name][0],
            partition=homes[name][1],
            replicas=workload.replicas,
            max_replicas=workload.ceiling,
            need=known.digests[name],
        )
        for name, workload in sorted(request.workloads.items())
    }
    superseded = _superseded(deployed, placements) if request.keep_superseded else {}

    pools = {}
    for id in sorted(named.keys() | superseded.keys()):
        offer = named[id].offer if id in named else known.offers.get(id) or deployed.pools[id].offer
        left = superseded.get(id, {})
        living = [*left.values(), *(placements[name] for name in (named[id].homes if id in named else ()))]
        pools[id] = Pool(
            offer=offer,
            count=machines_for(offer, ((each.partition, each.replicas) for each in living)),
            max_count=machines_for(offer, ((each.partition, each.max_replicas) for each in living)),
            adopted=known.adopted.get(id),
            superseded=left,
        )
    changed = (pools, placements) != (deployed.pools, deployed.placements)
    plan = Plan(revision=max(deployed.revision + changed, 1), pools=pools, placements=placements)
    refuse(
        _overfull(id, pools[id], names) for id, names in plan.residents().items() if _is_overfull(pools[id])
    )
    return plan


def _superseded(deployed: Plan, placements: Mapping[str, Placement]) -> dict[str, dict[str, Placement]]:
    """By pool: the workloads that have moved off it, now or before, and have not come back."""
    found: dict[str, dict[str, Placement]] = {}
    moved = [(name, was) for name, was in deployed.placements.items() if name in placements]
    for name, was in [
        *(pair for pool in deployed.pools.values() for pair in pool.superseded.items()),
        *moved,
    ]:
        if name not in placements or placements[name].pool != was.pool:
            found.setdefault(was.pool, {})[name] = was
    return found


def _is_overfull(pool: Pool) -> bool:
    return pool.max_count > (pool.offer.max_machines or pool.max_count)


def _overfull(id: str, pool: Pool, names: Sequence[str]) -> Problem:
    return Problem(
        ("workloads", names[0]),
        f"its pool {id} would need {pool.max_count:,} of {describe(pool.offer)}, and holds at most "
        f"{pool.offer.max_machines:,}. Ask for fewer replicas, or set replan to a new value",
    )
