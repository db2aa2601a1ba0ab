"""RunPod's replies, with the types of its OpenAPI file. Unknown fields are ignored, since the API gains more.

Each entry of a listing is read on its own, so that an odd one does not cost the rest.
"""

import json
import shlex
from contextlib import suppress
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel


class Reply(BaseModel):
    model_config = ConfigDict(frozen=True, alias_generator=to_camel, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: object) -> object:
        return (
            {key: value for key, value in data.items() if value is not None}
            if isinstance(data, dict)
            else data
        )


class ErrorReply(Reply):
    """The body of an error, in the problem+json format."""

    detail: str
    errors: tuple[str, ...] = ()


class Unreadable(Reply):
    """An entry of a listing that does not fit its model. Its id and name are empty unless they are text."""

    id: str = ""
    name: str = ""

    @model_validator(mode="before")
    @classmethod
    def _keep_text(cls, data: object) -> object:
        fields = data if isinstance(data, dict) else {}
        return {key: value for key, value in fields.items() if isinstance(value, str)}


_IN_ORDER = Field(union_mode="left_to_right")


class Hardware(Reply):
    id: str
    count: int = 1
    vcpu_count: float | None = None
    memory: float | None = None


class NetworkMount(Reply):
    volume_id: str
    path: str


class Mounts(Reply):
    network: tuple[NetworkMount, ...] = ()


class OpenPort(Reply):
    private: int = 0
    public: int | None = None
    type: str = ""
    ip: str | None = None


class Runtime(Reply):
    uptime: int | None = None
    """Seconds since the container started."""
    ports: tuple[OpenPort, ...] = ()


class Login(Reply):
    command: str | None = None


class Ssh(Reply):
    proxy: Login = Login.model_construct()
    direct: Login = Login.model_construct()


class LivePod(Reply):
    id: str
    name: str
    status: str
    gpu: Hardware | None = None
    cpu: Hardware | None = None
    cloud: str = "SECURE"
    data_center_id: str | None = None
    cuda_version: str | None = None
    image: str = ""
    args: str = Field("", repr=False)
    env: dict[str, str] = Field({}, repr=False)
    ports: tuple[str, ...] = ()
    disk: int = 0
    registry: str | None = None
    mounts: Mounts = Mounts.model_construct()
    cost: float = 0
    locked: bool = False
    runtime: Runtime | None = None
    """None until the host reports a container, and whenever RunPod cannot reach the host."""
    ssh: Ssh = Ssh.model_construct()

    @property
    def hardware(self) -> Hardware:
        return self.gpu or self.cpu or Hardware.model_construct(id="unknown hardware")

    @property
    def running(self) -> bool:
        """True from when the pod has a host, which may be minutes before it has a container."""
        return self.status == "RUNNING"

    @property
    def serving(self) -> bool:
        """Whether its container runs. A stopped pod can keep its `runtime` for a while."""
        return self.running and self.runtime is not None

    @property
    def tcp_addresses(self) -> dict[str, str]:
        """The public host:port of each TCP port that has one, by port number."""
        ports = self.runtime.ports if self.runtime and self.running else ()
        return {str(p.private): f"{p.ip}:{p.public}" for p in ports if p.type == "tcp" and p.ip and p.public}

    @property
    def container(self) -> dict[str, object]:
        """The fields that an edit can change, exactly as RunPod reports them."""
        return self.model_dump(include={"image", "args", "env", "ports", "disk", "registry", "mounts"})

    @property
    def stopped(self) -> bool:
        return self.status in ("EXITED", "ERROR")

    def entrypoint_and_command(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Parses `args`, which is either a JSON object with both, or a command for a shell to split."""
        with suppress(ValueError):
            if isinstance(both := json.loads(self.args), dict):
                return tuple(both.get("entrypoint") or ()), tuple(both.get("cmd") or ())
        try:
            return (), tuple(shlex.split(self.args))
        except ValueError:
            return (), tuple(self.args.split())


class Pagination(Reply):
    has_next_page: bool = False
    next_cursor: str | None = None


class PodPage(Reply):
    pods: tuple[Annotated[LivePod | Unreadable, _IN_ORDER], ...]
    pagination: Pagination = Pagination.model_construct()


class PriceByCloud(Reply):
    secure: float = 0
    community: float = 0


class CountByCloud(Reply):
    secure: int = 0
    community: int = 0


class GpuType(Reply):
    id: str
    manufacturer: str = "UNKNOWN"
    memory: int = 0
    secure: bool = False
    community: bool = False
    price: PriceByCloud = PriceByCloud.model_construct()
    max_count: CountByCloud = CountByCloud.model_construct()


class GpuTypes(Reply):
    gpus: tuple[Annotated[GpuType | Unreadable, _IN_ORDER], ...]


class VcpuRange(Reply):
    min: int
    max: int


class CpuPrice(Reply):
    secure_per_vcpu: float = 0


class CpuType(Reply):
    id: str
    vcpu: VcpuRange
    ram_gb_per_vcpu: float
    price: CpuPrice = CpuPrice.model_construct()


class CpuTypes(Reply):
    cpus: tuple[Annotated[CpuType | Unreadable, _IN_ORDER], ...]
