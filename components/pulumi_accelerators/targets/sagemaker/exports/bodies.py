"""The request bodies of a whole plan, for the command line, where no stack exists."""

import copy
from collections.abc import Mapping, Sequence
from typing import TypeVar

from pydantic import BaseModel

from pulumi_accelerators.intent.errors import IntentError, refuse
from pulumi_accelerators.intent.model import is_pending, parse
from pulumi_accelerators.intent.workload import Container
from pulumi_accelerators.plan.model import Allocation
from pulumi_accelerators.targets.sagemaker.args import SageMakerArgs
from pulumi_accelerators.targets.sagemaker.cloud import requests
from pulumi_accelerators.targets.sagemaker.cloud.choices import Attempt, attempts, range_of
from pulumi_accelerators.targets.sagemaker.cloud.inputs import (
    Choice,
    ComponentInputs,
    ConfigInputs,
    ModelInputs,
)
from pulumi_accelerators.targets.sagemaker.cloud.requests import Copies, InstanceRange, Json
from pulumi_accelerators.targets.sagemaker.planning.settings import (
    Keywords,
    ResourceInputs,
    pool_args,
    refusals,
)
from pulumi_accelerators.targets.target import Planned, PoolSettings

M = TypeVar("M", bound=BaseModel)

_HIDDEN = "[hidden]"
_PLACEHOLDERS: Keywords = {
    "role_arn": "arn:aws:iam::000000000000:role/ROLE",
    "image": "IMAGE",
    "model_data": "s3://MODEL-DATA",
    "kms_key": "KEY",
    "subnets": ["SUBNET"],
    "securityGroups": ["SECURITY-GROUP"],
    "env": {},
    "tags": {},
}
"""Placeholders for values that are missing or are `Output`s. The resources check the real values later."""


def _mask_outputs(value: object) -> object:
    if isinstance(value, dict):
        return {key: "OUTPUT" if is_pending(item) else item for key, item in value.items()}
    return ["OUTPUT" if is_pending(item) else item for item in value] if isinstance(value, tuple) else value


def _with_placeholders(keywords: Keywords) -> Keywords:
    return {
        name: _PLACEHOLDERS[name]
        if is_pending(value)
        else _with_placeholders(value)
        if name == "vpc"
        else _mask_outputs(value)
        for name, value in keywords.items()
        if value is not None
    }


def _parse_inputs(model: type[M], keywords: Keywords, *place: str) -> M:
    return parse(model, _with_placeholders(keywords), place)


def _redacted_env(inputs: ModelInputs | ComponentInputs) -> dict[str, dict[str, str]]:
    return {"env": dict.fromkeys(inputs.env, _HIDDEN)}


def _workload_bodies(
    planned: Planned[SageMakerArgs], resource_inputs: ResourceInputs, name: str, allocation: Allocation
) -> Json:
    workload = planned.workloads[name]
    container, place = workload.container or Container(), ("workloads", name, "container")
    container = container.model_copy(update={"image": container.image or _PLACEHOLDERS["image"]})
    bodies, model_source = {}, resource_inputs.container(container)
    if resource_inputs.needs_model(container):
        model = _parse_inputs(ModelInputs, resource_inputs.model(container), *place)
        bodies["CreateModel"] = requests.model_body(model.model_copy(update=_redacted_env(model)))
        model_source = {"model": "MODEL"}
    offer, slot = planned.plan.offer(allocation), planned.plan.slot(allocation)
    keywords = (
        resource_inputs.component(name, workload, allocation, offer, slot, planned.plan.sizings.get(name))
        | model_source
        | {"endpoint": allocation.pool}
    )
    component = _parse_inputs(ComponentInputs, keywords, *place)
    bodies["CreateInferenceComponent"] = requests.component_body(
        component.model_copy(update=_redacted_env(component))
    )
    if (copies := Copies.of(component)).varies:
        bodies["RegisterScalableTarget"] = requests.scalable_target("COMPONENT", copies)
        bodies["PutScalingPolicy"] = requests.tracking_policy("COMPONENT", copies)
    return bodies


def _config_body(inputs: ConfigInputs, size: InstanceRange, attempt: Attempt = ()) -> Json:
    config = requests.config_body(inputs)
    config = requests.config_for_choices(config, attempt) if attempt else config
    tags = {"Tags": requests.tag_list(inputs.tags)} if inputs.tags else {}
    return requests.config_for_endpoint(config, size, instances=size.low) | tags


def _repartitioned(workloads: Mapping[str, Json], planned: Choice, choice: Choice) -> Json:
    """The create requests of the components that have another partition on `choice`."""
    found = {}
    for name, bodies in workloads.items():
        if (partition := choice.partitions.get(name)) != planned.partitions.get(name):
            body = copy.deepcopy(bodies["CreateInferenceComponent"])
            needs = body["Specification"]["ComputeResourceRequirements"]
            needs.pop("AcceleratorPartitionType", None)
            needs |= {"AcceleratorPartitionType": f"mig-{partition}"} if partition else {}
            found[name] = {"CreateInferenceComponent": body}
    return found


def _pool_bodies(
    inputs: ConfigInputs, size: InstanceRange, choices: Sequence[Choice], workloads: Json
) -> Json:
    """`fallbacks` has the requests that are tried in turn, if SageMaker cannot meet those before them."""
    first, *later = attempts(choices) or [()]
    bodies: Json = {"CreateEndpointConfig": _config_body(inputs, size, first), "workloads": workloads}
    if later:
        bodies["fallbacks"] = [
            {
                "CreateEndpointConfig": _config_body(inputs, range_of(each[0]), each),
                "workloads": _repartitioned(workloads, choices[0], each[0]),
            }
            for each in later
        ]
    return bodies


def pool_settings(planned: Planned[SageMakerArgs]) -> Sequence[PoolSettings]:
    args = planned.args.model_copy(update={"role_arn": planned.args.role_arn or _PLACEHOLDERS["role_arn"]})
    found, problems = [], list(dict.fromkeys(refusals(args, planned.workloads)))
    for id, names in planned.plan.residents().items():
        pool, workloads = planned.plan.pools[id], {}
        for name, allocation in names.items():
            try:
                workloads[name] = _workload_bodies(
                    planned, ResourceInputs(args.for_workload(name)), name, allocation
                )
            except IntentError as error:
                problems += error.problems
        resource_inputs = ResourceInputs(pool_args(args, pool, names))
        inputs = _parse_inputs(ConfigInputs, resource_inputs.config(pool), "sagemaker")
        size = InstanceRange.of(pool.count, pool.max_count)
        bodies = _pool_bodies(inputs, size, resource_inputs.choices(pool, names), workloads)
        found.append(PoolSettings(id, list(names), bodies))
    refuse(problems)
    return found
