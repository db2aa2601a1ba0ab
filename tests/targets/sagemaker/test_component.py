import pulumi
import pytest

from pulumi_accelerators import Container, SageMakerEndpoints, Workload, testing
from pulumi_accelerators.provider.diff import changes
from pulumi_accelerators.rollout.change import Effect
from pulumi_accelerators.targets.sagemaker.cloud.inference_component import ComponentLifecycle
from pulumi_accelerators.targets.sagemaker.cloud.inputs import ComponentInputs, Home, TrimInputs, Trimmed
from pulumi_accelerators.targets.sagemaker.cloud.trim import TrimLifecycle
from tests.targets.sagemaker.aws import IMAGE, ROLE


def endpoints(workloads, **arguments):
    return SageMakerEndpoints(
        "my_models", **{"region": "us-east-1", "role_arn": ROLE} | arguments, workloads=workloads
    )


def inputs(run, kind):
    return [resource.inputs for resource in run.of_type(f"accelerators:sagemaker:{kind}")]


def test_outputs_name_each_workloads_endpoint_and_component():
    workload = Workload(gpu_memory="20GB", replicas=2, container=Container(image=IMAGE))
    run = testing.run(lambda: endpoints({"chat v2": workload, "embed": workload}).endpoints)
    assert run.result.keys() == {"chat v2", "embed"}
    assert run.result["embed"].keys() == {"EndpointName", "InferenceComponentName"}
    assert run.result["embed"]["EndpointName"] == run.result["chat v2"]["EndpointName"]
    assert [component["partition"] for component in inputs(run, "InferenceComponent")] == ["1g.24gb"] * 2
    assert inputs(run, "Model") == []


def test_all_wiring_may_be_outputs():
    def program():
        later = pulumi.Output.from_input
        container = Container(
            image=later(IMAGE), model_data=later("s3://m/a/"), env={"KEY": pulumi.Output.secret("k")}
        )
        endpoints(
            {
                "chat": Workload(container=container),
                "other": {"container": {"image": IMAGE, "env": later({})}},
            },
            role_arn=later(ROLE),
            vpc={"subnets": [later("subnet-1"), "subnet-2"], "security_groups": later(["sg-1"])},
            kms_key=later("alias/k"),
            tags={"team": later("ml")},
        )

    run = testing.run(program)
    (model,), (config,) = inputs(run, "Model"), inputs(run, "EndpointConfig")
    assert (model["modelData"], model["env"]) == ("s3://m/a/", {"KEY": "k"})
    assert model["vpc"] == config["vpc"] == {"subnets": ["subnet-1", "subnet-2"], "securityGroups": ["sg-1"]}
    assert (config["kmsKey"], config["tags"]) == ("alias/k", {"team": "ml"})


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "workloads.chat.container.image: is required"),
        ({"role_arn": None}, "role_arn: is required to deploy"),
        ({"role_arn": "serving"}, "not a role's ARN"),
        ({"region": "us-east-1a"}, "not an AWS region"),
        ({"adopt": {"live": ["chart"]}}, "adopt.live: 'chart' is not a workload. Did you mean 'chat'"),
        ({"adopt": {"us-west-2/live": ["chat"]}}, "is in us-west-2, and region is us-east-1"),
    ],
)
def test_wrong_arguments_are_refused_before_anything_is_bought(arguments, words):
    with pytest.raises(testing.RefusedError, match=words):
        testing.run(lambda: endpoints({"chat": Workload()}, **arguments))


def test_a_component_says_whose_callers_must_leave_and_why():
    old = ComponentInputs(endpoint="live", partition="1g.24gb", image=IMAGE, workload="chat")

    def said(**edit):
        new = old.model_copy(update=edit)
        return list(map(str, ComponentLifecycle().disruptions(old, new, changes(old, new))))

    assert said(image="other", copies=3) == []
    assert "callers of chat on endpoint live must follow" in said(partition="2g.48gb")[0]
    assert "cannot change partition" in said(partition="2g.48gb")[0]
    assert "copies becomes 0" in said(copies=0)[0]
    (deletion,) = ComponentLifecycle().disruptions(old, None, [])
    assert "callers of chat must leave endpoint live" in deletion.description
    assert (deletion.effect, deletion.workloads) == (Effect.DELETE, ("chat",))


def test_a_move_names_the_old_endpoint_and_the_field_that_causes_it():
    def placed(pool, layout):
        home = Home(pool=pool, instance_type="ml.g7e.2xlarge", layout=layout)
        endpoint = Trimmed(name=f"ml-{pool}", instances=1, max_instances=1, slots={})
        return TrimInputs(region="us-east-1", revision=1, homes={"chat": home}, endpoints={pool: endpoint})

    (move,) = TrimLifecycle().disruptions(placed("a", "4 x 1g.24gb"), placed("b", "2 x 2g.48gb"), [])
    assert (move.effect, move.workloads, move.pool) == (Effect.MOVE, ("chat",), "a")
    assert move.description == (
        "callers of chat must follow from endpoint ml-a to another, "
        "because its layout changes from 4 x 1g.24gb to 2 x 2g.48gb"
    )
