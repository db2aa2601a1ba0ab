"""The list and tag operations, which work alike for every kind of object."""

from functools import partial

from pulumi_accelerators.sandbox.sagemaker import components
from pulumi_accelerators.sandbox.sagemaker.region import ApiError, Handlers, Region
from pulumi_accelerators.sandbox.wire import Json

_KINDS = {
    "Model": "model",
    "EndpointConfig": "endpoint-config",
    "Endpoint": "endpoint",
    "InferenceComponent": "inference-component",
}


def _summary(region: Region, noun: str, resource: Json) -> Json:
    if noun == "InferenceComponent":
        return components.summary(region, resource)
    name = resource["name"]
    summary = {
        f"{noun}Name": name,
        f"{noun}Arn": region.arn(_KINDS[noun], name),
        "CreationTime": resource["created"],
    }
    if noun == "Endpoint":
        summary |= {"EndpointStatus": resource["status"], "LastModifiedTime": resource["modified"]}
    return summary


def _list(noun: str, region: Region, request: Json) -> Json:
    found = [
        resource
        for name, resource in region.all(_KINDS[noun]).items()
        if request.get("NameContains", "") in name
        and request.get("EndpointNameEquals") in (None, resource.get("endpoint"))
        and request.get("StatusEquals") in (None, resource.get("status"))
    ]
    start = int(request.get("NextToken", 0))
    end = start + request.get("MaxResults", 10)
    page = {f"{noun}s": [_summary(region, noun, resource) for resource in found[::-1][start:end]]}
    return {**page, "NextToken": str(end)} if end < len(found) else page


def _tagged(region: Region, request: Json) -> Json:
    kind, _, name = request["ResourceArn"].split(":", 5)[-1].partition("/")
    if kind not in _KINDS.values():
        raise ApiError(f"The sandbox has no resources of type {kind}.")
    if name not in region.all(kind):
        raise ApiError("Resource does not exist.")
    return region.find(kind, name)


def _list_tags(region: Region, request: Json) -> Json:
    return {"Tags": [{"Key": key, "Value": value} for key, value in _tagged(region, request)["tags"].items()]}


def _add_tags(region: Region, request: Json) -> Json:
    resource = _tagged(region, request)
    tags = resource["tags"] | {tag["Key"]: tag["Value"] for tag in request["Tags"]}
    if len(tags) > 50:
        raise ApiError("A resource can have at most 50 tags.")
    resource["tags"] = tags
    return {"Tags": request["Tags"]}


def _delete_tags(region: Region, request: Json) -> Json:
    resource = _tagged(region, request)
    resource["tags"] = {
        key: value for key, value in resource["tags"].items() if key not in request["TagKeys"]
    }
    return {}


HANDLERS: Handlers = {"ListTags": _list_tags, "AddTags": _add_tags, "DeleteTags": _delete_tags}
HANDLERS |= {f"List{noun}s": partial(_list, noun) for noun in _KINDS}
