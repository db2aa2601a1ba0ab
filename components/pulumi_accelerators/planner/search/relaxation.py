"""The problem with replicas and machines that can be cut into parts. It bounds every plan's cost from below.

Divide each machine's price among its slots in any way. A plan pays for every slot that it fills, so it costs
at least the sum, over all replicas, of the cheapest slot that fits. The linear program finds the division
that makes this sum largest. The bound is worked out from the division, so it does not rest on the solver.
"""

import random
from functools import cached_property

import numpy as np

from pulumi_accelerators.planner.search.packing import Floats, Ints, Packing
from pulumi_accelerators.planner.search.solver import LinearProgram

_WHOLE = 1e-6


class Relaxation:
    values: Floats
    """By column: the value of one slot. The slots of one machine add up to its price."""
    least: Floats
    """By row: the least value of the slots that one of its `replicas` takes, in any column that fits."""
    bound: float

    def __init__(self, packing: Packing) -> None:
        self._packing, weights = packing, np.ones(len(packing.slots))
        self._divided = len(packing.slots) > len(packing.price)
        """Whether some machine has several kinds of slot. Otherwise the bound needs no solver."""
        if self._divided:
            program, _, room = self._network
            weights = np.maximum(program.solver().duals()[room], 0) + 1e-12
        worth = np.add.reduceat(weights * packing.slots, packing.first_column[:-1])
        self.values = weights * (packing.price / worth)[packing.offer]
        order = np.argsort(self.values, kind="stable")
        self._cheapest = order[packing.fit[:, order].argmax(axis=1)]
        for row, factors in packing.factors.items():
            self._cheapest[row] = np.where(packing.fit[row], self.values * factors, np.inf).argmin()
        self.least = self.values[self._cheapest] * packing.factor(np.arange(len(packing.fit)), self._cheapest)
        self.bound = float((self.least * packing.demand).sum())

    @cached_property
    def _network(self) -> tuple[LinearProgram, Ints, Ints]:
        return _network(self._packing)

    @property
    def worth(self) -> Floats:
        """By item: the least value of the slots that it takes."""
        return self.least[self._packing.row] * self._packing.replicas

    def waste(self) -> Floats:
        """By item and column that it fits: how much more its slots are worth there than they need be."""
        return self.values * self._packing.sizes - self.worth[:, None]

    def full_machines(self, margin: float = 0) -> Ints:
        """By offer: the machines that the relaxation fills, with at least `margin` of one more to spare."""
        if self._divided:
            program, bought, _ = self._network
            machines = program.solver().values()[bought]
        else:
            machines = self._packing.loads(self._cheapest[self._packing.row]) / self._packing.slots
        return np.floor(machines - margin + _WHOLE).clip(0).astype(np.int64)

    def machines(self, seed: int) -> Ints:
        """By offer: whole machines that the relaxation keeps busy. They may not hold everything.

        It rounds up one offer at a time, and solves again for the rest. Seed 0 always rounds the offer that
        is nearest to a whole machine, and other seeds choose at random.
        """
        if not (self._divided or seed):
            return self.full_machines()
        program, bought, _ = self._network
        solver, draw = program.solver(), random.Random(seed)
        while True:
            machines = solver.values()[bought]
            whole = np.floor(machines + _WHOLE).astype(np.int64)
            parts = machines - whole
            if parts.max() < 0.5:
                return whole
            chosen = int((parts * [draw.random() if seed else 1 for _ in parts]).argmax())
            solver.between(int(bought[chosen]), whole[chosen] + 1)


def _network(packing: Packing) -> tuple[LinearProgram, Ints, Ints]:
    """The program, its variable for each offer's machines, and its constraint for each column's room.

    Replicas enter at the least slots that they fit, and pass on to slots that take all the same rows and
    more. That is a few variables for each row, where one for each row and column would be hundreds.
    """
    lines, line_row, line_factor = packing.levels
    numbers: dict[bytes, int] = {}
    patterns = np.packbits(lines, axis=0).T
    node = np.array([numbers.setdefault(pattern.tobytes(), len(numbers)) for pattern in patterns])
    fit = lines[:, np.unique(node, return_index=True)[1]].astype(np.float32)
    below = ((fit.T @ (1 - fit) == 0) & ~np.eye(len(numbers), dtype=bool)).astype(np.float32)
    lower, upper = np.nonzero((below > 0) & (below @ below == 0))
    rows, entries = np.nonzero((fit > 0) & (fit @ below == 0))

    program = LinearProgram()
    bought = program.variables(packing.price)
    entering, passing = program.variables(np.zeros(len(rows))), program.variables(np.zeros(len(lower)))
    served, room = program.constraints(packing.demand), program.constraints(np.zeros(len(numbers)))
    program.terms(served[line_row[rows]], entering, 1)
    program.terms(room[entries], entering, -line_factor[rows])
    program.terms(room[lower], passing, 1)
    program.terms(room[upper], passing, -1)
    pairs, pair = np.unique(np.column_stack([node, packing.offer]), axis=0, return_inverse=True)
    program.terms(room[pairs[:, 0]], bought[pairs[:, 1]], np.bincount(pair, packing.slots))
    return program, bought, room[node]
