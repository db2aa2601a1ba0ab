"""Checks a request against botocore's model, with the patterns, enums and maximums that botocore skips."""

import functools
import re
from collections.abc import Iterator
from typing import Any

from pulumi_accelerators.sandbox.sagemaker.region import ApiError
from pulumi_accelerators.sandbox.wire import Json

# The models' patterns are Java regular expressions. These parts need translating for Python.
_JAVA_TO_PYTHON = {r"\p{L}\p{Z}\p{N}": r"\w ", r"\p{Print}": "[ -~]", r"\uD800\uDC00-\uDBFF\uDFFF": ""}


@functools.cache
def service_model(service: str) -> Any:
    from botocore.loaders import Loader
    from botocore.model import ServiceModel

    return ServiceModel(Loader().load_service_model(service, "service-2"), service)


def check_request(service: str, operation: str, body: Json) -> None:
    if problems := violations(service_model(service).operation_model(operation).input_shape, body):
        raise ApiError(f"{len(problems)} validation error(s) detected: {'; '.join(problems)}")


def violations(shape: Any, value: Json) -> list[str]:
    from botocore.validate import ParamValidator

    report = ParamValidator().validate(value, shape).generate_report()
    return report.splitlines() or list(_constraints(shape, value, ""))


def _constraints(shape: Any, value: Any, path: str) -> Iterator[str]:
    rules, failed = shape.metadata, f"Value at '{path.lstrip('.')}' failed to satisfy constraint: Member must"
    if "max" in rules and (len(value) if isinstance(value, str | list | dict) else value) > rules["max"]:
        yield f"{failed} have a length or value less than or equal to {rules['max']}"
    elif "enum" in rules and value not in rules["enum"]:
        yield f"{failed} satisfy enum value set"
    elif "pattern" in rules and not _pattern(rules["pattern"]).fullmatch(value):
        yield f"{failed} satisfy regular expression pattern: {rules['pattern']}"
    if shape.type_name == "structure":
        for key, item in value.items():
            yield from _constraints(shape.members[key], item, f"{path}.{key}")
    elif shape.type_name == "list":
        for index, item in enumerate(value, start=1):
            yield from _constraints(shape.member, item, f"{path}.{index}")
    elif shape.type_name == "map":
        for key, item in value.items():
            yield from _constraints(shape.key, key, path)
            yield from _constraints(shape.value, item, f"{path}.{key}")


@functools.cache
def _pattern(pattern: str) -> re.Pattern[str]:
    for java, python in _JAVA_TO_PYTHON.items():
        pattern = pattern.replace(java, python)
    return re.compile(pattern)
