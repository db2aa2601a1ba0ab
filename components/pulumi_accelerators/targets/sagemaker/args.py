"""The `sagemaker` section of an intent file, which is also the arguments of `SageMakerEndpoints`."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import AfterValidator, Field

from pulumi_accelerators.intent.args import LimitArgs, WorkloadSettings
from pulumi_accelerators.intent.model import Count, Input, Many, Model, Text
from pulumi_accelerators.intent.quantities import GIB, Bytes, Cpus
from pulumi_accelerators.intent.supply import Runtime, Supply, settings_digest
from pulumi_accelerators.intent.workload import Lower, Word, Workload
from pulumi_accelerators.targets.sagemaker.planning.drivers import runtime_of

OWN_TAGS = "accelerators:"
"""The prefix of the tags that this package keeps its records in."""
MAX_TAGS = 45
"""The most tags that a user can set. SageMaker allows 50, and the rest are reserved for this package."""


def matching(pattern: str, what: str) -> AfterValidator:
    """Checks a string against `pattern`. botocore does not, so a mistake would otherwise wait for `up`."""

    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            # A long value is omitted and not truncated, because a secret is redacted only if it is quoted
            # whole.
            raise ValueError(f"{value!r} is not {what}" if len(value) <= 120 else f"is not {what}")
        return value

    return AfterValidator(check)


def _tag_text(max_length: int) -> Callable[[str], str]:
    def check(text: str) -> str:
        if len(text) > max_length or not re.fullmatch(r"[\w .:/=+\-@]*", text):
            raise ValueError(f"should be at most {max_length} letters, digits, spaces and _ . : / = + - @")
        return text

    return check


def _not_reserved(key: str) -> str:
    if not key or key.lower().startswith(("aws:", OWN_TAGS)):
        raise ValueError(f"a tag's key cannot be empty, or start with aws: or {OWN_TAGS}")
    return key


REGION = r"[a-z]{2,4}(?:-[a-z]+)+-[0-9]+"
NAME = r"[a-zA-Z0-9](?:[a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?"
RESERVATION = r"arn:aws[a-z-]*:sagemaker:[a-z0-9-]*:[0-9]{12}:[a-z0-9-]{1,14}/.+"
ID = re.compile(rf"(?:arn:aws[a-z-]*:sagemaker:({REGION}):\d{{12}}:[a-z-]+/|({REGION})/)?({NAME})")
"""Matches the id of a SageMaker object: an ARN, REGION/NAME or NAME."""

Region = Annotated[Lower, matching(REGION, "an AWS region, such as us-east-1")]
RoleArn = Annotated[
    str,
    matching(
        r"arn:aws[a-z-]*:iam::[0-9]{12}:role/?[a-zA-Z_0-9+=,.@/-]+",
        "a role's ARN, such as arn:aws:iam::123456789012:role/serving",
    ),
]
KmsKey = Annotated[str, matching(r"[a-zA-Z0-9:/_-]{1,2048}", "a KMS key's id, ARN or alias")]
Ami = Annotated[Lower, matching(r"[a-z0-9-]+", "an InferenceAmiVersion")]
NetworkId = Annotated[str, matching(r"[-0-9a-zA-Z]{1,32}", "the id of a subnet or security group")]
TagKey = Annotated[str, AfterValidator(_tag_text(128)), AfterValidator(_not_reserved)]
TagValue = Annotated[Text, AfterValidator(_tag_text(256))]
Seconds = Annotated[Count, Field(ge=60, le=3600)]
Concurrency = Annotated[float, Field(gt=0)]

CONCURRENCY = 5.0


class HostAllowance(Model):
    """What SageMaker keeps of each instance for itself. AWS publishes no figure."""

    cpus: Cpus = Field(1.0, description="vCPUs that copies cannot use.")
    # An ml.g5.xlarge, with 16 GiB, is reported to refuse a copy that asks for 4 GiB.
    memory: Bytes = Field(13 * GIB, description="Memory that copies cannot use.")

    if TYPE_CHECKING:

        def __init__(self, *, cpus: float | str = 1, memory: str = "13GiB") -> None: ...


class Vpc(Model):
    """The network that the models' containers join."""

    subnets: Input[Annotated[Many[Input[NetworkId]], Field(min_length=1, max_length=16)]] = Field(
        description="Subnet ids."
    )
    security_groups: Input[Annotated[Many[Input[NetworkId]], Field(min_length=1, max_length=5)]] = Field(
        description="Security group ids."
    )

    if TYPE_CHECKING:

        def __init__(
            self, *, subnets: Input[Sequence[Input[str]]], security_groups: Input[Sequence[Input[str]]]
        ) -> None: ...


