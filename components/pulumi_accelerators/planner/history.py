"""What a plan remembers, so that reverting an edit restores the placement from before it."""

from collections.abc import Mapping

from pulumi_accelerators.planner.plan import Earlier, Plan, Request

KEPT_EDITS = 3
"""For each workload."""
KEPT_REVISIONS = 10
"""How long a removed workload is remembered."""


def earlier_homes(previous: Plan, plan: Plan) -> dict[str, tuple[Earlier, ...]]:
    recarved = {
        id: pool.offer
        for id, pool in previous.pools.items()
        if id in plan.pools and plan.pools[id].offer.carving != pool.offer.carving
    }
    found = {}
    for name in sorted(previous.placements.keys() | previous.memory.earlier.keys()):
        homes = list(previous.memory.earlier.get(name, ()))
        was, now = previous.placements.get(name), plan.placements.get(name)
        if was and (now is None or now.need != was.need):
            homes.insert(
                0, Earlier(need=was.need, pool=was.pool, partition=was.partition, until=previous.revision)
            )
        homes = [home for home in homes if now is None or home.need != now.need][:KEPT_EDITS]
        if homes and (now or plan.revision - homes[0].until <= KEPT_REVISIONS):
            found[name] = tuple(
                h.model_copy(update={"offer": h.offer or recarved.get(h.pool)}) for h in homes
            )
    return found


def wants_replan(request: Request, previous: Plan) -> bool:
    return request.replan not in (None, previous.memory.replanned)


def undone_replan(request: Request, digests: Mapping[str, str], previous: Plan) -> Plan | None:
    """The plan from before the last `replan`, if the request is again the one that it was made from."""
    before = previous.memory.before_replan
    if before is None or request.replan != before.memory.replan:
        return None
    asked = {name: (digests[name], w.replicas, w.ceiling) for name, w in request.workloads.items()}
    return before if asked == intents(before) else None


def intents(plan: Plan) -> dict[str, tuple[str, int, int]]:
    return {name: (each.need, each.replicas, each.max_replicas) for name, each in plan.placements.items()}
