"""Looks up Compute's machine types in the catalog."""

import functools

from google.cloud import container_v1 as gke

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.gke import GkeMachine


@functools.cache
def _rows() -> tuple[GkeMachine, ...]:
    return tuple(Catalog().table(GkeMachine).values())


def catalog_rows(machine_type: str) -> list[GkeMachine]:
    """A machine type's rows, one for each choice of GPUs. An unknown type has none, and is not checked."""
    return [row for row in _rows() if row.machine_type == machine_type]


def fixed_gpu_machine(config: gke.NodeConfig) -> GkeMachine | None:
    """The catalog's row, if the machine type alone decides its GPUs. On N1 they are attached separately."""
    known = catalog_rows(config.machine_type)
    return known[0] if known and not config.machine_type.startswith("n1-") else None


def family(config: gke.NodeConfig) -> str:
    return config.machine_type.partition("-")[0]
