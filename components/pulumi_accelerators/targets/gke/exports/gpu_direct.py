"""What a Pod needs for GPUDirect, following Google's manifests in container-engine-accelerators."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import JsonValue

from pulumi_accelerators.plan.offer import Offer
from pulumi_accelerators.targets.gke.cloud.inputs import DRA_LABEL
from pulumi_accelerators.targets.gke.planning.details import GkeDetails

Json = dict[str, Any]

NIC_CLAIM = "rdma"

# A sidecar works only with the installer of its own release. So the installers are linked at one commit,
# and the sidecars' images are those of that commit. Change the three together.
_COMMIT = "992db81257553607f1477945f1b3219632991829"
_TCPX_SIDECAR = "us-docker.pkg.dev/gce-ai-infra/gpudirect-tcpx/tcpgpudmarxd-dev:v2.0.12"
_TCPXO_SIDECAR = "us-docker.pkg.dev/gce-ai-infra/gpudirect-tcpxo/tcpgpudmarxd-dev:v1.0.21"

_FILES = f"https://raw.githubusercontent.com/GoogleCloudPlatform/container-engine-accelerators/{_COMMIT}"
_INSTALLERS = {
    "TCPX": "gpudirect-tcpx/nccl-tcpx-installer.yaml",
    "TCPXO": "gpudirect-tcpxo/nccl-tcpxo-installer.yaml",
    "RDMA": "gpudirect-rdma/nccl-rdma-installer-a4x.yaml",
}
DEVICE_INJECTOR = f"{_FILES}/nri_device_injector/nri-device-injector.yaml"

_ON_NODE, _LIBRARIES = "/home/kubernetes/bin", "/usr/local/nvidia/lib64"
_TCPX_VARIABLES = {
    "NCCL_SOCKET_IFNAME": "eth0",
    "NCCL_ALGO": "Ring,Tree",
    "NCCL_PROTO": "Simple",
    "NCCL_CROSS_NIC": "0",
    "NCCL_NET_GDR_LEVEL": "PIX",
    "NCCL_P2P_PXN_LEVEL": "0",
    "NCCL_DYNAMIC_CHUNK_SIZE": "524288",
    "NCCL_P2P_NET_CHUNKSIZE": "524288",
    "NCCL_P2P_PCI_CHUNKSIZE": "524288",
    "NCCL_P2P_NVL_CHUNKSIZE": "1048576",
    "NCCL_BUFFSIZE": "4194304",
    "NCCL_NSOCKS_PERTHREAD": "4",
    "NCCL_SOCKET_NTHREADS": "1",
    "NCCL_GPUDIRECTTCPX_SOCKET_IFNAME": "eth1,eth2,eth3,eth4",
    "NCCL_GPUDIRECTTCPX_CTRL_DEV": "eth0",
    "NCCL_GPUDIRECTTCPX_TX_BINDINGS": (
        "eth1:8-21,112-125;eth2:8-21,112-125;eth3:60-73,164-177;eth4:60-73,164-177"
    ),
    "NCCL_GPUDIRECTTCPX_RX_BINDINGS": (
        "eth1:22-35,126-139;eth2:22-35,126-139;eth3:74-87,178-191;eth4:74-87,178-191"
    ),
    "NCCL_GPUDIRECTTCPX_PROGRAM_FLOW_STEERING_WAIT_MICROS": "500000",
}


@dataclass
class PodParts:
    """What GPUDirect adds to a Pod. It is empty for a Pod without GPUDirect."""

    host_paths: dict[str, str] = field(default_factory=dict)
    """By volume: its path on the node."""
    mounts: dict[str, str] = field(default_factory=dict)
    """By volume: its path in the workload's container."""
    variables: dict[str, str] = field(default_factory=dict)
    script: str | None = None
    """It sets NCCL's variables, so the container must source it before it runs its command."""
    capabilities: Sequence[str] = ()
    shared_memory: str | None = None
    sidecar: Json | None = None
    annotations: dict[str, str] = field(default_factory=dict)
    claims: dict[str, str] = field(default_factory=dict)
    """By claim: the name of its template."""
    objects: list[Json] = field(default_factory=list)
    """What the claims refer to."""


def installer(offer: Offer) -> str | None:
    """The URL of the NCCL installer, where GKE does not install NCCL itself."""
    details = GkeDetails.of(offer)
    kind = details.gpu_direct
    return f"{_FILES}/{_INSTALLERS[kind]}" if kind and (kind != "RDMA" or details.arm) else None


def claimed_nics(offer: Offer) -> int:
    """The RDMA interfaces that a Pod claims through DRANET. One of the node's networks is not for RDMA."""
    details = GkeDetails.of(offer)
    has_dranet = not details.adopted or details.adopted.labels.get(DRA_LABEL) == "true"
    return details.node_networks - 1 if details.gpu_direct == "RDMA" and has_dranet else 0


def usual_network_names(offer: Offer) -> list[str]:
    """The `Network` objects that the Pod's annotations name, as Google's guides call them."""
    details = GkeDetails.of(offer)
    if details.gpu_direct == "RDMA":
        return [] if claimed_nics(offer) else [f"rdma-{index}" for index in range(details.node_networks - 1)]
    return [f"vpc{index + 1}" for index in range(details.node_networks)]


def template_name(nics: int) -> str:
    """A template cannot be edited, so its name holds all that can differ."""
    return f"mrdma-{nics}"


def claim_template(name: str, nics: int) -> dict[str, JsonValue]:
    # Kueue refuses a claim for all devices of a class.
    wanted: JsonValue = {"deviceClassName": "mrdma.google.com", "allocationMode": "ExactCount", "count": nics}
    return {
        "apiVersion": "resource.k8s.io/v1",
        "kind": "ResourceClaimTemplate",
        "metadata": {"name": name},
        "spec": {"spec": {"devices": {"requests": [{"name": "nics", "exactly": wanted}]}}},
    }


