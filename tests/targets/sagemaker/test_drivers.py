"""An endpoint's AMI, and so its driver, follows the CUDA version of its images."""

import json

import pulumi
import pytest

from pulumi_accelerators import GkeNodePools, SageMakerEndpoints, testing
from pulumi_accelerators.targets.plan_inputs import PLAN_TYPE
from pulumi_accelerators.targets.sagemaker.args import SageMakerArgs
from tests.support.command import accelerators
from tests.targets.sagemaker.aws import IMAGE, ROLE
from tests.upgrade.save import NEWEST, project

pytestmark = pytest.mark.slow

FOR_12, FOR_13 = "al2-ami-sagemaker-inference-gpu-3-1", "al2023-ami-sagemaker-inference-gpu-4-1"
FOUR_GPUS = {"pin": {"machine": "ml.g5.12xlarge"}}


def image(tag):
    return f"{IMAGE.rpartition(':')[0]}:{tag}"


def tagged(tag, **more):
    return {"container": {"image": image(tag)}} | (more or {"accelerators": "a10g"})


def ami(served, workload="chat"):
    return served.config(served.endpoint(workload))["ProductionVariants"][0].get("InferenceAmiVersion")


@pytest.fixture
def plan(tmp_path):
    """What `accelerators plan --json` gives: each endpoint's workloads and variants, and the warnings."""

    def plan(workloads, **section):
        file = tmp_path / "intent.json"
        file.write_text(json.dumps({"workloads": workloads, "sagemaker": {"region": "us-east-1"} | section}))
        found = json.loads(accelerators("plan", str(file), "--json").out)
        variants = {
            " ".join(pool["workloads"]): [
                each["CreateEndpointConfig"]["ProductionVariants"][0]
                for each in (pool["settings"], *pool["settings"].get("fallbacks", ()))
            ]
            for pool in found["pools"]
        }
        return variants, " ".join(map(str, found["warnings"]))

    return plan


@pytest.mark.parametrize(
    ("tag", "pin", "expected"),
    [
        ("2-cu130", {"machine": "ml.g5.xlarge"}, FOR_13),
        ("2-cuda13.0", {"machine": "ml.g6.xlarge"}, FOR_13),
        ("2-cu129", {"machine": "ml.g4dn.xlarge"}, FOR_12),
        ("2-cu118", {"machine": "ml.g5.xlarge"}, None),
        ("2-cu129", {"machine": "ml.p4d.24xlarge", "partition": "1g.10gb"}, FOR_12),
        ("2-cu118", {"machine": "ml.p4d.24xlarge", "partition": "1g.10gb"}, FOR_13),
        ("2-cu129", {"machine": "ml.g7e.2xlarge"}, None),
        ("2-cu130", {"machine": "ml.g7e.2xlarge"}, FOR_13),
    ],
)
def test_the_ami_fits_the_tag_and_the_instance_type(plan, tag, pin, expected):
    variants, warnings = plan({"chat": tagged(tag, pin=pin)})
    assert variants["chat"][0].get("InferenceAmiVersion") == expected
    assert "container.image" not in warnings


@pytest.mark.parametrize(
    ("workload", "section", "words"),
    [
        (tagged("2"), {}, ["no CUDA version in its tag", "ml.g5.xlarge has driver 470", FOR_12, FOR_13]),
        (tagged("2", accelerators="l4"), {}, ["driver 535", FOR_13]),
        (tagged("2-cu130"), {"ami": FOR_12}, ["likely to die", f"Set ami to {FOR_13}"]),
        (
            tagged("2-cu129"),
            {"per_workload": {"chat": {"ami": FOR_13}}},
            ["can hang", f"Set ami to {FOR_12}"],
        ),
        (tagged("2-cu140"), {}, ["Use an image for CUDA 13 or earlier"]),
        (tagged("2-cu124", accelerators="rtx-pro-6000"), {}, ["Blackwell", "max_compute_capability"]),
        (tagged("2", accelerators="rtx-pro-6000"), {"ami": FOR_12}, ["not known to run on ml.g7e"]),
        (tagged("2"), {"ami": "gpu-4-1"}, ["gpu-4-1 is not known", FOR_13]),
        (tagged("2", gpu_memory="20GB"), {"max_fallbacks": 1}, ["driver 535", "driver 470"]),
    ],
)
def test_a_driver_that_may_not_fit_gets_a_warning_with_the_way_out(plan, workload, section, words):
    warnings = plan({"chat": workload}, **section)[1]
    assert [each for each in words if each not in warnings] == []


