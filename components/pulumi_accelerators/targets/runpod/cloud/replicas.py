"""Finds the pods of a replica set in RunPod's list, and tracks which of them are not serving."""

from collections.abc import Sequence

from pulumi_accelerators.provider.call import mark_of
from pulumi_accelerators.targets.runpod.cloud.names import mark_in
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
        """Members that have been given a turn, and do not run again yet."""
        self.starting: set[str] = set()
        """The members of `down` that this run is creating or bringing back."""
        self._ids: dict[str, str] = {}
        self._pods: dict[str, LivePod] | None = None
        self._by_mark: dict[str | None, LivePod] = {}
        self._marks = {each: mark_of(each) for each in urns}

    def pod(self, urn: str) -> LivePod | None:
        """A member's pod, as the latest list has it."""
        if urn in self._ids:
            return (self._pods or {}).get(self._ids[urn])
        return self._by_mark.get(self._marks[urn]) if urn in self._marks else None

    def is_findable_by_name(self, urn: str) -> bool:
        """False for a pod that was imported, or whose resource has been renamed."""
        pod = self.pod(urn)
        return pod is not None and urn in self._marks and mark_in(pod.name) == self._marks[urn]

    def observe(self, pods: dict[str, LivePod]) -> None:
        """Takes in RunPod's list of pods. The work is done once for each list, however many members ask."""
        if pods is self._pods:
            return
        self._pods = pods
        # A pod and its replacement have the same mark. If either of them runs, the replica is serving.
        self._by_mark = {mark_in(pod.name): pod for pod in sorted(pods.values(), key=lambda p: p.running)}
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
        unlisted_or_stopped = self._pods is not None and urn in self.found and not (pod and pod.running)
        if urn not in self.resetting and (urn in self.starting or unlisted_or_stopped):
            self.down.add(urn)
        else:
            self.down.discard(urn)
