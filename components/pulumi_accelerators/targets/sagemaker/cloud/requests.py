"""The request bodies for SageMaker and its autoscaling, with the APIs' field names."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from pulumi_accelerators.targets.sagemaker.args import CONCURRENCY
from pulumi_accelerators.targets.sagemaker.cloud.inputs import (
    Choice,
    ComponentInputs,
    ConfigInputs,
    InUse,
    ModelInputs,
    Network,
)
from pulumi_accelerators.targets.sagemaker.locations import in_ecr

Json = dict[str, Any]

VARIANT = "AllTraffic"
TRACKING_POLICY = "accelerators-concurrency"
TRACKED_METRIC = "SageMakerInferenceComponentConcurrentRequestsPerCopyHighResolution"
SCALE_FROM_ZERO_POLICY = "accelerators-wake"
_RESERVATION = "CapacityReservationConfig"
_PROVISION_TIMEOUT = "VariantInstanceProvisionTimeoutInSeconds"
_HARDWARE = (
    "InstanceType",
    "InstancePools",
    _PROVISION_TIMEOUT,
    "AcceleratorPartitionLayouts",
    "InferenceAmiVersion",
    _RESERVATION,
)


def _without_empty(**fields: object) -> Json:
    return {key: value for key, value in fields.items() if value not in (None, {}, [])}


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:8]


def tag_list(tags: Mapping[str, str]) -> list[Json]:
    return [{"Key": key, "Value": value} for key, value in sorted(tags.items())]


def _vpc(network: Network | None) -> Json | None:
    if network is None:
        return None
    return {"SecurityGroupIds": list(network.security_groups), "Subnets": list(network.subnets)}


def model_body(model: ModelInputs) -> Json:
    container = _without_empty(Image=model.image, Environment=model.env)
    if model.model_data and model.model_data.endswith("/"):
        source = {"S3Uri": model.model_data, "S3DataType": "S3Prefix", "CompressionType": "None"}
        container["ModelDataSource"] = {"S3DataSource": source}
    elif model.model_data:
        container["ModelDataUrl"] = model.model_data
    if model.vpc and not in_ecr(model.image):
        container["ImageConfig"] = {"RepositoryAccessMode": "Vpc"}
    return _without_empty(
        PrimaryContainer=container, ExecutionRoleArn=model.role_arn, VpcConfig=_vpc(model.vpc)
    )


def _layouts(profiles: Iterable[str]) -> list[Json]:
    names = [f"mig-{profile}" for profile in profiles]
    return [{"AcceleratorPartitionTypes": names}] if names else []


def layout_of(variant: Json) -> tuple[str, ...]:
    """Returns a variant's MIG profiles in the order that the variant lists them."""
    layouts = variant.get("AcceleratorPartitionLayouts") or [{}]
    return tuple(name.removeprefix("mig-") for name in layouts[0].get("AcceleratorPartitionTypes", ()))


def config_body(config: ConfigInputs) -> Json:
    # An endpoint takes inference components only if its config has a role and its variant names no model.
    reservation = config.reservation and {
        "CapacityReservationPreference": "capacity-reservations-only",
        "MlReservationArn": config.reservation,
    }
    variant = _without_empty(
        VariantName=VARIANT,
        InstanceType=config.instance_type,
        InitialInstanceCount=config.initial_instances,
        AcceleratorPartitionLayouts=_layouts(config.layout),
        InferenceAmiVersion=config.ami,
        CapacityReservationConfig=reservation,
        RoutingConfig={"RoutingStrategy": "LEAST_OUTSTANDING_REQUESTS"},
    )
    return _without_empty(
        ProductionVariants=[variant],
        ExecutionRoleArn=config.role_arn,
        VpcConfig=_vpc(config.vpc),
        KmsKeyId=config.kms_key,
    )


def hardware_of(config: Json) -> InUse:
    variant = config["ProductionVariants"][0]
    pools = sorted(variant.get("InstancePools", ()), key=lambda pool: pool["Priority"])
    return InUse(
        instance_types=tuple(pool["InstanceType"] for pool in pools or [variant] if "InstanceType" in pool),
        layout=layout_of(variant),
        reserved="MlReservationArn" in variant.get(_RESERVATION, {}),
    )


def with_hardware_of(config: Json, variant: Json) -> Json:
    own = {key: value for key, value in config["ProductionVariants"][0].items() if key not in _HARDWARE}
    return config | {"ProductionVariants": [own | {key: variant[key] for key in _HARDWARE if key in variant}]}


def config_for_choices(config: Json, choices: Sequence[Choice]) -> Json:
    """Returns `config` on the hardware of one choice, or with an instance pool for each of several."""
    first, types = choices[0], tuple(choice.instance_type for choice in choices)
    if len(choices) > 1 and any(choice.layout for choice in choices):
        raise ValueError("SageMaker refuses instance pools on a variant that has a partition layout")
    if hardware_of(config) == InUse(instance_types=types, layout=first.layout, reserved=first.reserved):
        return config
    pools = [{"InstanceType": name, "Priority": rank} for rank, name in enumerate(types, start=1)]
    variant = _without_empty(
        AcceleratorPartitionLayouts=_layouts(first.layout),
        InferenceAmiVersion=first.ami,
        CapacityReservationConfig=config["ProductionVariants"][0].get(_RESERVATION)
        if first.reserved
        else None,
    )
    # SageMaker is known to accept the timeout only beside instance pools.
    pooled = {"InstancePools": pools, _PROVISION_TIMEOUT: 1800}
    variant |= pooled if len(pools) > 1 else {"InstanceType": first.instance_type}
    return with_hardware_of(config, variant)


