"""A workload's container in a manifest: its command, variables, ports and probes."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.intent.workload import Container
from pulumi_accelerators.plan.sizing import Serving
from pulumi_accelerators.targets.gke.exports.gpu_direct import Json

NAME = "main"

_PORT = re.compile(r"([0-9]{1,5})(?:\s*/\s*(https?|grpc|tcp|udp|sctp))?", re.IGNORECASE)
_VARIABLE = re.compile(r"(?!\.\.|\.$)[-._a-zA-Z][-._a-zA-Z0-9]{0,252}")
"""A name that is allowed both for a variable and for a key of a Secret."""
_VLLM_PORT = 8000
_PROBE_SECONDS = 10
_SLOWEST_DOWNLOAD = 20_000_000
"""Bytes a second. A start that is slower than this, plus ten minutes, counts as hung."""


@dataclass(frozen=True)
class Port:
    number: int
    protocol: str = "TCP"

    @property
    def name(self) -> str:
        return f"{self.protocol.lower()}-{self.number}"


def _port(text: str) -> Port | None:
    found = _PORT.fullmatch(text.strip())
    if not (found and 0 < int(found[1]) < 2**16):
        return None
    protocol = (found[2] or "").upper()
    return Port(int(found[1]), protocol if protocol in ("UDP", "SCTP") else "TCP")


def problems(container: Container) -> Iterator[Problem]:
    """What a manifest leaves out. Values that are not known yet are passed over."""
    for text in container.ports if isinstance(container.ports, tuple) else ():
        if isinstance(text, str) and not _port(text):
            message = (
                f"{text[:80]!r} is not a port, so manifests leave it out. Write one such as 8000 or 53/udp"
            )
            yield Problem(("container", "ports"), message)
    if isinstance(container.env, dict) and not all(map(_VARIABLE.fullmatch, container.env)):
        message = "manifests leave out a variable unless its name is of letters, digits, '_', '-' and '.'"
        yield Problem(("container", "env"), message)


def variables_of(container: Container) -> dict[str, str]:
    stated: Any = container.env or {}
    return {name: value for name, value in sorted(stated.items()) if _VARIABLE.fullmatch(name)}


def words_of(container: Container) -> list[str]:
    stated: Any = container.command or ()
    return list(stated)


def ports_of(container: Container, serving: Serving | None) -> list[Port]:
    """A model's server comes first."""
    stated: Any = container.ports or ()
    ports = [port for text in stated if (port := _port(text))]
    if serving:
        from pulumi_accelerators.sizing import server

        words = words_of(container)
        own = server.stated_number("--port", words)
        # A command that is not plain vLLM may set the port where it cannot be read.
        if own or server.takes_arguments(words) or not ports:
            ports.insert(0, _port(str(own)) or Port(_VLLM_PORT))
    return list(dict.fromkeys(ports))


def command(container: Container, serving: Serving | None, script: str | None) -> Json:
    """The container's `command` or `args`. A shell sources `script` first, if the program is known."""
    words = words_of(container)
    entry_point: Sequence[str] | None = None if words[:1] == [] or words[0].startswith("-") else []
    if words and (serving or "vllm" in str(container.image).lower()):
        from pulumi_accelerators.sizing import server

        entry_point = server.entry_point(words)
    # Kubernetes would replace `$(NAME)` with a variable, and `$$` with `$`.
    words = [re.sub(r"\$(?=[$(])", "$$", word) for word in words]
    if script and entry_point is not None:
        line = f'source {shlex.quote(script)} && exec "$@"'
        return {"command": ["/bin/bash", "-c", line, NAME], "args": [*entry_point, *words]}
    if entry_point == []:
        return {"command": words}
    # The image's own entry point takes the model and the flags, with no `serve` before them.
    return {"args": words[1:] if words[0] == "serve" else words} if words else {}


def environment(plain: Mapping[str, str | Json], secret: str, of_user: Mapping[str, str]) -> list[Json]:
    """The user's variables win, and come from the Secret. A mapping in `plain` is a `valueFrom`."""
    from_secret = {name: {"secretKeyRef": {"name": secret, "key": name}} for name in of_user}
    return [
        {"name": name, "value" if isinstance(source, str) else "valueFrom": source}
        for name, source in {**plain, **from_secret}.items()
    ]


def start_seconds(serving: Serving) -> int:
    return 600 + serving.checkpoint_bytes // _SLOWEST_DOWNLOAD


def probes(ports: Sequence[Port], serving: Serving | None) -> Json:
    """Nothing is known of other servers than vLLM, so they are ready once their first port is open."""
    port = next((each.number for each in ports if each.protocol == "TCP"), None)
    if serving is None:
        return {"readinessProbe": {"tcpSocket": {"port": port}}} if port else {}

    def probe(failures: int) -> Json:
        timing = {"periodSeconds": _PROBE_SECONDS, "timeoutSeconds": 5, "failureThreshold": failures}
        return {"httpGet": {"path": "/health", "port": port or _VLLM_PORT}, **timing}

    return {
        "startupProbe": probe(-(-start_seconds(serving) // _PROBE_SECONDS)),
        "readinessProbe": probe(3),
        "livenessProbe": probe(6),
    }
