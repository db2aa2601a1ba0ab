"""What a GKE node leaves for replicas. The reservations are those of Google's "About GKE node sizing"."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pulumi_accelerators.catalog.gke import GkeMachine
from pulumi_accelerators.intent.quantities import GIB, MIB
from pulumi_accelerators.targets.gke.args import DaemonSets

# Bands as (width, share reserved). Pools made on 1.37 or later reserve the lesser of this and another
# formula, so these figures are safe on every version.
_CPU_BANDS = ((1000, 0.06), (1000, 0.01), (2000, 0.005), (math.inf, 0.0025))
_MEMORY_BANDS = ((4 * GIB, 0.25), (4 * GIB, 0.2), (8 * GIB, 0.1), (112 * GIB, 0.06), (math.inf, 0.02))
_EVICTION = 100 * MIB
# The kernel sees less than the nominal memory. This much puts Google's example node just below its figure.
_KERNEL_SHARE = 0.03


@dataclass(frozen=True)
class Room:
    millicpus: int
    memory: int
    pods: int


def _reserved(amount: float, bands: Sequence[tuple[float, float]]) -> int:
    reserved = 0.0
    for width, share in bands:
        reserved += min(amount, width) * share
        amount = max(amount - width, 0)
    return math.ceil(round(reserved, 6))


def allocatable(machine: GkeMachine, max_pods: int) -> Room:
    millicpus = machine.vcpus * 1000
    seen = int(machine.memory * (1 - _KERNEL_SHARE))
    return Room(
        millicpus - _reserved(millicpus, _CPU_BANDS),
        seen - _reserved(machine.memory, _MEMORY_BANDS) - _EVICTION,
        max_pods,
    )


def room(machine: GkeMachine, max_pods: int, daemonsets: DaemonSets) -> Room:
    node = allocatable(machine, max_pods)
    return Room(
        max(node.millicpus - round(daemonsets.cpus * 1000), 0),
        max(node.memory - daemonsets.memory, 0),
        max(node.pods - daemonsets.pods, 1),
    )
