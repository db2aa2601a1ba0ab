"""The targets that this package knows."""

import functools
import importlib
from types import ModuleType
from typing import Any, cast

from pulumi_accelerators.targets.target import Target

NAMES = ("gke", "sagemaker", "yarn", "runpod")


def module(name: str, part: str) -> ModuleType:
    """One of the files that every target has: `target`, `lifecycles` or `component`."""
    return importlib.import_module(f"{__package__}.{name}.{part}")


@functools.cache
def target(name: str) -> Target[Any]:
    return cast(Target[Any], module(name, "target").TARGET)
