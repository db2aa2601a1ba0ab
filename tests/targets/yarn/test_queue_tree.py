"""The live resource against Hadoop's own ResourceManager, with faults put in by a proxy."""

import re
import shlex
import ssl
import subprocess
import threading
from dataclasses import replace

import pytest

from pulumi_accelerators.provider.call import mark_of
from pulumi_accelerators.provider.errors import FailedError
from tests.support.programs import program
from tests.support.yarn import P, base_file, compiled, tree_driver, tree_inputs
from tests.targets.yarn.hadoop.servers import ADMIN, SEED, amounts, capacity, free_address, wait_until
from tests.targets.yarn.proxy import Fault, proxy

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("hadoop")]

FIRST = {"vision": {"replicas": 4, "queue": "ml.vision"}, "etl": {"replicas": 2}}
# One resized, one removed and one added.
SECOND = {"vision": {"replicas": 6, "queue": "ml.vision"}, "speech": {"replicas": 1, "queue": "ml.speech"}}
THEIRS = {
    f"{P}root.queues": "default,theirs",
    f"{P}root.default.capacity": "[memory=8192,vcores=8]",
    f"{P}root.theirs.capacity": "[memory=4096,vcores=4]",
}


@pytest.fixture
def driver():
    return tree_driver()


@pytest.fixture
def front(cluster):
    with proxy(cluster.url) as server:
        yield server


def gpus(cluster):
    """The guarantee of each running queue but root and default."""
    return {
        path.removeprefix("root."): capacity(queue, "configuredMin")[2]
        for path, queue in cluster.queues().items()
        if path not in ("root", "root.default") and queue["state"] == "RUNNING"
    }


def settled(driver, inputs):
    driver.refresh()
    assert driver.diff(inputs) == {}


def test_only_the_difference_is_sent_and_it_is_validated_first(front, driver):
    driver.up(tree_inputs(front.url, FIRST))
    front.requests.clear()
    driver.up(tree_inputs(front.url, FIRST, queues={"etl": {"settings": {"state": "STOPPED"}}}))
    writes = [(method, re.findall("<key>(.*?)</key>", body)) for method, _, body in front.requests if body]
    assert writes == [("POST", [f"{P}root.etl.state"]), ("PUT", [f"{P}root.etl.state"])]


FAULTS = {
    "5xx-before": Fault("PUT", 503),
    "5xx-after": Fault("PUT", 500, passed_on=True),
    "dropped-before": Fault("PUT"),
    "dropped-after": Fault("PUT", passed_on=True),
    "no-active": Fault("PUT", 307, headers={"Refresh": "1; url={path}"}),
    "no-active-200": Fault("PUT", 200, "Can not find any active RM. Will retry in next 5 seconds."),
    "no-active-at-all": Fault("GET", 200, "There is no active RM right now."),
    "unconfirmed": Fault("PUT", 200, "<html>Please sign in</html>"),
    "401": Fault("PUT", 401),
    "5xx-on-validate": Fault("POST", 502),
    "dropped-on-read": Fault("GET", skip=1),
}


@pytest.mark.parametrize("name", FAULTS)
def test_each_operation_converges_after_a_fault(cluster, front, driver, name):
    first, second = tree_inputs(front.url, FIRST), tree_inputs(front.url, SECOND)
    # A move has three writes: the new queues, the stop, and the rest. Each of them meets the fault.
    steps = [
        (lambda: driver.up(first), 0, {"ml": 4, "ml.vision": 4, "etl": 2}),
        (lambda: driver.up(second), 0, {"ml": 7, "ml.vision": 6, "ml.speech": 1}),
        (lambda: driver.up(first), 1, {"ml": 4, "ml.vision": 4, "etl": 2}),
        (lambda: driver.up(second), 2, {"ml": 7, "ml.vision": 6, "ml.speech": 1}),
        (driver.destroy, 1, {}),
    ]
    for step, skip, expected in steps:
        front.faults[:] = [fault := replace(FAULTS[name], skip=FAULTS[name].skip + skip)]
        if name == "401":
            with pytest.raises(FailedError, match=r"401.*yarn\.admin\.acl"):
                step()
        step()
        assert fault.hits == 1
        assert gpus(cluster) == expected
    assert cluster.stored() == SEED


def test_a_standby_is_followed_and_one_that_is_down_is_passed_over(cluster, driver):
    with proxy(None, Fault(None, 307, headers={"Location": f"{cluster.url}{{path}}"}, times=999)) as standby:
        driver.up(tree_inputs(f"http://{free_address()},{standby.url}", FIRST))
        assert "PUT" in {method for method, *_ in standby.requests}
    assert gpus(cluster) == {"ml": 4, "ml.vision": 4, "etl": 2}


