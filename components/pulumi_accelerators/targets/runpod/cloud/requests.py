"""The request bodies for a pod, in the API's own spelling."""

import json
import shlex
from collections.abc import Iterator

from pydantic import JsonValue

from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.targets.runpod.cloud.hosts import cuda_constraint
from pulumi_accelerators.targets.runpod.cloud.inputs import PodInputs

Body = dict[str, JsonValue]

MAX_ENV = 50
MAX_BODY_BYTES = 102_400
_LONGEST_NAME = "x" * 100


def container_body(pod: PodInputs) -> Body:
    """The fields that an update can change."""
    explicit = json.dumps({"entrypoint": pod.entrypoint, "cmd": pod.command})
    mount: Body = {"volumeId": pod.network_volume, "path": pod.volume_path}
    return {
        "image": pod.image,
        # RunPod splits a bare string as a shell would, and takes it for CMD.
        "args": explicit if pod.entrypoint else shlex.join(pod.command),
        "env": dict(pod.env),
        "ports": list(pod.ports),
        "disk": pod.disk_gb,
        "registry": pod.registry,
        "mounts": {"network": [mount]} if pod.network_volume else None,
    }


def create_body(pod: PodInputs, name: str, type_id: str) -> Body:
    """The body of a create. RunPod has no `computeType`, so it holds either `gpu` or `cpu`."""
    lowest_cuda, allowed_cudas = cuda_constraint(pod, type_id)
    gpu: Body = {
        "id": type_id,
        "count": pod.gpu_count,
        "minCudaVersion": lowest_cuda,
        "allowedCudaVersions": list(allowed_cudas),
        "minVcpuCountPerGpu": pod.min_vcpus_per_gpu,
        "minRamPerGpu": pod.min_memory_gb_per_gpu,
    }
    return _without_empty(
        {
            "name": name,
            "cloud": pod.cloud.upper(),
            "gpu": _without_empty(gpu) if pod.on_gpus else None,
            "cpu": None if pod.on_gpus else {"id": type_id, "vcpuCount": pod.vcpus},
            "dataCenterIds": list(pod.data_centers),
            "startSsh": pod.start_ssh,
            **container_body(pod),
        }
    )


def _without_empty(body: Body) -> Body:
    return {key: value for key, value in body.items() if value}


def limit_problems(pod: PodInputs) -> Iterator[Problem]:
    if len(pod.env) > MAX_ENV:
        yield Problem(("env",), f"has {len(pod.env)} variables, and RunPod takes at most {MAX_ENV}")
    body = create_body(pod, _LONGEST_NAME, max(pod.candidates, key=len))
    size = len(json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode())
    if size > MAX_BODY_BYTES:
        yield Problem(
            ("env",),
            f"with the command it makes a request of {size:,} bytes, and RunPod takes at most "
            f"{MAX_BODY_BYTES:,}. Put large values in the image or on a network volume",
        )
