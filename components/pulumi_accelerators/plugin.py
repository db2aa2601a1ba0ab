"""`pulumi-resource-accelerators`: the program that the Pulumi engine starts."""

import sys
from collections.abc import Mapping
from typing import Any

import pulumi
from pydantic.alias_generators import to_camel

from pulumi_accelerators import __version__
from pulumi_accelerators.intent.errors import Problem, choices, refuse
from pulumi_accelerators.intent.model import fold
from pulumi_accelerators.provider.servicer import Servicer, serve
from pulumi_accelerators.provider.values import PropertyMap, reveal
from pulumi_accelerators.targets import registry
from pulumi_accelerators.targets.component import without_traceback
from pulumi_accelerators.targets.lifecycles import component, construct, lifecycle, lifecycles


def schema() -> PropertyMap:
    from pulumi_accelerators.intent.workload import Workload
    from pulumi_accelerators.provider.schema import Schema

    package = Schema(__version__)
    for resource_type in lifecycles(*registry.NAMES):
        package.add_resource(resource_type)
    for cls in map(component, registry.NAMES):
        package.add_component(cls.token, cls.__doc__, cls.target.args, Workload, cls.outputs)
    return package.document()


def _build(
    token: str, name: str, inputs: Mapping[str, Any], opts: pulumi.ResourceOptions
) -> tuple[pulumi.Resource, Mapping[str, Any]]:
    target = token.split(":")[1]
    if target not in registry.NAMES or component(target).token != token:
        raise pulumi.RunError(f"this release of pulumi-accelerators has no component {token}")
    cls = component(target)
    names = {fold(name): name for name in ("workloads", *cls.target.args.model_fields)}
    with without_traceback(name):
        refuse(
            Problem((key,), f"unknown field. {choices(key, names.values())}")
            for key in inputs
            if fold(key) not in names
        )
    built = construct(target, name, opts, {names[fold(key)]: reveal(value) for key, value in inputs.items()})
    return built, {to_camel(key): getattr(built, key) for key in cls.outputs}


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(
            "This is a Pulumi plugin, which the engine starts. The command for people is `accelerators`."
        )
    # The engine passes its logging flags first and its own address last.
    serve(Servicer(sys.argv[-1], __version__, lifecycle, schema, _build))