def test_a_custom_authority_is_trusted_only_when_it_is_given(cluster, driver, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = shlex.split(
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=rm -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([program("openssl"), *request, "-keyout", key, "-out", certificate], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with proxy(cluster.url, tls=tls) as front:
        inputs = tree_inputs(front.url, FIRST)
        with pytest.raises(FailedError, match="Set ca_certificate"):
            driver.up(inputs)
        driver.up(inputs | {"caCertificate": certificate.read_text()})
    assert gpus(cluster)["etl"] == 2


def test_a_user_who_is_no_admin_is_told_at_preview(cluster, driver):
    with pytest.raises(FailedError, match=r"403.*Set user to one of yarn\.admin\.acl"):
        driver.check(tree_inputs(cluster.url, FIRST) | {"user": "eve"})


def test_queues_deleted_outside_are_made_again_and_can_be_destroyed(cluster, driver):
    inputs = tree_inputs(cluster.url, FIRST)
    driver.up(inputs)
    cluster.reset(SEED)
    driver.refresh()
    assert 'queues["root.ml.vision"]' in driver.diff(inputs)
    driver.up(inputs)
    assert gpus(cluster) == {"ml": 4, "ml.vision": 4, "etl": 2}
    cluster.reset(SEED)
    driver.destroy()
    assert cluster.stored() == SEED


def test_a_busy_queue_is_not_removed_and_reverting_starts_it_again(cluster, driver):
    first = tree_inputs(cluster.url, FIRST)
    driver.up(first)
    application = cluster.submit("etl")
    driver.timeout = 3
    with pytest.raises(FailedError, match=r"gave up.*No application was killed\. Those in root\.etl run on"):
        driver.up(tree_inputs(cluster.url, SECOND))
    assert cluster.queues()["root.etl"]["state"] == "DRAINING"
    driver.timeout = 60
    assert driver.up(first) == "update"
    assert gpus(cluster) == {"ml": 4, "ml.vision": 4, "etl": 2}
    assert cluster.application(application)["state"] == "ACCEPTED"


def test_ctrl_c_stops_the_wait_and_the_next_up_finishes(cluster, driver):
    driver.up(tree_inputs(cluster.url, FIRST))
    cluster.submit("etl")

    def interrupt():
        wait_until(lambda: cluster.queues()["root.etl"]["state"] == "DRAINING", "the stop")
        driver.plugin.cancelled.set()

    threading.Thread(target=interrupt, daemon=True).start()
    second = tree_inputs(cluster.url, SECOND)
    with pytest.raises(FailedError, match="interrupted"):
        driver.up(second)
    cluster.kill_applications()
    driver.up(second)
    assert gpus(cluster) == {"ml": 7, "ml.vision": 6, "ml.speech": 1}


def test_a_change_that_is_refused_leaves_no_queue_stopped(cluster, driver):
    driver.up(tree_inputs(cluster.url, FIRST))
    before = cluster.stored()
    with pytest.raises(FailedError, match="refuses the change"):
        driver.up(tree_inputs(cluster.url, SECOND, queues={"ml": {"settings": {"state": "ASLEEP"}}}))
    assert cluster.stored() == before
    assert gpus(cluster)["etl"] == 2


def test_other_peoples_queues_keys_and_mappings_outlive_the_tree(cluster, driver):
    cluster.change(THEIRS | {f"{P}queue-mappings": "u:tom:theirs"})
    before = cluster.stored()
    inputs = tree_inputs(cluster.url, FIRST, queues={"etl": {"default_for": {"users": "ann"}}})
    driver.up(inputs)
    assert cluster.stored()[f"{P}queue-mappings"] == "u:ann:root.etl,u:tom:theirs"
    cluster.change({f"{P}root.etl.priority": "3"})
    settled(driver, inputs)
    driver.destroy()
    assert cluster.stored() == before


def test_a_parent_stays_for_the_queue_that_someone_put_in_it(cluster, driver):
    driver.up(tree_inputs(cluster.url, FIRST, queues={"ml": {"guarantee": {"memory": "9GiB"}}}))
    cluster.change({f"{P}root.ml.queues": "vision,guest", f"{P}root.ml.guest.capacity": "[memory=1024]"})
    driver.destroy()
    assert gpus(cluster) == {"ml": 4, "ml.guest": 0}
    assert not [key for key in cluster.stored() if "accelerators" in key]
    assert "root.ml is left in place, because root.ml.guest is in it" in driver.warnings


@pytest.mark.parametrize(
    ("keys", "workloads", "queues", "message"),
    [
        (THEIRS, {"theirs": {}}, {}, "root.theirs is already on the ResourceManager"),
        (THEIRS, {"etl": {}}, {"etl": {"submit": {"users": "ann"}}}, "lock everyone out of root.theirs"),
        (
            THEIRS | {f"{P}root.default.capacity": "60", f"{P}root.theirs.capacity": "40"},
            {"etl": {}},
            {},
            "root.theirs has a percentage or weight",
        ),
    ],
)
def test_what_would_harm_an_unknown_queue_is_refused_at_preview(
    cluster, driver, keys, workloads, queues, message
):
    cluster.change(keys)
    with pytest.raises(FailedError, match=message):
        driver.check(tree_inputs(cluster.url, workloads, queues=queues))


def test_a_second_stack_neither_takes_nor_removes_the_firsts_queues(cluster, driver):
    inputs = tree_inputs(cluster.url, FIRST)
    other = tree_driver("other")
    checked = other.check(inputs)
    driver.up(inputs)
    with pytest.raises(FailedError, match="belongs to another stack") as failure:
        other.plugin.create(other.urn, checked)
    other.id, other.state = failure.value.id, failure.value.state
    other.destroy()
    assert gpus(cluster) == {"ml": 4, "ml.vision": 4, "etl": 2}


def test_a_leaf_of_the_base_is_taken_over_and_given_back(cluster, driver, tmp_path):
    cluster.change(THEIRS)
    before = cluster.stored()
    base = base_file(tmp_path, {name.removeprefix(P): value for name, value in THEIRS.items()})
    on_cpus = tree_inputs(cluster.url, {"theirs": {"compute_type": "cpu"}}, base=base)
    driver.up(on_cpus)
    assert any("requests for GPUs there are not refused" in each for each in driver.warnings)
    settled(driver, on_cpus)
    driver.up(tree_inputs(cluster.url, {"inner": {"queue": "theirs.inner"}}, base=base))
    assert gpus(cluster) == {"theirs": 1, "theirs.inner": 1}
    driver.destroy()
    assert gpus(cluster) == {"theirs": 0}
    assert cluster.stored() == before | {f"{P}root.theirs.state": "RUNNING"}


def test_smaller_containers_on_cpus_are_no_error_and_no_drift(cluster, driver):
    driver.up(tree_inputs(cluster.url, {"prep": {"compute_type": "cpu", "memory": "16GiB"}}))
    smaller = tree_inputs(cluster.url, {"prep": {"compute_type": "cpu", "memory": "4GiB", "cpus": 2}})
    driver.up(smaller)
    assert amounts(cluster.queues()["root.prep"]["maximumAllocation"]) == (16384, 2, 0)
    settled(driver, smaller)


def test_a_forced_replacement_keeps_the_queues(cluster, driver):
    inputs = tree_inputs(cluster.url, FIRST)
    driver.up(inputs)
    assert driver.up(inputs, replace=True) == "replace"
    assert gpus(cluster) == {"ml": 4, "ml.vision": 4, "etl": 2}


def renamed(driver, name):
    """What an alias does: the same entry in state, under another URN."""
    other = tree_driver(name)
    other.id, other.inputs, other.state = driver.id, driver.inputs, driver.state
    return other


def as_the_first_release_left_it(cluster, driver):
    """Its id was the mark of its URN, and it recorded no holder."""
    old, new = mark_of(driver.id), mark_of(mark_of(driver.urn))
    marks = {key: value for key, value in cluster.stored().items() if key.endswith(old)}
    earlier = {key.replace(old, new): re.sub(r',"id":.*"', "", value) for key, value in marks.items()}
    cluster.change(dict.fromkeys(marks) | earlier)
    driver.id = mark_of(driver.urn)
    del driver.state["holder"]


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_a_new_tree_under_a_renamed_ones_name_leaves_its_queues_alone(cluster, is_upgraded):
    inputs, first = tree_inputs(cluster.url, FIRST), tree_driver("ml")
    first.up(inputs)
    if is_upgraded:
        as_the_first_release_left_it(cluster, first)
        assert first.up(inputs) == "same"
        first.up(inputs, replace=True)
    legacy, new = renamed(first, "legacy"), tree_driver("ml")
    legacy.up(inputs)
    settled(legacy, inputs)

    with pytest.raises(FailedError, match="belongs to another stack or component"):
        new.up(tree_inputs(cluster.url, SECOND))
    new.up(tree_inputs(cluster.url, {"chat": {}}))
    assert gpus(cluster) == {"ml": 4, "ml.vision": 4, "etl": 2, "chat": 1}
    new.destroy()
    assert legacy.up(inputs, replace=True) == "replace"
    assert gpus(cluster) == {"ml": 4, "ml.vision": 4, "etl": 2}
    legacy.destroy()
    assert cluster.stored() == SEED


def test_a_new_tree_is_kept_apart_from_one_whose_rename_is_not_applied_yet(cluster):
    tree_driver("ml").up(tree_inputs(cluster.url, FIRST))
    tree_driver("ml").up(tree_inputs(cluster.url, {"chat": {}}))
    assert gpus(cluster) == {"ml": 4, "ml.vision": 4, "etl": 2, "chat": 1}


def test_a_create_that_never_reached_state_is_carried_on_with(cluster, driver):
    tree_driver().up(tree_inputs(cluster.url, FIRST))
    driver.up(tree_inputs(cluster.url, SECOND))
    driver.destroy()
    assert cluster.stored() == SEED


def test_odd_queues_of_others_stop_nothing(cluster, driver):
    odd = {
        "root.queues": "default,2024,true,été,users",
        "root.default.capacity": "[memory=8192,vcores=8]",
        "root.2024.capacity": "0",
        "root.été.capacity": "[memory=1Gi,vcores=1]",
        "root.été.accelerators-note": "not ours",
        "root.été.some key": "1",
        "root.users.capacity": "[memory=8192,vcores=8]",
        "root.users.auto-create-child-queue.enabled": "true",
        "root.users.leaf-queue-template.capacity": "[memory=1024,vcores=1]",
    }
    cluster.change({P + name: value for name, value in odd.items()})
    before = cluster.stored()
    driver.up(inputs := tree_inputs(cluster.url, FIRST))
    settled(driver, inputs)
    driver.destroy()
    assert cluster.stored() == before
    assert "root.été" in tree_driver().import_(f"{cluster.url}?user={ADMIN}")["queues"]


def test_queues_from_the_rendered_file_are_carried_on_with(cluster, driver):
    driver.up(tree_inputs(None, FIRST))
    cluster.change(compiled(FIRST).merged)
    driver.up(tree_inputs(cluster.url, FIRST))
    driver.up(tree_inputs(cluster.url, SECOND))
    assert gpus(cluster) == {"ml": 7, "ml.vision": 6, "ml.speech": 1}


def test_an_imported_tree_shows_no_change_and_is_then_managed(cluster, driver):
    cluster.change(compiled(FIRST).merged)
    inputs = driver.import_(f"{cluster.url}?user={ADMIN}#root.ml")
    assert list(inputs["queues"]) == ["root.ml", "root.ml.vision"]
    assert driver.diff(inputs) == {}
    driver.up(inputs | {"queues": {"root.ml": inputs["queues"]["root.ml"]}})
    assert gpus(cluster) == {"ml": 4, "etl": 2}
    driver.destroy()
    assert gpus(cluster) == {"etl": 2}
    assert list(tree_driver().import_(f"{cluster.url}?user={ADMIN}")["queues"]) == ["root.etl"]
    with pytest.raises(FailedError, match=r"root\.ml is not a queue"):
        tree_driver().import_(f"{cluster.url}?user={ADMIN}#root.ml")


def test_gpus_of_a_type_that_the_server_lacks_fail_the_update(cluster, driver):
    with pytest.raises(FailedError, match=r"root\.etl has nvidia/miggpu=0 of 2 as its capacity"):
        driver.up(tree_inputs(cluster.url, FIRST, gpu_resource="nvidia/miggpu"))


def test_a_cluster_smaller_than_stated_gets_a_warning(cluster, driver):
    driver.up(tree_inputs(cluster.url, FIRST))
    assert driver.warnings == []
    driver.up(tree_inputs(cluster.url, FIRST, cluster={"gpus": 128, "cpus": 256, "memory": "1TiB"}))
    assert any("YARN scales the queues down" in each for each in driver.warnings)


def test_markup_in_a_value_stays_text(cluster, driver):
    note = '<a> & </value> "é" ${user.name}'
    inputs = tree_inputs(cluster.url, FIRST, settings={"note": note})
    driver.up(inputs)
    assert cluster.stored()[f"{P}note"] == note
    settled(driver, inputs)
