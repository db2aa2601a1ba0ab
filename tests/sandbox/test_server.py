import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from pulumi_accelerators.sandbox import Failure, RefusedError, Response, Sandbox


class Shelf:
    """The smallest service: things are put on a shelf, which takes a while."""

    faults = frozenset({"full"})

    def claim(self, request):
        return {"POST": "Put", "GET": "Look"}[request.method] if request.path.startswith("/shelf/") else None

    def handle(self, call):
        name = call.request.path.removeprefix("/shelf/")
        if call.operation == "Look":
            return Response(body={"done": call.poll(call.state[name])})
        call.state[name] = call.begin()
        if call.faulted("full"):
            raise RefusedError(Response(409))
        return Response(201)

    def failure(self, kind, request):
        return Response({Failure.THROTTLE: 429, Failure.EXPIRED_CREDENTIALS: 401}.get(kind, 503))

    def existing(self, state):
        return list(state)


HTTP = httpx.Client(trust_env=False)


def shelf(folder=None, **pace):
    return Sandbox(folder, services={"shelf": Shelf()}, **pace)


def put(sandbox, name, **body):
    try:
        return HTTP.post(f"{sandbox.url}/shelf/{name}", json=body).status_code
    except httpx.RemoteProtocolError:
        return None


def looks(sandbox, name, count):
    return [HTTP.get(f"{sandbox.url}/shelf/{name}").json()["done"] for _ in range(count)]


@pytest.mark.parametrize(
    ("kind", "status", "left"),
    [
        (Failure.THROTTLE, 429, []),
        (Failure.EXPIRED_CREDENTIALS, 401, []),
        (Failure.ERROR_BEFORE, 503, []),
        (Failure.ERROR_AFTER, 503, ["a"]),
        (Failure.DROP_BEFORE, None, []),
        (Failure.DROP_AFTER, None, ["a"]),
        ("full", 409, []),
    ],
)
def test_a_fault_decides_the_reply_and_whether_the_write_happens(kind, status, left):
    with shelf() as sandbox:
        sandbox.inject("Put", kind)
        assert put(sandbox, "a") == status
        assert sandbox.existing() == left
        assert put(sandbox, "b", size=1) == 201
        assert [(r.status, r.body) for r in sandbox.requests("Put")] == [(status, {}), (201, {"size": 1})]


@pytest.mark.parametrize("match", ["red", lambda request: request.json()["colour"] == "red"])
def test_a_fault_hits_only_matching_requests_and_only_so_often(match):
    with shelf() as sandbox:
        sandbox.inject("Put", Failure.THROTTLE, times=2, match=match)
        assert [put(sandbox, "a", colour=c) for c in ["red", "blue", "red", "red"]] == [429, 201, 429, 201]


def test_a_misspelt_fault_is_refused():
    with shelf() as sandbox, pytest.raises(ValueError, match=r"unknown fault 'ful'.*full"):
        sandbox.inject("Put", "ful")


def test_work_takes_several_polls():
    with shelf() as sandbox:
        put(sandbox, "a")
        assert looks(sandbox, "a", 4) == [False, False, True, True]


def test_work_takes_its_wall_clock_time(monkeypatch):
    with shelf(polls=1, seconds=3600) as sandbox:
        put(sandbox, "a")
        assert looks(sandbox, "a", 2) == [False, False]
        later = time.time() + 3601
        monkeypatch.setattr(time, "time", lambda: later)
        assert looks(sandbox, "a", 1) == [True]


def test_held_work_finishes_only_once_released():
    with shelf(polls=1) as sandbox, ThreadPoolExecutor() as pool:
        hold = sandbox.hold("Put")
        pool.submit(put, sandbox, "a")
        sandbox.wait_for("Put")
        assert not any(looks(sandbox, "a", 5))
        hold.release()
        assert looks(sandbox, "a", 1) == [True]


def test_two_sandboxes_on_one_folder_lose_no_write_and_the_state_outlives_them(tmp_path):
    names = [f"{n:02}" for n in range(60)]
    with shelf(tmp_path) as one, shelf(tmp_path) as two, ThreadPoolExecutor(8) as pool:
        assert set(pool.map(put, [one, two] * 30, names)) == {201}
    with shelf(tmp_path) as later:
        assert later.existing() == names


def test_an_unknown_path_and_a_bug_in_a_service_are_answered_with_their_cause():
    with shelf() as sandbox:
        assert "does not serve GET /attic" in HTTP.get(f"{sandbox.url}/attic").text
        assert "failed in Look: KeyError" in HTTP.get(f"{sandbox.url}/shelf/absent").text
