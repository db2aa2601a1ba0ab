import pytest

from pulumi_accelerators.targets.yarn.planning.amounts import read_amounts, total
from pulumi_accelerators.targets.yarn.planning.keys import by_queue, tree
from tests.support.yarn import P, base_file, compiled, refusal
from tests.targets.yarn.trees import random_intent

CPU = {"compute_type": "cpu"}
NO_GPUS = {"cpus": 64, "memory": "256GiB"}
FAST = {"fast": {"gpus": 8, "cpus": 32, "memory": "128GiB"}}


def warnings(*arguments, **keywords):
    return "\n".join(map(str, compiled(*arguments, **keywords).warnings))


def test_workloads_sum_up_the_tree_and_default_gets_the_rest():
    queues = compiled(
        {
            "a": {"replicas": 16, "max_replicas": 32, "cpus": 4, "memory": "16GiB", "queue": "ml.vision"},
            "b": {"replicas": 2, "gpus": 4, "queue": "root.ml.vision"},
            "c": {"replicas": 1, "queue": "ml.speech.en"},
        }
    ).queues
    assert {path: keys["capacity"] for path, keys in queues.items()} == {
        "root.default": "[memory=780288,vcores=189,yarn.io/gpu=39]",
        "root.ml": "[memory=268288,vcores=67,yarn.io/gpu=25]",
        "root.ml.speech": "[memory=2048,vcores=1,yarn.io/gpu=1]",
        "root.ml.speech.en": "[memory=2048,vcores=1,yarn.io/gpu=1]",
        "root.ml.vision": "[memory=266240,vcores=66,yarn.io/gpu=24]",
    }
    # With room for each workload's application master.
    assert queues["root.ml.vision"]["maximum-capacity"] == "[memory=532480,vcores=132,yarn.io/gpu=40]"


def test_a_replica_counts_as_the_container_that_yarn_would_grant():
    workloads = {"a": {"replicas": 10, "cpus": 0.5, "memory": "1.1GB", "gpu_share": "25%"}}
    assert compiled(workloads).queues["root.a"]["capacity"] == "[memory=20480,vcores=10,yarn.io/gpu=10]"
    assert "[memory=15360," in compiled(workloads, minimum_allocation="512MiB").queues["root.a"]["capacity"]
    assert "rounded up to one" in warnings(workloads)


def test_the_masters_share_lets_the_stated_applications_start():
    keys = compiled({"a": {"replicas": 10}}, queues={"a": {"applications": 4}}).queues["root.a"]
    assert keys["maximum-am-resource-percent"] == "0.4"
    assert keys["maximum-capacity"] == "[memory=28672,vcores=14,yarn.io/gpu=10]"


def test_options_size_a_queue_with_no_workload_and_cap_a_parent():
    workloads = {"a": {"max_replicas": 30, "queue": "ml.a"}}
    options = {
        "ml": {"ceiling": {"gpus": 20}},
        "ml.b": {"guarantee": {"gpus": 4, "cpus": 8, "memory": "8GiB"}, "ceiling": {"gpus": 8}},
    }
    queues = compiled(workloads, queues=options).queues
    assert [read_amounts(queues[f"root.{p}"]["maximum-capacity"]).gpus for p in ("ml", "ml.a", "ml.b")] == [
        20,
        20,
        8,
    ]
    assert "root.ml.a can reach 20 GPUs, not the 30 GPUs" in warnings(workloads, queues=options)


@pytest.mark.parametrize(
    ("version", "counted"),
    [
        ("3.1.4", False),
        ("3.2.3", False),
        ("3.2.4", True),
        ("3.3.0", False),
        ("3.3.1", True),
        ("3.3.6-amzn-4", True),
    ],
)
def test_gpus_are_refused_where_hadoop_would_drop_them(version, counted):
    assert ("gpu" in compiled({"a": CPU}, hadoop_version=version).queues["root.a"]["capacity"]) == counted
    if not counted:
        assert "silently drops" in refusal({"a": {}}, hadoop_version=version)


