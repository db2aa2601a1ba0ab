"""Application Auto Scaling's targets and policies, and CloudWatch alarms. They are stored but never act."""

import time

from pulumi_accelerators.sandbox.sagemaker import components
from pulumi_accelerators.sandbox.sagemaker.region import ACCOUNT, ApiError, Handlers, Region
from pulumi_accelerators.sandbox.wire import Json

_KIND = "scalable-target"
_DIMENSION = "sagemaker:inference-component:DesiredCopyCount"


def _target(region: Region, request: Json) -> Json:
    if request["ResourceId"] not in region.all(_KIND):
        raise ApiError(
            f"No scalable target registered for {request['ResourceId']}", "ObjectNotFoundException"
        )
    target: Json = region.all(_KIND)[request["ResourceId"]]
    return target


def _register(region: Region, request: Json) -> Json:
    kind, _, name = request["ResourceId"].partition("/")
    if (request["ServiceNamespace"], kind, request["ScalableDimension"]) != (
        "sagemaker",
        "inference-component",
        _DIMENSION,
    ):
        raise ApiError("The sandbox scales only the copies of inference components.")
    component = region.find(kind, name)
    role = (
        f"arn:aws:iam::{ACCOUNT}:role/aws-service-role/sagemaker.application-autoscaling.amazonaws.com/role"
    )
    target = region.all(_KIND).get(request["ResourceId"]) or {
        "settings": {"RoleARN": role, "CreationTime": time.time()},
        "policies": {},
    }
    settings = target["settings"] | {key: value for key, value in request.items() if key != "Tags"}
    minimum, maximum = settings.get("MinCapacity", -1), settings.get("MaxCapacity", -1)
    if not 0 <= minimum <= maximum:
        raise ApiError("A scalable target needs a minimum capacity, and a maximum that is no less.")
    # Registering a target scales the component into the target's range.
    if not minimum <= component["desired"] <= maximum:
        components.scale(region, name, min(max(component["desired"], minimum), maximum))
    region.all(_KIND)[request["ResourceId"]] = target | {"settings": settings}
    return {}


def _deregister(region: Region, request: Json) -> Json:
    _target(region, request)
    del region.all(_KIND)[request["ResourceId"]]
    return {}


def _describe_targets(region: Region, request: Json) -> Json:
    targets = region.all(_KIND)
    return {
        "ScalableTargets": [
            targets[id]["settings"] for id in request.get("ResourceIds", targets) if id in targets
        ]
    }


def _put_policy(region: Region, request: Json) -> Json:
    name, id = request["PolicyName"], request["ResourceId"]
    arn = f"arn:aws:autoscaling:{region.name}:{ACCOUNT}:scalingPolicy:0:resource/{id}:policyName/{name}"
    policies = _target(region, request)["policies"]
    metric = _metric(request)
    if metric and any(_metric(other) == metric for other in policies.values() if other["PolicyName"] != name):
        raise ApiError("Only one TargetTrackingScaling policy for a given metric specification is allowed.")
    policies[name] = request | {"PolicyARN": arn, "CreationTime": time.time()}
    return {"PolicyARN": arn, "Alarms": []}


def _metric(policy: Json) -> object:
    return policy.get("TargetTrackingScalingPolicyConfiguration", {}).get("PredefinedMetricSpecification")


def _delete_policy(region: Region, request: Json) -> Json:
    if not _target(region, request)["policies"].pop(request["PolicyName"], None):
        raise ApiError(f"No scaling policy found: {request['PolicyName']}", "ObjectNotFoundException")
    return {}


def _describe_policies(region: Region, request: Json) -> Json:
    targets = [target for id, target in region.all(_KIND).items() if request.get("ResourceId", id) == id]
    return {"ScalingPolicies": [policy for target in targets for policy in target["policies"].values()]}


def _put_alarm(region: Region, request: Json) -> Json:
    region.all("alarm")[request["AlarmName"]] = request
    return {}


def _delete_alarms(region: Region, request: Json) -> Json:
    for name in request["AlarmNames"]:
        region.all("alarm").pop(name, None)
    return {}


HANDLERS: Handlers = {
    "RegisterScalableTarget": _register,
    "DeregisterScalableTarget": _deregister,
    "DescribeScalableTargets": _describe_targets,
    "PutScalingPolicy": _put_policy,
    "DeleteScalingPolicy": _delete_policy,
    "DescribeScalingPolicies": _describe_policies,
}
ALARM_HANDLERS: Handlers = {"PutMetricAlarm": _put_alarm, "DeleteAlarms": _delete_alarms}
