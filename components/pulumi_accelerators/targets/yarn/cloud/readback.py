"""Compares the keys that were sent with the queues that the scheduler is running."""

from collections.abc import Iterator, Mapping, Set

from pulumi_accelerators.targets.yarn.cloud.inputs import TreeInputs
from pulumi_accelerators.targets.yarn.cloud.replies import Resource, RunningQueue
from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.amounts import (
    GPU,
    Amounts,
    gpu_resource_in,
    is_absolute,
    number,
    pairs,
)
from pulumi_accelerators.targets.yarn.planning.limits import Cluster, effective_limits
from pulumi_accelerators.targets.yarn.planning.side_effects import sentence, side_effects

Running = Mapping[str, RunningQueue]


def _short_of(value: str, resource: Resource | None) -> list[str]:
    sent = {name: number(amount) or 0 for name, amount in pairs(value)}
    has = resource.amounts() if resource else {}
    return [f"{name}={has.get(name, 0)} of {n}" for name, n in sent.items() if has.get(name, 0) < n]


def _shortfalls(wanted: TreeInputs, running: Running, key: str, reported: str) -> Iterator[str]:
    for path, keys in wanted.queues.items():
        partitions = (
            {each.partition_name: each for each in running[path].partitions} if path in running else {}
        )
        for name, value in keys.items():
            label = k.capacity_label(name, key)
            if label is None or not is_absolute(value) or (label and label not in partitions):
                continue
            if short := _short_of(value, getattr(partitions.get(label), reported, None)):
                yield f"{path} has {', '.join(short)} as its {name}"


def dropped_resources(wanted: TreeInputs, running: Running) -> list[str]:
    """A sentence for each guarantee or ceiling that the scheduler read as less than was sent."""
    return [
        *_shortfalls(wanted, running, k.CAPACITY, "configured_min_resource"),
        *_shortfalls(wanted, running, k.CEILING, "configured_max_resource"),
    ]


def ineffective_settings(wanted: TreeInputs, running: Running) -> Iterator[str]:
    """Warnings about keys that the scheduler stored as sent, but that do not have their full effect."""
    if scaled := next(_shortfalls(wanted, running, k.CAPACITY, "effective_min_resource"), None):
        yield f"the running nodes offer less than is guaranteed, so YARN scales the queues down: {scaled}"
    if any(
        keys.get("disable_preemption") == "false" and path in running and running[path].preemption_disabled
        for path, keys in wanted.queues.items()
    ):
        yield (
            "preemption is off, so room that a queue borrowed is not taken back. Set "
            "yarn.resourcemanager.scheduler.monitor.enable in yarn-site.xml, or preemption: false here"
        )


def effects_on_others(
    stored: k.Keys, after: k.Keys, running: Running, version: tuple[int, ...], ours: Set[str]
) -> Iterator[str]:
    """A warning for each queue outside `ours` whose limits or access the step from `stored` changes.

    The ResourceManager may have queues and keys that the base lacks, and nodes of another size than stated.
    """
    gpu = gpu_resource_in(*(after.get(k.key(path, k.CAPACITY)) for path in sorted(ours))) or GPU
    sizes = {"": Amounts()} | {
        each.partition_name: Amounts(size.memory, size.v_cores, size.amounts().get(gpu, 0))
        for each in running[k.ROOT].partitions
        if (size := each.effective_min_resource)
    }
    old, new = (effective_limits(keys, Cluster(sizes, gpu, version)) for keys in (stored, after))
    for path, effects in side_effects(old, new, ours).items():
        yield (
            f"on the ResourceManager, {sentence(path, effects)}. If that is not meant, pass its present "
            "configuration as base, and check cluster"
        )


def _allocation(value: str) -> dict[str, int]:
    return {name: number(amount.strip()) or 0 for name, amount in pairs(value)}


def covers(stored: str, wanted: str) -> bool:
    """Whether a stored maximum-allocation equals the wanted one, apart from more memory or vcores."""
    has, wants = _allocation(stored), _allocation(wanted)
    return has.keys() == wants.keys() and all(
        has[name] >= amount if name in ("memory-mb", "vcores") else has[name] == amount
        for name, amount in wants.items()
    )


def keep_maximum_allocations(wanted: TreeInputs, running: Running) -> tuple[TreeInputs, list[str]]:
    """`wanted` with no leaf's maximum-allocation lowered, which a running scheduler refuses, and warnings."""
    queues, warnings = dict(wanted.queues), []
    for path, keys in wanted.queues.items():
        now = running[path].maximum_allocation if path in running and not running[path].children else None
        wants = _allocation(keys.get(k.ALLOCATION, ""))
        if now and "memory-mb" in wants:
            has = now.amounts() | {"memory-mb": now.memory}
            held = {name: max(amount, has.get(name, 0)) for name, amount in wants.items()}
            if held != wants:
                value = ",".join(f"{name}={amount}" for name, amount in held.items())
                queues[path] = keys | {k.ALLOCATION: value}
                if not covers(value, keys[k.ALLOCATION]):
                    del queues[path][k.ALLOCATION]
                    warnings.append(
                        f"{k.ALLOCATION} of {path} is not written, since a running ResourceManager never "
                        "lowers one, so requests for GPUs there are not refused. A new queue would have it"
                    )
    return wanted.model_copy(update={"queues": queues}), warnings