def test_only_hadoop_3_4_is_told_that_a_user_has_no_limit():
    burst = {"a": {"replicas": 0, "max_replicas": 4}}
    assert compiled(burst).queues["root.a"]["user-limit-factor"] == "-1"
    assert compiled(burst, hadoop_version="3.3.6").queues["root.a"]["user-limit-factor"] == "10240"


def test_the_gpu_resource_has_the_name_given_and_is_absent_without_gpus():
    queues = compiled({"a": {}, "b": CPU}, gpu_resource="nvidia/miggpu").queues
    assert queues["root.a"]["capacity"].endswith(",nvidia/miggpu=1]")
    assert queues["root.b"]["maximum-allocation"] == "memory-mb=2048,vcores=1,nvidia/miggpu=0"
    assert "gpu" not in str(compiled({"b": CPU}, cluster=NO_GPUS).merged)


def test_guarding_a_queue_closes_the_way_to_it_and_opens_those_beside_it():
    workloads = {"a": {"queue": "ml.a"}, "b": {"queue": "ml.b"}}
    queues = compiled(workloads, queues={"ml.a": {"submit": {"users": ["x", "y"], "groups": "g"}}}).queues
    assert {path: keys.get("acl_submit_applications") for path, keys in queues.items()} == {
        "root": " ",
        "root.default": "*",
        "root.ml": None,  # Below root, not set means nobody.
        "root.ml.a": "x,y g",
        "root.ml.b": "*",
    }
    assert queues["root"]["acl_administer_queue"] == " "


def test_a_guarded_parent_keeps_its_children_closed():
    options = {"ml": {"submit": {"groups": "ml"}}, "ml.a": {"submit": {"users": "x"}}}
    queues = compiled({"a": {"queue": "ml.a"}, "b": {"queue": "ml.b"}}, queues=options).queues
    assert "acl_submit_applications" not in queues["root.ml.b"]


def test_users_are_mapped_before_groups_and_before_the_bases_rules(tmp_path):
    base = {"root.queues": "default", "root.default.capacity": "100", "queue-mappings": "u:%user:default"}
    options = {"a": {"default_for": {"groups": "g"}}, "b": {"default_for": {"users": "x"}}}
    merged = compiled({"a": {}, "b": {}}, queues=options, base=base_file(tmp_path, base)).merged
    assert merged[f"{P}queue-mappings"] == "u:x:root.b,g:g:root.a,u:%user:default"


def test_any_other_key_can_be_set():
    options = {"a": {"settings": {"priority": 3, "user-limit-factor": 1.5}}}
    merged = compiled({"a": {}}, queues=options, settings={"node-locality-delay": 0}).merged
    assert [
        merged[P + name] for name in ("root.a.priority", "root.a.user-limit-factor", "node-locality-delay")
    ] == ["3", "1.5", "0"]


