"""The requests that take a live pool to what is wanted. They start from what the cloud has."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.errors import BrokenError, CloudError
from pulumi_accelerators.targets.gke.cloud import observed, zones
from pulumi_accelerators.targets.gke.cloud.inputs import (
    GPU_TAINT,
    GVISOR_KEY,
    MARK_LABEL,
    NodeRange,
    PoolInputs,
    in_order,
    with_gpu_taint,
)
from pulumi_accelerators.targets.gke.cloud.requests import (
    Body,
    accelerator_body,
    any_zone_bounds,
    autoscaling_body,
    taints_body,
)
from pulumi_accelerators.targets.gke.workload_labels import (
    MAX_LABEL_CHARACTERS,
    characters,
    is_workload_label,
)

if TYPE_CHECKING:
    from google.cloud import container_v1 as gke

    from pulumi_accelerators.targets.gke.cloud.client import Client

RECREATES_NODES = ("gpu_sharing_strategy", "max_shared_clients_per_gpu", "gpu_driver_version")
"""Inputs that GKE changes in place, by replacing each node in turn."""

_IN_MOTION = ("PROVISIONING", "RECONCILING", "STOPPING")
_SHORTAGE = re.compile(r"STOCKOUT|QUOTA|RESOURCE_POOL_EXHAUSTED|enough resources", re.IGNORECASE)
_EXHAUSTED = 8  # google.rpc.Code.RESOURCE_EXHAUSTED


def connect(call: Call) -> "Client":
    from pulumi_accelerators.targets.gke.cloud.client import Client

    return Client(call)


def in_motion(pool: "gke.NodePool") -> bool:
    return pool.status.name in _IN_MOTION


def at_rest(call: Call, client: "Client", id: str) -> "gke.NodePool | None":
    """The pool once GKE is doing nothing to it. None if it is gone."""

    def poll() -> "list[gke.NodePool | None] | None":
        pool = client.pool(id)
        return None if pool is not None and in_motion(pool) else [pool]

    return call.wait("GKE to finish its work on the pool", poll)[0]


def no_smaller(live: NodeRange, wanted: NodeRange) -> NodeRange:
    """`wanted`, but with nothing taken away that the pool has or may grow to."""
    fewest = max(live.node_count, wanted.node_count)
    ceilings = [size.max_node_count for size in (live, wanted) if size.max_node_count is not None]
    return NodeRange(node_count=fewest, max_node_count=max(fewest, *ceilings) if ceilings else None)


def resize(client: "Client", id: str, pool: "gke.NodePool", wanted: NodeRange, *, shrink: bool) -> None:
    groups = client.groups(pool)
    live = observed.size_of(pool, groups)
    size = NodeRange(node_count=wanted.node_count, max_node_count=wanted.max_node_count)
    if not shrink:
        size = no_smaller(live, size)
    if size != live and (size.max_node_count or live.max_node_count):
        any_zone = (
            pool.autoscaling.location_policy.name == "ANY" or pool.config.spot or pool.config.flex_start
        )
        fields: Body = {"autoscaling": autoscaling_body(size, any_zone)}
        client.change("set_node_pool_autoscaling", id, fields, "set the autoscaling bounds")
        groups = client.groups(pool)
    nodes, per_zone = sum(group.target for group in groups), size.per_zone(len(pool.locations))
    if shrink and size.max_node_count is None:
        needed = nodes != size.node_count
    else:
        # The autoscaler does not grow a pool to a raised minimum by itself. A resize sets every zone
        # alike, so it is left out where it would take nodes from one.
        short = nodes < min(size.node_count, per_zone * len(pool.locations))
        needed = short and all(group.target <= per_zone for group in groups)
    if needed:
        client.change("set_node_pool_size", id, {"nodeCount": per_zone}, f"resize to {size.node_count} nodes")


def set_bounds(client: "Client", id: str, pool: "gke.NodePool", size: NodeRange, *, any_zone: bool) -> None:
    """Sets the autoscaler's bounds, and no node count."""
    scale = pool.autoscaling
    was_any = scale.location_policy.name == "ANY"
    bounds = any_zone_bounds(size) if any_zone else size
    wanted = None if bounds.max_node_count is None else (bounds.node_count, bounds.max_node_count)
    live = (scale.total_min_node_count, scale.total_max_node_count) if scale.enabled else None
    if wanted != live or (wanted and any_zone and not was_any):
        anywhere = any_zone or was_any or pool.config.spot or pool.config.flex_start
        fields: Body = {"autoscaling": autoscaling_body(bounds, anywhere)}
        client.change("set_node_pool_autoscaling", id, fields, "set the autoscaling bounds")


