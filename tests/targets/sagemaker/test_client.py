"""The client as it is made outside the sandbox, with boto3's own settings pointing it at loopback."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs

import pytest

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.config import Config
from pulumi_accelerators.provider.errors import CloudError, TransientError, UnclearError
from pulumi_accelerators.sandbox import Failure
from pulumi_accelerators.sandbox.sagemaker import SERVICE
from pulumi_accelerators.sandbox.sagemaker.region import ApiError
from pulumi_accelerators.targets.sagemaker.cloud import client
from tests.targets.sagemaker.aws import ROLE

GRANTED = b"""<AssumeRoleResponse><AssumeRoleResult><Credentials>
<AccessKeyId>assumed</AccessKeyId><SecretAccessKey>dummy</SecretAccessKey><SessionToken>dummy</SessionToken>
<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>"""


@pytest.fixture
def aws(sandbox, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", sandbox.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def make(**config):
        call = Call(urn="urn", config=Config(**config), timeout=5, log=print, cancelled=threading.Event())
        return client.Aws(call, "us-east-1")

    return make


@pytest.fixture
def roles_assumed(monkeypatch):
    asked = []

    class Sts(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.extend(parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["RoleArn"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(GRANTED)

    with HTTPServer(("127.0.0.1", 0), Sts) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL_STS", f"http://127.0.0.1:{server.server_port}")
        yield asked
        server.shutdown()


def test_requests_are_signed_by_the_usual_chain_or_by_the_providers_role(aws, sandbox, roles_assumed):
    aws().listed(client.Kind.ENDPOINT)
    aws(aws_assume_role_arn=ROLE).listed(client.Kind.ENDPOINT)
    own, assumed = (entry.request.headers["authorization"] for entry in sandbox.requests())
    assert ("Credential=dummy/" in own, "Credential=assumed/" in assumed, roles_assumed) == (
        True,
        True,
        [ROLE],
    )


def test_a_profile_that_does_not_exist_is_named(aws):
    with pytest.raises(CloudError, match=r"profile \(missing\) could not be found"):
        aws(aws_profile="missing").listed(client.Kind.ENDPOINT)


@pytest.mark.parametrize(
    ("status", "code", "message", "kind"),
    [
        (400, "RequestLimitExceeded", "", TransientError),
        (400, "ConcurrentUpdateException", "", TransientError),
        (429, "429", "", TransientError),
        (400, "ValidationException", "The component is in state DELETE_IN_PROGRESS", TransientError),
        (400, "RequestTimeoutException", "", UnclearError),
        (503, "ServiceUnavailable", "", UnclearError),
        (400, "ValidationException", "Resource does not exist.", client.NotFoundError),
        (400, "LimitExceededException", "", CloudError),
    ],
)
def test_each_error_is_told_from_the_others(aws, sandbox, monkeypatch, status, code, message, kind):
    monkeypatch.setattr(type(SERVICE), "failure", lambda *_: ApiError(message, code, status).response)
    sandbox.inject("ListEndpoints", Failure.ERROR_BEFORE)
    with pytest.raises(CloudError) as raised:
        aws().send("ListEndpoints", {})
    assert type(raised.value) is kind


def test_an_object_that_goes_between_a_list_and_the_look_at_its_tags_has_none(aws):
    assert aws().tags("arn:aws:sagemaker:us-east-1:123456789012:endpoint/gone") == {}
