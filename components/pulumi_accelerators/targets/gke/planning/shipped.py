"""What the shipped catalog says of a machine type. A plain `NodePool` has no other catalog."""

import functools

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.gke import GkeMachine

_ANY_BOOT_DISK = ("pd-balanced", "pd-ssd", "pd-standard", "hyperdisk-balanced")


@functools.cache
def machines() -> tuple[GkeMachine, ...]:
    return tuple(Catalog().table(GkeMachine).values())


def rows_of(machine_type: str) -> list[GkeMachine]:
    """One row for each choice of GPUs, and none for a machine type that the catalog lacks."""
    return [row for row in machines() if row.machine_type == machine_type]


def rows_like(machine_type: str) -> list[GkeMachine]:
    """As `rows_of`. A type that leaves out the local SSDs gets the rows of the one that has them."""
    return rows_of(machine_type.removesuffix("-nolssd"))


def series_of(machine_type: str) -> str:
    """Such as `g2`. Custom machine types of N1 have no prefix."""
    series = machine_type.partition("-")[0]
    return "n1" if series == "custom" else series


def boot_disks(machine_type: str) -> tuple[str, ...]:
    """Those of the machine type, or else of its series, or else all that any GKE node boots from."""
    series = series_of(machine_type)
    rows = rows_like(machine_type) or [row for row in machines() if series_of(row.machine_type) == series]
    return tuple(dict.fromkeys(disk for row in rows for disk in row.boot_disks)) or _ANY_BOOT_DISK


def min_versions(machine_type: str) -> tuple[str, ...]:
    return next((row.min_versions for row in rows_like(machine_type)), ())
