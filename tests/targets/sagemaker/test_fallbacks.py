"""Stock-outs and quota errors on whole stacks."""

import json
import re

import pytest

from pulumi_accelerators.sandbox.sagemaker import ROLLBACK
from pulumi_accelerators.targets.fresh_plan import plan_intent
from pulumi_accelerators.targets.intent_file import read_intent
from pulumi_accelerators.targets.sagemaker.cloud.inputs import Choice
from pulumi_accelerators.targets.sagemaker.cloud.requests import config_for_choices
from tests.support.driver import Driver
from tests.targets.sagemaker.aws import IMAGE, NEW_IMAGE, ROLE
from tests.targets.sagemaker.served import Served

pytestmark = pytest.mark.slow

L4, A10G, L40S, FOUR_L4 = "ml.g6.xlarge", "ml.g5.xlarge", "ml.g6e.xlarge", "ml.g6.12xlarge"
G7E, LARGER_G7E, P4D = "ml.g7e.2xlarge", "ml.g7e.4xlarge", "ml.p4d.24xlarge"


def whole(replicas=1, **fields):
    """On L4, and then on A10G and L40S, each of which holds one copy. Its image fits all their drivers."""
    container = {"image": f"{IMAGE}-cu118"}
    return {"chat": {"gpu_memory": "20GB", "replicas": replicas, "container": container, **fields}}


def sliced(replicas=24, **fields):
    """On 1g.24gb of G7E, then on 1g.10gb of P4D, and then on the slices of LARGER_G7E."""
    gpus = ["rtx-pro-6000", "a100-40gb"]
    return {"chat": {"gpu_memory": "10GB", "replicas": replicas, "accelerators": gpus, **fields}}


def on(machine):
    return {"chat": {"machine": machine, "capacity": "on-demand"}}


def pools(served):
    return [
        pool["InstanceType"] for pool in served.account.variant(served.endpoint()).get("InstancePools", ())
    ]


def test_without_fallbacks_a_stock_out_fails_and_no_resource_has_choices(served):
    served.out_of_stock(L4)
    assert "InsufficientInstanceCapacity" in served.up(whole(), fails=True)
    served.supply.set_stock(L4, None)
    served.up(whole())
    assert (served.fleets(), served.outputs["fallbacks"]) == ([{L4: 1}], {})
    for entry in served.stack.state:
        if entry.type.startswith("accelerators:sagemaker:"):
            assert not {"choices", "replan", "inUse", "fallback"} & entry.outputs.keys()


def test_a_partitioned_endpoint_takes_another_layout_and_goes_back_only_when_it_can(served):
    served.out_of_stock(G7E)
    said = served.up(sliced(), max_fallbacks=2)
    assert f"runs on a fallback, {P4D} with 4 x 1g.10gb" in said
    assert f"- {G7E} with 4 x 1g.24gb: out of stock" in said
    assert (served.fleets(), served.copies()) == ([{P4D: 1}], (24, "mig-1g.10gb"))
    assert served.outputs["fallbacks"] == on(P4D)
    assert "would save $0.03 an hour. Set replan" in served.settled()

    before = served.outputs["endpoints"]
    assert "stays on its fallback" in served.up(sliced(), max_fallbacks=2, replan="1")
    assert (served.outputs["endpoints"], served.fleets()) == (before, [{P4D: 1}])
    served.supply.set_stock(G7E, None)
    served.settled()

    assert "Callers must follow" in served.up(sliced(), max_fallbacks=2, replan="2")
    assert served.account.writes() == [
        "CreateEndpoint",
        "CreateInferenceComponent",
        "DeleteInferenceComponent",
        "DeleteEndpoint",
        "DeleteEndpointConfig",
    ]
    assert (served.fleets(), served.copies()) == ([{G7E: 6}], (24, "mig-1g.24gb"))
    assert served.outputs["fallbacks"] == {}
    assert "warning" not in served.settled()
    served.destroy()


