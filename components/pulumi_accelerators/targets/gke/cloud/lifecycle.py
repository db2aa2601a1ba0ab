"""The life of one node pool."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from pydantic.alias_generators import to_snake

from pulumi_accelerators.intent.errors import IntentError, refuse
from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.provider.errors import BrokenError, CloudError
from pulumi_accelerators.provider.lifecycle import Lifecycle, Live
from pulumi_accelerators.targets.gke.cloud import observed, rules, updating
from pulumi_accelerators.targets.gke.cloud.inputs import (
    LEFT_TO_GKE,
    MARK_LABEL,
    UNFINISHED_LABEL,
    NodeRange,
    PoolInputs,
    PoolOutputs,
)
from pulumi_accelerators.targets.gke.cloud.overrides import respelled
from pulumi_accelerators.targets.gke.cloud.requests import request_body
from pulumi_accelerators.targets.gke.cloud.updating import RECREATES_NODES, at_rest, connect
from pulumi_accelerators.targets.gke.fields import USUAL_MAX_PODS, Effect, pool_path

_NAME_LIMIT = 39


class NodePoolLifecycle(Lifecycle[PoolInputs, PoolOutputs]):
    """A GKE node pool. Size, autoscaling, labels, taints, sharing and driver change in place."""

    token = "accelerators:gke:NodePool"
    inputs = PoolInputs
    outputs = PoolOutputs
    timeout = 7200

    def __init__(self) -> None:
        # By pool id. A create that leaves no pool behind says why only in its operation.
        self._creates: dict[str, str] = {}

    def check(self, call: Call, inputs: PoolInputs) -> None:
        found = rules.problems(rules.inconsistencies(inputs))
        found += rules.problems(rules.omissions(inputs, call.unknown))
        try:
            respelled(inputs.overrides)
        except IntentError as error:
            found += error.problems
        refuse(found)
        if call.unknown:  # Then `complete` is not called.
            _check_cluster(call, inputs)

    def complete(self, call: Call, old: PoolInputs | None, new: PoolInputs) -> PoolInputs:
        # A running pool is not held against its cluster again. An automatic upgrade could otherwise block
        # every update of the stack, and a preview with no changes would need credentials and the SDK.
        size = set(NodeRange.model_fields)
        if old is None or old.model_dump(exclude=size) != new.model_dump(exclude=size):
            _check_cluster(call, new)
        return new

    def review(
        self, call: Call, old: PoolInputs, new: PoolInputs, changes: Sequence[PropertyChange]
    ) -> Sequence[PropertyChange]:
        same = {"planned", *(name for name in LEFT_TO_GKE if getattr(new, name) is None)}
        if observed.same_scopes(old.oauth_scopes or (), new.oauth_scopes or ()):
            same.add("oauth_scopes")
        if old.overrides != new.overrides and respelled(old.overrides) == respelled(new.overrides):
            same.add("overrides")
        # An import must match. The component's last step brings an adopted pool to its planned size.
        if call.importing and new.planned:
            same |= set(NodeRange.model_fields)
        return [change for change in changes if to_snake(change.path[0]) not in same]

    def disruptions(
        self, old: PoolInputs, new: PoolInputs | None, changes: Sequence[PropertyChange]
    ) -> Sequence[str]:
        if new is None:
            return ["The node pool is deleted, and the Pods on it lose their nodes."]
        if forcing := [change.field for change in changes if change.replaces]:
            return [
                f"A change of {', '.join(forcing)} replaces the node pool, and its Pods lose their nodes."
            ]
        return list(_in_place_disruptions(old, new, changes))

    def unfinished(self, call: Call, inputs: PoolInputs) -> Sequence[str]:
        return [
            pool_path(pool.name, inputs.cluster)
            for pool in connect(call).pools(inputs.cluster)
            if pool.config.labels.get(MARK_LABEL) == call.mark
            and UNFINISHED_LABEL in pool.config.labels
            and pool.status.name != "STOPPING"
        ]

    def start(self, call: Call, inputs: PoolInputs) -> str:
        from pulumi_accelerators.targets.gke.cloud.client import NameTakenError

        name = call.cloud_name(_NAME_LIMIT)
        id = pool_path(name, inputs.cluster)
        labels = inputs.labels | {MARK_LABEL: call.mark, UNFINISHED_LABEL: "true"}
        pool = inputs.model_copy(update={"labels": labels, "overrides": respelled(inputs.overrides)})
        client = connect(call)
        # A routes-based cluster has this limit anyway, and lets no pool state one.
        if pool.max_pods_per_node == USUAL_MAX_PODS:
            cluster = client.cluster(inputs.cluster)
            if cluster and not cluster.vpc_native:
                pool = pool.model_copy(update={"max_pods_per_node": None})
        try:
            self._creates[id] = client.create(inputs.cluster, request_body(pool, name))
        except NameTakenError:
            # An earlier attempt of this create got through after all.
            found = client.pool(id)
            if found is None or found.config.labels.get(MARK_LABEL) != call.mark:
                raise
        return id

    def update(self, call: Call, id: str, old: PoolInputs | None, new: PoolInputs) -> PoolOutputs:
        client, id = connect(call), pool_path(id)
        operation = self._creates.pop(id, None)
        failure = operation and client.outcome(id, operation, "create the pool")
        pool = at_rest(call, client, id)
        if pool is None:
            raise BrokenError(f"GKE failed to create the pool: {failure}" if failure else "the pool is gone")
        if failure:
            updating.require_nodes(call, client, pool, new, creating=True)
            raise CloudError(f"GKE failed to create the pool: {failure}")
        updating.resize(client, id, pool, new, shrink=not new.planned)
        pool = client.pool(id) or pool
        updating.require_nodes(call, client, pool, new, creating=old is None)
        updating.reconfigure(client, id, pool, old, new)
        return observed.outputs_of(pool)

    def read(self, call: Call, id: str, known: PoolInputs | None) -> Live[PoolInputs, PoolOutputs] | None:
        try:
            id = pool_path(id)
        except ValueError as error:
            raise CloudError(str(error)) from None
        client = connect(call)
        if (pool := client.pool(id)) is None:
            return None
        size = observed.size_of(pool, client.groups(pool))
        # An upgrade adds nodes for a while.
        if known and updating.in_motion(pool) and size.max_node_count is known.max_node_count is None:
            size = NodeRange(node_count=known.node_count)
        return Live(observed.inputs_of(id, pool, size, known), observed.outputs_of(pool))

    def delete(self, call: Call, id: str, inputs: PoolInputs) -> None:
        from pulumi_accelerators.targets.gke.cloud.client import MissingError

        client, id = connect(call), pool_path(id)
        if at_rest(call, client, id) is not None:
            with suppress(MissingError):
                client.change("delete_node_pool", id, {}, "delete the pool")


def _check_cluster(call: Call, pool: PoolInputs) -> None:
    if call.offline or not pool.cluster:
        return
    try:
        cluster = connect(call).cluster(pool.cluster)
    except CloudError as error:
        call.warn(f"the cluster's version and dataplane were not checked: {error}")
        return
    # A cluster that does not exist may be created earlier in this very update.
    if cluster:
        refuse(rules.problems(rules.against_cluster(pool, cluster)))


def _in_place_disruptions(
    old: PoolInputs, new: PoolInputs, changes: Sequence[PropertyChange]
) -> Iterator[str]:
    changed = {to_snake(change.path[0]): change.path[0] for change in changes}
    if new.accelerator_type and (fields := [changed[name] for name in RECREATES_NODES if name in changed]):
        yield f"A change of {', '.join(fields)} recreates every node in turn, and the Pods on them restart."
    if changed.keys() & NodeRange.model_fields.keys():
        before, after = (size.max_node_count or size.node_count for size in (old, new))
        if after < before:
            field = changed.get("max_node_count") or changed["node_count"]
            yield f"A change of {field} shrinks the pool from {before} to {after} nodes, which evicts Pods."
    if any(taint.effect is Effect.NO_EXECUTE and taint not in old.taints for taint in new.taints):
        yield "A new NoExecute taint in taints evicts the Pods that do not tolerate it."
