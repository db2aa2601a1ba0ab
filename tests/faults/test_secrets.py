"""A secret in each input that may hold one, under the real Pulumi CLI. It must show nowhere."""

import json
import subprocess

import pytest

from pulumi_accelerators.provider.config import Config
from pulumi_accelerators.provider.properties import SECRET, keys_with
from pulumi_accelerators.sandbox import runpod, sagemaker
from pulumi_accelerators.targets.lifecycles import lifecycles
from tests.support.stack import SCRIPTS

pytestmark = [pytest.mark.engine, pytest.mark.slow]

PLANTED = "pl4nted"

# The secrets come from the environment, since the engine may quote a line of the program.
PROGRAM = """
    import os
    from pulumi_accelerators import Pod, Provider, RunPodPods, SageMakerEndpoints

    def plain(text):
        return text.replace("@", os.environ["PLANTED"])

    def secret(text):
        return pulumi.Output.secret(plain(text))

    provider = Provider(
        "own",
        runpod_api_key=plain("@-key"),
        google_credentials=plain('{"private_key": "@-google"}'),
        aws_assume_role_arn=secret("arn:aws:iam::123456789012:role/@-assumed"),
    )
    options = pulumi.ResourceOptions(providers=[provider])
    env = {"ALWAYS": plain("@-always"), "MARKED": secret(os.environ["TOKEN"])}
    image = secret("123456789012.dkr.ecr.us-east-1.amazonaws.com/@:1")
    endpoints = SageMakerEndpoints(
        "models",
        options,
        region="us-east-1",
        role_arn=secret("arn:aws:iam::123456789012:role/@-serving"),
        kms_key=secret("alias/@"),
        tags={"team": secret("@-tag")},
        workloads={
            "inline": {"container": {"image": image, "env": env}},
            "model": {"container": {"image": image, "env": env, "model_data": secret(os.environ["DATA"])}},
        },
    )
    container = {"image": image, "env": env, "command": ["serve", "--token", secret("@'s \\\\ word")]}
    pods = RunPodPods(
        "pods",
        options,
        workloads={"chat": {"container": container | {"ports": [80]}}},
        registry=secret("@-login"),
        network_volume=secret("@-volume"),
    )
    # Under the default provider, whose key is in the stack's config.
    Pod("plain", gpu_type="NVIDIA L4", image="i", env=env, entrypoint=[secret('@-"entry"')])
    for component in (endpoints, pods):
        for name in component.outputs:
            pulumi.export(f"{component.component_name}-{name}", getattr(component, name))
"""


def test_these_are_all_the_inputs_that_are_always_secret():
    found = {
        (kind.token.rpartition(":")[2], key)
        for kind in lifecycles("sagemaker", "runpod")
        for key in keys_with(kind.inputs, SECRET)
    }
    assert found == {("Model", "env"), ("InferenceComponent", "env"), ("Pod", "env")}
    assert keys_with(Config, SECRET) == {"googleCredentials", "runpodApiKey"}


def test_no_secret_shows_in_an_output_a_log_a_report_or_plain_state(stack, sandbox):
    def hidden(text):
        assert [line for line in text.splitlines() if PLANTED in line.lower()] == []
        return text

    def reported():
        preview = hidden(stack.pulumi("preview", "--json", "--show-sames"))
        for flags in ([], ["--json"]):
            command = [SCRIPTS / "accelerators", "report", *flags]
            done = subprocess.run(command, input=preview, capture_output=True, text=True, check=False)
            assert "models" in hidden(done.stdout + done.stderr)

    def up(**options):
        return hidden(stack.up("--diff", **options))

    def refused(*faults):
        """A run ends at its first failure, so it may take several for each server to quote its request."""
        while not all(fault.hits for fault in faults):
            assert '"MARKED"' in up(fails=True)

    stack.program(PROGRAM)
    stack.env |= {"PLANTED": PLANTED, "TOKEN": "@-first", "DATA": "s3://@/chat/"}
    stack.pulumi("config", "set", "--secret", "accelerators:runpodApiKey", f"{PLANTED}-default")
    reported()

    refused(
        sandbox.inject("CreateModel", sagemaker.QUOTES),
        sandbox.inject("CreateInferenceComponent", sagemaker.QUOTES, match="inline"),
        sandbox.inject("createPod", runpod.QUOTES, match="token"),
        sandbox.inject("createPod", runpod.QUOTES, match="entry"),
    )
    up()
    assert PLANTED in json.dumps([entry.body for entry in sandbox.requests("createPod", "CreateModel")])

    stack.env["TOKEN"] = '@-second "é"\n@-line'
    reported()
    refused(
        sandbox.inject("UpdateInferenceComponent", sagemaker.QUOTES, match="inline"),
        sandbox.inject("updatePod", runpod.QUOTES),
    )
    hidden(stack.refresh("--diff"))
    up()

    stack.env["DATA"] = "http://@/" + "long" * 40
    assert "not an S3 address" in hidden(stack.pulumi("preview", "--diff", fails=True))
    stack.env["DATA"] = "s3://@/chat/"

    hidden(stack.pulumi("stack", "output", "--json"))
    assert PLANTED in stack.pulumi("stack", "export", "--show-secrets")
    hidden(stack.pulumi("destroy", "--yes", "--skip-preview", "--diff"))
    # The backend keeps every earlier state too.
    files = [path for path in stack.folder.rglob("*") if path.is_file()]
    assert [path for path in files if PLANTED.encode() in path.read_bytes().lower()] == []
