"""Runs a command with this package's API calls sent to a sandbox, and Pulumi's state kept in a folder."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pulumi_accelerators.sandbox.server import Sandbox

# Each of these would lead Pulumi back to the user's own account, or hide the plugin on PATH.
_REMOVED_VARIABLES = {
    "PULUMI_ACCESS_TOKEN",
    "PULUMI_CONFIG_PASSPHRASE_FILE",
    "PULUMI_CREDENTIALS_PATH",
    "PULUMI_IGNORE_AMBIENT_PLUGINS",
}


def environment(url: str, folder: Path, base: Mapping[str, str] = os.environ) -> dict[str, str]:
    """A copy of `base` that sends cloud calls to the sandbox at `url`, and Pulumi's files to `folder`."""
    folder = folder.absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / "state").mkdir(exist_ok=True)  # The file backend does not make its own folder.
    scripts = Path(sys.executable).parent  # Not resolved: a virtual environment's python is a link.
    no_proxy = ",".join(filter(None, [base.get("no_proxy") or base.get("NO_PROXY"), "127.0.0.1"]))
    return {name: value for name, value in base.items() if name not in _REMOVED_VARIABLES} | {
        "ACCELERATORS_SANDBOX": url,
        "PATH": f"{scripts}{os.pathsep}{base.get('PATH', os.defpath)}",
        "NO_PROXY": no_proxy,
        "no_proxy": no_proxy,
        "PULUMI_BACKEND_URL": (folder / "state").as_uri(),
        "PULUMI_HOME": str(folder / "home"),
        "PULUMI_CONFIG_PASSPHRASE": "",
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
    }


def run(command: Sequence[str], folder: Path) -> int:
    """Serves a sandbox until `command` ends, and returns its exit status as a shell would.

    It sets signal handlers, so it must be called from the main thread.
    """
    with Sandbox(folder) as sandbox:
        (folder / ".gitignore").write_text("*\n")
        status = _run_relaying_signals(command, environment(sandbox.url, folder))
    return status if status >= 0 else 128 - status


def _run_relaying_signals(command: Sequence[str], env: Mapping[str, str]) -> int:
    # On the first Ctrl-C Pulumi shuts down cleanly, for which it needs the sandbox, and on a second it quits
    # at once. So each Ctrl-C must reach it exactly once. At a terminal the child must stay in our process
    # group to use the terminal, which sends Ctrl-C to the whole group. Otherwise the child gets its own
    # group, and we relay every signal.
    at_terminal = any(os.isatty(descriptor) for descriptor in (0, 1, 2))
    child = subprocess.Popen(command, env=env, process_group=None if at_terminal else 0)

    def relay(number: int, frame: object) -> None:
        with suppress(ProcessLookupError):
            if not at_terminal:
                os.killpg(child.pid, number)
            elif number != signal.SIGINT:
                child.send_signal(number)

    previous_handlers = {n: signal.signal(n, relay) for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    try:
        return child.wait()
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
