"""The inputs of the `Plan` resource: a request as the program sends it, and the plan that is made from it."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat
from pydantic_core import to_jsonable_python

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.args import PurchaseArgs
from pulumi_accelerators.intent.errors import IntentError, Problem
from pulumi_accelerators.intent.model import Model, parse
from pulumi_accelerators.intent.supply import Runtime, Supply
from pulumi_accelerators.intent.workload import Workloads
from pulumi_accelerators.plan import format2
from pulumi_accelerators.plan.model import LiveSize, Plan
from pulumi_accelerators.plan.offer import Details
from pulumi_accelerators.plan.storage import load_plan
from pulumi_accelerators.planner.market import NoMarket
from pulumi_accelerators.planner.request import Adoption, Request
from pulumi_accelerators.planner.runtime_history import SeenRuntime
from pulumi_accelerators.provider.properties import Properties
from pulumi_accelerators.rollout.plan_diff import PlanState
from pulumi_accelerators.targets import registry
from pulumi_accelerators.targets.target import Purchasing

PLAN_TYPE = "accelerators:index:Plan"


class StatedWorkloads(Model):
    workloads: Workloads


class _FoundSize(BaseModel):
    """The size in an entry of `adopt`. Format 1 had only `count`."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    count: int
    max_count: int = 0
    running: int = 0

    def load(self) -> LiveSize:
        return LiveSize(self.count, max(self.max_count, self.count), max(self.running, self.count))


class _FoundPool(_FoundSize):
    offer: format2.Offer
    workloads: tuple[str, ...] = ()
    partitions: dict[str, str] = {}


def _dump_adoption(adoption: Adoption) -> dict[str, Any]:
    return {
        **vars(adoption.size),
        "offer": format2.Offer.model_validate(adoption.offer).as_json(),
        "workloads": sorted(adoption.workloads),
        "partitions": dict(adoption.partitions),
    }


class SharedBudget(Properties):
    """A budget that several components have in common."""

    fleet: str = Field(description="The name of the fleet that holds it.")
    usd: float = Field(description="USD an hour.")


class LimitedSaving(Properties):
    """What replan would save under max_moves."""

    moves: int = Field(description="How many workloads would move.")
    usd: FiniteFloat = Field(description="USD an hour.")


