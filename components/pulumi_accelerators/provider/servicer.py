"""Pulumi's provider protocol over gRPC. It uses threads, because the clouds' SDKs block.

The engine starts one plugin at a time and waits for each, so this module imports little. `Operations` and
Pydantic are loaded by the first call that needs them, and a planner with no change to plan never has one.
"""

import functools
import json
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NoReturn, Protocol

import grpc
from google.protobuf import empty_pb2, json_format, struct_pb2

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.provider.errors import CloudError, FailedError
from pulumi_accelerators.provider.protocol import engine_pb2, engine_pb2_grpc, plugin_pb2, provider_pb2_grpc
from pulumi_accelerators.provider.protocol import provider_pb2 as pb
from pulumi_accelerators.provider.settled import marked, settled_warnings
from pulumi_accelerators.provider.values import DRY_RUN, PING, PropertyMap, conceal, has_unknown, own_settings

if TYPE_CHECKING:
    from pulumi_accelerators.provider.call import Level
    from pulumi_accelerators.provider.diff import PropertyChange
    from pulumi_accelerators.provider.operations import AnyLifecycle, Operations

_MESSAGE_BYTES = 400 * 2**20  # This matches the engine's limit on a gRPC message.
_OPTIONS = [
    ("grpc.max_receive_message_length", _MESSAGE_BYTES),
    ("grpc.max_send_message_length", _MESSAGE_BYTES),
]
_THREADS = 512
_SHUTDOWN_GRACE_SECONDS = 300


def _property_map(struct: struct_pb2.Struct) -> PropertyMap:
    return json_format.MessageToDict(struct)


def _struct(properties: PropertyMap) -> struct_pb2.Struct:
    struct = struct_pb2.Struct()
    struct.update(properties)
    return struct


def _diff(found: "list[PropertyChange]") -> pb.DiffResponse:
    return pb.DiffResponse(
        changes=pb.DiffResponse.DIFF_SOME if found else pb.DiffResponse.DIFF_NONE,
        diffs=sorted({change.path[0] for change in found}),
        replaces=sorted({change.path[0] for change in found if change.replaces}),
        detailedDiff={
            change.field: pb.PropertyDiff(
                kind=pb.PropertyDiff.Kind.Value(change.kind.upper() + "_REPLACE" * change.replaces)
            )
            for change in found
        },
        hasDetailedDiff=True,
    )


def _abort(context: grpc.ServicerContext, error: Exception) -> NoReturn:
    if isinstance(error, FailedError) and error.id:
        from google.rpc import status_pb2

        status = status_pb2.Status(code=grpc.StatusCode.UNKNOWN.value[0], message=str(error))
        partial = pb.ErrorResourceInitFailed(
            id=error.id, properties=_struct(error.state), reasons=[str(error)]
        )
        status.details.add().Pack(partial)
        context.set_trailing_metadata((("grpc-status-details-bin", status.SerializeToString()),))
    context.abort(grpc.StatusCode.UNKNOWN, str(error))


def _rpc(method: Callable[[Any, Any], Any]) -> Callable[[Any, Any, grpc.ServicerContext], Any]:
    @functools.wraps(method)
    def handler(self: Any, request: Any, context: grpc.ServicerContext) -> Any:
        try:
            return method(self, request)
        except (FailedError, CloudError, IntentError) as error:
            _abort(context, error)

    return handler


class Package(Protocol):
    """What the plugin serves. Each part is loaded when it is first asked for."""

    def lifecycle(self, token: str) -> "AnyLifecycle": ...
    def load(self, targets: Sequence[str]) -> None: ...
    def schema(self) -> PropertyMap: ...
    def construct(self, request: pb.ConstructRequest, engine: str) -> pb.ConstructResponse: ...


