"""The spellings of a Compute Engine reservation: its name, its path, or the path of one of its blocks."""

import re
from dataclasses import dataclass
from typing import Self

_SPELLING = re.compile(
    r"(?:projects/(?P<project>[^/]+)/(?:zones/(?P<zone>[^/]+)/)?reservations/)?(?P<name>[^/]+)(?P<block>/.*)?"
)


@dataclass(frozen=True)
class ReservationId:
    """A project or zone that is not known is None."""

    project: str | None
    zone: str | None
    name: str
    block: str
    """The rest of the path, with a slash at its end."""

    @classmethod
    def of(cls, spelling: str, project: str | None = None, zone: str | None = None) -> Self:
        """`project` and `zone` count where the spelling has none."""
        if not (parts := _SPELLING.fullmatch(spelling.lower())):
            return cls(project, zone, spelling.lower(), "/")
        block = f"{(parts['block'] or '').rstrip('/')}/"
        return cls(parts["project"] or project, parts["zone"] or zone, parts["name"], block)

    def may_overlap(self, other: "ReservationId") -> bool:
        """Whether the two can hold the same machines."""
        places = ((self.project, other.project), (self.zone, other.zone))
        same_place = all(ours == theirs or None in (ours, theirs) for ours, theirs in places)
        nested = self.block.startswith(other.block) or other.block.startswith(self.block)
        return self.name == other.name and same_place and nested
