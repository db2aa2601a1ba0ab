"""GKE's validation of node pools. Where its documents leave the answer open, the stand-in refuses.

Settings that the API accepts but that then fail on the node, such as a wrong number of GPUDirect networks or
a missing storage scope, are accepted here as well.
"""

import re
from collections.abc import Iterable, Sequence

from google.cloud import container_v1 as gke

from pulumi_accelerators.sandbox.gke.cloud import Cluster
from pulumi_accelerators.sandbox.gke.defaults import GVISOR
from pulumi_accelerators.sandbox.gke.errors import require
from pulumi_accelerators.sandbox.gke.machines import catalog_rows, family, fixed_gpu_machine

_Reservation = gke.ReservationAffinity.Type
_Strategy = gke.GPUSharingConfig.GPUSharingStrategy

_LABEL_NAME = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_LABEL_KEY = rf"([a-z0-9]([-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_LABEL_NAME}"
_MANAGED_LABELS = {GVISOR, "cloud.google.com/gke-nodepool", "cloud.google.com/gke-accelerator"}
_SHARING_SINCE = {_Strategy.TIME_SHARING: "1.23.7-gke.1400", _Strategy.MPS: "1.27.7-gke.1088000"}
_MIG_SINCE = {"nvidia-b200": "1.32.2-gke.1586000", "nvidia-gb200": "1.33.0-gke.1636000"}
_BEFORE_VOLTA = {"nvidia-tesla-p4", "nvidia-tesla-p100"}
_BOOT_DISKS = {"pd-standard", "pd-balanced", "pd-ssd", "hyperdisk-balanced"}
_IMAGES = ("COS_CONTAINERD", "UBUNTU_CONTAINERD", "WINDOWS_LTSC_CONTAINERD")
# By the beginning of a machine type.
_MACHINES_SINCE = {
    "g4-": "1.34.0-gke.1662000",
    "a3-ultragpu-": "1.31.0",
    "a4-": "1.32.1-gke.1729000",
    "a4x-": "1.32.8-gke.1108000",
}
_MAX_COMPACT_NODES = {"a3": 96, "a2": 150, "g2": 150, "a4": 1500, "g4": 1500}


def check_keys(labels: Iterable[str], taints: Sequence[gke.NodeTaint]) -> None:
    """Checks the label and taint keys of a request, before GKE adds its own."""
    for key in labels:
        managed = key.startswith(("kubernetes.io/", "node-role.kubernetes.io/")) or key in _MANAGED_LABELS
        require(not managed, f'The node label "{key}" is managed by GKE or Kubernetes.')
    require(all(taint.key != GVISOR for taint in taints), f'The taint "{GVISOR}" is managed by GKE.')
    distinct = {(taint.key, taint.effect) for taint in taints}
    require(len(distinct) == len(taints), "More than one taint has the same key and effect.")


def check_new(pool: gke.NodePool, cluster: Cluster) -> None:
    """Checks the rules that apply only when a pool is created."""
    require(not cluster.autopilot, "The node pools of an Autopilot cluster cannot be changed.")
    require(
        cluster.vpc_native or "max_pods_constraint" not in pool,
        "The most Pods on a node can be set only in a VPC-native cluster.",
    )
    require(len(pool.name) < 40, f'Node_pool.name "{pool.name}" must be less than 40 characters.')
    require(
        re.fullmatch(r"[a-z]([-a-z0-9]*[a-z0-9])?", pool.name),
        f'Node_pool.name "{pool.name}" must be lowercase letters, digits and hyphens, a letter first.',
    )
    if pool.config.flex_start:
        _require_version(cluster, "1.32.2-gke.1652000", "Flex-start")
        require(pool.initial_node_count == 0, "Flex-start needs an initial node count of 0.")
    for beginning, version in _MACHINES_SINCE.items():
        if pool.config.machine_type.startswith(beginning):
            _require_version(cluster, version, pool.config.machine_type)
    if pool.queued_provisioning.enabled:
        require(pool.initial_node_count == 0, "Queued provisioning needs an initial node count of 0.")
    _check_networks(pool, cluster)


def check(pool: gke.NodePool, cluster: Cluster, sizes: Sequence[int]) -> None:
    """Checks the rules that a pool must meet after every change."""
    for zone in pool.locations:
        in_region = re.fullmatch(rf"{re.escape(cluster.region)}-[a-z]", zone)
        require(in_region, f'Location "{zone}" is not a zone in the region of the cluster, {cluster.region}.')
    _check_size(pool, sizes)
    _check_labels(pool.config)
    _check_machine(pool.config)
    _check_capacity(pool)
    for gpu in pool.config.accelerators:
        _check_partition_and_sharing(gpu, pool, cluster)


