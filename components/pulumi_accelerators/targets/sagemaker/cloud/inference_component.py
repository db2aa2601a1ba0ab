"""The lifecycle of inference components, each of which runs copies of one model on an endpoint."""

from collections.abc import Mapping, Sequence

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.provider.errors import BrokenError, CloudError
from pulumi_accelerators.provider.lifecycle import Live
from pulumi_accelerators.rollout.change import Change, Effect
from pulumi_accelerators.targets.sagemaker.cloud import copies, requests, tags
from pulumi_accelerators.targets.sagemaker.cloud.capacity import EndpointCapacity, partition_of
from pulumi_accelerators.targets.sagemaker.cloud.client import Aws, Kind, reason
from pulumi_accelerators.targets.sagemaker.cloud.in_use import choice_in_use
from pulumi_accelerators.targets.sagemaker.cloud.inputs import Carving, ComponentInputs, ComponentOutputs
from pulumi_accelerators.targets.sagemaker.cloud.instances import serving, variant_of
from pulumi_accelerators.targets.sagemaker.cloud.lifecycle import SageMakerLifecycle, locate
from pulumi_accelerators.targets.sagemaker.cloud.requests import Copies, Json, layout_of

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


def _on_choice_in_use(aws: Aws, inputs: ComponentInputs) -> ComponentInputs:
    """The inputs with the partition and the slots of the hardware that the endpoint runs on."""
    if not inputs.choices:
        return inputs
    choice = choice_in_use(aws, serving(aws, inputs.endpoint), inputs.choices)
    return inputs.model_copy(
        update=choice.model_dump(include={"partition", "slots"}) if choice else {"slots": {}}
    )


def _with_fallback(aws: Aws, inputs: ComponentInputs, outputs: ComponentOutputs) -> ComponentOutputs:
    component = aws.describe(Kind.COMPONENT, outputs.name) if inputs.choices else None
    endpoint = component and aws.describe(Kind.ENDPOINT, component["EndpointName"])
    if not (inputs.choices and component and endpoint and endpoint.get("ProductionVariants")):
        return outputs
    live = Carving(layout=layout_of(variant_of(endpoint)), partition=partition_of(component))
    planned = Carving(layout=inputs.choices[0].layout, partition=inputs.partition)
    return outputs.model_copy(update={"fallback": None if live == planned else live})


class ComponentLifecycle(SageMakerLifecycle[ComponentInputs, ComponentOutputs]):
    """An inference component: copies of one model on an endpoint. A new image or model rolls in place."""

    token = "accelerators:sagemaker:InferenceComponent"
    kind = Kind.COMPONENT
    inputs = ComponentInputs
    outputs = ComponentOutputs
    local_inputs = ("slots", "workload", "choices")
    timeout = 4 * 3600

    def bookkeeping_tags(self, call: Call, inputs: ComponentInputs) -> Mapping[str, str | None]:
        return {tags.REVISION: call.suffix, tags.PLANNED: "true" if inputs.slots else None}

    def review(
        self, call: Call, old: ComponentInputs, new: ComponentInputs, changes: Sequence[PropertyChange]
    ) -> Sequence[PropertyChange]:
        """On a fallback, the partition that counts is the one that the component has there."""
        found = super().review(call, old, new, changes)
        live = call.outputs.fallback if isinstance(call.outputs, ComponentOutputs) else None
        if live is None:
            return found
        allowed = [each.partition for each in new.choices or () if each.layout == live.layout]
        others = [change for change in found if change.path != ("partition",)]
        if live.partition in (allowed or [new.partition]):
            # State must follow the plan, since a refresh reports the planned partition.
            return others if len(others) == len(found) else [*others, PropertyChange(("partition",))]
        return [*others, PropertyChange(("partition",), replaces=True)]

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
        inputs = _on_choice_in_use(aws, inputs)
        capacity, wanted = EndpointCapacity(aws, inputs.endpoint, inputs.slots), Copies.of(inputs)
        # An autoscaled component starts with as many copies as the one that it replaces, because it takes
        # over that one's traffic.
        live = [copies.running(*locate(aws.call, id)) for id in aws.call.replaced_ids if wanted.varies]
        initial_copies = max(1, wanted.clamp(max(live, default=0)))
        with capacity.returned_on_failure(), capacity.held(inputs.partition, initial_copies) as endpoint:
            body = requests.component_body(inputs, variant_of(endpoint)["VariantName"], initial_copies)
            aws.send_with_role(
                "CreateInferenceComponent", body | {"InferenceComponentName": name, "Tags": initial_tags}
            )

    def converge(self, aws: Aws, described: Json, old: ComponentInputs | None, new: ComponentInputs) -> None:
        if new.choices:
            new, live = _on_choice_in_use(aws, new), partition_of(described)
            if old is None and new.slots and live != new.partition:
                raise BrokenError(f"an earlier run made it on {live}, and it now needs {new.partition}")
            new = new.model_copy(update={"partition": live})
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

    def update(
        self, call: Call, id: str, old: ComponentInputs | None, new: ComponentInputs
    ) -> ComponentOutputs:
        return _with_fallback(locate(call, id)[0], new, super().update(call, id, old, new))

    def read(
        self, call: Call, id: str, known: ComponentInputs | None
    ) -> Live[ComponentInputs, ComponentOutputs] | None:
        live = super().read(call, id, known)
        return live and Live(live.inputs, _with_fallback(locate(call, id)[0], live.inputs, live.outputs))

    def parse_inputs(self, aws: Aws, described: Json, known: ComponentInputs | None) -> Json:
        fields = _specification_inputs(described, known) | {"endpoint": described["EndpointName"]}
        live = copies.copies_of(aws, described)
        kept = known.model_dump() if known else {}
        if known and fields["partition"] in (each.partition for each in known.choices or ()):
            # The partition that it has on a fallback is no drift.
            fields["partition"] = known.partition
        if known and live == Copies.of(known):
            return kept | fields
        scaling = {"max_copies": live.high, "target_concurrency": live.concurrency}
        return kept | fields | {"copies": live.low} | (scaling if live.varies else {"max_copies": None})

    def delete(self, call: Call, id: str, inputs: ComponentInputs) -> None:
        aws, name = locate(call, id)
        copies.stop_autoscaling(aws, name)
        aws.remove(Kind.COMPONENT, name)
