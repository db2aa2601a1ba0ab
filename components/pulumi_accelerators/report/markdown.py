"""GitHub's Markdown, with users' text kept as text and every list held to a length."""

import re
from collections.abc import Iterable, Sequence

from pulumi_accelerators.report.text import clipped, printable

_LONGEST_CODE = 200
_LONGEST_PROSE = 600
# Escapes do not stop GitHub from acting on @names, #numbers, :emoji: and addresses. A code span does.
_WORD = re.compile(r"""(\(?)(.*?)([):;,.]*)""")
_HARMLESS = re.compile(
    r"(?!www\.|gh-\d|[0-9a-f]{7,40}$)[a-z0-9'%.,+-]*|\$[0-9.,]+|\d+/\d+|[→…]", re.IGNORECASE
)


def code(text: str) -> str:
    text = clipped(printable(text), _LONGEST_CODE) or " "
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    pad = " " if "`" in text else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def prose(text: str) -> str:
    """A sentence that may quote users. Not for the start of a line, where plain signs have meaning too."""

    def kept(word: str) -> str:
        opening, core, closing = _WORD.fullmatch(word).groups()  # type: ignore[union-attr]
        return word if _HARMLESS.fullmatch(core) else f"{opening}{code(core)}{closing}"

    return " ".join(map(kept, printable(clipped(" ".join(text.split()), _LONGEST_PROSE)).split(" ")))


def codes(names: Sequence[str], most: int) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(code, names[:most])) + rest


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def within(lines: Iterable[str], room: int) -> list[str]:
    """The first lines that fit `room` characters."""
    kept = []
    for line in lines:
        if (room := room - len(line) - 1) < 0:
            break
        kept.append(line)
    return kept


def listing(lines: Sequence[str], room: int, head: Sequence[str] = ()) -> str:
    """Whole lines within about `room` characters, and a count of those that were left out."""
    kept = within(lines, room - sum(map(len, head)))
    rest = ["", f"… and {len(lines) - len(kept):,} more."] if len(kept) < len(lines) else []
    return "\n".join([*(head if kept else ()), *kept, *rest])


def table(columns: Sequence[str], rows: Sequence[Sequence[str]], room: int) -> str:
    return listing([row(*cells) for cells in rows], room, [row(*columns), "|---" * len(columns) + "|"])


def block(lines: Iterable[str], room: int, language: str = "text") -> str:
    """A fenced block. Each line gets a first character from the caller, and the fence outruns any inside."""
    every = [clipped(printable(line), 300) for line in lines]
    kept = within(every, room)
    if len(kept) < len(every):
        kept.append(f"… and {len(every) - len(kept):,} more lines")
    fence = "`" * max([3, *(len(run) + 1 for line in kept for run in re.findall("`+", line))])
    return "\n".join([fence + language, *kept, fence])


def collapsed(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"
