"""Compares our GPUDirect Pods, field by field, with Google's own.

Run `python -m scripts.compare_gpudirect FOLDER`, where the folder is a checkout of
GoogleCloudPlatform/container-engine-accelerators at the commit that `exports/gpu_direct.py` names. It prints
each field of Google's that ours lacks, and exits with 1 if there is any.
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from pulumi_accelerators.targets.gke.target import TARGET
from tests.support.gke_intents import planned

_CASES = {
    "a3-highgpu-8g": ("gpudirect-tcpx/nccl-test-latest.yaml", "gpudirect-tcpx/nccl-tcpx-installer.yaml"),
    "a3-megagpu-8g": ("gpudirect-tcpxo/nccl-test-latest.yaml", "gpudirect-tcpxo/nccl-tcpxo-installer.yaml"),
    "a3-ultragpu-8g": ("gpudirect-rdma/nccl-test-managed-rdma.yaml", None),
    "a4x-highgpu-4g": ("gpudirect-rdma/nccl-test-imex-a4x.yaml", None),
}
"""By machine: Google's Pod, and the installer whose version that Pod's workload image has."""


def _fields(documents: list[Any], pod: Any) -> Iterator[tuple[object, ...]]:
    """The fields in a form that does not depend on the names of volumes, claims and the workload."""
    spec = pod["spec"]
    sources = {each["name"]: each for each in spec["volumes"]}
    for key, value in pod["metadata"].get("annotations", {}).items():
        yield "annotation", key, json.dumps(yaml.safe_load(value))
    for container in (*spec.get("initContainers", ()), *spec["containers"]):
        role = container["name"] if container["name"].endswith("-daemon") else "workload"
        command = " ".join([*container["command"], *container.get("args", ())])
        yield from ((role, "variable", each["name"], each.get("value")) for each in container.get("env", ()))
        added = container.get("securityContext", {}).get("capabilities", {}).get("add", ())
        yield from ((role, "capability", each) for each in added)
        yield role, "GPUs", str(container.get("resources", {}).get("limits", {}).get("nvidia.com/gpu"))
        yield from ((role, "sources", script) for script in re.findall(r"source (/\S+)", command))
        for mount in container["volumeMounts"]:
            source = sources[mount["name"]]
            if origin := source.get("hostPath", {}).get("path") or source.get("emptyDir", {}).get("medium"):
                yield role, "mount", mount["mountPath"], origin
        if role != "workload":
            yield role, "image", container["image"]
            yield role, "command", *(word for word in command.split() if word not in ("set", "-ex", "&&"))
    for each in documents:
        if each["kind"] == "ResourceClaimTemplate":
            yield (
                "claim",
                json.dumps(each["spec"]["spec"]["devices"]["requests"][0]["exactly"], sort_keys=True),
            )
        elif each["kind"] == "ComputeDomain":
            yield "compute domain", each["apiVersion"], each["spec"]["numNodes"]


def compare(folder: Path, machine: str) -> tuple[int, list[tuple[object, ...]]]:
    """The number of Google's fields, and those that ours lacks."""
    manifest, installer = _CASES[machine]
    theirs = list(yaml.safe_load_all((folder / manifest).read_text()))
    pod = next(each for each in theirs if each["kind"] == "Pod")
    wanted = set(_fields(theirs, pod))
    if machine == "a3-highgpu-8g":
        settings = re.findall(
            r'-x (NCCL_\w+)="?([^"\s]+)', (folder / "gpudirect-tcpx/nccl-config.yaml").read_text()
        )
        wanted |= {("workload", "variable", *each) for each in settings}
    if machine == "a4x-highgpu-4g":
        # Google's A4X Pod attaches its RDMA networks by annotation. Our pools hand them out through DRANET.
        wanted = {each for each in wanted if each[0] != "annotation"}
    container = {"image": "train", "command": "torchrun train.py"}
    workload = {"replicas": 2, "gpu_direct": True, "reservation": "own", "pin": {"machine": machine}}
    plan = planned({"train": workload | {"container": container}}, placement_policy="own")
    ours = list(yaml.safe_load_all(TARGET.formats["manifests"](plan)))
    missing = wanted - set(_fields(ours, ours[-1]["spec"]["template"]))
    if installer and pod["spec"]["containers"][-1]["image"] not in (folder / installer).read_text():
        missing.add(("the installer is of another release than this sidecar",))
    return len(wanted), sorted(missing, key=repr)


if __name__ == "__main__":
    results = {machine: compare(Path(sys.argv[1]), machine) for machine in _CASES}
    for machine, (count, missing) in results.items():
        print(f"{machine}: {count - len(missing)} of {count} fields match", *missing, sep="\n  ")
    sys.exit(any(missing for _, missing in results.values()))
