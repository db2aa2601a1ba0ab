"""The request bodies of a whole plan, for the command line and exports, where no stack exists."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from pulumi_accelerators.intent.errors import Problem, refuse
from pulumi_accelerators.intent.model import is_pending, parse
from pulumi_accelerators.targets.gke.args import GkeArgs
from pulumi_accelerators.targets.gke.cloud import cluster_rules, request_rules, rules
from pulumi_accelerators.targets.gke.cloud.choices import idle_pools
from pulumi_accelerators.targets.gke.cloud.inputs import PoolInputs
from pulumi_accelerators.targets.gke.cloud.overrides import respelled
from pulumi_accelerators.targets.gke.cloud.requests import Body, request_body
from pulumi_accelerators.targets.gke.fields import Network, location_of, region_of
from pulumi_accelerators.targets.gke.planning.settings import (
    check_plan,
    own_zone,
    pool_arguments,
)
from pulumi_accelerators.targets.target import Planned


def cluster_and_zone(args: GkeArgs) -> tuple[str, str]:
    """Returns the cluster and the zone, with placeholders for values that are missing or not known yet."""
    zone = args.zones[0] if args.zones else args.zone if isinstance(args.zone, str) else None
    if not isinstance(args.cluster, str):
        zone = zone or "us-central1-a"
        return f"projects/PROJECT/locations/{region_of(zone)}/clusters/cluster", zone
    if is_pending(args.zone):
        return args.cluster, f"{region_of(location_of(args.cluster))}-a"
    return args.cluster, zone or own_zone(args.cluster)


def _with_placeholders(value: Any) -> Any:
    """Replaces each `Output` with a placeholder. The resource checks the real value once it is known."""
    if isinstance(value, Network):
        return {name: _with_placeholders(item) for name, item in value}
    if isinstance(value, Mapping):
        return {key: _with_placeholders(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_with_placeholders(item) for item in value]
    return "unknown" if is_pending(value) else value


def _without_outputs(overrides: Any) -> Any:
    if isinstance(overrides, Mapping):
        return {key: _without_outputs(item) for key, item in overrides.items() if not is_pending(item)}
    if isinstance(overrides, list):
        return [_without_outputs(item) for item in overrides if not is_pending(item)]
    return overrides


def planned_pools(planned: Planned[GkeArgs]) -> dict[str, PoolInputs]:
    """Returns each `NodePool`'s inputs, by pool id. Raises `IntentError` where they contradict each other."""
    check_plan(planned.args, planned.plan)
    cluster, zone = cluster_and_zone(planned.args)
    known = {
        "cluster": cluster,
        "zone": zone,
        "overrides": respelled(_without_outputs(planned.args.overrides)),
    }
    args = planned.args.model_copy(update=known)
    pools = {
        id: parse(PoolInputs, _with_placeholders(arguments))
        for id, arguments in pool_arguments(args, planned.plan).items()
    }
    found = findings(pools.values(), rules.inconsistencies, rules.omissions)
    refuse(Problem(("zone",), p.message) if p.place == ("zones",) and not args.zones else p for p in found)
    return pools


def findings(
    pools: Iterable[PoolInputs], *checks: Callable[[PoolInputs], Iterator[rules.Finding]]
) -> list[Problem]:
    """What the rules find in the pools and their fallbacks, each thing once."""
    choices = [choice for pool in pools for choice in (pool, *rules.fallbacks_of(pool))]
    found = (finding for choice in choices for rule in checks for finding in rule(choice))
    return list(dict.fromkeys(rules.problems(found)))


def cloud_pools(planned: Planned[GkeArgs]) -> dict[str, dict[str, PoolInputs]]:
    """By pool id, then by name: the inputs of the pool, whose name is its id, and of its standby pools.

    Raises `IntentError` for a request that GKE would refuse. It takes every pool for a new one.
    """
    pools = planned.derived(planned_pools)
    refuse(findings(pools.values(), request_rules.refusals, cluster_rules.against_own_version))
    return {id: idle_pools(pool, id) for id, pool in pools.items()}


def planned_bodies(planned: Planned[GkeArgs]) -> dict[str, Body]:
    """Returns the NodePool message of every pool, standby pools included, by name."""
    pools = cloud_pools(planned).values()
    return {name: request_body(pool, name) for each in pools for name, pool in each.items()}
