"""A pool's choices of hardware, and how its nodes are divided among them. Nothing here calls the cloud.

Each choice is a pool of its own in the cluster. The first has the resource's name, and may not exist.
"""

import hashlib
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from pulumi_accelerators.targets.gke.cloud.inputs import (
    FALLBACK_INPUTS,
    FALLBACK_LABEL,
    Fallback,
    Hardware,
    MachineFacts,
    NodeRange,
    PoolInputs,
    PoolSize,
)

_STEM = 30


@dataclass(frozen=True)
class Choice:
    name: str
    """Of its pool in the cluster."""
    fallback: Fallback | None
    """None for the first choice."""
    size: NodeRange
    """What it has when it serves alone."""
    filled: Fraction
    """The nodes that the guaranteed replicas fill, the last one perhaps in part."""
    worth: Fraction
    """How many nodes of the first choice one of its nodes stands for."""

    @property
    def standby(self) -> int:
        return self.fallback.standby if self.fallback else 0


@dataclass(frozen=True)
class Division:
    """Which choices hold a pool's guaranteed nodes."""

    nodes: Mapping[Choice, int]
    """The choices in use, in order."""
    missing: Fraction
    """The part of the guarantee that none holds."""


def choices_of(size: PoolSize, name: str) -> list[Choice]:
    """The choices in the order in which they are tried. `name` is that of the first one's pool."""

    def choice(own: PoolSize | Fallback, name: str) -> Choice:
        slots, filled = own.slots_per_node, Fraction(own.node_count)
        if slots and size.replicas and math.ceil(Fraction(size.replicas, slots)) == own.node_count:
            filled = Fraction(size.replicas, slots)
        if slots and size.slots_per_node:
            worth = Fraction(slots, size.slots_per_node)
        else:
            worth = Fraction(size.ceiling or 1, own.ceiling or 1)
        nodes = NodeRange(node_count=own.node_count, max_node_count=own.max_node_count)
        return Choice(name, own if isinstance(own, Fallback) else None, nodes, filled, worth)

    return [choice(size, name), *(choice(each, fallback_name(name, each)) for each in size.fallbacks or ())]


def fallback_name(first: str, fallback: Fallback) -> str:
    """The same in every run, so that GKE refuses a second create. It does not depend on the list's order."""
    hardware = fallback.model_dump_json(include=set(Hardware.model_fields), exclude_defaults=True)
    return f"{first[:_STEM].rstrip('-')}-{hashlib.sha256(f'{first} {hardware}'.encode()).hexdigest()[:8]}"


def inputs_of(pool: PoolInputs, choice: Choice, first: str, size: NodeRange | None = None) -> PoolInputs:
    """The inputs of the choice's own pool. In a preview, any that is not known yet stays None."""
    own: dict[str, object] = dict.fromkeys(FALLBACK_INPUTS) | dict(size or choice.size)
    if fallback := choice.fallback:
        zones = fallback.zones or pool.zones
        stated = (*Hardware.model_fields, *MachineFacts.model_fields)
        own |= {name: getattr(fallback, name) for name in stated} | {
            "zones": zones,
            "any_zone": len(zones or ()) > 1 or None,
            "gpu_driver_version": fallback.gpu_driver_version or pool.gpu_driver_version,
            "labels": (pool.labels or {}) | {FALLBACK_LABEL: first},
        }
    return pool.model_copy(update=own)


def divide(choices: Sequence[Choice], held: Mapping[str, int], in_use: Collection[str]) -> Division:
    """Counts the nodes that each existing pool holds, by name, towards the guarantee. Earlier ones go first.

    A fallback that needs no nodes, such as flex-start, looks the same in use as on standby. It holds the rest
    only if `in_use` names it.
    """
    nodes: dict[Choice, int] = {}
    missing = Fraction(1)
    existing = [choice for choice in choices if choice.name in held]
    for choice in sorted(existing, key=lambda each: bool(each.fallback and not each.filled)):
        if choice.filled and (count := min(held[choice.name], math.ceil(missing * choice.filled))):
            nodes[choice], missing = count, max(missing - count / choice.filled, Fraction(0))
        elif missing and not choice.filled and (choice.name in in_use or not choice.fallback):
            nodes[choice], missing = 0, Fraction(0)
    return Division(nodes, missing)


def size_beside(choice: Choice, others: Mapping[Choice, int]) -> NodeRange:
    """The size with which a choice holds all that the others do not, and has the room to autoscale."""
    held = sum((count / other.filled for other, count in others.items() if count), Fraction(0))
    nodes = math.ceil(max(1 - held, Fraction(0)) * choice.filled)
    if choice.size.max_node_count is None:
        return _with_standby(choice, nodes)
    covered = math.floor(sum(count * other.worth for other, count in others.items()) / choice.worth)
    return NodeRange(node_count=nodes, max_node_count=max(choice.size.ceiling - covered, nodes, 1))


def sizes(choices: Sequence[Choice], division: Division) -> dict[Choice, NodeRange]:
    """The size of every pool that is to exist. Of those in use, the last one autoscales."""
    found = {
        choice: _with_standby(choice, division.nodes.get(choice, 0))
        for choice in choices
        if choice.standby or choice in division.nodes
    }
    if division.nodes:
        *earlier, last = division.nodes
        found[last] = size_beside(last, {choice: division.nodes[choice] for choice in earlier})
    return found


def _with_standby(choice: Choice, nodes: int) -> NodeRange:
    return NodeRange(node_count=nodes, max_node_count=nodes + choice.standby if choice.standby else None)


def idle_pools(pool: PoolInputs, name: str) -> dict[str, PoolInputs]:
    """By name: the pools that exist while the first choice serves, which are it and those on standby."""
    if not pool.fallbacks:
        return {name: pool}
    choices = choices_of(pool, name)
    wanted = sizes(choices, Division({choices[0]: pool.node_count}, Fraction(0)))
    return {choice.name: inputs_of(pool, choice, name, size) for choice, size in wanted.items()}
