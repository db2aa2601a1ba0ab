"""The arguments that components share. A target's section of an intent file holds its component's."""

from collections.abc import Iterable, Mapping
from typing import ClassVar, Self

from pydantic import Field, field_validator

from pulumi_accelerators.intent.errors import refuse
from pulumi_accelerators.intent.model import Model, Text, is_pending, repeated_keys
from pulumi_accelerators.intent.quantities import Dollars
from pulumi_accelerators.intent.supply import (
    Amount,
    Fallbacks,
    Prices,
    Quota,
    Reservation,
    Runtime,
    Supply,
    Tenant,
    settings_digest,
)
from pulumi_accelerators.intent.teams import Teams
from pulumi_accelerators.intent.workload import Word, Workload


class Args(Model):
    """A component's arguments, but for `workloads` and `opts`."""

    paths: ClassVar[tuple[str, ...]] = ()
    """Fields that name a file. In an intent file they are relative to that file."""
    without_workloads: ClassVar[tuple[str, ...]] = ()
    """Fields that give the component something to deploy even if there is no workload."""
    needed_to_deploy: ClassVar[tuple[str, ...]] = ()
    """Fields that a component requires, although `accelerators plan` does not."""


class PurchaseArgs(Args):
    """The arguments of a component that buys machines."""

    paths: ClassVar[tuple[str, ...]] = ("catalog",)

    prices: dict[str, Prices] = Field(
        {}, description="USD per machine-hour over the catalog's: one amount, or one for each capacity type."
    )
    catalog: Text | None = Field(None, description="The path of your own catalog file.")
    max_hourly_cost: Dollars | None = Field(
        None, description="The budget, held against the cost at max_replicas."
    )
    teams: Teams | None = Field(None, description="A budget for each team, by the name in its workloads.")
    replan: Text | None = Field(None, description="Any new value lets workloads move, once.")
    max_moves: Amount | None = Field(None, description="The most workloads that a new value of replan moves.")

    @field_validator("prices")
    @classmethod
    def _each_machine_once(cls, prices: dict[str, Prices]) -> dict[str, Prices]:
        refuse(repeated_keys(prices))
        return prices

    @property
    def team_budgets(self) -> dict[str, float | None]:
        return {name: team.max_hourly_cost for name, team in (self.teams or {}).items()}

    @property
    def retains_departed(self) -> bool:
        """Whether an allocation keeps running after its workload has moved. A target may offer this."""
        return False

    def supply(self) -> Supply:
        return Supply()

    def supply_for(self, workloads: Mapping[str, Workload]) -> Supply:
        """For a target whose tenants depend on the workloads too."""
        return self.supply()

    def runtimes(self, workloads: Mapping[str, Workload]) -> dict[str, Runtime]:
        """By workload, on a target that chooses its machines' software by their images."""
        return {}


class WorkloadSettings(Model):
    """An entry of `per_workload`. Each further field stands in for the argument of its name."""

    own_pool: bool = Field(False, description="The workload shares its pools with no other.")


class LimitArgs(PurchaseArgs):
    """The arguments of a component whose cloud has quota, reservations and stock-outs."""

    pool_fields: ClassVar[tuple[str, ...]]
    """The fields of `per_workload` that all workloads in one pool must agree on."""
    build_fields: ClassVar[tuple[str, ...]]
    """The arguments that a pool cannot change without new machines beside its old ones."""

    quota: dict[Word, Quota] = Field(
        {}, description="The most GPUs by model on GKE, or instances by type on SageMaker, at max_replicas."
    )
    reservations: dict[Word, Reservation] = Field(
        {}, description="What `capacity: reserved` may use: by name on GKE, and by ARN on SageMaker."
    )
    max_fallbacks: Fallbacks = Field(
        0, description="How many other choices a pool may take after a stock-out."
    )
    per_workload: Mapping[str, WorkloadSettings] = Field({})

    def for_workload(self, name: str) -> Self:
        """The arguments with the workload's own. Its mappings are merged over the component's."""
        if (own := self.per_workload.get(name)) is None:
            return self
        stated = {field: getattr(own, field) for field in own.model_fields_set - {"own_pool"}}
        for field, value in stated.items():
            if isinstance(value, dict) and isinstance(shared := getattr(self, field), dict):
                stated[field] = shared | value
        return self.model_copy(update=stated)

    def for_pool(self, tenant: str | None, workloads: Iterable[str]) -> Self:
        """The arguments of a pool. The workloads of one tenant agree on all that a pool has."""
        return self.for_workload(min(workloads, default="")) if tenant else self

    def supply(self) -> Supply:
        tenants = {name: tenant for name in self.per_workload if (tenant := self._tenant(name))}
        builds = {}
        if self.quota or self.reservations or self.catalog or self.max_hourly_cost is not None:
            for name, args in [("*", self), *((name, self.for_workload(name)) for name in tenants)]:
                builds[name] = settings_digest({field: getattr(args, field) for field in self.build_fields})
        return Supply.model_construct(
            quota=self.quota,
            reservations=self.reservations,
            max_fallbacks=self.max_fallbacks,
            tenants=tenants,
            builds=builds,
        )

    def _shared(self, field: str) -> object:
        """The value that a workload has for a field of `per_workload` if it states none."""
        return getattr(self, field)

    def _tenant(self, name: str) -> Tenant | None:
        own, merged = self.per_workload[name], self.for_workload(name)
        apart = {
            field: getattr(own, field)
            for field in self.pool_fields
            if field in own.model_fields_set and not _is_same(getattr(merged, field), self._shared(field))
        }
        apart |= {"own_pool": True} if own.own_pool else {}
        # An `Output` has no value yet, so it equals no other workload's.
        return Tenant.of(apart, name if own.own_pool or _has_outputs(apart) else None) if apart else None


def _has_outputs(value: object) -> bool:
    if isinstance(value, Model | dict):
        return any(map(_has_outputs, dict(value).values()))
    return any(map(_has_outputs, value)) if isinstance(value, list | tuple) else is_pending(value)


def _is_same(one: object, other: object) -> bool:
    return one is other or (not is_pending(one) and one == other)
