"""The lifecycle shared by SageMaker's objects, which all have a region, a name and bookkeeping tags."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC
from typing import ClassVar, TypeVar

from pulumi_accelerators.intent.errors import refuse
from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.provider.errors import BrokenError, CloudError
from pulumi_accelerators.provider.lifecycle import Lifecycle, Live
from pulumi_accelerators.targets.sagemaker.args import ID
from pulumi_accelerators.targets.sagemaker.cloud import tags
from pulumi_accelerators.targets.sagemaker.cloud.client import (
    Aws,
    DeniedError,
    Kind,
    NotFoundError,
    default_region,
    reason,
)
from pulumi_accelerators.targets.sagemaker.cloud.inputs import Named, Network, Regional, Revised
from pulumi_accelerators.targets.sagemaker.cloud.requests import Json, tag_list
from pulumi_accelerators.targets.sagemaker.locations import in_other_regions

In = TypeVar("In", bound=Regional)
Out = TypeVar("Out", bound=Named)

NAME_LIMIT = 63


def locate(call: Call, id: str) -> tuple[Aws, str]:
    match = ID.fullmatch(id.strip())
    if not match:
        raise CloudError(f"{id!r} is not a SageMaker id. Write REGION/NAME, as in us-east-1/chat, or an ARN")
    return Aws(call, match[1] or match[2] or default_region(call)), match[3]


def network_of(described: Json) -> Network | None:
    vpc = described.get("VpcConfig")
    return Network(subnets=vpc["Subnets"], security_groups=vpc["SecurityGroupIds"]) if vpc else None


def is_planned(call: Call) -> bool:
    """Whether the resource is a child of `SageMakerEndpoints`, which gives warnings of its own."""
    return ":SageMakerEndpoints$" in call.urn


def _refuse_other_regions(call: Call, old: Regional | None, new: Regional) -> None:
    """A value that is deployed already is let through. Under mocks, the SDK's region is not known."""
    values = {field: value for field in ("image", "kms_key") if (value := getattr(new, field, None))}
    if values and (new.region or call.config.aws_region or not call.offline):
        region = new.region or default_region(call)
        if old and old.region == region:
            values = {field: value for field, value in values.items() if value != getattr(old, field)}
        refuse(in_other_regions(region, **values))


