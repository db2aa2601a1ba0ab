"""The defaults that GKE adds to a pool.

A client that compares them with what it sent would see a change on every run.
"""

from google.cloud import container_v1 as gke

from pulumi_accelerators.sandbox.gke.cloud import Cluster
from pulumi_accelerators.sandbox.gke.machines import fixed_gpu_machine

GVISOR = "sandbox.gke.io/runtime"
_SCOPES = "https://www.googleapis.com/auth"
_Driver = gke.GPUDriverInstallationConfig.GPUDriverVersion
_Policy = gke.NodePoolAutoscaling.LocationPolicy
_Cgroups = gke.NodeConfig.EffectiveCgroupMode


def fill(pool: gke.NodePool, cluster: Cluster, *, taint_gpus: bool) -> None:
    """Adds the defaults to a new pool."""
    pool.version = pool.version or cluster.version
    pool.locations = list(pool.locations) or cluster.zones
    pool.pod_ipv4_cidr_size = 24
    if "management" not in pool:
        pool.management = gke.NodeManagement(auto_upgrade=True, auto_repair=True)
    if "upgrade_settings" not in pool:
        surge = gke.NodePoolUpdateStrategy.SURGE
        pool.upgrade_settings = gke.NodePool.UpgradeSettings(max_surge=1, strategy=surge)
    if "max_pods_constraint" not in pool and cluster.vpc_native:
        pool.max_pods_constraint = gke.MaxPodsConstraint(max_pods_per_node=110)
    if pool.autoscaling.enabled:
        fill_autoscaling(pool.autoscaling)
    pool.config.machine_type = pool.config.machine_type or "e2-medium"
    _fill_config(pool.config)
    _fill_taints(pool.config, taint_gpus=taint_gpus)
    _fill_network(pool)
    reapply(pool, cluster)


def reapply(pool: gke.NodePool, cluster: Cluster) -> None:
    """Adds the values that GKE keeps after every update. Of node labels and taints, only gVisor's stay."""
    config = pool.config
    if config.sandbox_config.type_:
        config.labels[GVISOR] = "gvisor"
        if all(taint.key != GVISOR for taint in config.taints):
            config.taints.append(gke.NodeTaint(key=GVISOR, value="gvisor", effect="NO_SCHEDULE"))
    config.image_type = (config.image_type or "COS_CONTAINERD").upper()
    config.boot_disk.disk_type = config.disk_type
    config.boot_disk.size_gb = config.disk_size_gb
    model = "spot" if config.spot else "flex-start" if config.flex_start else "on-demand"
    config.resource_labels["goog-gke-node-pool-provisioning-model"] = model
    for gpu in config.accelerators:
        config.resource_labels["goog-gke-accelerator-type"] = gpu.accelerator_type
        if not gpu.gpu_driver_installation_config.gpu_driver_version and cluster.at_least(
            "1.30.1-gke.1156000"
        ):
            gpu.gpu_driver_installation_config = gke.GPUDriverInstallationConfig(
                gpu_driver_version=_Driver.DEFAULT
            )


def fill_autoscaling(autoscaling: gke.NodePoolAutoscaling) -> None:
    if autoscaling.enabled and not autoscaling.location_policy:
        autoscaling.location_policy = _Policy(_Policy.BALANCED)


def _fill_config(config: gke.NodeConfig) -> None:
    machine = fixed_gpu_machine(config)
    default_disk = machine.boot_disk if machine else "pd-balanced"
    config.disk_type = config.disk_type or config.boot_disk.disk_type or default_disk
    config.disk_size_gb = config.disk_size_gb or config.boot_disk.size_gb or 100
    config.service_account = config.service_account or "default"
    config.metadata.setdefault("disable-legacy-endpoints", "true")
    config.effective_cgroup_mode = _Cgroups(_Cgroups.EFFECTIVE_CGROUP_MODE_V2)
    if "shielded_instance_config" not in config:
        config.shielded_instance_config = gke.ShieldedInstanceConfig(enable_integrity_monitoring=True)
    if f"{_SCOPES}/cloud-platform" not in config.oauth_scopes:
        # No storage scope is added, although the driver download needs one.
        config.oauth_scopes = sorted(
            {*config.oauth_scopes, f"{_SCOPES}/logging.write", f"{_SCOPES}/monitoring"}
        )
    if machine is None:
        return
    if machine.accelerator_type and not config.accelerators:
        config.accelerators = [
            gke.AcceleratorConfig(
                accelerator_type=machine.accelerator_type, accelerator_count=machine.gpu_count
            )
        ]
    has_ssd_block = "ephemeral_storage_local_ssd_config" in config or "local_nvme_ssd_block_config" in config
    if not has_ssd_block and (machine.local_ssds or config.disk_type.startswith("hyperdisk")):
        ssds = gke.EphemeralStorageLocalSsdConfig(local_ssd_count=machine.local_ssds)
        config.ephemeral_storage_local_ssd_config = ssds


def _fill_taints(config: gke.NodeConfig, *, taint_gpus: bool) -> None:
    machine = fixed_gpu_machine(config)
    added = {"nvidia.com/gpu": "present"} if taint_gpus and config.accelerators else {}
    if machine and machine.arm:
        added["kubernetes.io/arch"] = "arm64"
    for key, value in added.items():
        if all(taint.key != key for taint in config.taints):
            config.taints.append(gke.NodeTaint(key=key, value=value, effect=gke.NodeTaint.Effect.NO_SCHEDULE))


def _fill_network(pool: gke.NodePool) -> None:
    pool.network_config.pod_range = pool.network_config.pod_range or "gke-pods"
    network = pool.network_config
    network.pod_ipv4_cidr_block = network.pod_ipv4_cidr_block or "10.4.0.0/14"
    machine = fixed_gpu_machine(pool.config)
    if network.accelerator_network_profile:
        pool.config.labels["gke.networks.io/accelerator-network-profile"] = "auto"
    if machine and network.accelerator_network_profile and not network.additional_node_network_configs:
        network.additional_node_network_configs = [
            gke.AdditionalNodeNetworkConfig(network=f"gke-anp-net-{nic}", subnetwork=f"gke-anp-sub-{nic}")
            for nic in range(machine.node_networks or 0)
        ]
