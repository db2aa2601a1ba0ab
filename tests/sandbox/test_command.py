import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from pulumi_accelerators.sandbox import environment

SANDBOX = [str(Path(sys.executable).with_name("accelerators")), "sandbox", "--"]

# Counts interrupts for a while after the first, then proves that the server still answers.
WINDS_DOWN = """
import http.client, os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready", flush=True)
signal.sigwait([signal.SIGINT])
again = signal.sigtimedwait([signal.SIGINT], 0.5)
server = http.client.HTTPConnection(os.environ["ACCELERATORS_SANDBOX"].removeprefix("http://"))
server.request("GET", "/v1/projects/p/locations/us-central1/clusters/c")
print("twice" if again else "once", server.getresponse().status)
"""


def sandboxed(folder, *command, **options):
    return subprocess.run([*SANDBOX, *command], cwd=folder, capture_output=True, text=True, **options)


def test_output_input_flags_and_exit_status_pass_through_and_the_notice_goes_to_stderr(tmp_path):
    done = sandboxed(tmp_path, "sh", "-c", 'cat; echo "$0 $1" >&2; exit 7', "--help", "--", input="[b]hi")
    assert (done.returncode, done.stdout) == (7, "[b]hi")
    notice, own = done.stderr.splitlines()
    assert "Only this package's resources are redirected" in notice
    assert own == "--help --"


def test_a_command_killed_by_a_signal_gives_the_status_that_a_shell_would(tmp_path):
    assert sandboxed(tmp_path, "sh", "-c", "kill -TERM $$").returncode == 143


def test_a_missing_command_is_named(tmp_path):
    done = sandboxed(tmp_path, "no-such-program")
    assert done.returncode == 127
    assert done.stderr.endswith("error: cannot run no-such-program: No such file or directory\n")


def test_damaged_state_is_reported_and_left_alone(tmp_path):
    (tmp_path / ".sandbox").mkdir()
    (tmp_path / ".sandbox/cloud.db").write_text("not a database, however long you look")
    done = sandboxed(tmp_path, "true")
    assert done.returncode == 2
    assert "Delete it to start afresh" in done.stderr
    assert (tmp_path / ".sandbox/cloud.db").read_text().startswith("not a database")


def test_the_users_own_pulumi_account_is_out_of_reach(tmp_path):
    own = {"PULUMI_BACKEND_URL": "s3://real", "PULUMI_ACCESS_TOKEN": "t", "PATH": "/bin", "NO_PROXY": "corp"}
    env = environment("http://127.0.0.1:1", tmp_path, own)
    assert env["PULUMI_BACKEND_URL"] == (tmp_path / "state").as_uri()
    assert "PULUMI_ACCESS_TOKEN" not in env
    assert env["PATH"] == f"{Path(sys.executable).parent}:/bin"
    assert env["no_proxy"] == "corp,127.0.0.1"


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_an_interrupt_reaches_the_command_once_while_the_server_keeps_serving(tmp_path, send):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    command = [*SANDBOX, "python", "-c", WINDS_DOWN]
    with subprocess.Popen(command, cwd=tmp_path, text=True, start_new_session=True, **pipes) as process:
        assert process.stdout.readline() == "ready\n"
        send(process.pid, signal.SIGINT)
        assert process.stdout.read() == "once 200\n"
    assert process.returncode == 0


def test_ctrl_c_at_a_terminal_reaches_the_command_once(tmp_path):
    keyboard, terminal = pty.openpty()
    login = "import os, sys; os.login_tty(os.dup(0)); os.execv(sys.argv[1], sys.argv[1:])"
    command = [sys.executable, "-c", login, *SANDBOX, "python", "-c", WINDS_DOWN]
    with subprocess.Popen(command, cwd=tmp_path, stdin=terminal) as process, os.fdopen(keyboard) as screen:
        os.close(terminal)
        while screen.readline() != "ready\n":
            pass
        os.write(keyboard, b"\x03")
        assert screen.readline().endswith("once 200\n")
        assert process.wait() == 0


@pytest.mark.engine
@pytest.mark.slow
def test_pulumi_keeps_its_stacks_in_the_folder_whatever_backend_the_project_names(tmp_path):
    project, real = tmp_path / "my project #1", tmp_path / "real"
    project.mkdir()
    real.mkdir()
    (project / "Pulumi.yaml").write_text(
        f"name: demo\nruntime: python\nbackend: {{url: '{real.as_uri()}'}}\n"
    )
    made = sandboxed(project, "pulumi", "stack", "init", "sandbox")
    assert made.returncode == 0, made.stderr
    listed = sandboxed(project, "pulumi", "stack", "ls", "--json")
    assert [stack["name"] for stack in json.loads(listed.stdout)] == ["sandbox"]
    assert list((project / ".sandbox/state").rglob("sandbox.json"))
    assert not list(real.iterdir())
