"""Finds the workloads among a cluster's objects, and counts each Pod once."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.targets.gke.exports.needs import NEEDS_ANNOTATION
from pulumi_accelerators.targets.gke.importing import controllers
from pulumi_accelerators.targets.gke.importing.controllers import GROUPS, Autoscaler, PodGroup
from pulumi_accelerators.targets.gke.importing.objects import (
    ACCELERATOR,
    Object,
    PodSpec,
    asks_for_accelerators,
)

Key = tuple[str, str, str]
"""An object's kind, namespace and name."""

_RUN_NO_PODS = frozenset(
    {
        *("Node", "ResourceQuota", "LimitRange", "CustomResourceDefinition", "ControllerRevision", "Event"),
        *("ClusterQueue", "LocalQueue", "ResourceFlavor", "ResourceSlice", "DeviceClass", "ComputeClass"),
        *("HorizontalPodAutoscaler", "ScaledObject"),
    }
)
"""These name GPUs without asking for any."""
_MOST_GENERATIONS = 10


@dataclass(eq=False)
class Candidate:
    """A group of Pods that may become a workload."""

    origin: Object
    group: PodGroup
    name: str
    title: str
    """Where it comes from, in words."""
    pods: list[Object] = field(default_factory=list)
    """Those of its Pods that are in the input and have not finished."""

    @property
    def spec(self) -> PodSpec:
        return self.group.template.spec or PodSpec()

    @property
    def running(self) -> int:
        return max(self.group.replicas, len(self.pods))


def left_out(origin: Object, why: str) -> Problem:
    return Problem((), f"{origin} is left out: {why}", origin.source)


