"""Today's code, with the program and the state that each released format left behind."""

import json

import pytest

from pulumi_accelerators.plan.storage import FORMAT
from pulumi_accelerators.targets import registry
from pulumi_accelerators.targets.lifecycles import component, lifecycles
from tests.upgrade.save import NEWEST, project


def test_the_newest_saved_stack_holds_every_type():
    saved = {
        each["type"] for each in json.loads((NEWEST / "state.json").read_text())["deployment"]["resources"]
    }
    kinds = [*lifecycles(*registry.NAMES), *map(component, registry.NAMES)]
    assert {kind.token for kind in kinds} - saved == set()


@pytest.mark.engine
@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_saved_stack_previews_with_no_change(number, sandbox, tmp_path):
    stack = project(NEWEST.with_name(f"format-{number}"), tmp_path / "project", sandbox)
    stack.pulumi("stack", "import", "--file", "state.json")
    assert stack.changes() == []


@pytest.mark.engine
def test_a_plan_of_a_newer_format_is_refused_and_nothing_is_touched(sandbox, tmp_path):
    stack = project(NEWEST, tmp_path / "project", sandbox)
    state = (NEWEST / "state.json").read_text()
    stack.write("state.json", state.replace(f'"format": {FORMAT},', f'"format": {FORMAT + 1},'))
    stack.pulumi("stack", "import", "--file", "state.json")
    output = stack.up(fails=True)
    assert f"has format {FORMAT + 1}, and this release reads up to {FORMAT}. Upgrade" in output
    assert "Traceback" not in output
    assert [each.operation for each in sandbox.requests() if each.request.method != "GET"] == []
