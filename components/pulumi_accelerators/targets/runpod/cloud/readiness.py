"""Waits until a pod's container runs.

RunPod says RUNNING as soon as a pod has a host, and the image may take minutes more to arrive. The only sign
of a container is the pod's `runtime`, which comes from the host and is not exact: it can outlast the
container that it describes, and is missing whenever the host does not answer in time.
"""

import math
import time
from dataclasses import dataclass, replace

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.errors import BrokenError, CloudError
from pulumi_accelerators.targets.runpod.cloud.account import account
from pulumi_accelerators.targets.runpod.cloud.replies import LivePod

LOOKS_WITHOUT_CONTAINER = 3
"""A RUNNING pod is known to be down once it has had no `runtime` in so many lists in a row."""
_LOOKS_AT_OLD_CONTAINER = 24
_LOOKS_FOR_ADDRESSES = 6
_CAUSES = (
    "Its system logs in RunPod's console say why. The usual causes are a wrong image name, a missing "
    "registry login, a disk that is too small for the image, and a host whose CUDA is too old for it "
    "(set min_cuda_version)"
)
_TIMEOUT_ADVICE = (
    f"The pod bills although it is not known to have a container. {_CAUSES}. "
    "If the image is still being pulled, custom_timeouts can allow more time"
)


def after_a_gap(call: Call, pod: LivePod) -> LivePod:
    """Looks again at a RUNNING pod with no `runtime`, since its container may be serving all the same."""
    for _ in range(LOOKS_WITHOUT_CONTAINER - 1):
        if pod.running and not pod.serving:
            pod = account(call).pod(call, pod.id) or pod
    return pod


@dataclass
class Startup:
    """The wait for one pod's container, after a create, a reset or a start."""

    call: Call
    id: str
    is_new: bool
    """Whether the pod's create has not finished. Such a pod has nothing to lose by a replacement."""
    outdated: dict[str, object] | None
    """The pod's settings before an edit, if there was one."""
    restarted_at: float | None
    """When the edit or start was sent. None if there was none, or once the earlier container is gone."""
    _looks_at_old_container: int = 0
    _looks_for_addresses: int = 0

    def wait(self, pod: LivePod) -> LivePod:
        """`pod` is the latest that is known of it."""
        if self.restarted_at is None and pod.serving and not _ports_without_address(pod):
            return pod
        self.call = replace(self.call, timeout_advice=_TIMEOUT_ADVICE)
        return self.call.wait("the pod's container to start", self._look)

    def _look(self) -> LivePod | None:
        pod = account(self.call).find(self.call, self.id, may_be_new=True)
        if pod.stopped and self.restarted_at is not None:
            pod = account(self.call).client.get(self.id) or pod  # The list may lag behind a start.
        if pod.container == self.outdated:
            return None  # The list lags behind the edit, so its status is out of date too.
        if pod.status == "ERROR":
            raise BrokenError(f"the pod is in the state ERROR. {_CAUSES}")
        if pod.stopped:
            kind = BrokenError if self.is_new else CloudError
            raise kind(f"the pod stopped before its container was seen to run. {_CAUSES}")
        if pod.running and not pod.serving:
            self.restarted_at = None
        return pod if pod.serving and self._has_new_container(pod) and self._has_addresses(pod) else None

    def _has_new_container(self, pod: LivePod) -> bool:
        uptime = pod.runtime.uptime if pod.runtime else None
        if self.restarted_at is None or (uptime or 0) <= math.ceil(time.monotonic() - self.restarted_at):
            return True
        # RunPod does not promise that every edit resets a pod, so this wait has an end.
        self._looks_at_old_container += 1
        if self._looks_at_old_container == _LOOKS_AT_OLD_CONTAINER:
            self.call.warn(
                "RunPod still reports the container from before this update. If the edit has not taken "
                "effect, restart the pod in RunPod's console"
            )
        return self._looks_at_old_container >= _LOOKS_AT_OLD_CONTAINER

    def _has_addresses(self, pod: LivePod) -> bool:
        if not _ports_without_address(pod):
            return True
        # A host with no public address never gives one, so this wait has an end too.
        self._looks_for_addresses += 1
        if self._looks_for_addresses < _LOOKS_FOR_ADDRESSES:
            return False
        self.call.warn(
            "RunPod has given no public address to some TCP ports. `pulumi refresh` picks up one that comes "
            "later. Some hosts of Community Cloud have none"
        )
        return True


def _ports_without_address(pod: LivePod) -> bool:
    """Ports are counted and not matched, since RunPod renumbers those from 70000 up."""
    return len(pod.tcp_addresses) < sum(port.endswith("/tcp") for port in pod.ports)
