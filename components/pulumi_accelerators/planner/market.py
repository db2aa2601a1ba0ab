"""What the planner asks of a target."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import ClassVar, TypeVar

from pydantic import JsonValue

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.entry import Entry, Price
from pulumi_accelerators.catalog.regions import Region
from pulumi_accelerators.intent.errors import Place, Problem, refuse
from pulumi_accelerators.intent.supply import Quota, Reservation, Supply
from pulumi_accelerators.intent.workload import Capacity, Workload
from pulumi_accelerators.plan.limit import Limit
from pulumi_accelerators.plan.offer import Offer, Shape, Slot

T = TypeVar("T")


class Market(ABC):
    """One target's offers, at the catalog's prices or the user's own."""

    has_standby: ClassVar[bool] = False
    """Whether a pool's fallbacks can wait at zero machines for an autoscaler."""
    region: Region | None = None
    reservations: Mapping[str, Reservation] = {}
    """Those that are declared, each with the catalog's row as its `machine`."""
    limits: Sequence[Limit] = ()

    @abstractmethod
    def refusals(self, workload: Workload) -> Sequence[Problem]:
        """What this target can never do for the workload.

        Each problem's place is relative to the workload.
        """

    @abstractmethod
    def offers(self, workloads: Sequence[Workload]) -> Sequence[Offer]:
        """Every offer that a cheapest plan for these workloads could use, and for a workload that fits
        none, the nearest ones. None of the workloads has refusals, and their order does not matter.

        They have no zones yet, and the region may not sell them. `planner.availability` adds both facts.
        """

    @abstractmethod
    def price(self, offer: Offer) -> Price | None:
        """Today's price of a deployed offer."""

    @abstractmethod
    def warnings(self, workload: Workload, offer: Offer, slot: Slot) -> Sequence[Problem]:
        """What the user should know of this allocation, such as a need that is met by something stronger."""

    def offers_to(self, tenant: str | None, workloads: Sequence[Workload]) -> Sequence[Offer]:
        """Those of `offers` that suit the tenant to which the workloads belong."""
        return self.offers(workloads)

    def suits(self, tenant: str | None, offer: Offer) -> bool:
        """Whether a machine can have the settings that set the tenant apart."""
        return True

    def may_spread(self, workload: Workload) -> bool:
        """Whether the workload's replicas can serve from several pools at once."""
        return False

    def as_fallback(self, planned: Offer, other: Offer) -> Offer | None:
        """`other` as it would stand in for a pool of `planned`, or None if it cannot."""
        return other

    def for_runtime(self, shape: Shape, runtime: str) -> Shape:
        """The shape with the software for images that need `runtime`."""
        return shape

    def has_runtime(self, offer: Offer, runtime: str) -> bool:
        """Whether a deployed offer's software suits images that need `runtime`."""
        return True

    def disk_gb(self, offer: Offer, checkpoint_bytes: int) -> int | None:
        """The boot disk on which each slot can hold such a checkpoint. None if the usual one will do."""
        return None

    def quota_name(self, offer: Offer) -> str:
        """What the cloud's console calls the quota that the offer counts against."""
        raise NotImplementedError


MarketFactory = Callable[[Mapping[str, JsonValue], Catalog, Supply], Market]


class NoMarket(Market):
    """That of a target that buys nothing."""

    def __init__(self, *_: object) -> None:
        pass

    def refusals(self, workload: Workload) -> Sequence[Problem]:
        return ()

    def offers(self, workloads: Sequence[Workload]) -> Sequence[Offer]:
        return ()

    def price(self, offer: Offer) -> Price | None:
        return None

    def warnings(self, workload: Workload, offer: Offer, slot: Slot) -> Sequence[Problem]:
        return ()


