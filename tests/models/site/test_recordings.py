"""The default recipe on CWRU, taught at 1 hp and tested at 2 hp."""

import pytest

from bearingwatch.models.site.examples import Example
from bearingwatch.models.site.learning import fit, update
from benchmarks.site_protocol import accuracy, cwru_windows, examples, pick


@pytest.fixture(scope="module")
def records(real_data):
    return [Example(c, r.samples(), r.sample_rate, c) for c, r in real_data.cwru("1").items()]


@pytest.fixture(scope="module")
def without_ball(records):
    return fit([record for record in records if record.label != "B007"])


def test_an_untaught_defect_is_unknown_until_ten_windows_teach_it(without_ball):
    model, memory = without_ball.model, without_ball.memory
    assert model.judge(cwru_windows(2)["B007"]).known.mean() <= 0.05
    outcome = update(model, memory, examples(pick(cwru_windows(1), ["B007"], slice(10))))
    assert outcome.report.promoted
    assert accuracy(outcome.model, cwru_windows(2))[1] >= 99


@pytest.mark.parametrize("load", [1, 2, 3])
def test_at_any_load_true_labels_pass_and_swapped_ones_do_not(without_ball, load):
    true = pick(cwru_windows(load), ["B014", "B021"], slice(3))
    swapped = dict(zip(true, reversed(true.values()), strict=True))
    for batch in (true, swapped):
        outcome = update(without_ball.model, without_ball.memory, examples(batch))
        assert outcome.report.promoted == (batch is true)


def test_healthy_at_48_khz_first_and_faults_at_12_khz_later(records):
    healthy = fit(records[:1])
    outcome = update(healthy.model, healthy.memory, records[1:])
    assert outcome.report.promoted
    assert accuracy(outcome.model, cwru_windows(2))[1] >= 99