def test_a_stated_ami_wins_keeps_workloads_together_and_ends_the_warning_for_a_silent_tag(plan):
    variants, warnings = plan({"a": tagged("2", **FOUR_GPUS), "b": tagged("cu130", **FOUR_GPUS)}, ami=FOR_13)
    assert {who: each[0]["InferenceAmiVersion"] for who, each in variants.items()} == {"a b": FOR_13}
    assert "container.image" not in warnings


def test_instance_pools_hold_only_types_with_one_ami(plan):
    variants = plan({"chat": tagged("cu129", gpu_memory="20GB")}, max_fallbacks=4)[0]["chat"]
    amis = {
        (pool["InstanceType"].split(".")[1], each.get("InferenceAmiVersion"))
        for each in variants
        for pool in each.get("InstancePools", [each])
    }
    assert {("g6", FOR_12), ("g5", FOR_12), ("g7e", None)} <= amis
    assert len(amis) == len(dict(amis))


def test_the_provisioning_timeout_is_sent_only_beside_instance_pools(plan):
    variants = plan({"chat": tagged("2", gpu_memory="20GB")}, max_fallbacks=2)[0]["chat"]
    sent = {
        ("InstancePools" in each, "VariantInstanceProvisionTimeoutInSeconds" in each) for each in variants
    }
    assert sent == {(True, True), (False, False)}


def test_a_secret_image_is_neither_read_nor_shown():
    def program():
        workloads = {"chat": {"container": {"image": pulumi.Output.secret(image("hidden-cu130"))}}}
        SageMakerEndpoints("ml", region="us-east-1", role_arn=ROLE, workloads=workloads)

    run = testing.run(program)
    assert "is an Output, so its tag is not read" in str(run.warnings)
    assert "hidden" not in str([run.warnings, run.of_type(PLAN_TYPE)[0].inputs])


def test_images_of_two_cuda_versions_serve_from_two_endpoints(served):
    tags = {"chat": "cu130", "embed": "cu129", "rank": "cu124"}
    served.up({name: tagged(tag, **FOUR_GPUS) for name, tag in tags.items()})
    assert [ami(served, name) for name in tags] == [FOR_13, FOR_12, FOR_12]
    assert served.endpoint("embed") == served.endpoint("rank")
    served.settled()
    served.destroy()


def test_a_fallback_has_the_driver_too(served):
    served.out_of_stock("ml.g6.xlarge")
    served.up({"chat": tagged("cu130", gpu_memory="20GB")}, max_fallbacks=1)
    assert (served.fleets(), ami(served), served.copies()) == ([{"ml.g5.xlarge": 1}], FOR_13, (1, None))


def test_a_container_that_cannot_start_gets_the_hint_and_its_fix_works(served):
    said = served.up({"chat": tagged("cu130")}, ami=FOR_12, fails=True)
    assert "CannotStartContainerError" in said
    assert "driver is probably too old for the image's CUDA" in said.replace("\\'", "'")
    served.up({"chat": tagged("cu130")}, ami=FOR_13)
    assert served.copies() == (1, None)


