"""An operator's side of one site model, and signals that any model tells apart."""

import itertools

import numpy as np

from benchmarks.running import binary

RATE = 12000
WINDOW = 2048
_seeds = itertools.count()


def sound(kind, windows=10, rate=RATE):
    """Fresh noise with a resonance whose place depends on `kind`, from 0 to 7."""
    length = windows * WINDOW * rate // RATE
    noise = np.random.default_rng(next(_seeds)).normal(size=(2, length))
    hz = np.fft.rfftfreq(length, 1 / rate)
    shape = 1 + 30 * np.exp(-(((hz - 400 - 550 * kind) / 250) ** 2))
    return (0.02 * np.fft.irfft(np.fft.rfft(noise) * shape, length)).astype(np.float32)


class Pupil:
    """A model, and the bearing of the same name."""

    def __init__(self, service, name):
        self.service, self.name, self.path = service, name, f"/models/{name}"

    def post(self, label, samples, **options):
        request = binary(samples, label=label, **{"sample_rate": RATE, "unit": "g"} | options)
        return self.service.http.post(f"{self.path}/examples", **request)

    def teach(self, label, samples, **options):
        """The batch's id."""
        response = self.post(label, samples, **options)
        assert response.status_code == 202, response.text
        return response.json()["batch"]["id"]

    def retrain(self, wait=True, **options):
        body = {"model": self.name, **options}
        return self.service.call("POST", "/retrain", params={"wait": wait}, json=body)["jobs"][0]

    def learn(self, **kinds):
        """Teach each label its kind of sound, promote, and return the batches by label."""
        batches = {label: self.teach(label, sound(kind, 20)) for label, kind in kinds.items()}
        job = self.retrain()
        assert (job["state"], job["rejected"]) == ("promoted", []), job
        return batches

    def edit(self, method, path, body=None, **query):
        params = {"wait": True} | query
        return self.service.call(method, self.path + path, json=body, params=params)

    def send(self, samples, **options):
        """The health after this frame."""
        options = {"sample_rate": RATE, "unit": "g", "wait": True} | options
        return self.service.send(self.name, samples, **options)

    def hears(self, kind):
        """The live version's commonest verdict on fresh windows of a sound."""
        response = self.service.http.get(f"/health/{self.name}")
        before = response.json().get("window_counts", {})
        after = self.send(sound(kind, 6))["window_counts"]
        gains = {label: count - before.get(label, 0) for label, count in after.items()}
        return max(filter(gains.get, gains), key=gains.get, default=None)

    def states(self):
        return {b["id"]: b["state"] for b in self.service.get(f"{self.path}/batches")["batches"]}

    def modes(self):
        return self.service.get(f"{self.path}/modes")["modes"]

    def detail(self):
        return self.service.get(self.path)
