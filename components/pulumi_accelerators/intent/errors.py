"""Errors and warnings that name their place in the input, collected so that users see them all at once."""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

Place = tuple[str | int, ...]
"""The keys and list indexes that lead to a value in the input."""


_VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")


def variable_position(place: Place) -> int | None:
    """Where the name of an environment variable stands in `place`, or would. None outside of `env`."""
    words = ["container", *(str(part).lower() for part in place)]
    return next((n for n in range(1, len(words)) if words[n - 1 : n + 1] == ["container", "env"]), None)


def _without_secrets(place: Place) -> Place:
    """A slip such as `env: {TOKEN=value}` makes a key of a secret."""
    if (position := variable_position(place)) is not None and position < len(place):
        place = place[: position + bool(_VARIABLE_NAME.fullmatch(str(place[position])))]
    return tuple(re.sub("=.+", "=…", part, flags=re.S) if isinstance(part, str) else part for part in place)


@dataclass(frozen=True)
class Problem:
    """An error or a warning about a place such as `("workloads", "chat", "gpu_memory")`."""

    place: Place
    message: str
    source: str | None = None
    """The file and line, when the input came from a file."""

    @property
    def field(self) -> str:
        parts = _without_secrets(self.place)
        return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts).lstrip(".")

    def under(self, *parents: str | int) -> "Problem":
        """The same problem, with `parents` put in front of its place."""
        return replace(self, place=(*parents, *self.place))

    def __str__(self) -> str:
        return ": ".join(part for part in (self.source, self.field, self.message) if part)

    def __repr__(self) -> str:
        return f"Problem({str(self)!r})"


class IntentError(ValueError):
    """The input is wrong or cannot be met."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def refuse(problems: Iterable[Problem]) -> None:
    """Raises one `IntentError` with all of `problems`, unless there are none."""
    if found := tuple(problems):
        raise IntentError(found)


def choices(word: str, allowed: Iterable[str]) -> str:
    """Text to end an error about the unknown `word`: the nearest spelling, and the allowed values."""
    by_lower = {name.lower(): name for name in allowed}
    near = difflib.get_close_matches(word.lower()[:100], by_lower, n=1)
    listed = list(by_lower.values())
    hint = f"Did you mean {by_lower[near[0]]!r}? " if near else ""
    return f"{hint}Allowed: {', '.join(listed[:40])}{', …' if len(listed) > 40 else ''}"


@contextmanager
def located_by(locate: Callable[[Problem], Problem]) -> Iterator[None]:
    """Adds the file and line to each problem that is raised inside the block."""
    try:
        yield
    except IntentError as error:
        raise IntentError(map(locate, error.problems)) from None
