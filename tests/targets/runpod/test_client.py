"""Replies that the sandbox does not give. No request here leaves the process."""

import httpx
import pytest

from pulumi_accelerators.provider.errors import CloudError, TransientError, UnclearError
from pulumi_accelerators.targets.runpod.cloud.client import Client, RefusedError


@pytest.fixture
def answering(sandbox, monkeypatch):
    def client(reply):
        def handle(_, request):
            if isinstance(reply, Exception):
                raise reply
            return reply

        monkeypatch.setattr(httpx.HTTPTransport, "handle_request", handle)
        return Client(sandbox.url)

    return client


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (httpx.ReadTimeout("slow"), UnclearError),
        (httpx.Response(524, text="<html>"), UnclearError),
        (httpx.Response(201, text="<html>"), UnclearError),
        (httpx.ConnectError("refused"), TransientError),
        (httpx.Response(429, headers={"Retry-After": "soon"}), TransientError),
        (httpx.Response(422, json={"detail": "validation failed", "errors": ["no image"]}), RefusedError),
        (httpx.Response(302), CloudError),
    ],
)
def test_only_a_create_that_may_have_arrived_is_unclear(answering, reply, kind):
    with pytest.raises(CloudError) as raised:
        answering(reply).create({})
    assert type(raised.value) is kind


def test_a_404_that_is_not_runpods_does_not_mean_that_the_pod_is_gone(answering):
    with pytest.raises(CloudError, match="something other than RunPod"):
        answering(httpx.Response(404, text="Not Found")).get("abc")


def test_new_fields_states_and_nulls_are_tolerated(answering):
    pod = {"id": "a", "name": "n", "status": "MIGRATING", "env": None, "mounts": {"global": []}, "new": 1}
    assert answering(httpx.Response(200, json={"pods": [pod]})).page(None).pods[0].env == {}


def test_an_unreadable_pod_is_neither_quoted_nor_asked_for_again(answering):
    with pytest.raises(CloudError, match="id: Field required") as raised:
        answering(httpx.Response(200, json={"env": {"T": "s3cret"}})).get("abc")
    assert (type(raised.value), "s3cret" in str(raised.value)) == (CloudError, False)


@pytest.mark.parametrize(
    ("detail", "sold_out"),
    [
        ("There are no longer any instances available with enough disk space.", True),
        ("create pod: There are no instances currently available", True),
        ("This machine does not have the resources to deploy your pod. Please try a different machine", True),
        ("Container Disk must be less than or equal to 20", False),
    ],
)
def test_each_known_wording_of_no_capacity_is_told_from_a_broken_rule(detail, sold_out):
    assert RefusedError(400, detail).sold_out == sold_out


def test_the_window_that_is_used_up_for_longest_decides_the_wait(answering):
    header = '"minute";r=0;t=12, "hour";r=0;t=1812, "day";r=49500;t=45012'
    client = answering(httpx.Response(200, json={"pods": []}, headers={"RateLimit": header}))
    client.page(None)
    with pytest.raises(TransientError) as raised:
        client.page(None)
    assert 12 < raised.value.retry_after <= 1812


@pytest.mark.parametrize("id", ["../templates/a", "a?b", ""])
def test_an_id_cannot_change_the_path(sandbox, id):
    with pytest.raises(CloudError, match="not a pod's id"):
        Client(sandbox.url).delete(id)


@pytest.mark.parametrize(("key", "message"), [(None, "Set RUNPOD_API_KEY"), ("s3cret key", "holds a space")])
def test_a_missing_or_mangled_key_is_named_before_any_client_exists(monkeypatch, key, message):
    monkeypatch.delattr(httpx, "Client")
    with pytest.raises(CloudError, match=message) as raised:
        Client(None, key)
    assert "s3cret" not in str(raised.value)


def test_the_sandbox_never_gets_the_real_key(sandbox):
    Client(sandbox.url, "s3cret").page(None)
    headers = sandbox.requests()[0].request.headers
    assert (headers["authorization"], headers["user-agent"][:20]) == (
        "Bearer sandbox",
        "pulumi-accelerators/",
    )
