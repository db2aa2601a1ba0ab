"""`pulumi-resource-accelerators`: the program that the Pulumi engine starts.

The engine waits for it in every command, so each part is imported only when it is needed.
"""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pulumi_accelerators import __version__

if TYPE_CHECKING:
    from pulumi_accelerators.provider.operations import AnyLifecycle
    from pulumi_accelerators.provider.protocol import provider_pb2
    from pulumi_accelerators.provider.values import PropertyMap


class Package:
    def lifecycle(self, token: str) -> "AnyLifecycle":
        from pulumi_accelerators.targets.lifecycles import lifecycle

        return lifecycle(token)

    def load(self, targets: Sequence[str]) -> None:
        from pulumi_accelerators.targets.lifecycles import of_target

        for target in targets:
            of_target(target)

    def schema(self) -> "PropertyMap":
        from pulumi_accelerators.package_schema import package_schema

        return package_schema()

    def construct(
        self, request: "provider_pb2.ConstructRequest", engine: str
    ) -> "provider_pb2.ConstructResponse":
        from pulumi_accelerators.remote_components import answer

        return answer(request, engine)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(
            "This is a Pulumi plugin, which the engine starts. The command for people is `accelerators`."
        )
    # A plugin lives for one command. Collecting garbage during its imports and at its exit frees little.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # NumPy would start a thread for each core, and the planner's arrays are too small to gain from them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from pulumi_accelerators.provider.servicer import Servicer, serve

    # The engine passes its logging flags first and its own address last.
    serve(Servicer(sys.argv[-1], __version__, Package()))
