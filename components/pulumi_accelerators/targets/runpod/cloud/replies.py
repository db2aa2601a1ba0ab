"""RunPod's replies. Unknown fields are ignored, since the API keeps gaining new ones."""

import json
import shlex
from contextlib import suppress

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


class Hardware(Reply):
    id: str
    count: int = 1
    vcpu_count: int | None = None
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
    runtime: Runtime = Runtime.model_construct()
    ssh: Ssh = Ssh.model_construct()

    @property
    def hardware(self) -> Hardware:
        return self.gpu or self.cpu or Hardware.model_construct(id="unknown hardware")

    @property
    def running(self) -> bool:
        return self.status == "RUNNING"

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
    pods: tuple[LivePod, ...]
    pagination: Pagination = Pagination.model_construct()


class ByCloud(Reply):
    secure: float = Field(0, ge=0)
    community: float = Field(0, ge=0)


class GpuType(Reply):
    id: str
    manufacturer: str = "UNKNOWN"
    memory: int = 0
    secure: bool = False
    community: bool = False
    price: ByCloud = ByCloud.model_construct()
    max_count: ByCloud = ByCloud.model_construct()


class GpuTypes(Reply):
    gpus: tuple[GpuType, ...]


class VcpuRange(Reply):
    min: int
    max: int = Field(le=2**20)


class CpuPrice(Reply):
    secure_per_vcpu: float = Field(0, ge=0)


class CpuType(Reply):
    id: str
    vcpu: VcpuRange
    ram_gb_per_vcpu: float
    price: CpuPrice = CpuPrice.model_construct()


class CpuTypes(Reply):
    cpus: tuple[CpuType, ...]
