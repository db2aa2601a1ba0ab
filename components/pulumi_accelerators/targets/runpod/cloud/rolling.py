"""Makes the pods of a replica set take turns to reset, so that most of them keep serving.

The engine updates the pods in parallel, each in a thread of the provider. An edit that resets a running pod
first waits here for a turn. `depends_on` could order the pods too, but would also make their creates serial.
"""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.errors import CloudError, TransientError
from pulumi_accelerators.targets.runpod.cloud.account import account
from pulumi_accelerators.targets.runpod.cloud.inputs import PodInputs
from pulumi_accelerators.targets.runpod.cloud.replicas import Replicas
from pulumi_accelerators.targets.runpod.cloud.replies import LivePod

SECONDS_FOR_THE_ENGINE = 10.0
"""How long a reset waits for the engine to start on other replicas, which it may never do.

The sandbox does not shorten this wait, because it does not make the engine faster.
"""
_MAX_LIST_AGE_SECONDS = 10
_SECONDS_BETWEEN_PROGRESS_MESSAGES = 5
_FAILED = "{} failed in this update, so no more replicas are reset. Fix the cause or revert the edit"


class RollingUpdate:
    """Gives out the turns of one replica set, in one run of the engine."""

    def __init__(self, urns: Sequence[str]) -> None:
        self._lock = threading.RLock()
        # Only the thread that holds this lock polls. So the work does not grow with the number that wait.
        self._first_in_line = threading.Lock()
        self._replicas = Replicas(urns)
        self._in_progress: set[str] = set()
        self._engine_idle_at = 0.0
        self._list_expires_at = 0.0
        self._has_waited_for_engine = False
        self._halted_because: str | None = None

    def add(self, urn: str, id: str) -> None:
        """Records which pod a member has."""
        with self._lock:
            self._replicas.set_id(urn, id)
            self._expect_engine()

    def starting(self, urn: str) -> None:
        """Records that a member is being created or brought back, which needs no turn."""
        with self._lock:
            self._replicas.set_starting(urn)

    def finished(self, urn: str, pod: LivePod) -> None:
        """Records how a member's create or update ended, and ends its turn."""
        with self._lock:
            if pod.serving:
                self._replicas.set_running(urn)
            else:
                self._replicas.set_stopped(urn)

    @contextmanager
    def operation(self, call: Call) -> Iterator[None]:
        """Surrounds each step of a member's create or update. A step that fails halts the roll."""
        backoff = 0.0
        with self._lock:
            self._in_progress.add(call.urn)
        try:
            yield
        except TransientError as error:
            backoff = call.longest_backoff(error)  # The step is about to be retried.
            raise
        except Exception:
            self._halt(_FAILED.format(call.name))
            raise
        finally:
            with self._lock:
                self._in_progress.discard(call.urn)
                self._expect_engine(backoff)

    def take_turn(self, call: Call, pod: LivePod, has_edit: Callable[[LivePod], bool]) -> LivePod:
        """Waits until a running pod may be reset, and returns it as it is then.

        `has_edit` tells whether another pod has the settings that this one is about to get.
        """
        if self._replicas.count < 2:
            return pod
        with self._lock:
            self._replicas.set_running(call.urn)
        what = "its turn to reset, so that other replicas keep serving"
        patience = min(call.scaled(_SECONDS_BETWEEN_PROGRESS_MESSAGES), call.timeout)
        while not self._first_in_line.acquire(timeout=patience):
            call.pause(0, f"waiting for {what}")
            if stopped := self._stopped_meanwhile(call):
                return stopped
        try:
            call.pause(0, f"waiting for {what}")  # After Ctrl-C, no further pod is reset.
            return call.wait(what, lambda: self._try_turn(call, pod, has_edit), every=2)
        finally:
            self._first_in_line.release()

    def _stopped_meanwhile(self, call: Call) -> LivePod | None:
        """A pod that goes down while it waits needs no turn. It leaves the line, which now waits for it."""
        with self._lock:
            pod = self._replicas.pod(call.urn)
            if pod is None or pod.serving or self._replicas.is_in_doubt(call.urn):
                return None
            self._replicas.set_starting(call.urn)
            return pod

    def _try_turn(self, call: Call, pod: LivePod, has_edit: Callable[[LivePod], bool]) -> LivePod | None:
        self._raise_if_halted()
        pods = self._recent_pods(call)
        with self._lock:
            self._replicas.observe(pods)
            if stopped := self._stopped_meanwhile(call):
                return stopped
            allowed = self._may_reset(call, has_edit)
            self._raise_if_halted()
            if not allowed:
                return None
            self._replicas.set_resetting(call.urn)
            return pods.get(pod.id, pod)

    def _recent_pods(self, call: Call) -> dict[str, LivePod]:
        """Pods that are starting poll the list anyway, so this seldom sends a request of its own."""
        now, max_age = time.monotonic(), call.scaled(_MAX_LIST_AGE_SECONDS)
        if now < self._list_expires_at:
            return account(call).pods(call, since=0)
        pods = account(call).pods(call, since=now - max_age)
        self._list_expires_at = time.monotonic() + max_age
        return pods

    def _may_reset(self, call: Call, has_edit: Callable[[LivePod], bool]) -> bool:
        replicas = self._replicas
        engine_is_idle = time.monotonic() >= self._engine_idle_at
        # Replicas that are being created or brought back go first.
        if replicas.starting:
            # A create can also fail between its steps, as it does after an unclear reply.
            if engine_is_idle and replicas.starting.isdisjoint(self._in_progress):
                self._halt(_FAILED.format(_names(replicas.starting)))
            return False
        if any(map(replicas.is_in_doubt, replicas.down)):
            return False
        if (replicas.down or len(replicas.found) < replicas.count) and not self._has_waited_for_engine:
            if not engine_is_idle:
                return False
            self._has_waited_for_engine = True
            self._go_on_without_others(call, has_edit)
        max_unavailable = max(1, min(replicas.count, len(replicas.found)) // 4)
        if len(replicas.down) >= max_unavailable and engine_is_idle and not replicas.resetting:
            last = len(replicas.found) - len(replicas.down) <= 1
            risk = "this is the last serving replica" if last else f"at most {max_unavailable} may be down"
            self._halt(f"{risk}, and these are not running: {_names(replicas.down)}. {self._advice()}")
        return len(replicas.down) + len(replicas.resetting) < max_unavailable

    def _go_on_without_others(self, call: Call, has_edit: Callable[[LivePod], bool]) -> None:
        """Decides whether the roll is safe, once the engine has left some replicas down or unknown."""
        replicas = self._replicas
        stopped = {urn: pod for urn in replicas.down if (pod := replicas.pod(urn))}
        if casualties := [urn for urn, pod in stopped.items() if has_edit(pod)]:
            # Without this rule, each retry of a bad edit would take one more replica down.
            self._halt(
                f"these replicas have the same edit, and are not running: {_names(casualties)}. "
                f"If the edit is the cause, fix or revert it. {self._advice()}"
            )
        elif len(replicas.found) == 1 and replicas.is_findable_by_name(call.urn):
            self._halt(
                "this is the last serving replica, and the others have not been created yet. Add replicas in "
                f"an update of their own, or use --parallel {replicas.count} or more and no --target"
            )
        elif (unknown := replicas.count - len(replicas.found)) > 0:
            call.warn(f"{unknown} of the {replicas.count} replicas were not found, so the roll ignores them")

    def _advice(self) -> str:
        return (
            "Bring them back first: run `pulumi up --refresh` with "
            f"--parallel {self._replicas.count} or more, or with a --target for each of them"
        )

    def _expect_engine(self, delay: float = 0) -> None:
        """Notes that the engine is at work on this set, and so may be about to start on another member."""
        self._engine_idle_at = max(self._engine_idle_at, time.monotonic() + delay + SECONDS_FOR_THE_ENGINE)

    def _halt(self, reason: str) -> None:
        with self._lock:
            self._halted_because = self._halted_because or reason

    def _raise_if_halted(self) -> None:
        if self._halted_because:
            raise CloudError(f"the pod was not reset: {self._halted_because}")


def _names(urns: Collection[str]) -> str:
    names = sorted(urn.split("::", 3)[-1] for urn in urns)
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


class _RollingUpdates:
    """The rolling update of each replica set that one provider instance has seen."""

    def __init__(self, call: Call) -> None:
        self._lock = threading.Lock()
        self._by_set: dict[str, RollingUpdate] = {}

    def get(self, stem: str, count: int) -> RollingUpdate:
        """`stem` is what the URNs of the members start with."""
        with self._lock:
            if stem not in self._by_set:
                self._by_set[stem] = RollingUpdate([f"{stem}-{number}" for number in range(count)])
            return self._by_set[stem]


def rolling_update(call: Call, inputs: PodInputs) -> RollingUpdate:
    """The rolling update of a pod's replica set. A pod with no `replica_set` is a set of one."""
    if inputs.replica_set is None or inputs.replicas is None:
        return RollingUpdate([call.urn])
    stem = call.urn.removesuffix(call.name) + inputs.replica_set
    return call.shared(_RollingUpdates).get(stem, inputs.replicas)
