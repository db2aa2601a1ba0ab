"""The rules for a request as it is sent: in a preview, in a fresh plan, and in an export."""

import pytest
import yaml

from pulumi_accelerators import GkeNodePools, testing
from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.gke import GkeMachine
from pulumi_accelerators.intent.errors import IntentError
from pulumi_accelerators.provider.errors import FailedError
from pulumi_accelerators.provider.values import UNKNOWN
from pulumi_accelerators.targets.gke.cloud import request_rules
from pulumi_accelerators.targets.gke.exports.bodies import planned_bodies
from pulumi_accelerators.targets.gke.exports.terraform import render_terraform
from pulumi_accelerators.targets.gke.target import TARGET
from tests.support.gke_intents import WHERE, planned
from tests.targets.gke.test_node_pool import A100, HIGH, L4, RDMA, TOKEN, on, writes

QUEUED = {"queuedProvisioning": {"enabled": True}}
COMPACT = {"placementPolicy": {"type": "compact"}}
EMPTY = {"nodeCount": 0, "maxNodeCount": 4}
PART = on("g4-standard-6", "nvidia-rtx-pro-6000")


def over(inputs, overrides=None, **config):
    return inputs | {"overrides": (overrides or {}) | {"config": config}}


def component(workloads, **arguments):
    return lambda: GkeNodePools("ml", workloads=workloads, **WHERE | arguments)


def test_every_machine_lists_its_boot_disks_and_its_default_is_one():
    assert [name for name, m in Catalog().table(GkeMachine).items() if m.boot_disk not in m.boot_disks] == []


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (L4 | {"diskType": "pd-extreme"}, "cannot boot from pd-extreme. Write pd-balanced or pd-ssd$"),
        (L4 | {"diskType": "hyperdisk-balanced"}, "cannot boot"),
        (A100 | {"diskType": "hyperdisk-ml"}, "cannot boot"),
        (PART | {"diskType": "hyperdisk-extreme"}, "Write hyperdisk-balanced$"),
        (on("e2-medium", diskType="hyperdisk-balanced"), "cannot boot"),
        (on("g2-custom-4-16384", "nvidia-l4", diskType="pd-standard"), "cannot boot"),
        (on("a3-ultragpu-8g-nolssd", diskType="pd-ssd"), "Write hyperdisk-balanced$"),
        (on("c4-standard-8", diskType="ssd"), "cannot boot"),
        (L4 | {"diskType": "pd-extreme", "cluster": UNKNOWN}, "cannot boot"),
        (L4 | {"fallbacks": [{"machineType": "e2-standard-4", "diskType": "pd-x"}]}, r"fallbacks.0..*pd-x"),
        (on("n1-standard-4", "nvidia-l4"), "takes no nvidia-l4. Write a type of the g2 series"),
        (on("n2-standard-8", "nvidia-tesla-t4"), "of the n1 series"),
        (L4 | {"oauthScopes": ["logging.write"]}, "download the GPU driver"),
        (L4 | {"maxPodsPerNode": 513}, "8 to 512"),
        (over(L4, oauth_scopes=["https://www.googleapis.com/auth/monitoring"]), "config.oauthScopes: none"),
        (over(L4, QUEUED), "holds none ready"),
        (over(L4 | EMPTY | {"spot": True}, QUEUED), "cannot be used with spot"),
        (over(L4 | EMPTY | {"reservation": "block"}, QUEUED), "cannot be used with a reservation"),
        (over(L4 | EMPTY | {"flexStart": True}, {"management": {"auto_repair": True}}), "must be false"),
        (over(L4 | {"zones": ["us-central1-a", "us-central1-b"]}, COMPACT), "needs one zone"),
        (over(L4 | {"maxNodeCount": 151}, COMPACT), "holds 150 of g2-standard-8, and not 151"),
        (over(on("n1-standard-4", "nvidia-tesla-t4"), COMPACT), "has no COMPACT"),
        (over(L4, COMPACT | {"upgradeSettings": {"strategy": "blue-green"}}), "blue-green"),
        (over(L4, imageType="WINDOWS_LTSC_CONTAINERD"), "Write COS_CONTAINERD or UBUNTU_CONTAINERD$"),
        (over(L4, imageType="COS"), "cannot run COS"),
        (over(PART, imageType="ubuntu_containerd"), "with a part of a GPU cannot run"),
        (over(RDMA, imageType="UBUNTU_CONTAINERD"), "with GPUDirect cannot run"),
        (over(RDMA, fastSocket={"enabled": True}), "cannot be used with GPUDirect"),
        (over(RDMA, gvnic={"enabled": False}), "contradicts gvnic"),
        (over(L4, fastSocket={"enabled": True}), "needs gVNIC"),
        (over(L4, bootDisk={"provisionedIops": 3000}), "needs a hyperdisk-balanced"),
        (over(HIGH, ephemeralStorageLocalSsdConfig={"localSsdCount": 2}), "comes with 16"),
        (over(L4, confidentialNodes={"enabled": True}), "cannot be one"),
        (over(L4, metadata={"startup-script": "true"}), "keeps the key startup-script"),
        (over(L4, metadata={"a.b": ""}), "only 1 to 127"),
    ],
)
def test_a_request_that_gke_would_refuse_is_refused_at_preview(pool, sandbox, inputs, message):
    with pytest.raises(FailedError, match=message):
        pool.check(inputs)
    assert writes(sandbox) == []


