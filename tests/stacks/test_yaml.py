"""`Fleet` in a Pulumi YAML program, where the plugin constructs it."""

import json
from base64 import b64encode

import pytest

from tests.support.previews import GKE
from tests.support.programs import current_pulumi

pytestmark = [pytest.mark.engine, pytest.mark.slow]


def write_program(stack, properties, outputs=None):
    current_pulumi()
    project = json.loads((stack.folder / "Pulumi.yaml").read_text())
    resources = {"ml": {"type": "accelerators:Fleet", "properties": properties}}
    program = {"runtime": "yaml", "resources": resources, "outputs": outputs or {}}
    stack.write("Pulumi.yaml", json.dumps(project | program))


def test_inputs_are_merged_over_the_files_and_a_secret_stays_secret(stack):
    chat = {"replicas": 2, "container": {"image": "chat:1"}}
    stack.write("team.yaml", json.dumps({"workloads": {"chat": chat}, "gke": GKE}))
    edit = {"replicas": 3, "container": {"env": {"TOKEN": {"fn::secret": "hunter2"}}}}
    outputs = {"manifests": "${ml.outputs.gke.manifests}"}
    write_program(stack, {"files": ["team.yaml"], "workloads": {"chat": edit}}, outputs)
    shown = stack.up("--diff") + stack.pulumi("stack", "export")
    assert "hunter2" not in shown
    assert b64encode(b"hunter2").decode() not in shown
    manifests = json.dumps(stack.outputs()["manifests"])
    for expected in ('"replicas": 3', '"chat:1"', b64encode(b"hunter2").decode()):
        assert expected in manifests


def test_a_mistake_in_a_file_names_its_line_without_a_traceback(stack):
    stack.write("team.yaml", "workloads:\n  chat:\n    gpu_memroy: 4GB\n")
    write_program(stack, {"files": ["team.yaml"], "gke": GKE})
    output = stack.pulumi("preview", fails=True)
    assert "team.yaml:3" in output
    assert "Traceback" not in output
