"""A replica set under an in-process engine: threads over one provider instance."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from pulumi_accelerators.provider.errors import FailedError
from pulumi_accelerators.provider.operations import Operations
from pulumi_accelerators.sandbox import Failure
from pulumi_accelerators.sandbox.runpod import (
    NO_CAPACITY,
    NO_CONTAINER,
    NO_TELEMETRY,
    STALE,
    START_FAILS,
    RunPod,
)
from pulumi_accelerators.targets.lifecycles import lifecycle
from pulumi_accelerators.targets.runpod.cloud import replicas, rolling
from tests.support.driver import Driver
from tests.support.runpod_serving import Serving

pytestmark = pytest.mark.slow

TOKEN = "accelerators:runpod:Pod"


class Replica(Driver):
    """A pod that uses its set's provider instance, instead of a new one for each step."""

    def _plugin(self):
        return self.plugin


class ReplicaSet:
    def __init__(self, sandbox, name="chat"):
        self.sandbox, self.name, self.pods, self.logs = sandbox, name, [], []

    def _log(self, urn, level, text):
        self.logs.append((level, text))

    def up(self, count, image, *, parallel=None, order=None):
        """One run of the engine over the replicas in `order`. Returns the errors by replica number."""
        self.plugin = Operations(lifecycle, self._log, self.sandbox.url)
        self.pods += [Replica(TOKEN, self.sandbox, f"{self.name}-{n}") for n in range(len(self.pods), count)]
        inputs = {"gpuType": "NVIDIA L4", "image": image, "replicaSet": self.name, "replicas": count}
        errors = {}

        def step(number):
            self.pods[number].plugin = self.plugin
            try:
                self.pods[number].up(inputs)
            except FailedError as error:
                errors[number] = str(error)

        with ThreadPoolExecutor(parallel or count) as threads:
            list(threads.map(step, order or range(count)))
        return errors

    def live(self, field):
        pods = RunPod(self.sandbox).pods()
        return [pods[pod.id][field] for pod in self.pods if pod.id]


@pytest.fixture(autouse=True)
def short_wait_for_the_engine(monkeypatch):
    monkeypatch.setattr(rolling, "SECONDS_FOR_THE_ENGINE", 1)


@pytest.fixture
def chat(sandbox):
    return ReplicaSet(sandbox)


@pytest.fixture
def serving(sandbox):
    return Serving(sandbox)


@pytest.fixture
def background():
    with ThreadPoolExecutor(1) as thread:
        yield thread.submit


def break_image(sandbox, image):
    for operation in ("createPod", "updatePod"):
        sandbox.inject(operation, START_FAILS, times=None, match=image)


@pytest.mark.parametrize(("count", "fewest"), [(1, 0), (2, 1), (3, 2), (7, 6), (8, 6), (20, 15)])
def test_a_quarter_of_the_replicas_or_one_is_reset_at_a_time(chat, sandbox, serving, count, fewest):
    sandbox.polls = 6
    chat.up(count, "v1")
    serving.watch()
    assert chat.up(count, "v2") == {}
    assert (serving.fewest, chat.live("image"), chat.live("resets")) == (fewest, ["v2"] * count, [1] * count)


def test_first_creates_do_not_wait_for_each_other(chat, sandbox, background):
    hold = sandbox.hold("createPod")
    run = background(chat.up, 5, "v1")
    sandbox.wait_for("createPod", count=5)
    hold.release()
    assert run.result() == {}


def test_the_set_and_its_size_are_no_change(sandbox):
    pod, inputs = Driver(TOKEN, sandbox), {"gpuType": "NVIDIA L4", "image": "v1"}
    pod.up(inputs)
    assert pod.diff(inputs | {"replicaSet": "chat", "replicas": 3}) == {}


def test_new_replicas_run_before_the_old_one_is_reset(chat, sandbox, serving):
    sandbox.polls = 6
    chat.up(1, "v1")
    serving.watch()
    assert chat.up(3, "v2") == {}
    assert (serving.before_resets, chat.live("image")) == ([3], ["v2"] * 3)


def test_the_old_replica_is_not_reset_if_the_new_ones_cannot_be_created(chat, sandbox):
    chat.up(1, "v1")
    sandbox.inject("createPod", NO_CAPACITY, times=None)
    assert "failed in this update, so no more replicas are reset" in chat.up(3, "v2")[0]
    assert chat.live("resets") == [0]


