"""Warns of the fields of a workload that have no effect on its target, or with its `compute_type`."""

from collections.abc import Iterator, Mapping
from typing import Any

from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.intent.workload import Container, Workload, unused_field_warnings
from pulumi_accelerators.targets.target import Target


def unused_fields(target: Target[Any], workloads: Mapping[str, Workload]) -> Iterator[Problem]:
    yield from unused_field_warnings(workloads)
    for name, workload in workloads.items():
        if unused := sorted(_stated(workload, skipped=target.workload_fields)):
            yield Problem(("workloads", name), f"these are not used on {target.title}: {', '.join(unused)}")


def _stated(workload: Workload, skipped: frozenset[str]) -> Iterator[str]:
    """The fields that differ from their defaults."""
    for field in workload.model_fields_set - skipped - {"container"}:
        if getattr(workload, field) != Workload.model_fields[field].default:
            yield field
    container = workload.container or Container.model_construct()
    yield from {f"container.{field}" for field in container.model_fields_set} - skipped
