"""Unit-test a Pulumi program against the real planner and the real preview checks, with no cloud.

deployment = testing.run(lambda: GkeNodePools("ml", ...))
assert len(deployment.of_type("accelerators:gke:NodePool")) == 1
"""

import asyncio
import contextvars
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, get_origin

import pulumi
from pulumi.runtime import MockCallArgs, MockResourceArgs

from pulumi_accelerators.provider import sdk
from pulumi_accelerators.provider.errors import FailedError
from pulumi_accelerators.provider.operations import Operations
from pulumi_accelerators.provider.properties import fields_of
from pulumi_accelerators.provider.values import PropertyMap, reveal
from pulumi_accelerators.targets.lifecycles import lifecycle

__all__ = ["Mocks", "RefusedError", "Registered", "run"]


class RefusedError(Exception):
    """`pulumi preview` would fail, for the reasons in the message."""


@dataclass(frozen=True)
class Registered:
    type: str
    name: str
    inputs: dict[str, Any]
    """The inputs as the plugin's `Check` returns them, with secrets unwrapped."""


@dataclass
class Mocks(pulumi.runtime.Mocks):
    """Mocks of this package's resources, to pass to `pulumi.runtime.set_mocks`.

    Resources of other packages go to `others`. Without `others`, they return their inputs as outputs.
    """

    others: pulumi.runtime.Mocks | None = None
    previous: "Mocks | None" = None
    """An earlier run, whose plans this one starts from, as it would from a stack's state."""
    resources: list[Registered] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    result: Any = None
    """The program's return value, with its `Output`s resolved. `run` sets it."""

    def of_type(self, token: str) -> list[Registered]:
        return sorted((r for r in self.resources if r.type == token), key=lambda resource: resource.name)

    def new_resource(self, args: MockResourceArgs) -> tuple[str | None, dict[str, Any]]:
        if not (args.custom and args.typ.startswith("accelerators:")):
            self.resources.append(Registered(args.typ, args.name, reveal(args.inputs)))
            return self.others.new_resource(args) if self.others else (f"{args.name}-id", args.inputs)
        earlier = self.previous.of_type(args.typ) if self.previous else []
        olds = next((resource.inputs for resource in earlier if resource.name == args.name), {})
        operations = Operations(lifecycle, lambda _, __, text: self.warnings.append(text), offline=True)
        try:
            inputs = operations.check(
                f"urn:pulumi:stack::project::{args.typ}::{args.name}", olds, args.inputs
            )
        except FailedError as error:
            self.refusals.append(f"{args.name}: {error}")
            raise RefusedError(self.refusals[-1]) from None
        self.resources.append(Registered(args.typ, args.name, reveal(inputs)))
        return args.resource_id or f"{args.name}-id", inputs | _placeholders(args)

    def call(self, args: MockCallArgs) -> tuple[dict[str, Any], list[tuple[str, str]] | None]:
        return (
            self.others.call(args) if self.others and not args.token.startswith("accelerators:") else ({}, [])
        )


def _placeholders(args: MockResourceArgs) -> PropertyMap:
    """Makes up the outputs that only a cloud knows: strings name the resource, and collections are empty."""
    found: PropertyMap = {}
    for key, (_, output) in fields_of(lifecycle(args.typ).outputs).items():
        kind = get_origin(output.annotation) or output.annotation
        if kind is str:
            found[key] = f"{args.name}-{key}"
        elif kind in (dict, list, tuple):
            found[key] = {} if kind is dict else []
    return found


def run(
    program: Callable[[], object],
    *,
    previous: Mocks | None = None,
    others: pulumi.runtime.Mocks | None = None,
) -> Mocks:
    """Runs a program under `Mocks`, and returns them. Raises `RefusedError` where a preview would fail."""
    mocks = Mocks(others, previous)

    async def run_program() -> None:
        pulumi.runtime.set_mocks(mocks, preview=False)
        mocks.result = await sdk.run_to_end(program, mocks.warnings.append)

    try:
        contextvars.Context().run(asyncio.run, run_program())
    except Exception as error:
        if mocks.refusals or isinstance(error, pulumi.RunError):
            raise RefusedError("\n".join(mocks.refusals) or str(error)) from None
        raise
    return mocks
