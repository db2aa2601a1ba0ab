"""The pod operations. `state["pods"]` holds each pod by id, with the stand-in's own bookkeeping."""

import datetime
import secrets
from collections.abc import Callable

from pulumi_accelerators.sandbox.runpod import container, errors, rules
from pulumi_accelerators.sandbox.runpod.errors import refusal
from pulumi_accelerators.sandbox.runpod.stock import cpu_types, gpu_types
from pulumi_accelerators.sandbox.service import Call
from pulumi_accelerators.sandbox.wire import Json, Response

_CONFIGURATION = {"args": "", "disk": 20, "env": {}, "ports": [], "registry": None, "mounts": {}}
_ACTIONS = {
    "PROVISIONING": ["stop", "terminate"],
    "STARTING": ["stop", "terminate"],
    "RUNNING": ["stop", "restart", "terminate"],
    "EXITED": ["start", "terminate"],
    "ERROR": ["start", "terminate"],
}


def _pods(call: Call) -> dict[str, Json]:
    pods: dict[str, Json] = call.state.setdefault("pods", {})
    return pods


def _find(call: Call) -> Json:
    id = call.request.path.split("/")[3]
    if id not in _pods(call) or call.faulted(errors.LAGGING):
        raise refusal(404, "pod not found")
    return _pods(call)[id]


def _poll(call: Call, entry: Json) -> Json:
    container.advance(call, entry)
    return _view(entry) | ({"runtime": None} if call.faulted(errors.NO_TELEMETRY) else {})


def _view(entry: Json) -> Json:
    pod: Json = entry["pod"]
    runtime = container.runtime(entry)
    ssh = next((port for port in runtime["ports"] if port["private"] == 22), None) if runtime else None
    return pod | {
        "actions": _ACTIONS[pod["status"]],
        "cost": 0.0 if pod["status"] == "EXITED" else entry["rate"],
        "runtime": runtime,
        "ssh": {
            "proxy": _login(f"{pod['id']}-token", "ssh.invalid", 22),
            "direct": ssh and _login("root", ssh["ip"], ssh["public"]),
        },
        "startedAt": pod["createdAt"] if pod["status"] == "RUNNING" else None,
    }


def _login(user: str, host: str, port: int) -> Json:
    command = f"ssh {user}@{host}" + (f" -p {port}" if port != 22 else "")
    return {"host": host, "port": port, "username": user, "command": command}


def _hardware(call: Call, body: Json) -> tuple[Json, float]:
    if call.faulted(errors.WRONG_HARDWARE):
        body = {"gpu": {"id": "NVIDIA B200", "count": 8}}
    if gpu := body.get("gpu"):
        count, sold = gpu.get("count", 1), gpu_types()[gpu["id"]]
        host = {
            "vcpuCount": count * max(8, gpu.get("minVcpuCountPerGpu", 0)),
            "memory": count * max(32, gpu.get("minRamPerGpu", 0)),
        }
        asked = (
            [gpu["minCudaVersion"]] if "minCudaVersion" in gpu else gpu.get("allowedCudaVersions") or ["12.8"]
        )
        found = {"gpu": {"id": gpu["id"], "count": count, **host}, "cudaVersion": asked[0]}
        return found, sold["price"][body.get("cloud", "SECURE").lower()] * count
    vcpus, sold = body["cpu"]["vcpuCount"], cpu_types()[body["cpu"]["id"]]
    found = {"cpu": body["cpu"] | {"memory": int(vcpus * sold["ramGbPerVcpu"])}, "cudaVersion": None}
    return found, sold["price"]["securePerVcpu"] * vcpus


