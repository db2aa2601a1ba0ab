"""The gRPC messages and services of Pulumi's provider protocol, without the rest of Pulumi's SDK.

Importing anything under `pulumi` runs the whole SDK, which is a third of a plugin's start. The generated
modules import only each other, so their folder is loaded as a package of its own. Protocol Buffers gives
the same message classes to the SDK, should that be loaded too.
"""

import sys
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

__all__ = ["engine_pb2", "engine_pb2_grpc", "plugin_pb2", "provider_pb2", "provider_pb2_grpc"]

if TYPE_CHECKING:
    from pulumi.runtime.proto import engine_pb2, engine_pb2_grpc, plugin_pb2, provider_pb2, provider_pb2_grpc
else:
    _package = sys.modules["_pulumi_protocol"] = ModuleType("_pulumi_protocol")
    _package.__path__ = [str(Path(find_spec("pulumi").origin).parent / "runtime/proto")]
    from _pulumi_protocol import engine_pb2, engine_pb2_grpc, plugin_pb2, provider_pb2, provider_pb2_grpc
