"""Random edits of an intent file. Each leaves an intent that a preview accepts.

An edit changes the intent in place, and returns the work that it is likely to cause, such as `gke create`,
so that the walk can aim a fault at it. It returns None if the intent has nothing for it to change.
"""

from copy import deepcopy

SECTIONS = {
    "gke": {"cluster": "projects/acme/locations/us-central1/clusters/prod", "zone": "us-central1-a"},
    "sagemaker": {"region": "us-east-1", "role_arn": "arn:aws:iam::123456789012:role/serving"},
    "runpod": {"max_fallbacks": 1},
}
_NAMES = "abcde"
_SIZES = ["3GB", "4GB", "4GB", "7GB", "10GB", "20GB", "30GB"]
_REPLICAS = [0, 1, 1, 2, 2, 3, 3, 4, 5, 8]
_LAYOUT = ["1g.24gb", "1g.24gb", "2g.48gb"]


def workload(name, target, replicas, gpu_memory="4GB", **fields):
    """The observer tells whose a pod or a copy is by its image."""
    image = f"123456789012.dkr.ecr.us-east-1.amazonaws.com/{name}:1"
    container = {"image": image, "env": {"TOKEN": "dummy-token"}}
    return {
        "target": target,
        "replicas": replicas,
        "gpu_memory": gpu_memory,
        "container": container,
        **fields,
    }


def intent_of(**workloads):
    return {"workloads": workloads, **deepcopy(SECTIONS)}


def first_intent(random):
    """Two workloads share a GPU on GKE, one has a partition on SageMaker, and one has pods on RunPod."""
    return intent_of(
        a=workload("a", "gke", random.randint(1, 3), isolation="none"),
        b=workload("b", "gke", random.randint(1, 2), isolation="none"),
        c=workload("c", "sagemaker", random.randint(1, 3), pin={"layout": _LAYOUT, "partition": "1g.24gb"}),
        d=workload("d", "runpod", random.randint(2, 4)),
    )


def _pick(random, intent, *targets, where=lambda _: True):
    found = [w for w in intent["workloads"].values() if w["target"] in (targets or SECTIONS) and where(w)]
    return random.choice(found) if found else None


def _change(random, mapping, key, values):
    """Gives the key another of the values. None leaves the key out."""
    mapping[key] = random.choice([value for value in values if value != mapping.get(key)])
    if mapping[key] is None:
        del mapping[key]


def _moves(target):
    return {f"{target} create", "delete"}


def _size(random, intent):
    if chosen := _pick(random, intent):
        chosen.pop("pin", None)
        _change(random, chosen, "gpu_memory", _SIZES)
        return _moves(chosen["target"])
    return None


def _isolation(random, intent):
    if chosen := _pick(random, intent, "gke"):
        chosen.pop("pin", None)
        _change(random, chosen, "isolation", ["hardware", "process", "none", "none"])
        return _moves("gke")
    return None


def _pin(target, pins, work=(), **needs):
    def edit(random, intent):
        if chosen := _pick(random, intent, target):
            chosen.update(gpu_memory="3GB", **needs)
            _change(random, chosen, "pin", pins)
            return _moves(target) | set(work)
        return None

    return edit


def _more_replicas(random, intent):
    if chosen := _pick(random, intent, where=lambda each: each["replicas"] < max(_REPLICAS)):
        chosen["replicas"] = random.choice([count for count in _REPLICAS if count > chosen["replicas"]])
        if "max_replicas" in chosen:
            chosen["max_replicas"] = max(chosen["max_replicas"], chosen["replicas"])
        return {"runpod create" if chosen["target"] == "runpod" else f"{chosen['target']} grow"}
    return None


def _fewer_replicas(random, intent):
    if chosen := _pick(random, intent, where=lambda each: each["replicas"] > 1):
        chosen["replicas"] = random.choice([count for count in _REPLICAS if count < chosen["replicas"]])
        return {"delete" if chosen["target"] == "runpod" else "trim"}
    return None


