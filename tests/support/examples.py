"""Copies of the folders in examples/, and the commands that the manual gives for them."""

import re
import shutil
import subprocess
import sys

from tests.support.programs import ROOT

_LEFT_BY_A_RUN = shutil.ignore_patterns(".*", "Pulumi.*.yaml", "node_modules", "bin", "sdk")


def copy_example(name, clone):
    """The example's folder in `clone`, which stands for a clone after `make demo`."""
    for each in (name, "models"):
        shutil.copytree(ROOT / "examples" / each, clone / "examples" / each, ignore=_LEFT_BY_A_RUN)
    (clone / ".venv").symlink_to(sys.prefix)
    return clone / "examples" / name


def last_commands(page):
    return re.findall(r"^```sh\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)[-1]


def shell(script, folder, fails=False):
    """What the script writes to standard output."""
    done = subprocess.run(
        ["sh", "-ec", script], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert bool(done.returncode) == fails, f"{script}\n{done.stdout}\n{done.stderr}"
    return done.stdout
