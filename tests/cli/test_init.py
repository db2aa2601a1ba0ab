import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import jsonschema
import pytest
import yaml

from pulumi_accelerators.targets import registry
from tests.support.command import accelerators
from tests.support.programs import ROOT, missing, program


@pytest.mark.parametrize("target", registry.NAMES)
def test_a_new_project_plans_and_meets_its_own_schema(tmp_path, target):
    folder = tmp_path / "my: project"
    assert accelerators("init", folder, "--target", target).status == 0
    project = yaml.safe_load((folder / "Pulumi.yaml").read_text())
    intent = (folder / "accelerators.yaml").read_text()
    schema = folder / intent.splitlines()[0].partition("$schema=")[2]

    assert project["name"] == "my-project"
    assert (folder / project["plugins"]["providers"][0]["path"]).samefile(sysconfig.get_path("scripts"))
    jsonschema.validate(yaml.safe_load(intent), json.loads(schema.read_text()))
    planned = accelerators("plan", folder / "accelerators.yaml", "--json").json
    assert (planned["warnings"], {pool["target"] for pool in planned["pools"]}) == ([], {target})


def test_an_environment_in_the_project_is_named_by_a_relative_path(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(tmp_path / ".venv"))
    monkeypatch.setattr(sysconfig, "get_path", lambda _: str(tmp_path / ".venv/bin"))
    accelerators("init", tmp_path / "infra")
    project = yaml.safe_load((tmp_path / "infra/Pulumi.yaml").read_text())
    assert project["runtime"]["options"]["virtualenv"] == "../.venv"
    assert project["plugins"]["providers"][0]["path"] == "../.venv/bin"


def test_an_existing_project_is_kept_and_told_what_to_add(tmp_path):
    kept = {"Pulumi.yml": "name: mine\n", "accelerators.yaml": "mine"}
    for name, text in kept.items():
        (tmp_path / name).write_text(text)
    result = accelerators("init", tmp_path)
    assert result.status == 0
    assert {name: (tmp_path / name).read_text() for name in kept} == kept
    assert {path.name for path in tmp_path.iterdir()} == {*kept, "accelerators.schema.json"}
    assert "name: accelerators" in result.out
    assert "Fleet.from_file" in result.out


def test_the_advice_names_a_stack_of_the_sandboxs_own(tmp_path):
    for name in ("Pulumi.yaml", "Pulumi.dev.yaml", "Pulumi.sandbox.yaml"):
        (tmp_path / name).touch()
    [advice] = (line for line in accelerators("init", tmp_path).out.splitlines() if "stack select" in line)
    assert not (tmp_path / f"Pulumi.{advice.split()[-1]}.yaml").exists()


def test_a_folder_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "taken").touch()
    result = accelerators("init", tmp_path / "taken")
    assert (result.status, result.err) == (2, f"error: {tmp_path}/taken: File exists\n")


@pytest.mark.slow
@pytest.mark.engine
def test_a_wheel_and_a_git_url_install_and_deploy_outside_the_checkout(tmp_path, monkeypatch):
    def run(*words, cwd=tmp_path):
        done = subprocess.run(words, cwd=cwd, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        assert done.returncode == 0, f"{words}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    # The CLI and its language host, without the checkout's own plugin and Python beside them.
    pulumi = shutil.which("pulumi", path=Path(sys.executable).parent) or shutil.which("pulumi")
    (tmp_path / "tools").mkdir()
    for tool in Path(pulumi or missing("pulumi is not installed")).resolve().parent.glob("pulumi*"):
        if tool.name != "pulumi-resource-accelerators":
            (tmp_path / "tools" / tool.name).symlink_to(tool)
    git = program("git")
    monkeypatch.setenv("PATH", f"{tmp_path / 'tools'}:{Path(git).parent}:/usr/bin:/bin")
    monkeypatch.delenv("PYTHONPATH", raising=False)

    source = tmp_path / "source"
    shutil.copytree(ROOT / "components", source / "components", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    run(git, "init", cwd=source)
    run(git, "add", ".", cwd=source)
    run(git, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "test", cwd=source)

    run(sys.executable, "-m", "venv", "env")
    pip, command = tmp_path / "env/bin/pip", tmp_path / "env/bin/accelerators"
    run(pip, "wheel", "--no-deps", "--wheel-dir", "dist", source)
    for name, what in (("wheel", next(tmp_path.glob("dist/*.whl"))), ("git", f"git+{source.as_uri()}")):
        run(pip, "uninstall", "--yes", "pulumi-accelerators")
        run(pip, "install", "--no-compile", what)
        assert list(tmp_path.glob("env/lib/*/site-packages/pulumi_accelerators/py.typed"))
        run(command, "init", name)
        in_sandbox, project = (command, "sandbox", "--", "pulumi"), tmp_path / name
        run(*in_sandbox, "stack", "select", "--create", "dev", cwd=project)
        run(*in_sandbox, "up", "--yes", "--skip-preview", cwd=project)
        outputs = json.loads(run(*in_sandbox, "stack", "output", "--json", cwd=project))
        assert (
            outputs["hourly_cost"] == json.loads(run(command, "plan", "--json", cwd=project))["hourly_cost"]
        )
        assert outputs["outputs"]["gke"]["scheduling"]["chat"]
