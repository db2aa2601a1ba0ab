"""Finds the patterns whose items are worth more than their machines cost, or proves that there are none."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pulumi_accelerators.planner.search.packing import EPSILON, Floats, Ints, Mask, Packing

_WIDEST = 3_000
"""The most partial patterns that the exhaustive search holds at once."""
_MOST_CELLS = 6_000_000
"""Limits the tables to about 150 MB. The candidates that do not fit in them only weaken the bound."""
_FIRST_TRIED = 200
_FEWEST_FOUND, _MOST_FOUND = 5, 100


class Patterns(NamedTuple):
    offer: Ints
    machines: Ints
    columns: Ints
    """By pattern and item: the item's column, or -1 if the pattern does not have it."""


@dataclass(frozen=True)
class Priced:
    patterns: Patterns
    excess: float
    """No pattern's items are worth more than its price by more than this part of its cost."""
    work: int
    """A measure of the time that it took, which is the same on every machine."""


class Pricing:
    """The candidates are the pools that a plan could have: each offer with each number of machines."""

    def __init__(self, packing: Packing, allowed: Mask) -> None:
        """`allowed` is by item and column."""
        sizes = np.where(allowed, packing.sizes, 0)
        # Columns that take the same items are one knapsack. Knapsack 0 is empty, and stands in for the kinds
        # of slot that an offer lacks.
        numbers = {np.zeros(len(sizes), dtype=sizes.dtype).tobytes(): 0}
        knapsack = np.array([numbers.setdefault(each.tobytes(), len(numbers)) for each in sizes.T] + [0])
        self._sizes = np.zeros((len(numbers), len(sizes)), dtype=np.int64)
        self._sizes[knapsack[:-1]] = sizes.T
        self._load = self._sizes.sum(axis=1)

        first, kinds = packing.first_column[:-1], np.diff(packing.first_column)
        most = np.maximum.reduceat(-(-self._load[knapsack[:-1]] // packing.slots), first)
        # Of more items than a machine has slots, some fill whole machines, and can be a pattern of their own.
        most = np.where(kinds == 1, np.minimum(most, sizes.max(axis=0)[first]), most)
        self._offer = np.repeat(np.arange(len(most)), most)
        self._machines = np.arange(1, len(self._offer) + 1) - np.repeat(np.cumsum(most) - most, most)
        self._cost = np.maximum(packing.price[self._offer] * self._machines, EPSILON)
        kind = np.arange(kinds.max())[:, None]
        self._column = np.where(kind < kinds[self._offer], first[self._offer] + kind, -1)
        self._knapsack = knapsack[self._column]
        self._room = np.minimum(packing.slots[self._column] * self._machines, self._load[self._knapsack])

    def best(self, worth: Floats, price: Floats, tolerance: float, *, thorough: bool) -> Priced:
        """`worth` is by item and `price` by offer. A gain of `tolerance` of a pattern's cost does not count.

        Unless it is `thorough`, it may find no pattern where there is one.
        """
        hurdle = price[self._offer] * self._machines + self._cost * tolerance
        promise = (self._most_with_parts(worth) - hurdle) / self._cost
        ranked = hopeful = np.argsort(-promise, kind="stable")[: np.count_nonzero(promise > 0)]
        items = np.argsort(-worth, kind="stable")[: np.count_nonzero(worth > EPSILON)]
        while len(items) * self._lengths(hopeful).sum() > _MOST_CELLS:
            hopeful = hopeful[: len(hopeful) * 3 // 4]
        work = 4 * self._room.size + 6 * self._sizes.size
        # While prices are far off, nearly every candidate is hopeful, and the best few give patterns enough.
        for tried in (hopeful[:_FIRST_TRIED], hopeful):
            tables = _Tables(
                self._sizes,
                worth,
                items,
                self._lengths(tried),
                self._knapsack[:, tried],
                self._room[:, tried],
            )
            is_last = len(tried) == len(hopeful)
            found = tables.search(-hurdle[tried], self._cost[tried], exhaustive=False)
            if thorough and is_last and not len(found.pool):
                found = tables.search(-hurdle[tried], self._cost[tried], exhaustive=True)
            work += tables.work
            if is_last or len(found.pool) >= _FEWEST_FOUND:
                break
        pools = tried[found.pool]
        columns = np.where(found.kinds >= 0, self._column[found.kinds, pools[:, None]], -1)
        excess = max(found.excess, float(promise[ranked[len(tried) :]].max(initial=0)))
        return Priced(Patterns(self._offer[pools], self._machines[pools], columns), excess + tolerance, work)

    def _lengths(self, candidates: Ints) -> Ints:
        """By knapsack: how many amounts of room these candidates need a table for."""
        lengths = np.zeros(len(self._sizes), dtype=np.int64)
        np.maximum.at(lengths, self._knapsack[:, candidates], self._room[:, candidates] + 1)
        return lengths

    def _most_with_parts(self, worth: Floats) -> Floats:
        """By candidate: what it could be worth if items could be cut, and be in several kinds of slot."""
        sizes = np.pad(self._sizes, ((0, 0), (1, 0)))
        worths = np.pad(worth, (1, 0)) * (sizes > 0)
        order = np.argsort(np.where(sizes, -worths / np.maximum(sizes, 1), -np.inf), axis=1, kind="stable")
        # The knapsacks lie end to end on one axis, so that one interpolation serves all.
        start = np.cumsum(self._load + 1) - self._load - 1
        filled = np.take_along_axis(sizes, order, axis=1).cumsum(axis=1) + start[:, None]
        gained = np.take_along_axis(worths, order, axis=1).cumsum(axis=1)
        return np.asarray(np.interp(start[self._knapsack] + self._room, filled.flat, gained.flat).sum(axis=0))


class _Found(NamedTuple):
    pool: Ints
    kinds: Ints
    """By pattern and item: the position of its kind of slot, or -1."""
    excess: float


class _Tables:
    """For each knapsack and amount of room, the most that the items from each one onwards can be worth.

    A cell is one knapsack with one amount of room. Adding up the cells of a pool's kinds of slot may count an
    item twice, so the sum is an upper bound, which guides and prunes the search for real patterns.
    """

    def __init__(
        self, sizes: Ints, worth: Floats, items: Ints, lengths: Ints, knapsack: Ints, room: Ints
    ) -> None:
        starts, cells = np.cumsum(lengths) - lengths, int(lengths.sum())
        self._items = items = items[sizes[lengths > 0][:, items].any(axis=0)]
        self._worth, self._start = worth, starts[knapsack] + room
        size = np.repeat(np.where(sizes, sizes, cells).T[items], lengths, axis=1)
        # By item and cell: the cell that is left once the item is in. The last cell stands for no room.
        self._after = np.arange(cells) - size
        self._after[self._after < np.repeat(starts, lengths)] = cells
        self._most = most = np.zeros((len(items) + 1, cells + 1))
        most[:, -1] = -np.inf
        for step in reversed(range(len(items))):
            later = most[step + 1]
            np.maximum(later[:-1], later.take(self._after[step]) + worth[items[step]], out=most[step, :-1])
        self.work = size.size

    def search(self, gain: Floats, cost: Floats, *, exhaustive: bool) -> _Found:
        """Decides on one item after another, for all pools at once. `gain` is by pool, while it is empty.

        Unless it is `exhaustive`, it follows only each pool's most promising choice.
        """
        hope = gain + self._most[0].take(self._start).sum(axis=0)
        excess = 0.0 if exhaustive else float((hope / cost).max(initial=0))
        pool = np.flatnonzero(hope > 0)
        cells, gain, trail = self._start[:, pool], gain[pool], []
        for step, item in enumerate(self._items.tolist()):
            if not len(pool):
                break
            self.work += 3_000 + 4 * cells.size
            later, after = self._most[step + 1], self._after[step].take(cells)
            without = later.take(cells)
            # Choice 0 leaves the item out, and the others put it in one kind of slot.
            hopes = np.zeros((len(cells) + 1, len(pool)))
            np.subtract(later.take(after) + self._worth[item], without, out=hopes[1:])
            hopes += gain + without.sum(axis=0)
            if exhaustive:
                choice, parent = np.nonzero(hopes > 0)
                if len(parent) > _WIDEST:
                    promise = hopes[choice, parent] / cost[pool[parent]]
                    order = np.argsort(-promise, kind="stable")
                    excess = max(excess, float(promise[order[_WIDEST]]))
                    choice, parent = choice[order[:_WIDEST]], parent[order[:_WIDEST]]
            else:
                parent = np.flatnonzero(hopes.max(axis=0) > 0)
                choice = hopes.argmax(axis=0)[parent]
            pool, gain, cells = pool[parent], gain[parent], cells.take(parent, axis=1)
            taking = np.flatnonzero(choice)
            cells[choice[taking] - 1, taking] = after[choice[taking] - 1, parent[taking]]
            gain[taking] += self._worth[item]
            trail.append((item, choice, parent))

        promise = gain / cost[pool]
        best = np.argsort(-promise, kind="stable")[: 4 * _MOST_FOUND]
        kinds, state = np.full((len(best), len(self._worth)), -1), best
        for item, choice, parent in reversed(trail):
            kinds[:, item], state = choice[state] - 1, parent[state]
        # Many carvings of one machine hold the same items, and one of them is enough.
        first = {each.tobytes(): index for index, each in reversed(list(enumerate(kinds >= 0)))}
        distinct = sorted(first.values())[:_MOST_FOUND]
        return _Found(pool[best[distinct]], kinds[distinct], max(excess, float(promise.max(initial=0))))
