"""Raises the relaxation's bound by the waste that a large plan cannot avoid.

The relaxation pays only for the slots that are filled. But an item that few others can join either leaves
slots empty or goes to dearer ones. Give each item a premium, and let each column take whichever items it
likes, collect their premiums, and pay for its own waste. No plan wastes less than all the premiums minus what
the columns can gain in this way. This is a Lagrangian relaxation, and the premiums are found by subgradient
steps.
"""

import numpy as np

from pulumi_accelerators.planner.search.packing import Floats, Ints, Packing
from pulumi_accelerators.planner.search.relaxation import Relaxation

_CANDIDATES = 64
"""While the premiums are being found, each column sees only this many items: those that waste least there."""
_WEIGHED = 20
"""A column tries every combination of this many changes to its set of items: those that cost least."""
_STEPS = np.geomspace(0.5, 0.02, 60)


def raised_bound(packing: Packing, relaxed: Relaxation, cost: float) -> float:
    """`cost` is that of a good plan. The packing has more than `_CANDIDATES` items."""
    sizes = packing.sizes.T
    waste = np.where(sizes, relaxed.waste().T, np.inf)
    everyone = np.broadcast_to(np.arange(len(packing.row)), sizes.shape)
    order = np.argsort(waste, axis=1, kind="stable")
    near, far = order[:, :_CANDIDATES], order[:, _CANDIDATES:]
    near_waste, near_sizes = np.take_along_axis(waste, near, axis=1), np.take_along_axis(sizes, near, axis=1)
    # Above this premium, a column that does not see the item would gain from it.
    highest = np.full(len(packing.row), np.inf)
    np.minimum.at(highest, far.ravel(), np.take_along_axis(waste, far, axis=1).ravel())

    premiums = best = np.zeros(len(packing.row))
    most = 0.0
    for step in _STEPS:
        least, takers = _least_waste(packing.slots, relaxed.values, near, near_waste, near_sizes, premiums)
        if least > most:
            most, best = least, premiums
        # A premium rises if no column takes the item, and falls if several do.
        slope = (1 - takers) * np.where(takers, premiums > 0, premiums < highest)
        length = step * (cost - relaxed.bound - least) / max((slope**2).sum(), 1)
        premiums = np.clip(premiums + length * slope, 0, highest)
    return relaxed.bound + max(
        _least_waste(packing.slots, relaxed.values, everyone, waste, sizes, best)[0], 0
    )


def _least_waste(
    slots: Ints, values: Floats, items: Ints, waste: Floats, sizes: Ints, premiums: Floats
) -> tuple[float, Ints]:
    """The bound on the waste at these premiums, and by item, the number of columns that take it.

    `items`, `waste` and `sizes` are by column and candidate.
    """
    loss = waste - premiums[items]
    gaining = np.flatnonzero((loss < 0).any(axis=1))
    slots, values = slots[gaining], values[gaining]
    items, loss, sizes = items[gaining], loss[gaining], sizes[gaining]
    # A column starts with every item that it gains from. It may then drop or add some to fill its machines.
    taken, column = loss < 0, np.arange(len(gaining))
    order = np.argsort(np.abs(loss), axis=1, kind="stable")
    changes = order[:, :_WEIGHED].T
    costs = np.abs(loss[column, changes])
    shifts = np.where(taken, -sizes, sizes)[column, changes] % slots

    # A cell is one column with one number of filled slots on its last machine.
    first = np.cumsum(slots) - slots
    starts, lengths = np.repeat(first, slots), np.repeat(slots, slots)
    filled = np.arange(len(starts)) - starts
    least = [-filled % lengths * np.repeat(values, slots)]
    for cost, shift in zip(costs[::-1], shifts[::-1], strict=True):
        after = filled + np.repeat(shift, slots)
        changed = least[0].take(starts + after - lengths * (after >= lengths)) + np.repeat(cost, slots)
        least.insert(0, np.minimum(least[0], changed))

    state = (sizes * taken).sum(axis=1) % slots
    # Any change that was not weighed costs at least as much as the first of them.
    unweighed = np.abs(loss[column, order[:, _WEIGHED]])
    total = loss.sum(axis=1, where=taken) + np.minimum(least[0][first + state], unweighed)
    for step, shift in enumerate(shifts):
        is_made = least[step][first + state] < least[step + 1][first + state]
        taken[column, changes[step]] ^= is_made
        state = (state + is_made * shift) % slots
    takers = np.bincount(items[taken & (total < 0)[:, None]], minlength=len(premiums))
    return float(premiums.sum() + np.minimum(total, 0).sum()), takers
