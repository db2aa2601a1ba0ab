"""Endpoints: their states over time, their instances, and what an update may not change."""

from collections.abc import Sequence

from pulumi_accelerators.sandbox.sagemaker import containers, hardware, supply
from pulumi_accelerators.sandbox.sagemaker.region import (
    CRASH,
    DROPS_LAYOUT,
    NEW_ROLE,
    NO_CAPACITY,
    ROLLBACK,
    STALE,
    ApiError,
    Handlers,
    Region,
)
from pulumi_accelerators.sandbox.wire import Json

_NO_CAPACITY = "Unable to provision requested ML compute capacity due to InsufficientInstanceCapacity error."
_UNHEALTHY = "The new fleet did not pass the ping health check."
_NEW_ROLE = "The execution role ARN is invalid. Please ensure that the role exists and trusts SageMaker."
_LAYOUTS = "AcceleratorPartitionLayouts"


def _scaling_range(variant: Json) -> tuple[int, int] | None:
    scaling = variant.get("ManagedInstanceScaling", {})
    enabled = scaling.get("Status") == "ENABLED"
    return (scaling.get("MinInstanceCount", 1), scaling.get("MaxInstanceCount", 1)) if enabled else None


def _instances_needed(
    region: Region, endpoint: Json, variant: Json, extra_copies: Sequence[Json] = ()
) -> float:
    held = [copy for component in region.components_on(endpoint["name"]) for copy in component["held"]]
    return hardware.instances_for(variant, [*held, *extra_copies])


def _check_fit(endpoint: Json, fits: bool) -> None:
    if not fits:
        raise ApiError(
            f"There are not enough hardware resources on the instances of endpoint {endpoint['name']}."
        )


def has_room(region: Region, endpoint: Json, extra_copies: Sequence[Json]) -> bool:
    """Whether `extra_copies` fit on the endpoint, counting the instances that managed scaling may add."""
    bounds = _scaling_range(endpoint["variant"])
    maximum: int = bounds[1] if bounds else endpoint["instances"]
    needed = _instances_needed(region, endpoint, endpoint["variant"], extra_copies)
    return needed <= maximum and _resized_fleet(region, endpoint, int(needed)) is not None


def _resized_fleet(region: Region, endpoint: Json, instances: int) -> Json | None:
    return supply.provision(region, endpoint["variant"], instances, supply.fleet_of(endpoint))


def check_room(region: Region, endpoint: Json, extra_copies: Sequence[Json]) -> None:
    _check_fit(endpoint, has_room(region, endpoint, extra_copies))


def check_in_service(region: Region, endpoint: Json) -> None:
    if endpoint["work"]:
        raise ApiError(f'Cannot update in-progress endpoint "{region.arn("endpoint", endpoint["name"])}".')
    if endpoint["status"] != "InService":
        raise ApiError(f'Cannot update failed endpoint "{region.arn("endpoint", endpoint["name"])}".')


def _check_idle(region: Region, endpoint: Json) -> None:
    check_in_service(region, endpoint)
    if any(component["work"] for component in region.components_on(endpoint["name"])):
        raise ApiError("Cannot update an endpoint while one of its inference components is in-progress.")


def advance(region: Region) -> None:
    region.finish("endpoint")
    for endpoint in region.all("endpoint").values():
        if endpoint["status"] == "RollingBack" and not endpoint["work"]:
            region.start(endpoint, "RollingBack", reason=endpoint["reason"])
        if endpoint["status"] == "InService" and (bounds := _scaling_range(endpoint["variant"])):
            instances = max(bounds[0], int(_instances_needed(region, endpoint, endpoint["variant"])))
            if (fleet := _resized_fleet(region, endpoint, instances)) is not None:
                endpoint.update(instances=instances, fleet=fleet)


def _variant(region: Region, request: Json) -> Json:
    if region.call.faulted(STALE):
        raise ApiError(f'Could not find endpoint configuration "{request["EndpointConfigName"]}".')
    return dict(
        region.find("endpoint-config", request["EndpointConfigName"])["settings"]["ProductionVariants"][0]
    )


def _create(region: Region, request: Json) -> Json:
    name, variant = request["EndpointName"], _variant(region, request)
    if region.call.faulted(DROPS_LAYOUT):
        variant.pop(_LAYOUTS, None)
    region.check_name_unused("endpoint", name)
    instances = variant.get("InitialInstanceCount", 1)
    supply.check_quota(region, variant, instances)
    fleet = supply.provision(region, variant, instances)
    arn = region.add(
        "endpoint", name, request, config=request["EndpointConfigName"], variant=variant, instances=0
    )
    endpoint = region.find("endpoint", name)
    if region.call.faulted(NO_CAPACITY) or fleet is None:
        region.start(endpoint, "Creating", status="Failed", reason=_NO_CAPACITY)
    elif region.call.faulted(NEW_ROLE):
        region.start(endpoint, "Creating", status="Failed", reason=_NEW_ROLE)
    elif hardware.partitioning_fails(variant):
        region.start(endpoint, "Creating", status="Failed", reason="Failed to partition the accelerators.")
    else:
        region.start(endpoint, "Creating", instances=instances, fleet=fleet)
    return {"EndpointArn": arn}