class RegionalMarket(Market):
    """A market with regions, quota and reservations. The arguments win over the user's catalog file."""

    region: Region

    def __init__(self, entry: type[Entry], catalog: Catalog, supply: Supply) -> None:
        self.region, self._supply = Region(catalog, entry, supply.region), supply
        self._problems: list[Problem] = []
        self.reservations = dict(self._reservations())
        refuse(self._problems)

    @abstractmethod
    def _counted(self, key: str) -> tuple[str | None, tuple[str, ...]]:
        """`Limit.gpu` and `Limit.machines` for a key of `quota`. Raises `ValueError` for an unknown one."""

    @abstractmethod
    def _reserved_row(self, name: str, reservation: Reservation) -> str:
        """The catalog's row of a reservation's machines. Raises `ValueError` if they cannot be used."""

    def price(self, offer: Offer) -> Price | None:
        known = offer.shape.name in self.region.catalog.table(self.region.entry)
        return self.region.price(offer.shape.name, offer.terms.bought_as) or (
            None if known else offer.terms.price
        )

    def reservations_for(self, workload: Workload) -> list[str]:
        """The names of the reservations that the workload may use."""
        if Capacity.RESERVED not in workload.capacities:
            return []
        return [workload.reservation] if workload.reservation else list(self.reservations)

    @cached_property
    def limits(self) -> Sequence[Limit]:  # type: ignore[override]
        found = [Limit(key=name, most=r.count, is_reservation=True) for name, r in self.reservations.items()]
        stated: dict[tuple[str | None, tuple[str, ...]], tuple[str, Quota]] = {}
        for (key, place), quota in self._entries("quota", self._supply.quota, self.region.account.quota):
            try:
                gpu, machines = counted = self._counted(key)
                if counted in stated and place[0] == "quota":
                    raise ValueError(f"is the same as {stated[counted][0]}. Keep one")
            except ValueError as error:
                self._problems.append(Problem(place, str(error)))
                continue
            limits = list(_by_capacity(quota))
            if place[0] == "quota":
                stated[counted] = key, quota
            else:
                limits = _left_to_the_file(
                    limits, [stated[e][1] for e in (counted, (gpu, ())) if e in stated]
                )
            found += [
                Limit(key=key, most=most, gpu=gpu, machines=machines, capacities=capacities)
                for capacities, most in limits
            ]
        refuse(self._problems)
        return sorted(found, key=lambda limit: (limit.is_reservation, limit.key, limit.capacities))

    def _reservations(self) -> Iterator[tuple[str, Reservation]]:
        stated, found = self._supply.reservations, self.region.account.reservations
        others = {name: found[name] for name in found.keys() - stated.keys()}
        for (name, place), reservation in sorted(self._entries("reservations", stated, others)):
            try:
                yield name, reservation.model_copy(update={"machine": self._reserved_row(name, reservation)})
            except ValueError as error:
                self._problems.append(Problem(place, str(error)))

    def _entries(
        self, field: str, stated: Mapping[str, T], in_account: Mapping[str, T]
    ) -> Iterator[tuple[tuple[str, Place], T]]:
        """Each entry with its key and its place: first the argument's, and then the catalog file's."""
        in_file = ("catalog", self.region.entry.regions_table(), self.region.name or "")
        for entries, parents in ((stated, ()), (in_account, in_file)):
            yield from (((key, (*parents, field, key)), entries[key]) for key in sorted(entries))


def _by_capacity(quota: Quota) -> Iterator[tuple[tuple[Capacity, ...], int]]:
    if not isinstance(quota, Mapping):
        yield (), quota
        return
    for capacity, most in quota.items():
        # Flex-start machines count against the quota of spot ones, unless they are given their own.
        shared = capacity is Capacity.SPOT and Capacity.FLEX_START not in quota
        yield (capacity, Capacity.FLEX_START) if shared else (capacity,), most


def _left_to_the_file(
    limits: Sequence[tuple[tuple[Capacity, ...], int]], arguments: Sequence[Quota]
) -> list[tuple[tuple[Capacity, ...], int]]:
    """A catalog file's limits, for the capacity types that the component's own `quota` does not name.

    They leave out reserved machines, which drew on the account's quota when they were reserved.
    """
    named = {each for quota in arguments for types, _ in _by_capacity(quota) for each in types or Capacity}
    unreserved = (Capacity.ON_DEMAND, Capacity.SPOT, Capacity.FLEX_START)
    left = [
        (tuple(each for each in types or unreserved if each not in named), most) for types, most in limits
    ]
    return [(types, most) for types, most in left if types]
