"""The one place where a component's arguments become a request to the planner."""

from collections.abc import Mapping
from pathlib import Path

from pulumi_accelerators.catalog.catalog import Catalog, only_region, read_own_rows
from pulumi_accelerators.intent.args import PurchaseArgs
from pulumi_accelerators.intent.errors import Problem, choices, refuse
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.planner.market import NoMarket
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.targets.models import local_models
from pulumi_accelerators.targets.target import Purchasing


def build_request(purchasing: Purchasing, args: PurchaseArgs, workloads: Mapping[str, Workload]) -> Request:
    """Reads the user's catalog file.

    The pools to adopt are left out, since only a cloud can describe them.
    """
    supply, rows = args.supply_for(workloads), read_own_rows(Path(args.catalog)) if args.catalog else {}
    catalog = Catalog(only_region(rows, supply.region), args.prices)
    refuse(catalog.price_problems())
    refuse(
        Problem(
            ("per_workload", name), f"no workload on this target has this name. {choices(name, workloads)}"
        )
        for name in getattr(args, "per_workload", ())
        if name not in workloads
    )
    return Request(
        workloads={name: workload.effective() for name, workload in workloads.items()},
        catalog=catalog,
        make_market=purchasing.market,
        options=args.model_dump(mode="json", include=set(purchasing.options), exclude_defaults=True),
        supply=supply,
        runtimes=args.runtimes(workloads),
        max_hourly_cost=args.max_hourly_cost,
        team_budgets=args.team_budgets,
        replan=args.replan,
        max_moves=args.max_moves,
        retain_departed=args.retains_departed,
        models=local_models(workloads),
    )


def sizing_request(workloads: Mapping[str, Workload]) -> Request | None:
    """For a target that buys nothing. None if no workload has a model or a throughput by hardware."""
    if not (sized := {name: workload for name, workload in workloads.items() if workload.is_sized}):
        return None
    return Request(workloads=sized, catalog=Catalog(), make_market=NoMarket, models=local_models(sized))
