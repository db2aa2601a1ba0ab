"""How a pod is created, changed, read and deleted."""

import re
import textwrap
from collections.abc import Sequence

from pulumi_accelerators.intent.errors import refuse
from pulumi_accelerators.intent.model import parse
from pulumi_accelerators.intent.workload import ComputeType
from pulumi_accelerators.provider.call import Call, slug
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.provider.errors import BrokenError, CloudError, TransientError
from pulumi_accelerators.provider.lifecycle import Lifecycle, Live
from pulumi_accelerators.targets.runpod.cloud.account import account
from pulumi_accelerators.targets.runpod.cloud.client import RefusedError
from pulumi_accelerators.targets.runpod.cloud.inputs import SSH_KEYS, PodInputs, PodOutputs, losses, reviewed
from pulumi_accelerators.targets.runpod.cloud.replies import LivePod
from pulumi_accelerators.targets.runpod.cloud.requests import (
    Body,
    container_body,
    create_body,
    limit_problems,
)
from pulumi_accelerators.targets.runpod.fields import Cloud

# Pods have no labels, and a change of env resets them. So the mark and the flag are in the name.
_FLAG = "-creating"
_MARKED = re.compile(rf".*-(?P<mark>[0-9a-f]{{16}})-[0-9a-f]{{6}}{_FLAG}")
_LOOKS_FOR_A_NEW_POD = 12


class PodLifecycle(Lifecycle[PodInputs, PodOutputs]):
    """A RunPod pod, with GPUs or with CPUs only."""

    token = "accelerators:runpod:Pod"
    inputs = PodInputs
    outputs = PodOutputs
    resends_unclear = False
    constraints = ("unfitTypes",)

    def check(self, call: Call, inputs: PodInputs) -> None:
        if "compute_type" not in call.unknown:
            defaults = PodInputs.model_fields
            unused = [f for f in inputs.idle_fields if getattr(inputs, f) not in (None, defaults[f].default)]
            if "volume_path" in unused and "network_volume" not in call.unknown:
                call.warn("volume_path is not used, since there is no network_volume")
            if unused := [field for field in unused if field != "volume_path"]:
                call.warn(
                    f"compute_type is {inputs.compute_type}, so these are not used: {', '.join(unused)}"
                )
        if not call.unknown:
            refuse(limit_problems(inputs))

    def review(
        self, call: Call, old: PodInputs, new: PodInputs, changes: Sequence[PropertyChange]
    ) -> Sequence[PropertyChange]:
        has = call.outputs if isinstance(call.outputs, PodOutputs) else None
        return reviewed(old, new, has, changes)

    def disruptions(
        self, old: PodInputs, new: PodInputs | None, changes: Sequence[PropertyChange]
    ) -> Sequence[str]:
        return losses(old, new, changes)

    def unfinished(self, call: Call, inputs: PodInputs) -> Sequence[str]:
        return account(call).named(call, lambda name: _unfinished_mark(name) == call.mark)

    def start(self, call: Call, inputs: PodInputs) -> str:
        name = f"{slug(call.name, 60)}-{call.mark}-{call.suffix}{_FLAG}"
        refusals: dict[str, RefusedError] = {}
        for type_id in inputs.candidates:
            try:
                pod = account(call).create(call, create_body(inputs, name, type_id))
            except RefusedError as refusal:
                # 400 is no capacity or a broken rule, and 403 a pool that is closed to this account.
                if refusal.status not in (400, 403):
                    raise
                refusals[type_id] = refusal
                continue
            if pod.hardware.id != type_id or not _has_size(pod, inputs):
                self.delete(call, pod.id, inputs)
                raise CloudError(
                    f"RunPod was asked for {type_id} and made {_in_words(pod)}, so it was deleted"
                )
            if refusals:
                call.warn(f"{inputs.wanted_type} was not to be had, so this is {_in_words(pod)}")
            return pod.id
        raise CloudError(_nothing_placed(refusals))

    def update(self, call: Call, id: str, old: PodInputs | None, new: PodInputs) -> PodOutputs:
        client = account(call).client
        pod = _look(call, id, is_new=old is None)
        if pod.hardware.id in new.unfit_types or (old is None and not _has_size(pod, new)):
            raise BrokenError(f"the pod is {_in_words(pod)}, which is not what is asked for")
        pod = _edit(call, pod, new)
        if new.running == pod.stopped:
            pod = _switch(call, id, new.running)
        if pod.status != ("RUNNING" if new.running else "EXITED"):
            pod = call.wait(f"the pod to {'run' if new.running else 'stop'}", lambda: _settled(call, id, new))
        if new.running and pod.stopped:
            call.warn("the pod has stopped: its container ended, or someone stopped it")
        if _unfinished_mark(pod.name):
            # A new name, alone, does not reset the pod.
            name = pod.name.removesuffix(_FLAG)
            call.retry(lambda: client.patch(id, {"name": name}))
            pod = pod.model_copy(update={"name": name})
        return _outputs(pod, new)

    def read(self, call: Call, id: str, known: PodInputs | None) -> Live[PodInputs, PodOutputs] | None:
        pod = account(call).pod(call, id)
        if pod is None:
            return None
        inputs = _inputs(pod, known)
        return Live(inputs, _outputs(pod, inputs))

    def delete(self, call: Call, id: str, inputs: PodInputs) -> None:
        def attempt() -> None:
            # Just after a create, a 404 can be lag.
            if not account(call).client.delete(id) and id in account(call).pods(call):
                raise TransientError("RunPod lists the pod, and does not find it to delete")

        call.retry(attempt)


