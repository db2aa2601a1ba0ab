"""Seeded capacity-scheduler files that Hadoop loads, each with an intent to add to it."""

import random

from tests.targets.yarn.hadoop.servers import LABELLED_NODE, NODE

LABEL = "ssd"
SIZES = {"": (1048576, 256, 64), LABEL: (262144, 64, 16)}
_NAMES = ("eng", "ops", "web", "db", "2024", "true", "a-b")
_ACLS = ("*", " ", "olga", " ml", "eve ops", "ann,*")


def _percents(draw, count):
    """They add up to 100, and some are 0."""
    weights = [draw.choice([0, 1, 2, 3, 5, 9]) for _ in range(count)]
    weights[draw.randrange(count)] += 1
    percents = [100 * weight // sum(weights) for weight in weights]
    percents[weights.index(max(weights))] += 100 - sum(percents)
    return percents


def _absolute(amounts):
    return "[memory={},vcores={},yarn.io/gpu={}]".format(*amounts)


def _part(amounts, percent):
    return tuple(each * percent // 100 for each in amounts)


class _Base:
    def __init__(self, draw, mode, before_3_4):
        self.draw, self.mode, self.before_3_4 = draw, mode, before_3_4
        self.keys, self.leaves, self.parents, self.stopped = {}, [], [], set()
        self.guarantees = {}
        labels = ["", LABEL] if draw.random() < 0.4 else [""]
        self.add_children("root", {label: (SIZES[label], SIZES[label]) for label in labels})
        if LABEL in labels:
            self.keys[f"root.accessible-node-labels.{LABEL}.capacity"] = "100"
        self.maybe(0.3, "root.acl_submit_applications", _ACLS)
        self.maybe(0.4, "root.acl_administer_queue", _ACLS)
        self.maybe(0.2, "maximum-applications", ["500", "20000"])
        self.maybe(0.15, "global-queue-max-application", ["300"])
        self.maybe(0.2, "maximum-am-resource-percent", ["0.5"])
        self.maybe(0.1, "user-limit-factor", ["2"] if not before_3_4 else ["1"])

    def maybe(self, chance, key, values):
        if self.draw.random() < chance:
            self.keys[key] = self.draw.choice(values)

    def add_children(self, parent, room):
        """`room` has the parent's guarantee and ceiling by label."""
        draw = self.draw
        names = draw.sample(_NAMES, draw.randint(0 if parent == "root" else 1, 3))
        if parent == "root" and (not names or draw.random() < 0.85):
            names.insert(0, "default")
        self.keys[f"{parent}.queues"] = ",".join(names)
        rooms = {f"{parent}.{name}": {} for name in names}
        for label, (least, most) in room.items():
            paths = draw.sample(list(rooms), draw.randint(1, len(rooms))) if label else list(rooms)
            for path, percent in zip(paths, _percents(draw, len(paths)), strict=True):
                rooms[path][label] = self.add_capacity(path, label, percent if least[0] else 0, least, most)
        for path, own in rooms.items():
            self.add_queue(path, own, has_label=LABEL in room)

    def add_capacity(self, path, label, percent, least, most):
        prefix = f"{path}.accessible-node-labels.{label}." if label else f"{path}."
        ceiling = self.draw.choice([None, 100, percent, min(percent + 30, 100), *[0] * (not percent)])
        if self.mode == "absolute":
            # Half of the cluster stays free, for the intent.
            percent = max(percent, 5) // 2
            least = _part(least, percent)
            self.keys[f"{prefix}capacity"] = _absolute(least)
            if ceiling:
                most = _part(most, max(ceiling, percent))
                self.keys[f"{prefix}maximum-capacity"] = _absolute(most)
        else:
            least = _part(least, percent)
            self.keys[f"{prefix}capacity"] = f"{percent}{'w' * (self.mode == 'weight')}"
            if ceiling is not None:
                self.keys[f"{prefix}maximum-capacity"] = str(ceiling)
        self.guarantees[path, label] = least
        return least, most

    def add_queue(self, path, room, has_label):
        if has_label:
            self.maybe(0.5, f"{path}.accessible-node-labels", [LABEL] if LABEL in room else [" "])
        self.maybe(0.25, f"{path}.acl_submit_applications", _ACLS)
        self.maybe(0.25, f"{path}.acl_administer_queue", _ACLS)
        self.maybe(0.1, f"{path}.state", ["STOPPED"])
        self.maybe(0.15, f"{path}.maximum-allocation-mb", ["4096", "65536"])
        self.maybe(0.1, f"{path}.maximum-allocation", ["memory-mb=32768,vcores=8,yarn.io/gpu=2"])
        if f"{path}.state" in self.keys or path.rpartition(".")[0] in self.stopped:
            self.stopped.add(path)
        if path != "root.default" and path.count(".") < 3 and self.draw.random() < 0.35:
            self.parents.append(path)
            self.add_children(path, room)
            return
        self.leaves.append(path)
        if LABEL in room:
            self.maybe(0.4, f"{path}.default-node-label-expression", [LABEL])
        self.maybe(0.5, f"{path}.user-limit-factor", ["1", "0.5", "3", "10" if self.before_3_4 else "-1"])
        self.maybe(0.2, f"{path}.minimum-user-limit-percent", ["25"])
        self.maybe(0.25, f"{path}.maximum-applications", ["0", "5", "2000"])
        self.maybe(0.25, f"{path}.maximum-am-resource-percent", ["0.05", "0.6"])
        self.maybe(0.2, f"{path}.ordering-policy", ["fair"])


def random_base(seed, version):
    """The base's keys without their common prefix, then workloads and arguments."""
    draw, before_3_4 = random.Random(seed), version < "3.4"
    mode = draw.choice(
        ["percent", "absolute"] if before_3_4 else ["percent", "percent", "weight", "absolute"]
    )
    base = _Base(draw, mode, before_3_4)
    args = {"hadoop_version": version, "cluster": NODE, "labels": {LABEL: LABELLED_NODE}, "queues": {}}
    if not before_3_4 and draw.random() < 0.25:
        args["settings"] = {"legacy-queue-mode.enabled": "false"}
    else:
        args["convert"] = True

    # An absolute parent must have room, and a parent that keeps its share must have one.
    keeps_its_size = mode == "absolute" or "settings" in args
    parents = [
        path
        for path in base.parents
        if path not in base.stopped and (not keeps_its_size or base.guarantees[path, ""][2] >= 6)
    ]
    workloads = {}
    for name in draw.sample(["vision", "etl", "web"], draw.randint(1, 2)):
        parent = draw.choice(["root", "root", "root.new", *parents])
        if (path := f"{parent}.{name}") in (*base.leaves, *base.parents):
            path += "2"
        is_small = keeps_its_size and parent in parents
        replicas = draw.randint(0, 1 if is_small else 12)
        workloads[name] = {
            "queue": path,
            "replicas": replicas,
            "max_replicas": replicas + draw.choice([1, 30]),
        }
        workloads[name] |= draw.choice([{}, {"memory": "16GiB", "cpus": 4}, {"compute_type": "cpu"}])
        options = args["queues"][path] = {}
        if draw.random() < 0.4:
            options[draw.choice(["submit", "admins"])] = {"users": "ann"}
        if draw.random() < 0.25 and not is_small:
            options["label"], workloads[name]["replicas"] = LABEL, min(replicas, 3)
    return base.keys, workloads, args
