"""Mistakes can be undone."""

import pytest

from tests.service.teaching import RATE, Pupil, sound


@pytest.fixture
def pupil(service, bearing):
    return Pupil(service, bearing)


def labels(model):
    return [each["label"] for each in model["classes"]]


def test_a_deleted_batch_leaves_no_influence(pupil):
    pupil.learn(normal=0, rub=4)
    wrong = pupil.learn(normal=7)["normal"]
    assert pupil.hears(7) == "normal"
    job = pupil.edit("DELETE", f"/batches/{wrong}")["job"]
    assert (job["state"], job["mode"], job["version"]) == ("promoted", "correction", 3)
    assert wrong not in pupil.states()
    assert [pupil.hears(kind) for kind in (0, 4, 7)] == ["normal", "rub", "unknown"]
    assert sorted(mode["label"] for mode in pupil.modes()) == ["normal", "rub"]


def test_deleting_a_slow_sensors_batch_gives_the_bandwidth_back(pupil):
    pupil.learn(normal=0)
    slow = pupil.teach("rub", sound(2, rate=RATE // 2), sample_rate=RATE // 2)
    pupil.retrain()
    assert pupil.detail()["sample_rate"] == RATE // 2
    assert pupil.edit("DELETE", f"/batches/{slow}")["sample_rate"] == RATE


def test_a_learnt_batch_is_relabelled_or_set_aside(pupil):
    pupil.learn(normal=0)
    wrong = pupil.learn(normal=7)["normal"]
    model = pupil.edit("PATCH", f"/batches/{wrong}", {"label": "loose"})
    assert labels(model) == ["normal", "loose"]
    assert [pupil.hears(kind) for kind in (0, 7)] == ["normal", "loose"]
    pupil.edit("PATCH", f"/batches/{wrong}", {"state": "set_aside"})
    assert (pupil.hears(7), pupil.states()[wrong]) == ("unknown", "set_aside")


@pytest.mark.parametrize("label", ["../a/b?c=d&e#f %2F+", '<img src=x onerror="1">\\ 内輪 {x}'])
def test_any_printable_label_works_in_every_route(service, pupil, label):
    pupil.learn(**{"normal": 0, label: 4})
    assert pupil.hears(4) == label
    assert service.get(f"{pupil.path}/batches", label=label.upper())["total"] == 1
    renamed = pupil.edit("PATCH", "/classes", {"label": label[::-1]}, label=label)
    assert labels(renamed) == ["normal", label[::-1]]
    assert pupil.hears(4) == label[::-1]
    assert labels(pupil.edit("DELETE", "/classes", label=label[::-1])) == ["normal"]
    assert pupil.hears(4) == "unknown"
    assert service.http.delete(f"{pupil.path}/classes", params={"label": label}).status_code == 404


def test_renaming_keeps_health_and_merges_into_a_class_that_exists(pupil):
    pupil.learn(GOOD=0, rub=4, rubbing=7)
    pupil.edit("PATCH", "/classes", {"label": "as new"}, label="good", wait=False)
    model = pupil.edit("PATCH", "/classes", {"label": "RUB"}, label="rubbing")
    classes = [(c["label"], c["healthy"], c["live"], c["batches"]) for c in model["classes"]]
    assert sorted(classes) == [("as new", True, True, 1), ("rub", False, True, 2)]
    assert [pupil.hears(kind) for kind in (0, 4, 7)] == ["as new", "rub", "rub"]


def test_marking_a_class_healthy_needs_no_retrain(service, pupil):
    pupil.learn(normal=0, idle=4)

    def assessment(bearing):
        service.put(bearing, sample_rate=RATE, unit="g", model=pupil.name)
        for step in range(12):
            health = service.send(bearing, sound(4, 6), timestamp=1e9 + 10 * step, wait=True)
        assert health["fault"] == "idle"
        return health["assessment"]

    assert assessment(f"{pupil.name}-before") in ("warning", "alarm")
    model = pupil.edit("PATCH", "/classes", {"healthy": True}, label="IDLE")
    assert (model["job"], model["version"]) == (None, 1)
    assert assessment(f"{pupil.name}-after") in ("ok", "learning")


def test_rollback_restores_the_modes_and_sets_later_batches_aside(service, pupil):
    pupil.learn(normal=0)
    modes = pupil.modes()
    later = pupil.learn(rub=4)["rub"]
    back = service.call("POST", f"{pupil.path}/rollback")
    assert (back["version"], back["set_aside"], back["waiting"]) == (1, [later], 0)
    assert pupil.modes() == modes
    assert pupil.retrain()["state"] == "unchanged"

    pupil.learn(loose=7)
    newest = pupil.detail()["versions"][0]
    assert (newest["version"], newest["parent"], newest["classes"]) == (3, 1, ["normal", "loose"])
    assert pupil.edit("POST", "/rollback", {"version": 2})["version"] == 2
    assert (pupil.states()[later], pupil.hears(4), pupil.hears(7)) == ("learnt", "rub", "unknown")
    gone = service.http.post(f"{pupil.path}/rollback", json={"version": 9})
    assert gone.status_code == 404 and "Kept: 1, 2, 3" in gone.text


def test_deleting_the_last_class_stops_the_model_and_rollback_undoes_that(service, pupil):
    batch = pupil.learn(normal=0)["normal"]
    model = pupil.edit("DELETE", "/classes", label="normal")
    assert (model["version"], model["classes"], pupil.hears(0)) == (None, [], None)
    service.call("POST", f"{pupil.path}/rollback")
    assert (pupil.states(), pupil.hears(0)) == ({batch: "learnt"}, "normal")
