"""An endpoint's choices of hardware: the order in which they are tried, and when it must leave one.

Nothing here calls SageMaker, so previews and updates decide by the same rules.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import TypeVar

from pulumi_accelerators.targets.sagemaker.cloud.inputs import Choice, EndpointInputs, Hardware, InUse
from pulumi_accelerators.targets.sagemaker.cloud.requests import InstanceRange
from pulumi_accelerators.targets.sagemaker.planning.layouts import in_words

H = TypeVar("H", bound=Hardware)

Attempt = tuple[Choice, ...]
"""The choices that one request asks for. Several are SageMaker's instance pools, in order of priority."""

_MAX_INSTANCE_POOLS = 5


class Move(Enum):
    """Why an update takes a running endpoint off the instances that it has."""

    LEAVE = auto()
    """It runs on something that is no longer among its choices."""
    GO_BACK = auto()
    """It runs on a fallback, and `replan` has a new value."""
    CHANGE_POOLS = auto()
    """It scales by itself, and the instance types that it may scale out on have changed."""


def ranked(inputs: EndpointInputs) -> tuple[Choice, ...]:
    """The endpoint's choices. The size of the first is that of the endpoint's own inputs."""
    if not inputs.choices:
        return ()
    size = {"instances": inputs.instances, "max_instances": inputs.max_instances or inputs.instances}
    return (inputs.choices[0].model_copy(update=size), *inputs.choices[1:])


def range_of(choice: Choice) -> InstanceRange:
    return InstanceRange.of(choice.instances, choice.max_instances)


def _share_a_variant(one: Choice, other: Choice) -> bool:
    """SageMaker refuses instance pools beside a layout, and does not say whether they go with a reservation.

    A variant has one instance count for all its pools. A type that holds fewer copies would be too small at
    that count, and one that holds more would cost more than the budget was held against. It has one AMI too.
    """
    is_plain = not (one.layout or other.layout or one.reserved or other.reserved)
    return one == other or (is_plain and (one.slots, one.ami) == (other.slots, other.ami))


def pooled(choices: Sequence[Choice], first: Choice) -> Attempt:
    later = choices[choices.index(first) :]
    return tuple(each for each in later if _share_a_variant(first, each))[:_MAX_INSTANCE_POOLS]


def attempts(choices: Sequence[Choice]) -> list[Attempt]:
    """Each choice with its instance pools, and then alone, since a quota error does not name its pool."""
    return list(dict.fromkeys(each for choice in choices for each in (pooled(choices, choice), (choice,))))


def types_of(attempt: Attempt) -> tuple[str, ...]:
    return tuple(choice.instance_type for choice in attempt)


def matching(choices: Sequence[H], in_use: InUse) -> list[H]:
    """The choices that the endpoint's config names, in the config's order."""
    alike = {
        c.instance_type: c for c in choices if (c.layout, c.reserved) == (in_use.layout, in_use.reserved)
    }
    return [alike[name] for name in in_use.instance_types if name in alike]


def still_allowed(choices: Sequence[Choice], in_use: InUse) -> Attempt:
    """Those of `matching` that can still share one variant."""
    found = matching(choices, in_use)
    return tuple(each for each in found if _share_a_variant(found[0], each))


def reachable(choices: Sequence[Choice], in_use: InUse) -> list[Choice]:
    """The choices that an update can reach. It changes neither a layout nor a component's partition."""
    now = matching(choices, in_use)
    return [
        c for c in choices if c.layout == in_use.layout and (not now or c.partitions == now[0].partitions)
    ]


def runs(in_use: InUse, attempt: Attempt) -> bool:
    return types_of(attempt) == in_use.instance_types and bool(matching(attempt, in_use))


def better_than(options: Sequence[Choice], in_use: InUse) -> list[Attempt]:
    """The attempts that start with an earlier choice than the fallback in use."""
    taken = [each for each in matching(options, in_use) if each.instance_type == in_use.fallback]
    earlier = options[: options.index(taken[0])] if taken else options
    return [attempt for attempt in attempts(options) if attempt[0] in earlier]


def _scale_out_types(inputs: EndpointInputs, in_use: InUse) -> set[str]:
    """The types that the endpoint should be able to add by itself. Empty if it has a fixed size."""
    choices = ranked(inputs)
    if now := matching(choices, in_use):
        return set(types_of(pooled(choices, now[0]))) if range_of(now[0]).varies else set()
    varies = InstanceRange.of(inputs.instances, inputs.max_instances).varies
    return {in_use.instance_types[0]} if varies else set()


def move(old: EndpointInputs | None, new: EndpointInputs, in_use: InUse) -> Move | None:
    allowed = set(types_of(still_allowed(ranked(new), in_use)))
    if in_use.fallback and not in_use.instances.keys() <= allowed:
        return Move.LEAVE
    if old and in_use.fallback and new.replan not in (None, old.replan):
        return Move.GO_BACK
    wanted, has = _scale_out_types(new, in_use), set(in_use.instance_types)
    # An endpoint that quota kept from some of its pools is not redeployed for that at every update.
    is_edited = old and wanted != _scale_out_types(old, in_use)
    if wanted and wanted != has and (is_edited or not has <= allowed):
        return Move.CHANGE_POOLS
    return None


def needs_new_endpoint(why: Move | None, new: EndpointInputs, in_use: InUse) -> bool:
    if why is Move.LEAVE:
        return not reachable(new.choices, in_use) if new.choices else in_use.layout != new.layout
    return why is Move.GO_BACK and ranked(new)[0] not in reachable(ranked(new), in_use)


def words_for(instance_types: Sequence[str], layout: Sequence[str], reserved: bool) -> str:
    carved = f" with {in_words(layout)}" if layout else ""
    return f"{'reserved ' if reserved else ''}{' or '.join(instance_types)}{carved}"


def describe(attempt: Attempt) -> str:
    return words_for(types_of(attempt), attempt[0].layout, attempt[0].reserved)


def _saving(first: Choice, now: Sequence[Choice], in_use: InUse) -> str:
    prices = [each.price for each in (first, *now) if each.price is not None]
    if not now or len(prices) <= len(now):
        return "an unknown amount, since a price is missing"
    counts = [in_use.instances[each.instance_type] for each in now]
    if first.slots == now[0].slots and any(counts):
        planned, when = sum(counts), ""
    elif first.instances:
        # Instances that hold other numbers of copies can be compared only at a size that the plan has.
        planned, counts, when = first.instances, _spread(now[0].instances, counts), ""
    else:
        planned, counts, when = first.max_instances, _spread(now[0].max_instances, counts), " at max_replicas"
    saving = sum(count * price for count, price in zip(counts, prices[1:], strict=True)) - planned * prices[0]
    return f"${saving:,.2f} an hour{when}" if saving >= 0.005 else "nothing"


def _spread(instances: int, live: Sequence[int]) -> list[int]:
    """Divides instances among the instance pools as SageMaker would, which releases the last pool first."""
    kept = [min(count, max(instances - sum(live[:index]), 0)) for index, count in enumerate(live)]
    return [kept[0] + instances - sum(kept), *kept[1:]]


def fallback_notice(inputs: EndpointInputs, in_use: InUse) -> str:
    """Says which fallback the endpoint runs on, and what its first choice would save."""
    choices, running = ranked(inputs), words_for(list(in_use.instances), in_use.layout, in_use.reserved)
    now = [each for each in matching(choices, in_use) if each.instance_type in in_use.instances]
    return (
        f"runs on a fallback, {running}. Going back to {describe(choices[:1])} would save "
        f"{_saving(choices[0], now, in_use)}. Set replan to a new value to go back"
    )
