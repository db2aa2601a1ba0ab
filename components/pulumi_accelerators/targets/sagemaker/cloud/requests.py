"""The request bodies, in the API's own spelling."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from pulumi_accelerators.targets.sagemaker.args import CONCURRENCY
from pulumi_accelerators.targets.sagemaker.cloud.inputs import (
    ComponentInputs,
    ConfigInputs,
    ModelInputs,
    Network,
)

Json = dict[str, Any]

VARIANT = "AllTraffic"
TRACKING_POLICY = "accelerators-concurrency"
TRACKED_METRIC = "SageMakerInferenceComponentConcurrentRequestsPerCopyHighResolution"
WAKING_POLICY = "accelerators-wake"


def _present(**fields: object) -> Json:
    return {key: value for key, value in fields.items() if value not in (None, {}, [])}


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:8]


def tag_list(tags: Mapping[str, str]) -> list[Json]:
    return [{"Key": key, "Value": value} for key, value in sorted(tags.items())]


def in_ecr(image: str) -> bool:
    return bool(re.match(r"[0-9]{12}\.dkr[.-]ecr[.-]", image))


def _vpc(network: Network | None) -> Json | None:
    if network is None:
        return None
    return {"SecurityGroupIds": list(network.security_groups), "Subnets": list(network.subnets)}


def model_body(model: ModelInputs) -> Json:
    container = _present(Image=model.image, Environment=model.env)
    if model.model_data and model.model_data.endswith("/"):
        source = {"S3Uri": model.model_data, "S3DataType": "S3Prefix", "CompressionType": "None"}
        container["ModelDataSource"] = {"S3DataSource": source}
    elif model.model_data:
        container["ModelDataUrl"] = model.model_data
    if model.vpc and not in_ecr(model.image):
        container["ImageConfig"] = {"RepositoryAccessMode": "Vpc"}
    return _present(PrimaryContainer=container, ExecutionRoleArn=model.role_arn, VpcConfig=_vpc(model.vpc))


def _layouts(profiles: Iterable[str]) -> list[Json]:
    names = [f"mig-{profile}" for profile in profiles]
    return [{"AcceleratorPartitionTypes": names}] if names else []


def layout_of(variant: Json) -> tuple[str, ...]:
    """A variant's profiles, in its own order."""
    layouts = variant.get("AcceleratorPartitionLayouts") or [{}]
    return tuple(name.removeprefix("mig-") for name in layouts[0].get("AcceleratorPartitionTypes", ()))


def config_body(config: ConfigInputs) -> Json:
    # An endpoint takes inference components only if its config has a role and its variant names no model.
    reservation = config.reservation and {
        "CapacityReservationPreference": "capacity-reservations-only",
        "MlReservationArn": config.reservation,
    }
    variant = _present(
        VariantName=VARIANT,
        InstanceType=config.instance_type,
        InitialInstanceCount=config.initial_instances,
        AcceleratorPartitionLayouts=_layouts(config.layout),
        InferenceAmiVersion=config.ami,
        CapacityReservationConfig=reservation,
        RoutingConfig={"RoutingStrategy": "LEAST_OUTSTANDING_REQUESTS"},
        # Without it, an endpoint that finds no capacity can stay in Creating, where it cannot be deleted.
        VariantInstanceProvisionTimeoutInSeconds=1800,
    )
    return _present(
        ProductionVariants=[variant],
        ExecutionRoleArn=config.role_arn,
        VpcConfig=_vpc(config.vpc),
        KmsKeyId=config.kms_key,
    )


@dataclass(frozen=True)
class InstanceRange:
    """The fewest and the most instances of an endpoint."""

    low: int
    high: int

    @classmethod
    def of(cls, instances: int, max_instances: int | None) -> Self:
        """Only managed scaling lets an endpoint have no instance, and its maximum is at least 1."""
        return cls(instances, max(max_instances or 0, instances, 1))

    @property
    def varies(self) -> bool:
        return self.high > self.low

    def clamp(self, instances: int) -> int:
        return min(max(instances, self.low), self.high)


def managed_size(variant: Json) -> InstanceRange | None:
    scaling = variant.get("ManagedInstanceScaling", {})
    if scaling.get("Status") != "ENABLED":
        return None
    return InstanceRange.of(scaling.get("MinInstanceCount", 1), scaling.get("MaxInstanceCount"))


def fitted(
    config: Json, size: InstanceRange, *, instances: int | None = None, running: Json | None = None
) -> Json:
    """`config` as one endpoint needs it. `running` is the variant that the endpoint has now."""
    variant = dict(config["ProductionVariants"][0])
    if size.varies or managed_size(variant):
        # Copies are spread over instances, so without consolidation few would ever be idle and released.
        scaling = variant.get("ManagedInstanceScaling") or {"ScaleInPolicy": {"Strategy": "CONSOLIDATION"}}
        bounds = {"Status": "ENABLED", "MinInstanceCount": size.low, "MaxInstanceCount": size.high}
        variant["ManagedInstanceScaling"] = scaling | bounds
    if instances is not None:
        variant["InitialInstanceCount"] = max(1, instances)
    if running:
        # Components name their variant. And SageMaker rejects the same profiles in another order.
        variant["VariantName"] = running["VariantName"]
        if layout_of(running) and sorted(layout_of(running)) == sorted(layout_of(variant)):
            variant["AcceleratorPartitionLayouts"] = _layouts(layout_of(running))
    return config | {"ProductionVariants": [variant]}


