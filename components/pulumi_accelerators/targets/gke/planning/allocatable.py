"""The resources that a GKE node leaves for replicas, following Google's page "About GKE node sizing"."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pulumi_accelerators.catalog.gke import GkeMachine
from pulumi_accelerators.intent.quantities import GIB, MIB
from pulumi_accelerators.targets.gke.args import USUAL_DISK_GB, DaemonSets
from pulumi_accelerators.targets.gke.fields import USUAL_MAX_PODS

# Each band is (width, share reserved). Pools created on GKE 1.37 or later reserve the lesser of this and
# another formula, so these figures are safe on every version.
_CPU_BANDS = ((1000, 0.06), (1000, 0.01), (2000, 0.005), (math.inf, 0.0025))
_MEMORY_BANDS = ((4 * GIB, 0.25), (4 * GIB, 0.2), (8 * GIB, 0.1), (112 * GIB, 0.06), (math.inf, 0.02))
_EVICTION = 100 * MIB
# The kernel keeps part of the nominal memory. These figures cover what GKE's autoscaler lists for each node
# size.
_KERNEL_SHARE, _KERNEL_MINIMUM = 0.03, 256 * MIB
# GKE reserves this much more CPU on nodes with more than the default Pod limit. Google's page omits it, but
# the autoscaler's source has it.
_MILLICPUS_FOR_MORE_PODS = 400


@dataclass(frozen=True)
class NodeResources:
    millicpus: int
    memory: int
    pods: int


def _reserved(amount: float, bands: Sequence[tuple[float, float]]) -> int:
    reserved = 0.0
    for width, share in bands:
        reserved += min(amount, width) * share
        amount = max(amount - width, 0)
    return math.ceil(round(reserved, 6))


def allocatable(machine: GkeMachine, max_pods: int) -> NodeResources:
    millicpus = machine.vcpus * 1000
    for_pods = _MILLICPUS_FOR_MORE_PODS if max_pods > USUAL_MAX_PODS else 0
    after_kernel = min(int(machine.memory * (1 - _KERNEL_SHARE)), machine.memory - _KERNEL_MINIMUM)
    return NodeResources(
        millicpus - _reserved(millicpus, _CPU_BANDS) - for_pods,
        after_kernel - _reserved(machine.memory, _MEMORY_BANDS) - _EVICTION,
        max_pods,
    )


def available_to_replicas(machine: GkeMachine, max_pods: int, daemonsets: DaemonSets) -> NodeResources:
    node = allocatable(machine, max_pods)
    return NodeResources(
        max(node.millicpus - round(daemonsets.cpus * 1000), 0),
        max(node.memory - daemonsets.memory, 0),
        max(node.pods - daemonsets.pods, 1),
    )


def boot_disk_gb(pod_bytes: int) -> int:
    """The smallest boot disk, in steps of 50GB, on which Pods may write so many bytes.

    Images go into the part that GKE reserves, which is 41GiB of the usual disk.
    """
    needed = pod_bytes / GIB
    # GKE keeps a tenth for eviction, and the least of 35% and 6GiB, or 100GiB, for the system.
    least = min((needed + 6) / (0.9 - 0.35), (needed + 100) / 0.9)
    return max(math.ceil(least / 50) * 50, USUAL_DISK_GB)
