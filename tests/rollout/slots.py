"""The slots that are ready in each cloud, read from the sandbox's state and the catalog alone."""

import functools
from dataclasses import dataclass, field

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.runpod import RunPodType
from pulumi_accelerators.catalog.sagemaker import SageMakerInstance
from pulumi_accelerators.sandbox.runpod.container import is_serving

_catalog = functools.cache(Catalog)
_GKE = "cloud.google.com/gke-"
_SHARING_ALLOWED = {"hardware": [None], "process": [None, "mps"], "none": [None, "mps", "time-sharing"]}


@dataclass(frozen=True)
class Kind:
    """What one replica gets."""

    target: str
    machine: str
    gpu: str
    partition: str | None = None
    sharing: str | None = None
    clients: int = 1

    def meets(self, workload):
        """Whether it suits a workload of an intent file. Only the fields that the walk edits are read."""
        gpu = _catalog().gpus[self.gpu]
        memory = (gpu.slice_memory(self.partition) if self.partition else gpu.usable) // self.clients
        pins = {key: value for key, value in workload.get("pin", {}).items() if key != "layout"}
        return (
            self.target == workload["target"]
            and memory >= int(workload["gpu_memory"].removesuffix("GB")) * 10**9
            and self.sharing in _SHARING_ALLOWED[workload.get("isolation", "hardware")]
            and all(getattr(self, key) == value for key, value in pins.items())
        )


@dataclass(frozen=True)
class Slots:
    """The slots of one node pool, inference component or pod."""

    id: str
    kind: Kind
    ready: int
    workload: str | None = None
    """Whose image runs there. None for a node pool, which any Pod may select."""
    labels: dict[str, str] = field(default_factory=dict)
    """Those of a pool's nodes."""
    per_node: int = 1
    resetting: bool = False
    destroyed: int = 0
    """How many were ready until a fault in the cloud broke the object."""
    broken: bool = False
    """A fault has broken the object, even if it had nothing ready."""
    deleting: bool = False

    def selected_by(self, selector):
        return self.kind.target == "gke" and selector.items() <= self.labels.items()


def node_pools(state):
    under_way = {operation["pool"]: operation["outcome"] for operation in state.get("running", {}).values()}
    for path, pool in state.get("pools", {}).items():
        body = pool["body"]
        # GKE starts to drain nodes as soon as it accepts a smaller size.
        sizes = (under_way.get(path) or pool)["sizes"]
        in_stock = pool.get("shortage", {}).get("available", float("inf"))
        nodes = sum(min(size, sizes[zone], in_stock) for zone, size in pool["sizes"].items())
        if body["status"] in ("PROVISIONING", "STOPPING"):
            nodes = 0

        (accelerator,) = body["config"]["accelerators"]
        name, gpu = _gpu_called(accelerator["acceleratorType"])
        partition, shared = accelerator.get("gpuPartitionSize"), accelerator.get("gpuSharingConfig", {})
        sharing = shared.get("gpuSharingStrategy", "").lower().replace("_", "-") or None
        clients = int(shared.get("maxSharedClientsPerGpu", 1))
        slices = gpu.mig[partition].max_count if partition else 1
        per_node = int(accelerator["acceleratorCount"]) * slices * clients
        added_by_gke = {
            "nodepool": body["name"],
            "accelerator": accelerator["acceleratorType"],
            "gpu-partition-size": partition,
            "gpu-sharing-strategy": sharing,
            "max-shared-clients-per-gpu": sharing and str(clients),
        }
        labels = {_GKE + key: value for key, value in added_by_gke.items() if value}
        yield Slots(
            body["name"],
            Kind("gke", body["config"]["machineType"], name, partition, sharing, clients),
            nodes * per_node,
            labels=labels | body["config"].get("labels", {}),
            per_node=per_node,
            deleting=body["status"] == "STOPPING",
        )


def inference_components(state):
    for region in state.values():
        for name, component in region.get("inference-component", {}).items():
            endpoint, specification = region["endpoint"][component["endpoint"]], component["specification"]
            machine = endpoint["variant"]["InstanceType"]
            partition = specification["ComputeResourceRequirements"].get("AcceleratorPartitionType", "")
            gpu = _catalog().table(SageMakerInstance)[machine].gpu
            # Copies stop as soon as SageMaker accepts a lower count, and serve throughout a rolling update.
            copies = min(component["current"], component["outcome"].get("current", component["current"]))
            broken = "Failed" in (component["status"], endpoint["status"])
            yield Slots(
                name,
                Kind("sagemaker", machine, gpu, partition.removeprefix("mig-") or None),
                copies if component["status"] in ("InService", "Updating") and not broken else 0,
                _workload_of(specification["Container"]["Image"]),
                destroyed=copies if broken else 0,
                broken=broken,
                deleting=component["status"] == "Deleting",
            )


def pods(state):
    for id, entry in state.get("pods", {}).items():
        pod, was_reset = entry["pod"], entry["resets"] > 0
        row = _catalog().table(RunPodType)[pod["gpu"]["id"]]
        yield Slots(
            id,
            Kind("runpod", pod["gpu"]["id"], row.gpu, row.partition),
            int(is_serving(entry)),
            _workload_of(pod["image"]),
            resetting=was_reset and pod["status"] in ("STARTING", "RUNNING") and not is_serving(entry),
            destroyed=int(was_reset and pod["status"] == "ERROR"),
        )


READERS = {"gke": node_pools, "sagemaker": inference_components, "runpod": pods}
"""By the name of the sandbox's service, which is also that of the target."""


@functools.cache
def _gpu_called(alias):
    return next((name, gpu) for name, gpu in _catalog().gpus.items() if alias in gpu.aliases)


def _workload_of(image):
    """Each workload's image is named after it."""
    return image.rpartition("/")[2].partition(":")[0]
