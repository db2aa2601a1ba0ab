"""Every cloud resource, in every operation, meets every fault. Then it converges, and can be destroyed.

A fault does not strike only the main request. It strikes each kind of request that the operation sends,
once in each stretch between two writes, and the operation is run again for as long as that stops it.
"""

import pytest

from pulumi_accelerators.provider.errors import FailedError
from pulumi_accelerators.sandbox import ANY, Failure
from pulumi_accelerators.targets.lifecycles import lifecycle, lifecycles
from tests.faults import subjects
from tests.support.driver import Driver

pytestmark = pytest.mark.slow

OPERATIONS = ["create", "read", "update", "delete"]
PASSING = [fault for fault in Failure if fault is not Failure.EXPIRED_CREDENTIALS]
MOST_RUNS = 100

# These send no request, so there is nothing to strike.
SILENT = {(subjects.gke_trim, "delete"), (subjects.sagemaker_trim, "read")}
CELLS = [(make, step) for make in subjects.SUBJECTS for step in OPERATIONS if (make, step) not in SILENT]
every_cell = pytest.mark.parametrize(("make", "operation"), CELLS)


def kind_of(request):
    """AWS's name for a request, or else its method and the end of its path, less any id."""
    if target := request.headers.get("x-amz-target"):
        return target.rpartition(".")[2]
    parent, last = request.path.split("/")[-2:]
    named = last.isalpha() and parent not in ("pods", "nodePools")
    return f"{request.method} {last if named else parent + '/ID'} {last.partition(':')[2]}"


class Strikes:
    """Matches each kind of request once in each stretch, until it has seen the request named `until`."""

    def __init__(self, until=None):
        self.until, self.written, self.struck = until, set(), set()

    def __call__(self, request):
        kind = kind_of(request)
        if not kind.startswith(("Describe", "List", "GET")):
            self.written.add(kind)
        point = kind, len(self.written)
        if point in self.struck or (self.until and any(one.startswith(self.until) for one in self.written)):
            return False
        self.struck.add(point)
        return True


class Cell:
    """One resource, brought to where `operation` comes next."""

    def __init__(self, sandbox, make, operation):
        sandbox.polls = 2
        self.sandbox, self.operation, self.subject = sandbox, operation, make(sandbox)
        self.others = set(sandbox.existing())
        self.driver = Driver(self.subject.token, sandbox)
        self.stage = "create" if operation == "create" else "update"
        self.inputs = self.subject.inputs[self.stage]
        for earlier in {"create": [], "update": ["create"]}.get(operation, ["create", "update"]):
            self.driver.up(self.subject.inputs[earlier])

    def own(self):
        return [name for name in self.sandbox.existing() if name not in self.others]

    def objects(self):
        return [name for name in self.own() if self.subject.kind and self.subject.kind in name]

    def run(self):
        """One command. Returns its error, if it failed."""
        commands = {"read": self.driver.refresh, "delete": self.driver.destroy}
        try:
            commands.get(self.operation, lambda: self.driver.up(self.inputs))()
        except FailedError as error:
            return str(error)
        finally:
            assert len(self.objects()) <= 1, "a duplicate was made"
        return None

    def errors(self, run=None):
        """Those of each run before the first that succeeds."""
        found = []
        while error := (run or self.run)():
            found.append(error)
            assert len(found) < MOST_RUNS, f"it does not converge: {error}"
        return found

    def verify(self):
        self.sandbox.release()
        if self.operation != "delete":
            assert self.subject.look(self.driver.id) == self.subject.expected[self.stage]
            assert len(self.objects()) == bool(self.subject.kind)
            assert self.driver.diff(self.inputs) == {}
            self.driver.refresh()
            assert self.driver.diff(self.inputs) == {}
            self.driver.destroy()
        for resource in self.subject.beneath:
            resource.destroy()
        assert self.own() == []


@pytest.fixture
def cell(sandbox, make, operation):
    return Cell(sandbox, make, operation)


def test_the_matrix_has_every_cloud_resource(sandbox):
    tokens = []
    for make in subjects.SUBJECTS:
        with sandbox.state("sagemaker") as state:
            state.clear()
        tokens.append(make(sandbox).token)
    _plan, *resources = lifecycles("gke", "sagemaker", "runpod")
    assert sorted(tokens) == sorted(kind.token for kind in resources)


@pytest.mark.parametrize(("make", "operation"), sorted(SILENT, key=lambda cell: cell[1]))
def test_the_cells_that_are_left_out_send_no_request(cell, sandbox):
    sandbox.clear_requests()
    assert (cell.run(), sandbox.requests()) == (None, [])