def test_a_create_that_is_given_up_after_an_unclear_reply_halts_the_roll(chat, sandbox):
    chat.up(8, "v1")
    sandbox.inject("createPod", Failure.ERROR_BEFORE)
    errors = chat.up(9, "v2")
    assert ("not sent twice" in errors[8], "chat-8 failed in this update" in errors[0]) == (True, True)
    assert chat.live("resets") == [0] * 8


def test_a_create_that_is_retried_does_not_halt_the_roll(chat, sandbox, serving):
    chat.up(1, "v1")
    serving.watch()
    sandbox.inject("createPod", Failure.THROTTLE, times=3)
    sandbox.inject("createPod", Failure.ERROR_AFTER)
    assert (chat.up(3, "v2"), serving.before_resets) == ({}, [3])


@pytest.mark.parametrize(("count", "left"), [(2, 1), (3, 2), (8, 6)])
def test_a_bad_edit_halts_the_roll_however_often_it_is_retried(chat, sandbox, serving, count, left):
    chat.up(count, "v1")
    serving.watch()
    break_image(sandbox, "bad")
    for _ in range(3):
        errors = chat.up(count, "bad").values()
        assert sum("not reset" in e and "failed in this update" in e for e in errors) == left
        assert sum("state ERROR" in e for e in errors) == count - left
    assert chat.up(count, "v1") == {}
    assert (serving.fewest, chat.live("status")) == (left, ["RUNNING"] * count)
    assert len(sandbox.existing()) == count


def test_a_retry_that_starts_with_a_healthy_replica_takes_no_more_down(chat, sandbox):
    chat.up(8, "v1")
    break_image(sandbox, "bad")
    chat.up(8, "bad", order=[5])
    assert "have the same edit, and are not running: chat-5" in chat.up(8, "bad", parallel=1)[0]
    assert chat.live("status").count("RUNNING") == 7


def test_a_container_that_exits_after_its_reset_halts_the_roll(chat, sandbox, background):
    chat.up(3, "v1")
    sandbox.clear_requests()
    sandbox.hold("updatePod")
    run = background(chat.up, 3, "v2")
    sandbox.wait_for("updatePod")
    RunPod(sandbox).edit(chat.pods[chat.live("image").index("v2")].id, status="EXITED")
    errors = run.result().values()
    assert sorted("no more replicas are reset" in error for error in errors) == [False, True, True]
    assert sum("stopped before its container" in error for error in errors) == 1
    exited = chat.live("status").index("EXITED")
    others = [number for number in range(3) if number != exited]
    assert ["same edit" in error for error in chat.up(3, "v2", order=others).values()] == [True, True]
    assert chat.live("status").count("RUNNING") == 2


def test_a_container_that_never_starts_takes_down_one_replica_and_a_revert_brings_it_back(
    chat, sandbox, serving
):
    chat.up(3, "v1")
    serving.watch()
    sandbox.inject("updatePod", NO_CONTAINER, times=None, match="huge")
    for _ in range(2):
        for pod in chat.pods:
            pod.timeout = 2
        assert len(chat.up(3, "huge")) == 3
        assert (chat.live("image").count("huge"), len(RunPod(sandbox).serving())) == (1, 2)
    for pod in chat.pods:
        pod.timeout = 60
    assert (chat.up(3, "v1"), serving.fewest, len(RunPod(sandbox).serving())) == ({}, 2, 3)


@pytest.mark.parametrize("after_resets", [0, 1])
def test_a_gap_in_runpods_telemetry_neither_halts_nor_hurries_the_roll(chat, sandbox, serving, after_resets):
    chat.up(4, "v1")
    serving.watch()
    gap = sandbox.inject(
        "listPods", NO_TELEMETRY, times=2, match=lambda _: len(serving.before_resets) >= after_resets
    )
    assert (chat.up(4, "v2"), serving.before_resets, gap.hits) == ({}, [4] * 4, 2)


def test_a_revert_first_brings_back_the_replica_that_is_down(chat, sandbox, serving):
    chat.up(3, "v1")
    sandbox.inject("updatePod", START_FAILS, match=chat.pods[1].id)
    assert list(chat.up(3, "v2", parallel=1)) == [1, 2]
    serving.watch()
    assert chat.up(3, "v1") == {}
    assert (serving.before_resets, chat.live("image")) == ([3], ["v1"] * 3)


def test_the_last_serving_replica_is_not_reset(chat, sandbox):
    chat.up(2, "v1")
    RunPod(sandbox).edit(chat.pods[1].id, status="EXITED")
    error = chat.up(2, "v2", order=[0])[0]
    assert "last serving replica, and these are not running: chat-1. Bring them back first" in error
    assert chat.live("resets") == [0, 0]


