import json
import logging
import os
import subprocess
import sys
import traceback

import pytest

from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.sizing.checkpoint import facts_from
from pulumi_accelerators.sizing.facts import ModelFacts
from pulumi_accelerators.targets.model_reading import is_local, read_model
from tests.support.hub import COMMIT, MODEL, Hub
from tests.support.models import TINY, safetensors, tensor, tiny_tensors
from tests.support.programs import ROOT

TOKEN = "hf_dummy_token_for_tests"
CONFIG = json.dumps(TINY).encode()
SHARDS = {"a.safetensors": tiny_tensors()[:3], "b.safetensors": tiny_tensors()[3:]}
INDEX = {"weight_map": {each.name: file for file, tensors in SHARDS.items() for each in tensors}}
FILES = {
    "config.json": CONFIG,
    "model.safetensors.index.json": json.dumps(INDEX).encode(),
    "a.safetensors": safetensors(SHARDS["a.safetensors"]),
    "b.safetensors": safetensors(SHARDS["b.safetensors"], note="a long header " * 10_000),
    "consolidated.safetensors": safetensors([tensor("layers.0.copy", 1000)]),
    "modeling.py": b"raise SystemExit",
}
EXPECTED = facts_from(TINY, tiny_tensors())


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        if content is not None:
            (folder / name).write_bytes(content)


def read_in_new_process(name, folder, **env):
    """Gives the facts, and whether huggingface_hub was imported. No token of the user's can be found."""
    program = (
        "import pathlib, sys; from pulumi_accelerators.targets.model_reading import read_model;"
        "print(read_model(sys.argv[1], None, pathlib.Path()).model_dump_json());"
        "print('huggingface_hub' in sys.modules)"
    )
    own = {key: value for key, value in os.environ.items() if not key.startswith(("HF_", "HUGGING"))}
    own |= {"HF_HOME": str(folder / "home"), "HF_HUB_DISABLE_TELEMETRY": "1", **env}
    printed = subprocess.check_output([sys.executable, "-c", program, name], cwd=folder, env=own, text=True)
    facts, imported = printed.splitlines()
    return ModelFacts.model_validate_json(facts), imported == "True"


