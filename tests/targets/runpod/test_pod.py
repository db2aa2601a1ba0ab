import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from pulumi_accelerators.provider.diff import changes
from pulumi_accelerators.provider.errors import FailedError
from pulumi_accelerators.provider.operations import Operations
from pulumi_accelerators.provider.values import UNKNOWN, reveal, secret
from pulumi_accelerators.rollout.change import Effect
from pulumi_accelerators.sandbox import Failure
from pulumi_accelerators.sandbox.runpod import (
    BLOCKED,
    LAGGING,
    NO_BALANCE,
    NO_CAPACITY,
    POOL_CLOSED,
    QUOTES,
    STALE,
    START_FAILS,
    WRONG_HARDWARE,
    RunPod,
)
from pulumi_accelerators.targets.runpod.resources import LIFECYCLES
from tests.support.driver import Driver
from tests.support.lifecycle_suite import PLANTED, Case, LifecycleSuite
from tests.support.runpod import request_violations

pytestmark = pytest.mark.slow

TOKEN = "accelerators:runpod:Pod"
RTX, L40S, H200 = "NVIDIA GeForce RTX 4090", "NVIDIA L40S", "NVIDIA H200"
GPU = {"gpuType": RTX, "image": "serve:1"}
CPU = {"computeType": "CPU", "cpuFlavor": "cpu3g", "vcpus": 4, "image": "prep:1"}
FLEXIBLE = GPU | {"fallbackTypes": [L40S, H200]}
FULL = GPU | {
    "gpuCount": 2,
    "minCudaVersion": "12.4",
    "dataCenters": ["eu-ro-1"],
    "command": ["sh", "-c", "echo 'a b' \"$HOME\" # c", ""],
    "env": {"MODE": "fast"},
    "ports": [8000, "22/TCP"],
    "diskGb": 80,
    "registry": "login",
    "networkVolume": "volume",
    "volumePath": "/data",
    "startSsh": True,
}
OPERATIONS = {"create": "createPod", "read": "listPods", "update": "updatePod", "delete": "deletePod"}


def find(_):
    return LIFECYCLES[0]


class TestGpuPod(LifecycleSuite):
    @pytest.fixture
    def case(self):
        planted = {"env": {"TOKEN": secret(PLANTED)}, "command": ["serve", secret(PLANTED)]}
        return Case(TOKEN, FULL, {"gpuType": L40S}, OPERATIONS, {"image": "serve:2"}, planted)


class TestCpuPod(LifecycleSuite):
    @pytest.fixture
    def case(self):
        planted = {"env": {"TOKEN": secret(PLANTED)}}
        return Case(TOKEN, CPU, {"vcpus": 8}, OPERATIONS, {"ports": ["80/http"]}, planted)


@pytest.fixture
def pod(sandbox):
    return Driver(TOKEN, sandbox, find=find)


@pytest.fixture
def runpod(sandbox):
    return RunPod(sandbox)


def sent(sandbox, operation="createPod"):
    return [logged.body for logged in sandbox.requests(operation)]


def sell_out(sandbox, *types):
    for type_id in types:
        sandbox.inject("createPod", NO_CAPACITY, times=None, match=type_id)


def test_every_request_fits_runpods_schema(pod, sandbox):
    pod.up(FULL)
    pod.up(FULL | {"registry": None, "command": [], "env": {}, "ports": [], "volumePath": "/else"})
    pod.up(FULL | {"entrypoint": ["bash", "-c"], "running": False})
    pod.up(GPU | {"allowedCudaVersions": ["12.8"], "cloud": "community"})
    pod.up(CPU)
    pod.destroy()
    log = sandbox.requests()
    assert {each.operation for each in log} == {*OPERATIONS.values(), "podAction", "getPod"}
    for each in log:
        assert request_violations(each.request.method, each.request.path, each.body) == []


def test_host_floors_are_the_only_fields_newer_than_the_schema(pod, sandbox):
    pod.up(GPU | {"minVcpusPerGpu": 16, "minMemoryGbPerGpu": 64})
    (body,) = sent(sandbox)
    assert body["gpu"] == {"id": RTX, "count": 1, "minVcpuCountPerGpu": 16, "minRamPerGpu": 64}
    assert request_violations("POST", "/v2/pods", body, floors=True) == []


