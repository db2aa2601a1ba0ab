"""How a pod is created, changed, read and deleted."""

import textwrap
import time
from collections.abc import Sequence
from dataclasses import replace

from pulumi_accelerators.intent.errors import refuse
from pulumi_accelerators.intent.model import parse
from pulumi_accelerators.intent.workload import ComputeType
from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.provider.diff import PropertyChange
from pulumi_accelerators.provider.errors import BrokenError, CloudError, TransientError
from pulumi_accelerators.provider.lifecycle import Lifecycle, Live
from pulumi_accelerators.rollout.change import Change
from pulumi_accelerators.targets.runpod.cloud.account import account
from pulumi_accelerators.targets.runpod.cloud.client import RefusedError
from pulumi_accelerators.targets.runpod.cloud.hosts import (
    cuda_warnings,
    disk_problems,
    disk_warnings,
    has_room_for_disk,
    needed_cuda,
    outgrown,
)
from pulumi_accelerators.targets.runpod.cloud.inputs import SSH_KEYS, PodInputs, PodOutputs, losses, reviewed
from pulumi_accelerators.targets.runpod.cloud.names import UNFINISHED_FLAG, new_name, unfinished_mark
from pulumi_accelerators.targets.runpod.cloud.readiness import Startup, after_a_gap
from pulumi_accelerators.targets.runpod.cloud.replies import LivePod
from pulumi_accelerators.targets.runpod.cloud.requests import (
    Body,
    container_body,
    create_body,
    limit_problems,
)
from pulumi_accelerators.targets.runpod.cloud.rolling import RollingUpdate, rolling_update
from pulumi_accelerators.targets.runpod.fields import Cloud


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
            unused = [
                f for f in inputs.unused_fields if getattr(inputs, f) not in (None, defaults[f].default)
            ]
            if "volume_path" in unused and "network_volume" not in call.unknown:
                call.warn("volume_path is not used, since there is no network_volume")
            if unused := [field for field in unused if field != "volume_path"]:
                call.warn(
                    f"compute_type is {inputs.compute_type}, so these are not used: {', '.join(unused)}"
                )
        if not call.unknown:
            refuse(limit_problems(inputs))

    def complete(self, call: Call, old: PodInputs | None, new: PodInputs) -> PodInputs:
        """These checks are not in `check`, since they must not block a deployed pod that stays as it is."""

        def edited(*fields: str) -> bool:
            return old is None or any(getattr(old, field) != getattr(new, field) for field in fields)

        if edited("disk_gb", "cpu_flavor", "vcpus", "compute_type"):
            refuse(disk_problems(new))
            for warning in disk_warnings(new):
                call.warn(warning)
        for warning in cuda_warnings(new) if edited("image", "allowed_cuda_versions") else ():
            call.warn(warning)
        return new

    def review(
        self, call: Call, old: PodInputs, new: PodInputs, changes: Sequence[PropertyChange]
    ) -> Sequence[PropertyChange]:
        if call.id:
            rolling_update(call, new).add(call.urn, call.id)
        outputs = call.outputs if isinstance(call.outputs, PodOutputs) else None
        reasons = dict(outgrown(old, new, outputs)) if outputs else {}
        for reason in reasons.values():
            call.warn(f"{reason}, so it takes a new pod")
        found = reviewed(old, new, outputs, changes)
        return [replace(each, replaces=True) if each.path[0] in reasons else each for each in found]

    def disruptions(
        self, old: PodInputs, new: PodInputs | None, changes: Sequence[PropertyChange]
    ) -> Sequence[Change]:
        return losses(old, new, changes)

    def unfinished(self, call: Call, inputs: PodInputs) -> Sequence[str]:
        # Every create begins here.
        roll = rolling_update(call, inputs)
        with roll.operation(call):
            roll.starting(call.urn)
            return account(call).named(call, lambda name: unfinished_mark(name) == call.mark)

    def start(self, call: Call, inputs: PodInputs) -> str:
        with rolling_update(call, inputs).operation(call):
            return self._create(call, inputs)

    def _create(self, call: Call, inputs: PodInputs) -> str:
        name = new_name(call)
        refusals: dict[str, RefusedError] = {}
        for type_id in (each for each in inputs.candidates if has_room_for_disk(inputs, each)):
            try:
                pod = account(call).create(call, create_body(inputs, name, type_id))
            except RefusedError as refusal:
                # 400 means no capacity or an invalid request. 403 means a type closed to this account.
                if refusal.status not in (400, 403):
                    raise
                refusals[type_id] = refusal
                continue
            if pod.hardware.id != type_id or not _has_size(pod, inputs):
                self.delete(call, pod.id, inputs)
                raise CloudError(
                    f"RunPod was asked for {type_id} and made {_describe(pod)}, so it was deleted"
                )
            if refusals:
                call.warn(f"{inputs.wanted_type} was not to be had, so this is {_describe(pod)}")
            return pod.id
        raise CloudError(_no_pod_message(refusals, needed_cuda(inputs, inputs.wanted_type)))

    def update(self, call: Call, id: str, old: PodInputs | None, new: PodInputs) -> PodOutputs:
        roll = rolling_update(call, new)
        with roll.operation(call):
            roll.add(call.urn, id)
            pod = account(call).find(call, id, may_be_new=old is None)
            if pod.hardware.id in new.unfit_types or (old is None and not _has_size(pod, new)):
                raise BrokenError(f"the pod is {_describe(pod)}, which is not what is asked for")
            pod = _clear_flag(call, _reconcile(call, pod, new, roll))
            roll.finished(call.urn, pod)
        return _outputs(pod, new, _requested_type(call, old or new))

    def read(self, call: Call, id: str, known: PodInputs | None) -> Live[PodInputs, PodOutputs] | None:
        pod = account(call).pod(call, id)
        if pod is None:
            return None
        inputs = _inputs(pod, known)
        if isinstance(call.outputs, PodOutputs) and call.outputs.tcp_addresses:
            pod = after_a_gap(call, pod)
        return Live(inputs, _outputs(pod, inputs, _requested_type(call, inputs)))

    def delete(self, call: Call, id: str, inputs: PodInputs) -> None:
        def attempt() -> None:
            # Just after a create, RunPod may answer 404 for a pod that exists.
            if not account(call).client.delete(id) and id in account(call).pods(call):
                raise TransientError("RunPod lists the pod, and does not find it to delete")

        call.retry(attempt)


