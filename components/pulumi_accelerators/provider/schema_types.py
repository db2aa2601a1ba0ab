"""Converts Python annotations to the types of a Pulumi schema, by way of pydantic's JSON Schema."""

import inspect
import re
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from pydantic import TypeAdapter
from pydantic.alias_generators import to_camel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from pulumi_accelerators.intent.model import unless_pending
from pulumi_accelerators.provider.resource import PACKAGE
from pulumi_accelerators.provider.values import PropertyMap

_ANY = {"$ref": "pulumi.json#/Any"}
_TAKES_OUTPUTS = "x-takes-outputs"


class Use(Enum):
    """What a type is for, which decides how it is written."""

    RESOURCE = auto()
    """Any value may be an `Output`."""
    ARGUMENT = auto()
    """A component plans during preview, so a value is plain unless it is annotated as an `Input`."""
    RESULT = auto()
    """A component's output. Its keys are data, which every language gets as Python does."""


class _Generator(GenerateJsonSchema):
    def function_wrap_schema(self, schema: core_schema.WrapValidatorFunctionSchema) -> JsonSchemaValue:
        found = super().function_wrap_schema(schema)
        return found | {_TAKES_OUTPUTS: True} if schema["function"]["function"] is unless_pending else found


@dataclass
class Types:
    """The named types of a package. Each is in the module of the resource that first uses it."""

    by_token: PropertyMap = field(default_factory=dict)

    def fields_of(self, model: Any, module: str, use: Use) -> tuple[PropertyMap, list[str]]:
        """The properties of a model or `TypedDict`, and the names of those that are required."""
        schema = TypeAdapter(model).json_schema(schema_generator=_Generator)
        return _Conversion(self, schema.get("$defs", {}), module, use).fields(schema)

    def type_of(self, annotation: Any, module: str, use: Use) -> PropertyMap:
        # Inside a list, a model is a reference and so keeps its name.
        schema = TypeAdapter(list[annotation]).json_schema(schema_generator=_Generator)
        return _Conversion(self, schema.get("$defs", {}), module, use).type(schema["items"])

    def add(self, module: str, name: str, spec: PropertyMap) -> PropertyMap:
        """Returns a reference to the type. One that a resource has brought, or `index` has, is used again."""
        shared, own = (f"{PACKAGE}:{each}:{name}" for each in ("index", module))
        token = shared if _outline(self.by_token.get(shared, {})) == _outline(spec) else own
        if _outline(self.by_token.setdefault(token, spec)) != _outline(spec):
            raise ValueError(f"two different types are called {token}")
        return {"$ref": f"#/types/{token}"}


@dataclass(frozen=True)
class _Conversion:
    types: Types
    definitions: PropertyMap
    module: str
    use: Use

    def fields(self, schema: PropertyMap) -> tuple[PropertyMap, list[str]]:
        stated = schema.get("properties", {})
        properties = {
            self._key(key): self.type(each) | {"description": each.get("description", "")}
            for key, each in stated.items()
        }
        # Pulumi drops a property whose value is null.
        required = (
            key for key in schema.get("required", ()) if {"type": "null"} not in _options(stated[key])
        )
        return properties, list(map(self._key, required))

    def type(self, schema: Any) -> PropertyMap:
        schema = schema if isinstance(schema, dict) else {}
        options = [each for each in _options(schema) if each.get("type") != "null"]
        if len(options) == 1 and options[0] is not schema:
            found = self.type(options[0])
        elif options[1:]:
            found = {"oneOf": [one for each in map(self.type, options) for one in each.get("oneOf", [each])]}
        else:
            found = self._single_type(schema)
        takes_outputs = any(each.get(_TAKES_OUTPUTS) for each in (schema, *options))
        if self.use is not Use.ARGUMENT:
            return found
        return _taking_outputs(found) if takes_outputs or found == _ANY else found | {"plain": True}

    def _single_type(self, schema: PropertyMap) -> PropertyMap:
        if "$ref" in schema:
            return self._named(schema["$ref"].rpartition("/")[2])
        kind = schema.get("type")
        if kind == "array":
            return {"type": kind, "items": self.type(schema.get("items"))}
        if kind == "object":
            values = next(
                iter(schema.get("patternProperties", {}).values()), schema.get("additionalProperties")
            )
            return {"type": kind, "additionalProperties": self.type(values)}
        return {"type": kind} if kind else dict(_ANY)

    def _named(self, name: str) -> PropertyMap:
        schema = self.definitions[name]
        spec: PropertyMap = {"description": inspect.cleandoc(schema.get("description", ""))}
        if "enum" in schema and schema.get("type") == "string":
            values = [{"name": _member_name(value), "value": value} for value in schema["enum"]]
            spec |= {"type": "string", "enum": values}
        elif "properties" in schema:
            properties, required = self.fields(schema)
            spec |= {"type": "object", "properties": properties, "required": required}
        else:
            return self.type(schema)
        return self.types.add(self.module, schema.get("title", name).lstrip("_"), spec)

    def _key(self, key: str) -> str:
        return to_camel(key) if "_" in key and self.use is not Use.RESULT else key


def _outline(spec: PropertyMap) -> object:
    return spec.get("enum"), sorted(spec.get("properties", ()))


def _options(schema: PropertyMap) -> list[PropertyMap]:
    if isinstance(schema.get("type"), list):
        return [{"type": each} for each in schema["type"]]
    return list(schema.get("anyOf") or [schema])


def _taking_outputs(spec: PropertyMap) -> PropertyMap:
    """What is inside an `Input` may be one too."""
    found = {key: value for key, value in spec.items() if key != "plain"}
    found |= {key: _taking_outputs(spec[key]) for key in ("items", "additionalProperties") if key in spec}
    return found | ({"oneOf": list(map(_taking_outputs, spec["oneOf"]))} if "oneOf" in spec else {})


def _member_name(value: str) -> str:
    """Such as `OnDemand` for `on-demand`, and `TimeSharing` for `TIME_SHARING`."""
    words = re.findall(r"[A-Z]?[a-z0-9]+|[A-Z0-9]+", value)
    return "".join(word.capitalize() for word in words)
