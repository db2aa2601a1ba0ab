"""What each target would use and charge for each workload alone, and for all of them together."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace

from rich.console import Console, ConsoleOptions, RenderableType
from rich.table import Table
from rich.text import Text

from pulumi_accelerators.intent.errors import IntentError, Problem
from pulumi_accelerators.plan.describe import counted, describe, some
from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.report.styled import left_out, text
from pulumi_accelerators.report.text import hourly
from pulumi_accelerators.targets import registry
from pulumi_accelerators.targets.fresh_plan import PlannedSection, plan_section, request_for
from pulumi_accelerators.targets.intent_file import IntentFile, TargetSection

FORMAT = 1
MAX_WORKLOADS = 500
"""The limit on workloads to compare. Planning one on every target takes about a tenth of a second."""

_MAX_WORKLOADS_SHOWN = 50
_NOTES = (
    "* The cheapest known. Each workload is priced alone, in whole machines. Together they share them.",
    "Where the file has no section, example arguments stand in, such as the size of YARN's cluster.",
)


@dataclass(frozen=True)
class Quote:
    hourly_cost: float | None = None
    """The cost is None if the target cannot run the workloads, buys nothing, or has an unpriced machine."""
    uses: Sequence[str] = ()
    reasons: Sequence[str] = ()
    """The reasons why the target cannot run the workloads. This is empty if it can."""
    warnings: Sequence[str] = ()

    def as_json(self) -> dict[str, object]:
        return {"possible": not self.reasons, **asdict(self)}


@dataclass(frozen=True)
class Comparison:
    alone: Mapping[str, Mapping[str, Quote]]
    """The quote for each workload on its own, by workload and then by target."""
    together: Mapping[str, Quote]
    """The quote for all workloads planned together, by target."""

    def as_json(self) -> dict[str, object]:
        def by_target(quotes: Mapping[str, Quote]) -> dict[str, object]:
            return {target: quote.as_json() for target, quote in quotes.items()}

        workloads = {name: by_target(quotes) for name, quotes in self.alone.items()}
        return {"format": FORMAT, "workloads": workloads, "together": by_target(self.together)}

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        table = Table(box=None, pad_edge=False, header_style="dim")
        for column in ("Workload", "Target", "Cost", "Uses, or why it cannot"):
            table.add_column(column, justify="right" if column == "Cost" else "left", overflow="fold")
        for name in list(self.alone)[:_MAX_WORKLOADS_SHOWN]:
            _add_rows(table, text(name, "bold"), self.alone[name])
        _add_rows(table, text("All together", "bold italic"), self.together)
        yield table
        if len(self.alone) > _MAX_WORKLOADS_SHOWN:
            yield left_out(len(self.alone) - _MAX_WORKLOADS_SHOWN, "workload")
        yield from (text(note, "dim") for note in _NOTES)


def _add_rows(table: Table, label: Text, quotes: Mapping[str, Quote]) -> None:
    lowest_cost = min((quote.hourly_cost for quote in quotes.values() if quote.hourly_cost), default=0)
    for name, quote in quotes.items():
        target, cheapest = registry.target(name), bool(lowest_cost) and quote.hourly_cost == lowest_cost
        cost = "cannot" if quote.reasons else hourly(quote.hourly_cost) if target.purchasing else "no cost"
        details = quote.reasons or quote.uses
        words = "; ".join(details[:3]) + (f"; and {len(details) - 3:,} more" if len(details) > 3 else "")
        style = "dim" if quote.reasons else "green" if cheapest else ""
        table.add_row(label, text(target.title), text("* " * cheapest + cost), text(words), style=style)
        label = Text()
    table.add_row()


def compare(intent: IntentFile) -> Comparison:
    """Quotes the workloads on every target. Each section of `intent` must hold all of the workloads."""
    if (count := max(len(section.workloads) for section in intent.parts.values())) > MAX_WORKLOADS:
        message = f"has {count:,}, and compare takes up to {MAX_WORKLOADS}. Compare a part of them"
        raise IntentError([intent.layers.locate(Problem(("workloads",), message))])
    alone: dict[str, dict[str, Quote]] = {}
    together, models = {}, Plan()
    for section in intent.parts.values():
        with intent.locating(section):
            request = request_for(section, models)
        models = Plan(models=request.models) if request else models
        quoted: dict[object, Quote] = {}
        for name, workload in section.workloads.items():
            # Workloads with identical requirements share one quote, unless the target has per-workload
            # settings.
            by_name = not registry.target(section.name).purchasing or name in getattr(
                section.args, "per_workload", ()
            )
            key = name if by_name else workload.model_dump_json(exclude={"target"})
            if key not in quoted:
                quoted[key] = _quote(section, request, [name])
            alone.setdefault(name, {})[section.name] = quoted[key]
        if refused := [name for name in section.workloads if alone[name][section.name].reasons]:
            reason = f"cannot run {some(refused, 3)} ({len(refused):,} of {counted(len(alone), 'workload')})"
            together[section.name] = Quote(reasons=[reason])
        else:
            together[section.name] = _quote(section, request, list(section.workloads))
    return Comparison(alone, together)


def _quote(section: TargetSection, request: Request | None, names: Sequence[str]) -> Quote:
    workloads = {name: section.workloads[name].model_copy(update={"target": None}) for name in names}
    args = section.args
    if per_workload := getattr(args, "per_workload", None):
        args = args.model_copy(
            update={"per_workload": {name: per_workload[name] for name in names if name in per_workload}}
        )
    if request:
        # The budget is dropped, because exceeding it would give an error in place of the cost to compare.
        own = {name: request.workloads[name] for name in names if name in request.workloads}
        request = replace(request, workloads=own, max_hourly_cost=None)
    try:
        planned = plan_section(replace(section, args=args, workloads=workloads), request)
    except IntentError as error:
        return Quote(reasons=_messages(error.problems, len(names) == 1))
    cost = planned.plan.hourly_cost if planned.request else None
    return Quote(cost, _uses(planned), warnings=_messages(planned.warnings, len(names) == 1))


def _messages(problems: Sequence[Problem], single_workload: bool) -> list[str]:
    return [
        str(replace(p, place=p.place[2:]) if single_workload and p.place[:1] == ("workloads",) else p)
        for p in problems
    ]


def _uses(section: PlannedSection) -> list[str]:
    pools = [f"{pool.count:,} of {describe(pool.offer)}" for pool in section.plan.pools.values()]
    return pools or [f"{queue.name}: {queue.summary}" for queue in section.pools if queue.workloads]
