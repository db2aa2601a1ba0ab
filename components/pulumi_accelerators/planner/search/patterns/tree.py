"""Branch and bound over patterns. It always divides the part of all plans that has the lowest bound."""

import heapq
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from pulumi_accelerators.planner.search.packing import EPSILON, Floats, Ints
from pulumi_accelerators.planner.search.patterns.master import WHOLE, Cover, Master, Restriction


class Tree:
    """It holds the best plan that it has found or been offered."""

    def __init__(self, master: Master, root: Restriction, start: Ints) -> None:
        self.master, self.best, self.cost = master, start, master.packing.cost(start)
        self._open: list[tuple[float, int, Restriction, Cover]] = []
        self._order, self._undivided = count(), np.inf
        self.root = self._visit(root, 0.0)

    @property
    def bound(self) -> float:
        """No plan within the root costs less."""
        return min(self._open[0][0] if self._open else np.inf, self._undivided, self.cost)

    @property
    def lowest(self) -> tuple[Restriction, Cover]:
        return self._open[0][2:]

    def may_gain(self, gap: float) -> bool:
        """Whether an open part may have a plan that the best one exceeds by more than `gap`."""
        return bool(self._open) and self._open[0][0] * (1 + gap) < self.cost - EPSILON

    def offer(self, columns: Ints) -> None:
        if (cost := self.master.packing.cost(columns)) < self.cost - EPSILON:
            self.best, self.cost = columns, cost

    def branch(self) -> None:
        bound, _, restriction, cover = heapq.heappop(self._open)
        if not (halves := list(self._halves(restriction, cover))):
            self._undivided = min(self._undivided, bound)
        for half in halves:
            self._visit(half, bound)

    def _visit(self, restriction: Restriction, bound: float) -> Cover:
        cover = self.master.cover(restriction, self.cost)
        self.offer(cover.rounded(self.best))
        heapq.heappush(self._open, (max(bound, cover.bound), next(self._order), restriction, cover))
        return cover

    def _halves(self, restriction: Restriction, cover: Cover) -> Iterator[Restriction]:
        """Divides by how many machines of a type are bought, by an item's type, or else by its column."""
        master, (offer, machines, _) = self.master, cover.patterns
        bought = np.bincount(master.type_of[offer], machines * cover.amounts, len(master.type_price))
        parts = np.abs(bought - np.rint(bought))
        by_count = np.where(parts > WHOLE, parts * master.type_price, 0)
        for group_of in (master.type_of[master.packing.offer], np.arange(len(master.packing.slots))):
            by_item = _torn(cover, group_of)
            if by_count.max() > by_item.max() / 2:
                chosen = int(by_count.argmax())
                least, most = restriction.counts.get(chosen, (0, np.inf))
                for counts in ((least, np.floor(bought[chosen])), (np.ceil(bought[chosen]), most)):
                    yield replace(restriction, counts={**restriction.counts, chosen: counts})
                return
            if by_item.any():
                item, group = np.unravel_index(by_item.argmax(), by_item.shape)
                for side in (group_of == group, group_of != group):
                    allowed = restriction.allowed.copy()
                    allowed[item] &= side
                    yield replace(restriction, allowed=allowed)
                return


def _torn(cover: Cover, group_of: Ints) -> Floats:
    """By item and group of columns: the worth of the item's lesser part, if the group has a part of it."""
    columns = cover.patterns.columns
    pattern, item = np.nonzero(columns >= 0)
    inside = np.zeros((len(cover.worth), group_of.max() + 1))
    np.add.at(inside, (item, group_of[columns[pattern, item]]), cover.amounts[pattern])
    lesser = np.minimum(inside, inside.sum(axis=1, keepdims=True) - inside)
    return np.where(lesser > WHOLE, lesser * (cover.worth[:, None] + EPSILON), 0)
