"""Creates, updates, scales and deletes inference components.

A component's `held` lists the resource requirements of each copy that occupies the endpoint. During an update
that includes both old and new copies.
"""

import math

from pulumi_accelerators.sandbox.sagemaker import containers, endpoints, hardware
from pulumi_accelerators.sandbox.sagemaker.region import CRASH, ROLLBACK, ApiError, Handlers, Region
from pulumi_accelerators.sandbox.wire import Json

_KIND = "inference-component"
_REQUIREMENTS = "ComputeResourceRequirements"
_PARTITION = "AcceleratorPartitionType"
_UNHEALTHY = "The container did not pass the ping health check. Please check CloudWatch logs."


def advance(region: Region) -> None:
    region.finish(_KIND)


def _check_specification(region: Region, endpoint: Json, specification: Json) -> None:
    if ("ModelName" in specification) == ("Container" in specification) or _REQUIREMENTS not in specification:
        raise ApiError("A specification needs ComputeResourceRequirements, and a ModelName or a Container.")
    if "ModelName" in specification:
        region.find("model", specification["ModelName"])
    containers.check_region(region, specification.get("Container", {}))
    requirements, layout = specification[_REQUIREMENTS], hardware.partitions(endpoint["variant"])
    if (layout or _PARTITION in requirements) and requirements.get(_PARTITION) not in layout:
        raise ApiError(f"{_PARTITION} must be one of the types in the endpoint's partition layout: {layout}.")
    if layout and requirements.get("NumberOfAcceleratorDevicesRequired") != 1:
        raise ApiError(f"NumberOfAcceleratorDevicesRequired must be 1 when {_PARTITION} is set.")


def _specification(region: Region, endpoint: Json, request: Json) -> Json:
    """Checks a request's one or several specifications. Room is counted by the first."""
    several = request.get("Specifications", ())
    if several and "Specification" in request:
        raise ApiError("Specify Specification or Specifications, not both.")
    types = [each.get("InstanceType") for each in several]
    known = set(types) & set(hardware.instance_types(endpoint["variant"]))
    if types not in ([], [None]) and len(known) < len(types):
        raise ApiError(
            "Each of Specifications needs an InstanceType of its own, from the endpoint's variant."
        )
    specifications: list[Json] = several or [request.get("Specification", {})]
    for each in specifications:
        _check_specification(region, endpoint, each)
    return specifications[0]


def _create(region: Region, request: Json) -> Json:
    name, endpoint = request["InferenceComponentName"], region.find("endpoint", request["EndpointName"])
    region.check_name_unused(_KIND, name)
    endpoints.check_in_service(region, endpoint)
    if "ModelName" in endpoint["variant"]:
        raise ApiError(
            "Inference Components are not supported in this Endpoint, whose variant names a model."
        )
    if request.get("VariantName") != endpoint["variant"]["VariantName"]:
        raise ApiError(f"The endpoint has no variant {request.get('VariantName')}.")
    specification = _specification(region, endpoint, request)
    copies = request.get("RuntimeConfig", {}).get("CopyCount")
    if not copies:
        raise ApiError("CopyCount must be at least 1 when an inference component is created.")
    held = [specification[_REQUIREMENTS]] * copies
    endpoints.check_room(region, endpoint, held)
    fields = {"endpoint": endpoint["name"], "variant": request["VariantName"], "specification": specification}
    fields["specifications"] = request.get("Specifications")
    arn = region.add(_KIND, name, request, **fields, desired=copies, current=0, held=held)
    starts = containers.can_start(region, endpoint["variant"], specification)
    if region.call.faulted(CRASH) or not starts:
        reason = _UNHEALTHY if starts else containers.CANNOT_START
        region.start(region.find(_KIND, name), "Creating", status="Failed", reason=reason, held=[])
    else:
        region.start(region.find(_KIND, name), "Creating", current=copies)
    return {"InferenceComponentArn": arn}


def _updatable(region: Region, name: str) -> tuple[Json, Json]:
    component = region.find(_KIND, name)
    if component["status"] != "InService":
        state = "in-progress" if component["work"] else "failed"
        raise ApiError(f'Cannot update {state} inference component "{name}".')
    endpoint = region.find("endpoint", component["endpoint"])
    endpoints.check_in_service(region, endpoint)
    return component, endpoint


def _batch_size(request: Json, copies: int, field: str = "MaximumBatchSize") -> int:
    """The copies that an update or a rollback starts at a time. With no batch size, that is all of them."""
    size = request.get("DeploymentConfig", {}).get("RollingUpdatePolicy", {}).get(field)
    if size is None:
        return copies
    percent = size["Value"] if size["Type"] == "CAPACITY_PERCENT" else 100 * size["Value"] / max(copies, 1)
    if field == "MaximumBatchSize" and not 5 <= percent <= 50:
        raise ApiError("MaximumBatchSize must be between 5% and 50% of the copy count.")
    return math.ceil(round(copies * float(percent) / 100, 6))


