"""Builds a linear or integer program for HiGHS from arrays. It minimises cost under `>=` constraints."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pulumi_accelerators.planner.search.packing import EPSILON, Floats, Ints, Mask

# Branch and bound starts from a good solution, so strong branching and the heuristics that look for a first
# solution cost more time than they save.
_FAST_MIP_OPTIONS = {
    "mip_pscost_minreliable": 0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_root_reduced_cost": False,
}
# The last solution stays feasible when variables are added, and its prices stay so when bounds change.
_PRIMAL_SIMPLEX, _DUAL_SIMPLEX = 4, 1


@dataclass(frozen=True)
class Solution:
    """The best values that the search found, and a proven lower bound on the cost."""

    values: Floats
    bound: float


class LinearProgram:
    def __init__(self) -> None:
        self._costs, self._upper_bounds, self._row_minimums = np.empty(0), np.empty(0), np.empty(0)
        self._terms: list[tuple[Any, ...]] = []

    @property
    def size(self) -> int:
        """The number of variables."""
        return len(self._costs)

    def variables(self, costs: ArrayLike, most: ArrayLike = np.inf) -> Ints:
        """Adds one variable from 0 to `most` for each cost, and returns their indexes."""
        first = len(self._costs)
        self._costs = np.append(self._costs, costs)
        self._upper_bounds = np.append(self._upper_bounds, np.broadcast_to(most, len(self._costs) - first))
        return np.arange(first, len(self._costs))

    def constraints(self, least: ArrayLike) -> Ints:
        """Adds one constraint, `sum of its terms >= least`, for each value, and returns their indexes."""
        first = len(self._row_minimums)
        self._row_minimums = np.append(self._row_minimums, least)
        return np.arange(first, len(self._row_minimums))

    def terms(self, constraints: Ints, variables: Ints, factors: ArrayLike) -> None:
        """Adds `factor * variable` to each constraint. The three arrays are broadcast together."""
        self._terms.append(tuple(np.broadcast_arrays(constraints, variables, factors)))

    def solver(self, *, integer: bool = False) -> "Solver":
        # HiGHS is imported only here, because many plans are proven optimal without it.
        import highspy

        rows, columns, factors = (np.concatenate(part) for part in zip(*self._terms, strict=True))
        order, size = np.argsort(columns, kind="stable"), len(self._costs)
        model = highspy.HighsLp()
        model.num_col_, model.num_row_ = size, len(self._row_minimums)
        model.col_cost_, model.col_lower_, model.col_upper_ = self._costs, np.zeros(size), self._upper_bounds
        model.row_lower_, model.row_upper_ = self._row_minimums, np.full(len(self._row_minimums), np.inf)
        model.a_matrix_.start_ = np.searchsorted(columns[order], np.arange(size + 1))
        model.a_matrix_.index_, model.a_matrix_.value_ = rows[order], factors[order].astype(np.float64)
        if integer:
            model.integrality_ = [highspy.HighsVarType.kInteger] * size
        return Solver(highspy.Highs(), model, len(self._terms))  # type: ignore[no-untyped-call]

    def extend(self, solver: "Solver") -> None:
        """Gives the solver what has been added since it was made or last extended. It keeps its basis.

        Each term that was added must be of a variable that was added.
        """
        solver.add(self._row_minimums, self._costs, self._upper_bounds, self._terms[solver.term_groups :])
        solver.term_groups = len(self._terms)


class Solver:
    def __init__(self, highs: Any, model: Any, term_groups: int) -> None:
        self._highs, self.term_groups = highs, term_groups
        _set(self._highs, output_flag=False, threads=1)
        self._highs.passModel(model)

    def add(self, minimums: Floats, costs: Floats, most: Floats, terms: list[tuple[Any, ...]]) -> None:
        """Adds the constraints and the variables that it does not have yet, with those variables' terms."""
        highs, nothing = self._highs, np.empty(0, dtype=np.int32)
        new, first = minimums[highs.getNumRow() :], highs.getNumCol()
        highs.addRows(len(new), new, np.full(len(new), np.inf), 0, nothing, nothing, np.empty(0))
        rows, columns, factors = (np.concatenate(part) for part in zip(*terms, strict=True))
        order, size = np.argsort(columns, kind="stable"), len(costs) - first
        starts = np.searchsorted(columns[order], np.arange(first, len(costs)))
        highs.addCols(
            size, costs[first:], np.zeros(size), most[first:], len(rows), starts, rows[order], factors[order]
        )

    @property
    def cost(self) -> float:
        """Of the last solution."""
        return float(self._highs.getObjectiveValue())

    def values(self) -> Floats:
        """Solves the program, and returns each variable's value."""
        self._highs.run()
        return np.array(self._highs.getSolution().col_value)

    def duals(self) -> Floats:
        """Solves the program, and returns each constraint's dual value."""
        self._highs.run()
        return np.array(self._highs.getSolution().row_dual)

    def solution(self) -> tuple[Floats, Floats]:
        """Solves the program, and returns both of the above."""
        return self.values(), np.array(self._highs.getSolution().row_dual)

    def between(self, variable: int, least: float, most: float = np.inf) -> None:
        self._highs.changeColBounds(variable, least, most)

    def improve(self, start: Floats, *, nodes: int, gap: float, explore: bool) -> Solution:
        """Runs branch and bound from the solution `start`, until `nodes` or the relative `gap` is reached.

        The limit is in nodes and never in seconds, so that every machine finds the same solution. `explore`
        turns on the heuristics that look for better solutions. Without it the effort goes into the bound.
        """
        _set(self._highs, mip_max_nodes=nodes, mip_rel_gap=gap, mip_abs_gap=EPSILON, **_FAST_MIP_OPTIONS)
        _set(self._highs, mip_heuristic_run_rins=explore, mip_heuristic_run_rens=explore)
        self._highs.setSolution(len(start), np.arange(len(start), dtype=np.int32), start)
        values = np.rint(self.values())
        return Solution(
            values if self._highs.getSolution().value_valid else start, self._highs.getInfo().mip_dual_bound
        )


