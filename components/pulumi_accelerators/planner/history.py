"""What a plan remembers, so that reverting an edit restores the placements from before it."""

from collections.abc import Mapping, Set
from dataclasses import replace

from pulumi_accelerators.plan.model import EarlierPlacement, Fallback, History, Plan, Pool, RolloutLog
from pulumi_accelerators.plan.sizing import Part
from pulumi_accelerators.planner.existing import ExistingPools
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.sized import resumed

KEPT_EDITS = 3
"""How many edits can be reverted: of each workload, and of `replan` and the options."""
KEPT_REVISIONS = 10
"""For how many changes of the plan a removed workload is remembered."""


def wants_replan(request: Request, previous: Plan) -> bool:
    return request.replan not in (None, previous.history.last_replan)


def reverted_to(request: Request, deployed: Plan) -> Plan | None:
    """The plan from before an edit of `replan` or the options, if this request is the one that made it."""
    snapshots = deployed.history.snapshots
    asked = request.replan, request.options_digest, request.supply.region
    if asked == _asked_of(deployed, request):
        return None
    for position, snapshot in enumerate(snapshots):
        if asked == _asked_of(snapshot, request) and _serves(snapshot, resumed(request, snapshot)):
            return replace(snapshot, history=replace(snapshot.history, snapshots=snapshots[position + 1 :]))
    return None


def _asked_of(plan: Plan, request: Request) -> tuple[str | None, str, str | None]:
    """A region that is not known, then or now, counts as unedited."""
    region = request.supply.region
    return plan.history.replan, plan.history.options, region and (plan.history.region or region)


def _serves(plan: Plan, request: Request) -> bool:
    """Whether the plan has exactly the request's workloads, with their needs and their replicas."""
    if plan.placements.keys() != request.demands.keys():
        return False
    for name, demand in request.demands.items():
        placement = plan.placements[name]
        throughput = demand.throughput(plan.offer(placement.preferred).shape, placement.preferred.partition)
        if not throughput or (placement.need, placement.replicas, placement.max_replicas) != (
            demand.need.digest(),
            demand.replicas(throughput),
            demand.replicas(throughput, ceiling=True),
        ):
            return False
    return True


def recorded(
    request: Request, previous: Plan, plan: Plan, existing: ExistingPools, *, wholesale: bool
) -> History:
    """The history of `plan`. `wholesale` says that `replan` or the options may have moved any workload."""
    snapshots = previous.history.snapshots
    if snapshots and not _serves(previous, resumed(request, previous)):
        snapshots = ()
    if wholesale and (previous.pools, previous.placements) != (plan.pools, plan.placements):
        bare = replace(previous, history=replace(previous.history, snapshots=()), rollout=RolloutLog())
        snapshots = (bare, *snapshots)[:KEPT_EDITS]
    earlier = {} if wholesale else _earlier(previous, plan)
    named = {each.pool for kept in earlier.values() for one in kept for each in one.placement.allocations}
    return History(
        prices=dict(request.catalog.own_prices),
        options=request.options_digest,
        replan=request.replan,
        last_replan=previous.history.last_replan if request.replan is None else request.replan,
        last_full_replan=_last_full_replan(request, previous),
        snapshots=snapshots,
        earlier=earlier,
        retired={
            id: Pool(
                existing.offers[id],
                adopted=existing.adopted.get(id),
                fallbacks=tuple(map(Fallback, existing.fallbacks.get(id, ()))),
                disk_gb=existing.disks.get(id),
            )
            for id in sorted(named - plan.pools.keys())
        },
        parts=_former_parts(previous, plan, earlier.keys()),
        adopted=tuple(sorted(request.adopt)),
        region=request.supply.region,
        zone=request.supply.zone,
        max_fallbacks=request.supply.max_fallbacks,
        builds=request.supply.builds,
    )


def _last_full_replan(request: Request, previous: Plan) -> str | None:
    if not wants_replan(request, previous):
        return previous.history.last_full_replan
    return None if request.max_moves is None else previous.history.replan_of_fallbacks or ""


def _former_parts(previous: Plan, plan: Plan, remembered: Set[str]) -> dict[str, Part]:
    parts = {**previous.history.parts, **previous.parts}
    lost = {part.workload for name, part in parts.items() if name != part.workload and name not in remembered}
    lost |= {part.workload for part in plan.parts.values()}
    return {name: part for name, part in sorted(parts.items()) if part.workload not in lost}


def _earlier(previous: Plan, plan: Plan) -> Mapping[str, tuple[EarlierPlacement, ...]]:
    recarved = {
        id: pool.offer
        for id, pool in previous.pools.items()
        if id in plan.pools and plan.pools[id].offer.shape.carving != pool.offer.shape.carving
    }
    found = {}
    for name in sorted(previous.placements.keys() | previous.history.earlier.keys()):
        kept = list(previous.history.earlier.get(name, ()))
        was, now = previous.placements.get(name), plan.placements.get(name)
        if was and (now is None or now.need != was.need):
            kept.insert(0, EarlierPlacement(was, previous.revision))
        kept = [one for one in kept if now is None or one.placement.need != now.need][:KEPT_EDITS]
        if kept and (now or plan.revision - kept[0].until <= KEPT_REVISIONS):
            found[name] = tuple(
                replace(one, offer=one.offer or recarved.get(one.placement.preferred.pool)) for one in kept
            )
    return found
