"""A SageMaker endpoint meets every fault of the matrix while it takes a fallback, or goes back from one."""

import pytest

from pulumi_accelerators.provider.errors import FailedError
from pulumi_accelerators.sandbox import ANY, Failure
from pulumi_accelerators.sandbox.sagemaker import NEW_ROLE, Supply
from tests.faults import test_matrix as matrix
from tests.faults.subjects import Subject, name_in
from tests.support.driver import Driver
from tests.targets.sagemaker.aws import Account

pytestmark = pytest.mark.slow

ENDPOINT = "accelerators:sagemaker:Endpoint"
FIRST, NO_QUOTA, NO_STOCK, WHOLE, LAST = (
    "ml.g7e.2xlarge",
    "ml.g7e.4xlarge",
    "ml.g7e.8xlarge",
    "ml.g6.xlarge",
    "ml.g7e.12xlarge",
)
LAYOUT = ["1g.24gb"] * 4


def inputs(copies, *machines, replan=""):
    def choice(machine):
        slots = {WHOLE: 1, LAST: 8}.get(machine, 4)
        sliced = {"layout": LAYOUT, "slots": {"1g.24gb": slots}} if machine != WHOLE else {}
        count = -(-copies // slots)
        return {"instanceType": machine, "instances": count, "maxInstances": count} | sliced

    choices = [choice(machine) for machine in (FIRST, *machines)]
    own = {"config": "planned", "layout": LAYOUT, "instances": choices[0]["instances"], "growOnly": True}
    return own | {"choices": choices, "replan": replan}


def subject(sandbox, stock, stages, expected):
    """The planned type has `stock` instances, and the two after it cannot be had at all."""
    account, supply = Account(sandbox), Supply(sandbox)
    account.add_config("planned", LAYOUT, instance=FIRST)
    config = Driver("accelerators:sagemaker:EndpointConfig", sandbox, "planned")
    config.import_("planned")
    supply.set_stock(FIRST, stock)
    supply.set_quota(NO_QUOTA, 0)
    supply.set_stock(NO_STOCK, 0)
    return Subject(
        ENDPOINT,
        inputs=dict(zip(("create", "update"), stages, strict=True)),
        expected=dict(zip(("create", "update"), expected, strict=True)),
        look=lambda id: supply.fleets()[name_in(id)],
        lose=lambda id: account.remove_endpoint(name_in(id)),
        kind="/endpoint/",
        beneath=[config],
        finishing="DeleteTags",
    )


def on_another_layout(sandbox):
    stages = [inputs(copies, NO_QUOTA, NO_STOCK, WHOLE) for copies in (2, 3)]
    return subject(sandbox, 0, stages, [{WHOLE: 2}, {WHOLE: 3}])


def outgrowing_its_stock(sandbox):
    stages = [inputs(copies, NO_QUOTA, NO_STOCK, LAST) for copies in (4, 12)]
    return subject(sandbox, 1, stages, [{FIRST: 1}, {LAST: 2}])


CELLS = [(on_another_layout, step) for step in matrix.OPERATIONS] + [(outgrowing_its_stock, "update")]
every_cell = pytest.mark.parametrize(("make", "operation"), CELLS)


@pytest.fixture
def cell(sandbox, make, operation):
    return matrix.Cell(sandbox, make, operation)


@every_cell
@pytest.mark.parametrize("fault", matrix.PASSING)
def test_a_passing_fault_is_ridden_out(cell, sandbox, fault):
    matrix.test_a_passing_fault_is_ridden_out(cell, sandbox, fault)


@every_cell
def test_credentials_expire(cell):
    matrix.test_credentials_expire_and_the_error_says_how_to_renew_them(cell)


@every_cell
def test_ctrl_c(cell, sandbox):
    matrix.test_ctrl_c(cell, sandbox)


@every_cell
def test_the_plugin_is_killed(cell):
    matrix.test_the_plugin_is_killed(cell)


@pytest.mark.parametrize(("make", "operation"), CELLS[:1])
@pytest.mark.parametrize("fault", [Failure.DROP_AFTER, Failure.ERROR_AFTER])
def test_the_reply_to_every_create_and_delete_is_lost(cell, sandbox, fault):
    Supply(sandbox).set_quota(WHOLE, 2)
    seen = set()

    def first_time(request):
        return request.body not in seen and not seen.add(request.body)

    for operation in ("CreateEndpoint", "CreateEndpointConfig"):
        sandbox.inject(operation, fault, times=None, match=first_time)
    sandbox.inject("DeleteEndpoint", fault, times=2)
    assert cell.run() is None
    cell.verify()


@pytest.mark.parametrize(("make", "operation"), CELLS[:1])
def test_a_role_that_is_not_there_yet_does_not_end_the_fallback(cell, sandbox):
    creates = iter(range(100))
    injected = sandbox.inject("CreateEndpoint", NEW_ROLE, match=lambda _: next(creates) == 3)
    assert (cell.run(), injected.hits) == (None, 1)
    cell.verify()


@pytest.mark.parametrize("stock", [0, 1], ids=["still-out-of-stock", "back-in-stock"])
@pytest.mark.parametrize("fault", ["ctrl-c", "killed", Failure.DROP_AFTER, Failure.DROP_BEFORE])
def test_going_back_never_loses_the_fallback_before_its_successor_is_ready(sandbox, stock, fault):
    sandbox.polls = 2
    made, supply, strikes = on_another_layout(sandbox), Supply(sandbox), matrix.Strikes("DeleteTags")
    driver, wanted = Driver(ENDPOINT, sandbox), made.inputs["create"] | {"replan": "1"}
    driver.up(made.inputs["create"])
    original = name_in(driver.id)
    supply.set_stock(FIRST, stock)

    def strike(request):
        if (struck := strikes(request)) and fault in ("ctrl-c", "killed"):
            driver.plugin.cancelled.set()
        return struck and fault != "ctrl-c"

    sandbox.inject(ANY, fault if fault in set(Failure) else Failure.DROP_AFTER, times=None, match=strike)
    for _ in range(matrix.MOST_RUNS):
        state = driver.id, driver.inputs, driver.state, list(driver.superseded)
        try:
            driver.up(wanted)
            break
        except FailedError:
            if fault == "killed" and original in supply.fleets():
                driver.id, driver.inputs, driver.state, driver.superseded = state
        finally:
            fleets = supply.fleets()
            assert fleets.get(original) == {WHOLE: 2} or {FIRST: 1} in fleets.values()
            assert len(fleets) <= 2
    sandbox.release()
    assert strikes.struck
    assert supply.fleets() == ({name_in(driver.id): {FIRST: 1}} if stock else {original: {WHOLE: 2}})
    assert driver.diff(wanted) == {}
    driver.destroy()
    made.beneath[0].destroy()
    assert sandbox.existing() == []
