"""The comparison of the ICDDL paper, on its own data: CWRU's drive end, here at 1 hp.

Ten classes of 50 windows, split 40/10 at random. The 40 arrive in four increments. ICDDL takes in
each one; the other methods start again on all so far. The paper averages over the increments.
"""

from dataclasses import replace

import numpy as np

from bearingwatch.models.site.learning import fit, update
from bearingwatch.models.site.recipes import RECIPES, packet_energies
from bearingwatch.models.windowing import DEFAULT_WINDOW
from benchmarks.papers_baselines import network, shallow, svm
from benchmarks.site_protocol import (
    accuracy,
    cwru_windows,
    examples,
    pick,
    run,
    shuffled,
    spread,
    stacked,
    table,
    timed,
    variant,
)

ENDS = (10, 20, 30, 40)
DAE = replace(RECIPES["icddl"].network, classifier="softmax")
# Our copy of the paper lacks its Table 3. These follow from the margins that its text states.
BASELINES = {
    "BP": (shallow(80, 400), "83.92"),
    "SVM": (svm, "82.75"),
    "AE": (network(replace(DAE, corruption=0.0)), "85.32 to 87.98"),
    "DAE": (network(DAE), "85.32 to 87.98"),
}
RECIPE_ROWS = {
    "`icddl`": ("icddl", {}, "90.42"),
    "`icddl` without weights": ("icddl", {"weighted": False}, ""),
    "`icddl` without pre-training": ("icddl", {"pretraining": "none"}, ""),
    "`default`": ("default", {}, ""),
    "`default` without weights": ("default", {"weighted": False}, ""),
}


def split(seed):
    windows = shuffled(pick(cwru_windows(1), channels=slice(1)), 50, seed)
    return windows, pick(windows, rows=slice(40, None))


def retrained(train, seed):
    """For each increment: accuracy, no served accuracy, seconds, and never a rejection."""
    windows, tested = split(seed)
    tested, truth = stacked(tested)
    for end in ENDS:
        rows, labels = stacked(pick(windows, rows=slice(end)))
        predict, seconds = timed(train, packet_energies(rows, DEFAULT_WINDOW), labels, seed)
        right = predict(packet_energies(tested, DEFAULT_WINDOW)) == truth
        yield 100 * right.mean(), np.nan, seconds, False


def incremental(recipe, seed):
    """The same through the service's own functions. A rejected increment changes nothing."""
    (windows, tested), live = split(seed), None
    for end in ENDS:
        batch = examples(pick(windows, rows=slice(end - ENDS[0], end)), str(end))
        if live is None:
            outcome, seconds = timed(fit, batch, recipe, seed)
        else:
            outcome, seconds = timed(update, live.model, live.memory, batch, seed)
        live = outcome if outcome.report.promoted else live
        yield *accuracy(live.model, tested), seconds, not outcome.report.promoted


def summary(name, results, published):
    forced, served, seconds, rejected = np.transpose(results, (2, 0, 1))
    gated = not np.isnan(served).any()
    return [
        name,
        *forced.mean(axis=0),
        spread(forced.mean(axis=1)),
        spread(served.mean(axis=1)) if gated else "",
        f"{rejected.sum():.0f}/{rejected[:, 1:].size}" if gated else "",
        seconds.sum(axis=1).mean(),
        published,
    ]


def comparison(trials):
    rows = [
        summary(name, [list(retrained(train, seed)) for seed in trials], published)
        for name, (train, published) in BASELINES.items()
    ]
    for name, (recipe, change, published) in RECIPE_ROWS.items():
        with variant(recipe, **change):
            rows.append(summary(name, [list(incremental(recipe, s)) for s in trials], published))
    header = [
        "Method",
        "1",
        "2",
        "3",
        "4",
        "Mean %",
        "Served %",
        "Rejected",
        "CPU s",
        "Published %",
    ]
    table("ICDDL", header, rows)


if __name__ == "__main__":
    run(__doc__, [comparison], trials=10)