@pytest.mark.parametrize(
    ("workloads", "args", "message"),
    [
        (
            {"a": {"replicas": 65}},
            {},
            "cluster: the queues in root are guaranteed 65 GPUs, and cluster has 64",
        ),
        ({"a": CPU | {"replicas": 3, "cpus": 100}}, {}, "guaranteed 300 vcores, and cluster has 256 vcores"),
        ({"a": {"replicas": 3, "memory": "512GiB"}}, {}, "guaranteed 1536GiB, and cluster has 1TiB"),
        (
            {"a": {"replicas": 9}},
            {"labels": FAST, "queues": {"a": {"label": "fast"}}},
            "labels.fast has 8 GPUs",
        ),
        ({"a": {}}, {"cluster": NO_GPUS}, "or write compute_type: cpu"),
        ({"a": {"cpus": 9}}, {"maximum_allocation": {"cpus": 8}}, "maximum_allocation has 8 vcores"),
        ({"a": {}}, {"cluster": {"gpus": 8}}, "cluster: needs cpus and memory"),
        (
            {"a": {"replicas": 4, "queue": "ml.a"}},
            {"queues": {"ml": {"guarantee": {"gpus": 2, "memory": "900GiB"}}}},
            "queues.ml.guarantee: is 2 GPUs, and what is in root.ml needs 4 GPUs",
        ),
        (
            {"a": {"replicas": 4}},
            {"queues": {"a": {"ceiling": {"gpus": 2, "memory": "900GiB"}}}},
            "queues.a.ceiling: is 2 GPUs, and root.a is guaranteed 4 GPUs",
        ),
        ({"ml": {}, "b": {"queue": "ml.b"}}, {}, "workloads.ml.queue: root.ml has queues below it"),
        ({"my job": {}}, {}, "With no queue, the workload's name is its path"),
        ({"a": {"queue": "ml..a"}}, {}, "is not a queue's path"),
        ({"a": {"queue": "ml.capacity"}}, {}, "a word of the scheduler's own keys"),
        ({"a": {"queue": "default"}}, {}, "gets what the other queues leave"),
        ({"vision": {}}, {"queues": {"vison": {"submit": {"users": "x"}}}}, "Did you mean 'vision'?"),
        ({"a": {}}, {"queues": {"a": {}, "root.a": {}}}, "given twice"),
        ({"a": {}}, {"queues": {"a": {"label": "fast"}}}, "'fast' is not in labels"),
        ({"a": {}}, {"queues": {"a": {"submit": {"users": "x, y"}}}}, "is not one user or group"),
        ({"a": {}}, {"queues": {"a": {"settings": {"capacity": 5}}}}, "would skip the checks"),
        ({"a": {}}, {"settings": {"root.a.state": "STOPPED"}}, "is a queue's key"),
        ({"a": {}}, {"settings": {"note": "a\x00"}}, "XML cannot carry"),
        (
            {"a": {}, "b": {}},
            {"queues": {q: {"default_for": {"users": "x"}} for q in "ab"}},
            "already goes to root.a",
        ),
        ({"a": {"accelerators": "h100"}}, {}, "Give root.a a label"),
        ({"a": {"gpu_direct": True}}, {}, "does not set up GPU networking"),
        ({"a": {"queue": "x.q"}, "b": {"queue": "y.q"}}, {"hadoop_version": "3.2.4"}, "end alike"),
        ({"a": CPU}, {"hadoop_version": "2.10.1"}, "no absolute resources"),
        ({"a": {}}, {"hadoop_version": 3.4}, "Write three numbers"),
        ({"a": {}}, {"url": "rm:8088"}, "should be the ResourceManager's web address"),
    ],
)
def test_what_cannot_be_true_is_refused_with_its_place(workloads, args, message):
    assert message in refusal(workloads, **args)


@pytest.mark.parametrize("seed", range(50))
def test_each_resource_nests_on_each_partition(seed):
    workloads, args, expected = random_intent(seed)
    merged = compiled(workloads, **args).merged
    queues = by_queue(merged)
    for label, prefix in (("", ""), ("fast", "accessible-node-labels.fast.")):
        least = {path: read_amounts(keys.get(f"{prefix}capacity", "")) for path, keys in queues.items()}
        most = {
            path: read_amounts(keys.get(f"{prefix}maximum-capacity", "")) for path, keys in queues.items()
        }
        least["root"] = most["root"] = read_amounts("[memory=1Ti,vcores=256,yarn.io/gpu=64]")
        for path, children in tree(merged).items():
            assert least[path] == expected.get((path, label), least[path])
            assert not least[path].above(most[path])
            assert not total(least[child] for child in children).above(least[path])
            assert not any(most[child].above(most[path]) for child in children)


def test_the_order_of_the_input_changes_nothing():
    workloads, args, _ = random_intent(3)
    backwards = args | {"queues": dict(reversed(args["queues"].items()))}
    forwards = compiled(workloads, **args).merged
    assert list(compiled(dict(reversed(workloads.items())), **backwards).merged.items()) == list(
        forwards.items()
    )


def test_before_hadoop_3_4_default_is_kept_off_a_label_only_once_a_queue_uses_it():
    args = {"hadoop_version": "3.3.6", "labels": FAST}
    assert compiled({"a": {}}, **args).merged == compiled({"a": {}}, hadoop_version="3.3.6").merged
    default = compiled({"a": {}}, queues={"a": {"label": "fast"}}, **args).queues["root.default"]
    assert read_amounts(default["accessible-node-labels.fast.maximum-capacity"]) == (1, 0, 0)
