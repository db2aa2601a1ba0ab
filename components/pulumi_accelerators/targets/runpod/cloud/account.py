"""What the pods of one `pulumi` run learn for each other, so that many stay within RunPod's rate limit."""

import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.errors import CloudError
from pulumi_accelerators.targets.runpod.cloud.client import Client, RefusedError
from pulumi_accelerators.targets.runpod.cloud.replies import LivePod
from pulumi_accelerators.targets.runpod.cloud.requests import Body

_SECONDS_BETWEEN_LISTS = 5
_NEVER = float("-inf")
_DECIDES_CAPACITY = ("gpu", "cpu", "cloud", "dataCenterIds", "disk", "mounts")


@dataclass
class _Stock:
    """The latest answer to a create of one kind of pod."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    learnt_at: float = _NEVER
    refusal: RefusedError | None = None


class Account:
    def __init__(self, client: Client) -> None:
        self.client = client
        self._listing = threading.Lock()
        self._listed_at = _NEVER
        self._pods: dict[str, LivePod] = {}
        self._stock: dict[str, _Stock] = {}
        self._has_sent: set[str] = set()

    def pods(self, call: Call, since: float | None = None) -> dict[str, LivePod]:
        """Every pod by id, from a list that began after `since` or else now. Callers share one."""
        since = time.monotonic() if since is None else since
        with self._listing:
            if self._listed_at < since:
                if (early := self._listed_at + _SECONDS_BETWEEN_LISTS - time.monotonic()) > 0:
                    call.pause(early, "waiting for RunPod's list of pods")
                began = time.monotonic()
                self._pods = self._all_pages(call)
                self._listed_at = began
            return self._pods

    def _all_pages(self, call: Call) -> dict[str, LivePod]:
        found: dict[str, LivePod] = {}
        cursor: str | None = None
        while True:
            page = call.retry(lambda: self.client.page(cursor))  # noqa: B023
            found |= {pod.id: pod for pod in page.pods if pod.status != "TERMINATED"}
            # A page may be short, or empty, with more to come.
            if not page.pagination.has_next_page:
                return found
            if page.pagination.next_cursor in (None, cursor):
                raise CloudError("RunPod's list of pods has more pages, and no way to reach them. Try again")
            cursor = page.pagination.next_cursor

    def pod(self, call: Call, id: str) -> LivePod | None:
        """The list may lag, and leaves out members of clusters, so a pod that it lacks is asked for."""
        pod = self.pods(call).get(id) or call.retry(lambda: self.client.get(id))
        return pod if pod and pod.status != "TERMINATED" else None

    def named(self, call: Call, matches: Callable[[str], bool]) -> list[str]:
        """Pods that this resource may have made. Until it sends a create, any list of this run has them."""
        pods = self.pods(call, None if call.mark in self._has_sent else 0)
        return [id for id, pod in pods.items() if matches(pod.name)]

    def create(self, call: Call, body: Body) -> LivePod:
        """Of pods that are alike, one asks first. If there is no capacity, the others need not ask."""
        kind = json.dumps([body.get(key) for key in _DECIDES_CAPACITY])
        stock = self._stock.setdefault(kind, _Stock())
        with stock.lock:
            if stock.learnt_at < call.started:
                return self._create(call, body, stock)
            if stock.refusal:
                raise RefusedError(stock.refusal.status, stock.refusal.detail)
        return self._create(call, body, stock)

    def _create(self, call: Call, body: Body, stock: _Stock) -> LivePod:
        call.pause(0, "creating the pod")  # After Ctrl-C, nothing more is bought.
        self._has_sent.add(call.mark)
        try:
            pod = self.client.create(body)
        except RefusedError as refusal:
            if refusal.sold_out:
                stock.refusal, stock.learnt_at = refusal, time.monotonic()
            raise
        stock.refusal, stock.learnt_at = None, time.monotonic()
        return pod


_accounts: WeakKeyDictionary[threading.Event, Account] = WeakKeyDictionary()
_opening = threading.Lock()


def account(call: Call) -> Account:
    """One for each provider and run, which is what the calls that share a `cancelled` have in common."""
    with _opening:
        if call.cancelled not in _accounts:
            _accounts[call.cancelled] = Account(Client(call.sandbox, call.config.runpod_api_key))
        return _accounts[call.cancelled]
