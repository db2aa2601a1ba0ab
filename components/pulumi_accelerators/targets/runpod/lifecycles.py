"""The resource types that the plugin serves for RunPod."""

from pulumi_accelerators.targets.runpod.cloud.lifecycle import PodLifecycle

LIFECYCLES = (PodLifecycle(),)
