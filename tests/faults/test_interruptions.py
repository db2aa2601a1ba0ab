"""Ctrl-C and a killed plugin, in the middle of a create, under the real Pulumi CLI."""

import os
import signal
from pathlib import Path

import pytest

from tests.support.programs import missing
from tests.targets.sagemaker.aws import IMAGE, ROLE

pytestmark = [pytest.mark.engine, pytest.mark.slow]

ENDPOINTS = f"""
    from pulumi_accelerators import SageMakerEndpoints

    chat = {{"replicas": 2, "max_replicas": 8, "gpu_memory": "20GB", "container": {{"image": "{IMAGE}"}}}}
    SageMakerEndpoints("ml", region="us-east-1", role_arn="{ROLE}", workloads={{"chat": chat}})
"""
PODS = """
    from pulumi_accelerators import RunPodPods

    RunPodPods("ml", workloads={"chat": {"replicas": 3, "container": {"image": "chat:1"}}})
"""


def press_ctrl_c(engine):
    os.killpg(engine.pid, signal.SIGINT)


def kill_the_plugin(engine):
    """Only the plugins that this one run of the CLI has started."""
    tasks = Path(f"/proc/{engine.pid}/task")
    if not tasks.exists():
        missing("the plugin is found through /proc")
    for pid in [pid for task in tasks.iterdir() for pid in (task / "children").read_text().split()]:
        if "pulumi-resource-accelerators" in Path(f"/proc/{pid}/cmdline").read_text():
            os.kill(int(pid), signal.SIGKILL)


def cut_short(stack, how, create, count, poll):
    """Runs `up` until the cloud is at work on `count` creates and the plugin waits for them."""
    sandbox = stack.sandbox
    held = sandbox.hold(create)
    with stack.start("up", "--yes", "--skip-preview") as engine:
        try:
            sandbox.wait_for(create, count=count)
            sandbox.wait_for(poll, count=len(sandbox.requests(poll)) + 2)
            how(engine)
            output, _ = engine.communicate(timeout=120)
        finally:
            engine.kill()
    held.release()
    assert engine.returncode != 0, output
    return output


@pytest.mark.parametrize("how", [press_ctrl_c, kill_the_plugin])
@pytest.mark.parametrize(
    ("program", "creates"),
    [
        (
            ENDPOINTS,
            [
                ("CreateEndpoint", 1, "DescribeEndpoint"),
                ("CreateInferenceComponent", 1, "DescribeInferenceComponent"),
            ],
        ),
        (PODS, [("createPod", 3, "listPods")]),
    ],
    ids=["sagemaker", "runpod"],
)
def test_the_next_up_finishes_what_was_begun(stack, sandbox, program, creates, how):
    stack.program(program)
    for create in creates:
        cut_short(stack, how, *create)
    begun = set(sandbox.existing())

    stack.up()
    assert [len(sandbox.requests(name)) for name, _, _ in creates] == [count for _, count, _ in creates]
    assert begun <= set(sandbox.existing())
    assert stack.changes() == []
    stack.destroy()
    assert sandbox.existing() == []


def test_a_destroy_straight_after_ctrl_c_leaves_nothing(stack, sandbox):
    stack.program(ENDPOINTS + PODS.replace('"ml"', '"pods"'))
    sandbox.hold("createPod")
    output = cut_short(stack, press_ctrl_c, "CreateEndpoint", 1, "DescribeEndpoint")
    assert "is kept in the stack's state" in output
    sandbox.release()
    stack.destroy()
    assert sandbox.existing() == []


def test_a_destroy_straight_after_a_kill_names_the_step_that_is_needed(stack, sandbox):
    stack.program(ENDPOINTS)
    cut_short(stack, kill_the_plugin, "CreateEndpoint", 1, "DescribeEndpoint")
    assert "run `pulumi up` first" in stack.pulumi("destroy", "--yes", "--skip-preview", fails=True)
    stack.up()
    stack.destroy()
    assert sandbox.existing() == []
