"""The command `accelerators catalog refresh runpod`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from pulumi_accelerators.intent.errors import IntentError, Problem


def refresh(
    target: Annotated[str, typer.Argument(metavar="runpod", help="The one target with a catalogue to ask.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FILE", help="Your catalog file. Its other rows are kept."),
    ] = Path("catalog.yaml"),
) -> None:
    """Write RunPod's current types and prices into your catalog file. Needs RUNPOD_API_KEY."""
    from pulumi_accelerators.provider.errors import CloudError
    from pulumi_accelerators.targets.runpod.cloud.refresh import refresh as refresh_runpod

    if target.strip().lower() != "runpod":
        raise IntentError([Problem((), f"{target!r} cannot be refreshed. Allowed: runpod")])
    try:
        count = refresh_runpod(output, os.environ.get("ACCELERATORS_SANDBOX") or None)
    except (CloudError, OSError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise IntentError([Problem((), f"was not written: {reason}", str(output))]) from None
    typer.echo(f"Wrote {count} RunPod types to {output}. Name the file as `catalog` to plan with it.")