def _max_replicas(random, intent):
    if chosen := _pick(random, intent, "gke", "sagemaker"):
        _change(random, chosen, "max_replicas", [None, chosen["replicas"] + 1, chosen["replicas"] + 4])
        return set()
    return None


def _add(random, intent):
    if free := [name for name in _NAMES if name not in intent["workloads"]]:
        name, target = random.choice(free), random.choice(["gke", *SECTIONS])
        shares = {"isolation": "none"} if target == "gke" and random.random() < 0.5 else {}
        replicas, size = random.randint(1, 3), random.choice(_SIZES)
        intent["workloads"][name] = workload(name, target, replicas, size, **shares)
        intent.setdefault(target, deepcopy(SECTIONS[target]))
        return {f"{target} create"}
    return None


def _remove(random, intent):
    if len(intent["workloads"]) > 2:
        del intent["workloads"][random.choice(list(intent["workloads"]))]
        return {"delete"}
    return None


def _move_to(target):
    def edit(random, intent):
        if chosen := _pick(random, intent, *(other for other in SECTIONS if other != target)):
            source, chosen["target"] = chosen["target"], target
            chosen.pop("pin", None)
            if target == "runpod":
                chosen.pop("max_replicas", None)
            intent.setdefault(target, deepcopy(SECTIONS[target]))
            # People often delete a section along with its last workload.
            if not _pick(random, intent, source) and random.random() < 0.3:
                del intent[source]
            return _moves(target)
        return None

    return edit


def _image(target):
    def edit(random, intent):
        if chosen := _pick(random, intent, target):
            name = chosen["container"]["image"].rpartition(":")[0]
            _change(random, chosen["container"], "image", [f"{name}:{tag}" for tag in (1, 2, 3)])
            return {f"{target} roll"}
        return None

    return edit


def _argument(target, key, values, work):
    def edit(random, intent):
        if _pick(random, intent, target):
            _change(random, intent[target], key, values)
            return work
        return None

    return edit


def _replan(random, intent):
    intent["replan"] = f"take-{random.randrange(10**6)}"
    return {"gke create", "sagemaker create", "delete"}


_ACCOUNTS = [None, "nodes@acme.iam.gserviceaccount.com", "other@acme.iam.gserviceaccount.com"]
_TIME_SHARED = [{"sharing": "time-sharing", "clients": clients} for clients in (2, 3, 4)]
_SLICES = [{"machine": "a2-highgpu-1g", "partition": name} for name in ("1g.5gb", "2g.10gb", "3g.20gb")]
_PARTITIONS = [{"layout": _LAYOUT, "partition": name} for name in ("1g.24gb", "2g.48gb")]
_POD_TYPES = [{"machine": name} for name in ("NVIDIA GeForce RTX 4090", "NVIDIA L40S")]

EDITS = {
    "gpu_memory": _size,
    "isolation": _isolation,
    "GKE clients": _pin("gke", _TIME_SHARED, isolation="none"),
    "GKE partition": _pin("gke", _SLICES),
    "SageMaker partition": _pin("sagemaker", _PARTITIONS, ["sagemaker grow"]),
    "RunPod type": _pin("runpod", _POD_TYPES),
    "more replicas": _more_replicas,
    "fewer replicas": _fewer_replicas,
    "max_replicas": _max_replicas,
    "add": _add,
    "remove": _remove,
    "move to GKE": _move_to("gke"),
    "move to SageMaker": _move_to("sagemaker"),
    "move to RunPod": _move_to("runpod"),
    "SageMaker image": _image("sagemaker"),
    "RunPod image": _image("runpod"),
    "disk_size_gb": _argument("gke", "disk_size_gb", [None, 200, 300], _moves("gke")),
    "service_account": _argument("gke", "service_account", _ACCOUNTS, _moves("gke")),
    "daemonsets": _argument("gke", "daemonsets", [None, {"cpus": 1.5}, {"memory": "6GiB"}], {"gke create"}),
    "data_centers": _argument("runpod", "data_centers", [None, ["EU-RO-1"], ["US-TX-3"]], _moves("runpod")),
    "keep_superseded": _argument("sagemaker", "keep_superseded", [None, True], set()),
    "replan": _replan,
}
