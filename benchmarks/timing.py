"""Whole commands, timed in turns, so that a ratio of two is fair on a machine whose speed drifts."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROUNDS = 5


@dataclass(frozen=True)
class Command:
    words: Sequence[str | Path]
    folder: Path | None = None
    env: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Usage:
    seconds: float
    mebibytes: float
    """The peak resident memory of its largest process."""


def run(command: Command) -> Usage:
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            command.words, cwd=command.folder, env=command.env, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        if status:
            output.seek(0)
            raise SystemExit(f"{command.words} failed:\n{output.read().decode()[-2000:]}")
    return Usage(seconds, usage.ru_maxrss / (2**20 if os.uname().sysname == "Darwin" else 2**10))


def in_turns(*commands: Command, rounds: int = ROUNDS) -> list[Usage]:
    """For each command, its median time and its highest memory."""
    turns = [[run(command) for command in commands] for _ in range(rounds)]
    return [
        Usage(statistics.median(each.seconds for each in runs), max(each.mebibytes for each in runs))
        for runs in zip(*turns, strict=True)
    ]
