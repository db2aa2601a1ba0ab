"""Whole commands, timed in turns, so that a ratio of two is fair on a machine whose speed drifts."""

import resource
import statistics
import subprocess
import sys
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
    # A child's peak memory starts at its parent's, so a fresh, small process does the measuring.
    words = [sys.executable, __file__, *command.words]
    done = subprocess.run(words, cwd=command.folder, env=command.env, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command.words} failed:\n{done.stderr[-2000:]}")
    return Usage(*map(float, done.stdout.split()))


def in_turns(*commands: Command, rounds: int = ROUNDS) -> list[Usage]:
    """For each command, its median time and its highest memory."""
    turns = [[run(command) for command in commands] for _ in range(rounds)]
    return [
        Usage(statistics.median(each.seconds for each in runs), max(each.mebibytes for each in runs))
        for runs in zip(*turns, strict=True)
    ]


if __name__ == "__main__":
    started = time.perf_counter()
    status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(time.perf_counter() - started, peak / (2**20 if sys.platform == "darwin" else 2**10))
    sys.exit(status)