def test_a_fallback_is_sized_rolled_and_trimmed_by_its_own_slots(served):
    served.supply.set_quota(G7E, 0)
    assert f'Raise "{G7E} for endpoint usage"' in served.up(sliced(), max_fallbacks=1)
    served.up(sliced(32), max_fallbacks=1)
    name = served.endpoint()
    served.up(sliced(32, container={"image": NEW_IMAGE}), max_fallbacks=1)
    resize = "UpdateEndpointWeightsAndCapacities"
    assert served.account.writes() == [resize, "UpdateInferenceComponent", resize]
    for replicas, instances in ((33, 2), (24, 1)):
        served.up(sliced(replicas, container={"image": NEW_IMAGE}), max_fallbacks=1)
        assert (served.supply.fleets(), served.copies()) == (
            {name: {P4D: instances}},
            (replicas, "mig-1g.10gb"),
        )

    served.up(sliced(24, max_replicas=70, container={"image": NEW_IMAGE}), max_fallbacks=1)
    scaling = served.account.variant(name)["ManagedInstanceScaling"]
    assert (scaling["MinInstanceCount"], scaling["MaxInstanceCount"], served.fleets()) == (1, 3, [{P4D: 1}])
    served.settled()


def test_a_refresh_shows_a_fallback_that_was_resized_outside_and_up_mends_it(served):
    served.out_of_stock(G7E)
    served.up(sliced(), max_fallbacks=1)
    served.account.set_instances(served.endpoint(), 3)
    served.refresh()
    served.stack.up()
    assert served.fleets() == [{P4D: 1}]


def test_a_workload_that_outgrows_its_slice_of_a_fallback_gets_a_larger_one(served):
    gpus = ["rtx-pro-6000", "a100-40gb"]
    served.out_of_stock(G7E)
    other = {"gpu_memory": "10GB", "accelerators": gpus}
    served.up(sliced(20) | {"embed": other}, max_fallbacks=1)
    served.up(sliced(20) | {"embed": other | {"gpu_memory": "20GB"}}, max_fallbacks=1)
    assert served.copies("embed") in [(1, "mig-3g.20gb"), (1, "mig-4g.20gb")]
    assert (served.copies()[0], list(*served.fleets())) == (20, [P4D])
    served.settled()


def test_a_component_is_replaced_only_for_the_partition_that_it_has_on_the_fallback(sandbox, account):
    layout = ["1g.10gb", "3g.20gb"]
    account.add_endpoint(
        "live", layout, instance=P4D, InferenceAmiVersion="al2023-ami-sagemaker-inference-gpu-4-1"
    )

    def inputs(planned, on_fallback):
        first = {"instanceType": G7E, "layout": ["1g.24gb", "2g.48gb"], "partition": planned}
        choices = [first, {"instanceType": P4D, "layout": layout, "partition": on_fallback}]
        return {"endpoint": "live", "partition": planned, "image": NEW_IMAGE, "choices": choices}

    component = Driver("accelerators:sagemaker:InferenceComponent", sandbox)
    component.up(inputs("1g.24gb", "1g.10gb"))
    assert component.up(inputs("2g.48gb", "1g.10gb")) == "update"
    assert component.up(inputs("2g.48gb", "3g.20gb")) == "replace"
    needs = account.component(component.values["name"])["Specification"]["ComputeResourceRequirements"]
    assert needs["AcceleratorPartitionType"] == "mig-3g.20gb"


def test_if_every_choice_fails_the_error_lists_them_and_nothing_bills(served):
    served.out_of_stock(G7E, LARGER_G7E)
    served.supply.set_quota(P4D, 0)
    said = served.up(sliced(), max_fallbacks=2, fails=True)
    assert [line.split(" (")[0] for line in said.splitlines() if line.startswith("- ")] == [
        f"- {G7E} with 4 x 1g.24gb: out of stock",
        f'- {P4D} with 4 x 1g.10gb: over quota. Raise "{P4D} for endpoint usage" in Service Quotas',
        f"- {LARGER_G7E} with 4 x 1g.24gb: out of stock",
    ]
    assert (served.fleets(), len(served.sandbox.existing())) == ([], 1)
    served.supply.set_stock(G7E, None)
    served.stack.up()
    assert served.fleets() == [{G7E: 6}]
    served.destroy()


