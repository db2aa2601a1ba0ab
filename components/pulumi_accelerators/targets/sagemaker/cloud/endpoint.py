"""The lifecycle of endpoints, which hold the instances that inference components run on."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.provider.errors import BrokenError, CloudError
from pulumi_accelerators.provider.lifecycle import Live
from pulumi_accelerators.rollout.change import Change, Effect
from pulumi_accelerators.rollout.plan_diff import shrink
from pulumi_accelerators.targets.sagemaker.cloud import choices, instances, tags
from pulumi_accelerators.targets.sagemaker.cloud.capacity_check import check_capacity
from pulumi_accelerators.targets.sagemaker.cloud.client import (
    Aws,
    Kind,
    NotFoundError,
    default_region,
)
from pulumi_accelerators.targets.sagemaker.cloud.config_copies import (
    config_of,
    config_with,
    content,
    original,
)
from pulumi_accelerators.targets.sagemaker.cloud.fallback_review import replacement_for_fallback, reviewed
from pulumi_accelerators.targets.sagemaker.cloud.in_use import (
    choice_in_use,
    choices_of,
    last_known,
    on_fallback,
    recorded_in_use,
)
from pulumi_accelerators.targets.sagemaker.cloud.inputs import EndpointInputs, EndpointOutputs, InUse
from pulumi_accelerators.targets.sagemaker.cloud.lifecycle import SageMakerLifecycle, locate
from pulumi_accelerators.targets.sagemaker.cloud.new_endpoint import NewEndpoint, retry_until_role_propagates
from pulumi_accelerators.targets.sagemaker.cloud.new_fleet import note_unknown_config
from pulumi_accelerators.targets.sagemaker.cloud.requests import (
    InstanceRange,
    Json,
    config_for_endpoint,
    layout_of,
)
from pulumi_accelerators.targets.sagemaker.cloud.running_endpoint import RunningEndpoint
from pulumi_accelerators.targets.sagemaker.cloud.shortages import NoChoiceLeftError, shortages_of
from pulumi_accelerators.targets.sagemaker.planning.layouts import canonical, in_words


def _warn_of_shortages(call: Call, name: str, inputs: EndpointInputs, in_use: InUse) -> None:
    shortages, before = shortages_of(call, name), last_known(call)
    tried = f"\nSageMaker could not provide:\n{shortages}" if shortages else ""
    if in_use.fallback and (tried or in_use.fallback != (before and before.fallback)):
        call.warn(f"endpoint {name} {choices.fallback_notice(inputs, in_use)}.{tried}")
    elif tried:
        call.warn(f"endpoint {name} runs on its first choice, without all of its instance pools.{tried}")


class EndpointLifecycle(SageMakerLifecycle[EndpointInputs, EndpointOutputs]):
    """An endpoint for inference components. Every update sends its layout in the order that it has."""

    token = "accelerators:sagemaker:Endpoint"
    kind = Kind.ENDPOINT
    inputs = EndpointInputs
    outputs = EndpointOutputs
    local_inputs = ("growOnly",)
    timeout = 2 * 3600

    def check(self, call: Call, inputs: EndpointInputs) -> None:
        note_unknown_config(call)
        if call.unknown:  # Then `complete` is not called.
            check_capacity(call, None, inputs)

    def complete(self, call: Call, old: EndpointInputs | None, new: EndpointInputs) -> EndpointInputs:
        check_capacity(call, old, new := super().complete(call, old, new))
        return new

    def bookkeeping_tags(self, call: Call, inputs: EndpointInputs) -> Mapping[str, str | None]:
        return {tags.REVISION: call.suffix, tags.BORROWED_FROM: None, tags.IMPROVES_ON: None}

    def review(
        self, call: Call, old: EndpointInputs, new: EndpointInputs, changes: Sequence[PropertyChange]
    ) -> Sequence[PropertyChange]:
        return reviewed(call, old, new, last_known(call), super().review(call, old, new, changes))

    def disruptions(
        self, old: EndpointInputs, new: EndpointInputs | None, changes: Sequence[PropertyChange]
    ) -> Sequence[Change]:
        which = f"the endpoint with {in_words(old.layout)} in {old.region}"
        if new is None:
            return [Change(Effect.DELETE, f"{which} is deleted, and its callers must leave it")]
        if replacement := replacement_for_fallback(old, changes):
            return [replacement]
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

    def start(self, call: Call, inputs: EndpointInputs) -> str:
        """An endpoint that replaces one on a fallback is made only if a better choice can be had.

        That takes waiting here, since the result decides which of the two endpoints this resource is.
        """
        aws = Aws(call, inputs.region or default_region(call))
        replaced = [name for there, name in (locate(call, id) for id in call.replaced_ids) if there == aws]
        if not (replaced and on_fallback(aws, replaced[0], inputs)):
            return super().start(call, inputs)
        name = self.name(call, inputs)
        try:
            NewEndpoint.of(aws, name, inputs, self.creation_tags(call, inputs), replaced[0]).wait()
        except NoChoiceLeftError:
            call.warn(f"endpoint {replaced[0]} stays on its fallback:\n{shortages_of(call, name)}")
            return f"{aws.region}/{replaced[0]}"
        return f"{aws.region}/{name}"

    def update(self, call: Call, id: str, old: EndpointInputs | None, new: EndpointInputs) -> EndpointOutputs:
        aws, name = locate(call, id)
        if old is None and new.choices:
            improves_on = None
            # An interrupted run may have deleted a failed endpoint, and not yet created the next.
            with suppress(NotFoundError):
                improves_on = aws.tags(aws.expect(Kind.ENDPOINT, name)["EndpointArn"]).get(tags.IMPROVES_ON)
            try:
                NewEndpoint.of(aws, name, new, self.creation_tags(call, new), improves_on).wait()
            except NoChoiceLeftError as error:
                kept = f"\nEndpoint {improves_on} still serves, and the next `pulumi up` keeps it."
                raise BrokenError(f"{error}{kept if improves_on else ''}") from None
        outputs = super().update(call, id, old, new)
        if in_use := recorded_in_use(aws, name, new):
            _warn_of_shortages(call, name, new, in_use)
        return outputs.model_copy(update={"in_use": in_use})

    def create(self, aws: Aws, name: str, inputs: EndpointInputs, initial_tags: list[Json]) -> None:
        if inputs.choices:
            NewEndpoint.of(aws, name, inputs, initial_tags).send()
            return
        base, instance_range = (
            config_of(aws, inputs),
            InstanceRange.of(inputs.instances, inputs.max_instances),
        )
        config = config_with(
            aws, name, base, config_for_endpoint(content(base), instance_range, instances=instance_range.low)
        )
        body = {"EndpointName": name, "EndpointConfigName": config, "Tags": initial_tags}
        instances.send_with_config(aws, "CreateEndpoint", body)

    def converge(self, aws: Aws, described: Json, old: EndpointInputs | None, new: EndpointInputs) -> None:
        name = described["EndpointName"]
        if old is None and not new.choices:
            initial_tags = self.creation_tags(aws.call, new)
            retry_until_role_propagates(aws, name, lambda: self.create(aws, name, new, initial_tags))
        try:
            self._converge(aws, name, old, new)
        except instances.FailedEndpointError as error:
            raise BrokenError(error.cause) from None

    def _converge(self, aws: Aws, name: str, old: EndpointInputs | None, new: EndpointInputs) -> None:
        running = instances.variant_of(instances.serving(aws, name))
        if canonical(layout_of(running)) not in (new.layout, *(each.layout for each in new.choices or ())):
            raise BrokenError(
                f"endpoint {name} came up with {in_words(layout_of(running))}, and not {in_words(new.layout)}"
            )
        config_of(aws, new)
        if new.choices or last_known(aws.call):
            RunningEndpoint(aws, name, new, choices_of(aws, new)).converge(old)
            return
        instance_range = InstanceRange.of(new.instances, new.max_instances)
        if new.grow_only:
            instance_range = instances.without_shrinking(instance_range, running)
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
        fields: Json = {"config": original(aws, config), "layout": layout_of(variant), **counts}
        if known is None:
            return fields
        ranked = choices.ranked(known)
        taken = choice_in_use(aws, described, ranked) if ranked else None
        if taken and taken != ranked[0]:
            # A fallback is no drift, but a change of its size is.
            size = {"instances": instance_range.low, "max_instances": instance_range.high}
            live = taken if instance_range == choices.range_of(taken) else taken.model_copy(update=size)
            fields |= known.model_dump(include={"layout", *counts})
            fields["choices"] = [live if each == taken else each for each in known.choices or ()]
        return known.model_dump(include={"grow_only", "choices", "replan"}) | fields

    def read(
        self, call: Call, id: str, known: EndpointInputs | None
    ) -> Live[EndpointInputs, EndpointOutputs] | None:
        live = super().read(call, id, known)
        if not live:
            return None
        # The name comes from the description and not from the id, because an ARN may have it in lower case.
        aws, name = locate(call, id)[0], live.outputs.name
        if known:
            return Live(
                live.inputs, live.outputs.model_copy(update={"in_use": recorded_in_use(aws, name, known)})
            )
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
