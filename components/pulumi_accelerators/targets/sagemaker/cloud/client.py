"""Calls SageMaker, Application Auto Scaling and CloudWatch, and turns their errors into the provider's."""

import functools
import re
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.errors import CloudError, TransientError, UnclearError
from pulumi_accelerators.targets.sagemaker.cloud.requests import Json, tag_list

AUTOSCALING, CLOUDWATCH = "application-autoscaling", "cloudwatch"

# LimitExceededException is left out, although the SDK retries it: these services use it for quotas.
_THROTTLED = re.compile(
    r"Throttl|TooManyRequests|RequestLimitExceeded|ConcurrentUpdate|PriorRequestNotComplete"
)
_NOT_FOUND = ("Could not find", "Resource does not exist")
_UNUSABLE_ROLE = re.compile(
    r"Could not assume role|Could not access model data|ensure that the role (\S+ )?exists"
    r"|does not have \w+ permission for the image|does not grant ecr:"
)
# An endpoint's FailureReason has no code beside it.
_NO_STOCK = re.compile(r"Insufficient ?(Instance ?)?Capacity|Unable to provision requested", re.IGNORECASE)
_NO_QUOTA = re.compile(r"ResourceLimitExceeded|account-level service limit")
_IN_PROGRESS = {"Creating", "Updating", "SystemUpdating", "RollingBack", "Deleting"}
_HINTS = {
    "ExpiredToken": "Sign in to AWS again",
    "UnrecognizedClient": "Check the AWS credentials, and that the account has this region turned on",
    "AccessDenied": "docs/sagemaker.md lists the permissions needed",
    "ResourceLimitExceeded": "Ask for more in Service Quotas, or pin another instance type",
    "MinInstanceCount": "Some regions do not let an endpoint scale to zero. There, set replicas to 1 or more",
    "not enough hardware resources": "If the copy's cpus or memory are the cause, raise host_allowance",
}
_DID_NOT_START = re.compile(r"CannotStartContainerError|CUDA driver version is insufficient")
_DRIVER_HINT = (
    "If the container left no log, the endpoint's NVIDIA driver is probably too old for the image's CUDA. "
    "Set ami to an InferenceAmiVersion that fits: docs/sagemaker.md lists them"
)
# A describe call may not find an object that was created a moment ago.
_SECONDS_BETWEEN_DESCRIBES = (1, 2, 5, 10)
SECONDS_FOR_A_NEW_ROLE = (5, 10, 15, 30, 60)
"""IAM is eventually consistent, and the role may have been made a moment ago, in this very stack."""


class Kind(Enum):
    """A type of SageMaker object. The API builds the names of its operations and fields from the value."""

    MODEL = "Model"
    CONFIG = "EndpointConfig"
    ENDPOINT = "Endpoint"
    COMPONENT = "InferenceComponent"

    def field(self, suffix: str) -> str:
        return f"{self.value}{suffix}"

    def __str__(self) -> str:
        return re.sub(r"(?<=.)([A-Z])", r" \1", self.value).lower()


class NotFoundError(CloudError):
    """The object does not exist. SageMaker reports that as a ValidationException, like most errors."""


class DeniedError(CloudError):
    """The caller has no permission for this operation, or for this object."""


class ExistsError(CloudError):
    """An object of that name exists already."""


class ShortageError(CloudError):
    """SageMaker cannot provide the instances, and might provide others. `cause` is what it said."""

    def __init__(self, message: str, cause: str) -> None:
        super().__init__(message)
        self.cause = cause


class QuotaError(ShortageError):
    """The account's quota, and not SageMaker's stock, is what is short."""


def shortage_in(failure_reason: str, context: str = "") -> ShortageError | None:
    for sign, kind in ((_NO_QUOTA, QuotaError), (_NO_STOCK, ShortageError)):
        if sign.search(failure_reason):
            return kind(context + failure_reason, failure_reason)
    return None


def blames_the_role(message: str) -> bool:
    return bool(_UNUSABLE_ROLE.search(message))


@functools.cache
def _model_loader(data_path: str | None) -> Any:
    """Reads botocore's service models. They are slow to parse and never change, so sessions share them."""
    from botocore.loaders import create_loader

    return create_loader(data_path)


def _new_session(profile: str | None, role: str | None, region: str | None, sandbox: bool) -> Any:
    import boto3
    import botocore.session

    core = botocore.session.Session(profile=None if sandbox else profile)
    if sandbox:
        core.set_credentials("sandbox", "sandbox")
    elif role:
        core.register_component("credential_provider", _role_resolver(profile, role, region))
    session = boto3.Session(botocore_session=core)
    # This comes last because each boto3 session appends to the search path of the loader that it finds.
    core.register_component("data_loader", _model_loader(core.get_config_variable("data_path")))
    return session


