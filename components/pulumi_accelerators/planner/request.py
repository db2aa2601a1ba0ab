"""Everything that a plan is made from, apart from the previous plan."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

from pydantic import JsonValue

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.errors import IntentError, Problem, refuse
from pulumi_accelerators.intent.supply import Runtime, Supply
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.plan.limit import Limit
from pulumi_accelerators.plan.model import LiveSize
from pulumi_accelerators.plan.offer import Offer
from pulumi_accelerators.plan.sizing import Part
from pulumi_accelerators.planner.demand import Demand
from pulumi_accelerators.planner.market import Market, MarketFactory
from pulumi_accelerators.planner.runtimes import tenant_key

if TYPE_CHECKING:
    from pulumi_accelerators.planner.rater import Rater
    from pulumi_accelerators.planner.ratings import Ratings


@dataclass(frozen=True)
class Adoption:
    """A running pool, and the workloads that are to be planned on it."""

    offer: Offer
    size: LiveSize
    workloads: tuple[str, ...]
    partitions: Mapping[str, str] = field(default_factory=dict)
    """By workload: the partition that it already runs on."""


@dataclass(frozen=True, kw_only=True)
class Request:
    workloads: Mapping[str, Workload]
    catalog: Catalog
    make_market: MarketFactory
    options: Mapping[str, JsonValue] = field(default_factory=dict)
    """The component's arguments that offers depend on."""
    supply: Supply = field(default_factory=Supply.model_construct)
    runtimes: Mapping[str, Runtime] = field(default_factory=dict)
    """By workload. Only those that need the same share a pool."""
    ignores_quota: bool = False
    """True to find out what the quota costs."""
    ended_reservations: tuple[str, ...] = ()
    """Those that deployed pools are on, and that are no longer declared. Such a pool cannot grow."""
    models: Mapping[str, Mapping[str, JsonValue]] = field(default_factory=dict)
    """By `ServedModel.source`: the facts of the workloads' models."""
    chosen: Mapping[str, "Ratings"] = field(default_factory=dict)
    """By sized workload whose hardware has been chosen."""
    parts: Mapping[str, Part] = field(default_factory=dict)
    """Those of `workloads` that are parts of a split one."""
    former_names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """As in a plan. `planner.renames` works them out."""
    max_hourly_cost: float | None = None
    team_budgets: Mapping[str, float | None] = field(default_factory=dict)
    """By team that the intent lists."""
    replan: str | None = None
    max_moves: int | None = None
    adopt: Mapping[str, Adoption | None] = field(default_factory=dict)
    """By the cloud's id. None for a pool that does not exist, or no longer does."""
    retain_departed: bool = False
    """Whether an allocation keeps running after its workload has moved to another pool."""
    _raters: dict[str, "Rater"] = field(default_factory=dict, repr=False, compare=False)
    """By digest. Copies of a request share it, and so do workloads that differ only in their load."""

    @cached_property
    def market(self) -> Market:
        return self.make_market(self.options, self.catalog, self.supply)

    @cached_property
    def options_digest(self) -> str:
        return hashlib.sha256(json.dumps(self.options, sort_keys=True).encode()).hexdigest()[:10]

    @cached_property
    def demands(self) -> dict[str, Demand]:
        keys: dict[str, str | None] = {name: tenant.key for name, tenant in self.supply.tenants.items()}
        for name in self.workloads:
            if runtime := self.runtimes.get(self.parts[name].workload if name in self.parts else name):
                keys[name] = tenant_key(keys.get(name), runtime.needs)
        ratings = self._ratings if any(each.is_sized for each in self.workloads.values()) else {}
        return {name: Demand.of(w, keys.get(name), ratings.get(name)) for name, w in self.workloads.items()}

    @property
    def _ratings(self) -> dict[str, "Ratings"]:
        from pulumi_accelerators.planner.rater import Rater, rating_digest
        from pulumi_accelerators.planner.ratings import Ratings

        found, problems = dict(self.chosen), list[Problem]()
        for name, workload in self.workloads.items():
            if not workload.is_sized or name in found:
                continue
            facts = self.models[workload.model.source] if workload.model else None
            try:
                if (digest := rating_digest(workload, facts)) not in self._raters:
                    self._raters[digest] = Rater(workload, facts, self.catalog)
                found[name] = Ratings(self._raters[digest])
            except IntentError as error:
                problems += [problem.under("workloads", name) for problem in error.problems]
        refuse(problems)
        return found

    def with_chosen(self, chosen: Mapping[str, "Ratings"]) -> Self:
        if chosen == self.chosen:
            return self
        copy = replace(self, chosen=chosen)
        vars(copy)["market"] = self.market
        return copy

    def with_workloads(self, workloads: Mapping[str, Workload]) -> Self:
        copy = replace(self, workloads=workloads)
        vars(copy)["market"] = self.market
        return copy

    def as_stated(self, names: Iterable[str]) -> list[Workload]:
        """The workloads as a market takes them, which knows nothing of models and measurements."""
        found: list[Workload] = []
        seen = set()
        for name in names:
            workload, demand = self.workloads[name], self.demands[name]
            if demand.ratings is None:
                found.append(workload)
            elif (key := (demand.need, demand.ratings.rater)) not in seen:
                seen.add(key)
                found += demand.ratings.as_stated(workload)
        return found

    @cached_property
    def limits(self) -> Sequence[Limit]:
        declared = [limit for limit in self.market.limits if limit.is_reservation or not self.ignores_quota]
        return [*declared, *(Limit(key=key, most=0, is_reservation=True) for key in self.ended_reservations)]

    def zones(self, tenant: str | None) -> tuple[str, ...]:
        """The zones that a tenant's pools may span. Empty where the component has its one zone."""
        return self._own_zones.get(tenant) or self.supply.zones

    @cached_property
    def _own_zones(self) -> dict[str | None, tuple[str, ...]]:
        return {tenant.key: tenant.zones for tenant in self.supply.tenants.values()}

    def may_spread(self, workload: str) -> bool:
        """Whether the workload may go into a chain, where a limit keeps it from one pool."""
        ratings = self.demands[workload].ratings
        # One Pod spec must suit every pool of a chain, so a sized workload's hardware is chosen first.
        return self.allows_chain(workload) and (ratings is None or ratings.chosen is not None)

    def allows_chain(self, workload: str) -> bool:
        return self.demands[workload].need.has_other_terms and self.market.may_spread(
            self.workloads[workload]
        )
