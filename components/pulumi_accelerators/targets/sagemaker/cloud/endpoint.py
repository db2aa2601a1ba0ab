"""The lifecycle of endpoints, which hold the instances that inference components run on."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.provider.errors import BrokenError, CloudError
from pulumi_accelerators.provider.lifecycle import Live
from pulumi_accelerators.rollout.change import Change, Effect
from pulumi_accelerators.rollout.plan_diff import shrink
from pulumi_accelerators.targets.sagemaker.cloud import instances, tags
from pulumi_accelerators.targets.sagemaker.cloud.client import (
    SECONDS_FOR_A_NEW_ROLE,
    Aws,
    ExistsError,
    Kind,
    blames_the_role,
    reason,
)
from pulumi_accelerators.targets.sagemaker.cloud.config_copies import config_with, content, original
from pulumi_accelerators.targets.sagemaker.cloud.inputs import EndpointInputs, EndpointOutputs
from pulumi_accelerators.targets.sagemaker.cloud.lifecycle import SageMakerLifecycle, locate
from pulumi_accelerators.targets.sagemaker.cloud.requests import (
    InstanceRange,
    Json,
    config_for_endpoint,
    layout_of,
    managed_size,
)
from pulumi_accelerators.targets.sagemaker.planning.layouts import canonical, in_words


def _config_of(aws: Aws, inputs: EndpointInputs) -> Json:
    config = aws.expect(Kind.CONFIG, inputs.config)
    layout = canonical(layout_of(config["ProductionVariants"][0]))
    if layout != inputs.layout:
        raise CloudError(
            f"layout is {in_words(inputs.layout)}, but config {inputs.config} has {in_words(layout)}. "
            "Give the endpoint its config's layout"
        )
    return config


class EndpointLifecycle(SageMakerLifecycle[EndpointInputs, EndpointOutputs]):
    """An endpoint for inference components. Every update sends its layout in the order that it has."""

    token = "accelerators:sagemaker:Endpoint"
    kind = Kind.ENDPOINT
    inputs = EndpointInputs
    outputs = EndpointOutputs
    local_inputs = ("growOnly",)
    timeout = 2 * 3600

    def bookkeeping_tags(self, call: Call, inputs: EndpointInputs) -> Mapping[str, str | None]:
        return {tags.REVISION: call.suffix, tags.BORROWED_FROM: None}

    def disruptions(
        self, old: EndpointInputs, new: EndpointInputs | None, changes: Sequence[PropertyChange]
    ) -> Sequence[Change]:
        which = f"the endpoint with {in_words(old.layout)} in {old.region}"
        if new is None:
            return [Change(Effect.DELETE, f"{which} is deleted, and its callers must leave it")]
        causes = {
            "layout": f"layout becomes {in_words(new.layout)}",
            "region": f"region becomes {new.region}",
        }
        if found := " and ".join(causes[change.field] for change in changes if change.replaces):
            return [
                Change(
                    Effect.REPLACE,
                    f"{which} is replaced because {found}. Callers must follow to the new name",
                )
            ]
        # The `Trim` resource reports a planned endpoint's scale-down, but it does not know the instance count
        # at which an endpoint was adopted.
        before, after = (max(each.instances, each.max_instances or 0) for each in (old, new))
        return [shrink(None, old.instances, before, after)] if after < before and not old.grow_only else []

    def create(self, aws: Aws, name: str, inputs: EndpointInputs, initial_tags: list[Json]) -> None:
        base, instance_range = (
            _config_of(aws, inputs),
            InstanceRange.of(inputs.instances, inputs.max_instances),
        )
        config = config_with(
            aws, name, base, config_for_endpoint(content(base), instance_range, instances=instance_range.low)
        )
        body = {"EndpointName": name, "EndpointConfigName": config, "Tags": initial_tags}
        instances.send_with_config(aws, "CreateEndpoint", body)

    def converge(self, aws: Aws, described: Json, old: EndpointInputs | None, new: EndpointInputs) -> None:
        name = described["EndpointName"]
        if old is None:
            self._retry_until_role_propagates(aws, name, new)
        try:
            self._converge(aws, name, new)
        except instances.FailedEndpointError as error:
            raise BrokenError(error.cause) from None

    def _retry_until_role_propagates(self, aws: Aws, name: str, inputs: EndpointInputs) -> None:
        """Recreates the endpoint while it fails because its IAM role has not propagated yet.

        SageMaker accepts a create request with a role that it cannot assume yet, and the endpoint fails
        later.
        """
        for seconds in SECONDS_FOR_A_NEW_ROLE:
            endpoint = aws.settled(Kind.ENDPOINT, name)
            if not (
                endpoint and endpoint["EndpointStatus"] == "Failed" and blames_the_role(reason(endpoint))
            ):
                return
            aws.call.pause(seconds, "waiting for the role to reach SageMaker")
            aws.remove(Kind.ENDPOINT, name)
            with suppress(ExistsError):
                aws.call.retry(lambda: self.create(aws, name, inputs, self.creation_tags(aws.call, inputs)))
            aws.expect(Kind.ENDPOINT, name)

    def _converge(self, aws: Aws, name: str, new: EndpointInputs) -> None:
        running = instances.variant_of(instances.serving(aws, name))
        if canonical(layout_of(running)) != new.layout:
            raise BrokenError(
                f"endpoint {name} came up with {in_words(layout_of(running))}, and not {in_words(new.layout)}"
            )
        _config_of(aws, new)
        instance_range = InstanceRange.of(new.instances, new.max_instances)
        if new.grow_only:
            high = max(instance_range.high, instances.size_of(running).high)
            # Under managed scaling the minimum may be lowered, since that removes no instance that is in use.
            instance_range = InstanceRange(
                instance_range.low if instance_range.varies or managed_size(running) else high, high
            )
        instances.reshape(aws, name, instance_range, new.config)

    def parse_inputs(self, aws: Aws, described: Json, known: EndpointInputs | None) -> Json:
        config = described["EndpointConfigName"]
        # An endpoint that is being created, or has failed, does not describe its variant.
        source = described if described.get("ProductionVariants") else aws.describe(Kind.CONFIG, config)
        if source is None:
            return (known.model_dump() if known else {}) | {"config": config}
        variant = instances.variant_of(source)
        instance_range = instances.size_of(variant)
        counts = {
            "instances": instance_range.low,
            "max_instances": instance_range.high if instance_range.varies else None,
        }
        if known and instance_range == InstanceRange.of(known.instances, known.max_instances):
            counts = {"instances": known.instances, "max_instances": known.max_instances}
        grow_only = bool(known and known.grow_only)
        return {
            "config": original(aws, config),
            "layout": layout_of(variant),
            "grow_only": grow_only,
            **counts,
        }

    def read(
        self, call: Call, id: str, known: EndpointInputs | None
    ) -> Live[EndpointInputs, EndpointOutputs] | None:
        live = super().read(call, id, known)
        if known or not live:
            return live
        # The name comes from the description and not from the id, because an ARN may have it in lower case.
        aws, name = locate(call, id)[0], live.outputs.name
        component_names = sorted(
            one["InferenceComponentName"] for one in aws.listed(Kind.COMPONENT, EndpointNameEquals=name)
        )
        variants = (aws.describe(Kind.ENDPOINT, name) or {}).get("ProductionVariants", ())
        found = {
            "components": tuple(component_names),
            "instances_at_import": sum(variant.get("CurrentInstanceCount", 0) for variant in variants),
        }
        return Live(live.inputs, live.outputs.model_copy(update=found))

    def delete(self, call: Call, id: str, inputs: EndpointInputs) -> None:
        aws, name = locate(call, id)
        if aws.describe(Kind.ENDPOINT, name) and (remaining := instances.quiet_components(aws, name)):
            names = ", ".join(sorted(summary["InferenceComponentName"] for summary in remaining))
            raise CloudError(f"endpoint {name} still hosts components. Delete them first: {names}")
        aws.remove(Kind.ENDPOINT, name)
        instances.delete_unused_configs(aws, name)
