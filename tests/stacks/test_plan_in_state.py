"""The ways in which the engine can lose, hide or withhold a plan that is kept in state."""

import json

import pytest

from pulumi_accelerators.sandbox.gke import STOCKOUT

pytestmark = [pytest.mark.engine, pytest.mark.slow, pytest.mark.both_clis]

CLUSTER = "projects/acme/locations/us-central1/clusters/prod"


def program(workloads, opts="None", before="", name="ml", extra=""):
    return f"""
from pulumi import Alias, ResourceOptions
from pulumi_accelerators import GkeNodePools, NodePool, Provider
{before}
gpus = GkeNodePools(
    {name!r}, {opts}, cluster={CLUSTER!r}, zone="us-central1-a", workloads={workloads!r}, {extra}
)
pulumi.export("pools", gpus.node_pools)
"""


def chat(replicas):
    return {"chat": {"replicas": replicas, "gpu_memory": "4GB", "isolation": "none"}}


def plain_pool(name):
    return f"NodePool({name!r}, cluster={CLUSTER!r}, zones=['us-central1-a'], machine_type='e2-standard-2')"


def test_a_plan_survives_provider_changes_a_rename_and_a_refresh(stack, sandbox):
    stack.program(program(chat(1), extra="prices={'n1-standard-4+1xt4': 0.01}"))
    stack.up()
    pools = sandbox.existing()

    # From here on a fresh plan would choose other hardware, so a lost plan would show.
    dear = "prices={'n1-standard-4+1xt4': 50}"
    stack.program(program(chat(1), extra=dear))
    assert "a fresh plan would save" in stack.up()

    stack.program(program(chat(1), "ResourceOptions(aliases=[Alias(name='ml')])", name="renamed", extra=dear))
    stack.up()
    assert sandbox.existing() == pools

    # The engine itself may replace what leaves a default provider. The new pool is still the planned one.
    [planned] = (each["inputs"]["plan"] for each in stack.resources(":Plan"))
    explicit = "ResourceOptions(providers=[second])"
    pools = None
    for setting in ("'one'", "pulumi.Output.secret('two')"):
        before = f"second = Provider('second', runpod_api_key={setting})"
        stack.program(program(chat(1), explicit, before, name="renamed", extra=dear))
        stack.up()
        assert [each["inputs"]["plan"]["pools"] for each in stack.resources(":Plan")] == [planned["pools"]]
        assert sandbox.existing() == (pools := pools or sandbox.existing())
    stack.refresh()
    assert stack.changes() == []

    unknown = f"second = Provider('second', runpod_api_key={plain_pool('other')}.name)"
    stack.program(program(chat(1), explicit, unknown, name="renamed", extra=dear))
    assert [step for step in stack.changes() if step[1] == "NodePool" and step[0] != "update"] == [
        ("create", "NodePool", "other")
    ]


def test_a_targeted_update_that_leaves_the_plan_out_warns_and_deletes_nothing(stack, sandbox):
    stack.program(program(chat(2), before=plain_pool("other")))
    assert "the engine gave no plan" in stack.up("--target", "**::other")
    assert len(sandbox.existing()) == 1
    stack.up()
    pools = sandbox.existing()

    stack.program(program(chat(9) | {"new": {}}, before=plain_pool("other")))
    assert "edits of the intent are not applied" in stack.up("--target", "**NodePool::ml-*")
    assert sandbox.existing() == pools

    stack.up("--target", "**GkeNodePools::ml", "--target-dependents")
    assert set(stack.outputs()["pools"]) == {"chat", "new"}


def test_a_targeted_update_may_leave_out_a_new_fleet(stack, sandbox):
    gke = {"cluster": CLUSTER, "zone": "us-central1-a"}
    stack.write("intent.json", json.dumps({"workloads": chat(2), "gke": gke}))
    stack.program(f"""
        from pulumi_accelerators import Fleet, NodePool
        {plain_pool("other")}
        Fleet.from_file("ml", "intent.json")
    """)
    assert "the engine gave no plan" in stack.up("--target", "**::other")
    assert len(sandbox.existing()) == 1


def test_a_targeted_update_may_leave_out_planned_capacity_and_a_dependent_component(stack, sandbox):
    workloads = chat(2) | {"big": {"gpus": 2}}
    stack.program(program(workloads, "ResourceOptions(depends_on=[other])", f"other = {plain_pool('other')}"))
    stack.up("--target", "**::other")
    assert len(sandbox.existing()) == 1
    stack.up("--target", "**::ml", "--target", "**::ml-plan")
    assert (len(sandbox.existing()), len(stack.resources(":Plan"))) == (1, 1)
    stack.up()
    assert len(sandbox.existing()) == 3