def test_a_failure_that_is_no_shortage_tries_no_fallback(served):
    served.up(sliced(), max_fallbacks=2)
    served.sandbox.inject("UpdateEndpointWeightsAndCapacities", ROLLBACK)
    assert "health check" in served.up(sliced(28), max_fallbacks=2, fails=True)
    assert served.fleets() == [{G7E: 6}]


def test_instance_pools_serve_a_create_and_the_ceiling(served):
    served.supply.set_stock(L4, 1)
    assert "warning" not in served.up(whole(max_replicas=3), max_fallbacks=2)
    assert (pools(served), served.outputs["fallbacks"]) == ([L4, A10G, L40S], {})

    served.account.set_copies(served.component()["InferenceComponentName"], 3)
    assert served.fleets() == [{L4: 1, A10G: 2}]
    assert f"fallback, {L4} or {A10G}. Going back to {L4} would save $0.57 an hour" in served.settled()
    assert served.outputs["fallbacks"] == on(A10G)

    name = served.endpoint()
    served.supply.set_stock(L4, None)
    assert "moves to a new fleet" in served.up(whole(max_replicas=3), max_fallbacks=2, replan="1")
    assert (served.supply.fleets(), pools(served)) == ({name: {L4: 3}}, [L4, A10G, L40S])
    served.settled()
    served.destroy()


@pytest.mark.parametrize(
    ("no_quota", "machine", "left", "words"),
    [(L4, A10G, [A10G, L40S], "would save $0.28"), (L40S, L4, [], "without all of its instance pools")],
)
def test_a_quota_error_of_any_instance_pool_is_worked_around(served, no_quota, machine, left, words):
    served.supply.set_quota(no_quota, 0)
    assert words in served.up(whole(max_replicas=2), max_fallbacks=2)
    assert (served.fleets(), pools(served)) == ([{machine: 1}], left)
    assert len(served.account.names("endpoint-config")) == 2
    served.settled()
    served.up(whole(max_replicas=2), max_fallbacks=2, tags={"team": "search"})
    assert served.sandbox.requests("CreateEndpointConfig", "UpdateEndpoint") == []


def test_a_type_with_other_slots_is_no_instance_pool_and_gets_its_own_count(served):
    workloads = whole(4, accelerators=["l4"])
    served.out_of_stock(L4, "ml.g6.2xlarge", "ml.g6.4xlarge")
    served.up(workloads, max_fallbacks=3)
    name = served.endpoint()
    assert (served.fleets(), pools(served), served.copies()) == ([{FOUR_L4: 1}], [], (4, None))

    assert "stays on its fallback" in served.up(workloads, max_fallbacks=3, replan="1")
    assert served.supply.fleets() == {name: {FOUR_L4: 1}}
    served.supply.set_stock(L4, None)
    served.up(workloads, max_fallbacks=3, replan="2")
    assert (served.supply.fleets(), served.copies()) == ({name: {L4: 4}}, (4, None))
    served.settled()


@pytest.mark.parametrize("limit", ["set_stock", "set_quota"])
def test_a_running_endpoint_that_cannot_grow_moves_under_its_own_name(served, limit):
    served.up(sliced(), max_fallbacks=2)
    before = served.outputs["endpoints"]
    getattr(served.supply, limit)(G7E, 6)
    assert "runs on a fallback" in served.up(sliced(28), max_fallbacks=2)
    assert (served.outputs["endpoints"], served.outputs["fallbacks"]) == (before, on(LARGER_G7E))
    assert (served.fleets(), served.copies()) == ([{LARGER_G7E: 7}], (28, "mig-1g.24gb"))
    served.settled()
    served.destroy()


