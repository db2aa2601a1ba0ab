"""Format 2 of a stored plan, which this release writes.

Each model has the field names of its namesake in `plan.model`, `plan.offer` or `plan.sizing`, where
the fields are explained. Fields that have their defaults are not stored, so a default can change only with a
new format.
"""

import json
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer

from pulumi_accelerators.catalog import entry
from pulumi_accelerators.intent.quantities import Share
from pulumi_accelerators.intent.workload import Capacity, Isolation, Sharing
from pulumi_accelerators.plan import limit, model, offer, sizing
from pulumi_accelerators.plan.offer import Details


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, from_attributes=True)

    def as_json(self) -> dict[str, Any]:
        return _as_json(self)


def _as_json(stored: BaseModel) -> dict[str, Any]:
    """Without nulls, because Pulumi drops them."""
    return stored.model_dump(mode="json", exclude_defaults=True, exclude_none=True)


T = TypeVar("T")
OneLine = Annotated[
    T,
    BeforeValidator(lambda value: json.loads(value) if isinstance(value, str) else value),
    PlainSerializer(lambda value: json.dumps(_as_json(value), separators=(",", ":"), sort_keys=True)),
]
"""An entry that is stored as JSON text. State indents every line, which would take most of a plan's size."""


class Price(Stored):
    usd: float
    date: str | None = None
    region: str | None = None
    basis: str = "your own"
    capacity: Capacity | None = None


class Slot(Stored):
    count: int
    millicpus: int
    memory: int
    partition: str | None = None
    gpus: int = 0
    gpu_memory: int = 0
    gpu_share: Share | None = None
    isolation: Isolation = Isolation.HARDWARE


class Shape(Stored):
    name: str
    machine: str
    slots: tuple[Slot, ...]
    details: Annotated[
        dict[str, Any], BeforeValidator(lambda d: _as_json(d) if isinstance(d, Details) else d)
    ] = {}
    gpu: str | None = None
    gpu_count: int = 0
    layout: tuple[str, ...] = ()
    sharing: Sharing | None = None
    clients: int | None = None
    gpu_direct: bool = False
    exclusive: bool = False
    pinned_only: bool = False
    tenant: str | None = None


class Terms(Stored):
    capacity: Capacity = Capacity.ON_DEMAND
    reservation: str | None = None
    zones: tuple[str, ...] = ()
    price: Price | None = None
    max_machines: int | None = None
    any_zone: bool = False
    listed: bool = True


class Offer(Stored):
    shape: Shape
    terms: Terms = Terms.model_construct()

    def load(self, details: type[Details]) -> offer.Offer:
        shape: dict[str, Any] = dict(self.shape) | {
            "slots": tuple(offer.Slot(**dict(slot)) for slot in self.shape.slots),
            "details": details.model_validate(self.shape.details),
        }
        price = self.terms.price and entry.Price.model_construct(**dict(self.terms.price))
        terms: dict[str, Any] = dict(self.terms) | {"price": price}
        return offer.Offer(offer.Shape(**shape), offer.Terms(**terms))


class Allocation(Stored):
    pool: str
    partition: str | None = None
    replicas: int = 0
    max_replicas: int = 0

    def load(self) -> model.Allocation:
        return model.Allocation(self.pool, self.partition, self.replicas, self.max_replicas)


class Placement(Stored):
    need: str
    allocations: Annotated[tuple[Allocation, ...], Field(min_length=1)]
    first_choice: Capacity | None = None

    def load(self) -> model.Placement:
        return model.Placement(self.need, tuple(each.load() for each in self.allocations), self.first_choice)


class Fallback(Stored):
    offer: Offer
    count: int = 0
    max_count: int = 0
    standby: int = 0
    partitions: dict[str, str] = {}

    def load(self, details: type[Details]) -> model.Fallback:
        loaded: dict[str, Any] = {"offer": self.offer.load(details)}
        return model.Fallback(**dict(self) | loaded)


class Limit(Stored):
    key: str
    most: int
    is_reservation: bool = False
    gpu: str | None = None
    machines: tuple[str, ...] = ()
    capacities: tuple[Capacity, ...] = ()


class Pool(Stored):
    offer: Offer
    count: int = 0
    max_count: int = 0
    adopted: str | None = None
    retained: dict[str, Allocation] = {}
    fallbacks: tuple[Fallback, ...] = ()
    disk_gb: int | None = None

    def load(self, details: type[Details]) -> model.Pool:
        retained = {name: allocation.load() for name, allocation in self.retained.items()}
        fallbacks = tuple(each.load(details) for each in self.fallbacks)
        return model.Pool(
            self.offer.load(details),
            self.count,
            self.max_count,
            self.adopted,
            retained,
            fallbacks,
            self.disk_gb,
        )


