"""The general model on the public records, beside a classical rule and a peer.

The peer runs if installed: `pip install --no-deps predictive-maintenance-mcp==0.13.0 pypdf`.
"""

import importlib.util
import statistics
import sys
import time

import numpy as np
from scipy import fft, ndimage

from bearingwatch.models.diagnosis import Accumulator, diagnose
from bearingwatch.models.diagnosis.combs import fault_orders
from bearingwatch.models.geometry import Orders
from bearingwatch.models.simulator import Machine
from benchmarks import datasets

PEER = "predictive_maintenance_mcp"
# The classical rule's settings are customary ones, and were not tuned.
RULE_TOLERANCE, RULE_RATIO = 0.02, 6
FRAME = 2048


def model(samples, sample_rate, rpm, orders):
    return diagnose(samples, sample_rate, rpm, orders).fault


def peak_rule(samples, sample_rate, rpm, orders):
    """The fault whose line stands tallest over the median of the first channel's envelope."""
    spectrum = fft.rfft(samples[0])
    hz = fft.rfftfreq(samples.shape[1], 1 / sample_rate)
    envelope = np.abs(fft.ifft(spectrum * (hz > sample_rate / 8), samples.shape[1]))
    lines = ndimage.uniform_filter1d(np.abs(fft.rfft(envelope - envelope.mean())), 2)
    heights = {}
    for fault, (order, _) in fault_orders(orders).items():
        off = np.abs(hz / (order * rpm / 60) - 1)
        near = off <= max(RULE_TOLERANCE, off.min())
        heights[fault] = lines[near].max() / np.median(lines[off < 0.5])
    tallest = max(heights, key=heights.get)
    return tallest if heights[tallest] > RULE_RATIO else "normal"


def load_peer():
    spec = importlib.util.find_spec(PEER)
    if spec is None:
        return None
    # The package's own start-up brings up an MCP server, which its analysis does not need.
    sys.modules[PEER] = importlib.util.module_from_spec(spec)
    analyser = importlib.import_module(f"{PEER}.diagnostics.bearing_analyzer")

    def peer(samples, sample_rate, rpm, orders):
        # The peer takes ball spin itself, as its own catalogue gives it.
        names = ("BPFO", "BPFI", "BSF", "FTF")
        wanted = {name: getattr(orders, name.lower()) * rpm / 60 for name in names}
        found = analyser.check_frequency_set(samples[0].astype(float), sample_rate, wanted, rpm)
        return found["most_likely_fault_canonical"] or "normal"

    return peer


def in_frames(joined):
    def judge(samples, sample_rate, rpm, orders):
        accumulator, last = Accumulator(), None
        for at in range(0, samples.shape[1] - FRAME + 1, FRAME):
            frame = samples[:, at : at + FRAME]
            last = accumulator.hear(frame, sample_rate, 0, joined, rpm, orders) or last
        return last.fault

    return judge


def verdicts(judge, entries, speed=1.0):
    return [
        judge(entry.samples(), entry.sample_rate, entry.rpm * speed, Orders(**entry.orders))
        for entry in entries
    ]


def record_counts(judge, speed=1.0):
    entries = datasets.records()
    found = [(e.row, v) for e, v in zip(entries, verdicts(judge, entries, speed), strict=True)]
    faulty = [(row, verdict) for row, verdict in found if row["label"] != "normal"]
    cwru = [(row, verdict) for row, verdict in faulty if row["rig"] == "cwru"]
    return {
        "CWRU clear right, of 44": sum(v == r["label"] for r, v in cwru if r["clear"] == "yes"),
        "CWRU wrong fault, of 60": sum(v not in (r["label"], "normal", "unknown") for r, v in cwru),
        "CWRU faulty called normal, of 60": sum(v == "normal" for _, v in cwru),
        "CWRU unknown, of 60": sum(v == "unknown" for _, v in cwru),
        "MFPT and HIT right, of 32": sum(v == r["label"] for r, v in faulty if r["rig"] != "cwru"),
        "Healthy flagged, of 6": sum(v != "normal" for r, v in found if r["label"] == "normal"),
    }


def life_counts(judge):
    life = datasets.lives()["ims_1"]
    captures, setting = life.counts(), (life.sample_rate, life.rpm, Orders(**life.orders))
    return {
        "ims_1 0-249 flagged": sum(judge(c, *setting) != "normal" for c in captures[:250]),
        "ims_1 275-485 outer race": sum(
            judge(c, *setting) == "outer_race" for c in captures[275:486]
        ),
    }


def record_ms(judge):
    entry = datasets.cwru(1)["IR007"]
    arguments = entry.samples(), entry.sample_rate, entry.rpm, Orders(**entry.orders)
    costs = []
    for _ in range(7):
        start = time.process_time()
        judge(*arguments)
        costs.append(time.process_time() - start)
    return {"CPU ms for a 10 s record": round(1000 * statistics.median(costs))}


def report_frames():
    entries = datasets.records(clear="yes")
    whole = verdicts(model, entries)
    for name, joined in (("Joined", True), ("Separate", False)):
        framed = verdicts(in_frames(joined), entries)
        rows = zip(entries, whole, framed, strict=True)
        print(f"{name} frames differ on", [(e.name, a, b) for e, a, b in rows if a != b])
        accumulator, frames = Accumulator(), 3000 if joined else 300
        machine = Machine(1)
        signal = np.split(machine.capture(20 * FRAME / 12_000), 20, axis=1)
        start = time.process_time()
        for step in range(frames):
            accumulator.hear(signal[step % 20], 12_000, 0, joined, 1800, machine.orders)
            accumulator.dump()
        print(f"{name} frames cost {(time.process_time() - start) / frames * 1e6:.0f} us each")


def main():
    for name, speed in (("3% low", 0.97), ("3% high", 1.03)):
        print("model, speed", name, record_counts(model, speed), flush=True)
    report_frames()
    for judge in filter(None, (model, peak_rule, load_peer())):
        figures = record_counts(judge) | life_counts(judge) | record_ms(judge)
        print(judge.__name__, figures, flush=True)


if __name__ == "__main__":
    main()