def _unfinished_mark(name: str) -> str | None:
    match = _MARKED.fullmatch(name)
    return match["mark"] if match else None


def _has_size(pod: LivePod, inputs: PodInputs) -> bool:
    if inputs.on_gpus:
        return pod.gpu is not None and pod.gpu.count == inputs.gpu_count
    return pod.gpu is None and pod.hardware.vcpu_count == inputs.vcpus


def _in_words(pod: LivePod) -> str:
    size = f"{pod.gpu.count} of" if pod.gpu else f"{pod.hardware.vcpu_count} vCPUs of"
    return f"a pod with {size} {pod.hardware.id} at ${pod.cost:.2f} an hour"


def _nothing_placed(refusals: dict[str, RefusedError]) -> str:
    by_reason: dict[str, list[str]] = {}
    for type_id, refusal in refusals.items():
        by_reason.setdefault(str(refusal), []).append(type_id)
    lines = [f"  {textwrap.shorten(', '.join(types), 400)}: {why}" for why, types in by_reason.items()]
    advice = (
        "Try again later, or allow more types, data centres or CUDA versions, or a higher max_hourly_cost"
        if any(refusal.sold_out for refusal in refusals.values())
        else "None of these is about capacity, so the request itself has to change"
    )
    return "\n".join(["RunPod made no pod:", *lines, advice])


def _look(call: Call, id: str, is_new: bool = False) -> LivePod:
    for _ in range(_LOOKS_FOR_A_NEW_POD if is_new else 1):
        if pod := account(call).pod(call, id):
            return pod
    raise BrokenError("the pod no longer exists")


def _edit(call: Call, pod: LivePod, new: PodInputs) -> LivePod:
    at_hand = [pod]

    def attempt() -> LivePod:
        # A second PATCH would reset the pod again, so a retry looks first.
        live = at_hand.pop() if at_hand else _look(call, pod.id)
        body = _edits(live, new)
        if body and live.locked:
            raise CloudError("the pod is locked, and this edit resets it. Unlock it in RunPod's console")
        return account(call).client.patch(pod.id, body) if body else live

    return call.retry(attempt)


