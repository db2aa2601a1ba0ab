"""The lifecycle of inference components, each of which runs copies of one model on an endpoint."""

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

_REQUIREMENTS = "ComputeResourceRequirements"


def _specification_inputs(component: Json, *known: ComponentInputs | None) -> Json:
    """Returns the inputs that correspond to a live component's specification.

    SageMaker may fill in an optional field. Such a field is reported as None if `known` inputs are given and
    none of them sets it.
    """
    specification = component.get("Specification", {})
    if _REQUIREMENTS not in specification:
        raise CloudError(
            f"{component['InferenceComponentName']} is an adapter, or has several specifications"
        )
    container, requirements = specification.get("Container", {}), specification[_REQUIREMENTS]
    container = {} if "ModelName" in specification else container
    optional = {
        "cpus": requirements.get("NumberOfCpuCoresRequired"),
        "startup_timeout": specification.get("StartupParameters", {}).get(
            "ContainerStartupHealthCheckTimeoutInSeconds"
        ),
    }
    known_inputs = [inputs for inputs in known if inputs]
    return {
        "partition": partition_of(component),
        "gpus": int(requirements.get("NumberOfAcceleratorDevicesRequired", 0)),
        "memory_mib": requirements["MinMemoryRequiredInMb"],
        "model": specification.get("ModelName"),
        "image": container.get("DeployedImage", {}).get("SpecifiedImage"),
        "model_data": container.get("ArtifactUrl"),
        "env": container.get("Environment", {}),
    } | {
        name: value if not known_inputs or any(getattr(inputs, name) for inputs in known_inputs) else None
        for name, value in optional.items()
    }


def _matches(component: Json, new: ComponentInputs, old: ComponentInputs | None = None) -> bool:
    return all(
        getattr(new, name) == value for name, value in _specification_inputs(component, new, old).items()
    )


def _updated_specification(component: Json, new: ComponentInputs) -> Json:
    """Builds an update's specification. It replaces the live one, so unmanaged fields are carried over."""
    live, wanted = component["Specification"], requests.specification(new)
    if live[_REQUIREMENTS].get("MaxMemoryRequiredInMb", 0) >= new.memory_mib:
        wanted[_REQUIREMENTS]["MaxMemoryRequiredInMb"] = live[_REQUIREMENTS]["MaxMemoryRequiredInMb"]
    if new.image and (metrics := live.get("Container", {}).get("ContainerMetricsConfig")):
        wanted["Container"]["ContainerMetricsConfig"] = metrics
    return {key: live[key] for key in ("DataCacheConfig", "SchedulingConfig") if key in live} | wanted


def _rolling_update(
    capacity: EndpointCapacity, name: str, old: ComponentInputs | None, new: ComponentInputs
) -> None:
    aws = capacity.aws

    def attempt() -> None:
        component = copies.serving(aws, name)
        if not _matches(component, new, old):
            count = copies.desired(component)
            body = {"InferenceComponentName": name, "Specification": _updated_specification(component, new)}
            with capacity.held(new.partition, requests.batch(count), updating=name):
                aws.send("UpdateInferenceComponent", body | requests.rolling_policy(count))

    aws.call.retry(attempt)
    # A component is InService after a rollback too, so only its specification shows that the update worked.
    if not _matches(component := copies.serving(aws, name), new):
        raise CloudError(
            f"SageMaker rolled back the update of inference component {name}: {reason(component)}"
        )


class ComponentLifecycle(SageMakerLifecycle[ComponentInputs, Revised]):
    """An inference component: copies of one model on an endpoint. A new image or model rolls in place."""

    token = "accelerators:sagemaker:InferenceComponent"
    kind = Kind.COMPONENT
    inputs = ComponentInputs
    outputs = Revised
    local_inputs = ("slots", "workload")
    timeout = 4 * 3600

    def bookkeeping_tags(self, call: Call, inputs: ComponentInputs) -> Mapping[str, str | None]:
        return {tags.REVISION: call.suffix, tags.PLANNED: "true" if inputs.slots else None}

    def disruptions(
        self, old: ComponentInputs, new: ComponentInputs | None, changes: Sequence[PropertyChange]
    ) -> Sequence[Change]:
        callers = f"callers of {old.workload or 'this inference component'}"
        affected = (old.workload,) if old.workload else ()
        if new is None:
            message = f"{callers} must leave endpoint {old.endpoint}: its component there is deleted"
            return [Change(Effect.DELETE, message, affected)]
        callers += f" on endpoint {old.endpoint}"
        if causes := " or ".join(change.field for change in changes if change.replaces):
            message = (
                f"{callers} must follow to a new component name, because SageMaker cannot change "
                f"{causes} in place"
            )
            return [Change(Effect.REPLACE, message, affected)]
        before, after = Copies.of(old).high, Copies.of(new).high
        if before and not after:
            return [Change(Effect.STOP, f"{callers} get errors, because copies becomes 0", affected)]
        if after < before and new.slots and not old.slots:
            message = f"{callers} are left with {after} of the {before} copies that it was adopted with"
            return [Change(Effect.STOP, message, affected)]
        return []

    def create(self, aws: Aws, name: str, inputs: ComponentInputs, initial_tags: list[Json]) -> None:
        capacity, wanted = EndpointCapacity(aws, inputs.endpoint, inputs.slots), Copies.of(inputs)
        # An autoscaled component starts with as many copies as the one that it replaces, because it takes
        # over that one's traffic.
        live = [copies.running(*locate(aws.call, id)) for id in aws.call.replaced_ids if wanted.varies]
        initial_copies = max(1, wanted.clamp(max(live, default=0)))
        with capacity.returned_on_failure(), capacity.held(inputs.partition, initial_copies) as endpoint:
            body = requests.component_body(inputs, variant_of(endpoint)["VariantName"], initial_copies)
            aws.send(
                "CreateInferenceComponent", body | {"InferenceComponentName": name, "Tags": initial_tags}
            )

    def converge(self, aws: Aws, described: Json, old: ComponentInputs | None, new: ComponentInputs) -> None:
        name, capacity, wanted = (
            described["InferenceComponentName"],
            EndpointCapacity(aws, new.endpoint, new.slots),
            Copies.of(new),
        )
        with capacity.returned_on_failure():
            # Scaling down comes before a rolling update and scaling up after it, since fewer copies take less
            # spare capacity and time to update.
            if copies.desired(described) > wanted.high:
                copies.set_copies(capacity, name, wanted)
                _rolling_update(capacity, name, old, new)
            else:
                _rolling_update(capacity, name, old, new)
                copies.set_copies(capacity, name, wanted)

    def parse_inputs(self, aws: Aws, described: Json, known: ComponentInputs | None) -> Json:
        fields = _specification_inputs(described, known) | {"endpoint": described["EndpointName"]}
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