def create_pod(call: Call) -> Response:
    body = rules.valid(rules.CreateRequest, call.request.body)
    rules.check_create(body)
    if call.faulted(errors.NO_BALANCE):
        raise refusal(402, "insufficient balance")
    if call.faulted(errors.POOL_CLOSED):
        raise refusal(403, "this account cannot use the requested pool")
    if call.faulted(errors.NO_CAPACITY):
        raise refusal(400, errors.SOLD_OUT)
    hardware, rate = _hardware(call, body)
    pod: Json = {
        "id": secrets.token_hex(7),
        "name": body["name"],
        "image": body["image"],
        **{key: body.get(key, default) for key, default in _CONFIGURATION.items()},
        **hardware,
        "cloud": body.get("cloud", "SECURE"),
        "dataCenterId": (body.get("dataCenterIds") or ["US-KS-2"])[0],
        "template": None,
        "locked": False,
        "globalNetworking": {"enabled": body.get("globalNetworking", False)},
        "createdAt": datetime.datetime.now(datetime.UTC).isoformat(),
    }
    for flag, variable in (("startSsh", "PUBLIC_KEY"), ("startJupyter", "JUPYTER_PASSWORD")):
        if body.get(flag):
            pod["env"] = {variable: secrets.token_hex(8)} | pod["env"]
    call.state["made"] = call.state.get("made", 0) + 1
    entry = {"pod": pod, "rate": round(rate, 6), "resets": 0, "number": call.state["made"]}
    container.boot(call, entry, "PROVISIONING")
    _pods(call)[pod["id"]] = entry
    return Response(201, _view(entry))


def list_pods(call: Call) -> Response:
    cursor, limit = call.request.query.get("cursor"), call.request.query.get("limit", "1000")
    if not (cursor or "0").isdecimal() or not limit.isdecimal() or not 1 <= int(limit) <= 1000:
        raise refusal(422, "validation failed", "the cursor or the limit is malformed")
    newest_first = [] if call.faulted(errors.LAGGING) else list(reversed(_pods(call).values()))
    rest = [entry for entry in newest_first if not cursor or entry["number"] < int(cursor)]
    page = rest[: min(int(limit), call.state.get("page_size", 1000))]
    more = len(rest) > len(page)
    pagination = {"hasNextPage": more, "nextCursor": str(page[-1]["number"]) if more else None}
    stale = call.faulted(errors.STALE)
    pods = [(stale and entry.get("before_edit")) or _poll(call, entry) for entry in page]
    pods += [] if cursor else call.state.get("also_listed", [])
    return Response(200, {"pods": pods, "pagination": pagination})


def get_pod(call: Call) -> Response:
    return Response(200, _poll(call, _find(call)))


def update_pod(call: Call) -> Response:
    entry, body = _find(call), rules.valid(rules.UpdateRequest, call.request.body)
    pod = entry["pod"]
    if mounts := body.pop("mounts", None):
        rules.check_mounts(pod["mounts"], mounts)
        body["mounts"] = mounts
    if "cpu" in pod and "disk" in body:
        rules.check_disk(pod["cpu"], body["disk"])
    entry["before_edit"] = _view(entry)
    if "globalNetworking" in body:
        pod["globalNetworking"] = {"enabled": body.pop("globalNetworking")}
    # RunPod does not document which fields reset a pod. Here all but these two do, even if unchanged.
    if body.keys() - {"name", "locked"} and pod["status"] not in ("EXITED", "ERROR"):
        _reset(call, entry)
    pod |= body
    return Response(200, _view(entry))


def _reset(call: Call, entry: Json) -> None:
    if entry["pod"]["locked"]:
        raise refusal(400, "the pod is locked")
    entry["resets"] += 1
    container.boot(call, entry, "STARTING")


def pod_action(call: Call) -> Response:
    entry, action = _find(call), rules.valid(rules.ActionRequest, call.request.body)["action"]
    if action not in _ACTIONS[entry["pod"]["status"]]:
        raise refusal(409, f"a pod that is {entry['pod']['status']} cannot {action}")
    if action == "terminate":
        return delete_pod(call)
    entry["before_edit"] = _view(entry)
    if action == "start":
        if call.faulted(errors.NO_CAPACITY):
            raise refusal(400, "the pod's host has no free GPU")
        container.boot(call, entry, "STARTING")
    else:
        _reset(call, entry)
    if action == "stop":
        entry["pod"]["status"] = "EXITED"
    return Response(200, _view(entry))


def delete_pod(call: Call) -> Response:
    del _pods(call)[_find(call)["pod"]["id"]]
    return Response(204)


OPERATIONS: dict[str, Callable[[Call], Response]] = {
    "createPod": create_pod,
    "listPods": list_pods,
    "getPod": get_pod,
    "updatePod": update_pod,
    "podAction": pod_action,
    "deletePod": delete_pod,
    "listGpuTypes": lambda call: Response(200, {"gpus": call.state.get("gpus", [*gpu_types().values()])}),
    "listCpuTypes": lambda call: Response(200, {"cpus": call.state.get("cpus", [*cpu_types().values()])}),
}
