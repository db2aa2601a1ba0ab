"""Sets an inference component's copy count and its autoscaling."""

from pulumi_accelerators.provider.errors import BrokenError, CloudError
from pulumi_accelerators.targets.sagemaker.cloud import requests
from pulumi_accelerators.targets.sagemaker.cloud.capacity import EndpointCapacity, partition_of
from pulumi_accelerators.targets.sagemaker.cloud.client import AUTOSCALING, CLOUDWATCH, Aws, Kind, reason
from pulumi_accelerators.targets.sagemaker.cloud.requests import SCALE_FROM_ZERO_POLICY, Copies, Json


def serving(aws: Aws, name: str) -> Json:
    """Waits until the inference component is in service, and returns its description."""
    component = aws.settled(Kind.COMPONENT, name)
    if component is None:
        raise BrokenError(f"inference component {name} no longer exists")
    if component["InferenceComponentStatus"] != "InService":
        raise BrokenError(f"inference component {name} failed: {reason(component)}")
    return component


def desired(component: Json) -> int:
    count: int = component.get("RuntimeConfig", {}).get("DesiredCopyCount", 0)
    return count


def running(aws: Aws, name: str) -> int:
    """Returns an inference component's current copy count, or 0 if it no longer exists."""
    count: int = (
        (aws.describe(Kind.COMPONENT, name) or {}).get("RuntimeConfig", {}).get("CurrentCopyCount", 0)
    )
    return count


def _scalable_target(aws: Aws, name: str) -> Json | None:
    query = requests.scalable(name)
    query["ResourceIds"] = [query.pop("ResourceId")]
    return next(aws.pages("DescribeScalableTargets", query, "ScalableTargets", AUTOSCALING), None)


def _policies(aws: Aws, name: str) -> list[Json]:
    return list(aws.pages("DescribeScalingPolicies", requests.scalable(name), "ScalingPolicies", AUTOSCALING))


def _find_tracking_policy(policies: list[Json]) -> Json | None:
    """Finds the policy that tracks `TRACKED_METRIC`, whoever created it, since a target can have only one."""
    for policy in policies:
        metric = policy.get("TargetTrackingScalingPolicyConfiguration", {}).get(
            "PredefinedMetricSpecification"
        )
        if metric and metric["PredefinedMetricType"] == requests.TRACKED_METRIC:
            return policy
    return None


def copies_of(aws: Aws, component: Json) -> Copies:
    """Returns the live copy count, or its range under autoscaling, so that autoscaling is not drift."""
    name = component["InferenceComponentName"]
    target = _scalable_target(aws, name)
    policies = _policies(aws, name) if target else []
    if not (target and policies):
        return Copies(desired(component), desired(component))
    low, high = target["MinCapacity"], target["MaxCapacity"]
    if tracking := _find_tracking_policy(policies):
        return Copies(low, high, tracking["TargetTrackingScalingPolicyConfiguration"]["TargetValue"])
    return Copies(low, high)


def set_copies(capacity: EndpointCapacity, name: str, copies: Copies, at_least: int = 0) -> None:
    """Brings the copy count within `copies`, and raises it to `at_least` as far as that range allows."""
    aws = capacity.aws
    if not copies.varies:
        stop_autoscaling(aws, name)

    def attempt() -> None:
        component = serving(aws, name)
        count = copies.clamp(max(desired(component), at_least))
        if count != desired(component):
            with capacity.held(partition_of(component), count - desired(component), updating=name):
                body = {"InferenceComponentName": name, "DesiredRuntimeConfig": {"CopyCount": count}}
                aws.send("UpdateInferenceComponentRuntimeConfig", body)

    aws.call.retry(attempt)
    component = serving(aws, name)
    current = component["RuntimeConfig"].get("CurrentCopyCount", 0)
    if not copies.clamp(at_least) <= current <= copies.high:
        raise CloudError(
            f"SageMaker left inference component {name} with {current} copies: {reason(component)}"
        )
    if copies.varies:
        _autoscale(aws, name, copies)


def _autoscale(aws: Aws, name: str, copies: Copies) -> None:
    aws.ask("RegisterScalableTarget", requests.scalable_target(name, copies), AUTOSCALING)
    policies, policy = _policies(aws, name), requests.tracking_policy(name, copies)
    if tracking := _find_tracking_policy(policies):
        policy["PolicyName"] = tracking["PolicyName"]
    aws.ask("PutScalingPolicy", policy, AUTOSCALING)
    if copies.low == 0:
        step_policy = aws.ask("PutScalingPolicy", requests.scale_from_zero_policy(name), AUTOSCALING)
        aws.ask("PutMetricAlarm", requests.scale_from_zero_alarm(name, step_policy["PolicyARN"]), CLOUDWATCH)
    else:
        _remove_scale_from_zero(aws, name, policies)


def _remove_scale_from_zero(aws: Aws, name: str, policies: list[Json]) -> None:
    if any(policy["PolicyName"] == SCALE_FROM_ZERO_POLICY for policy in policies):
        # The alarm is deleted first, because only the policy tells a later attempt that the alarm exists.
        aws.ask_if_there("DeleteAlarms", {"AlarmNames": [requests.alarm_name(name)]}, CLOUDWATCH)
        aws.ask_if_there(
            "DeleteScalingPolicy",
            requests.scalable(name) | {"PolicyName": SCALE_FROM_ZERO_POLICY},
            AUTOSCALING,
        )


def stop_autoscaling(aws: Aws, name: str) -> None:
    if _scalable_target(aws, name):
        _remove_scale_from_zero(aws, name, _policies(aws, name))
        aws.ask_if_there("DeregisterScalableTarget", requests.scalable(name), AUTOSCALING)
