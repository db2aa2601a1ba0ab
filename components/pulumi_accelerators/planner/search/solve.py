"""The search's steps, in rising order of effort. Each runs only while the plan is not proven good enough."""

import numpy as np

from pulumi_accelerators.planner.search.branching import Branching, Solution
from pulumi_accelerators.planner.search.dominance import undominated
from pulumi_accelerators.planner.search.filling import fill
from pulumi_accelerators.planner.search.packing import EPSILON, Ints, Packing
from pulumi_accelerators.planner.search.patterns.solve import branch_and_price, completed
from pulumi_accelerators.planner.search.premiums import raised_bound
from pulumi_accelerators.planner.search.relaxation import Relaxation
from pulumi_accelerators.planner.search.remainder import Remainder
from pulumi_accelerators.planner.search.rounding import Pools, improve

EXACT_UP_TO = 30
"""With up to this many items that have a choice, the search aims at the optimum, and with more at `GAP`."""
GAP = 0.0098
_TIGHT_GAP, _TIGHT_FROM = 0.0049, 500
"""A large plan wastes a smaller part of its cost, so it is held to a smaller gap."""
_ALWAYS_EXACT_UP_TO = 12
_ROUNDING_GAP = 0.003
MOST_STEPS = 4_000
_FIRST_STEPS = 640
_MOST_STARTS = 8
_MARGINS = (0, 0.3, 0.6)
"""Each attempt at a large plan leaves more of it to the patterns."""
_LARGE, _MOST_WITH_PREMIUMS = 150, 5_000
# The integer program's limits, in variables. It comes before the patterns up to `_TINY`, and after them up to
# `_EASY`. Where patterns cannot be used, it looks for better plans up to `_MOST_EXPLORED`, and for a bound up
# to `_MOST_PROVEN`. `_NODES` limits nodes times variables.
_TINY, _EASY, _MOST_EXPLORED, _MOST_PROVEN = 100, 500, 2_500, 20_000
_NODES = 2_000_000


def solve(packing: Packing, *, quick: bool = False) -> Solution:
    """The result never costs more than a pool for each item.

    `quick` leaves out the steps that can take seconds.
    """
    if len(packing.row) == 1:
        return Solution(packing.alone(), packing.cost(packing.alone()))
    fitted = np.flatnonzero(packing.fit.any(axis=0))
    smaller = packing.keeping(fitted)
    useful = undominated(smaller)
    solution = _Search(smaller.keeping(useful)).run(quick)
    return Solution(fitted[useful[solution.columns]], solution.bound)


def _gaps(free: int) -> tuple[float, float]:
    """The gap that the search aims at, and the gap for which it spends all that it may."""
    if free <= EXACT_UP_TO:
        return 0, 0 if free <= _ALWAYS_EXACT_UP_TO else _TIGHT_GAP
    return (GAP, GAP) if free < _TIGHT_FROM else (_TIGHT_GAP, _TIGHT_GAP)


