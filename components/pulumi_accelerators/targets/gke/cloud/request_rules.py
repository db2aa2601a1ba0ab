"""Rules for a pool's request as it is sent, with `overrides` applied.

`refusals` finds what GKE is known to refuse or fail to run, and `doubts` what probably goes wrong.
"""

import re
from collections.abc import Iterator
from typing import Any

from pulumi_accelerators.targets.gke.cloud import rules
from pulumi_accelerators.targets.gke.cloud.inputs import DRA_LABEL, SCOPE_PREFIX, PoolInputs
from pulumi_accelerators.targets.gke.cloud.observed import is_set_by_gke
from pulumi_accelerators.targets.gke.cloud.overrides import respelled
from pulumi_accelerators.targets.gke.cloud.requests import request_body, value_at
from pulumi_accelerators.targets.gke.cloud.rules import Finding
from pulumi_accelerators.targets.gke.fields import Driver
from pulumi_accelerators.targets.gke.planning import shipped

_COS, _UBUNTU, _WINDOWS = "COS_CONTAINERD", "UBUNTU_CONTAINERD", "WINDOWS_LTSC_CONTAINERD"
_SCOPES_THAT_READ_STORAGE = (
    "devstorage.read_only",
    "devstorage.read_write",
    "devstorage.full_control",
    "cloud-platform",
    "cloud-platform.read-only",
)
# These two are from the table of machine families in GKE's autoscaler.
_MAX_COMPACT_NODES = {"a2": 150, "a3": 96, "a4": 1500, "g2": 150, "g4": 1500, "n2": 150}
_CONFIDENTIAL_MACHINES = ("a3-highgpu-1g", "g4-standard-48")
_PODS_PER_NODE = range(8, 513)
# The API's documentation of `NodeConfig.metadata` has the pattern and the list.
_METADATA_KEY = re.compile(r"[-\w]{1,127}", re.ASCII)
_RESERVED_METADATA = re.compile(
    "cluster-(location|name|uid)|(containerd-)?configure-sh|enable-os-login|instance-template|kube-env"
    "|gci-(ensure-gke-docker|metrics-enabled|update-strategy)|startup-script|user-data"
    "|disable-address-manager|windows-startup-script-ps1|(common|k8s-node-setup|install-ssh|user-profile)-psm1"
)
_SETTABLE_FIELDS = (
    "config",
    "networkConfig",
    "version",
    "management",
    "upgradeSettings",
    "placementPolicy",
    "queuedProvisioning",
    "bestEffortProvisioning",
    "nodeDrainConfig",
    "maintenancePolicy",
)
_SETTABLE_LABELS = re.compile(
    rf"{re.escape(DRA_LABEL)}|cloud\.google\.com/(compute-class|gke-nvidia-gpu-dra-driver)"
    r"|(node|kubelet|node-restriction)\.kubernetes\.io/.*"
)


class Request:
    """One choice of hardware, with its request. In a preview, an unknown input counts as left out."""

    def __init__(self, pool: PoolInputs) -> None:
        defaults = {
            name: field.default
            for name, field in PoolInputs.model_fields.items()
            if getattr(pool, name) is None and not field.is_required()
        }
        stand_ins = {
            "zones": pool.zones or ("unknown",),
            "machine_type": pool.machine_type or "",
            "overrides": respelled(pool.overrides or {}),
        }
        self.pool = pool.model_copy(update=defaults | stand_ins)
        self._body = request_body(self.pool, "pool")

    def __getitem__(self, path: str) -> Any:
        return value_at(self._body, path)

    def source(self, path: str, otherwise: str) -> str:
        """Where the user has set a field of the request: in `overrides`, or else in the input `otherwise`."""
        return otherwise if value_at(self.pool.overrides, path) is None else f"overrides.{path}"


def refusals(pool: PoolInputs) -> Iterator[Finding]:
    request = Request(pool)
    for rule in (_disks, _gpus, _image, _scopes, _provisioning, _placement, _networking, _node_settings):
        yield from rule(request)


