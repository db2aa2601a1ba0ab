"""What a real account would refuse or trip over, although each request is well formed."""

import json

import pytest
from botocore.exceptions import ClientError

from pulumi_accelerators.provider.errors import FailedError
from pulumi_accelerators.provider.values import UNKNOWN
from pulumi_accelerators.sandbox.sagemaker import DENIED, NEW_ROLE
from pulumi_accelerators.targets.sagemaker.cloud.client import blames_the_role
from tests.support.command import accelerators
from tests.support.driver import Driver
from tests.targets.sagemaker.aws import IMAGE, ROLE, Account

pytestmark = pytest.mark.slow

CONFIG = {"instanceType": "ml.g6.xlarge", "roleArn": ROLE}
KEY = "arn:aws:kms:us-west-2:123456789012:key/1234"


def resource(sandbox, kind):
    return Driver(f"accelerators:sagemaker:{kind}", sandbox)


@pytest.fixture
def plan(tmp_path):
    def plan(workload, region="us-east-1", **section):
        file = tmp_path / "intent.json"
        file.write_text(
            json.dumps({"workloads": {"chat": workload}, "sagemaker": {"region": region} | section})
        )
        return accelerators("plan", str(file), "--json")

    return plan


def instance_type(run):
    (pool,) = json.loads(run.out)["pools"]
    return pool["settings"]["CreateEndpointConfig"]["ProductionVariants"][0]["InstanceType"]


def test_only_types_that_the_region_sells_are_planned_and_a_pin_of_another_gets_a_warning(plan):
    assert instance_type(plan({"gpu_memory": "40GB"})) == "ml.g6e.xlarge"
    assert not instance_type(plan({"gpu_memory": "40GB"}, "eu-west-1")).startswith("ml.g6e")
    pinned = plan({"pin": {"machine": "ml.g6e.xlarge"}}, "eu-west-1")
    assert instance_type(pinned) == "ml.g6e.xlarge"
    assert "eu-west-1" in str(json.loads(pinned.out)["warnings"])


@pytest.mark.parametrize(("gpus", "expected"), [(1, "ml.g4dn.xlarge"), (4, "ml.g4dn.12xlarge")])
def test_a_t4_is_a_g4dn(plan, gpus, expected):
    assert instance_type(plan({"accelerators": "t4", "gpus": gpus})) == expected


@pytest.mark.parametrize(
    ("host", "home"),
    [
        ("dkr.ecr.us-east-1.amazonaws.com", "us-east-1"),
        ("dkr.ecr-fips.us-gov-west-1.amazonaws.com", "us-gov-west-1"),
        ("dkr-ecr.us-east-2.on.aws", "us-east-2"),
        ("dkr-ecr-fips.us-west-2.on.aws", "us-west-2"),
        ("dkr.ecr.cn-north-1.amazonaws.com.cn", "cn-north-1"),
        ("dkr.ecr.eusc-de-east-1.amazonaws.eu", "eusc-de-east-1"),
    ],
)
def test_an_image_of_another_region_is_refused_with_both_regions(sandbox, plan, host, home):
    image = f"123456789012.{host}/chat:1"
    said = f"is in ECR in {home}, and SageMaker in eu-central-1"
    assert said in " ".join(plan({"container": {"image": image}}, "eu-central-1").err.split())
    for kind, more in (("Model", {"roleArn": ROLE}), ("InferenceComponent", {"endpoint": UNKNOWN})):
        resource(sandbox, kind).check({"image": image, "region": home} | more)
        with pytest.raises(FailedError, match=said):
            resource(sandbox, kind).check({"image": image, "region": "eu-central-1"} | more)
    with pytest.raises(ClientError, match="Cross region ECR image pulls are not allowed"):
        Account(sandbox, "eu-central-1").api.create_model(
            ModelName="m", ExecutionRoleArn=ROLE, PrimaryContainer={"Image": image}
        )


def test_a_key_of_another_region_is_refused(sandbox, plan):
    assert "per_workload.chat.kms_key" in plan({}, per_workload={"chat": {"kms_key": KEY}}).err
    with pytest.raises(FailedError, match="is a key in us-west-2, and encrypts no volume in us-east-1"):
        resource(sandbox, "EndpointConfig").check(CONFIG | {"kmsKey": KEY})


