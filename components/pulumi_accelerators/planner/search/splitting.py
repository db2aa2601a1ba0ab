"""An integer program for items that may be divided among columns, around pools whose loads are fixed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pulumi_accelerators.planner.search.limited.packing import LimitedPacking
from pulumi_accelerators.planner.search.limited.solve import pruned
from pulumi_accelerators.planner.search.packing import Floats, Ints
from pulumi_accelerators.planner.search.solve import EXACT_UP_TO, GAP
from pulumi_accelerators.planner.search.solver import LinearProgram

_NODES = 1_000_000
"""The most nodes times variables."""
_STEPS = 1_000
"""An item's load is divided among capacity types in this many steps."""
_ALLOWANCE = 1 - 1e-9


@dataclass(frozen=True)
class Divisible:
    speed: Floats
    """By column: the part of the item's load that one replica carries. It is 0 where the item cannot run."""
    least: int
    """The fewest replicas, over all columns."""
    growth: float
    """Its ceiling, over its guarantee."""


@dataclass(frozen=True)
class Division:
    pieces: list[dict[int, int]]
    """By item, and then by column: its replicas."""
    bound: float


def divide(problem: LimitedPacking, items: Sequence[Divisible], *, quick: bool) -> Division | None:
    """`items` are the first of the problem, and the others fit one column each. None if no plan was found."""
    speed = np.array([item.speed for item in items]) * problem.ceiling.fit[problem.ceiling.row[: len(items)]]
    problem, original = pruned(_ranked_by_speed(problem, speed))
    speed, rank = (
        speed[:, original],
        problem.rank[problem.ceiling.row[: len(items)]][:, problem.column_supply],
    )
    has_ceilings = bool(len(problem.room)) and any(item.growth > 1 for item in items)
    # Columns that are alike for every item are one kind, which spares the solver their permutations.
    alike = np.arange(len(original))[None] if has_ceilings else np.concatenate([speed, rank])
    _, example, kind = np.unique(alike, axis=1, return_index=True, return_inverse=True)

    found = _solved(problem, items, speed[:, example], rank[:, example], kind, has_ceilings, quick)
    if found is None:
        return None
    replicas, spare, bound = found
    needed = [_trimmed(item, *each) for item, *each in zip(items, speed[:, example], replicas, strict=True)]
    pieces = _distributed(np.array(needed), kind, spare)
    if not has_ceilings:
        for item, its_speed, its_rank, own in zip(items, speed, rank, pieces, strict=True):
            _join(item, its_speed, its_rank, own, spare)
    return Division(
        [{int(original[column]): count for column, count in own.items()} for own in pieces], bound
    )


def _ranked_by_speed(problem: LimitedPacking, speed: Floats) -> LimitedPacking:
    """With factors that rise as speed falls. One offer then stands in for another only if it is no slower."""
    rows = problem.ceiling.row[: len(speed)].tolist()
    factors = {
        row: np.unique(-each, return_inverse=True)[1] + 1 for row, each in zip(rows, speed, strict=True)
    }
    guarantee, ceiling = (replace(each, factors=factors) for each in (problem.guarantee, problem.ceiling))
    return replace(problem, guarantee=guarantee, ceiling=ceiling)


