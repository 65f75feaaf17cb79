"""The default recipe under other loads, noise, untaught classes, unseen bearings and other rigs."""

from functools import cache

import numpy as np

from bearingwatch.models.simulator import Machine
from bearingwatch.models.site.clustering import group_unknown
from bearingwatch.models.site.learning import fit
from bearingwatch.models.windowing import DEFAULT_WINDOW, cut
from benchmarks import datasets
from benchmarks.site_protocol import (
    accuracy,
    cwru_windows,
    examples,
    pick,
    run,
    spread,
    stacked,
    table,
    variant,
)

LOADS = (1, 2, 3)
FAULTS = datasets.CWRU_CLASSES[1:]
HOUSED = ("inner_race", "outer_race", "ball")
SIZES = ("007", "014", "021")
SCORES = ("Forced %", "Served %")
# The softmax threshold is given the best case: set on the test windows, to pass this share.
KNOWN_PASSED = 0.98


def across_loads(trials):
    scores = {}
    for seed in trials:
        for taught in LOADS:
            model = fit(examples(pick(cwru_windows(taught), FAULTS)), seed=seed).model
            for tested in sorted(set(LOADS) - {taught}):
                score = accuracy(model, pick(cwru_windows(tested), FAULTS))
                scores.setdefault(f"{taught} to {tested}", []).append(score)
    scores["mean"] = np.mean(list(scores.values()), axis=0)
    return {pair: [spread(column) for column in np.transpose(s)] for pair, s in scores.items()}


def loads(trials):
    rows = [[pair, *score] for pair, score in across_loads(trials).items()]
    table("Nine fault classes, taught at one load", ["hp", *SCORES], rows)


def ablations(trials):
    rows = []
    for name, change in {"pre-training": {"pretraining": "none"}, "LPP": {"fused": None}}.items():
        with variant("default", **change):
            rows.append([name, *across_loads(trials)["mean"]])
    table("The same, mean of the six pairs", ["Without", *SCORES], rows)


def with_noise(windows, snr_db, random):
    def noisy(rows):
        deviation = rows.std(axis=-1, keepdims=True) * 10 ** (-snr_db / 20)
        return rows + deviation * random.standard_normal(rows.shape, np.float32)

    return {label: noisy(rows) for label, rows in windows.items()}


def noise(trials):
    scores = {"clean": [], "at -4 dB": []}
    for seed in trials:
        random = np.random.default_rng(1000 + seed)
        clean = pick(cwru_windows(1), rows=slice(40))
        later = {label: rows[40:].repeat(5, axis=0) for label, rows in cwru_windows(1).items()}
        tested = with_noise(later, -4, random)
        for name, taught in (("clean", clean), ("at -4 dB", with_noise(clean, -4, random))):
            scores[name].append(accuracy(fit(examples(taught), seed=seed).model, tested))
    rows = [[name, *map(spread, np.transpose(score))] for name, score in scores.items()]
    table("Ten classes at 1 hp, tested at -4 dB on later windows", ["Taught", *SCORES], rows)


def left_out(taught, tested_loads):
    """By tested load, for each class left out: per cent unknown of it and of the others."""
    results = {load: [] for load in tested_loads}
    for absent in taught:
        model = fit(examples(pick(taught, [c for c in taught if c != absent]))).model
        for load, tested in tested_loads.items():
            if absent in tested:
                known, _ = stacked(pick(tested, [c for c in model.classes if c in tested]))
                new, old = model.judge(tested[absent]), model.judge(known)
                threshold = np.quantile(old.confidence, 1 - KNOWN_PASSED)
                shares = ~new.known, ~old.known, new.confidence < threshold
                results[load].append([100 * share.mean() for share in shares])
    return results


def _novelty_rows(results):
    rows = [[name, *np.mean(r, axis=0), np.min(r, axis=0)[0]] for name, r in results.items()]
    return [*rows, ["mean", *np.mean([row[1:] for row in rows], axis=0)]]


