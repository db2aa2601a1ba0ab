"""The resource types that the plugin serves for SageMaker."""

from pulumi_accelerators.targets.sagemaker.cloud.config import ConfigLifecycle
from pulumi_accelerators.targets.sagemaker.cloud.endpoint import EndpointLifecycle
from pulumi_accelerators.targets.sagemaker.cloud.inference_component import ComponentLifecycle
from pulumi_accelerators.targets.sagemaker.cloud.model import ModelLifecycle
from pulumi_accelerators.targets.sagemaker.cloud.trim import TrimLifecycle

LIFECYCLES = (ModelLifecycle(), ConfigLifecycle(), EndpointLifecycle(), ComponentLifecycle(), TrimLifecycle())
