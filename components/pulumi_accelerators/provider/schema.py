"""The plugin's Pulumi schema, derived from the models of its resources and components."""

import inspect
from collections.abc import Sequence

from pydantic import BaseModel

from pulumi_accelerators.provider.config import Config
from pulumi_accelerators.provider.operations import AnyLifecycle
from pulumi_accelerators.provider.properties import REPLACES, SECRET, keys_with
from pulumi_accelerators.provider.resource import PACKAGE
from pulumi_accelerators.provider.schema_types import Types, Use
from pulumi_accelerators.provider.values import PropertyMap

Fields = tuple[PropertyMap, Sequence[str]]
"""Properties by name, and the names of those that are required."""


class Schema:
    def __init__(self, version: str) -> None:
        self.version = version
        self.resources: PropertyMap = {}
        self.types = Types()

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

    def add_component(self, token: str, description: str | None, inputs: Fields, outputs: Fields) -> None:
        self.resources[token] = {
            "isComponent": True,
            "description": inspect.cleandoc(description or ""),
            "inputProperties": inputs[0],
            "requiredInputs": list(inputs[1]),
            "properties": outputs[0],
            "required": list(outputs[1]),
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
            "types": self.types.by_token,
            "language": {
                # The default name for a generated Python SDK would collide with this package's name.
                "python": {"packageName": "pulumi_accelerators_sdk"},
                # Otherwise the SDK asks the engine for a plugin whose version is "${VERSION}".
                "nodejs": {"respectSchemaVersion": True},
            },
        }

    def _model(self, model: type[BaseModel], module: str) -> tuple[PropertyMap, list[str]]:
        properties, required = self.types.fields_of(model, module, Use.RESOURCE)
        for key in keys_with(model, SECRET):
            properties[key]["secret"] = True
        return properties, required
