"""Rules for what a pool needs of its cluster: a GKE version, and a kind of network."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pulumi_accelerators.targets.gke.cloud import rules
from pulumi_accelerators.targets.gke.cloud.inputs import DRA_LABEL, PoolInputs, Strategy
from pulumi_accelerators.targets.gke.cloud.request_rules import Request
from pulumi_accelerators.targets.gke.cloud.rules import Finding
from pulumi_accelerators.targets.gke.fields import USUAL_MAX_PODS
from pulumi_accelerators.targets.gke.planning import shipped

# Each entry has the form of a machine's `min_versions` in the catalog.
_GPU_DIRECT = {
    "a3-highgpu-8g": ("TCPX", ("1.30.0", "1.34.5-gke.1153000", "1.35.2-gke.1485000")),
    "a3-edgegpu-8g": ("TCPX", ("1.30.0", "1.34.5-gke.1153000", "1.35.2-gke.1485000")),
    "a3-megagpu-8g": ("TCPXO", ("1.30.4-gke.1129000", "1.31.1-gke.2008000", "1.32.2-gke.1489001")),
    "a3-ultragpu-8g": ("RDMA on A3 Ultra", ("1.31.4-gke.1183000",)),
    "a4-highgpu-8g": ("RDMA on A4", ("1.32.2-gke.1475000",)),
}
MIG_VERSIONS = {
    "nvidia-tesla-a100": ("1.19.7-gke.2503",),
    "nvidia-a100-80gb": ("1.19.7-gke.2503",),
    "nvidia-h100-80gb": ("1.19.7-gke.2503",),
    "nvidia-h100-mega-80gb": ("1.19.7-gke.2503",),
    "nvidia-h200-141gb": ("1.19.7-gke.2503",),
    "nvidia-b200": ("1.32.2-gke.1586000",),
    "nvidia-gb200": ("1.33.0-gke.1636000",),
    "nvidia-rtx-pro-6000": ("1.34.0-gke.1662000",),
}
_SUFFIXED_PARTITION = ("1.34.6-gke.1154000", "1.35.3-gke.1389000")
_SHARING = {Strategy.TIME_SHARING: ("1.23.7-gke.1400",), Strategy.MPS: ("1.27.7-gke.1088000",)}


@dataclass(frozen=True)
class ClusterFacts:
    version: str
    dataplane_v2: bool
    multi_networking: bool
    autopilot: bool
    vpc_native: bool
    shared_vpc: bool


@dataclass(frozen=True)
class Floor:
    """The GKE versions that one part of a pool needs."""

    subject: str
    field: str
    versions: Sequence[str]
    """The first one that will do, and the first patch of any later minor version."""
    other_way: str = ""

    def missed_by(self, version: str) -> str | None:
        """The next version that would do, or None if `version` does. `1.35` stands for its latest patch."""
        have, ordered = _numbers(version), sorted(self.versions, key=_numbers)
        applying = [each for each in ordered if _numbers(each)[:2] == have[:2]]
        if not applying and all(_numbers(each)[:2] > have[:2] for each in ordered):
            applying = ordered
        return next((each for each in applying[:1] if have < _numbers(each)[: len(have)]), None)


def floors(pool: PoolInputs) -> Iterator[Floor]:
    """In a preview, an input that is not known yet is None, and adds no floor."""
    machine, gpu, partition = pool.machine_type or "", pool.accelerator_type, pool.gpu_partition_size
    if versions := shipped.min_versions(machine) if pool.min_versions is None else pool.min_versions:
        other_way = ", or choose other machines with accelerators or pin" if pool.planned else ""
        yield Floor(machine, "machine_type", versions, other_way)
    if gpu:
        yield Floor("choosing a GPU driver", "accelerator_type", ("1.27.2-gke.1200",))
    if partition and gpu in MIG_VERSIONS:
        versions = MIG_VERSIONS[gpu] if partition.endswith("gb") else _SUFFIXED_PARTITION
        yield Floor(f"{partition} on {gpu}", "gpu_partition_size", versions)
    if strategy := pool.gpu_sharing_strategy:
        yield Floor(strategy.value, "gpu_sharing_strategy", _SHARING[strategy])
    if pool.flex_start:
        yield Floor("flex-start", "flex_start", ("1.32.2-gke.1652000",))
    if rules.uses_gpu_direct(pool) and (kind := _GPU_DIRECT.get(machine.removesuffix("-nolssd"))):
        yield Floor(kind[0], "machine_type", kind[1])
    if pool.gpu_direct_strategy:
        yield Floor("the RDMA installer", "gpu_direct_strategy", ("1.36.2-gke.1368000",))
    if pool.accelerator_network_profile:
        yield Floor("the automatic network profile", "accelerator_network_profile", ("1.34.1-gke.2037000",))
    if DRA_LABEL in (pool.labels or {}):
        yield Floor("DRANET", "labels", ("1.34.1-gke.1829001",))


def against_own_version(pool: PoolInputs) -> Iterator[Finding]:
    """Holds a pool to the version that its `overrides` name. That needs no cluster."""
    if version := _own_version(Request(pool)):
        for floor in floors(pool):
            if needed := floor.missed_by(version):
                message = f"{floor.subject} needs GKE {needed} or later, and the pool has {version}"
                yield "overrides.version", f"{message}. Raise it{floor.other_way}"


def against_cluster(pool: PoolInputs, cluster: ClusterFacts) -> Iterator[Finding]:
    request = Request(pool)
    if cluster.autopilot:
        yield "cluster", "is an Autopilot cluster, whose nodes GKE manages. Use a Standard cluster"
    if not cluster.vpc_native and pool.max_pods_per_node not in (None, USUAL_MAX_PODS):
        yield "max_pods_per_node", f"is always {USUAL_MAX_PODS} in a cluster that is not VPC-native"
    if _numbers(cluster.version):
        yield from _against_control_plane(request, cluster.version)
    if pool.accelerator_network_profile and cluster.shared_vpc:
        yield "networks", "are required, since GKE does not create GPUDirect's networks in a Shared VPC"
    if (pool.accelerator_network_profile or pool.networks) and not cluster.dataplane_v2:
        yield "cluster", "GPUDirect's networks need Dataplane V2, which only a new cluster can be given"
    elif not cluster.multi_networking:
        pod_networks = "networkConfig.additionalPodNetworkConfigs"
        if pool.networks or request[pod_networks]:
            message = "additional networks need multi-networking, and the cluster has it turned off"
            yield request.source(pod_networks, "networks"), message


def _against_control_plane(request: Request, version: str) -> Iterator[Finding]:
    """New nodes get the control plane's version, or an earlier one that the pool names."""
    own = _own_version(request)
    if own and _numbers(own) > _numbers(version):
        yield "overrides.version", f"{own} is later than the cluster's {version}. Upgrade the cluster first"
    for floor in floors(request.pool):
        # The latest patch of the pool's minor version is not known, unless it is the control plane's.
        applies = not own or _numbers(own) == _numbers(version)[: len(_numbers(own))]
        if applies and (needed := floor.missed_by(version)):
            message = f"{floor.subject} needs GKE {needed} or later, and the cluster has {version}"
            yield floor.field, f"{message}. Upgrade the cluster{floor.other_way}"


def _own_version(request: Request) -> str | None:
    """None also for `latest` and `-`, which give no later version than the control plane's."""
    version = request["version"] or ""
    return version if re.match(r"\d+\.\d+", version) else None


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))
