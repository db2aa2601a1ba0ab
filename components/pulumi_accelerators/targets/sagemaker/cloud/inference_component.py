"""Inference components: the copies of one model on an endpoint."""

from collections.abc import Mapping, Sequence

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.provider.errors import CloudError
from pulumi_accelerators.rollout.change import Change, Effect
from pulumi_accelerators.targets.sagemaker.cloud import copies, requests, tags
from pulumi_accelerators.targets.sagemaker.cloud.capacity import EndpointCapacity, partition_of
from pulumi_accelerators.targets.sagemaker.cloud.client import Aws, Kind, reason
from pulumi_accelerators.targets.sagemaker.cloud.inputs import ComponentInputs, Revised
from pulumi_accelerators.targets.sagemaker.cloud.instances import variant_of
from pulumi_accelerators.targets.sagemaker.cloud.lifecycle import SageMakerLifecycle, locate
from pulumi_accelerators.targets.sagemaker.cloud.requests import Copies, Json

_NEEDS = "ComputeResourceRequirements"


def _specified(component: Json, *known: ComponentInputs | None) -> Json:
    """The inputs behind a specification. SageMaker may fill in what was left out, and that is not ours."""
    specification = component.get("Specification", {})
    if _NEEDS not in specification:
        raise CloudError(
            f"{component['InferenceComponentName']} is an adapter, or has several specifications"
        )
    container, needs = specification.get("Container", {}), specification[_NEEDS]
    container = {} if "ModelName" in specification else container
    optional = {
        "cpus": needs.get("NumberOfCpuCoresRequired"),
        "startup_timeout": specification.get("StartupParameters", {}).get(
            "ContainerStartupHealthCheckTimeoutInSeconds"
        ),
    }
    stated = [inputs for inputs in known if inputs]
    return {
        "partition": partition_of(component),
        "gpus": int(needs.get("NumberOfAcceleratorDevicesRequired", 0)),
        "memory_mib": needs["MinMemoryRequiredInMb"],
        "model": specification.get("ModelName"),
        "image": container.get("DeployedImage", {}).get("SpecifiedImage"),
        "model_data": container.get("ArtifactUrl"),
        "env": container.get("Environment", {}),
    } | {
        name: value if not stated or any(getattr(inputs, name) for inputs in stated) else None
        for name, value in optional.items()
    }


def _runs(component: Json, new: ComponentInputs, old: ComponentInputs | None = None) -> bool:
    return all(getattr(new, name) == value for name, value in _specified(component, new, old).items())


def _respecified(component: Json, new: ComponentInputs) -> Json:
    """An update replaces the whole specification, so what we have no input for is sent back as it is."""
    live, wanted = component["Specification"], requests.specification(new)
    if live[_NEEDS].get("MaxMemoryRequiredInMb", 0) >= new.memory_mib:
        wanted[_NEEDS]["MaxMemoryRequiredInMb"] = live[_NEEDS]["MaxMemoryRequiredInMb"]
    if new.image and (metrics := live.get("Container", {}).get("ContainerMetricsConfig")):
        wanted["Container"]["ContainerMetricsConfig"] = metrics
    return {key: live[key] for key in ("DataCacheConfig", "SchedulingConfig") if key in live} | wanted


def _roll(room: EndpointCapacity, name: str, old: ComponentInputs | None, new: ComponentInputs) -> None:
    aws = room.aws

    def attempt() -> None:
        component = copies.serving(aws, name)
        if not _runs(component, new, old):
            count = copies.desired(component)
            body = {"InferenceComponentName": name, "Specification": _respecified(component, new)}
            with room.held(new.partition, requests.batch(count), updating=name):
                aws.send("UpdateInferenceComponent", body | requests.rolling_policy(count))

    aws.call.retry(attempt)
    # After a rollback the component is InService too.
    if not _runs(component := copies.serving(aws, name), new):
        raise CloudError(
            f"SageMaker rolled back the update of inference component {name}: {reason(component)}"
        )


class ComponentLifecycle(SageMakerLifecycle[ComponentInputs, Revised]):
    """An inference component: copies of one model on an endpoint. A new image or model rolls in place."""

    token = "accelerators:sagemaker:InferenceComponent"
    kind = Kind.COMPONENT
    inputs = ComponentInputs
    outputs = Revised
    guidance = ("slots", "workload")
    timeout = 4 * 3600

    def records(self, call: Call, inputs: ComponentInputs) -> Mapping[str, str | None]:
        return {tags.REVISION: call.suffix, tags.PLANNED: "true" if inputs.slots else None}

    def disruptions(
        self, old: ComponentInputs, new: ComponentInputs | None, changes: Sequence[PropertyChange]
    ) -> Sequence[Change]:
        callers = f"callers of {old.workload or 'this inference component'}"
        hit = (old.workload,) if old.workload else ()
        if new is None:
            said = f"{callers} must leave endpoint {old.endpoint}: its component there is deleted"
            return [Change(Effect.DELETE, said, hit)]
        callers += f" on endpoint {old.endpoint}"
        if causes := " or ".join(change.field for change in changes if change.replaces):
            said = (
                f"{callers} must follow to a new component name, because SageMaker cannot change "
                f"{causes} in place"
            )
            return [Change(Effect.REPLACE, said, hit)]
        before, after = Copies.of(old).high, Copies.of(new).high
        if before and not after:
            return [Change(Effect.STOP, f"{callers} get errors, because copies becomes 0", hit)]
        if after < before and new.slots and not old.slots:
            said = f"{callers} are left with {after} of the {before} copies that it was adopted with"
            return [Change(Effect.STOP, said, hit)]
        return []

    def create(self, aws: Aws, name: str, inputs: ComponentInputs, tagged: list[Json]) -> None:
        room, wanted = EndpointCapacity(aws, inputs.endpoint, inputs.slots), Copies.of(inputs)
        # An autoscaled component starts with the copies of the one that it replaces, whose callers it must
        # take.
        live = [copies.running(*locate(aws.call, id)) for id in aws.call.replaced_ids if wanted.varies]
        first = max(1, wanted.clamp(max(live, default=0)))
        with room.returned_on_failure(), room.held(inputs.partition, first) as endpoint:
            body = requests.component_body(inputs, variant_of(endpoint)["VariantName"], first)
            aws.send("CreateInferenceComponent", body | {"InferenceComponentName": name, "Tags": tagged})

    def converge(self, aws: Aws, described: Json, old: ComponentInputs | None, new: ComponentInputs) -> None:
        name, room, wanted = (
            described["InferenceComponentName"],
            EndpointCapacity(aws, new.endpoint, new.slots),
            Copies.of(new),
        )
        with room.returned_on_failure():
            # The fewer copies there are during a roll, the less room and time it takes.
            if copies.desired(described) > wanted.high:
                copies.set_copies(room, name, wanted)
                _roll(room, name, old, new)
            else:
                _roll(room, name, old, new)
                copies.set_copies(room, name, wanted)

    def interpret(self, aws: Aws, described: Json, known: ComponentInputs | None) -> Json:
        fields = _specified(described, known) | {"endpoint": described["EndpointName"]}
        live = copies.copies_of(aws, described)
        kept = known.model_dump() if known else {}
        if known and live == Copies.of(known):
            return kept | fields
        scaling = {"max_copies": live.high, "target_concurrency": live.concurrency}
        return kept | fields | {"copies": live.low} | (scaling if live.varies else {"max_copies": None})

    def delete(self, call: Call, id: str, inputs: ComponentInputs) -> None:
        aws, name = locate(call, id)
        copies.stop_autoscaling(aws, name)
        aws.remove(Kind.COMPONENT, name)