class SentRequest(Properties):
    """A request to the planner, as the program sends it to the plugin. None of it is secret."""

    target: str = Field(description="The target that the plan is for.")
    workloads: dict[str, dict[str, Any]] = Field({}, description="What each workload needs.")
    options: dict[str, Any] = Field({}, description="The component's arguments that offers depend on.")
    supply: dict[str, Any] | None = Field(None, description="Its zones, quota, reservations and fallbacks.")
    runtimes: dict[str, dict[str, Any]] | None = Field(
        None, description="What each image needs of a machine."
    )
    prices: dict[str, Any] = Field({}, description="The user's prices.")
    catalog: dict[str, dict[str, Any]] = Field({}, description="The rows of the user's catalog file.")
    models: dict[str, dict[str, Any]] | None = Field(None, description="The facts of models in local files.")
    max_hourly_cost: float | None = Field(None, description="The budget.")
    teams: dict[str, dict[str, float]] | None = Field(None, description="Each team, with its budget.")
    renamed_from: dict[str, str] | None = Field(None, description="By workload: its earlier name.")
    replan: str | None = Field(None, description="Any new value lets workloads move, once.")
    max_moves: int | None = Field(None, description="The most workloads that replan moves.")
    adopt: dict[str, dict[str, Any]] = Field({}, description="Running pools by id. Empty if one is gone.")
    retain_departed: bool = Field(False, description="An allocation keeps running after its workload moves.")
    shared_budget: SharedBudget | None = Field(None, description="The budget of the component's fleet.")

    @classmethod
    def of(cls, target: str, request: Request, shared_budget: SharedBudget | None = None) -> Self:
        return cls(
            target=target,
            workloads={name: workload.planning_fields() for name, workload in request.workloads.items()},
            options=dict(request.options),
            supply=request.supply.model_dump(mode="json", exclude_defaults=True) or None,
            runtimes=to_jsonable_python(request.runtimes, exclude_none=True) or None,
            prices=to_jsonable_python(request.catalog.own_prices),
            catalog=request.catalog.own_rows,
            models={source: dict(facts) for source, facts in request.models.items()} or None,
            max_hourly_cost=request.max_hourly_cost,
            teams={
                team: {} if usd is None else {"max_hourly_cost": usd}
                for team, usd in request.team_budgets.items()
            }
            or None,
            renamed_from={name: w.renamed_from for name, w in request.workloads.items() if w.renamed_from}
            or None,
            replan=request.replan,
            max_moves=request.max_moves,
            adopt={id: _dump_adoption(found) if found else {} for id, found in request.adopt.items()},
            retain_departed=request.retain_departed,
            shared_budget=shared_budget,
        )

    def request(self) -> Request:
        """The reverse of `of`."""
        former = {name: {"renamed_from": each} for name, each in (self.renamed_from or {}).items()}
        workloads = {name: fields | former.get(name, {}) for name, fields in self.workloads.items()}
        return Request(
            workloads=parse(StatedWorkloads, {"workloads": workloads}).workloads,
            catalog=Catalog(self.catalog, parse(PurchaseArgs, {"prices": self.prices}).prices),
            make_market=self._purchasing.market if self._purchasing else NoMarket,
            models=self.models or {},
            options=self.options,
            supply=parse(Supply, self.supply or {}, ("supply",)),
            runtimes={name: parse(Runtime, each) for name, each in (self.runtimes or {}).items()},
            max_hourly_cost=self.max_hourly_cost,
            team_budgets={team: each.get("max_hourly_cost") for team, each in (self.teams or {}).items()},
            replan=self.replan,
            max_moves=self.max_moves,
            adopt={id: self._adoption(found) if found else None for id, found in self.adopt.items()},
            retain_departed=self.retain_departed,
        )

    def found_sizes(self) -> dict[str, LiveSize]:
        """By the cloud's id: the size that each adopted pool really has."""
        return {
            id: parse(_FoundSize, found, ("adopt", id)).load() for id, found in self.adopt.items() if found
        }

    def _adoption(self, fields: Mapping[str, Any]) -> Adoption:
        found = parse(_FoundPool, fields, ("adopt",))
        return Adoption(found.offer.load(self._details), found.load(), found.workloads, found.partitions)

    @property
    def buys(self) -> bool:
        """False for a target whose plan only sizes its workloads."""
        return self._purchasing is not None

    @property
    def _purchasing(self) -> Purchasing | None:
        if self.target not in registry.NAMES:
            raise IntentError([Problem(("target",), f"{self.target!r} is not a target")])
        return registry.target(self.target).purchasing

    @property
    def _details(self) -> type[Details]:
        return self._purchasing.details if self._purchasing else Details


class PlanInputs(SentRequest):
    plan: dict[str, Any] | None = Field(None, description="Computed: the plan, in its stored format.")
    pools: dict[str, str] | None = Field(None, description="Computed: each pool in words.")
    hourly_cost: float | None = Field(None, description="Computed: USD at replicas. Absent if unknown.")
    owner: str | None = Field(
        None, description="Computed: tells this component from others, through renames."
    )
    saving: FiniteFloat | None = Field(None, description="Computed: USD an hour that replan would save.")
    limited_saving: LimitedSaving | None = Field(None, description="Computed: the same under max_moves.")
    saving_basis: str | None = Field(None, description="Computed: a digest of what the saving rests on.")
    settled: list[str] | None = Field(
        None, description="Computed: a digest of the inputs, and the warnings for as long as it holds."
    )
    seen_runtimes: dict[str, list[dict[str, Any]]] | None = Field(
        None, description="Computed: the runtime that each workload was given for its latest images."
    )

    def loaded_runtimes(self) -> dict[str, list[SeenRuntime]]:
        seen = self.seen_runtimes or {}
        return {name: [parse(SeenRuntime, one) for one in each] for name, each in seen.items()}

    def loaded_plan(self) -> Plan:
        if not self.plan:
            raise IntentError([Problem(("plan",), "is required")])
        return load_plan(self.plan, self._details)

    def state(self) -> PlanState:
        supply = self.supply or {}
        arguments: dict[str, object] = {
            **self.options,
            **{key: supply[key] for key in ("zones", "quota", "reservations") if key in supply},
            "per_workload": {name: tenant["key"] for name, tenant in supply.get("tenants", {}).items()},
            "replan": self.replan,
        }
        plan = self.loaded_plan()
        workloads = self.workloads | {
            name: self.workloads[name] | {"image": each[0].given}
            for name, each in self.loaded_runtimes().items()
            if each[0].given
        }
        of_parts = {name: workloads[part.workload] for name, part in plan.parts.items()}
        return PlanState(plan, workloads | of_parts, arguments)