def _has_size(pod: LivePod, inputs: PodInputs) -> bool:
    if inputs.on_gpus:
        return pod.gpu is not None and pod.gpu.count == inputs.gpu_count
    return pod.gpu is None and pod.hardware.vcpu_count == inputs.vcpus


def _describe(pod: LivePod) -> str:
    size = f"{pod.gpu.count} of" if pod.gpu else f"{pod.hardware.vcpu_count or 0:g} vCPUs of"
    return f"a pod with {size} {pod.hardware.id} at ${pod.cost:.2f} an hour"


def _no_pod_message(refusals: dict[str, RefusedError], cuda: str | None) -> str:
    by_reason: dict[str, list[str]] = {}
    for type_id, refusal in refusals.items():
        by_reason.setdefault(str(refusal), []).append(type_id)
    lines = [f"  {textwrap.shorten(', '.join(types), 400)}: {why}" for why, types in by_reason.items()]
    advice = (
        "Try again later, or allow more types, data centres or CUDA versions, or a higher max_hourly_cost"
        if any(refusal.sold_out for refusal in refusals.values())
        else "None of these is about capacity, so the request itself has to change"
    )
    hosts = f" for an image whose tag names CUDA {cuda}" if cuda else ""
    return "\n".join([f"RunPod made no pod{hosts}:", *lines, advice])


def _reconcile(call: Call, pod: LivePod, new: PodInputs, roll: RollingUpdate) -> LivePod:
    """Edits the pod, starts or stops it, and waits until it serves or has stopped."""
    resets = new.running and bool(_edits(pod, new))
    if not pod.serving:
        roll.starting(call.urn)
        pod = after_a_gap(call, pod) if resets else pod
    if resets and pod.serving:
        pod = roll.take_turn(call, pod, has_edit=lambda other: not _edits(other, new))
    before, began = pod, time.monotonic()
    pod = _edit(call, pod, new)
    outdated = before.container if before.container != pod.container else None
    # A pod that this very create made has failed if it is stopped, however early that is seen.
    has_failed = pod.stopped and pod.name == new_name(call)
    if acts := new.running == pod.stopped and not has_failed:
        pod = _start_or_stop(call, pod.id, new.running)
    if new.running:
        is_new = unfinished_mark(pod.name) is not None
        return Startup(call, pod.id, is_new, outdated, began if outdated or acts else None).wait(pod)

    def stopped() -> LivePod | None:
        live = account(call).find(call, before.id, may_be_new=True)
        return live if live.stopped and live.container != outdated else None

    return pod if pod.status == "EXITED" else call.wait("the pod to stop", stopped)


