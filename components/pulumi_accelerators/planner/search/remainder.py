"""A smaller packing: some items are placed anew, and the others stay where they are."""

import numpy as np

from pulumi_accelerators.planner.search.packing import Ints, Packing


class Remainder:
    """Its first items are the free ones. What stays in a column is one more item, which fits nowhere else."""

    packing: Packing
    start: Ints
    """By item of `packing`: the column that it had, if any."""
    paid: float
    """The price of the machines that stay full. `packing` leaves them out."""

    def __init__(self, whole: Packing, columns: Ints, free: Ints) -> None:
        self._columns, self._free = columns, free
        staying = np.setdiff1d(np.arange(len(columns)), free)
        sizes = whole.replicas[staying] * whole.factor(whole.row[staying], columns[staying])
        loads = np.bincount(columns[staying], sizes, len(whole.slots)).astype(np.int64)
        full = np.minimum.reduceat(loads // whole.slots, whole.first_column[:-1])
        loads -= full[whole.offer] * whole.slots
        held = np.flatnonzero(loads)
        rows, row = np.unique(whole.row[free], return_inverse=True)
        self.packing = Packing(
            whole.price,
            whole.offer,
            whole.slots,
            np.concatenate([whole.fit[rows], held[:, None] == np.arange(len(whole.slots))]),
            np.concatenate([row, len(rows) + np.arange(len(held))]),
            np.concatenate([whole.replicas[free], loads[held]]),
            {new: whole.factors[old] for new, old in enumerate(rows.tolist()) if old in whole.factors},
        )
        self.start, self.paid = np.concatenate([columns[free], held]), float((full * whole.price).sum())

    def joined(self, columns: Ints) -> Ints:
        """The whole plan, given the columns of the items of `packing`."""
        plan = self._columns.copy()
        plan[self._free] = columns[: len(self._free)]
        return plan
