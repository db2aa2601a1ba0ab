"""The command `accelerators sandbox -- COMMAND…`."""

from pathlib import Path
from typing import Annotated

import typer

FOLDER = Path(".sandbox")
NOTICE = (
    f"Sandbox: state is kept in {FOLDER}/. Only this package's resources are redirected;"
    " any other provider still reaches its real cloud."
)


def sandbox(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="For example: pulumi up")],
) -> None:
    """Run a command against local stand-ins for the clouds, with no account."""
    import sqlite3

    from pulumi_accelerators.sandbox.command import run

    typer.echo(NOTICE, err=True)
    try:
        status = run(command, FOLDER)
    except sqlite3.Error as error:
        typer.echo(f"error: cannot use the state in {FOLDER}/: {error}. Delete it to start afresh.", err=True)
        status = 2
    except OSError as error:
        if error.filename == command[0]:
            typer.echo(f"error: cannot run {command[0]}: {error.strerror}", err=True)
            status = 127 if isinstance(error, FileNotFoundError) else 126  # A shell's exit codes.
        else:
            typer.echo(f"error: cannot set up {FOLDER}/: {error}", err=True)
            status = 2
    raise typer.Exit(status)
