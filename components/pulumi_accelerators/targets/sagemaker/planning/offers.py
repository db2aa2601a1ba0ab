"""SageMaker's offers: each instance type with whole GPUs, and with every MIG layout that it supports."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial

from pydantic import JsonValue

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.sagemaker import SageMakerInstance
from pulumi_accelerators.intent.errors import Problem, choices
from pulumi_accelerators.intent.model import parse
from pulumi_accelerators.intent.supply import Reservation, Supply
from pulumi_accelerators.intent.workload import Capacity, ComputeType, Isolation, Workload
from pulumi_accelerators.plan.offer import Offer, Shape, Slot, Terms
from pulumi_accelerators.planner.market import RegionalMarket
from pulumi_accelerators.targets.sagemaker.args import RESERVATION, Planning
from pulumi_accelerators.targets.sagemaker.planning.details import SageMakerDetails
from pulumi_accelerators.targets.sagemaker.planning.drivers import ami_for, cuda_in
from pulumi_accelerators.targets.sagemaker.planning.layouts import Layout, maximal_layouts, misfit, profiles
from pulumi_accelerators.targets.sagemaker.planning.slots import (
    MIB,
    HostResources,
    split_equally,
    split_for_one_kind,
    split_unequally,
)

_MAX_CPU_SLOTS = 1000
_SOLD = {Capacity.ON_DEMAND, Capacity.RESERVED}


@dataclass(frozen=True)
class _Requirements:
    """The requirements of a workload that decide which offers are worth generating."""

    host: HostResources
    gpus: int
    gpu_memory: int
    gpu_share: Fraction | None
    partition: str | None
    layout: Layout | None
    cpu: bool

    @classmethod
    def of(cls, workload: Workload) -> "_Requirements":
        return cls(
            HostResources.needed_by(workload),
            workload.whole_gpus,
            workload.gpu_memory or 0,
            workload.gpu_share,
            workload.pin.partition,
            workload.pin.layout,
            workload.compute_type is ComputeType.CPU,
        )


def _hosts_fitting(partition: Slot, needs: Iterable[_Requirements]) -> set[HostResources]:
    """What the workloads that fit the partition need of the host."""
    return {
        need.host
        for need in needs
        if need.gpu_memory <= partition.gpu_memory
        and not (need.gpus or need.cpu)
        and need.partition in (None, partition.partition)
        and (not need.gpu_share or need.gpu_share <= (partition.gpu_share or 0))
    }


class SageMakerMarket(RegionalMarket):
    def __init__(
        self, options: Mapping[str, JsonValue], catalog: Catalog, supply: Supply | None = None
    ) -> None:
        self._args = parse(Planning, options)
        self._catalog = catalog
        self._rows = catalog.table(SageMakerInstance)
        super().__init__(SageMakerInstance, catalog, supply or Supply(region=self._args.region))

    def quota_name(self, offer: Offer) -> str:
        return f'"{offer.shape.machine} for endpoint usage"'

    def as_fallback(self, planned: Offer, other: Offer) -> Offer | None:
        """Where it can, a fallback has the planned layout, since only then can a running endpoint take it."""
        own, shape, row = planned.shape, other.shape, self._rows[other.shape.name]
        may_partition = row.partitioning_confirmed and self._args.region in row.partition_regions
        if bool(shape.gpu) != bool(own.gpu):
            return None
        # A layout that SageMaker refuses is no stock-out, and would keep the later choices from being tried.
        if shape.layout and not may_partition and shape.name != own.name:
            return None
        could_keep_layout = not own.layout or (shape.gpu == own.gpu and may_partition)
        return None if could_keep_layout and shape.layout != own.layout else other

    def for_runtime(self, shape: Shape, runtime: str) -> Shape:
        ami = ami_for(self._rows[shape.name], cuda_in(runtime))
        return replace(shape, details=SageMakerDetails(ami=ami)) if ami else shape

    def has_runtime(self, offer: Offer, runtime: str) -> bool:
        row, ami = self._rows.get(offer.shape.name), SageMakerDetails.of(offer).ami
        if row is None:
            return True
        driver = row.driver(ami)
        return driver.cuda == cuda_in(runtime) if driver else ami_for(row, cuda_in(runtime)) is None

    def _counted(self, key: str) -> tuple[str | None, tuple[str, ...]]:
        return None, (self._instance_type(key),)

    def _reserved_row(self, name: str, reservation: Reservation) -> str:
        if not re.fullmatch(RESERVATION, name):
            raise ValueError("is not the ARN of an ML capacity reservation")
        if reservation.zone:
            raise ValueError("has a zone, and SageMaker chooses an endpoint's zones itself. Remove it")
        return self._instance_type(reservation.machine)

    def _instance_type(self, spelling: str) -> str:
        if spelling.lower() not in self._rows:
            raise ValueError(f"{spelling!r} is not an instance type. {choices(spelling, self._rows)}")
        return spelling.lower()

    def refusals(self, workload: Workload) -> Sequence[Problem]:
        return [Problem(tuple(field.split(".")), message) for field, message in self._refusals(workload)]

    def offers(self, workloads: Sequence[Workload]) -> Sequence[Offer]:
        by_reservation: dict[str | None, set[_Requirements]] = defaultdict(set)
        for workload in workloads:
            on_demand = [None] if Capacity.ON_DEMAND in workload.capacities else []
            for reservation in (*on_demand, *self.reservations_for(workload)):
                by_reservation[reservation].add(_Requirements.of(workload))
        offers: list[Offer] = []
        for reservation in sorted(by_reservation, key=lambda name: name or ""):
            served, declared = list(by_reservation[reservation]), self.reservations.get(reservation or "")
            for name in [declared.machine] if declared else self._rows:
                layouts = [(), *self._layouts(name, served)]
                for layout in layouts:
                    offers += self._layout_offers(name, layout, layouts, served, reservation)
        return offers

    def offers_on(
        self, name: str, layout: Layout, workloads: Sequence[Workload], reservation: str | None
    ) -> Sequence[Offer]:
        """Returns the offers for one instance type and layout, such as those of a running endpoint."""
        return self._layout_offers(
            name, layout, [layout], [_Requirements.of(w) for w in workloads], reservation
        )

    def warnings(self, workload: Workload, offer: Offer, slot: Slot) -> Sequence[Problem]:
        found = []
        if unsold := [capacity for capacity in workload.capacities if capacity not in _SOLD]:
            found.append(
                Problem(("capacity",), f"endpoints have no {' or '.join(unsold)} instances, so none is used")
            )
        if workload.isolation is not Isolation.HARDWARE:
            given = f"a {slot.partition} partition" if slot.partition else "a whole GPU"
            message = f"SageMaker has no time-sharing or MPS, so {workload.isolation} is met by {given}"
            found.append(Problem(("isolation",), message))
        row = self._rows.get(offer.shape.name)
        if offer.shape.layout and row and not row.partitioning_confirmed:
            message = (
                f"AWS lists the family of {offer.shape.name} for partitioning, but does not name this size"
            )
            found.append(Problem((), message))
        return found

    def _refusals(self, workload: Workload) -> Iterator[tuple[str, str]]:
        pin = workload.pin
        if not _SOLD.intersection(workload.capacities):
            yield (
                "capacity",
                f"endpoints have no {' or '.join(workload.capacities)} instances. "
                "Use on-demand or a reservation",
            )
        if workload.reservation and not re.fullmatch(RESERVATION, workload.reservation):
            yield "reservation", f"{workload.reservation!r} is not the ARN of an ML capacity reservation"
        if workload.reservation and not (pin.machine or workload.reservation in self.reservations):
            yield (
                "reservation",
                "a reservation holds one instance type. Name it in reservations, or in pin.machine",
            )
        if workload.gpu_direct:
            yield "gpu_direct", "a copy runs on one instance, and has no GPU link to others. Use gpus, or GKE"
        if pin.sharing or pin.clients:
            field = "pin.sharing" if pin.sharing else "pin.clients"
            yield field, "SageMaker has no time-sharing or MPS. Use pin.partition"
        if workload.compute_type is ComputeType.CPU and all(row.gpu for row in self._rows.values()):
            yield "compute_type", "the catalog has no SageMaker CPU instances. Add some in a catalog file"
        machine = pin.machine and pin.machine.lower()
        wanted = pin.layout or (pin.partition and (pin.partition,))
        if machine and machine not in self._rows:
            yield "pin.machine", f"{pin.machine!r} is not an instance type. {choices(machine, self._rows)}"
        elif wanted and (reason := self._partitioning_problem(wanted, machine, workload.accelerators)):
            yield "pin.layout" if pin.layout else "pin.partition", reason

    def _partitioning_problem(
        self, layout: Layout, machine: str | None, accelerators: Sequence[str]
    ) -> str | None:
        region = self._args.region
        rows = [self._rows[machine]] if machine else list(self._rows.values())
        regions = sorted({name for row in rows for name in row.partition_regions})
        if not regions:
            partitionable = ", ".join(name for name, row in self._rows.items() if row.partition_regions)
            return f"SageMaker cannot partition {machine}. It can partition {partitionable}"
        if region not in regions:
            return f"SageMaker does not partition GPUs in {region}. It does in {', '.join(regions)}"
        names = {row.gpu for row in rows if row.gpu and region in row.partition_regions}
        allowed = {name for spelling in accelerators for name in self._catalog.gpus_called(spelling)}
        gpus = {name: self._catalog.gpus[name] for name in sorted(names & allowed or names)}
        with_profiles = {name: gpu for name, gpu in gpus.items() if set(layout) <= set(profiles(gpu))}
        reasons = {name: misfit(gpu, layout) for name, gpu in (with_profiles or gpus).items()}
        if None in reasons.values():
            return None
        why = "; ".join(f"the {name} {reason}" for name, reason in reasons.items())
        return f"{' + '.join(layout)} does not fit on one GPU: {why}"

    @cached_property
    def _maximal(self) -> dict[str, list[Layout]]:
        gpus = {row.gpu for row in self._rows.values() if row.gpu and row.partition_regions}
        return {name: maximal_layouts(self._catalog.gpus[name]) for name in gpus}

    def _layouts(self, name: str, needs: Sequence[_Requirements]) -> list[Layout]:
        row = self._rows[name]
        if not row.gpu or self._args.region not in row.partition_regions:
            return []
        gpu = self._catalog.gpus[row.gpu]
        pinned = {need.layout for need in needs if need.layout and not misfit(gpu, need.layout)}
        # A single partition that spans the GPU is no better than the unpartitioned GPU, so it is offered only
        # if a workload pins it.
        named = {need.partition for need in needs}
        useful = [one for one in self._maximal[row.gpu] if len(one) > 1 or one[0] in named]
        return sorted({*useful, *pinned})

    def _layout_offers(
        self,
        name: str,
        layout: Layout,
        all_layouts: Sequence[Layout],
        needs: Sequence[_Requirements],
        reservation: str | None,
    ) -> list[Offer]:
        row, allowance = self._rows[name], self._args.host_allowance
        host = HostResources(
            round((row.vcpus - allowance.cpus) * 1000), (row.memory - allowance.memory) // MIB
        )
        divisions = (
            self._partition_slots(row, host, layout, all_layouts, needs)
            if layout
            else self._whole_gpu_slots(row, host, needs)
        )
        details = SageMakerDetails(ami=row.partition_ami if layout else None)
        price = self.region.price(name, Capacity.RESERVED if reservation else Capacity.ON_DEMAND)
        terms = Terms(reservation=reservation, price=price)
        hardware = partial(
            Shape, name=name, machine=name, gpu=row.gpu, gpu_count=row.gpu_count, layout=layout
        )
        return [
            Offer(hardware(slots=slots, details=details), terms)
            for slots in dict.fromkeys(divisions)
            if slots
        ]

    def _whole_gpu_slots(
        self, row: SageMakerInstance, host: HostResources, needs: Sequence[_Requirements]
    ) -> Iterator[tuple[Slot, ...]]:
        if not row.gpu:
            kind = Slot(count=_MAX_CPU_SLOTS, millicpus=0, memory=0)
            yield split_equally(host, [Slot(count=1, millicpus=0, memory=0)])
            yield from split_for_one_kind(host, kind, {need.host for need in needs if need.cpu})
            return
        usable = self._catalog.gpus[row.gpu].usable
        on_gpus = [need for need in needs if not need.cpu]
        for gpus in sorted({min(need.gpus or 1, row.gpu_count) for need in on_gpus} - {0}):
            count = row.gpu_count // gpus
            kind = Slot(
                count=count, millicpus=0, memory=0, gpus=gpus, gpu_memory=usable, gpu_share=Fraction(1)
            )
            # A workload that needs more than the whole host is offered the whole host, as the nearest offer.
            hosts = {need.host for need in on_gpus if need.gpus <= gpus}
            if too_large := host.too_large(hosts):
                hosts = hosts.difference(too_large) | {host}
            yield split_equally(host, [kind])
            if split_equally(host, [Slot(count=1, millicpus=0, memory=0)]):
                yield from split_for_one_kind(host, kind, hosts)

    def _partition_slots(
        self,
        row: SageMakerInstance,
        host: HostResources,
        layout: Layout,
        all_layouts: Sequence[Layout],
        needs: Sequence[_Requirements],
    ) -> Iterator[tuple[Slot, ...]]:
        gpu = self._catalog.gpus[row.gpu or ""]
        kinds = [
            Slot(
                count=count * row.gpu_count,
                millicpus=0,
                memory=0,
                partition=profile,
                gpu_memory=gpu.slice_memory(profile),
                gpu_share=gpu.slice_share(profile),
            )
            for profile, count in Counter(layout).items()
        ]
        yield split_equally(host, kinds)
        equal_share = host.share(len(layout) * row.gpu_count)
        compatible = [need for need in needs if need.layout in (None, layout)]
        if not equal_share.too_large(need.host for need in compatible):
            return
        hosts = [_hosts_fitting(kind, compatible) for kind in kinds]
        yield from split_unequally(host, kinds, hosts)
        pinned = any(need.layout for need in compatible)
        for kind, kind_hosts in zip(kinds, hosts, strict=True):
            # When only one profile is used, layouts differ only in how many partitions of it they have. So
            # only the layout with the most is offered, unless a workload pins its layout.
            if pinned or layout == max(all_layouts, key=lambda other: other.count(kind.partition or "")):
                yield from split_for_one_kind(host, kind, equal_share.too_large(kind_hosts))
