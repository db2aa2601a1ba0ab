"""`per_workload`, `reservations` and `quota`, on whole stacks."""

import pytest

from pulumi_accelerators import SageMakerEndpoints, testing
from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.plan.model import Pool
from pulumi_accelerators.plan.offer import Offer, Shape, Terms
from pulumi_accelerators.targets.sagemaker.args import SageMakerArgs
from pulumi_accelerators.targets.sagemaker.planning.details import SageMakerDetails
from pulumi_accelerators.targets.sagemaker.planning.settings import pool_args
from tests.targets.sagemaker.aws import IMAGE, ROLE, client

pytestmark = pytest.mark.slow

OWN_ROLE = "arn:aws:iam::123456789012:role/chat"
VPC = {"subnets": ["subnet-1"], "security_groups": ["sg-1"]}
RESERVATION = "arn:aws:sagemaker:us-east-1:123456789012:training-plan/block"
G7E = "ml.g7e.2xlarge"
SLICE = {"pin": {"machine": G7E, "partition": "1g.24gb"}}
BOTH = {"chat": SLICE | {"max_replicas": 2}, "embed": SLICE | {"max_replicas": 2}}


def targets(served):
    """By inference component: the concurrency that its autoscaling aims at."""
    api = client(served.sandbox, "application-autoscaling")
    return {
        policy["ResourceId"].partition("/")[2]: policy["TargetTrackingScalingPolicyConfiguration"][
            "TargetValue"
        ]
        for policy in api.describe_scaling_policies(ServiceNamespace="sagemaker")["ScalingPolicies"]
    }


def user_tags(served, arn):
    found = served.account.api.list_tags(ResourceArn=arn)["Tags"]
    return {tag["Key"]: tag["Value"] for tag in found if not tag["Key"].startswith("accelerators:")}


def touched(served, name):
    """Whether a request of the last update that names `name` wrote anything."""
    return any(
        name.encode() in each.request.body and not each.operation.startswith(("Describe", "List"))
        for each in served.sandbox.requests()
    )


def test_settings_of_a_component_reach_only_its_workload_and_keep_the_shared_endpoint(served):
    own = {"chat": {"target_concurrency": 2, "startup_timeout": 900}, "embed": {"target_concurrency": None}}
    served.up(BOTH, target_concurrency=7, per_workload=own)
    chat, embed = served.component("chat"), served.component("embed")
    assert served.endpoint("chat") == served.endpoint("embed")
    assert targets(served) == {chat["InferenceComponentName"]: 2, embed["InferenceComponentName"]: 7}
    assert ["StartupParameters" in each["Specification"] for each in (chat, embed)] == [True, False]


def test_settings_of_an_endpoint_get_one_of_their_own_and_an_edit_touches_no_other(served):
    own = {"role_arn": OWN_ROLE, "vpc": VPC, "kms_key": "alias/chat", "tags": {"team": "chat"}}
    served.up(BOTH, tags={"env": "prod"}, per_workload={"chat": own})
    chat, embed = (served.config(served.endpoint(name)) for name in BOTH)
    assert (chat["ExecutionRoleArn"], chat["KmsKeyId"], "VpcConfig" in chat) == (OWN_ROLE, "alias/chat", True)
    assert (embed["ExecutionRoleArn"], embed.keys() & {"KmsKeyId", "VpcConfig"}) == (ROLE, set())
    assert [user_tags(served, served.component(name)["InferenceComponentArn"]) for name in BOTH] == [
        {"env": "prod", "team": "chat"},
        {"env": "prod"},
    ]

    others = served.outputs["endpoints"]["embed"].values()
    served.up(BOTH, tags={"env": "prod"}, per_workload={"chat": own | {"role_arn": f"{OWN_ROLE}-2"}})
    assert not any(touched(served, name) for name in others)
    assert served.config(served.endpoint("chat"))["ExecutionRoleArn"] == f"{OWN_ROLE}-2"
    served.settled()
    served.destroy()


def test_own_pool_moves_only_that_workload(served):
    served.up(BOTH)
    before = served.outputs["endpoints"]
    served.up(BOTH, per_workload={"chat": {"own_pool": True}})
    assert served.outputs["endpoints"]["embed"] == before["embed"]
    assert served.endpoint("chat") != served.endpoint("embed")


FIRST = {"role_arn": OWN_ROLE, "vpc": VPC, "tags": {"team": "a"}, "target_concurrency": 3}
SECOND = {"role_arn": f"{OWN_ROLE}-2", "kms_key": "alias/k", "tags": {"team": "b"}, "target_concurrency": 9}


