"""A plan gives each workload's pod, and a pod gives RunPod's request bodies."""

import json
import math
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import JsonValue

from pulumi_accelerators.intent.errors import IntentError, Problem, choices, refuse
from pulumi_accelerators.intent.model import is_pending, parse
from pulumi_accelerators.intent.workload import ComputeType, Container, Workload
from pulumi_accelerators.planner.offer import Offer
from pulumi_accelerators.targets.runpod.args import CUDA_OPTIONS, RunPodArgs
from pulumi_accelerators.targets.runpod.fields import whole_gb
from pulumi_accelerators.targets.runpod.pod import PodInputs
from pulumi_accelerators.targets.target import Line, Planned

Body = dict[str, JsonValue]

MAX_ENV = 50
MAX_BODY_BYTES = 102_400
_LONGEST_NAME = "x" * 100
_CONTAINER_FIELDS = ("image", "env", "command", "ports")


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
    """RunPod has no `computeType`: the body holds either `gpu` or `cpu`."""
    gpu: Body = {
        "id": type_id,
        "count": pod.gpu_count,
        "minCudaVersion": pod.min_cuda_version,
        "allowedCudaVersions": list(pod.allowed_cuda_versions),
        "minVcpuCountPerGpu": pod.min_vcpus_per_gpu,
        "minRamPerGpu": pod.min_memory_gb_per_gpu,
    }
    return _stated(
        {
            "name": name,
            "cloud": pod.cloud.upper(),
            "gpu": _stated(gpu) if pod.on_gpus else None,
            "cpu": None if pod.on_gpus else {"id": type_id, "vcpuCount": pod.vcpus},
            "dataCenterIds": list(pod.data_centers),
            "startSsh": pod.start_ssh,
            **container_body(pod),
        }
    )


def _stated(body: Body) -> Body:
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


def pod_arguments(args: RunPodArgs, name: str, workload: Workload, offer: Offer) -> dict[str, Any]:
    """The keywords of each of the workload's `Pod` resources. Wiring in them may be unknown."""
    options, container = args.options(name), workload.container or Container()
    hardware: dict[str, object]
    if workload.compute_type is ComputeType.GPU:
        # A floor narrows the choice of hosts, so the defaults, which any host has, send none.
        vcpus, memory = workload.cpus / offer.gpu_count, workload.memory / offer.gpu_count
        hardware = {
            "gpu_type": offer.machine,
            "gpu_count": offer.gpu_count,
            "min_vcpus_per_gpu": math.ceil(vcpus) if vcpus > 1 else None,
            "min_memory_gb_per_gpu": whole_gb(memory) if memory > Workload().memory else None,
            "disk_gb": 50,
            **{field: getattr(options, field) for field in CUDA_OPTIONS},
        }
    else:
        hardware = {"cpu_flavor": offer.machine, "vcpus": int(offer.traits["vcpus"])}
    shared = ("network_volume", "volume_path", "data_centers", "registry", "start_ssh")
    arguments = {
        "compute_type": workload.compute_type.value,
        "cloud": offer.traits["cloud"],
        **hardware,
        **({"disk_gb": whole_gb(options.disk)} if options.disk else {}),
        **{field: getattr(options, field) for field in shared},
        **{field: getattr(container, field) for field in _CONTAINER_FIELDS},
    }
    if options.network_volume is None:
        del arguments["volume_path"]
    return {key: value for key, value in arguments.items() if value is not None}


def _unknown(value: object) -> bool:
    items = value.values() if isinstance(value, Mapping) else value if isinstance(value, tuple) else [value]
    return any(map(is_pending, items))


def _line(planned: Planned[RunPodArgs], name: str) -> Line:
    pool = planned.plan.placements[name].pool
    arguments = pod_arguments(planned.args, name, planned.workloads[name], planned.plan.pools[pool].offer)
    known = {key: value for key, value in arguments.items() if not _unknown(value)}
    if "network_volume" in arguments:
        known.setdefault("network_volume", "NETWORK_VOLUME")
    pod = parse(PodInputs, {"image": "IMAGE"} | known)
    refuse(limit_problems(pod))
    shown = pod.model_copy(update={"env": dict.fromkeys(pod.env, "[secret]")})
    return Line(pool, [name], create_body(shown, name, pod.wanted_type))


def _placed(problem: Problem, args: RunPodArgs, name: str) -> Problem:
    """Where the user wrote what a pod's problem is about."""
    field = problem.place[0] if problem.place else None
    if field in _CONTAINER_FIELDS:
        return replace(problem, place=("workloads", name, "container", field))
    own = args.per_workload.get(name)
    return problem.under("per_workload", name) if own and field in own.model_fields_set else problem


def lines(planned: Planned[RunPodArgs]) -> Sequence[Line]:
    """One for each workload. Its pods differ only in name."""
    found = []
    problems = [
        Problem(
            ("per_workload", name), f"no RunPod workload has this name. {choices(name, planned.workloads)}"
        )
        for name in planned.args.per_workload
        if name not in planned.workloads
    ]
    for name in sorted(planned.plan.placements.keys() & planned.workloads.keys()):
        if (container := planned.workloads[name].container) and container.model_data is not None:
            message = "RunPod does not fetch model data. Use the image or a network volume"
            problems.append(Problem(("workloads", name, "container", "model_data"), message))
        try:
            found.append(_line(planned, name))
        except IntentError as error:
            problems += [_placed(problem, planned.args, name) for problem in error.problems]
    refuse(dict.fromkeys(problems))
    return found


def missing_images(workloads: Mapping[str, Workload]) -> list[Problem]:
    return [
        Problem(("workloads", name, "container", "image"), "is needed to deploy a RunPod pod")
        for name, workload in workloads.items()
        if workload.container is None or workload.container.image is None
    ]


def warnings(planned: Planned[RunPodArgs]) -> Sequence[Problem]:
    args, workloads = planned.args, planned.workloads
    found = missing_images(workloads)
    scopes = [((), args, list(workloads))] + [
        (("per_workload", name), own, [name]) for name, own in args.per_workload.items() if name in workloads
    ]
    for place, options, names in scopes:
        unused = [field for field in CUDA_OPTIONS if getattr(options, field)]
        if unused and all(workloads[name].compute_type is ComputeType.CPU for name in names):
            found.append(Problem(place, f"compute_type is cpu, so these are not used: {', '.join(unused)}"))
        if options.volume_path and all(args.options(name).network_volume is None for name in names):
            found.append(Problem((*place, "volume_path"), "is not used, since there is no network_volume"))
    return found
