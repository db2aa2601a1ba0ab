"""The linear program that covers the items with patterns. It starts with few, and pricing adds the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from pulumi_accelerators.planner.search.packing import Floats, Ints, Mask, Packing
from pulumi_accelerators.planner.search.patterns.pricing import Patterns, Pricing
from pulumi_accelerators.planner.search.solver import GrowingProgram

WHOLE = 1e-4
"""An amount that is this near to a whole number counts as one."""
_WARM_UP_ROUNDS, _MOST_ROUNDS = 8, 100
_ROUGH_TOLERANCE = 0.002
_KEPT_PATTERNS = 600


@dataclass(frozen=True)
class Restriction:
    """A part of all plans."""

    allowed: Mask
    """By item and column. An item with no column is left out of the problem."""
    counts: Mapping[int, tuple[float, float]] = field(default_factory=dict)
    """By machine type: the least and the most machines."""

    @property
    def needed(self) -> Mask:
        """By item: whether it is in the problem."""
        return np.asarray(self.allowed.any(axis=1))

    def without(self, items: Mask, machine_type: int, machines: int) -> "Restriction":
        """What is left once these items have got these machines."""
        counts = dict(self.counts)
        if machine_type in counts:
            least, most = counts[machine_type]
            counts[machine_type] = max(least - machines, 0), max(most - machines, 0)
        return Restriction(self.allowed & ~items[:, None], counts)


@dataclass(frozen=True)
class Cover:
    """A solution of the linear program: the patterns that it uses, and how much of each."""

    patterns: Patterns
    amounts: Floats
    worth: Floats
    """By item: what covering it costs."""
    cost: float
    bound: float
    """No plan within the restriction costs less."""

    @property
    def is_whole(self) -> bool:
        return bool((self.amounts > 1 - WHOLE).all())

    def rounded(self, others: Ints) -> Ints:
        """By item: its column in the most used pattern that has it, or in `others` if none does."""
        for columns in self.patterns.columns[np.argsort(self.amounts, kind="stable")]:
            others = np.where(columns >= 0, columns, others)
        return others


class Master:
    """Offers with one price count as one machine type, whichever way they are carved."""

    def __init__(self, packing: Packing, start: Ints, tolerance: float) -> None:
        """`start` is a plan, and `tolerance` the part of a bound that may be given up to reach it sooner."""
        self.packing, self._tolerance = packing, tolerance
        self.work = 0
        """A measure of the time spent so far, which is the same on every machine."""
        self.type_price, self.type_of = np.unique(packing.price, return_inverse=True)
        items = len(packing.row)
        self._rows = items + len(self.type_price)
        self._program = GrowingProgram(self._rows)
        # The first variables are no patterns. One for each constraint, at a penalty, gives every restriction
        # a solution, and so prices to go by. One more for each item serves `warm_up`.
        self._penalties = np.full(self._rows + items, 2 * packing.cost(start) + 1)
        self._first = len(self._penalties)
        self._program.add(self._penalties, np.vstack([np.eye(self._rows), -np.eye(items, self._rows)]))
        self._known = Patterns(np.empty(0, np.int64), np.empty(0, np.int64), np.empty((0, items), np.int64))

        alone = packing.alone()
        machines = -(-packing.sizes[np.arange(items), alone] // packing.slots[alone])
        self._add(Patterns(packing.offer[alone], machines, np.where(np.eye(items, dtype=bool), alone, -1)))
        machines = packing.machines(start)
        offers = np.flatnonzero(machines)
        inside = packing.offer[start] == offers[:, None]
        self._add(Patterns(offers, machines[offers], np.where(inside, start, -1)))

    def warm_up(self, restriction: Restriction, least: Floats) -> None:
        """Collects patterns while each item's worth is held just above `least`, which is the relaxation's.

        Left free, the worths swing widely for many rounds, and the patterns of those rounds are of no use.
        """
        most = 1.1 * least + 0.05 * least.mean()
        self._program.set_costs(np.concatenate([most, self._penalties[len(least) : self._rows], -least]))
        self.cover(restriction, np.inf, rounds=_WARM_UP_ROUNDS)
        self._program.set_costs(self._penalties)

    def cover(self, restriction: Restriction, enough: float, *, rounds: int | None = None) -> Cover:
        """Solves the program, but stops once the bound is `enough`.

        With a number of `rounds` of pricing, it only comes near the solution, and the bound is a weak one.
        """
        self._restrict(restriction)
        items, pricing, bound = len(self.packing.row), Pricing(self.packing, restriction.allowed), 0.0
        needed, tolerance = restriction.needed, _ROUGH_TOLERANCE if rounds else self._tolerance
        for left in reversed(range((rounds or _MOST_ROUNDS) + 1)):
            duals, cost = self._program.solve()
            worth = np.maximum(duals[:items], 0) * needed
            self.work += 40_000 + 2 * self._known.columns.size
            if not left:
                break
            price = self.packing.price - duals[items:][self.type_of]
            priced = pricing.best(worth, price, tolerance, thorough=not rounds)
            self.work += priced.work
            # No pattern is worth more than its cost and `excess`, so neither is a whole plan.
            bound = max(bound, cost / (1 + priced.excess))
            if bound >= enough or not len(priced.patterns.offer):
                break
            self._forget()
            self._add(priced.patterns)
        amounts = self._program.values()[self._first :]
        columns = np.where(needed, self._known.columns, -1)
        used = np.flatnonzero((amounts > WHOLE) & (columns >= 0).any(axis=1))
        patterns = Patterns(self._known.offer[used], self._known.machines[used], columns[used])
        return Cover(patterns, amounts[used], worth, cost, bound)

    def _add(self, new: Patterns) -> None:
        of_type = self.type_of[new.offer, None] == np.arange(len(self.type_price))
        terms = np.hstack([new.columns >= 0, of_type * new.machines[:, None]])
        self._program.add(self.packing.price[new.offer] * new.machines, terms)
        self._known = Patterns(*map(np.concatenate, zip(self._known, new, strict=True)))

    def _forget(self) -> None:
        """Drops the patterns that are furthest from paying off, once there are enough to slow the solver."""
        if len(self._known.offer) > 1.5 * _KEPT_PATTERNS:
            loss = self._program.reduced_costs()[self._first :]
            kept = loss <= max(np.sort(loss)[_KEPT_PATTERNS], WHOLE)
            self._program.remove(self._first + np.flatnonzero(~kept))
            self._known = Patterns(*(each[kept] for each in self._known))

    def _restrict(self, restriction: Restriction) -> None:
        needed, columns = restriction.needed, self._known.columns
        least, most = np.append(needed * 1.0, 0 * self.type_price), np.full(self._rows, np.inf)
        for machine_type, counts in restriction.counts.items():
            least[len(needed) + machine_type], most[len(needed) + machine_type] = counts
        is_allowed = restriction.allowed[np.arange(len(needed)), columns] | (columns < 0) | ~needed
        is_open = np.append(np.ones(self._first, dtype=bool), is_allowed.all(axis=1))
        self._program.restrict(least, most, is_open)
