"""Learning goes on by itself, through a killed learner and a restart of Redis."""

import pytest

from benchmarks.running import eventually, serving
from tests.service.teaching import Pupil, sound


@pytest.fixture(scope="module")
def service():
    with serving(retrain_every_seconds=1) as served:
        yield served


def test_the_schedule_learns_what_waits_and_leaves_what_was_set_aside(service, bearing):
    pupil, witness = Pupil(service, bearing), Pupil(service, f"{bearing}-witness")
    for version, (label, kind) in enumerate((("normal", 0), ("rub", 4)), 1):
        pupil.teach(label, sound(kind))
        eventually(lambda version=version: pupil.detail()["version"] == version)
    assert pupil.detail()["versions"][0]["report"]["asked_by"] == "schedule"
    service.call("POST", f"{pupil.path}/rollback")
    witness.teach("normal", sound(0))
    eventually(lambda: witness.detail()["version"])
    assert (pupil.detail()["version"], pupil.detail()["jobs"]) == (1, [])


@pytest.mark.parametrize("part", ["learn", "redis"])
def test_a_job_ends_once_though_a_process_is_killed_in_it(service, bearing, part):
    pupil, victim = Pupil(service, bearing), eventually(lambda: service.part(part))
    for kind in range(4):
        pupil.teach(f"kind {kind}", sound(2 * kind))
    eventually(lambda: not (pupil.detail()["waiting"] or pupil.detail()["jobs"]))
    before = pupil.detail()["version"]

    path = "/retrain/" + pupil.retrain(wait=False, mode="full", force=True)["id"]
    assert (
        eventually(lambda: (state := service.get(path)["state"]) != "queued" and state) == "running"
    )
    victim.kill()
    job = eventually(
        lambda: (found := service.http.get(path).json()).get("ended_at") and found, 120
    )
    assert (job["state"], job["version"]) == ("promoted", before + 1)
    assert job["attempts"] == (2 if part == "learn" else 1)
    assert pupil.hears(4) == "kind 2"
