"""The search's steps, in rising order of effort. Each runs only while the plan is not proven good enough."""

import numpy as np

from pulumi_accelerators.planner.search.branching import Branching, Solution
from pulumi_accelerators.planner.search.dominance import undominated
from pulumi_accelerators.planner.search.filling import fill
from pulumi_accelerators.planner.search.packing import EPSILON, Ints, Packing
from pulumi_accelerators.planner.search.relaxation import Relaxed
from pulumi_accelerators.planner.search.rounding import improve

EXACT_UP_TO = 30
"""Items with a choice of columns. Up to here the search aims at the optimum, and above at `GAP`."""
GAP = 0.0095
_ROUNDING_GAP = 0.003
_MOST_STEPS = 8_000
_DIVES = 6
# The integer programme's limits, in variables and nodes.
_EASY, _MOST_EXPLORED, _MOST_PROVEN = 500, 2_500, 20_000
_NODES = 2_000_000


def solve(packing: Packing, *, quick: bool = False) -> Solution:
    """Never dearer than a pool for each item. `quick` leaves out the steps that can take seconds."""
    fitted = np.flatnonzero(packing.fit.any(axis=0))
    smaller = packing.keeping(fitted)
    useful = undominated(smaller)
    solution = _search(smaller.keeping(useful), quick)
    return Solution(fitted[useful[solution.columns]], solution.bound)


def _search(packing: Packing, quick: bool) -> Solution:
    relaxed = Relaxed(packing)
    free = int((packing.fit.sum(axis=1) > 1)[packing.row].sum())
    gap = 0 if free <= EXACT_UP_TO else GAP
    enough = relaxed.bound * (1 + min(gap, _ROUNDING_GAP)) + EPSILON

    def rounded(seed: int, steps: int) -> Ints:
        start = fill(packing, relaxed, relaxed.machines(seed))
        return improve(packing, relaxed, start, steps=steps, enough=enough)

    best = min(rounded(0, min(free * (50 if gap else 10), _MOST_STEPS)), packing.alone(), key=packing.cost)
    bound = relaxed.bound if free else packing.cost(best)

    def proven() -> bool:
        return packing.cost(best) <= bound * (1 + gap) + EPSILON

    if proven():
        return Solution(best, min(bound, packing.cost(best)))
    branching = Branching(packing)
    size = int(branching.choices(relaxed, packing.cost(best)).sum())
    if size > (_EASY if quick else _MOST_PROVEN):
        return Solution(best, bound)

    if size > _EASY:
        # Among the few offers that good plans use, the solver finds in seconds what it would miss among all.
        others = [rounded(seed, free * 6) for seed in range(1, _DIVES)] if relaxed.divided else []
        plans = sorted([best, *others], key=packing.cost)[:3]
        best, used = plans[0], np.any([packing.machines(plan) for plan in plans], axis=0)
        few = branching.choices(relaxed, packing.cost(best)) & used[packing.offer]
        if few.sum() <= _MOST_EXPLORED:
            best = branching.search(few, best, nodes=200, gap=gap / 3, explore=True).columns

    if not proven():
        choices = branching.choices(relaxed, packing.cost(best))
        # The solver's gap is a part of the cost, and ours a part of the bound.
        found = branching.search(choices, best, nodes=_NODES // size, gap=gap / (1 + gap), explore=False)
        best, bound = found.columns, max(bound, found.bound)
    return Solution(best, min(bound, packing.cost(best)))
