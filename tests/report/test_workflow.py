import json
import os
import subprocess

import pytest
import yaml

from tests.support.command import accelerators
from tests.support.programs import ROOT, program

WORKFLOW = ROOT / "examples/company/.github/workflows/preview.yml"
STEPS = {step.get("name"): step for step in yaml.safe_load(WORKFLOW.read_text())["jobs"]["preview"]["steps"]}

# Stands in for GitHub's CLI: it lists comments.json through the --jq filter, and records other requests.
GH = """#!/bin/sh
if [ "$2" = --paginate ]; then exec jq -r "$5" comments.json; fi
echo "$@" >> requests
"""


def test_actionlint_accepts_it():
    done = subprocess.run([program("actionlint"), WORKFLOW], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("author", "stack", "request_made"),
    [
        ("github-actions[bot]", "prod", "--method PATCH repos/o/r/issues/comments/7"),
        ("github-actions[bot]", "prod-eu", "repos/o/r/issues/3/comments"),
        ("someone", "prod", "repos/o/r/issues/3/comments"),
    ],
)
def test_it_edits_its_own_comment_for_the_stack_or_else_adds_one(tmp_path, author, stack, request_made):
    program("jq")
    earlier = accelerators("report", "--stack", stack, stdin=b'{"changeSummary": {}}').out
    (tmp_path / "comments.json").write_text(
        json.dumps([{"id": 7, "user": {"login": author}, "body": earlier}])
    )
    (tmp_path / "comment.md").write_text(accelerators("report", "--stack", "prod").out)
    (tmp_path / "gh").write_text(GH)
    (tmp_path / "gh").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "GITHUB_REPOSITORY": "o/r", "PULL": "3"}
    subprocess.run(["bash", "-e", "-c", STEPS["Comment"]["run"]], cwd=tmp_path, env=env, check=True)
    assert (tmp_path / "requests").read_text() == f"api --silent {request_made} -F body=@comment.md\n"
