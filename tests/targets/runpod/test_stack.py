import pytest

from pulumi_accelerators.sandbox import Failure
from pulumi_accelerators.sandbox.runpod import NO_CAPACITY, START_FAILS, RunPod
from tests.support.driver import Driver
from tests.support.runpod_serving import Serving

pytestmark = pytest.mark.engine

PROGRAM = """
    from pulumi_accelerators import RunPodPods

    container = {{"image": "{image}", "env": {{"TOKEN": pulumi.Output.secret("s3cret-value")}}, "ports": 80}}
    chat = {{"replicas": {replicas}, "accelerators": {accelerators}, "container": container}}
    prep = {{"compute_type": "cpu", "container": {{"image": "prep:1"}}}}
    pods = RunPodPods(
        "ml", workloads={{"chat": chat, "prep": prep}}, prices={{"cpu3c-2-4": 0.04}}, max_hourly_cost={budget}
    )
    for name in pods.outputs:
        pulumi.export(name, getattr(pods, name))
"""


def write(stack, replicas=3, image="chat:1", budget=4, accelerators=()):
    stack.program(PROGRAM.format(**locals()))


def pod_changes(stack):
    return [(op, name) for op, kind, name in stack.changes() if kind == "Pod"]


@pytest.mark.both_clis
def test_pods_fall_back_within_the_budget_settle_and_are_destroyed(stack, sandbox):
    write(stack)
    sandbox.inject("createPod", NO_CAPACITY, times=None, match="4090")
    sandbox.inject("createPod", Failure.ERROR_AFTER, match="L40S")
    stack.up()
    outputs = stack.outputs()
    assert outputs["obtained_types"] == {"chat": ["NVIDIA L40S"] * 3, "prep": ["cpu3c"]}
    assert (outputs["hourly_cost"], outputs["charged_hourly_cost"]) == (2.71, 3.31)
    assert outputs["urls"]["chat"][0] == {
        "80": f"https://{outputs['pod_ids']['chat'][0]}-80.proxy.runpod.net"
    }
    assert len(sandbox.existing()) == 4
    assert stack.changes() == []
    assert "s3cret-value" not in stack.pulumi("stack", "export")
    stack.destroy()
    assert sandbox.existing() == []


@pytest.mark.slow
def test_edits_touch_only_the_pods_that_they_must(stack, sandbox):
    write(stack)
    sandbox.inject("createPod", NO_CAPACITY, times=None, match="4090")
    stack.up()
    sandbox.release()
    before = RunPod(sandbox).pods()

    # This budget leaves no room for the type that three pods already have.
    write(stack, replicas=4, budget=3.7)
    assert pod_changes(stack) == [("create", "ml-chat-3")]
    assert "max_hourly_cost leaves $3.70" in stack.up()
    assert before.items() < RunPod(sandbox).pods().items()
    stack.refresh()
    assert stack.changes() == []

    write(stack, replicas=4, budget=3.7, image="chat:2")
    assert "changing image resets the pod" in stack.pulumi("preview")

    write(stack, replicas=4, budget=3.7, accelerators=["rtx-4090"])
    sandbox.clear_requests()
    assert "replaces the pod, and its disk is lost" in stack.up()
    writes = [logged.operation for logged in sandbox.requests("createPod", "deletePod")]
    assert writes == ["createPod"] * 3 + ["deletePod"] * 3
    stack.destroy()
    assert sandbox.existing() == []


