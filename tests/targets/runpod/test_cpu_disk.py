"""A CPU workload's disk counts in the choice of its size."""

import pytest

from pulumi_accelerators import RunPodPods, testing

CPU = {"compute_type": "cpu", "container": {"image": "prep:1"}}
PRICES = {"cpu3c-2-4": 0.06, "cpu3c-16-32": 0.48, "cpu5c-8-16": 0.5}


def deploy(workloads=None, previous=None, **args):
    whole = {name: CPU | fields for name, fields in (workloads or {"w": {}}).items()}
    return testing.run(lambda: RunPodPods("ml", workloads=whole, **args).hourly_cost, previous=previous)


def sizes(deployment):
    pods = [pod.inputs for pod in deployment.of_type("accelerators:runpod:Pod")]
    return [(pod["cpuFlavor"], pod["vcpus"], pod["fallbackTypes"]) for pod in pods]


@pytest.mark.parametrize(
    ("disk", "fields", "size"),
    [
        ("20GB", {}, ("cpu3c", 2, ["cpu5c", "cpu3g"])),
        ("20GiB", {}, ("cpu5c", 2, [])),
        ("40GB", {}, ("cpu3c", 4, ["cpu5c", "cpu3g"])),
        ("100GB", {}, ("cpu5c", 8, [])),
        ("100GB", {"cpus": 16}, ("cpu3c", 16, ["cpu5c", "cpu3g"])),
        ("100GB", {"pin": {"machine": "cpu3g"}}, ("cpu3g", 16, [])),
        ("480GB", {}, ("cpu5c", 32, [])),
    ],
)
def test_the_size_and_its_fallbacks_have_the_disk(disk, fields, size):
    assert sizes(deploy({"w": fields}, disk=disk)) == [size]


def test_one_workloads_disk_enlarges_no_other_and_is_in_the_cost():
    both = deploy({"a": {}, "b": {}}, per_workload={"a": {"disk": "100GB"}}, prices=PRICES)
    assert ([size[:2] for size in sizes(both)], both.result) == ([("cpu3c", 16), ("cpu3c", 2)], 0.54)


@pytest.mark.parametrize(
    ("disk", "fields", "message"),
    [
        ("481GB", {}, "cpu5c-32-64 has the most, which is 480GB"),
        ("50GB", {"pin": {"machine": "cpu3c-4-8"}}, "pin.machine cpu3c-4-8 allows.* 40GB"),
    ],
)
def test_a_disk_that_no_allowed_size_has_is_refused(disk, fields, message):
    with pytest.raises(testing.RefusedError, match=f"disk: is {disk}.*{message}"):
        deploy({"w": fields}, disk=disk)


def test_an_edit_moves_a_workload_only_if_its_size_lacks_the_disk_and_a_revert_moves_it_back():
    deployment, found = None, []
    for disk in (None, "100GB", None, "100GB", "120GB", "90GB", "130GB"):
        deployment = deploy(previous=deployment, disk=disk)
        found += [size[:2] for size in sizes(deployment)]
    assert found == [("cpu3c", 2), ("cpu5c", 8), ("cpu3c", 2), *[("cpu5c", 8)] * 3, ("cpu3c", 16)]


@pytest.mark.parametrize("disk_gb", [100, 600])
def test_a_workload_that_an_earlier_release_planned_stays_on_its_size(disk_gb):
    deployed = deploy()
    (plan,), (pod,) = map(deployed.of_type, ("accelerators:index:Plan", "accelerators:runpod:Pod"))
    pools = plan.inputs["plan"]["pools"]
    assert all('"max_disk_gb":20' in pool for pool in pools.values())
    pools |= {id: pool.replace('"max_disk_gb":20', '"max_disk_gb":null') for id, pool in pools.items()}
    pod.inputs["diskGb"] = disk_gb
    upgraded = deploy(previous=deployed, disk=f"{disk_gb}GB")
    assert sizes(upgraded)[0][:2] == ("cpu3c", 2)