def doubts(pool: PoolInputs) -> Iterator[Finding]:
    request = Request(pool)
    for key in request["config.labels"] or ():
        if is_set_by_gke(key) and not _SETTABLE_LABELS.fullmatch(key):
            yield "labels", f"GKE may refuse {key}, which is in a domain that it keeps. Use a key of your own"
    for name in request.pool.overrides:
        if name not in _SETTABLE_FIELDS:
            yield f"overrides.{name}", "is not known to be a setting, and GKE probably ignores it. Remove it"
    if request["queuedProvisioning.enabled"] and request["placementPolicy.type"] == "COMPACT":
        yield "overrides.placementPolicy.type", "GKE may refuse COMPACT with queued provisioning. Keep one"
    threads = "config.advancedMachineFeatures.threadsPerCore"
    if pool.planned and str(request[threads]) == "1":
        yield (
            f"overrides.{threads}",
            "1 halves a node's CPUs, and the plan counts them all, so some Pods may not fit. "
            "Remove it, or add the other half to daemonsets.cpus",
        )


def _disks(request: Request) -> Iterator[Finding]:
    machine, disk = request.pool.machine_type, request["config.diskType"]
    allowed = request.pool.boot_disks or shipped.boot_disks(machine)
    if disk and disk not in allowed:
        other = ", or choose other machines with accelerators or pin" if request.pool.planned else ""
        yield "disk_type", f"{machine} cannot boot from {disk}. Write {' or '.join(allowed)}{other}"
    for name in ("bootDisk.provisionedIops", "bootDisk.provisionedThroughput", "storagePools"):
        if request[f"config.{name}"] and disk and not disk.startswith("hyperdisk"):
            message = f"needs a hyperdisk-balanced boot disk, and {machine} gets {disk}"
            yield f"overrides.config.{name}", f"{message}. Remove it, or change disk_type"
    bundled = next((row.local_ssds for row in shipped.rows_of(machine)), 0)
    for name in ("ephemeralStorageLocalSsdConfig", "localNvmeSsdBlockConfig"):
        path = f"config.{name}.localSsdCount"
        if bundled and (count := str(request[path] or 0)) not in ("0", str(bundled)):
            yield f"overrides.{path}", f"is {count}, and {machine} comes with {bundled}. Write {bundled}"


def _gpus(request: Request) -> Iterator[Finding]:
    """Covers the machine types and N1's GPUs that the catalog lacks. A plan has its own catalog."""
    pool = request.pool
    if pool.planned or not pool.accelerator_type:
        return
    gpu, series = pool.accelerator_type.removesuffix("-vws"), shipped.series_of(pool.machine_type)
    having = {shipped.series_of(m.machine_type) for m in shipped.machines() if m.accelerator_type == gpu}
    if having and series not in having:
        needed = " or ".join(sorted(having))
        yield "machine_type", f"{pool.machine_type} takes no {gpu}. Write a type of the {needed} series"


def _image(request: Request) -> Iterator[Finding]:
    pool, image = request.pool, request["config.imageType"].upper() or _COS
    if request["config.nodeImageConfig"]:
        return
    only_cos = {
        "a part of a GPU": any(row.gpu_fraction < 1 for row in shipped.rows_of(pool.machine_type)),
        "GPUDirect": rules.uses_gpu_direct(pool),
        "GKE Sandbox": request["config.sandboxConfig.type"] == "GVISOR",
        "the latest driver": pool.accelerator_type and pool.gpu_driver_version is Driver.LATEST,
    }
    cause = next((feature for feature, is_used in only_cos.items() if is_used), None)
    allowed = (_COS,) if cause else (_COS, _UBUNTU) if pool.accelerator_type else (_COS, _UBUNTU, _WINDOWS)
    if image not in allowed:
        subject = f"{pool.machine_type} with {cause}" if cause else pool.machine_type
        other = ", or choose the default driver" if cause == "the latest driver" else ""
        stated = request["config.imageType"]
        yield (
            "overrides.config.imageType",
            f"{subject} cannot run {stated}. Write {' or '.join(allowed)}{other}",
        )