@dataclass(frozen=True)
class InstanceRange:
    """The minimum and maximum instance counts of an endpoint."""

    low: int
    high: int

    @classmethod
    def of(cls, instances: int, max_instances: int | None) -> Self:
        """Builds a range whose maximum is at least 1.

        Only managed scaling lets an endpoint have no instances, and it refuses a maximum of 0.
        """
        return cls(instances, max(max_instances or 0, instances, 1))

    @property
    def varies(self) -> bool:
        return self.high > self.low

    def clamp(self, instances: int) -> int:
        return min(max(instances, self.low), self.high)

    def raised_to(self, needed: int) -> "InstanceRange":
        """A range that reaches `needed`. A fixed size stays fixed."""
        high = max(self.high, needed)
        return InstanceRange(self.low if self.varies else high, high)


def managed_size(variant: Json) -> InstanceRange | None:
    scaling = variant.get("ManagedInstanceScaling", {})
    if scaling.get("Status") != "ENABLED":
        return None
    return InstanceRange.of(scaling.get("MinInstanceCount", 1), scaling.get("MaxInstanceCount"))


def config_for_endpoint(
    config: Json, instance_range: InstanceRange, *, instances: int | None = None, running: Json | None = None
) -> Json:
    """Returns `config` with one endpoint's scaling range, instance count, variant name and layout order.

    `running` is the variant that the endpoint has now.
    """
    variant = dict(config["ProductionVariants"][0])
    if instance_range.varies or managed_size(variant):
        # Copies are spread over instances, so without consolidation few would ever be idle and released.
        scaling = variant.get("ManagedInstanceScaling") or {"ScaleInPolicy": {"Strategy": "CONSOLIDATION"}}
        bounds = {
            "Status": "ENABLED",
            "MinInstanceCount": instance_range.low,
            "MaxInstanceCount": instance_range.high,
        }
        variant["ManagedInstanceScaling"] = scaling | bounds
    if instances is not None:
        variant["InitialInstanceCount"] = max(1, instances)
    if running:
        # The running variant's name is kept because inference components refer to it. Its layout order is
        # kept because SageMaker rejects the same profiles in another order.
        variant["VariantName"] = running["VariantName"]
        if layout_of(running) and sorted(layout_of(running)) == sorted(layout_of(variant)):
            variant["AcceleratorPartitionLayouts"] = _layouts(layout_of(running))
    return config | {"ProductionVariants": [variant]}


def specification(component: ComponentInputs) -> Json:
    seconds = component.startup_timeout
    return _without_empty(
        ModelName=component.model,
        Container=_without_empty(
            Image=component.image, ArtifactUrl=component.model_data, Environment=component.env
        ),
        StartupParameters=_without_empty(
            ModelDataDownloadTimeoutInSeconds=seconds, ContainerStartupHealthCheckTimeoutInSeconds=seconds
        ),
        ComputeResourceRequirements=_without_empty(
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
        # The API's schema allows a copy count of 0, but a create request with 0 is refused.
        "RuntimeConfig": {"CopyCount": max(1, component.copies, first_copies)},
    }


def batch(copies: int) -> int:
    """Returns a rolling update's batch size: how many new copies start before any old one stops."""
    return min(copies, max(1, copies // 4))


def rolling_policy(copies: int) -> Json:
    """Returns the rolling update policy for a component with this many copies.

    A batch must be 5 to 50% of the copies, so a single copy gets no policy and is replaced in one step.
    """
    batch_size = {"Type": "COPY_COUNT", "Value": batch(copies)}
    # A rollback is batched too. By default it starts all old copies at once, but there is spare capacity for
    # only one batch.
    policy = {
        "MaximumBatchSize": batch_size,
        "RollbackMaximumBatchSize": batch_size,
        "WaitIntervalInSeconds": 0,
    }
    return {"DeploymentConfig": {"RollingUpdatePolicy": policy}} if copies > 1 else {}


@dataclass(frozen=True)
class Copies:
    """An inference component's minimum and maximum copy counts, and its autoscaling target."""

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


def scale_from_zero_policy(component: str) -> Json:
    """Returns the step scaling policy that starts the first copy.

    A per-copy metric has no data when there are no copies, so target tracking never scales up from zero.
    """
    return scalable(component) | {
        "PolicyName": SCALE_FROM_ZERO_POLICY,
        "PolicyType": "StepScaling",
        "StepScalingPolicyConfiguration": {
            "AdjustmentType": "ChangeInCapacity",
            "MetricAggregationType": "Maximum",
            "Cooldown": 60,
            "StepAdjustments": [{"MetricIntervalLowerBound": 0, "ScalingAdjustment": 1}],
        },
    }


def alarm_name(component: str) -> str:
    return f"{SCALE_FROM_ZERO_POLICY}-{component}"


def scale_from_zero_alarm(component: str, policy_arn: str) -> Json:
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