def _switch(call: Call, id: str, running: bool) -> LivePod:
    action = "start" if running else "stop"
    try:
        return call.retry(lambda: account(call).client.act(id, action))
    except RefusedError as refusal:
        # A repeat after an unclear reply finds it done already.
        if refusal.status == 409 and (pod := _look(call, id)).stopped != running:
            return pod
        advice = ". A stopped pod is tied to its host: `pulumi up --replace` makes one elsewhere"
        raise CloudError(f"the pod cannot {action}. {refusal}{advice if running else ''}") from refusal


def _settled(call: Call, id: str, wanted: PodInputs) -> LivePod | None:
    pod = _look(call, id, is_new=True)
    if pod.status == "ERROR" and wanted.running:
        raise BrokenError("the pod is in the state ERROR. Its logs in RunPod's console say why")
    return pod if pod.stopped or (wanted.running and pod.status == "RUNNING") else None


def _edits(pod: LivePod, new: PodInputs) -> Body:
    has, wanted = container_body(_inputs(pod, new)), container_body(new)
    body = {key: value for key, value in wanted.items() if value != has[key]}
    if "env" in body and new.start_ssh and SSH_KEYS in pod.env:
        # The env is replaced whole, and RunPod put the keys there.
        body["env"] = {SSH_KEYS: pod.env[SSH_KEYS], **new.env}
    return body


def _inputs(pod: LivePod, known: PodInputs | None) -> PodInputs:
    """RunPod does not give back constraints or start flags, so they stay as they are known."""
    entrypoint, command = pod.entrypoint_and_command()
    added = {SSH_KEYS} - known.env.keys() if known and known.start_ssh else set()
    found: dict[str, object] = {
        "cloud": Cloud(pod.cloud),
        "image": pod.image,
        "entrypoint": entrypoint,
        "command": command,
        "env": {key: value for key, value in pod.env.items() if key not in added},
        "ports": pod.ports,
        "disk_gb": pod.disk or None,
        "registry": pod.registry or None,
        "running": not pod.stopped,
    }
    for mount in pod.mounts.network[:1]:
        found |= {"network_volume": mount.volume_id, "volume_path": mount.path}
    if not pod.mounts.network:
        found["network_volume"] = None
    # A pod's hardware never changes, and the type that it fell back to is no drift. But what an earlier
    # run began may be of a type that is no longer allowed.
    if known is None or (
        _unfinished_mark(pod.name) and not (pod.hardware.id in known.candidates and _has_size(pod, known))
    ):
        found |= {"fallback_types": (), "unfit_types": ()} | (
            {"compute_type": ComputeType.GPU, "gpu_type": pod.gpu.id, "gpu_count": pod.gpu.count}
            if pod.gpu
            else {
                "compute_type": ComputeType.CPU,
                "cpu_flavor": pod.hardware.id,
                "vcpus": pod.hardware.vcpu_count,
            }
        )
    merged = (dict(known) if known else {}) | found
    return parse(PodInputs, {key: value for key, value in merged.items() if value is not None})


def _outputs(pod: LivePod, inputs: PodInputs) -> PodOutputs:
    http = [port.removesuffix("/http") for port in inputs.ports if port.endswith("/http")]
    tcp = [port for port in pod.runtime.ports if port.type == "tcp" and port.ip and port.public]
    return PodOutputs(
        pod_name=pod.name,
        obtained_type=pod.hardware.id,
        status=pod.status,
        hourly_cost=pod.cost,
        urls={port: f"https://{pod.id}-{port}.proxy.runpod.net" for port in http},
        tcp_addresses={str(port.private): f"{port.ip}:{port.public}" for port in tcp},
        ssh_command=(pod.ssh.direct.command or pod.ssh.proxy.command) if inputs.start_ssh else None,
        data_center=pod.data_center_id,
        cuda_version=pod.cuda_version,
        host_vcpus=pod.hardware.vcpu_count,
        host_memory_gb=pod.hardware.memory,
    )
