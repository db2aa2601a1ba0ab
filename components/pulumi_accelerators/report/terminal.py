"""A fresh plan, drawn for a terminal."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from pulumi_accelerators.intent.model import fold
from pulumi_accelerators.intent.quantities import about
from pulumi_accelerators.intent.workload import Capacity
from pulumi_accelerators.plan.describe import counted, describe, some
from pulumi_accelerators.plan.model import Allocation, Plan, Pool
from pulumi_accelerators.plan.offer import UNLIMITED, Slot
from pulumi_accelerators.planner.costs import At, costs_of
from pulumi_accelerators.report import layouts, sizing
from pulumi_accelerators.report.gpu_totals import gpu_totals
from pulumi_accelerators.report.styled import left_out, text
from pulumi_accelerators.report.text import dollars, hourly, per_month
from pulumi_accelerators.targets.fresh_plan import FreshPlan, PlannedSection

_MAX_POOLS_SHOWN = 30
_MAX_ROWS_SHOWN = 8
_MAX_WORKLOADS_SHOWN = 12
_MAX_QUEUES_SHOWN = 60
_MAX_NOTES_SHOWN = 12
_MAX_COSTS_SHOWN = 20
_MAX_WIDTH = 100
_COLOURS = ("#8ecae6", "#ffd166", "#b5e48c", "#f4acb7", "#cdb4f6", "#ffb482", "#90e0d0")


def _grid(*justified: str) -> Table:
    grid = Table.grid(padding=(0, 2))
    for justify in justified:
        grid.add_column(justify="right" if justify == "right" else "left", overflow="fold")
    return grid


def _indented(view: RenderableType, by: int) -> Padding:
    return Padding(view, (0, 0, 0, by), expand=False)


def _with_cost(title: RenderableType, cost: str, width: int) -> Table:
    grid = Table.grid()
    grid.add_column(width=max(width - len(cost) - 2, 1), overflow="fold")
    grid.add_row(title, f"  {cost}")
    return grid


@dataclass(frozen=True)
class PlanView:
    fresh: FreshPlan

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        width = min(options.max_width, _MAX_WIDTH)
        names = sorted(name for section in self.fresh.parts for name in section.plan.placements)
        colours = dict(zip(names, itertools.cycle(_COLOURS)))
        for section in self.fresh.parts:
            cost = hourly(section.plan.hourly_cost) if section.request else "buys nothing"
            yield _with_cost(text(section.target.title, "bold"), cost, width)
            yield from _pools(section, colours, width) if section.request else _queues(section)
            yield from _gpus(section)
            yield from _notes(section)
            yield Text()
        if any(section.request for section in self.fresh.parts):
            yield from _costs(self.fresh)
            yield from _totals(self.fresh)


def _pools(section: PlannedSection, colours: Mapping[str, str], width: int) -> Iterator[RenderableType]:
    plan, allocations_by_pool = section.plan, section.plan.residents()
    by_cost = sorted(plan.pools.items(), key=lambda item: (-(item[1].cost(item[1].count) or 0), item[0]))
    for id, pool in by_cost[:_MAX_POOLS_SHOWN]:
        allocations = allocations_by_pool[id]
        title = _indented(text(f"{_count_range(pool.count, pool.max_count)} of {describe(pool.offer)}"), 2)
        yield _with_cost(title, hourly(pool.cost(pool.count)), width)
        if pool.offer.shape.gpu and not pool.offer.shape.exclusive:
            yield from _drawing(pool, allocations, colours, width)
        grid = _grid("left", "left")
        for name, placed in itertools.islice(allocations.items(), _MAX_WORKLOADS_SHOWN):
            replicas = (
                f"{_count_range(placed.replicas, placed.max_replicas)} "
                f"replica{'s' * (placed.max_replicas != 1)}"
            )
            grid.add_row(
                text(name, "bold"), text(f"{replicas}, each with {_slot_resources(plan.slot(placed))}", "dim")
            )
            if served := _served(plan, name):
                grid.add_row("", text(served, "dim"))
        yield _indented(grid, 4)
        if zones := pool.offer.terms.zones:
            yield _indented(text(f"In {', '.join(zones)}.", "dim"), 4)
        for each in pool.fallbacks:
            standby = f", with up to {each.standby:,} on standby" if each.standby else ""
            size = _count_range(each.count, each.max_count)
            yield _indented(text(f"Falls back to {size} of {describe(each.offer)}{standby}.", "dim"), 4)
        if len(allocations) > _MAX_WORKLOADS_SHOWN:
            yield _indented(left_out(len(allocations) - _MAX_WORKLOADS_SHOWN, "workload"), 4)
    if len(by_cost) > _MAX_POOLS_SHOWN:
        yield _indented(left_out(len(by_cost) - _MAX_POOLS_SHOWN, "pool"), 2)
    if not by_cost:
        yield text("  No workloads.", "dim")


def _served(plan: Plan, name: str) -> str:
    rating = plan.sizings[name].rating if name in plan.sizings else None
    words = [f"Carries {plan.parts[name].share:.0%} of {plan.whole_of(name)}."] if name in plan.parts else []
    if rating and rating.throughput:
        words.append(f"Each serves {sizing.speed(rating)}.")
    elif rating and rating.weights:
        words.append(f"Each holds {about(rating.weights)} of weights (estimated).")
    return " ".join(words)


def _notes(section: PlannedSection) -> Iterator[RenderableType]:
    notes = list(sizing.notes(section.planned))
    yield from (_indented(text(note, "dim"), 2) for note in notes[:_MAX_NOTES_SHOWN])
    if len(notes) > _MAX_NOTES_SHOWN:
        yield _indented(left_out(len(notes) - _MAX_NOTES_SHOWN, "note"), 2)


def _gpus(section: PlannedSection) -> Iterator[RenderableType]:
    if not (totals := gpu_totals([section.plan])):
        return
    columns = 4 if any(total.limits for total in totals.values()) else 3
    grid = _grid(*("left", "right", "right", "left")[:columns])
    grid.add_row(
        *(text(word, "dim") for word in ("GPUs", "Guaranteed", "Ceiling", "Quota and reservations")[:columns])
    )
    for gpu, total in totals.items():
        limits = (some(total.limits_in_words(reservations=each), 4) for each in (False, True))
        cells = text(gpu), f"{total.count:,}", f"{total.max_count:,}", text(", ".join(filter(None, limits)))
        grid.add_row(*cells[:columns])
    yield Text()
    yield _indented(grid, 2)


def _count_range(low: int, high: int) -> str:
    return f"{low:,} to {high:,}" if high > low else f"{low:,}"


def _drawing(
    pool: Pool, allocations: Mapping[str, Allocation], colours: Mapping[str, str], width: int
) -> Iterator[Text]:
    rows = list(itertools.islice(layouts.rows(pool, allocations), _MAX_ROWS_SHOWN + 1))
    margin = max([10, *(len(row.label) for row in rows)])
    for row in rows[:_MAX_ROWS_SHOWN]:
        cells = (
            text(cell, f"#101010 on {colours[name]}" if name else "dim")
            for name, cell in layouts.cells(row, max(width - margin - 6, 28) // 7 * 7)
        )
        yield Text.assemble(f"    {row.label:<{margin}}  ", *cells)
    if len(rows) > _MAX_ROWS_SHOWN:
        machines = pool.count * (pool.offer.shape.gpu_count if rows[0].unit == "GPU" else 1)
        rest = machines - sum(row.repeats for row in rows[:_MAX_ROWS_SHOWN])
        yield text(f"    … and {counted(rest, f'more {rows[0].unit}')}", "dim")


def _slot_resources(slot: Slot) -> str:
    host = f"{slot.millicpus // 100 / 10 or slot.millicpus / 1000:g} vCPUs and {about(slot.memory)} of RAM"
    host = "and the host that it asks for" if slot.memory == UNLIMITED else host
    if slot.gpus:
        return f"{counted(slot.gpus, 'GPU')} of {about(slot.gpu_memory)}, {host}"
    if slot.gpu_share:
        return f"{slot.gpu_share} of a GPU ({about(slot.gpu_memory)}), {host}"
    return host


def _queues(section: PlannedSection) -> Iterator[RenderableType]:
    grid = _grid("left", "left")
    for queue in section.pools[:_MAX_QUEUES_SHOWN]:
        users = f" ({some(queue.workloads, 3)})" if queue.workloads else ""
        # A queue's guarantee and its maximum go on separate lines, since one line would wrap in the middle of
        # an amount.
        amounts = Text("\n").join(text(half, "dim") for half in re.split(r", (?=up to )", queue.summary))
        grid.add_row(Text.assemble(text(queue.name, "bold"), text(users)), amounts)
    yield _indented(grid, 2)
    if len(section.pools) > _MAX_QUEUES_SHOWN:
        yield _indented(left_out(len(section.pools) - _MAX_QUEUES_SHOWN, "queue"), 2)


def _costs(fresh: FreshPlan) -> Iterator[RenderableType]:
    """The dearest workloads, and then the dearest teams."""
    costs, ceilings = (costs_of(fresh.with_teams, at) for at in (At.REPLICAS, At.CEILING))
    budgets = {fold(team): usd for team, usd in fresh.team_budgets.items() if usd is not None}
    of_teams = {
        team: f"budget {hourly(budgets[fold(team)])}" for team in costs.by_team if fold(team) in budgets
    }
    for noun, now, at_most, remarks in (
        ("workload", costs.by_workload, ceilings.by_workload, costs.teams),
        ("team", costs.by_team, ceilings.by_team, of_teams),
    ):
        if len(now) < (2 if noun == "workload" else 1):
            continue
        grid, varies = _grid("left", "right", "right", "left"), now != at_most
        grid.add_row(*(text(word, "dim") for word in (noun.capitalize(), "Cost", "At max_replicas" * varies)))
        for name in sorted(now, key=lambda name: -(now[name] or 0))[:_MAX_COSTS_SHOWN]:
            ceiling = hourly(at_most[name]) * varies
            grid.add_row(text(name), hourly(now[name]), ceiling, text(remarks.get(name, ""), "dim"))
        yield grid
        if len(now) > _MAX_COSTS_SHOWN:
            yield left_out(len(now) - _MAX_COSTS_SHOWN, noun)
        yield Text()


def _totals(fresh: FreshPlan) -> Iterator[RenderableType]:
    cost, dedicated, bound = fresh.hourly_cost, fresh.dedicated_cost, fresh.lower_bound
    grid = _grid("left", "right", "right", "left")

    def add(label: str, usd: float | None, note: str, style: str = "") -> None:
        month = "" if usd is None else f"{dollars(per_month(usd))}/month"
        grid.add_row(text(label, style), text(hourly(usd), style), text(month, style), text(note, "dim"))

    if cost is None or bound is None:
        proof = ""
    elif bound >= cost - 1e-6:
        proof = "proven cheapest among priced machines" if fresh.unpriced else "proven cheapest"
    else:
        proof = f"no {'priced ' * bool(fresh.unpriced)}plan costs less than {hourly(bound)}"
    add("This plan", cost, proof, "bold")
    if fresh.ceiling_cost != cost:
        add("At max_replicas", fresh.ceiling_cost, "")
    if fresh.dearest_cost != fresh.ceiling_cost:
        add("On the dearest fallbacks", fresh.dearest_cost, "at max_replicas")
    if cost and (extra := fresh.quota_cost):
        add("Without quota", cost - extra, f"quota makes this plan dearer by {hourly(extra)}")
    saved = f"this plan saves {1 - cost / dedicated:.0%}" if cost and dedicated and dedicated > cost else ""
    is_limited = any(section.plan.limits for section in fresh.parts)
    add("Dedicated GPUs", dedicated, saved or ("with no quota and no reservation" if is_limited else ""))
    yield grid
    if fresh.unpriced:
        left = f"Left out for want of a price, though they would fit: {some(fresh.unpriced)}."
        yield text(f"{left} Give one in `prices` to have it weighed.", "dim")
    offers = [pool.offer for section in fresh.parts for pool in section.plan.pools.values()]
    if unpriced := sorted({offer.shape.name for offer in offers if offer.terms.price is None}):
        yield text(f"No price is known for {some(unpriced)}. Give one in `prices`.", "dim")
    prices = [(offer.terms.bought_as, price) for offer in offers if (price := offer.terms.price)]
    if types := sorted(
        {each for each, price in prices if each is not Capacity.ON_DEMAND and not price.capacity}
    ):
        yield text(f"{' and '.join(types).capitalize()} machines are costed at the on-demand price.", "dim")
    for section in fresh.parts:
        if (region := section.plan.history.region) and (others := _priced_elsewhere(section.plan, region)):
            yield text(
                f"No price is known in {region} for {some(others)}, so another region's is used.", "dim"
            )


def _priced_elsewhere(plan: Plan, region: str) -> list[str]:
    prices = {pool.offer.shape.name: pool.offer.terms.price for pool in plan.pools.values()}
    return sorted(name for name, price in prices.items() if price and price.region not in (None, region))
