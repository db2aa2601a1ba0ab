"""The same plan, with other names for some of its workloads."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from pulumi_accelerators.plan.model import Plan, Pool
from pulumi_accelerators.plan.offer import Offer
from pulumi_accelerators.plan.sizing import Part

T = TypeVar("T")
Names = Mapping[str, str]
"""By a workload's present name: its new one."""


def rekeyed(by_workload: Mapping[str, T], names: Names) -> dict[str, T]:
    pairs = ((names.get(name, name), value) for name, value in by_workload.items())
    return dict(sorted(pairs, key=lambda pair: pair[0]))


def renamed(plan: Plan, names: Names) -> Plan:
    """The parts of a workload follow it. Every workload keeps its `first_name`, and the revision stays."""
    if not names:
        return plan
    names = {
        name: names[part.workload] + name.removeprefix(part.workload)
        for name, part in {**plan.history.parts, **plan.parts}.items()
        if part.workload in names
    } | dict(names)
    former = {**plan.former_names, **{name: (*plan.former_names.get(name, ()), name) for name in names}}
    history, log = plan.history, plan.rollout
    earlier = {
        name: tuple(replace(one, offer=one.offer and _offer(one.offer, names)) for one in each)
        for name, each in history.earlier.items()
    }
    return replace(
        plan,
        pools=_pools(plan.pools, names),
        placements=rekeyed(plan.placements, names),
        sizings=rekeyed(plan.sizings, names),
        parts=_parts(plan.parts, names),
        former_names={
            name: tuple(dict.fromkeys(each))
            for name, each in rekeyed(former, names).items()
            if each[0] != name
        },
        history=replace(
            history,
            snapshots=tuple(renamed(each, names) for each in history.snapshots),
            earlier=rekeyed(earlier, names),
            retired=_pools(history.retired, names),
            parts=_parts(history.parts, names),
            builds=rekeyed(history.builds, names),
        ),
        rollout=replace(
            log,
            departures=tuple(replace(d, allocations=rekeyed(d.allocations, names)) for d in log.departures),
            returns=rekeyed(log.returns, names),
        ),
    )


def renames_between(before: Plan, after: Plan) -> dict[str, str]:
    """The workloads of `before` that `after` has under another name."""
    if not (before.former_names or after.former_names):
        return {}
    now = {after.first_name(name): name for name in after.placements.keys() | after.sizings.keys()}
    was = {name: now.get(before.first_name(name), name) for name in (*before.placements, *before.sizings)}
    return {name: new for name, new in was.items() if new != name}


def _parts(parts: Mapping[str, Part], names: Names) -> dict[str, Part]:
    owned = {
        key: replace(part, workload=names.get(part.workload, part.workload)) for key, part in parts.items()
    }
    return rekeyed(owned, names)


def _pools(pools: Mapping[str, Pool], names: Names) -> dict[str, Pool]:
    return {
        id: replace(
            pool,
            offer=_offer(pool.offer, names),
            retained=rekeyed(pool.retained, names),
            fallbacks=tuple(replace(f, partitions=rekeyed(f.partitions, names)) for f in pool.fallbacks),
        )
        for id, pool in pools.items()
    }


def _offer(offer: Offer, names: Names) -> Offer:
    return Offer(replace(offer.shape, details=offer.shape.details.renamed(names)), offer.terms)
