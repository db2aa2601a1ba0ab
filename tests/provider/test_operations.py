"""The shared lifecycle's own rules, on a resource whose cloud is a dictionary."""

from types import SimpleNamespace
from typing import Annotated

import pytest
from pydantic import Field

from pulumi_accelerators.provider.errors import (
    BrokenError,
    CloudError,
    FailedError,
    TransientError,
    UnclearError,
)
from pulumi_accelerators.provider.lifecycle import Lifecycle, Live
from pulumi_accelerators.provider.properties import REPLACES, SECRET, STABLE, Properties
from pulumi_accelerators.provider.values import UNKNOWN, is_secret, secret
from tests.support.driver import Driver


class Disk(Properties):
    disk_type: Annotated[str, REPLACES] = "slow"
    size: int = 1


class Inputs(Properties):
    zone: Annotated[str, REPLACES]
    node_count: int = Field(1, ge=0)
    disk: Disk | None = None
    labels: dict[str, str] = {}  # noqa: RUF012
    token: Annotated[str | None, SECRET] = None


class Outputs(Properties):
    link: Annotated[str, STABLE]
    status: str


class Thing(Lifecycle):
    token, inputs, outputs = "accelerators:test:Thing", Inputs, Outputs

    def __init__(self):
        self.cloud, self.flagged, self.errors, self.seen = {}, set(), {}, []

    def _maybe_fail(self, step):
        if self.errors.get(step):
            raise self.errors[step].pop(0)

    def check(self, call, inputs):
        self.seen.append((call.unknown, inputs))

    def unfinished(self, call, inputs):
        return list(self.flagged)

    def start(self, call, inputs):
        self._maybe_fail("before")
        name = call.cloud_name(20)
        self.cloud[name] = inputs
        self.flagged.add(name)
        self._maybe_fail("after")
        return name

    def update(self, call, id, old, new):
        self.cloud[id] = new
        self._maybe_fail("update")
        self.flagged.discard(id)
        return Outputs(link=f"to/{id}", status="ready")

    def read(self, call, id, known):
        return Live(self.cloud[id], Outputs(link=f"to/{id}", status="ready")) if id in self.cloud else None

    def delete(self, call, id, inputs):
        self.cloud.pop(id, None)
        self.flagged.discard(id)


@pytest.fixture
def thing():
    return Thing()


@pytest.fixture
def driver(thing):
    return Driver(thing.token, SimpleNamespace(url="http://127.0.0.1:9"), "My Thing!", find=lambda _: thing)


def test_check_restores_integers_fills_defaults_and_takes_either_spelling(driver):
    checked = driver.check({"zone": "a", "node_count": 2.0, "disk": {"disk_type": "fast"}, "__defaults": []})
    assert checked == {"zone": "a", "nodeCount": 2, "disk": {"diskType": "fast", "size": 1}, "labels": {}}


def test_check_reports_all_that_is_known_to_be_wrong_beside_an_unknown(driver):
    with pytest.raises(FailedError) as caught:
        driver.check({"zone": UNKNOWN, "nodeCount": -1, "lables": {}})
    assert "Did you mean 'labels'" in str(caught.value)
    assert "nodeCount: should be greater than or equal to 0" in str(caught.value)


def test_an_unknown_passes_through_check_and_the_rest_is_still_checked(driver, thing):
    assert driver.check({"zone": UNKNOWN, "nodeCount": 2})["zone"] == UNKNOWN
    [(unknown, inputs)] = thing.seen
    assert (unknown, inputs.zone, inputs.node_count) == ({"zone"}, None, 2)


def test_the_diff_names_each_property_and_those_that_replace(driver):
    driver.up({"zone": "a", "disk": {}, "labels": {"a.b/c": "1"}})
    assert driver.diff({"zone": "a", "disk": {"diskType": "fast", "size": 2}, "nodeCount": UNKNOWN}) == {
        "disk.diskType": True,
        "disk.size": False,
        'labels["a.b/c"]': False,
        "nodeCount": False,
    }


def test_a_preview_knows_stable_outputs_only(driver):
    driver.up({"zone": "a"})
    assert driver.plugin.preview(driver.urn, driver.state, {"zone": "a"}) == {
        "zone": "a",
        "link": f"to/{driver.id}",
    }


def test_cloud_names_are_legal_and_short(driver):
    driver.up({"zone": "a"})
    assert driver.id[:-6] == "my-thing-"


def test_a_failed_update_runs_again_even_after_a_revert(driver, thing):
    driver.up({"zone": "a"})
    thing.errors["update"] = [CloudError("halfway")]
    with pytest.raises(FailedError, match="halfway"):
        driver.up({"zone": "a", "nodeCount": 5})
    assert driver.up({"zone": "a"}) == "update"
    assert thing.cloud[driver.id].node_count == 1
    assert driver.diff({"zone": "a"}) == {}


def test_a_broken_object_is_kept_in_state_and_replaced(driver, thing):
    thing.errors["update"] = [BrokenError("no capacity")]
    with pytest.raises(FailedError, match="replaces it"):
        driver.up({"zone": "a"})
    broken = driver.id
    assert driver.up({"zone": "a"}) == "replace"
    assert list(thing.cloud) == [driver.id] != [broken]


def test_a_refused_create_that_left_an_object_records_it(driver, thing):
    thing.errors["after"] = [CloudError("quota")]
    with pytest.raises(FailedError, match="quota"):
        driver.up({"zone": "a"})
    assert list(thing.cloud) == [driver.id]


def test_an_unclear_create_is_not_resent_to_a_cloud_that_would_make_two(driver, thing):
    thing.resends_unclear = False
    thing.errors["before"] = [UnclearError("500")]
    with pytest.raises(FailedError, match="not sent twice"):
        driver.up({"zone": "a"})
    assert thing.cloud == {}


def test_retries_end_at_the_custom_timeout(driver, thing):
    driver.timeout = 0.05
    thing.errors["before"] = [TransientError("busy")] * 1000
    with pytest.raises(FailedError, match=r"gave up .* busy. custom_timeouts"):
        driver.up({"zone": "a"})


def test_secrets_are_kept_where_they_were_and_scrubbed_from_errors(driver, thing):
    inputs = {"zone": "a", "labels": {"open": "x", "shut": secret('pass"word')}, "token": "always-hidden"}
    thing.errors["update"] = [CloudError('rejected "pass\\"word" and always-hidden')]
    with pytest.raises(FailedError, match=r'rejected "\[secret\]" and \[secret\]'):
        driver.up(inputs)
    driver.refresh()
    assert driver.state["labels"] == inputs["labels"]
    assert is_secret(driver.state["token"])


def test_a_long_secret_of_the_wrong_kind_is_not_quoted(driver):
    with pytest.raises(FailedError) as caught:
        driver.check({"zone": "a", "nodeCount": secret("hunter2" * 30)})
    assert "hunter2" not in str(caught.value)


def test_a_value_that_becomes_secret_is_rewritten_in_state(driver):
    driver.up({"zone": "west"})
    assert driver.up({"zone": secret("west")}) == "update"
    assert is_secret(driver.state["zone"])
