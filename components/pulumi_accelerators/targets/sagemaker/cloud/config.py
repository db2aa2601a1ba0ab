"""The lifecycle of endpoint configs, which define an endpoint's hardware."""

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.errors import BrokenError, CloudError
from pulumi_accelerators.targets.sagemaker.cloud.capacity_check import note_config
from pulumi_accelerators.targets.sagemaker.cloud.client import Aws, DeniedError, Kind
from pulumi_accelerators.targets.sagemaker.cloud.config_copies import copies_of
from pulumi_accelerators.targets.sagemaker.cloud.inputs import ConfigInputs, Named
from pulumi_accelerators.targets.sagemaker.cloud.lifecycle import (
    NAME_LIMIT,
    SageMakerLifecycle,
    is_planned,
    locate,
    network_of,
)
from pulumi_accelerators.targets.sagemaker.cloud.requests import Json, config_body, digest, layout_of
from pulumi_accelerators.targets.sagemaker.locations import too_few_zones
from pulumi_accelerators.targets.sagemaker.planning.driver_warnings import (
    BUILT_IN_CATALOG,
    ami_doubt,
    built_in_row,
)
from pulumi_accelerators.targets.sagemaker.planning.layouts import canonical, misfit

# This package has no inputs for these settings, so replacing an imported config would drop them.
_UNMANAGED_SETTINGS = (
    "AsyncInferenceConfig",
    "CoreDumpConfig",
    "CrossRegionTrafficConfig",
    "DataCaptureConfig",
    "EnableNetworkIsolation",
    "EnableSSMAccess",
    "ExplainerConfig",
    "ShadowProductionVariants",
    "TracingConfig",
)


class ConfigLifecycle(SageMakerLifecycle[ConfigInputs, Named]):
    """An endpoint config for inference components: an instance type and a layout. It is immutable."""

    token = "accelerators:sagemaker:EndpointConfig"
    kind = Kind.CONFIG
    inputs = ConfigInputs
    outputs = Named
    local_inputs = ("initialInstances",)

    def check(self, call: Call, inputs: ConfigInputs) -> None:
        super().check(call, inputs)
        note_config(call, inputs)
        for problem in too_few_zones(inputs.vpc and inputs.vpc.subnets):
            call.warn(str(problem))
        row = built_in_row(inputs.instance_type)
        # These are warnings and not errors, because the user's own catalog may be more accurate, and
        # SageMaker rejects a bad config immediately.
        if (
            row
            and row.gpu
            and inputs.layout
            and (why := misfit(BUILT_IN_CATALOG.gpus[row.gpu], inputs.layout))
        ):
            call.warn(f"layout: SageMaker is likely to refuse it, since the {row.gpu} {why}")
        if row and row.partition_ami and inputs.layout and not inputs.ami and "ami" not in call.unknown:
            call.warn(f"ami: the default driver cannot carve every layout. Set ami to {row.partition_ami}")
        if inputs.ami and not is_planned(call) and (doubt := ami_doubt(inputs.instance_type, inputs.ami)):
            call.warn(f"ami: {doubt}")

    def name_prefix(self, call: Call) -> str:
        return call.cloud_name(NAME_LIMIT - len(f"{digest('')}-")).removesuffix(call.suffix)

    def name(self, call: Call, inputs: ConfigInputs) -> str:
        # The name needs the random suffix as well as the digest. Otherwise, after a revert, the new config
        # would have the name of the one that awaits deletion.
        return f"{self.name_prefix(call)}{digest(config_body(inputs))}-{call.suffix}"

    def create(self, aws: Aws, name: str, inputs: ConfigInputs, initial_tags: list[Json]) -> None:
        body = config_body(inputs) | {"EndpointConfigName": name, "Tags": initial_tags}
        aws.send_with_role("CreateEndpointConfig", body)

    def converge(self, aws: Aws, described: Json, old: ConfigInputs | None, new: ConfigInputs) -> None:
        if canonical(layout_of(described["ProductionVariants"][0])) != new.layout:
            raise BrokenError(
                "SageMaker dropped the config's layout, so its endpoint would have whole GPUs. "
                f"It does so where partitioning is not offered: check that it is in {aws.region}"
            )

    def parse_inputs(self, aws: Aws, described: Json, known: ConfigInputs | None) -> Json:
        variant, *others = described["ProductionVariants"]
        if others or "ModelName" in variant or "InstanceType" not in variant:
            raise CloudError(
                f"{described['EndpointConfigName']} is not a config for inference components, "
                "with one variant of one instance type and no ModelName"
            )
        if not known and (
            lost := [key for key in _UNMANAGED_SETTINGS if described.get(key) or variant.get(key)]
        ):
            aws.call.warn(
                f"{described['EndpointConfigName']} has {', '.join(lost)}, which a replacement would lack"
            )
        return {
            "instance_type": variant["InstanceType"],
            "layout": layout_of(variant),
            "role_arn": described.get("ExecutionRoleArn"),
            "ami": variant.get("InferenceAmiVersion") if not known or known.ami else None,
            "vpc": network_of(described),
            "kms_key": described.get("KmsKeyId"),
            "reservation": variant.get("CapacityReservationConfig", {}).get("MlReservationArn"),
            "initial_instances": known.initial_instances if known else variant.get("InitialInstanceCount", 1),
        }

    def delete(self, call: Call, id: str, inputs: ConfigInputs) -> None:
        aws, name = locate(call, id)
        to_delete = [*copies_of(aws, name), name]
        # SageMaker lets a config be deleted while an endpoint uses it, and that endpoint can then never be
        # updated.
        for summary in aws.listed(Kind.ENDPOINT):
            try:
                endpoint = aws.describe(Kind.ENDPOINT, summary["EndpointName"]) or {}
            except DeniedError:
                # It is someone else's, since this package cannot create an endpoint that it may not describe.
                continue
            pending = endpoint.get("PendingDeploymentSummary", {})
            if {endpoint.get("EndpointConfigName"), pending.get("EndpointConfigName")} & set(to_delete):
                raise CloudError(
                    f"endpoint {summary['EndpointName']} still uses config {name}, so it is kept. "
                    "If a killed run made that endpoint, run `pulumi up` first. Else delete the endpoint"
                )
        for config in to_delete:
            aws.remove(Kind.CONFIG, config)
