"""Input as people mistype it: what is read all the same, and what each refusal says and keeps to itself."""

import json

import pytest
import yaml

from pulumi_accelerators import Fleet, Workload, testing
from pulumi_accelerators.intent.document import read_document
from pulumi_accelerators.intent.model import plain
from pulumi_accelerators.targets import registry
from pulumi_accelerators.targets.intent_file import read_intent
from tests.support.command import accelerators

GKE = "gke: {cluster: projects/acme/locations/us-central1/clusters/prod, zone: us-central1-a}\n"
SECTIONS = {
    "gke": GKE,
    "sagemaker": "sagemaker: {region: us-east-1}\n",
    "runpod": "runpod: {}\n",
    "yarn": "yarn: {hadoop_version: 3.4.2, cluster: {gpus: 64, cpus: 1024, memory: 4TiB}}\n",
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="intent.yaml"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def plan(saved):
    return lambda content, *words: accelerators("plan", saved(content), *words)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ensure_ascii", [True, False])
@pytest.mark.parametrize("indent", [None, "\t"])
def test_json_is_read_as_json_reads_it(saved, encoding, ensure_ascii, indent):
    data = {
        "text": ["\U0001f642", "\x7f\x85\u2028 ", 'a "b" \\ /', "null", "", "[{,:}]"],
        "k" * 2000: {"numbers": [1e-07, 1e30, -1.5, 0], "others": [True, False, None, {}, []]},
    }
    content = json.dumps(data, ensure_ascii=ensure_ascii, indent=indent).encode(encoding)
    assert plain(read_document(saved(content)).data) == data


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_an_error_in_json_has_its_line(plan, newline):
    content = json.dumps({"workloads": {"a": {"replicas": "x"}}, "runpod": {}}, indent=1)
    assert (
        "intent.yaml:4: workloads.a.replicas: should be a whole" in plan(content.replace("\n", newline)).err
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1,\n "a": 2}', ":2: a: is given twice"),
        ('{"a": "\\ud83d"}', "half of a surrogate pair"),
        ("[" * 40 + "]" * 40, "nested deeper"),
    ],
)
def test_json_keeps_to_the_rules_of_any_file(plan, content, message):
    assert message in plan(content).err


def test_a_number_may_have_an_exponent_and_text_that_looks_so_stays_text(saved):
    content = """{"workloads": {"a": {"replicas": 1e3, "cpus": 2.5E-1, "gpu_share": 5e-1,
        "container": {"env": {"COMMIT": 12e3}}}}, "runpod": {}, "max_hourly_cost": 1e+4}"""
    for each in (content, f"# YAML\n{content}"):
        intent = read_intent(saved(each))
        a = intent.parts["runpod"].workloads["a"]
        assert (a.replicas, a.cpus, a.gpu_share) == (1000, 0.25, 0.5)
        assert (a.container.env, intent.max_hourly_cost) == ({"COMMIT": "12e3"}, 10_000)


@pytest.mark.parametrize(
    "line",
    [
        "env: {TOKEN: *hunter2}",
        "env: {TOKEN: !hunter2 }",
        "env: {TOKEN: &hunter2 }",
        "env: {TOKEN=hunter2}",
        "Env: {TOKEN:hunter2}",
        "env: {TOKEN hunter2}",
        "env: {hunter2}",
        "env: {TOKEN: abc,hunter2}",
        "env: {TOKEN=hunter2, TOKEN=hunter2}",
        "env: {TOKEN: {hunter2: *x}}",
        "env: {TOKEN: {hunter2}}",
        "env: {TOKEN: [hunter2]}",
        "env: [TOKEN=hunter2]",
        "env: TOKEN=hunter2",
        "env: *slip",
        "TOKEN=hunter2: x",
        "TOKEN:hunter2:",
        "command: [--token, *hunter2]",
        "command: {--token hunter2}",
        "command: serve --token 'hunter2",
        "TOKEN=hunter2",
    ],
)
def test_a_slip_near_a_secret_is_refused_by_its_place_alone(plan, line):
    result = plan(f"x-env: &slip {{hunter2}}\nrunpod: {{}}\nworkloads:\n a:\n  container:\n   {line}\n")
    assert result.status == 2
    assert "intent.yaml:" in result.err
    assert "workloads.a.container" in result.err
    assert "hunter2" not in result.out + result.err


def test_a_variable_that_python_leaves_without_a_value_is_named():
    with pytest.raises(ValueError, match=r"container\.env\.TOKEN: a variable has no value"):
        Workload(container={"env": {"TOKEN": None}})


@pytest.mark.parametrize(
    ("extra", "catalog"),
    [
        (GKE + "prices: {g2-standard-4: 1, G2_standard_4: 9}", ""),
        ("gke: {prices: {g2-standard-4: 1, G2_standard_4: 9}}", ""),
        (GKE + "catalog: own.yaml", "gke: {g2-standard-4: {vcpus: 4}, G2_standard_4: {vcpus: 8}}"),
        (GKE + "catalog: own.yaml", "gpus: {l4: {usable_memory: 20GB, UsableMemory: 21GB}}"),
        (GKE + "catalog: own.yaml", "gke: {}\nGKE: {}"),
    ],
)
def test_two_spellings_of_one_key_are_refused(plan, saved, extra, catalog):
    saved(catalog, "own.yaml")
    result = plan(f"workloads: {{a: {{}}}}\n{extra}")
    assert result.status == 2
    assert "is the same as" in result.err