@pytest.mark.parametrize(
    "inputs",
    [
        L4 | {"diskType": "pd-ssd"},
        A100 | {"diskType": "pd-standard"},
        over(HIGH | {"diskType": "hyperdisk-balanced"}, bootDisk={"provisionedIops": 3000}),
        over(L4, COMPACT, imageType="ubuntu_containerd", metadata={"serial-port-enable": "false"}),
        over(L4, fastSocket={"enabled": True}, gvnic={"enabled": True}),
        over(on("e2-standard-4"), imageType="WINDOWS_LTSC_CONTAINERD"),
        over(L4 | EMPTY | {"flexStart": True}, QUEUED),
        L4 | {"oauthScopes": ["logging.write"], "gpuDriverVersion": "installation_disabled"},
        L4 | {"labels": {"cloud.google.com/compute-class": "gpus"}},
    ],
)
def test_a_request_within_the_rules_is_created_without_a_warning(pool, inputs):
    assert (pool.up(inputs), pool.warnings) == ("create", [])


def test_a_queued_pool_on_demand_is_sent_with_no_reservation(pool, gke):
    pool.up(over(L4 | EMPTY, QUEUED))
    body = gke.pools()[pool.id]
    assert body["config"]["reservationAffinity"] == {"consumeReservationType": "NO_RESERVATION"}
    assert (body["autoscaling"]["locationPolicy"], body["management"]) == ("ANY", {"autoUpgrade": True})


@pytest.mark.parametrize(
    ("inputs", "edit", "message"),
    [
        (over(L4 | EMPTY, QUEUED), {"nodeCount": 1}, "holds none ready"),
        (over(L4, imageType="UBUNTU_CONTAINERD"), {"gpuDriverVersion": "latest"}, "the latest driver"),
        (over(L4, COMPACT), {"nodeCount": 151}, "holds 150"),
    ],
)
def test_an_edit_in_place_is_held_to_the_overrides_too(pool, inputs, edit, message):
    pool.up(inputs)
    with pytest.raises(FailedError, match=message):
        pool.check(inputs | edit)


@pytest.mark.parametrize("blank", [None, "", []])
def test_a_blank_override_erases_nothing(pool, gke, blank):
    pool.up(L4 | {"overrides": {"config": blank}})
    assert gke.pools()[pool.id]["config"]["machineType"] == "g2-standard-8"


def test_both_spellings_of_an_override_are_sent(pool, gke):
    pool.up(
        L4 | {"overrides": {"upgradeSettings": {"maxSurge": 2}, "upgrade_settings": {"maxUnavailable": 3}}}
    )
    assert gke.pools()[pool.id]["upgradeSettings"] == {"maxSurge": 2, "maxUnavailable": 3}


