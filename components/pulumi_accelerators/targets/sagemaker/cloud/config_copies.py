"""Copies of a config, fitted to one endpoint.

A config is immutable, and yet holds things that belong to the endpoint: the range of managed scaling, and the
order of the layout, which SageMaker lets no update change. Where those differ from its config's, the endpoint
runs on a copy. A copy's name is made of digests of the endpoint, the config and the content.
"""

from contextlib import suppress

from pulumi_accelerators.targets.sagemaker.cloud import tags
from pulumi_accelerators.targets.sagemaker.cloud.client import Aws, ExistsError, Kind
from pulumi_accelerators.targets.sagemaker.cloud.requests import Json, digest, tag_list

_FITTED = "fitted-"
_ASSIGNED = ("EndpointConfigName", "EndpointConfigArn", "CreationTime")


def content(described: Json) -> Json:
    """All of it, so that a copy keeps the settings that this package has no input for."""
    return {key: value for key, value in described.items() if key not in _ASSIGNED}


def config_with(aws: Aws, endpoint: str, base: Json, wanted: Json) -> str:
    """The name of a config whose content is `wanted`: `base`, or else a copy of it."""
    base_name: str = base["EndpointConfigName"]
    if wanted == content(base):
        return base_name
    name = f"{_FITTED}e{digest(endpoint)}-c{digest(base_name)}-{digest(wanted)}"
    tagged = tags.users(aws.tags(base["EndpointConfigArn"])) | {tags.BASED_ON: base_name}
    with suppress(ExistsError):
        aws.ask("CreateEndpointConfig", wanted | {"EndpointConfigName": name, "Tags": tag_list(tagged)})
    return name


def original(aws: Aws, config: str) -> str:
    """The config that `config` is a copy of, or else `config`."""
    described = aws.describe(Kind.CONFIG, config) if config.startswith(_FITTED) else None
    return aws.tags(described["EndpointConfigArn"]).get(tags.BASED_ON, config) if described else config


def copies_for(aws: Aws, endpoint: str) -> list[str]:
    return _named(aws, f"{_FITTED}e{digest(endpoint)}-")


def copies_of(aws: Aws, config: str) -> list[str]:
    return _named(aws, f"-c{digest(config)}-")


def _named(aws: Aws, part: str) -> list[str]:
    names = [summary["EndpointConfigName"] for summary in aws.listed(Kind.CONFIG, NameContains=part)]
    return [name for name in names if name.startswith(_FITTED)]
