"""What a preview does and says about an endpoint that has fallbacks, or runs on one."""

from collections.abc import Sequence

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.rollout.change import Change, Effect
from pulumi_accelerators.targets.sagemaker.cloud import choices
from pulumi_accelerators.targets.sagemaker.cloud.choices import Move
from pulumi_accelerators.targets.sagemaker.cloud.inputs import EndpointInputs, InUse
from pulumi_accelerators.targets.sagemaker.cloud.new_fleet import warn_of_new_fleet, warn_of_other_hardware

_CAUSES = {
    Move.LEAVE: "the fallback that it runs on is no longer among its choices",
    Move.GO_BACK: "replan takes it back from its fallback, if a better choice can be had",
    Move.CHANGE_POOLS: "the instance types that it may scale out on change",
}
_FIELDS = {Move.LEAVE: "choices", Move.GO_BACK: "replan", Move.CHANGE_POOLS: "choices"}


def _without_prices(inputs: EndpointInputs) -> list[object]:
    return [choice.model_dump(exclude={"price"}) for choice in inputs.choices or ()]


def reviewed(
    call: Call,
    old: EndpointInputs,
    new: EndpointInputs,
    in_use: InUse | None,
    changes: Sequence[PropertyChange],
) -> Sequence[PropertyChange]:
    """`in_use` is what state holds, and is None until the endpoint has been updated with choices."""
    # Prices serve only the notice below, and an endpoint with no `replan` stays where it is.
    ignored = {"choices": _without_prices(old) == _without_prices(new), "replan": new.replan is None}
    found = [change for change in changes if not ignored.get(change.path[0])]
    if in_use is None and new.choices and not old.choices:
        own = new.choices[0]
        in_use = InUse(instance_types=(own.instance_type,), layout=own.layout, reserved=own.reserved)
    if any(change.replaces for change in found):
        return found

    why = choices.move(old, new, in_use) if in_use else None
    if in_use is None or why is None:
        if not call.importing:
            warn_of_new_fleet(call, old, new, in_use)
        if in_use and in_use.fallback and new.replan is not None:
            call.warn(f"the endpoint {choices.fallback_notice(new, in_use)}")
        return found
    replaces = choices.needs_new_endpoint(why, new, in_use)
    if not replaces:
        warn_of_other_hardware(call, new, in_use, _CAUSES[why])
    others = [change for change in found if change.path != (_FIELDS[why],)]
    return [*others, PropertyChange((_FIELDS[why],), replaces=replaces)]


def replacement_for_fallback(old: EndpointInputs, changes: Sequence[PropertyChange]) -> Change | None:
    forcing = {change.path[0] for change in changes if change.replaces}
    for why in (Move.LEAVE, Move.GO_BACK):
        if _FIELDS[why] in forcing:
            said = f"the endpoint in {old.region} is replaced because {_CAUSES[why]}"
            return Change(Effect.REPLACE, f"{said}. Callers must follow to the new name")
    return None
