"""Examples in, versions out, over HTTP and real processes."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from benchmarks.running import bearer
from tests.service.teaching import RATE, WINDOW, Pupil, sound


@pytest.fixture
def pupil(service, bearing):
    return Pupil(service, bearing)


def test_ten_cwru_classes_taught_at_1_hp_are_named_at_2_hp(service, pupil, real_data):
    for label, record in real_data.cwru(1).items():
        pupil.teach(label, record.samples(), sample_rate=record.sample_rate)
    job = pupil.retrain()
    assert (job["state"], job["version"], job["learnt"]) == ("promoted", 1, 10)

    right = total = 0
    for number, (label, record) in enumerate(real_data.cwru(2).items()):
        bearing, rate = f"{pupil.name}-{number}", record.sample_rate
        service.put(bearing, sample_rate=rate, unit="g", model=pupil.name, mode="continuous")
        frames = np.array_split(record.samples(), 10, axis=1)
        for seq, frame in enumerate(frames):
            service.send(bearing, frame, seq=seq)
        health = service.health(bearing, frames=len(frames))
        assert (health["fault"], health["source"], health["model_version"]) == (label, "site", 1)
        right += health["window_counts"][label]
        total += health["windows"]
    assert total > 500
    assert right / total >= 0.99
    assert len(pupil.detail()["bearings"]) == 10


def test_a_retrain_and_a_rollback_while_streaming_lose_and_repeat_no_window(service, pupil):
    pupil.learn(normal=0)
    service.put(pupil.name, sample_rate=RATE, unit="g", mode="continuous")
    # Frames that do not end where windows do, so that a remainder crosses each swap.
    signal, size, sent = sound(3, 400), 3000, []
    done = threading.Event()

    def stream():
        while not done.wait(0.01):
            start = len(sent) * size % (signal.shape[1] - size)
            service.send(pupil.name, signal[:, start : start + size], seq=len(sent))
            sent.append(start)

    def frames_from_now():
        """The seq of some frames that are sent wholly after this call begins."""
        first = len(sent) + 1
        service.health(pupil.name, frames=first + 5)
        return range(first, first + 5)

    path = f"/ws/health?verdicts=true&bearing={pupil.name}"
    with service.socket(path) as socket, ThreadPoolExecutor() as pool:
        streaming = pool.submit(stream)
        try:
            expected = dict.fromkeys(frames_from_now(), 1)
            pupil.learn(cavitation=3)
            expected |= dict.fromkeys(frames_from_now(), 2)
            service.call("POST", f"{pupil.path}/rollback")
            expected |= dict.fromkeys(frames_from_now(), 1)
        finally:
            done.set()
        streaming.result()
        verdicts = []
        while len(verdicts) < len(sent):
            if (message := json.loads(socket.recv(60)))["type"] == "verdict":
                verdicts.append(message)

    assert [verdict["seq"] for verdict in verdicts] == list(range(len(sent)))
    windows = len(sent) * size // WINDOW
    assert sum(len(verdict["labels"]) for verdict in verdicts) == windows
    assert service.health(pupil.name)["windows"] == windows
    assert {seq: verdicts[seq]["model_version"] for seq in expected} == expected
    said = {1: [], 2: []}
    for verdict in verdicts:
        said[verdict["model_version"]] += verdict["labels"]
    assert set(said[1]) == {"unknown"}
    assert said[2].count("cavitation") > 0.8 * len(said[2])


def test_an_example_touches_no_health_and_replies_say_who_uses_the_model(service, pupil):
    body = {"samples": sound(0).tolist(), "sample_rate": RATE, "unit": "g", "label": " Normal "}
    taught = service.call("POST", f"{pupil.path}/examples", json=body | {"source": "a.csv"})
    assert (taught["batch"]["label"], taught["batch"]["source"]) == ("Normal", "a.csv")
    assert taught["bearings"] == [] and "No bearing uses" in taught["note"]
    assert service.http.get(f"/health/{pupil.name}").status_code == 404

    service.put(f"{pupil.name}-de", sample_rate=RATE, unit="g", model=pupil.name)
    operator = bearer(service.new_token("operator")["token"])
    jobs = service.call("POST", "/retrain?wait=true", headers=operator)["jobs"]
    (job,) = (job for job in jobs if job["model"] == pupil.name)
    assert (job["bearings"], job["note"]) == ([f"{pupil.name}-de"], None)
    assert job["report"]["asked_by"] == "operator"
    assert job["report"]["modes"]["added"] == 1
    assert service.get(f"/retrain/{job['id']}") == job
    assert service.get("/retrain", model=pupil.name)["jobs"] == [job]
    assert pupil.detail()["versions"][0]["report"] == job["report"]
    assert pupil.retrain()["state"] == "unchanged"
    assert service.metrics()[f'model_version{{model="{pupil.name}"}}'] == 1


def test_a_resent_example_counts_once_however_it_is_spelt_or_raced(pupil):
    samples, others = sound(0), [sound(0, 1) for _ in range(12)]
    with ThreadPoolExecutor(8) as pool:
        posts = pool.map(lambda label: pupil.post(label, samples), ["ok", "OK", " Ok "] * 4)
        pool.map(lambda each: pupil.teach("ok", each), others)
        assert sorted(post.json()["duplicate"] for post in posts) == [False] + [True] * 11
    (only,) = pupil.detail()["classes"]
    assert (only["batches"], only["waiting"], only["healthy"]) == (13, 13, True)
    assert pupil.retrain()["report"]["windows"] == 22
    assert pupil.post("ok", samples).json()["waiting"] == 0


GOOD = {"samples": sound(0, 1).tolist(), "sample_rate": RATE, "unit": "g", "label": "normal"}
BAD_EXAMPLES = {
    "no label": ({"label": None}, "label"),
    "blank label": ({"label": " "}, "label"),
    "reserved label": ({"label": "Unknown"}, "label"),
    "number for a label": ({"label": 7}, "label"),
    "two lines": ({"label": "a\nb"}, "label"),
    "no rate": ({"sample_rate": None}, "sample_rate"),
    "no unit": ({"unit": None}, "unit"),
    "no scale": ({"unit": "counts"}, "scale"),
    "absurd level": ({"unit": "V", "scale": 1e6, "samples": [[1e30] * 4096]}, "samples"),
    "short": ({"samples": [[0.1, 0.2] * 50]}, "samples"),
    "flat": ({"samples": [[0.5] * 4096]}, "samples"),
    "ragged": ({"samples": [[1, 2], [1]]}, "samples"),
    "misspelt": ({"lable": "x"}, "lable"),
}


@pytest.mark.parametrize("name", BAD_EXAMPLES)
def test_a_bad_example_is_refused_by_name_and_creates_nothing(service, pupil, name):
    changes, field = BAD_EXAMPLES[name]
    response = service.http.post(f"{pupil.path}/examples", json=GOOD | changes)
    assert (response.status_code, response.json()["field"]) == (422, field)
    assert service.http.get(pupil.path).status_code == 404


def test_an_example_must_suit_the_model(service, pupil):
    assert service.http.post("/retrain", json={"model": pupil.name}).status_code == 404
    pupil.learn(normal=0)
    assert "1 channel(s), but model" in pupil.post("normal", sound(0)[:1]).json()["detail"]
    fast = pupil.post("normal", sound(0, 3), sample_rate=4 * RATE)
    assert "one window needs 8192" in fast.json()["detail"]
    wrong = service.http.post("/retrain", json={"model": pupil.name, "recipe": "magic"})
    assert (wrong.status_code, wrong.json()["field"]) == (422, "recipe")
    assert service.http.post(f"{pupil.path}/rollback").status_code == 409


def test_counts_and_bursts_shorter_than_the_usual_window_teach_a_model(pupil):
    for label, kind in (("normal", 0), ("rub", 4)):
        for burst in np.hsplit(sound(kind), 20):
            pupil.teach(label, np.int16(burst * 1000), unit="counts", scale=0.001)
    assert pupil.retrain()["learnt"] == 40
    assert pupil.detail()["versions"][0]["window"] == 1024
    assert pupil.hears(4) == "rub"


def test_swapped_labels_are_rejected_and_kept_and_block_no_other_batch(pupil):
    pupil.learn(normal=0, inner=2, outer=4)
    swapped = [pupil.teach("inner", sound(4)), pupil.teach("outer", sound(2))]
    job = pupil.retrain()
    assert (job["state"], job["version"]) == ("rejected", 1)
    assert "looks like" in job["reason"]

    swapped.append(pupil.teach("normal", sound(4)))
    good = pupil.teach("ball", sound(6))
    job = pupil.retrain()
    assert (job["state"], job["version"], job["learnt"]) == ("promoted", 2, 1)
    assert [each["batches"] for each in job["rejected"]] == [swapped[-1:]]
    assert [pupil.states()[batch] for batch in (*swapped, good)] == ["rejected"] * 3 + ["learnt"]
    assert [pupil.hears(kind) for kind in (2, 4, 6)] == ["inner", "outer", "ball"]

    assert pupil.edit("PATCH", f"/batches/{swapped[0]}", {"label": "OUTER"})["job"] is None
    assert pupil.retrain()["learnt"] == 1
    pupil.edit("PATCH", f"/batches/{swapped[1]}", {"state": "waiting"})
    assert pupil.retrain(force=True)["reason"].startswith("forced")


def test_a_full_refit_and_another_recipe_keep_every_class(pupil):
    pupil.learn(normal=0)
    pupil.learn(rub=4)
    assert [v["report"]["mode"] for v in pupil.detail()["versions"]] == ["incremental", "full"]
    job = pupil.retrain(mode="full")
    assert (job["state"], job["report"]["mode"], job["version"]) == ("promoted", "full", 3)
    pupil.retrain(recipe="icddl", force=True)
    pupil.learn(loose=7)
    assert pupil.detail()["recipe"] == "icddl"
    assert [pupil.hears(kind) for kind in (0, 4, 7)] == ["normal", "rub", "loose"]


def test_a_viewer_reads_and_only_an_admin_deletes_a_model(service, pupil):
    pupil.learn(normal=0)
    viewer, operator = (bearer(service.new_token(role)["token"]) for role in ("viewer", "operator"))
    assert service.http.get(pupil.path, headers=viewer).status_code == 200
    assert service.http.post("/retrain", headers=viewer).status_code == 403
    assert service.http.delete(pupil.path, headers=operator).status_code == 403
    assert pupil.hears(0) == "normal"

    service.call("DELETE", pupil.path)
    assert pupil.name not in [m["name"] for m in service.get("/models", limit=1000)["models"]]
    assert pupil.hears(0) is None
    pupil.learn(good=0)
    assert [(v["version"], v["classes"]) for v in pupil.detail()["versions"]] == [(2, ["good"])]


def test_the_api_process_never_loads_torch_or_sklearn(service, pupil):
    pupil.learn(normal=0)
    pupil.send(sound(3))
    assert pupil.modes() and service.get(f"{pupil.path}/candidates")["candidates"]

    def loaded(part):
        paths = " ".join(each.path for each in service.part(part).memory_maps())
        return ["/torch/" in paths, "/sklearn/" in paths]

    assert loaded("learn")[0]
    assert loaded("api") == [False, False]
