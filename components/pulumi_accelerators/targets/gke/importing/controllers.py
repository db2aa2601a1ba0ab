"""The kinds of object that make Pods, and how many of which Pods each makes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from pydantic import Field

from pulumi_accelerators.targets.gke.importing.objects import (
    Container,
    Count,
    Object,
    Part,
    PodSpec,
    Template,
)


@dataclass(frozen=True)
class PodGroup:
    """Identical Pods of one object."""

    template: Template
    replicas: int
    """How many run now."""
    least: int | None = None
    most: int | None = None
    """With `least`: the range of its autoscaler."""
    role: str = ""
    """What tells it from the object's other groups, in the word that its Pods' labels have."""
    pods_per_replica: int = 1
    """The Pods of this group for each replica that an autoscaler of the object counts."""


class _Replicated(Part):
    replicas: Count = 1
    template: Template = Field(default_factory=Template)


class _Job(Part):
    parallelism: Count = 1
    completions: Count | None = None
    suspend: bool = False
    template: Template = Field(default_factory=Template)

    @property
    def pods(self) -> int:
        return self.parallelism if self.completions is None else min(self.parallelism, self.completions)


class _JobTemplate(Part):
    spec: _Job = Field(default_factory=_Job)


class _ReplicatedJob(Part):
    name: str = ""
    replicas: Count = 1
    template: _JobTemplate = Field(default_factory=_JobTemplate)


class _JobSet(Part):
    replicated_jobs: tuple[_ReplicatedJob, ...] = ()
    suspend: bool = False


class _LeaderWorker(Part):
    size: Count = Field(1, ge=1)
    leader_template: Template | None = None
    worker_template: Template = Field(default_factory=Template)


class _LeaderWorkerSet(Part):
    replicas: Count = 1
    leader_worker_template: _LeaderWorker = Field(default_factory=_LeaderWorker)


class _RayGroup(Part):
    group_name: str = ""
    replicas: Count = 0
    min_replicas: Count = 0
    max_replicas: Count | None = None
    num_of_hosts: Count = 1
    template: Template = Field(default_factory=Template)


class _RayCluster(Part):
    head_group_spec: _RayGroup = Field(default_factory=_RayGroup)
    worker_group_specs: tuple[_RayGroup, ...] = ()
    enable_in_tree_autoscaling: bool = False


class _KServeComponent(PodSpec):
    min_replicas: Count = 1
    max_replicas: Count = 0
    pipeline_parallel_size: Count = 2


class _Parallelism(Part):
    pipeline: Count = 1
    data: Count = 1
    data_local: Count = Field(1, ge=1)


class _Scaling(Part):
    min_replicas: Count = 1
    max_replicas: Count


class _KServeLlm(Part):
    replicas: Count = 1
    scaling: _Scaling | None = None
    parallelism: _Parallelism = Field(default_factory=_Parallelism)
    template: PodSpec | None = None
    worker: PodSpec | None = None


def _batch(template: Template, pods: int, *, is_waiting: bool, role: str = "") -> PodGroup:
    return PodGroup(template, 0, 0, pods, role) if is_waiting else PodGroup(template, pods, role=role)


def _pod(pod: Object) -> Iterator[PodGroup]:
    yield PodGroup(pod.read(Template), 1)


def _replicated(each: Object) -> Iterator[PodGroup]:
    spec = each.read(_Replicated, "spec")
    yield PodGroup(spec.template, spec.replicas)


def _job(job: Object) -> Iterator[PodGroup]:
    spec = job.read(_Job, "spec")
    yield _batch(spec.template, spec.pods, is_waiting=spec.suspend)


def _cron_job(job: Object) -> Iterator[PodGroup]:
    spec = job.read(_Job, "spec", "jobTemplate", "spec")
    yield _batch(spec.template, spec.pods, is_waiting=True)


def _job_set(job_set: Object) -> Iterator[PodGroup]:
    spec = job_set.read(_JobSet, "spec")
    for each in spec.replicated_jobs:
        job = each.template.spec
        yield _batch(job.template, each.replicas * job.pods, is_waiting=spec.suspend, role=each.name)


def _leader_worker_set(each: Object) -> Iterator[PodGroup]:
    spec = each.read(_LeaderWorkerSet, "spec")
    group = spec.leader_worker_template
    if group.leader_template:
        yield PodGroup(group.leader_template, spec.replicas, role="leader")
    if workers := group.size - bool(group.leader_template):
        yield PodGroup(
            group.worker_template, spec.replicas * workers, role="worker", pods_per_replica=workers
        )


def _ray(*place: str) -> Callable[[Object], Iterator[PodGroup]]:
    def groups(each: Object) -> Iterator[PodGroup]:
        spec = each.read(_RayCluster, *place)
        yield PodGroup(spec.head_group_spec.template, 1, role="head")
        for group in spec.worker_group_specs:
            least, most, hosts = group.min_replicas, group.max_replicas, group.num_of_hosts
            now = max(group.replicas if most is None else min(group.replicas, most), least)
            # Without Ray's autoscaler nothing goes below `replicas`, though users scale up by hand.
            floor = least if spec.enable_in_tree_autoscaling else now
            yield PodGroup(
                group.template, now * hosts, floor * hosts, most and most * hosts, group.group_name
            )

    return groups


_KSERVE_SERVERS = (
    *("model", "huggingface", "pytorch", "tensorflow", "triton", "onnx", "sklearn", "xgboost", "lightgbm"),
    *("paddle", "pmml", "art"),
)


def _inference_service(service: Object) -> Iterator[PodGroup]:
    def template(spec: PodSpec, *place: str) -> Template:
        servers = (service.read(Container, *place, key) for key in _KSERVE_SERVERS if service.at(*place, key))
        return Template.model_construct(
            spec=spec.model_copy(update={"containers": (*servers, *spec.containers)})
        )

    for role in ("predictor", "transformer", "explainer"):
        spec = service.read(_KServeComponent, "spec", role)
        least, most = spec.min_replicas, max(spec.max_replicas, spec.min_replicas, 1)
        group = PodGroup(template(spec, "spec", role), least, least, most, role)
        yield group
        if service.at("spec", role, "workerSpec") is not None:
            workers = service.read(_KServeComponent, "spec", role, "workerSpec")
            # Unless the workers state resources of their own, they are like the Pod that leads them.
            own = template(workers, "spec", role, "workerSpec") if workers.requested else group.template
            count = max(workers.pipeline_parallel_size - 1, 0)
            yield replace(
                group,
                template=own,
                replicas=least * count,
                least=least * count,
                most=most * count,
                role="worker",
            )


def _llm_inference_service(service: Object) -> Iterator[PodGroup]:
    for role, place in (("main", ("spec",)), ("prefill", ("spec", "prefill"))):
        spec = service.read(_KServeLlm, *place)
        # With a worker, each replica is a group of Pods that the template leads.
        size = max(spec.parallelism.data // spec.parallelism.data_local, spec.parallelism.pipeline)
        workers = size - bool(spec.template) if spec.worker else 0
        least, most = spec.replicas, spec.replicas
        if spec.scaling:
            least, most = spec.scaling.min_replicas, spec.scaling.max_replicas
        for pod, count, name in ((spec.template, 1, role), (spec.worker, workers, f"{role}-worker")):
            if count > 0:
                template = Template.model_construct(spec=pod)
                yield PodGroup(template, least * count, least * count, most * count, name)


GROUPS: dict[str, Callable[[Object], Iterator[PodGroup]]] = {
    "Pod": _pod,
    "Deployment": _replicated,
    "StatefulSet": _replicated,
    "ReplicaSet": _replicated,
    "ReplicationController": _replicated,
    "Job": _job,
    "CronJob": _cron_job,
    "JobSet": _job_set,
    "LeaderWorkerSet": _leader_worker_set,
    "RayCluster": _ray("spec"),
    "RayJob": _ray("spec", "rayClusterSpec"),
    "RayService": _ray("spec", "rayClusterConfig"),
    "InferenceService": _inference_service,
    "LLMInferenceService": _llm_inference_service,
}
"""By kind."""

OWNER_LABELS = {
    "leaderworkerset.sigs.k8s.io/name": "LeaderWorkerSet",
    "jobset.sigs.k8s.io/jobset-name": "JobSet",
    "serving.kserve.io/inferenceservice": "InferenceService",
    "ray.io/cluster": "RayCluster",
}
"""The labels that name an object's owner, even where the objects between the two are not given."""


