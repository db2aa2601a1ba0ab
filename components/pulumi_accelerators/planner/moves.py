"""Works out where the workloads of a running plan could go, for a `replan` that may move only a few."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from pulumi_accelerators.plan.offer import Offer
from pulumi_accelerators.planner.blocks import CAPACITIES, Block, blocks, is_prepaid
from pulumi_accelerators.planner.completion import Completion
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.ledger import Ledger
from pulumi_accelerators.planner.limited_placing import PREPAID
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.search.moves import Moves, Options, best_moves
from pulumi_accelerators.planner.search.packing import Floats, Ints

_NEAREST = 3
"""A workload is offered this many of its best columns by each measure, and not all that it fits."""


def workloads_to_move(
    request: Request, running: Completion, fresh: Completion, movable: Collection[str], most: int
) -> list[str]:
    """At most `most` of the `movable` workloads, each of which has one pool in `running`.

    `request` has no hardware chosen for them. `fresh` shows which new pools are worth sharing.
    """
    drafts, ledger = [draft for draft in running.drafts if draft.workloads], Ledger(request.limits)
    columns = _Columns(request, drafts)
    homes = {name: draft for draft in drafts for name in draft.workloads if name in movable}
    names, worth, rows, home_rows = sorted(homes), {}, [], []
    item_of = {name: item for item, name in enumerate(names)}
    for block in blocks(names, request, drafts, ledger):
        for name, column, sizes, least in _options(block, request, homes, fresh.drafts):
            offer, slot = block.table.slots[column]
            pool = block.pools.get(int(block.table.offer_of[column]))
            rows.append((item_of[name], columns.of(pool or offer, slot.partition), *sizes))
            worth[name] = least
    if not rows:
        return []
    for name, draft in sorted(homes.items()):
        now = (draft.replicas_of(name, running.request.demands[name], ceiling=each) for each in (False, True))
        home_rows.append((item_of[name], columns.of(draft, draft.workloads[name]), *now))

    loads = np.zeros((2, len(columns.slots)), dtype=np.int64)
    for draft in drafts:
        for ceiling in (False, True):
            for partition, replicas in draft.replicas(running.request.demands, ceiling=ceiling).items():
                loads[int(ceiling), columns.of(draft, partition)] = replicas
    charges = np.zeros((len(ledger.limits), len(columns.offers)), dtype=np.int64)
    for index, offer in enumerate(columns.offers):
        for limit, amount in ledger.charges(offer).items():
            charges[limit, index] = amount * offer.terms.machine_step
    problem = Moves(
        np.array(columns.prices),
        np.array(columns.offer),
        np.array(columns.slots),
        loads,
        _as_options(home_rows),
        _as_options(rows),
        np.array([worth.get(name, np.inf) for name in names]),
        charges,
        np.array(ledger.allowed, dtype=np.int64),
    )
    return [names[item] for item in best_moves(problem, most)]


def _as_options(rows: Sequence[tuple[int, ...]]) -> Options:
    item, column, *sizes = np.array(rows, dtype=np.int64).T
    return Options(item, column, np.array(sizes))


class _Columns:
    """Numbers the kinds of slot of the running pools, and then those of each new offer that is asked for."""

    def __init__(self, request: Request, drafts: Sequence[Draft]) -> None:
        self.offers, self.prices = list[Offer](), list[float]()
        self.offer, self.slots = list[int](), list[int]()
        self._request, self._numbers = request, dict[tuple[int, str | None], int]()
        for draft in drafts:
            self._add(draft)

    def of(self, pool: Draft | Offer, partition: str | None) -> int:
        if (id(pool), partition) not in self._numbers:
            self._add(pool)
        return self._numbers[id(pool), partition]

    def _add(self, pool: Draft | Offer) -> None:
        offer = pool.offer if isinstance(pool, Draft) else pool
        step, usd = offer.terms.machine_step, offer.terms.price.usd if offer.terms.price else 1.0
        for slot in offer.shape.slots:
            self._numbers[id(pool), slot.partition] = len(self.slots)
            self.offer.append(len(self.offers))
            self.slots.append(slot.count * step)
        self.offers.append(offer)
        self.prices.append(usd * step * (PREPAID if is_prepaid(offer, self._request) else 1))


def _options(
    block: Block, request: Request, homes: Mapping[str, Draft], fresh: Sequence[Draft]
) -> Iterator[tuple[str, int, tuple[int, int], float]]:
    """A workload, a column, its replicas there at the guarantee and the ceiling, and its least cost."""
    table, fits = block.table, block.fits
    price = table.prices * np.where(block.prepaid, PREPAID, 1)
    is_deployed = table.offer_of < block.deployed
    numbers: dict[object, int] = {}
    shape = np.array(
        [numbers.setdefault((o.hardware, o.shape.carving), len(numbers)) for o, _ in table.slots]
    )
    fresh_shape = {
        name: numbers.get((draft.offer.hardware, draft.offer.shape.carving), -1)
        for draft in fresh
        for name in draft.workloads
    }
    is_in_fresh = np.isin(shape, list(fresh_shape.values()))
    # The slots of a machine share its price by their part of the GPUs.
    weight = np.array([max(slot.gpu_memory * max(slot.gpus, 1), 1) for _, slot in table.slots], dtype=float)
    value = price * weight / np.bincount(table.offer_of, weight * table.count)[table.offer_of]
    spare = np.zeros(len(price), dtype=np.int64)
    for index, draft in block.pools.items():
        load, machines = draft.replicas(request.demands), draft.size(request.demands)[0]
        for slot in draft.offer.shape.slots:
            spare[table.column(index, slot.partition)] = machines * slot.count - load[slot.partition]
    position = {id(draft): index for index, draft in block.pools.items()}

    def sizes(name: str, *, ceiling: bool = False) -> Ints:
        return np.broadcast_to(table.replicas(fits.demands[name], ceiling=ceiling), price.shape)

    def added_cost(replicas: Ints) -> Floats:
        return np.asarray(np.maximum(-((spare - replicas) // table.count), 0) * price)

    together: dict[int, Floats] = {}
    for name in block.names:
        home = homes[name]
        # A move never takes a workload to a later capacity type, or to a machine with no price.
        ranks = block.ranks[fits.row[name]]
        fit = fits.fitting(name) & (table.priced | block.prepaid)
        fit &= ranks[block.capacity] <= ranks[CAPACITIES.index(home.offer.terms.bought_as)]
        if id(home) in position:
            fit[table.column(position[id(home)], home.workloads[name])] = False
        if id(home) not in together:
            mates = [each for each in home.workloads if each in fits.row]
            whole_pool = added_cost(np.sum([sizes(each) for each in mates], axis=0))
            together[id(home)] = np.where(fits.fitting(*mates), whole_pool, np.inf)
        replicas, ceiling = sizes(name), sizes(name, ceiling=True)
        alone, in_a_full_pool = added_cost(replicas), replicas * value
        chosen = {
            column
            for among, cost in (
                (fit & is_deployed, alone + in_a_full_pool / 1_000),
                (fit & is_deployed, in_a_full_pool),
                (fit & ~is_deployed, alone + in_a_full_pool / 1_000),
                (fit & ~is_deployed & is_in_fresh, in_a_full_pool),
                (fit & (shape == fresh_shape.get(name)), in_a_full_pool),
                (fit, together[id(home)]),
            )
            for column in _least(np.where(among, cost, np.inf))
        }
        least = float(in_a_full_pool.min(where=fit, initial=np.inf))
        for column in sorted(chosen):
            yield name, column, (int(replicas[column]), int(ceiling[column])), least


def _least(costs: Floats) -> list[int]:
    first = np.argsort(np.round(costs, 9), kind="stable")[:_NEAREST]
    return [column for column in first.tolist() if np.isfinite(costs[column])]