def _role_resolver(profile: str | None, role: str, region: str | None) -> Any:
    import botocore.session
    from botocore import credentials

    source = botocore.session.Session(profile=profile)
    # The call to STS needs a region too, and the profile may have none.
    source.set_config_variable("region", region)

    class AssumedRole(credentials.CredentialProvider):  # type: ignore[misc]
        """Gives credentials that renew themselves, since a rollout can outlast a role's session."""

        def load(self) -> Any:
            fetcher = credentials.AssumeRoleCredentialFetcher(
                source.create_client, source.get_credentials(), role
            )
            return credentials.DeferredRefreshableCredentials(fetcher.fetch_credentials, "assume-role")

    return credentials.CredentialResolver([AssumedRole()])


class _Clients:
    """The boto3 sessions and clients of one provider instance, each made on first use."""

    def __init__(self, call: Call) -> None:
        self._config, self._sandbox = call.config, call.sandbox
        # boto3's clients can be shared between threads, but a session cannot make several at once.
        self._lock = threading.Lock()
        self._sessions: dict[str | None, Any] = {}
        self._clients: dict[tuple[str, str], Any] = {}

    def client(self, region: str, service: str) -> Any:
        from botocore.config import Config

        with self._lock:
            if (region, service) not in self._clients:
                # `Call.retry` does the retrying: it knows what is safe to repeat, and stops on Ctrl-C.
                settings = Config(retries={"total_max_attempts": 1}, proxies={} if self._sandbox else None)
                self._clients[region, service] = self._session(region).client(
                    service, region_name=region, endpoint_url=self._sandbox, config=settings
                )
            return self._clients[region, service]

    def configured_region(self) -> str | None:
        """The region that the environment or the AWS profile names."""
        with self._lock:
            region: str | None = self._session(None).region_name
        return region

    def _session(self, region: str | None) -> Any:
        if region not in self._sessions:
            profile, role = self._config.aws_profile, self._config.aws_assume_role_arn
            self._sessions[region] = _new_session(profile, role, region, bool(self._sandbox))
        return self._sessions[region]


def default_region(call: Call) -> str:
    if call.config.aws_region or call.sandbox or call.offline:
        return call.config.aws_region or "us-east-1"
    region = call.shared(_Clients).configured_region()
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
    if busy or status == 429 or _THROTTLED.search(code):
        return TransientError(text)
    if status >= 500 or code.startswith("RequestTimeout"):
        return UnclearError(text)
    if message.startswith(_NOT_FOUND) or code in ("ObjectNotFoundException", "ResourceNotFound"):
        return NotFoundError(text)
    if message.startswith("Cannot create already existing"):
        return ExistsError(text)
    hint = next((hint for sign, hint in _HINTS.items() if sign in text), None)
    text = f"{text.rstrip('.')}. {hint}" if hint else text
    if code.startswith("AccessDenied"):
        return DeniedError(text)
    return QuotaError(text, message) if code == "ResourceLimitExceeded" else CloudError(text)


@dataclass(frozen=True)
class Aws:
    """The AWS APIs of one region, as one operation of the provider uses them."""

    call: Call
    region: str

    def send(self, operation: str, body: Json, service: str = "sagemaker") -> Json:
        """Sends a request once, with no retry."""
        from botocore import exceptions, xform_name

        try:
            client = self.call.shared(_Clients).client(self.region, service)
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
        """Sends a create, and repeats it only while SageMaker says that it cannot use the role."""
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
        """Sends a request that is safe to repeat, with retries."""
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
        """Describes an object that should exist, and may have been created a moment ago."""
        for seconds in (*_SECONDS_BETWEEN_DESCRIBES, None):
            if described := self.describe(kind, name):
                return described
            if seconds:
                self.call.pause(seconds, f"waiting for {kind} {name} to appear")
        raise NotFoundError(
            f"there is no {kind} {name} in {self.region}. If it was deleted, run `pulumi refresh`"
        )

    def settled(self, kind: Kind, name: str) -> Json | None:
        """Waits until no change to the object is in progress, and describes it. None if it does not exist.

        The SDK's waiters are not used, because they take a rollback for success.
        """

        def poll() -> list[Json | None] | None:
            described = self.describe(kind, name)
            return None if described and is_passing(kind, described) else [described]

        return self.call.wait(f"{kind} {name}", poll)[0]

    def remove(self, kind: Kind, name: str) -> None:
        """Deletes an object and waits until it is gone. A create or update in progress must end first."""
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
        """Sets the given tags, and removes those whose value is None."""
        if gone := sorted(key for key, value in changes.items() if value is None):
            self.ask("DeleteTags", {"ResourceArn": arn, "TagKeys": gone})
        if given := {key: value for key, value in changes.items() if value is not None}:
            self.ask("AddTags", {"ResourceArn": arn, "Tags": tag_list(given)})


def is_passing(kind: Kind, described: Json) -> bool:
    """Whether the object's status is a temporary one, such as Creating or Updating."""
    return described.get(kind.field("Status")) in _IN_PROGRESS


def reason(described: Json) -> str:
    said = str(described.get("FailureReason") or "it gave no reason. See the endpoint's CloudWatch logs")
    return f"{said.rstrip('.')}. {_DRIVER_HINT}" if _DID_NOT_START.search(said) else said
