"""What each target tells the rest of the package about itself. Loading it imports no SDK and no Pulumi."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from pydantic import JsonValue

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.args import Args
from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.planner.offer import Market
from pulumi_accelerators.planner.plan import Plan

A = TypeVar("A", bound=Args)


@dataclass(frozen=True)
class Planned(Generic[A]):
    """One target's part of an intent, with its plan. The plan is empty for a target that buys nothing."""

    args: A
    workloads: Mapping[str, Workload]
    plan: Plan


@dataclass(frozen=True)
class PoolSettings:
    """One of the `pools` of `plan --json`: a node pool, an endpoint, a set of pods or a queue."""

    name: str
    """The pool's id in the plan, or the queue's path."""
    workloads: Sequence[str]
    settings: Mapping[str, JsonValue]
    """The request bodies in the API's own JSON spelling, with enums by name, and without secrets."""
    summary: str = ""
    """What it holds, in words, for a line that is not a pool of the plan."""


def _none(*_: object) -> Sequence[Problem]:
    return ()


@dataclass(frozen=True, kw_only=True)
class Target(Generic[A]):
    name: str
    """The key of its section, and its folder. That holds `resources.LIFECYCLES` and `component.COMPONENT`."""
    title: str
    args: type[A]
    example_args: Mapping[str, JsonValue]
    """The least section that is valid. `compare` plans with it when the file has none."""
    market: Callable[[Mapping[str, JsonValue], Catalog], Market] | None
    """Made from the `planning` arguments as JSON. None for a target that buys nothing."""
    planning: tuple[str, ...] = ()
    """The arguments that offers depend on. They are plain values, kept in the plan's state."""
    pool_settings: Callable[[Planned[A]], Sequence[PoolSettings]]
    """Raises `IntentError` for what the cloud would refuse. Wiring that was left out gets a placeholder."""
    warnings: Callable[[Planned[A]], Sequence[Problem]] = _none
    """Those that the planner does not give."""
    formats: Mapping[str, Callable[[Planned[A]], str]] = field(default_factory=dict)
    """What `accelerators render --format` can print."""
