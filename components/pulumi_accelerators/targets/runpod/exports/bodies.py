"""The request bodies of a whole plan, for the command line, where no stack exists."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pulumi_accelerators.intent.errors import IntentError, Problem, refuse
from pulumi_accelerators.intent.model import is_pending, parse
from pulumi_accelerators.targets.runpod.args import RunPodArgs
from pulumi_accelerators.targets.runpod.cloud.inputs import PodInputs
from pulumi_accelerators.targets.runpod.cloud.requests import create_body, limit_problems
from pulumi_accelerators.targets.runpod.planning.settings import CONTAINER_FIELDS, pod_arguments
from pulumi_accelerators.targets.target import Planned, PoolSettings


def _has_output(value: object) -> bool:
    items = value.values() if isinstance(value, Mapping) else value if isinstance(value, tuple) else [value]
    return any(map(is_pending, items))


def _settings_of(planned: Planned[RunPodArgs], name: str) -> PoolSettings:
    pool = planned.plan.placements[name].preferred.pool
    arguments = pod_arguments(planned, name)
    known = {key: value for key, value in arguments.items() if not _has_output(value)}
    if "network_volume" in arguments:
        known.setdefault("network_volume", "NETWORK_VOLUME")
    pod = parse(PodInputs, {"image": "IMAGE"} | known)
    refuse(limit_problems(pod))
    redacted = pod.model_copy(update={"env": dict.fromkeys(pod.env, "[secret]")})
    return PoolSettings(pool, [name], create_body(redacted, name, pod.wanted_type))


def _locate(problem: Problem, args: RunPodArgs, name: str) -> Problem:
    """Points a pod's problem at the place in the intent where the user set the field."""
    field = problem.place[0] if problem.place else None
    if field in CONTAINER_FIELDS:
        return replace(problem, place=("workloads", name, "container", field))
    per_workload = args.per_workload.get(name)
    return (
        problem.under("per_workload", name)
        if per_workload and field in per_workload.model_fields_set
        else problem
    )


def pool_settings(planned: Planned[RunPodArgs]) -> Sequence[PoolSettings]:
    """Returns one request body per workload, since a workload's pods differ only in name."""
    found, problems = [], list[Problem]()
    for name in sorted(planned.plan.placements.keys() & planned.workloads.keys()):
        if (container := planned.workloads[name].container) and container.model_data is not None:
            message = "RunPod does not fetch model data. Use the image or a network volume"
            problems.append(Problem(("workloads", name, "container", "model_data"), message))
        try:
            found.append(_settings_of(planned, name))
        except IntentError as error:
            problems += [_locate(problem, planned.args, name) for problem in error.problems]
    refuse(dict.fromkeys(problems))
    return found
