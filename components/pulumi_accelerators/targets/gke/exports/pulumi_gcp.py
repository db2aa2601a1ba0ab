"""`gcp_node_pools`: the planner, for programs that keep their pools in `pulumi-gcp`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pulumi

from pulumi_accelerators.intent.errors import IntentError, Problem
from pulumi_accelerators.intent.model import is_pending, parse
from pulumi_accelerators.intent.supply import PricesInput, QuotaInput, ReservationsInput
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.planner.planner import make_plan
from pulumi_accelerators.targets.as_planned import as_planned
from pulumi_accelerators.targets.component import without_traceback
from pulumi_accelerators.targets.gke.args import DaemonSets, GkeArgs, NodeOptions
from pulumi_accelerators.targets.gke.exports import scheduling, terraform
from pulumi_accelerators.targets.gke.fields import Network, TaintInput
from pulumi_accelerators.targets.gke.target import PURCHASING, TARGET
from pulumi_accelerators.targets.models import with_hub_models
from pulumi_accelerators.targets.plan_inputs import StatedWorkloads
from pulumi_accelerators.targets.requests import build_request
from pulumi_accelerators.targets.target import Planned
from pulumi_accelerators.targets.unused_fields import unused_fields


@dataclass(frozen=True)
class GcpNodePools:
    """A fresh plan. It is not stored, so the next run may choose other hardware unless `pins` are applied."""

    pools: Mapping[str, Mapping[str, Any]]
    """The keyword arguments of a `gcp.container.NodePool`, by pool id. Standby pools are among them."""
    ignore_changes: Mapping[str, list[str]]
    """The paths that GKE changes itself, by pool id. `pulumi-gcp` would revert them or replace the pool."""
    pins: Mapping[str, Mapping[str, Any]]
    """The `Workload` fields that keep each workload on its current hardware, by workload."""
    scheduling: Mapping[str, scheduling.Scheduling]
    """The settings that schedule a Pod onto its planned slot, by workload."""
    claim_templates: Sequence[Mapping[str, Any]]
    """The ResourceClaimTemplates that `scheduling` refers to."""
    hourly_cost: float | None


def gcp_node_pools(
    *,
    cluster: pulumi.Input[str],
    workloads: Mapping[str, Workload | Mapping[str, Any]],
    zone: str | None = None,
    zones: Sequence[str] | None = None,
    service_account: pulumi.Input[str] | None = None,
    labels: Mapping[str, str] | None = None,
    taints: Sequence[TaintInput] | None = None,
    driver: str | None = None,
    disk_type: str | None = None,
    disk_size_gb: int | None = None,
    networks: Sequence[Network | Mapping[str, str]] | None = None,
    placement_policy: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    daemonsets: DaemonSets | Mapping[str, Any] | None = None,
    max_pods_per_node: int | None = None,
    per_workload: Mapping[str, NodeOptions | Mapping[str, Any]] | None = None,
    quota: QuotaInput | None = None,
    reservations: ReservationsInput | None = None,
    max_fallbacks: int | None = None,
    prices: PricesInput | None = None,
    catalog: str | None = None,
    max_hourly_cost: float | None = None,
) -> GcpNodePools:
    """Plans as `GkeNodePools` does, from the same arguments, and registers nothing."""
    section = {name: value for name, value in locals().items() if name != "workloads"}
    if is_pending(service_account):
        section["service_account"] = "pending"  # Any account but the default one gives the same scopes.
    with without_traceback("gcp_node_pools"):
        planned = _plan(parse(GkeArgs, section), workloads)
        pools: dict[str, Any] = terraform.exported_pools(planned, "pulumi")
    for pool in pools.values():
        del pool["name"]  # Pulumi then adds a suffix, and can create a replacement before it deletes.
        if is_pending(cluster):
            pool |= {
                "cluster": cluster,
                "project": pulumi.Output.from_input(cluster).apply(terraform.project_of),
            }
        if is_pending(service_account):
            pool["node_config"]["service_account"] = service_account
    return GcpNodePools(
        pools=pools,
        ignore_changes={id: terraform.server_filled(pool, "pulumi") for id, pool in pools.items()},
        pins=terraform.pins(planned),
        scheduling={name: scheduling.scheduling(planned, name) for name in planned.plan.placements},
        claim_templates=scheduling.claim_templates(planned),
        hourly_cost=planned.plan.hourly_cost,
    )


def _plan(args: GkeArgs, workloads: Mapping[str, Workload | Mapping[str, Any]]) -> Planned[GkeArgs]:
    if is_pending(args.zone) or (is_pending(args.cluster) and args.zone is None and not args.zones):
        raise IntentError([Problem(("zone",), "is needed now, as a plain value such as us-central1-a")])
    stated = parse(StatedWorkloads, {"workloads": workloads})
    request = with_hub_models(build_request(PURCHASING, args, stated.workloads))
    outcome = make_plan(request)
    planned = as_planned(TARGET, args, request.workloads, outcome.plan)
    for warning in (*unused_fields(TARGET, stated.workloads), *outcome.warnings, *TARGET.warnings(planned)):
        pulumi.log.warn(str(warning))
    return planned
