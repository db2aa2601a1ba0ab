"""A fresh plan as `plan --json` prints it."""

from collections.abc import Iterator, Mapping

from pulumi_accelerators.plan.model import Fallback, total
from pulumi_accelerators.plan.shares import allocation_costs
from pulumi_accelerators.report.gpu_totals import gpu_totals
from pulumi_accelerators.report.sizing import notes
from pulumi_accelerators.targets.allocations import allocations_of
from pulumi_accelerators.targets.fresh_plan import FreshPlan, PlannedSection

FORMAT = 1


def plan_json(fresh: FreshPlan) -> dict[str, object]:
    plans = [section.plan for section in fresh.parts]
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
        "workloads": dict(workload for section in fresh.parts for workload in _workloads(section)),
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


def _workloads(section: PlannedSection) -> Iterator[tuple[str, Mapping[str, object]]]:
    plan, costs = section.plan, allocation_costs(section.plan)
    for name in section.planned.workloads:
        if plan.whole_of(name) != name:
            continue
        allocations = allocations_of(section.planned, name)
        found: dict[str, object] = {
            "target": section.target.name,
            "hourly_cost": total(costs[each["name"], each["pool"]] for each in allocations if each["pool"]),
            "allocations": allocations,
        }
        if (sizing := plan.sizings.get(name)) and sizing.serving:
            shown = ("revision", "context", "input_tokens", "output_tokens", "time_per_token", "assumptions")
            found["model"] = {field: getattr(sizing.serving, field) for field in shown}
        yield name, found
