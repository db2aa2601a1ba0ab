import json
import re

import pulumi
import pulumi_gcp as gcp
import pytest
from pulumi import _types

from pulumi_accelerators import IntentError, gcp_node_pools, testing
from pulumi_accelerators.targets.gke.exports.bodies import planned_bodies
from pulumi_accelerators.targets.gke.exports.provider_fields import EXPORTED, leaves
from pulumi_accelerators.targets.gke.target import TARGET
from tests.support.gke_intents import EVERY_KIND, EXPORTS, SECTION, WHERE, planned

GCP_POOL = "gcp:container/nodePool:NodePool"


def terraform(workloads, **section):
    return json.loads(TARGET.formats["terraform"](planned(workloads, **section)))


def only_pool(workload, **section):
    [pool] = terraform({"w": workload}, **section)["resource"]["google_container_node_pool"].values()
    return pool


def test_the_intents_that_the_providers_judge_use_every_field_that_can_be_exported():
    bodies = [body for w, s in EXPORTS.values() for body in planned_bodies(planned(w, **s)).values()]
    assert {path for body in bodies for path, _ in leaves(body)} >= EXPORTED


def test_a_fixed_pool_resizes_in_place_and_an_autoscaled_one_is_left_to_the_autoscaler():
    pin = {"machine": "g2-standard-4"}
    fixed = only_pool({"replicas": 2, "pin": pin})
    assert (fixed["node_count"], "initial_node_count" in fixed) == (2, False)
    scaled = only_pool({"replicas": 2, "max_replicas": 5, "pin": pin})
    assert (scaled["initial_node_count"], "node_count" in scaled) == (2, False)
    assert scaled["autoscaling"]["total_max_node_count"] == 5
    assert "initial_node_count" in scaled["lifecycle"]["ignore_changes"]


def test_an_export_has_the_standby_pools_and_says_what_it_cannot_do():
    workloads = {"w": {"replicas": 4, "max_replicas": 6, "gpus": 1, "accelerators": ["l4", "a100-40gb"]}}
    section = {"zone": None, "zones": [f"us-central1-{letter}" for letter in "abc"], "max_fallbacks": 1}
    document = terraform(workloads, **section)
    first, standby = document["resource"]["google_container_node_pool"].values()
    found = [(pool["initial_node_count"], *pool["autoscaling"].values()) for pool in (first, standby)]
    # One machine of four GPUs holds the two replicas above the guarantee.
    assert standby["node_config"]["machine_type"] == "a2-highgpu-4g"
    assert found == [(1, 4, 6, "ANY"), (0, 0, 1, "ANY")]
    assert first["node_config"]["labels"].items() < standby["node_config"]["labels"].items()
    notes = " ".join(document["//"]["notes"])
    assert "fewer than planned" in notes
    assert "takes no other choice" in notes
    (line,) = TARGET.pool_settings(planned(workloads, **section))
    assert [body["name"] for body in line.settings["standbyPools"]] == [standby["name"]]
    assert len(gcp_node_pools(workloads=workloads, **WHERE | section).pools) == 2


def test_users_text_is_not_a_terraform_template():
    tags = {"tags": {"${k}": "%{ if x }${y} $5 100%"}}
    pool = only_pool({}, overrides={"config": {"resourceManagerTags": tags}})
    assert pool["node_config"]["resource_manager_tags"] == {"$${k}": "%%{ if x }$${y} $5 100%"}


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"overrides": {"bestEffortProvisioning": {"enabled": True}}}, "bestEffortProvisioning: cannot"),
        ({"overrides": {"config": {"sandboxConfig": {}}}}, "config.sandboxConfig: cannot"),
        ({"cluster": None}, "cluster: is required"),
        ({"adopt": {"old": ["w"]}}, "adopt: cannot be exported"),
    ],
)
def test_what_cannot_be_exported_is_refused_and_not_dropped(section, message):
    with pytest.raises(IntentError, match=message):
        terraform({"w": {}}, **section)


