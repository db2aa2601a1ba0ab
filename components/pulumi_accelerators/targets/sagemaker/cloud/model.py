"""The lifecycle of models, which cover the cases that an inference component's own container cannot."""

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.targets.sagemaker.cloud.client import Aws, Kind
from pulumi_accelerators.targets.sagemaker.cloud.inputs import ModelInputs, Named
from pulumi_accelerators.targets.sagemaker.cloud.lifecycle import SageMakerLifecycle, is_planned, network_of
from pulumi_accelerators.targets.sagemaker.cloud.requests import Json, model_body
from pulumi_accelerators.targets.sagemaker.locations import too_few_zones


class ModelLifecycle(SageMakerLifecycle[ModelInputs, Named]):
    """A SageMaker model: an image, its environment and its artefacts. Only its tags change in place."""

    token = "accelerators:sagemaker:Model"
    kind = Kind.MODEL
    inputs = ModelInputs
    outputs = Named

    def check(self, call: Call, inputs: ModelInputs) -> None:
        super().check(call, inputs)
        for problem in () if is_planned(call) else too_few_zones(inputs.vpc and inputs.vpc.subnets):
            call.warn(str(problem))

    def create(self, aws: Aws, name: str, inputs: ModelInputs, initial_tags: list[Json]) -> None:
        aws.send_with_role("CreateModel", model_body(inputs) | {"ModelName": name, "Tags": initial_tags})

    def converge(self, aws: Aws, described: Json, old: ModelInputs | None, new: ModelInputs) -> None:
        """Does nothing, since a model is immutable and is ready as soon as it is created."""

    def parse_inputs(self, aws: Aws, described: Json, known: ModelInputs | None) -> Json:
        container = described.get("PrimaryContainer") or described["Containers"][0]
        source = container.get("ModelDataSource", {}).get("S3DataSource", {})
        return {
            "image": container.get("Image"),
            "model_data": container.get("ModelDataUrl") or source.get("S3Uri"),
            "env": container.get("Environment", {}),
            "role_arn": described.get("ExecutionRoleArn"),
            "vpc": network_of(described),
        }
