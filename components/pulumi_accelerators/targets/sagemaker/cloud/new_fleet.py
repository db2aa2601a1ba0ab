"""Says in a preview that an endpoint moves to a new fleet, and how much quota the move needs."""

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.targets.sagemaker.cloud import choices
from pulumi_accelerators.targets.sagemaker.cloud.account import quota_name
from pulumi_accelerators.targets.sagemaker.cloud.capacity_check import instances_of_config
from pulumi_accelerators.targets.sagemaker.cloud.inputs import EndpointInputs, InUse
from pulumi_accelerators.targets.sagemaker.cloud.requests import InstanceRange


def _awaiting_config(_: Call) -> set[str]:
    """The URNs of the endpoints whose config has no name yet."""
    return set()


def note_unknown_config(call: Call) -> None:
    """Only a check sees that the config is a new one. In a diff, the old name stands in for it."""
    if "config" in call.unknown:
        call.shared(_awaiting_config).add(call.urn)


def _range(inputs: EndpointInputs, in_use: InUse | None) -> InstanceRange:
    now = choices.matching(choices.ranked(inputs), in_use) if in_use else []
    return choices.range_of(now[0]) if now else InstanceRange.of(inputs.instances, inputs.max_instances)


def _in_words(size: InstanceRange) -> str:
    return f"{size.low:,}-{size.high:,}" if size.varies else f"{size.high:,}"


def warn_of_new_fleet(call: Call, old: EndpointInputs, new: EndpointInputs, in_use: InUse | None) -> None:
    """For an update in place. A config holds the range of managed scaling, so a new range is a new config."""
    before, after = _range(old, in_use), _range(new, in_use)
    if old.config != new.config or call.urn in call.shared(_awaiting_config):
        cause = "it gets a new config"
    elif before != after and (before.varies or after.varies):
        cause = f"its range of instances changes from {_in_words(before)} to {_in_words(after)}"
    else:
        return
    # The new fleet starts with as many instances as the old one has, as far as its range allows.
    starts_with = max(before.high, after.low) if new.grow_only else after.clamp(before.high)
    config = instances_of_config(call, new)
    if in_use.reserved if in_use else config and config.reservation:
        limit = "its reservation"
    elif instance_type := in_use.instance_types[0] if in_use else config and config.type:
        limit = f'the quota "{quota_name(instance_type)}"'
    else:
        limit = "its instance type's quota for endpoint usage"
    _warn(call, cause, f"{limit} must allow up to {before.high + starts_with:,} instances")


def warn_of_other_hardware(call: Call, new: EndpointInputs, in_use: InUse, cause: str) -> None:
    """For a move among the endpoint's choices. Which of them it gets is known only during the update."""
    first = next(iter(choices.reachable(choices.ranked(new), in_use)), None)
    size = choices.range_of(first) if first else InstanceRange.of(new.instances, new.max_instances)
    what = choices.describe((first,)) if first else "its config's instance type"
    _warn(call, cause, f"it needs quota for up to {size.high:,} of {what}, beside the instances that it has")


def _warn(call: Call, cause: str, need: str) -> None:
    call.warn(
        f"the endpoint moves to a new fleet, because {cause}. It keeps its name and keeps serving. "
        f"Both fleets run during the move, so {need}"
    )
