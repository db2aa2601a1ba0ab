"""Offers and slots in a few words."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from pulumi_accelerators.intent.quantities import about
from pulumi_accelerators.intent.workload import Isolation
from pulumi_accelerators.planner.fit import Requirement
from pulumi_accelerators.planner.offer import Offer, Slot


def describe(offer: Offer) -> str:
    """Such as `a2-highgpu-1g (1 x a100-40gb, MIG 7 x 1g.5gb, spot)`."""
    parts = [f"{offer.gpu_count} x {offer.gpu}"] if offer.gpu else []
    if offer.layout:
        counts = Counter(offer.layout).items()
        parts.append("MIG " + " + ".join(f"{n} x {profile}" if n > 1 else profile for profile, n in counts))
    if offer.sharing:
        parts.append(f"{offer.sharing} by {offer.clients}")
    if offer.gpu_direct:
        parts.append("GPUDirect")
    if offer.reservation or offer.capacity != "on-demand":
        parts.append("reserved" if offer.reservation else offer.capacity)
    name = offer.machine if offer.gpu else offer.name
    return f"{name} ({', '.join(parts)})" if parts else name


def gives(requirements: Iterable[Requirement], offer: Offer, slot: Slot) -> str:
    """What a slot has for these requirements, spelt as a workload would state it."""
    return " and ".join(f"{each.field}: {spelt(each, each.have(offer, slot))}" for each in requirements)


def spelt(requirement: Requirement, value: Any) -> str:
    if requirement.need in ("memory", "gpu_memory"):
        return about(value)
    if requirement.need == "millicpus":
        return f"{value / 1000:g}"
    if requirement.need == "isolation":
        return str(list(Isolation)[value])
    if requirement.need == "machine":
        return str(value[0])
    if isinstance(value, tuple):
        return ", ".join(value) or "none"
    return str(value).lower() if isinstance(value, bool | None) else str(value)
