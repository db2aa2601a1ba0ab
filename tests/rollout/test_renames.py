"""`renamed_from`, with the tests' engine and the sandbox."""

import json

import pytest

from pulumi_accelerators import Fleet, IntentError, testing
from pulumi_accelerators.planner.renames import likely_renames
from pulumi_accelerators.targets.fresh_plan import plan_intent
from pulumi_accelerators.targets.intent_file import read_intent
from tests.support.engine import InProcessStack
from tests.support.previews import GKE, IMAGE, SAGEMAKER
from tests.support.programs import ROOT

pytestmark = pytest.mark.slow

APP = {"container": {"image": IMAGE}}
MODEL = {"model": str(ROOT / "examples/models/qwen2.5-7b-instruct"), "load": 5}
SPLIT = {"split": True, "load": 1000, "throughput": {"a100-80gb": 900, "l4": 110}}
CASES = {
    "gke": (APP | {"replicas": 3, "max_replicas": 9, "gpu_memory": "4GB"}, GKE | {"stable_selectors": True}),
    "gke-own-pool": (MODEL, GKE | {"max_fallbacks": 1, "per_workload": {"NAME": {"own_pool": True}}}),
    "gke-split": (APP | SPLIT, GKE | {"stable_selectors": True}),
    "sagemaker": (
        APP | {"replicas": 3, "max_replicas": 5, "gpu_memory": "9GB"},
        SAGEMAKER | {"max_fallbacks": 2},
    ),
    "runpod": (APP | {"replicas": 2}, {}),
    "runpod-split": (APP | SPLIT | {"throughput": {"a100-80gb": 900, "rtx-4090": 110}}, {}),
}
PROGRAM = """
    from pulumi_accelerators import Fleet

    fleet = Fleet.from_file("ml", {path!r})
    pulumi.export("outputs", fleet.outputs)
"""


class Renamed:
    """A stack with the workload under test, and a neighbour whose name sorts between its names."""

    def __init__(self, sandbox, folder, case):
        self.stack, self.sandbox, self.target = InProcessStack(folder, sandbox), sandbox, case.split("-")[0]
        self.workload, self.section = CASES[case]
        self.stack.program(PROGRAM.format(path=str(folder / "a.json")))

    def up(self, name, others=(), **fields):
        """Gives the update's output, and the requests that changed something in the cloud."""
        section = json.loads(json.dumps(self.section).replace("NAME", name))
        neighbour = APP | {"gpu_memory": self.workload.get("gpu_memory", "4GB")}
        workloads = {name: self.workload | fields, "m": neighbour, **dict(others)}
        self.stack.write("a.json", json.dumps({"workloads": workloads, self.target: section}))
        self.sandbox.clear_requests()
        said = self.stack.up()
        sent = (each for each in self.sandbox.requests() if each.request.method != "GET")
        return said, [each.operation for each in sent if not each.operation.startswith(("Describe", "List"))]

    def outputs(self):
        return self.stack.outputs()["outputs"][self.target]

    def steps(self, said):
        return [line for line in said.splitlines() if not line.startswith(("warning", "info"))]


@pytest.mark.parametrize("case", CASES)
def test_a_rename_changes_only_the_plan_and_the_keys_of_outputs(sandbox, tmp_path, case):
    stack = Renamed(sandbox, tmp_path, case)
    stack.up("a")
    before = stack.outputs()
    assert ("a-part2" in json.dumps(before)) == case.endswith("split")

    def as_named(name):
        def rekeyed(key):
            return name + key[1:] if key in ("a", "a-part2") else key

        return {
            output: {rekeyed(key): each for key, each in value.items()} if isinstance(value, dict) else value
            for output, value in before.items()
            if output != "allocations"
        }

    for name, fields, steps in [
        ("z", {"renamed_from": "a"}, 1),
        ("z", {}, 0),
        ("y", {"renamed_from": "z"}, 1),
        ("a", {}, 1),
    ]:
        said, writes = stack.up(name, **fields)
        assert (stack.steps(said), writes) == ([f"update ml-{stack.target}-plan"] * steps, [])
        assert not any(word in said for word in ("Cause:", "looks like", "callers of"))
        assert {key: value for key, value in stack.outputs().items() if key != "allocations"} == as_named(
            name
        )


