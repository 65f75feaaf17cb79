"""A simulated plant of streaming bearings, brought to its steady state through the public API."""

import itertools
import json
import time

import numpy as np
import uvloop

from bearingwatch.models.simulator import Machine
from benchmarks.running import binary, eventually
from benchmarks.speed import load

RATE, WINDOW, RPM = 12000, 2048, 1800
LOOP_WINDOWS = 256
# In frames of eight windows: past the baseline, then spread over the general model's cadence.
BASELINE_SECONDS, OPENING_FRAMES, CADENCE_FRAMES = 40, 40, 44
CONDITIONS = ("normal", "inner_race", "outer_race", "ball")


def machine():
    return Machine(seed=11, sample_rate=RATE, rpm=RPM)


def teach(api, model, windows=40):
    source = machine()
    for label in CONDITIONS:
        add_examples(api, model, label, recording(source, label, windows))
    return retrain(api, model)


def recording(source, label, windows):
    return source.capture(windows * WINDOW / RATE + 0.001, label)


def add_examples(api, model, label, samples):
    api.call(
        "POST",
        f"/models/{model}/examples",
        **binary(samples, label=label, sample_rate=RATE, unit="g"),
    )


def retrain(api, model):
    (job,) = api.call("POST", "/retrain?wait=true", json={"model": model})["jobs"]
    return job


def bodies(windows, content_type):
    """A loop of healthy frames. JSON has six decimals, as a gateway would print them."""
    signal = machine().capture(LOOP_WINDOWS * WINDOW / RATE + 0.001)[:, : LOOP_WINDOWS * WINDOW]
    frames = np.split(signal, LOOP_WINDOWS // windows, axis=1)
    if content_type == load.BINARY:
        return [frame.T.tobytes() for frame in frames]
    rounded = (frame.astype(float).round(6).tolist() for frame in frames)
    return [json.dumps({"samples": each}, separators=(",", ":")).encode() for each in rounded]


class Stream:
    """One bearing's place in the loop, its sequence number and its clock."""

    def __init__(self, number, start):
        self.id, self.seq, self.timestamp, self.window = f"b{number}", 0, start, 8 * number

    def advance(self, loop):
        windows = LOOP_WINDOWS // len(loop)
        self.window += -self.window % windows
        frame = (self.seq, self.timestamp, loop[self.window // windows % len(loop)])
        self.seq, self.window = self.seq + 1, self.window + windows
        self.timestamp += windows * WINDOW / RATE
        return frame

    def request(self, loop, content_type, query=""):
        seq, timestamp, body = self.advance(loop)
        query += "channels=2&" if content_type == load.BINARY else ""
        target = f"/bearings/{self.id}/samples?{query}seq={seq}&timestamp={timestamp}"
        return load.request("POST", target, body, content_type)

    def message(self, loop):
        seq, timestamp, body = self.advance(loop)
        return b'{"bearing":"%s","channels":2,"seq":%d,"timestamp":%f}\n%s' % (
            self.id.encode(),
            seq,
            timestamp,
            body,
        )


class Fleet:
    def __init__(self, api, size):
        self.api = api
        start = time.time() - 3600
        self.streams = [Stream(number, start) for number in range(size)]

    def warm_up(self):
        settings = {
            "sample_rate": RATE,
            "unit": "g",
            "rpm": RPM,
            "bearing_type": "6205",
            "mode": "continuous",
            "baseline_seconds": BASELINE_SECONDS,
        }
        for number, stream in enumerate(self.streams):
            # Streams pause between measurements, and that must not raise a thousand alarms.
            self.api.put(
                stream.id,
                **settings,
                machine=f"m{number // 4}",
                model="model0",
                stale_after_seconds=86400,
            )
        loop = bodies(8, load.BINARY)

        def frames(streams):
            for turn in range(OPENING_FRAMES + CADENCE_FRAMES):
                for stream in streams:
                    if turn < OPENING_FRAMES + int(stream.id[1:]) % CADENCE_FRAMES:
                        yield stream.request(loop, load.BINARY)

        uvloop.run(load.over_http(self.api.url, [frames(share) for share in self.shares()], 3600))
        self.drain()
        states = {
            self.api.get(f"/health/{stream.id}")["baseline"]["state"] for stream in self.streams
        }
        assert states == {"learnt"}, states

    def use_models(self, count):
        for number, stream in enumerate(self.streams):
            self.api.put(stream.id, model=f"model{number % count}")

    def shares(self, count=load.CONNECTIONS, skip=0):
        """A bearing keeps to one connection, so its frames keep their order."""
        return [share for place in range(count) if (share := self.streams[skip + place :: count])]

    def requests(self, windows, content_type, skip=0):
        loop = bodies(windows, content_type)
        return [
            (s.request(loop, content_type) for s in itertools.cycle(share))
            for share in self.shares(skip=skip)
        ]

    def messages(self, windows, sockets=4):
        loop = bodies(windows, load.BINARY)
        return [(s.message(loop) for s in itertools.cycle(share)) for share in self.shares(sockets)]

    def drain(self):
        """The metrics once nothing waits."""
        eventually(lambda: self.api.metrics()["backlog_frames"] == 0, 600)
        return self.api.metrics()