def _begin_update(region: Region, endpoint: Json, **outcome: object) -> Json:
    if region.call.faulted(NO_CAPACITY) or region.call.faulted(ROLLBACK) or outcome["fleet"] is None:
        outcome = {
            "status": "RollingBack",
            "reason": _UNHEALTHY if region.call.faulted(ROLLBACK) else _NO_CAPACITY,
        }
    elif region.call.faulted(CRASH):
        outcome = {"status": "Failed", "reason": _UNHEALTHY}
    region.start(endpoint, "Updating", **outcome)
    return {"EndpointArn": region.arn("endpoint", endpoint["name"])}


def _update(region: Region, request: Json) -> Json:
    endpoint, variant = region.find("endpoint", request["EndpointName"]), _variant(region, request)
    _check_idle(region, endpoint)
    region.find("endpoint-config", endpoint["config"])
    if request["EndpointConfigName"] == endpoint["config"]:
        raise ApiError("Cannot update an endpoint with the endpoint configuration that it already uses.")
    if hardware.partitions(variant) != hardware.partitions(endpoint["variant"]):
        raise ApiError("The accelerator partition layout of an existing endpoint cannot be changed.")
    if (
        region.components_on(endpoint["name"])
        and variant["VariantName"] != endpoint["variant"]["VariantName"]
    ):
        raise ApiError("Cannot remove a production variant that hosts inference components.")
    excluded = {item["VariantPropertyType"] for item in request.get("ExcludeRetainedVariantProperties", ())}
    retained = request.get("RetainAllVariantProperties") and "DesiredInstanceCount" not in excluded
    instances = endpoint["instances"] if retained else variant.get("InitialInstanceCount", 1)
    minimum, maximum = _scaling_range(variant) or (instances, instances)
    if not minimum <= instances <= maximum:
        raise ApiError("The retained instance count is outside the range of ManagedInstanceScaling.")
    _check_fit(endpoint, _instances_needed(region, endpoint, variant) <= maximum)
    supply.check_quota(region, variant, instances)
    running = [each["specification"] for each in region.components_on(endpoint["name"]) if each["current"]]
    if not all(containers.can_start(region, variant, each) for each in running):
        region.start(endpoint, "Updating", status="RollingBack", reason=containers.CANNOT_START)
        return {"EndpointArn": region.arn("endpoint", endpoint["name"])}
    fleet, config = supply.provision(region, variant, instances), request["EndpointConfigName"]
    return _begin_update(region, endpoint, config=config, variant=variant, instances=instances, fleet=fleet)


def _resize(region: Region, request: Json) -> Json:
    endpoint = region.find("endpoint", request["EndpointName"])
    _check_idle(region, endpoint)
    wanted, variant = request["DesiredWeightsAndCapacities"][0], endpoint["variant"]
    if wanted["VariantName"] != variant["VariantName"]:
        raise ApiError(f"The endpoint has no variant {wanted['VariantName']}.")
    instances = wanted.get("DesiredInstanceCount", endpoint["instances"])
    minimum, maximum = _scaling_range(variant) or (1, instances)
    if not minimum <= instances <= maximum:
        raise ApiError(f"DesiredInstanceCount {instances} is outside the range that the variant allows.")
    _check_fit(endpoint, _instances_needed(region, endpoint, variant) <= instances)
    supply.check_quota(region, variant, instances - endpoint["instances"])
    return _begin_update(
        region, endpoint, instances=instances, fleet=_resized_fleet(region, endpoint, instances)
    )


def _describe(region: Region, request: Json) -> Json:
    endpoint = region.find("endpoint", request["EndpointName"])
    described = {
        "EndpointName": endpoint["name"],
        "EndpointArn": region.arn("endpoint", endpoint["name"]),
        "EndpointConfigName": endpoint["config"],
        "EndpointStatus": endpoint["status"],
        "CreationTime": endpoint["created"],
        "LastModifiedTime": endpoint["modified"],
    }
    if endpoint["reason"]:
        described["FailureReason"] = endpoint["reason"]
    if "config" in endpoint["outcome"]:
        described["PendingDeploymentSummary"] = {"EndpointConfigName": endpoint["outcome"]["config"]}
    if endpoint["status"] not in ("Creating", "Failed"):
        echoed = ("VariantName", "ManagedInstanceScaling", "RoutingConfig", _LAYOUTS)
        summary = {key: value for key, value in endpoint["variant"].items() if key in echoed}
        summary["CurrentInstanceCount"] = endpoint["instances"]
        summary["DesiredInstanceCount"] = endpoint["outcome"].get("instances", endpoint["instances"])
        if "InstancePools" in endpoint["variant"]:
            summary["InstancePools"] = [
                {"InstanceType": name, "CurrentInstanceCount": supply.fleet_of(endpoint).get(name, 0)}
                for name in hardware.instance_types(endpoint["variant"])
            ]
        described["ProductionVariants"] = [summary | {"CurrentWeight": 1.0, "DesiredWeight": 1.0}]
    return described


def _delete(region: Region, request: Json) -> Json:
    endpoint = region.find("endpoint", request["EndpointName"])
    if endpoint["work"]:
        check_in_service(region, endpoint)
    if region.components_on(endpoint["name"]):
        raise ApiError("Cannot delete an endpoint that has inference components. Delete them first.")
    region.start(endpoint, "Deleting")
    return {}


HANDLERS: Handlers = {
    "CreateEndpoint": _create,
    "UpdateEndpoint": _update,
    "UpdateEndpointWeightsAndCapacities": _resize,
    "DescribeEndpoint": _describe,
    "DeleteEndpoint": _delete,
}
