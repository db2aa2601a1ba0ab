"""Seeded intents that fit the test cluster, with what each queue should get, worked out apart."""

import random
from collections import defaultdict

_NAMES = ("a", "b", "a-b", "a_b", "ml", "Team7")


def random_intent(seed):
    """Workloads, arguments, and the guaranteed (MiB, vcores, GPUs) of each (path, label)."""
    draw = random.Random(seed)
    paths = {".".join(draw.choices(_NAMES, k=draw.randint(1, 4))) for _ in range(draw.randint(1, 7))}
    leaves = sorted(path for path in paths if not any(other.startswith(f"{path}.") for other in paths))
    workloads, queues, expected = {}, defaultdict(dict), defaultdict(lambda: (0, 0, 0))
    for number, leaf in enumerate(leaves):
        label = draw.choice(["", "", "", "fast"])
        memory = cpus = gpus = 0
        for index in range(draw.randint(1, 2)):
            replicas, each_gpus = draw.randint(0, 2), draw.randint(0, 2)
            each_memory, each_cpus = draw.randint(1, 30), draw.randint(1, 8)
            workloads[f"w{number}-{index}"] = {
                "queue": leaf,
                "replicas": replicas,
                "max_replicas": replicas + draw.choice([0, 1, 5, 100]),
                "cpus": each_cpus,
                "memory": f"{each_memory}GiB",
                **({"gpus": each_gpus} if each_gpus else {"compute_type": "cpu"}),
            }
            memory += replicas * each_memory * 1024
            cpus += replicas * each_cpus
            gpus += replicas * each_gpus
        names = leaf.split(".")
        for depth in range(1, len(names) + 1):
            place = ".".join(["root", *names[:depth]]), label
            own = (max(memory, 1), cpus, gpus)
            expected[place] = tuple(map(sum, zip(expected[place], own, strict=True)))
        if label:
            queues[leaf]["label"] = label
        if draw.random() < 0.3:
            queues[draw.choice([leaf, names[0]])]["submit"] = {"users": ["ann"], "groups": ["ml"]}
        if draw.random() < 0.3:
            queues[leaf]["default_for"] = {"users": [f"user{number}"]}
    labels = {"fast": {"gpus": 64, "cpus": 256, "memory": "1TiB"}}
    return workloads, {"queues": dict(queues), "labels": labels}, dict(expected)
