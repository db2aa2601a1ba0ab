"""The plugin's Pulumi schema, derived from the pydantic models by way of their JSON Schema."""

import inspect
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from pulumi_accelerators.provider.config import Config
from pulumi_accelerators.provider.operations import AnyLifecycle
from pulumi_accelerators.provider.properties import REPLACES, SECRET, keys_with
from pulumi_accelerators.provider.resource import PACKAGE
from pulumi_accelerators.provider.values import PropertyMap

_ANY = {"$ref": "pulumi.json#/Any"}


class Schema:
    def __init__(self, version: str) -> None:
        self.version = version
        self.resources: PropertyMap = {}
        self.types: PropertyMap = {}

    def add_resource(self, lifecycle: AnyLifecycle) -> None:
        module = lifecycle.token.split(":")[1]
        inputs, required = self._model(lifecycle.inputs, module)
        outputs, required_outputs = self._model(lifecycle.outputs, module)
        replacing = keys_with(lifecycle.inputs, REPLACES)
        self.resources[lifecycle.token] = {
            "description": inspect.getdoc(lifecycle),
            "inputProperties": {
                key: spec | ({"willReplaceOnChanges": True} if key in replacing else {})
                for key, spec in inputs.items()
            },
            "requiredInputs": required,
            "properties": inputs | outputs,
            "required": required + required_outputs,
        }

    def add_component(
        self,
        token: str,
        description: str | None,
        args: type[BaseModel],
        workload: type[BaseModel],
        outputs: Mapping[str, str],
    ) -> None:
        inputs, required = self._model(args, token.split(":")[1])
        workloads = {
            "type": "object",
            "additionalProperties": self._object(workload.__name__, *_json_schema(workload), "index"),
            "description": "What each workload needs, by name.",
        }
        self.resources[token] = {
            "isComponent": True,
            "description": inspect.cleandoc(description or ""),
            "inputProperties": inputs | {"workloads": workloads},
            "requiredInputs": [*required, "workloads"],
            "properties": {
                to_camel(name): ({"type": "number"} if name == "hourly_cost" else _ANY)
                | {"description": text}
                for name, text in outputs.items()
            },
        }

    def document(self) -> PropertyMap:
        config, _ = self._model(Config, "index")
        return {
            "name": PACKAGE,
            "version": self.version,
            "description": "Turns what GPU workloads need into node pools, endpoints, queues and pods.",
            "license": "Apache-2.0",
            "config": {"variables": config},
            "provider": {"inputProperties": config},
            "resources": self.resources,
            "types": self.types,
            # The default name for a generated Python SDK would collide with this package's name.
            "language": {"python": {"packageName": "pulumi_accelerators_sdk"}},
        }

    def _model(self, model: type[BaseModel], module: str) -> tuple[PropertyMap, list[str]]:
        properties, required = self._fields(*_json_schema(model), module)
        for key in keys_with(model, SECRET):
            properties[key]["secret"] = True
        return properties, required

    def _fields(
        self, schema: PropertyMap, definitions: PropertyMap, module: str
    ) -> tuple[PropertyMap, list[str]]:
        properties = {
            _camel(key): self._type(field, definitions, module)
            | {"description": field.get("description", "")}
            for key, field in schema.get("properties", {}).items()
        }
        return properties, [_camel(key) for key in schema.get("required", ())]

    def _object(self, name: str, schema: PropertyMap, definitions: PropertyMap, module: str) -> PropertyMap:
        token = f"{PACKAGE}:{module}:{name.lstrip('_')}"
        if token not in self.types:
            self.types[token] = {"type": "object", "description": schema.get("description", "")}
            properties, required = self._fields(schema, definitions, module)
            self.types[token] |= {"properties": properties, "required": required}
        return {"$ref": f"#/types/{token}"}

    def _type(self, schema: Any, definitions: PropertyMap, module: str) -> PropertyMap:
        if not isinstance(schema, dict):
            return dict(_ANY)
        if "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            if "properties" in definitions[name]:
                return self._object(name, definitions[name], definitions, module)
            return self._type(definitions[name], definitions, module)
        kind = schema.get("type")
        if "anyOf" in schema or isinstance(kind, list):
            options = schema.get("anyOf") or [{"type": each} for each in kind or ()]
            found = [
                self._type(option, definitions, module) for option in options if option.get("type") != "null"
            ]
            return found[0] if len(found) == 1 else {"oneOf": found}
        if kind == "array":
            return {"type": kind, "items": self._type(schema.get("items"), definitions, module)}
        if kind == "object":
            values = next(
                iter(schema.get("patternProperties", {}).values()), schema.get("additionalProperties")
            )
            return {"type": kind, "additionalProperties": self._type(values, definitions, module)}
        return {"type": kind} if kind else dict(_ANY)


def _json_schema(model: type[BaseModel]) -> tuple[PropertyMap, PropertyMap]:
    schema = model.model_json_schema()
    return schema, schema.get("$defs", {})


def _camel(key: str) -> str:
    return to_camel(key) if "_" in key else key
