"""SageMaker, as the command line and `Fleet` see it."""

from collections.abc import Sequence
from typing import TypeVar

from pydantic import BaseModel

from pulumi_accelerators.intent.errors import IntentError, Problem, refuse
from pulumi_accelerators.intent.model import is_pending, parse
from pulumi_accelerators.intent.workload import Container
from pulumi_accelerators.targets.sagemaker import settings
from pulumi_accelerators.targets.sagemaker.args import Planning, SageMakerArgs
from pulumi_accelerators.targets.sagemaker.children import (
    Children,
    Keywords,
    container_refusals,
    container_warnings,
)
from pulumi_accelerators.targets.sagemaker.inputs import ComponentInputs, ConfigInputs, ModelInputs
from pulumi_accelerators.targets.sagemaker.offers import SageMakerMarket
from pulumi_accelerators.targets.sagemaker.settings import Copies, Json, Size
from pulumi_accelerators.targets.target import Line, Planned, Target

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
"""For wiring that was left out, or is an `Output`. The resources check that once it is known."""


def _known(value: object) -> object:
    if isinstance(value, dict):
        return {key: "OUTPUT" if is_pending(item) else item for key, item in value.items()}
    return ["OUTPUT" if is_pending(item) else item for item in value] if isinstance(value, tuple) else value


def _filled(keywords: Keywords) -> Keywords:
    return {
        name: _PLACEHOLDERS[name] if is_pending(value) else _filled(value) if name == "vpc" else _known(value)
        for name, value in keywords.items()
        if value is not None
    }


def _checked(model: type[M], keywords: Keywords, *place: str) -> M:
    return parse(model, _filled(keywords), place)


def _without_values(inputs: ModelInputs | ComponentInputs) -> dict[str, dict[str, str]]:
    return {"env": dict.fromkeys(inputs.env, _HIDDEN)}


def _workload_bodies(planned: Planned[SageMakerArgs], children: Children, name: str) -> Json:
    workload, placement = planned.workloads[name], planned.plan.placements[name]
    container, place = workload.container or Container(), ("workloads", name, "container")
    container = container.model_copy(update={"image": container.image or _PLACEHOLDERS["image"]})
    bodies, runs = {}, children.container(container)
    if children.needs_model(container):
        model = _checked(ModelInputs, children.model(container), *place)
        bodies["CreateModel"] = settings.model_body(model.model_copy(update=_without_values(model)))
        runs = {"model": "MODEL"}
    offer, slot = planned.plan.pools[placement.pool].offer, planned.plan.slot(placement)
    keywords = (
        children.component(name, workload, placement, offer, slot) | runs | {"endpoint": placement.pool}
    )
    component = _checked(ComponentInputs, keywords, *place)
    bodies["CreateInferenceComponent"] = settings.component_body(
        component.model_copy(update=_without_values(component))
    )
    if (copies := Copies.of(component)).varies:
        bodies["RegisterScalableTarget"] = settings.scalable_target("COMPONENT", copies)
        bodies["PutScalingPolicy"] = settings.tracking_policy("COMPONENT", copies)
    return bodies


def _lines(planned: Planned[SageMakerArgs]) -> Sequence[Line]:
    children = Children(
        planned.args.model_copy(update={"role_arn": planned.args.role_arn or _PLACEHOLDERS["role_arn"]})
    )
    lines, problems = [], list(container_refusals(planned.workloads))
    for id, names in planned.plan.residents().items():
        pool, workloads = planned.plan.pools[id], {}
        for name in names:
            try:
                workloads[name] = _workload_bodies(planned, children, name)
            except IntentError as error:
                problems += error.problems
        inputs = _checked(ConfigInputs, children.config(pool), "sagemaker")
        config = settings.fitted(settings.config_body(inputs), Size.of(pool.count, pool.max_count))
        if inputs.tags:
            config["Tags"] = settings.tag_list(inputs.tags)
        bodies: Json = {"CreateEndpointConfig": config, "workloads": workloads}
        lines.append(Line(id, names, bodies))
    refuse(problems)
    return lines


def _warnings(planned: Planned[SageMakerArgs]) -> Sequence[Problem]:
    return list(container_warnings(planned.args, planned.workloads))


TARGET = Target(
    name="sagemaker",
    title="SageMaker",
    args=SageMakerArgs,
    example_args={"region": "us-east-1"},
    market=SageMakerMarket,
    planning=tuple(Planning.model_fields),
    lines=_lines,
    warnings=_warnings,
)
