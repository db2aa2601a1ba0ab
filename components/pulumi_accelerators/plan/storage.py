"""Writes a plan in the newest format, and reads one of any format that has been released."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from pulumi_accelerators.intent.errors import IntentError, Problem, refuse
from pulumi_accelerators.plan import format2
from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.plan.offer import Details

FORMAT = 2


def dump_plan(plan: Plan) -> dict[str, Any]:
    return {"format": FORMAT, **format2.Plan.model_validate(plan).as_json()}


def load_plan(data: Mapping[str, Any], details: type[Details]) -> Plan:
    """`details` is the model in which the plan's target keeps what only it knows about a shape."""
    found = data.get("format", 1)
    if isinstance(found, int | float) and found > FORMAT:
        message = (
            f"the stack's plan has format {found:g}, and this release reads up to {FORMAT}. "
            "Upgrade pulumi-accelerators"
        )
        raise IntentError([Problem((), message)])
    try:
        if found == FORMAT:
            stored = format2.Plan.model_validate({key: data[key] for key in data if key != "format"})
        else:
            from pulumi_accelerators.plan import format1

            stored = format1.Plan.model_validate(data).migrated(details)
        plan = stored.load(details)
    except ValidationError as error:
        first = error.errors()[0]
        raise IntentError(
            [Problem(("plan", *first["loc"]), f"the stored plan is damaged: {first['msg']}")]
        ) from None
    refuse(_missing_slots(plan))
    return plan


def _missing_slots(plan: Plan) -> Iterator[Problem]:
    slots = {(id, slot.partition) for id, pool in plan.pools.items() for slot in pool.offer.shape.slots}
    for name, allocation in plan.allocations():
        if (allocation.pool, allocation.partition) not in slots:
            yield Problem(("plan", "placements", name), "is on a slot that the plan lacks")
