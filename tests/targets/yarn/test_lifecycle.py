"""What needs no ResourceManager: previews, and replies that come from something else."""

import sys

import pytest

from pulumi_accelerators.provider.errors import CloudError, FailedError
from pulumi_accelerators.provider.values import UNKNOWN
from pulumi_accelerators.rollout.change import Effect
from pulumi_accelerators.targets.yarn.cloud.client import Client
from pulumi_accelerators.targets.yarn.cloud.inputs import Connection, TreeInputs
from pulumi_accelerators.targets.yarn.cloud.lifecycle import QueueTreeLifecycle
from pulumi_accelerators.targets.yarn.cloud.replies import Scheduler, as_json
from tests.support.yarn import tree_driver, tree_inputs
from tests.targets.yarn.hadoop.servers import free_address
from tests.targets.yarn.proxy import Fault, proxy

TWO = {"a": {"replicas": 4}, "b": {"replicas": 2}}


def test_with_no_url_a_change_is_shown_queue_by_queue():
    driver = tree_driver()
    driver.up(tree_inputs(None, TWO))
    driver.refresh()
    assert driver.diff(tree_inputs(None, TWO)) == {}
    assert driver.diff(tree_inputs(None, {"b": {"replicas": 2}, "c": {"replicas": 4}})) == {
        'queues["root.a"]': False,
        'queues["root.c"]': False,
    }
    assert driver.diff(tree_inputs(UNKNOWN, TWO)) == {"url": False}


@pytest.mark.parametrize(
    ("workloads", "warning", "effect"),
    [
        ({"a": {"replicas": 9}}, "new applications are refused in root.b", Effect.DELETE),
        (TWO | {"a": {"replicas": 3}}, "the guarantee of root.a falls", Effect.SHRINK),
        (TWO | {"a": {"replicas": 4, "queue": "a.inner"}}, "root.a must be empty", Effect.STOP),
        (TWO | {"a": {"replicas": 9}, "c": {}}, None, None),
    ],
)
def test_a_preview_says_what_running_work_would_suffer(workloads, warning, effect):
    driver = tree_driver()
    driver.up(tree_inputs(None, TWO))
    assert driver.diff(tree_inputs(None, workloads))
    assert [warning in each for each in driver.warnings] == ([True] if warning else [])
    old, new = (TreeInputs.model_validate(tree_inputs(None, each)) for each in (TWO, workloads))
    changes = QueueTreeLifecycle().disruptions(old, new, ())
    assert [change.effect for change in changes] == ([effect] if effect else [])


def test_a_server_that_is_down_is_a_warning_at_preview_and_an_error_in_time():
    driver = tree_driver()
    driver.timeout = 0.2
    with pytest.raises(FailedError, match=r"gave up.*cannot reach"):
        driver.up(tree_inputs(f"http://{free_address()}", TWO))
    assert "were not checked" in driver.warnings[0]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (Fault(None, 200, "<html>Welcome</html>"), "does not answer as a ResourceManager does"),
        (Fault(None, 404, "<html><title>Not here</title></html>"), "404: Not here. Check that url"),
        (Fault(None, 401, headers={"WWW-Authenticate": "Negotiate"}), "Set kerberos: true"),
        (Fault(None, 302, headers={"Location": "/login"}), "/login, which is not followed"),
        (Fault(None, 400, "User is not admin of all modified queues."), "Set user to one of yarn.admin.acl"),
    ],
)
def test_a_reply_from_something_else_says_what_to_check(fault, message):
    with proxy(None, fault) as server, pytest.raises(FailedError, match=message):
        tree_driver().check(tree_inputs(server.url, TWO))


def test_a_share_that_is_not_finite_is_read_and_text_is_left_alone():
    queue = r'{"queueName":"a\"INF","capacity":INF,"maxCapacity":NaN,"usedCapacity":-INF}'
    text = '{"scheduler":{"schedulerInfo":{"queueName":"root","queues":{"queue":QUEUE}}}}'.replace(
        "QUEUE", queue
    )
    assert list(Scheduler.model_validate_json(as_json(text)).by_path()) == ["root", 'root.a"INF']


def test_the_sandbox_refuses_an_address_that_is_not_loopback():
    """The client has no transport here, so nothing could be sent."""
    outside = Connection(url="http://127.0.0.1:8088,http://rm.invalid:8088")
    Client(None, outside, loopback_only=False)
    with pytest.raises(CloudError, match=r"sandbox.*does not reach http://rm\.invalid:8088"):
        Client(None, outside, loopback_only=True)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"kerberos": True}, r"pulumi-accelerators\[kerberos\]"),
        ({"caCertificate": "ca.pem"}, "Pass the text, not a path"),
        ({"queues": {"ml": {}}}, "is not a queue's whole path"),
        ({"queues": {"root.ml": {"queues": "a"}}}, "follows from the queues' paths"),
    ],
)
def test_wrong_inputs_are_refused_before_anything_is_sent(inputs, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "httpx_gssapi", None)
    with proxy() as server, pytest.raises(FailedError, match=message):
        tree_driver().check(tree_inputs(server.url, TWO) | inputs)
    assert server.requests == []


def test_a_password_in_the_url_is_refused_and_not_repeated():
    with pytest.raises(FailedError, match="with no user") as refused:
        tree_driver().check(tree_inputs("http://ann:hunter2@127.0.0.1:8088", TWO))
    assert "hunter2" not in str(refused.value)
