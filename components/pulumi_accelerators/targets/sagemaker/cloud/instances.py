"""Changes a running endpoint's config and number of instances."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pulumi_accelerators.provider.errors import CloudError, TransientError
from pulumi_accelerators.targets.sagemaker.cloud.client import (
    Aws,
    ExistsError,
    Kind,
    NotFoundError,
    is_passing,
    reason,
)
from pulumi_accelerators.targets.sagemaker.cloud.config_copies import (
    config_with,
    content,
    copies_for,
    original,
)
from pulumi_accelerators.targets.sagemaker.cloud.requests import InstanceRange, Json, fitted, managed_size


class FailedEndpointError(CloudError):
    """SageMaker lets a failed endpoint only be deleted."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}\nRun `pulumi up --replace URN`, with the endpoint's URN")
        self.cause = cause


def variant_of(endpoint: Json) -> Json:
    variant: Json = endpoint["ProductionVariants"][0]
    return variant


def size_of(variant: Json) -> InstanceRange:
    count: int = variant.get("DesiredInstanceCount") or variant.get("InitialInstanceCount", 0)
    return managed_size(variant) or InstanceRange(count, count)


def serving(aws: Aws, name: str) -> Json:
    """The endpoint, once it is in service."""
    endpoint = aws.settled(Kind.ENDPOINT, name)
    if endpoint is None:
        raise CloudError(
            f"there is no endpoint {name} in {aws.region}. If it was deleted, run `pulumi refresh`"
        )
    if endpoint["EndpointStatus"] == "Failed":
        raise FailedEndpointError(f"endpoint {name} failed: {reason(endpoint)}")
    if endpoint["EndpointStatus"] != "InService":
        raise CloudError(f"endpoint {name} is {endpoint['EndpointStatus']}: {reason(endpoint)}")
    return endpoint


def quiet_components(aws: Aws, endpoint: str) -> list[Json]:
    """The endpoint's components, once none of them is being changed."""

    def look() -> list[Json] | None:
        found = aws.listed(Kind.COMPONENT, EndpointNameEquals=endpoint)
        return None if any(is_passing(Kind.COMPONENT, summary) for summary in found) else found

    return aws.call.wait(f"the components of endpoint {endpoint}", look)


def send_with_config(aws: Aws, operation: str, body: Json) -> None:
    """A new config takes a moment to reach the calls that use it."""
    try:
        aws.send(operation, body)
    except NotFoundError as error:
        config = body["EndpointConfigName"]
        if config in str(error) and aws.expect(Kind.CONFIG, config):
            raise TransientError(str(error)) from None
        raise


def reshape(aws: Aws, name: str, size: InstanceRange, config: str | None = None) -> None:
    """Gives the endpoint this size, and moves it to `config` if one is named."""
    endpoint = serving(aws, name)
    running, current = variant_of(endpoint), original(aws, endpoint["EndpointConfigName"])
    base = aws.expect(Kind.CONFIG, config or current)
    count = size.clamp(running["DesiredInstanceCount"])
    retained = count == running["DesiredInstanceCount"]
    wanted = fitted(content(base), size, running=running)
    managed = managed_size(wanted["ProductionVariants"][0])

    if base["EndpointConfigName"] != current or managed != managed_size(running):
        if wanted != content(base) or not retained:
            wanted = fitted(content(base), size, instances=count, running=running)
        target = config_with(aws, name, base, wanted)
        body = {"EndpointName": name, "EndpointConfigName": target, "RetainAllVariantProperties": retained}
        with _present(aws, endpoint["EndpointConfigName"], wanted):
            _change(
                aws,
                name,
                lambda: send_with_config(aws, "UpdateEndpoint", body),
                lambda now: bool(now["EndpointConfigName"] == target),
            )
    elif not managed and running["CurrentInstanceCount"] != count:
        capacity = {"VariantName": running["VariantName"], "DesiredInstanceCount": count}
        body = {"EndpointName": name, "DesiredWeightsAndCapacities": [capacity]}
        _change(
            aws,
            name,
            lambda: aws.send("UpdateEndpointWeightsAndCapacities", body),
            lambda now: bool(variant_of(now)["CurrentInstanceCount"] == count),
        )
    else:
        sweep(aws, name, keep=endpoint["EndpointConfigName"])


def _change(aws: Aws, name: str, send: Callable[[], object], done: Callable[[Json], bool]) -> None:
    def attempt() -> None:
        quiet_components(aws, name)
        # An attempt whose reply was lost may have been carried out.
        if not done(serving(aws, name)):
            send()

    aws.call.retry(attempt)
    endpoint = serving(aws, name)
    sweep(aws, name, keep=endpoint["EndpointConfigName"])
    # After a rollback the endpoint is InService too.
    if not done(endpoint):
        raise CloudError(f"SageMaker rolled back the update of endpoint {name}: {reason(endpoint)}")


@contextmanager
def _present(aws: Aws, config: str, stand_in: Json) -> Iterator[None]:
    """SageMaker updates no endpoint whose config has been deleted, so one of that name stands in for it."""
    if aws.describe(Kind.CONFIG, config):
        yield
        return
    with suppress(ExistsError):
        aws.ask("CreateEndpointConfig", stand_in | {"EndpointConfigName": config})
    yield
    aws.remove(Kind.CONFIG, config)


def sweep(aws: Aws, endpoint: str, keep: str | None = None) -> None:
    """Deletes the fitted configs that the endpoint has left."""
    for config in copies_for(aws, endpoint):
        if config != keep:
            aws.remove(Kind.CONFIG, config)
