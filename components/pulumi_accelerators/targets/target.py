"""What each target tells the rest of the package about itself. Loading it imports no SDK and no Pulumi."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, cast

from pydantic import JsonValue

from pulumi_accelerators.intent.args import Args
from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.intent.supply import Supply
from pulumi_accelerators.intent.workload import Container, Workload
from pulumi_accelerators.plan.model import Allocation, Plan
from pulumi_accelerators.plan.offer import Details
from pulumi_accelerators.planner.market import MarketFactory
from pulumi_accelerators.rollout.change import PodChange, QueueChange
from pulumi_accelerators.rollout.plan_diff import PlanState

A = TypeVar("A", bound=Args)
T = TypeVar("T")


@dataclass(frozen=True)
class Planned(Generic[A]):
    """One target's part of an intent, with its plan. The plan is empty for a target that buys nothing."""

    args: A
    workloads: Mapping[str, Workload]
    """As `targets.as_planned` gives them."""
    plan: Plan
    _derived: dict[object, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def derived(self, derive: "Callable[[Planned[A]], T]") -> T:
        """What `derive` gives for this plan. It is worked out only once."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return cast(T, self._derived[derive])


@dataclass(frozen=True)
class PoolSettings:
    """One of the `pools` of `plan --json`: a node pool, an endpoint, a set of pods or a queue."""

    name: str
    """The pool's id in the plan, or the queue's path."""
    workloads: Sequence[str]
    settings: Mapping[str, JsonValue]
    """The request bodies in the API's own JSON spelling, with enums by name, and without secrets."""
    summary: str = ""
    """What it holds, in words, where it is not a pool of the plan."""


@dataclass(frozen=True)
class StoredComponent:
    """A component on one side of a preview, as its resources' inputs tell it."""

    state: PlanState
    supply: Supply
    owner: str | None
    children: Mapping[str, Mapping[str, Any]]
    """By what follows the component's name: each child's inputs. A preview may leave out unchanged ones."""


REPLICA_FIELDS = frozenset(
    {
        *("replicas", "max_replicas", "load", "max_load", "throughput", "headroom", "model"),
        *("compute_type", "gpu_memory", "gpu_share", "gpus", "isolation", "gpu_direct", "cpus", "memory"),
        *("accelerators", "min_compute_capability", "max_compute_capability", "pin", "target"),
        *("team", "renamed_from"),
    }
)
"""The fields of a workload that say how many replicas it has, and what each needs."""
PURCHASE_FIELDS = frozenset({"capacity", "reservation", "split"})
CONTAINER_FIELDS = frozenset(f"container.{field}" for field in Container.model_fields)


def _none(*_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True, kw_only=True)
class Purchasing:
    """What the planner and the report need to know about a target that buys machines."""

    market: MarketFactory
    options: tuple[str, ...]
    """The arguments that offers depend on. They are plain values, and are kept in the plan's state."""
    details: type[Details]
    resource_names: Callable[[str, Allocation], Sequence[str]]
    """The names of the resources that serve an allocation, without the component's name in front."""


@dataclass(frozen=True, kw_only=True)
class Target(Generic[A]):
    name: str
    """The key of its section, and its folder. It has `lifecycles.LIFECYCLES` and `component.COMPONENT`."""
    title: str
    args: type[A]
    example_args: Mapping[str, JsonValue]
    """The smallest valid section. `compare` plans with it when the file has none."""
    purchasing: Purchasing | None
    """None for a target that buys nothing."""
    pool_settings: Callable[[Planned[A]], Sequence[PoolSettings]]
    """Raises `IntentError` for what the cloud would refuse. A value that is not known gets a placeholder."""
    workload_fields: frozenset[str]
    """The fields of a workload that it acts on or refuses, such as `gpus` and `container.image`.

    Any other field that a workload states gets a warning.
    """
    warnings: Callable[[Planned[A]], Sequence[Problem]] = _none
    """The warnings that the planner does not give."""
    serve: Callable[[Container, Sequence[str]], Container] | None = None
    """Gives a container the arguments of vLLM, in the form that the target passes them."""
    formats: Mapping[str, Callable[[Planned[A]], str]] = field(default_factory=dict)
    """What `accelerators render --format` can print."""
    queue_changes: Callable[[Mapping[str, Any] | None, Mapping[str, Any] | None], Sequence[QueueChange]] = (
        _none
    )
    """What happens to each queue, given a resource's inputs before and after a step."""
    pod_changes: Callable[[StoredComponent, StoredComponent], Sequence[PodChange]] = _none
    """What an update asks of the workloads' Pods, given the component before and after it."""
