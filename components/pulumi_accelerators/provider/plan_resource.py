"""The resource that keeps a component's plan in the stack's state.

Its `Check` gets the previous inputs, plans from there, and returns the plan as one more input. So the plan
is known during preview, and shows in `--diff` and `--json`.
"""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pydantic import Field

from pulumi_accelerators import __version__
from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.errors import refuse
from pulumi_accelerators.intent.model import parse
from pulumi_accelerators.planner.describe import describe
from pulumi_accelerators.planner.offer import Market
from pulumi_accelerators.planner.plan import Plan, Request, dump_plan, load_plan
from pulumi_accelerators.planner.planner import fresh_saving, make_plan
from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.provider.lifecycle import Nothing, Record
from pulumi_accelerators.provider.properties import Properties
from pulumi_accelerators.provider.resource import Resource

Markets = Callable[[str, Mapping[str, Any], Catalog], Market]
"""A target's name, its planning arguments and the catalog give its market."""


class Intent(Properties):
    """What the program sends. None of it is secret."""

    target: str = Field(description="The target that the plan is for.")
    workloads: dict[str, dict[str, Any]] = Field({}, description="What each workload needs.")
    options: dict[str, Any] = Field({}, description="The component's arguments that offers depend on.")
    prices: dict[str, float] = Field({}, description="The user's prices.")
    catalog: dict[str, dict[str, Any]] = Field({}, description="The rows of the user's catalog file.")
    max_hourly_cost: float | None = Field(None, description="The budget.")
    replan: str | None = Field(None, description="Any new value lets workloads move, once.")
    adopt: dict[str, dict[str, Any]] = Field({}, description="Running pools by id. Empty if one is gone.")
    keep_superseded: bool = Field(False, description="Pools that their workloads have left are kept.")


class PlanInputs(Intent):
    plan: dict[str, Any] | None = Field(None, description="Computed: the plan, in its stored format.")
    pools: dict[str, str] | None = Field(None, description="Computed: each pool in words.")
    hourly_cost: float | None = Field(None, description="Computed: USD at replicas. Absent if unknown.")
    owner: str | None = Field(
        None, description="Computed: tells this component from others, through renames."
    )
    saving: float | None = Field(None, description="Computed: USD an hour that replan would save.")
    saving_basis: str | None = Field(None, description="Computed: a digest of what the saving rests on.")


class PlanLifecycle(Record[PlanInputs, Nothing]):
    """A component's plan. Components register it themselves."""

    token = "accelerators:index:Plan"
    inputs = PlanInputs
    outputs = Nothing

    def __init__(self, markets: Markets) -> None:
        self.markets = markets

    def complete(self, call: Call, old: PlanInputs | None, new: PlanInputs) -> PlanInputs:
        catalog = Catalog(new.catalog, new.prices)
        refuse(catalog.price_problems())
        market = self.markets(new.target, new.options, catalog)
        stated = {name: getattr(new, name) for name in Request.model_fields}
        request = parse(Request, stated | {"adopt": {id: pool or None for id, pool in new.adopt.items()}})
        previous = load_plan(old.plan) if old and old.plan else None
        outcome = make_plan(request, market, catalog, previous)
        plan = dump_plan(outcome.plan)

        # Planning afresh is the slow part of a preview, and its answer changes only with these.
        intent = new.model_dump(mode="json", include=set(Intent.model_fields))
        rests_on = json.dumps([__version__, intent, plan], sort_keys=True)
        basis = hashlib.sha256(rests_on.encode()).hexdigest()[:16]
        if old and old.saving_basis == basis:
            saving = old.saving
        else:
            saving = fresh_saving(request, market, catalog, outcome.plan) if previous else None

        for warning in outcome.warnings:
            call.warn(str(warning))
        kept = any(pool.superseded for pool in outcome.plan.pools.values())
        if old and new.keep_superseded and not (old.keep_superseded or kept):
            call.warn(
                "keep_superseded holds only what workloads leave from now on. If an update that failed has "
                "already moved one, revert that edit and run `pulumi up` first"
            )
        if saving:
            call.warn(
                f"a fresh plan would save ${saving:,.2f} an hour. Set replan to a new value to move workloads"
            )
        computed = {
            "plan": plan,
            "pools": _in_words(outcome.plan),
            "hourly_cost": outcome.plan.hourly_cost,
            "owner": (old and old.owner) or call.mark[:10],
            "saving": saving,
            "saving_basis": basis,
        }
        return new.model_copy(update=computed)

    def review(
        self, call: Call, old: PlanInputs, new: PlanInputs, changes: Sequence[PropertyChange]
    ) -> Sequence[PropertyChange]:
        # Advice is no change. `pools` says in a line what `plan` says in a screen.
        real = [change for change in changes if change.path[0] not in ("saving", "savingBasis")]
        # Nor is what was seen of an adopted pool, which our own last update may have resized.
        real = [c for c in real if c.path[0] != "adopt" or c.path[2:3] in ((), ("workloads",))]
        return [change for change in real if change.path[0] != "plan"] or real


def _in_words(plan: Plan) -> dict[str, str]:
    words = {}
    for id, names in plan.residents().items():
        pool = plan.pools[id]
        count = f"{pool.count} to {pool.max_count}" if pool.max_count > pool.count else pool.count
        users = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
        words[id] = f"{count} of {describe(pool.offer)}: {users or 'superseded'}"
    return words


class PlanResource(Resource):
    lifecycle = PlanLifecycle
