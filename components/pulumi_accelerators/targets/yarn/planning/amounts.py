"""Amounts of memory, vcores and GPUs, and the CapacityScheduler's syntax for them."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from pulumi_accelerators.intent.quantities import MIB

GPU = "yarn.io/gpu"

_ABSOLUTE = re.compile(r"\[([\w.,\-=\s/]+)\]", re.ASCII)
_BYTES = {"": MIB} | {
    unit: base**power
    for base, units in ((1000, "k M G T P"), (1024, "Ki Mi Gi Ti Pi"))
    for power, unit in enumerate(units.split(), start=1)
}


class Amounts(NamedTuple):
    """Memory, vcores and GPUs, which are compared one resource at a time.

    Hadoop compares only the dominant share, and so can miss an excess of another resource.
    """

    memory: int = 0
    """In MiB."""
    cpus: int = 0
    gpus: int = 0

    def plus(self, other: "Amounts") -> "Amounts":
        return Amounts(self.memory + other.memory, self.cpus + other.cpus, self.gpus + other.gpus)

    def minus(self, other: "Amounts") -> "Amounts":
        """Subtracts, but takes no resource below 0."""
        return self._with(other, lambda mine, theirs: max(mine - theirs, 0))

    def times(self, factor: float) -> "Amounts":
        """Multiplies and rounds down, allowing for floating-point error just below a whole number."""
        memory, cpus, gpus = self
        return Amounts(int(memory * factor + 1e-6), int(cpus * factor + 1e-6), int(gpus * factor + 1e-6))

    def at_most(self, other: "Amounts") -> "Amounts":
        return self._with(other, min)

    def at_least(self, other: "Amounts") -> "Amounts":
        return self._with(other, max)

    def _with(self, other: "Amounts", combine: Callable[[int, int], int]) -> "Amounts":
        return Amounts(*map(combine, self, other))

    def above(self, limit: "Amounts") -> list[str]:
        """The names of the resources that exceed `limit`."""
        return [name for name, mine, allowed in zip(self._fields, self, limit, strict=True) if mine > allowed]

    def as_capacity(self, gpu: str | None) -> str:
        """The value of a capacity key. It has no spaces or units, so every release reads it alike."""
        return f"[memory={self.memory},vcores={self.cpus}{f',{gpu}={self.gpus}' if gpu else ''}]"

    def describe(self, *resources: str) -> str:
        """Text for people, such as `4 GPUs, 8 vcores, 16GiB`, of the named resources or else of all."""
        texts = {
            "gpus": f"{self.gpus:,} GPU{'s' * (self.gpus != 1)}",
            "cpus": f"{self.cpus:,} vcore{'s' * (self.cpus != 1)}",
            "memory": _memory_text(self.memory),
        }
        wanted = resources or (texts if self.gpus else ("cpus", "memory"))
        return ", ".join(text for name, text in texts.items() if name in wanted)


NONE = Amounts()


def _memory_text(mebibytes: int) -> str:
    if mebibytes % 1024 or not mebibytes:
        return f"{mebibytes}MiB"
    return f"{mebibytes >> 10}GiB" if mebibytes % 2**20 else f"{mebibytes >> 20}TiB"


def total(amounts: Iterable[Amounts]) -> Amounts:
    return Amounts(*map(sum, zip(*amounts, strict=True)))


def is_absolute(value: str | None) -> bool:
    """Whether a capacity is in absolute resources, as opposed to a percentage or a weight."""
    return bool(value and _ABSOLUTE.fullmatch(value.strip()) and not re.search(r"=[ .0-9]+w\b", value))


def pairs(value: str) -> list[tuple[str, str]]:
    """The names and amounts of `[memory=4Gi,vcores=2]`, or of the same without brackets."""
    split = (piece.partition("=") for piece in value.strip().strip("[]").split(","))
    return [(name.strip(), amount) for name, _, amount in split]


def number(amount: str) -> int | None:
    """An amount as Hadoop reads it, or None if it cannot. Any unit is converted to Mi, even on GPUs."""
    match = re.fullmatch(r"([0-9]{1,19})([A-Za-z]*)", amount)
    return int(match[1]) * _BYTES[match[2]] // MIB if match and match[2] in _BYTES else None


def decimal(value: str | None) -> float | None:
    """A plain number as Java reads it, or None for anything else."""
    match = re.fullmatch(
        r"\s*([-+]?([0-9]{1,19}\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?)[fFdD]?\s*", value or ""
    )
    return float(match[1]) if match else None


def gpu_resource_in(*values: str | None) -> str | None:
    """The first custom resource type that these capacities name. Such a name has a `/`."""
    return next((name for value in values for name, _ in pairs(value or "") if "/" in name), None)


def read_amounts(value: str, gpu: str | None = None) -> Amounts:
    """Parses a capacity as Hadoop does, counting an unreadable amount as 0.

    `gpu` names the GPU resource type. By default that is the first name with a `/`.
    """
    found = {name: number(amount) or 0 for name, amount in pairs(value)}
    gpu = gpu or gpu_resource_in(value) or GPU
    return Amounts(found.get("memory", 0), found.get("vcores", 0), found.get(gpu, 0))
