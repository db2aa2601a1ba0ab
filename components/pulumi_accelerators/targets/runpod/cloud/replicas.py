"""Finds the pods of a replica set in RunPod's list, and tracks which of them are not serving."""

from collections import Counter
from collections.abc import Sequence

from pulumi_accelerators.provider.call import mark_of
from pulumi_accelerators.targets.runpod.cloud.names import mark_in
from pulumi_accelerators.targets.runpod.cloud.readiness import LOOKS_WITHOUT_CONTAINER
from pulumi_accelerators.targets.runpod.cloud.replies import LivePod


class Replicas:
    """The members of one replica set, by URN. The caller holds a lock.

    The engine gives the id of each member that it diffs. Under `--target` or a low `--parallel` it shows only
    some of them. The others are found by their marks, which follow from their URNs.
    """

    def __init__(self, urns: Sequence[str]) -> None:
        self.count = len(urns)
        self.found: set[str] = set()
        """Members that are known to have a pod, or whose create has begun."""
        self.down: set[str] = set()
        """Members that are not serving, apart from those in `resetting`."""
        self.resetting: set[str] = set()
        """Members that have been given a turn, and do not serve again yet."""
        self.starting: set[str] = set()
        """The members of `down` that this run is creating or bringing back."""
        self._lists_without_container = Counter[str]()
        """By pod id: in how many of the latest lists in a row it was RUNNING with no `runtime`."""
        self._ids: dict[str, str] = {}
        self._pods: dict[str, LivePod] | None = None
        self._by_mark: dict[str | None, LivePod] = {}
        self._marks = {each: mark_of(each) for each in urns}

    def pod(self, urn: str) -> LivePod | None:
        """A member's pod, as the latest list has it."""
        if urn in self._ids:
            return (self._pods or {}).get(self._ids[urn])
        return self._by_mark.get(self._marks[urn]) if urn in self._marks else None

    def is_in_doubt(self, urn: str) -> bool:
        """True for a member whose container has only just gone missing. That may be a gap in the reports."""
        pod = self.pod(urn)
        return pod is not None and 0 < self._lists_without_container[pod.id] < LOOKS_WITHOUT_CONTAINER

    def is_findable_by_name(self, urn: str) -> bool:
        """False for a pod that was imported, or whose resource has been renamed."""
        pod = self.pod(urn)
        return pod is not None and urn in self._marks and mark_in(pod.name) == self._marks[urn]

    def observe(self, pods: dict[str, LivePod]) -> None:
        """Takes in RunPod's list of pods. The work is done once for each list, however many members ask."""
        if pods is self._pods:
            return
        self._pods = pods
        before = self._lists_without_container
        self._lists_without_container = Counter(
            {id: before[id] + 1 for id, pod in pods.items() if pod.running and not pod.serving}
        )
        # A pod and its replacement have the same mark. If either of them serves, the replica does.
        self._by_mark = {mark_in(pod.name): pod for pod in sorted(pods.values(), key=lambda p: p.serving)}
        for urn in self._marks.keys() | self._ids.keys():
            self._classify(urn)

    def set_id(self, urn: str, id: str) -> None:
        self._ids[urn] = id
        self._classify(urn)

    def set_starting(self, urn: str) -> None:
        """Counts a member as down until `set_running` or `set_stopped`, whatever the list says."""
        self.starting.add(urn)
        self._classify(urn)

    def set_resetting(self, urn: str) -> None:
        self.resetting.add(urn)
        self._classify(urn)

    def set_running(self, urn: str) -> None:
        for members in (self.starting, self.resetting, self.down):
            members.discard(urn)

    def set_stopped(self, urn: str) -> None:
        self.set_running(urn)
        self.down.add(urn)

    def _classify(self, urn: str) -> None:
        pod = self.pod(urn)
        if pod or urn in self._ids or urn in self.starting:
            self.found.add(urn)
        is_listed_as_down = self._pods is not None and urn in self.found and not (pod and pod.serving)
        if urn not in self.resetting and (urn in self.starting or is_listed_as_down):
            self.down.add(urn)
        else:
            self.down.discard(urn)