def specification(component: ComponentInputs) -> Json:
    seconds = component.startup_timeout
    return _present(
        ModelName=component.model,
        Container=_present(
            Image=component.image, ArtifactUrl=component.model_data, Environment=component.env
        ),
        StartupParameters=_present(
            ModelDataDownloadTimeoutInSeconds=seconds, ContainerStartupHealthCheckTimeoutInSeconds=seconds
        ),
        ComputeResourceRequirements=_present(
            AcceleratorPartitionType=component.partition and f"mig-{component.partition}",
            NumberOfAcceleratorDevicesRequired=component.gpus or None,
            NumberOfCpuCoresRequired=component.cpus,
            MinMemoryRequiredInMb=component.memory_mib,
        ),
    )


def component_body(component: ComponentInputs, variant: str = VARIANT, first_copies: int = 0) -> Json:
    return {
        "EndpointName": component.endpoint,
        "VariantName": variant,
        "Specification": specification(component),
        # The schema allows 0, but a create refuses it.
        "RuntimeConfig": {"CopyCount": max(1, component.copies, first_copies)},
    }


def batch(copies: int) -> int:
    """How many new copies come up before any old one goes."""
    return min(copies, max(1, copies // 4))


def rolling_policy(copies: int) -> Json:
    """A batch must be 5 to 50% of the copies. So a single copy has no policy, and is replaced at once."""
    size = {"Type": "COPY_COUNT", "Value": batch(copies)}
    # By default a rollback starts all the old copies at once, and there is room for one batch.
    policy = {"MaximumBatchSize": size, "RollbackMaximumBatchSize": size, "WaitIntervalInSeconds": 0}
    return {"DeploymentConfig": {"RollingUpdatePolicy": policy}} if copies > 1 else {}


@dataclass(frozen=True)
class Copies:
    """The fewest and the most copies of a component, and what moves it between them."""

    low: int
    high: int
    concurrency: float = CONCURRENCY

    @classmethod
    def of(cls, component: ComponentInputs) -> Self:
        high = max(component.max_copies or 0, component.copies)
        return cls(
            component.copies, high, component.target_concurrency if high > component.copies else CONCURRENCY
        )

    @property
    def varies(self) -> bool:
        return self.high > self.low

    def clamp(self, copies: int) -> int:
        return min(max(copies, self.low), self.high)


def scalable(component: str) -> Json:
    return {
        "ServiceNamespace": "sagemaker",
        "ResourceId": f"inference-component/{component}",
        "ScalableDimension": "sagemaker:inference-component:DesiredCopyCount",
    }


def scalable_target(component: str, copies: Copies) -> Json:
    return scalable(component) | {"MinCapacity": copies.low, "MaxCapacity": copies.high}


def tracking_policy(component: str, copies: Copies) -> Json:
    return scalable(component) | {
        "PolicyName": TRACKING_POLICY,
        "PolicyType": "TargetTrackingScaling",
        "TargetTrackingScalingPolicyConfiguration": {
            "TargetValue": copies.concurrency,
            "PredefinedMetricSpecification": {"PredefinedMetricType": TRACKED_METRIC},
        },
    }


def waking_policy(component: str) -> Json:
    """A metric per copy says nothing when there is no copy, so target tracking never leaves zero."""
    return scalable(component) | {
        "PolicyName": WAKING_POLICY,
        "PolicyType": "StepScaling",
        "StepScalingPolicyConfiguration": {
            "AdjustmentType": "ChangeInCapacity",
            "MetricAggregationType": "Maximum",
            "Cooldown": 60,
            "StepAdjustments": [{"MetricIntervalLowerBound": 0, "ScalingAdjustment": 1}],
        },
    }


def alarm_name(component: str) -> str:
    return f"{WAKING_POLICY}-{component}"


def waking_alarm(component: str, policy_arn: str) -> Json:
    return {
        "AlarmName": alarm_name(component),
        "AlarmActions": [policy_arn],
        "Namespace": "AWS/SageMaker",
        "MetricName": "NoCapacityInvocationFailures",
        "Dimensions": [{"Name": "InferenceComponentName", "Value": component}],
        "Statistic": "Maximum",
        "Period": 60,
        "EvaluationPeriods": 1,
        "Threshold": 1,
        "ComparisonOperator": "GreaterThanOrEqualToThreshold",
        "TreatMissingData": "missing",
    }
