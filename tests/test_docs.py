"""The manual's examples are run, and its links are followed."""

import re
import shutil

import pytest
from typer.testing import CliRunner

from pulumi_accelerators import testing
from pulumi_accelerators.catalog.catalog import read_own_rows, tables
from pulumi_accelerators.cli.main import app
from tests.support.programs import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
FILE_NAME = re.compile(r"# (\w+\.yaml)\n")
"""Starts a block that is one of several files, which a Python example reads."""


def blocks(language, wanted=lambda text: True):
    return [
        pytest.param(text, id=f"{page.name}-{number}")
        for page in PAGES
        for number, text in enumerate(
            re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)
        )
        if wanted(text)
    ]


def is_intent(text):
    return re.search(r"^workloads:", text, re.M) and not FILE_NAME.match(text)


def is_catalog(text):
    is_an_intent = "workloads:" in text or FILE_NAME.match(text)
    return not is_an_intent and set(re.findall(r"^(\w+):", text, re.M)) & set(tables())


@pytest.fixture(autouse=True)
def example_models(tmp_path):
    shutil.copytree(ROOT / "examples/models", tmp_path / "examples/models")


@pytest.mark.parametrize("text", blocks("python"))
def test_python_examples_run(text, tmp_path, monkeypatch):
    shutil.copy(ROOT / "accelerators.yaml", tmp_path)
    for block in blocks("yaml", FILE_NAME.match):
        (tmp_path / FILE_NAME.match(block.values[0])[1]).write_text(block.values[0])
    monkeypatch.chdir(tmp_path)
    if "testing.run(" in text:
        exec(text, {})
    else:
        assert testing.run(lambda: exec(text, {})).resources


@pytest.mark.parametrize("text", blocks("yaml", is_intent))
def test_intent_files_plan(text, tmp_path):
    (tmp_path / "intent.yaml").write_text(text)
    result = CliRunner().invoke(app, ["plan", str(tmp_path / "intent.yaml")])
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize("text", blocks("yaml", is_catalog))
def test_catalog_files_load(text, tmp_path):
    (tmp_path / "catalog.yaml").write_text(text)
    assert read_own_rows(tmp_path / "catalog.yaml")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    def exists(path, anchor):
        target = page.parent / path if path else page
        if not (anchor and target.exists()):
            return target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
        return anchor in (re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings)

    links = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)", page.read_text())
    assert [link for link in links if not exists(*link)] == []
