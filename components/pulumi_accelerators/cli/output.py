"""Writes to standard output and standard error, whether they are terminals, files or closed pipes."""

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
        # Python flushes the stream again at exit, which would print the same error a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        # A reader that closes the pipe early, such as `head`, must not change the exit status, on which a CI
        # gate may depend.
        if not isinstance(error, BrokenPipeError):
            raise


def write_json(value: object) -> None:
    write(json.dumps(value, indent=2))


def tell(kind: str, messages: Iterable[object], most: int = 200) -> None:
    """Writes up to `most` messages to standard error, one on each line, with `kind` as their prefix."""
    lines = [f"{kind}: {printable(str(message))}" for message in messages]
    if len(lines) > most:
        lines[most:] = [f"{kind}: … and {len(lines) - most:,} more"]
    if lines:
        write("\n".join(lines), sys.stderr)


def show(*views: "RenderableType") -> None:
    """Renders Rich views to standard output, at a fixed width if it is not a terminal."""
    from rich.console import Console

    width = None if sys.stdout.isatty() or "COLUMNS" in os.environ else _PIPED_WIDTH
    console = Console(width=width, markup=False, emoji=False, highlight=False)
    with console.capture() as capture:
        for view in views:
            console.print(view)
    write("\n".join(line.rstrip() for line in capture.get().splitlines()))
