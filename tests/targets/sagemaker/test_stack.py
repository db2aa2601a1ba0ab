"""Whole stacks, under the real Pulumi CLI."""

import json

import pytest

from pulumi_accelerators.sandbox.sagemaker import CRASH, NO_CAPACITY, ROLLBACK
from tests.targets.sagemaker.aws import IMAGE, NEW_IMAGE, ROLE

pytestmark = pytest.mark.engine

MIXED = ["1g.24gb", "1g.24gb", "2g.48gb"]
THEIR_ORDER = ["1g.24gb", "2g.48gb", "1g.24gb"]
RESIZE, RECOUNT = "UpdateEndpointWeightsAndCapacities", "UpdateInferenceComponentRuntimeConfig"


def workload(partition="1g.24gb", layout=MIXED, image=IMAGE, container=None, **fields):
    pin = {"machine": "ml.g7e.2xlarge", "partition": partition, "layout": layout}
    return {"pin": pin, "container": {"image": image, **(container or {})}, **fields}


def declare(stack, workloads, **arguments):
    arguments = {"region": "us-east-1", "role_arn": ROLE, "workloads": workloads} | arguments
    stack.program(f"""
        from pulumi_accelerators.targets.sagemaker.component import SageMakerEndpoints

        serving = SageMakerEndpoints("ml", **{arguments!r})
        for name in ("endpoints", "superseded", "hourly_cost"):
            pulumi.export(name, getattr(serving, name))
    """)


def deploy(stack, workloads, **arguments):
    declare(stack, workloads, **arguments)
    return stack.up()


def drift(stack):
    return [change for change in stack.changes("--refresh") if change[0] != "refresh"]


def address(stack, name):
    found = stack.outputs()["endpoints"][name]
    return found["EndpointName"], found["InferenceComponentName"]


@pytest.mark.both_clis
def test_up_then_a_reordered_program_changes_nothing_then_destroy(stack, account, sandbox):
    deploy(stack, {"embed": workload(replicas=2), "chat": workload("2g.48gb")})
    endpoint, component = address(stack, "embed")
    assert (account.order(endpoint), account.instances(endpoint), account.copies(component)) == (MIXED, 1, 2)

    declare(
        stack, {"chat": workload("2g.48gb", MIXED[::-1]), "embed": workload(layout=THEIR_ORDER, replicas=2)}
    )
    assert drift(stack) == []

    account.writes()
    stack.destroy()
    assert account.writes() == [*["DeleteInferenceComponent"] * 2, "DeleteEndpoint", "DeleteEndpointConfig"]
    assert sandbox.existing() == []


@pytest.mark.slow
def test_counts_change_in_a_safe_order_and_a_full_endpoint_makes_room(stack, account, sandbox):
    deploy(stack, {"embed": workload(replicas=2)})
    endpoint, component = address(stack, "embed")
    assert stack.changes() == []
    account.writes()

    deploy(stack, {"embed": workload(replicas=5)})
    assert (account.writes(), account.instances(endpoint), account.copies(component)) == (
        [RESIZE, RECOUNT],
        3,
        5,
    )
    deploy(stack, {"embed": workload(replicas=2)})
    assert (account.writes(), account.instances(endpoint), account.copies(component)) == (
        [RECOUNT, RESIZE],
        1,
        2,
    )

    sandbox.inject("UpdateInferenceComponent", ROLLBACK)
    declare(stack, {"embed": workload(replicas=2, image=NEW_IMAGE)})
    assert "rolled back" in stack.up(fails=True)
    assert (account.image(component), account.instances(endpoint)) == (IMAGE, 1)
    account.writes()
    stack.up()
    assert account.writes() == [RESIZE, "UpdateInferenceComponent", RESIZE]
    assert (account.image(component), account.instances(endpoint)) == (NEW_IMAGE, 1)

    deploy(stack, {"renamed": workload(replicas=2)})
    assert account.writes() == [
        RESIZE,
        "CreateInferenceComponent",
        RECOUNT,
        RESIZE,
        "DeleteInferenceComponent",
    ]
    assert (address(stack, "renamed")[0], account.instances(endpoint)) == (endpoint, 1)

    deploy(stack, {"renamed": workload(replicas=0)})
    assert account.instances(endpoint) == 0
    assert drift(stack) == []
    stack.destroy()
    assert sandbox.existing() == []


