"""What the intent and a base do to each other, and the warnings that say so."""

from pathlib import Path

import pytest

from pulumi_accelerators.targets.yarn.exports import files
from pulumi_accelerators.targets.yarn.planning.keys import DOMINANT
from tests.support.yarn import P, base_file, compiled

VISION = {"vision": {"replicas": 24}}
STOCK = {"root.queues": "default", "root.default.capacity": "100"}
SHARES = {"root.queues": "default,eng", "root.default.capacity": "25", "root.eng.capacity": "75"}
NESTED = SHARES | {"root.eng.queues": "web", "root.eng.web.capacity": "100"}
ABSOLUTE = {
    "root.queues": "default,ml",
    "root.default.capacity": "[memory=100Gi,vcores=10]",
    "root.ml.capacity": "[memory=100Gi,vcores=16,yarn.io/gpu=8]",
    "root.ml.maximum-capacity": "[memory=500Gi,vcores=32,yarn.io/gpu=8]",
    "root.ml.queues": "fit",
    "root.ml.fit.capacity": "[memory=10Gi,vcores=4]",
}
CORE = {f"{path}.accessible-node-labels.CORE.capacity": "100" for path in ("root", "root.default")}
SIZE = {"cpus": 16, "memory": "64GiB"}


@pytest.fixture
def on(tmp_path):
    def compile_on(keys, workloads=VISION, **args):
        return compiled(workloads, base=base_file(tmp_path, keys), **{"convert": True} | args)

    return compile_on


def said(made):
    return "\n".join(map(str, made.warnings))


def test_a_converted_queue_is_told_of_each_limit_that_falls_with_its_guarantee(on):
    [warning] = (each for each in on(SHARES).warnings if "root.eng changes" in each.message)
    assert "its guarantee, from 48 GPUs, 192 vcores, 768GiB to 30 GPUs, 174 vcores, 732GiB" in warning.message
    assert "one user's limit, from 48 GPUs" in warning.message
    assert "its applications, from about 7,500 to 7,148" in warning.message
    assert "ceiling" not in warning.message
    assert Path(warning.source).name == "base.xml:4"


def test_a_change_that_the_options_state_gets_no_warning(on):
    options = {"eng": {"ceiling": {"gpus": 40}, "settings": {"user-limit-factor": 9}}}
    [warning] = (
        each.message for each in on(SHARES, queues=options).warnings if "root.eng changes" in each.message
    )
    assert "ceiling" not in warning
    assert "one user" not in warning


def test_default_gets_no_higher_limit_than_the_base_gave_it(on):
    assert "user-limit-factor" not in on(SHARES).queues["root.default"]
    assert on(STOCK).queues["root.default"]["user-limit-factor"] == "2"
    empty = on(SHARES | {"root.default.capacity": "0", "root.eng.capacity": "100"}).queues["root.default"]
    assert empty.keys() == {"capacity", "maximum-capacity"}
    assert empty["capacity"] == "[memory=0,vcores=0,yarn.io/gpu=0]"


def test_outside_legacy_mode_a_closed_queue_admits_no_applications_or_gets_a_warning(on):
    closed = {"capacity": "0", "maximum-capacity": "0", "maximum-applications": "5"}
    keys = SHARES | {"root.eng.capacity": "100"} | {f"root.default.{n}": v for n, v in closed.items()}
    args = {"convert": False, "settings": {"legacy-queue-mode.enabled": "false"}}
    made = on(keys, **args)
    assert made.queues["root.default"]["maximum-applications"] == "0"
    assert "root.default changes: its applications, from about 5 to 0" in said(made)
    stated = on(keys, queues={"default": {"settings": {"maximum-applications": 9}}}, **args)
    assert stated.queues["root.default"]["maximum-applications"] == "9"
    assert "can hold up other queues" in said(stated)


def test_a_ceiling_does_not_follow_a_parent_that_grows_for_the_intent(on):
    keys = NESTED | {"root.eng.maximum-capacity": "75", "root.eng.web.maximum-capacity": "100"}
    queues = on(keys, {"a": {"max_replicas": 64, "queue": "eng.a"}}).queues
    assert [queues[f"root.{path}"]["maximum-capacity"][-7:] for path in ("eng", "eng.web")] == [
        "gpu=64]",
        "gpu=48]",
    ]


def test_an_acl_that_begins_to_count_gets_a_warning(on):
    acls = {"root.eng.acl_submit_applications": "eve", "root.eng.acl_administer_queue": " ops"}
    made = on(NESTED | acls, queues={"vision": {"submit": {"users": "ann"}}})
    assert made.merged[f"{P}root.eng.acl_submit_applications"] == "eve"
    for path in ("root.eng", "root.eng.web"):
        [warning] = (each.message for each in made.warnings if f"{path} changes" in each.message)
        assert "who may submit, from everyone to group ops, user eve" in warning


def test_a_star_in_a_list_admits_nobody_else_and_opens_no_queue(on):
    acls = {"root.acl_submit_applications": "ann,*", "root.acl_administer_queue": " "}
    made = on(SHARES | acls, queues={"vision": {"submit": {"users": "ann"}}})
    assert "acl_submit_applications" not in made.queues["root.eng"]


def test_a_short_name_that_becomes_ambiguous_gets_a_warning(on):
    made = on(NESTED | {"queue-mappings": "u:ann:web"}, {"web": {}})
    assert "its short name, web, is ambiguous" in said(made)
    assert "entry 1 of queue-mappings does not name exactly one leaf" in said(made)


