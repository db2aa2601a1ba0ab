"""The record from which preview warnings, the pull-request comment and its gate are all written."""

from dataclasses import dataclass
from enum import StrEnum

from pulumi_accelerators.plan.describe import some

OWED_CHANGES = "owedChanges"
"""An input that lists the changes which a resource's next step makes, where its diff cannot show them."""


class Effect(StrEnum):
    """How a step disrupts running work."""

    MOVE = "move"
    """A workload goes to other hardware or to another address."""
    REMOVE = "remove"
    """A workload leaves the plan."""
    SHRINK = "shrink"
    """A pool or a queue keeps running with less capacity."""
    RESTART = "restart"
    """An object keeps its identity, and the work on it restarts."""
    STOP = "stop"
    """An object stays, and some or all of its work is stopped or refused."""
    REPLACE = "replace"
    """A new object takes the place of one that is then deleted."""
    DELETE = "delete"


@dataclass(frozen=True)
class Change:
    """What one step of an update does to running workloads, and why. Code never reads `description`."""

    effect: Effect
    description: str
    """A sentence for people. It spells fields as users type them, such as `disk_size_gb`."""
    workloads: tuple[str, ...] = ()
    """Those that are hit. A resource may leave it empty, and the report then looks them up in the plan."""
    causes: tuple[str, ...] = ()
    """Edits of the intent, such as `gpu_memory: 4GB → 10GB`. Empty if `description` names the cause."""
    pool: str | None = None
    """The id in the plan of the pool that is hit."""
    repeats_plan: bool = False
    """The plan reports this too, in the update that changes it. Only a retry depends on this record."""

    def __str__(self) -> str:
        """The warning that a preview shows."""
        if not self.causes:
            return self.description
        hit = f"{some(self.workloads)}: " if self.workloads else ""
        return f"{hit}{self.description} Cause: {some(self.causes)}."


@dataclass(frozen=True)
class QueueChange:
    """What an update does to one queue, on a target that has queues, in words."""

    queue: str
    before: str | None
    """None for a new queue."""
    after: str | None
    """None for a queue that is removed."""


@dataclass(frozen=True)
class PodChange:
    """What the user has to do to a workload's Pods, on a target that does not deploy them."""

    workload: str
    advice: str
    required: bool
    """False if the Pods go on working as they are."""
    diff: tuple[str, ...] = ()
    """The lines of the Pod's spec, each after `-`, `+` or a space."""
