import textwrap

import pytest

from pulumi_accelerators import IntentError, Workload
from pulumi_accelerators.intent.errors import Problem
from pulumi_accelerators.targets import registry
from pulumi_accelerators.targets.intent_file import read_for_every_target, read_intent


class Pending:
    """Looks like an Output."""

    def apply(self): ...


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "a.yaml").write_text(textwrap.dedent(text).lstrip())
        return tmp_path / "a.yaml"

    return write


def problems(path, overrides=None):
    with pytest.raises(IntentError) as refused:
        read_intent(path, overrides)
    return [str(problem).removeprefix(f"{path.parent}/") for problem in refused.value.problems]


def test_a_workload_without_a_target_takes_the_only_section_even_an_empty_one(write):
    intent = read_intent(write("$schema: x.json\nx-base: &b {replicas: 3}\nworkloads: {a: *b, b: }\nRunPod:"))
    assert {name: w.replicas for name, w in intent.parts["runpod"].workloads.items()} == {"a": 3, "b": 1}


def test_a_section_that_no_workload_uses_is_still_a_part(write):
    intent = read_intent(write("workloads: {a: {target: GKE}}\nrunpod:\ngke:"))
    assert {name: list(part.workloads) for name, part in intent.parts.items()} == {"gke": ["a"], "runpod": []}


def test_all_problems_come_at_once_with_their_lines(write):
    path = write("""
        workloads:
          a: {gpu_memory: 10, target: gke}
          b: {}
          c: {target: yarn}
          d: {target: gek}
        gke: {zoen: x}
        sagemaker: {}
        max_hourly_cots: 3
    """)
    found = dict(line.split(": ", 2)[1:] for line in problems(path))
    assert sorted(line.split(": ")[0] for line in problems(path)) == [f"a.yaml:{n}" for n in range(2, 9)]
    assert "has no unit" in found["workloads.a.gpu_memory"]
    assert "several sections" in found["workloads.b.target"]
    assert "Add `yarn:`" in found["workloads.c.target"]
    assert "Did you mean 'gke'" in found["workloads.d.target"]
    assert "Did you mean 'zone'" in found["gke.zoen"]
    assert found["sagemaker.region"] == "is required"
    assert "Did you mean 'max_hourly_cost'" in found["max_hourly_cots"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "is empty"),
        ("- a", "is not a mapping"),
        ("workloads: {a: {}}", "no target's section"),
        ("gke:", "workloads: is required"),
        ("workloads: [a]\ngke:", "should be a mapping"),
        ("workloads: {}\ngke: yes", "should be a mapping"),
        ("workloads: {a: {target: [gke]}}\ngke:", "workloads.a.target"),
        ("workloads: {}\ngke: {}\nGKE: {}", "given twice"),
        ("workloads: {}\ngke:\nGKE: {zone: us-central1-a}", "given twice"),
    ],
)
def test_a_file_of_the_wrong_shape_is_refused_by_name(write, text, said):
    assert said in "\n".join(problems(write(text)))


def test_top_level_values_flow_into_sections_that_lack_their_own(write):
    intent = read_intent(
        write("""
            workloads: {}
            prices: {a: 1, b: 2}
            max_hourly_cost: 10
            replan: 2
            catalog: own/catalog.yaml
            gke: {prices: {A: 3}, max_hourly_cost: 0, catalog: /elsewhere.yaml}
            runpod:
        """)
    )
    gke, runpod = (intent.parts[name].args for name in ("gke", "runpod"))
    assert (gke.prices, gke.max_hourly_cost, gke.replan, gke.catalog) == (
        {"A": 3, "b": 2},
        0,
        "2",
        "/elsewhere.yaml",
    )
    assert (runpod.prices, runpod.max_hourly_cost) == ({"a": 1, "b": 2}, 10)
    assert runpod.catalog == str(intent.layers.layers[0].folder / "own/catalog.yaml")


def test_a_components_problem_is_placed_where_the_file_gave_the_value(write):
    intent = read_intent(write("workloads:\n  a:\nprices: {x: 1}\nreplan: r\ngke:\n  prices: {y: 1}"))
    places = [("workloads", "a"), ("prices", "x"), ("replan",), ("prices", "y")]
    with pytest.raises(IntentError) as refused, intent.locating(intent.parts["gke"]):
        raise IntentError(Problem(place, "bad") for place in places)
    assert [(p.source[-1], p.field) for p in refused.value.problems] == [
        ("2", "workloads.a"),
        ("3", "prices.x"),
        ("4", "replan"),
        ("6", "gke.prices.y"),
    ]


def test_overrides_merge_deeply_and_may_be_outputs(write):
    cluster, token = Pending(), Pending()
    path = write("""
        workloads:
          chat: {Replicas: 2, Container: {image: i, env: {token: a, MODE: b}}}
        GKE: {Zone: us-central1-a}
    """)
    overrides = {
        "gke": {"cluster": cluster, "zone": "us-central1-b"},
        "workloads": {"chat": {"replicas": 5, "container": {"env": {"TOKEN": token}}}, "new": Workload()},
    }
    part = read_intent(path, overrides).parts["gke"]
    chat = part.workloads["chat"]
    assert (part.args.cluster, part.args.zone, chat.replicas) == (cluster, "us-central1-b", 5)
    assert (chat.container.image, chat.container.env) == ("i", {"token": "a", "MODE": "b", "TOKEN": token})
    assert list(part.workloads) == ["chat", "new"]


def test_an_override_for_a_misspelt_workload_buys_nothing(write):
    (problem,) = problems(write("workloads: {chat: {}}\ngke:"), {"workloads": {"caht": {"replicas": 2}}})
    assert "Did you mean 'chat'" in problem


def test_for_comparing_every_target_gets_every_workload_and_the_files_own_arguments(write):
    intent = read_for_every_target(write("workloads: {a: {target: yarn}}\nsagemaker: {Region: eu-west-1}"))
    assert {name: list(part.workloads) for name, part in intent.parts.items()} == {
        name: ["a"] for name in registry.NAMES
    }
    assert intent.parts["sagemaker"].args.region == "eu-west-1"


def test_replicas_or_a_budget_left_empty_is_refused_and_other_fields_take_their_default(write):
    path = write("""
        workloads:
          a:
            Replicas:
            gpu_memory:
        max_hourly_cost:
        runpod: {max_hourly_cost: null}
    """)
    assert sorted(problem.partition(": has no value")[0] for problem in problems(path)) == [
        "a.yaml:3: workloads.a.replicas",
        "a.yaml:5: max_hourly_cost",
        "a.yaml:6: runpod.max_hourly_cost",
    ]
