"""An intent that is merged from several files and mappings, with `defaults`."""

import shutil
import textwrap

import pulumi
import pytest

from pulumi_accelerators import Container, Fleet, GkeNodePools, IntentError, Workload, testing
from pulumi_accelerators.targets.intent_file import read_intent
from tests.support.command import accelerators
from tests.support.previews import GKE
from tests.support.programs import ROOT

BASE = """
    workloads:
      chat:
        replicas: 2
        gpu_memory: 20GB
        container: {image: chat, env: {MODE: a, DEBUG: "1"}}
      embed: {gpu_memory: 4GB}
    gke:
      cluster: projects/acme/locations/us-central1/clusters/prod
      zone: us-central1-a
      per_workload: {embed: {disk_size_gb: 200}}
"""


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(**texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.yaml").write_text(textwrap.dedent(text).lstrip("\n"))
        return [f"{name}.yaml" for name in texts]

    return write


def workloads(sources, overrides=None):
    parts = read_intent(sources, overrides).parts.values()
    return {name: each for part in parts for name, each in part.workloads.items()}


def problems(sources):
    with pytest.raises(IntentError) as refused:
        read_intent(sources)
    return list(map(str, refused.value.problems))


def test_a_later_file_changes_only_what_it_states_in_any_spelling(files):
    prod = """
        Workloads:
          chat: {Replicas: 9, container: {env: {DEBUG: null, NEW: b}}}
          rank: {gpus: 2}
        GKE: {perWorkload: {embed: {diskSizeGb: 300}}}
    """
    part = read_intent(files(base=BASE, prod=prod)).parts["gke"]
    chat = part.workloads["chat"]
    assert (chat.replicas, chat.gpu_memory, chat.container.image) == (9, 20 * 10**9, "chat")
    assert chat.container.env == {"MODE": "a", "NEW": "b"}
    assert list(part.workloads) == ["chat", "embed", "rank"]
    assert (part.args.zone, part.args.per_workload["embed"].disk_size_gb) == ("us-central1-a", 300)


def test_null_removes_a_workload_with_its_settings_and_resets_a_field(files):
    dev = "workloads: {embed: null, chat: {gpu_memory: null}}\ngke:"
    part = read_intent(files(base=BASE + "      adopt: {a: [embed], b: [chat, embed]}", dev=dev)).parts["gke"]
    assert {name: each.gpu_memory for name, each in part.workloads.items()} == {"chat": None}
    assert (part.args.per_workload, part.args.adopt, part.args.zone) == (
        {},
        {"b": ("chat",)},
        "us-central1-a",
    )


def test_a_workload_that_comes_back_after_null_has_none_of_its_earlier_fields(files):
    sources = files(base=BASE, a="workloads: {chat: null}", b="workloads: {chat: {gpus: 2}}")
    assert workloads(sources)["chat"] == Workload(gpus=2)


@pytest.mark.parametrize(("entry", "bought"), [("caht: null", False), ("caht: {replicas: 9}", True)])
def test_a_misspelt_name_in_a_later_file_gets_a_warning_with_its_line(files, entry, bought):
    plan = accelerators("plan", *files(base=BASE, dev=f"workloads:\n  {entry}"), "--json").json
    assert ("caht" in plan["workloads"]) == bought
    [warning] = plan["warnings"]
    assert warning.startswith("dev.yaml:2: workloads.caht: ")
    assert "Did you mean 'chat'" in warning


def test_every_error_names_the_file_and_line_that_gave_the_value(files):
    found = problems(
        files(
            a="defaults: {max_replicas: 3}\nworkloads:\n  x: {gpus: no}\n  y: {gpus: no}\n  z: {replicas: 4}",
            b="gke:\n  zoen: x\nworkloads:\n  y: {gpus: 1}\n  X: {gpu_memory: 10}\n  x: {cpus: 1}",
        )
    )
    assert sorted(": ".join(each.split(": ")[:2]) for each in found) == [
        "a.yaml:1: workloads.z.max_replicas",
        "a.yaml:3: workloads.x.gpus",
        "b.yaml:2: gke.zoen",
        "b.yaml:5: workloads.X.gpu_memory",
    ]


def test_a_need_that_nothing_meets_is_placed_in_the_file_that_states_it(files):
    sources = files(base=BASE, prod="\n".join(["workloads:", "  chat:", "    gpu_memory: 900GB"]))
    assert "prod.yaml:" in accelerators("plan", *sources).err


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "b.yaml: is empty"),
        ("workloads: [a]", "b.yaml:1: workloads: should be a mapping"),
        ("workloads: {chat: {replicas: }}", "b.yaml:1: workloads.chat.replicas: has no value"),
        ("workloads: {chat: {replicas: 1, Replicas: 2}}", "given twice"),
        ("teams: {a: {max_hourly_cost: }}", "b.yaml:1: teams.a.max_hourly_cost: has no value"),
        ("defaults: {gpu_memory: 10}", "b.yaml:1: defaults.gpu_memory: "),
        ("defaults: {target: gek}", "b.yaml:1: defaults.target: 'gek' is not known"),
        ("defaults: {renamed_from: a}", "b.yaml:1: defaults.renamed_from: belongs to one workload"),
        ("defaults: [a]", "b.yaml:1: defaults: should be a mapping"),
    ],
)
def test_a_mistake_in_a_later_file_is_reported_once(files, text, said):
    [problem] = problems(files(base=BASE, b=text))
    assert said in problem


