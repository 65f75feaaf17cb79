"""The default recipe as it learns: new classes, a hundred batches, the gate, and speed."""

from itertools import permutations

import numpy as np

from bearingwatch.models.networks.training import fit_network
from bearingwatch.models.site.examples import Example
from bearingwatch.models.site.learning import fit, update
from bearingwatch.models.site.recipes import RECIPES
from bearingwatch.models.site.signature import contrasts, signatures
from bearingwatch.models.windowing import DEFAULT_WINDOW
from benchmarks import datasets
from benchmarks.site_accuracy import FAULTS, rig_windows
from benchmarks.site_protocol import (
    accuracy,
    cwru_windows,
    examples,
    pick,
    run,
    spread,
    stacked,
    table,
    timed,
)

FIRST_CLASSES = 3
BATCH_WINDOWS = 10
BATCHES = 100


def step(live, batch, seed):
    """The live outcome after a batch, as the service keeps it, and whether the batch passed."""
    outcome = update(live.model, live.memory, batch, seed)
    return (outcome if outcome.report.promoted else live), outcome.report.promoted


def features(windows):
    return contrasts(signatures(windows, DEFAULT_WINDOW))


def plain_fine_tuning(network, windows, seed):
    """On the batch, and on the one window of each older class that keeps it in the classifier."""
    rows, labels = stacked(windows)
    return fit_network(features(rows), labels, None, RECIPES["default"].network, seed, network)


def _by_class(network, tested):
    """Per cent right by forced choice. `tested` is in the order of the network's classes."""
    chosen = (network.probabilities(features(rows)).argmax(axis=1) for rows in tested.values())
    return [100 * np.mean(choices == index) for index, choices in enumerate(chosen)]


def _worst_loss(history):
    """The most that any class fell, at any step, below its accuracy when it was first taught."""
    first = {}
    return max(first.setdefault(c, now) - now for row in history for c, now in enumerate(row))


def _one_at_a_time(seed):
    """By method: forced and served accuracy at the end, and the worst loss on the way."""
    taught, tested = cwru_windows(1), cwru_windows(2)
    order = ["Normal", *np.random.default_rng(seed).permutation(FAULTS).tolist()]
    seen = pick(taught, order[:FIRST_CLASSES])
    live = fit(examples(seen), seed=seed)
    plain = live.model.network
    history = [[_by_class(plain, pick(tested, seen))] * 3]
    for label in order[FIRST_CLASSES:]:
        batch = pick(taught, [label], slice(BATCH_WINDOWS))
        live, passed = step(live, examples(batch, label), seed)
        if not passed:
            raise SystemExit(f"the gate rejected {label} in trial {seed}")
        plain = plain_fine_tuning(plain, pick(seen, rows=slice(1)) | batch, seed)
        seen |= batch
        refitted = fit(examples(seen), seed=seed).model
        networks = live.model.network, plain, refitted.network
        history.append([_by_class(network, pick(tested, seen)) for network in networks])
    ours, tuned, refit = map(_worst_loss, zip(*history, strict=True))
    return [
        [*accuracy(live.model, tested), ours],
        [np.mean(history[-1][1]), np.nan, tuned],
        [*accuracy(refitted, tested), refit],
    ]


def new_classes(trials):
    results = np.transpose([_one_at_a_time(seed) for seed in trials], (1, 2, 0))
    names = "ICDDL", "Plain fine-tuning", "Full refit"
    rows = [
        [name, spread(forced), "" if np.isnan(served[0]) else spread(served), loss.max()]
        for name, (forced, served, loss) in zip(names, results, strict=True)
    ]
    header = ["Method", "Forced %", "Served %", "Worst loss of an old class, points"]
    table("3 classes and 7 more at 1 hp, tested at 2 hp", header, rows)


def hundred_batches(_):
    """Every batch has ten windows of every class, from anywhere in a record of 0 or 1 hp."""
    random = np.random.default_rng(0)
    records = [{c: np.hstack(rows) for c, rows in cwru_windows(load).items()} for load in (0, 1)]

    def draw(number):
        def windows(samples):
            starts = random.integers(samples.shape[1] - DEFAULT_WINDOW, size=BATCH_WINDOWS)
            return [samples[:, start : start + DEFAULT_WINDOW] for start in starts]

        return examples({c: windows(s) for c, s in records[number % 2].items()}, str(number))

    everything, rows, rejected = draw(0), [], 0
    live = fit(everything)
    for number in range(1, BATCHES + 1):
        everything += (batch := draw(number))
        (live, passed), seconds = timed(step, live, batch, number)
        rejected += not passed
        if number in (5, BATCHES):
            rows.append(_cost(f"update {number}", live, seconds))
    rows.append(_cost("refit on everything", *timed(fit, everything)))
    header = ["Round", "CPU s", "Model and memory, MB", "Forced % at 2 hp", "Served %"]
    table(f"{BATCHES} batches; {rejected} rejected", header, rows)


def _cost(name, outcome, seconds):
    size = len(outcome.model.to_bytes()) + len(outcome.memory.to_bytes())
    return [name, seconds, size / 1e6, *accuracy(outcome.model, cwru_windows(2))]


def _gate_rows(rig, taught, conditions, trials):
    live, random = fit(examples(pick(taught, rows=slice(45)))), np.random.default_rng(0)
    for condition, windows in conditions.items():
        pairs = random.permutation(list(permutations(windows, 2)))[: 4 * len(trials)].tolist()
        batches = {
            "honest": [{label: windows[label]} for label in windows],
            "swapped": [{a: windows[b], b: windows[a]} for a, b in pairs],
            "one wrong label": [{a: windows[b]} for a, b in pairs],
        }
        for size in (2, BATCH_WINDOWS):
            cells = []
            for group in batches.values():
                parts = (examples(pick(batch, rows=slice(-size, None)), "new") for batch in group)
                cells.append(f"{sum(not step(live, part, 0)[1] for part in parts)}/{len(group)}")
            yield [f"{rig} {condition}", size, *cells]


def gate(trials):
    loads = {f"1 to {load} hp": cwru_windows(load) for load in (1, 2, 3)}
    speeds = {f"900 to {rpm} rpm": rig_windows("hit", "rpm", rpm) for rpm in ("900", "1200")}
    rows = [
        *_gate_rows("CWRU", cwru_windows(1), loads, trials),
        *_gate_rows("HIT", rig_windows("hit", "rpm", "900"), speeds, trials),
    ]
    table("Batches rejected", ["Data", "Windows", "Honest", "Swapped", "One wrong label"], rows)


def speed(_):
    whole = [Example(c, r.samples(), r.sample_rate) for c, r in datasets.cwru("1").items()]
    live, first = timed(fit, whole)
    batch = examples(pick(cwru_windows(2), ["B007"], slice(BATCH_WINDOWS)))
    rows = [["first fit, ten records", f"{first:.2f} s"]]
    rows.append(["update, ten windows", f"{timed(step, live, batch, 0)[1]:.2f} s"])
    for count in (1, 32, 512):
        windows, repeats = stacked(cwru_windows(2))[0][:count].copy(), 5120 // count
        seconds = sum(timed(live.model.judge, windows)[1] for _ in range(repeats))
        rows.append([f"judge, batches of {count}", f"{seconds / 5120 * 1e6:.0f} µs a window"])
    table("CPU time, two channels", ["Job", "Time"], rows)


if __name__ == "__main__":
    run(__doc__, [new_classes, hundred_batches, gate, speed], trials=3)
