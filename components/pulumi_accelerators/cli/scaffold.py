"""Writes the files of a new Pulumi project that uses this package."""

import json
import os
import re
import sys
import sysconfig
import textwrap
from collections.abc import Iterator
from pathlib import Path

import yaml

from pulumi_accelerators.cli.schema import intent_schema
from pulumi_accelerators.targets import registry

INTENT = "accelerators.yaml"
SCHEMA = "accelerators.schema.json"

_SANDBOX_STACK = "accelerators-sandbox"
"""Pulumi keeps a stack's settings in the project under its name, so a real stack's name cannot be used."""
_PROJECT_FILES = ("Pulumi.yaml", "Pulumi.yml", "Pulumi.json")
_PROGRAM = f'''\
import pulumi

from pulumi_accelerators import Fleet

fleet = Fleet.from_file("ml", "{INTENT}")

pulumi.export("hourly_cost", fleet.hourly_cost)
pulumi.export("outputs", fleet.outputs)
'''
_EXAMPLE_IMAGES = {
    "sagemaker": "123456789012.dkr.ecr.us-east-1.amazonaws.com/chat:1-cu129",
    "runpod": "registry.example.com/chat:1",
}
"""For each target that runs containers."""
_DEPLOY_ARGS = {
    "gke": {"cluster": "projects/acme/locations/us-central1/clusters/prod", "zone": "us-central1-a"},
    "sagemaker": {"role_arn": "arn:aws:iam::123456789012:role/serving"},
}
"""The arguments that `up` needs, and a plan does not."""
_ADVISED_ARGS = {"gke": {"stable_selectors": True}}
"""These are not defaults, because they would change stacks that exist."""


def scaffold(folder: Path, target: str) -> Iterator[str]:
    """Writes the files that `folder` lacks. Yields lines that say what was done and what is left to do."""
    folder.mkdir(parents=True, exist_ok=True)
    project = next((folder / name for name in _PROJECT_FILES if os.path.lexists(folder / name)), None)
    files = {INTENT: _example_intent(target), SCHEMA: json.dumps(intent_schema(), indent=2) + "\n"}
    if project is None:
        files = {"Pulumi.yaml": _to_yaml(_project(folder)), "__main__.py": _PROGRAM} | files
    written = set()
    for name, content in files.items():
        try:
            with (folder / name).open("x", encoding="utf-8") as file:
                file.write(content)
            written.add(name)
            yield f"Wrote {folder / name}"
        except FileExistsError:
            yield f"Kept {folder / name}, which was there"
    if project:
        yield f"\nAdd this to {project}, unless it is there:\n"
        yield textwrap.indent(_to_yaml(_plugins(folder)), "    ").rstrip()
    if "__main__.py" not in written:
        yield "\nAdd this to your Python program, unless it is there:\n"
        yield textwrap.indent(_PROGRAM, "    ").rstrip()
    yield f"\nEdit {INTENT}. Then, in {folder.resolve()}:\n"
    yield f"    accelerators plan {INTENT}"
    yield f"    accelerators sandbox -- pulumi stack select --create {_SANDBOX_STACK}"
    yield "    accelerators sandbox -- pulumi up"


def _to_yaml(data: object) -> str:
    return yaml.safe_dump(data, sort_keys=False, allow_unicode=True)


def _portable_path(folder: Path, path: str) -> str:
    """`path` relative to `folder`, if the virtual environment is in the project or a folder above it.

    A relative path also works in a clone of the project. Any other path is returned as it is.
    """
    folder, environment_parent = folder.resolve(), Path(sys.prefix).resolve().parent
    is_beside_environment = (
        environment_parent != environment_parent.parent
        and sys.prefix != sys.base_prefix
        and folder.is_relative_to(environment_parent)
    )
    return Path(os.path.relpath(Path(path).resolve(), folder)).as_posix() if is_beside_environment else path


def _plugins(folder: Path) -> dict[str, object]:
    path = _portable_path(folder, sysconfig.get_path("scripts"))
    return {"plugins": {"providers": [{"name": "accelerators", "path": path}]}}


def _project(folder: Path) -> dict[str, object]:
    name = re.sub(r"[^A-Za-z0-9_.-]+", "-", folder.resolve().name).strip("-.")[:100] or "accelerators"
    runtime: dict[str, object] = {"name": "python"}
    # Outside a virtual environment Pulumi uses the `python3` on PATH, which has this package installed.
    if sys.prefix != sys.base_prefix:
        runtime["options"] = {"virtualenv": _portable_path(folder, sys.prefix)}
    return {"name": name, "runtime": runtime} | _plugins(folder)


def _example_intent(name: str) -> str:
    image, deploy_args = _EXAMPLE_IMAGES.get(name), _DEPLOY_ARGS.get(name, {})
    target = registry.target(name)
    needs = {"gpu_memory": "10GB"} if target.purchasing else {"gpus": 1}
    chat = {"replicas": 2, **needs} | ({"container": {"image": image}} if image else {})
    section = {**target.example_args, **deploy_args, **_ADVISED_ARGS.get(name, {})}
    return (
        f"# yaml-language-server: $schema={SCHEMA}\n"
        "# These are example values. `accelerators plan` shows what they would buy.\n"
        f"{_to_yaml({'workloads': {'chat': chat}})}\n{_to_yaml({name: section})}"
    )