def _scopes(request: Request) -> Iterator[Finding]:
    pool, reading = request.pool, {SCOPE_PREFIX + scope for scope in _SCOPES_THAT_READ_STORAGE}
    downloads = pool.accelerator_type and pool.gpu_driver_version is not Driver.INSTALLATION_DISABLED
    # Of a component's pools only an adopted one states its scopes. It has run with them, and keeps them.
    is_adopted = pool.planned and pool.oauth_scopes
    if downloads and not is_adopted and reading.isdisjoint(request["config.oauthScopes"]):
        yield (
            request.source("config.oauthScopes", "oauth_scopes"),
            f"none lets a node download the GPU driver. Add {SCOPE_PREFIX}{_SCOPES_THAT_READ_STORAGE[0]}",
        )


def _provisioning(request: Request) -> Iterator[Finding]:
    pool, is_queued = request.pool, request["queuedProvisioning.enabled"]
    if (is_queued or pool.flex_start) and request["management.autoRepair"]:
        kind = "flex-start" if pool.flex_start else "queued provisioning"
        yield "overrides.management.autoRepair", f"must be false with {kind}. Remove it"
    if not is_queued:
        return
    field = "overrides.queuedProvisioning"
    advice = "Write capacity: flex-start" if pool.planned else "Write flex_start"
    if pool.spot or pool.reservation:
        yield field, f"cannot be used with {'spot VMs' if pool.spot else 'a reservation'}. {advice}"
    elif pool.node_count or not request["autoscaling.enabled"]:
        sizes = "replicas: 0 with max_replicas" if pool.planned else "node_count 0 with max_node_count"
        yield field, f"a queued pool gets nodes only on request, so it holds none ready. {advice}, or {sizes}"


def _placement(request: Request) -> Iterator[Finding]:
    pool, field = request.pool, "overrides.placementPolicy.type"
    if request["placementPolicy.type"] != "COMPACT":
        return
    if len(pool.zones) > 1:
        yield field, f"COMPACT needs one zone, and the pool has {len(pool.zones)}. Keep one of the two"
    if request["upgradeSettings.strategy"] == "BLUE_GREEN":
        yield field, "COMPACT cannot be used with blue-green upgrades. Keep one of the two"
    # A policy of the user's own has its own limits.
    if pool.placement_policy or not shipped.rows_like(pool.machine_type):
        return
    most = _MAX_COMPACT_NODES.get(shipped.series_of(pool.machine_type))
    if most is None:
        having = ", ".join(_MAX_COMPACT_NODES)
        yield field, f"{pool.machine_type} has no COMPACT placement. Remove it, or use one of {having}"
    elif pool.ceiling > most:
        yield (
            field,
            f"COMPACT holds {most} of {pool.machine_type}, and not {pool.ceiling}. Remove it, or use fewer",
        )


def _networking(request: Request) -> Iterator[Finding]:
    pool, gvnic = request.pool, request["config.gvnic.enabled"]
    if pool.gvnic is not None and gvnic != pool.gvnic:
        cause = "GPUDirect, which needs gVNIC" if pool.planned else "gvnic"
        yield "overrides.config.gvnic.enabled", f"contradicts {cause}. Remove it"
    if request["config.fastSocket.enabled"]:
        if rules.uses_gpu_direct(pool):
            yield "overrides.config.fastSocket", "cannot be used with GPUDirect. Remove it"
        elif not gvnic:
            yield "overrides.config.fastSocket", "needs gVNIC. Also set config.gvnic.enabled"


def _node_settings(request: Request) -> Iterator[Finding]:
    machine, pods = request.pool.machine_type, request.pool.max_pods_per_node
    if pods and pods not in _PODS_PER_NODE:
        yield (
            "max_pods_per_node",
            f"{pods} is out of range. GKE takes {_PODS_PER_NODE[0]} to {_PODS_PER_NODE[-1]}",
        )
    is_confidential = request["config.confidentialNodes.enabled"]
    if is_confidential and shipped.rows_of(machine) and machine not in _CONFIDENTIAL_MACHINES:
        having = " or ".join(_CONFIDENTIAL_MACHINES)
        yield "overrides.config.confidentialNodes", f"{machine} cannot be one. Remove it, or use {having}"
    for key in request["config.metadata"] or ():
        if _RESERVED_METADATA.fullmatch(str(key)):
            yield "overrides.config.metadata", f"GKE keeps the key {key} to itself. Remove it"
        elif not _METADATA_KEY.fullmatch(str(key)):
            yield "overrides.config.metadata", "a key may have only 1 to 127 letters, digits, '-' and '_'"
