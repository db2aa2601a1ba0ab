"""Reads a workload's `model` from the arguments of a vLLM container."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise

from pydantic import JsonValue

from pulumi_accelerators.intent.serving import Quantization
from pulumi_accelerators.sizing import server
from pulumi_accelerators.targets.gke.importing.objects import Container, PodSpec

_HUB_ID = re.compile(r"[A-Za-z0-9][\w.-]{0,95}/[\w.-]{1,96}", re.ASCII)
_UNITS = {"": 1, "k": 1000, "K": 1024, "m": 1000**2, "M": 1024**2}
_LONGEST_SCRIPT = 20_000


def server_arguments(spec: PodSpec) -> list[str] | None:
    """What follows `vllm serve` in one of the Pod's containers. None if none runs vLLM."""
    for container in spec.containers:
        for words in _commands(container):
            if (arguments := server.arguments_in(words)) is not None:
                return arguments
    return None


def _commands(container: Container) -> Iterator[Sequence[str]]:
    """The container's command, or each command of its shell script."""
    words = [*container.command, *container.args]
    if not container.command and "vllm" in container.image.lower():
        words = [*server.entry_point(words or ["--"]), *words]
    if not any("vllm" in word for word in words):
        return
    yield words
    for flag, script in pairwise(words):
        if re.fullmatch(r"-[a-z]*c[a-z]*", flag):
            for line in re.split(r"\n|;|&&|\|\||\s[|&>]", script[:_LONGEST_SCRIPT].replace("\\\n", " ")):
                try:
                    yield shlex.split(line, comments=True)
                except ValueError:
                    continue


def served_model(arguments: Sequence[str], gpus: int) -> dict[str, JsonValue]:
    """The fields of `model`. Raises `ValueError`, with the reason, where the arguments do not give them."""
    if server.stated_value("--config", arguments) is not None:
        raise ValueError("its settings are in a file")
    name = server.model_in(arguments) or ""
    if "$" in name:
        raise ValueError("a variable names its model, and no variable's value is copied")
    if not _HUB_ID.fullmatch(name):
        raise ValueError("its arguments name no Hugging Face id")
    if (
        server.gpus_used(arguments) != gpus
        or (server.stated_number("--tensor-parallel-size", arguments) or 1) != gpus
    ):
        raise ValueError("its tensor-parallel size is not its Pod's number of GPUs")

    def value(flag: str, pattern: str) -> re.Match[str] | None:
        stated = server.stated_value(flag, arguments)
        found = stated and re.fullmatch(pattern, stated)
        if stated and not found:
            raise ValueError(f"its {flag} is a variable, or has a value that model cannot state")
        return found or None

    fields: dict[str, JsonValue] = {"name": name}
    if revision := value("--revision", r"[\w./-]{1,200}"):
        fields["revision"] = revision[0]
    if (length := value("--max-model-len", r"([0-9]{1,9}(?:\.[0-9]{1,3})?)([kKmM]?)|auto|-1")) and length[1]:
        fields["context"] = int(float(length[1]) * _UNITS[length[2]])
    # The other methods name a kernel, or a format that the checkpoint states itself.
    method = value("--quantization", r"(?i)fp8|(awq|gptq)\w*|compressed-tensors|mxfp4|modelopt\w*|none")
    if method and (kind := (method[1] or method[0]).lower()) in set(Quantization) - {Quantization.NONE}:
        fields["quantization"] = kind
    if (cache := value("--kv-cache-dtype", r"auto|bfloat16|float16|(fp8)\w*")) and cache[1]:
        fields["kv_cache"] = "fp8"
    if utilization := value("--gpu-memory-utilization", r"0?\.[0-9]{1,6}|1(\.0*)?"):
        fields["memory_utilization"] = float(utilization[0])
    return fields