@pytest.mark.parametrize(
    ("before", "after", "gpu", "expected"),
    [("cu124", "cu129", "a10g", FOR_12), ("cu130", "latest", "a10g", FOR_13), ("1", "cu124", "l4", None)],
)
def test_an_image_that_the_driver_suits_rolls_in_place(served, before, after, gpu, expected):
    served.up({"chat": tagged(before, accelerators=gpu)})
    names = served.outputs["endpoints"]
    served.up({"chat": tagged(after, accelerators=gpu)})
    assert (served.outputs["endpoints"], ami(served)) == (names, expected)
    served.settled()


@pytest.mark.parametrize(("before", "after"), [("cu129", "cu130"), ("cu130", "cu129"), ("1", "cu130")])
def test_an_image_for_another_cuda_moves_only_its_workload_and_a_revert_goes_back(served, before, after):
    both = {name: tagged(before, **FOUR_GPUS) for name in ("chat", "embed")}
    served.up(both)
    names = served.outputs["endpoints"]
    said = served.up(both | {"chat": tagged(after, **FOUR_GPUS)})
    assert f"→ CUDA {after[2:4]}" in said
    assert (ami(served), served.outputs["endpoints"]["embed"]) == (
        FOR_13 if after == "cu130" else FOR_12,
        names["embed"],
    )
    served.up(both)
    assert served.endpoint() == names["chat"]["EndpointName"]


def test_a_failed_move_to_another_driver_leaves_the_old_endpoint_for_the_revert(served):
    served.up({"chat": tagged("cu129")})
    names = served.outputs["endpoints"]
    served.sandbox.inject("CreateInferenceComponent", "crash")
    served.up({"chat": tagged("cu130")}, fails=True)
    served.up({"chat": tagged("cu129")})
    assert (served.outputs["endpoints"], ami(served), len(served.fleets())) == (names, FOR_12, 1)


def test_an_upgrade_moves_no_endpoint_to_another_ami_and_warns(served, monkeypatch):
    workloads = {"chat": tagged("cu129", pin={"machine": "ml.p4d.24xlarge", "partition": "1g.5gb"})}
    workloads["embed"] = tagged("cu124", accelerators="l4")
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(SageMakerArgs, "runtimes", lambda *_: {})
        served.up(workloads)
    names = served.outputs["endpoints"]
    assert f"Set ami to {FOR_12}" in served.settled()

    served.up(workloads | {"embed": tagged("cu129", accelerators="l4") | {"replicas": 2}})
    assert (served.outputs["endpoints"], ami(served), ami(served, "embed")) == (names, FOR_13, None)

    served.up(workloads | {"embed": tagged("cu130", accelerators="l4")})
    assert ami(served, "embed") == FOR_13


@pytest.mark.engine
@pytest.mark.parametrize("saved", ["format-1", "format-2"])
def test_a_saved_stack_whose_tags_name_a_cuda_previews_with_no_change(saved, sandbox, tmp_path):
    stack = project(NEWEST.with_name(saved), tmp_path / "project", sandbox)
    # A stack that was deployed before plans kept a record of their images lacks these two fields.
    state = json.loads(
        (NEWEST.with_name(saved) / "state.json").read_text(),
        object_hook=lambda each: {key: each[key] for key in each if key not in ("runtimes", "seenRuntimes")},
    )
    intent = (NEWEST.with_name(saved) / "accelerators.yaml").read_text()
    for name, text in (("state.json", json.dumps(state)), ("accelerators.yaml", intent)):
        assert "rerank:3" in text
        stack.write(
            name, text.replace("rerank:3", "rerank:3-cu129").replace("classify:1", "classify:1-cu130")
        )
    stack.pulumi("stack", "import", "--file", "state.json")
    assert stack.changes() == []
    # Both are on one partitioned P4d, whose AMI fits only the later image.
    said = json.dumps(stack.preview())
    assert "workloads.rerank.container.image: is for CUDA 12" in said
    assert "workloads.classify.container.image" not in said


