"""Places the workloads that have no pool yet: first whole, and then spread or split where that is better."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from pulumi_accelerators.intent.errors import IntentError, Problem, refuse
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.fit import unknown_gpus
from pulumi_accelerators.planner.ledger import Ledger
from pulumi_accelerators.planner.objective import Objective, objective
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.sized import settled


@dataclass(frozen=True)
class Completion:
    """Pools that hold every workload."""

    request: Request
    """With every sized workload's hardware chosen, and with the parts of those that are split."""
    drafts: Sequence[Draft]
    bound: float | None = None
    """No placement of the workloads that had no pool costs less."""
    unpriced: frozenset[str] = frozenset()
    """The machines that fit one of those workloads and have no price. `bound` does not cover them."""

    @property
    def objective(self) -> Objective:
        return objective(self.drafts, self.request)


def complete(request: Request, drafts: Sequence[Draft], ledger: Ledger, *, quick: bool = False) -> Completion:
    """Adds the workloads that `drafts` lack to a copy of them. It raises all problems at once."""
    placed = {name for draft in drafts for name in draft.workloads}
    refused = {name: _refusals(workload, request) for name, workload in request.workloads.items()}
    problems = [problem.under("workloads", name) for name, found in refused.items() for problem in found]
    unplaced = sorted(name for name in request.workloads if name not in placed and not refused[name])
    best = Completion(request, drafts, 0.0)
    try:
        best = place_whole(unplaced, request, drafts, ledger, quick or bool(problems)) if unplaced else best
    except IntentError as error:
        problems += error.problems
    refuse(problems)

    unspread = best
    if request.limits and any(request.demands[name].ratings for name in unplaced):
        from pulumi_accelerators.planner.sized_chains import spread_sized

        best = spread_sized(unplaced, request, drafts, best, ledger, quick)
    if any(request.workloads[name].split for name in unplaced):
        from pulumi_accelerators.planner.splitting import split_up

        # A workload that has been spread over a chain is not split, though that may be cheaper.
        starts = (best,) if best is unspread else (best, unspread)
        best = min(
            (split_up(unplaced, request, each, ledger, quick) for each in starts), key=lambda c: c.objective
        )
    return replace(best, unpriced=unspread.unpriced)


def place_whole(
    names: Sequence[str], request: Request, drafts: Iterable[Draft], ledger: Ledger, quick: bool
) -> Completion:
    # Imported here, because a preview that places nothing needs neither NumPy nor the solver.
    from pulumi_accelerators.planner.placing import place

    copies = [replace(draft, workloads=dict(draft.workloads)) for draft in drafts]
    bound, unpriced = place(names, request, copies, ledger, quick=quick)
    return Completion(settled(request, copies), copies, bound, unpriced)


def _refusals(workload: Workload, request: Request) -> Sequence[Problem]:
    return unknown_gpus(workload.accelerators, request.catalog) or request.market.refusals(workload)