def test_the_only_replica_is_not_reset_while_the_engine_holds_back_the_new_ones(chat):
    chat.up(1, "v1")
    assert "Add replicas in an update of their own" in chat.up(3, "v2", parallel=1, order=[0])[0]
    assert chat.live("resets") == [0]


def test_a_replica_that_stays_down_uses_up_one_turn(chat, sandbox, serving):
    chat.up(8, "v1")
    RunPod(sandbox).edit(chat.pods[7].id, status="EXITED")
    serving.watch()
    assert (chat.up(8, "v2", order=range(7)), serving.fewest) == ({}, 6)


def test_pods_that_are_not_running_need_no_turn(chat, sandbox, background):
    chat.up(3, "v1")
    for pod in chat.pods:
        RunPod(sandbox).edit(pod.id, status="EXITED")
    hold = sandbox.hold("podAction")
    run = background(chat.up, 3, "v2")
    sandbox.wait_for("podAction", count=3)
    hold.release()
    assert (run.result(), chat.live("status")) == ({}, ["RUNNING"] * 3)


def test_pods_that_stop_while_they_wait_leave_the_line(chat, sandbox, background):
    chat.up(4, "v1")
    sandbox.clear_requests()
    hold = sandbox.hold("updatePod")
    run = background(chat.up, 4, "v2")
    sandbox.wait_for("updatePod")
    for pod, image in zip(chat.pods, chat.live("image"), strict=True):
        if image == "v1":
            RunPod(sandbox).edit(pod.id, status="EXITED")
    sandbox.wait_for("podAction", count=3)
    hold.release()
    assert (run.result(), chat.live("image")) == ({}, ["v2"] * 4)


def test_one_worker_rolls_the_whole_set(chat, serving):
    chat.up(3, "v1")
    serving.watch()
    assert (chat.up(3, "v2", parallel=1), serving.before_resets) == ({}, [3, 3, 3])


def test_replicas_that_cannot_be_found_are_waited_for_once_and_then_ignored(chat, sandbox):
    chat.up(3, "v1")
    for pod in chat.pods:
        RunPod(sandbox).edit(pod.id, name="renamed")
    assert (chat.up(3, "v2", parallel=1), chat.live("image")) == ({}, ["v2"] * 3)
    warnings = [text for level, text in chat.logs if level == "warning" and "not found" in text]
    assert warnings == ["2 of the 3 replicas were not found, so the roll ignores them"]


def test_a_list_that_lags_behind_the_edit_does_not_end_the_turn(chat, sandbox, serving):
    chat.up(3, "v1")
    serving.watch()
    lag = sandbox.inject("listPods", STALE, times=8, match=lambda _: bool(serving.before_resets))
    assert (chat.up(3, "v2"), serving.before_resets, lag.hits) == ({}, [3, 3, 3], 8)


def test_ctrl_c_ends_the_waiting(chat, sandbox, background):
    chat.up(4, "v1")
    sandbox.clear_requests()
    sandbox.hold("updatePod")
    run = background(chat.up, 4, "v2")
    sandbox.wait_for("updatePod")
    chat.plugin.cancelled.set()
    errors = run.result().values()
    assert (len(errors), sum(chat.live("resets"))) == (4, 1)
    assert all("interrupted" in error or "not reset" in error for error in errors)


def test_a_timeout_ends_the_waiting(chat, sandbox, background):
    chat.up(1, "v1")
    chat.pods[0].timeout = 1
    hold = sandbox.hold("createPod")
    waiter = background(chat.up, 2, "v2")
    while "unfinished" not in chat.pods[0].state and not waiter.done():
        sandbox.wait_for("listPods", count=len(sandbox.requests("listPods")) + 1)
    hold.release()
    assert "waiting for its turn to reset" in waiter.result()[0]
    assert chat.live("resets") == [0, 0]


def test_many_waiting_pods_share_lists_and_read_each_list_once(chat, sandbox, monkeypatch):
    sandbox.polls = 1
    assert chat.up(200, "v1") == {}
    sandbox.clear_requests()
    names_read, mark_in = [], replicas.mark_in
    monkeypatch.setattr(replicas, "mark_in", lambda name: names_read.append(name) or mark_in(name))
    assert chat.up(200, "v2") == {}
    lists = len(sandbox.requests("listPods"))
    assert (len(sandbox.requests()) - lists, len(sandbox.requests("updatePod"))) == (200, 200)
    assert lists < 100
    assert len(names_read) <= 200 * lists
