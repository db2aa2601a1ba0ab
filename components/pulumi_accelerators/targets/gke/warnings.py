"""Warnings about a plan as a whole: GKE's limits for a cluster, and requests that probably go wrong."""

from collections.abc import Iterator

from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.targets.gke.args import GkeArgs
from pulumi_accelerators.targets.gke.cloud import request_rules
from pulumi_accelerators.targets.gke.exports.bodies import findings, planned_pools
from pulumi_accelerators.targets.target import Planned

_DIVIDE = "Divide the workloads among several clusters"
# These are from GKE's page "Quotas and limits". The largest one that a plan passes is reported.
_NODE_LIMITS = {
    65_000: f"that a GKE cluster can have. {_DIVIDE}",
    15_000: f"that GKE's autoscaler supports. {_DIVIDE}, or ask Cloud Customer Care for a larger cluster",
    5_000: f"that a cluster gets without a quota increase. {_DIVIDE}, or ask Cloud Customer Care for one",
}
_MAX_PODS = 200_000


def plan_warnings(planned: Planned[GkeArgs]) -> list[Problem]:
    pools = planned.derived(planned_pools).values()
    return [*_cluster_limits(planned), *findings(pools, request_rules.doubts)]


def _cluster_limits(planned: Planned[GkeArgs]) -> Iterator[Problem]:
    """Counts at `max_replicas`. The cluster's other nodes and Pods are not known."""
    nodes = sum(pool.max_count for pool in planned.plan.pools.values())
    if passed := next((limit for limit in _NODE_LIMITS if nodes > limit), None):
        message = (
            f"the plan has up to {nodes:,} nodes, which is more than the {passed:,} {_NODE_LIMITS[passed]}"
        )
        yield Problem(("cluster",), message)
    replicas = sum(workload.ceiling for workload in planned.workloads.values())
    if (pods := replicas + nodes * planned.args.daemonsets.pods) > _MAX_PODS:
        message = (
            f"the plan has up to {pods:,} Pods with those of daemonsets, "
            f"which is more than the {_MAX_PODS:,} that a GKE cluster can have. {_DIVIDE}"
        )
        yield Problem(("cluster",), message)