def test_outputs_give_addresses_and_the_price_charged(pod, runpod):
    pod.up(FULL)
    assert pod.values["urls"] == {"8000": f"https://{pod.id}-8000.proxy.runpod.net"}
    assert list(pod.values["tcpAddresses"]) == ["22"]
    assert (pod.values["hourlyCost"], pod.values["dataCenter"]) == (1.78, "EU-RO-1")
    live = runpod.pods()[pod.id]
    assert (live["name"], live["resets"]) == (pod.values["podName"], 0)
    assert not live["name"].endswith("creating")


@pytest.mark.parametrize(
    ("inputs", "other", "key", "unused"),
    [
        (CPU, {"gpuType": RTX, "minCudaVersion": "12.4"}, "gpu", "gpu_type, min_cuda_version"),
        (GPU, {"cpuFlavor": "cpu3c", "vcpus": 8}, "cpu", "cpu_flavor, vcpus"),
    ],
)
def test_the_other_kinds_properties_are_named_not_sent_and_no_diff(pod, sandbox, inputs, other, key, unused):
    pod.up(inputs | other)
    assert key not in sent(sandbox)[0]
    assert pod.warnings[0].endswith(f"these are not used: {unused}")
    assert pod.diff(inputs) == {}


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"image": "i"}, "gpu_type: is required when compute_type is gpu"),
        (CPU | {"vcpus": 6}, "Write 8"),
        (GPU | {"computeType": "tpu"}, "Allowed: gpu, cpu"),
        (GPU | {"ports": ["53/udp"]}, "'53/udp' is not a port"),
        (GPU | {"minCudaVersion": "12"}, "major.minor"),
        (GPU | {"minCudaVersion": "12.1", "allowedCudaVersions": ["12.8"]}, "Keep one"),
        (GPU | {"replicaSet": "chat"}, "replicas: is required with replica_set"),
        (GPU | {"replicas": 3}, "replica_set: is required with replicas"),
        (GPU | {"networkVolume": "v", "cloud": "community"}, "only Secure Cloud"),
        (GPU | {"env": {f"V{n}": "" for n in range(51)}}, "at most 50"),
        (GPU | {"env": {"BIG": "x" * 102_400}}, "at most 102,400"),
    ],
)
def test_what_runpod_would_refuse_is_refused_at_preview(pod, sandbox, inputs, message):
    with pytest.raises(FailedError, match=message):
        pod.check(inputs)
    assert sandbox.requests() == []


def test_wiring_that_is_not_yet_known_previews(pod):
    unknown = {"image": UNKNOWN, "env": {"A": UNKNOWN}, "dataCenters": UNKNOWN, "networkVolume": UNKNOWN}
    pod.check(FULL | unknown)
    pod.up(FULL)
    assert pod.diff(FULL | {"image": UNKNOWN, "env": {"A": UNKNOWN}}) == {"image": False, "env": False}
    assert pod.diff(FULL | unknown)["networkVolume"]


