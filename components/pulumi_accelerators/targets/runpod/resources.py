"""The plain resource: one pod, in RunPod's own terms."""

from collections.abc import Mapping, Sequence

import pulumi
from pulumi import Input, Output

from pulumi_accelerators.intent.workload import ComputeType
from pulumi_accelerators.provider.resource import Resource
from pulumi_accelerators.targets.runpod.cloud.lifecycle import PodLifecycle
from pulumi_accelerators.targets.runpod.lifecycles import LIFECYCLES as LIFECYCLES


class Pod(Resource):
    """A RunPod pod. `compute_type` decides whether its GPU or its CPU properties count."""

    lifecycle = PodLifecycle

    pod_name: Output[str]
    obtained_type: Output[str]
    requested_type: Output[str | None]
    status: Output[str]
    hourly_cost: Output[float]
    urls: Output[Mapping[str, str]]
    tcp_addresses: Output[Mapping[str, str]]
    ssh_command: Output[str | None]
    data_center: Output[str | None]
    cuda_version: Output[str | None]
    host_vcpus: Output[float | None]
    host_memory_gb: Output[float | None]

    def __init__(
        self,
        resource_name: str,
        opts: pulumi.ResourceOptions | None = None,
        *,
        image: Input[str],
        compute_type: Input[ComputeType | str] | None = None,
        gpu_type: Input[str] | None = None,
        gpu_count: Input[int] | None = None,
        min_cuda_version: Input[str] | None = None,
        allowed_cuda_versions: Input[Sequence[Input[str]]] | None = None,
        min_vcpus_per_gpu: Input[int] | None = None,
        min_memory_gb_per_gpu: Input[int] | None = None,
        cpu_flavor: Input[str] | None = None,
        vcpus: Input[int] | None = None,
        fallback_types: Input[Sequence[Input[str]]] | None = None,
        unfit_types: Input[Sequence[Input[str]]] | None = None,
        cloud: Input[str] | None = None,
        data_centers: Input[Sequence[Input[str]]] | None = None,
        entrypoint: Input[Sequence[Input[str]] | str] | None = None,
        command: Input[Sequence[Input[str]] | str] | None = None,
        env: Input[Mapping[str, Input[str]]] | None = None,
        ports: Input[Sequence[Input[str | int]]] | None = None,
        disk_gb: Input[int] | None = None,
        registry: Input[str] | None = None,
        network_volume: Input[str] | None = None,
        volume_path: Input[str] | None = None,
        start_ssh: Input[bool] | None = None,
        running: Input[bool] | None = None,
        returned_in: Input[int] | None = None,
        replica_set: Input[str] | None = None,
        replicas: Input[int] | None = None,
    ) -> None:
        inputs = {key: value for key, value in locals().items() if key in PodLifecycle.inputs.model_fields}
        super().__init__(resource_name, opts, **inputs)