@pytest.mark.slow
def test_autoscaling_models_and_a_new_config(stack, account, sandbox):
    prefix = {"model_data": "s3://models/chat/", "env": {"TOKEN": "plain-s3cret"}}
    deploy(stack, {"chat": workload(max_replicas=6, container=prefix)}, tags={"team": "ml"})
    endpoint, component = address(stack, "chat")
    account.set_copies(component, 6)
    assert account.instances(endpoint) == 3
    assert drift(stack) == []
    assert "plain-s3cret" not in stack.pulumi("stack", "export")

    old_model = account.names("model")
    deploy(
        stack, {"chat": workload(max_replicas=6, container=prefix, image=NEW_IMAGE)}, kms_key="alias/models"
    )
    assert [account.component(component)["Specification"]["ModelName"]] == account.names("model") != old_model
    assert (
        account.copies(component),
        account.variant(endpoint)["ManagedInstanceScaling"]["MaxInstanceCount"],
    ) == (6, 3)
    config = account.api.describe_endpoint_config(
        EndpointConfigName=account.endpoint(endpoint)["EndpointConfigName"]
    )
    assert config["KmsKeyId"] == "alias/models"

    deploy(stack, {"chat": workload(replicas=2)}, kms_key="alias/models")
    assert (account.instances(endpoint), account.image(component)) == (1, IMAGE)
    assert account.names("scalable-target") == account.names("model") == []
    stack.destroy()
    assert sandbox.existing() == []


@pytest.mark.slow
def test_a_changed_layout_is_in_service_before_the_old_endpoint_goes(stack, account, sandbox):
    deploy(stack, {"embed": workload(replicas=2)})
    old, old_component = address(stack, "embed")
    quarters = {"embed": workload(replicas=2, layout=["1g.24gb"] * 4, image=NEW_IMAGE)}

    declare(stack, quarters)
    assert f"callers of embed must follow from endpoint {old}" in json.dumps(stack.preview())
    sandbox.inject("CreateEndpoint", NO_CAPACITY)
    assert "InsufficientInstanceCapacity" in stack.up(fails=True)
    assert account.copies(old_component) == 2

    # The plan has let go of the old endpoint by now, and takes it back with a revert.
    declare(stack, quarters, keep_superseded=True)
    assert "revert that edit" in json.dumps(stack.preview())
    deploy(stack, {"embed": workload(replicas=2)})
    assert address(stack, "embed") == (old, old_component)

    deploy(stack, quarters, keep_superseded=True)
    outputs = stack.outputs()
    new = outputs["endpoints"]["embed"]["EndpointName"]
    assert outputs["superseded"] == {
        "embed": [{"EndpointName": old, "InferenceComponentName": old_component}]
    }
    assert outputs["hourly_cost"] == pytest.approx(2 * 4.2039)
    assert (account.copies(old_component), account.image(old_component)) == (2, IMAGE)
    assert drift(stack) == []

    deploy(stack, quarters)
    assert account.names("endpoint") == [new]

    account.writes()
    deploy(stack, {"embed": workload("2g.48gb", ["2g.48gb"] * 2)})
    assert account.writes() == [
        *("CreateEndpointConfig", "CreateEndpoint", "CreateInferenceComponent"),
        *("DeleteInferenceComponent", "DeleteEndpoint", "DeleteEndpointConfig"),
    ]


