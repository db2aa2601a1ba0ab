"""One region's SageMaker, Application Auto Scaling and CloudWatch, with errors in the provider's terms."""

import functools
import re
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.config import Config
from pulumi_accelerators.provider.errors import CloudError, TransientError, UnclearError
from pulumi_accelerators.targets.sagemaker.cloud.requests import Json, tag_list

AUTOSCALING, CLOUDWATCH = "application-autoscaling", "cloudwatch"

# Not LimitExceededException, which the SDK would retry: from these services it means a quota.
_SLOW_DOWN = re.compile(
    r"Throttl|TooManyRequests|RequestLimitExceeded|ConcurrentUpdate|PriorRequestNotComplete"
)
_GONE = ("Could not find", "Resource does not exist")
_UNUSABLE_ROLE = re.compile(r"Could not assume role|ensure that the role exists")
_PASSING = {"Creating", "Updating", "SystemUpdating", "RollingBack", "Deleting"}
_HINTS = {
    "ExpiredToken": "Sign in to AWS again",
    "UnrecognizedClient": "Check the AWS credentials, and that the account has this region turned on",
    "AccessDenied": "docs/sagemaker.md lists the permissions needed",
    "ResourceLimitExceeded": "Ask for more in Service Quotas, or pin another instance type",
    "MinInstanceCount": "Some regions do not let an endpoint scale to zero. There, set replicas to 1 or more",
    "not enough hardware resources": "If the copy's cpus or memory are the cause, raise host_allowance",
}
# A description may lag behind the create.
_SECONDS_BETWEEN_LOOKS = (1, 2, 5, 10)
SECONDS_FOR_A_NEW_ROLE = (5, 10, 15, 30, 60)
"""IAM is eventually consistent, and the role may have been made a moment ago, in this very stack."""


class Kind(Enum):
    """The API names its calls and fields after these."""

    MODEL = "Model"
    CONFIG = "EndpointConfig"
    ENDPOINT = "Endpoint"
    COMPONENT = "InferenceComponent"

    def field(self, suffix: str) -> str:
        return f"{self.value}{suffix}"

    def __str__(self) -> str:
        return re.sub(r"(?<=.)([A-Z])", r" \1", self.value).lower()


class NotFoundError(CloudError):
    """SageMaker says this with a ValidationException, like most other things."""


class ExistsError(CloudError):
    """The name is taken."""


def blames_the_role(message: str) -> bool:
    return bool(_UNUSABLE_ROLE.search(message))


# boto3's clients can be shared between threads, but cannot be made in several at once.
_making = threading.Lock()


@functools.cache
def _session(profile: str | None, role: str | None, region: str | None, sandbox: bool) -> Any:
    import boto3
    import botocore.session
    from botocore import credentials

    if sandbox:
        return boto3.Session(aws_access_key_id="sandbox", aws_secret_access_key="sandbox")
    own = botocore.session.Session(profile=profile)
    if not role:
        return boto3.Session(botocore_session=own)
    # The call to STS needs a region too, and the profile may have none.
    own.set_config_variable("region", region)

    class AssumedRole(credentials.CredentialProvider):  # type: ignore[misc]
        """Renews itself, since a rollout can outlast a role's session."""

        def load(self) -> Any:
            fetcher = credentials.AssumeRoleCredentialFetcher(own.create_client, own.get_credentials(), role)
            return credentials.DeferredRefreshableCredentials(fetcher.fetch_credentials, "assume-role")

    assumed = botocore.session.Session(profile=profile)
    assumed.register_component("credential_provider", credentials.CredentialResolver([AssumedRole()]))
    return boto3.Session(botocore_session=assumed)


@functools.lru_cache(maxsize=64)
def _client(config: Config, sandbox: str | None, region: str, service: str) -> Any:
    from botocore.config import Config as BotoConfig

    # `Call.retry` does the retrying: it knows which requests are safe to repeat, and stops on Ctrl-C.
    settings = BotoConfig(retries={"total_max_attempts": 1}, proxies={} if sandbox else None)
    session = _session(config.aws_profile, config.aws_assume_role_arn, region, bool(sandbox))
    return session.client(service, region_name=region, endpoint_url=sandbox, config=settings)


def default_region(call: Call) -> str:
    if call.config.aws_region or call.sandbox or call.offline:
        return call.config.aws_region or "us-east-1"
    with _making:
        region: str | None = _session(call.config.aws_profile, None, None, False).region_name
    if not region:
        raise CloudError(
            "no AWS region is set. Give region, the provider's aws_region, or AWS_DEFAULT_REGION"
        )
    return region


