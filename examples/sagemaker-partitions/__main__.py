"""Three models on one GPU: two quarters and a half of an RTX PRO 6000."""

import pulumi

from pulumi_accelerators import Container, SageMakerEndpoints, Workload

config = pulumi.Config()
account = config.get("account", "123456789012")
region = config.get("region", "us-east-1")


def serving(model: str) -> Container:
    return Container(
        image=f"{account}.dkr.ecr.{region}.amazonaws.com/serving:1",
        model_data=f"s3://models-{account}/{model}/model.tar.gz",
    )


models = SageMakerEndpoints(
    "models",
    region=region,
    role_arn=f"arn:aws:iam::{account}:role/serving",
    max_hourly_cost=10,
    workloads={
        "chat": Workload(gpu_memory="40GB", container=serving("chat")),
        "embed": Workload(gpu_memory="20GB", container=serving("embed")),
        "rerank": Workload(gpu_memory="20GB", max_replicas=3, container=serving("rerank")),
    },
)

# Each is ready for boto3.client("sagemaker-runtime").invoke_endpoint(**names, Body=...).
pulumi.export("endpoints", models.endpoints)
pulumi.export("hourly_cost", models.hourly_cost)