def _update(region: Region, request: Json) -> Json:
    name = request["InferenceComponentName"]
    if not request.keys() & {"Specification", "Specifications"}:
        if "RuntimeConfig" not in request:
            raise ApiError("An update needs a Specification or a RuntimeConfig.")
        return scale(region, name, request["RuntimeConfig"]["CopyCount"])
    component, endpoint = _updatable(region, name)
    specification = _specification(region, endpoint, request)
    if specification[_REQUIREMENTS].get(_PARTITION) != component["specification"][_REQUIREMENTS].get(
        _PARTITION
    ):
        raise ApiError(f"{_PARTITION} cannot be updated.")
    copies = request.get("RuntimeConfig", {}).get("CopyCount", component["desired"])
    new = [specification[_REQUIREMENTS]]
    extra = new * (_batch_size(request, copies) + max(0, copies - component["desired"]))
    endpoints.check_room(region, endpoint, extra)
    if not containers.can_start(region, endpoint["variant"], specification):
        region.start(component, "Updating", reason=containers.CANNOT_START, held=component["held"])
    elif region.call.faulted(ROLLBACK) or region.call.faulted(CRASH):
        rollback_copies = new * _batch_size(request, copies, "RollbackMaximumBatchSize")
        recovers = region.call.faulted(ROLLBACK) and endpoints.has_room(region, endpoint, rollback_copies)
        status = "InService" if recovers else "Failed"
        region.start(component, "Updating", status=status, reason=_UNHEALTHY, held=component["held"])
    else:
        done = {"specification": specification, "desired": copies, "current": copies, "held": new * copies}
        region.start(component, "Updating", **done, specifications=request.get("Specifications"))
    component["held"] = component["held"] + extra
    return {"InferenceComponentArn": region.arn(_KIND, name)}


def scale(region: Region, name: str, copies: int) -> Json:
    component, endpoint = _updatable(region, name)
    one = [component["specification"][_REQUIREMENTS]]
    extra = one * (copies - component["current"])
    endpoints.check_room(region, endpoint, extra)
    if region.call.faulted(ROLLBACK):
        region.start(
            component, "Updating", reason=_UNHEALTHY, desired=component["desired"], held=component["held"]
        )
    else:
        region.start(component, "Updating", current=copies, held=one * copies)
    component.update(desired=copies, held=component["held"] + extra)
    return {"InferenceComponentArn": region.arn(_KIND, name)}


def _update_runtime(region: Region, request: Json) -> Json:
    return scale(region, request["InferenceComponentName"], request["DesiredRuntimeConfig"]["CopyCount"])


def summary(region: Region, component: Json) -> Json:
    return {
        "InferenceComponentName": component["name"],
        "InferenceComponentArn": region.arn(_KIND, component["name"]),
        "InferenceComponentStatus": component["status"],
        "EndpointName": component["endpoint"],
        "EndpointArn": region.arn("endpoint", component["endpoint"]),
        "VariantName": component["variant"],
        "CreationTime": component["created"],
        "LastModifiedTime": component["modified"],
    }


def _as_described(sent: Json) -> Json:
    specification = {"DataCacheConfig": {"EnableCaching": True}} | sent
    if container := dict(specification.get("Container", {})):
        image = container.pop("Image", "")
        deployed = {"SpecifiedImage": image, "ResolvedImage": f"{image[:180]}@sha256:{'0' * 64}"}
        specification["Container"] = container | {"DeployedImage": deployed}
    return specification


def _describe(region: Region, request: Json) -> Json:
    component = region.find(_KIND, request["InferenceComponentName"])
    described: Json = {"Specification": _as_described(component["specification"])}
    if several := component.get("specifications"):
        described = {"Specifications": [_as_described(each) for each in several]}
    counts = {"DesiredCopyCount": component["desired"], "CurrentCopyCount": component["current"]}
    reason = {"FailureReason": component["reason"]} if component["reason"] else {}
    return summary(region, component) | reason | described | {"RuntimeConfig": counts}


def _delete(region: Region, request: Json) -> Json:
    component = region.find(_KIND, request["InferenceComponentName"])
    if component["status"] == "Deleting":
        raise ApiError("The inference component is in state DELETE_IN_PROGRESS.")
    if component["work"]:
        raise ApiError(f'Cannot delete in-progress inference component "{component["name"]}".')
    region.start(component, "Deleting")
    return {}


HANDLERS: Handlers = {
    "CreateInferenceComponent": _create,
    "UpdateInferenceComponent": _update,
    "UpdateInferenceComponentRuntimeConfig": _update_runtime,
    "DescribeInferenceComponent": _describe,
    "DeleteInferenceComponent": _delete,
}
