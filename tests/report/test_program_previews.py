"""`accelerators report` on programs that hold more than an intent file, and on far larger previews."""

import copy
import json

import pytest
from markdown_it import MarkdownIt

from pulumi_accelerators.report import preview as previews
from pulumi_accelerators.report.comment import LIMIT
from pulumi_accelerators.sandbox import Sandbox
from tests.support.command import accelerators
from tests.support.stack import Stack

pytestmark = pytest.mark.xdist_group("report-programs")

HOSTILE = "a|`b` <img src=x> [c](//d.test) @octocat </details> ``` *e*"
PROGRAM = """
    from pulumi.dynamic import CreateResult, DiffResult, Resource, ResourceProvider
    from pulumi_accelerators import Pod, RunPodPods

    class Things(ResourceProvider):
        def create(self, props):
            return CreateResult("id", props)

        def diff(self, id, old, new):
            changed = old["size"] != new["size"]
            return DiffResult(changes=changed, replaces=["size"] * changed)

    class Thing(Resource):
        def __init__(self, name, size=1):
            super().__init__(Things(), name, {{"size": size}})

    later = {later}
    Thing("bucket" if later else {hostile!r})
    Thing("database", size=1 + later)

    secret = pulumi.Output.secret(f"s3cret-{{later}}")
    container = {{"image": secret.apply(lambda s: f"registry.test/{{s}}:1"), "env": {{"TOKEN": secret}}}}
    wants = {{"accelerators": "rtx-4090", "container": container}}
    RunPodPods("ml", workloads={{"chat": wants, {hostile!r}: wants | {{"replicas": 2 - later}}}})
    if later:
        Pod("plain", gpu_type="NVIDIA L40S", image="a:1")
"""


@pytest.fixture(scope="module")
def preview(tmp_path_factory):
    with Sandbox() as sandbox:
        stack = Stack(tmp_path_factory.mktemp("programs"), sandbox)
        stack.program(PROGRAM.format(later=0, hostile=HOSTILE))
        stack.pulumi("config", "set", "password", "s3cret-config")
        stack.up()
        stack.program(PROGRAM.format(later=1, hostile=HOSTILE))
        return stack.preview("--show-sames")


def report(preview, *words):
    return accelerators("report", *words, stdin=json.dumps(preview).encode())


@pytest.mark.engine
@pytest.mark.slow
class TestARealPreview:
    def test_other_providers_get_a_count_and_what_they_destroy_is_named(self, preview):
        out = report(preview).out
        assert "Other providers: 1 to create, 1 to delete, 1 to replace." in out
        assert "- **Replaces** `database` (`pulumi-python:dynamic:Resource`)" in out
        assert "bucket" not in out
        (deleted,) = report(preview, "--json").json["other_resources"]["deleted"]
        assert deleted.endswith(HOSTILE)

    def test_a_secret_that_changes_is_a_disruption_and_is_never_shown(self, preview):
        assert "s3cret-config" in json.dumps(preview["config"])
        for result in (report(preview), report(preview, "--json")):
            assert "s3cret" not in result.out + result.err
            assert "resets the pod" in result.out

    def test_names_stay_text(self, preview):
        tokens = (
            MarkdownIt("commonmark").enable("table").parse(report(preview, "--stack", f"-->{HOSTILE}").out)
        )
        spans = [child for token in tokens for child in token.children or ()]
        assert {span.type for span in spans} == {"text", "code_inline", "strong_open", "strong_close"}
        assert [span.content for span in spans].count(HOSTILE) >= 3
        assert not any("octocat" in span.content for span in spans if span.type == "text")
        marker, *html = (token.content for token in tokens if token.type == "html_block")
        assert (marker.count(">"), "img" in "".join(html)) == (1, False)

    def test_a_resource_outside_a_component_makes_the_cost_partial_and_its_change_unknown(self, preview):
        result = report(preview, "--max-cost-increase", "1000000")
        assert result.status == 1
        assert "| Monthly cost (partial) | $1,949 | $1,299 | **unknown** |" in result.out
        assert "no cost (`plain`)" in result.out

    @pytest.mark.parametrize("copies", [100, 1500])
    def test_a_huge_preview_keeps_its_head_within_the_limit(self, preview, copies):
        """The component, many times over, with workloads of other names."""
        own = json.dumps([step for step in preview["steps"] if "RunPodPods" in step["urn"]])
        huge = copy.deepcopy(preview)
        for n in range(copies):
            huge["steps"] += json.loads(own.replace("::ml", f"::ml{n}").replace("chat", f"chat{n}"))
        out = report(huge).out
        assert len(out) <= LIMIT
        assert f"| GPUs (partial) | {3 * (copies + 1):,} | {2 * (copies + 1):,} |" in out
        assert all(f"`chat{n}`" in out.partition("Other providers")[0] for n in range(copies))
        assert "**Replaces** `database`" in out
        assert out.count("<details>") == out.count("\n</details>") > 0


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "is empty"),
        (b"error: no stack named 'prod' found", "is not JSON alone"),
        (b'{"steps": []}\n{"steps": []}', "is not JSON alone"),
        (b"{}", "is not a preview"),
        (b"[]", "is not a preview"),
        (b'{"version": 3, "deployment": {}}', "is not a preview"),
        (b'{"steps": [{"op": "same", "urn": "x"}], "changeSummary": {}}', "steps[0].urn"),
        (b'{"steps": "\xe9"}', "is not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_preview_is_a_failure_and_not_no_changes(content, said):
    result = accelerators("report", stdin=content)
    assert result.status == 2
    assert said in result.err
    assert "The preview failed" in result.out


def test_a_missing_or_oversized_file_is_a_failure(tmp_path, monkeypatch):
    assert "No such file" in accelerators("report", tmp_path / "preview.json").err
    monkeypatch.setattr(previews, "MAX_BYTES", 2**20)
    assert "over the limit of 1 MiB" in accelerators("report", stdin=b" " * 2**21).err


def test_a_long_traceback_keeps_its_cause():
    error = {"severity": "error", "message": "Traceback\n" + "  File x\n" * 5_000 + "KeyError: 'zone'"}
    assert "KeyError: 'zone'\n```" in report({"diagnostics": [error]}).out


@pytest.mark.parametrize(
    ("words", "said"),
    [(["--fail-on", "disrupt"], "Did you mean 'disruption'"), (["--max-cost-increase", "10%"], "USD")],
)
def test_a_gate_that_is_misspelt_is_refused_and_not_skipped(words, said):
    result = report({"changeSummary": {}}, *words)
    assert (result.status, result.out) == (2, "")
    assert said in result.err
