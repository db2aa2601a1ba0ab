"""Why a workload fits nothing: the fewest requirements that rule every offer out, and the nearest offer."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.errors import Problem, choices
from pulumi_accelerators.intent.load import Hardware
from pulumi_accelerators.intent.quantities import about
from pulumi_accelerators.intent.workload import Capacity, Workload
from pulumi_accelerators.plan.describe import describe, some
from pulumi_accelerators.plan.need import Need
from pulumi_accelerators.plan.offer import Offer, Slot
from pulumi_accelerators.planner.fit import (
    PINNED_MACHINE,
    REQUIREMENTS,
    Requirement,
    capability_of,
    gives,
    spelled,
)
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.search.packing import Mask
from pulumi_accelerators.planner.slot_table import SlotTable
from pulumi_accelerators.planner.unfit import Unfit


def why_nothing_fits(request: Request, name: str, table: SlotTable) -> Problem:
    """The problem's place is relative to the workload."""
    workload, demand = request.workloads[name], request.demands[name]
    need = demand.need
    if need.capacities == (Capacity.RESERVED,) and not any(offer.terms.reservation for offer in table.offers):
        return _no_reservation(request, workload)
    if not table.slots:
        return Problem(("compute_type",), f"this target has no {workload.compute_type} machine to offer")
    if demand.ratings and not table.fitting(demand, anywhere=True).any():
        demand = replace(demand, ratings=None)
        if (allowed := table.fitting(demand, anywhere=True)).any():
            return _no_rating(request, name, [table.slots[column] for column in np.flatnonzero(allowed)])
    masks = {requirement: table.meeting(requirement, need) for requirement in REQUIREMENTS}

    def left(requirements: Iterable[Requirement]) -> Mask:
        return reduce(np.logical_and, (masks[each] for each in requirements), table.open_to(demand))

    if (fitting := left(REQUIREMENTS)).any():
        most = int(table.most_replicas[fitting].max())
        stated = ("max_load", "load", "max_replicas", "replicas")
        field = next(each for each in stated if getattr(workload, each) is not None)
        return Problem((field,), f"one pool holds at most {most:,} of these. Divide the workload")
    if (elsewhere := table.fitting(demand, anywhere=True)).any():
        return _not_sold(request, name, [table.slots[column][0] for column in np.flatnonzero(elsewhere)])
    if (old := reduce(np.logical_and, masks.values(), table.obsolete)).any():
        gpus = " or ".join(sorted({str(table.slots[column][0].shape.gpu) for column in np.flatnonzero(old)}))
        return Problem(
            ("accelerators",), f"only {gpus} meets it, which current CUDA has dropped. Name it here"
        )
    if workload.pin.machine and not masks[PINNED_MACHINE].any():
        known = choices(workload.pin.machine, dict.fromkeys(offer.shape.name for offer in table.offers))
        return Problem(("pin", "machine"), f"{workload.pin.machine!r} is not on offer for it. {known}")

    small_sets = (each for size in (1, 2, 3) for each in combinations(REQUIREMENTS, size))
    conflict: Sequence[Requirement] | None = next((each for each in small_sets if not left(each).any()), None)
    if conflict is None:
        conflict = REQUIREMENTS
        for each in REQUIREMENTS:
            rest = [other for other in conflict if other is not each]
            conflict = conflict if left(rest).any() else rest
    *others, blamed = conflict

    near = left(others)
    for each in REQUIREMENTS:
        near = near & masks[each] if (near & masks[each]).any() else near
    message = f"{_stated(blamed, workload)} rules out every offer"
    if others:
        message += " that meets " + " and ".join(
            f"{each.field}: {_stated(each, workload)}" for each in others
        )
    if near.any():
        offer, slot = min(
            (table.slots[c] for c in np.flatnonzero(near)),
            key=lambda pair: _distance(blamed, pair[0], pair[1], request.catalog),
        )
        lacks = [each for each in REQUIREMENTS if not masks[each][table.slots.index((offer, slot))]]
        message += (
            f". The nearest is {describe(offer)}, which gives {gives(lacks, offer, slot, request.catalog)}"
        )
    return Problem(tuple(blamed.field.split(".")), message)


