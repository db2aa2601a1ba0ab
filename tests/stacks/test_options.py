"""Components among a user's own: resource options, second instances and second stacks."""

import pytest

from tests.support.stack import Stack

pytestmark = [pytest.mark.engine, pytest.mark.slow, pytest.mark.both_clis]

PRELUDE = """
from pulumi import ResourceOptions, ResourceTransformationResult
from pulumi_accelerators import GkeNodePools, NodePool, Provider

CLUSTER = "projects/acme/locations/us-central1/clusters/prod"

def pools(name, opts=None):
    return GkeNodePools(name, opts, cluster=CLUSTER, zone="us-central1-a", workloads={"chat": {}})

def plain(name, opts=None):
    return NodePool(name, opts, cluster=CLUSTER, zones=["us-central1-a"], machine_type="e2-standard-2")
"""


def test_options_reach_the_children_of_a_component_inside_a_users_own(stack, sandbox):
    stack.program(
        PRELUDE
        + """
def label(args):
    if args.type_.endswith(":NodePool"):
        labels = {**args.props["labels"], "team": "ml"}
        return ResourceTransformationResult({**args.props, "labels": labels}, args.opts)

class Team(pulumi.ComponentResource):
    def __init__(self, name, opts):
        super().__init__("acme:index:Team", name, None, opts)
        timeouts = pulumi.CustomTimeouts(create="7m")
        options = ResourceOptions(parent=self, transformations=[label], custom_timeouts=timeouts)
        self.gpus = pools(name, options)

second = Provider("second", aws_region="eu-west-1")
team = Team("ml", ResourceOptions(providers=[second], protect=True, depends_on=[plain("before")]))
plain("after", ResourceOptions(depends_on=[team.gpus]))
"""
    )
    stack.up()
    created = [
        request.body["nodePool"]["name"].split("-")[0] for request in sandbox.requests("CreateNodePool")
    ]
    assert created == ["before", "ml", "after"]
    [pool] = (resource for resource in stack.resources(":NodePool") if "::ml-" in resource["urn"])
    assert "acme:index:Team$" in pool["urn"]
    assert "::second::" in pool["provider"]
    assert (pool["protect"], pool["inputs"]["labels"]["team"], pool["customTimeouts"]["create"]) == (
        True,
        "ml",
        420,
    )
    assert "protected" in stack.pulumi("destroy", "--yes", fails=True)
    assert len(sandbox.existing()) == 3


def test_two_instances_and_two_stacks_on_one_cluster_keep_apart(stack, sandbox, tmp_path):
    other = Stack(tmp_path / "other", sandbox, name="staging")
    selectors = []
    for each in (stack, other):
        each.program(PRELUDE + "for name in 'ab': pulumi.export(name, pools(name).scheduling['chat'])")
        each.up()
        selectors += [sorted(output["nodeSelector"].items()) for output in each.outputs().values()]
    assert len(sandbox.existing()) == len(set(map(tuple, selectors))) == 4
    other.destroy()
    assert len(sandbox.existing()) == 2
    stack.refresh()
    assert stack.changes() == []


def test_a_provider_from_a_transformation_works_where_default_providers_are_disabled(stack):
    stack.pulumi("config", "set", "--path", "pulumi:disable-default-providers[0]", "accelerators")
    stack.program(
        PRELUDE
        + """
own = Provider("own")

def with_own_provider(args):
    if args.type_.endswith((":NodePool", ":Trim")):
        options = ResourceOptions.merge(args.opts, ResourceOptions(provider=own))
        return ResourceTransformationResult(args.props, options)

pools("ml", ResourceOptions(transformations=[with_own_provider]))
"""
    )
    assert "disabled" not in stack.up()
    assert "::own::" in stack.resources(":NodePool")[0]["provider"]