class TestFallback:
    def test_the_next_type_is_tried_and_is_no_diff_afterwards(self, pod, sandbox):
        sell_out(sandbox, RTX)
        sandbox.inject("createPod", POOL_CLOSED, match=L40S)
        pod.up(FLEXIBLE)
        assert [body["gpu"]["id"] for body in sent(sandbox)] == [RTX, L40S, H200]
        assert (pod.values["obtainedType"], pod.values["hourlyCost"]) == (H200, 5.29)
        assert H200 in pod.warnings[0]
        pod.refresh()
        assert pod.diff(FLEXIBLE) == {}

    def test_a_new_list_touches_no_running_pod(self, pod, sandbox):
        sell_out(sandbox, RTX)
        pod.up(FLEXIBLE)
        assert pod.up(GPU | {"unfitTypes": [H200]}) == "same"
        assert pod.up(GPU | {"image": "serve:2"}) == "update"
        pod.refresh()
        assert pod.up(GPU | {"image": "serve:2"}) == "same"

    def test_a_pod_whose_type_became_unfit_is_replaced(self, pod, sandbox):
        sell_out(sandbox, RTX)
        pod.up(FLEXIBLE)
        assert pod.up(GPU | {"fallbackTypes": [H200], "unfitTypes": [L40S]}) == "replace"
        assert pod.values["obtainedType"] == H200

    def test_asking_for_the_type_that_it_fell_back_to_keeps_the_pod(self, pod, sandbox, runpod):
        sell_out(sandbox, RTX)
        pod.up(FLEXIBLE)
        assert pod.up(GPU | {"gpuType": L40S}) == "update"
        assert runpod.pods()[pod.id]["resets"] == 0

    def test_when_none_is_placed_the_error_keeps_each_reason(self, pod, sandbox):
        sell_out(sandbox, RTX, L40S)
        sandbox.inject("createPod", POOL_CLOSED, match=H200)
        with pytest.raises(
            FailedError, match=f"(?s){RTX}, {L40S}: .*no longer any.*{H200}: .*403.*again later"
        ):
            pod.up(FLEXIBLE)
        assert (pod.id, sandbox.existing()) == (None, [])

    def test_a_broken_rule_is_not_called_a_lack_of_capacity(self, pod):
        with pytest.raises(FailedError, match=r"(?s)too many GPUs.*request itself"):
            pod.up(FLEXIBLE | {"gpuCount": 9})

    @pytest.mark.parametrize(
        ("fault", "message"),
        [
            (NO_BALANCE, "Add credit"),
            (Failure.EXPIRED_CREDENTIALS, "RUNPOD_API_KEY"),
            (BLOCKED, "Cloudflare"),
        ],
    )
    def test_a_refusal_that_no_type_escapes_stops_at_once(self, pod, sandbox, fault, message):
        sandbox.inject("createPod", fault)
        with pytest.raises(FailedError, match=message):
            pod.up(FLEXIBLE)
        assert len(sent(sandbox)) == 1


class TestUnclearCreate:
    @pytest.mark.parametrize("fault", [Failure.ERROR_AFTER, Failure.DROP_AFTER])
    def test_the_pod_is_found_even_if_the_list_lags(self, pod, sandbox, runpod, fault):
        sandbox.inject("createPod", fault)
        lag = sandbox.inject("listPods", LAGGING, times=3)
        pod.up(FLEXIBLE)
        assert (list(runpod.pods()), len(sent(sandbox)), lag.hits) == ([pod.id], 1, 3)

    def test_it_is_never_sent_twice_and_the_next_run_finds_it_on_the_last_page(self, pod, sandbox, runpod):
        sandbox.inject("createPod", Failure.ERROR_AFTER)
        sandbox.inject("listPods", LAGGING, times=None)
        with pytest.raises(FailedError, match="not sent twice"):
            pod.up(FLEXIBLE)
        sandbox.release()
        (lost,) = runpod.pods()
        for number in range(3):
            Driver(TOKEN, sandbox, f"newer-{number}", find=find).up(GPU)
        runpod.set_page_size(1)
        pod.up(FLEXIBLE)
        assert (pod.id, len(runpod.pods())) == (lost, 4)

    def test_a_pod_of_the_same_name_in_another_stack_is_not_claimed(self, pod, sandbox, runpod):
        other = Driver(TOKEN, sandbox, find=find)
        other.urn = other.urn.replace(":test:", ":production:")
        sandbox.inject("createPod", START_FAILS)
        with pytest.raises(FailedError):
            other.up(GPU)
        sandbox.inject("createPod", Failure.ERROR_AFTER)
        pod.up(GPU)
        assert list(runpod.pods()) == [other.id, pod.id]

    def test_several_pods_with_the_mark_are_an_error_and_none_is_touched(self, pod, sandbox, runpod):
        for _ in range(2):
            twin = Driver(TOKEN, sandbox, find=find)
            twin.up(GPU)
        for id, live in runpod.pods().items():
            runpod.edit(id, name=f"{live['name']}-creating")
        with pytest.raises(FailedError, match="several unfinished"):
            pod.up(GPU)
        assert len(runpod.pods()) == 2


def test_a_pod_that_is_not_ready_in_time_is_kept_in_state(pod, sandbox, runpod):
    sandbox.hold("createPod")
    pod.timeout = 3
    with pytest.raises(FailedError, match="gave up"):
        pod.up(GPU)
    assert list(runpod.pods()) == [pod.id]
    pod.destroy()
    assert sandbox.existing() == []


def test_a_pod_in_error_ends_the_wait_and_is_replaced(pod, sandbox, runpod):
    sandbox.inject("createPod", START_FAILS)
    with pytest.raises(FailedError, match="ERROR"):
        pod.up(GPU)
    broken = pod.id
    assert pod.up(GPU) == "replace"
    assert list(runpod.pods()) == [pod.id] != [broken]


