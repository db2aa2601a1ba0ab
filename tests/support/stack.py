"""A project under the real `pulumi` CLI, with a file backend and the sandbox for a cloud."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

from pulumi_accelerators.sandbox import environment
from tests.support.programs import missing

SCRIPTS = Path(sys.executable).parent


class Stack:
    cli_folder = None
    """Where to look for the CLI first. The tests set it, while benchmarks use the CLI that is installed."""
    pip_folder = None
    """A stand-in for pip. A project that brings its own Pulumi.yaml, such as an example, has the real one."""

    def __init__(self, folder, sandbox, name="test", project="project"):
        self.folder, self.sandbox, self.name = folder, sandbox, name
        folder.mkdir(parents=True, exist_ok=True)
        self.env = environment(sandbox.url, folder / ".sandbox")
        self.search_first("PATH", self.cli_folder)
        self.cli = shutil.which("pulumi", path=self.env["PATH"]) or missing("pulumi is not installed")
        if not (folder / "Pulumi.yaml").exists():
            self.search_first("PYTHONPATH", self.pip_folder)
            plugins = {"providers": [{"name": "accelerators", "path": str(SCRIPTS)}]}
            self.write("Pulumi.yaml", json.dumps({"name": project, "runtime": "python", "plugins": plugins}))
        self.pulumi("stack", "init", name)

    def search_first(self, variable, folder):
        if folder:
            self.env[variable] = os.pathsep.join(filter(None, [str(folder), self.env.get(variable)]))

    def write(self, name, text):
        (self.folder / name).write_text(textwrap.dedent(text))

    def program(self, text):
        self.write("__main__.py", "import pulumi\n" + textwrap.dedent(text))

    def start(self, *words):
        """A running command in a process group of its own, to interrupt. Both streams go to `stdout`."""
        return self._start(words, subprocess.STDOUT)

    def _start(self, words, stderr):
        command = [self.cli, "--non-interactive", "--color=never", *words]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": stderr}
        return subprocess.Popen(command, cwd=self.folder, env=self.env, text=True, process_group=0, **pipes)

    def pulumi(self, *words, fails=False):
        """The command's output. With `--json`, or for an export, standard output alone."""
        machine_readable = "--json" in words or "export" in words
        with self._start(words, subprocess.PIPE) as process:
            try:
                out, err = process.communicate(timeout=900)
            finally:
                process.kill()
        assert bool(process.returncode) == fails, f"pulumi {' '.join(words)}\n{out}\n{err}"
        return out if machine_readable else out + err

    def up(self, *words, fails=False):
        return self.pulumi("up", "--yes", "--skip-preview", *words, fails=fails)

    def refresh(self, *words):
        return self.pulumi("refresh", "--yes", "--skip-preview", *words)

    def destroy(self):
        return self.pulumi("destroy", "--yes", "--skip-preview")

    def preview(self, *words, fails=False):
        return json.loads(self.pulumi("preview", "--json", *words, fails=fails))

    def changes(self, *words):
        """What a preview would do, as sorted (operation, type without its package and module, name)."""
        steps = [
            (step["op"], *step["urn"].split("::", 3)[2:]) for step in self.preview(*words).get("steps", [])
        ]
        return sorted((op, kind.rpartition(":")[2], name) for op, kind, name in steps if op != "same")

    def outputs(self):
        return json.loads(self.pulumi("stack", "output", "--json", "--show-secrets"))

    def resources(self, kind=""):
        """The resources in state whose type ends with `kind`."""
        deployment = json.loads(self.pulumi("stack", "export"))["deployment"]
        return [resource for resource in deployment.get("resources", []) if resource["type"].endswith(kind)]
