"""The planner's problem as bare numbers: put each item whole into one column, and pay for whole machines."""

from dataclasses import dataclass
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
    """By offer: one machine's."""
    offer: Ints
    """By column, rising. A column is one kind of slot."""
    slots: Ints
    """By column: how many one machine has."""
    fit: Mask
    """By row and column. Items that fit the same columns share a row."""
    row: Ints
    """By item."""
    replicas: Ints
    """By item: 1 or more."""

    @cached_property
    def first_column(self) -> Ints:
        """By offer, and then the number of columns."""
        return np.searchsorted(self.offer, np.arange(len(self.price) + 1))

    @cached_property
    def demand(self) -> Floats:
        """By row: the replicas of all its items."""
        return np.bincount(self.row, self.replicas, len(self.fit)).astype(np.float64)

    def loads(self, columns: Ints) -> Ints:
        return np.bincount(columns, self.replicas, len(self.slots)).astype(np.int64)

    def machines(self, columns: Ints) -> Ints:
        """By offer, given each item's column."""
        return np.maximum.reduceat(-(-self.loads(columns) // self.slots), self.first_column[:-1])

    def cost(self, columns: Ints) -> float:
        return round(float((self.price * self.machines(columns)).sum()), 6)

    def alone(self) -> Ints:
        """By item: its cheapest column, were it in a pool of its own."""
        keys, price = (
            list(zip(self.row.tolist(), self.replicas.tolist(), strict=True)),
            self.price[self.offer],
        )
        best = {
            (row, replicas): np.where(self.fit[row], -(-replicas // self.slots) * price, np.inf).argmin()
            for row, replicas in set(keys)
        }
        return np.array([best[key] for key in keys])

    def keeping(self, columns: Ints) -> Self:
        """The same items with fewer columns, and so with fewer rows."""
        offers, offer = np.unique(self.offer[columns], return_inverse=True)
        fit = self.fit[:, columns]
        numbers: dict[bytes, int] = {}
        merged = np.array(
            [numbers.setdefault(row.tobytes(), len(numbers)) for row in np.packbits(fit, axis=1)]
        )
        firsts = np.unique(merged, return_index=True)[1]
        return type(self)(
            self.price[offers], offer, self.slots[columns], fit[firsts], merged[self.row], self.replicas
        )
