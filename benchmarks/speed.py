"""Time and memory of whole commands, each against another command of the same run."""

import compileall
import json
import shlex
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import pulumi_accelerators
from benchmarks.clusters import cluster
from benchmarks.fleets import MIXES, SECTIONS, fleet, reserved_fleet, sized_fleet
from benchmarks.table import Row, verdict
from benchmarks.timing import Command, Usage, in_turns, run
from pulumi_accelerators.planner.planner import make_plan
from pulumi_accelerators.sandbox import Sandbox
from pulumi_accelerators.targets.gke.exports.yaml_text import to_yaml
from tests.support.planning import request_for
from tests.support.previews import IMAGE, PROGRAM
from tests.support.stack import SCRIPTS, Stack

HEADER = ("Figure", "Measured", "Target", "Verdict")

_HARD_PLANS = (
    ("sagemaker", 20, 10, 2, 0.005),
    ("sagemaker", 100, 10, 5, 0.01),
    ("sagemaker", 1_000, 3, 2, 0.005),
    ("gke", 1_000, 3, 2, 0.005),
)
"""A target, a number of workloads and of seeds, and the targets for the time and for the gap to the bound."""
_PLAIN = {
    "node pools": "NodePool(f'r{n}', cluster='projects/acme/locations/us-central1-a/clusters/prod', "
    "zones=['us-central1-a'], machine_type='e2-standard-2')",
    "pods": "Pod(f'r{n}', image='app:1', gpu_type='NVIDIA L40S')",
}


class Bench:
    def __init__(self, folder: Path, sandbox: Sandbox) -> None:
        self._folder, self._sandbox = folder, sandbox
        self._empty = self._pulumi(self._stack(""), "preview")

    def rows(self) -> Iterator[Row]:
        for figure in (
            self.plans,
            self.hard_plans,
            self.reservations,
            self.sized,
            self.queues,
            self.report,
            self.imports,
            self.previews,
            self.state,
            self.side_by_side,
        ):
            yield from figure()

    def plans(self) -> Iterator[Row]:
        for target in SECTIONS:
            for mix in MIXES:
                plans = [
                    self._accelerators(_intent(target, fleet(target, size, mix)), "plan")
                    for size in (20, 1_000, 10_000)
                ]
                empty, small, medium, large = in_turns(self._empty, *plans, rounds=3)
                name = f"`plan`, {target}, {mix}"
                most = 2 if (target, mix) == ("sagemaker", "different") else 1
                yield _against(f"{name}: 20 workloads, against an empty preview", small, empty, most, 200)
                yield _against(f"{name}: 1,000, against an empty preview", medium, empty, 2, 500)
                yield _growth(f"{name}: 10,000, against 1,000", large, medium)

    def hard_plans(self) -> Iterator[Row]:
        for target, size, seeds, most, widest in _HARD_PLANS:
            fleets = [fleet(target, size, "different", seed) for seed in range(1, seeds + 1)]
            plans = (self._accelerators(_intent(target, each), "plan") for each in fleets)
            empty, *usages = in_turns(self._empty, *plans, rounds=3)
            outcomes = (make_plan(request_for(target, each)) for each in fleets)
            gap = max(each.plan.hourly_cost / each.lower_bound - 1 for each in outcomes)
            slowest = max(usages, key=lambda usage: usage.seconds)
            name = f"`plan`, {target}, different: {size:,}, worst of {seeds} seeds, against an empty preview"
            name, measured, target_words, _ = _against(name, slowest, empty, most)
            met = slowest.seconds <= most * empty.seconds and gap <= widest
            yield name, f"{measured}, {gap:.2%} over the bound", f"{target_words}, {widest:.1%}", verdict(met)

    def reservations(self) -> Iterator[Row]:
        for target in SECTIONS:
            fleets = (reserved_fleet(target, size) for size in (500, 5_000))
            intents = (_intent(target, workloads, reservations=each) for workloads, each in fleets)
            plans = [self._accelerators(intent, "plan") for intent in intents]
            empty, small, large = in_turns(self._empty, *plans, rounds=3)
            name = f"`plan`, {target}, a reservation for each workload"
            yield _against(f"{name}: 500, against an empty preview", small, empty, 2)
            yield _growth(f"{name}: 5,000, against 500", large, small)

    def sized(self) -> Iterator[Row]:
        for target in SECTIONS:
            plan = self._accelerators(_intent(target, sized_fleet(100)), "plan")
            name = f"`plan`, {target}: 100 workloads with a model and a load, against an empty preview"
            yield _against(name, *in_turns(plan, self._empty, rounds=3), 2)

    def queues(self) -> Iterator[Row]:
        workloads = {
            f"w{n}": {"replicas": 1 + n % 3, "max_replicas": 8, "queue": f"d{n % 10}.t{n % 100}.q{n}"}
            for n in range(1_000)
        }
        yarn = {"hadoop_version": "3.4.2", "cluster": {"gpus": 4_000, "cpus": 64_000, "memory": "256TiB"}}
        render = self._accelerators(
            {"workloads": workloads, "yarn": yarn}, "render", "--format", "capacity-scheduler"
        )
        yield _against("`render`: 1,000 queues, against an empty preview", *in_turns(render, self._empty), 1)

    def report(self) -> Iterator[Row]:
        pods = {f"w{n}": {"replicas": 10, "container": {"image": IMAGE}} for n in range(100)}
        stack = self._stack(PROGRAM, {"workloads": pods, "runpod": {}})
        preview = stack.preview("--show-sames")
        assert len(preview["steps"]) >= 1_000
        report = self._accelerators(preview, "report")
        yield _against(
            "`report`: 1,000 resources, against an empty preview", *in_turns(report, self._empty), 1
        )

    def imports(self) -> Iterator[Row]:
        for content, only_deployments in (("a whole cluster", False), ("only Deployments", True)):
            for form in ("YAML", "JSON"):
                dumps = (cluster(size, only_deployments=only_deployments) for size in (1_000, 10_000))
                texts = (to_yaml([each]) if form == "YAML" else json.dumps(each, indent=4) for each in dumps)
                commands = [self._on_text(text, "import") for text in texts]
                empty, small, large = in_turns(self._empty, *commands, rounds=3)
                name = f"`import`, {content} as {form}"
                yield _against(f"{name}: 10,000 objects, against an empty preview", large, empty, 5)
                yield _growth(f"{name}: 10,000, against 1,000", large, small)

    def previews(self) -> Iterator[Row]:
        for target in SECTIONS:
            ours = self._stack(PROGRAM, _intent(target, fleet(target, 100, "common")))
            ours.up()
            count = len(ours.resources()) - 2
            idle = self._idle_stack(count)
            previews = (self._pulumi(each, "preview", "--expect-no-changes") for each in (ours, idle))
            name = f"No-change preview, {target}: 100 workloads, against {count} resources that do nothing"
            yield _against(name, *in_turns(*previews, rounds=9), 1.4)

    def state(self) -> Iterator[Row]:
        for mix in MIXES:
            with Sandbox(polls=1) as sandbox:
                stack = Stack(self._place(), sandbox)
                stack.program(PROGRAM)
                stack.write("accelerators.yaml", json.dumps(_intent("gke", fleet("gke", 1_000, mix))))
                stack.up()
                megabytes = len(stack.pulumi("stack", "export").encode()) / 1e6
            name = f"`pulumi stack export`, gke, {mix}: 1,000 workloads"
            yield name, f"{megabytes:.2f} MB", "2 MB", verdict(megabytes <= 2)

    def side_by_side(self) -> Iterator[Row]:
        def up(call: str, count: int) -> Usage:
            with Sandbox(polls=1, seconds=2) as sandbox:
                stack = Stack(self._place(), sandbox)
                stack.program(f"from pulumi_accelerators import *\nfor n in range({count}): {call}")
                # Later CLIs run only a few resources for each core at once, unless told otherwise.
                return run(self._pulumi(stack, "up", "--yes", "--skip-preview", "--parallel", "64"))

        for name, call in _PLAIN.items():
            yield _against(
                f"`up`: 50 {name} whose operations take 2 s, against one", up(call, 50), up(call, 1), 3
            )

    def _place(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._folder))

    def _stack(self, program: str, intent: object = None) -> Stack:
        stack = Stack(self._place(), self._sandbox)
        stack.program(program)
        stack.write("accelerators.yaml", json.dumps(intent))
        return stack

    def _idle_stack(self, count: int) -> Stack:
        """With its provider and the stack itself, it has `count` + 2 resources."""
        stack = self._stack(
            f"for n in range({count}): pulumi.CustomResource('idle:index:Idle', f'r{{n}}', {{'n': n}})"
        )
        words = shlex.join([sys.executable, str(Path(__file__).with_name("idle_provider.py"))])
        stack.write("pulumi-resource-idle", f'#!/bin/sh\nexec {words} "$@"\n')
        (stack.folder / "pulumi-resource-idle").chmod(0o755)
        plugins = {"providers": [{"name": "idle", "path": "."}]}
        stack.write("Pulumi.yaml", json.dumps({"name": "project", "runtime": "python", "plugins": plugins}))
        stack.up()
        return stack

    def _pulumi(self, stack: Stack, *words: str) -> Command:
        return Command([stack.cli, "--non-interactive", *words], stack.folder, stack.env)

    def _accelerators(self, content: object, *words: str) -> Command:
        return self._on_text(json.dumps(content, indent=1), *words)

    def _on_text(self, text: str, *words: str) -> Command:
        path = self._place() / "input"
        path.write_text(text)
        return Command([SCRIPTS / "accelerators", *words, path])