def test_a_price_from_the_program_replaces_the_files_in_any_spelling(saved):
    path = saved(
        f"workloads: {{a: {{pin: {{machine: g2-standard-4}}}}}}\nprices: {{g2-standard-4: 1}}\n{GKE}"
    )
    assert (
        testing.run(lambda: Fleet.from_file("ml", path, prices={"G2_standard_4": 9}).hourly_cost).result == 9
    )


@pytest.mark.parametrize(
    ("target", "fields", "unused"),
    [
        ("gke", "container: {image: a, model_data: b}, queue: q", "container.model_data, queue"),
        ("sagemaker", "queue: q", "queue"),
        ("runpod", "queue: q, container: {image: a}", "queue"),
        ("yarn", "capacity: spot, split: true, container: {image: a}", "capacity, container.image, split"),
        ("yarn", "capacity: on-demand, split: false, queue: q", None),
    ],
)
def test_a_field_that_the_target_does_not_use_gets_one_warning(plan, target, fields, unused):
    warnings = plan(f"workloads: {{a: {{{fields}}}}}\n{SECTIONS[target]}", "--json").json["warnings"]
    said = [each.partition("workloads.a: ")[2] for each in warnings if "not used" in each]
    assert said == ([f"these are not used on {registry.target(target).title}: {unused}"] if unused else [])


def test_a_component_warns_of_an_unused_field_too(saved):
    path = saved(f"workloads: {{a: {{queue: q}}}}\n{GKE}")
    warnings = testing.run(lambda: Fleet.from_file("ml", path).hourly_cost).warnings
    assert [each for each in warnings if "not used" in each] == [
        "workloads.a: these are not used on GKE: queue"
    ]


@pytest.mark.parametrize(
    ("target", "need"),
    [
        ("gke", {"gpu_memory": "160GB"}),
        ("gke", {"gpu_memory": "160GB", "gpus": 2}),
        ("gke", {"gpu_memory": "70GiB", "accelerators": "l4"}),
        ("sagemaker", {"gpu_memory": "600GB"}),
        ("runpod", {"gpu_memory": "400GB"}),
    ],
)
def test_more_memory_than_a_gpu_has_gets_advice_that_works(plan, target, need):
    refused = plan(yaml.safe_dump({"workloads": {"a": need}}) + SECTIONS[target])
    advice = yaml.safe_load(refused.err.rpartition("write ")[2].replace(" and ", "\n"))
    assert advice["gpus"] > 1
    assert Workload(**advice).gpu_memory * advice["gpus"] >= Workload(**need).gpu_memory
    assert plan(yaml.safe_dump({"workloads": {"a": need | advice}}) + SECTIONS[target]).status == 0


@pytest.mark.parametrize("need", ["{gpu_memory: 900TB}", "{gpu_memory: 4GB, cpus: 9000}"])
def test_more_gpus_are_not_advised_where_they_would_not_help(plan, need):
    result = plan(f"workloads: {{a: {need}}}\n{GKE}")
    assert result.status == 2
    assert "write gpus" not in result.err


@pytest.mark.parametrize(("value", "kind"), [("[[1]]", "a list"), ("{x: [1]}", "a mapping")])
@pytest.mark.parametrize(
    "field", sorted(Workload.model_fields.keys() - {"capacity", "container", "model", "pin"})
)
def test_a_list_or_mapping_in_place_of_one_value_is_told_what_is_expected(plan, field, value, kind):
    message = plan(f"workloads: {{a: {{{field}: {value}}}}}\n{GKE}").err
    assert f"workloads.a.{field}" in message
    assert ": should be " in message
    assert f"and is {'a list' if 'should be work' in message and 'throughput' in field else kind}" in message


def test_a_file_with_no_workloads_and_nothing_else_to_deploy_is_refused(plan):
    for section in SECTIONS.values():
        assert "workloads: is required" in plan(section).err


def test_the_claim_to_be_cheapest_names_the_machines_that_have_no_price(plan, saved):
    def claim(intent):
        return next(line.rstrip() + "\n" for line in plan(intent).out.splitlines() if "This plan" in line)

    saved("gke: {mine: {machine_type: mine-1, vcpus: 4000, memory: 64GiB}}", "own.yaml")
    intent = f"workloads: {{a: {{compute_type: cpu}}}}\n{GKE}"
    assert "proven cheapest\n" in claim(intent)

    intent += "catalog: own.yaml\n"
    assert plan(intent, "--json").json["unpriced_machines"] == ["mine"]
    assert "proven cheapest among priced machines" in claim(intent)
    assert "though they would fit: mine." in plan(intent).out
    assert "proven cheapest\n" in claim(intent + "prices: {mine: 100}")
