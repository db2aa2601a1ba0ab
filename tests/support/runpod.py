"""RunPod's OpenAPI file as a judge of requests and replies."""

import functools
import json
import re

from jsonschema import Draft202012Validator

from tests.support.programs import outside_file

_FLOOR = {"type": "integer", "minimum": 1}


@functools.cache
def _spec(floors):
    spec = json.loads(outside_file("runpod-openapi-v2.json").read_text(encoding="utf-8"))
    if floors:
        # Added to the API after this file was published. RunPod's Python SDK sends them under these names.
        gpu = spec["components"]["schemas"]["CreateGpuConfig"]["allOf"][1]["properties"]
        gpu |= {"minRamPerGpu": _FLOOR, "minVcpuCountPerGpu": _FLOOR}
    return spec


def _operation(spec, method, path):
    for template, item in spec["paths"].items():
        if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path) and method.lower() in item:
            return item[method.lower()]
    raise AssertionError(f"RunPod has no {method} {path}")


def _violations(spec, holder, body):
    if "$ref" in holder:
        holder = spec["components"]["responses"][holder["$ref"].rpartition("/")[2]]
    if "content" not in holder:
        return ["there should be no body"] if body else []
    (content,) = holder["content"].values()
    validator = Draft202012Validator(content["schema"] | {"components": spec["components"]})
    return [error.message for error in validator.iter_errors(body)]


def request_violations(method, path, body, *, floors=False):
    spec = _spec(floors)
    return _violations(spec, _operation(spec, method, path).get("requestBody", {}), body)


def reply_violations(method, path, status, body):
    spec = _spec(False)
    responses = _operation(spec, method, path)["responses"]
    return _violations(spec, responses.get(str(status)) or responses["default"], body)


def schemas():
    """The file's schemas, with the reply fields that the later file in RunPod's Go SDK adds."""
    found = dict(_spec(False)["components"]["schemas"])
    double = {"type": "number", "format": "double"}
    pagination = {"nextCursor": {"type": ["string", "null"]}, "hasNextPage": {"type": "boolean"}}
    later = {
        "GpuConfig": {"vcpuCount": double, "memory": double},
        "ListPodsResponse": {"pagination": {"type": "object", "properties": pagination}},
    }
    return found | {name: {"allOf": [found[name], {"properties": added}]} for name, added in later.items()}
