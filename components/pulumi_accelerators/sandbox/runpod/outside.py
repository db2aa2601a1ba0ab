"""Lets a test inspect the RunPod account, and change it without going through a stack."""

from collections.abc import Sequence

from pulumi_accelerators.sandbox.runpod.container import is_serving
from pulumi_accelerators.sandbox.server import Sandbox
from pulumi_accelerators.sandbox.wire import Json


class RunPod:
    """A test's view of a sandbox's RunPod. Changes are immediate, and are not in the request log."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox

    def pods(self) -> dict[str, Json]:
        """Each pod's configuration by id, oldest first, with the number of its `resets`."""
        with self._sandbox.state("runpod") as state:
            return {
                id: each["pod"] | {"resets": each["resets"]} for id, each in state.get("pods", {}).items()
            }

    def serving(self) -> list[str]:
        """The ids of the pods whose containers run. A pod is RUNNING before that."""
        with self._sandbox.state("runpod") as state:
            return [id for id, each in state.get("pods", {}).items() if is_serving(each)]

    def also_list(self, *entries: object) -> None:
        """Adds entries to the list of pods, exactly as they are given. They stand for other people's pods."""
        self._set(also_listed=list(entries))

    def edit(self, id: str, **fields: object) -> None:
        """Set fields, in the API's spelling."""
        with self._sandbox.state("runpod") as state:
            state["pods"][id]["pod"] |= fields

    def terminate(self, id: str) -> None:
        with self._sandbox.state("runpod") as state:
            del state["pods"][id]

    def set_page_size(self, pods: int) -> None:
        self._set(page_size=pods)

    def set_rate_limit(self, requests: int, seconds: int) -> None:
        """There is none until this is called."""
        self._set(limit={"requests": requests, "seconds": seconds, "used": 0, "ends_at": 0})

    def set_catalogue(self, gpus: Sequence[Json], cpus: Sequence[Json]) -> None:
        """What the catalogue lists. It does not change what can be created."""
        self._set(gpus=list(gpus), cpus=list(cpus))

    def _set(self, **settings: object) -> None:
        with self._sandbox.state("runpod") as state:
            state |= settings