@every_cell
@pytest.mark.parametrize("fault", PASSING)
def test_a_passing_fault_is_ridden_out(cell, sandbox, fault):
    injected = sandbox.inject(ANY, fault, times=None, match=Strikes())
    errors = cell.errors()
    assert injected.hits
    lost = cell.operation == "create" and fault in (Failure.ERROR_BEFORE, Failure.DROP_BEFORE)
    # RunPod would not refuse a second pod of one name, so that create is not sent twice in one run.
    stops = lost and not lifecycle(cell.subject.token).resends_unclear
    assert ["Run `pulumi up` again" in error for error in errors] == [True] * stops, errors
    cell.verify()


def until_the_run_ends(cell, strikes, first, rest, on_strike=lambda: None):
    """One run, in which the struck request meets `first` and all after it `rest`. Gives error and hits."""
    before = len(strikes.struck)

    def strike(request):
        return strikes(request) and (on_strike() or True)

    faults = [
        cell.sandbox.inject(ANY, rest, times=None, match=lambda _: len(strikes.struck) > before),
        cell.sandbox.inject(ANY, first, match=strike),
    ]
    try:
        return cell.run(), faults[1].hits
    finally:
        cell.sandbox.release()


@every_cell
def test_credentials_expire_and_the_error_says_how_to_renew_them(cell):
    strikes, expired = Strikes(), Failure.EXPIRED_CREDENTIALS
    errors = cell.errors(lambda: until_the_run_ends(cell, strikes, expired, expired)[0])
    assert errors
    for error in errors:
        assert any(step in error for step in ("gcloud auth", "Sign in to AWS", "RUNPOD_API_KEY")), error
    cell.verify()


@every_cell
def test_ctrl_c(cell, sandbox):
    strikes = Strikes()

    def press(request):
        if strikes(request):
            cell.driver.plugin.cancelled.set()
        return False

    def run():
        error = cell.run()
        if cell.operation == "create" and cell.objects():
            assert cell.driver.id, "what the run made is not in state"
        return error

    sandbox.inject(ANY, Failure.THROTTLE, times=None, match=press)
    assert [error for error in cell.errors(run) if "interrupted" not in error] == []
    assert strikes.struck
    cell.verify()


@every_cell
def test_the_plugin_is_killed(cell):
    """The cloud carries out the last request and hears no more, and the engine learns nothing.

    A create is not struck once it has cleared its flag: nothing then tells its object from a live one.
    """
    strikes, driver = Strikes(cell.subject.finishing if cell.operation == "create" else None), cell.driver

    def run():
        state = driver.id, driver.inputs, driver.state
        error, killed = until_the_run_ends(
            cell, strikes, Failure.DROP_AFTER, Failure.DROP_BEFORE, lambda: driver.plugin.cancelled.set()
        )
        if killed:
            driver.id, driver.inputs, driver.state = state
            return "killed"
        return error

    assert set(cell.errors(run)) == {"killed"}
    cell.verify()


@pytest.mark.parametrize("operation", OPERATIONS[1:])
@pytest.mark.parametrize("make", subjects.SUBJECTS)
def test_it_is_deleted_from_outside(cell):
    subject, driver = cell.subject, cell.driver
    subject.lose(driver.id)
    error = cell.run()
    if cell.operation != "update":
        assert error is None
    elif subject.kind:
        assert "the next `pulumi up` replaces it" in error
    else:
        assert error is None or "run `pulumi refresh`" in error
    if subject.restore:
        subject.restore()
    if cell.operation != "delete":
        driver.up(subject.inputs["create"])
        driver.up(cell.inputs)
    cell.verify()


@pytest.mark.parametrize("operation", ["create"])
@pytest.mark.parametrize("make", [make for make in subjects.SUBJECTS if "trim" not in make.__name__])
def test_it_is_deleted_from_outside_before_its_create_has_finished(cell, monkeypatch):
    kind = type(lifecycle(cell.subject.token))

    def late(self, call, id, *inputs, update=kind.update):
        cell.subject.lose(id)
        return update(self, call, id, *inputs)

    with monkeypatch.context() as patch:
        patch.setattr(kind, "update", late)
        assert "the next `pulumi up` replaces it" in cell.run()
    assert cell.run() is None
    cell.verify()


@pytest.mark.parametrize(("make", "operation", "struck", "fault"), subjects.STOCK_OUTS + subjects.ROLLBACKS)
@pytest.mark.parametrize("then", ["up", "destroy"])
def test_a_stock_out_or_a_rollback_is_a_failure_that_passes(cell, sandbox, struck, fault, then):
    injected = sandbox.inject(struck, fault)
    assert cell.run()
    assert injected.hits == 1
    sandbox.release()
    if then == "destroy":
        cell.operation = "delete"
    assert cell.run() is None
    cell.verify()