def test_growth_that_only_another_layout_could_meet_fails_and_loses_nothing(served):
    served.up(sliced(), max_fallbacks=1)
    served.supply.set_stock(G7E, 6)
    said = served.up(sliced(28), max_fallbacks=1, fails=True)
    assert f"It cannot move to {P4D} with 4 x 1g.10gb" in said
    assert "pulumi up --replace 'urn:pulumi:" in said
    assert (served.fleets(), served.copies()) == ([{G7E: 6}], (24, "mig-1g.24gb"))


@pytest.mark.parametrize("workloads", [whole(), sliced(max_replicas=40)], ids=["fixed", "partitioned"])
def test_turning_fallbacks_on_and_off_redeploys_nothing(served, workloads):
    served.up(workloads)
    for most in (2, 1, 0):
        assert "warning" not in served.up(workloads, max_fallbacks=most)
        assert served.account.writes() == []
    served.settled()


def test_a_fixed_endpoint_drops_its_empty_instance_pools_only_when_it_grows(served):
    served.up(whole(), max_fallbacks=2)
    assert "warning" not in served.up(whole())
    assert served.account.writes() == []
    served.settled()
    served.supply.set_stock(L4, 1)
    served.up(whole(2), fails=True)
    served.supply.set_stock(L4, None)
    served.up(whole(2))
    assert (served.fleets(), pools(served)) == ([{L4: 2}], [])
    served.settled()


def test_an_autoscaled_endpoint_is_redeployed_for_its_instance_pools_and_says_so(served):
    served.up(whole(max_replicas=3))
    before = served.outputs["endpoints"]
    for most, expected in ((2, [L4, A10G, L40S]), (1, [L4, A10G]), (0, [])):
        assert "may scale out on change" in served.up(whole(max_replicas=3), max_fallbacks=most)
        assert served.account.writes().count("UpdateEndpoint") == 1
        assert (pools(served), served.outputs["endpoints"]) == (expected, before)
        served.settled()


@pytest.mark.parametrize(("workloads", "first", "size"), [(whole(), L4, 1), (sliced(), G7E, 6)])
def test_turning_fallbacks_off_leaves_a_fallback_once_the_first_choice_is_there(
    served, workloads, first, size
):
    served.out_of_stock(first)
    served.up(workloads, max_fallbacks=1)
    before, fleet = served.outputs["endpoints"], served.supply.fleets()
    assert "no longer among its choices" in served.up(workloads, fails=True)
    assert served.supply.fleets()[served.endpoint()] == fleet[served.endpoint()]

    served.up(workloads, max_fallbacks=1)
    assert (served.outputs["endpoints"], served.supply.fleets()) == (before, fleet)
    served.supply.set_stock(first, None)
    served.up(workloads)
    assert (served.fleets(), served.outputs["fallbacks"]) == ([{first: size}], {})
    served.settled()
    served.destroy()


def test_an_endpoint_that_scales_from_zero_gives_the_saving_at_its_ceiling(served):
    served.supply.set_quota(L4, 0)
    served.up(whole(0, max_replicas=3), max_fallbacks=1)
    served.account.set_copies(served.component()["InferenceComponentName"], 0)
    assert "would save $0.85 an hour at max_replicas" in served.settled()
    assert (served.fleets(), served.outputs["fallbacks"]) == ([{}], on(A10G))


def test_a_new_role_keeps_the_fallback(served):
    served.out_of_stock(G7E)
    served.up(sliced(), max_fallbacks=1)
    name = served.endpoint()
    served.up(sliced(), max_fallbacks=1, role_arn=f"{ROLE}-2")
    assert (served.supply.fleets(), served.config(name)["ExecutionRoleArn"]) == (
        {name: {P4D: 1}},
        f"{ROLE}-2",
    )
    served.settled()


