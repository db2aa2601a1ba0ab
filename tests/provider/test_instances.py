"""Two provider instances in one process. Their clients are made as for a real cloud, but talk to loopback."""

import threading
from dataclasses import replace

import pytest
from google.auth.credentials import AnonymousCredentials
from google.oauth2 import service_account

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.config import Config
from pulumi_accelerators.targets.gke.cloud import client as gke
from pulumi_accelerators.targets.runpod.cloud import client as runpod
from pulumi_accelerators.targets.runpod.cloud.account import account
from pulumi_accelerators.targets.sagemaker.cloud.capacity import EndpointCapacity
from pulumi_accelerators.targets.sagemaker.cloud.client import Aws, Kind


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def instance(**config):
    """A call of a new provider instance. `replace` gives another call of the same instance."""
    return Call(urn="urn", config=Config(**config), timeout=60, log=print, cancelled=threading.Event())


def authorizations(sandbox):
    return [logged.request.headers["authorization"] for logged in sandbox.requests()]


def test_each_has_its_own_runpod_key_and_list_of_pods(sandbox, monkeypatch):
    monkeypatch.setattr(runpod, "API", sandbox.url)
    first, second = instance(runpod_api_key="first"), instance(runpod_api_key="second")
    for call in (first, second, replace(first, urn="other")):
        account(call).pods(call, since=0)
    assert authorizations(sandbox) == ["Bearer first", "Bearer second"]


def test_each_has_its_own_aws_credentials(sandbox, monkeypatch, tmp_path):
    file = tmp_path / "credentials"
    monkeypatch.setenv("AWS_ENDPOINT_URL", sandbox.url)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(file))

    def sign(call, key):
        profiles = (f"[{n}]\naws_access_key_id={n}-{key}\naws_secret_access_key=dummy\n" for n in "ab")
        file.write_text("".join(profiles))
        Aws(call, "us-east-1").listed(Kind.ENDPOINT)
        return authorizations(sandbox)[-1].partition("Credential=")[2].partition("/")[0]

    first = instance(aws_profile="a")
    assert sign(first, "old") == "a-old"
    assert sign(instance(aws_profile="b"), "old") == "b-old"
    assert sign(instance(aws_profile="a"), "new") == "a-new"
    assert sign(replace(first, urn="other"), "new") == "a-old"


def test_each_counts_the_copies_on_an_endpoint_for_itself(monkeypatch):
    summary = {
        "InferenceComponentName": "chat",
        "InferenceComponentArn": "arn",
        "InferenceComponentStatus": "InService",
        "LastModifiedTime": 0,
    }
    described = []

    def describe(aws, kind, name):
        described.append(aws.call.config.aws_profile)
        needs = {"ComputeResourceRequirements": {"AcceleratorPartitionType": "mig-1g.24gb"}}
        return summary | {"Specification": needs, "RuntimeConfig": {"DesiredCopyCount": len(described)}}

    monkeypatch.setattr(Aws, "listed", lambda *_, **__: [summary])
    monkeypatch.setattr(Aws, "describe", describe)
    first, second = instance(aws_profile="a"), instance(aws_profile="b")
    needed = [
        EndpointCapacity(Aws(call, "us-east-1"), "live", {"1g.24gb": 1}).instances_needed()
        for call in (first, second, replace(first, urn="other"))
    ]
    assert (needed, described) == ([1, 2, 1], ["a", "b"])


def test_each_loads_its_own_google_credentials_once(monkeypatch):
    loaded = []

    def load(info, scopes):
        loaded.append(info["client_email"])
        return AnonymousCredentials()

    monkeypatch.setattr(service_account.Credentials, "from_service_account_info", load)
    first, second, third = (instance(google_credentials=f'{{"client_email": "{name}"}}') for name in "aba")
    for call in (first, second, replace(first, urn="other"), third):
        gke.Client(call)
    assert loaded == ["a", "b", "a"]