NOVELTY = ("Untaught unknown %", "Taught unknown %", "Softmax threshold %", "Worst class %")


def untaught(_):
    results = {}
    for taught in LOADS:
        others = {f"{taught} to {load}": cwru_windows(load) for load in LOADS if load != taught}
        results |= left_out(cwru_windows(taught), others)
    table("Each class left out in turn", ["hp", *NOVELTY], _novelty_rows(results))
    windows, labels = stacked(cwru_windows(2))
    groups = group_unknown(windows)
    pure = sum(np.bincount(labels[group]).max() for group in groups) / len(labels)
    print(f"\nTen classes as unknown windows: {len(groups)} candidates, {pure:.1%} pure")


def defect_sizes(_):
    rows = []
    for size in SIZES:
        taught, tested = {}, {}
        for label in FAULTS:
            side = tested if size in label else taught
            windows = [cwru_windows(load)[label] for load in LOADS]
            side.setdefault(label.split("0")[0], []).extend(np.concatenate(windows))
        model = fit(examples(taught)).model
        tested = {part: np.array(windows) for part, windows in tested.items()}
        unknown = 100 * (1 - model.judge(stacked(tested)[0]).known.mean())
        rows.append([size, *accuracy(model, tested), unknown])
    table("Inner race, outer race or ball; one size held out", ["Size", *SCORES, "Unknown %"], rows)


@cache
def rig_windows(rig, column, value):
    found = datasets.records(rig=rig, **{column: value})
    return {record.row["bearing"]: cut(record.samples(), DEFAULT_WINDOW) for record in found}


def joined(*sets):
    return {label: np.concatenate([windows[label] for windows in sets]) for label in sets[0]}


def other_rigs(_):
    slow, middle, fast = (rig_windows("hit", "rpm", rpm) for rpm in ("600", "900", "1200"))
    early, late = (
        joined(*(pick(speed, rows=rows) for speed in (slow, middle, fast)))
        for rows in (slice(80), slice(80, None))
    )
    mfpt = {load: rig_windows("mfpt", "load", str(load)) for load in range(50, 301, 50)}
    splits = {
        "HIT, 7 classes, three speeds, by time": (early, late),
        "HIT, 600 and 1200 rpm to 900": (joined(slow, fast), middle),
        "HIT, 900 rpm to 600 and 1200": (middle, joined(slow, fast)),
        "MFPT, 2 classes, 50, 150, 250 lb to 100, 200, 300": (
            joined(mfpt[50], mfpt[150], mfpt[250]),
            joined(mfpt[100], mfpt[200], mfpt[300]),
        ),
        "MFPT, 150 lb to the other five": (mfpt.pop(150), joined(*mfpt.values())),
    }
    # Each rig has one rate, and a model is the same whatever that rate is called.
    rows = [[name, *accuracy(fit(examples(a)).model, b)] for name, (a, b) in splits.items()]
    table("Other rigs", ["Split", *SCORES], rows)
    results = left_out(pick(middle, rows=slice(80)), {"900": pick(middle, rows=slice(80, None))})
    table("HIT, each class left out, by time", ["rpm", *NOVELTY], _novelty_rows(results)[:1])


def one_housing(_):
    """Simulated faults that ring the same resonances, so that only their rhythm differs."""
    rows = []
    for seed in range(10, 16):
        machine = Machine(seed)
        taught, tested = (
            {
                fault: cut(machine.capture(4, fault, 0.9, rpm=rpm), DEFAULT_WINDOW)
                for fault in HOUSED
            }
            for rpm in (1800, 1760)
        )
        untaught = np.mean(left_out(taught, {"": tested})[""], axis=0)[0]
        rows.append([*accuracy(fit(examples(taught)).model, tested), untaught])
    header = [*SCORES, NOVELTY[0]]
    table("Six simulated machines, 1800 rpm to 1760", header, [map(spread, np.transpose(rows))])


if __name__ == "__main__":
    run(
        __doc__,
        [loads, ablations, noise, untaught, defect_sizes, other_rigs, one_housing],
        trials=3,
    )