def test_a_superseded_endpoint_stays_on_its_fallback(served):
    served.out_of_stock(G7E)
    served.up(sliced(), max_fallbacks=1)
    old = served.outputs["endpoints"]["chat"]
    served.up(whole(accelerators=["l4"]), max_fallbacks=1, keep_superseded=True)
    assert served.supply.fleets() == {old["EndpointName"]: {P4D: 1}, served.endpoint(): {L4: 1}}
    assert served.outputs["superseded"] == {"chat": [old]}
    assert "replan" not in served.settled()
    served.destroy()


def test_a_deleted_copy_of_the_config_is_made_again(served):
    served.out_of_stock(G7E)
    served.up(sliced(), max_fallbacks=1)
    name = served.account.endpoint(served.endpoint())["EndpointConfigName"]
    served.account.api.delete_endpoint_config(EndpointConfigName=name)
    served.refresh()
    served.stack.up()
    assert served.config(served.endpoint())["ProductionVariants"][0]["InstanceType"] == P4D
    served.settled()


@pytest.mark.parametrize(
    ("workloads", "first", "tries"), [(whole(max_replicas=2), L4, 3), (sliced(), G7E, 2)]
)
def test_the_rendered_requests_are_those_that_are_sent(served, workloads, first, tries):
    served.supply.set_quota(first, 0)
    served.up(workloads, max_fallbacks=2)
    (pool,) = plan_intent(read_intent(served.file)).parts[0].pools
    rendered = json.loads(json.dumps([pool.settings, *pool.settings["fallbacks"]]))
    bodies = {
        each.body["EndpointConfigName"]: each.body for each in served.sandbox.requests("CreateEndpointConfig")
    }
    sent = [bodies[each.body["EndpointConfigName"]] for each in served.sandbox.requests("CreateEndpoint")]
    for body in sent:
        del body["EndpointConfigName"], body["Tags"]
        # A copy of a config repeats the defaults that SageMaker has filled in.
        assert body.pop("EnableNetworkIsolation", False) is False
        assert body["ProductionVariants"][0].pop("InitialVariantWeight", 1) == 1
    assert sent == [each["CreateEndpointConfig"] for each in rendered[:tries]]
    (component,) = served.sandbox.requests("CreateInferenceComponent")
    expected = (rendered[0]["workloads"] | rendered[len(sent) - 1]["workloads"])["chat"][
        "CreateInferenceComponent"
    ]
    assert component.body["Specification"] == expected["Specification"]


def test_instance_pools_are_never_put_beside_a_layout():
    choices = [Choice(instance_type=name, layout=["1g.24gb"], instances=1, max_instances=1) for name in "ab"]
    with pytest.raises(ValueError, match="refuses instance pools"):
        config_for_choices({"ProductionVariants": [{}]}, choices)


@pytest.mark.engine
def test_under_the_real_engine_previews_are_empty_on_a_fallback_and_replan_goes_back(stack):
    served = Served(stack)
    served.out_of_stock(G7E)
    served.up(sliced(), max_fallbacks=1)
    assert [change for change in stack.changes("--refresh") if change[0] != "refresh"] == []
    stack.refresh("--expect-no-changes")
    assert "would save $0.03 an hour" in stack.pulumi("preview", "--expect-no-changes")

    served.declare(sliced(25), max_fallbacks=2)
    assert {change[0] for change in stack.changes()} == {"update"}
    before = served.outputs["endpoints"]
    assert "stays on its fallback" in served.up(sliced(), max_fallbacks=1, replan="1")
    assert (served.outputs["endpoints"], served.fleets()) == (before, [{P4D: 1}])

    served.supply.set_stock(G7E, None)
    served.up(sliced(), max_fallbacks=1, replan="2")
    assert (served.fleets(), served.outputs["fallbacks"], stack.changes()) == ([{G7E: 6}], {}, [])

    served.supply.set_stock(G7E, 6)
    said = served.up(sliced(28), max_fallbacks=1, replan="2", fails=True)
    stack.up("--replace", re.search(r"--replace '(.*?)'", said)[1])
    assert (served.fleets(), served.copies(), stack.changes()) == ([{P4D: 1}], (28, "mig-1g.10gb"), [])
    served.destroy()
