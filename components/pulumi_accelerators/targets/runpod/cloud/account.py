"""Shares RunPod's answers among the pods of one run, so that many pods stay within its rate limit."""

import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.errors import BrokenError, CloudError
from pulumi_accelerators.targets.runpod.cloud.client import Client, RefusedError
from pulumi_accelerators.targets.runpod.cloud.replies import LivePod, Unreadable
from pulumi_accelerators.targets.runpod.cloud.requests import Body

_SECONDS_BETWEEN_LISTS = 5
# RunPod may not find a pod for a while after its create.
_ATTEMPTS_TO_FIND_A_NEW_POD = 12
_NEVER = float("-inf")
_CAPACITY_FIELDS = ("gpu", "cpu", "cloud", "dataCenterIds", "disk", "mounts")


@dataclass
class _Availability:
    """RunPod's latest answer to a create with one combination of hardware and location."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    answered_at: float = _NEVER
    refusal: RefusedError | None = None


class Account:
    """A RunPod client, with the latest list of pods and the latest answers about capacity."""

    def __init__(self, call: Call) -> None:
        self.client = Client(call.sandbox, call.config.runpod_api_key)
        self._list_lock = threading.Lock()
        self._listed_at = _NEVER
        self._pods: dict[str, LivePod] = {}
        self._names: dict[str, str] = {}
        """By id, also for the pods of the latest list that cannot be read."""
        self._availability: dict[str, _Availability] = {}
        self._marks_sent: set[str] = set()

    def pods(self, call: Call, since: float | None = None) -> dict[str, LivePod]:
        """The readable pods by id, from a list requested after `since` (default: now). Callers share it."""
        since = time.monotonic() if since is None else since
        if self._listed_at >= since:
            return self._pods  # There is no need to wait for a newer list that is on its way.
        with self._list_lock:
            if self._listed_at < since:
                if (early := self._listed_at + _SECONDS_BETWEEN_LISTS - time.monotonic()) > 0:
                    call.pause(early, "waiting for RunPod's list of pods")
                began = time.monotonic()
                listed = self._all_pages(call)
                self._names = {pod.id: pod.name for pod in listed if pod.id}
                self._pods = {pod.id: pod for pod in listed if isinstance(pod, LivePod)}
                self._listed_at = began
            return self._pods

    def _all_pages(self, call: Call) -> list[LivePod | Unreadable]:
        found: list[LivePod | Unreadable] = []
        cursors: list[str | None] = [None]
        while True:
            page = call.retry(lambda: self.client.page(cursors[-1]))
            found += [pod for pod in page.pods if isinstance(pod, Unreadable) or pod.status != "TERMINATED"]
            # A page may be short, or empty, with more to come.
            if not page.pagination.has_next_page:
                return found
            if page.pagination.next_cursor in cursors:
                raise CloudError("RunPod's list of pods has more pages, and no way to reach them. Try again")
            cursors.append(page.pagination.next_cursor)

    def pod(self, call: Call, id: str) -> LivePod | None:
        """Gets a pod by id if the list lacks it, since the list may lag and omits members of clusters."""
        pod = self.pods(call).get(id) or call.retry(lambda: self.client.get(id))
        return pod if pod and pod.status != "TERMINATED" else None

    def find(self, call: Call, id: str, may_be_new: bool = False) -> LivePod:
        """Gets a pod that should exist."""
        for _ in range(_ATTEMPTS_TO_FIND_A_NEW_POD if may_be_new else 1):
            if pod := self.pod(call, id):
                return pod
        raise BrokenError("the pod no longer exists")

    def named(self, call: Call, matches: Callable[[str], bool]) -> list[str]:
        """The ids of the pods whose names match. An unreadable one counts, so that it is not doubled."""
        # Until this resource sends a create, its pods date from earlier runs, so a cached list has them.
        self.pods(call, None if call.mark in self._marks_sent else 0)
        return [id for id, name in self._names.items() if matches(name)]

    def create(self, call: Call, body: Body) -> LivePod:
        """Creates a pod. Of several identical creates one goes first, and "sold out" answers them all."""
        kind = json.dumps([body.get(key) for key in _CAPACITY_FIELDS])
        availability = self._availability.setdefault(kind, _Availability())
        with availability.lock:
            if availability.answered_at < call.started:
                return self._create(call, body, availability)
            if availability.refusal:
                raise RefusedError(availability.refusal.status, availability.refusal.detail)
        return self._create(call, body, availability)

    def _create(self, call: Call, body: Body, availability: _Availability) -> LivePod:
        call.pause(0, "creating the pod")  # After Ctrl-C, nothing more is bought.
        self._marks_sent.add(call.mark)
        try:
            pod = self.client.create(body)
        except RefusedError as refusal:
            if refusal.sold_out:
                availability.refusal, availability.answered_at = refusal, time.monotonic()
            raise
        availability.refusal, availability.answered_at = None, time.monotonic()
        return pod


def account(call: Call) -> Account:
    """The account of the provider instance that serves this call."""
    return call.shared(Account)
