"""The resource that keeps a component's plan in the stack's state.

Its `Check` gets the previous inputs, plans from there, and returns the plan as one more input. So the plan
is known during preview, and shows in `--diff` and `--json`.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence

from pydantic_core import to_jsonable_python

from pulumi_accelerators import __version__
from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.intent.merging import Fields
from pulumi_accelerators.plan.describe import describe, some
from pulumi_accelerators.plan.model import Plan, total
from pulumi_accelerators.plan.renaming import rekeyed
from pulumi_accelerators.plan.storage import dump_plan
from pulumi_accelerators.planner.overlap import over_budget, peak_cost
from pulumi_accelerators.planner.planner import fresh_saving, limited_saving
from pulumi_accelerators.planner.renames import follow_renames, likely_renames, new_names
from pulumi_accelerators.planner.replanning import Saving
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.runtime_history import plan_with_runtimes
from pulumi_accelerators.provider.call import Call, mark_of
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.provider.lifecycle import Nothing, Record
from pulumi_accelerators.provider.settled import SETTLED
from pulumi_accelerators.provider.values import PropertyMap, has_unknown
from pulumi_accelerators.rollout.change import Change
from pulumi_accelerators.rollout.plan_diff import PlanDiff
from pulumi_accelerators.targets.models import with_hub_models
from pulumi_accelerators.targets.plan_inputs import PLAN_TYPE, LimitedSaving, PlanInputs, SentRequest

_NOT_NEEDS = ("replicas", "max_replicas", "load", "max_load", "team")


class _FleetCosts:
    """Adds up a fleet's plans as the engine checks them, since only the plugin sees a plan's predecessor."""

    def __init__(self, call: Call) -> None:
        self._costs: dict[str, dict[str, tuple[float | None, ...]]] = defaultdict(dict)
        self._warned: set[str] = set()

    def add(self, sent: SentRequest, deployed: Plan, plan: Plan) -> list[Problem]:
        """Returns a warning, once, if the fleet's budget has no room for its old and new machines."""
        assert sent.shared_budget is not None
        fleet, budget = sent.shared_budget.fleet, sent.shared_budget.usd
        own = self._costs[fleet][sent.target] = (
            deployed.ceiling_cost,
            plan.ceiling_cost,
            peak_cost(deployed, plan),
        )
        if sent.max_hourly_cost == budget and any(over_budget(budget, *own)):
            self._warned.add(fleet)
        before, after, peak = map(total, zip(*self._costs[fleet].values(), strict=True))
        found = [] if fleet in self._warned else list(over_budget(budget, before, after, peak))
        self._warned |= {fleet} if found else set()
        return found


