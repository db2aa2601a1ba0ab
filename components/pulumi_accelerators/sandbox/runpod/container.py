"""A pod's way from a create, reset or start to a running container.

The pod is RUNNING well before that. While its host pulls the image, `entry["pull"]` is set and the pod has no
`runtime`.
"""

import re
import time

from pulumi_accelerators.sandbox.runpod import errors
from pulumi_accelerators.sandbox.service import Call
from pulumi_accelerators.sandbox.wire import Json

_HOST_ADDRESS = "192.0.2.1"
_POLLS_FOR_A_PULL = 2


def boot(call: Call, entry: Json, status: str) -> None:
    entry["pod"]["status"] = status
    entry["work"] = call.begin()
    entry["ends_in"] = "ERROR" if call.faulted(errors.START_FAILS) else "RUNNING"
    entry["pull"] = call.begin() | {
        "polls": _POLLS_FOR_A_PULL,
        "hold": call.fault.id if call.fault and call.faulted(errors.NO_CONTAINER) else None,
        "exits": call.faulted(errors.CONTAINER_EXITS),
        "old_runtime": call.faulted(errors.OLD_RUNTIME),
    }


def advance(call: Call, entry: Json) -> None:
    """Counts one look at the pod."""
    pod = entry["pod"]
    if pod["status"] in ("PROVISIONING", "STARTING"):
        pod["status"] = entry["ends_in"] if call.poll(entry["work"]) else "STARTING"
    elif pod["status"] == "RUNNING" and "pull" in entry and call.poll(entry["pull"]) and _driver_suits(pod):
        pod["status"] = "EXITED" if entry.pop("pull")["exits"] else "RUNNING"
        entry["started_at"] = time.time()


def is_serving(entry: Json) -> bool:
    return entry["pod"]["status"] == "RUNNING" and "pull" not in entry


def runtime(entry: Json) -> Json | None:
    if is_serving(entry):
        return _runtime(entry, int(time.time() - entry.get("started_at", 0)), entry["resets"])
    if entry["pod"]["status"] == "RUNNING" and entry["pull"]["old_runtime"]:
        return _runtime(entry, 3600, entry["resets"] - 1)
    return None


def _runtime(entry: Json, uptime: int, resets: int) -> Json:
    tcp = [int(port.partition("/")[0]) for port in entry["pod"]["ports"] if port.endswith("/tcp")]
    first = 10_000 + 100 * resets
    ports = [
        {"private": n, "public": first + i, "type": "tcp", "ip": _HOST_ADDRESS} for i, n in enumerate(tcp)
    ]
    return {"uptime": uptime, "ports": ports}


def _driver_suits(pod: Json) -> bool:
    """NVIDIA's runtime starts no container that needs a newer CUDA than its host has. The tag tells which."""
    needed = re.search(r":.*\bcu(?:da)?(1\d)\.?(\d)", pod["image"])
    if not (needed and pod["cudaVersion"]):
        return True
    return [*map(int, needed.groups())] <= [*map(int, pod["cudaVersion"].split("."))]
