from pulumi_accelerators.report.preview import Step
from pulumi_accelerators.report.review import Review
from pulumi_accelerators.rollout.change import QueueChange
from tests.support.yarn import TREE, tree_inputs

ONE = "1 GPU, 1 vcore, 2GiB guaranteed, up to 1 GPU, 2 vcores, 4GiB"


def changes(op, old, new, type=TREE):
    states = {
        "oldState": old and {"inputs": old, "custom": True},
        "newState": new and {"inputs": new, "custom": True},
    }
    step = Step.model_validate({"op": op, "urn": f"urn:pulumi:s::p::{type}::yarn", **states})
    return {change.queue: change for change in Review(None, steps=[step]).queues}


def test_each_changed_queue_is_said_before_and_after():
    old = tree_inputs(None, {"same": {}, "gone": {}, "vision": {"replicas": 16, "max_replicas": 32}})
    new = tree_inputs(None, {"same": {}, "new": {}, "vision": {"replicas": 16, "max_replicas": 30}})
    found = changes("update", old, new)
    assert found.keys() == {"root.gone", "root.new", "root.vision"}
    assert found["root.gone"] == QueueChange("root.gone", ONE, None)
    assert found["root.new"] == QueueChange("root.new", None, ONE)
    assert found["root.vision"].before.startswith("16 GPUs, 16 vcores, 32GiB guaranteed, up to 32 GPUs")
    assert found["root.vision"].after.startswith("16 GPUs, 16 vcores, 32GiB guaranteed, up to 30 GPUs")


def test_a_change_of_access_is_said_without_the_capacity():
    guarded = tree_inputs(None, {"a": {}}, queues={"a": {"submit": {"users": "ann", "groups": "ml"}}})
    found = changes("update", tree_inputs(None, {"a": {}}), guarded)
    assert (found["root.a"].before, found["root.a"].after) == ("submit: not set", "submit: ann, group ml")


def test_a_shared_queue_is_never_called_new_or_removed():
    inputs = tree_inputs(None, {"a": {}})
    assert changes("create", None, inputs)["root.default"].before == "as the cluster has it"
    deleted = changes("delete", inputs, None)
    assert (deleted["root.default"].after, deleted["root.a"].after) == ("as the cluster has it", None)


def test_hidden_queues_are_said_to_be_hidden_and_other_resources_have_none():
    assert list(changes("update", {"queues": {}}, {"queues": "[secret]"})) == ["all queues"]
    assert changes("create", None, tree_inputs(None, {"a": {}}), "accelerators:gke:NodePool") == {}
