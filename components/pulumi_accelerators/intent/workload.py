"""`Workload` and its parts: what a workload needs, stated independently of any cloud."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    PlainSerializer,
    PlainValidator,
    StringConstraints,
    model_validator,
)

from pulumi_accelerators.intent.errors import Problem, choices, refuse
from pulumi_accelerators.intent.load import Capability, Throughput, Work
from pulumi_accelerators.intent.model import Count, Input, Keyword, Many, Model, Text, fold
from pulumi_accelerators.intent.quantities import GIB, Bytes, Cpus, Portion, Share
from pulumi_accelerators.intent.serving import ServedModel

MAX_WORKLOADS = 20_000
MAX_REPLICAS = 100_000


class ComputeType(Keyword):
    """Which kind of hardware a replica runs on."""

    GPU = "gpu"
    CPU = "cpu"

    @classmethod
    def default(cls) -> "ComputeType":
        return cls.GPU


class Isolation(Keyword):
    """How well a replica is kept from others on its GPU."""

    NONE = "none"
    PROCESS = "process"
    HARDWARE = "hardware"

    @property
    def strength(self) -> int:
        return _STRENGTH[self]


_STRENGTH = {level: strength for strength, level in enumerate(Isolation)}


class Capacity(Keyword):
    """How machines are obtained."""

    ON_DEMAND = "on-demand"
    SPOT = "spot"
    FLEX_START = "flex-start"
    RESERVED = "reserved"


class Sharing(Keyword):
    """How several replicas use one GPU or slice."""

    TIME_SHARING = "time-sharing"
    MPS = "mps"


Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]
Lower = Annotated[Word, AfterValidator(str.lower)]
Profile = Annotated[Lower, AfterValidator(lambda name: name.removeprefix("mig-"))]
Replicas = Annotated[Count, Field(ge=0, le=MAX_REPLICAS)]


def _check_name(name: str) -> str:
    # A name becomes part of a URN, where `::` is the separator. It also becomes a property key, and Pulumi
    # hides keys that start with `__`.
    if not (0 < len(name) <= 100 and name.isprintable() and name == name.strip(" :")) or "::" in name:
        raise ValueError(
            "a name has 1 to 100 printable characters, no '::', and no space or ':' at either end"
        )
    if name.startswith("__"):
        raise ValueError("a name cannot start with '__'")
    return name


Name = Annotated[str, AfterValidator(_check_name)]
"""The name of a workload or of a team."""


def _sorted(items: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted(items))


def _capacity(value: object) -> Capacity | tuple[Capacity, ...]:
    """One capacity type, or several in order of preference. A list of one is that type."""
    words: list[Any] = list(value) if isinstance(value, list | tuple) else [value]
    if not words or not all(isinstance(word, str) for word in words):
        raise ValueError(f"should be one of {', '.join(Capacity)}, or a list of them")
    by_spelling = {fold(each): each for each in Capacity}
    if (unknown := next((word for word in words if fold(word) not in by_spelling), None)) is not None:
        hint = (
            "Write a list, as in [spot, on-demand]"
            if "," in unknown
            else choices(unknown, map(str, Capacity))
        )
        raise ValueError(f"{unknown[:80]!r} is not known. {hint}")
    types = tuple(by_spelling[fold(word)] for word in words)
    if len(set(types)) < len(types):
        raise ValueError("names a capacity type twice. Keep one")
    if Capacity.RESERVED in types[1:]:
        raise ValueError("reserved machines are paid for already, so reserved can only come first")
    return types if len(types) > 1 else types[0]


Capacities = Annotated[
    Capacity | tuple[Capacity, ...],
    PlainValidator(_capacity, json_schema_input_type=Capacity | tuple[Capacity, ...]),
    PlainSerializer(
        lambda types: list(map(str, types)) if isinstance(types, tuple) else str(types), when_used="json"
    ),
]


class Pin(Model):
    """Overrides the planner. Pins pass the same checks as its own choices."""

    machine: Word | None = Field(None, description="A machine type, instance type or RunPod type.")
    partition: Profile | None = Field(None, description="A MIG profile, such as 1g.10gb.")
    layout: Annotated[Many[Profile], Field(min_length=1, max_length=32), AfterValidator(_sorted)] | None = (
        Field(None, description="The MIG profiles on every GPU, in any order.")
    )
    sharing: Sharing | None = Field(None, description="How replicas share a GPU or slice.")
    clients: Annotated[Count, Field(ge=1)] | None = Field(
        None, description="Replicas per shared GPU or slice."
    )

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            machine: str | None = None,
            partition: str | None = None,
            layout: Sequence[str] | str | None = None,
            sharing: Sharing | str | None = None,
            clients: int | None = None,
        ) -> None: ...

    @property
    def carves(self) -> bool:
        """Whether the pin asks for a GPU to be partitioned or shared."""
        return any((self.partition, self.layout, self.sharing, self.clients))


def _split_command(command: object) -> object:
    return shlex.split(command) if isinstance(command, str) else command


class Container(Model):
    """What a replica runs. Any value may be an `Output`, and a secret stays one."""

    image: Input[Word] | None = Field(None, description="The image's address.")
    env: Input[dict[str, Input[Text]]] | None = Field(None, description="Environment variables.", repr=False)
    command: Input[Annotated[tuple[Input[Text], ...], BeforeValidator(_split_command)]] | None = Field(
        None, description="The command's words. One string is split as a shell would split it."
    )
    ports: Input[Many[Input[Text]]] | None = Field(None, description="Ports, such as 8000/http or 22/tcp.")
    model_data: Input[Annotated[str, Field(min_length=1)]] | None = Field(
        None, description="The S3 address of a model's artefacts."
    )

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            image: Input[str] | None = None,
            env: Input[Mapping[str, Input[str]]] | None = None,
            command: Input[Sequence[Input[str]]] | str | None = None,
            ports: Input[Sequence[Input[str] | int]] | str | int | None = None,
            model_data: Input[str] | None = None,
        ) -> None: ...


GPU_FIELDS = (
    "gpu_memory",
    "gpu_share",
    "gpus",
    "isolation",
    "accelerators",
    "min_compute_capability",
    "max_compute_capability",
    "gpu_direct",
)
_NO_PIN = Pin.model_construct()


class Workload(Model):
    """A number of identical replicas, and the least that each needs."""

    compute_type: ComputeType = Field(
        ComputeType.default(), description="With cpu, the GPU fields are not used."
    )
    replicas: Replicas = Field(1, description="Replicas that are guaranteed room. With load, the fewest.")
    max_replicas: Replicas | None = Field(None, description="The ceiling for autoscaling or burst.")
    load: Work | None = Field(None, description="The work a second that is guaranteed. With model, requests.")
    max_load: Work | None = Field(None, description="The ceiling of load, for autoscaling.")
    throughput: Throughput | None = Field(
        None,
        description="The measured work a second of one replica, by hardware: l4, 2 x h100, h100/1g.10gb.",
    )
    headroom: Portion | None = Field(None, description="The part of the throughput that is left unused.")
    model: ServedModel | None = Field(None, description="The model that vLLM serves, which sizes a replica.")
    split: bool = Field(False, description="The workload may be divided over several kinds of slot.")
    gpu_memory: Bytes | None = Field(None, description="Least usable memory per GPU or slice, such as 10GB.")
    gpu_share: Share | None = Field(None, description="Least share of one GPU's compute: 0.25, 25% or 2/7.")
    gpus: Annotated[Count, Field(ge=0, le=1024)] | None = Field(None, description="Whole GPUs per replica.")
    isolation: Isolation = Field(Isolation.HARDWARE, description="The weakest isolation that will do.")
    accelerators: Annotated[Many[Lower], Field(max_length=100), AfterValidator(_sorted)] = Field(
        (), description="The GPU models allowed. Any, if none is given."
    )
    min_compute_capability: Capability | None = Field(None, description="Such as 8.0, for bfloat16.")
    max_compute_capability: Capability | None = Field(None, description="Such as 9.0, to keep off Blackwell.")
    gpu_direct: bool = Field(False, description="Replicas talk GPU to GPU, and each takes a whole node.")
    cpus: Cpus = Field(1.0, description="Host CPUs per replica.")
    memory: Bytes = Field(2 * GIB, description="Host memory per replica.")
    capacity: Capacities = Field(
        Capacity.ON_DEMAND,
        description="How the machines are obtained: one type, or several in order of preference.",
    )
    reservation: Word | None = Field(None, description="The reservation that the machines come from.")
    container: Container | None = Field(None, description="What a replica runs.")
    queue: Word | None = Field(None, description="The YARN queue's path under root, such as ml.vision.")
    target: Lower | None = Field(None, description="The section that deploys it, in a file with several.")
    pin: Pin = Field(_NO_PIN, description="Overrides the planner.")
    team: Name | None = Field(None, description="Whose cost it is.")
    renamed_from: Name | None = Field(None, description="An earlier name, so that a rename moves nothing.")

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            compute_type: ComputeType | str = ...,
            replicas: int = 1,
            max_replicas: int | None = None,
            load: float | None = None,
            max_load: float | None = None,
            throughput: Mapping[str, float] | float | None = None,
            headroom: float | str | None = None,
            model: ServedModel | Mapping[str, Any] | str | None = None,
            split: bool = False,
            gpu_memory: str | None = None,
            gpu_share: str | float | Fraction | None = None,
            gpus: int | None = None,
            isolation: Isolation | str = ...,
            accelerators: Sequence[str] | str = (),
            min_compute_capability: float | str | None = None,
            max_compute_capability: float | str | None = None,
            gpu_direct: bool = False,
            cpus: float | str = 1,
            memory: str = "2GiB",
            capacity: Capacity | str | Sequence[Capacity | str] = ...,
            reservation: str | None = None,
            container: Container | Mapping[str, Any] | None = None,
            queue: str | None = None,
            target: str | None = None,
            pin: Pin | Mapping[str, Any] | None = None,
            team: str | None = None,
            renamed_from: str | None = None,
        ) -> None: ...

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        refuse(Problem(tuple(field.split(".")), message) for field, message in self._contradictions())
        return self

    def _contradictions(self) -> Iterator[tuple[str, str]]:
        pin = self.pin
        if self.ceiling < self.replicas:
            yield "max_replicas", f"{self.ceiling} is below replicas. Write {self.replicas} or more"
        if self.reservation and (first := self.capacities[0]) is not Capacity.RESERVED:
            fix = (
                "Start capacity with reserved" if len(self.capacities) > 1 else "Keep reservation or capacity"
            )
            yield "reservation", f"reserved machines cannot be {first}. {fix}"
        yield from self._load_contradictions()
        if self.compute_type is ComputeType.CPU:
            return
        low, high = self.min_compute_capability, self.max_compute_capability
        if low and high and low > high:
            yield "max_compute_capability", f"{high} is below min_compute_capability. Write {low} or more"
        if self.is_sized and (pin.sharing or pin.clients):
            yield "pin", "a workload with model or throughput gets whole GPUs or MIG slices, and shares none"
        if self.split and self.gpu_direct:
            yield (
                "split",
                "GPUDirect replicas need one network, so they cannot be split. Remove one of the two",
            )
        if self.gpus == 0:
            yield "gpus", "0 is not a number of GPUs. For a workload with none, write compute_type: cpu"
        if pin.carves and self.gpu_direct:
            yield (
                "pin",
                "GPUDirect needs whole GPUs, so they cannot be partitioned or shared. Remove one of the two",
            )
        elif pin.carves and self.gpus:
            yield "pin", f"gpus: {self.gpus} asks for whole GPUs, so they cannot be partitioned or shared"
        if pin.partition and pin.layout and pin.partition not in pin.layout:
            yield "pin.partition", f"{pin.partition} is not in the pinned layout ({', '.join(pin.layout)})"
        if pin.sharing or pin.clients:
            given = Isolation.NONE if pin.sharing is Sharing.TIME_SHARING else Isolation.PROCESS
            if given.strength < self.isolation.strength:
                how = pin.sharing or "sharing a GPU"
                yield "isolation", f"{how} does not give {self.isolation} isolation. Write isolation: {given}"

    def _load_contradictions(self) -> Iterator[tuple[str, str]]:
        field = "max_load" if self.load is None else "load"
        if self.has_load and self.throughput is None and self.model is None:
            yield field, "needs to know what one replica does. Add throughput or model"
        if self.has_load and self.max_replicas is not None:
            yield "max_replicas", f"the replicas follow from {field}. Write the ceiling as max_load"
        if self.max_load is not None and self.max_load < (self.load or 0):
            yield "max_load", f"{self.max_load:g} is below load. Write {self.load:g} or more"
        if self.headroom is not None and self.throughput is None and self.model is None:
            yield "headroom", "is a part of the throughput. Add throughput or model, or remove it"
        if self.model and isinstance(self.throughput, float):
            yield (
                "throughput",
                f"needs the hardware that it was measured on, as in {{l4: {self.throughput:g}}}",
            )
        if self.compute_type is ComputeType.CPU and self.model:
            yield "model", "is sized for GPUs only. On CPUs, state cpus and memory in its place"
        elif self.compute_type is ComputeType.CPU and self.is_sized:
            yield "throughput", "names GPUs, and compute_type is cpu. Write one number"

    @property
    def has_load(self) -> bool:
        return self.load is not None or self.max_load is not None

    @property
    def is_sized(self) -> bool:
        """Whether `model` or `throughput` decides which hardware a replica can have."""
        return self.model is not None or isinstance(self.throughput, dict)

    @property
    def ceiling(self) -> int:
        """The most replicas that may run: `max_replicas`, or else `replicas`."""
        return self.replicas if self.max_replicas is None else self.max_replicas

    @property
    def capacities(self) -> tuple[Capacity, ...]:
        """The capacity types that it may use, in order. With `reservation` alone, that is `reserved`."""
        if isinstance(self.capacity, tuple):
            return self.capacity
        return (
            Capacity.RESERVED if self.reservation and self.capacity is Capacity.ON_DEMAND else self.capacity,
        )

    @property
    def millicpus(self) -> int:
        return round(self.cpus * 1000)

    @property
    def whole_gpus(self) -> int:
        """The whole GPUs that a replica needs. It is 0 for a CPU workload, or if part of a GPU is enough."""
        if self.compute_type is ComputeType.CPU:
            return 0
        says_how_much = self.gpu_memory or self.gpu_share or self.pin.carves or self.is_sized
        part_will_do = says_how_much and not self.gpu_direct
        return self.gpus or (0 if part_will_do else 1)

    @property
    def unused_fields(self) -> list[str]:
        """The GPU fields that were set on a CPU workload."""
        if self.compute_type is ComputeType.GPU:
            return []
        pins = [f"pin.{name}" for name in Pin.model_fields if name != "machine" and getattr(self.pin, name)]
        return [name for name in GPU_FIELDS if name in self.model_fields_set] + pins

    def effective(self) -> "Workload":
        """The workload without its `unused_fields`."""
        if not self.unused_fields:
            return self
        kept = {name: getattr(self, name) for name in self.model_fields_set if name not in GPU_FIELDS}
        kept["pin"] = Pin(machine=self.pin.machine)
        return Workload.model_construct(**kept)

    def planning_fields(self) -> dict[str, JsonValue]:
        """The fields that the planner uses, as JSON. The container is left out, since it may hold secrets."""
        sent_apart = {"container", "target", "renamed_from"}
        stated = self.model_dump(mode="json", exclude=sent_apart, exclude_defaults=True)
        if self.model:
            # These win over what the model needs, even where they have their default values.
            stated |= self.model_dump(mode="json", include={"cpus", "memory"} & self.model_fields_set)
        return {"replicas": self.replicas, **stated}


def _present(workloads: object) -> object:
    """A workload that is `None` is left out."""
    if not isinstance(workloads, Mapping):
        return workloads
    if len(workloads) > MAX_WORKLOADS:
        raise ValueError(f"there are {len(workloads):,} workloads, and the limit is {MAX_WORKLOADS:,}")
    return {name: fields for name, fields in workloads.items() if fields is not None}


def _unclear_renames(workloads: Mapping[str, Workload]) -> Iterator[Problem]:
    successors: dict[str, str] = {}
    for name, workload in workloads.items():
        former, place = workload.renamed_from, (name, "renamed_from")
        if former in workloads:
            yield Problem(place, f"{former} is still a workload. Remove that one, or this field")
        elif former and (other := successors.setdefault(former, name)) != name:
            yield Problem(place, f"{other} is renamed from {former} too. Keep one")


def _in_order(workloads: dict[str, Workload]) -> dict[str, Workload]:
    workloads = dict(sorted(workloads.items()))
    refuse(_unclear_renames(workloads))
    return workloads


Workloads = Annotated[dict[Name, Workload], BeforeValidator(_present), AfterValidator(_in_order)]
"""Workloads by name, sorted, so that their order never matters."""


WorkloadsInput = Mapping[str, Workload | Mapping[str, Any] | None]


def unused_field_warnings(workloads: Mapping[str, Workload]) -> list[Problem]:
    return [
        Problem(("workloads", name), f"compute_type is cpu, so these are not used: {', '.join(unused)}")
        for name, workload in workloads.items()
        if (unused := workload.unused_fields)
    ]