@pytest.mark.parametrize(("before", "after"), [({}, FIRST), (FIRST, SECOND), (SECOND, {})])
def test_a_superseded_endpoint_keeps_the_settings_that_it_had(served, before, after):
    workloads = {"chat": BOTH["chat"] | {"container": {"image": IMAGE, "model_data": "s3://models/chat/"}}}
    served.up(workloads, per_workload={"chat": before})
    old, (model,) = served.outputs["endpoints"]["chat"], served.account.names("model")
    workloads["chat"]["pin"] = {"machine": "ml.g6.xlarge"}
    served.up(workloads, per_workload={"chat": after}, keep_superseded=True)
    assert served.outputs["superseded"] == {"chat": [old]}
    assert not any(touched(served, name) for name in (*old.values(), model))
    served.settled()
    served.destroy()


def test_the_component_needs_no_role_if_every_workload_has_its_own():
    def program(own):
        workloads = {name: {"container": {"image": IMAGE}} for name in ("chat", "embed")}
        SageMakerEndpoints("ml", region="us-east-1", role_arn=None, workloads=workloads, per_workload=own)

    role = {"role_arn": OWN_ROLE}
    run = testing.run(lambda: program({"chat": role, "embed": role}))
    assert {each.inputs["roleArn"] for each in run.of_type("accelerators:sagemaker:EndpointConfig")} == {
        OWN_ROLE
    }
    with pytest.raises(testing.RefusedError, match="role_arn: is required"):
        testing.run(lambda: program({"chat": role}))


def test_an_adopted_endpoint_takes_the_settings_that_its_workloads_agree_on():
    shape = Shape(name=G7E, machine=G7E, slots=(), details=SageMakerDetails())
    pool, role = Pool(Offer(shape, Terms()), adopted="us-east-1/live"), {"role_arn": OWN_ROLE}

    def role_of(own):
        args = SageMakerArgs(region="us-east-1", role_arn=ROLE, per_workload=own)
        return pool_args(args, pool, ["chat", "embed"]).role_arn

    assert role_of({"chat": role, "embed": role}) == OWN_ROLE
    assert role_of({"chat": {"target_concurrency": 2}}) == ROLE
    with pytest.raises(IntentError, match="chat and embed share the adopted endpoint"):
        role_of({"embed": role})


def reserved(served, workload):
    variant = served.config(served.endpoint(workload))["ProductionVariants"][0]
    return variant.get("CapacityReservationConfig", {}).get("MlReservationArn")


def test_a_reservation_is_filled_first_and_never_overfilled(served):
    workload = {"gpu_memory": "80GB", "replicas": 2, "capacity": ["reserved", "on-demand"]}
    served.supply.set_stock(RESERVATION, 2)
    served.up({"chat": workload, "embed": workload}, reservations={RESERVATION: {"machine": G7E, "count": 2}})
    assert {reserved(served, "chat"), reserved(served, "embed")} == {RESERVATION, None}
    served.settled()


def test_a_reservation_that_others_have_used_up_falls_back_on_demand(served):
    workloads = {"chat": {"gpu_memory": "80GB", "capacity": ["reserved", "on-demand"]}}
    arguments = {"reservations": {RESERVATION: {"machine": G7E, "count": 2}}, "max_fallbacks": 1}
    served.out_of_stock(RESERVATION)
    assert f"Going back to reserved {G7E} would save $4.20" in served.up(workloads, **arguments)
    assert served.outputs["fallbacks"] == {"chat": {"machine": G7E, "capacity": "on-demand"}}
    assert reserved(served, "chat") is None
    served.settled()

    served.supply.set_stock(RESERVATION, None)
    served.up(workloads, replan="1", **arguments)
    assert (reserved(served, "chat"), served.outputs["fallbacks"]) == (RESERVATION, {})


def test_quota_steers_the_plan_to_what_the_account_can_have(served):
    served.supply.set_quota("ml.g6.xlarge", 0)
    served.up({"chat": {"gpu_memory": "20GB"}}, quota={"ML.G6.xlarge": 0})
    assert served.fleets() == [{"ml.g6.2xlarge": 1}]


@pytest.mark.parametrize(
    ("workload", "arguments", "words"),
    [
        ({"capacity": "reserved"}, {}, "reservations"),
        (
            {"capacity": "reserved", "replicas": 5},
            {"reservations": {RESERVATION: {"machine": G7E, "count": 1}}},
            "training-plan/block",
        ),
        ({}, {"reservations": {"ours": {"machine": G7E, "count": 1}}}, "reservations.ours: is not the ARN"),
        ({"replicas": 5}, {"quota": {G7E: 1}}, f'"{G7E} for endpoint usage"'),
        ({}, {"quota": {"g7e.2xlarge": 1}}, f"Did you mean '{G7E}'"),
        ({}, {"per_workload": {"chart": {"own_pool": True}}}, "Did you mean 'chat'"),
    ],
)
def test_limits_that_cannot_be_met_or_read_are_refused_before_any_request(served, workload, arguments, words):
    said = served.up({"chat": SLICE | workload}, fails=True, **arguments)
    assert words in said.replace("\\'", "'")
    assert served.sandbox.requests() == []
