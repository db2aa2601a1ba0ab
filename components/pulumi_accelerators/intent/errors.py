"""Errors and warnings that name their place in the input, collected so that users see them all at once."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, replace

Place = tuple[str | int, ...]
"""The keys and list indexes that lead to a value in the input."""


@dataclass(frozen=True)
class Problem:
    """An error or a warning about a place such as `("workloads", "chat", "gpu_memory")`."""

    place: Place
    message: str
    source: str | None = None
    """The file and line, when the input came from a file."""

    @property
    def field(self) -> str:
        return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.place).lstrip(
            "."
        )

    def under(self, *parents: str | int) -> "Problem":
        """The same problem, with `parents` put in front of its place."""
        return replace(self, place=(*parents, *self.place))

    def __str__(self) -> str:
        return ": ".join(part for part in (self.source, self.field, self.message) if part)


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