def _translated(operation: str, response: Json) -> CloudError:
    code, message = response["Error"].get("Code", ""), response["Error"].get("Message", "")
    text, status = f"{operation}: {code}: {message}", response["ResponseMetadata"]["HTTPStatusCode"]
    # A validation error quotes the request, whose values may hold any words.
    busy = re.search(r"in[-_]progress", message, re.IGNORECASE) and "failed to satisfy" not in message
    if busy or status == 429 or _SLOW_DOWN.search(code):
        return TransientError(text)
    if status >= 500 or code.startswith("RequestTimeout"):
        return UnclearError(text)
    if message.startswith(_GONE) or code in ("ObjectNotFoundException", "ResourceNotFound"):
        return NotFoundError(text)
    if message.startswith("Cannot create already existing"):
        return ExistsError(text)
    hint = next((hint for sign, hint in _HINTS.items() if sign in text), None)
    return CloudError(f"{text.rstrip('.')}. {hint}" if hint else text)


@dataclass(frozen=True)
class Aws:
    call: Call
    region: str

    def send(self, operation: str, body: Json, service: str = "sagemaker") -> Json:
        """One attempt."""
        from botocore import exceptions, xform_name

        try:
            with _making:
                client = _client(self.call.config, self.call.sandbox, self.region, service)
            reply: Json = getattr(client, xform_name(operation))(**body)
        except exceptions.ClientError as error:
            raise _translated(operation, error.response) from None
        except (exceptions.EndpointConnectionError, exceptions.ConnectTimeoutError) as error:
            raise TransientError(f"{operation}: {error}") from None
        except exceptions.HTTPClientError as error:
            raise UnclearError(f"{operation}: {error}") from None
        except exceptions.BotoCoreError as error:
            raise CloudError(f"{operation}: {error}") from None
        del reply["ResponseMetadata"]
        return reply

    def send_with_role(self, operation: str, body: Json) -> None:
        """Sends a create again only while SageMaker refuses it for its role."""
        for seconds in SECONDS_FOR_A_NEW_ROLE:
            try:
                self.send(operation, body)
            except CloudError as error:
                if not blames_the_role(str(error)):
                    raise
                self.call.pause(seconds, "waiting for the role to reach SageMaker")
            else:
                return
        self.send(operation, body)

    def ask(self, operation: str, body: Json, service: str = "sagemaker") -> Json:
        """For a request that is safe to repeat."""
        return self.call.retry(lambda: self.send(operation, body, service))

    def ask_if_there(self, operation: str, body: Json, service: str = "sagemaker") -> Json | None:
        try:
            return self.ask(operation, body, service)
        except NotFoundError:
            return None

    def pages(self, operation: str, body: Json, key: str, service: str = "sagemaker") -> Iterator[Json]:
        page = self.ask(operation, body, service)
        yield from page.get(key, ())
        while token := page.get("NextToken"):
            page = self.ask(operation, body | {"NextToken": token}, service)
            yield from page.get(key, ())

    def listed(self, kind: Kind, **filters: str) -> list[Json]:
        return list(self.pages(f"List{kind.value}s", {"MaxResults": 100, **filters}, kind.field("s")))

    def describe(self, kind: Kind, name: str) -> Json | None:
        return self.ask_if_there(f"Describe{kind.value}", {kind.field("Name"): name})

    def expect(self, kind: Kind, name: str) -> Json:
        """Describes something that should exist, and may have been created a moment ago."""
        for seconds in (*_SECONDS_BETWEEN_LOOKS, None):
            if described := self.describe(kind, name):
                return described
            if seconds:
                self.call.pause(seconds, f"waiting for {kind} {name} to appear")
        raise NotFoundError(
            f"there is no {kind} {name} in {self.region}. If it was deleted, run `pulumi refresh`"
        )

    def settled(self, kind: Kind, name: str) -> Json | None:
        """Describes it once nothing is being done to it. The SDK's waiters take a rollback for success."""

        def look() -> list[Json | None] | None:
            described = self.describe(kind, name)
            return None if described and is_passing(kind, described) else [described]

        return self.call.wait(f"{kind} {name}", look)[0]

    def remove(self, kind: Kind, name: str) -> None:
        """Returns once it is gone. What is being created or updated cannot be deleted until that ends."""
        if self.settled(kind, name):
            self.ask_if_there(f"Delete{kind.value}", {kind.field("Name"): name})
            if kind in (Kind.ENDPOINT, Kind.COMPONENT) and (left := self.settled(kind, name)):
                raise CloudError(f"SageMaker could not delete {kind} {name}: {reason(left)}")

    def tags(self, arn: str) -> dict[str, str]:
        try:
            return {tag["Key"]: tag["Value"] for tag in self.pages("ListTags", {"ResourceArn": arn}, "Tags")}
        except NotFoundError:
            return {}

    def retag(self, arn: str, changes: Mapping[str, str | None]) -> None:
        """None removes a tag."""
        if gone := sorted(key for key, value in changes.items() if value is None):
            self.ask("DeleteTags", {"ResourceArn": arn, "TagKeys": gone})
        if given := {key: value for key, value in changes.items() if value is not None}:
            self.ask("AddTags", {"ResourceArn": arn, "Tags": tag_list(given)})


def is_passing(kind: Kind, described: Json) -> bool:
    return described.get(kind.field("Status")) in _PASSING


def reason(described: Json) -> str:
    return str(described.get("FailureReason") or "it gave no reason. See the endpoint's CloudWatch logs")