def test_a_large_workload_says_that_the_exports_cap_every_queues_containers(on):
    large = {"vision": {"memory": "16GiB"}}
    made = on(STOCK, large)
    assert "set yarn.scheduler.maximum-allocation-mb to 16384" in said(made)
    assert "containers of every queue, also of root.default" in said(made)
    stated = on(STOCK | {"resource-calculator": DOMINANT}, large, maximum_allocation={"memory": "200GiB"})
    assert stated.warnings == []
    assert files.yarn_site(stated)["yarn.scheduler.maximum-allocation-mb"] == "204800"


@pytest.mark.parametrize(
    "key", [{"maximum-allocation-mb": "65536"}, {"maximum-allocation": "memory-mb=64G,vcores=2"}]
)
def test_the_clusters_largest_container_is_never_below_a_queues(on, key):
    keys, large = STOCK | {f"root.default.{n}": v for n, v in key.items()}, {"vision": {"memory": "16GiB"}}
    assert files.yarn_site(on(keys, large))["yarn.scheduler.maximum-allocation-mb"] == "65536"
    assert "is below the 64GiB" in said(on(keys, large, maximum_allocation={"memory": "32GiB"}))


def test_the_bases_other_resource_types_stay_declared(on):
    made = on(ABSOLUTE | {"root.default.capacity": "[memory=100Gi,vcores=10,yarn.io/fpga=2]"})
    assert files.resource_types(made) == {"yarn.resource-types": "yarn.io/gpu,yarn.io/fpga"}
    assert "capacity of root.default loses its yarn.io/fpga" in said(made)


@pytest.mark.parametrize(
    ("keys", "args", "message", "remedy"),
    [
        (SHARES, {}, "containers of root.default, root.eng can now be killed", {"preemption": True}),
        (
            SHARES | {"root.acl_submit_applications": "eve", "root.acl_administer_queue": " "},
            {"queues": {"vision": {"submit": {"users": "ann"}}}},
            "the ACLs of root.default, root.eng begin to count",
            {"queues": {}},
        ),
        (
            STOCK | {"root.acl_submit_applications": " ", "root.acl_administer_queue": " "},
            {},
            "let nobody but YARN's admins submit to root.vision",
            {"queues": {"vision": {"submit": {"users": "ann"}}}},
        ),
        (
            STOCK | CORE,
            {"labels": {"CORE": SIZE | {"gpus": 24, "cpus": 64}}},
            "root.vision has none of the label CORE",
            {"queues": {"vision": {"label": "CORE"}}},
        ),
        (
            STOCK | {"root.maximum-allocation": "memory-mb=8192,vcores=4"},
            {},
            "a replica needs 1 GPU, and the maximum-allocation in force in root.vision is 0 GPUs",
            {"queues": {"vision": {"settings": {"maximum-allocation": "memory-mb=8192,vcores=4,gpu=1"}}}},
        ),
        (
            STOCK | {"root.default-node-label-expression": "ssd"},
            {"labels": {"ssd": SIZE | {"gpus": 24, "cpus": 64}}},
            "applications in root.vision ask for the label ssd by default",
            {"queues": {"vision": {"label": "ssd"}}},
        ),
    ],
)
def test_a_warning_about_the_whole_cluster_or_a_new_queue_has_a_remedy(on, keys, args, message, remedy):
    assert message in said(on(keys, **args))
    assert message not in said(on(keys, **args | remedy))


def test_another_calculator_in_the_base_gets_a_warning(on):
    keys = STOCK | {"resource-calculator": "org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator"}
    assert "base.xml:4: base: resource-calculator becomes the dominant one" in said(on(keys))
    assert "resource-calculator becomes the dominant one" in said(on(STOCK))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"ml": {"ceiling": {"cpus": 32}}, "ml.fit": {"ceiling": {"cpus": 64}}},
            "queues.ml.fit.ceiling: is 64 vcores, and the ceiling of root.ml is 32 vcores",
        ),
        ({"ml": {"ceiling": {"gpus": 99}}}, "queues.ml.ceiling: is 99 GPUs, and cluster is 64 GPUs"),
    ],
)
def test_a_ceiling_above_the_parents_gets_a_warning(options, message):
    assert message in said(compiled({"fit": {"queue": "ml.fit"}}, queues=options))


def test_a_ceiling_above_the_parents_gets_a_warning_in_a_base(on):
    made = on(ABSOLUTE | {"root.ml.fit.maximum-capacity": "[memory=20Gi,vcores=64]"})
    expected = (
        "base.xml:8: base: maximum-capacity of root.ml.fit is 64 vcores, and that of root.ml is 32 vcores"
    )
    assert said(made).count(expected) == 1


def test_a_leafs_policy_on_a_parent_gets_a_warning_with_its_line(on):
    made = on(NESTED | {"root.eng.ordering-policy": "fair", "root.eng.web.ordering-policy": "fair"})
    [warning] = (str(each) for each in made.warnings if "ordering-policy" in each.message)
    assert "base.xml:7: base: ordering-policy of root.eng is not a parent queue's policy" in warning


def test_the_same_mistake_in_a_queues_settings_is_placed_there():
    made = compiled({"a": {"queue": "ml.a"}}, queues={"ml": {"settings": {"ordering-policy": "fifo"}}})
    assert said(made).startswith("queues.ml.settings.ordering-policy: ")


def test_a_percent_ceiling_that_hadoop_ignores_is_named_and_not_made_to_count(on):
    made = on(ABSOLUTE | {"root.default.maximum-capacity": "10"})
    assert "maximum-capacity of root.default is ignored by Hadoop" in said(made)
    assert made.queues["root.default"]["maximum-capacity"] == "[memory=1048576,vcores=256,yarn.io/gpu=64]"
