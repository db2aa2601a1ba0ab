from dataclasses import asdict, replace

import pytest

from benchmarks.sizing_speed import errors_of, spread
from benchmarks.speed_cases import Curve
from benchmarks.speed_runs import measured_runs
from pulumi_accelerators.sizing import speed_fit
from scripts.fit_speed import module_text
from tests.support.programs import outside_file


@pytest.fixture
def runs():
    outside_file("sizing/throughput.csv")
    return measured_runs()


def test_the_shipped_constants_give_the_measured_throughput(runs):
    median, tail = spread(errors_of((run for run in runs if run.is_large), lambda _: speed_fit.CONSTANTS))
    assert median <= 0.1
    assert tail <= 0.3


def test_a_measured_capacity_is_exact_for_a_server_whose_step_is_linear_in_the_batch(runs):
    def at(batch):
        step = 0.01 + 0.001 * batch
        return replace(runs[0], concurrency=batch, time_per_token=step, requests=batch / step / 100)

    curve = Curve([at(1), at(60)])
    assert curve.measured(0.03) == pytest.approx(at(20).requests)
    assert (curve.measured(0.005), curve.measured(1)) == (0, at(60).requests)
    assert [curve.crosses(target) for target in (0.005, 0.03, 1)] == [False, True, False]


@pytest.mark.slow
def test_what_ships_agrees_with_a_refit(runs):
    refit = {}
    exec(module_text(runs), refit)
    assert asdict(refit["CONSTANTS"]) == pytest.approx(asdict(speed_fit.CONSTANTS), rel=0.02)
    for name in ("MEASURED_GPUS", "HEADROOM", "UNMEASURED_HEADROOM"):
        assert refit[name] == getattr(speed_fit, name)
