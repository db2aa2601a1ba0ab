"""`accelerators size`: each sized workload's options side by side, and a chart of cost against latency."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from rich.console import Console, ConsoleOptions, RenderableType
from rich.table import Table
from rich.text import Text

from pulumi_accelerators.intent.quantities import about, format_seconds
from pulumi_accelerators.plan.describe import some
from pulumi_accelerators.plan.sizing import Basis, Rating, Serving
from pulumi_accelerators.planner.demand import replicas_for
from pulumi_accelerators.planner.unfit import Unfit
from pulumi_accelerators.report.sizing import figure
from pulumi_accelerators.report.styled import left_out, text
from pulumi_accelerators.report.text import hourly
from pulumi_accelerators.targets.size_options import SizedWorkload, SizeOption

FORMAT = 1

_MAX_WORKLOADS_SHOWN = 20
_MAX_OPTIONS_SHOWN = 12
_CHART_ROWS, _CHART_COLUMNS = 10, 48
_CHART_COST_RANGE = 4


def _million_cost(option: SizeOption, serving: Serving | None) -> float | None:
    """USD for a million output tokens, or for a million units of work where no tokens are generated."""
    tokens = serving.output_tokens if serving and option.rating.kv_cache_tokens else 1
    return option.unit_cost and option.unit_cost * 1e6 / tokens


@dataclass(frozen=True)
class SizeView:
    workloads: Mapping[str, SizedWorkload]

    def as_json(self) -> dict[str, object]:
        entries = {
            name: [_entry(o, each.serving) for o in each.options] for name, each in self.workloads.items()
        }
        assumed = {name: each.serving.assumptions for name, each in self.workloads.items() if each.serving}
        return {"format": FORMAT, "workloads": entries, "assumptions": assumed}

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        for name, workload in list(self.workloads.items())[:_MAX_WORKLOADS_SHOWN]:
            yield from _workload(name, workload)
            yield Text()
        if len(self.workloads) > _MAX_WORKLOADS_SHOWN:
            yield left_out(len(self.workloads) - _MAX_WORKLOADS_SHOWN, "workload")
        yield text("A price is that of one slot of a full machine. A cost includes the headroom.", "dim")


def _entry(option: SizeOption, serving: Serving | None) -> dict[str, object]:
    rating, quote = option.rating if isinstance(option.rating, Rating) else None, option.quote
    of_memory = Basis.UNVALIDATED if option.hardware.partition else Basis.ESTIMATED
    return {
        **option.hardware._asdict(),
        "fits": option.rating.fits_in_memory if isinstance(option.rating, Unfit) else True,
        "reason": option.rating.reason if isinstance(option.rating, Unfit) else None,
        "weights": option.rating.weights,
        "kv_cache_tokens": option.rating.kv_cache_tokens,
        "throughput": rating and rating.throughput,
        "planned_throughput": rating and rating.planned_throughput,
        "basis": (rating and rating.basis) or of_memory,
        "time_per_token": rating and rating.time_per_token,
        "target": quote and quote.target,
        "machine": quote and quote.machine,
        "hourly_cost": quote and quote.usd,
        "unit_cost": option.unit_cost,
        "million_token_cost": _million_cost(option, serving) if option.rating.kv_cache_tokens else None,
    }


def _workload(name: str, workload: SizedWorkload) -> Iterator[RenderableType]:
    serving = workload.serving
    usable = [each for each in workload.options if isinstance(each.rating, Rating)]
    generates = any(each.rating.kv_cache_tokens for each in usable)
    title = f"  {serving.source}" if serving else ""
    if serving and generates:
        title += f", {serving.input_tokens:,} tokens in and {serving.output_tokens:,} out"
        title += f", at most {format_seconds(serving.time_per_token)} a token"
    yield Text.assemble(text(name, "bold"), text(title))
    if shown := usable[:_MAX_OPTIONS_SHOWN]:
        yield _table(shown, workload, generates)
    if not workload.options:
        yield text("Its other fields rule out all the hardware that it has a throughput on.")
    if len(usable) > len(shown):
        yield left_out(len(usable) - len(shown), "option")
    yield from _chart(workload.curves, serving)
    unfit = {each.hardware: each.rating for each in workload.options if isinstance(each.rating, Unfit)}
    for fits, words in ((False, "It does not fit on"), (True, "It is too slow, or of unknown speed, on")):
        if names := [str(hardware) for hardware, why in unfit.items() if why.fits_in_memory is fits]:
            yield text(f"{words} {some(names, 4)}. --json says why.", "dim")
    if serving:
        yield text("Weights, cache and times are estimates.", "dim")
        yield from (text(sentence, "dim") for sentence in serving.assumptions)


def _table(options: Sequence[SizeOption], workload: SizedWorkload, generates: bool) -> Table:
    rows = []
    for letter, option in zip(ascii_uppercase, options, strict=False):
        rating, cost = option.rating, _million_cost(option, workload.serving)
        assert isinstance(rating, Rating)
        work = rating.planned_throughput
        rows.append(
            {
                "": letter,
                "Hardware": str(option.hardware),
                "Weights": about(rating.weights) if rating.weights else "",
                "KV tokens": f"{rating.kv_cache_tokens:,}" if rating.kv_cache_tokens else "",
                "A second": figure(rating.throughput) if rating.throughput else "",
                "Basis": rating.basis or "",
                "Replicas": f"{replicas_for(workload.load, work):,}" if workload.load and work else "",
                "Price": hourly(option.quote.usd if option.quote else None),
                "1M tokens" if generates else "1M units": f"${cost:,.2f}" if cost else "",
            }
        )
    table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0), header_style="dim")
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    for column in columns:
        table.add_column(
            column, justify="left" if column in ("Hardware", "Basis") else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*(text(row[column]) for column in columns))
    return table


def _chart(curves: Sequence[Sequence[SizeOption]], serving: Serving | None) -> Iterator[Text]:
    """Each option is its letter in the table. The nearer the lower left corner, the better."""
    points = [
        (letter, each.rating.time_per_token * 1000, cost)
        for letter, curve in zip(ascii_uppercase, curves, strict=False)
        for each in curve
        if isinstance(each.rating, Rating)
        and each.rating.time_per_token
        and (cost := _million_cost(each, serving))
    ]
    if len(points) < 2:
        return
    slowest = max(milliseconds for _, milliseconds, _ in points)
    cheapest, *_, dearest = sorted(cost for *_, cost in points)
    # Cost rises steeply as the target nears what one request takes alone, and would flatten all the rest.
    dearest = min(dearest, cheapest * _CHART_COST_RANGE)
    grid = [[" "] * (_CHART_COLUMNS + 1) for _ in range(_CHART_ROWS)]
    for letter, milliseconds, cost in reversed(points):
        if cost <= dearest:
            row = round((dearest - cost) / (dearest - cheapest or 1) * (_CHART_ROWS - 1))
            grid[row][round(milliseconds / slowest * _CHART_COLUMNS)] = letter
    yield Text()
    on_slices = ", and unvalidated on slices" if any(curve[0].hardware.partition for curve in curves) else ""
    yield text(f"The cost of a million output tokens, by the time for each (estimated{on_slices})", "dim")
    labels = {0: f"${dearest:,.2f}", _CHART_ROWS - 1: f"${cheapest:,.2f}"}
    for row, cells in enumerate(grid):
        yield Text.assemble(text(f"{labels.get(row, ''):>9} │", "dim"), text("".join(cells).rstrip(), "bold"))
    yield text(f"{'':>9} └{'─' * (_CHART_COLUMNS + 1)}", "dim")
    yield text(f"{'':>11}0{f'{slowest:.0f}ms':>{_CHART_COLUMNS}}", "dim")
