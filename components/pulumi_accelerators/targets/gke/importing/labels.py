"""What the labels of GKE and of NVIDIA's GPU operator say of a node's GPUs, on a node or in a selector."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.workload import Capacity, Sharing
from pulumi_accelerators.targets.gke.planning.machines import profile_of

ACCELERATOR_LABEL, PRODUCT_LABEL = "cloud.google.com/gke-accelerator", "nvidia.com/gpu.product"
MACHINE_LABELS = ("node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type")
FAMILY_LABEL = "cloud.google.com/machine-family"
ZONE_LABELS = (
    "topology.kubernetes.io/zone",
    "topology.gke.io/zone",
    "failure-domain.beta.kubernetes.io/zone",
)

_GKE = "cloud.google.com/gke-"
_STRATEGIES = {"time-sharing": Sharing.TIME_SHARING, "time-slicing": Sharing.TIME_SHARING, "mps": Sharing.MPS}
_NOT_OF_THE_MODEL = re.compile(r"nvidia|tesla|sxm\d?|hbm\de?|pcie|shared")


@dataclass(frozen=True)
class Carving:
    """How a GPU is divided and bought. None stands for what the labels do not say."""

    partition: str | None = None
    sharing: Sharing | None = None
    clients: int | None = None
    capacity: Capacity | None = None
    reservation: str | None = None


def first_of(labels: Mapping[str, str], *keys: str) -> str | None:
    return next((labels[key] for key in keys if labels.get(key)), None)


def carving_in(labels: Mapping[str, str]) -> Carving:
    product = labels.get(PRODUCT_LABEL, "")
    in_product = re.search(r"-MIG-(\d+g\.\d+gb)", product, re.IGNORECASE)
    size = labels.get(f"{_GKE}gpu-partition-size") or (in_product and in_product[1])
    strategy = first_of(labels, f"{_GKE}gpu-sharing-strategy", "nvidia.com/gpu.sharing-strategy") or ""
    clients = first_of(labels, f"{_GKE}max-shared-clients-per-gpu", "nvidia.com/gpu.replicas") or ""
    count = int(clients) if re.fullmatch(r"[0-9]{1,4}", clients) and int(clients) > 1 else None
    is_shared = count or product.upper().endswith("-SHARED")

    def has(name: str) -> bool:
        return labels.get(f"{_GKE}{name}", "").lower() == "true" or labels.get(f"{_GKE}provisioning") == name

    return Carving(
        partition=profile_of(size.lower()) if size else None,
        sharing=_STRATEGIES.get(strategy.lower(), Sharing.TIME_SHARING if is_shared else None),
        clients=count,
        capacity=Capacity.SPOT
        if has("spot") or has("preemptible")
        else Capacity.FLEX_START
        if has("flex-start")
        else None,
        reservation=labels.get("cloud.google.com/reservation-name"),
    )


def gpus_named(name: str, catalog: Catalog) -> frozenset[str]:
    """The catalog's GPUs for GKE's name or the driver's, such as `NVIDIA-A100-SXM4-40GB-MIG-1g.5gb`."""
    model = re.split(r"[- ]MIG[- ]", name[:200], flags=re.IGNORECASE)[0]
    words = [word for word in re.split(r"[- _]", model.lower()) if not _NOT_OF_THE_MODEL.fullmatch(word)]
    spellings = (model, *("-".join(words[:count]) for count in range(len(words), 0, -1)))
    return next(filter(None, map(catalog.gpus_called, spellings)), frozenset())