def test_a_new_pod_that_has_failed_by_the_first_look_is_not_started_again(pod, sandbox):
    sandbox.polls = 1
    sandbox.inject("createPod", START_FAILS)
    with pytest.raises(FailedError, match="state ERROR"):
        pod.up(GPU)
    assert sandbox.requests("podAction") == []


@pytest.mark.parametrize("inputs", [CPU, GPU])
def test_other_hardware_than_was_asked_for_is_deleted(pod, sandbox, inputs):
    sandbox.inject("createPod", WRONG_HARDWARE)
    with pytest.raises(FailedError, match="8 of NVIDIA B200"):
        pod.up(inputs)
    assert sandbox.existing() == []


def test_a_404_just_after_a_create_is_not_believed(pod, sandbox):
    lags = [sandbox.inject(operation, LAGGING, times=n) for operation, n in (("listPods", 3), ("getPod", 2))]
    pod.up(GPU)
    lags.append(sandbox.inject("deletePod", LAGGING))
    pod.destroy()
    assert ([lag.hits for lag in lags], sandbox.existing()) == ([3, 2, 1], [])


class TestEdits:
    @pytest.mark.parametrize(
        ("edit", "warning"),
        [
            ({"image": "serve:2", "env": {"MODE": "slow"}}, "changing env, image resets the pod"),
            ({"diskGb": 100}, "changing disk_gb resets the pod, and its container disk is wiped"),
            (
                {"gpuCount": 1},
                "changing gpu_count replaces the pod, and its disk is lost. Its network volume",
            ),
            ({"running": False}, "changing running stops the pod"),
        ],
    )
    def test_the_preview_says_what_is_lost(self, pod, edit, warning):
        pod.up(FULL)
        pod.diff(FULL | edit)
        assert [text[: len(warning)] for text in pod.warnings] == [warning]

    @pytest.mark.parametrize(
        ("edit", "effects"),
        [
            ({"image": "serve:2"}, [Effect.RESTART]),
            ({"image": "serve:2", "gpuCount": 2}, [Effect.REPLACE]),
            ({"image": "serve:2", "running": False}, [Effect.STOP]),
            ({"fallbackTypes": [L40S]}, []),
            (None, [Effect.DELETE]),
        ],
    )
    def test_each_disruption_has_its_effect(self, edit, effects):
        (kind,) = LIFECYCLES
        old, new = kind.inputs(**GPU), edit and kind.inputs(**GPU | edit)
        found = kind.disruptions(old, new, changes(old, new) if new else ())
        assert [change.effect for change in found] == effects

    def test_an_unclear_edit_is_not_sent_again_because_the_list_lags(self, pod, sandbox, runpod):
        pod.up(GPU)
        sandbox.clear_requests()
        lost = sandbox.inject("updatePod", Failure.ERROR_AFTER)
        sandbox.inject("listPods", STALE, times=3, match=lambda _: lost.hits > 0)
        pod.up(GPU | {"image": "serve:2"})
        assert (len(sent(sandbox, "updatePod")), runpod.pods()[pod.id]["status"]) == (1, "RUNNING")

    def test_only_what_changed_is_sent_once_and_the_ssh_keys_stay(self, pod, sandbox, runpod):
        pod.up(FULL)
        keys = runpod.pods()[pod.id]["env"]["PUBLIC_KEY"]
        sandbox.clear_requests()
        sandbox.inject("updatePod", Failure.ERROR_AFTER)
        pod.up(FULL | {"env": {"NEW": "1"}})
        assert sent(sandbox, "updatePod") == [{"env": {"PUBLIC_KEY": keys, "NEW": "1"}}]

    @pytest.mark.parametrize(
        ("field", "met", "unmet"),
        [
            ("dataCenters", ["US-KS-2", "EU-RO-1"], ["US-KS-2"]),
            ("minCudaVersion", "12.2", "12.11"),
            ("minVcpusPerGpu", 8, 9),
            ("minMemoryGbPerGpu", 32, 33),
        ],
    )
    def test_a_new_constraint_replaces_only_a_pod_whose_host_fails_it(self, pod, field, met, unmet):
        pod.up(FULL)
        assert pod.diff(FULL | {field: met}) == pod.diff(FULL | {field: None}) == {}
        assert pod.diff(FULL | {field: unmet}) == {field: True}

    def test_a_pod_stopped_outside_is_drift_and_is_started_again(self, pod, sandbox, runpod):
        pod.up(GPU)
        runpod.edit(pod.id, status="EXITED")
        pod.refresh()
        assert (pod.values["hourlyCost"], pod.diff(GPU)) == (0, {"running": False})
        sandbox.inject("podAction", NO_CAPACITY)
        with pytest.raises(FailedError, match="tied to its host"):
            pod.up(GPU)
        sandbox.inject("podAction", Failure.DROP_AFTER)
        pod.up(GPU)
        assert pod.values["status"] == "RUNNING"

    def test_a_locked_pod_is_not_reset(self, pod, runpod):
        pod.up(GPU)
        runpod.edit(pod.id, locked=True)
        with pytest.raises(FailedError, match="Unlock it"):
            pod.up(GPU | {"image": "serve:2"})

    def test_an_imported_pod_matches_the_program_that_would_have_made_it(self, pod, sandbox, runpod):
        inputs = FULL | {"entrypoint": ["bash", "-c"]}
        pod.up(inputs)
        runpod.edit(pod.id, name="made by hand")
        importer = Driver(TOKEN, sandbox, "imported", find=find)
        assert "fast" in json.dumps(importer.import_(pod.id)["env"]["value"])
        assert importer.diff(inputs) == {}
        importer.up(inputs | {"image": "serve:2"})
        assert runpod.pods()[pod.id]["name"] == "made by hand"
        assert "PUBLIC_KEY" in runpod.pods()[pod.id]["env"]