class PlanLifecycle(Record[PlanInputs, Nothing]):
    """A component's plan. Components register it themselves."""

    token = PLAN_TYPE
    inputs = PlanInputs
    outputs = Nothing

    def complete(self, call: Call, old: PlanInputs | None, new: PlanInputs) -> PlanInputs:
        previous = old.loaded_plan() if old and old.plan else None
        request = with_hub_models(new.request(), previous)
        names = new_names(request, previous or Plan())
        request, previous = follow_renames(request, previous)
        runtimes = rekeyed(old.loaded_runtimes(), names) if old else {}
        request, outcome, seen = plan_with_runtimes(request, previous, runtimes)
        plan = dump_plan(outcome.plan)

        # Making a fresh plan is the slow part of a preview, and its answer changes only with these.
        sent = new.model_dump(mode="json", include=set(SentRequest.model_fields))
        basis = hashlib.sha256(json.dumps([__version__, sent, plan], sort_keys=True).encode()).hexdigest()[
            :16
        ]
        if old and old.saving_basis == basis:
            saving, limited = old.saving, old.limited_saving
        else:
            saving, limited = _savings(request, outcome.plan) if previous and new.buys else (None, None)

        hints = _rename_hints(rekeyed(old.workloads, names), new.workloads) if old else ()
        for warning in (*outcome.warnings, *hints):
            call.warn(str(warning))
        if new.shared_budget:
            for warning in call.shared(_FleetCosts).add(new, previous or Plan(), outcome.plan):
                call.warn(str(warning))
        if saving and not outcome.saving:
            call.warn(_savings_hint(saving, limited))
        computed = {
            "plan": plan,
            "pools": _in_words(outcome.plan),
            "hourly_cost": outcome.plan.hourly_cost,
            # The URN alone will not do: a component that was renamed keeps the owner of its former URN.
            "owner": (old and old.owner) or mark_of(call.urn + call.seed.hex())[:10],
            "saving": saving,
            "limited_saving": limited,
            "saving_basis": basis,
            "seen_runtimes": to_jsonable_python(seen, exclude_none=True) or None,
        }
        return new.model_copy(update=computed)

    def has_repeatable_check(self, news: PropertyMap) -> bool:
        # A fleet's budget is held against the plans of all its components as they are checked.
        return "sharedBudget" not in news and not has_unknown(news)

    def review(
        self, call: Call, old: PlanInputs, new: PlanInputs, changes: Sequence[PropertyChange]
    ) -> Sequence[PropertyChange]:
        # Hide the savings hint from the diff, and an adopted pool's live size, which we may have changed.
        hidden = ("saving", "limitedSaving", "savingBasis", "sharedBudget", SETTLED)
        real = [change for change in changes if change.path[0] not in hidden]
        # An image or an earlier name counts only if it changes the plan.
        real = [c for c in real if c.path[0] not in ("runtimes", "seenRuntimes", "renamedFrom")]
        real = [c for c in real if c.path[0] != "adopt" or c.path[2:3] in ((), ("workloads",))]
        if _only_upgraded(old, new):
            real = [change for change in real if change.path[0] not in ("plan", "supply")]
        if real and all(c.path[0] == "plan" for c in real) and old.plan and new.plan:
            # A format may have several spellings of one plan.
            real = [] if old.loaded_plan() == new.loaded_plan() else real
        # Show the `pools` summary in place of the whole plan.
        summary = [change for change in real if change.path[0] != "plan"]
        return summary or real

    def disruptions(
        self, old: PlanInputs, new: PlanInputs | None, changes: Sequence[PropertyChange]
    ) -> Sequence[Change]:
        return PlanDiff.of(old.state(), new.state()).changes() if old.plan and new and new.plan else ()


def _savings(request: Request, plan: Plan) -> tuple[float | None, LimitedSaving | None]:
    saving = fresh_saving(request, plan)
    if saving and request.max_moves is not None and (limited := limited_saving(request, plan)):
        return limited.possible, LimitedSaving(moves=limited.moves, usd=limited.usd)
    return saving, None


def _savings_hint(saving: float, limited: LimitedSaving | None) -> str:
    if limited is None:
        advice = "Set replan to a new value to move workloads, and max_moves to move only a few"
        return f"a fresh plan would save ${saving:,.2f} an hour. {advice}"
    advice = "Set replan to a new value to do so" if limited.moves else "Raise max_moves"
    return f"{Saving(limited.moves, limited.usd, saving)}. {advice}"


def _rename_hints(before: Mapping[str, Fields], after: Mapping[str, Fields]) -> Iterator[Problem]:
    def needs(workloads: Mapping[str, Fields], others: Container[str]) -> dict[str, str]:
        return {
            name: json.dumps({k: v for k, v in fields.items() if k not in _NOT_NEEDS}, sort_keys=True)
            for name, fields in workloads.items()
            if name not in others
        }

    for old, new in likely_renames(needs(before, after), needs(after, before)):
        message = (
            f"looks like {old} under a new name. If so, set its renamed_from to {old}, and nothing moves"
        )
        yield Problem(("workloads", new), message)


def _only_upgraded(old: PlanInputs, new: PlanInputs) -> bool:
    """A new format is no change, and nor is what an earlier release left unsaid of the same arguments.

    The engine saves the new inputs all the same.
    """
    was, now = old.plan or {}, new.plan or {}
    is_upgrade = was.get("format") != now.get("format") or (old.supply is None and new.supply is not None)
    no_new_argument = (new.supply or {}).keys() <= {"region", "zone", "disk_type", "builds"}
    return is_upgrade and no_new_argument and was.get("revision") == now.get("revision")


def _in_words(plan: Plan) -> dict[str, str]:
    words = {}
    for id, residents in plan.residents().items():
        pool = plan.pools[id]
        count = f"{pool.count} to {pool.max_count}" if pool.max_count > pool.count else pool.count
        words[id] = f"{count} of {describe(pool.offer)}: {some(list(residents)) or 'superseded'}"
    return words
