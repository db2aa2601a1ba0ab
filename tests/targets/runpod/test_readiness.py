"""A pod is ready when its container runs, which is later than RunPod's RUNNING."""

import pytest

from pulumi_accelerators.provider.errors import FailedError
from pulumi_accelerators.sandbox.runpod import (
    CONTAINER_EXITS,
    NO_CONTAINER,
    NO_TELEMETRY,
    OLD_RUNTIME,
    STALE,
    RunPod,
    container,
)
from tests.support.driver import Driver

pytestmark = pytest.mark.slow

POD = {"gpuType": "NVIDIA L4", "image": "serve:1", "ports": ["22/tcp"], "startSsh": True}


@pytest.fixture
def pod(sandbox):
    return Driver("accelerators:runpod:Pod", sandbox)


@pytest.fixture
def runpod(sandbox):
    return RunPod(sandbox)


@pytest.mark.parametrize(
    ("before", "port"),
    [(None, 10000), ({"image": "serve:0"}, 10100), ({"running": False}, 10100), ({"gpuCount": 2}, 10000)],
    ids=["create", "reset", "start", "replacement"],
)
def test_an_update_ends_with_a_container_and_its_addresses(pod, runpod, before, port):
    if before:
        pod.up(POD | before)
    pod.up(POD)
    assert runpod.serving() == [pod.id]
    assert pod.values["tcpAddresses"] == {"22": f"192.0.2.1:{port}"}
    assert pod.values["sshCommand"] == f"ssh root@192.0.2.1 -p {port}"


@pytest.mark.parametrize(
    ("before", "operation"), [({"image": "serve:0"}, "updatePod"), ({"running": False}, "podAction")]
)
def test_the_previous_container_is_not_taken_for_the_new_one(pod, sandbox, runpod, before, operation):
    pod.up(POD | before)
    sandbox.inject(operation, OLD_RUNTIME)
    pod.up(POD)
    assert (runpod.serving(), pod.values["tcpAddresses"]) == ([pod.id], {"22": "192.0.2.1:10100"})


def test_a_container_that_outlives_an_edit_ends_the_wait_with_a_warning(pod, sandbox, monkeypatch):
    pod.up(POD)
    monkeypatch.setattr(container, "_POLLS_FOR_A_PULL", 1000)
    sandbox.inject("updatePod", OLD_RUNTIME)
    pod.up(POD | {"diskGb": 30})
    assert "still reports the container from before" in pod.warnings[-1]


@pytest.mark.parametrize(("late_looks", "addresses"), [(3, ["22"]), (1000, [])])
def test_a_tcp_address_is_waited_for_but_not_for_ever(pod, monkeypatch, late_looks, addresses):
    real, looks = container._runtime, iter(range(late_looks, 0, -1))
    monkeypatch.setattr(
        container, "_runtime", lambda *a: real(*a) | ({"ports": []} if next(looks, 0) else {})
    )
    pod.up(POD)
    assert list(pod.values["tcpAddresses"]) == addresses
    assert any("no public address" in text for text in pod.warnings) == (not addresses)


@pytest.mark.parametrize("cure", ["the pull ends", "another image"])
def test_a_pod_without_a_container_fails_and_the_next_update_carries_on(pod, sandbox, runpod, cure):
    stuck = sandbox.inject("createPod", NO_CONTAINER)
    pod.timeout = 2
    with pytest.raises(FailedError, match=r"(?s)gave up.*bills.*logs.*custom_timeouts.*carries on with it"):
        pod.up(POD)
    first, pod.timeout = pod.id, 60
    if cure == "the pull ends":
        stuck.release()
    assert pod.up(POD | ({"image": "serve:2"} if cure == "another image" else {})) == "update"
    assert list(runpod.pods()) == runpod.serving() == [first]


@pytest.mark.parametrize(("fault", "timeout"), [(NO_CONTAINER, 2), (CONTAINER_EXITS, 60)])
def test_the_old_pod_outlives_a_replacement_that_never_serves(pod, sandbox, runpod, fault, timeout):
    pod.up(POD)
    original, pod.timeout = pod.id, timeout
    sandbox.inject("createPod", fault)
    with pytest.raises(FailedError):
        pod.up(POD | {"gpuCount": 2})
    assert (runpod.serving(), len(runpod.pods())) == ([original], 2)
    pod.timeout = 60
    pod.up(POD)
    assert list(runpod.pods()) == [original]


def test_a_new_pod_that_stops_before_it_serves_is_replaced_and_not_started(pod, sandbox, runpod):
    sandbox.inject("createPod", CONTAINER_EXITS)
    with pytest.raises(FailedError, match=r"(?s)stopped before its container.*replaces it"):
        pod.up(POD)
    assert (pod.up(POD), sandbox.requests("podAction")) == ("replace", [])
    assert list(runpod.pods()) == [pod.id]


def test_a_pod_that_stops_after_a_reset_fails_and_is_kept(pod, sandbox, runpod):
    pod.up(POD)
    sandbox.inject("updatePod", CONTAINER_EXITS)
    with pytest.raises(FailedError, match=r"(?s)stopped before its container.*carries on with it"):
        pod.up(POD | {"image": "typo"})
    assert (pod.up(POD), runpod.serving()) == ("update", [pod.id])


def test_a_list_that_lags_behind_a_start_is_no_failure(pod, sandbox, runpod):
    pod.up(POD | {"running": False})
    sandbox.inject("listPods", STALE, times=3)
    with sandbox.state("runpod") as state:
        del state["pods"][pod.id]["before_edit"]
    pod.up(POD)
    assert runpod.serving() == [pod.id]


def test_a_gap_in_runpods_telemetry_is_no_drift(pod, sandbox):
    pod.up(POD)
    before = pod.values
    sandbox.inject("listPods", NO_TELEMETRY)
    pod.refresh()
    assert (pod.diff(POD), pod.values["tcpAddresses"]) == ({}, before["tcpAddresses"])
