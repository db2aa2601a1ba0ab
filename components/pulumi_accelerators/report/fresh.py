"""A fresh plan of an intent file, for `plan`, `render` and `compare`. It needs no state or credentials."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pulumi_accelerators.catalog.catalog import Catalog, read_own_rows
from pulumi_accelerators.intent.args import PurchaseArgs
from pulumi_accelerators.intent.errors import IntentError, Problem, refuse
from pulumi_accelerators.intent.workload import unused_field_warnings
from pulumi_accelerators.planner.baselines import dedicated_cost
from pulumi_accelerators.planner.offer import Market
from pulumi_accelerators.planner.plan import Plan, Request, total
from pulumi_accelerators.planner.planner import budget_problems, make_plan
from pulumi_accelerators.targets import registry
from pulumi_accelerators.targets.intent_file import IntentFile, TargetSection
from pulumi_accelerators.targets.target import Planned, PoolSettings, Target

FORMAT = 1


@dataclass(frozen=True)
class Shop:
    """What a buying target's plan is made from."""

    request: Request
    market: Market
    catalog: Catalog


@dataclass(frozen=True)
class PlannedPart:
    target: Target[Any]
    planned: Planned[Any]
    lines: Sequence[PoolSettings]
    warnings: Sequence[Problem]
    shop: Shop | None = None
    """None for a target that buys nothing."""
    lower_bound: float | None = 0.0

    @property
    def plan(self) -> Plan:
        return self.planned.plan

    @cached_property
    def dedicated_cost(self) -> float | None:
        return dedicated_cost(self.shop.request, self.shop.market, self.shop.catalog) if self.shop else 0.0


def shop_for(part: TargetSection) -> Shop | None:
    target, args = registry.target(part.name), part.args
    if target.market is None or not isinstance(args, PurchaseArgs):
        return None
    catalog = Catalog(read_own_rows(Path(args.catalog)) if args.catalog else {}, args.prices)
    refuse(catalog.price_problems())
    options = args.model_dump(mode="json", include=set(target.planning), exclude_defaults=True)
    workloads = {name: workload.effective() for name, workload in part.workloads.items()}
    request = Request.model_construct(workloads=workloads, max_hourly_cost=args.max_hourly_cost)
    return Shop(request, target.market(options, catalog), catalog)


def plan_part(part: TargetSection, shop: Shop | None) -> PlannedPart:
    target = registry.target(part.name)
    outcome = make_plan(shop.request, shop.market, shop.catalog) if shop else None
    workloads = {name: workload.effective() for name, workload in part.workloads.items()}
    planned = Planned(part.args, workloads, outcome.plan if outcome else Plan())
    lines = target.pool_settings(planned)
    warnings = [*unused_field_warnings(part.workloads), *(outcome.warnings if outcome else ())]
    warnings += target.warnings(planned)
    if getattr(part.args, "adopt", None):
        warnings.append(Problem(("adopt",), "is not looked up for a fresh plan. `pulumi preview` shows it"))
    return PlannedPart(target, planned, lines, warnings, shop, outcome.lower_bound if outcome else 0.0)


@dataclass(frozen=True)
class Fresh:
    parts: Sequence[PlannedPart]
    warnings: Sequence[Problem]

    @property
    def hourly_cost(self) -> float | None:
        return total(part.plan.hourly_cost for part in self.parts)

    @property
    def ceiling_cost(self) -> float | None:
        return total(part.plan.ceiling_cost for part in self.parts)

    @property
    def lower_bound(self) -> float | None:
        return total(part.lower_bound for part in self.parts)

    @property
    def dedicated_cost(self) -> float | None:
        return total(part.dedicated_cost for part in self.parts)

    def as_json(self) -> dict[str, object]:
        return {
            "format": FORMAT,
            "hourly_cost": self.hourly_cost,
            "lower_bound": self.lower_bound,
            "dedicated_hourly_cost": self.dedicated_cost,
            "warnings": list(map(str, self.warnings)),
            "pools": [pool for part in self.parts for pool in _pools(part)],
        }


def _pools(part: PlannedPart) -> Iterator[Mapping[str, object]]:
    for line in part.lines:
        pool = part.plan.pools.get(line.name)
        yield {
            "target": part.target.name,
            "name": line.name,
            "machine": pool and pool.offer.machine,
            "count": pool and pool.count,
            "max_count": pool and pool.max_count,
            "hourly_cost": pool and pool.cost(pool.count),
            "workloads": list(line.workloads),
            "settings": line.settings,
        }


def plan_intent(intent: IntentFile) -> Fresh:
    """Raises the problems of all targets at once."""
    parts, problems, warnings = [], list[Problem](), list[Problem]()
    for part in intent.parts.values():
        try:
            with intent.locating(part):
                parts.append(plan_part(part, shop_for(part)))
            warnings += [intent.locate(part, warning) for warning in parts[-1].warnings]
        except IntentError as error:
            problems += error.problems
    # What every target inherits from the top level is wrong for each of them, and is said once.
    refuse(dict.fromkeys(problems))
    fresh = Fresh(parts, list(dict.fromkeys(warnings)))
    if intent.max_hourly_cost is not None:
        with intent.document.locating():
            refuse(budget_problems(intent.max_hourly_cost, fresh.ceiling_cost))
    return fresh