@pytest.fixture
def hub(monkeypatch):
    from huggingface_hub import constants

    with Hub(dict(FILES)) as running:
        # The library reads its variables once, when it is imported.
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, running.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", running.url)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", False)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        for name in [name for name in os.environ if name.startswith("HF_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        yield running


def test_a_folder_gives_one_copy_of_its_tensors(tmp_path):
    write(tmp_path / "models/tiny", FILES)
    assert read_model("models/tiny", None, tmp_path) == EXPECTED


def test_a_config_is_read_alone_and_without_the_hubs_library(tmp_path):
    write(tmp_path / "tiny", FILES)
    assert read_in_new_process("tiny/config.json", tmp_path) == (facts_from(TINY), False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_the_same(tmp_path, encoding):
    write(tmp_path, {"Tiny.JSON": json.dumps(TINY, indent=1).replace("\n", "\r\n").encode(encoding)})
    assert read_model("Tiny.JSON", None, tmp_path) == facts_from(TINY)


def test_the_files_beside_a_config_count(tmp_path):
    beside = {
        "hf_quant_config.json": b'{"quantization": {"quant_algo": "FP8"}}',
        "modules.json": b"[]",
        "sentence_bert_config.json": b'{"max_seq_length": 256}',
    }
    write(tmp_path, {"config.json": CONFIG, **beside})
    facts = read_model(".", None, tmp_path)
    assert (facts.quantization, facts.task, facts.max_positions) == ("fp8", "embed", 256)


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({}, "has no config.json"),
        ({"tiny.Q4.gguf": b""}, "only GGUF"),
        ({"tiny.gguf": b"", "config.json": CONFIG}, "only GGUF"),
        ({"adapter_config.json": b"{}"}, "Name its base model"),
        ({"config.json": b"{"}, "not valid JSON"),
        ({"config.json": b"[" * 100_000}, "not valid JSON"),
        ({"config.json": b"[]"}, "a JSON object"),
        ({"config.json": b" " * 2**23 + CONFIG}, "larger than 8MiB"),
        ({"config.json": CONFIG, "m-00001-of-00002.safetensors": b""}, "m-00002-of-00002.* is missing"),
        ({"config.json": CONFIG[:-1] + b', "quantization": {"bits": 4}}'}, "mlx"),
        (FILES | {"b.safetensors": None}, "b.safetensors of './m' is missing"),
        (FILES | {"b.safetensors": b"version https://git-lfs"}, "Git LFS pointer"),
        (FILES | {"b.safetensors": FILES["b.safetensors"][:50]}, "no valid safetensors header"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_folder_that_cannot_be_sized_says_why(tmp_path, files, said):
    write(tmp_path / "m", files)
    with pytest.raises(IntentError, match=said):
        read_model("./m", None, tmp_path)


@pytest.mark.parametrize(
    "name", ["models/tyni", "modles/tiny", "./a/b", "a/b/c", "a/config.json", "tiny", "a\\b", "a/b c", "a\0b"]
)
def test_a_mistyped_path_is_not_sent_to_the_hub(hub, tmp_path, name):
    write(tmp_path / "models/tiny", FILES)
    assert is_local(name, tmp_path)
    with pytest.raises(IntentError, match="there is no file or folder"):
        read_model(name, None, tmp_path)
    assert hub.requests == []


def test_a_package_named_like_a_models_owner_does_not_hide_the_hub(tmp_path):
    write(tmp_path / "acme", {"__init__.py": b"pass"})
    assert not is_local("acme/chat", tmp_path)


@pytest.mark.parametrize("revision", [None, "v1"])
def test_the_hub_is_read_at_one_commit_and_only_as_far_as_the_headers(hub, tmp_path, revision):
    facts = read_model(MODEL, revision, tmp_path)
    assert facts == EXPECTED.model_copy(update={"hub_id": MODEL, "revision": COMMIT})
    ranges = {
        path.removeprefix(f"/{MODEL}/resolve/{COMMIT}/"): sent["Range"] for path, sent in hub.requests[1:]
    }
    assert set(ranges) == set(FILES) - {"consolidated.safetensors", "modeling.py"}
    assert int(ranges["b.safetensors"].split("-")[1]) == 7 + int.from_bytes(
        FILES["b.safetensors"][:8], "little"
    )


def test_a_mirror_that_ignores_ranges_gives_the_same_facts(hub, tmp_path):
    hub.honours_range = False
    assert read_model(MODEL, None, tmp_path).dense_bytes == EXPECTED.dense_bytes


def test_the_endpoint_and_token_come_from_the_environment(tmp_path):
    with Hub(FILES) as hub:
        facts, _ = read_in_new_process(MODEL, tmp_path, HF_ENDPOINT=hub.url, HF_TOKEN=TOKEN)
    assert facts.revision == COMMIT
    assert {sent["Authorization"] for _, sent in hub.requests} == {f"Bearer {TOKEN}"}


@pytest.mark.parametrize(
    ("refusal", "said"),
    [
        ((403, "GatedRepo", "config.json"), "is gated. Accept its terms"),
        ((401, "RepoNotFound", "api"), "was not found"),
        ((429, None, "b.safetensors"), "limiting requests"),
        ((503, None, "api"), "HTTP 503"),
        ((200, None, "api"), "could not be reached"),
    ],
)
def test_a_refusal_says_what_to_do_and_never_shows_the_token(hub, tmp_path, caplog, refusal, said):
    hub.refusal = refusal
    with caplog.at_level(logging.DEBUG), pytest.raises(IntentError, match=said) as caught:
        read_model(MODEL, None, tmp_path)
    shown = traceback.TracebackException.from_exception(caught.value, capture_locals=True)
    assert TOKEN not in "".join(shown.format()) + caplog.text
    assert caught.value.__context__ is None
    assert sum(refusal[2] in path for path, _ in hub.requests) == 1


def test_an_unknown_revision_names_its_field(hub, tmp_path):
    with pytest.raises(IntentError, match=r"^revision: .* 'v2'"):
        read_model(MODEL, "v2", tmp_path)


def test_a_hub_that_does_not_answer_times_out(hub, tmp_path, monkeypatch):
    monkeypatch.setattr("pulumi_accelerators.targets.model_reading.hub.TIMEOUT_SECONDS", 0.05)
    hub.stalls = True
    with pytest.raises(IntentError, match=r"could not be reached .*Timeout.*local copy"):
        read_model(MODEL, None, tmp_path)


@pytest.mark.parametrize(
    ("name", "billions"),
    [("qwen2.5-7b-instruct", 7.62), ("qwen3-32b", 32.8), ("gpt-oss-20b", 20.9), ("all-minilm-l6-v2", 0.0227)],
)
def test_the_example_configs_describe_their_models(name, billions):
    facts = read_model(f"examples/models/{name}", None, ROOT)
    assert facts.hub_id.lower().endswith(name)
    assert facts.parameters == pytest.approx(billions * 1e9, rel=0.01)
    assert len(facts.assumptions) == 1


@pytest.mark.slow
def test_a_public_model_is_read_from_hugging_face(tmp_path):
    facts, _ = read_in_new_process("HuggingFaceTB/SmolLM2-135M-Instruct", tmp_path)
    assert (facts.parameters, facts.layers, facts.kv_heads) == (134_515_008, 30, 3)
    assert facts.from_tensors
    assert len(facts.revision) == 40
