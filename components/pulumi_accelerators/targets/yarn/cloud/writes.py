"""Works out the writes that bring a ResourceManager's stored keys in line with a tree, and no others.

A tree records what it has written in one extra key on each queue, its mark. So an interrupted update can be
resumed without the stack's state, and a queue without the mark belongs to someone else.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import BaseModel, ValidationError

from pulumi_accelerators.provider.call import mark_of
from pulumi_accelerators.provider.errors import CloudError
from pulumi_accelerators.targets.yarn.cloud.inputs import TreeInputs
from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.access import is_open
from pulumi_accelerators.targets.yarn.planning.amounts import NONE, is_absolute

MARK_PREFIX = "accelerators-"
_MAX_REFUSALS = 20

Writes = dict[str, str | None]
"""New values by full key. None deletes the key."""


class Mark(BaseModel):
    """A tree's record of its changes to one queue, or to the scheduler's own keys. It is stored as JSON."""

    created: bool = False
    """True if the tree created the queue, and so removes it."""
    was: dict[str, str | None] = {}
    """The earlier value of each key that the tree has set, which is restored when the tree drops the key."""
    mappings: list[str] = []
    """The entries that the tree has added to `queue-mappings`."""
    id: str | None = None
    """In the mark on the scheduler's own keys: the id of the tree, from which its marks take their name."""
    holder: str | None = None
    """Beside `id`: the ownership mark of the resource that holds the tree. A rename by alias changes it."""


@dataclass
class TreeUpdate:
    """The writes that take the stored configuration to a tree, and what must happen before them."""

    writes: Writes = field(default_factory=dict)
    deletes_capacities: bool = False
    """True if a queue that stays loses its list of children, a guarantee or a ceiling."""
    draining: list[str] = field(default_factory=list)
    """The queues that must be stopped and empty before `writes` are sent."""
    stops: Writes = field(default_factory=dict)
    """The writes that stop the queues in `draining`."""
    warnings: list[str] = field(default_factory=list)


def _full_key(path: str, name: str) -> str:
    return k.key(path, name) if path else name