class SageMakerLifecycle(Lifecycle[In, Out]):
    kind: ClassVar[Kind]
    local_inputs: ClassVar[tuple[str, ...]] = ()
    """The inputs that guide the provider and that SageMaker does not store. The diff ignores them."""

    @abstractmethod
    def create(self, aws: Aws, name: str, inputs: In, initial_tags: list[Json]) -> None:
        """Sends the create request exactly once."""

    @abstractmethod
    def converge(self, aws: Aws, described: Json, old: In | None, new: In) -> None:
        """Makes the object match `new` in everything except its tags."""

    @abstractmethod
    def parse_inputs(self, aws: Aws, described: Json, known: In | None) -> Json:
        """Converts a Describe response to inputs, except for the region and the tags."""

    def bookkeeping_tags(self, call: Call, inputs: In) -> Mapping[str, str | None]:
        """Returns the tags that this package keeps on the object after an update. None removes a tag."""
        return {}

    def creation_tags(self, call: Call, inputs: In) -> list[Json]:
        own = {key: value for key, value in self.bookkeeping_tags(call, inputs).items() if value}
        return tag_list(inputs.tags | own | {tags.OWNER: call.mark, tags.UNFINISHED: call.mark})

    def name_prefix(self, call: Call) -> str:
        return call.cloud_name(NAME_LIMIT).removesuffix(call.suffix)

    def name(self, call: Call, inputs: In) -> str:
        return self.name_prefix(call) + call.suffix

    def check(self, call: Call, inputs: In) -> None:
        # `complete` is not called while an input is unknown.
        if call.unknown and "region" not in call.unknown:
            _refuse_other_regions(call, None, inputs)

    def complete(self, call: Call, old: In | None, new: In) -> In:
        _refuse_other_regions(call, old, new)
        return new.model_copy(update={"region": new.region or default_region(call)})

    def review(
        self, call: Call, old: In, new: In, changes: Sequence[PropertyChange]
    ) -> Sequence[PropertyChange]:
        # The default region is filled in only once all inputs are known.
        ignored = self.local_inputs if new.region else (*self.local_inputs, "region")
        effective = [change for change in changes if change.path[0] not in ignored]
        if not call.importing:
            return effective
        if later := sorted({change.path[0] for change in effective if not change.replaces}):
            call.warn(f"imported as it is. The next `pulumi up` changes its {', '.join(later)}")
        return [change for change in effective if change.replaces]

    def unfinished(self, call: Call, inputs: In) -> Sequence[str]:
        aws = Aws(call, inputs.region or default_region(call))
        found = []
        for summary in aws.listed(self.kind, NameContains=self.name_prefix(call)):
            # An object with a similar name, whose tags the caller may not read, is someone else's.
            with suppress(DeniedError):
                if aws.tags(summary[self.kind.field("Arn")]).get(tags.UNFINISHED) == call.mark:
                    found.append(f"{aws.region}/{summary[self.kind.field('Name')]}")
        return found

    def start(self, call: Call, inputs: In) -> str:
        aws, name = Aws(call, inputs.region or default_region(call)), self.name(call, inputs)
        self.create(aws, name, inputs, self.creation_tags(call, inputs))
        return f"{aws.region}/{name}"

    def update(self, call: Call, id: str, old: In | None, new: In) -> Out:
        aws, name = locate(call, id)
        try:
            described = aws.expect(self.kind, name)
        except NotFoundError:
            raise BrokenError(f"{self.kind} {name} no longer exists") from None
        self.converge(aws, described, old, new)
        arn = described[self.kind.field("Arn")]
        live = aws.tags(arn)
        # Only tags from the old inputs are removed, so those that others added, such as a cost tool's, stay.
        wanted = dict.fromkeys(old.tags if old else ()) | new.tags | dict(self.bookkeeping_tags(call, new))
        wanted |= {tags.OWNER: call.mark}
        aws.retag(arn, {key: value for key, value in wanted.items() if live.get(key) != value})
        # The unfinished flag is cleared last, because a run that is killed after this can no longer find the
        # object.
        if tags.UNFINISHED in live:
            aws.retag(arn, {tags.UNFINISHED: None})
        return self._outputs(described, wanted)

    def read(self, call: Call, id: str, known: In | None) -> Live[In, Out] | None:
        aws, name = locate(call, id)
        described = aws.describe(self.kind, name)
        if described is None:
            return None
        if described.get(self.kind.field("Status")) == "Failed":
            call.warn(f"{self.kind} {name} has failed: {reason(described)}. Run `pulumi up --replace URN`")
        live = aws.tags(described[self.kind.field("Arn")])
        owned = {key: value for key, value in tags.user_tags(live).items() if not known or key in known.tags}
        fields = self.parse_inputs(aws, described, known) | {"region": aws.region, "tags": owned}
        return Live(self.inputs.model_validate(fields), self._outputs(described, live))

    def delete(self, call: Call, id: str, inputs: In) -> None:
        aws, name = locate(call, id)
        aws.remove(self.kind, name)

    def _outputs(self, described: Json, own: Mapping[str, str | None]) -> Out:
        fields = {"name": described[self.kind.field("Name")], "arn": described[self.kind.field("Arn")]}
        fields["created_at"] = described["CreationTime"].astimezone(UTC).isoformat()
        fields["owner"] = own.get(tags.OWNER) or ""
        if issubclass(self.outputs, Revised):
            fields["revision"] = own.get(tags.REVISION) or ""
        return self.outputs.model_validate(fields)
