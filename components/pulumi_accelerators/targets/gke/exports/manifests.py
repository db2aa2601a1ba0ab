"""Whole Kubernetes objects for a workload, for the component and for the command line."""

import base64
import hashlib
import json
import re
from collections.abc import Iterator

from pulumi_accelerators.intent.errors import IntentError, Problem
from pulumi_accelerators.intent.workload import Capacity, Container
from pulumi_accelerators.plan.describe import counted
from pulumi_accelerators.targets.gke.args import GkeArgs
from pulumi_accelerators.targets.gke.exports import container as main
from pulumi_accelerators.targets.gke.exports import gpu_direct
from pulumi_accelerators.targets.gke.exports.gpu_direct import Json
from pulumi_accelerators.targets.gke.exports.needs import NEEDS_ANNOTATION, needs
from pulumi_accelerators.targets.gke.exports.resources import gpus_of
from pulumi_accelerators.targets.gke.exports.scheduling import (
    Scheduling,
    fresh_plan_note,
    installers,
    scheduling,
)
from pulumi_accelerators.targets.gke.exports.yaml_text import to_yaml
from pulumi_accelerators.targets.gke.fields import OWN_PREFIX
from pulumi_accelerators.targets.target import Planned

_NAME_LABEL = "app.kubernetes.io/name"
_LONGEST_NAME = 52
"""A Service's name and a Job's host names have up to 63 characters, with a suffix."""
_IMAGE_PULL_SECONDS = 900


def object_name(workload: str) -> str:
    """The workload's own name, if Kubernetes allows it. Otherwise one like it, with a digest."""
    if re.fullmatch(r"[a-z]([-a-z0-9]*[a-z0-9])?", workload) and len(workload) <= _LONGEST_NAME:
        return workload
    stem = re.sub(r"[^a-z0-9]+", "-", workload.lower()).lstrip("-0123456789")[: _LONGEST_NAME - 7].strip("-")
    return f"{stem or 'workload'}-{hashlib.sha256(workload.encode()).hexdigest()[:6]}"


def containers(planned: Planned[GkeArgs]) -> dict[str, Container]:
    """By workload that gets a manifest. One with a model needs no image, since it has vLLM's."""
    stated = ((name, each, each.container) for name, each in sorted(planned.workloads.items()))
    return {name: own for name, each, own in stated if own and (own.image is not None or each.model)}


def warnings(planned: Planned[GkeArgs]) -> Iterator[Problem]:
    with_manifest, stated_networks = containers(planned), planned.args.pod_networks
    for name, workload in planned.workloads.items():
        if workload.container is None or planned.plan.whole_of(name) != name:
            continue
        found = list(main.problems(workload.container))
        if name not in with_manifest:
            found = [Problem(("container",), "has no image, so the workload gets no manifest")]
        elif workload.gpu_direct:
            offer = planned.plan.offer(planned.plan.placements[name].preferred)
            usual = gpu_direct.usual_network_names(offer)
            if usual and len(stated_networks) != len(usual):
                message = (
                    f"the Pods of {name} attach to the Network objects {usual[0]} to {usual[-1]}, "
                    f"as in Google's guide. Create those, or list the names of your own {len(usual)}"
                )
                yield Problem(("pod_networks",), message)
            script = gpu_direct.pod_parts(offer, name, 0, ()).script
            if script and not (workload.model or _names_program(workload.container)):
                message = (
                    f"names no program, so the image's entry point must source {script}, or be a bash script"
                )
                found.append(Problem(("container", "command"), message))
        yield from (problem.under("workloads", name) for problem in found)


def _names_program(container: Container) -> bool:
    """A command that is not known yet is taken to name one."""
    words = container.command
    first = next(iter(words or ()), "-") if words is None or isinstance(words, tuple) else words
    return not (isinstance(first, str) and first.startswith("-"))