class TestFiftyPods:
    def each(self, sandbox, operation):
        """One run of the engine, with all fifty at once."""
        sandbox.clear_requests()
        plugin = Operations(find, lambda *_: None, sandbox.url)
        with ThreadPoolExecutor(50) as threads:
            urns = [f"urn:pulumi:test::project::{TOKEN}::pod-{number}" for number in range(50)]
            return dict(zip(urns, threads.map(lambda urn: operation(plugin, urn), urns), strict=True))

    def test_they_share_lists_and_one_answer_about_capacity(self, sandbox):
        sell_out(sandbox, RTX)
        sandbox.polls = 10
        made = self.each(sandbox, lambda plugin, urn: plugin.create(urn, FLEXIBLE))
        assert {reveal(state)["obtainedType"] for _, state in made.values()} == {L40S}
        assert [body["gpu"]["id"] for body in sent(sandbox)].count(L40S) == 50
        # Each on its own would ask for the sold-out type once, and look eleven times: 50 and 550.
        assert len(sent(sandbox)) - 50 < 25
        assert len(sandbox.requests("listPods", "getPod")) < 100

        self.each(sandbox, lambda plugin, urn: plugin.read(urn, *made[urn]))
        assert len(sandbox.requests()) < 15

    def test_they_wait_for_the_next_window_rather_than_exceed_the_limit(self, sandbox, runpod):
        runpod.set_rate_limit(60, 3)
        self.each(sandbox, lambda plugin, urn: plugin.create(urn, GPU))
        assert (len(runpod.pods()), len(sandbox.requests()) > 100) == (50, True)
        assert 429 not in {logged.status for logged in sandbox.requests()}


def test_retry_after_is_honoured(pod, sandbox, runpod):
    runpod.set_rate_limit(1, 600)
    with pytest.raises(FailedError, match="rate limit"):
        pod.up(GPU)
    sandbox.clear_requests()
    with pytest.raises(FailedError, match=r"gave up.*429"):
        pod.up(GPU)
    assert [logged.status for logged in sandbox.requests()] == [429]


@pytest.mark.parametrize("text", ["it's pl4nted", 'pl4nted "é"\nline', "pl4nted\\path&more"])
@pytest.mark.parametrize("field", ["command", "entrypoint"])
def test_a_secret_is_cut_from_an_error_however_it_was_quoted(pod, sandbox, field, text):
    sandbox.inject("createPod", QUOTES)
    with pytest.raises(FailedError, match=r'"args".*\[secret\]') as raised:
        pod.up(GPU | {field: ["serve", secret(text)]})
    assert "pl4nted" not in str(raised.value)
