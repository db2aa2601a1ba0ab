"""What a program can learn from the state of its own stack, before it registers a resource."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import pulumi

from pulumi_accelerators.provider import sdk
from pulumi_accelerators.provider.resource import PACKAGE

_READ_STATE = "pulumi:pulumi:readStackResourceOutputs"


class StackState:
    """What the components of one run of a program share."""

    def __init__(self) -> None:
        self.claims: dict[tuple[str, str], str] = {}
        """By component type and name of a child: the URN of the component that has taken it in this run."""

    def children(self, component_urn: str, child_type: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
        """The name and outputs of each such child, of any component with this one's type and parent types."""
        start = f"{'::'.join(component_urn.split('::', 3)[:3])}${child_type}::"
        return (
            (urn.removeprefix(start), each) for urn, each in self._outputs.items() if urn.startswith(start)
        )

    def outputs_of(self, component_urn: str) -> Mapping[str, Any]:
        return self._outputs.get(component_urn, {})

    @cached_property
    def _outputs(self) -> dict[str, Mapping[str, Any]]:
        """By URN: the outputs of this package's resources in state. They are read on first use."""
        if sdk.under_mocks():
            return {}
        stack = f"{pulumi.get_organization()}/{pulumi.get_project()}/{pulumi.get_stack()}"
        try:
            found = pulumi.runtime.invoke(_READ_STATE, {"stackName": stack}).value or {}
        except Exception as error:  # The SDK raises no narrower type.
            pulumi.log.debug(f"the stack's state was not read, so it counts as empty: {error}")
            return {}
        return {
            urn: each.get("outputs") or {}
            for urn, each in found.get("outputs", {}).items()
            if each.get("type", "").startswith(f"{PACKAGE}:")
        }


_by_stack: WeakKeyDictionary[pulumi.Resource, StackState] = WeakKeyDictionary()
_in_plugin = StackState()
"""For programs in other languages, whose components a plugin process constructs. That lasts for one run."""


def stack_state() -> StackState:
    root = pulumi.runtime.get_root_resource()
    return _by_stack.setdefault(root, StackState()) if root else _in_plugin
