"""The intent file's JSON Schema, derived from the models that check the file."""

from typing import Any

from pydantic import create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from pulumi_accelerators.targets import registry
from pulumi_accelerators.targets.intent_file import TopLevel

_LIMITS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}


class _InputSchemaGenerator(GenerateJsonSchema):
    """Describes the input that validators accept, which is wider than the parsed values of the models."""

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        # If a validator comes between a type and its limit, pydantic emits the limit under its own name, such
        # as `ge`, which JSON Schema does not know.
        found = super().generate_inner(schema)
        if "maxLength" in found and any(kind.get("type") == "array" for kind in found.get("anyOf", ())):
            found["maxItems"] = found.pop("maxLength")
        return {_LIMITS.get(key, key): value for key, value in found.items()}

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        parsed = super().function_before_schema(schema)
        match schema["function"]["function"].__name__:
            case "listed":
                return {"anyOf": [parsed, parsed.get("items", {})]}
            case "_split_command":
                return {"anyOf": [parsed, {"type": "string"}]}
            case "_scalar_text":
                return parsed | {"type": ["string", "number", "boolean"]}
        return parsed

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        # Defaults are left out. They are parsed values, such as a number of bytes for a memory size, which an
        # editor would offer although they are not valid input.
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def intent_schema() -> JsonSchemaValue:
    sections: dict[str, Any] = {name: (registry.target(name).args | None, None) for name in registry.NAMES}
    model = create_model("Intent", __base__=TopLevel, **sections)
    schema: JsonSchemaValue = model.model_json_schema(schema_generator=_InputSchemaGenerator)
    for name in ("Workload", "Defaults"):
        fields = schema["$defs"][name]["properties"]
        fields["model"]["anyOf"].insert(0, {"type": "string"})
        fields["target"] |= {"anyOf": [{"enum": list(registry.NAMES)}]}
    for name in ("Workload", "Team"):
        schema["$defs"][name]["type"] = ["object", "null"]
    # A file may be one of several, and another one may have what these require.
    for name in ("ServedModel", *(registry.target(target).args.__name__ for target in registry.NAMES)):
        schema["$defs"][name].pop("required", None)
    return {
        "$schema": _InputSchemaGenerator.schema_dialect,
        **schema,
        "title": "An intent file of pulumi-accelerators",
        "patternProperties": {r"^(\$schema$|x-)": {}},
    }
