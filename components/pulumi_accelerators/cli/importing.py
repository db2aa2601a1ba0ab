"""`accelerators import`, and the text that it writes."""

import gc
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pulumi_accelerators.cli.output import tell, write
from pulumi_accelerators.intent.errors import IntentError, Problem
from pulumi_accelerators.report.text import clipped, dollars, hourly, per_month, printable

if TYPE_CHECKING:
    from pulumi_accelerators.targets.gke.importing.cluster_import import ClusterImport
    from pulumi_accelerators.targets.gke.importing.documents import Stream

_STANDARD_INPUT = "-"
_PLAIN = re.compile(
    r"(?!(y|n|yes|no|on|off|true|false|null)$)([a-z]|[0-9.]+(?![e_xob])[a-z%])[\w./%-]*",
    re.IGNORECASE | re.ASCII,
)
"""Text that every YAML reader takes for text without quotes."""


def import_objects(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help="Kubernetes objects as YAML or JSON. - is standard input."),
    ] = None,
    metrics: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="A Prometheus reply of DCGM's gauges.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ID", help="projects/P/locations/L/clusters/NAME.")
    ] = None,
) -> None:
    """Write an intent file for the GPU workloads of a cluster, and show the saving."""
    from pulumi_accelerators.targets.gke.fields import cluster_path
    from pulumi_accelerators.targets.gke.importing.cluster_import import ClusterImport

    try:
        cluster = cluster and cluster_path(cluster.strip())
    except ValueError as error:
        raise IntentError([Problem(("--cluster",), str(error))]) from None
    # Nearly all that is built here is in use until the end, so looking for garbage only takes time.
    gc.set_threshold(0)
    streams = [_read(name) for name in files or [_STANDARD_INPUT]]
    found = ClusterImport(streams, [_read(name) for name in metrics or ()], cluster)
    write("\n".join(_intent_lines(found)))
    tell("warning", [*found.warnings, *found.omissions])
    write("\n".join(map(printable, _summary(found))), sys.stderr)


def _read(name: str) -> "Stream":
    from pulumi_accelerators.targets.gke.importing.documents import read_stream

    if name != _STANDARD_INPUT:
        with Path(name).open("rb") as file:
            return read_stream(name, file)
    if sys.stdin.isatty():
        raise IntentError([Problem((), "name a file, or pipe in `kubectl get ... -o yaml`")])
    return read_stream("standard input", sys.stdin.buffer)


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    return value if isinstance(value, str) and _PLAIN.fullmatch(value) else json.dumps(value)


def _comment(text: str, indent: str = "") -> str:
    return f"{indent}# {clipped(printable(text), 500)}"


def _intent_lines(found: "ClusterImport") -> Iterator[str]:
    from pulumi_accelerators.plan.describe import some

    yield "# Written by `accelerators import`. `accelerators plan` shows what it would buy."
    if any(each.is_unmeasured for each in found.workloads.values()):
        yield "# A GPU is kept as it is until --metrics, or gpu_memory in place of gpus, says what is needed."
    yield from (_comment(each.message) for each in found.omissions)
    yield "workloads:" if found.workloads else "workloads: {}"
    for name, each in found.workloads.items():
        unknown = ["Nothing says which GPU it has, so state accelerators."] if each.has_unknown_gpu else []
        yield _comment(" ".join([f"{each.candidate.title}.", *each.notes, *unknown]), "  ")
        yield f"  {_flow(name)}: {_flow(each.fields)}"
    yield "\ngke:"
    if "cluster" not in found.section:
        yield "  # To deploy, add cluster: projects/PROJECT/locations/LOCATION/clusters/NAME"
    yield from (f"  {key}: {_flow(value)}" for key, value in found.section.items())
    if per_workload := found.per_workload:
        yield "  per_workload:"
        yield from (f"    {_flow(name)}: {_flow(own)}" for name, own in per_workload.items())
    if safe := [each for each in found.adoptions if each.is_safe]:
        yield "  # These pools lose no node. Nodes do not show autoscaling bounds, so read the preview too."
        yield "  adopt:"
        yield from (
            f"    {_flow(each.pool)}: {_flow(list(each.workloads))}  # {each.remark}" for each in safe
        )
    for pool in (each for each in found.adoptions if not each.is_safe):
        residents = f" ({some(pool.workloads)})" if pool.workloads else ""
        yield _comment(f"The pool {pool.pool}{residents} is not adopted: {pool.remark}.", "  ")


def _summary(found: "ClusterImport") -> Iterator[str]:
    from pulumi_accelerators.plan.describe import counted, some

    def cost(usd: float | None) -> str:
        return "unknown" if usd is None else f"{hourly(usd)}, {dollars(per_month(usd))} a month"

    workloads, costs = found.workloads, found.costs
    omitted = f", and left out {len(found.omissions):,}" if found.omissions else ""
    yield f"Imported {counted(len(workloads), 'workload')}{omitted}."
    if costs.nodes:
        yield f"Today:   {cost(costs.today)}, for {counted(costs.nodes, 'GPU node')} at list prices"
    yield f"Planned: {cost(costs.planned)}, for as many replicas as run today"
    if costs.today and costs.planned is not None:
        saving = costs.today - costs.planned
        yield f"Saving:  {cost(saving)} ({saving / costs.today:.0%})" if saving > 0.005 else "Saving:  none"
        if saving > 0.005:
            yield "It holds only if the input has all that runs on these nodes" + (
                ", and what is left out needs no GPU." if found.omissions else "."
            )
    elif not costs.nodes:
        yield "For today's cost and the saving, add `kubectl get nodes -o yaml` to the input."
    if names := [name for name, each in workloads.items() if each.has_unknown_gpu]:
        yield f"The GPU of {some(names)} is not known, so any will do. Nodes and Pods would settle it."
    if names := [name for name, each in workloads.items() if each.is_unmeasured]:
        yield f"The GPU use of {some(names)} is not known. --metrics or gpu_memory would settle it."
    if names := [name for name, each in workloads.items() if "model" in each.fields]:
        yield f"The model of {some(names)} was not read. `accelerators plan` reads it from Hugging Face."
