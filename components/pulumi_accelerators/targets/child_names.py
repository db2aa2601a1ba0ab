"""Keeps the names of children apart, where two components would give the same name.

A child is named after its component and a stem of its own, with a hyphen between them, and a URN holds only
the types of its parents. So `ml` with the workload `eu-chat` asks for the same URNs as `ml-eu` with `chat`.
The component that has the name in the stack's state keeps it, and otherwise the first to ask. The other puts
its owner id after its name. A `ChildName` in state records that, so that it lasts when the clash has gone.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import pulumi

from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.provider import sdk
from pulumi_accelerators.provider.properties import stored
from pulumi_accelerators.targets.plan_inputs import PLAN_TYPE, PlanInputs
from pulumi_accelerators.targets.stack_state import stack_state

CHILD_NAME_TYPE = "accelerators:index:ChildName"

Stems = Callable[[Plan], Collection[str]]


class ChildNames:
    """Names one component's children. It is made first, since the new plan overwrites the old one."""

    def __init__(self, component: pulumi.Resource, stems: Stems, *, may_clash: bool) -> None:
        self._shared, self._may_clash = stack_state(), may_clash
        self._component, self._stems = component, stems
        self._urn = sdk.wait_for(component.urn) or ""
        *start, self._name = self._urn.split("::", 3)
        self._type = "::".join(start)
        self._records = [name for name, _ in self._in_state(CHILD_NAME_TYPE)]

    def claim(self, plan: Plan, owner: str) -> dict[str, str]:
        """By stem: the name of the child, or what the names of the children start with."""
        records = self._records
        holders, names = self._holders(owner, records), {}
        for stem in self._stems(plan):
            usual = f"{self._name}-{stem}"
            is_free = not _is_recorded(records, owner, stem) and owner in holders.get(usual, {owner})
            if is_free and self._shared.claims.setdefault((self._type, usual), self._urn) == self._urn:
                names[stem] = usual
            else:
                names[stem] = f"{self._name}-{owner}-{stem}"
                options = pulumi.ResourceOptions(parent=self._component)
                pulumi.ComponentResource(CHILD_NAME_TYPE, names[stem], None, options).register_outputs({})
        return names

    def _holders(self, own_id: str, records: Collection[str]) -> dict[str, set[str]]:
        """By name: the owners that have it in state. Empty if no other component's names can be like ours."""
        plans = {name.removesuffix("-plan"): outputs for name, outputs in self._in_state(PLAN_TYPE)}
        own = f"{self._name}-"
        related = [name for name in plans if own.startswith(f"{name}-") or name.startswith(own)]
        found: dict[str, set[str]] = {}
        for name in related if related != [self._name] else ():
            if not (owner := plans[name].get("owner")):
                continue
            for stem in self._stems(stored(PlanInputs, dict(plans[name])).loaded_plan()):
                if not _is_recorded(records, owner, stem):
                    found.setdefault(f"{name}-{stem}", set()).add(own_id if name == self._name else owner)
        return found

    def _in_state(self, child_type: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
        """A component cannot wait for those that come later in the program, so only state tells of them."""
        return self._shared.children(self._urn, child_type) if self._may_clash else iter(())


def _is_recorded(records: Collection[str], owner: str, stem: str) -> bool:
    """A record starts with the name that its component had then, which a rename may have changed."""
    return any(name.endswith(f"-{owner}-{stem}") for name in records)
