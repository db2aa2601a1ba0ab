"""Runs a command with this package's API calls, and Pulumi's state, kept in a folder."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pulumi_accelerators.sandbox.server import Sandbox

# Each of these would lead Pulumi back to the user's own account, or hide the plugin on PATH.
_WITHHELD = {
    "PULUMI_ACCESS_TOKEN",
    "PULUMI_CONFIG_PASSPHRASE_FILE",
    "PULUMI_CREDENTIALS_PATH",
    "PULUMI_IGNORE_AMBIENT_PLUGINS",
}


def environment(url: str, folder: Path, base: Mapping[str, str] = os.environ) -> dict[str, str]:
    """`base`, changed so that cloud calls go to the sandbox at `url` and Pulumi keeps to `folder`."""
    folder = folder.absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / "state").mkdir(exist_ok=True)  # The file backend does not make its own folder.
    scripts = Path(sys.executable).parent  # Not resolved: a virtual environment's python is a link.
    no_proxy = ",".join(filter(None, [base.get("no_proxy") or base.get("NO_PROXY"), "127.0.0.1"]))
    return {name: value for name, value in base.items() if name not in _WITHHELD} | {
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
    """Serve until `command` ends, and return its exit status as a shell would. For the main thread."""
    with Sandbox(folder) as sandbox:
        (folder / ".gitignore").write_text("*\n")
        status = _wait(command, environment(sandbox.url, folder))
    return status if status >= 0 else 128 - status


def _wait(command: Sequence[str], env: Mapping[str, str]) -> int:
    # Pulumi winds down on one Ctrl-C, which needs the server, and quits at once on a second. So each must
    # arrive exactly once. A terminal sends it to our whole process group, where the child has to be to
    # use that terminal. Anywhere else the child gets a group of its own, and hears signals through us.
    at_terminal = any(os.isatty(descriptor) for descriptor in (0, 1, 2))
    child = subprocess.Popen(command, env=env, process_group=None if at_terminal else 0)

    def relay(number: int, frame: object) -> None:
        with suppress(ProcessLookupError):
            if not at_terminal:
                os.killpg(child.pid, number)
            elif number != signal.SIGINT:
                child.send_signal(number)

    before = {n: signal.signal(n, relay) for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    try:
        return child.wait()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
