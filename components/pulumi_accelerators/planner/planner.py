"""Makes a plan from a request and the plan that is deployed."""

from copy import copy
from dataclasses import dataclass, replace

from pulumi_accelerators.intent.errors import IntentError, Problem
from pulumi_accelerators.plan.format1 import with_current_digests
from pulumi_accelerators.plan.limit import reservation_name
from pulumi_accelerators.plan.model import History, Plan, Pool, total
from pulumi_accelerators.planner import history
from pulumi_accelerators.planner.assembly import assemble
from pulumi_accelerators.planner.budget import hold_budget
from pulumi_accelerators.planner.chains import resize_chains
from pulumi_accelerators.planner.completion import Completion, complete
from pulumi_accelerators.planner.costs import teams_of
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.existing import ExistingPools
from pulumi_accelerators.planner.ledger import Ledger, hold_limits
from pulumi_accelerators.planner.market import NoMarket
from pulumi_accelerators.planner.objective import objective
from pulumi_accelerators.planner.overlap import overlap_warnings
from pulumi_accelerators.planner.renames import follow_renames, with_former_names
from pulumi_accelerators.planner.replanning import Saving, limit_warnings, replanned, replanned_within
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.sized import resumed, settled
from pulumi_accelerators.planner.team_budgets import hold_team_budgets, unlisted_teams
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
    unpriced: frozenset[str] = frozenset()
    """The machines that would fit, and that `lower_bound` leaves out because they have no price."""
    saving: Saving | None = None
    """Set if this is a `replan` under `max_moves`, and a fresh plan is cheaper than the last one."""


def make_plan(request: Request, previous: Plan | None = None) -> Outcome:
    """The plan is the same for any order of workloads, and planning again from it changes nothing."""
    request, previous = follow_renames(request, previous)
    try:
        outcome = _plan(request, previous)
    except IntentError:
        if (any_disk := request.supply.with_any_disk()) == request.supply:
            raise
        # If this plan can be made, the boot disk was the obstacle, and the target's rules go on to say so.
        outcome = _plan(replace(request, supply=any_disk), previous)
    return replace(outcome, plan=with_former_names(request, outcome.plan))


def _plan(request: Request, previous: Plan | None) -> Outcome:
    if isinstance(request.market, NoMarket):
        from pulumi_accelerators.planner.sizing_only import size_only

        return Outcome(size_only(request, previous), (), 0.0)
    if previous:
        deployed = with_current_digests(previous, {name: each.need for name, each in request.demands.items()})
    else:
        deployed = Plan(revision=0, history=History(last_replan=request.replan))
    base = history.reverted_to(request, deployed) or deployed
    if ended := _ended_reservations(request, base):
        request = replace(request, ended_reservations=ended)
    warnings = []
    if base.history.replan != deployed.history.replan and base.history.options == deployed.history.options:
        message = (
            f"is as it was, so workloads move back. To keep them, leave it at {deployed.history.replan!r}"
        )
        warnings.append(Problem(("replan",), message))

    stated, replanning = request, history.wants_replan(request, base)
    request = resumed(stated, base, estimate_again=replanning)
    existing, ledger = ExistingPools(request, base, Occupancy(deployed)), Ledger(request.limits, deployed)
    options_edited = bool(base.pools) and (
        existing.new_region or request.options_digest != base.history.options
    )
    existing.reprice(everything=replanning or existing.new_region)
    drafts = existing.drafts(options_edited=options_edited)
    request = settled(request, drafts)
    resize_chains(request, drafts, base, ledger)
    best = complete(request, drafts, ledger)
    bound = best.bound
    saving = None
    if replanning:
        running, adopted = best, existing.drafts(only_newly_adopted=True)
        fresh = complete(settled(stated, adopted), adopted, Ledger(request.limits))
        if request.max_moves is None or not base.pools:
            best = replanned(running, fresh)
        else:

            def as_plan(completion: Completion) -> Plan:
                return assemble(completion.request, list(map(copy, completion.drafts)), existing, deployed)

            best, saving = replanned_within(request.max_moves, drafts, running, fresh, as_plan)
            warnings += limit_warnings(request, saving, base)
        replanning = best is not running

    request = best.request
    plan = assemble(request, best.drafts, existing, deployed)
    recorded = history.recorded(stated, base, plan, existing, wholesale=replanning or options_edited)
    plan = replace(plan, history=recorded)

    warnings += hold_limits(request, ledger, plan, deployed=bool(deployed.pools))
    warnings += [*hold_budget(request.max_hourly_cost, [plan]), *plan_warnings(request, plan)]
    teams = teams_of(stated.workloads)
    hold_team_budgets(stated.team_budgets, [(plan, teams)])
    warnings += unlisted_teams(stated.team_budgets, teams)
    warnings += overlap_warnings(request, deployed, plan)
    if deployed.pools or request.adopt or plan.hourly_cost is None or bound is None:
        return Outcome(plan, tuple(warnings), None, saving=saving)
    return Outcome(plan, tuple(warnings), min(round(bound, 6), plan.hourly_cost), best.unpriced)


def _ended_reservations(request: Request, deployed: Plan) -> tuple[str, ...]:
    """A reservation that a workload names needs no declaration, so it does not end by losing one."""
    in_use = {pool.offer.terms.reservation for pool in deployed.pools.values()}
    if not (had := [limit.key for limit in deployed.limits if limit.is_reservation and limit.key in in_use]):
        return ()
    known = {*request.market.reservations, *(each.reservation or "" for each in request.workloads.values())}
    return tuple(key for key in had if reservation_name(key) not in set(map(reservation_name, known)))


def fresh_saving(request: Request, plan: Plan) -> float | None:
    """The least that `replan` would save, in USD an hour at today's prices. None if that is little."""
    deployed = [
        Draft(
            pool.offer.priced(request.market.price(pool.offer)),
            {name: each.partition for name, each in held.items()},
            counts={name: (each.replicas, each.max_replicas) for name, each in held.items()},
        )
        for pool, held in zip(plan.pools.values(), plan.residents().values(), strict=True)
    ]
    try:
        then = complete(request, (), Ledger(request.limits), quick=True).objective
    except IntentError:
        # Deployed hardware that is no longer sold may be all that fits.
        return None
    now = objective(deployed, resumed(request, plan))
    saving = round(now.cost - then.cost, 6)
    if (
        then >= now
        or now.unpriced
        or then.unpriced
        or saving < max(LEAST_SAVING_SHOWN * now.cost - 1e-9, 1e-6)
    ):
        return None
    return saving


def limited_saving(request: Request, plan: Plan) -> Saving | None:
    """What a new value of `replan` would save under `max_moves`."""
    try:
        return make_plan(replace(request, replan=f"after {plan.history.last_replan}"), plan).saving
    except IntentError:
        return None


def quota_cost(request: Request, plan: Plan) -> float:
    """The least that a fresh plan would save without its quota, in USD an hour."""
    if plan.hourly_cost is None or all(limit.is_reservation for limit in request.limits):
        return 0.0
    unlimited = replace(request, ignores_quota=True)
    fresh = complete(unlimited, (), Ledger(unlimited.limits), quick=True)
    pools = [Pool(draft.offer, *draft.size(fresh.request.demands)) for draft in fresh.drafts]
    cost = total(pool.cost(pool.count) for pool in pools)
    return 0.0 if cost is None else max(round(plan.hourly_cost - cost, 6), 0.0)
