import httpx
import pytest

from pulumi_accelerators.sandbox import Failure
from pulumi_accelerators.sandbox.runpod import NO_BALANCE, NO_CAPACITY, POOL_CLOSED, RunPod
from tests.support.runpod import reply_violations, request_violations

GPU = {"name": "a", "image": "i", "gpu": {"id": "NVIDIA L4"}}
CPU = {"name": "a", "image": "i", "cpu": {"id": "cpu3g", "vcpuCount": 4}}
VOLUME = {"network": [{"volumeId": "v", "path": "/data"}]}


@pytest.fixture
def api(sandbox):
    sandbox.polls = 2
    headers = {"Authorization": "Bearer dummy", "User-Agent": "test"}
    with httpx.Client(base_url=f"{sandbox.url}/v2", headers=headers, trust_env=False) as client:
        yield client


def running(api, body=GPU):
    path = f"/pods/{api.post('/pods', json=body).json()['id']}"
    looks = [api.get(path).json() for _ in range(4)]
    assert [pod["status"] for pod in looks] == ["STARTING", "RUNNING", "RUNNING", "RUNNING"]
    assert [pod["runtime"] is not None for pod in looks] == [False, False, False, True]
    return path


def test_every_reply_fits_runpods_schema(api, sandbox):
    replies = []
    api.event_hooks["response"] = [replies.append]
    path = running(api, GPU | {"ports": ["22/tcp"], "startSsh": True, "mounts": VOLUME})
    running(api, CPU)
    api.get("/pods")
    api.patch(path, json={"image": "j"})
    for action in ("stop", "stop", "start"):
        api.post(f"{path}/action", json={"action": action})
    api.delete(path), api.get(path), api.post("/pods", json={})
    api.get("/catalog/gpus"), api.get("/catalog/cpus")
    faults = (NO_CAPACITY, NO_BALANCE, POOL_CLOSED, Failure.THROTTLE, Failure.EXPIRED_CREDENTIALS)
    for fault in (*faults, Failure.ERROR_BEFORE):
        sandbox.inject("createPod", fault)
        api.post("/pods", json=GPU)

    assert {r.status_code for r in replies} == {200, 201, 204, 400, 401, 402, 403, 404, 409, 422, 429, 500}
    for reply in replies:
        body = reply.json() if reply.content else None
        assert reply_violations(reply.request.method, reply.url.path, reply.status_code, body) == []
        assert reply.is_success or reply.headers["Content-Type"] == "application/problem+json"


@pytest.mark.parametrize(
    "body",
    [
        GPU | {"computeType": "GPU"},
        GPU | {"disk": 0},
        GPU | {"disk": "20"},
        GPU | {"name": ""},
        GPU | {"cloud": "secure"},
        GPU | {"env": {"A": 1}},
        GPU | {"mounts": None},
        GPU | {"mounts": {"network": [{"volumeId": "v"}]}},
        GPU | {"gpu": {"id": "NVIDIA L4", "minCudaVersion": "12"}},
        CPU | {"cpu": {"id": "cpu3g", "vcpuCount": 1}},
        CPU | {"cpu": {"id": "cpu3g", "vcpuCount": 2, "memory": 8}},
        {"name": "a", "gpu": {"id": "NVIDIA L4"}},
    ],
)
def test_a_body_that_runpods_schema_refuses_gets_422(api, body):
    assert api.post("/pods", json=body).status_code == 422
    assert request_violations("POST", "/v2/pods", body)


@pytest.mark.parametrize(
    "body",
    [
        GPU | CPU,
        {"name": "a", "image": "i"},
        GPU | {"gpu": {"id": "NVIDIA L4", "minCudaVersion": "12.1", "allowedCudaVersions": ["12.8"]}},
        GPU | {"gpu": {"id": "l4"}},
        GPU | {"cloud": "COMMUNITY", "mounts": VOLUME},
        CPU | {"cpu": {"id": "cpu3g", "vcpuCount": 6}},
        CPU | {"disk": 41},
        CPU | {"cpu": {"id": "cpu5c", "vcpuCount": 2}, "disk": 31},
        CPU | {"mounts": {"persistent": {"size": 10, "path": "/w"}}},
    ],
)
def test_a_broken_rule_gets_400_and_makes_nothing(api, sandbox, body):
    assert api.post("/pods", json=body).status_code == 400
    assert sandbox.existing() == []


def test_an_image_for_a_newer_cuda_than_the_hosts_never_gets_a_container(api, sandbox):
    path = f"/pods/{api.post('/pods', json=GPU | {'image': 'serve:2-cu130'}).json()['id']}"
    last = [api.get(path).json() for _ in range(10)][-1]
    assert (last["status"], last["runtime"], last["cudaVersion"]) == ("RUNNING", None, "12.8")
    running(api, GPU | {"image": "serve:2-cu130", "gpu": {"id": "NVIDIA L4", "minCudaVersion": "13.0"}})


def test_only_name_and_lock_change_without_a_reset(api):
    path = running(api, GPU | {"env": {"A": "1"}})
    assert api.patch(path, json={"name": "b", "locked": False}).json()["status"] == "RUNNING"
    edited = api.patch(path, json={"env": {"B": "2"}}).json()
    assert (edited["status"], edited["env"], edited["name"]) == ("STARTING", {"B": "2"}, "b")


def test_a_mount_can_move_but_not_come_go_or_change_its_volume(api):
    bare, mounted = running(api), running(api, GPU | {"mounts": VOLUME})
    assert api.patch(bare, json={"mounts": VOLUME}).status_code == 400
    for network, status in (([], 400), ([("w", "/data")], 400), ([("v", "/else")], 200)):
        mounts = {"network": [{"volumeId": id, "path": path} for id, path in network]}
        assert api.patch(mounted, json={"mounts": mounts}).status_code == status


def test_the_list_comes_in_pages_newest_first(api):
    ids = [api.post("/pods", json=GPU).json()["id"] for _ in range(3)]
    first = api.get("/pods", params={"limit": 2}).json()
    last = api.get("/pods", params={"limit": 2, "cursor": first["pagination"]["nextCursor"]}).json()
    assert [pod["id"] for pod in first["pods"] + last["pods"]] == ids[::-1]
    assert not last["pagination"]["hasNextPage"]


def test_requests_past_the_rate_limit_are_told_how_long_to_wait(api, sandbox):
    RunPod(sandbox).set_rate_limit(2, 600)
    replies = [api.get("/pods/none") for _ in range(3)]
    assert [reply.status_code for reply in replies] == [404, 404, 429]
    assert replies[0].headers["RateLimit"].startswith('"minute";r=1;t=')
    assert 0 < int(replies[2].headers["Retry-After"]) <= 600


def test_a_librarys_own_user_agent_is_blocked(sandbox):
    reply = httpx.get(f"{sandbox.url}/v2/pods", headers={"Authorization": "Bearer dummy"}, trust_env=False)
    assert reply.status_code == 403
    assert "1010" in reply.text