def _intent(
    target: str, workloads: Mapping[str, Mapping[str, object]], **arguments: object
) -> Mapping[str, object]:
    container = {"container": {"image": IMAGE}} if target == "sagemaker" else {}
    return {
        "workloads": {name: {**w, **container} for name, w in workloads.items()},
        target: {**SECTIONS[target], **arguments},
    }


def _against(name: str, ours: Usage, other: Usage, most: float, mebibytes: int | None = None) -> Row:
    ratio = ours.seconds / other.seconds
    measured, target = f"{ratio:.2f}x ({ours.seconds:.2f} s to {other.seconds:.2f} s)", f"{most}x"
    if mebibytes:
        measured, target = f"{measured}, {ours.mebibytes:.0f} MiB", f"{target}, {mebibytes} MiB"
    return name, measured, target, verdict(ratio <= most and ours.mebibytes < (mebibytes or float("inf")))


def _growth(name: str, large: Usage, small: Usage) -> Row:
    ratios = large.seconds / small.seconds, large.mebibytes / small.mebibytes
    return (
        name,
        "{:.1f}x the time, {:.1f}x the memory".format(*ratios),
        "12x each",
        verdict(max(ratios) <= 12),
    )


def rows() -> Iterator[Row]:
    # As pip does on install. An editable checkout may have no bytecode, and Pulumi's SDK has its own.
    compileall.compile_dir(Path(pulumi_accelerators.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as folder, Sandbox(polls=1) as sandbox:
        yield from Bench(Path(folder), sandbox).rows()