def test_a_dev_box_has_an_ssh_address_and_stops_and_starts(stack, sandbox):
    def up(running):
        stack.program(f"""
            from pulumi_accelerators import RunPodPods

            box = {{"container": {{"image": "dev:1", "ports": "22/tcp"}}}}
            pods = RunPodPods("dev", workloads={{"box": box}}, start_ssh=True, running={running})
            for name in pods.outputs:
                pulumi.export(name, getattr(pods, name))
        """)
        stack.up()
        outputs = stack.outputs()
        return [outputs[name]["box"][0] for name in ("pod_ids", "ssh_commands", "tcp_addresses")]

    id, *addresses = up(None)
    assert addresses == ["ssh root@192.0.2.1 -p 10000", {"22": "192.0.2.1:10000"}]
    assert (up(False), stack.outputs()["charged_hourly_cost"]) == ([id, "", {}], 0)
    assert RunPod(sandbox).pods()[id]["status"] == "EXITED"
    assert up(True) == [id, "ssh root@192.0.2.1 -p 10100", {"22": "192.0.2.1:10100"}]


def chat_pods(sandbox):
    pods = RunPod(sandbox).pods().values()
    return sorted((pod["image"], pod["status"]) for pod in pods if "chat" in pod["name"])


@pytest.mark.slow
def test_replicas_are_rolled_and_a_bad_image_takes_down_only_one(stack, sandbox):
    write(stack, replicas=1)
    stack.up()
    # The counts include the pod of `prep`, which is never reset.
    serving = Serving(sandbox)
    serving.watch()
    write(stack, image="chat:2")
    stack.up()
    assert serving.before_resets == [4]

    for operation in ("createPod", "updatePod"):
        sandbox.inject(operation, START_FAILS, times=None, match="chat:bad")
    write(stack, image="chat:bad")
    for _ in range(2):
        assert "failed in this update, so no more replicas are reset" in stack.up(fails=True)
        assert chat_pods(sandbox).count(("chat:2", "RUNNING")) == 2

    write(stack, image="chat:2")
    stack.up()
    assert (chat_pods(sandbox), serving.before_resets) == ([("chat:2", "RUNNING")] * 3, [4, 4])
    assert stack.changes() == []


@pytest.mark.slow
def test_a_roll_needs_neither_parallel_steps_nor_every_replica(stack, sandbox):
    write(stack)
    stack.up()
    serving = Serving(sandbox)
    serving.watch()
    write(stack, image="chat:2")
    stack.up("--parallel", "1")
    assert (chat_pods(sandbox), serving.before_resets) == ([("chat:2", "RUNNING")] * 3, [4, 4, 4])

    pods = {pod["urn"].rpartition("::")[2]: pod for pod in stack.resources(":Pod")}
    write(stack, image="chat:3")
    stack.up("--target", pods["ml-chat-0"]["urn"])
    RunPod(sandbox).edit(pods["ml-chat-2"]["id"], status="EXITED")
    assert "not running: ml-chat-2" in stack.up("--target", pods["ml-chat-1"]["urn"], fails=True)
    stack.up("--refresh")
    assert (chat_pods(sandbox), serving.before_resets) == ([("chat:3", "RUNNING")] * 3, [4] * 5)


@pytest.mark.slow
def test_an_imported_pod_shows_no_change_and_one_deleted_outside_is_made_again(stack, sandbox):
    theirs = Driver("accelerators:runpod:Pod", sandbox)
    theirs.up({"gpuType": "NVIDIA L4", "image": "i", "env": {"TOKEN": "s3cret-value"}, "ports": [80]})
    sandbox.clear_requests()
    stack.pulumi(
        "import",
        "accelerators:runpod:Pod",
        "pod",
        theirs.id,
        "--yes",
        "--protect=false",
        "--generate-code=false",
    )
    assert "s3cret-value" not in stack.pulumi("stack", "export")
    stack.program("""
        from pulumi_accelerators import Pod

        Pod("pod", gpu_type="NVIDIA L4", image="i", env={"TOKEN": "s3cret-value"}, ports=["80/HTTP"])
    """)
    assert pod_changes(stack) == []
    assert sandbox.requests("createPod", "updatePod") == []

    RunPod(sandbox).terminate(theirs.id)
    stack.up("--refresh")
    assert len(sandbox.existing()) == 1
    stack.destroy()
    assert sandbox.existing() == []
