"""The resource types that the plugin serves for GKE."""

from pulumi_accelerators.targets.gke.cloud.lifecycle import NodePoolLifecycle
from pulumi_accelerators.targets.gke.cloud.trim import TrimLifecycle

LIFECYCLES = (NodePoolLifecycle(), TrimLifecycle())
