"""A linear or integer programme for HiGHS, built from whole arrays. It minimises, over `>=` constraints."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pulumi_accelerators.planner.search.packing import EPSILON, Floats, Ints

# The search is given a good start, and strong branching costs more here than it saves.
_LEAN = {
    "mip_pscost_minreliable": 0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_root_reduced_cost": False,
}


@dataclass(frozen=True)
class Found:
    values: Floats
    bound: float


class LinearProgram:
    def __init__(self) -> None:
        self._costs, self._most, self._least = np.empty(0), np.empty(0), np.empty(0)
        self._terms: list[tuple[Any, ...]] = []

    def variables(self, costs: ArrayLike, most: ArrayLike = np.inf) -> Ints:
        first = len(self._costs)
        self._costs = np.append(self._costs, costs)
        self._most = np.append(self._most, np.broadcast_to(most, len(self._costs) - first))
        return np.arange(first, len(self._costs))

    def constraints(self, least: ArrayLike) -> Ints:
        first = len(self._least)
        self._least = np.append(self._least, least)
        return np.arange(first, len(self._least))

    def terms(self, constraints: Ints, variables: Ints, factors: ArrayLike) -> None:
        self._terms.append(tuple(np.broadcast_arrays(constraints, variables, factors)))

    def solver(self, *, integer: bool = False) -> "Solver":
        # Late, because many plans are proven without the solver.
        import highspy

        rows, columns, factors = (np.concatenate(part) for part in zip(*self._terms, strict=True))
        order, size = np.argsort(columns, kind="stable"), len(self._costs)
        model = highspy.HighsLp()
        model.num_col_, model.num_row_ = size, len(self._least)
        model.col_cost_, model.col_lower_, model.col_upper_ = self._costs, np.zeros(size), self._most
        model.row_lower_, model.row_upper_ = self._least, np.full(len(self._least), np.inf)
        model.a_matrix_.start_ = np.searchsorted(columns[order], np.arange(size + 1))
        model.a_matrix_.index_, model.a_matrix_.value_ = rows[order], factors[order].astype(np.float64)
        if integer:
            model.integrality_ = [highspy.HighsVarType.kInteger] * size
        return Solver(highspy.Highs(), model)  # type: ignore[no-untyped-call]


class Solver:
    def __init__(self, highs: Any, model: Any) -> None:
        self._highs = highs
        self._set(output_flag=False, threads=1)
        self._highs.passModel(model)

    def values(self) -> Floats:
        self._highs.run()
        return np.array(self._highs.getSolution().col_value)

    def duals(self) -> Floats:
        self._highs.run()
        return np.array(self._highs.getSolution().row_dual)

    def at_least(self, variable: int, value: float) -> None:
        self._highs.changeColBounds(variable, value, np.inf)

    def improve(self, start: Floats, *, nodes: int, gap: float, explore: bool) -> Found:
        """The search ends by nodes, never by seconds, so that every machine finds the same.

        `explore` spends time on finding better values, which is otherwise spent on the bound.
        """
        self._set(mip_max_nodes=nodes, mip_rel_gap=gap, mip_abs_gap=EPSILON, **_LEAN)
        self._set(mip_heuristic_run_rins=explore, mip_heuristic_run_rens=explore)
        self._highs.setSolution(len(start), np.arange(len(start), dtype=np.int32), start)
        values = np.rint(self.values())
        return Found(
            values if self._highs.getSolution().value_valid else start, self._highs.getInfo().mip_dual_bound
        )

    def _set(self, **options: float) -> None:
        for name, value in options.items():
            self._highs.setOptionValue(name, value)
