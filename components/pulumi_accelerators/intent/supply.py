"""What can be bought, and where: zones, quota, reservations, and amounts that differ by capacity type."""

import functools
import hashlib
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from pydantic import Field, PlainSerializer, PlainValidator, TypeAdapter, ValidationError, WithJsonSchema
from pydantic_core import to_jsonable_python

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.intent.model import Count, Many, Model, is_pending, problems_in
from pulumi_accelerators.intent.quantities import Dollars
from pulumi_accelerators.intent.workload import Capacity, Lower, Word

T = TypeVar("T")

MAX_FALLBACKS = 10

Amount = Annotated[Count, Field(ge=0, le=10**9)]
Fallbacks = Annotated[Count, Field(ge=0, le=MAX_FALLBACKS)]


def _by_capacity(kind: Any, schema: Mapping[str, object]) -> tuple[object, ...]:
    """Annotates a value that is one amount for every capacity type, or a mapping with one for each."""

    @functools.cache
    def adapter(mapping: bool) -> TypeAdapter[Any]:
        return TypeAdapter(dict[Capacity, kind] if mapping else kind)

    def validate(value: object) -> object:
        try:
            parsed = adapter(isinstance(value, Mapping)).validate_python(value)
        except ValidationError as error:
            raise IntentError(problems_in(error)) from None
        if isinstance(value, Mapping) and len(parsed) < len(value):
            raise ValueError("names a capacity type twice. Keep one")
        return parsed

    each = {
        "type": "object",
        "propertyNames": {"enum": list(map(str, Capacity))},
        "additionalProperties": schema,
    }
    return (
        PlainValidator(validate),
        PlainSerializer(to_jsonable_python),
        WithJsonSchema({"anyOf": [schema, each]}),
    )


if TYPE_CHECKING:
    Prices = float | Mapping[Capacity, float]
    Quota = int | Mapping[Capacity, int]
else:
    Prices = Annotated[Any, *_by_capacity(Dollars, {"type": ["number", "string"]})]
    Quota = Annotated[Any, *_by_capacity(Amount, {"type": "integer", "minimum": 0})]

PricesInput = Mapping[str, float | Mapping[str, float]]
QuotaInput = Mapping[str, int | Mapping[str, int]]


def for_capacity(amounts: T | Mapping[Capacity, T], capacity: Capacity) -> T | None:
    return amounts.get(capacity) if isinstance(amounts, Mapping) else amounts


class Reservation(Model):
    """Machines that are set aside for you, and paid for whether or not they run."""

    machine: Lower = Field(description="Their machine type or instance type.")
    count: Amount = Field(description="How many of them this component may use.")
    zone: Lower | None = Field(None, description="On GKE: their zone. By default the component's only one.")

    if TYPE_CHECKING:

        def __init__(self, *, machine: str, count: int, zone: str | None = None) -> None: ...


ReservationsInput = Mapping[str, Reservation | Mapping[str, Any]]


class Tenant(Model):
    """Stands for the settings of a workload's pools, where `per_workload` makes them differ from the rest."""

    key: str
    """Workloads share a pool only if this is equal. It names the settings, and holds a digest of them."""
    zones: Many[str] = ()
    disk_type: str | None = None

    @classmethod
    def of(cls, settings: Mapping[str, Any], owner: str | None) -> "Tenant":
        """`owner` names the workload, if no other may share its pools."""
        key = f"{', '.join(settings)} ({settings_digest(settings)}{'/' if owner else ''})"
        planned_with = {field: settings[field] for field in cls.model_fields.keys() & settings.keys()}
        return cls.model_construct(key=key, **planned_with).owned_by(owner or "")

    def owned_by(self, workload: str) -> "Tenant":
        """For a tenant of one workload: the same, with that workload known by another name."""
        settings, has_owner, _ = self.key.partition("/")
        key = f"{settings}/{settings_digest({'workload': workload})})"
        return self.model_copy(update={"key": key}) if has_owner else self


class Runtime(Model):
    """What a workload's image needs of a machine's software, where a pool has one kind for all."""

    needs: str | None = None
    """In the target's words, such as `CUDA 13`. None if the image does not say."""
    source: str
    """A digest of the image and of the settings that this was read from."""


class Supply(Model):
    """What a component tells the planner about where and how much it may buy. All of it is plain values."""

    region: str | None = None
    """None if it is not known during a preview."""
    zone: str | None = None
    """The only zone, where the component names no `zones`."""
    zones: Many[str] = ()
    disk_type: str | None = None
    """The boot disk that machines should have, where the component or a tenant states one."""
    quota: dict[Word, Quota] = {}  # noqa: RUF012
    reservations: dict[Word, Reservation] = {}  # noqa: RUF012
    max_fallbacks: Fallbacks = 0
    workloads_per_pool: int | None = None
    """Set where each workload marks its pools, and a pool has room for only so many marks."""
    tenants: dict[str, Tenant] = {}  # noqa: RUF012
    """By workload."""
    builds: dict[str, str] = {}  # noqa: RUF012
    """By workload, and under `*` for the rest: a digest of the settings whose change replaces its pools."""

    def with_any_disk(self) -> "Supply":
        tenants = {name: each.model_copy(update={"disk_type": None}) for name, each in self.tenants.items()}
        return self.model_copy(update={"disk_type": None, "tenants": tenants})


def settings_digest(settings: Mapping[str, object]) -> str:
    """An `Output` has no value yet, so all of them count alike."""

    def plain(value: Any) -> object:
        return "an output" if is_pending(value) else dict(value)

    return hashlib.sha256(json.dumps(settings, sort_keys=True, default=plain).encode()).hexdigest()[:10]
