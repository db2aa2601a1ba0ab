"""Sends the request that creates one pool in the cluster, and finds the pools that it replaces."""

from typing import TYPE_CHECKING

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.targets.gke.cloud.inputs import (
    FALLBACK_LABEL,
    MARK_LABEL,
    OWNER_LABEL,
    UNFINISHED_LABEL,
    PoolInputs,
)
from pulumi_accelerators.targets.gke.cloud.overrides import respelled
from pulumi_accelerators.targets.gke.cloud.requests import request_body
from pulumi_accelerators.targets.gke.fields import USUAL_MAX_PODS, pool_path

if TYPE_CHECKING:
    from google.cloud import container_v1 as gke

    from pulumi_accelerators.targets.gke.cloud.client import Client


def send_create(
    call: Call, client: "Client", inputs: PoolInputs, name: str, first_nodes: int = 0, *, unfinished: bool
) -> str | None:
    """Returns the operation's name, or None if an earlier attempt got through after all."""
    from pulumi_accelerators.targets.gke.cloud.client import NameTakenError

    labels = inputs.labels | {MARK_LABEL: call.mark} | ({UNFINISHED_LABEL: "true"} if unfinished else {})
    pool = inputs.model_copy(update={"labels": labels, "overrides": respelled(inputs.overrides)})
    # A routes-based cluster has this limit anyway, and lets no pool state one.
    if pool.max_pods_per_node == USUAL_MAX_PODS:
        cluster = client.cluster(inputs.cluster)
        if cluster and not cluster.vpc_native:
            pool = pool.model_copy(update={"max_pods_per_node": None})
    try:
        return client.create(inputs.cluster, request_body(pool, name, first_nodes))
    except NameTakenError:
        found = client.pool(pool_path(name, inputs.cluster))
        if found is None or found.config.labels.get(MARK_LABEL) != call.mark:
            raise
        return None


def resource_id(pool: "gke.NodePool", cluster: str) -> str:
    """The id of the resource that a pool belongs to, which for a fallback is that of its first choice."""
    return pool_path(pool.config.labels.get(FALLBACK_LABEL) or pool.name, cluster)


def replaced_pools(call: Call, client: "Client", inputs: PoolInputs) -> set[str]:
    """Under `--replace` the engine does not say what is being replaced, but that pool has our mark.

    So have the pools of a renamed component whose name ours has taken. Their owner tells them apart.
    """
    ours = (call.mark, inputs.labels.get(OWNER_LABEL))
    marked = (
        pool
        for pool in client.pools(inputs.cluster)
        if (pool.config.labels.get(MARK_LABEL), pool.config.labels.get(OWNER_LABEL)) == ours
    )
    return {*map(pool_path, call.replaced_ids), *(resource_id(pool, inputs.cluster) for pool in marked)}
