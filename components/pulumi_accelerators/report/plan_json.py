"""A fresh plan as `plan --json` prints it."""

from collections.abc import Iterator, Mapping

from pulumi_accelerators.targets.fresh_plan import FreshPlan, PlannedSection

FORMAT = 1


def plan_json(fresh: FreshPlan) -> dict[str, object]:
    return {
        "format": FORMAT,
        "hourly_cost": fresh.hourly_cost,
        "lower_bound": fresh.lower_bound,
        "dedicated_hourly_cost": fresh.dedicated_cost,
        "warnings": list(map(str, fresh.warnings)),
        "pools": [pool for section in fresh.parts for pool in _pools(section)],
    }


def _pools(section: PlannedSection) -> Iterator[Mapping[str, object]]:
    for each in section.pools:
        pool = section.plan.pools.get(each.name)
        yield {
            "target": section.target.name,
            "name": each.name,
            "machine": pool and pool.offer.shape.machine,
            "count": pool and pool.count,
            "max_count": pool and pool.max_count,
            "hourly_cost": pool and pool.cost(pool.count),
            "workloads": list(each.workloads),
            "settings": each.settings,
        }