class Manifest:
    """The objects of one workload. `container` is the workload's, with every value known."""

    def __init__(
        self, planned: Planned[GkeArgs], workload: str, placed: Scheduling, container: Container
    ) -> None:
        self._planned, self._key, self._placed, self._container = planned, workload, placed, container
        self._workload, self._name = (
            planned.workloads[workload],
            object_name(planned.plan.first_name(workload)),
        )
        self._offer = planned.plan.offer(planned.plan.placements[workload].preferred)
        sizing = planned.plan.sizings.get(workload)
        self._serving = sizing.serving if sizing else None
        self._ports, self._variables = main.ports_of(container, self._serving), main.variables_of(container)
        bought = [each for each in self._workload.capacities if each is not Capacity.RESERVED]
        self._is_job = self._workload.gpu_direct or bought[:1] == [Capacity.FLEX_START]
        # A Job is applied when its work is to run, and its pool may wait at no nodes until then.
        self._replicas = self._workload.replicas or (self._workload.ceiling if self._is_job else 0)
        self._parts = gpu_direct.pod_parts(self._offer, self._name, self._replicas, planned.args.pod_networks)

    def objects(self) -> list[Json]:
        """In the order in which they can be applied."""
        secrets = [self._secret()] if self._variables else []
        return [
            *secrets,
            *self._parts.objects,
            self._service(),
            self._job() if self._is_job else self._deployment(),
        ]

    def _labels(self) -> dict[str, str]:
        return {_NAME_LABEL: self._name}

    def _object(self, api_version: str, kind: str, name: str, **fields: object) -> Json:
        metadata: Json = {"name": name, "labels": self._labels()}
        if kind in ("Deployment", "Job"):
            metadata["annotations"] = {NEEDS_ANNOTATION: json.dumps(needs(self._planned, self._key))}
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}

    def _secret(self) -> Json:
        data = {name: base64.b64encode(value.encode()).decode() for name, value in self._variables.items()}
        return self._object("v1", "Secret", f"{self._name}-env", data=data)

    def _service(self) -> Json:
        """A Service cannot change to or from headless, so a Deployment's headless one has another name."""
        ports = [{"name": p.name, "port": p.number, "protocol": p.protocol} for p in self._ports]
        spec: Json = {"selector": self._labels()} | ({"ports": ports} if ports else {})
        if self._is_job:
            # The Pods find each other by name while they start.
            spec |= {"clusterIP": "None", "publishNotReadyAddresses": True}
        elif not ports:
            return self._object("v1", "Service", f"{self._name}-headless", spec=spec | {"clusterIP": "None"})
        return self._object("v1", "Service", self._name, spec=spec)

    def _deployment(self) -> Json:
        # A pool has no slot for a Pod beyond the ceiling, so a rollout that waited for one would never end.
        surge = min(self._workload.ceiling - self._replicas, -(-self._replicas // 4))
        spec: Json = {
            "replicas": self._replicas,
            "selector": {"matchLabels": self._labels()},
            "strategy": {
                "type": "RollingUpdate",
                "rollingUpdate": {"maxSurge": surge, "maxUnavailable": "25%"},
            },
        }
        if self._serving:
            spec["progressDeadlineSeconds"] = main.start_seconds(self._serving) + _IMAGE_PULL_SECONDS
        spread = {
            "topologyKey": "topology.kubernetes.io/zone",
            "maxSkew": 1,
            # A pool's nodes are wherever there was stock, and every slot is needed.
            "whenUnsatisfiable": "ScheduleAnyway",
            "labelSelector": {"matchLabels": self._labels()},
        }
        spec["template"] = self._template({"topologySpreadConstraints": [spread]})
        return self._object("apps/v1", "Deployment", self._name, spec=spec)

    def _job(self) -> Json:
        spec = {
            "completionMode": "Indexed",
            "completions": self._replicas,
            "parallelism": self._replicas,
            "template": self._template({"restartPolicy": "Never", "subdomain": self._name}),
        }
        return self._object("batch/v1", "Job", self._name, spec=spec)

    def _template(self, of_kind: Json) -> Json:
        parts, annotations = self._parts, dict(self._parts.annotations)
        if self._variables:
            # An edit of a variable restarts the Pods. The digest is too short to tell what the values are.
            digest = hashlib.sha256(json.dumps(self._variables).encode()).hexdigest()[:4]
            annotations[f"{OWN_PREFIX}env"] = digest
        spec: Json = {key: value for key, value in self._placed.items() if key != "resources"} | of_kind
        volumes: list[Json] = [
            {"name": name, "hostPath": {"path": path}} for name, path in parts.host_paths.items()
        ]
        mounts = dict(parts.mounts)
        if gpus_of(self._workload, self._offer) > 1:
            # The processes of several GPUs talk through /dev/shm, which has only 64MB by default.
            limit = {"sizeLimit": parts.shared_memory} if parts.shared_memory else {}
            volumes.append({"name": "shared-memory", "emptyDir": {"medium": "Memory", **limit}})
            mounts["shared-memory"] = "/dev/shm"
        spec |= {
            # A Service whose name starts with `vllm` would otherwise set variables that vLLM reads.
            "enableServiceLinks": False,
            "resourceClaims": [{"name": n, "resourceClaimTemplateName": t} for n, t in parts.claims.items()],
            "initContainers": [parts.sidecar] if parts.sidecar else [],
            "containers": [self._main(mounts)],
            "volumes": volumes,
        }
        metadata = {"labels": self._labels(), "annotations": annotations}
        return {"metadata": _without_empty(metadata), "spec": _without_empty(spec)}

    def _main(self, mounts: dict[str, str]) -> Json:
        parts, image = self._parts, self._container.image
        if image is None:
            from pulumi_accelerators.sizing.server import IMAGE

            image = IMAGE
        command = main.command(self._container, self._serving, parts.script)
        variables: dict[str, str | Json] = dict(parts.variables)
        if parts.script and "command" not in command:
            variables["BASH_ENV"] = parts.script
        if self._is_job:
            index = "metadata.annotations['batch.kubernetes.io/job-completion-index']"
            variables["MASTER_ADDR"], variables["NNODES"] = (
                f"{self._name}-0.{self._name}",
                str(self._replicas),
            )
            variables["NODE_RANK"] = {"fieldRef": {"fieldPath": index}}
        claims = [{"name": name} for name in parts.claims]
        container = {
            "name": main.NAME,
            "image": image,
            **command,
            "env": main.environment(variables, f"{self._name}-env", self._variables),
            "ports": [
                {"name": p.name, "containerPort": p.number, "protocol": p.protocol} for p in self._ports
            ],
            "resources": _without_empty({**self._placed["resources"], "claims": claims}),
            **(main.probes(self._ports, self._serving) if self._serving or not self._is_job else {}),
            "securityContext": {"capabilities": {"add": list(parts.capabilities)}}
            if parts.capabilities
            else {},
            "volumeMounts": gpu_direct.volume_mounts(mounts),
        }
        return _without_empty(container)


def _without_empty(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value not in ([], {})}


def render(planned: Planned[GkeArgs]) -> str:
    """Renders the objects of every workload that has a container, as YAML documents."""
    stated = containers(planned)
    if not stated:
        message = (
            "none on GKE has a container.image or a model. For your own manifests, use --format kustomize"
        )
        raise IntentError([Problem(("workloads",), message)])
    objects = [
        each
        for name, container in stated.items()
        for each in Manifest(planned, name, scheduling(planned, name), container).objects()
    ]
    notes = [fresh_plan_note(planned, "manifests")]
    if any(each["kind"] == "Secret" for each in objects):
        notes.append("The Secrets below hold the values of container.env. Keep them out of version control.")
    to_apply = {url for name, url in installers(planned).items() if name in stated}
    if any("initContainers" in each.get("spec", {}).get("template", {}).get("spec", ()) for each in objects):
        to_apply.add(gpu_direct.DEVICE_INJECTOR)
    notes += [f"Still to be applied: {url}" for url in sorted(to_apply)]
    if without := len(planned.plan.placements) - len(stated):
        notes.append(f"{counted(without, 'workload')} with no container.image had to be left out.")
    return "".join(f"# {note}\n" for note in notes) + to_yaml(objects)
