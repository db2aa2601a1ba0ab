"""Checks a node pool's new capacity against the project's zones, quota and reservations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pulumi_accelerators.intent.workload import Capacity
from pulumi_accelerators.planner.overlap import nodes_for_new_zones
from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.targets.account_check import Allowance, Check, Claim, Tally
from pulumi_accelerators.targets.account_reading import QuotaValue
from pulumi_accelerators.targets.gke.cloud.account_replies import ComputeReservation, Hardware, attaches_gpus
from pulumi_accelerators.targets.gke.cloud.gpu_quota import ALL_REGIONS, gpu_quota
from pulumi_accelerators.targets.gke.cloud.inputs import PoolInputs
from pulumi_accelerators.targets.gke.fields import region_of
from pulumi_accelerators.targets.gke.planning import shipped
from pulumi_accelerators.targets.gke.reservations import ReservationId

if TYPE_CHECKING:
    from pulumi_accelerators.targets.gke.cloud.account import Project

_MACHINES = (
    "cluster",
    "machine_type",
    "accelerator_type",
    "accelerator_count",
    "spot",
    "flex_start",
    "reservation",
)
"""The inputs that say which machines a pool takes, and from where."""


def _tally(_: Call) -> Tally:
    return Tally("Google Cloud")


def check_capacity(call: Call, old: PoolInputs | None, new: PoolInputs) -> None:
    """Raises `IntentError` for what is certain to fail, and warns of what is likely to.

    While `call.unknown` names an input, the pool may be one that runs already, so nothing is refused.
    """
    if call.offline or not call.unknown.isdisjoint({*_MACHINES, "zones", "node_count", "max_node_count"}):
        return
    tally = call.shared(_tally)
    if old:
        _note_deployed(call, tally, old)
    # The engine checks every replacement a second time, with no old inputs.
    kept = old if old and all(getattr(old, name) == getattr(new, name) for name in _MACHINES) else None
    new_zones = [zone for zone in new.zones if not (kept and zone in kept.zones)]
    grows = new.node_count > (kept.node_count if kept else 0) or _ceiling(new) > (
        _ceiling(kept) if kept else 0
    )
    if not (grows or (kept and new_zones)):
        return
    from pulumi_accelerators.targets.gke.cloud.account import Project

    check = Check(call, tally)
    added = 0 if call.unknown else max(new.node_count - (kept.node_count if kept else 0), 0)
    if kept and new_zones:
        added = max(added, nodes_for_new_zones(kept.node_count, len(kept.zones), len(new_zones)))
    growth = _Growth(check, Project(call, tally.readings, _project_id(new)), new, added, not call.unknown)
    with check.part():
        growth.check_zones(new_zones)
    if new.reservation:
        with check.part():
            growth.check_reservation(new.reservation, new_zones)
    elif new.accelerator_type and (grows or added):
        # A reservation has drawn on the quota already, when it was made.
        with check.part():
            growth.check_regional_quota(new.accelerator_type)
        with check.part():
            growth.check_global_quota()
    check.finish()


def _ceiling(pool: PoolInputs) -> int:
    return max(pool.node_count, pool.max_node_count or 0)


def _project_id(pool: PoolInputs) -> str:
    return pool.cluster.split("/")[1]


def _capacity(pool: PoolInputs) -> Capacity:
    """Flex-start machines count against the quota of spot ones."""
    return Capacity.SPOT if pool.spot or pool.flex_start else Capacity.ON_DEMAND


def _quota_key(pool: PoolInputs, capacity: Capacity) -> tuple[object, ...]:
    return _project_id(pool), region_of(pool.zones[0]), pool.accelerator_type, capacity


def _reservation_key(pool: PoolInputs) -> tuple[object, ...]:
    """All spellings and blocks of one reservation draw on the same machines."""
    id = ReservationId.of(pool.reservation or "", _project_id(pool))
    return id.project, id.name, pool.zones


def _note_deployed(call: Call, tally: Tally, pool: PoolInputs) -> None:
    if pool.reservation:
        tally.note_deployed(call.urn, _reservation_key(pool), pool.node_count)
    elif pool.accelerator_type:
        for key in (_quota_key(pool, _capacity(pool)), (_project_id(pool), ALL_REGIONS)):
            tally.note_deployed(call.urn, key, pool.node_count * pool.accelerator_count)


@dataclass(frozen=True)
class _Growth:
    """A pool that asks for new capacity."""

    check: Check
    project: "Project"
    pool: PoolInputs
    added_nodes: int
    may_refuse: bool

    def check_zones(self, zones: Sequence[str]) -> None:
        from pulumi_accelerators.targets.gke.cloud.account import named

        pool, certain = self.pool, self.may_refuse and not self.pool.fallbacks
        # Custom machine types are in no listing.
        if zones and "custom" not in pool.machine_type:
            listed = self.project.machine_types(named(pool.machine_type))
            self._check_listing(listed, zones, pool.machine_type, 1, certain)
        if zones and pool.accelerator_type and attaches_gpus(pool.machine_type):
            listed = self.project.accelerator_types(named(pool.accelerator_type))
            what = f"machine with {pool.accelerator_count} {pool.accelerator_type}"
            self._check_listing(listed, zones, what, pool.accelerator_count, certain)

    def _check_listing(
        self,
        listed: Mapping[str, Sequence[Hardware] | None],
        zones: Sequence[str],
        what: str,
        cards: int,
        certain: bool,
    ) -> None:
        having = sorted(zone for zone, each in listed.items() if any(one.holds(cards) for one in each or ()))
        if unknown := [zone for zone in zones if listed.get(zone) is None]:
            message = f"Compute Engine does not say what {', '.join(unknown)} has. Check that the zone exists"
            self.check.report("zones", message, certain=False)
        if lacking := [zone for zone in zones if zone not in having and zone not in unknown]:
            near = [zone for zone in having if region_of(zone) == region_of(lacking[0])]
            places = near or sorted(set(map(region_of, having)))
            advice = f"It is in {', '.join(places)}" if places else "No zone of the project has it"
            self.check.report(
                "zones", f"there is no {what} in {', '.join(lacking)}. {advice}", certain=certain
            )

    def check_regional_quota(self, accelerator_type: str) -> None:
        region = region_of(self.pool.zones[0])
        if quota := gpu_quota(self.project, region, accelerator_type, _capacity(self.pool)):
            key, title = _quota_key(self.pool, quota.capacity), f"the quota {quota.name} in {region}"
            self._claim_gpus(key, title, quota.value, quota.is_sure and not self.pool.fallbacks)
            if quota.unread:
                raise quota.unread

    def check_global_quota(self) -> None:
        if value := self.project.global_quotas().get(ALL_REGIONS):
            # Google does not say whether it covers preemptible GPUs.
            is_firm = _capacity(self.pool) is Capacity.ON_DEMAND and not self.pool.fallbacks
            self._claim_gpus((self.project.id, ALL_REGIONS), f"the quota {ALL_REGIONS}", value, is_firm)

    def _claim_gpus(self, key: tuple[object, ...], title: str, value: QuotaValue, is_firm: bool) -> None:
        if value.limit is not None:
            # Google does not say how much quota a part of a GPU takes.
            is_whole = all(row.gpu_fraction == 1 for row in shipped.rows_of(self.pool.machine_type))
            claim = self._claim(self.pool.accelerator_count, is_firm and is_whole)
            allowance = Allowance(key=key, title=title, unit="GPU", limit=value.limit, usage=value.usage)
            self.check.claim("node_count", allowance, claim)

    def _claim(self, per_node: int, is_firm: bool) -> Claim:
        return Claim(
            guarantee=self.pool.node_count * per_node,
            ceiling=_ceiling(self.pool) * per_node,
            added=self.added_nodes * per_node,
            is_firm=is_firm and self.may_refuse,
        )

    def check_reservation(self, path: str, new_zones: Sequence[str]) -> None:
        from pulumi_accelerators.targets.gke.cloud.account import Project, named

        id = ReservationId.of(path)
        owner = Project(self.project.call, self.project.readings, id.project or self.project.id)
        listed, title = owner.reservations(named(id.name)), f"the reservation {id.name}"
        found = {zone: each[0] for zone, each in listed.items() if each}
        ours = [found[zone] for zone in self.pool.zones if zone in found]
        if not found:
            message = f"{title} was not found in project {owner.id}. It must exist before the pool's nodes do"
            self.check.report("reservation", message, certain=False)
        elif lacking := [zone for zone in new_zones if zone not in found and listed.get(zone) is not None]:
            message = f"{title} is in {', '.join(sorted(found))}, and not in {', '.join(lacking)}"
            self.check.report("reservation", message, certain=self.may_refuse)
        if len(ours) < len(self.pool.zones):
            return
        for reservation in ours:
            self._check_machines(title, reservation)
        allowance = Allowance(
            key=_reservation_key(self.pool),
            title=title,
            unit="machine",
            limit=sum(each.specific_reservation.count for each in ours),
            usage=sum(each.specific_reservation.in_use_count for each in ours),
        )
        self.check.claim("node_count", allowance, self._claim(1, all(each.is_ready for each in ours)))

    def _check_machines(self, title: str, reservation: ComputeReservation) -> None:
        pool, held = self.pool, reservation.specific_reservation.instance_properties
        gpus = (pool.accelerator_type, pool.accelerator_count) if pool.accelerator_type else None
        if held and held.machine != pool.machine_type:
            message = f"{title} holds {held.machine}, and not {pool.machine_type}"
            self.check.report("reservation", message, certain=self.may_refuse)
        elif held and attaches_gpus(pool.machine_type) and held.gpus != gpus:
            message = f"{title} holds machines with {_in_words(held.gpus)}, and not with {_in_words(gpus)}"
            self.check.report("reservation", message, certain=self.may_refuse)
        if not reservation.is_ready:
            self.check.report("reservation", f"{title} has the status {reservation.status}", certain=False)
        if not reservation.specific_reservation_required:
            message = f"{title} is open to any matching machine, so a pool that names it is likely to fail"
            self.check.report("reservation", message, certain=False)


def _in_words(gpus: tuple[str, int] | None) -> str:
    return f"{gpus[1]} {gpus[0]}" if gpus else "no GPUs"
