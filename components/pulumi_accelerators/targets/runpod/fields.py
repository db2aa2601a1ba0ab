"""RunPod's values as people type them, shared by the component's arguments and the resource's inputs."""

import math
import re
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from pulumi_accelerators.intent.model import Keyword, Many, Text
from pulumi_accelerators.intent.quantities import GB
from pulumi_accelerators.intent.workload import Word


class Cloud(Keyword):
    """RunPod's own data centres, or hosts that others run."""

    SECURE = "secure"
    COMMUNITY = "community"


def whole_gb(size: float) -> int:
    return math.ceil(size / GB)


def version_key(version: str | None) -> tuple[int, ...]:
    """Orders CUDA versions, with 12.11 above 12.2 and None below all."""
    return tuple(int(part) for part in (version or "0").split(".") if part.isdecimal())


def _quoted(text: str) -> str:
    """Quotes a value whole or not at all, since a secret that is cut short cannot be scrubbed."""
    return repr(text) if len(text) <= 40 else "this"


def _port(text: str) -> str:
    match = re.fullmatch(r"\s*([0-9]{1,5})\s*(?:/\s*(http|tcp)\s*)?", text.lower())
    number, protocol = (int(match[1]), match[2] or "http") if match else (0, "")
    # From 70000 up, a TCP port asks RunPod for the same number inside and outside.
    if not (0 < number < 65_536 or (number >= 70_000 and protocol == "tcp")):
        raise ValueError(
            f"{_quoted(text)} is not a port. Write 1 to 65535 and /http or /tcp, as in 8000/http or 22/tcp"
        )
    return f"{number}/{protocol}"


def _cuda(text: str) -> str:
    if not re.fullmatch(r"[0-9]{1,3}\.[0-9]{1,3}", text.strip()):
        raise ValueError(f"{_quoted(text)} is not a CUDA version. Write major.minor, as in 12.0 or 12.8")
    return text.strip()


def _absolute(path: str) -> str:
    if not path.startswith("/"):
        raise ValueError(f"{path!r} is not an absolute path. Write /{path}")
    return path


def _as_set(items: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted(set(items)))


Ports = Annotated[Many[Annotated[Text, AfterValidator(_port)]], AfterValidator(_as_set)]
CudaVersion = Annotated[Text, AfterValidator(_cuda)]
CudaVersions = Annotated[Many[CudaVersion], AfterValidator(_as_set)]
DataCenters = Annotated[Many[Annotated[Word, AfterValidator(str.upper)]], AfterValidator(_as_set)]
MountPath = Annotated[Word, AfterValidator(_absolute)]
Image = Annotated[str, StringConstraints(strip_whitespace=True), Field(min_length=1)]
