"""Validates `overrides`, which sets any other field of a node pool, against Google's protobuf types."""

from collections.abc import Mapping
from typing import Any

from pulumi_accelerators.intent.errors import Place, Problem, choices, refuse
from pulumi_accelerators.intent.model import fold
from pulumi_accelerators.targets.gke.cloud.requests import deep_merge

# These fields cannot be overridden, because the plan, `scheduling` and refresh rely on their values. Each
# maps to the argument that sets it.
_MANAGED_FIELDS = {
    "name": "the resource's name",
    "locations": "the zone",
    "initialNodeCount": "the number of replicas or nodes",
    "autoscaling": "the most replicas or nodes",
    "maxPodsConstraint": "max_pods_per_node",
    "placementPolicy.policyName": "placement_policy",
    "networkConfig.acceleratorNetworkProfile": "the GPUDirect arguments",
    "networkConfig.additionalNodeNetworkConfigs": "networks",
    "config.machineType": "the machine type",
    "config.accelerators": "the GPU arguments",
    "config.gpuDirectConfig": "the GPUDirect arguments",
    "config.diskType": "disk_type",
    "config.bootDisk.diskType": "disk_type",
    "config.diskSizeGb": "disk_size_gb",
    "config.bootDisk.sizeGb": "disk_size_gb",
    "config.serviceAccount": "service_account",
    "config.labels": "labels",
    "config.taints": "taints",
    "config.spot": "the capacity",
    "config.preemptible": "the capacity",
    "config.flexStart": "the capacity",
    "config.reservationAffinity": "reservation",
}


def respelled(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Converts overrides to the API's JSON names. Raises `IntentError` for what the API would not parse."""
    if not overrides:
        return {}
    from google.cloud.container_v1 import NodePool

    problems: list[Problem] = []
    fields = _message(overrides, NodePool.pb().DESCRIPTOR, (), problems)
    refuse(problem.under("overrides") for problem in problems)
    return fields


def _message(
    given: Mapping[str, Any], descriptor: Any, place: Place, problems: list[Problem]
) -> dict[str, Any]:
    from google.protobuf import json_format, message_factory

    known = {fold(field.json_name): field for field in descriptor.fields}
    fields: dict[str, Any] = {}
    for key, value in given.items():
        if (field := known.get(fold(key))) is None:
            names = [field.json_name for field in known.values()]
            problems.append(
                Problem((*place, key), f"{descriptor.name} has no such field. {choices(key, names)}")
            )
            continue
        field_path, earlier_problems = (*place, field.json_name), len(problems)
        if argument := _MANAGED_FIELDS.get(".".join(map(str, field_path))):
            problems.append(Problem(field_path, f"comes from {argument}. Set it there"))
        value = _value(value, field, field_path, problems)
        try:
            json_format.ParseDict({field.json_name: value}, message_factory.GetMessageClass(descriptor)())
        except (json_format.ParseError, TypeError):
            # The parser's error message is not used, because it quotes the value, which may be a secret.
            if len(problems) == earlier_problems:
                problems.append(Problem(field_path, f"should be {_expected(field)}"))
        # The parser reads these as no message at all. Sending one would erase what the package has put there.
        is_blank = value is None or (field.message_type and not field.is_repeated and value in ("", []))
        # A field may be given in two spellings.
        fields = fields if is_blank else deep_merge(fields, {field.json_name: value})
    return fields


def _value(value: Any, field: Any, place: Place, problems: list[Problem]) -> Any:
    descriptor = field.message_type
    if isinstance(value, list | tuple):
        return [_value(item, field, (*place, index), problems) for index, item in enumerate(value)]
    if descriptor and isinstance(value, Mapping):
        if descriptor.GetOptions().map_entry:
            item = descriptor.fields_by_name["value"]
            return {key: _value(value[key], item, (*place, key), problems) for key in value}
        return _message(value, descriptor, place, problems)
    if field.enum_type and isinstance(value, str):
        return next((name for name in field.enum_type.values_by_name if fold(name) == fold(value)), value)
    if field.type == field.TYPE_STRING and isinstance(value, int | float):
        return str(value).lower()
    return value


def _expected(field: Any) -> str:
    descriptor = field.message_type
    if descriptor and descriptor.GetOptions().map_entry:
        return "a mapping of names to values"
    if field.enum_type:
        one = f"one of {', '.join(field.enum_type.values_by_name)}"
    else:
        scalars = {field.TYPE_STRING: "text", field.TYPE_BOOL: "true or false"}
        one = f"a {descriptor.name}" if descriptor else scalars.get(field.type, "a number")
    return f"a list, each {one}" if field.is_repeated else one
