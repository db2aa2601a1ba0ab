"""An offer in a few words."""

from collections import Counter

from pulumi_accelerators.planner.offer import Offer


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
