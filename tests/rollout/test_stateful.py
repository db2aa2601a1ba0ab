"""Whatever is edited and whatever fails, no workload loses the slots that it still needs.

To run other seeds: `WALK_SEEDS="7 8 9" pytest tests/rollout/test_stateful.py -k long`.
"""

import os
import signal

import pytest

from tests.rollout.edits import EDITS
from tests.rollout.faults import FAULTS, INTERRUPTS
from tests.rollout.scenario import Scenario
from tests.rollout.walk import Walk
from tests.support.engine import Update

MOVES = {"move to GKE", "move to SageMaker", "move to RunPod"}
OUTAGES = {"GKE stock-out", "new components crash", "no pods"}
REVERTS = {"revert", "a revert during an outage"}
LONG_FAILURES = {
    "a revert after several failures",
    "an outage over several updates",
    "a recovery from a failure",
}


def seeds(*usual):
    return [int(seed) for seed in os.environ.get("WALK_SEEDS", "").split()] or usual


def press_ctrl_c(engine):
    os.killpg(engine.pid, signal.SIGINT)


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(1))
def test_a_short_walk_keeps_every_workload_running(in_process_stack, seed):
    must_meet = {*MOVES, *OUTAGES, *REVERTS, "RunPod image", "Ctrl-C in a delete"}
    walk = Walk(Scenario(in_process_stack, Update.interrupt), seed, must_meet)
    walk.run(20)
    assert walk.missed() == set()


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(2, 3, 4, 5))
def test_a_long_walk_keeps_every_workload_running(in_process_stack, seed):
    must_meet = {*EDITS, *FAULTS, *INTERRUPTS, *REVERTS, *LONG_FAILURES}
    walk = Walk(Scenario(in_process_stack, Update.interrupt), seed, must_meet)
    walk.run(80)
    assert walk.missed() == set()


@pytest.mark.slow
@pytest.mark.engine
@pytest.mark.parametrize("seed", seeds(6))
def test_a_walk_under_the_real_cli_keeps_every_workload_running(stack, seed):
    must_meet = {*MOVES, *OUTAGES, *REVERTS, "RunPod image", "Ctrl-C in a create", "Ctrl-C in a delete"}
    walk = Walk(Scenario(stack, press_ctrl_c), seed, must_meet)
    walk.run(36)
    assert walk.missed() == set()
