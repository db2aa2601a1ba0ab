"""The last step of a rollout, which takes away the instances that the plan no longer needs."""

from collections.abc import Collection, Iterable, Sequence

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.provider.lifecycle import Nothing, Record
from pulumi_accelerators.targets.sagemaker.cloud import copies, instances, tags
from pulumi_accelerators.targets.sagemaker.cloud.capacity import EndpointCapacity
from pulumi_accelerators.targets.sagemaker.cloud.client import Aws, Kind
from pulumi_accelerators.targets.sagemaker.cloud.inputs import Home, TrimInputs, Trimmed
from pulumi_accelerators.targets.sagemaker.cloud.requests import Copies, InstanceRange, Json


def _park(room: EndpointCapacity, name: str) -> None:
    """Pulumi deletes what has left the program only after every other step, this one included."""
    component = room.aws.settled(Kind.COMPONENT, name)
    if not component or component["InferenceComponentStatus"] != "InService":
        return
    arn = component["InferenceComponentArn"]
    if tags.PARKED not in room.aws.tags(arn):
        had = copies.copies_of(room.aws, component)
        room.aws.retag(arn, {tags.PARKED: f"{had.low}/{had.high}/{had.concurrency}"})
    copies.set_copies(room, name, Copies(0, 0))


def _unpark(room: EndpointCapacity, summary: Json) -> None:
    """After a failed `up` and a revert, Pulumi sees no change in a component that was parked."""
    arn = summary["InferenceComponentArn"]
    if parked := room.aws.tags(arn).get(tags.PARKED):
        low, high, concurrency = parked.split("/")
        copies.set_copies(
            room, summary["InferenceComponentName"], Copies(int(low), int(high), float(concurrency))
        )
        room.aws.retag(arn, {tags.PARKED: None})


def _components(inputs: TrimInputs) -> set[str]:
    return {name for endpoint in inputs.endpoints.values() for name in endpoint.components}


def _trim(aws: Aws, planned: Trimmed, former: Collection[str]) -> None:
    room, departing = EndpointCapacity(aws, planned.name, planned.slots), []
    for summary in instances.quiet_components(aws, planned.name):
        name = summary["InferenceComponentName"]
        if name in planned.components:
            _unpark(room, summary)
        elif name in former or tags.PLANNED in aws.tags(summary["InferenceComponentArn"]):
            departing.append(name)

    size = InstanceRange.of(planned.instances, planned.max_instances)
    if (needed := room.instances_needed(without=departing)) > size.high:
        aws.call.warn(
            f"endpoint {planned.name} keeps {needed} instances, for copies that the plan does not have"
        )
        size = InstanceRange(size.low if size.varies else needed, needed)
    endpoint = instances.serving(aws, planned.name)
    # Fewer instances may mean any of them, and room is counted by the plan's slots and not the old ones.
    if size.high < instances.size_of(instances.variant_of(endpoint)).high:
        for name in departing:
            _park(room, name)
    instances.reshape(aws, planned.name, size)
    if tags.BORROWED_FROM in aws.tags(endpoint["EndpointArn"]):
        aws.retag(endpoint["EndpointArn"], {tags.BORROWED_FROM: None})


def _clear_up_after(aws: Aws, components: Iterable[str]) -> None:
    """A refresh forgets a component that was deleted outside, but its alarm goes on billing."""
    for name in components:
        if aws.describe(Kind.COMPONENT, name) is None:
            copies.stop_autoscaling(aws, name)


def _cause(old: Home, new: Home) -> str:
    before, after = old.model_dump(exclude={"pool"}), new.model_dump()
    causes = [
        f"its {field.replace('_', ' ')} changes from {value or 'none'} to {after[field] or 'none'}"
        for field, value in before.items()
        if value != after[field]
    ]
    return ", and ".join(causes) or "the plan moves it"


class TrimLifecycle(Record[TrimInputs, Nothing]):
    """Lowers each endpoint to its planned size, once all else is in service. SageMakerEndpoints adds it."""

    token = "accelerators:sagemaker:Trim"
    inputs = TrimInputs
    outputs = Nothing
    timeout = 4 * 3600

    def disruptions(
        self, old: TrimInputs, new: TrimInputs | None, changes: Sequence[PropertyChange]
    ) -> Sequence[str]:
        """A move is a create and a delete to Pulumi, so only this resource sees both ends of it."""
        return [
            f"callers of {workload} must follow from endpoint {old.endpoints[before.pool].name} to another, "
            f"because {_cause(before, new.homes[workload])}"
            for workload, before in old.homes.items()
            if new and new.homes.get(workload, before).pool != before.pool
        ]

    def update(self, call: Call, id: str, old: TrimInputs | None, new: TrimInputs) -> Nothing:
        before = {endpoint.name: endpoint.components for endpoint in old.endpoints.values()} if old else {}
        for planned in new.endpoints.values():
            former = before.get(planned.name, ())
            # An endpoint that has only been imported so far is left exactly as it is.
            if any(planned.revisions) or set(former) - set(planned.components):
                _trim(Aws(call, new.region), planned, former)
        if old:
            _clear_up_after(Aws(call, old.region), sorted(_components(old) - _components(new)))
        return Nothing()

    def delete(self, call: Call, id: str, inputs: TrimInputs) -> None:
        _clear_up_after(Aws(call, inputs.region), sorted(_components(inputs)))