def pod_parts(offer: Offer, name: str, replicas: int, networks: Sequence[str]) -> PodParts:
    """`name` starts the names of the objects. `networks` are the user's names for the `Network` objects."""
    details, usual = GkeDetails.of(offer), usual_network_names(offer)
    if details.gpu_direct is None:
        return PodParts()
    parts = {"RDMA": _rdma, "TCPXO": _tcpxo, "TCPX": _tcpx}[details.gpu_direct]()
    parts.variables = {"LD_LIBRARY_PATH": _LIBRARIES} | parts.variables
    if usual:
        # On an RDMA node, eth1 is the second gVNIC.
        attached = enumerate(
            networks if len(networks) == len(usual) else usual, 2 if details.gpu_direct == "RDMA" else 1
        )
        interfaces = [
            {"interfaceName": f"eth{n}", "network": each} for n, each in [(0, "default"), *attached]
        ]
        parts.annotations["networking.gke.io/default-interface"] = "eth0"
        parts.annotations["networking.gke.io/interfaces"] = json.dumps(interfaces)
    if nics := claimed_nics(offer):
        parts.claims[NIC_CLAIM] = f"{name}-{template_name(nics)}"
        parts.objects.append(claim_template(parts.claims[NIC_CLAIM], nics))
    if details.arm:
        parts.claims["compute-domain-channel"] = channel = f"{name}-channel"
        parts.objects.append(
            {
                "apiVersion": "resource.nvidia.com/v1beta1",
                "kind": "ComputeDomain",
                "metadata": {"name": name},
                "spec": {"numNodes": replicas, "channel": {"resourceClaimTemplate": {"name": channel}}},
            }
        )
    return parts


def volume_mounts(paths: Mapping[str, str]) -> list[Json]:
    return [{"name": name, "mountPath": path} for name, path in paths.items()]


def _rdma() -> PodParts:
    return PodParts(
        host_paths={"nvidia": f"{_ON_NODE}/nvidia", "gib": f"{_ON_NODE}/gib"},
        mounts={"nvidia": "/usr/local/nvidia", "gib": "/usr/local/gib"},
        script="/usr/local/gib/scripts/set_nccl_env.sh",
        shared_memory="250Gi",
    )


def _tcpxo() -> PodParts:
    start, ready, aperture = "/fts/entrypoint_rxdm_container.sh", "/run/health-check", "/dev/aperture_devices"
    parts = _with_sidecar(
        "tcpxo-daemon",
        _TCPXO_SIDECAR,
        ["/bin/sh", "-c", f"chmod 755 {start} && {start} --num_hops=2"],
        capabilities=["NET_ADMIN", "NET_BIND_SERVICE"],
        devices=["dmabuf_import_helper"],
    )
    assert parts.sidecar
    # The workload starts once the sidecar has written this file, which takes it about 30 seconds.
    parts.sidecar["env"].append({"name": "HEALTH_CHECK_LOG_FILE", "value": ready})
    probe = {"exec": {"command": ["cat", ready]}, "periodSeconds": 5, "failureThreshold": 24}
    parts.sidecar["startupProbe"] = probe
    parts.host_paths["aperture-devices"] = parts.mounts["aperture-devices"] = aperture
    parts.variables = {"NCCL_FASTRAK_LLCM_DEVICE_DIRECTORY": aperture, "NCCL_LIB_DIR": _LIBRARIES}
    parts.script = f"{_LIBRARIES}/nccl-env-profile.sh"
    return parts


def _tcpx() -> PodParts:
    sockets = "/run/tcpx"
    options = {
        "--gpu_nic_preset": "a3vm",
        "--gpu_shmem_type": "fd",
        "--uds_path": sockets,
        # Google's manifest passes the backslashes too.
        "--setup_param": r"\"--verbose 128 2 0 \"",
    }
    command = ["/tcpgpudmarxd/build/app/tcpgpudmarxd", *(word for pair in options.items() for word in pair)]
    parts = _with_sidecar("tcpx-daemon", _TCPX_SIDECAR, command, capabilities=["NET_ADMIN"])
    assert parts.sidecar
    parts.sidecar["volumeMounts"] += volume_mounts({"tcpx-socket": sockets})
    parts.host_paths["tcpx-socket"], parts.mounts["tcpx-socket"] = sockets, "/tmp"
    parts.variables, parts.capabilities = dict(_TCPX_VARIABLES), ["IPC_LOCK"]
    return parts


def _with_sidecar(
    name: str, image: str, command: list[str], *, capabilities: list[str], devices: Sequence[str] = ()
) -> PodParts:
    every_device = [*(f"nvidia{index}" for index in range(8)), "nvidiactl", "nvidia-uvm", *devices]
    return PodParts(
        host_paths={"nvidia": f"{_ON_NODE}/nvidia/lib64", "sys": "/sys", "proc-sys": "/proc/sys"},
        mounts={"nvidia": _LIBRARIES},
        annotations={
            f"devices.gke.io/container.{name}": "".join(f"- path: /dev/{each}\n" for each in every_device)
        },
        sidecar={
            "name": name,
            "image": image,
            # As an init container that restarts, it ends with the workload, and so the Job can finish.
            "restartPolicy": "Always",
            "command": command,
            "env": [{"name": "LD_LIBRARY_PATH", "value": _LIBRARIES}],
            "securityContext": {"capabilities": {"add": capabilities}},
            "volumeMounts": volume_mounts(
                {"nvidia": _LIBRARIES, "sys": "/hostsysfs", "proc-sys": "/hostprocsysfs"}
            ),
        },
    )
