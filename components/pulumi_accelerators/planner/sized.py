"""Ties sized workloads to the hardware that they are planned on, and records that in the plan.

A sized workload is free to take any hardware only while it is being placed. From then on it counts as so many
replicas with fixed settings, so chains, fallbacks and later previews treat it like any other workload.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from pulumi_accelerators.intent.load import Hardware
from pulumi_accelerators.plan.model import Plan, Pool
from pulumi_accelerators.plan.sizing import Rating, Sizing
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.parts import with_parts
from pulumi_accelerators.planner.request import Request

if TYPE_CHECKING:
    from pulumi_accelerators.planner.ratings import Ratings

KEPT_MODELS = 3
"""How many earlier models of a workload keep their revision, for a revert."""


def resumed(request: Request, plan: Plan, *, estimate_again: bool = False) -> Request:
    """The request with the plan's parts, and with its hardware for the workloads that can stay on it.

    A workload keeps its rating too, unless what that follows from has been edited.
    """
    request, chosen = with_parts(request, {**plan.history.parts, **plan.parts}), {}
    for name, sizing in () if estimate_again else plan.sizings.items():
        demand, placement = request.demands.get(name), plan.placements.get(name)
        if not (demand and demand.ratings) or (placement and placement.need != demand.need.digest()):
            continue
        if demand.ratings.rater.digest == sizing.digest:
            chosen[name] = replace(demand.ratings, chosen=sizing.rating, stand_ins=sizing.stand_ins)
        elif placement and isinstance(rating := demand.ratings.rater.rate(sizing.rating.hardware), Rating):
            chosen[name] = replace(demand.ratings, chosen=rating)
    return request.with_chosen(chosen)


def settled(request: Request, drafts: Iterable[Draft]) -> Request:
    """The request in which just the workloads of these drafts have their hardware chosen."""
    chosen: dict[str, Ratings] = {}
    if not any(demand.ratings for demand in request.demands.values()):
        return request
    for draft in sorted(drafts, key=lambda draft: draft.position):
        for name, partition in draft.workloads.items():
            demand, shape = request.demands[name], draft.offer.shape
            if demand.ratings and name not in chosen:
                chosen[name] = replace(demand.ratings, chosen=demand.rating(shape, shape.slot(partition)))
    return request.with_chosen(chosen)


def with_sizings(request: Request, plan: Plan, before: Plan) -> Plan:
    """Every sized workload of the request has its hardware chosen."""
    if not (request.chosen or request.parts):
        return plan
    sizings = {name: _sizing(request, name, plan, before) for name in sorted(request.chosen)}
    servings = [each.serving for each in sizings.values() if each.serving]
    sources = {source for each in servings for source in (each.source, *each.earlier_sources)}
    models = {**before.models, **request.models}
    residents = plan.residents()
    return replace(
        plan,
        pools={id: _with_disk(request, pool, residents[id], sizings) for id, pool in plan.pools.items()},
        sizings=sizings,
        models={source: models[source] for source in sorted(sources)},
        parts=dict(sorted(request.parts.items())),
    )


def _sizing(request: Request, name: str, plan: Plan, before: Plan) -> Sizing:
    ratings, demand, was = request.chosen[name], request.demands[name], before.sizings.get(name)
    assert ratings.chosen
    serving = ratings.rater.serving
    if was and was.serving and (was.digest, was.rating) == (ratings.rater.digest, ratings.chosen):
        serving = was.serving
    elif serving and was and was.serving:
        earlier = dict.fromkeys((was.serving.source, *was.serving.earlier_sources))
        kept = [source for source in earlier if source != serving.source]
        serving = replace(serving, earlier_sources=tuple(kept[:KEPT_MODELS]))
    pools = [plan.pools[id] for id in plan.placements[name].pools] if name in plan.placements else []
    return Sizing(
        digest=ratings.rater.digest,
        rating=ratings.chosen,
        replicas=demand.replicas(1),
        max_replicas=demand.replicas(1, ceiling=True),
        stand_ins=_stand_ins(ratings, ratings.chosen, pools, was),
        serving=serving,
    )


def _stand_ins(ratings: "Ratings", own: Rating, pools: list[Pool], was: Sizing | None) -> tuple[str, ...]:
    """Those that the pools have. A pod finds its fallbacks only once it is planned, so it gets them all."""
    candidates: Iterable[Hardware | None]
    if any(pool.offer.shape.exclusive for pool in pools):
        if was and (was.digest, was.rating) == (ratings.rater.digest, own):
            return was.stand_ins
        candidates = ratings.rater.options()
    else:
        offers = [offer for pool in pools for offer in (pool.offer, *(each.offer for each in pool.fallbacks))]
        candidates = (offer.shape.hardware_of(slot) for offer in offers for slot in offer.shape.slots)
    used = {
        each if each.partition else each._replace(gpus=max(own.gpus, 1)) for each in candidates if each
    } - {own.hardware}
    return tuple(sorted(str(each) for each in used if ratings.stands_in(each)))


def _with_disk(request: Request, pool: Pool, names: Iterable[str], sizings: Mapping[str, Sizing]) -> Pool:
    servings = (sizings[name].serving for name in names if name in sizings)
    largest = max((each.checkpoint_bytes for each in servings if each), default=0)
    needed = request.market.disk_gb(pool.offer, largest) if largest and not pool.adopted else None
    return replace(pool, disk_gb=needed) if (needed or 0) > (pool.disk_gb or 0) else pool
