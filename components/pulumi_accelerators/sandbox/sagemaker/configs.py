"""Models and endpoint configs, which are immutable, and are created and deleted at once."""

from pulumi_accelerators.sandbox.sagemaker import containers, hardware
from pulumi_accelerators.sandbox.sagemaker.region import DROPS_LAYOUT, ApiError, Handlers, Region
from pulumi_accelerators.sandbox.wire import Json


def _settings(request: Json) -> Json:
    return {"EnableNetworkIsolation": False} | {key: value for key, value in request.items() if key != "Tags"}


def _create_model(region: Region, request: Json) -> Json:
    container = request.get("PrimaryContainer", {})
    containers.check_region(region, container)
    if "ModelDataUrl" in container and "ModelDataSource" in container:
        raise ApiError("Specify ModelDataUrl or ModelDataSource, not both.")
    if container.get("ImageConfig", {}).get("RepositoryAccessMode") == "Vpc" and "VpcConfig" not in request:
        raise ApiError("A private registry needs a VpcConfig.")
    settings = _settings(request) | {"PrimaryContainer": {"Mode": "SingleModel"} | container}
    return {"ModelArn": region.add("model", request["ModelName"], request, settings=settings)}


def _describe_model(region: Region, request: Json) -> Json:
    model = region.find("model", request["ModelName"])
    return {
        **model["settings"],
        "ModelArn": region.arn("model", model["name"]),
        "CreationTime": model["created"],
    }


def _delete_model(region: Region, request: Json) -> Json:
    del region.all("model")[region.find("model", request["ModelName"])["name"]]
    return {}


def _check_scaling(region: Region, variant: Json) -> None:
    scaling = variant.get("ManagedInstanceScaling", {})
    if scaling.get("Status") != "ENABLED":
        return
    minimum, maximum = scaling.get("MinInstanceCount", 1), scaling.get("MaxInstanceCount", 1)
    if "ModelName" in variant:
        raise ApiError("ManagedInstanceScaling is only for endpoints that host inference components.")
    if not minimum <= variant.get("InitialInstanceCount", 1) <= maximum:
        raise ApiError("InitialInstanceCount must be between MinInstanceCount and MaxInstanceCount.")
    if minimum == 0 and region.name == "eu-west-3":
        raise ApiError("MinInstanceCount must be greater than or equal to 1.")


def _create_config(region: Region, request: Json) -> Json:
    for variant in request["ProductionVariants"]:
        if "ModelName" in variant:
            region.find("model", variant["ModelName"])
        elif "ExecutionRoleArn" not in request:
            raise ApiError("ExecutionRoleArn is required when a production variant has no ModelName.")
        _check_scaling(region, variant)
        if "InstancePools" in variant:
            hardware.check_pools(variant)
        if region.call.faulted(DROPS_LAYOUT) or not hardware.supports_partitions(region.name):
            variant.pop("AcceleratorPartitionLayouts", None)
        if "AcceleratorPartitionLayouts" in variant:
            hardware.check_layout(variant)
        variant.setdefault("InitialVariantWeight", 1.0)
    arn = region.add("endpoint-config", request["EndpointConfigName"], request, settings=_settings(request))
    return {"EndpointConfigArn": arn}


def _describe_config(region: Region, request: Json) -> Json:
    config = region.find("endpoint-config", request["EndpointConfigName"])
    arn = region.arn("endpoint-config", config["name"])
    return {**config["settings"], "EndpointConfigArn": arn, "CreationTime": config["created"]}


def _delete_config(region: Region, request: Json) -> Json:
    # As in SageMaker, a config can be deleted while an endpoint uses it. That endpoint can then no longer be
    # updated.
    del region.all("endpoint-config")[region.find("endpoint-config", request["EndpointConfigName"])["name"]]
    return {}


HANDLERS: Handlers = {
    "CreateModel": _create_model,
    "DescribeModel": _describe_model,
    "DeleteModel": _delete_model,
    "CreateEndpointConfig": _create_config,
    "DescribeEndpointConfig": _describe_config,
    "DeleteEndpointConfig": _delete_config,
}
