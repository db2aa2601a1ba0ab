"""What a new value of `replan` does: it takes a fresh plan, or the best moves within `max_moves`."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from pulumi_accelerators.intent.errors import IntentError, Problem
from pulumi_accelerators.plan.describe import some
from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.plan.offer import UNLIMITED
from pulumi_accelerators.planner.completion import Completion, complete
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.ledger import Ledger
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.sized import settled


@dataclass(frozen=True)
class Saving:
    """Of a `replan` under `max_moves`, in USD an hour."""

    moves: int
    usd: float
    possible: float
    """What it would save with no limit."""

    def __str__(self) -> str:
        possible = f"${self.possible:,.2f} an hour that a fresh plan would save"
        if not self.moves:
            return f"no move within the limit saves any of the {possible}"
        workloads = "1 workload" if self.moves == 1 else f"{self.moves:,} workloads"
        if self.usd < 0:
            reason = "to keep to a limit or to reach a preferred capacity type"
            return f"moving {workloads} costs ${-self.usd:,.2f} an hour more, {reason}"
        return f"moving {workloads} saves ${self.usd:,.2f} of the {possible}"


def replanned(running: Completion, other: Completion) -> Completion:
    """`running` has every workload where it would be without `replan`."""
    return other if other.objective < running.objective or _must_move(running) else running


def replanned_within(
    most: int,
    kept: Sequence[Draft],
    running: Completion,
    fresh: Completion,
    as_plan: Callable[[Completion], Plan],
) -> tuple[Completion, Saving | None]:
    """`kept` are the pools without the workloads that an edit adds or moves, which do not count as moves."""
    if replanned(running, fresh) is running:
        return running, None
    best = fresh
    if (moves := _moves(kept, running.request, as_plan(fresh))) > most:
        best = replanned(running, _with_best_moves(most, kept, running, fresh))
        moves = _moves(kept, running.request, as_plan(best))
    usd, possible = (round(running.objective.cost - each.objective.cost, 6) for each in (best, fresh))
    is_known = not any(each.objective.unpriced for each in (running, best, fresh))
    return best, Saving(moves, usd, max(usd, possible)) if is_known and (usd or possible > 0) else None


def _with_best_moves(most: int, kept: Sequence[Draft], running: Completion, fresh: Completion) -> Completion:
    # Imported here, because a preview that places nothing needs neither NumPy nor the solver.
    from pulumi_accelerators.planner.moves import workloads_to_move

    request, forced = running.request, _must_move(running)
    if len(forced) > most:
        message = f"is {most}, but a pool is too large, so these must move: {some(sorted(forced))}. Raise it"
        raise IntentError([Problem(("max_moves",), message)])
    # A workload that is spread or split has several pools, and moves only with a whole fresh plan.
    movable = {name for draft in kept if not draft.counts for name in draft.workloads}
    movable -= forced | request.parts.keys()
    unchosen = request.with_chosen({n: each for n, each in request.chosen.items() if n not in movable})
    moving = forced.union(workloads_to_move(unchosen, running, fresh, movable, most - len(forced)))
    staying = [replace(d, workloads={n: p for n, p in d.workloads.items() if n not in moving}) for d in kept]
    return complete(settled(request, staying), staying, Ledger(request.limits))


def limit_warnings(request: Request, saving: Saving | None, deployed: Plan) -> Iterator[Problem]:
    if saving:
        sentences = [str(saving)]
        if request.retain_departed:
            sentences.append("The old machines are paid for too, until keep_superseded is turned off")
        if request.market.reservations:
            sentences.append("These figures leave out reserved machines, which are paid for anyway")
        yield Problem(("max_moves",), ". ".join(sentences))
    if any(pool.fallbacks for pool in deployed.pools.values()):
        yield Problem(("max_moves",), "keeps a pool that is on a fallback there. Leave it out to go back")


def _moves(kept: Sequence[Draft], request: Request, plan: Plan) -> int:
    """How many of the kept workloads the plan gives another pool, another carving or another slot."""
    before, after = defaultdict(set), defaultdict(set)
    for draft in kept:
        for name, partition in draft.workloads.items():
            whole = request.parts[name].workload if name in request.parts else name
            before[whole].add((draft.id, draft.offer.shape.carving, partition))
    for name, each in plan.allocations():
        whole = plan.parts[name].workload if name in plan.parts else name
        after[whole].add((each.pool, plan.offer(each).shape.carving, each.partition))
    return sum(slots != after[name] for name, slots in before.items())


def _must_move(running: Completion) -> set[str]:
    """The workloads that a pool cannot keep, because it has too many machines or too many workloads."""
    request, found = running.request, set[str]()
    most = request.supply.workloads_per_pool or UNLIMITED
    for draft in running.drafts:
        found.update(sorted(draft.workloads)[0 if draft.overflows(request.demands) else most :])
    return found