def test_a_provider_that_waits_for_a_failed_resource_deletes_nothing(stack, sandbox):
    explicit = "ResourceOptions(providers=[second])"
    stack.program(program(chat(2), explicit, "second = Provider('second')"))
    stack.up()
    [pool] = sandbox.existing()
    sandbox.inject("CreateNodePool", STOCKOUT, match="e2-standard-2")
    waiting = f"second = Provider('second', ResourceOptions(depends_on=[{plain_pool('other')}]))"
    stack.program(program({"chat": {"accelerators": "l4"}}, explicit, waiting))
    stack.up("--continue-on-error", fails=True)
    assert pool in sandbox.existing()


def test_a_failed_dependency_deletes_nothing_when_the_update_goes_on(stack, sandbox):
    stack.program(program(chat(2)))
    stack.up()
    [pool] = sandbox.existing()
    sandbox.inject("CreateNodePool", STOCKOUT, match="e2-standard-2")
    stack.program(program(chat(2), "ResourceOptions(depends_on=[other])", f"other = {plain_pool('other')}"))
    stack.up("--continue-on-error", fails=True)
    assert pool in sandbox.existing()
    assert len(stack.resources(":Plan")) == 1


def test_a_failed_move_keeps_the_old_pool_when_the_update_goes_on(stack, sandbox):
    stack.program(program(chat(2)))
    stack.up()
    [pool] = sandbox.existing()
    sandbox.inject("CreateNodePool", STOCKOUT, match="nvidia-l4")
    stack.program(program({"chat": {"accelerators": "l4"}}) + plain_pool("other"))
    output = stack.up("--continue-on-error", fails=True)
    assert "so this update deletes nothing" in output
    assert "Traceback" not in output
    assert pool in sandbox.existing()
    assert len(sandbox.existing()) == 3

    sandbox.release()
    stack.up()
    assert pool not in sandbox.existing()


def test_a_move_that_waits_for_a_failed_resource_keeps_the_old_pool(stack, sandbox):
    stack.program(program(chat(2)))
    stack.up()
    [pool] = sandbox.existing()
    sandbox.inject("CreateNodePool", STOCKOUT, match="e2-standard-2")
    moved = {"chat": {"accelerators": "l4"}}
    stack.program(program(moved, before=f"other = {plain_pool('other')}", extra="labels={'by': other.name}"))
    stack.up("--continue-on-error", fails=True)
    assert pool in sandbox.existing()

    sandbox.release()
    stack.up()
    assert pool not in sandbox.existing()


def test_a_refusal_reads_as_a_message_and_buys_nothing(stack, sandbox):
    stack.program(program({"huge": {"gpu_memory": "900GB"}, "odd": {"accelerators": "h10"}}))
    output = stack.up(fails=True)
    assert "workloads.huge.gpu_memory" in output
    assert "workloads.odd.accelerators" in output
    assert "Traceback" not in output
    assert sandbox.existing() == []


def test_a_one_line_edit_previews_as_a_few_lines_with_the_workload_and_the_cost(stack):
    others = {f"job-{n}": {"compute_type": "cpu"} for n in range(20)}
    stack.program(program(chat(2) | others))
    stack.up()
    stack.program(program(chat(9) | others))
    output = stack.pulumi("preview", "--diff")
    assert "replicas: 2 => 9" in output
    assert "hourlyCost" in output
    assert "job-" not in output
    assert len(output.splitlines()) < 45


@pytest.mark.parametrize("names", [("ml", "legacy"), ("legacy", "ml")])
def test_a_component_that_takes_the_name_of_a_renamed_one_gets_selectors_of_its_own(stack, sandbox, names):
    def selector(name):
        return stack.outputs()[name]["chat"]["nodeSelector"]

    def component(name, opts="None"):
        return program(chat(1), opts, name=name).replace(
            '"pools", gpus.node_pools', f"{name!r}, gpus.scheduling"
        )

    stack.program(component("ml"))
    stack.up()
    original = selector("ml")
    stack.program(component("legacy", "ResourceOptions(aliases=[Alias(name='ml')])"))
    stack.up()
    stack.program("".join(map(component, names)))
    stack.up()

    assert selector("legacy") == original != selector("ml")
    assert stack.changes() == []


def test_a_plan_is_settled_by_the_update_that_changes_it_and_still_warns(stack):
    stack.program(program({"chat": {"capacity": "flex-start", "max_replicas": 2}}))
    stack.up()
    [plan], [component] = stack.resources(":Plan"), stack.resources(":GkeNodePools")
    _, *warnings = plan["inputs"]["settled"]
    assert warnings
    assert component["outputs"].keys() <= {"hourly_cost", "team_costs"}
    preview = stack.pulumi("preview", "--expect-no-changes")
    assert all(warning in preview for warning in warnings)
