"""The steps of the search under limits. Each runs only while the plan is not proven good enough."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pulumi_accelerators.planner.search.dominance import undominated
from pulumi_accelerators.planner.search.limited.branching import LimitedBranching
from pulumi_accelerators.planner.search.limited.diving import Dive
from pulumi_accelerators.planner.search.limited.packing import SPREAD, Assignment, LimitedPacking, Link
from pulumi_accelerators.planner.search.limited.relaxation import find_rents
from pulumi_accelerators.planner.search.limited.rounding import LimitedPools, first_plan
from pulumi_accelerators.planner.search.limited.spreading import top_up, with_cheapest_links
from pulumi_accelerators.planner.search.limited.stacking import stacked
from pulumi_accelerators.planner.search.packing import EPSILON, Ints
from pulumi_accelerators.planner.search.rounding import improve
from pulumi_accelerators.planner.search.solve import EXACT_UP_TO, GAP, MOST_STEPS

_EASY, _MOST_PROVEN = 500, 6_000
_NODES = 500_000
_HELD_BACK = (0.04, 0.12, 0.3)


@dataclass(frozen=True)
class Chain:
    items: list[int]
    links: list[Link]


@dataclass(frozen=True)
class LimitedSolution:
    columns: dict[int, int]
    """By item that is whole: its column."""
    chains: list[Chain]


def solve_limited(
    problems: Sequence[LimitedPacking], *, quick: bool = False
) -> tuple[list[LimitedSolution], float]:
    """Solves problems that share their limits. If no plan is within them, the plan passes them least.

    Also returns a gap. No plan within the limits is cheaper by more, unless it has more replicas on later
    capacity types. Above `EXACT_UP_TO` items, that covers the plans that `Rents.by_type` describes.
    """
    smaller = list(map(pruned, problems))
    joined = stacked([problem for problem, _ in smaller])
    best, gap = _search(joined, quick)
    best = with_cheapest_links(joined, best)

    original = np.concatenate([columns for _, columns in smaller]).tolist()
    solutions, first = [], 0
    for problem, _ in smaller:
        own = slice(first, first + len(problem.ceiling.row))
        columns, rows, first = best.columns[own], joined.ceiling.row[own], own.stop
        chains = [
            Chain(
                np.flatnonzero((columns == SPREAD) & (rows == row)).tolist(),
                [Link(original[link.column], link.replicas) for link in best.chains[row]],
            )
            for row in np.unique(rows[columns == SPREAD]).tolist()
        ]
        whole = {item: original[column] for item, column in enumerate(columns.tolist()) if column != SPREAD}
        solutions.append(LimitedSolution(whole, chains))
    return solutions, gap


def pruned(problem: LimitedPacking) -> tuple[LimitedPacking, Ints]:
    """The problem with only the columns that are worth searching, and the position that each of them had."""
    fitted = np.flatnonzero(problem.ceiling.fit.any(axis=0))
    smaller = problem.keeping(fitted)
    # A deployed pool cannot stand in for an offer, since it cannot become a link.
    label = smaller.supply * 2 + smaller.for_sale
    size = smaller.size * smaller.counts[:, smaller.supply].any(axis=0)
    others = [smaller.guarantee] if smaller.guarantee.factors else []
    useful = undominated(smaller.ceiling, *others, terms=(label, size))
    return smaller.keeping(useful), fitted[useful]


def _search(problem: LimitedPacking, quick: bool) -> tuple[Assignment, float]:
    packing = problem.guarantee
    free = int((packing.fit.sum(axis=1) > 1)[packing.row].sum())
    goal = 0 if free <= EXACT_UP_TO else GAP
    dive = Dive(*find_rents(problem, by_type=goal > 0))
    rents, bound, plans = dive.rents, dive.rents.bound, []
    steps = min(free * (50 if goal else 10), MOST_STEPS) // dive.attempts
    for attempt in range(dive.attempts):
        parts = dive.rounded(attempt)
        enough = bound + float(packing.price @ parts.machines[0]) * goal * 0.8 + EPSILON
        whole = improve(LimitedPools(rents), first_plan(problem, parts), steps=steps, enough=enough)
        plans.append(top_up(problem, Assignment(whole)))
        if problem.objective(plans[-1]) <= enough:
            break
    best = min(plans, key=problem.objective)
    # Items that the rounding leaves over may find every limit full. Rounding with some room held back leaves
    # them a place, and local search then fills the rest.
    for part in _HELD_BACK if goal else ():
        if not problem.excess(best) or rents.has_no_plan:
            break
        tighter = replace(problem, room=problem.room - (problem.room * part).astype(np.int64))
        start = first_plan(problem, Dive(*find_rents(tighter, by_type=True)).rounded(0))
        whole = improve(LimitedPools(rents), start, steps=steps, enough=bound)
        best = min(best, top_up(problem, Assignment(whole)), key=problem.objective)

    def gap() -> float:
        return max(problem.objective(best) - bound, 0)

    def proven() -> bool:
        return gap() <= (problem.cost(best) - gap()) * goal + EPSILON

    # A plan that passes a limit is first brought within it, and then made cheap.
    for _ in range(2):
        if proven() or len(packing.row) > _MOST_PROVEN:
            break
        branching, was_within = LimitedBranching(problem), not problem.excess(best)
        choices = branching.choices(rents, problem.objective(best) if was_within else np.finfo(float).max)
        size = int(choices[0].sum() + 5 * choices[1].sum())
        if size > (_EASY if quick else _MOST_PROVEN):
            break
        allowed = goal * problem.cost(best) / (1 + goal) / problem.objective(best) if was_within else 0
        best, found = branching.search(choices, best, nodes=_NODES // max(size, 1), gap=allowed)
        best, bound = top_up(problem, best), max(bound, found) if was_within else bound
        if was_within or problem.excess(best):
            break
    return best, gap()