def role_of(pod: Object) -> str:
    """The `PodGroup.role` that a Pod's labels name."""
    labels = pod.metadata.labels
    if (part := labels.get("app.kubernetes.io/component", "")).startswith("llminferenceservice-workload"):
        return ("prefill" if "-prefill" in part else "main") + ("-worker" if "-worker" in part else "")
    if index := labels.get("leaderworkerset.sigs.k8s.io/worker-index"):
        return "leader" if index == "0" else "worker"
    if labels.get("ray.io/node-type") == "head":
        return "head"
    keys = ("ray.io/group", "jobset.sigs.k8s.io/replicatedjob-name", "component")
    return next((labels[key] for key in keys if key in labels), "")


class _Condition(Part):
    type: str = ""
    status: str = ""


class _Status(Part):
    phase: str = ""
    job_deployment_status: str = ""
    conditions: tuple[_Condition, ...] = ()


def has_finished(each: Object) -> bool:
    if each.kind not in ("Pod", "Job", "JobSet", "RayJob"):
        return False
    status = each.read(_Status, "status")
    reached = {
        status.phase,
        status.job_deployment_status,
        *(c.type for c in status.conditions if c.status == "True"),
    }
    return not reached.isdisjoint(("Succeeded", "Failed", "Complete", "Completed"))


class _Reference(Part):
    kind: str = "Deployment"
    name: str = ""


class Autoscaler(Part):
    """A HorizontalPodAutoscaler, or KEDA's ScaledObject."""

    scale_target_ref: _Reference
    min_replicas: Count = 1
    max_replicas: Count | None = None
    min_replica_count: Count = 0
    max_replica_count: Count = 100