class Planning(Model):
    """The arguments that offers depend on."""

    region: Region = Field(description="The AWS region. It decides which instances can be partitioned.")
    host_allowance: HostAllowance = Field(
        HostAllowance.model_construct(), description="What SageMaker keeps of each instance for itself."
    )


Tags = Annotated[dict[TagKey, Input[TagValue]], Field(max_length=MAX_TAGS)]


class EndpointOptions(WorkloadSettings):
    """What one workload has in place of the component's arguments of the same names."""

    target_concurrency: Concurrency | None = Field(None, description="Concurrent requests per copy.")
    startup_timeout: Seconds | None = Field(None, description="Seconds for a copy to start.")
    role_arn: Input[RoleArn] | None = Field(None, description="The role that pulls its image and model.")
    vpc: Vpc | None = Field(None, description="The network that its containers join.")
    kms_key: Input[KmsKey] | None = Field(None, description="Encrypts its instances' storage volumes.")
    ami: Ami | None = Field(None, description="The InferenceAmiVersion of its endpoint.")
    tags: Input[Tags] | None = Field(None, description="Merged over the component's.")

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            own_pool: bool = False,
            target_concurrency: float | None = None,
            startup_timeout: int | None = None,
            role_arn: Input[str] | None = None,
            vpc: Vpc | Mapping[str, Any] | None = None,
            kms_key: Input[str] | None = None,
            ami: str | None = None,
            tags: Input[Mapping[str, Input[str]]] | None = None,
        ) -> None: ...


class SageMakerArgs(Planning, LimitArgs):
    """SageMaker endpoints, one for each instance type and partition layout in the plan."""

    needed_to_deploy: ClassVar[tuple[str, ...]] = ("role_arn",)
    build_fields: ClassVar[tuple[str, ...]] = ("role_arn", "vpc", "kms_key", "ami")
    pool_fields: ClassVar[tuple[str, ...]] = (*build_fields, "tags")

    role_arn: Input[RoleArn] | None = Field(
        None, description="The role with which SageMaker pulls images and models. Needed to deploy."
    )
    vpc: Vpc | None = Field(None, description="The network that the models' containers join.")
    kms_key: Input[KmsKey] | None = Field(None, description="Encrypts the instances' storage volumes.")
    tags: Input[Tags] = Field({}, description="Put on everything that is created.")
    ami: Ami | None = Field(
        None, description="The InferenceAmiVersion of every endpoint. By default, one for each image's CUDA."
    )
    startup_timeout: Seconds | None = Field(
        None, description="Seconds for a copy to download its model, and as many to pass its health check."
    )
    target_concurrency: Concurrency = Field(
        CONCURRENCY, description="Concurrent requests per copy that autoscaling aims at."
    )
    keep_superseded: bool = Field(
        False, description="An endpoint that its workloads have left keeps serving, and billing."
    )
    adopt: dict[Word, Many[str]] = Field(
        {}, description="Running endpoints to take over, by name, each with the workloads that it serves."
    )
    per_workload: dict[str, EndpointOptions] = Field({}, description="Arguments that differ, by workload.")

    def supply(self) -> Supply:
        return super().supply().model_copy(update={"region": self.region})

    def runtimes(self, workloads: Mapping[str, Workload]) -> dict[str, Runtime]:
        """With an `ami` of the user's, the image has no say."""
        found = {}
        for name, workload in workloads.items():
            image, ami = workload.container and workload.container.image, self.for_workload(name).ami
            source = settings_digest({"image": image, "ami": ami})
            found[name] = Runtime(needs=None if ami else runtime_of(workload), source=source)
        return found

    @property
    def retains_departed(self) -> bool:
        return self.keep_superseded
