"""Lets a CPU workload's disk count in the choice of its size.

`disk` is an argument of the component, and the planner sees only a workload's own fields. So workloads with a
disk that not every size has are set apart as tenants, and a tenant is offered only the sizes with its disk.
"""

from pulumi_accelerators.intent.supply import Tenant
from pulumi_accelerators.plan.offer import Offer
from pulumi_accelerators.targets.runpod.planning.details import RunPodDetails

USUAL_CPU_DISK_GB = 20
"""The default, which even the smallest size has."""
_KEY_START, _KEY_END = "disk (", "GB)"


def tenant_with(disk_gb: int) -> Tenant:
    return Tenant(key=f"{_KEY_START}{disk_gb}{_KEY_END}")


def disk_gb_of(tenant: str | None) -> int:
    return int(tenant.removeprefix(_KEY_START).removesuffix(_KEY_END)) if tenant else USUAL_CPU_DISK_GB


def holds(offer: Offer, disk_gb: int) -> bool:
    return disk_gb <= (RunPodDetails.of(offer).max_disk_gb or disk_gb)
