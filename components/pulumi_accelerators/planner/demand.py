"""Demand: what one replica of a workload gets done on a slot, and so how many replicas it needs there."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.plan.need import Need
from pulumi_accelerators.plan.offer import Offer, Shape, Slot
from pulumi_accelerators.plan.sizing import Rating
from pulumi_accelerators.planner.fit import unmet

if TYPE_CHECKING:
    from pulumi_accelerators.planner.ratings import Ratings


def replicas_for(load: float, throughput: float) -> int:
    # The allowance keeps 0.3 / 0.1 from being rounded up to a fourth replica.
    return math.ceil(load / throughput * (1 - 1e-9))


@dataclass(frozen=True)
class Demand:
    need: Need
    """Which slots a replica can run on at all."""
    load: float
    max_load: float
    """In the workload's own unit where `is_in_work`, and otherwise in replicas."""
    min_replicas: int
    ratings: "Ratings | None" = None
    """For a workload with a model or a throughput by hardware. It runs only on slots that have a rating."""
    is_in_work: bool = False
    """True if the number of replicas depends on the slot."""

    @classmethod
    def of(cls, workload: Workload, tenant: str | None = None, ratings: "Ratings | None" = None) -> Self:
        need = Need.of(workload, tenant)
        if not workload.has_load:
            return cls(need, workload.replicas, workload.ceiling, workload.replicas, ratings)
        load = workload.load or 0
        max_load = load if workload.max_load is None else workload.max_load
        if ratings and not ratings.chosen:
            return cls(need, load, max_load, workload.replicas, ratings, is_in_work=True)
        if ratings and ratings.chosen:
            each = ratings.chosen.planned_throughput
        else:
            assert isinstance(workload.throughput, float)
            each = workload.throughput * (1 - (workload.headroom or 0))
        assert each
        return cls(need, load / each, max_load / each, workload.replicas, ratings)

    @property
    def is_idle(self) -> bool:
        """Whether it needs no replica until it scales up."""
        return not (self.load or self.min_replicas)

    @property
    def has_ceiling(self) -> bool:
        """Whether it can ever have a replica."""
        return bool(self.max_load or self.min_replicas)

    def rating(self, shape: Shape, slot: Slot) -> Rating | None:
        """None if the workload is not sized, or cannot run on the slot."""
        rating = self.ratings and self.ratings.on(shape.hardware_of(slot))
        return (
            rating if rating and rating.millicpus <= slot.millicpus and rating.memory <= slot.memory else None
        )

    def throughput(self, shape: Shape, partition: str | None) -> float:
        """What one replica does on a slot that meets `need`. It is 0 where the workload may not run."""
        return self.throughput_at(self.rating(shape, shape.slot(partition))) if self.ratings else 1

    def throughput_at(self, rating: Rating | None) -> float:
        if rating is None:
            return 0
        return (rating.planned_throughput or 0) if self.is_in_work else 1

    def is_met_by(self, offer: Offer, slot: Slot, catalog: Catalog) -> bool:
        has_rating = self.ratings is None or self.rating(offer.shape, slot) is not None
        return has_rating and not unmet(self.need, offer, slot, catalog)

    def replicas(self, throughput: float, *, ceiling: bool = False) -> int:
        """The replicas that carry the load, or its ceiling, when each does `throughput`."""
        return max(replicas_for(self.max_load if ceiling else self.load, throughput), self.min_replicas)

    def replicas_on(self, shape: Shape, partition: str | None, *, ceiling: bool = False) -> int:
        throughput = self.throughput(shape, partition) if self.is_in_work else 1
        return self.replicas(throughput, ceiling=ceiling)
