"""The `accelerators` command.

Each subcommand imports its own modules, because imports take most of a command's running time.
"""

import atexit
import gc
import io
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from pulumi_accelerators import __version__
from pulumi_accelerators.cli.importing import import_objects
from pulumi_accelerators.cli.output import show, tell, write, write_json
from pulumi_accelerators.cli.refresh import refresh
from pulumi_accelerators.cli.sandbox import sandbox
from pulumi_accelerators.intent.errors import IntentError, Problem, choices

GATE_FAILED = 1
BAD_INPUT = 2
BUG = 70

Files = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[FILE]...", help="The intent files. Later ones are merged over earlier ones.", readable=False
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
_INTENT = Path("accelerators.yaml")

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
catalog_app = typer.Typer()


def _one_of(option: str, word: str, allowed: Iterable[str]) -> str:
    if (normalized := word.strip().lower().replace("_", "-")) not in allowed:
        raise IntentError([Problem((option,), f"{word!r} is not known. {choices(word, allowed)}")])
    return normalized


def _dollars(option: str, amount: str | None) -> float | None:
    from pulumi_accelerators.intent.quantities import parse_dollars

    try:
        return None if amount is None else parse_dollars(amount)
    except ValueError as error:
        raise IntentError([Problem((option,), str(error))]) from None


def _version(asked: bool) -> None:
    if asked:
        write(__version__)
        raise typer.Exit


@app.callback()
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Plan GPUs from what workloads need.

    Exits with 0 on success, 1 when a gate fails, and 2 for input that is wrong or cannot be met.
    """
    # Garbage collection during imports takes a fifth of a command's time and frees little, so it is made to
    # run less often.
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    context.call_on_close(lambda: gc.set_threshold(*thresholds))


@app.command()
def plan(
    files: Files = None,
    as_json: Json = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show the options that were weighed.")] = False,
) -> None:
    """Show a fresh plan and its cost. Needs no credentials."""
    from pulumi_accelerators.targets.fresh_plan import plan_intent
    from pulumi_accelerators.targets.intent_file import read_intent

    fresh = plan_intent(read_intent(files or _INTENT))
    explained = None
    if explain:
        from pulumi_accelerators.report.explain import ExplainView

        explained = ExplainView(fresh)
    if as_json:
        from pulumi_accelerators.report.plan_json import plan_json

        write_json(plan_json(fresh) | ({"explain": explained.as_json()} if explained else {}))
        return
    from pulumi_accelerators.report.terminal import PlanView

    show(PlanView(fresh), *([explained] if explained else []))
    tell("warning", fresh.warnings, most=20)


@app.command()
def compare(files: Files = None, as_json: Json = False) -> None:
    """Show each workload's cost on each target."""
    from pulumi_accelerators.report import comparison
    from pulumi_accelerators.targets.intent_file import read_for_every_target

    intent = read_for_every_target(files or _INTENT)
    tell("warning", intent.warnings, most=20)
    compared = comparison.compare(intent)
    if as_json:
        write_json(compared.as_json())
    else:
        show(compared)


@app.command()
def size(files: Files = None, as_json: Json = False) -> None:
    """Show what one replica of each sized workload does on each GPU, and at what cost."""
    from pulumi_accelerators.report.size import SizeView
    from pulumi_accelerators.targets.intent_file import read_for_every_target
    from pulumi_accelerators.targets.size_options import size_options

    intent = read_for_every_target(files or _INTENT)
    tell("warning", intent.warnings, most=20)
    sized = SizeView(size_options(intent))
    if as_json:
        write_json(sized.as_json())
    else:
        show(sized)


@app.command()
def render(
    format: Annotated[
        str,
        typer.Option(
            "--format",
            metavar="F",
            help="manifests, kustomize, kubernetes, terraform, capacity-scheduler, emr or dataproc.",
        ),
    ],
    files: Files = None,
) -> None:
    """Print a fresh plan in another tool's format."""
    from pulumi_accelerators.targets import registry
    from pulumi_accelerators.targets.fresh_plan import plan_intent
    from pulumi_accelerators.targets.intent_file import read_intent

    owners = {known: name for name in registry.NAMES for known in registry.target(name).formats}
    format = _one_of("--format", format, owners)
    intent, owner = read_intent(files or _INTENT), owners[format]
    if owner not in intent.parts:
        missing = Problem((), f"has no {owner} section, which --format {format} is made from")
        raise IntentError([intent.layers.locate(missing)])
    fresh = plan_intent(intent)
    section = next(section for section in fresh.parts if section.target.name == owner)
    with intent.locating(intent.parts[owner]):
        write(section.target.formats[format](section.planned))
    of_section = (intent.locate(intent.parts[owner], warning) for warning in section.warnings)
    tell("warning", [*intent.warnings, *of_section], most=20)


