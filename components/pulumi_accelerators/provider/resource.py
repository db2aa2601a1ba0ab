"""The resource classes that a Python program constructs, and which the plugin then manages."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import pulumi
from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from pulumi_accelerators.provider import sdk
from pulumi_accelerators.provider.config import Config
from pulumi_accelerators.provider.lifecycle import In, Lifecycle, Live, Out
from pulumi_accelerators.provider.properties import SECRET, fields_of, keys_with, stored
from pulumi_accelerators.provider.values import DRY_RUN, PING, reveal

PACKAGE = "accelerators"
LOOK_UP = f"{PACKAGE}:index:lookUp"


def _serializable(value: object) -> Any:
    """Converts models to mappings for the engine, and leaves any `Output` in them unchanged."""
    if isinstance(value, BaseModel):
        fields = fields_of(type(value))
        return {key: _serializable(getattr(value, name)) for key, (name, _) in fields.items()}
    if isinstance(value, Mapping):
        return {key: _serializable(item) for key, item in value.items()}
    return [_serializable(item) for item in value] if isinstance(value, list | tuple) else value


def _properties(model: type[BaseModel], inputs: Mapping[str, object]) -> dict[str, Any]:
    secret_keys = keys_with(model, SECRET)
    given = {to_camel(name): _serializable(value) for name, value in inputs.items() if value is not None}
    return {
        key: pulumi.Output.secret(value) if key in secret_keys and value else value
        for key, value in given.items()
    }


class Resource(pulumi.CustomResource):
    """A custom resource with a snake_case `Output` attribute for each of its inputs and outputs.

    A public subclass declares those attributes, and an `__init__` with typed keywords.
    """

    lifecycle: ClassVar[type[Lifecycle[Any, Any]]]

    def __init__(self, resource_name: str, opts: pulumi.ResourceOptions | None, /, **inputs: object) -> None:
        lifecycle = self.lifecycle
        keys = [*fields_of(lifecycle.inputs), *fields_of(lifecycle.outputs), DRY_RUN]
        super().__init__(
            lifecycle.token, resource_name, dict.fromkeys(keys) | _properties(lifecycle.inputs, inputs), opts
        )
        self._outputs = {key: self.__dict__.pop(key) for key in keys}

    def output(self, name: str) -> pulumi.Output[Any]:
        return pulumi.Output.apply(self._outputs[to_camel(name)], reveal)

    async def has_failed(self) -> bool:
        """Whether the resource or one that it depends on has failed. Being left out by `--target` is neither.

        Older CLIs give no output in both cases. Recent ones answer for a dependency with a dry run of the
        resource. If its provider has failed, they give only its inputs, as they do under `--target`.
        """
        known = [await output.is_known() for output in self._outputs.values()]
        if not any(known) or await self._outputs[DRY_RUN].future():
            return True
        if all(known):
            return False
        try:
            answer = await pulumi.runtime.invoke_async(PING, {}, pulumi.InvokeOptions(parent=self))
        except Exception:  # The SDK raises no narrower type.
            return True
        return not answer

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if to_camel(name) in self.__dict__.get("_outputs", ()):
                return self.output(name)
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")


def delete_nothing_unless_ready(resources: Sequence[Resource]) -> None:
    """Fails the program at its end if any of `resources` failed, or was skipped for a failure.

    Under `--continue-on-error`, nothing else keeps the engine from deleting the pools that they replace.
    """

    async def check() -> None:
        for resource in resources:
            if await resource.has_failed():
                raise pulumi.RunError(
                    f"{resource.pulumi_resource_name} is not ready, so this update deletes nothing"
                )

    if not pulumi.runtime.is_dry_run():
        pulumi.Output.all(check())


class Provider(pulumi.ProviderResource):
    """Credentials for a second account or region. What is left out comes from each SDK's usual chain."""

    def __init__(
        self,
        resource_name: str,
        opts: pulumi.ResourceOptions | None = None,
        *,
        google_credentials: pulumi.Input[str] | None = None,
        google_impersonate_service_account: pulumi.Input[str] | None = None,
        aws_profile: pulumi.Input[str] | None = None,
        aws_region: pulumi.Input[str] | None = None,
        aws_assume_role_arn: pulumi.Input[str] | None = None,
        runpod_api_key: pulumi.Input[str] | None = None,
    ) -> None:
        settings = {
            "google_credentials": google_credentials,
            "google_impersonate_service_account": google_impersonate_service_account,
            "aws_profile": aws_profile,
            "aws_region": aws_region,
            "aws_assume_role_arn": aws_assume_role_arn,
            "runpod_api_key": runpod_api_key,
        }
        super().__init__(PACKAGE, resource_name, _properties(Config, settings), opts)


def start_default_provider(*targets: str) -> None:
    """Has the engine start it now, so that it loads these targets while the program works.

    Otherwise the engine would start it for a component's first child, after the plan.
    """
    # With no root resource, it is the plugin that is constructing a component for another language.
    if pulumi.runtime.get_root_resource() and not sdk.under_mocks():
        sdk.invoke_and_forget(PING, {"load": list(targets)})


def look_up(lifecycle: type[Lifecycle[In, Out]], id: str, parent: pulumi.Resource) -> Live[In, Out] | None:
    """Reads a cloud object that is not in state, as an import would, using the parent's provider."""
    found = pulumi.runtime.invoke(
        LOOK_UP, {"type": lifecycle.token, "id": id}, pulumi.InvokeOptions(parent=parent)
    )
    state = (found.value or {}).get("state")
    return Live(stored(lifecycle.inputs, state), stored(lifecycle.outputs, state)) if state else None
