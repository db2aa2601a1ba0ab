"""The resource types that the plugin serves for YARN."""

from pulumi_accelerators.targets.yarn.cloud.lifecycle import QueueTreeLifecycle

LIFECYCLES = (QueueTreeLifecycle(),)
