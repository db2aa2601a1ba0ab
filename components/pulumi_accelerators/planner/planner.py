"""Makes a plan from a request and the plan that is deployed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pulumi_accelerators.intent.errors import IntentError, Problem, choices, refuse
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.plan.format1 import with_current_digests
from pulumi_accelerators.plan.model import History, Plan
from pulumi_accelerators.planner import history
from pulumi_accelerators.planner.assembly import assemble
from pulumi_accelerators.planner.budget import hold_budget
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.existing import ExistingPools
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.warnings import plan_warnings
from pulumi_accelerators.rollout.running import Occupancy

LEAST_SAVING_SHOWN = 0.05
"""A preview mentions what a fresh plan would save only from this part of the cost upwards."""


@dataclass(frozen=True)
class Outcome:
    plan: Plan
    warnings: tuple[Problem, ...]
    lower_bound: float | None
    """No plan costs less. None unless the plan is fresh, and has a cost."""


def make_plan(request: Request, previous: Plan | None = None) -> Outcome:
    """The plan is the same for any order of workloads, and planning again from it changes nothing."""
    if previous:
        deployed = with_current_digests(previous, {name: each.need for name, each in request.demands.items()})
    else:
        deployed = Plan(revision=0, history=History(last_replan=request.replan))
    base = history.reverted_to(request, deployed) or deployed
    warnings = []
    if base.history.replan != deployed.history.replan and base.history.options == deployed.history.options:
        message = (
            f"is as it was, so workloads move back. To keep them, leave it at {deployed.history.replan!r}"
        )
        warnings.append(Problem(("replan",), message))

    options_edited = bool(base.pools) and history.options_digest(request) != base.history.options
    replanning = history.wants_replan(request, base)
    existing = ExistingPools(request, base, Occupancy(deployed))
    existing.reprice(everything=replanning)
    drafts = existing.drafts(options_edited=options_edited)
    bound = _place_the_rest(request, drafts)
    if replanning:
        fresh_drafts = existing.drafts(only_newly_adopted=True)
        _place_the_rest(request, fresh_drafts)
        overflows = any(draft.overflows(request.demands) for draft in drafts)
        replanning = overflows or _objective(fresh_drafts, request) < _objective(drafts, request)
        drafts = fresh_drafts if replanning else drafts

    plan = assemble(request, drafts, existing, deployed)
    recorded = history.recorded(request, base, plan, existing, wholesale=replanning or options_edited)
    plan = replace(plan, history=recorded)

    warnings += [*hold_budget(request.max_hourly_cost, [plan]), *plan_warnings(request, plan)]
    if deployed.pools or request.adopt or plan.hourly_cost is None or bound is None:
        return Outcome(plan, tuple(warnings), None)
    return Outcome(plan, tuple(warnings), min(round(bound, 6), plan.hourly_cost))


def fresh_saving(request: Request, plan: Plan) -> float | None:
    """The least that `replan` would save, in USD an hour at today's prices. None if that is little."""
    deployed = [
        Draft(pool.offer.priced(request.market.price(pool.offer)), {n: a.partition for n, a in held.items()})
        for pool, held in zip(plan.pools.values(), plan.residents().values(), strict=True)
    ]
    fresh: list[Draft] = []
    try:
        _place_the_rest(request, fresh, quick=True)
    except IntentError:
        # Deployed hardware that is no longer sold may be all that fits.
        return None
    (unpriced_now, now, _), (unpriced_then, then, _) = (
        _objective(deployed, request),
        _objective(fresh, request),
    )
    if unpriced_now or unpriced_then or not now or now - then < LEAST_SAVING_SHOWN * now - 1e-9:
        return None
    return round(now - then, 6)


def _place_the_rest(request: Request, drafts: list[Draft], *, quick: bool = False) -> float | None:
    """Places the workloads that `drafts` lack, and returns the lower bound.

    It raises all problems at once.
    """
    placed = {name for draft in drafts for name in draft.workloads}
    refused = {name: _refusals(workload, request) for name, workload in request.workloads.items()}
    problems = [problem.under("workloads", name) for name, found in refused.items() for problem in found]
    bound: float | None = 0.0
    if unplaced := sorted(name for name in request.workloads if name not in placed and not refused[name]):
        # Imported here, because a preview that places nothing needs neither NumPy nor the solver.
        from pulumi_accelerators.planner.placing import place

        try:
            bound = place(unplaced, request, drafts, quick=quick or bool(problems))
        except IntentError as error:
            problems += error.problems
    refuse(problems)
    return bound


def _refusals(workload: Workload, request: Request) -> Sequence[Problem]:
    catalog = request.catalog
    unknown = [
        Problem(("accelerators",), f"{spelling!r} is not a known GPU. {choices(spelling, catalog.gpus)}")
        for spelling in workload.accelerators
        if not catalog.gpus_called(spelling)
    ]
    return unknown or request.market.refusals(workload)


def _objective(drafts: Sequence[Draft], request: Request) -> tuple[int, float, float]:
    """What the planner minimises: machines with no price, then the cost, then the cost at the ceiling."""
    unpriced, cost, ceiling_cost = 0, 0.0, 0.0
    for draft in drafts:
        count, max_count = replace(draft, retained=Counter()).size(request.demands)
        if price := draft.offer.terms.price:
            cost += count * price.usd
            ceiling_cost += max_count * price.usd
        else:
            unpriced += count
    return unpriced, round(cost, 6), round(ceiling_cost, 6)