@pytest.mark.slow
def test_an_adopted_endpoint_keeps_its_names_and_its_order_through_updates(stack, account, sandbox):
    account.add_endpoint("Legacy", THEIR_ORDER)
    env = {"TOKEN": "their-s3cret"}
    container = {"Image": IMAGE, "Environment": env}
    account.api.create_model(ModelName="old-model", PrimaryContainer=container, ExecutionRoleArn=ROLE)
    account.add_component("prod-embed-v2", "Legacy", "1g.24gb", copies=2)
    account.add_component("assistant", "Legacy", "2g.48gb", model="old-model")
    account.writes()

    def workloads(image=IMAGE, **embed):
        # The smaller partition would do for chat, which has to stay on the one that it has.
        needs = {"gpu_memory": "10GB", "container": {"image": image}}
        return {
            "embed": needs | {"replicas": 2} | embed,
            "chat": needs | {"container": {"image": image, "env": env}},
        }

    adopt = {"Legacy": ["embed", "chat"]}
    declare(stack, workloads(gpu_memory="30GB"), adopt=adopt)
    assert "does not meet the intent of embed (on 1g.24gb)" in stack.up(fails=True)

    declare(stack, workloads(), adopt=adopt)
    assert "their-s3cret" not in stack.up("--diff") + stack.pulumi("stack", "export")
    assert account.writes() == []
    assert address(stack, "chat") == ("Legacy", "assistant")
    assert stack.changes() == []

    deploy(stack, workloads(NEW_IMAGE, max_replicas=4), adopt=adopt, kms_key="alias/models")
    assert (account.order("Legacy"), account.image("prod-embed-v2")) == (THEIR_ORDER, NEW_IMAGE)
    assert not {"Legacy-config", "old-model"} & {*account.names("endpoint-config"), *account.names("model")}
    assert stack.changes() == []

    account.writes()
    deploy(stack, workloads(NEW_IMAGE, max_replicas=4), kms_key="alias/models")
    assert account.writes() == []
    stack.destroy()
    assert sandbox.existing() == []


@pytest.mark.slow
def test_plain_resources_import_a_non_canonical_order_and_update_it(stack, account, sandbox):
    account.add_endpoint("legacy", THEIR_ORDER)

    def program(config_options, **config):
        stack.program(f"""
            from pulumi import ResourceOptions
            from pulumi_accelerators.targets.sagemaker import resources

            hardware = dict(instance_type="ml.g7e.2xlarge", layout={MIXED}, role_arn="{ROLE}")
            config = resources.SageMakerEndpointConfig("config", {config_options}, **hardware, **{config})
            options = ResourceOptions(import_="us-east-1/legacy")
            resources.SageMakerEndpoint("live", options, config=config.name, layout={MIXED})
        """)

    program("ResourceOptions(import_='us-east-1/legacy-config')")
    stack.up()
    assert stack.changes() == []
    account.writes()

    program(None, kms_key="alias/models")
    stack.up()
    assert account.writes() == [*["CreateEndpointConfig"] * 2, "UpdateEndpoint", "DeleteEndpointConfig"]
    assert account.order("legacy") == THEIR_ORDER
    assert drift(stack) == []
    stack.destroy()
    assert sandbox.existing() == []


@pytest.mark.slow
def test_two_workloads_swap_partitions_on_a_full_endpoint(stack, account, sandbox):
    deploy(stack, {"embed": workload(replicas=2), "chat": workload("2g.48gb")})
    endpoint, _ = address(stack, "embed")
    account.writes()
    deploy(stack, {"embed": workload("2g.48gb"), "chat": workload(replicas=2)})
    writes = account.writes()
    assert "CreateInferenceComponent" not in writes[writes.index(RECOUNT) :]
    assert (account.names("endpoint"), account.instances(endpoint)) == ([endpoint], 1)
    assert sorted(map(account.copies, account.names("inference-component"))) == [1, 2]
    assert drift(stack) == []


@pytest.mark.slow
def test_an_endpoint_that_failed_or_was_deleted_outside_comes_back_with_its_components(
    stack, account, sandbox
):
    def only(kind):
        (name,) = account.names(kind)
        return name

    deploy(stack, {"embed": workload(replicas=2)})
    failed = only("endpoint")
    sandbox.inject(RESIZE, CRASH)
    declare(stack, {"embed": workload(replicas=3)})
    assert "the next `pulumi up` replaces it" in stack.up(fails=True)
    stack.up()
    assert only("endpoint") != failed
    assert (account.instances(only("endpoint")), account.copies(only("inference-component"))) == (2, 3)

    deploy(stack, {"embed": workload(replicas=0, max_replicas=2)})
    account.remove_component(only("inference-component"))
    account.remove_endpoint(only("endpoint"))
    stack.up("--refresh")
    assert only("alarm").endswith(only("inference-component"))
    assert drift(stack) == []
    stack.destroy()
    assert sandbox.existing() == []
