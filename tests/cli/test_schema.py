import json
import re

import pytest
import yaml
from jsonschema import Draft202012Validator

from tests.support.command import accelerators
from tests.support.programs import ROOT

PUBLISHED = json.loads((ROOT / "docs/accelerators.schema.json").read_text())
VALIDATOR = Draft202012Validator(PUBLISHED)


def intent_files():
    for path in sorted([*ROOT.glob("*.yaml"), *ROOT.glob("examples/**/*.yaml")]):
        yield str(path.relative_to(ROOT)), path.read_text()
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.md")]):
        for number, block in enumerate(re.findall(r"```yaml\n(.*?)```", path.read_text(), re.DOTALL)):
            yield f"{path.relative_to(ROOT)}#{number}", block


def test_the_published_schema_is_current():
    assert accelerators("schema").json == PUBLISHED, "accelerators schema > docs/accelerators.schema.json"
    Draft202012Validator.check_schema(PUBLISHED)


@pytest.mark.parametrize(
    "text",
    [pytest.param(text, id=name) for name, text in intent_files() if re.search("(?m)^workloads:", text)],
)
def test_it_accepts_every_file_in_the_docs_and_examples(text):
    VALIDATOR.validate(yaml.safe_load(text))


def test_it_accepts_the_short_forms():
    container = {"command": "serve --port 1", "ports": 8000, "env": {"PORT": 8000, "DEBUG": True}}
    workloads = {"a": None, "b": {"accelerators": "l4", "gpu_share": 0.5, "container": container}}
    VALIDATOR.validate({"$schema": "x", "x-base": {}, "workloads": workloads, "runpod": None, "replan": 2})


@pytest.mark.parametrize(
    "workload",
    [{"gpu_memroy": "1GB"}, {"gpu_memory": 10}, {"replicas": -1}, {"isolation": "some"}, {"target": "aws"}],
)
def test_it_marks_mistakes(workload):
    assert not VALIDATOR.is_valid({"workloads": {"a": workload}, "gke": {}})
