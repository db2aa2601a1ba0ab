"""A node pool that is falling back, or going back, meets every fault. No pool is lost or doubled."""

import itertools

import pytest

from pulumi_accelerators.provider.errors import FailedError
from pulumi_accelerators.sandbox import ANY, Failure, Sandbox
from pulumi_accelerators.sandbox.gke import Gke
from tests.faults.test_matrix import MOST_RUNS, PASSING, Strikes
from tests.support.driver import Driver
from tests.targets.gke.test_fallbacks import A2, G2, N1, assert_no_diff, nodes, pool_of
from tests.targets.gke.test_node_pool import TOKEN
from tests.targets.gke.test_zones import ZONES

pytestmark = pytest.mark.slow

SPREAD = {"zones": ZONES[:2], "anyZone": True}
SCALED = pool_of(4, 6, standby=1)
# The inputs before and after, the nodes in stock before and after, and the pools that are expected.
CASES = {
    "create": (None, SCALED, {}, {G2: 0, A2: 0}, {A2: (0, 1), N1: (4, 6)}),
    "grow": (pool_of(2, **SPREAD), pool_of(5, **SPREAD), {}, {G2: 3}, {G2: (3, 3), A2: (1, 1)}),
    "go back": (SCALED, SCALED | {"replan": "1"}, {G2: 0}, {}, {G2: (4, 6), A2: (0, 1)}),
    "stay": (pool_of(4), pool_of(4, replan="1"), {G2: 0}, {G2: 0}, {A2: (2, 2)}),
    "delete": (SCALED, None, {G2: 1, A2: 0}, {}, {}),
}
every_case = pytest.mark.parametrize("case", CASES)


def is_write(request):
    return request.method != "GET" and not request.path.endswith("listManagedInstances")


class Cell:
    def __init__(self, sandbox, case):
        before, self.inputs, first_stock, stock, self.expected = CASES[case]
        self.sandbox, self.gke, self.driver = sandbox, Gke(sandbox), Driver(TOKEN, sandbox)
        sandbox.polls = 2
        self.stock(first_stock)
        if before:
            self.driver.up(before)
        self.guaranteed = before["replicas"] if before and self.inputs else 0
        self.stock(stock)

    def stock(self, by_machine):
        self.gke.lift_limits()
        for machine, count in by_machine.items():
            self.gke.limit_stock(count, machine=machine)

    def run(self):
        """One command. Returns its error, if it failed."""
        try:
            self.driver.up(self.inputs) if self.inputs else self.driver.destroy()
        except FailedError as error:
            return str(error)
        finally:
            self.check()
        return None

    def check(self):
        with self.sandbox.state("gke") as state:
            pools = list(state.get("pools", {}).values())
        machines = [pool["body"]["config"]["machineType"] for pool in pools]
        assert len(machines) == len(set(machines)), "a duplicate was made"
        slots = sum(
            (sum(pool["sizes"].values()) - sum(pool.get("missing", {}).values()))
            * (2 if machine == A2 else 1)
            for pool, machine in zip(pools, machines, strict=True)
            if pool["body"]["status"] not in ("PROVISIONING", "STOPPING")
        )
        assert slots >= self.guaranteed, "running nodes were given up"

    def verify(self):
        self.sandbox.release()
        assert nodes(self.gke) == self.expected
        if self.inputs:
            assert_no_diff(self.driver, self.inputs)
            self.driver.destroy()
        assert self.sandbox.existing() == []


@every_case
@pytest.mark.parametrize("fault", PASSING)
def test_a_passing_fault_is_ridden_out(sandbox, case, fault):
    """It strikes each kind of read, and every write the first time that it is sent."""
    cell, reads, sent = Cell(sandbox, case), Strikes(), set()

    def strikes(request):
        key = request.method, request.path, request.body, str(request.query)
        first = key not in sent
        sent.add(key)
        return reads(request) or (first and is_write(request))

    injected = sandbox.inject(ANY, fault, times=None, match=strikes)
    assert (cell.run(), bool(injected.hits)) == (None, True)
    cell.verify()


@every_case
def test_credentials_expire_at_each_kind_of_request(sandbox, case):
    cell, strikes = Cell(sandbox, case), Strikes()
    for runs in range(MOST_RUNS):
        before = len(strikes.struck)

        def expired(request, before=before):
            return len(strikes.struck) > before or strikes(request)

        sandbox.inject(ANY, Failure.EXPIRED_CREDENTIALS, times=None, match=expired)
        error = cell.run()
        sandbox.release()
        if error is None:
            assert runs
            break
        assert "gcloud auth" in error
    cell.verify()


def stop_at_write(cell, number, killed):
    """One run that is stopped at its write of that number. Returns that request, if there were so many."""
    seen, driver = [], cell.driver
    state = driver.id, driver.inputs, driver.state

    def stops(request):
        if is_write(request) and len(seen) < number:
            seen.append(request)
            if len(seen) == number:
                driver.plugin.cancelled.set()
                return killed
        return False

    cell.sandbox.inject(ANY, Failure.DROP_BEFORE, times=None, match=lambda _: killed and len(seen) == number)
    cell.sandbox.inject(ANY, Failure.DROP_AFTER, match=stops)
    error = cell.run()
    cell.sandbox.release()
    if len(seen) < number:
        assert error is None
        return None
    if killed:
        driver.id, driver.inputs, driver.state = state
    return seen[-1]


@every_case
@pytest.mark.parametrize("killed", [False, True], ids=["ctrl-c", "the plugin is killed"])
def test_a_run_that_stops_after_any_write_is_finished_by_the_next(case, killed):
    """A create is not killed once it clears its flags: nothing then tells its pools from live ones."""
    for number in itertools.count(1):
        with Sandbox() as sandbox:
            cell = Cell(sandbox, case)
            last = stop_at_write(cell, number, killed)
            if last is None or (killed and case == "create" and last.method == "PUT"):
                break
            assert cell.run() is None
            cell.verify()
    assert number > 2


@pytest.mark.parametrize("case", ["create", "grow", "go back"])
def test_destroy_after_ctrl_c_at_any_write_leaves_nothing(case):
    for number in itertools.count(1):
        with Sandbox() as sandbox:
            cell = Cell(sandbox, case)
            if stop_at_write(cell, number, killed=False) is None:
                break
            cell.driver.destroy()
            assert sandbox.existing() == []
    assert number > 2
