"""SageMaker's plain resources. Import one by `REGION/NAME`, or by its ARN."""

from collections.abc import Mapping, Sequence
from typing import Any

from pulumi import Input, Output, ResourceOptions

from pulumi_accelerators.provider.resource import Resource
from pulumi_accelerators.targets.sagemaker.args import Vpc
from pulumi_accelerators.targets.sagemaker.cloud.config import ConfigLifecycle
from pulumi_accelerators.targets.sagemaker.cloud.endpoint import EndpointLifecycle
from pulumi_accelerators.targets.sagemaker.cloud.inference_component import ComponentLifecycle
from pulumi_accelerators.targets.sagemaker.cloud.model import ModelLifecycle
from pulumi_accelerators.targets.sagemaker.cloud.trim import TrimLifecycle
from pulumi_accelerators.targets.sagemaker.lifecycles import LIFECYCLES as LIFECYCLES

Strings = Input[Mapping[str, Input[str]]]
Profiles = Input[Sequence[Input[str]]]


class SageMakerModel(Resource):
    """An image, its environment and its artefacts."""

    lifecycle = ModelLifecycle
    name: Output[str]
    arn: Output[str]
    created_at: Output[str | None]

    def __init__(
        self,
        resource_name: str,
        opts: ResourceOptions | None = None,
        *,
        image: Input[str],
        role_arn: Input[str],
        model_data: Input[str] | None = None,
        env: Strings | None = None,
        vpc: Vpc | Mapping[str, Input[Sequence[Input[str]]]] | None = None,
        region: Input[str] | None = None,
        tags: Strings | None = None,
    ) -> None:
        super().__init__(
            resource_name,
            opts,
            image=image,
            role_arn=role_arn,
            model_data=model_data,
            env=env,
            vpc=vpc,
            region=region,
            tags=tags,
        )


class SageMakerEndpointConfig(Resource):
    """An instance type and the layout of its GPUs."""

    lifecycle = ConfigLifecycle
    name: Output[str]
    arn: Output[str]
    created_at: Output[str | None]

    def __init__(
        self,
        resource_name: str,
        opts: ResourceOptions | None = None,
        *,
        instance_type: Input[str],
        role_arn: Input[str],
        layout: Profiles | None = None,
        ami: Input[str] | None = None,
        vpc: Vpc | Mapping[str, Input[Sequence[Input[str]]]] | None = None,
        kms_key: Input[str] | None = None,
        reservation: Input[str] | None = None,
        initial_instances: Input[int] | None = None,
        region: Input[str] | None = None,
        tags: Strings | None = None,
    ) -> None:
        super().__init__(
            resource_name,
            opts,
            instance_type=instance_type,
            role_arn=role_arn,
            layout=layout,
            ami=ami,
            vpc=vpc,
            kms_key=kms_key,
            reservation=reservation,
            initial_instances=initial_instances,
            region=region,
            tags=tags,
        )


class SageMakerEndpoint(Resource):
    """The instances that inference components run on. `layout` is that of its config, in any order."""

    lifecycle = EndpointLifecycle
    name: Output[str]
    arn: Output[str]
    created_at: Output[str | None]
    revision: Output[str]
    in_use: Output[Mapping[str, Any] | None]

    def __init__(
        self,
        resource_name: str,
        opts: ResourceOptions | None = None,
        *,
        config: Input[str],
        layout: Profiles | None = None,
        instances: Input[int] | None = None,
        max_instances: Input[int] | None = None,
        grow_only: bool | None = None,
        choices: Sequence[Mapping[str, object]] | None = None,
        replan: str | None = None,
        region: Input[str] | None = None,
        tags: Strings | None = None,
    ) -> None:
        super().__init__(
            resource_name,
            opts,
            config=config,
            layout=layout,
            instances=instances,
            max_instances=max_instances,
            grow_only=grow_only,
            choices=choices,
            replan=replan,
            region=region,
            tags=tags,
        )


class SageMakerInferenceComponent(Resource):
    """The copies of one model on an endpoint."""

    lifecycle = ComponentLifecycle
    name: Output[str]
    arn: Output[str]
    created_at: Output[str | None]
    revision: Output[str]
    fallback: Output[Mapping[str, Any] | None]

    def __init__(
        self,
        resource_name: str,
        opts: ResourceOptions | None = None,
        *,
        endpoint: Input[str],
        partition: Input[str] | None = None,
        gpus: Input[int] | None = None,
        cpus: Input[float] | None = None,
        memory_mib: Input[int] | None = None,
        model: Input[str] | None = None,
        image: Input[str] | None = None,
        model_data: Input[str] | None = None,
        env: Strings | None = None,
        startup_timeout: Input[int] | None = None,
        copies: Input[int] | None = None,
        max_copies: Input[int] | None = None,
        target_concurrency: Input[float] | None = None,
        workload: str | None = None,
        slots: Mapping[str, int] | None = None,
        choices: Sequence[Mapping[str, object]] | None = None,
        returned_in: int | None = None,
        region: Input[str] | None = None,
        tags: Strings | None = None,
    ) -> None:
        super().__init__(
            resource_name,
            opts,
            endpoint=endpoint,
            partition=partition,
            gpus=gpus,
            cpus=cpus,
            memory_mib=memory_mib,
            model=model,
            image=image,
            model_data=model_data,
            env=env,
            startup_timeout=startup_timeout,
            copies=copies,
            max_copies=max_copies,
            target_concurrency=target_concurrency,
            workload=workload,
            slots=slots,
            choices=choices,
            returned_in=returned_in,
            region=region,
            tags=tags,
        )


class Trim(Resource):
    lifecycle = TrimLifecycle