def test_the_printed_pins_hold_the_hardware_when_prices_change():
    workloads = EVERY_KIND | {"roomy": {"gpu_memory": "14GB"}}

    def hardware(workloads, **section):
        plan = planned(workloads, **SECTION, **section).plan
        offers = {name: plan.offer(allocation) for name, allocation in plan.allocations()}
        return {
            name: (offer.shape.name, offer.shape.layout, offer.shape.sharing, offer.shape.clients)
            for name, offer in offers.items()
        }

    comment = terraform(workloads, **SECTION)["//"]
    assert "fresh plan" in comment["notes"][0]
    before, cheap = hardware(workloads), {"a2-highgpu-8g": 0.01, "n2-standard-64": 0.01}
    assert hardware(workloads, prices=cheap) != before
    assert (
        hardware({name: w | comment["pins"][name] for name, w in workloads.items()}, prices=cheap) == before
    )


def unrecognised(value, kind, place=""):
    """The keys that a pulumi-gcp input type lacks. The SDK itself would pass them on in silence."""
    if isinstance(value, list):
        return [key for item in value for key in unrecognised(item, kind, place)]
    names = _types.input_type_py_to_pulumi_names(kind)
    found = [place + key for key in value if key not in names]
    for key in value.keys() & names.keys():
        nested = re.search(r"NodePool\w+Args\b", str(kind.__init__.__annotations__[key]))
        if nested:
            found += unrecognised(value[key], getattr(gcp.container, nested[0]), f"{place}{key}.")
    return found


@pytest.mark.parametrize(("workloads", "section"), EXPORTS.values(), ids=EXPORTS)
def test_pulumi_gcp_recognises_every_key(workloads, section):
    def program():
        plan = gcp_node_pools(workloads=workloads, **WHERE, **section)
        for id, pool in plan.pools.items():
            assert unrecognised(pool, gcp.container.NodePoolArgs) == []
            gcp.container.NodePool(id, **pool)

    configs = [pool.inputs["nodeConfig"] for pool in testing.run(program).of_type(GCP_POOL)]
    assert [config["gpudirectStrategy"] for config in configs if "gpudirectStrategy" in config] == ["RDMA"]
    assert all(config["labels"]["costCentre"] == "42" for config in configs)
    misspelt = {"node_config": {"guest_accelerators": [{"gpu_sharing_config": {"clients": 2}}]}}
    assert unrecognised(misspelt, gcp.container.NodePoolArgs) == [
        "node_config.guest_accelerators.gpu_sharing_config.clients"
    ]


def test_the_cluster_and_the_service_account_may_be_outputs():
    def program():
        plan = gcp_node_pools(
            cluster=pulumi.Output.from_input("projects/p/locations/europe-west4/clusters/c"),
            service_account=pulumi.Output.from_input("nodes@example.com"),
            zone="europe-west4-a",
            workloads={"chat": {"max_replicas": 3}},
        )
        [(id, pool)] = plan.pools.items()
        assert plan.ignore_changes[id] == ["initialNodeCount", "nodeConfig.ephemeralStorageLocalSsdConfig"]
        assert plan.scheduling["chat"]["nodeSelector"].items() & pool["node_config"]["labels"].items()
        gcp.container.NodePool(id, **pool)

    [pool] = testing.run(program).of_type(GCP_POOL)
    assert pool.inputs["cluster"] == "projects/p/locations/europe-west4/clusters/c"
    assert pool.inputs["project"] == "p"
    assert pool.inputs["nodeLocations"] == ["europe-west4-a"]
    assert pool.inputs["nodeConfig"]["serviceAccount"] == "nodes@example.com"
    assert pool.inputs["nodeConfig"]["oauthScopes"] == ["https://www.googleapis.com/auth/cloud-platform"]


def test_the_budget_holds_for_an_export():
    with pytest.raises(pulumi.RunError, match="max_hourly_cost"):
        gcp_node_pools(workloads={"w": {"replicas": 50}}, max_hourly_cost=1, **WHERE)