@pytest.mark.parametrize("case", ["gke", "sagemaker", "runpod"])
def test_a_renamed_workload_can_move_and_a_new_one_can_take_its_old_name(sandbox, tmp_path, case):
    stack = Renamed(sandbox, tmp_path, case)
    stack.up("a")
    said, _ = stack.up("z", renamed_from="a", gpu_memory="30GB")
    assert "z: Moves from" in said
    assert "Loses its place" not in said

    output = {"gke": "scheduling", "sagemaker": "endpoints", "runpod": "pod_ids"}[case]
    moved = stack.outputs()[output]["z"]
    said, _ = stack.up("z", {"a": stack.workload | {"gpu_memory": "30GB"}}, gpu_memory="30GB")
    assert not [step for step in stack.steps(said) if step.startswith(("delete", "replace"))]
    assert stack.outputs()[output]["z"] == moved != stack.outputs()[output]["a"]


@pytest.mark.parametrize("case", ["gke", "sagemaker"])
def test_a_workload_can_take_the_name_of_one_that_was_removed(sandbox, tmp_path, case):
    stack = Renamed(sandbox, tmp_path, case)
    stack.up("a", {"z": APP | {"gpus": 1}})
    stack.up("a")
    said, writes = stack.up("z", renamed_from="a")
    assert (stack.steps(said), writes) == ([f"update ml-{case}-plan"], [])


@pytest.mark.parametrize("case", ["gke", "sagemaker", "runpod"])
def test_a_removal_and_an_addition_that_are_alike_get_a_hint(sandbox, tmp_path, case):
    stack = Renamed(sandbox, tmp_path, case)
    stack.up("a")
    assert "workloads.z: looks like a under a new name. If so, set its renamed_from to a" in stack.up("z")[0]
    assert "renamed_from" not in stack.up("other", gpu_memory="30GB")[0]


def test_renames_are_paired_by_their_needs_and_then_by_their_names():
    removed = {"chat": "big", "embed": "small", "rank": "small", "speech-v1": "x", "etl": "y"}
    added = {"llm": "big", "ranker": "small", "embedder": "small", "speech-v2": "z", "web": "w"}
    assert dict(likely_renames(removed, added)) == {
        "chat": "llm",
        "embed": "embedder",
        "rank": "ranker",
        "speech-v1": "speech-v2",
    }


@pytest.mark.parametrize(
    ("workloads", "said"),
    [
        ({"a": {}, "b": {"renamed_from": "a"}}, "workloads.b.renamed_from: a is still a workload"),
        ({"a": {"renamed_from": "a"}}, "workloads.a.renamed_from: a is still a workload"),
        ({"a": {"renamed_from": "x"}, "b": {"renamed_from": "x"}}, "a is renamed from x too"),
    ],
)
def test_an_unclear_rename_is_refused(workloads, said):
    with pytest.raises(IntentError, match=said):
        read_intent({"workloads": workloads, "gke": GKE})


@pytest.mark.parametrize(
    ("section", "format"),
    [
        ({"gke": GKE | {"stable_selectors": True}}, "manifests"),
        ({"yarn": {"hadoop_version": "3.4.2", "cluster": {"gpus": 8, "cpus": 64, "memory": "1TiB"}}}, "emr"),
    ],
)
def test_what_is_rendered_stays_the_same_through_a_rename(section, format):
    def rendered(workloads):
        [part] = plan_intent(read_intent({"workloads": workloads, **section})).parts
        return part.target.formats[format](part.planned)

    assert rendered({"z": APP | {"renamed_from": "a"}}) == rendered({"a": APP}) != rendered({"z": APP})


def test_a_rename_keeps_the_plan_under_mocks():
    def program(name, **fields):
        Fleet("ml", workloads={name: APP | fields}, runpod={})

    first = testing.run(lambda: program("a"))
    second = testing.run(lambda: program("z", renamed_from="a"), previous=first)
    assert second.of_type("accelerators:runpod:Pod") == first.of_type("accelerators:runpod:Pod")
