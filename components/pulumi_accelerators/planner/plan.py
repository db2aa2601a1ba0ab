"""A plan and what it is made from. Both are kept in stack state, so both are a stored format."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from pulumi_accelerators.intent.model import Count, Many, Model, Text
from pulumi_accelerators.intent.quantities import Dollars
from pulumi_accelerators.intent.workload import Workloads
from pulumi_accelerators.planner.offer import Offer, Slot

FORMAT = 1


class Adoption(Model):
    """A running pool, and the workloads that are to live on it."""

    offer: Offer
    count: Count
    workloads: Annotated[Many[str], AfterValidator(lambda names: tuple(sorted(names)))]


class Request(Model):
    workloads: Workloads
    max_hourly_cost: Dollars | None = None
    replan: Text | None = None
    adopt: dict[str, Adoption | None] = Field(
        {}, description="By cloud id. None if it does not exist (any more)."
    )
    keep_superseded: bool = Field(False, description="Pools that all their workloads have left are kept.")


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Pool(Stored):
    """An offer times a machine count."""

    offer: Offer
    count: int
    """Machines for `replicas`."""
    max_count: int
    """Machines for `max_replicas`."""
    adopted: str | None = None
    """The cloud's id of a pool that was running before it was planned."""
    superseded: dict[str, "Placement"] = {}
    """Workloads that have left it and are kept running, as they were last placed here."""

    def cost(self, machines: int) -> float | None:
        if machines == 0:
            return 0.0
        return None if self.offer.price is None else round(self.offer.price.usd * machines, 6)


class Placement(Stored):
    """Where a workload lives."""

    pool: str
    partition: str | None = None
    """Which of the offer's kinds of slot."""
    replicas: int
    max_replicas: int


class Plan(Stored):
    format: int = FORMAT
    revision: int = 1
    """Rises whenever `pools` or `placements` change, so that the last step of a rollout runs again."""
    pools: dict[str, Pool] = {}
    """By stable id: lower-case letters, digits and hyphens, a letter first, at most 22 characters."""
    placements: dict[str, Placement] = {}
    """By workload."""

    @property
    def hourly_cost(self) -> float | None:
        """USD at `replicas`. None if a machine in use has no price."""
        return total(pool.cost(pool.count) for pool in self.pools.values())

    @property
    def ceiling_cost(self) -> float | None:
        """USD at `max_replicas`, which the budget is held against."""
        return total(pool.cost(pool.max_count) for pool in self.pools.values())

    def residents(self) -> dict[str, list[str]]:
        """The workloads of each pool."""
        found: dict[str, list[str]] = {pool: [] for pool in self.pools}
        for name, placement in sorted(self.placements.items()):
            found[placement.pool].append(name)
        return found

    def slot(self, placement: Placement) -> Slot:
        return next(s for s in self.pools[placement.pool].offer.slots if s.partition == placement.partition)


def total(costs: Iterable[float | None]) -> float | None:
    """A sum that is unknown if any part is."""
    parts = list(costs)
    return None if None in parts else round(sum(cost or 0.0 for cost in parts), 6)