def _solved(
    problem: LimitedPacking,
    items: Sequence[Divisible],
    speed: Floats,
    rank: Ints,
    kind: Ints,
    has_ceilings: bool,
    quick: bool,
) -> tuple[Ints, Ints, float] | None:
    """The replicas by item and kind, the slots that each column has for them, and a bound on the cost."""
    packing, program, (item, its_kind) = problem.guarantee, LinearProgram(), np.nonzero(speed)
    replicas, slots = program.variables(np.zeros(len(item))), program.variables(np.zeros(len(kind)))
    in_kind = program.constraints(np.zeros(speed.shape[1]))
    program.terms(in_kind[kind], slots, 1)
    program.terms(in_kind[its_kind], replicas, -1)
    program.terms(program.constraints([each.least for each in items])[item], replicas, 1)

    # A step of load on a later capacity type costs more than any choice of machines could save.
    ranks = int(rank.max()) + 1
    dearest = (problem.column_price.max() * np.ceil(1 / speed[item, its_kind])).max() if ranks > 1 else 0
    steps = program.variables(np.tile(np.arange(ranks) * dearest / 10, len(items)))
    program.terms(np.repeat(program.constraints(np.full(len(items), _STEPS)), ranks), steps, 1)
    carried = program.constraints(np.zeros(len(steps)))
    program.terms(carried, steps, -_ALLOWANCE)
    program.terms(carried[item * ranks + rank[item, its_kind]], replicas, speed[item, its_kind] * _STEPS)

    fixed_columns, bought = packing.fit[packing.row[len(items) :]].argmax(axis=1), []
    fixed = [
        np.bincount(fixed_columns, e.replicas[len(items) :], len(kind)) for e in (packing, problem.ceiling)
    ]
    for level in (0, 1) if len(problem.room) else (0,):
        bought.append(program.variables(packing.price * (level == 0)))
        holds = program.constraints(fixed[level])
        program.terms(holds, bought[level][packing.offer], packing.slots)
        if level and has_ceilings:
            most, grows = program.variables(np.zeros(len(item))), program.constraints(np.zeros(len(item)))
            program.terms(grows, most, 1)
            program.terms(grows, replicas, -np.array([each.growth for each in items])[item])
            program.terms(holds[its_kind], most, -1)
        else:
            program.terms(holds, slots, -1)
    limit, offer = np.nonzero(problem.counts[:, problem.supply])
    program.terms(program.constraints(-problem.room)[limit], bought[-1][offer], -problem.size[offer])

    nodes, gap = 1 if quick else _NODES // program.size, 0 if len(items) <= EXACT_UP_TO and not quick else GAP
    found = program.solver(integer=True).improve(np.zeros(program.size), nodes=nodes, gap=gap, explore=True)
    values, by_kind = found.values.astype(np.int64), np.zeros(speed.shape, dtype=np.int64)
    by_kind[item, its_kind] = values[replicas]
    if ((by_kind * speed).sum(axis=1) < _ALLOWANCE**2).any():
        return None
    # Under a limit, a machine's other slots may be spoken for at the ceiling.
    spare = (
        values[slots] if len(problem.room) else values[bought[0]][packing.offer] * packing.slots - fixed[0]
    )
    return by_kind, spare.astype(np.int64), found.bound


def _trimmed(item: Divisible, speed: Floats, replicas: Ints) -> Ints:
    """Takes away the replicas that the load does not need, from the smallest pieces first."""
    replicas = replicas.copy()
    for kind in sorted(np.flatnonzero(replicas), key=lambda kind: replicas[kind] * speed[kind]):
        unneeded = min((replicas @ speed - _ALLOWANCE) // speed[kind], replicas.sum() - item.least)
        replicas[kind] -= int(np.clip(unneeded, 0, replicas[kind]))
    return replicas


def _distributed(replicas: Ints, kind: Ints, spare: Ints) -> list[dict[int, int]]:
    """Puts the replicas of each kind into as few of its columns as it can, and takes them from `spare`."""
    pieces: list[dict[int, int]] = [{} for _ in replicas]
    for item, its_kind in sorted(np.argwhere(replicas).tolist(), key=lambda pair: -replicas[*pair]):
        left, columns = int(replicas[item, its_kind]), np.flatnonzero(kind == its_kind)
        while left:
            holding = columns[spare[columns] >= left]
            column = int(
                holding[spare[holding].argmin()] if len(holding) else columns[spare[columns].argmax()]
            )
            pieces[item][column] = taken = min(left, int(spare[column]))
            spare[column], left = spare[column] - taken, left - taken
    return pieces


def _join(item: Divisible, speed: Floats, rank: Ints, pieces: dict[int, int], spare: Ints) -> None:
    """Makes one piece of several, where a column has the slots for it already."""
    if len(pieces) == 1:
        return
    room = spare.copy()
    room[list(pieces)] += list(pieces.values())
    columns = np.flatnonzero((speed > 0) & (rank <= rank[list(pieces)].min()))
    needed = np.maximum(np.ceil(_ALLOWANCE / speed[columns]), item.least).astype(np.int64)
    if len(fitting := np.flatnonzero(needed <= room[columns])):
        pieces.clear()
        pieces[int(columns[fitting[0]])] = int(needed[fitting[0]])
        room[columns[fitting[0]]] -= needed[fitting[0]]
        spare[:] = room
