"""The fault harness, short. `python -m benchmarks.faults` runs it at length."""

import pytest

from benchmarks import faults
from benchmarks.faults import Fault

SHORT = [
    Fault("kill", "api"),
    Fault("kill", "acquire"),
    Fault("pause", "api"),
    Fault("kill", "redis", "retrain"),
    Fault("kill", "infer", "swap"),
    Fault("long pause", "acquire"),
    Fault("pause", "learn"),
    Fault("kill", "learn", "retrain"),
    Fault("pause", "redis", "swap"),
    Fault("long pause", "infer"),
]


@pytest.mark.timeout(600)
def test_every_acknowledged_frame_counts_once_whatever_dies():
    findings = faults.run(SHORT)
    assert findings.problems == []
    assert findings.counts["failed sends"] > 0
    assert findings.counts["alarms compared"] > 0
    assert findings.counts["model versions named"] >= 3


def test_the_long_run_tries_every_action_on_every_part_on_every_occasion():
    planned = faults.schedule(200, seed=1)
    assert planned == faults.schedule(200, seed=1) != faults.schedule(200, seed=2)
    assert len(set(planned)) == len(set(faults.ACTIONS)) * len(faults.PARTS) * 3
