"""Whether a slot meets a workload's need. Each requirement is stated once, here."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.errors import Problem, choices
from pulumi_accelerators.intent.quantities import about
from pulumi_accelerators.intent.workload import Capacity, ComputeType, Isolation, Workload
from pulumi_accelerators.plan.need import Need
from pulumi_accelerators.plan.offer import Offer, Slot

OLDEST_CAPABILITY = 7.5


@dataclass(frozen=True)
class Requirement:
    field: str
    """The workload's field, as users write it."""
    need: str
    """The field of `Need`."""
    have: Callable[[Offer, Slot], Any]
    met: Callable[[Any, Any, Catalog], bool] | None = None
    """Compares the need with what the slot has. None for an amount, where any larger one meets the need."""


def _equal(need: object, have: object, _: Catalog) -> bool:
    return need == have


def _equal_if_pinned(need: object, have: object, _: Catalog) -> bool:
    return need is None or need == have


def _named(need: str | None, names: tuple[str, str], _: Catalog) -> bool:
    return need is None or need in names


def _allowed(spellings: tuple[str, ...], names: tuple[str | None, str], catalog: Catalog) -> bool:
    if not spellings:
        return True
    gpu, machine = names
    exact = gpu and catalog.exact_gpu(machine, gpu)
    return any(exact in catalog.gpus_called(spelling) for spelling in spellings)


def is_new_enough(least: float | None, gpu: str | None, catalog: Catalog) -> bool:
    return least is None or (capability_of(gpu, catalog) or 0) >= least


def is_old_enough(most: float | None, gpu: str | None, catalog: Catalog) -> bool:
    return most is None or (capability_of(gpu, catalog) or math.inf) <= most


def unknown_gpus(spellings: Iterable[str], catalog: Catalog) -> list[Problem]:
    """For the entries of a workload's `accelerators` that name nothing."""
    return [
        Problem(("accelerators",), f"{spelling!r} is not a known GPU. {choices(spelling, catalog.gpus)}")
        for spelling in spellings
        if not catalog.gpus_called(spelling)
    ]


def capability_of(gpu: str | None, catalog: Catalog) -> float | None:
    row = catalog.gpus.get(gpu or "")
    return row.compute_capability if row else None


def is_obsolete(gpu: str | None, catalog: Catalog) -> bool:
    """Whether current CUDA and vLLM have dropped the GPU. It is then only for a workload that names it."""
    return (capability_of(gpu, catalog) or math.inf) < OLDEST_CAPABILITY


def _in_reservation(
    need: tuple[tuple[Capacity, ...], str | None], reservation: str | None, _: Catalog
) -> bool:
    capacities, named = need
    if reservation is None:
        return capacities != (Capacity.RESERVED,)
    return Capacity.RESERVED in capacities and named in (None, reservation)


def _of_capacity(capacities: tuple[Capacity, ...], capacity: Capacity, _: Catalog) -> bool:
    """Whether a machine must or may be reserved is left to `_in_reservation`."""
    return capacity in capacities or capacity is Capacity.RESERVED or capacities == (Capacity.RESERVED,)


PINNED_MACHINE = Requirement(
    "pin.machine", "machine", lambda o, _: (o.shape.name.lower(), o.shape.machine.lower()), _named
)
REQUIREMENTS = (
    Requirement(
        "compute_type",
        "compute_type",
        lambda o, _: ComputeType.GPU if o.shape.gpu else ComputeType.CPU,
        _equal,
    ),
    PINNED_MACHINE,
    Requirement("gpu_direct", "gpu_direct", lambda o, _: o.shape.gpu_direct, _equal),
    Requirement("accelerators", "accelerators", lambda o, _: (o.shape.gpu, o.shape.name), _allowed),
    Requirement("min_compute_capability", "min_capability", lambda o, _: o.shape.gpu, is_new_enough),
    Requirement("max_compute_capability", "max_capability", lambda o, _: o.shape.gpu, is_old_enough),
    Requirement("pin.layout", "layout", lambda o, _: o.shape.layout, _equal_if_pinned),
    Requirement("pin.partition", "partition", lambda _, s: s.partition, _equal_if_pinned),
    Requirement("pin.sharing", "sharing", lambda o, _: o.shape.sharing, _equal_if_pinned),
    Requirement("pin.clients", "clients", lambda o, _: o.shape.clients, _equal_if_pinned),
    Requirement("reservation", "terms", lambda o, _: o.terms.reservation, _in_reservation),
    Requirement("capacity", "capacities", lambda o, _: o.terms.bought_as, _of_capacity),
    Requirement("isolation", "isolation", lambda _, s: s.isolation.strength),
    Requirement("gpus", "gpus", lambda _, s: s.gpus),
    Requirement("gpu_share", "gpu_share", lambda _, s: s.gpu_share or 0),
    Requirement("gpu_memory", "gpu_memory", lambda _, s: s.gpu_memory),
    Requirement("memory", "memory", lambda _, s: s.memory),
    Requirement("cpus", "millicpus", lambda _, s: s.millicpus),
)
"""Ordered by how easily users can change each, easiest last.

When several conflict, a refusal names the last.
"""


def unmet(need: Need, offer: Offer, slot: Slot, catalog: Catalog) -> list[Requirement]:
    def met(each: Requirement) -> bool:
        needed, have = getattr(need, each.need), each.have(offer, slot)
        return each.met(needed, have, catalog) if each.met else bool(have >= needed)

    return [each for each in REQUIREMENTS if not met(each)]


def fits(workload: Workload, offer: Offer, slot: Slot, catalog: Catalog) -> bool:
    """Whether a workload may be put on this slot."""
    need = Need.of(workload)
    return (need.pins_hardware or not offer.shape.pinned_only) and not unmet(need, offer, slot, catalog)


def gives(requirements: Iterable[Requirement], offer: Offer, slot: Slot, catalog: Catalog) -> str:
    """What a slot has for these requirements, spelled as a workload would state it."""

    def given(each: Requirement) -> str:
        if each.need.endswith("_capability"):
            return f"compute capability {capability_of(offer.shape.gpu, catalog) or 'unknown'}"
        return f"{each.field}: {spelled(each, each.have(offer, slot))}"

    return " and ".join(map(given, requirements))


def spelled(requirement: Requirement, value: Any) -> str:
    """A value of the requirement as a workload would state it."""
    if requirement.need in ("memory", "gpu_memory"):
        return about(value)
    if requirement.need == "millicpus":
        return f"{value / 1000:g}"
    if requirement.need == "isolation":
        return str(list(Isolation)[value])
    if requirement.need == "terms" and isinstance(value, tuple):
        return "any" if Capacity.RESERVED in value[0] else "none"
    if requirement.need in ("machine", "accelerators"):
        return str(value[0] or "none")
    if isinstance(value, tuple):
        return ", ".join(value) or "none"
    return str(value).lower() if isinstance(value, bool | None) else str(value)
