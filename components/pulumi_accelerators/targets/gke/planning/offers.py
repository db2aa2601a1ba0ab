"""GKE's offers. Each is a machine, a way to partition or share its GPUs, and a number of slots per node."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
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
from pulumi_accelerators.targets.gke.planning.machines import MIN_CLIENTS, max_clients
from pulumi_accelerators.targets.gke.reservations import ReservationId

_ISOLATION = {None: Isolation.HARDWARE, Sharing.MPS: Isolation.PROCESS, Sharing.TIME_SHARING: Isolation.NONE}
_UNBOUNDED = 2**40


@dataclass(frozen=True)
class Provisioning:
    """How machines are bought and networked. Workloads that differ in this never share a pool."""

    capacity: Capacity = Capacity.ON_DEMAND
    reservation: str | None = None
    gpu_direct: bool = False

    @property
    def bought_as(self) -> Capacity:
        return Capacity.RESERVED if self.reservation else self.capacity


@dataclass(frozen=True)
class Devices:
    """The GPUs or MIG slices of one node, before any sharing."""

    count: int
    memory: int
    share: Fraction


class _Requirements:
    """Workloads' requirements as arrays, so that ten thousand workloads take little more time than ten."""

    def __init__(self, workloads: Sequence[Workload], catalog: Catalog) -> None:
        rows = {
            (
                w.millicpus,
                w.memory,
                w.whole_gpus,
                w.gpu_memory or 1,
                w.gpu_share or Fraction(1, _UNBOUNDED),
                w.isolation.strength,
            )
            for w in workloads
        }
        millicpus, memory, gpus, gpu_memory, self._shares, strength = zip(*rows, strict=True)
        self.millicpus, self.memory, self.gpus, self.gpu_memory, self.strength = (
            np.array(column, dtype=np.int64) for column in (millicpus, memory, gpus, gpu_memory, strength)
        )
        self._by_share: dict[Fraction, np.ndarray] = {}
        pins = {workload.pin for workload in workloads}
        self.pinned_profiles = {p for pin in pins for p in (pin.partition, *(pin.layout or ())) if p}
        self.pinned_clients = {pin.clients for pin in pins if pin.clients}
        self.pins_sharing = any(pin.sharing for pin in pins)
        spellings = {name for workload in workloads for name in workload.accelerators}
        self.named_gpus = {gpu for name in spellings for gpu in catalog.gpus_called(name)}

    def per_host(self, available: allocatable.NodeResources) -> np.ndarray:
        replicas = np.minimum(available.millicpus // self.millicpus, available.memory // self.memory)
        return np.asarray(np.minimum(replicas, available.pods))

    def per_device(self, devices: Devices) -> np.ndarray:
        if devices.share not in self._by_share:
            # This uses Python's integers, since the parts of an exact fraction can pass 64 bits.
            numerator, denominator = devices.share.as_integer_ratio()
            self._by_share[devices.share] = np.array(
                [
                    min(numerator * s.denominator // (denominator * s.numerator), _UNBOUNDED)
                    for s in self._shares
                ]
            )
        return np.asarray(np.minimum(devices.memory // self.gpu_memory, self._by_share[devices.share]))


class GkeMarket(RegionalMarket):
    has_standby = True

    def __init__(
        self, options: Mapping[str, JsonValue], catalog: Catalog, supply: Supply | None = None
    ) -> None:
        self._args = parse(GkeArgs, options)
        self._catalog, self._machines = catalog, catalog.table(GkeMachine)
        self._refusals: dict[object, list[Problem]] = {}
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
            offers += self._group_offers(provisioning, on_gpus, _Requirements(group, self._catalog))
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
        self, provisioning: Provisioning, on_gpus: bool, requirements: _Requirements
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
        kept: dict[str, ReservationId] = {}
        for key in sorted(declared, key=lambda key: key not in supply.reservations):
            id = ReservationId.of(key, zone=declared[key].zone or supply.zone)
            if key in supply.reservations or not any(map(id.may_overlap, kept.values())):
                kept[key] = id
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
        available = self.room(machine)
        slot = Slot(count=slots, millicpus=available.millicpus // slots, memory=available.memory // slots)
        layout: tuple[str, ...] = ()
        if machine.gpu:
            devices = self.devices(machine, profile)
            layout = (profile,) * (devices.count // machine.gpu_count) if profile else ()
            slot = replace(
                slot,
                partition=profile,
                gpus=devices.count // slots if devices.share == 1 and not (profile or sharing) else 0,
                gpu_memory=devices.memory // (clients or 1),
                gpu_share=devices.share / (clients or 1),
                # A vGPU has memory of its own, but is neither a MIG slice nor a whole GPU.
                isolation=_ISOLATION[sharing] if machine.gpu_fraction == 1 else Isolation.PROCESS,
            )
        shape = Shape(
            name=name,
            machine=machine.machine_type,
            slots=(slot,),
            details=_details(machine, provisioning.gpu_direct),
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

    def room(self, machine: GkeMachine) -> allocatable.NodeResources:
        """Returns the resources that one node has for replicas, after system reservations and DaemonSets."""
        return allocatable.available_to_replicas(machine, self._args.max_pods_per_node, self._args.daemonsets)

    def devices(self, machine: GkeMachine, profile: str | None) -> Devices:
        gpu = self._catalog.gpus[machine.gpu or ""]
        if profile is None:
            return Devices(machine.gpu_count, int(gpu.usable * machine.gpu_fraction), machine.gpu_fraction)
        count = machine.gpu_count * gpu.mig[profile].max_count
        return Devices(count, gpu.slice_memory(profile), gpu.slice_share(profile))

    def _machine_offers(
        self, name: str, machine: GkeMachine, provisioning: Provisioning, requirements: _Requirements
    ) -> Iterator[Offer]:
        for division in self._divisions(machine, provisioning, requirements):
            offer = self.offer(name, provisioning, *division)
            yield (
                replace(offer, shape=replace(offer.shape, pinned_only=False))
                if machine.arm and machine.gpu in requirements.named_gpus
                else offer
            )

    def _divisions(
        self, machine: GkeMachine, provisioning: Provisioning, requirements: _Requirements
    ) -> Iterator[tuple[int, str | None, Sharing | None, int | None]]:
        """Yields each useful way to divide a node, as (slots, MIG profile, sharing strategy, clients).

        The best pool has as many slots as its most demanding workload allows, so only those counts are tried.
        A workload that fits no node counts as one slot, which is the machine's nearest offer.
        """
        per_host = np.maximum(requirements.per_host(self.room(machine)), 1)
        if provisioning.gpu_direct or not machine.gpu:
            yield from ((slots, None, None, None) for slots in ([1] if machine.gpu else _distinct(per_host)))
            return
        whole = np.clip(machine.gpu_count // np.maximum(requirements.gpus, 1), 1, per_host)
        yield from ((slots, None, None, None) for slots in _distinct(whole))
        if machine.gpu_fraction < 1:
            return
        for profile in (None, *machines.profiles(machine, self._catalog)):
            pinned = profile in requirements.pinned_profiles
            if profile and not (pinned or profile.endswith("gb")):
                continue
            devices = self.devices(machine, profile)
            per_device = requirements.per_device(devices)
            fits = (requirements.gpus == 0) & ((per_device > 0) | pinned)
            if profile:
                yield from (
                    (n, profile, None, None) for n in _distinct(np.minimum(per_host, devices.count)[fits])
                )
            for sharing in (Sharing.TIME_SHARING,) if profile else Sharing:
                client_limit = max_clients(machine.accelerator_type, sharing)
                accepts_sharing = (requirements.gpus == 0) & (
                    requirements.strength <= _ISOLATION[sharing].strength
                )
                counts = _distinct(
                    np.minimum(per_host, devices.count * np.clip(per_device, 1, client_limit))[
                        accepts_sharing
                    ]
                )
                yield from (
                    (n, profile, sharing, c)
                    for n, c in _sharing_options(counts, devices.count, client_limit, requirements)
                )


def _sharing_options(
    counts: Sequence[int], devices: int, client_limit: int, requirements: _Requirements
) -> list[tuple[int, int]]:
    """Returns pairs of slots per node and clients per device.

    The clients are the fewest that provide the slots, or else a number that a workload has pinned.
    """
    fewest = {
        (n, max(-(-n // devices), MIN_CLIENTS)) for n in counts if n > devices or requirements.pins_sharing
    }
    pinned = {
        (min(n, devices * c), c) for n in counts for c in requirements.pinned_clients if c <= client_limit
    }
    return sorted(fewest | pinned)


def _distinct(counts: np.ndarray) -> list[int]:
    return [int(count) for count in np.flatnonzero(np.bincount(counts))]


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
