"""The Pulumi schema of the whole package, from which SDKs for other languages are generated."""

import inspect
from collections import ChainMap
from collections.abc import Mapping
from types import NoneType
from typing import Any, get_args

from pydantic.alias_generators import to_camel

from pulumi_accelerators import __version__
from pulumi_accelerators.fleet import Fleet
from pulumi_accelerators.intent.supply import Reservation
from pulumi_accelerators.provider.schema import Fields, Schema
from pulumi_accelerators.provider.schema_types import Types, Use
from pulumi_accelerators.provider.values import PropertyMap
from pulumi_accelerators.rollout.change import Change
from pulumi_accelerators.targets import registry
from pulumi_accelerators.targets.allocations import FallbackInUse, WorkloadAllocation
from pulumi_accelerators.targets.component import COSTS
from pulumi_accelerators.targets.intent_file import TopLevel
from pulumi_accelerators.targets.lifecycles import component, lifecycles

_FILES = {
    "type": "array",
    "items": {"type": "string", "plain": True},
    "plain": True,
    "description": "Intent files. Later ones are merged over earlier ones, and the other inputs over all.",
}


def package_schema() -> PropertyMap:
    package = Schema(__version__)
    types = package.types
    top_level, _ = types.fields_of(TopLevel, "index", Use.ARGUMENT)
    _widen_workload(types)
    for shared, use in (
        (Reservation, Use.ARGUMENT),
        (WorkloadAllocation, Use.RESULT),
        (FallbackInUse, Use.RESULT),
    ):
        types.type_of(shared, "index", use)
    # Its `Effect` has the name of that of a taint, so it cannot be in the module of GKE.
    types.type_of(Change, "index", Use.RESOURCE)
    for resource_type in lifecycles(*registry.NAMES):
        package.add_resource(resource_type)
    costs = _outputs(types, Fleet, COSTS, "index")
    sections, results = {}, {}
    for name in registry.NAMES:
        cls, title = component(name), registry.target(name).title
        args = cls.target.args
        arguments, required = types.fields_of(args, name, Use.ARGUMENT)
        required += map(
            to_camel, (*args.needed_to_deploy, *(() if args.without_workloads else ["workloads"]))
        )
        outputs = _outputs(types, cls, cls.outputs, name)
        inputs = arguments | {"workloads": top_level["workloads"]}
        package.add_component(cls.token, cls.__doc__, (inputs, required), outputs)
        # A file may supply any of a section's arguments, so none is required.
        section = _object(types, name, "Section", inspect.getdoc(args), (arguments, ()))
        sections[name] = section | {"plain": True, "description": f"The arguments for {title}."}
        result = _object(types, name, "ComponentOutputs", f"The outputs of {cls.__name__}.", outputs)
        results[name] = result | {"description": f"Absent if the intent has no {name} section."}
    by_target = _object(types, "index", "FleetOutputs", "The outputs of each component.", (results, ()))
    of_fleet = costs[0] | {"outputs": by_target | {"description": "Each component's outputs, by target."}}
    inputs = {"files": _FILES} | top_level | sections
    package.add_component(Fleet.token, Fleet.__doc__, (inputs, ()), (of_fleet, [*costs[1], "outputs"]))
    return package.document()


def _outputs(types: Types, cls: type, descriptions: Mapping[str, str], module: str) -> Fields:
    """Each has the type that the attribute of the Python class is annotated with."""
    hints = ChainMap(*map(inspect.get_annotations, cls.__mro__))
    values: dict[str, Any] = {name: get_args(hints[name])[0] for name in descriptions}
    properties = {
        to_camel(name): types.type_of(value, module, Use.RESULT) | {"description": descriptions[name]}
        for name, value in values.items()
    }
    return properties, [to_camel(name) for name, value in values.items() if NoneType not in get_args(value)]


def _object(types: Types, module: str, name: str, description: str | None, fields: Fields) -> PropertyMap:
    spec = {
        "type": "object",
        "description": description,
        "properties": fields[0],
        "required": list(fields[1]),
    }
    return types.add(module, name, spec)


def _widen_workload(types: Types) -> None:
    """Adds what the models check by other means than their annotations."""
    targets = [{"name": name.capitalize(), "value": name} for name in registry.NAMES]
    target = types.add(
        "index", "Target", {"type": "string", "description": "Where to deploy.", "enum": targets}
    )
    for token, spec in types.by_token.items():
        if token.endswith((":Workload", ":Defaults")):
            fields = spec["properties"]
            fields["target"] = target | {"plain": True, "description": fields["target"]["description"]}
            model = dict(fields["model"])
            options = [{"type": "string", "plain": True}, {"$ref": model.pop("$ref"), "plain": True}]
            fields["model"] = model | {"oneOf": options}
