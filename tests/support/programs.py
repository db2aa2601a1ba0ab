"""Programs and files from outside the project that some tests need."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SERVERS = ROOT / ".tools/servers/bin"
CURRENT_PULUMI = ROOT / ".tools/current-pulumi/bin"


def missing(reason):
    """Skips with a visible reason. CI installs all that tests need, so there it fails."""
    if os.environ.get("CI"):
        pytest.fail(f"{reason} (CI skips nothing)")
    pytest.skip(reason)


def program(name):
    """The path of a program on PATH, or among those that scripts/install-test-servers.sh installs."""
    path = os.pathsep.join([os.environ["PATH"], str(SERVERS)])
    return shutil.which(name, path=path) or missing(f"{name} is not installed")


def current_pulumi():
    """The folder of a current CLI, the YAML language host and the generator of the TypeScript SDK."""
    if not (CURRENT_PULUMI / "pulumi").exists():
        missing("scripts/build-current-pulumi.sh has not been run")
    return CURRENT_PULUMI


def outside_file(name):
    """A vendor's file that the project does not ship, from the folder in ACCELERATORS_TEST_DATA."""
    folder = os.environ.get("ACCELERATORS_TEST_DATA")
    if not folder or not Path(folder, name).exists():
        missing(f"ACCELERATORS_TEST_DATA does not name a folder that holds {name}")
    return Path(folder, name)
