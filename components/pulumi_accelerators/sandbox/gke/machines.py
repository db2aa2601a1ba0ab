"""Machine types as Compute knows them."""

import functools

from google.cloud import container_v1 as gke

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.gke import GkeMachine


@functools.cache
def _rows() -> tuple[GkeMachine, ...]:
    return tuple(Catalog().table(GkeMachine).values())


def shapes(machine_type: str) -> list[GkeMachine]:
    """One for each choice of GPUs. None for a type outside the catalog, which is taken on trust."""
    return [row for row in _rows() if row.machine_type == machine_type]


def bundled(config: gke.NodeConfig) -> GkeMachine | None:
    """The machine, if its type alone fixes its GPUs. On N1 they are attached."""
    known = shapes(config.machine_type)
    return known[0] if known and not config.machine_type.startswith("n1-") else None


def family(config: gke.NodeConfig) -> str:
    return config.machine_type.partition("-")[0]
