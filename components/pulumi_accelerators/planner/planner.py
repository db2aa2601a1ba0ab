"""Offers, workloads and what is deployed give a plan."""

from dataclasses import dataclass

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.planner.offer import Market
from pulumi_accelerators.planner.plan import Plan, Request


@dataclass(frozen=True)
class Outcome:
    plan: Plan
    warnings: tuple[Problem, ...]
    lower_bound: float | None
    """Proven for a fresh plan. None for a plan made from a previous one, or with an unknown cost."""
