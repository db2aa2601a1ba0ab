import pytest

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.targets.sagemaker.args import SageMakerArgs
from pulumi_accelerators.targets.sagemaker.cloud.inputs import ComponentInputs, ConfigInputs, EndpointInputs
from pulumi_accelerators.targets.sagemaker.planning.adoption import Running, adoption, pair
from tests.targets.sagemaker.aws import IMAGE, NEW_IMAGE, ROLE

LAYOUT = ("1g.24gb", "2g.48gb")
SMALL = Workload(gpu_memory="10GB")


def component(image=IMAGE):
    return ComponentInputs(endpoint="live", partition="1g.24gb", image=image)


def adopt(workloads, components=("chat",), untouched=True, **config):
    running = Running(
        EndpointInputs(config="config", layout=LAYOUT, instances=2),
        ConfigInputs(**{"instance_type": "ml.g7e.2xlarge", "layout": LAYOUT, "role_arn": ROLE} | config),
        dict.fromkeys(components, component()),
        untouched,
    )
    return adoption(running, workloads, SageMakerArgs(region="us-east-1"), Catalog())


def test_components_are_paired_by_name_then_by_image_then_as_the_last_two():
    workloads = dict.fromkeys(["chat", "chat_v2", "embed", "other"], SMALL)
    workloads["rank"] = Workload(container={"image": NEW_IMAGE})
    components = dict.fromkeys(["Chat", "chat-v2", "prod-embed-1", "ic-7"], component())
    assert pair(workloads, components | {"ic-8": component(NEW_IMAGE)}) == {
        "chat": "Chat",
        "chat_v2": "chat-v2",
        "embed": "prod-embed-1",
        "rank": "ic-8",
        "other": "ic-7",
    }


def test_the_offer_is_the_running_hardware_with_its_partial_layout_and_its_ami():
    found = adopt({"chat": SMALL, "new": SMALL}, ami="al2-ami-sagemaker-inference-gpu-3-1")
    assert (found.offer.shape.machine, found.offer.shape.layout, found.size.count) == (
        "ml.g7e.2xlarge",
        LAYOUT,
        2,
    )
    assert found.offer.shape.details.ami == "al2-ami-sagemaker-inference-gpu-3-1"


@pytest.mark.parametrize(
    ("workloads", "more", "words"),
    [
        ({"a": SMALL, "b": SMALL}, {"components": ["x", "y"]}, "component x, y. List a workload for each"),
        ({"chat": Workload(gpu_memory="40GB")}, {}, r"does not meet the intent of chat \(on 1g.24gb\)"),
        ({"chat": SMALL}, {"kms_key": "alias/k"}, "has a kms_key, which it would lose"),
        ({"chat": SMALL}, {"instance_type": "ml.p3.2xlarge"}, "not in the catalog"),
        ({"chat": SMALL}, {"instance_type": "ml.p5.4xlarge"}, "catalog's h100 has no profile 1g.24gb"),
    ],
)
def test_an_endpoint_that_cannot_be_taken_as_it_is_is_refused(workloads, more, words):
    with pytest.raises(ValueError, match=words):
        adopt(workloads, **more)


def test_once_it_is_ours_its_workloads_may_outgrow_it():
    assert adopt({"chat": Workload(gpus=1)}, components=["x", "y"], untouched=False).workloads == ("chat",)