@pytest.mark.parametrize(
    ("edit", "arguments"),
    [
        ({"replicas": 2, "memory": "60GiB"}, {}),
        ({}, {"host_allowance": {"memory": "4GiB"}}),
        ({}, {"replan": "again"}),
        ({}, {"per_workload": {"chat": {"own_pool": True}}}),
        ({}, {"ami": FOR_13}),
    ],
)
def test_other_edits_leave_an_endpoint_its_ami(served, edit, arguments):
    chat = tagged("cu130", **FOUR_GPUS)
    served.up({"chat": chat})
    name = served.endpoint()
    served.up({"chat": chat | edit}, **arguments)
    assert (served.endpoint(), ami(served)) == (name, FOR_13)


def test_the_command_line_plans_the_endpoints_that_the_component_deploys(served, plan):
    workloads = {name: tagged(name, **FOUR_GPUS) for name in ("cu130", "cu129", "cu124", "latest")}
    served.up(workloads)
    planned = {who: each[0].get("InferenceAmiVersion") for who, each in plan(workloads)[0].items()}
    assert planned == {"cu130": FOR_13, "cu124 cu129": FOR_12, "latest": None}
    assert planned == {who: ami(served, who.split()[0]) for who in planned}
    assert len(served.fleets()) == len(planned)


def test_a_target_that_chooses_no_driver_stores_nothing_about_images():
    def program():
        cluster = "projects/acme/locations/us-central1-a/clusters/prod"
        GkeNodePools("ml", cluster=cluster, workloads={"chat": tagged("cu130", accelerators="l4")})

    inputs = testing.run(program).of_type(PLAN_TYPE)[0].inputs
    assert "plan" in inputs
    assert [key for key in inputs if "runtimes" in key.lower()] == []


@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize(("edit", "arguments"), [({"accelerators": "t4"}, {}), ({}, {"replan": "again"})])
def test_a_workload_that_moves_anyway_gets_its_driver_and_a_revert_goes_back(
    served, monkeypatch, edit, arguments, fails
):
    chat = tagged("cu124", gpu_memory="10GB")
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(SageMakerArgs, "runtimes", lambda *_: {})
        served.up({"chat": chat | {"accelerators": "l4"}})
    served.up({"chat": chat})
    name = served.endpoint()
    assert (served.fleets(), ami(served)) == ([{"ml.g6.xlarge": 1}], None)

    if fails:
        served.sandbox.inject("CreateInferenceComponent", "crash")
    served.up({"chat": chat | edit}, fails=fails, **arguments)
    if not fails:
        assert (served.fleets(), ami(served)) == ([{"ml.g4dn.xlarge": 1}], FOR_12)
        served.settled()

    served.up({"chat": chat})
    assert (served.fleets(), ami(served)) == ([{"ml.g6.xlarge": 1}], None)
    assert (served.endpoint() == name) is fails
    served.settled()


def test_the_tag_decides_again_when_the_stated_ami_is_removed(served):
    served.up({"chat": tagged("cu130")}, ami=FOR_13)
    served.up({"chat": tagged("cu130")})
    assert (ami(served), served.copies(), len(served.fleets())) == (FOR_13, (1, None), 1)


def test_a_quota_with_no_room_for_an_endpoint_apart_leaves_the_move_and_warns(served, monkeypatch):
    chat, embed = tagged("cu124", accelerators="l4"), tagged("latest", **FOUR_GPUS)
    quota = {"ml.g5.12xlarge": 1}
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(SageMakerArgs, "runtimes", lambda *_: {})
        served.up({"chat": chat, "embed": embed}, quota=quota)
    served.up({"chat": chat, "embed": embed}, quota=quota)
    said = served.up({"chat": tagged("cu124", **FOUR_GPUS), "embed": embed}, quota=quota, fails=True)
    assert "workloads.chat.container.image: is for CUDA 12" in said
    assert {"ml.g5.12xlarge": 1} in served.fleets()
    assert (len(served.fleets()), ami(served, "embed")) == (2, None)
