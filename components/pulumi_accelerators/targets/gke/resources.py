"""The plain `NodePool` resource, and the `Trim` that a component adds."""

from collections.abc import Mapping, Sequence
from typing import Any

from pulumi import Input, Output, ResourceOptions

from pulumi_accelerators.provider.resource import Resource
from pulumi_accelerators.targets.gke.cloud.lifecycle import NodePoolLifecycle
from pulumi_accelerators.targets.gke.cloud.trim import TrimLifecycle
from pulumi_accelerators.targets.gke.fields import Network, TaintInput
from pulumi_accelerators.targets.gke.lifecycles import LIFECYCLES as LIFECYCLES


class NodePool(Resource):
    """A GKE node pool. Size, autoscaling, labels, taints, sharing and driver change in place.

    `node_count` is the total over all zones. With `max_node_count` the pool autoscales between the two.
    With `any_zone` each node goes to a zone that has stock, and zones are added in place.
    `fallbacks` are taken after a stock-out or a quota error, until `replan` gets a new value.
    `overrides` takes any other field of the API's NodePool.
    """

    lifecycle = NodePoolLifecycle

    name: Output[str]
    instance_group_urls: Output[Sequence[str]]
    serving: Output[Sequence[Mapping[str, Any]] | None]
    cluster: Output[str]
    zones: Output[Sequence[str]]
    machine_type: Output[str]
    node_count: Output[int]
    max_node_count: Output[int | None]
    labels: Output[Mapping[str, str]]

    def __init__(
        self,
        resource_name: str,
        opts: ResourceOptions | None = None,
        *,
        cluster: Input[str],
        zones: Input[Sequence[Input[str]]],
        machine_type: Input[str],
        node_count: Input[int] | None = None,
        max_node_count: Input[int] | None = None,
        any_zone: Input[bool] | None = None,
        accelerator_type: Input[str] | None = None,
        accelerator_count: Input[int] | None = None,
        gpu_partition_size: Input[str] | None = None,
        gpu_sharing_strategy: Input[str] | None = None,
        max_shared_clients_per_gpu: Input[int] | None = None,
        gpu_driver_version: Input[str] | None = None,
        gpu_direct_strategy: Input[str] | None = None,
        accelerator_network_profile: Input[str] | None = None,
        networks: Input[Sequence[Network | Mapping[str, Input[str]]]] | None = None,
        gvnic: Input[bool] | None = None,
        spot: Input[bool] | None = None,
        flex_start: Input[bool] | None = None,
        reservation: Input[str] | None = None,
        placement_policy: Input[str] | None = None,
        disk_type: Input[str] | None = None,
        disk_size_gb: Input[int] | None = None,
        service_account: Input[str] | None = None,
        oauth_scopes: Input[Sequence[Input[str]]] | None = None,
        max_pods_per_node: Input[int] | None = None,
        labels: Input[Mapping[str, Input[str]]] | None = None,
        taints: Input[Sequence[TaintInput]] | None = None,
        overrides: Input[Mapping[str, Any]] | None = None,
        boot_disks: Input[Sequence[str]] | None = None,
        min_versions: Input[Sequence[str]] | None = None,
        fallbacks: Input[Sequence[Mapping[str, Any]]] | None = None,
        replicas: Input[int] | None = None,
        slots_per_node: Input[int] | None = None,
        node_price: Input[float] | None = None,
        replan: Input[str] | None = None,
        planned: Input[bool] | None = None,
        returned_in: Input[int] | None = None,
    ) -> None:
        inputs = {key: value for key, value in locals().items() if key in self.lifecycle.inputs.model_fields}
        super().__init__(resource_name, opts, **inputs)


class Trim(Resource):
    lifecycle = TrimLifecycle
