"""Decides when a deployed workload gets the runtime that its image needs.

It does when its image is edited to one that its pool does not suit, and when it leaves its pool anyway.
Otherwise it keeps what it has, so an upgrade moves nothing. A revert restores the earlier runtime, and with
it the earlier pool.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.intent.supply import Runtime
from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.planner.history import reverted_to
from pulumi_accelerators.planner.planner import Outcome, make_plan
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.runtimes import runtime_in

_KEPT_IMAGES = 4


class SeenRuntime(Runtime):
    """An image that a workload has had."""

    given: str | None = None
    """The runtime that the workload was planned with."""
    former_need: str | None = None
    """If a move brought it `given`: the digest of the need that it had before."""
    former_given: str | None = None
    """If a move brought it `given`: the runtime that it had before."""


Seen = Mapping[str, Sequence[SeenRuntime]]
"""By workload: its latest images, with the present one first. A stack of an earlier release has none."""


def plan_with_runtimes(request: Request, previous: Plan | None, seen: Seen) -> tuple[Request, Outcome, Seen]:
    """Returns the request as it was planned, its outcome, and what to remember for the next plan."""
    if not request.runtimes:
        return request, make_plan(request, previous), {}
    deployed = previous or Plan()
    now = _after_reverts(request, deployed, _after_image_edits(request, deployed, seen))
    planned = _as_given(request, now)
    outcome = make_plan(planned, previous)
    # An earlier release's digests cannot be matched on a revert, so only workloads in `seen` count.
    while moving := _moving_to_a_misfit(
        planned, deployed, outcome.plan, {n: now[n] for n in now if n in seen}
    ):
        trial = _as_given(request, {**now, **moving})
        try:
            again = make_plan(trial, previous)
        except IntentError:
            # A quota or a budget has no room for a pool apart. The target warns of the runtime instead.
            break
        # Only the first plan shows that `replan` caused the moves, so it has the snapshot for a revert.
        history = replace(again.plan.history, snapshots=outcome.plan.history.snapshots)
        outcome = replace(again, plan=replace(again.plan, history=history))
        planned, now = trial, {**now, **moving}
    return planned, outcome, now


def _as_given(request: Request, seen: Seen) -> Request:
    given = {name: Runtime(needs=each[0].given, source=each[0].source) for name, each in seen.items()}
    return replace(request, runtimes=given)


def _after_image_edits(request: Request, deployed: Plan, seen: Seen) -> Seen:
    found = {}
    for name, now in request.runtimes.items():
        earlier, given = seen.get(name, ()), now.needs
        if placement := deployed.placements.get(name):
            offer = deployed.offer(placement.preferred)
            is_edited = earlier and now.needs != earlier[0].needs
            if not (is_edited and now.needs and not request.market.has_runtime(offer, now.needs)):
                given = earlier[0].given if earlier else runtime_in(offer.shape.tenant)
        new = SeenRuntime(needs=now.needs, source=now.source, given=given)
        present = next((each for each in earlier if each.source == now.source), new)
        found[name] = (present, *(each for each in earlier if each is not present))[:_KEPT_IMAGES]
    return found


def _after_reverts(request: Request, deployed: Plan, seen: Seen) -> Seen:
    """Takes back the runtime that a move brought, if the edit or the `replan` behind it is reverted."""
    undone = {
        name: (SeenRuntime(needs=now.needs, source=now.source, given=now.former_given), *others)
        for name, (now, *others) in seen.items()
        if now.former_need and name in deployed.placements
    }
    if not undone:
        return seen
    before, after = _as_given(request, {**seen, **undone}), _as_given(request, seen)
    if reverted_to(before, deployed):
        return {**seen, **undone}
    return {**seen} | {
        name: each
        for name, each in undone.items()
        if before.demands[name].need.digest() == seen[name][0].former_need
        and after.demands[name].need.digest() != deployed.placements[name].need
    }


def _moving_to_a_misfit(request: Request, deployed: Plan, plan: Plan, seen: Seen) -> Seen:
    """The workloads that `plan` moves to a pool which does not suit them, with the runtimes they need."""
    found = {}
    for name, (now, *others) in seen.items():
        old, new = deployed.placements.get(name), plan.placements.get(name)
        if not (old and new and now.needs) or now.needs == now.given or set(old.pools) & set(new.pools):
            continue
        goes_back = any(one.placement.need == new.need for one in deployed.history.earlier.get(name, ()))
        if not (goes_back or request.market.has_runtime(plan.offer(new.preferred), now.needs)):
            update = {"given": now.needs, "former_need": old.need, "former_given": now.given}
            found[name] = (now.model_copy(update=update), *others)
    return {} if found and reverted_to(request, deployed) else found
