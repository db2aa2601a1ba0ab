"""What a plan keeps about a GKE shape, beyond what the planner knows."""

import json
from collections.abc import Mapping
from typing import Literal, Self

from pulumi_accelerators.plan.offer import Details
from pulumi_accelerators.targets.gke.cloud.inputs import PoolInputs


class GkeDetails(Details):
    disk_type: str
    """The machine's usual boot disk."""
    boot_disks: tuple[str, ...] | None = None
    """These two are set only where the user's catalog file differs from the shipped catalog."""
    min_versions: tuple[str, ...] | None = None
    accelerator_type: str | None = None
    """The GPU as the API spells it."""
    driver: Literal["default", "latest"] | None = None
    arm: bool = False
    gpu_direct: Literal["TCPX", "TCPXO", "RDMA"] | None = None
    node_networks: int = 0
    """How many additional node networks GPUDirect needs."""
    adopted: PoolInputs | None = None
    """The settings that an adopted pool was found with, apart from its size."""

    @classmethod
    def from_format_1(cls, traits: Mapping[str, str]) -> tuple[Self, tuple[str, ...]]:
        # `without_dra` is left out, because the labels of the adopted pool say the same.
        fields: dict[str, object] = {name: traits[name] for name in traits.keys() - {"arch", "without_dra"}}
        if "adopted" in traits:
            fields["adopted"] = json.loads(traits["adopted"])
        details = cls.model_validate(fields | {"arm": "arch" in traits})
        return details, details.adopted.zones if details.adopted else ()
