"""The one place where a component's arguments become a request to the planner."""

from collections.abc import Mapping
from pathlib import Path

from pulumi_accelerators.catalog.catalog import Catalog, read_own_rows
from pulumi_accelerators.intent.args import PurchaseArgs
from pulumi_accelerators.intent.errors import refuse
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.targets.target import Purchasing


def build_request(purchasing: Purchasing, args: PurchaseArgs, workloads: Mapping[str, Workload]) -> Request:
    """Reads the user's catalog file.

    The pools to adopt are left out, since only a cloud can describe them.
    """
    catalog = Catalog(read_own_rows(Path(args.catalog)) if args.catalog else {}, args.prices)
    refuse(catalog.price_problems())
    return Request(
        workloads={name: workload.effective() for name, workload in workloads.items()},
        catalog=catalog,
        make_market=purchasing.market,
        options=args.model_dump(mode="json", include=set(purchasing.options), exclude_defaults=True),
        max_hourly_cost=args.max_hourly_cost,
        replan=args.replan,
        retain_departed=args.retains_departed,
    )