class Servicer(provider_pb2_grpc.ResourceProviderServicer):
    # ruff: noqa: N802

    def __init__(self, engine: str, version: str, package: Package) -> None:
        self.address, self.version, self.package = engine, version, package
        self.engine = engine_pb2_grpc.EngineStub(
            grpc.insecure_channel(engine, [("grpc.enable_http_proxy", 0)])
        )
        self.cancelled, self._run = threading.Event(), f"{os.getppid()} {engine}"
        self._operations: Operations | None = None
        self._loading = threading.Lock()
        self._settled: dict[str, struct_pb2.Struct] = {}
        """By URN: the inputs that a check has found unchanged."""

    @property
    def operations(self) -> "Operations":
        with self._loading:
            if self._operations is None:
                from pulumi_accelerators.provider.keeping import KeptObjects
                from pulumi_accelerators.provider.operations import Operations

                self._operations = Operations(
                    self.package.lifecycle,
                    self._log,
                    os.environ.get("ACCELERATORS_SANDBOX") or None,
                    cancelled=self.cancelled,
                    kept=KeptObjects(run=self._run),
                )
            return self._operations

    def _log(self, urn: str, level: "Level", message: str) -> None:
        severity = engine_pb2.WARNING if level == "warning" else engine_pb2.INFO
        # `<{%` starts one of the engine's colour directives, so it is broken up wherever a message contains
        # it.
        text = message.replace("<{%", "<{ %")
        with suppress(grpc.RpcError):  # A cloud operation must go on even if the engine has exited.
            self.engine.Log(
                engine_pb2.LogRequest(severity=severity, message=text, urn=urn, ephemeral=level == "progress")
            )

    @_rpc
    def GetPluginInfo(self, request: empty_pb2.Empty) -> plugin_pb2.PluginInfo:
        return plugin_pb2.PluginInfo(version=self.version)

    @_rpc
    def GetSchema(self, request: pb.GetSchemaRequest) -> pb.GetSchemaResponse:
        return pb.GetSchemaResponse(schema=json.dumps(self.package.schema()))

    @_rpc
    def CheckConfig(self, request: pb.CheckRequest) -> pb.CheckResponse:
        news = _property_map(request.news)
        if not own_settings(news):
            return pb.CheckResponse(inputs=request.news)
        from pulumi_accelerators.provider.operations import checked_config

        return pb.CheckResponse(inputs=_struct(conceal(news, checked_config(news).bag())))

    @_rpc
    def DiffConfig(self, request: pb.DiffRequest) -> pb.DiffResponse:
        # A change of provider settings never replaces resources. Each resource's id names its own project or
        # region, and a new key or release must not make anyone give up their GPUs.
        olds, news = _property_map(request.olds), _property_map(request.news)
        if not (own_settings(olds) or own_settings(news)):
            return _diff([])
        from pulumi_accelerators.provider.diff import PropertyChange, changes
        from pulumi_accelerators.provider.operations import checked_config

        unknown = [PropertyChange((key,)) for key in news if has_unknown(news[key])]
        return _diff(changes(checked_config(olds), checked_config(news)) + unknown)

    @_rpc
    def Configure(self, request: pb.ConfigureRequest) -> pb.ConfigureResponse:
        if own_settings(settings := _property_map(request.args)):
            self.operations.configure(settings)
        return pb.ConfigureResponse(acceptSecrets=True, supportsPreview=True, acceptOutputs=True)

    @_rpc
    def Check(self, request: pb.CheckRequest) -> pb.CheckResponse:
        olds, news = _property_map(request.olds), _property_map(request.news)
        if (warnings := settled_warnings(self.version, news, olds)) is not None:
            for warning in warnings:
                self._log(request.urn, "warning", warning)
            self._settled[request.urn] = request.olds
            return pb.CheckResponse(inputs=request.olds)
        try:
            inputs = self.operations.check(request.urn, olds, news, request.randomSeed)
        except FailedError as error:
            if not isinstance(error.__cause__, IntentError):
                raise
            # The failures name no `property`, because the engine would print that property's whole value
            # before the reason.
            return pb.CheckResponse(
                failures=[pb.CheckFailure(reason=line) for line in str(error).splitlines()]
            )
        if (warnings := self.operations.warnings_if_repeated(request.urn, inputs, news)) is not None:
            inputs = marked(self.version, news, inputs, warnings)
        return pb.CheckResponse(inputs=_struct(inputs))

    @_rpc
    def Diff(self, request: pb.DiffRequest) -> pb.DiffResponse:
        if self._settled.get(request.urn) == request.news:
            return _diff([])
        return _diff(
            self.operations.diff(
                request.urn, request.id, _property_map(request.olds), _property_map(request.news)
            )
        )

    @_rpc
    def Create(self, request: pb.CreateRequest) -> pb.CreateResponse:
        if request.preview:
            return pb.CreateResponse(properties=_struct(_property_map(request.properties) | {DRY_RUN: True}))
        id, state = self.operations.create(request.urn, _property_map(request.properties), request.timeout)
        return pb.CreateResponse(id=id, properties=_struct(state))

    @_rpc
    def Update(self, request: pb.UpdateRequest) -> pb.UpdateResponse:
        olds, news = _property_map(request.olds), _property_map(request.news)
        if request.preview:
            expected = self.operations.preview(request.urn, olds, news)
            return pb.UpdateResponse(properties=_struct(expected | {DRY_RUN: True}))
        state = self.operations.update(request.urn, request.id, olds, news, request.timeout)
        return pb.UpdateResponse(properties=_struct(state))

    @_rpc
    def Read(self, request: pb.ReadRequest) -> pb.ReadResponse:
        found = self.operations.read(request.urn, request.id, _property_map(request.properties))
        if found is None:
            return pb.ReadResponse()
        return pb.ReadResponse(id=request.id, inputs=_struct(found[0]), properties=_struct(found[1]))

    @_rpc
    def Delete(self, request: pb.DeleteRequest) -> empty_pb2.Empty:
        self.operations.delete(request.urn, request.id, _property_map(request.properties), request.timeout)
        return empty_pb2.Empty()

    @_rpc
    def Invoke(self, request: pb.InvokeRequest) -> pb.InvokeResponse:
        """Serves `LOOK_UP` and `PING`."""
        args, response = _property_map(request.args), pb.InvokeResponse()
        if request.tok == PING:
            if "load" in args:
                self.package.load(args["load"])
            getattr(response, "return").update({"running": True})
            return response
        found = self.operations.read(f"urn:pulumi:any::any::{args['type']}::{args['id']}", args["id"], {})
        getattr(response, "return").update({"state": found[1]} if found else {})
        return response

    @_rpc
    def Construct(self, request: pb.ConstructRequest) -> pb.ConstructResponse:
        return self.package.construct(request, self.address)

    @_rpc
    def Cancel(self, request: empty_pb2.Empty) -> empty_pb2.Empty:
        self.cancelled.set()
        return empty_pb2.Empty()


def serve(servicer: Servicer) -> None:
    """Prints the port for the engine, and serves until it is interrupted or the engine is gone."""
    engine = os.getppid()
    server = grpc.server(ThreadPoolExecutor(_THREADS), options=_OPTIONS)
    provider_pb2_grpc.add_ResourceProviderServicer_to_server(servicer, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Newer CLIs also stop a plugin with SIGINT, and wait five seconds for one that does not exit.
    with suppress(KeyboardInterrupt):
        print(port, flush=True)
        while os.getppid() == engine:
            time.sleep(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    servicer.cancelled.set()
    # Calls in progress get time to respond. Otherwise the ids of objects being created would be lost.
    server.stop(_SHUTDOWN_GRACE_SECONDS).wait()