class EarlierPlacement(Stored):
    placement: Placement
    until: int
    offer: Offer | None = None

    def load(self, details: type[Details]) -> model.EarlierPlacement:
        offer = self.offer.load(details) if self.offer else None
        return model.EarlierPlacement(self.placement.load(), self.until, offer)


class History(Stored):
    prices: dict[str, float | dict[Capacity, float]] = {}
    options: str = ""
    replan: str | None = None
    last_replan: str | None = None
    last_full_replan: str | None = None
    snapshots: tuple["Plan", ...] = ()
    earlier: dict[str, tuple[OneLine[EarlierPlacement], ...]] = {}
    retired: dict[str, Pool] = {}
    parts: dict[str, "Part"] = {}
    adopted: tuple[str, ...] = ()
    region: str | None = None
    zone: str | None = None
    max_fallbacks: int = 0
    builds: dict[str, str] = {}

    def load(self, details: type[Details]) -> model.History:
        loaded: dict[str, Any] = {
            "snapshots": tuple(plan.load(details) for plan in self.snapshots),
            "earlier": {name: tuple(e.load(details) for e in each) for name, each in self.earlier.items()},
            "retired": {id: pool.load(details) for id, pool in self.retired.items()},
            "parts": {name: sizing.Part(**dict(each)) for name, each in sorted(self.parts.items())},
        }
        return model.History(**dict(self) | loaded)


class Departure(Stored):
    pool: str
    until: int
    allocations: dict[str, Allocation]
    slots_per_machine: int
    pool_replicas: int = 0

    def load(self) -> model.Departure:
        allocations = {name: allocation.load() for name, allocation in self.allocations.items()}
        return model.Departure(self.pool, self.until, allocations, self.slots_per_machine, self.pool_replicas)


class RolloutLog(Stored):
    departures: tuple[OneLine[Departure], ...] = ()
    recarved: tuple[str, ...] = ()
    returns: dict[str, int] = {}

    def load(self) -> model.RolloutLog:
        return model.RolloutLog(tuple(each.load() for each in self.departures), self.recarved, self.returns)


class Rating(Stored):
    gpu: str
    partition: str | None = None
    gpus: int = 0
    throughput: float | None = None
    headroom: float = 0.0
    basis: sizing.Basis | None = None
    time_per_token: float | None = None
    weights: int | None = None
    kv_cache_tokens: int | None = None
    millicpus: int = 0
    memory: int = 0
    arguments: tuple[str, ...] = ()


class Serving(Stored):
    source: str
    earlier_sources: tuple[str, ...] = ()
    revision: str | None = None
    context: int
    input_tokens: int
    output_tokens: int
    time_per_token: float
    checkpoint_bytes: int
    disk_bytes: int
    assumptions: tuple[str, ...] = ()


class Sizing(Stored):
    digest: str
    rating: Rating
    replicas: int = 0
    max_replicas: int = 0
    stand_ins: tuple[str, ...] = ()
    serving: Serving | None = None

    def load(self) -> sizing.Sizing:
        loaded: dict[str, Any] = {
            "rating": sizing.Rating(**dict(self.rating)),
            "serving": self.serving and sizing.Serving(**dict(self.serving)),
        }
        return sizing.Sizing(**dict(self) | loaded)


class Part(Stored):
    workload: str
    share: float
    replicas: int


class Plan(Stored):
    revision: int = 1
    pools: dict[str, OneLine[Pool]] = {}
    placements: dict[str, OneLine[Placement]] = {}
    history: History = History.model_construct()
    rollout: RolloutLog = RolloutLog.model_construct()
    uncounted_cost: float = 0.0
    limits: tuple[OneLine[Limit], ...] = ()
    sizings: dict[str, OneLine[Sizing]] = {}
    models: dict[str, dict[str, Any]] = {}
    parts: dict[str, Part] = {}
    former_names: dict[str, Annotated[tuple[str, ...], Field(min_length=1)]] = {}

    def load(self, details: type[Details]) -> model.Plan:
        # The engine keeps no order in a map, and the order of pools and workloads decides that of outputs.
        return model.Plan(
            self.revision,
            {id: pool.load(details) for id, pool in sorted(self.pools.items())},
            {name: placement.load() for name, placement in sorted(self.placements.items())},
            self.history.load(details),
            self.rollout.load(),
            self.uncounted_cost,
            tuple(limit.Limit(**dict(each)) for each in self.limits),
            {name: each.load() for name, each in sorted(self.sizings.items())},
            dict(sorted(self.models.items())),
            {name: sizing.Part(**dict(each)) for name, each in sorted(self.parts.items())},
            dict(sorted(self.former_names.items())),
        )
