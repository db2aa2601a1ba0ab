"""RunPod's offers. Each is one pod, which runs one replica."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from pydantic import JsonValue

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.entry import Price
from pulumi_accelerators.catalog.runpod import RunPodType, safe_disk_gb
from pulumi_accelerators.intent.errors import IntentError, Problem, choices
from pulumi_accelerators.intent.supply import Supply
from pulumi_accelerators.intent.workload import Capacity, ComputeType, Workload
from pulumi_accelerators.plan.offer import UNLIMITED, Offer, Shape, Slot, Terms
from pulumi_accelerators.planner.fit import fits
from pulumi_accelerators.planner.market import Market
from pulumi_accelerators.targets.runpod.fields import Cloud
from pulumi_accelerators.targets.runpod.planning.details import RunPodDetails
from pulumi_accelerators.targets.runpod.planning.disks import disk_gb_of, holds

_USUAL_MAX_GPUS = 8


def market(options: Mapping[str, JsonValue], catalog: Catalog, supply: Supply) -> "RunPodMarket":
    return RunPodMarket(Cloud(str(options.get("cloud") or Cloud.SECURE)), catalog)


@dataclass(frozen=True)
class RunPodMarket(Market):
    cloud: Cloud
    catalog: Catalog

    @property
    def types(self) -> dict[str, RunPodType]:
        return self.catalog.table(RunPodType)

    def refusals(self, workload: Workload) -> Sequence[Problem]:
        return [Problem(tuple(field.split(".")), why) for field, why in self._refusals(workload)]

    def _refusals(self, workload: Workload) -> Iterator[tuple[str, str]]:
        if workload.reservation:
            yield "reservation", "RunPod's API cannot place a pod in a reservation. Remove it"
        elif Capacity.ON_DEMAND not in workload.capacities:
            yield "capacity", f"RunPod sells no {' or '.join(workload.capacities)} pods. Write on-demand"
        if workload.ceiling > workload.replicas:
            yield "max_replicas", "RunPod has no autoscaling for pods. Remove it, and set replicas"
        if (workload.max_load or 0) > (workload.load or 0):
            yield "max_load", "RunPod has no autoscaling for pods. Remove it, and set load"
        if workload.compute_type is ComputeType.CPU:
            return
        if workload.gpu_direct:
            yield "gpu_direct", "RunPod has no GPUDirect between pods. Remove it, or use the gke target"
        for pin in ("layout", "sharing", "clients"):
            if getattr(workload.pin, pin):
                yield f"pin.{pin}", "a RunPod pod cannot share or divide its GPU. Remove it"
        wanted = {gpu for spelling in workload.accelerators for gpu in self.catalog.gpus_called(spelling)}
        sold = [name for name, row in self.types.items() if row.gpu in wanted]
        if sold and not workload.pin.machine and not any(self.types[name].cuda for name in sold):
            yield "accelerators", f"a GPU without CUDA has to be pinned. Add pin: {{machine: {sold[0]}}}"

    def offers(self, workloads: Sequence[Workload]) -> Sequence[Offer]:
        """Returns the offers smallest first, since size is the only way to rank types that have no price."""
        on_gpus = [workload for workload in workloads if workload.compute_type is ComputeType.GPU]
        found = []
        for name, row in self.types.items():
            max_count = self._max_count(row)
            if max_count == 0:
                continue
            if row.gpu is None:
                found += [self._cpu_offer(name, row)] if len(on_gpus) < len(workloads) else []
                continue
            counts = {1 if row.partition else workload.whole_gpus or 1 for workload in on_gpus}
            counts = {min(count, max_count or count) for count in counts}
            found += [self._gpu_offer(name, row, row.gpu, count) for count in counts]
        return sorted(found, key=_size_key)

    def offers_to(self, tenant: str | None, workloads: Sequence[Workload]) -> Sequence[Offer]:
        offers = self.offers(workloads)
        if tenant is None:
            return offers
        for workload in workloads:
            fitting = [offer for offer in offers if fits(workload, offer, offer.shape.slots[0], self.catalog)]
            if fitting and not any(self.suits(tenant, offer) for offer in fitting):
                raise IntentError([_no_size_has(disk_gb_of(tenant), fitting, workload.pin.machine)])
        return [offer.for_tenant(tenant) for offer in offers if self.suits(tenant, offer)]

    def suits(self, tenant: str | None, offer: Offer) -> bool:
        return holds(offer, disk_gb_of(tenant))

    def price(self, offer: Offer) -> Price | None:
        row = self.types.get(offer.shape.name)
        return self._price(offer.shape.name, row, offer.shape.gpu_count or 1) if row else offer.terms.price

    def warnings(self, workload: Workload, offer: Offer, slot: Slot) -> Sequence[Problem]:
        row, found = self.types.get(offer.shape.name), []
        if (first := workload.capacities[0]) is not Capacity.ON_DEMAND:
            found.append(Problem(("capacity",), f"RunPod sells no {first} pods, so these are on-demand"))
        if offer.shape.gpu_count > _USUAL_MAX_GPUS and row and self._max_count(row) is None:
            message = (
                f"it is not known whether RunPod has a host with {offer.shape.gpu_count} of "
                f"{offer.shape.machine}. "
                "`accelerators catalog refresh runpod` fetches its limits"
            )
            found.append(Problem(("gpus",), message))
        return found

    def _max_count(self, row: RunPodType) -> int | None:
        return row.max_count if self.cloud is Cloud.SECURE else row.community_max_count

    def _price(self, name: str, row: RunPodType, count: int) -> Price | None:
        listed = row.price if self.cloud is Cloud.SECURE else row.community_price
        price = self.catalog.own_price(name) or listed
        return price and price.model_copy(update={"usd": round(price.usd * count, 6)})

    def _cpu_offer(self, name: str, row: RunPodType) -> Offer:
        flavor, vcpus, memory = row.flavor or "", row.vcpus or 0, row.memory or 0
        shape = Shape(
            name=name,
            machine=flavor,
            slots=(Slot(count=1, millicpus=vcpus * 1000, memory=memory),),
            details=RunPodDetails(cloud=self.cloud, vcpus=vcpus, max_disk_gb=safe_disk_gb(flavor, vcpus)),
            exclusive=True,
        )
        return Offer(shape, Terms(price=self._price(name, row, 1)))

    def _gpu_offer(self, name: str, row: RunPodType, model: str, count: int) -> Offer:
        gpu = self.catalog.gpus[model]
        if row.partition and row.partition not in gpu.mig:
            message = f"{model} has no profile {row.partition}. {choices(row.partition, gpu.mig)}"
            raise IntentError([Problem(("catalog", RunPodType.table, name, "partition"), message)])
        # A GPU type has no fixed vCPUs or memory. Each create request asks for a host with what its workload
        # needs.
        slot = Slot(
            count=1,
            millicpus=UNLIMITED,
            memory=UNLIMITED,
            partition=row.partition,
            gpus=0 if row.partition else count,
            gpu_memory=gpu.slice_memory(row.partition) if row.partition else gpu.usable,
            gpu_share=gpu.slice_share(row.partition) if row.partition else Fraction(1),
        )
        shape = Shape(
            name=name,
            machine=name,
            slots=(slot,),
            gpu=model,
            gpu_count=count,
            layout=(row.partition,) if row.partition else (),
            exclusive=True,
            pinned_only=not row.cuda,
            details=RunPodDetails(cloud=self.cloud),
        )
        return Offer(shape, Terms(price=self._price(name, row, count)))


def _no_size_has(disk_gb: int, fitting: Sequence[Offer], pin: str | None) -> Problem:
    most, name = max((RunPodDetails.of(offer).max_disk_gb or 0, offer.shape.name) for offer in fitting)
    allowed = f"pin.machine {pin} allows" if pin else "meet its workload"
    return Problem(
        ("disk",),
        f"is {disk_gb}GB, and a CPU pod's disk is limited by its vCPUs. Of the sizes that {allowed}, {name} "
        f"has the most, which is {most}GB. Lower disk, or put the data on a network_volume",
    )


def _size_key(offer: Offer) -> tuple[int, int, int, int, str]:
    (slot,) = offer.shape.slots
    return offer.shape.gpu_count, slot.gpu_memory, slot.millicpus, slot.memory, offer.shape.name
