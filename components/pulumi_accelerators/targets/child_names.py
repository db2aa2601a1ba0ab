"""Keeps the names of children apart, where two components would give the same name.

A child is named after its component and a stem of its own, with a hyphen between them, and a URN holds only
the types of its parents. So `ml` with the workload `eu-chat` asks for the same URNs as `ml-eu` with `chat`.
The component that has the name in the stack's state keeps it, and otherwise the first to ask. The other puts
its owner id after its name. A `ChildName` in state records that, so that it lasts when the clash has gone.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import pulumi

from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.provider import sdk
from pulumi_accelerators.provider.properties import stored
from pulumi_accelerators.targets.plan_inputs import PLAN_TYPE, PlanInputs

CHILD_NAME_TYPE = "accelerators:index:ChildName"
_READ_STATE = "pulumi:pulumi:readStackResourceOutputs"

Stems = Callable[[Plan], Collection[str]]


class _StackNames:
    """What the components of one run of a program share."""

    def __init__(self) -> None:
        self.claims: dict[tuple[str, str], str] = {}
        """By component type and name: the URN of the component that has taken the name in this run."""

    @cached_property
    def state(self) -> dict[str, Mapping[str, Any]]:
        """By URN: the outputs of the plans and `ChildName`s in state.

        A component cannot wait for those that come later in the program, so only state tells it of them.
        """
        if sdk.under_mocks():
            return {}
        stack = f"{pulumi.get_organization()}/{pulumi.get_project()}/{pulumi.get_stack()}"
        try:
            found = pulumi.runtime.invoke(_READ_STATE, {"stackName": stack}).value or {}
        except Exception as error:  # The SDK raises no narrower type.
            pulumi.log.debug(f"the stack's state was not read, so names go to the first to ask: {error}")
            return {}
        return {
            urn: each.get("outputs") or {}
            for urn, each in found.get("outputs", {}).items()
            if each.get("type") in (PLAN_TYPE, CHILD_NAME_TYPE)
        }


_by_stack: WeakKeyDictionary[pulumi.Resource, _StackNames] = WeakKeyDictionary()
_in_plugin = _StackNames()
"""For programs in other languages, whose components a plugin process constructs. That lasts for one run."""


class ChildNames:
    """Names one component's children. It is made first, since the new plan overwrites the old one."""

    def __init__(self, component: pulumi.Resource, stems: Stems, *, may_clash: bool) -> None:
        root = pulumi.runtime.get_root_resource()
        self._shared = _by_stack.setdefault(root, _StackNames()) if root else _in_plugin
        self._state = self._shared.state if may_clash else {}
        self._component, self._stems = component, stems
        self._urn = sdk.wait_for(component.urn) or ""
        *start, self._name = self._urn.split("::", 3)
        self._type = "::".join(start)

    def claim(self, plan: Plan, owner: str) -> dict[str, str]:
        """By stem: the name of the child, or what the names of the children start with."""
        records = [name for name, _ in self._in_state(CHILD_NAME_TYPE)]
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
        """The name and outputs of each such child, of any component with this one's type and parent types."""
        start = f"{self._type}${child_type}::"
        return ((urn.removeprefix(start), each) for urn, each in self._state.items() if urn.startswith(start))


def _is_recorded(records: Collection[str], owner: str, stem: str) -> bool:
    """A record starts with the name that its component had then, which a rename may have changed."""
    return any(name.endswith(f"-{owner}-{stem}") for name in records)
