"""A fresh plan as `plan --json` prints it."""

from collections.abc import Iterator, Mapping

from pulumi_accelerators.intent.model import fold
from pulumi_accelerators.plan.model import Fallback
from pulumi_accelerators.planner.costs import At, Costs, costs_of
from pulumi_accelerators.report.gpu_totals import gpu_totals
from pulumi_accelerators.report.sizing import notes
from pulumi_accelerators.targets.allocations import allocations_of
from pulumi_accelerators.targets.fresh_plan import FreshPlan, PlannedSection

FORMAT = 1


def plan_json(fresh: FreshPlan) -> dict[str, object]:
    plans = [section.plan for section in fresh.parts]
    costs, ceilings = (costs_of(fresh.with_teams, at) for at in (At.REPLICAS, At.CEILING))
    return {
        "format": FORMAT,
        "hourly_cost": fresh.hourly_cost,
        "lower_bound": fresh.lower_bound,
        "unpriced_machines": fresh.unpriced,
        "dedicated_hourly_cost": fresh.dedicated_cost,
        "ceiling_hourly_cost": fresh.ceiling_cost,
        "dearest_hourly_cost": fresh.dearest_cost,
        "quota_hourly_cost": fresh.quota_cost,
        "warnings": list(map(str, fresh.warnings)),
        "notes": [note for section in fresh.parts for note in notes(section.planned)],
        "gpus": {gpu: each.as_json() for gpu, each in gpu_totals(plans).items()},
        "pools": [pool for section in fresh.parts for pool in _pools(section)],
        "workloads": dict(each for section in fresh.parts for each in _workloads(section, costs, ceilings)),
        "teams": dict(_teams(fresh, costs, ceilings)),
    }


def _pools(section: PlannedSection) -> Iterator[Mapping[str, object]]:
    for each in section.pools:
        pool, zone = section.plan.pools.get(each.name), section.plan.history.zone
        yield {
            "target": section.target.name,
            "name": each.name,
            "machine": pool and pool.offer.shape.machine,
            "capacity": pool and pool.offer.terms.bought_as,
            "zones": list(pool.offer.terms.zones or ([zone] if zone else [])) if pool else [],
            "count": pool and pool.count,
            "max_count": pool and pool.max_count,
            "hourly_cost": pool and pool.cost(pool.count),
            "fallbacks": list(map(_fallback, pool.fallbacks if pool else ())),
            "workloads": list(each.workloads),
            "settings": each.settings,
        }


def _fallback(fallback: Fallback) -> Mapping[str, object]:
    shape, terms = fallback.offer.shape, fallback.offer.terms
    return {
        "machine": shape.machine,
        "gpu": shape.gpu,
        "capacity": terms.bought_as,
        "count": fallback.count,
        "max_count": fallback.max_count,
        "standby": fallback.standby,
        "hourly_cost": terms.price and round(terms.price.usd * fallback.count, 6),
    }


def _teams(fresh: FreshPlan, costs: Costs, ceilings: Costs) -> Iterator[tuple[str, Mapping[str, object]]]:
    budgets = {fold(team): usd for team, usd in fresh.team_budgets.items()}
    for team, cost in costs.by_team.items():
        ceiling, budget = ceilings.by_team[team], budgets.get(fold(team))
        yield team, {"hourly_cost": cost, "ceiling_hourly_cost": ceiling, "max_hourly_cost": budget}


def _workloads(
    section: PlannedSection, costs: Costs, ceilings: Costs
) -> Iterator[tuple[str, Mapping[str, object]]]:
    plan = section.plan
    for name in section.planned.workloads:
        if plan.whole_of(name) != name:
            continue
        found: dict[str, object] = {
            "target": section.target.name,
            "team": section.planned.workloads[name].team and costs.teams.get(name),
            "hourly_cost": costs.by_workload[name],
            "ceiling_hourly_cost": ceilings.by_workload[name],
            "allocations": allocations_of(section.planned, name),
        }
        if (sizing := plan.sizings.get(name)) and sizing.serving:
            shown = ("revision", "context", "input_tokens", "output_tokens", "time_per_token", "assumptions")
            found["model"] = {field: getattr(sizing.serving, field) for field in shown}
        yield name, found
