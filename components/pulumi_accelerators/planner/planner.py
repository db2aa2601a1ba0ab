"""Offers, workloads and what is deployed give a plan."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.errors import IntentError, Problem, choices, refuse
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.planner import history
from pulumi_accelerators.planner.assembly import assemble
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.existing import Known
from pulumi_accelerators.planner.fit import Need
from pulumi_accelerators.planner.offer import Market
from pulumi_accelerators.planner.plan import Memory, Plan, Pool, Request
from pulumi_accelerators.planner.warnings import plan_warnings

WORTH_TELLING = 0.05
"""The least saving of a fresh plan, as a part of the cost, that a preview mentions."""


@dataclass(frozen=True)
class Outcome:
    plan: Plan
    warnings: tuple[Problem, ...]
    lower_bound: float | None
    """No plan costs less. None unless the plan is fresh, and has a cost."""


def make_plan(request: Request, market: Market, catalog: Catalog, previous: Plan | None = None) -> Outcome:
    """The same for any order of workloads. Planning again from its result changes nothing."""
    warnings = []
    base = deployed = previous or Plan(revision=0, memory=Memory(replanned=request.replan))
    if deployed.memory.before_replan:
        digests = {name: Need.of(workload).digest() for name, workload in request.workloads.items()}
        if undone := history.undone_replan(request, digests, deployed):
            base = undone
            message = (
                f"is as it was, so workloads move back. To keep them, leave it at {deployed.memory.replan!r}"
            )
            warnings.append(Problem(("replan",), message))

    options = hashlib.sha256(json.dumps(request.options, sort_keys=True).encode()).hexdigest()[:10]
    options_edited = bool(base.pools) and options != base.memory.options
    replanning = history.wants_replan(request, base)
    known = Known(request, base, market, catalog)
    known.reprice(everything=replanning)
    drafts = known.drafts(options_edited=options_edited)
    bound = _complete(request, drafts, market, catalog)
    if replanning:
        afresh = known.drafts(options_edited=False, seeds_only=True)
        _complete(request, afresh, market, catalog)
        overfull = any(draft.overflows(request.workloads) for draft in drafts)
        replanning = overfull or _size(afresh, request) < _size(drafts, request)
        drafts = afresh if replanning else drafts

    plan = assemble(request, drafts, known, deployed)
    earlier = {} if replanning or options_edited else history.earlier_homes(base, plan)
    retired = {home.pool for homes in earlier.values() for home in homes} - plan.pools.keys()
    before_replan = base.memory.before_replan if history.intents(base) == history.intents(plan) else None
    if replanning:
        before_replan = base.model_copy(
            update={"memory": base.memory.model_copy(update={"before_replan": None})}
        )
    memory = Memory(
        prices=dict(catalog.own_prices),
        options=options,
        replan=request.replan,
        replanned=base.memory.replanned if request.replan is None else request.replan,
        before_replan=before_replan,
        earlier=earlier,
        retired={
            id: Pool(offer=known.offers[id], count=0, max_count=0, adopted=known.adopted.get(id))
            for id in sorted(retired)
        },
        adopted=tuple(sorted(request.adopt)),
    )
    plan = plan.model_copy(update={"memory": memory})

    if request.max_hourly_cost is not None:
        refuse(budget_problems(request.max_hourly_cost, plan.ceiling_cost))
    warnings += plan_warnings(request, plan, market)
    fresh = not (deployed.pools or request.adopt) and plan.hourly_cost is not None
    return Outcome(
        plan,
        tuple(warnings),
        min(round(bound, 6), plan.hourly_cost or 0) if fresh and bound is not None else None,
    )


def fresh_saving(request: Request, market: Market, catalog: Catalog, plan: Plan) -> float | None:
    """USD an hour that `replan` would save at the least, at today's prices. None if not worth telling."""
    deployed = [Draft(replace(pool.offer, price=market.price(pool.offer))) for pool in plan.pools.values()]
    for draft, names in zip(deployed, plan.residents().values(), strict=True):
        draft.homes = {name: plan.placements[name].partition for name in names}
    afresh: list[Draft] = []
    try:
        _complete(request, afresh, market, catalog, quick=True)
    except IntentError:
        # Deployed hardware that is no longer sold may be all that fits.
        return None
    now, then = _cost(deployed, request), _cost(afresh, request)
    if not now or then is None or now - then < WORTH_TELLING * now - 1e-9:
        return None
    return round(now - then, 6)


def budget_problems(budget: float, ceiling_cost: float | None) -> list[Problem]:
    if ceiling_cost is None:
        message = "cannot be held, because a machine in the plan has no price. Give it one in prices"
    elif ceiling_cost > budget + 1e-9:
        message = (
            f"is ${budget:,.2f}, and the plan costs ${ceiling_cost:,.2f} an hour at max_replicas. "
            f"Raise it to {math.ceil(round(ceiling_cost * 100, 6)) / 100:.2f}, or ask for less"
        )
    else:
        return []
    return [Problem(("max_hourly_cost",), message)]


def _complete(
    request: Request, drafts: list[Draft], market: Market, catalog: Catalog, *, quick: bool = False
) -> float | None:
    """Places the workloads that `drafts` lack, and gives the bound. Raises all that is wrong at once."""
    workloads, homed = request.workloads, {name for draft in drafts for name in draft.homes}
    refused = {name: list(_refusals(w, market, catalog)) for name, w in workloads.items()}
    problems = [problem.under("workloads", name) for name, found in refused.items() for problem in found]
    bound: float | None = 0.0
    if homeless := sorted(name for name in workloads if name not in homed and not refused[name]):
        # Late, because a preview that places nothing needs neither NumPy nor the solver.
        from pulumi_accelerators.planner.placing import place

        try:
            bound = place(homeless, workloads, drafts, market, catalog, quick=quick or bool(problems))
        except IntentError as error:
            problems += error.problems
    refuse(problems)
    return bound


def _refusals(workload: Workload, market: Market, catalog: Catalog) -> Sequence[Problem]:
    unknown = [
        Problem(("accelerators",), f"{spelling!r} is not a known GPU. {choices(spelling, catalog.gpus)}")
        for spelling in workload.effective().accelerators
        if not catalog.gpus_called(spelling)
    ]
    return unknown or market.refusals(workload.effective())


def _cost(drafts: Sequence[Draft], request: Request) -> float | None:
    unpriced, cost, _ = _size(drafts, request)
    return None if unpriced else cost


def _size(drafts: Sequence[Draft], request: Request) -> tuple[int, float, float]:
    """What the planner minimises: machines with no price, then the cost, then the cost at the ceiling."""
    unpriced, cost, ceiling_cost = 0, 0.0, 0.0
    for draft in drafts:
        running = replace(draft, held=Counter())
        if price := draft.offer.price:
            cost += running.machines(request.workloads) * price.usd
            ceiling_cost += running.machines(request.workloads, ceiling=True) * price.usd
        else:
            unpriced += running.machines(request.workloads)
    return unpriced, round(cost, 6), round(ceiling_cost, 6)
