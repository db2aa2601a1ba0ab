"""Every use of the Pulumi SDK's private or unstable API is here or in `protocol`, and each has a test."""

import asyncio
import contextvars
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import pulumi
from pulumi.runtime import settings
from pulumi.runtime.mocks import MockMonitor
from pulumi.runtime.proto import engine_pb2, provider_pb2, resource_pb2
from pulumi.runtime.stack import run_pulumi_func
from pulumi.runtime.sync_await import _sync_await

T = TypeVar("T")
Build = Callable[
    [str, str, Mapping[str, Any], pulumi.ResourceOptions], tuple[pulumi.Resource, Mapping[str, Any]]
]


def wait_for(output: pulumi.Output[T]) -> T | None:
    """Blocks until the output resolves, as the SDK's own invokes do. Returns None for an unknown value."""
    return _sync_await(output.future())


def invoke_and_forget(token: str, args: Mapping[str, Any]) -> None:
    """Calls the default provider at once, from a thread.

    The SDK's own invokes wait until the program does, and fail the program if they fail, even when caught.
    """
    monitor: Any = settings.get_monitor()
    request = resource_pb2.ResourceInvokeRequest(tok=token)
    request.args.update(args)

    def invoke() -> None:
        # Whatever is wrong with the provider is reported by the first resource that needs it.
        with suppress(Exception):
            monitor.Invoke(request)

    asyncio.get_event_loop().run_in_executor(None, invoke)


def under_mocks() -> bool:
    return isinstance(settings.get_monitor(), MockMonitor)


def unknown() -> pulumi.Output[Any]:
    return pulumi.Output.from_input(pulumi.UNKNOWN)


def construct(
    request: provider_pb2.ConstructRequest, engine: str, build: Build
) -> provider_pb2.ConstructResponse:
    """Runs a component's constructor for a program in another language."""
    # The SDK ships its own copy of google.rpc.Status, which cannot be loaded beside Google's.
    from google.rpc import status_pb2

    sys.modules.setdefault("pulumi.runtime.proto.status_pb2", status_pb2)
    from pulumi.provider import ConstructResult, Provider
    from pulumi.provider.server import ProviderServicer

    class Components(Provider):
        def construct(
            self, name: str, resource_type: str, inputs: pulumi.Inputs, options: Any = None
        ) -> ConstructResult:
            component, outputs = build(resource_type, name, inputs, options)
            return ConstructResult(component.urn, outputs)

    servicer = ProviderServicer(Components(""), [], engine_address=engine)
    # The SDK keeps a program's settings in context variables and threads are reused, so each call needs a
    # fresh context.
    return contextvars.Context().run(asyncio.run, servicer._construct(request, None))


async def run_to_end(program: Callable[[], object], warn: Callable[[str], None]) -> Any:
    """Runs a program under mocks, waits for its resource registrations, and resolves its return value."""

    class Engine:
        def Log(self, request: engine_pb2.LogRequest) -> None:  # noqa: N802
            if request.severity == engine_pb2.WARNING:
                warn(request.message)

    settings.SETTINGS.engine = Engine()
    # The SDK's own set of pending Outputs is global, and may hold some of a run whose event loop has closed.
    settings.SETTINGS.outputs = set()
    results = []
    try:
        await run_pulumi_func(lambda: results.append(pulumi.Output.from_input(program())))
    except Exception:
        # Every Output that waited for the failed one now holds the same exception, and each would be logged.
        asyncio.get_running_loop().set_exception_handler(lambda *_: None)
        raise
    return await results[0].future()
