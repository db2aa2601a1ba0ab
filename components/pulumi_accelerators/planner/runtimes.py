"""Keeps workloads apart whose images need different software on their machines, such as another driver.

The runtime is part of a tenant's key, so it parts pools as `per_workload` does. A deployed workload gets
another runtime only when its image is edited to one that its pool does not suit.
"""

from collections.abc import Mapping, Sequence

from pulumi_accelerators.intent.supply import Runtime
from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.planner.market import Market

_SEPARATOR = " on "
_KEPT_IMAGES = 4


class SeenRuntime(Runtime):
    """An image that a workload has had. It is remembered so that a revert finds the same pool."""

    given: str | None = None
    """The runtime that the workload was planned with."""


def tenant_key(key: str | None, runtime: str) -> str:
    return f"{key or 'all'}{_SEPARATOR}{runtime}"


def runtime_in(key: str | None) -> str | None:
    return (key or "").partition(_SEPARATOR)[2] or None


def seen_runtimes(
    stated: Mapping[str, Runtime], seen: Mapping[str, Sequence[SeenRuntime]], previous: Plan, market: Market
) -> dict[str, tuple[SeenRuntime, ...]]:
    """`seen` with each workload's present image first. A stack of an earlier release has seen none."""
    found = {}
    for name, now in stated.items():
        earlier, given = seen.get(name, ()), now.needs
        if same := [each for each in earlier if each.source == now.source]:
            given = same[0].given
        elif placement := previous.placements.get(name):
            offer = previous.offer(placement.preferred)
            is_edited = earlier and now.needs != earlier[0].needs
            if not (is_edited and now.needs and not market.has_runtime(offer, now.needs)):
                given = earlier[0].given if earlier else runtime_in(offer.shape.tenant)
        others = [each for each in earlier if each.source != now.source]
        found[name] = (SeenRuntime(needs=now.needs, source=now.source, given=given), *others)[:_KEPT_IMAGES]
    return found


def as_given(seen: Mapping[str, Sequence[SeenRuntime]]) -> dict[str, Runtime]:
    return {name: Runtime(needs=each[0].given, source=each[0].source) for name, each in seen.items()}
