"""Chooses the few items whose moves make a running plan cheapest, with an integer program."""

from dataclasses import dataclass

import numpy as np

from pulumi_accelerators.planner.search.packing import EPSILON, Floats, Ints, Mask
from pulumi_accelerators.planner.search.solver import LinearProgram

_MOST_OPTIONS = 1_500
_MOST_AT_ONCE = 40
"""A round of the search weighs this many options, and makes this many moves. More take further rounds."""
_NODES = 30
_MOVING = 1e-4
"""What a move adds to the cost, so that none is made for nothing."""


@dataclass(frozen=True)
class Options:
    """Each entry is one item in one column."""

    item: Ints
    column: Ints
    sizes: Ints
    """The slots that it takes there: one line at the guarantee, and one at the ceiling."""


@dataclass(frozen=True)
class Moves:
    price: Floats
    """By offer, as in a `Packing`. Each deployed pool is an offer."""
    offer: Ints
    slots: Ints
    loads: Ints
    """The slots that are taken in each column now: one line at the guarantee, and one at the ceiling."""
    homes: Options
    """Where each item that may move is now, in the order of the items."""
    options: Options
    """Where else they could go."""
    worth: Floats
    """By item: the least that it could cost in a plan with no waste."""
    charges: Ints
    """By limit and offer: what one machine counts against the limit."""
    room: Ints
    """By limit."""

    def machines(self, loads: Ints) -> Ints:
        first = np.searchsorted(self.offer, np.arange(len(self.price)))
        return np.maximum.reduceat(-(-loads // self.slots), first, axis=-1)


def best_moves(problem: Moves, most: int) -> list[int]:
    """The items that move. They are `most` at the most."""
    loads, moved, homes, options = problem.loads.copy(), list[int](), problem.homes, problem.options
    weighed = np.zeros(len(homes.item), dtype=bool)
    while len(moved) < most:
        waiting = np.isin(homes.item, moved, invert=True) & ~weighed
        if not len(offered := _promising(problem, loads, waiting)):
            break
        taken = offered[_solved(problem, loads, offered, min(most - len(moved), _MOST_AT_ONCE))]
        items = options.item[taken]
        for line in (0, 1):
            np.add.at(loads[line], options.column[taken], options.sizes[line, taken])
            np.subtract.at(loads[line], homes.column[items], homes.sizes[line, items])
        moved += items.tolist()
        if not len(taken):
            weighed[options.item[offered]] = True
    return moved


def _promising(problem: Moves, loads: Ints, waiting: Mask) -> Ints:
    """The options of the waiting items that stand to save most: their share of a pool, or whole machines."""
    homes, options = problem.homes, problem.options
    machines, pool = problem.machines(loads[0]), problem.offer[homes.column]
    filled = np.bincount(problem.offer, loads[0] / problem.slots)[pool]
    share = homes.sizes[0] / problem.slots[homes.column] / np.maximum(filled, EPSILON) * machines[pool]
    left = -(-(loads[0, homes.column] - homes.sizes[0]) // problem.slots[homes.column])
    is_fullest = -(-loads[0] // problem.slots)[homes.column] == machines[pool]
    promise = np.maximum(share, (machines[pool] - left) * is_fullest) * problem.price[pool] - problem.worth
    ranked = np.argsort(-np.round(promise, 6), kind="stable")
    ranked = ranked[waiting[ranked]]
    counts = np.bincount(options.item, minlength=len(waiting))[ranked]
    return np.flatnonzero(np.isin(options.item, ranked[counts.cumsum() - counts < _MOST_OPTIONS]))


def _solved(problem: Moves, loads: Ints, offered: Ints, most: int) -> Mask:
    """By offered option: whether it is taken."""
    homes, options, program = problem.homes, problem.options, LinearProgram()
    item, column = options.item[offered], options.column[offered]
    taken = program.variables(np.full(len(offered), _MOVING), 1)
    program.terms(program.constraints(np.full(len(homes.item), -1))[item], taken, -1)
    program.terms(program.constraints([-most]), taken, -1)
    now, start = problem.machines(loads), [np.zeros(len(offered))]
    for line in range(2 if len(problem.room) else 1):
        machines, sizes = program.variables(problem.price * (not line)), options.sizes[line, offered]
        room = program.constraints(loads[line])
        program.terms(room, machines[problem.offer], problem.slots)
        program.terms(room[column], taken, -sizes)
        program.terms(room[homes.column[item]], taken, homes.sizes[line, item])
        # Implied for whole numbers, but it keeps the solver from buying a sliver of a machine for one item.
        new = np.flatnonzero(now[line, problem.offer[column]] == 0)
        whole = program.constraints(np.zeros(len(new)))
        program.terms(whole, machines[problem.offer[column[new]]], 1)
        program.terms(whole, taken[new], -sizes[new] // problem.slots[column[new]])
        start.append(now[line])
    if len(problem.room):
        # Coming back within a limit matters more than any saving.
        within, (limit, offer) = program.constraints(-problem.room), np.nonzero(problem.charges)
        program.terms(within[limit], machines[offer], -problem.charges[limit, offer])
        program.terms(within, program.variables(np.full(len(within), 100 * problem.price.max())), 1)
        start.append(np.maximum(problem.charges @ now[1] - problem.room, 0))
    solver = program.solver(integer=True)
    found = solver.improve(np.concatenate(start, dtype=np.float64), nodes=_NODES, gap=0, explore=True)
    return np.asarray(found.values[taken] > 0)