class Inventory:
    def __init__(self, objects: Iterable[Object]) -> None:
        # An object that is given twice counts once, as the later file has it.
        self._objects: dict[Key, Object] = {
            (each.kind, each.namespace, each.metadata.name or f"#{index}"): each
            for index, each in enumerate(objects)
        }
        self.nodes = [each for each in self._objects.values() if each.kind == "Node"]
        self.candidates: list[Candidate] = []
        self.omissions: list[Problem] = []
        self._ranges = dict(self._autoscalers())
        self._collect()

    def _collect(self) -> None:
        asking = [each for each in self._objects.values() if _asks(each) and not _is_finished_child(each)]
        tops = {each: self._top(each) for each in asking}
        made: dict[Object, list[Object]] = defaultdict(list)
        for each, top in tops.items():
            made[top].append(each)
        stray: dict[tuple[Key, str], list[Object]] = defaultdict(list)
        understood = {
            self._objects.get(key) for top in made if top.kind in GROUPS for key in self._ancestors(top)
        }
        for top, objects in made.items():
            if top.kind not in GROUPS:
                is_covered = top in understood and top.kind != "DaemonSet"
                if not is_covered and not any(self._objects.get(key) in tops for key in self._ancestors(top)):
                    self.omissions.append(left_out(top, _why_unknown(top)))
            elif controllers.has_finished(top):
                self.omissions.append(left_out(top, "it has finished"))
            elif top.kind == "Pod" and (owner := next(self._ancestors(top), None)):
                spec = top.read(PodSpec, "spec")
                stray[_controller_key(owner), repr((spec.requested, spec.node_selector))].append(top)
            else:
                self._add(top, [each for each in objects if each.kind == "Pod"])
        for ((kind, namespace, name), _), pods in stray.items():
            if kind == "DaemonSet":
                given = (kind, namespace, name) in self._objects
                self.omissions += [] if given else [left_out(pods[0], f"it belongs to the DaemonSet {name}")]
                continue
            group = self._scaled(
                (kind, namespace, name), replace(next(GROUPS["Pod"](pods[0])), replicas=len(pods))
            )
            self.candidates.append(
                Candidate(pods[0], group, name, f"The Pods of {kind} {namespace}/{name}", pods)
            )

    def _add(self, top: Object, pods: list[Object]) -> None:
        is_ours = NEEDS_ANNOTATION in top.metadata.annotations
        groups = [each for each in GROUPS[top.kind](top) if is_ours or _wants_devices(each)]
        if not groups and pods:
            # The GPUs come from elsewhere, such as a KServe runtime or a webhook.
            groups = [replace(next(GROUPS["Pod"](pods[0])), replicas=len(pods))]
        if not groups:
            self.omissions.append(left_out(top, "it asks for GPUs outside its containers' resources"))
        by_role: dict[str, list[Object]] = defaultdict(list)
        for pod in pods:
            by_role[controllers.role_of(pod) if groups[1:] else groups[0].role].append(pod)
        for group in groups:
            name, title = (
                (f"{top.name}-{group.role}", f"{top}, {group.role}") if groups[1:] else (top.name, str(top))
            )
            scaled = self._scaled((top.kind, top.namespace, top.name), group)
            self.candidates.append(
                Candidate(top, scaled, name or top.kind.lower(), title, by_role[group.role])
            )

    def _scaled(self, key: Key, group: PodGroup) -> PodGroup:
        if key not in self._ranges:
            return group
        least, most = (count * group.pods_per_replica for count in self._ranges[key])
        return replace(group, replicas=min(max(group.replicas, least), most), least=least, most=most)

    def _autoscalers(self) -> Iterator[tuple[Key, tuple[int, int]]]:
        # KEDA makes an autoscaler of its own, which cannot say that it scales to zero. So KEDA's comes last.
        for kind in ("HorizontalPodAutoscaler", "ScaledObject"):
            for each in (each for each in self._objects.values() if each.kind == kind):
                spec = each.read(Autoscaler, "spec")
                least, most = spec.min_replicas, spec.max_replicas or spec.min_replicas
                if kind == "ScaledObject":
                    least, most = spec.min_replica_count, spec.max_replica_count
                target = spec.scale_target_ref
                yield (target.kind, each.namespace, target.name), (least, max(least, most))

    def _top(self, each: Object) -> Object:
        """The highest object above this one whose kind is understood, or else the object itself."""
        above = (self._objects.get(key) for key in self._ancestors(each))
        return [each, *(one for one in above if one and one.kind in GROUPS)][-1]

    def _ancestors(self, each: Object) -> Iterator[Key]:
        """Nearest first. An owner that is not in the input may still be known by its name."""
        for _ in range(_MOST_GENERATIONS):
            references = sorted(each.metadata.owner_references, key=lambda owner: not owner.controller)
            keys = [(owner.kind, each.namespace, owner.name) for owner in references[:1]]
            keys += [_controller_key(key) for key in keys]
            labels = each.metadata.labels
            keys += [
                (kind, each.namespace, labels[key])
                for key, kind in controllers.OWNER_LABELS.items()
                if key in labels
            ]
            keys = [
                key for key in dict.fromkeys(keys) if key[0] != "Node" and self._objects.get(key) is not each
            ]
            given = next((key for key in keys if key in self._objects), None)
            yield from [given] if given else keys
            if given is None:
                return
            each = self._objects[given]


def _controller_key(owner: Key) -> Key:
    """The Deployment of a ReplicaSet or the CronJob of a Job, which their names give away. Else the owner."""
    kind, namespace, name = owner
    if kind == "ReplicaSet" and "-" in name:
        return "Deployment", namespace, name.rpartition("-")[0]
    if kind == "Job" and (scheduled := re.fullmatch(r"(.+)-[0-9]{8,}", name)):
        return "CronJob", namespace, scheduled[1]
    return owner


def _asks(each: Object) -> bool:
    is_ours = each.kind in ("Deployment", "Job") and NEEDS_ANNOTATION in each.metadata.annotations
    return is_ours or (each.kind not in _RUN_NO_PODS and asks_for_accelerators(each.data))


def _is_finished_child(each: Object) -> bool:
    return each.kind == "Pod" and bool(each.metadata.owner_references) and controllers.has_finished(each)


def _wants_devices(group: PodGroup) -> bool:
    spec = group.template.spec
    return bool(spec and (spec.resource_claims or any(map(ACCELERATOR.fullmatch, spec.requested))))


def _why_unknown(each: Object) -> str:
    if each.kind == "DaemonSet":
        return "it asks for a GPU on every node, which no workload can state"
    return "it asks for GPUs, and its kind is not understood. Add its Pods to the input, or write it by hand"
