"""Each workload's peak use of its GPU, from a Prometheus reply of DCGM's gauges."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import Field

from pulumi_accelerators.intent.quantities import MIB
from pulumi_accelerators.targets.gke.importing.documents import Stream
from pulumi_accelerators.targets.gke.importing.inventory import Candidate
from pulumi_accelerators.targets.gke.importing.objects import Object, Part

QUERY = '{__name__=~"DCGM_FI_DEV_FB_USED|DCGM_FI_DEV_GPU_UTIL|DCGM_FI_PROF_GR_ENGINE_ACTIVE"}[7d]'

_MEMORY, _UTILIZATION, _ACTIVITY = (
    "DCGM_FI_DEV_FB_USED",
    "DCGM_FI_DEV_GPU_UTIL",
    "DCGM_FI_PROF_GR_ENGINE_ACTIVE",
)
_GAUGE = re.compile(rf"({_MEMORY}|{_UTILIZATION}|{_ACTIVITY})(?![A-Z_])")
_NO_READING = 2**31 - 16
"""DCGM reports a value from here up when it has none."""
_HASH, _NUMBER = r"[a-z0-9]{5,10}", r"[0-9]+"
_POD_SUFFIXES = {
    "Deployment": rf"-{_HASH}-[a-z0-9]{{1,5}}",
    "StatefulSet": rf"-{_NUMBER}",
    "LeaderWorkerSet": rf"-{_NUMBER}(-{_NUMBER})?",
    "ReplicaSet": r"-[a-z0-9]{5}",
    "Job": rf"(-{_NUMBER})?-[a-z0-9]{{5}}",
    "CronJob": rf"-{_NUMBER}(-{_NUMBER})?-[a-z0-9]{{5}}",
    "JobSet": rf"-ROLE-{_NUMBER}-{_NUMBER}-[a-z0-9]{{5}}",
    "InferenceService": rf"-ROLE(-{_NUMBER}-deployment)?-{_HASH}-[a-z0-9]{{5}}",
    **dict.fromkeys(("RayCluster", "RayJob", "RayService"), r"(-[-a-z0-9]+)?-ROLE(-worker)?(-[a-z0-9]{5})?"),
}
"""By kind: what follows an object's name in the names of its Pods."""


class _Series(Part):
    metric: dict[str, str] = Field(default_factory=dict)
    value: tuple[float, float] | None = None
    values: tuple[tuple[float, float], ...] = ()


class _Data(Part):
    result: tuple[_Series, ...]


@dataclass
class Usage:
    """The peaks over all of a workload's Pods and GPUs."""

    memory: int = 0
    compute: float = 0.0
    """The busiest moment, as a part of the GPU or slice that it has."""
    first: float = math.inf
    last: float = -math.inf
    """With `first`: the times of the samples of memory."""
    models: set[str] = field(default_factory=set)
    partitions: set[str] = field(default_factory=set)


def read_usage(streams: Iterable[Stream], candidates: Sequence[Candidate]) -> dict[Candidate, Usage]:
    found: dict[Candidate, Usage] = defaultdict(Usage)
    pods = _Pods(candidates)
    for gauge, series in (each for stream in streams for each in _gauges(stream)):
        labels = series.metric
        pod, namespace = (_label(labels, name) for name in ("pod", "namespace"))
        samples = [
            each for each in series.values or filter(None, [series.value]) if 0 <= each[1] < _NO_READING
        ]
        if not (samples and (candidate := pods.owner(namespace, pod))):
            continue
        usage, peak, partition = (
            found[candidate],
            max(value for _, value in samples),
            labels.get("GPU_I_PROFILE"),
        )
        usage.models |= {labels["modelName"]} if labels.get("modelName") else set()
        usage.partitions |= {partition} if partition else set()
        if gauge == _MEMORY:
            usage.memory = max(usage.memory, math.ceil(peak * MIB))
            usage.first, usage.last = min(usage.first, min(samples)[0]), max(usage.last, max(samples)[0])
        elif gauge == _ACTIVITY or not partition:
            usage.compute = max(usage.compute, peak if gauge == _ACTIVITY else peak / 100)
    return found


def _label(labels: Mapping[str, str], name: str) -> str:
    """Where Prometheus has renamed the exporter's labels, the plain ones describe the exporter itself."""
    spellings = (f"exported_{name}", f"exported_{name}_name", f"{name}_name", f"pod_{name}", name)
    return next((labels[each] for each in spellings if labels.get(each)), "")


def _gauges(stream: Stream) -> Iterator[tuple[str, _Series]]:
    found = False
    for document in stream.documents:
        reply = Object("reply", document if isinstance(document, dict) else {}, stream.source(document))
        if reply.at("status") == "error" or reply.at("data") is None:
            raise stream.refusal(f"is not a successful reply of Prometheus's query API. Ask it for {QUERY}")
        for series in reply.read(_Data, "data").result:
            if gauge := _GAUGE.search(series.metric.get("__name__", "")):
                found = True
                yield gauge[1], series
    if not found:
        raise stream.refusal(
            f"has none of DCGM's gauges. Functions such as max_over_time drop their names. Ask for {QUERY}"
        )


class _Pods:
    """Finds a Pod's workload. Metrics also have Pods that are gone, which only their names give away."""

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self._given = {(pod.namespace, pod.name): each for each in candidates for pod in each.pods}
        self._by_name: dict[tuple[str, str], list[Candidate]] = defaultdict(list)
        for each in candidates:
            self._by_name[each.origin.namespace, each.origin.name].append(each)

    def owner(self, namespace: str, pod: str) -> Candidate | None:
        """A manifest that names no namespace matches any."""
        if found := self._given.get((namespace, pod)) or self._given.get(("", pod)):
            return found
        name = pod = pod[:253]
        while name := name.rpartition("-")[0]:
            named: Sequence[Candidate] = (
                *self._by_name.get((namespace, name), ()),
                *self._by_name.get(("", name), ()),
            )
            for each in named:
                suffix = _POD_SUFFIXES.get(each.origin.kind, "").replace("ROLE", re.escape(each.group.role))
                if re.fullmatch(suffix, pod[len(name) :]) and _has_role(each, pod[len(name) :], len(named)):
                    return each
        return None


def _has_role(candidate: Candidate, suffix: str, groups: int) -> bool:
    """A LeaderWorkerSet's leader has one number after the name, and its workers have two."""
    is_leader = suffix.count("-") == 1
    return (
        candidate.origin.kind != "LeaderWorkerSet"
        or groups == 1
        or is_leader == (candidate.group.role == "leader")
    )