@pytest.mark.parametrize(
    ("subnets", "warns"), [(["s-1"], True), (["s-1", "s-1"], True), (["s-1", "s-2"], False)]
)
def test_a_network_of_one_subnet_gets_a_warning(sandbox, plan, subnets, warns):
    said = [plan({}, vpc={"subnets": subnets, "security_groups": ["sg-1"]}).out]
    for kind, inputs in (("EndpointConfig", CONFIG), ("Model", {"image": IMAGE, "roleArn": ROLE})):
        made = resource(sandbox, kind)
        made.check(inputs | {"vpc": {"subnets": subnets, "securityGroups": ["sg-1"]}})
        said.append(str(made.warnings))
    assert ["two availability zones" in each for each in said] == [warns] * 3


@pytest.mark.parametrize(
    ("data", "operation"),
    [("s3://models/chat/", "CreateModel"), ("s3://m/a.tar.gz", "CreateInferenceComponent")],
)
def test_a_new_role_that_cannot_read_the_model_yet_is_tried_again(served, data, operation):
    fault = served.sandbox.inject(operation, NEW_ROLE, times=2)
    served.up({"chat": {"container": {"image": IMAGE, "model_data": data}}})
    assert (fault.hits, served.copies()) == (2, (1, None))


def test_a_role_that_cannot_pull_yet_is_told_from_data_that_is_missing():
    assert blames_the_role(f"The role '{ROLE}' does not have BatchGetImage permission for the image: 'x'")
    assert not blames_the_role("Could not find model data at s3://models/chat.tar.gz.")


def test_another_teams_endpoint_that_may_not_be_read_stops_no_deletion(sandbox, account):
    account.add_endpoint("theirs")
    config = resource(sandbox, "EndpointConfig")
    config.up(CONFIG)
    fault = sandbox.inject("DescribeEndpoint", DENIED, times=None, match="theirs")
    config.destroy()
    assert (fault.hits, account.names("endpoint-config")) == (1, ["theirs-config"])


def test_children_of_two_components_that_would_share_a_name_both_deploy(served):
    def up(*components):
        served.stack.program(f"""
            from pulumi_accelerators import SageMakerEndpoints
            for name, workload in {components!r}:
                workloads = {{workload: {{"container": {{"image": {IMAGE!r}, "model_data": "s3://m/"}}}}}}
                SageMakerEndpoints(name, region="us-east-1", role_arn={ROLE!r}, workloads=workloads)
        """)
        served.stack.up()
        return {each.urn: each.id for each in served.stack.state}

    before = up(("ml", "eu-chat"))
    after = up(("ml", "eu-chat"), ("ml-eu", "chat"))
    assert before.items() <= after.items()
    assert len([urn for urn in after if "InferenceComponent::" in urn]) == 2
    assert up(("ml", "eu-chat"), ("ml-eu", "chat")) == after


@pytest.mark.parametrize(
    ("before", "after", "arguments", "words"),
    [
        ({"max_replicas": 6}, {"max_replicas": 12}, {}, ["from 1-6 to 1-12", "up to 12 instances"]),
        ({"max_replicas": 6}, {"max_replicas": 6, "replicas": 2}, {}, ["from 1-6 to 2-6"]),
        ({"replicas": 2}, {"replicas": 2, "max_replicas": 3}, {}, ["from 2 to 2-3", "up to 4 instances"]),
        ({"replicas": 2}, {"replicas": 2}, {"kms_key": "alias/new"}, ["a new config", "up to 4 instances"]),
        ({"replicas": 2}, {"replicas": 3}, {}, []),
    ],
)
def test_a_new_fleet_is_announced_exactly_when_there_is_one(served, before, after, arguments, words):
    served.up({"chat": {"accelerators": "l4"} | before})
    said = served.up({"chat": {"accelerators": "l4"} | after}, **arguments)
    assert ("new fleet" in said, "UpdateEndpoint" in served.account.writes()) == (bool(words), bool(words))
    assert [each for each in words if each not in said] == []
