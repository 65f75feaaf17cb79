import numpy as np
import pytest

from bearingwatch.models.simulator import NUISANCES, Machine


def test_one_seed_gives_one_machine():
    first, again, other = (Machine(s, nuisances=NUISANCES).capture(0.2, "ball") for s in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("fault, line", [("outer_race", "bpfo"), ("inner_race", "bpfi")])
def test_impacts_come_at_the_fault_order_of_the_given_speed(fault, line):
    machine = Machine(1)
    power = np.abs(np.fft.rfft(machine.capture(2, fault, 0.9, rpm=1200)[0] ** 2))
    order = (100 + power[100:280].argmax()) / 2 / 20
    assert order == pytest.approx(getattr(machine.orders, line), rel=0.02)


def test_vibration_grows_with_severity_and_ends_when_the_shaft_stops():
    machine = Machine(2)
    levels = [machine.capture(0.5, rpm=0).std()]
    levels += [machine.capture(0.5, "outer_race", severity).std() for severity in (0, 0.5, 1)]
    assert levels == sorted(levels)
    assert levels[0] < levels[1] / 20
