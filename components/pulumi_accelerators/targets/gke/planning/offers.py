"""GKE's offers. Each is a machine, a way to partition or share its GPUs, and a number of slots per node."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from pydantic import JsonValue

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.gke import GkeMachine
from pulumi_accelerators.intent.errors import Problem, choices
from pulumi_accelerators.intent.model import fold, parse
from pulumi_accelerators.intent.supply import Reservation, Supply
from pulumi_accelerators.intent.workload import Capacity, ComputeType, Isolation, Sharing, Workload
from pulumi_accelerators.plan.offer import Offer, Shape, Slot, Terms
from pulumi_accelerators.planner.market import RegionalMarket
from pulumi_accelerators.targets.gke.args import USUAL_DISK_GB, GkeArgs
from pulumi_accelerators.targets.gke.fields import is_zone, region_of
from pulumi_accelerators.targets.gke.planning import allocatable, machines, quota, shipped
from pulumi_accelerators.targets.gke.planning.details import GkeDetails
from pulumi_accelerators.targets.gke.reservations import ReservationId

if TYPE_CHECKING:
    from pulumi_accelerators.targets.gke.planning.divisions import Requirements


@dataclass(frozen=True)
class Provisioning:
    """How machines are bought and networked. Workloads that differ in this never share a pool."""

    capacity: Capacity = Capacity.ON_DEMAND
    reservation: str | None = None
    gpu_direct: bool = False

    @property
    def bought_as(self) -> Capacity:
        return Capacity.RESERVED if self.reservation else self.capacity


class GkeMarket(RegionalMarket):
    has_standby = True

    def __init__(
        self, options: Mapping[str, JsonValue], catalog: Catalog, supply: Supply | None = None
    ) -> None:
        self._args = parse(GkeArgs, options)
        self._catalog, self._machines = catalog, catalog.table(GkeMachine)
        self._refusals: dict[object, list[Problem]] = {}
        self._node = functools.cache(self._uncached_node)
        super().__init__(GkeMachine, catalog, supply or Supply())

    def refusals(self, workload: Workload) -> Sequence[Problem]:
        w = workload
        key = (
            w.compute_type,
            w.accelerators,
            w.pin,
            w.gpu_direct,
            w.capacities,
            bool(w.reservation),
            w.ceiling == 0 and not w.has_load,
        )
        if key not in self._refusals:
            self._refusals[key] = machines.refusals(workload, self._catalog)
        return self._refusals[key]

    def offers(self, workloads: Sequence[Workload]) -> Sequence[Offer]:
        # Imported here, because a preview that places nothing does not need NumPy.
        from pulumi_accelerators.targets.gke.planning.divisions import Requirements

        groups: dict[tuple[Provisioning, bool], list[Workload]] = defaultdict(list)
        for w in workloads:
            ways = [
                Provisioning(each, None, w.gpu_direct)
                for each in w.capacities
                if each is not Capacity.RESERVED
            ]
            ways += [
                Provisioning(Capacity.ON_DEMAND, name, w.gpu_direct) for name in self.reservations_for(w)
            ]
            for provisioning in ways:
                groups[provisioning, w.compute_type is ComputeType.GPU].append(w)
        offers: list[Offer] = []
        for (provisioning, on_gpus), group in sorted(groups.items(), key=lambda item: repr(item[0])):
            offers += self._group_offers(provisioning, on_gpus, Requirements(group, self._catalog))
        return list(dict.fromkeys(offers))

    def offers_to(self, tenant: str | None, workloads: Sequence[Workload]) -> Sequence[Offer]:
        offers = self.offers(workloads)
        if not (disk := self._own_disk_types.get(tenant) or self._supply.disk_type):
            return offers
        booting = {name for name, machine in self._machines.items() if disk in _boot_disks(machine)}
        return [offer for offer in offers if offer.shape.name in booting] or offers

    @functools.cached_property
    def _own_disk_types(self) -> dict[str | None, str | None]:
        return {tenant.key: tenant.disk_type for tenant in self._supply.tenants.values()}

    def _group_offers(
        self, provisioning: Provisioning, on_gpus: bool, requirements: "Requirements"
    ) -> Iterator[Offer]:
        declared = self.reservations.get(provisioning.reservation or "")
        for name in [declared.machine] if declared else self._machines:
            machine = self._machines[name]
            if machine.unsupported or bool(machine.gpu) != on_gpus:
                continue
            if provisioning.gpu_direct and not machine.gpu_direct:
                continue
            if machines.capacity_word(provisioning.bought_as) in machine.capacity:
                yield from self._machine_offers(name, machine, provisioning, requirements)
            elif other := next((c for c in Capacity if c in machine.capacity), None):
                # This offer is not of the group's capacity type. It lets the planner's error suggest another.
                yield self.offer(name, Provisioning(other, None, provisioning.gpu_direct), slots=1)

    def may_spread(self, workload: Workload) -> bool:
        return not workload.gpu_direct

    def as_fallback(self, planned: Offer, other: Offer) -> Offer | None:
        """A Pod's spec has to suit both: its image, its sidecars and networks, and its count of GPUs."""
        ours, theirs = GkeDetails.of(planned), GkeDetails.of(other)
        alike = (ours.arm, ours.gpu_direct, ours.node_networks) == (
            theirs.arm,
            theirs.gpu_direct,
            theirs.node_networks,
        )
        as_many = not planned.shape.gpu_direct or planned.shape.gpu_count == other.shape.gpu_count
        return other if alike and as_many else None

    def disk_gb(self, offer: Offer, checkpoint_bytes: int) -> int | None:
        """Each Pod downloads a copy of its own."""
        size = allocatable.boot_disk_gb(checkpoint_bytes * offer.shape.slots[0].count)
        return size if size > USUAL_DISK_GB else None

    def quota_name(self, offer: Offer) -> str:
        return quota.quota_name(GkeDetails.of(offer).accelerator_type or "", offer.terms.bought_as)

    def _counted(self, key: str) -> tuple[str | None, tuple[str, ...]]:
        if separate := next(
            (kind for own, kind in quota.SEPARATE_KEYS.items() if fold(own) == fold(key)), None
        ):
            names = tuple(name for name, each in self._machines.items() if each.accelerator_type == separate)
            return self._machines[names[0]].gpu, names
        sold = dict.fromkeys(machine.gpu for machine in self._machines.values() if machine.gpu)
        found = sorted(self._catalog.gpus_called(key) & sold.keys())
        if not found:
            raise ValueError(
                f"{key!r} is not a GPU that GKE sells. {choices(key, [*sold, *quota.SEPARATE_KEYS])}"
            )
        if len(found) > 1:
            raise ValueError(
                f"{' and '.join(found)} each have a quota of their own. Write one or both of those"
            )
        return found[0], ()

    def _reservations(self) -> Iterator[tuple[str, Reservation]]:
        """Leaves out an entry of the catalog file that is declared under another spelling too."""
        supply, declared = self._supply, dict(super()._reservations())
        kept, by_name = set[str](), defaultdict[str, list[ReservationId]](list)
        for key in sorted(declared, key=lambda key: key not in supply.reservations):
            id = ReservationId.of(key, zone=declared[key].zone or supply.zone)
            if key in supply.reservations or not any(map(id.may_overlap, by_name[id.name])):
                kept.add(key)
                by_name[id.name].append(id)
        return ((key, reservation) for key, reservation in declared.items() if key in kept)

    def _reserved_row(self, name: str, reservation: Reservation) -> str:
        supply, zone, stated = self._supply, reservation.zone, reservation.machine
        if zone is None and len(supply.zones) > 1:
            raise ValueError("needs its zone, since the component has several")
        if zone and not (is_zone(zone) and supply.region in (None, region_of(zone))):
            raise ValueError(f"{zone!r} is not a zone of {supply.region or 'a region'}")
        rows = [row for row, each in self._machines.items() if stated in (row.lower(), each.machine_type)]
        if not rows:
            raise ValueError(f"{stated!r} is not in GKE's catalog. {choices(stated, self._machines)}")
        if len(rows) > 1 and stated not in rows:
            raise ValueError(f"{stated} takes several kinds of GPU. Write one of {', '.join(rows)}")
        row = stated if stated in rows else rows[0]
        if "reservation" not in self._machines[row].capacity:
            raise ValueError(f"{row} cannot be reserved. Allowed: {', '.join(self._machines[row].capacity)}")
        return row

    def warnings(self, workload: Workload, offer: Offer, slot: Slot) -> Sequence[Problem]:
        found = {}
        if workload.gpu_direct and workload.gpus and workload.gpus < slot.gpus:
            found["gpus"] = f"a GPUDirect replica takes the whole node, so it gets {slot.gpus} GPUs"
        if workload.reservation and not (workload.reservation in self.reservations or workload.pin.machine):
            found["reservation"] = (
                f"a reservation holds one machine type, and the plan chose {offer.shape.machine}. "
                "Declare it in reservations, or write the reserved type as pin.machine"
            )
        if offer.terms.capacity is Capacity.FLEX_START and (workload.replicas or workload.load):
            found["capacity"] = "flex-start nodes are not held ready: they start once Pods wait for them"
        return [Problem((field,), message) for field, message in found.items()]

    def offer(
        self,
        name: str,
        provisioning: Provisioning,
        slots: int,
        profile: str | None = None,
        sharing: Sharing | None = None,
        clients: int | None = None,
    ) -> Offer:
        machine = self._machines[name]
        available, devices, details = self._node(name, profile, provisioning.gpu_direct)
        slot = Slot(count=slots, millicpus=available.millicpus // slots, memory=available.memory // slots)
        layout: tuple[str, ...] = ()
        if devices:
            layout = (profile,) * (devices.count // machine.gpu_count) if profile else ()
            slot = replace(
                slot,
                partition=profile,
                gpus=devices.count // slots if devices.share == 1 and not (profile or sharing) else 0,
                gpu_memory=devices.memory // (clients or 1),
                gpu_share=devices.share / (clients or 1),
                # A vGPU has memory of its own, but is neither a MIG slice nor a whole GPU.
                isolation=machines.ISOLATION[sharing] if machine.gpu_fraction == 1 else Isolation.PROCESS,
            )
        shape = Shape(
            name=name,
            machine=machine.machine_type,
            slots=(slot,),
            details=details,
            gpu=machine.gpu,
            gpu_count=machine.gpu_count,
            layout=layout,
            sharing=sharing,
            clients=clients,
            gpu_direct=provisioning.gpu_direct,
            # These offers are used only on request: Arm needs its own images, and a MIG profile with a suffix
            # adds or removes media engines.
            pinned_only=machine.arm or not (profile or "gb").endswith("gb"),
        )
        terms = Terms(
            capacity=provisioning.capacity,
            reservation=provisioning.reservation,
            price=self.region.price(name, provisioning.bought_as),
            max_machines=machine.max_nodes,
        )
        return Offer(shape, terms)

    def _uncached_node(
        self, name: str, profile: str | None, gpu_direct: bool
    ) -> tuple[allocatable.NodeResources, machines.Devices | None, GkeDetails]:
        """What the many offers of one machine and MIG profile have in common."""
        machine = self._machines[name]
        devices = self.devices(machine, profile) if machine.gpu else None
        return self.room(machine), devices, _details(machine, gpu_direct)

    def room(self, machine: GkeMachine) -> allocatable.NodeResources:
        """Returns the resources that one node has for replicas, after system reservations and DaemonSets."""
        return allocatable.available_to_replicas(machine, self._args.max_pods_per_node, self._args.daemonsets)

    def devices(self, machine: GkeMachine, profile: str | None) -> machines.Devices:
        return machines.devices(machine, profile, self._catalog)

    def _machine_offers(
        self, name: str, machine: GkeMachine, provisioning: Provisioning, requirements: "Requirements"
    ) -> Iterator[Offer]:
        room, gpu_direct = self.room(machine), provisioning.gpu_direct
        for division in requirements.divisions(machine, room, gpu_direct=gpu_direct):
            offer = self.offer(name, provisioning, *division)
            yield (
                replace(offer, shape=replace(offer.shape, pinned_only=False))
                if machine.arm and machine.gpu in requirements.named_gpus
                else offer
            )


def _boot_disks(machine: GkeMachine) -> tuple[str, ...]:
    return (machine.boot_disk, *(machine.boot_disks or shipped.boot_disks(machine.machine_type)))


def _details(machine: GkeMachine, gpu_direct: bool) -> GkeDetails:
    boot_disks, min_versions = _own_facts(machine.machine_type, machine.boot_disks, machine.min_versions)
    return GkeDetails(
        disk_type=machine.boot_disk,
        boot_disks=boot_disks,
        min_versions=min_versions,
        accelerator_type=machine.accelerator_type,
        driver=("latest" if gpu_direct else machine.driver) if machine.gpu else None,
        arm=machine.arm,
        gpu_direct=machine.gpu_direct if gpu_direct else None,
        node_networks=(gpu_direct and machine.node_networks) or 0,
    )


@functools.cache
def _own_facts(
    machine_type: str, boot_disks: tuple[str, ...], min_versions: tuple[str, ...]
) -> tuple[tuple[str, ...] | None, tuple[str, ...] | None]:
    """Leaves out what the shipped catalog says too, so that a later release can correct it."""
    return (
        None if boot_disks in ((), shipped.boot_disks(machine_type)) else boot_disks,
        None if min_versions == shipped.min_versions(machine_type) else min_versions,
    )
