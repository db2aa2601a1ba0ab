"""The writes that bring a ResourceManager's stored keys in line with a tree, and touch nothing else.

What a tree has written is recorded beside it, in one more key on each queue. So an update that was cut
short needs nothing from the stack's state, and a queue without that key is someone else's.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from pydantic import BaseModel, ValidationError

from pulumi_accelerators.provider.errors import CloudError
from pulumi_accelerators.targets.yarn.cloud.inputs import TreeInputs
from pulumi_accelerators.targets.yarn.planning import keys as k
from pulumi_accelerators.targets.yarn.planning.access import is_open
from pulumi_accelerators.targets.yarn.planning.amounts import NONE, is_absolute

MARK = "accelerators-"
_MOST_REFUSALS = 20

Writes = dict[str, str | None]
"""By whole key. None deletes one."""


class Mark(BaseModel):
    created: bool = False
    was: dict[str, str | None] = {}
    """For each key that the tree has set: its value before that."""
    mappings: list[str] = []


@dataclass
class TreeUpdate:
    writes: Writes = field(default_factory=dict)
    deletes_sizes: bool = False
    """Whether a queue that stays loses its children, or a capacity."""
    draining: list[str] = field(default_factory=list)
    """The queues that must first be stopped, and empty."""
    stops: Writes = field(default_factory=dict)
    """The writes that stop them."""
    warnings: list[str] = field(default_factory=list)


def _whole(path: str, name: str) -> str:
    return k.key(path, name) if path else name


def applied(keys: k.Keys, writes: Mapping[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in {**keys, **writes}.items() if value is not None}


class Store:
    """A ResourceManager's keys, as one tree sees them."""

    def __init__(self, keys: k.Keys, owner: str, imported: TreeInputs | None = None) -> None:
        self.keys, self.owner = keys, owner
        self.queues, self.children = k.by_queue(keys), k.tree(keys)
        self.marks = {
            path: _mark(self._mark_key(path), keys)
            for path in (k.NO_QUEUE, *self.queues)
            if self._mark_key(path) in keys
        }
        # An import writes nothing, so its queues have no marks until their first update.
        if imported:
            for path in (imported.own & self.queues.keys()) - self.marks.keys():
                if not self._is_anothers(path):
                    self.marks[path] = Mark(created=True, was=dict.fromkeys(imported.queues[path]))

    def _mark_key(self, path: str) -> str:
        return k.key(path, MARK + self.owner) if path else k.PREFIX + MARK + self.owner

    def _is_anothers(self, path: str) -> bool:
        marks = (k.key(path, name) for name in self.queues[path] if name.startswith(MARK))
        return any(_mark(key, self.keys).created for key in marks if key != self._mark_key(path))

    def written(self, path: str) -> dict[str, str]:
        """The present values of the keys that this tree has set on a queue."""
        names = self.marks[path].was if path in self.marks else ()
        return {name: self.keys[key] for name in names if (key := _whole(path, name)) in self.keys}

    def admit(self, wanted: TreeInputs, deployed: Iterable[str] = ()) -> None:
        """Raises if the tree would harm other people's queues."""
        ours = {*self.marks, *deployed}
        if refusals := [*self._clashes(wanted, ours), *self._obstacles(wanted, ours)]:
            raise CloudError("\n".join(refusals[:_MOST_REFUSALS]))

    def change_to(self, wanted: TreeInputs) -> TreeUpdate:
        self.admit(wanted)
        change = self._change(wanted, keep_amounts=False)
        if any(_mixed(applied(self.keys, change.writes))) and not any(_mixed(self.keys)):
            change = self._change(wanted, keep_amounts=True)
            change.warnings.append(
                "other queues with absolute amounts remain, so the shared queues keep theirs, and do not "
                "get their percentages back"
            )
        return change

    def change_to_interim(self, interim: TreeInputs) -> TreeUpdate:
        """Skips `admit`, because an interim tree is derived from a tree that has passed it."""
        return self._change(interim, keep_amounts=False)

    def _clashes(self, wanted: TreeInputs, ours: set[str]) -> Iterator[str]:
        for path in sorted((wanted.own & self.queues.keys()) - ours):
            if self._is_anothers(path):
                yield f"{path} belongs to another stack or component. Give your queue another name"
            # One that is just as wanted came from this tree's rendered file.
            elif not wanted.queues[path].items() <= self.queues[path].items():
                yield (
                    f"{path} is already on the ResourceManager. To take it over, pass a base that has it, or "
                    "import it. Otherwise give your queue another name"
                )

    def _obstacles(self, wanted: TreeInputs, ours: set[str]) -> Iterator[str]:
        """Other people's queues that the tree does not know of, and cannot stand beside."""
        advice = "Pass the ResourceManager's present configuration as base"
        needed = {*wanted.shared, *map(k.parent, wanted.own)} - wanted.own
        for path in sorted(needed - self.queues.keys()):
            yield f"{path} is not on the ResourceManager. {advice}"
        flat = {
            k.key(path, name): value for path, keys in wanted.queues.items() for name, value in keys.items()
        }
        after = {**self.keys, **wanted.settings, **flat, **k.child_lists(self.keys, sorted(wanted.own))}
        for path in sorted(set(_mixed(after)) - wanted.queues.keys() - ours):
            yield f"{path} has a percentage or weight, and cannot be beside amounts. {advice}, and convert"
        for above, keys in wanted.queues.items():
            acl = keys.get(k.SUBMIT)
            if (
                acl
                and above in self.queues
                and is_open(above, self.queues[above].get(k.SUBMIT))
                and acl == k.NOBODY
            ):
                for path in self.children[above]:
                    if not (path in wanted.queues or path in ours or k.SUBMIT in self.queues[path]):
                        yield f"closing {above} would lock everyone out of {path}. {advice}"

    def _change(self, wanted: TreeInputs, keep_amounts: bool) -> TreeUpdate:
        change, own = TreeUpdate(), wanted.own
        removed = self._removed(wanted, change)
        lists = k.child_lists(self.keys, sorted(own), removed)
        writes: Writes = {key: names or None for key, names in lists.items()}
        for path in removed:
            writes |= dict.fromkeys(k.key(path, name) for name in self.queues[path])
        for path in sorted({k.NO_QUEUE, *wanted.queues, *self.marks} - removed):
            old = self.marks.get(path, Mark(created=path in own))
            mark = Mark(created=old.created and path in wanted.queues)
            keys = wanted.queues.get(path, {}) if path else wanted.settings
            for name, value in keys.items():
                writes[_whole(path, name)] = value
                mark.was[name] = old.was.get(name, None if old.created else self.keys.get(_whole(path, name)))
            # A queue that stays only for someone else's queue in it still needs its keys.
            if mark.created or not old.created:
                back = {
                    n: v
                    for n, v in old.was.items()
                    if n not in keys and not (keep_amounts and k.is_capacity(n))
                }
                given = self._given_back(path, back, keys)
                writes |= {_whole(path, name): value for name, value in given.items()}
                if path in wanted.queues:
                    mark.was |= {n: None for n in back if k.capacity_label(n) and given[n] != back[n]}
            if not path:
                writes |= self._mappings(wanted, old, mark)
            writes[self._mark_key(path)] = _text(mark)
        change.writes = {key: value for key, value in writes.items() if self.keys.get(key) != value}
        change.deletes_sizes = any(
            value is None and path not in removed and (name == "queues" or k.is_capacity(name))
            for key, value in change.writes.items()
            for path, name in [k.split(key, self.queues)]
        )

        growing = {k.parent(path) for path in own - self.queues.keys()}
        change.draining = sorted(removed | {path for path in growing if self.children.get(path) == []})
        for path in change.draining:
            if self.queues[path].get("state") != "STOPPED":
                mark = self.marks.get(path) or Mark(created=path in own)
                was = {"state": self.queues[path].get("state")} | mark.was
                change.stops[k.key(path, "state")] = "STOPPED"
                change.stops[self._mark_key(path)] = _text(mark.model_copy(update={"was": was}))
        return change

    def _given_back(self, path: str, back: Writes, keys: k.Keys) -> Writes:
        """A running queue keeps its state, and its capacity on a label, when the key is only taken away."""
        stored = self.queues.get(path, {})
        capacity = keys.get(k.CAPACITY) or back.get(k.CAPACITY, stored.get(k.CAPACITY))
        given = dict(back)
        for name in (name for name, value in back.items() if value is None):
            if name == "state" and stored.get(name) == "STOPPED":
                given[name] = "RUNNING"
            # Root is the exception: it has all of any label that a key names, even with a capacity of 0.
            elif k.capacity_label(name) and path != k.ROOT:
                given[name] = NONE.spelt(None) if is_absolute(capacity) else "0"
        return given

    def _removed(self, wanted: TreeInputs, change: TreeUpdate) -> set[str]:
        removed: set[str] = set()
        for path in reversed(self.queues):
            if path in self.marks and self.marks[path].created and path not in wanted.queues:
                if others := [child for child in self.children[path] if child not in removed]:
                    change.warnings.append(f"{path} is left in place, because {others[0]} is in it")
                else:
                    removed.add(path)
        return removed

    def _mappings(self, wanted: TreeInputs, old: Mark, mark: Mark) -> Writes:
        """Everyone's mappings share one key."""
        if not (wanted.mappings or old.mappings):
            return {}
        others = [each for each in k.listed(self.keys.get(k.MAPPINGS)) if each not in old.mappings]
        mark.mappings = list(wanted.mappings)
        return {k.MAPPINGS: ",".join(dict.fromkeys([*wanted.mappings, *others])) or None}


def _text(mark: Mark) -> str | None:
    # Hadoop expands ${...} in values, so the JSON spells that sign with an escape.
    return None if mark == Mark() else mark.model_dump_json(exclude_defaults=True).replace("$", "\\u0024")


def _mark(key: str, keys: k.Keys) -> Mark:
    try:
        return Mark.model_validate_json(keys[key])
    except ValidationError:
        raise CloudError(f"{key} was changed on the ResourceManager, and cannot be read. Delete it") from None


def _mixed(keys: k.Keys) -> Iterator[str]:
    """Queues with a percentage or weight beside or below absolute ones. Hadoop misses some of them."""
    if k.mixes_modes(keys):
        return
    for above, children in k.tree(keys).items():
        shares = [path for path in children if not is_absolute(keys.get(k.key(path, k.CAPACITY)))]
        if len(shares) < len(children) or (
            above != k.ROOT and is_absolute(keys.get(k.key(above, k.CAPACITY)))
        ):
            yield from shares
