"""What RunPod refuses: 422 for a body that breaks its schema, and 400 for a rule across fields."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from pulumi_accelerators.sandbox.runpod.errors import refusal
from pulumi_accelerators.sandbox.runpod.stock import cpu_types, gpu_types
from pulumi_accelerators.sandbox.wire import Json

_ABSENT: Any = None
_AtLeastOne = Annotated[int, Field(ge=1)]
_Named = Annotated[str, Field(min_length=1)]
_Cuda = Annotated[str, Field(pattern=r"^\d+\.\d+$")]


class _Strict(BaseModel):
    """A default only marks a field as optional. Null is allowed only where the type says so."""

    model_config = ConfigDict(extra="forbid", strict=True, alias_generator=to_camel, defer_build=True)


class _Gpu(_Strict):
    id: str
    count: _AtLeastOne = 1
    allowed_cuda_versions: list[_Cuda] = []
    min_cuda_version: _Cuda = ""
    min_ram_per_gpu: _AtLeastOne = 1
    min_vcpu_count_per_gpu: _AtLeastOne = 1


class _Cpu(_Strict):
    id: _Named
    vcpu_count: Annotated[int, Field(ge=2)]


class _Persistent(_Strict):
    size: Annotated[int, Field(ge=10)]
    path: str


class _Network(_Strict):
    volume_id: str
    path: str


class _Mounts(_Strict):
    persistent: _Persistent = _ABSENT
    network: Annotated[list[_Network], Field(max_length=1)] = []


class _Container(_Strict):
    args: str = ""
    disk: _AtLeastOne = 1
    env: dict[str, str] = {}
    image: str = ""
    ports: list[str] = []
    registry: str | None = None
    mounts: _Mounts = _ABSENT
    global_networking: bool = False


class CreateRequest(_Container):
    name: _Named
    image: str = Field()
    cloud: Literal["SECURE", "COMMUNITY"] = "SECURE"
    cpu: _Cpu = _ABSENT
    gpu: _Gpu = _ABSENT
    data_center_ids: list[str] = []
    start_jupyter: bool = False
    start_ssh: bool = False


class UpdateRequest(_Container):
    name: _Named = ""
    locked: bool = False


class ActionRequest(_Strict):
    action: Literal["start", "stop", "restart", "terminate"]


M = TypeVar("M", bound=_Strict)


def valid(model: type[M], body: bytes) -> Json:
    """Validates a body, and returns only the fields that were sent."""
    try:
        return model.model_validate_json(body).model_dump(by_alias=True, exclude_unset=True)
    except ValidationError as error:
        found = [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()]
        raise refusal(422, "validation failed", *found) from None


def check_create(body: Json) -> None:
    gpu, cpu, mounts = body.get("gpu"), body.get("cpu"), body.get("mounts", {})
    cloud = body.get("cloud", "SECURE").lower()
    _require(bool(gpu) != bool(cpu), "exactly one of gpu and cpu must be set")
    _require(len(body.get("env", {})) <= 50, "a pod has at most 50 environment variables")
    _require(not (mounts.get("persistent") and mounts.get("network")), "a pod has one kind of mount")
    _require(cloud == "secure" or not mounts.get("network"), "network volumes are for Secure Cloud only")
    if gpu:
        _require(gpu["id"] in gpu_types(), f"unknown GPU type {gpu['id']}")
        _require(
            gpu.get("count", 1) <= gpu_types()[gpu["id"]]["maxCount"][cloud], "too many GPUs for one pod"
        )
        both = gpu.get("allowedCudaVersions") and gpu.get("minCudaVersion")
        _require(not both, "allowedCudaVersions and minCudaVersion exclude each other")
    elif cpu:
        _require(cpu["id"] in cpu_types(), f"unknown CPU flavor {cpu['id']}")
        legal = (
            cpu["vcpuCount"].bit_count() == 1 and cpu["vcpuCount"] <= cpu_types()[cpu["id"]]["vcpu"]["max"]
        )
        _require(legal, "vcpuCount must be a power of two that the flavor has")
        _require("persistent" not in mounts, "a CPU pod cannot have a persistent mount")
        check_disk(cpu, body.get("disk", 20))


def check_disk(cpu: Json, disk: int) -> None:
    most = cpu["vcpuCount"] * (15 if cpu["id"] == "cpu5c" else 10)
    _require(disk <= most, f"Container Disk must be less than or equal to {most}")


def check_mounts(current: Json, wanted: Json) -> None:
    _require(wanted.keys() <= current.keys(), "the kind of mount is fixed at create")
    if "network" in wanted:
        volumes = [[mount["volumeId"] for mount in mounts["network"]] for mounts in (current, wanted)]
        _require(volumes[0] == volumes[1], "a network mount cannot be removed, or given another volume")
    if "persistent" in wanted:
        _require(wanted["persistent"]["size"] >= current["persistent"]["size"], "a volume can only grow")


def _require(holds: bool, detail: str) -> None:
    if not holds:
        raise refusal(400, detail)