def _clear_flag(call: Call, pod: LivePod) -> LivePod:
    if not unfinished_mark(pod.name):
        return pod
    # A change of the name alone does not reset the pod.
    name = pod.name.removesuffix(UNFINISHED_FLAG)
    call.retry(lambda: account(call).client.patch(pod.id, {"name": name}))
    return pod.model_copy(update={"name": name})


def _edit(call: Call, pod: LivePod, new: PodInputs) -> LivePod:
    client, already_read = account(call).client, [pod]

    def attempt() -> LivePod:
        # A second PATCH would reset the pod again. So a retry first reads the pod, and not the list, which
        # may lag behind the first PATCH.
        live = already_read.pop() if already_read else client.get(pod.id) or account(call).find(call, pod.id)
        body = _edits(live, new)
        if body and live.locked:
            raise CloudError("the pod is locked, and this edit resets it. Unlock it in RunPod's console")
        return client.patch(pod.id, body) if body else live

    return call.retry(attempt)


def _start_or_stop(call: Call, id: str, running: bool) -> LivePod:
    action = "start" if running else "stop"
    try:
        return call.retry(lambda: account(call).client.act(id, action))
    except RefusedError as refusal:
        # A retry after an unclear reply gets a 409 if the first attempt took effect.
        if refusal.status == 409 and (pod := account(call).find(call, id)).stopped != running:
            return pod
        advice = ". A stopped pod is tied to its host: `pulumi up --replace` makes one elsewhere"
        raise CloudError(f"the pod cannot {action}. {refusal}{advice if running else ''}") from refusal


def _edits(pod: LivePod, new: PodInputs) -> Body:
    current, wanted = container_body(_inputs(pod, new)), container_body(new)
    body = {key: value for key, value in wanted.items() if value != current[key]}
    if "env" in body and new.start_ssh and SSH_KEYS in pod.env:
        # A PATCH replaces the whole env, including the SSH keys that RunPod added to it.
        body["env"] = {SSH_KEYS: pod.env[SSH_KEYS], **new.env}
    return body


def _inputs(pod: LivePod, known: PodInputs | None) -> PodInputs:
    """The inputs that describe a live pod. What RunPod does not return is kept from `known`."""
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
    # A pod's hardware never changes, and a fallback type is not drift. So the live hardware is reported only
    # on import, and for an unfinished pod of an earlier run that the inputs no longer allow.
    if known is None or (
        unfinished_mark(pod.name) and not (pod.hardware.id in known.candidates and _has_size(pod, known))
    ):
        found |= {"fallback_types": (), "unfit_types": ()} | (
            {"compute_type": ComputeType.GPU, "gpu_type": pod.gpu.id, "gpu_count": pod.gpu.count}
            if pod.gpu
            else {
                "compute_type": ComputeType.CPU,
                "cpu_flavor": pod.hardware.id,
                "vcpus": round(pod.hardware.vcpu_count or 0),
            }
        )
    merged = (dict(known) if known else {}) | found
    return parse(PodInputs, {key: value for key, value in merged.items() if value is not None})


def _requested_type(call: Call, earliest: PodInputs) -> str:
    recorded = call.outputs.requested_type if isinstance(call.outputs, PodOutputs) else None
    return recorded or earliest.wanted_type


def _outputs(pod: LivePod, inputs: PodInputs, requested_type: str) -> PodOutputs:
    http = [port.removesuffix("/http") for port in inputs.ports if port.endswith("/http")]
    can_log_in = inputs.start_ssh and not pod.stopped
    return PodOutputs(
        pod_name=pod.name,
        obtained_type=pod.hardware.id,
        requested_type=requested_type,
        status=pod.status,
        hourly_cost=pod.cost,
        urls={port: f"https://{pod.id}-{port}.proxy.runpod.net" for port in http},
        tcp_addresses=pod.tcp_addresses,
        ssh_command=(pod.ssh.direct.command or pod.ssh.proxy.command) if can_log_in else None,
        data_center=pod.data_center_id,
        cuda_version=pod.cuda_version,
        host_vcpus=pod.hardware.vcpu_count,
        host_memory_gb=pod.hardware.memory,
    )
