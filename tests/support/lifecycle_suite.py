"""What the design asks of every resource, as tests that each inherits. Faults are in `tests/faults`.

class TestPod(LifecycleSuite):
    @pytest.fixture
    def case(self, sandbox):
        return Case(...)    # after creating whatever the resource stands on
"""

import json
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import pytest

from pulumi_accelerators.provider.errors import FailedError
from pulumi_accelerators.provider.values import is_secret, secret
from pulumi_accelerators.sandbox import Failure
from tests.support.driver import Driver

PLANTED = "planted-s3cret-value"


@dataclass
class Case:
    token: str
    inputs: dict
    replacing: dict
    """Inputs to lay over `inputs`, whose change makes a new object."""
    operations: Mapping[str, str]
    """The sandbox's name for the request behind `create` and `delete`."""
    in_place: dict | None = None
    """Inputs to lay over `inputs`, whose change is an update. None for an immutable resource."""
    with_secret: dict = field(default_factory=dict)
    """Inputs to lay over `inputs`, with `secret(PLANTED)` wherever a user might put a secret."""
    takes_time: bool = True
    """Whether a create goes on after its request, so that it can be held."""


def _in_clear(value):
    if isinstance(value, dict):
        return None if is_secret(value) else {key: _in_clear(item) for key, item in value.items()}
    return [_in_clear(item) for item in value] if isinstance(value, list) else value


class LifecycleSuite:
    @pytest.fixture
    def own(self, case, sandbox):
        """The objects in the sandbox, beyond those that the case stands on."""
        before = set(sandbox.existing())
        return lambda: sorted(set(sandbox.existing()) - before)

    @pytest.fixture
    def driver(self, case, sandbox, own):
        return Driver(case.token, sandbox)

    def settled(self, driver, inputs, own):
        assert len(own()) == 1
        assert driver.diff(inputs) == {}
        driver.refresh()
        assert driver.diff(inputs) == {}
        driver.destroy()
        assert own() == []

    def test_what_the_server_fills_in_is_no_change(self, case, driver, own):
        assert driver.up(case.inputs) == "create"
        self.settled(driver, case.inputs, own)

    def test_an_edit_keeps_the_object_or_replaces_it_as_its_field_says(self, case, driver, own):
        driver.up(case.inputs)
        first, edited = own(), case.inputs | (case.in_place or {})
        assert driver.up(edited) == ("update" if case.in_place else "same")
        assert own() == first
        driver.refresh()
        assert driver.diff(edited) == {}

        assert any(driver.diff(edited | case.replacing).values())
        assert driver.up(edited | case.replacing) == "replace"
        assert own() != first
        self.settled(driver, edited | case.replacing, own)

    def test_a_forced_replacement_creates_before_it_deletes_and_leaves_one(self, case, driver, own, sandbox):
        driver.up(case.inputs)
        first = driver.id
        sandbox.clear_requests()
        driver.up(case.inputs, replace=True)
        writes = [case.operations["create"], case.operations["delete"]]
        assert [request.operation for request in sandbox.requests(*writes)] == writes
        assert driver.id != first
        self.settled(driver, case.inputs, own)

    @pytest.mark.parametrize("retries", [0, 1])
    def test_reverting_a_replacement_that_never_finished_takes_the_original_back(
        self, case, driver, own, sandbox, retries
    ):
        driver.up(case.inputs)
        original, objects = driver.id, own()
        for _ in range(1 + retries):
            driver.up(case.inputs | case.replacing, others_fail=True)
        driver.refresh()
        sandbox.clear_requests()
        driver.up(case.inputs, others_fail=True)
        assert driver.id == original
        # State now names the original twice, and the entry that awaits deletion must not take it away.
        assert driver.up(case.inputs) == "same"
        assert (own(), sandbox.requests(case.operations["create"])) == (objects, [])
        self.settled(driver, case.inputs, own)

    def test_the_original_is_taken_back_after_its_replacement_was_deleted_by_hand(
        self, case, driver, own, sandbox
    ):
        driver.up(case.inputs)
        original, objects = driver.id, own()
        driver.up(case.inputs | case.replacing, others_fail=True)
        outsider = Driver(case.token, sandbox)
        outsider.id, outsider.state = driver.id, driver.state
        outsider.destroy()
        driver.refresh()
        driver.up(case.inputs)
        assert (driver.id, own()) == (original, objects)

    def test_reverting_a_replacement_that_finished_makes_a_new_object(self, case, driver, own):
        driver.up(case.inputs)
        original = driver.id
        driver.up(case.inputs | case.replacing)
        assert driver.up(case.inputs) == "replace"
        assert driver.id != original
        self.settled(driver, case.inputs, own)

    def test_an_import_shows_no_change_afterwards(self, case, driver, own, sandbox):
        driver.up(case.inputs)
        importer = Driver(case.token, sandbox, "imported")
        self.settled(importer, importer.import_(driver.id), own)

    def test_refresh_finds_a_change_made_outside(self, case, driver, own, sandbox):
        driver.up(case.inputs)
        outsider = Driver(case.token, sandbox)
        outsider.id, outsider.state, outsider.inputs = driver.id, driver.state, driver.inputs
        outsider.up(case.inputs | (case.in_place or case.replacing))
        driver.refresh()
        if case.in_place:
            assert driver.up(case.inputs) == "update"
            self.settled(driver, case.inputs, own)
        else:
            assert driver.id is None

    def _cut_short(self, case, driver, sandbox):
        """Ctrl-C once the cloud has the create. Returns whether the run failed."""
        sandbox.clear_requests()
        sandbox.hold(case.operations["create"])

        def interrupt():
            sandbox.wait_for(case.operations["create"])
            driver.plugin.cancelled.set()

        threading.Thread(target=interrupt, daemon=True).start()
        try:
            driver.up(case.inputs)
        except FailedError as error:
            assert "interrupted" in str(error)  # noqa: PT017
            return True
        finally:
            sandbox.release()
        return False

    def test_a_forced_replacement_of_a_partly_created_object_leaves_one(self, case, driver, own, sandbox):
        assert self._cut_short(case, driver, sandbox) == case.takes_time
        driver.up(case.inputs, replace=True)
        self.settled(driver, case.inputs, own)

    def test_what_a_killed_create_left_goes_if_the_program_has_changed(self, case, driver, own, monkeypatch):
        class Killed(BaseException):
            pass

        def die(*_):
            raise Killed

        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(type(driver.find(case.token)), "update", die)
            driver.up(case.inputs)
        assert (driver.id, len(own())) == (None, 1)
        inputs = case.inputs | case.replacing
        driver.up(inputs)
        self.settled(driver, inputs, own)

    def test_secrets_stay_secret_in_state_and_logs(self, case, driver, sandbox):
        inputs = case.inputs | case.with_secret
        assert json.dumps(secret(PLANTED)) in json.dumps(inputs), "the case plants no secret"
        sandbox.inject(case.operations["create"], Failure.THROTTLE)
        driver.up(inputs)
        seen = [driver.inputs, driver.state]
        driver.refresh()
        assert driver.diff(inputs) == {}
        assert PLANTED in json.dumps(driver.state)
        assert PLANTED not in json.dumps(_in_clear([*seen, driver.inputs, driver.state, driver.logs]))