def test_the_mistakes_of_all_files_come_at_once(files):
    assert [each.split(":")[0] for each in problems([*files(a="[", b="- x"), "c.yaml"])] == [
        "a.yaml",
        "b.yaml",
        "c.yaml",
    ]


def test_a_path_is_relative_to_the_file_that_gives_it(files, tmp_path):
    shutil.copytree(ROOT / "examples/models/qwen2.5-7b-instruct", tmp_path / "team/qwen")
    (tmp_path / "team/a.yaml").write_text("workloads: {chat: {model: qwen}}\ncatalog: own.yaml")
    intent = read_intent(["team/a.yaml", *files(prod="workloads: {chat: {model: {context: 4096}}}\ngke:")])
    model = intent.parts["gke"].workloads["chat"].model
    assert (model.name, model.context, intent.catalog) == ("./team/qwen", 4096, "team/own.yaml")


def test_another_model_keeps_the_settings_and_not_the_revision(files):
    base = "workloads: {chat: {model: {name: org/a, revision: abc, context: 4096}}}\ngke:"
    model = workloads(files(base=base, dev="workloads: {chat: {model: org/b}}"))["chat"].model
    assert (model.name, model.revision, model.context) == ("org/b", None, 4096)


def test_defaults_fill_what_a_workload_leaves_out_in_all_files(files):
    base = """
        defaults: {target: gke, isolation: none, container: {env: {A: a}}, min_compute_capability: 8.0}
        workloads:
          a: {container: {image: a}}
          b: {target: sagemaker, isolation: hardware, min_compute_capability: null}
        gke:
        sagemaker: {region: us-east-1}
    """
    found = workloads(files(base=base, dev="defaults: {replicas: 0}\nworkloads: {c: {}}"))
    stated = {
        name: (w.target, w.isolation, w.min_compute_capability, w.replicas) for name, w in found.items()
    }
    assert stated == {
        "a": ("gke", "none", 8.0, 0),
        "b": ("sagemaker", "hardware", None, 0),
        "c": ("gke", "none", 8.0, 0),
    }
    assert (found["a"].container, found["c"].container) == (Container(image="a", env={"A": "a"}), None)


def test_a_default_that_cannot_apply_gives_no_error_and_no_warning(files):
    text = """
        defaults:
          {target: gke, gpu_memory: 8GB, capacity: spot, max_replicas: 4, headroom: 20%, queue: shared,
           model: {context: 2048}}
        workloads:
          cpu: {compute_type: cpu}
          loaded: {load: 10, throughput: {l4: 4}}
          etl: {target: yarn, compute_type: cpu}
        gke:
        yarn: {hadoop_version: 3.4.2, cluster: {cpus: 64, memory: 256GiB}}
    """
    plan = accelerators("plan", *files(a=text), "--json").json
    assert plan["warnings"] == []
    assert plan["workloads"]["loaded"]["allocations"][0]["replicas"] == 4
    assert [each["name"] for each in plan["pools"] if each["workloads"] == ["etl"]] == ["root.shared"]


def test_each_file_keeps_its_default_team(files):
    a, b = (f"defaults: {{team: {name}}}\nworkloads: {{{name}: {{}}}}\ngke:" for name in "ab")
    assert {name: each.team for name, each in workloads(files(a=a, b=b)).items()} == {"a": "a", "b": "b"}


@pytest.mark.parametrize(
    "command", ["plan --json", "compare --json", "size --json", "render --format kubernetes"]
)
def test_every_command_takes_several_files(files, command):
    sources = files(base=BASE, dev="workloads: {embed: null, chat: {throughput: {l4: 5}}}")
    result = accelerators(*command.split(), *sources)
    assert (result.status, "chat" in result.out, "embed" in result.out) == (0, True, False)


