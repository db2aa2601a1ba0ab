"""`plan --explain`: the offers that the planner considered, with the chosen one marked."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from rich.console import Console, ConsoleOptions, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from pulumi_accelerators.plan.describe import counted, describe, some
from pulumi_accelerators.planner.explain import Option, Weighed, weigh
from pulumi_accelerators.report.sizing import arithmetic
from pulumi_accelerators.report.styled import left_out, text
from pulumi_accelerators.report.text import hourly
from pulumi_accelerators.targets.fresh_plan import FreshPlan

_MAX_WORKLOADS_SHOWN = 50


@dataclass(frozen=True)
class ExplainView:
    fresh: FreshPlan

    def _weighed(self) -> Iterator[tuple[Weighed, list[str], int]]:
        """Yields each workload's options, the names of all the workloads in its pool, and its pool count."""
        for section in self.fresh.parts:
            if section.request and section.plan.placements:
                pool_workloads = section.plan.residents()
                for each in weigh(section.request, section.plan):
                    pools = section.plan.placements[each.workload].pools
                    yield each, list(pool_workloads[pools[0]]), len(pools)

    def as_json(self) -> dict[str, object]:
        return {
            each.workload: {"options": list(map(_as_json, each.options)), "ruled_out": each.ruled_out}
            | ({"sizing": lines} if (lines := self._arithmetic.get(each.workload)) else {})
            for each, *_ in self._weighed()
        }

    @cached_property
    def _arithmetic(self) -> dict[str, list[str]]:
        found = {}
        for section in self.fresh.parts:
            for name in section.plan.sizings:
                workload = section.planned.workloads[name]
                found[name] = list(arithmetic(section.plan, name, workload.load, workload.max_load))
        return found

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        for each, pool_workloads, pools in itertools.islice(self._weighed(), _MAX_WORKLOADS_SHOWN):
            yield Text()
            yield Text.assemble(text(each.workload, "bold"), text(", in a pool of its own:"))
            grid = Table.grid(padding=(0, 1))
            for justify in ("left", "left", "right", "left"):
                grid.add_column(justify=justify, overflow="fold")
            for option in each.options:
                style = "bold" if option.chosen else "dim"
                words = (
                    "✔" * option.chosen,
                    f"{option.machines:,} of {describe(option.offer)}",
                    hourly(option.cost),
                    "" if option.within_limits else "the limits have no room for it",
                )
                grid.add_row(*(text(word, style) for word in words))
            yield Padding(grid, (0, 0, 0, 2), expand=False)
            for line in self._arithmetic.get(each.workload, ()):
                yield Padding(text(line), (0, 0, 0, 2), expand=False)
            if others := [name for name in pool_workloads if name != each.workload]:
                yield text(f"  It shares the chosen pool with {some(others, 3)}, and so its cost.", "dim")
            if pools > 1:
                yield text(f"  The chosen pool is the first of {pools} that it spreads over.", "dim")
            if each.ruled_out:
                reasons = (f"{counted(n, 'machine')} by {field}" for field, n in each.ruled_out.items())
                yield text(f"  Ruled out: {', '.join(reasons)}.", "dim")
        unplaced = (name for part in self.fresh.parts for name in part.plan.sizings if not part.request)
        for name in itertools.islice(unplaced, _MAX_WORKLOADS_SHOWN):
            yield Text()
            yield text(name, "bold")
            yield from (Padding(text(line), (0, 0, 0, 2), expand=False) for line in self._arithmetic[name])
        rest = sum(len(section.plan.placements) for section in self.fresh.parts) - _MAX_WORKLOADS_SHOWN
        if rest > 0:
            yield left_out(rest, "workload")


def _as_json(option: Option) -> dict[str, object]:
    return {
        "machine": option.offer.shape.machine,
        "offer": describe(option.offer),
        "partition": option.slot.partition,
        "count": option.machines,
        "hourly_cost": option.cost,
        "chosen": option.chosen,
        "within_limits": option.within_limits,
    }
