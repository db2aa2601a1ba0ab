"""The objects that a resource keeps in this run of the engine, which no other entry in state may delete.

State can name one object twice. That happens when a create takes an original back or finishes a half-made
object, and when a resource is renamed without an alias and imports its own object again.
"""

import hashlib
import json
import os
from dataclasses import astuple, dataclass
from pathlib import Path

CREATION = "creation"
"""In state: a random value from the create that made this entry. It tells two entries of one object apart."""


@dataclass(frozen=True)
class Keeper:
    """An entry in state."""

    urn: str
    creation: str | None


class KeptObjects:
    """`run` tells this run of the engine from all others.

    It is None where there is only one plugin process.
    """

    def __init__(self, run: str | None = None) -> None:
        self._run = run
        self._keepers: dict[tuple[str, str], Keeper] = {}

    def keep(self, type: str, id: str, keeper: Keeper, *, tell_other_plugins: bool = False) -> None:
        """Records which entry in state keeps an object.

        After an upgrade, the engine starts one more plugin process for the deletions left by the old release.
        That process sees nothing of this one, so `tell_other_plugins` writes to a file in Pulumi's folder.
        """
        self._keepers[type, id] = keeper
        if tell_other_plugins and self._run:
            path = _path(type, id)
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a", encoding="utf-8") as file:
                print(json.dumps([self._run, *astuple(keeper)]), file=file)

    def keeper(self, type: str, id: str) -> Keeper | None:
        if (type, id) in self._keepers or not (self._run and (path := _path(type, id)).exists()):
            return self._keepers.get((type, id))
        entries = map(json.loads, reversed(path.read_text(encoding="utf-8").splitlines()))
        return next((Keeper(*keeper) for run, *keeper in entries if run == self._run), None)


def _path(type: str, id: str) -> Path:
    home = Path(os.environ.get("PULUMI_HOME") or Path.home() / ".pulumi")
    return home / "accelerators" / "kept" / hashlib.sha256(f"{type} {id}".encode()).hexdigest()[:32]