def raise_bounds(client: "Client", id: str, pool: "gke.NodePool", size: NodeRange, *, any_zone: bool) -> None:
    """As `set_bounds`, and takes nothing away that the pool has or may grow to."""
    if pool.autoscaling.enabled or any_zone or size.max_node_count:
        live = observed.size_of(pool, client.groups(pool))
        set_bounds(client, id, pool, no_smaller(live, size), any_zone=any_zone)


def scale_down(client: "Client", id: str, pool: "gke.NodePool", size: NodeRange, *, any_zone: bool) -> None:
    """Sets the bounds, and removes the nodes above the ceiling. The autoscaler would leave busy ones."""
    set_bounds(client, id, pool, size, any_zone=any_zone)
    zones.reduce(client, id, pool, size.ceiling)


def nodes_of(client: "Client", id: str) -> int:
    """How many nodes a pool has been asked for at the moment, by us or by the autoscaler. 0 if it is gone."""
    pool = client.pool(id)
    return 0 if pool is None else sum(group.target for group in client.groups(pool))


def grow_to(call: Call, client: "Client", id: str, nodes: int, *, any_zone: bool) -> None:
    """Gives an autoscaled pool at least so many running nodes, within its ceiling, and leaves its bounds."""
    if (pool := at_rest(call, client, id)) is None:
        raise CloudError("the pool is gone. Run `pulumi refresh`")
    groups = client.groups(pool)
    if any_zone:
        zones.fill(call, client, id, pool, min(nodes, observed.size_of(pool, groups).ceiling))
        return
    wanted = observed.size_of(pool, groups).model_copy(update={"node_count": nodes})
    per_zone = wanted.per_zone(len(groups) or 1)
    nodes = min(nodes, per_zone * len(groups))
    if sum(group.target for group in groups) < nodes:
        # A resize sets every zone alike, so it must not be below any zone's present size.
        count = max(per_zone, *(group.target for group in groups))
        client.change("set_node_pool_size", id, {"nodeCount": count}, f"resize to {nodes} nodes")
    require_nodes(call, client, client.pool(id) or pool, nodes, creating=False)