class _Search:
    """The best plan and the best bound so far."""

    def __init__(self, packing: Packing) -> None:
        self._packing, self._relaxed = packing, Relaxation(packing)
        self._branching = Branching(packing)
        self._free = np.flatnonzero((packing.fit.sum(axis=1) > 1)[packing.row])
        self._aim, self._required = _gaps(len(self._free))
        self._best = packing.alone()
        self._bound = self._relaxed.bound if len(self._free) else packing.cost(self._best)

    def run(self, quick: bool) -> Solution:
        steps = len(self._free) * (50 if self._aim else 10)
        self._round(0, min(steps, MOST_STEPS if quick else _FIRST_STEPS))
        if not self._is_within(self._aim):
            size = int(self._branching.choices(self._relaxed, self._cost).sum())
            # The integer program counts items of one row together, and patterns would try each in each place.
            are_alike = 2 * len(self._packing.fit) <= len(self._free)
            if size <= (_EASY if are_alike else _TINY):
                self._branch()
            elif size <= _EASY or not quick:
                self._search_further(size)
        return Solution(self._best, min(self._bound, self._cost))

    def _search_further(self, size: int) -> None:
        has_patterns = len(self._free) > _LARGE and self._complete_with_patterns()
        if not self._is_within(self._aim):
            has_patterns |= self._branch_and_price()
        if not has_patterns and size > _EASY:
            self._start_again(size)
        if size <= (_EASY if has_patterns else _MOST_PROVEN) and not self._is_within(self._required):
            self._branch()

    @property
    def _cost(self) -> float:
        return self._packing.cost(self._best)

    def _is_within(self, gap: float) -> bool:
        return self._cost <= self._bound * (1 + gap) + EPSILON

    def _take(self, columns: Ints, bound: float = 0) -> None:
        self._best, self._bound = min(self._best, columns, key=self._packing.cost), max(self._bound, bound)

    def _filled(self, machines: Ints) -> Ints:
        return fill(self._packing, self._relaxed.values, self._relaxed.least, machines)

    def _improved(self, start: Ints, steps: int, gap: float) -> Ints:
        pools = Pools(self._packing, self._relaxed.values, self._relaxed.least[self._packing.row])
        return improve(pools, start, steps=steps, enough=self._bound * (1 + gap) + EPSILON)

    def _round(self, seed: int, steps: int) -> Ints:
        start = self._filled(self._relaxed.machines(seed))
        found = self._improved(start, steps, min(self._aim, _ROUNDING_GAP))
        self._best = min(found, self._best, key=self._packing.cost)
        return found

    def _start_again(self, size: int) -> None:
        """The large machines that a rounding starts with matter more than further steps."""
        packing, plans = self._packing, [self._best]
        for seed in range(_MOST_STARTS):
            if not self._is_within(self._aim):
                plans.append(self._round(seed, min(len(self._free) * (6 if seed else 50), MOST_STEPS)))
        if size <= _MOST_PROVEN and not self._is_within(self._aim):
            # Among the few offers of good plans, the solver finds in seconds what it would miss among all.
            used = np.any([packing.machines(plan) for plan in sorted(plans, key=packing.cost)[:3]], axis=0)
            few = self._branching.choices(self._relaxed, self._cost) & used[packing.offer]
            if few.sum() <= _MOST_EXPLORED:
                found = self._branching.search(few, self._best, nodes=200, gap=self._aim / 3, explore=True)
                self._take(found.columns)

    def _complete_with_patterns(self) -> bool:
        """Most of a large plan's machines can be filled exactly, and nearly all of its waste is in the rest.

        False if that rest is too large for patterns.
        """
        for margin in _MARGINS:
            plan = completed(self._packing, self._filled(self._relaxed.full_machines(margin)))
            if plan is None:
                return margin > 0
            self._take(plan)
            if not (margin or self._is_within(self._aim) or len(self._free) > _MOST_WITH_PREMIUMS):
                self._bound = raised_bound(self._packing, self._relaxed, self._cost)
            if not self._is_within(self._aim):
                self._take(self._improved(plan, MOST_STEPS // 2, self._aim))
            if self._is_within(self._aim):
                break
        return True

    def _branch_and_price(self) -> bool:
        """False if the packing is too large for it."""
        part = Remainder(self._packing, self._best, self._free)
        # The gaps are parts of the whole cost, which includes the machines that stay full.
        scale = self._cost / max(self._cost - part.paid, EPSILON)
        found = branch_and_price(part.packing, part.start, self._aim * scale, self._required * scale)
        if found:
            self._take(part.joined(found.columns), found.bound + part.paid)
        return found is not None

    def _branch(self) -> None:
        choices = self._branching.choices(self._relaxed, self._cost)
        # The solver's gap is a part of the cost, and ours a part of the bound.
        nodes, gap = _NODES // int(choices.sum()), self._aim / (1 + self._aim)
        found = self._branching.search(choices, self._best, nodes=nodes, gap=gap, explore=False)
        self._best, self._bound = found.columns, max(self._bound, found.bound)