@pytest.mark.parametrize(
    ("inputs", "warning"),
    [
        (
            L4 | {"labels": {"cloud.google.com/machine-family": "g2"}},
            "GKE may refuse cloud.google.com/machine",
        ),
        (L4 | {"labels": {"topology.k8s.io/rack": "1"}}, "GKE may refuse topology.k8s.io/rack"),
        (over(L4, {"podIpv4CidrSize": 26}), "podIpv4CidrSize: is not known to be a setting"),
    ],
)
def test_what_probably_goes_wrong_gets_one_warning(pool, inputs, warning):
    for each in (inputs, inputs, inputs | {"nodeCount": 3}):
        pool.up(each)
    assert [warning in each for each in pool.warnings] == [True]


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"disk_type": "pd-extreme"}, "cannot boot from pd-extreme"),
        ({"per_workload": {"job": {"disk_type": "pd-extreme"}}}, "cannot boot from pd-extreme"),
        ({"overrides": QUEUED}, "Write capacity: flex-start"),
        ({"overrides": {"version": "1.26"}}, "needs GKE 1.27.2"),
    ],
)
def test_a_component_a_fresh_plan_and_an_export_refuse_alike(section, message):
    workloads = {"job": {"accelerators": "l4"}}
    with pytest.raises(testing.RefusedError, match=message):
        testing.run(component(workloads, **section))
    for use in (TARGET.pool_settings, render_terraform):
        with pytest.raises(IntentError, match=message):
            use(planned(workloads, **section))


@pytest.mark.parametrize("own", [False, True])
def test_the_planner_chooses_only_machines_and_fallbacks_that_have_the_boot_disk(own):
    def machines(**disk):
        section = {"per_workload": {"job": disk}} if own and disk else disk
        made = planned({"job": {"gpu_memory": "30GB", "isolation": "none"}}, max_fallbacks=4, **section)
        TARGET.pool_settings(made)
        [pool] = made.plan.pools.values()
        return [each.offer.shape.machine[:2] for each in (pool, *pool.fallbacks)]

    assert machines()[0] == "g4"
    with_disk = machines(disk_type="pd-ssd")
    assert (with_disk[0], len(with_disk), "g4" in with_disk) == ("a2", 5, False)


def test_a_need_that_only_machines_without_the_boot_disk_meet_is_refused_for_the_disk():
    with pytest.raises(testing.RefusedError, match="a3-ultragpu-8g cannot boot from pd-ssd"):
        testing.run(component({"job": {"gpu_memory": "140GB", "capacity": "spot"}}, disk_type="pd-ssd"))


def test_a_stricter_rule_does_not_block_a_deployed_component(monkeypatch):
    def run(previous=None, **more):
        workloads = {"job": {"pin": {"machine": "g2-standard-4"}, **more}}
        return testing.run(component(workloads, disk_type="hyperdisk-balanced"), previous=previous)

    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(request_rules, "refusals", lambda _: iter(()))
        deployed = run()
    assert run(deployed).of_type(TOKEN) == deployed.of_type(TOKEN)
    assert run(deployed, replicas=2).of_type(TOKEN)[0].inputs["nodeCount"] == 2
    with pytest.raises(testing.RefusedError, match="cannot boot"):
        run()


def test_a_pool_that_may_be_running_is_only_warned_while_a_label_is_unknown(pool):
    pool.check(L4 | {"diskType": "pd-extreme", "labels": {"team": UNKNOWN}})
    assert ["cannot boot" in each for each in pool.warnings] == [True]


@pytest.mark.parametrize(
    ("row", "section"),
    [
        ({"boot_disk": "hyperdisk-balanced"}, {}),
        ({"boot_disks": ["hyperdisk-balanced"]}, {"disk_type": "hyperdisk-balanced"}),
    ],
)
def test_a_users_catalog_file_says_what_a_machine_boots_from(tmp_path, row, section):
    (catalog := tmp_path / "catalog.yaml").write_text(yaml.safe_dump({"gke": {"g2-standard-4": row}}))
    workloads, section = {"job": {"pin": {"machine": "g2-standard-4"}}}, section | {"catalog": str(catalog)}
    [pool] = testing.run(component(workloads, **section)).of_type(TOKEN)
    [body] = planned_bodies(planned(workloads, **section)).values()
    assert pool.inputs["diskType"] == body["config"]["diskType"] == "hyperdisk-balanced"


def test_facts_about_the_machine_are_no_change_of_the_pool(pool):
    pool.up(L4)
    assert pool.diff(L4 | {"bootDisks": ["pd-balanced"], "minVersions": ["1.30"]}) == {}