def keep_autoscaled_slots(
    call: Call, client: "Client", id: str, pool: "gke.NodePool", old: PoolInputs, new: PoolInputs
) -> None:
    """Before fewer Pods share each GPU, adds nodes for the Pods that the autoscaler has made room for."""
    if new.max_node_count is None or not new.accelerator_type:
        return
    before = observed.inputs_of(id, pool, NodeRange(), new).max_shared_clients_per_gpu or 1
    after = new.max_shared_clients_per_gpu or 1
    if after < before and (live := nodes_of(client, id)) > max(old.node_count, new.node_count):
        grow_to(call, client, id, -(-live * before // after), any_zone=bool(new.any_zone))


def error_of(pool: "gke.NodePool") -> tuple[str, bool]:
    """Why the pool is in error, and whether that is a lack of stock or quota."""
    cause = (
        "; ".join(c.message for c in pool.conditions if c.message) or pool.status_message or "no cause given"
    )
    return cause, bool(_SHORTAGE.search(cause)) or any(
        c.canonical_code == _EXHAUSTED for c in pool.conditions
    )


def refuse_broken(pool: "gke.NodePool") -> None:
    """Fails for a new pool whose error no later stock or quota will cure."""
    cause, shortage = error_of(pool)
    if pool.status.name == "ERROR" and not shortage:
        raise BrokenError(f"the pool is in ERROR: {cause}")


def require_nodes(call: Call, client: "Client", pool: "gke.NodePool", nodes: int, *, creating: bool) -> None:
    """Fails while an unhealthy pool is short of nodes, so that nothing is trimmed on the strength of it."""
    if pool.status.name == "RUNNING" or in_motion(pool):
        return
    if creating:
        refuse_broken(pool)
    cause, shortage = error_of(pool)
    if (running := sum(group.running for group in client.groups(pool))) < nodes:
        hint = "\nGKE keeps trying. Try again later, or choose another zone or machine" if shortage else ""
        raise CloudError(f"the pool has {running} of {nodes} nodes: {cause}{hint}")
    call.warn(f"the pool has its nodes, and GKE reports: {cause}")


def reconfigure(
    client: "Client", id: str, pool: "gke.NodePool", old: PoolInputs | None, new: PoolInputs
) -> None:
    """GKE takes one change in a request, and replaces labels and taints whole, its own among them."""
    live = observed.inputs_of(id, pool, NodeRange(), new)
    if new.accelerator_type and live.accelerator_type:
        wanted = live.model_copy(update={name: getattr(new, name) for name in RECREATES_NODES})
        if wanted != live:
            fields: Body = {"accelerators": [accelerator_body(wanted)]}
            client.change("update_node_pool", id, fields, "recreate the nodes with the new GPU settings")

    before = in_order(taint for taint in observed.taints_of(pool) if taint.key != GVISOR_KEY)
    dropped, stated = old.taints if old else (), {(taint.key, taint.effect) for taint in new.taints}
    set_by_gke = [t for t in before if observed.is_set_by_gke(t.key) and t not in dropped]
    taints = in_order([*(t for t in set_by_gke if (t.key, t.effect) not in stated), *new.taints])
    # Other Pods may be running on an imported pool that has no GPU taint, so none is added to it.
    if new.accelerator_type and (MARK_LABEL in pool.config.labels or GPU_TAINT in before):
        taints = with_gpu_taint(taints)
    if taints != before:
        client.change("update_node_pool", id, {"taints": {"taints": taints_body(taints)}}, "set the taints")

    # The labels come last, since setting them also clears the flag of an unfinished create.
    present = dict(pool.config.labels)
    labels: Body = {
        key: value
        for key, value in present.items()
        if key == MARK_LABEL or (observed.is_set_by_gke(key) and not (old and key in old.labels))
    }
    labels.update(new.labels)
    # A workload that leaves needs its label until its new pool is ready. The component's `Trim` removes it.
    leaving = {key: value for key, value in present.items() if new.planned and is_workload_label(key)}
    _set_labels(client, id, pool, leaving | labels if _fit(leaving | labels) else labels)


def set_stable_labels(client: "Client", id: str, pool: "gke.NodePool", wanted: Mapping[str, str]) -> None:
    """Adds the labels in `wanted`, and removes those of any other workload."""
    others = {key: value for key, value in pool.config.labels.items() if not is_workload_label(key)}
    _set_labels(client, id, pool, {**others, **wanted})


def _fit(labels: Body) -> bool:
    return characters(labels) <= MAX_LABEL_CHARACTERS


def _set_labels(client: "Client", id: str, pool: "gke.NodePool", labels: Body) -> None:
    sent = {key: value for key, value in labels.items() if key != GVISOR_KEY}
    if sent != {key: value for key, value in pool.config.labels.items() if key != GVISOR_KEY}:
        client.change("update_node_pool", id, {"labels": {"labels": sent}}, "set the labels")
