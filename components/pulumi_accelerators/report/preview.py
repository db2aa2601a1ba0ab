"""Reads what `pulumi preview --json` prints. Its `config` is never read, since it may hold secrets."""

import json
import re
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from pulumi_accelerators.intent.errors import IntentError, Problem
from pulumi_accelerators.intent.model import parse

MAX_BYTES = 256 * 2**20
PACKAGE = "accelerators:"

_MAKE_ONE = "Make one with `pulumi preview --json --show-sames`"
_URN = r"(?s)^urn:pulumi:.*?::.*?::.+?::"
_NO_CHANGE_OF_ITS_OWN = re.compile("refresh|read|discard|diff|output-change|.+-replace(d|ment)?")
"""Any other operation counts as a change, also one that a later CLI brings."""


class _Printed(BaseModel):
    model_config = ConfigDict(frozen=True, alias_generator=to_camel, defer_build=True)


class State(_Printed):
    custom: bool = False
    parent: str = ""
    inputs: dict[str, Any] = {}
    outputs: dict[str, Any] = {}
    retain_on_delete: bool = False


class Step(_Printed):
    op: str
    urn: Annotated[str, Field(pattern=_URN)]
    old_state: State | None = None
    new_state: State | None = None
    diff_reasons: list[str] | None = None
    replace_reasons: list[str] | None = None
    detailed_diff: dict[str, dict[str, Any]] | None = None

    @property
    def types(self) -> list[str]:
        """Those of its ancestors, and then its own."""
        return self.urn.split("::")[2].split("$")

    @property
    def type(self) -> str:
        return self.types[-1]

    @property
    def target(self) -> str:
        """For this package's types."""
        return self.type.removeprefix(PACKAGE).partition(":")[0]

    @property
    def name(self) -> str:
        return name_in(self.urn)

    @property
    def before(self) -> State | None:
        return None if self.op == "create" else self.old_state

    @property
    def after(self) -> State | None:
        return None if self.op == "delete" else self.new_state

    @property
    def state(self) -> State:
        return self.after or self.before or State()


def name_in(urn: str) -> str:
    return urn.split("::", 3)[-1]


def _undecorated(message: object) -> object:
    if not isinstance(message, str):
        return message
    return re.sub(r"^(error|warning): ", "", re.sub(r"<\{%[^%]*%\}>|\x1b\[[0-9;]*m", "", message)).strip()


class Diagnostic(_Printed):
    urn: str = ""
    severity: str = ""
    message: Annotated[str, BeforeValidator(_undecorated)] = ""


class Preview(_Printed):
    steps: list[Step] = []
    diagnostics: list[Diagnostic] = []
    change_summary: dict[str, int] | None = None
    maybe_corrupt: bool = False

    @property
    def stack(self) -> str | None:
        """As `project/stack`."""
        for urn in (item.urn for items in (self.steps, self.diagnostics) for item in items):
            if re.match(_URN, urn):
                stack, project = urn.removeprefix("urn:pulumi:").split("::")[:2]
                return f"{project}/{stack}"
        return None

    @property
    def errors(self) -> list[str]:
        """Why the steps cannot be trusted. A preview that fails still prints those that it got to."""
        found = [diagnostic.message for diagnostic in self.diagnostics if diagnostic.severity == "error"]
        if not found and (self.change_summary is None or self.maybe_corrupt):
            return ["The preview stopped before its summary."]
        return list(dict.fromkeys(found))

    @property
    def hides_unchanged(self) -> bool:
        """Whether `--show-sames` was left out, and that made a difference."""
        return (self.change_summary or {}).get("same", 0) > sum(step.op == "same" for step in self.steps)

    def logical_steps(self) -> list[Step]:
        """One for each resource, however `--refresh` and `--show-replacement-steps` were set.

        They are sorted, because the engine's order differs from run to run.
        """
        replaced = {step.urn for step in self.steps if step.op == "replace"}
        steps = []
        for step in self.steps:
            if step.op == "delete-replaced" and step.urn not in replaced:
                # What an earlier `up` replaced, and failed to delete.
                steps.append(step.model_copy(update={"op": "delete"}))
            elif not _NO_CHANGE_OF_ITS_OWN.fullmatch(step.op):
                steps.append(step)
        return sorted(steps, key=lambda step: step.urn)


def read_preview(path: Path | None) -> Preview:
    """From standard input if there is no path."""

    def refusal(message: str) -> IntentError:
        return IntentError([Problem((), message, str(path or "standard input"))])

    try:
        with path.open("rb") if path else nullcontext(sys.stdin.buffer) as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise refusal(f"cannot be read: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise refusal(f"is over the limit of {MAX_BYTES // 2**20} MiB")
    if not content.strip():
        raise refusal(f"is empty, so the preview failed before it started. {_MAKE_ONE}")
    try:
        data = json.loads(content)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise refusal(f"is cut off, or is not JSON alone: {error.msg} ({where}). {_MAKE_ONE}") from None
    except UnicodeDecodeError as error:
        raise refusal(f"is not UTF-8 or UTF-16 text, at byte {error.start}. Save it as UTF-8") from None
    except (RecursionError, ValueError):
        raise refusal("is nested too deeply, or has too long a number, to be a preview") from None
    if not isinstance(data, dict) or data.keys().isdisjoint(("steps", "diagnostics", "changeSummary")):
        raise refusal(f"is not a preview. {_MAKE_ONE}")
    try:
        return parse(Preview, data)
    except IntentError as error:
        raise refusal(f"is not a preview: {error.problems[0]}. {_MAKE_ONE}") from None