def test_a_workload_object_is_merged_over_the_files_entry(files):
    given = {
        "chat": Workload(replicas=1, memory="3GB", container=Container(env={"MODE": "b"})),
        "embed": None,
    }
    [chat] = workloads(files(base=BASE), {"workloads": given}).values()
    assert (chat.replicas, chat.memory, chat.gpu_memory) == (1, 3 * 10**9, 20 * 10**9)
    assert chat.container == Container(image="chat", env={"MODE": "b", "DEBUG": "1"})


@pytest.mark.parametrize(
    "fleet",
    [
        lambda: Fleet.from_file("ml", "base.yaml", workloads={"embed": None, "absent": None}),
        lambda: Fleet.from_file("ml", ["base.yaml", "dev.yaml"], None),
        lambda: Fleet.from_file("ml", "base.yaml", "dev.yaml", pulumi.ResourceOptions(protect=True)),
        lambda: Fleet.from_file("ml", "base.yaml", {"workloads": {"embed": None}}, None),
        lambda: Fleet("ml", {"workloads": {"chat": {"gpuMemory": "20GB"}, "embed": None}, "gke": GKE}),
        lambda: Fleet("ml", workloads={"chat": {}}, defaults=Workload(gpu_memory="20GB"), gke=GKE),
        lambda: GkeNodePools("ml", workloads={"chat": Workload(gpu_memory="20GB"), "embed": None}, **GKE),
    ],
)
def test_none_buys_nothing_however_the_intent_is_given(files, fleet):
    files(base=BASE, dev="workloads: {embed: null}")
    deployed = testing.run(lambda: fleet().workload_costs)
    assert list(deployed.result) == ["chat"]
    assert {each.inputs["acceleratorType"] for each in deployed.of_type("accelerators:gke:NodePool")} == {
        "nvidia-l4"
    }


def test_a_mistake_in_a_mapping_is_not_blamed_on_a_file(files):
    files(base=BASE)
    with pytest.raises(testing.RefusedError, match=r"the program: workloads\.chat\.gpus: "):
        testing.run(lambda: Fleet.from_file("ml", "base.yaml", workloads={"chat": {"gpus": "x"}}))
    with pytest.raises(testing.RefusedError, match=r"ml:\nworkloads\.chat\.gpus: "):
        testing.run(lambda: Fleet("ml", {"workloads": {"chat": {"gpus": "x"}}, "gke": GKE}))


@pytest.mark.parametrize(
    ("order", "teams"),
    [
        ("loose search", {"x": None, "a": "search"}),
        ("search loose", {"a": "search", "x": "search"}),
        ("search speech loose", {"a": "search", "b": "speech", "x": None}),
        ("common search speech loose", {"a": "search", "b": "speech", "x": "platform"}),
        ("loose search common", {"x": "platform", "a": "search"}),
    ],
)
def test_a_teams_default_does_not_take_the_workloads_of_others(files, order, teams):
    files(
        loose="workloads: {x: {}}",
        search="defaults: {team: search}\nworkloads: {a: {}}",
        speech="defaults: {team: speech}\nworkloads: {b: {}}",
        common="defaults: {team: platform}",
    )
    found = workloads([*(f"{name}.yaml" for name in order.split()), {"gke": {}}])
    assert {name: each.team for name, each in found.items()} == teams


def test_two_teams_with_one_name_get_a_warning_that_names_both_files(files):
    text = "defaults: {team: %s}\nworkloads:\n  embed: {replicas: 2}\ngke:"
    (warning,) = read_intent(files(a=text % "search", b=text % "speech")).warnings
    assert str(warning).startswith("b.yaml:3: workloads.embed: is already a workload of search (a.yaml:3)")


@pytest.mark.parametrize("blank", ["teams:", "teams:\n  Search:"])
def test_a_blank_line_lifts_no_teams_budget(files, blank):
    (problem,) = problems(files(a=BASE + "    teams: {search: {max_hourly_cost: 1}, ads: {}}", b=blank))
    assert problem.startswith("b.yaml:")
    assert "would lift the budget of search" in problem


def test_a_misspelt_workload_object_gets_a_warning(files):
    (warning,) = read_intent(files(base=BASE), {"workloads": {"caht": Workload(replicas=1)}}).warnings
    assert "Did you mean 'chat'?" in str(warning)


def test_a_fleet_that_adopts_a_pool_runs_under_mocks(files):
    sources = files(base=BASE + "      adopt: {old: [embed]}")
    with pytest.raises(testing.RefusedError, match="old"):
        testing.run(lambda: Fleet("ml", sources))
