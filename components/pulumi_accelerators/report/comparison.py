"""What each target would use and charge for each workload alone, and for all of them together."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace

from rich.console import Console, ConsoleOptions, RenderableType
from rich.table import Table
from rich.text import Text

from pulumi_accelerators.intent.errors import IntentError, Problem
from pulumi_accelerators.plan.describe import counted, describe, some
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.report.styled import left_out, text
from pulumi_accelerators.report.text import hourly
from pulumi_accelerators.targets import registry
from pulumi_accelerators.targets.fresh_plan import PlannedSection, plan_section, request_for
from pulumi_accelerators.targets.intent_file import IntentFile, TargetSection

FORMAT = 1
MAX_WORKLOADS = 500
"""Each is planned alone on every target, which takes about a tenth of a second."""

_MOST_WORKLOADS = 50
_NOTES = (
    "* The cheapest known. Each workload is priced alone, in whole machines. Together they share them.",
    "Where the file has no section, example arguments stand in, such as the size of YARN's cluster.",
)


@dataclass(frozen=True)
class Quote:
    hourly_cost: float | None = None
    """None where there are `reasons`, a machine has no price, or the target buys nothing."""
    uses: Sequence[str] = ()
    reasons: Sequence[str] = ()
    """Why the target cannot."""
    warnings: Sequence[str] = ()

    def as_json(self) -> dict[str, object]:
        return {"possible": not self.reasons, **asdict(self)}


@dataclass(frozen=True)
class Comparison:
    alone: Mapping[str, Mapping[str, Quote]]
    """By workload, then target."""
    together: Mapping[str, Quote]
    """By target."""

    def as_json(self) -> dict[str, object]:
        def by_target(quotes: Mapping[str, Quote]) -> dict[str, object]:
            return {target: quote.as_json() for target, quote in quotes.items()}

        workloads = {name: by_target(quotes) for name, quotes in self.alone.items()}
        return {"format": FORMAT, "workloads": workloads, "together": by_target(self.together)}

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        table = Table(box=None, pad_edge=False, header_style="dim")
        for column in ("Workload", "Target", "Cost", "Uses, or why it cannot"):
            table.add_column(column, justify="right" if column == "Cost" else "left", overflow="fold")
        for name in list(self.alone)[:_MOST_WORKLOADS]:
            _add(table, text(name, "bold"), self.alone[name])
        _add(table, text("All together", "bold italic"), self.together)
        yield table
        if len(self.alone) > _MOST_WORKLOADS:
            yield left_out(len(self.alone) - _MOST_WORKLOADS, "workload")
        yield from (text(note, "dim") for note in _NOTES)


def _add(table: Table, label: Text, quotes: Mapping[str, Quote]) -> None:
    least = min((quote.hourly_cost for quote in quotes.values() if quote.hourly_cost), default=0)
    for name, quote in quotes.items():
        target, cheapest = registry.target(name), bool(least) and quote.hourly_cost == least
        cost = "cannot" if quote.reasons else hourly(quote.hourly_cost) if target.purchasing else "no cost"
        said = quote.reasons or quote.uses
        words = "; ".join(said[:3]) + (f"; and {len(said) - 3:,} more" if len(said) > 3 else "")
        style = "dim" if quote.reasons else "green" if cheapest else ""
        table.add_row(label, text(target.title), text("* " * cheapest + cost), text(words), style=style)
        label = Text()
    table.add_row()


def compare(intent: IntentFile) -> Comparison:
    """`intent` gives every target every workload."""
    if (count := max(len(part.workloads) for part in intent.parts.values())) > MAX_WORKLOADS:
        message = f"has {count:,}, and compare takes up to {MAX_WORKLOADS}. Compare a part of them"
        raise IntentError([intent.document.locate(Problem(("workloads",), message))])
    alone: dict[str, dict[str, Quote]] = {}
    together = {}
    for part in intent.parts.values():
        with intent.locating(part):
            request = request_for(part)
        quoted: dict[object, Quote] = {}
        for name, workload in part.workloads.items():
            # Workloads that ask alike get one quote, unless the target has settings by name.
            by_name = request is None or name in getattr(part.args, "per_workload", ())
            key = name if by_name else workload.model_dump_json(exclude={"target"})
            if key not in quoted:
                quoted[key] = _quote(part, request, [name])
            alone.setdefault(name, {})[part.name] = quoted[key]
        if refused := [name for name in part.workloads if alone[name][part.name].reasons]:
            reason = f"cannot run {some(refused, 3)} ({len(refused):,} of {counted(len(alone), 'workload')})"
            together[part.name] = Quote(reasons=[reason])
        else:
            together[part.name] = _quote(part, request, list(part.workloads))
    return Comparison(alone, together)


def _quote(part: TargetSection, request: Request | None, names: Sequence[str]) -> Quote:
    workloads = {name: part.workloads[name].model_copy(update={"target": None}) for name in names}
    args = part.args
    if own := getattr(args, "per_workload", None):
        args = args.model_copy(update={"per_workload": {name: own[name] for name in names if name in own}})
    if request:
        # A budget would hide the very figure that was asked for.
        request = replace(request, workloads={n: request.workloads[n] for n in names}, max_hourly_cost=None)
    try:
        planned = plan_section(replace(part, args=args, workloads=workloads), request)
    except IntentError as error:
        return Quote(reasons=_said(error.problems, len(names) == 1))
    cost = planned.plan.hourly_cost if request else None
    return Quote(cost, _uses(planned), warnings=_said(planned.warnings, len(names) == 1))


def _said(problems: Sequence[Problem], of_one: bool) -> list[str]:
    return [
        str(replace(p, place=p.place[2:]) if of_one and p.place[:1] == ("workloads",) else p)
        for p in problems
    ]


def _uses(part: PlannedSection) -> list[str]:
    pools = [f"{pool.count:,} of {describe(pool.offer)}" for pool in part.plan.pools.values()]
    return pools or [f"{queue.name}: {queue.summary}" for queue in part.pools if queue.workloads]
