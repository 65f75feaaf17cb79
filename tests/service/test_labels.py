"""Teaching from what a bearing has sent: labels on a range of time, and unknown candidates."""

import numpy as np
import pytest

from tests.service.teaching import RATE, WINDOW, Pupil, sound

START = 1.7e9


@pytest.fixture
def pupil(service, bearing):
    return Pupil(service, bearing)


def label(pupil, text, start, end):
    body = {"label": text, "start": start, "end": end}
    return pupil.service.http.post(f"/bearings/{pupil.name}/labels", json=body)


def test_a_label_teaches_exactly_its_range_across_abutting_snapshots(service, pupil):
    service.put(pupil.name, sample_rate=RATE, unit="g", mode="continuous")
    for step, frame in enumerate(np.hsplit(sound(0, 20), 20)):
        pupil.send(frame, timestamp=START + step * WINDOW / RATE)
    pupil.send(sound(4, 20), timestamp=START + 3600)
    first = service.get(f"/bearings/{pupil.name}/waveforms")["waveforms"][0]

    # Neither side of the seam holds a window alone.
    seam = label(pupil, "normal", first["end"] - 0.03, first["end"] + 0.03).json()
    assert seam["batch"]["seconds"] == pytest.approx(0.06, abs=2 / RATE)
    pupil.edit("DELETE", f"/batches/{seam['batch']['id']}")

    taught = label(pupil, "normal", int(START), START + 60).json()
    assert (taught["model"], taught["bearings"]) == (pupil.name, [pupil.name])
    assert label(pupil, "rub", "2023-11-14T23:00:00Z", "2023-11-15").status_code == 202
    assert label(pupil, "normal", START, START + 60).json()["duplicate"]
    assert pupil.retrain()["learnt"] == 2
    assert [pupil.hears(kind) for kind in (0, 4)] == ["normal", "rub"]


def test_a_range_that_is_gone_gets_an_error_listing_what_remains(service, pupil):
    assert label(pupil, "rub", 0, 1).status_code == 404
    pupil.send(sound(0, 6), timestamp=START)
    gone = label(pupil, "rub", START - 7200, START - 3600)
    assert gone.status_code == 404
    assert gone.json()["remaining"] == [{"start": START, "end": START + 6 * WINDOW / RATE}]
    assert "What remains: 2023-11-14T22:13:20Z" in gone.json()["detail"]
    assert label(pupil, "rub", [True], START).json()["field"] == "start"
    assert label(pupil, "rub", START + 1, START).json()["field"] == "end"
    assert label(pupil, "rub", START, START + 0.01).json()["field"] == "samples"
    assert service.http.get(pupil.path).status_code == 404


def test_unknown_conditions_are_listed_apart_and_named_while_data_streams(service, pupil):
    pupil.learn(normal=0)
    clock = iter(np.arange(START, START + 1e6, 120).tolist())

    def listed():
        return service.get(f"{pupil.path}/candidates")["candidates"]

    def run(kind, bursts, rate=RATE):
        for _ in range(bursts):
            pupil.send(sound(kind, 6, rate), timestamp=next(clock), sample_rate=rate)

    run(0, 3)
    assert listed() == []
    run(3, 4)
    run(6, 2, rate=4 * RATE)
    larger, smaller = listed()
    assert (larger["windows"], smaller["windows"], larger["bearings"]) == (24, 12, [pupil.name])
    assert larger["last_seen"] < smaller["first_seen"] <= smaller["example"]["timestamp"]

    run(6, 3, rate=4 * RATE)
    assert [each["id"] for each in listed()] == [smaller["id"], larger["id"]]
    # Even the snapshots that a candidate came from may go before it is named.
    service.call("DELETE", f"/bearings/{pupil.name}")
    naming = {"json": {"label": "a/b"}}
    assert service.call("POST", f"{pupil.path}/candidates/{larger['id']}", **naming)["waiting"] == 1
    assert service.http.post(f"{pupil.path}/candidates/index", **naming).status_code == 404
    run(3, 2)
    assert [(each["id"], each["label"]) for each in listed()] == [(larger["id"], "a/b")]
    assert pupil.retrain()["state"] == "promoted"
    assert listed() == []
    assert pupil.hears(3) == "a/b"
