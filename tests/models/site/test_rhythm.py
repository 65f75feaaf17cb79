"""Defects that ring the same resonance, and differ only in how often they strike it."""

import numpy as np
import pytest

from bearingwatch.models.simulator import Machine
from bearingwatch.models.site.clustering import group_unknown
from bearingwatch.models.site.learning import fit, update
from bearingwatch.models.windowing import cut
from benchmarks.site_protocol import accuracy, examples, pick, stacked
from tests.models.site.signals import RATE


def impacts(rate_hz, seed, windows=15):
    random, length = np.random.default_rng(seed), windows * 2048
    strikes = np.zeros(length)
    strikes[np.arange(0, length, RATE / rate_hz).astype(int)] = rate_hz**-0.5
    seconds = np.arange(120) / RATE
    rung = np.convolve(strikes, np.exp(-800 * seconds) * np.sin(2 * np.pi * 3000 * seconds))
    return cut((rung[:length] + random.normal(0, 0.01, (2, length))).astype(np.float32), 2048)


def test_another_impact_rate_is_unknown_then_taught_and_cannot_be_swapped():
    rates = {"outer": 107, "ball": 141, "inner": 162}
    taught = {label: impacts(rate, 0) for label, rate in rates.items()}
    slower = {label: impacts(0.98 * rate, 1) for label, rate in rates.items()}
    live = fit(examples(pick(taught, ["outer", "inner"])))
    assert set(live.model.verdicts(slower["ball"])) == {"unknown"}
    live = update(live.model, live.memory, examples(pick(taught, ["ball"], slice(10))))
    assert live.report.promoted
    assert accuracy(live.model, slower)[1] == 100
    swapped = examples({"inner": slower["ball"][:3], "ball": slower["inner"][:3]})
    assert not update(live.model, live.memory, swapped).report.promoted
    assert [len(group) for group in group_unknown(stacked(slower)[0])] == [15, 15, 15]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_second_fault_of_one_simulated_housing_can_be_taught(seed):
    machine = Machine(seed=seed)
    taught, later = (
        {f: cut(machine.capture(4, f, 0.9), 2048) for f in ("normal", "inner_race", "outer_race")}
        for _ in range(2)
    )
    live = fit(examples(pick(taught, ["normal", "inner_race"])))
    outcome = update(live.model, live.memory, examples(pick(taught, ["outer_race"], slice(10))))
    assert outcome.report.promoted
    assert accuracy(outcome.model, later)[1] >= 95
