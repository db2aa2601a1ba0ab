"""`python -m tests.upgrade.save` deploys the program of a new format's folder, and saves its state there."""

import json
import shutil
import tempfile
from pathlib import Path

from pulumi_accelerators.plan.storage import FORMAT
from pulumi_accelerators.sandbox import Sandbox
from tests.support.stack import Stack

NEWEST = Path(__file__).with_name(f"format-{FORMAT}")


def project(saved, folder, sandbox):
    shutil.copytree(saved, folder)
    return Stack(folder, sandbox)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Sandbox() as sandbox:
        stack = project(NEWEST, Path(scratch, "project"), sandbox)
        stack.up()
        state = json.loads(stack.pulumi("stack", "export", "--show-secrets"))
    for resource in state["deployment"]["resources"]:
        resource.pop("sourcePosition", None)  # A path on this machine.
    # A released state is never saved again.
    with (NEWEST / "state.json").open("x") as file:
        print(json.dumps(state, indent=1), file=file)
