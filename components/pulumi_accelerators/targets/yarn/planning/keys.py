"""The scheduler's flat keys, and the queue tree that they describe."""

import re
from collections.abc import Container, Iterable, Mapping

PREFIX = "yarn.scheduler.capacity."
ROOT = "root"
DEFAULT = "root.default"
NO_QUEUE = ""
"""Takes the place of a path for the keys of the scheduler as a whole."""

CAPACITY = "capacity"
CEILING = "maximum-capacity"
ALLOCATION = "maximum-allocation"
USER_LIMIT_FACTOR = "user-limit-factor"
MAX_APPLICATIONS = "maximum-applications"
LABELS = "accessible-node-labels"
DEFAULT_LABEL = "default-node-label-expression"
ORDERING_POLICY = "ordering-policy"
SUBMIT = "acl_submit_applications"
ADMINISTER = "acl_administer_queue"
NOBODY = " "
"""The ACL that admits nobody. An empty ACL would count as not set, which on root admits everyone."""

CALCULATOR = f"{PREFIX}resource-calculator"
DOMINANT = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
GLOBAL_MAX_APPLICATIONS = f"{PREFIX}global-queue-max-application"
MAPPINGS = f"{PREFIX}queue-mappings"

QUEUE_KEYS = frozenset(
    (
        *(CAPACITY, CEILING, ALLOCATION, LABELS, SUBMIT, ADMINISTER),
        *("queues", "state", "priority", "ordering-policy", "user-settings", "leaf-queue-template"),
        *("user-limit-factor", "minimum-user-limit-percent", "maximum-am-resource-percent"),
        *("maximum-applications", "max-parallel-apps", "maximum-allocation-mb", "maximum-allocation-vcores"),
        *("default-node-label-expression", "disable_preemption", "intra-queue-preemption"),
        *("default-application-priority", "default-application-lifetime", "maximum-application-lifetime"),
        *("auto-create-child-queue", "auto-queue-creation-v2", "allow-zero-capacity-sum"),
        "acl_application_max_priority",
    )
)
"""The first segments of the common names of a queue's keys. Hadoop has more."""

_CAPACITY_KEY = re.compile(rf"(?:{LABELS}\.([^.]+)\.)?({CAPACITY}|{CEILING})")

Keys = Mapping[str, str]


def key(path: str, name: str) -> str:
    return f"{PREFIX}{path}.{name}"


def on_label(label: str, name: str) -> str:
    """A capacity key's name on a label's partition. The empty label means the nodes with no label."""
    return f"{LABELS}.{label}.{name}" if label else name


def capacity_label(name: str, of: str = CAPACITY) -> str | None:
    """The label on which the key `name` sets a guarantee, or None for any other key.

    With `of=CEILING` it looks for a ceiling instead.
    """
    match = _CAPACITY_KEY.fullmatch(name)
    return (match[1] or "") if match and match[2] == of else None


def is_capacity(name: str) -> bool:
    """Whether a queue's key is a guarantee or a ceiling, on any partition."""
    return bool(_CAPACITY_KEY.fullmatch(name))


def labels_in(own: Keys) -> list[str]:
    """The labels that a queue's own keys name. Hadoop gives it a capacity on each, of 0 if none is set."""
    return list(dict.fromkeys(name.split(".")[1] for name in own if name.startswith(f"{LABELS}.")))


def is_on_label(own: Keys, label: str) -> bool:
    return not label or label in labels_in(own)


def is_zero(capacity: str | None) -> bool:
    """Whether a capacity is 0%, which Hadoop allows beside any other kind. A missing key means the same."""
    return capacity is None or bool(re.fullmatch(r"0+(\.0*)?", capacity.strip()))


def creates_queues(own: Keys) -> bool:
    """Whether Hadoop creates queues below this one as applications arrive."""
    names = ("auto-create-child-queue.enabled", "auto-queue-creation-v2.enabled")
    return any(own.get(name, "").strip().lower() == "true" for name in names)


def parent(path: str) -> str:
    return path.rpartition(".")[0]


def leaf_name(path: str) -> str:
    return path.rpartition(".")[2]


def lineage(path: str) -> list[str]:
    """The paths from root down to the queue itself."""
    return [path[: dot.start()] for dot in re.finditer(r"\.", f"{path}.")]


def split_list(value: str | None) -> list[str]:
    """The distinct items of a comma-separated value, in order."""
    return list(dict.fromkeys(item for piece in (value or "").split(",") if (item := piece.strip())))


def tree(keys: Keys) -> dict[str, list[str]]:
    """The paths of each queue's children. Parents come first."""
    found: dict[str, list[str]] = {}
    pending = [ROOT]
    for path in pending:
        if path not in found:
            found[path] = [f"{path}.{name}" for name in split_list(keys.get(key(path, "queues")))]
            pending += found[path]
    return found


def split(full: str, paths: Container[str]) -> tuple[str, str]:
    """Splits a full key into a queue's path and the rest. A scheduler-wide key has the path `NO_QUEUE`."""
    if not full.startswith(f"{PREFIX}{ROOT}."):
        return NO_QUEUE, full
    rest, end = full.removeprefix(PREFIX), len(ROOT)
    while (dot := rest.find(".", end + 1)) > 0 and rest[:dot] in paths:
        end = dot
    return rest[:end], rest[end + 1 :]


def by_queue(keys: Keys) -> dict[str, dict[str, str]]:
    """Each queue's own keys. Parents come first."""
    found: dict[str, dict[str, str]] = {path: {} for path in tree(keys)}
    for full, value in keys.items():
        path, name = split(full, found)
        if path:
            found[path][name] = value
    return found


def child_lists(keys: Keys, added: Iterable[str], removed: Container[str] = ()) -> dict[str, str]:
    """The `queues` keys that change when paths are added and removed.

    Siblings keep their order. A parent that is left with no children gets an empty string.
    """
    before = tree(keys)
    after = {path: [child for child in children if child not in removed] for path, children in before.items()}
    for path in added:
        if path not in before:
            after.setdefault(parent(path), []).append(path)
    return {
        key(path, "queues"): ",".join(map(leaf_name, children))
        for path, children in after.items()
        if children != before.get(path)
    }


def allows_mixed_modes(keys: Keys) -> bool:
    """Whether Hadoop 3.4 is told to allow percentages and weights beside absolute amounts."""
    return keys.get(f"{PREFIX}legacy-queue-mode.enabled", "").strip().lower() == "false"