class GrowingProgram:
    """A linear program with a fixed number of constraints, whose variables are added between solves."""

    def __init__(self, constraints: int) -> None:
        import highspy

        self._highs: Any = highspy.Highs()  # type: ignore[no-untyped-call]
        # Each solve starts from the last, so presolving and scaling would cost more than they save.
        _set(self._highs, output_flag=False, threads=1, presolve="off", simplex_scale_strategy=0)
        nothing, self._open = np.empty(0, dtype=np.int32), np.empty(0, dtype=bool)
        zeros = np.zeros(constraints)
        self._highs.addRows(constraints, zeros, zeros, 0, nothing, nothing, np.empty(0))

    def add(self, costs: Floats, terms: Floats) -> None:
        """`terms` is by new variable and constraint."""
        size, (variables, constraints) = len(costs), np.nonzero(terms)
        starts, factors = np.searchsorted(variables, np.arange(size)), terms[variables, constraints]
        self._highs.addCols(
            size, costs, np.zeros(size), np.full(size, np.inf), len(factors), starts, constraints, factors
        )
        self._open = np.append(self._open, np.ones(size, dtype=bool))
        self._highs.setOptionValue("simplex_strategy", _PRIMAL_SIMPLEX)

    def restrict(self, least: Floats, most: Floats, is_open: Mask) -> None:
        """Sets the range of each constraint, and holds at 0 the variables that are not open."""
        self._highs.changeRowsBounds(len(least), np.arange(len(least)), least, most)
        changed, self._open = np.flatnonzero(is_open != self._open), is_open
        self._highs.changeColsBounds(
            len(changed), changed, np.zeros(len(changed)), np.where(is_open[changed], np.inf, 0)
        )
        self._highs.setOptionValue("simplex_strategy", _DUAL_SIMPLEX)

    def solve(self) -> tuple[Floats, float]:
        """Returns each constraint's dual value, and the cost."""
        self._highs.run()
        return np.array(self._highs.getSolution().row_dual), float(self._highs.getObjectiveValue())

    def values(self) -> Floats:
        """Each variable's value in the last solution."""
        return np.array(self._highs.getSolution().col_value)

    def reduced_costs(self) -> Floats:
        return np.array(self._highs.getSolution().col_dual)

    def remove(self, variables: Ints) -> None:
        self._highs.deleteCols(len(variables), variables)
        self._open = np.delete(self._open, variables)

    def set_costs(self, costs: Floats) -> None:
        """Of the first variables."""
        self._highs.changeColsCost(len(costs), np.arange(len(costs)), costs)


def _set(highs: Any, **options: float | str) -> None:
    for name, value in options.items():
        highs.setOptionValue(name, value)
