"""Standard output and standard error, whatever they are connected to."""

import json
import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, TextIO

from pulumi_accelerators.report.text import printable

if TYPE_CHECKING:
    from rich.console import RenderableType

_PIPED_WIDTH = 110


def write(text: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    try:
        stream.write(text if text.endswith("\n") else f"{text}\n")
        stream.flush()
    except OSError as error:
        # Python flushes again as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        # A reader that has seen enough, such as `head`, changes neither the result nor a gate's verdict.
        if not isinstance(error, BrokenPipeError):
            raise


def write_json(value: object) -> None:
    write(json.dumps(value, indent=2))


def tell(kind: str, messages: Iterable[object], most: int = 200) -> None:
    """Writes problems or warnings to standard error, one a line."""
    lines = [f"{kind}: {printable(str(message))}" for message in messages]
    if len(lines) > most:
        lines[most:] = [f"{kind}: … and {len(lines) - most:,} more"]
    if lines:
        write("\n".join(lines), sys.stderr)


def show(*views: "RenderableType") -> None:
    from rich.console import Console

    width = None if sys.stdout.isatty() or "COLUMNS" in os.environ else _PIPED_WIDTH
    console = Console(width=width, markup=False, emoji=False, highlight=False)
    with console.capture() as capture:
        for view in views:
            console.print(view)
    write("\n".join(line.rstrip() for line in capture.get().splitlines()))
