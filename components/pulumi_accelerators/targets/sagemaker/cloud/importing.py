"""Looks up the endpoints that `adopt` names, and decides which child resources are imported."""

from collections.abc import Mapping
from typing import Any

import pulumi

from pulumi_accelerators.provider import sdk
from pulumi_accelerators.provider.call import mark_of
from pulumi_accelerators.provider.diff import changes
from pulumi_accelerators.provider.lifecycle import Lifecycle, Live
from pulumi_accelerators.provider.properties import REPLACES, fields_of, validate
from pulumi_accelerators.provider.resource import look_up
from pulumi_accelerators.targets.sagemaker.args import ID
from pulumi_accelerators.targets.sagemaker.cloud.config import ConfigLifecycle
from pulumi_accelerators.targets.sagemaker.cloud.endpoint import EndpointLifecycle
from pulumi_accelerators.targets.sagemaker.cloud.inference_component import ComponentLifecycle
from pulumi_accelerators.targets.sagemaker.planning.adoption import Running
from pulumi_accelerators.targets.sagemaker.planning.settings import Keywords


class Importer:
    def __init__(self, parent: pulumi.Resource, region: str) -> None:
        self._parent = parent
        self._region = region
        self._found: dict[tuple[str, str], Live[Any, Any] | None] = {}

    def id_of(self, endpoint: str) -> str:
        match = ID.fullmatch(endpoint)
        if not match:
            raise ValueError("is not an endpoint's name or ARN")
        if (region := match[1] or match[2] or self._region) != self._region:
            raise ValueError(f"is in {region}, and region is {self._region}")
        return f"{region}/{match[3]}"

    def find(self, lifecycle: type[Lifecycle[Any, Any]], name: str) -> Live[Any, Any] | None:
        if (lifecycle.token, name) not in self._found:
            self._found[lifecycle.token, name] = look_up(lifecycle, f"{self._region}/{name}", self._parent)
        return self._found[lifecycle.token, name]

    def running(self, id: str) -> Running | None:
        endpoint = self.find(EndpointLifecycle, id.partition("/")[2])
        if endpoint is None:
            return None
        config = self.find(ConfigLifecycle, endpoint.inputs.config)
        if config is None:
            raise ValueError(
                f"its config {endpoint.inputs.config} has been deleted, so its hardware is not known"
            )
        found = {name: self.find(ComponentLifecycle, name) for name in endpoint.outputs.components}
        components: Mapping[str, Live[Any, Any]] = {name: live for name, live in found.items() if live}
        return Running(
            endpoint.inputs,
            config.inputs,
            {name: live.inputs for name, live in components.items()},
            untouched=not any(live.outputs.owner for live in (endpoint, config, *components.values())),
            instances=endpoint.outputs.instances_at_import or 0,
        )

    def import_id(
        self, lifecycle: type[Lifecycle[Any, Any]], name: str | None, child: str, wanted: Keywords
    ) -> str | None:
        """Returns the id for `import_` if the resource `child` can import the object `name` as it is.

        Pulumi never replaces a resource that has `import_`. So the result is None once the child has put its
        ownership mark on the object, or if the program asks for a change that needs a replacement.
        """
        live = self.find(lifecycle, name) if name else None
        urn = sdk.wait_for(pulumi.create_urn(child, lifecycle.token, self._parent))
        if live is None or live.outputs.owner == mark_of(urn or ""):
            return None
        immutable = {
            key: name
            for key, (name, field) in fields_of(lifecycle.inputs).items()
            if REPLACES in field.metadata
        }
        requested = {
            key: sdk.wait_for(pulumi.Output.from_input(wanted.get(name))) for key, name in immutable.items()
        }
        # A value that a preview does not know yet is assumed to match. `up` checks it again.
        unknown = {
            key for key, name in immutable.items() if requested[key] is None and wanted.get(name) is not None
        }
        inputs = validate(
            lifecycle.inputs, live.inputs.plain() | {k: v for k, v in requested.items() if k not in unknown}
        ).inputs
        if differing := sorted({change.path[0] for change in changes(live.inputs, inputs)}):
            pulumi.log.warn(
                f"adopt: {name} has another {' and '.join(differing)}, so a new one takes its place",
                self._parent,
            )
            return None
        return f"{self._region}/{name}"
