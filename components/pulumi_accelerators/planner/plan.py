"""A plan and what it is made from. Both are kept in stack state, so both are a stored format."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from pulumi_accelerators.intent.errors import IntentError, Problem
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
    partitions: dict[str, str] = Field({}, description="By workload: the one that it already runs on.")


class Request(Model):
    workloads: Workloads
    max_hourly_cost: Dollars | None = None
    replan: Text | None = None
    adopt: dict[str, Adoption | None] = Field(
        {}, description="By cloud id. None if it does not exist (any more)."
    )
    keep_superseded: bool = Field(False, description="A workload that moves is kept on its old pool too.")
    options: dict[str, Any] = Field({}, description="The arguments that the market was made from.")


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
    need: str = ""
    """A digest of what the workload asked of a slot."""


class Earlier(Stored):
    """Where a workload lived before it was edited or removed."""

    need: str
    pool: str
    partition: str | None = None
    offer: Offer | None = None
    """How the pool was carved, if that has since changed in place."""
    until: int
    """The last revision that had it so."""


class Memory(Stored):
    """What a plan keeps in order to tell an edit from a revert. None of it is deployed."""

    prices: dict[str, float] = {}
    options: str = ""
    """A digest of the request's."""
    replan: str | None = None
    """As last stated."""
    replanned: str | None = None
    """The last value that was stated at all, so that taking it out and putting it back moves nothing."""
    before_replan: "Plan | None" = None
    """Kept until the next edit of a workload."""
    earlier: dict[str, tuple[Earlier, ...]] = {}
    """By workload, newest first."""
    retired: dict[str, Pool] = {}
    """The pools that only `earlier` names."""
    adopted: tuple[str, ...] = ()
    """The cloud's ids that have been taken in, so that each is taken in once."""


class Plan(Stored):
    format: int = FORMAT
    revision: int = 1
    """Rises whenever `pools` or `placements` change, so that the last step of a rollout runs again."""
    pools: dict[str, Pool] = {}
    """By stable id: lower-case letters, digits and hyphens, a letter first, at most 22 characters."""
    placements: dict[str, Placement] = {}
    """By workload."""
    memory: Memory = Field(default_factory=lambda: Memory())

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


def dump_plan(plan: Plan) -> dict[str, Any]:
    """Without nulls, which Pulumi drops. A default that is left out here can therefore never change."""
    return {"format": FORMAT, **plan.model_dump(mode="json", exclude_defaults=True, exclude_none=True)}


def load_plan(data: Mapping[str, Any]) -> Plan:
    found = data.get("format")
    if isinstance(found, int | float) and found > FORMAT:
        message = (
            f"the stack's plan has format {found:g}, and this release reads up to {FORMAT}. "
            "Upgrade pulumi-accelerators"
        )
        raise IntentError([Problem((), message)])
    try:
        return Plan.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise IntentError(
            [Problem(("plan", *first["loc"]), f"the stored plan is damaged: {first['msg']}")]
        ) from None