def with_writes(keys: k.Keys, writes: Mapping[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in {**keys, **writes}.items() if value is not None}


class StoredConfig:
    """A ResourceManager's stored keys, with the marks of the tree `id`. Its writes record `holder`."""

    def __init__(
        self, keys: k.Keys, id: str, imported: TreeInputs | None = None, holder: str | None = None
    ) -> None:
        self.keys, self.id, self.owner, self.holder = keys, id, mark_of(id), holder
        self.queues, self.children = k.by_queue(keys), k.tree(keys)
        self.marks = {
            path: _decode_mark(self._mark_key(path), keys)
            for path in (k.NO_QUEUE, *self.queues)
            if self._mark_key(path) in keys
        }
        # An import writes nothing, so its queues have no marks until their first update.
        if imported:
            for path in (imported.own & self.queues.keys()) - self.marks.keys():
                if not self._belongs_to_another_tree(path):
                    self.marks[path] = Mark(created=True, was=dict.fromkeys(imported.queues[path]))

    def _mark_key(self, path: str) -> str:
        return k.key(path, MARK_PREFIX + self.owner) if path else k.PREFIX + MARK_PREFIX + self.owner

    def _belongs_to_another_tree(self, path: str) -> bool:
        marks = (k.key(path, name) for name in self.queues[path] if name.startswith(MARK_PREFIX))
        return any(_decode_mark(key, self.keys).created for key in marks if key != self._mark_key(path))

    def written(self, path: str) -> dict[str, str]:
        """The present values of the keys that this tree has set on a queue."""
        names = self.marks[path].was if path in self.marks else ()
        return {name: self.keys[key] for name in names if (key := _full_key(path, name)) in self.keys}

    def check_compatible(self, wanted: TreeInputs, deployed: Iterable[str] = ()) -> None:
        """Raises if `wanted` would harm other people's queues. Paths in `deployed` count as this tree's."""
        ours = {*self.marks, *deployed}
        if refusals := [*self._name_clashes(wanted, ours), *self._conflicts(wanted, ours)]:
            raise CloudError("\n".join(refusals[:_MAX_REFUSALS]))

    def update_to(self, wanted: TreeInputs) -> TreeUpdate:
        self.check_compatible(wanted)
        update = self._update(wanted, keep_amounts=False)
        if any(_shares_beside_amounts(with_writes(self.keys, update.writes))) and not any(
            _shares_beside_amounts(self.keys)
        ):
            update = self._update(wanted, keep_amounts=True)
            update.warnings.append(
                "other queues with absolute amounts remain, so the shared queues keep theirs, and do not "
                "get their percentages back"
            )
        return update

    def unchecked_update_to(self, wanted: TreeInputs) -> TreeUpdate:
        """Skips `check_compatible`, for a tree that has passed it or is derived from one that has."""
        return self._update(wanted, keep_amounts=False)

    def _name_clashes(self, wanted: TreeInputs, ours: set[str]) -> Iterator[str]:
        for path in sorted((wanted.own & self.queues.keys()) - ours):
            if self._belongs_to_another_tree(path):
                yield f"{path} belongs to another stack or component. Give your queue another name"
            # An unmarked queue that already has the wanted keys came from this tree's rendered file.
            elif not wanted.queues[path].items() <= self.queues[path].items():
                yield (
                    f"{path} is already on the ResourceManager. To take it over, pass a base that has it, or "
                    "import it. Otherwise give your queue another name"
                )

    def _conflicts(self, wanted: TreeInputs, ours: set[str]) -> Iterator[str]:
        """Refusals for a missing parent, and for unknown queues that the tree would break or lock out."""
        advice = "Pass the ResourceManager's present configuration as base"
        needed = {*wanted.shared, *map(k.parent, wanted.own)} - wanted.own
        for path in sorted(needed - self.queues.keys()):
            yield f"{path} is not on the ResourceManager. {advice}"
        flat = {
            k.key(path, name): value for path, keys in wanted.queues.items() for name, value in keys.items()
        }
        after = {**self.keys, **wanted.settings, **flat, **k.child_lists(self.keys, sorted(wanted.own))}
        # A mix that the scheduler already runs with is not this tree's doing.
        mixed = set(_shares_beside_amounts(after)) - set(_shares_beside_amounts(self.keys))
        for path in sorted(mixed - wanted.queues.keys() - ours):
            yield f"{path} has a percentage or weight, and cannot be beside amounts. {advice}, and convert"
        known = {*ours, *(ancestor for path in wanted.queues for ancestor in k.lineage(path))}
        for parent, keys in wanted.queues.items():
            acl = keys.get(k.SUBMIT)
            if (
                acl
                and parent in self.queues
                and is_open(parent, self.queues[parent].get(k.SUBMIT))
                and acl == k.NOBODY
            ):
                for path in self.children[parent]:
                    if not (path in known or k.SUBMIT in self.queues[path]):
                        yield f"closing {parent} would lock everyone out of {path}. {advice}"

    def _update(self, wanted: TreeInputs, keep_amounts: bool) -> TreeUpdate:
        """With `keep_amounts`, shared queues keep their absolute capacities, and get no percentage back."""
        update, own = TreeUpdate(), wanted.own
        removed = self._removable(wanted, update)
        lists = k.child_lists(self.keys, sorted(own), removed)
        writes: Writes = {key: names or None for key, names in lists.items()}
        for path in removed:
            writes |= dict.fromkeys(k.key(path, name) for name in self.queues[path])
        for path in sorted({k.NO_QUEUE, *wanted.queues, *self.marks} - removed):
            old = self.marks.get(path, Mark(created=path in own))
            mark = Mark(created=old.created and path in wanted.queues)
            keys = wanted.queues.get(path, {}) if path else wanted.settings
            for name, value in keys.items():
                writes[_full_key(path, name)] = value
                mark.was[name] = old.was.get(
                    name, None if old.created else self.keys.get(_full_key(path, name))
                )
            # A queue that is kept only because someone else's queue is in it keeps its keys too.
            if mark.created or not old.created:
                previous = {
                    n: v
                    for n, v in old.was.items()
                    if n not in keys and not (keep_amounts and k.is_capacity(n))
                }
                restored = self._restored_values(path, previous, keys)
                writes |= {_full_key(path, name): value for name, value in restored.items()}
                if path in wanted.queues:
                    mark.was |= {
                        n: None for n in previous if k.capacity_label(n) and restored[n] != previous[n]
                    }
            if not path:
                writes |= self._mappings(wanted, old, mark)
                mark.id, mark.holder = self.holder and self.id, self.holder
            writes[self._mark_key(path)] = _encode_mark(mark)
        update.writes = {key: value for key, value in writes.items() if self.keys.get(key) != value}
        update.deletes_capacities = any(
            value is None and path not in removed and (name == "queues" or k.is_capacity(name))
            for key, value in update.writes.items()
            for path, name in [k.split(key, self.queues)]
        )

        gaining_children = {k.parent(path) for path in own - self.queues.keys()}
        update.draining = sorted(
            removed | {path for path in gaining_children if self.children.get(path) == []}
        )
        for path in update.draining:
            if self.queues[path].get("state") != "STOPPED":
                mark = self.marks.get(path) or Mark(created=path in own)
                was = {"state": self.queues[path].get("state")} | mark.was
                update.stops[k.key(path, "state")] = "STOPPED"
                update.stops[self._mark_key(path)] = _encode_mark(mark.model_copy(update={"was": was}))
        return update

    def _restored_values(self, path: str, previous: Writes, keys: k.Keys) -> Writes:
        """The values to write for keys that the tree no longer sets.

        A running queue keeps its state, and its capacity on a label, when the key is merely deleted. So those
        two are reset with an explicit value.
        """
        stored = self.queues.get(path, {})
        capacity = keys.get(k.CAPACITY) or previous.get(k.CAPACITY, stored.get(k.CAPACITY))
        restored = dict(previous)
        for name in (name for name, value in previous.items() if value is None):
            if name == "state" and stored.get(name) == "STOPPED":
                restored[name] = "RUNNING"
            # Root's key must be deleted: root has all of any label that a key names, even at capacity 0.
            elif k.capacity_label(name) and path != k.ROOT:
                restored[name] = NONE.as_capacity(None) if is_absolute(capacity) else "0"
        return restored

    def _removable(self, wanted: TreeInputs, update: TreeUpdate) -> set[str]:
        """The queues that this tree created and no longer wants, unless someone else's queue is in them."""
        removed: set[str] = set()
        for path in reversed(self.queues):
            if path in self.marks and self.marks[path].created and path not in wanted.queues:
                if others := [child for child in self.children[path] if child not in removed]:
                    update.warnings.append(f"{path} is left in place, because {others[0]} is in it")
                else:
                    removed.add(path)
        return removed

    def _mappings(self, wanted: TreeInputs, old: Mark, mark: Mark) -> Writes:
        """Replaces this tree's entries in `queue-mappings`, a key that all owners share."""
        if not (wanted.mappings or old.mappings):
            return {}
        others = [each for each in k.split_list(self.keys.get(k.MAPPINGS)) if each not in old.mappings]
        mark.mappings = list(wanted.mappings)
        return {k.MAPPINGS: ",".join(dict.fromkeys([*wanted.mappings, *others])) or None}


def held_tree(keys: k.Keys, holder: str, wanted: TreeInputs) -> str | None:
    """The id of the tree that an interrupted create or a forced replacement of this resource carries on."""
    ids = []
    for key, value in keys.items():
        if key.startswith(k.PREFIX + MARK_PREFIX):
            with suppress(ValidationError):
                mark = Mark.model_validate_json(value)
                ids += [mark.id] if mark.id and mark.holder == holder else []
    # The first release recorded no holder, and took the ownership mark for the id.
    for id in (*ids, holder):
        marks = StoredConfig(keys, id).marks
        created = {path for path, mark in marks.items() if mark.created}
        is_held = marks and marks.get(k.NO_QUEUE, Mark()).holder in (None, holder)
        # A tree with wholly other queues may be one whose rename has not reached the ResourceManager yet.
        if is_held and (not created or created & wanted.own):
            return id
    return None


def _encode_mark(mark: Mark) -> str | None:
    # Hadoop expands ${...} in values, so the dollar sign is written as a JSON escape.
    return None if mark == Mark() else mark.model_dump_json(exclude_defaults=True).replace("$", "\\u0024")


def _decode_mark(key: str, keys: k.Keys) -> Mark:
    try:
        return Mark.model_validate_json(keys[key])
    except ValidationError:
        raise CloudError(f"{key} was changed on the ResourceManager, and cannot be read. Delete it") from None


def _shares_beside_amounts(keys: k.Keys) -> Iterator[str]:
    """The queues that have a percentage or weight beside or below absolute queues.

    Legacy mode forbids this, but Hadoop does not catch every case.
    """
    if k.allows_mixed_modes(keys):
        return
    for parent, children in k.tree(keys).items():
        shares = [path for path in children if not is_absolute(keys.get(k.key(path, k.CAPACITY)))]
        if len(shares) < len(children) or (
            parent != k.ROOT and is_absolute(keys.get(k.key(parent, k.CAPACITY)))
        ):
            yield from (path for path in shares if not k.is_zero(keys.get(k.key(path, k.CAPACITY))))