def check_same_gpus(before: Sequence[gke.AcceleratorConfig], after: Sequence[gke.AcceleratorConfig]) -> None:
    old, new = (
        [(gpu.accelerator_type, gpu.accelerator_count, gpu.gpu_partition_size) for gpu in gpus]
        for gpus in (before, after)
    )
    require(old == new, "The type, count and partition size of accelerators cannot be changed.")


def _require_version(cluster: Cluster, version: str, feature: str) -> None:
    require(cluster.at_least(version), f"{feature} needs GKE {version} or later, not {cluster.version}.")


def _check_size(pool: gke.NodePool, sizes: Sequence[int]) -> None:
    scale = pool.autoscaling
    per_zone = (scale.min_node_count, scale.max_node_count)
    total = (scale.total_min_node_count, scale.total_max_node_count)
    require(not (any(per_zone) and any(total)), "Total and per-zone autoscaling limits exclude each other.")
    minimum, maximum = total if any(total) else per_zone
    require(
        0 <= minimum <= maximum,
        f"The autoscaling minimum, {minimum}, must be from 0 to the maximum, {maximum}.",
    )
    require(
        bool(maximum) == scale.enabled, "Autoscaling needs a maximum, and limits need autoscaling enabled."
    )

    machine = fixed_gpu_machine(pool.config)
    limit = machine.max_nodes if machine else 1000
    if pool.placement_policy.type_ == gke.NodePool.PlacementPolicy.Type.COMPACT:
        require(len(pool.locations) == 1, "Compact placement needs a single zone.")
        limit = min(limit, _MAX_COMPACT_NODES.get(family(pool.config), limit))
    for count in (*sizes, scale.max_node_count, -(-scale.total_max_node_count // len(sizes))):
        require(0 <= count <= limit, f"This node pool can have 0 to {limit} nodes in a zone, not {count}.")


def _check_labels(config: gke.NodeConfig) -> None:
    for key, value in [*config.labels.items(), *((taint.key, taint.value) for taint in config.taints)]:
        require(re.fullmatch(_LABEL_KEY, key, re.ASCII), f'Invalid label or taint key "{key}".')
        require(
            not value or re.fullmatch(_LABEL_NAME, value, re.ASCII), f'Invalid value "{value}" of "{key}".'
        )
    length = sum(len(key) + len(value) for key, value in config.labels.items())
    require(length <= 1024, f"Node labels can have 1024 characters in all, not {length}.")
    require(all(taint.effect for taint in config.taints), "A taint needs an effect.")


def _check_machine(config: gke.NodeConfig) -> None:
    name = config.machine_type
    require(len(config.accelerators) <= 1, "A node pool can have one type of accelerator.")
    for gpu in config.accelerators:
        asked = (gpu.accelerator_type, gpu.accelerator_count)
        known = [(shape.accelerator_type, shape.gpu_count) for shape in catalog_rows(name)]
        require(gpu.accelerator_count > 0, "The accelerator count must be positive.")
        require(not known or asked in known, f"{name} does not take {asked[1]} x {asked[0]}.")
    machine = fixed_gpu_machine(config)
    if machine and machine.gpu:
        require(config.accelerators, f"{name} has accelerators, which an update cannot add.")
    disks = {disk for row in catalog_rows(name) for disk in row.boot_disks} or _BOOT_DISKS
    require(config.disk_type in disks, f"{name} cannot boot from {config.disk_type}.")
    tuned = config.boot_disk.provisioned_iops or config.boot_disk.provisioned_throughput
    require(not tuned or config.disk_type == "hyperdisk-balanced", "Only a Hyperdisk's speed can be set.")
    require(
        config.image_type in _IMAGES[: 2 if config.accelerators else 3], "The image type is not supported."
    )
    require(config.gvnic.enabled or not config.fast_socket.enabled, "NCCL Fast Socket needs gVNIC.")


def _check_capacity(pool: gke.NodePool) -> None:
    config, scale = pool.config, pool.autoscaling
    affinity = config.reservation_affinity
    reserved = affinity.consume_reservation_type in (
        _Reservation.SPECIFIC_RESERVATION,
        _Reservation.ANY_RESERVATION,
    )
    if affinity.consume_reservation_type == _Reservation.SPECIFIC_RESERVATION:
        named = affinity.key == "compute.googleapis.com/reservation-name" and affinity.values
        require(
            named, "A specific reservation needs the key compute.googleapis.com/reservation-name and a value."
        )
    require(not (config.spot and reserved), "Spot VMs cannot use a reservation.")
    require(not (config.spot and pool.queued_provisioning.enabled), "Queued provisioning excludes Spot VMs.")
    if pool.queued_provisioning.enabled:
        require(
            affinity.consume_reservation_type == _Reservation.NO_RESERVATION,
            "Queued_provisioning requires reservation affinity to be set to none.",
        )
        require(scale.enabled, "Queued provisioning needs autoscaling.")
    if config.flex_start:
        require(not config.spot, "Flex-start excludes Spot VMs.")
        require(
            affinity.consume_reservation_type == _Reservation.NO_RESERVATION,
            "Flex-start needs NO_RESERVATION.",
        )
        require(scale.total_max_node_count, "Flex-start needs autoscaling with a total maximum.")
        anywhere = scale.location_policy == gke.NodePoolAutoscaling.LocationPolicy.ANY
        require(anywhere, "Flex-start needs the location policy ANY.")
        require(not pool.management.auto_repair, "Flex-start needs auto-repair turned off.")
    capacity_types = {
        "spot": config.spot or config.preemptible,
        "flex-start": config.flex_start,
        "reservation": reserved,
    }
    capacity_type = next(
        (capacity_type for capacity_type, chosen in capacity_types.items() if chosen), "on-demand"
    )
    if machine := fixed_gpu_machine(config):
        require(
            capacity_type in machine.capacity,
            f"{machine.machine_type} is not available as {capacity_type} capacity.",
        )


def _check_partition_and_sharing(gpu: gke.AcceleratorConfig, pool: gke.NodePool, cluster: Cluster) -> None:
    config, size, sharing = pool.config, gpu.gpu_partition_size, gpu.gpu_sharing_config
    known = catalog_rows(config.machine_type)
    if size:
        require(
            not known or size in known[0].partitions, f'{config.machine_type} has no GPU partition "{size}".'
        )
        _require_version(
            cluster, _MIG_SINCE.get(gpu.accelerator_type, "1.19.7-gke.2503"), "This multi-instance GPU"
        )
    shared = "gpu_sharing_config" in gpu
    if shared:
        strategy, clients = sharing.gpu_sharing_strategy, sharing.max_shared_clients_per_gpu
        require(strategy in _SHARING_SINCE, "GPU sharing needs a strategy: TIME_SHARING or MPS.")
        _require_version(cluster, _SHARING_SINCE[strategy], strategy.name)
        maximum = 16 if strategy == _Strategy.MPS and gpu.accelerator_type in _BEFORE_VOLTA else 48
        require(
            2 <= clients <= maximum, f"max_shared_clients_per_gpu must be from 2 to {maximum}, not {clients}."
        )
        require(not (size and strategy == _Strategy.MPS), "MPS cannot be used with multi-instance GPUs.")
        require(not known or known[0].gpu_fraction == 1, "A fractional GPU cannot be shared.")
    if config.gpu_direct_config.gpu_direct_strategy or pool.network_config.accelerator_network_profile:
        require(not (size or shared), "GPUDirect cannot be used with GPU sharing or multi-instance GPUs.")
        require(not config.fast_socket.enabled, "GPUDirect cannot be used with NCCL Fast Socket.")


def _check_networks(pool: gke.NodePool, cluster: Cluster) -> None:
    name, network = pool.config.machine_type, pool.network_config
    if pool.config.gpu_direct_config.gpu_direct_strategy:
        require(name in ("a3-ultragpu-8g", "a4-highgpu-8g"), f"{name} does not take a GPUDirect strategy.")
        _require_version(cluster, "1.36.2-gke.1368000", "The GPUDirect strategy")
    if network.accelerator_network_profile:
        require(
            network.accelerator_network_profile == "auto", 'The only accelerator network profile is "auto".'
        )
        require(
            all(shape.gpu_direct for shape in catalog_rows(name)),
            f"{name} has no accelerator network profile.",
        )
        require(len(pool.locations) == 1, "An accelerator network profile needs a single zone.")
        require(cluster.dataplane_v2, "An accelerator network profile needs Dataplane V2.")
        require(not cluster.shared_vpc, "An accelerator network profile cannot be used with Shared VPC.")
        _require_version(cluster, "1.34.1-gke.2037000", "An accelerator network profile")
    elif network.additional_node_network_configs:
        require(cluster.dataplane_v2, "Additional node networks need Dataplane V2.")
        require(cluster.multi_networking, "Additional node networks need multi-networking on the cluster.")
