"""Constructs the components for a program in another language, inside the plugin."""

from collections.abc import Iterable, Mapping
from typing import Any

import pulumi
from pydantic.alias_generators import to_camel

from pulumi_accelerators.fleet import Fleet, Keywords
from pulumi_accelerators.intent.errors import Problem, choices, refuse
from pulumi_accelerators.intent.model import fold, listed
from pulumi_accelerators.provider import sdk
from pulumi_accelerators.provider.errors import CloudError
from pulumi_accelerators.provider.protocol import provider_pb2
from pulumi_accelerators.provider.values import reveal
from pulumi_accelerators.targets import registry
from pulumi_accelerators.targets.component import COSTS, without_traceback
from pulumi_accelerators.targets.lifecycles import component, construct


def answer(request: provider_pb2.ConstructRequest, engine: str) -> provider_pb2.ConstructResponse:
    try:
        return sdk.construct(request, engine, _build)
    except pulumi.RunError as error:
        raise CloudError(str(error)) from error


def _build(
    token: str, name: str, inputs: Mapping[str, Any], opts: pulumi.ResourceOptions
) -> tuple[pulumi.Resource, Mapping[str, Any]]:
    if token == Fleet.token:
        arguments = _arguments(name, inputs, ("files", *Keywords.__annotations__))
        # Other languages have no `Workload` class, so their workloads go in as a mapping, which may add some.
        files = listed(arguments.pop("files", ()))
        fleet = Fleet(name, [*files, arguments], opts)  # type: ignore[misc]
        by_target = {target: _outputs(each, each.outputs) for target, each in fleet.components.items()}
        return fleet, _outputs(fleet, COSTS) | {"outputs": by_target}
    target = token.split(":")[1]
    if target not in registry.NAMES or component(target).token != token:
        raise pulumi.RunError(f"this release of pulumi-accelerators has no component {token}")
    cls = component(target)
    built = construct(
        target, name, opts, _arguments(name, inputs, ("workloads", *cls.target.args.model_fields))
    )
    return built, _outputs(built, cls.outputs)


def _arguments(component_name: str, inputs: Mapping[str, Any], known: Iterable[str]) -> dict[str, Any]:
    """The inputs by their Python names."""
    names = {fold(name): name for name in known}
    with without_traceback(component_name):
        refuse(
            Problem((key,), f"unknown field. {choices(key, names.values())}")
            for key in inputs
            if fold(key) not in names
        )
    return {names[fold(key)]: reveal(value) for key, value in inputs.items()}


def _outputs(built: pulumi.Resource, names: Iterable[str]) -> dict[str, Any]:
    return {to_camel(name): getattr(built, name) for name in names}
