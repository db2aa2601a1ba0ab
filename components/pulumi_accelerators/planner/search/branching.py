"""The whole problem as an integer program. It finds the optimum, or proves how near a plan is to it."""

from dataclasses import dataclass

import numpy as np

from pulumi_accelerators.planner.search.packing import EPSILON, Ints, Mask, Packing
from pulumi_accelerators.planner.search.relaxation import Relaxation
from pulumi_accelerators.planner.search.solver import LinearProgram


@dataclass(frozen=True)
class Solution:
    columns: Ints
    """By item: its column."""
    bound: float
    """No plan costs less."""


class Branching:
    """Items with the same row and replicas are counted together, as one group."""

    def __init__(self, packing: Packing) -> None:
        self._packing = packing
        pairs = np.column_stack([packing.row, packing.replicas])
        groups, self._group, self._sizes = np.unique(pairs, axis=0, return_inverse=True, return_counts=True)
        self._row, self._replicas = groups.T

    def choices(self, relaxed: Relaxation, cost: float) -> Mask:
        """By group and column: where an item can be in a plan that costs no more than `cost`."""
        packing, rows, replicas = self._packing, self._row, self._replicas[:, None]
        values = relaxed.values * packing.factor(rows[:, None], np.arange(len(packing.slots)))
        above_bound = (values - relaxed.least[rows, None]) * replicas
        return np.asarray(packing.fit[rows] & (above_bound <= cost - relaxed.bound + 100 * EPSILON))

    def search(self, choices: Mask, start: Ints, *, nodes: int, gap: float, explore: bool) -> Solution:
        """Searches the plans within `choices`, from `start`, which is one of them.

        The bound covers only those.
        """
        packing = self._packing
        group, column = np.nonzero(choices)
        replicas = self._replicas[group] * packing.factor(self._row[group], column)
        size, slots = self._sizes[group], packing.slots[column]

        program = LinearProgram()
        machines, placed = program.variables(packing.price), program.variables(np.zeros(len(group)), size)
        served, room = program.constraints(self._sizes), program.constraints(np.zeros(len(packing.slots)))
        program.terms(served[group], placed, 1)
        program.terms(room[column], placed, -replicas)
        program.terms(room, machines[packing.offer], packing.slots)
        # Implied for whole numbers, but it keeps the solver from buying a sliver of a machine for one item.
        lone = np.flatnonzero((size == 1) & (replicas % slots > 0))
        whole = program.constraints(np.zeros(len(lone)))
        program.terms(whole, machines[packing.offer[column[lone]]], 1)
        program.terms(whole, placed[lone], -replicas[lone] // slots[lone])

        counts = np.zeros(choices.shape)
        np.add.at(counts, (self._group, start), 1)
        values = np.concatenate([packing.machines(start), counts[group, column]], dtype=np.float64)
        found = program.solver(integer=True).improve(values, nodes=nodes, gap=gap, explore=explore)

        taken = found.values[placed].astype(np.int64)
        # The constraints allow a group more places than it has items.
        places, first = np.repeat(column, taken), np.searchsorted(np.repeat(group, taken), self._group)
        order = np.argsort(self._group, kind="stable")
        rank = np.empty_like(order)
        rank[order] = np.arange(len(order)) - np.searchsorted(self._group[order], self._group[order])
        return Solution(min(start, places[first + rank], key=packing.cost), found.bound)
