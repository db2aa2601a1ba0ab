"""Turns what GPU workloads need into node pools, endpoints, queues and pods, under Pulumi."""

import importlib
from typing import TYPE_CHECKING

from pulumi_accelerators.garbage import collection_paused

__version__ = "0.2.0"

if TYPE_CHECKING:
    from pulumi_accelerators.fleet import Fleet
    from pulumi_accelerators.intent.errors import IntentError
    from pulumi_accelerators.intent.serving import ServedModel
    from pulumi_accelerators.intent.supply import Reservation
    from pulumi_accelerators.intent.teams import Team
    from pulumi_accelerators.intent.workload import (
        Capacity,
        ComputeType,
        Container,
        Isolation,
        Pin,
        Sharing,
        Workload,
    )
    from pulumi_accelerators.provider.resource import Provider
    from pulumi_accelerators.targets.gke.component import GkeNodePools
    from pulumi_accelerators.targets.gke.exports.pulumi_gcp import gcp_node_pools
    from pulumi_accelerators.targets.gke.resources import NodePool
    from pulumi_accelerators.targets.runpod.component import RunPodPods
    from pulumi_accelerators.targets.runpod.resources import Pod
    from pulumi_accelerators.targets.sagemaker.component import SageMakerEndpoints
    from pulumi_accelerators.targets.yarn.args import QueueOptions
    from pulumi_accelerators.targets.yarn.component import YarnQueues
    from pulumi_accelerators.targets.yarn.resources import QueueTree
else:
    # Loaded on first use: the command line and the plugin start faster without Pulumi and the other targets.
    _HOMES = {
        "fleet": ["Fleet"],
        "intent.errors": ["IntentError"],
        "intent.serving": ["ServedModel"],
        "intent.supply": ["Reservation"],
        "intent.teams": ["Team"],
        "intent.workload": [
            "Capacity",
            "ComputeType",
            "Container",
            "Isolation",
            "Pin",
            "Sharing",
            "Workload",
        ],
        "provider.resource": ["Provider"],
        "targets.gke.component": ["GkeNodePools"],
        "targets.gke.exports.pulumi_gcp": ["gcp_node_pools"],
        "targets.gke.resources": ["NodePool"],
        "targets.runpod.component": ["RunPodPods"],
        "targets.runpod.resources": ["Pod"],
        "targets.sagemaker.component": ["SageMakerEndpoints"],
        "targets.yarn.args": ["QueueOptions"],
        "targets.yarn.component": ["YarnQueues"],
        "targets.yarn.resources": ["QueueTree"],
    }

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names:
                with collection_paused():
                    return getattr(importlib.import_module(f"{__name__}.{home}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__


__all__ = [
    "Capacity",
    "ComputeType",
    "Container",
    "Fleet",
    "GkeNodePools",
    "IntentError",
    "Isolation",
    "NodePool",
    "Pin",
    "Pod",
    "Provider",
    "QueueOptions",
    "QueueTree",
    "Reservation",
    "RunPodPods",
    "SageMakerEndpoints",
    "ServedModel",
    "Sharing",
    "Team",
    "Workload",
    "YarnQueues",
    "gcp_node_pools",
]