@app.command()
def report(
    preview: Annotated[
        str,
        typer.Argument(metavar="[PREVIEW.json]", help="What `pulumi preview --json --show-sames` printed."),
    ] = "-",
    as_json: Json = False,
    fail_on: Annotated[
        str | None, typer.Option(metavar="disruption", help="Exit with 1 if running work is disrupted.")
    ] = None,
    max_cost_increase: Annotated[
        str | None, typer.Option(metavar="USD", help="Exit with 1 if the monthly cost rises by more.")
    ] = None,
    max_ceiling_increase: Annotated[
        str | None,
        typer.Option(metavar="USD", help="Exit with 1 if the monthly cost at max_replicas rises by more."),
    ] = None,
    stack: Annotated[
        str | None, typer.Option(metavar="NAME", help="For the title and marker, in place of the preview's.")
    ] = None,
) -> None:
    """Turn a preview into a pull-request comment."""
    from pulumi_accelerators.report.comment import comment
    from pulumi_accelerators.report.preview import read_preview
    from pulumi_accelerators.report.review import Review, review

    on_disruption = fail_on is not None and bool(_one_of("--fail-on", fail_on, ["disruption"]))
    allowances = (
        _dollars("--max-cost-increase", max_cost_increase),
        _dollars("--max-ceiling-increase", max_ceiling_increase),
    )
    if preview == "-" and sys.stdin.isatty():
        raise IntentError(
            [Problem((), "name a preview's file, or pipe in `pulumi preview --json --show-sames`")]
        )
    try:
        reviewed = review(read_preview(None if preview == "-" else Path(preview)), stack)
    except IntentError as error:
        # A comment is printed even for an unreadable preview. Otherwise the pull request would keep showing
        # the comment of an earlier commit.
        reviewed = Review(stack, errors=list(map(str, error.problems)))
    failed = reviewed.failed_gates(on_disruption, *allowances)
    if as_json:
        write_json(reviewed.as_json(failed))
    else:
        write(comment(reviewed, failed))
    tell("error", (line for error in reviewed.errors for line in error.splitlines()))
    tell("failed", failed)
    raise typer.Exit(BAD_INPUT if reviewed.errors else GATE_FAILED if failed else 0)


app.command("import")(import_objects)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(sandbox)


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The project's folder.")] = Path(),
    target: Annotated[str, typer.Option(metavar="T", help="gke, sagemaker, yarn or runpod.")] = "gke",
) -> None:
    """Write a new project. Overwrites nothing."""
    from pulumi_accelerators.cli.scaffold import scaffold
    from pulumi_accelerators.report.text import printable
    from pulumi_accelerators.targets import registry

    for message in scaffold(folder, _one_of("--target", target, registry.NAMES)):
        write("\n".join(map(printable, message.split("\n"))) + "\n")


@app.command()
def schema() -> None:
    """Print the intent file's JSON Schema."""
    from pulumi_accelerators.cli.schema import intent_schema

    write_json(intent_schema())


@catalog_app.callback(invoke_without_command=True)
def catalog(
    context: typer.Context,
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this one: gpus, gke, sagemaker or runpod.")
    ] = None,
    own: Annotated[
        Path | None, typer.Option("--catalog", metavar="FILE", help="Your own catalog file.", readable=False)
    ] = None,
    as_json: Json = False,
) -> None:
    """List the GPUs, machines and prices that are known."""
    if context.invoked_subcommand:
        return
    from pulumi_accelerators.catalog.catalog import Catalog, read_own_rows, tables
    from pulumi_accelerators.report.hardware import CatalogView

    merged, entries = Catalog(read_own_rows(own) if own else {}), tables()
    names = (
        [_one_of("--table", table, entries)] if table else sorted(entries, key=lambda name: name != "gpus")
    )
    rows = {name: merged.table(entries[name]) for name in names}
    if as_json:
        write_json(
            {name: {key: row.model_dump(mode="json") for key, row in rows[name].items()} for name in names}
        )
    else:
        show(CatalogView(rows))


catalog_app.command()(refresh)
app.add_typer(catalog_app, name="catalog")


def main(arguments: Sequence[str] | None = None) -> None:
    # Python's last garbage collection is a tenth of a short command's time, and frees nothing that matters.
    atexit.register(gc.freeze)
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
