"""Everything that a plan is made from, apart from the previous plan."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from pydantic import JsonValue

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.entry import Price
from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.plan.model import LiveSize
from pulumi_accelerators.plan.offer import Offer, Slot
from pulumi_accelerators.planner.demand import Demand, Load


class Market(Protocol):
    """One target's offers, at the catalog's prices or the user's own."""

    def refusals(self, workload: Workload) -> Sequence[Problem]:
        """What this target can never do for the workload.

        Each problem's place is relative to the workload.
        """
        ...

    def offers(self, workloads: Sequence[Workload]) -> Sequence[Offer]:
        """Every offer that a cheapest plan for these workloads could use, and for a workload that fits
        none, the nearest ones. None of the workloads has refusals, and their order does not matter."""
        ...

    def price(self, offer: Offer) -> Price | None:
        """Today's price of a deployed offer."""
        ...

    def warnings(self, workload: Workload, offer: Offer, slot: Slot) -> Sequence[Problem]:
        """What the user should know of this allocation, such as a need that is met by something stronger."""
        ...


MarketFactory = Callable[[Mapping[str, JsonValue], Catalog], Market]


@dataclass(frozen=True)
class Adoption:
    """A running pool, and the workloads that are to be planned on it."""

    offer: Offer
    size: LiveSize
    workloads: tuple[str, ...]
    partitions: Mapping[str, str] = field(default_factory=dict)
    """By workload: the partition that it already runs on."""


@dataclass(frozen=True, kw_only=True)
class Request:
    workloads: Mapping[str, Workload]
    catalog: Catalog
    make_market: MarketFactory
    options: Mapping[str, JsonValue] = field(default_factory=dict)
    """The component's arguments that offers depend on."""
    loads: Mapping[str, Load] = field(default_factory=dict)
    """For each workload that is stated in work. The others are stated in replicas."""
    max_hourly_cost: float | None = None
    replan: str | None = None
    adopt: Mapping[str, Adoption | None] = field(default_factory=dict)
    """By the cloud's id. None for a pool that does not exist, or no longer does."""
    retain_departed: bool = False
    """Whether an allocation keeps running after its workload has moved to another pool."""

    @cached_property
    def market(self) -> Market:
        return self.make_market(self.options, self.catalog)

    @cached_property
    def demands(self) -> dict[str, Demand]:
        return {name: Demand.of(workload, self.loads.get(name)) for name, workload in self.workloads.items()}
