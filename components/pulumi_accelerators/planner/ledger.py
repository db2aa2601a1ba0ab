"""Counts pools against quota and reservations, and says which limit to raise when they do not fit."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pulumi_accelerators.intent.errors import Problem, refuse
from pulumi_accelerators.plan.limit import Limit, reservation_name
from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.plan.offer import UNLIMITED, Offer
from pulumi_accelerators.planner.demand import Demand
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.request import Request

Machines = Iterable[tuple[Offer, int]]


class Ledger:
    """The room that is left in each limit.

    A limit below what `deployed` has already does not block that plan, but leaves no room to add to it.
    """

    def __init__(self, limits: Sequence[Limit], deployed: Plan | None = None) -> None:
        self.limits = limits
        declared = {limit.key: index for index, limit in enumerate(limits) if limit.is_reservation}
        self._reservations = {reservation_name(key): index for key, index in declared.items()} | declared
        self._quotas = [index for index, limit in enumerate(limits) if not limit.is_reservation]
        self._charges: dict[object, dict[int, int]] = {}
        running = self.used(at_ceiling(deployed) if deployed else ())
        self.allowed = [max(limit.most, used) for limit, used in zip(limits, running, strict=True)]

    def charges(self, offer: Offer) -> dict[int, int]:
        """By the position of each limit that the offer counts against: what one machine counts."""
        shape, terms = offer.shape, offer.terms
        if (key := (shape.name, shape.gpu_count, terms.capacity, terms.reservation)) not in self._charges:
            spellings = (terms.reservation, reservation_name(terms.reservation)) if terms.reservation else ()
            own = [self._reservations[each] for each in spellings if each in self._reservations][:1]
            amounts = {index: self.limits[index].taken_by(offer) for index in (*self._quotas, *own)}
            self._charges[key] = {index: amount for index, amount in amounts.items() if amount}
        return self._charges[key]

    def used(self, pools: Machines) -> list[int]:
        used = [0] * len(self.limits)
        for offer, machines in pools if self.limits else ():
            for index, amount in self.charges(offer).items():
                used[index] += amount * machines
        return used

    def free(self, pools: Machines) -> list[int]:
        """By limit. It is negative where the pools pass it."""
        return [most - used for most, used in zip(self.allowed, self.used(pools), strict=True)]

    def room_for(self, offer: Offer, free: Sequence[int]) -> int:
        """How many more machines of the offer fit."""
        fitting = (max(free[index], 0) // amount for index, amount in self.charges(offer).items())
        return min(fitting, default=UNLIMITED)

    def take(self, offer: Offer, machines: int, free: list[int]) -> None:
        for index, amount in self.charges(offer).items():
            free[index] -= amount * machines

    def take_all(self, pools: Machines, free: list[int]) -> bool:
        """Takes the room for all of the pools, or for none if they do not all fit."""
        needed = Counter[int]()
        for offer, machines in pools:
            needed.update({index: amount * machines for index, amount in self.charges(offer).items()})
        if any(amount > free[index] for index, amount in needed.items()):
            return False
        for index, amount in needed.items():
            free[index] -= amount
        return True

    def has_quota(self, offer: Offer) -> bool:
        return any(not self.limits[index].is_reservation for index in self.charges(offer))


def at_ceiling(plan: Plan) -> Machines:
    return ((pool.offer, pool.max_count) for pool in plan.pools.values())


def drafted(drafts: Iterable[Draft], demands: Mapping[str, Demand]) -> Machines:
    return ((draft.offer, draft.size(demands)[1]) for draft in drafts)


def hold_limits(request: Request, ledger: Ledger, plan: Plan, *, deployed: bool) -> list[Problem]:
    """Refuses a plan that passes a limit. Returns a warning for one that only a deployed plan passes."""
    errors, warnings = list[Problem](), list[Problem]()
    for limit, allowed, used in zip(
        ledger.limits, ledger.allowed, ledger.used(at_ceiling(plan)), strict=True
    ):
        if used > allowed:
            ways = "ask for less, or set replan to a new value" if deployed else "or ask for less"
            errors += _passed(request, plan, limit, used, "needs", ways)
        elif used > limit.most:
            warnings += _passed(request, plan, limit, used, "has", "or set replan to a new value")
    refuse(errors)
    return warnings


def _passed(request: Request, plan: Plan, limit: Limit, used: int, verb: str, ways: str) -> Iterator[Problem]:
    said = f"allows {limit.most:,} {limit.subject}, and the plan {verb} {used:,} at max_replicas"
    if limit.key in request.ended_reservations:
        said = f"no longer has {limit.key}, and the plan {verb} {used:,} of its machines at max_replicas"
        yield Problem(("reservations",), f"{said}. Declare it again, {ways}")
        return
    if limit.is_reservation:
        field, stated = "reservations", limit.key in request.supply.reservations
        names = (name for name, each in plan.allocations() if limit.taken_by(plan.offer(each)))
        may_overflow = all(len(request.workloads[name].capacities) > 1 for name in names)
        overflow = "" if may_overflow else ", let a workload overflow with capacity: [reserved, on-demand]"
        advice = f"Reserve {used:,}{overflow}"
    else:
        own = request.supply.quota.get(limit.key, {})
        field, stated = "quota", not isinstance(own, Mapping) or not own.keys().isdisjoint(limit.capacities)
        offers = (pool.offer for pool in plan.pools.values() if pool.max_count and limit.taken_by(pool.offer))
        quotas = " and ".join(dict.fromkeys(map(request.market.quota_name, offers)))
        where = f" in {request.supply.region}" if request.supply.region else ""
        then = "here too" if stated else "refresh the catalog"
        advice = f"Raise {quotas}{where} to {used:,} in the console and then {then}, allow other hardware"
    if stated:
        yield Problem((field, limit.key, *limit.capacities[:1]), f"{said}. {advice}, {ways}")
    else:
        yield Problem(("catalog",), f"{field}.{limit.key} {said}. {advice}, {ways}")
