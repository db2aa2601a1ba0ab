"""Keeps the names of two components' children apart.

`ml` with the workload `eu-chat` and `ml-eu` with `chat` would give a child the same name. A URN holds the
types of a resource's parents and not their names, so Pulumi would refuse the second.
"""

from weakref import WeakKeyDictionary

import pulumi

from pulumi_accelerators.provider import sdk
from pulumi_accelerators.targets.sagemaker.cloud.requests import digest

_claims: WeakKeyDictionary[pulumi.Resource, dict[tuple[str, str], str]] = WeakKeyDictionary()
"""By stack, and then by the parents' types and the child's name: the `owner` of the component that has it."""


class ChildNames:
    def __init__(self, component: pulumi.Resource, owner: str) -> None:
        self._owner = owner
        self._types = (sdk.wait_for(component.urn) or "::::").split("::")[2]
        self._taken = _claims.setdefault(pulumi.runtime.get_root_resource() or component, {})

    def claim(self, name: str, workload: str) -> str:
        """The name itself, unless a component that was declared earlier has it."""
        is_ours = self._taken.setdefault((self._types, name), self._owner) == self._owner
        return name if is_ours else f"{name}-{digest(workload)}"