def _no_rating(request: Request, name: str, allowed: Sequence[tuple[Offer, Slot]]) -> Problem:
    """For a sized workload whose other fields `allowed` meets."""
    ratings = request.demands[name].ratings
    assert ratings
    rater, field = ratings.rater, "model" if request.workloads[name].model else "throughput"
    slots = {hardware: slot for offer, slot in allowed if (hardware := offer.shape.hardware_of(slot))}
    if rated := [rating for hardware in slots if (rating := ratings.on(hardware))]:
        least = min(rated, key=lambda each: each.memory)
        needs = [f"{least.millicpus / 1000:g} vCPUs"] * bool(least.millicpus)
        needs += [f"{about(least.memory)} of RAM"] * bool(least.memory)
        message = f"needs {' and '.join(needs)} on {least.hardware}, and no slot that is allowed has that"
        return Problem((field,), f"{message}. Allow other machines, or state cpus and memory")
    if field == "throughput" or not slots:
        sold = some(sorted(map(str, slots)), 12) or "no whole GPU and no MIG slice"
        return Problem((field,), f"is not known on any hardware that is sold and allowed, which is {sold}")
    if gpus := request.workloads[name].gpus:
        slots = {hardware._replace(gpus=gpus): slot for hardware, slot in slots.items()}
    unfit = {each: why for each in slots if isinstance(why := rater.rate(each), Unfit)}

    def nearness(hardware: Hardware) -> tuple[bool, bool, int]:
        memory = slots[hardware].gpu_memory * max(hardware.gpus, 1)
        return unfit[hardware].fits_in_memory, unfit[hardware].weights is not None, memory

    nearest = max(unfit, key=nearness)
    return Problem(
        (field,),
        f"runs on nothing that is sold and allowed. The nearest is {nearest}. {unfit[nearest].reason} "
        "`accelerators size` shows every option",
    )


def _no_reservation(request: Request, workload: Workload) -> Problem:
    field = "reservation" if workload.reservation else "capacity"
    if request.market.reservations:
        return Problem(
            (field,), "no reservation that it may use is in its zones and has machines that meet it"
        )
    return Problem((field,), "is reserved, and no reservation is declared. Add yours to reservations")


def _not_sold(request: Request, name: str, fitting: Sequence[Offer]) -> Problem:
    region, supply = request.market.region, request.supply
    assert region is not None
    machines = list(dict.fromkeys(offer.shape.name for offer in fitting))
    kinds = some(list(dict.fromkeys(offer.shape.gpu or offer.shape.name for offer in fitting)))
    zones = sorted({zone for machine in machines for zone in region.account.zones.get(machine, ())})
    here = (
        some(request.zones(request.demands[name].need.tenant) or [supply.zone or ""])
        if zones
        else supply.region
    )
    others = zones or region.others_selling(set(machines))
    there = (
        f"These {'zones' if zones else 'regions'} do: {', '.join(others)}"
        if others
        else "No region is known to"
    )
    return Problem(
        ("accelerators",) if request.workloads[name].accelerators else (),
        f"{here} sells nothing that meets it ({kinds}). {there}. "
        "If that list is out of date, run `accelerators catalog refresh`, or name a machine in pin.machine",
    )


def _distance(blamed: Requirement, offer: Offer, slot: Slot, catalog: Catalog) -> tuple[float, float]:
    amount = 0 if blamed.met else blamed.have(offer, slot)
    if sign := {"min_capability": 1, "max_capability": -1}.get(blamed.need):
        amount = sign * (capability_of(offer.shape.gpu, catalog) or -sign * np.inf)
    return -amount, offer.terms.price.usd if offer.terms.price else np.inf


def _stated(requirement: Requirement, workload: Workload) -> str:
    value: Any = workload.model_dump(mode="json", exclude={"container"})
    for part in requirement.field.split("."):
        value = value[part]
    if isinstance(value, list):
        return ", ".join(value)
    if isinstance(value, str):
        return value
    return spelled(requirement, getattr(Need.of(workload), requirement.need))
