"""The planner's problem as bare numbers: put each item whole into one column, and pay for whole machines.

An item is a workload, and a column is one kind of slot of one offer.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
EPSILON = 1e-7
"""Prices have six decimals, so costs that are closer than this are equal."""


@dataclass(frozen=True)
class Packing:
    price: Floats
    """By offer: the price of one machine."""
    offer: Ints
    """By column: its offer. The columns of one offer are side by side."""
    slots: Ints
    """By column: how many such slots one machine has."""
    fit: Mask
    """By row and column. Items that fit the same columns share a row."""
    row: Ints
    """By item: its row."""
    replicas: Ints
    """By item: 1 or more, but 0 too in the `guarantee` of a `LimitedPacking`."""
    factors: Mapping[int, Ints] = field(default_factory=dict)
    """By row, then by column: what `replicas` is multiplied by there. It is 1 for a row that is left out.

    A workload that is stated in work has such a row, because it needs more replicas on slower slots.
    """

    @cached_property
    def first_column(self) -> Ints:
        """By offer: its first column. The last entry is the number of columns."""
        return np.searchsorted(self.offer, np.arange(len(self.price) + 1))

    @cached_property
    def demand(self) -> Floats:
        """By row: the replicas of all its items."""
        return np.bincount(self.row, self.replicas, len(self.fit)).astype(np.float64)

    @cached_property
    def _factor_table(self) -> tuple[Ints, Ints]:
        """A line of ones and then a line for each row of `factors`, and the line that each row uses."""
        line = np.zeros(len(self.fit), dtype=np.int64)
        line[list(self.factors)] = np.arange(1, len(self.factors) + 1)
        return np.array([np.ones_like(self.slots), *self.factors.values()]), line

    def factor(self, rows: Ints | int, columns: Ints | int) -> Ints | int:
        """The factor of each row in each column, with the two broadcast against each other."""
        if not self.factors:
            return 1
        table, line = self._factor_table
        return np.asarray(table[line[rows], columns])

    @cached_property
    def sizes(self) -> Ints:
        """By item and column: the slots that it takes there, or 0 where it does not fit."""
        factors = self.factor(self.row[:, None], np.arange(len(self.slots)))
        return np.asarray(self.fit[self.row] * self.replicas[:, None] * factors)

    @cached_property
    def levels(self) -> tuple[Mask, Ints, Ints]:
        """`fit` with a line for each row and factor, and the row and the factor of each line.

        A line has the columns in which the row needs at most that factor. So a column that is in all the
        lines of another is as good for every item, and the steps that compare columns need not know of
        factors.
        """
        if not self.factors:
            return self.fit, np.arange(len(self.fit)), np.ones(len(self.fit), dtype=np.int64)
        lines = [
            (fits & (self.factors.get(row, 1) <= factor), row, factor)
            for row, fits in enumerate(self.fit)
            for factor in (np.unique(self.factors[row][fits]) if row in self.factors else [1])
        ]
        fit, rows, factors = map(np.array, zip(*lines, strict=True))
        return fit, rows, factors

    def loads(self, columns: Ints) -> Ints:
        """By column: the replicas in it, given each item's column."""
        replicas = self.replicas * self.factor(self.row, columns)
        return np.bincount(columns, replicas, len(self.slots)).astype(np.int64)

    def machines(self, columns: Ints) -> Ints:
        """By offer: the machines to buy, given each item's column."""
        return np.maximum.reduceat(-(-self.loads(columns) // self.slots), self.first_column[:-1])

    def cost(self, columns: Ints) -> float:
        return round(float((self.price * self.machines(columns)).sum()), 6)

    def alone(self) -> Ints:
        """By item: its cheapest column, were it in a pool of its own."""
        keys, price = (
            list(zip(self.row.tolist(), self.replicas.tolist(), strict=True)),
            self.price[self.offer],
        )
        best = {}
        for row, replicas in set(keys):
            machines = -(-replicas * self.factors.get(row, 1) // self.slots)
            best[row, replicas] = np.where(self.fit[row], machines * price, np.inf).argmin()
        return np.array([best[key] for key in keys])

    def keeping(self, columns: Ints, labels: Sequence[Hashable] | None = None) -> Self:
        """The same items with only these columns.

        Rows that no longer differ are merged, unless `labels`, which is by row, tells them apart.
        """
        offers, offer = np.unique(self.offer[columns], return_inverse=True)
        fit, factors = self.fit[:, columns], {row: each[columns] for row, each in self.factors.items()}
        numbers: dict[Hashable, int] = {}
        keys = (
            (bits.tobytes(), factors[row].tobytes() if row in factors else b"", labels and labels[row])
            for row, bits in enumerate(np.packbits(fit, axis=1))
        )
        merged = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
        firsts = np.unique(merged, return_index=True)[1]
        return type(self)(
            self.price[offers],
            offer,
            self.slots[columns],
            fit[firsts],
            merged[self.row],
            self.replicas,
            {int(merged[row]): each for row, each in factors.items()},
        )
