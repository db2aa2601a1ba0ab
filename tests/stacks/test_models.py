"""A stack that serves a model from Hugging Face on every target, under the real CLI."""

import json

import pytest

from tests.support.command import accelerators
from tests.support.hub import COMMIT, MODEL, Hub
from tests.support.previews import GKE, IMAGE, SAGEMAKER
from tests.support.programs import ROOT

pytestmark = [pytest.mark.engine, pytest.mark.slow]

TOKEN, KEY = "hf_dummy_token_for_tests", "a-secret-api-key"
PROGRAM = f"""
from pulumi_accelerators import Fleet
key = pulumi.Output.secret({KEY!r})
own = {{"command": ["--api-key", key]}}
fleet = Fleet.from_file("ml", "intent.json", workloads={{"runpod": {{"container": own}}}})
pulumi.export("allocations", {{target: each.allocations for target, each in fleet.components.items()}})
"""
YARN = {"hadoop_version": "3.4.2", "cluster": {"gpus": 64, "cpus": 1024, "memory": "4TiB"}}


def write_intent(stack, load):
    chat = {"model": MODEL, "load": load, "accelerators": "l40s"}
    workloads = {
        "gke": chat | {"accelerators": "l4"},
        "sagemaker": chat | {"container": {"image": IMAGE}},
        "runpod": chat | {"container": {"image": "vllm/vllm-openai:v0.19.0"}},
        "yarn": chat,
    }
    split = {"load": 110, "throughput": {"l4": 10, "l40s": 100}, "split": True, "container": {"image": IMAGE}}
    workloads = {name: each | {"target": name} for name, each in workloads.items()}
    workloads["split"] = split | {"target": "sagemaker"}
    intent = {"workloads": workloads, "gke": GKE, "sagemaker": SAGEMAKER, "runpod": {}, "yarn": YARN}
    stack.write("intent.json", json.dumps(intent))


def test_a_model_is_read_once_and_later_updates_need_no_network(stack, sandbox, tmp_path):
    config = (ROOT / "examples/models/qwen2.5-7b-instruct/config.json").read_bytes()
    stack.program(PROGRAM)
    write_intent(stack, 2)
    with Hub({"config.json": config}) as hub:
        stack.env = {key: value for key, value in stack.env.items() if not key.startswith("HF_")}
        stack.env |= {"HF_ENDPOINT": hub.url, "HF_TOKEN": TOKEN, "HF_HOME": str(tmp_path / "hub")}
        stack.up()
    first = stack.outputs()["allocations"]
    [pod] = first["runpod"]["runpod"]
    assert pod["arguments"][:3] + pod["arguments"][-2:] == [MODEL, "--revision", COMMIT, "--api-key", KEY]
    assert [each["name"] for each in first["sagemaker"]["split"]] == ["split", "split-part2"]
    state = stack.pulumi("stack", "export")
    assert TOKEN not in state
    assert KEY not in state

    assert stack.changes() == []
    write_intent(stack, 20)
    preview = stack.pulumi("preview", "--json", "--show-sames")
    assert {step["op"] for step in json.loads(preview)["steps"]} <= {"same", "create", "update"}
    comment = accelerators("report", stdin=preview.encode()).out
    assert "No workload, endpoint or queue is disrupted" in comment
    assert comment.partition("#### Sizing")[2].count("so a load of 20 takes") == 4
    stack.up()
    for target, workloads in stack.outputs()["allocations"].items():
        [was], [now] = first[target][target], workloads[target]
        assert (now["gpu"], now["arguments"], now["replicas"] > was["replicas"]) == (
            was["gpu"],
            was["arguments"],
            True,
        )
    stack.destroy()
    assert sandbox.existing() == []
