"""The `accelerators` command. Each command imports what it needs, since start-up is most of its time."""

import io
import os
import sys
from collections.abc import Sequence

import typer

from pulumi_accelerators.cli.output import tell
from pulumi_accelerators.cli.sandbox import sandbox
from pulumi_accelerators.intent.errors import IntentError

BAD_INPUT = 2
BUG = 70

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def _root() -> None:
    """Plan GPUs from what workloads need."""


app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(sandbox)


def main(arguments: Sequence[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(arguments, prog_name="accelerators")
    except IntentError as error:
        tell("error", error.problems)
        sys.exit(BAD_INPUT)
    except OSError as error:
        tell("error", [f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error])
        sys.exit(BAD_INPUT)
    except Exception as error:
        if os.environ.get("ACCELERATORS_DEBUG"):
            raise
        tell("error", [f"this is a bug in accelerators: {error!r}. ACCELERATORS_DEBUG=1 shows where"])
        sys.exit(BUG)
