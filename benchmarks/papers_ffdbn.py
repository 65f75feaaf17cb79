"""Table 2 and Figure 8 of the FFDBN paper, on CWRU, since the paper's own rig is not public.

Five classes at 1 hp from the drive end: 100 windows of 512 points each, split 70/30 at random.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from bearingwatch.models.networks.lpp import fit_lpp
from bearingwatch.models.networks.training import fit_network
from bearingwatch.models.site.learning import fit
from bearingwatch.models.site.recipes import RECIPES, raw_points
from benchmarks.papers_baselines import morlet, network, shallow, svm, ten_features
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
)

CLASSES = ("Normal", "IR007", "OR007@6", "B021", "B007")
WINDOW = 512
FIGURE = Path(__file__).parents[1] / "docs/images/lpp-layers.png"
SPEC = RECIPES["ffdbn"].network
# Each method's trainer, whether it reads the ten features, and its published accuracy and seconds.
METHODS = {
    "FFDBN": (network(SPEC), False, "90.60 ± 0.73", 28.29),
    "Standard DBN (no LPP)": (network(replace(SPEC, fused=None)), False, "83.73 ± 1.38", 27.61),
    "BPNN, raw": (shallow(900, 600), False, "52.80 ± 6.02", 16.36),
    "BPNN, ten features": (shallow(21, 500), True, "76.13 ± 2.89", 6.55),
    "Wavelet network, raw": (shallow(900, 600, morlet), False, "58.27 ± 4.05", 15.58),
    "Wavelet network, ten features": (shallow(21, 500, morlet), True, "84.33 ± 2.27", 5.86),
    "SVM, raw": (svm, False, "52.20 ± 2.50", 10.64),
    "SVM, ten features": (svm, True, "85.20 ± 1.21", 3.67),
    "FFDBN without pre-training": (network(replace(SPEC, pretraining="none")), False, "", ""),
}


def split(seed):
    windows = shuffled(pick(cwru_windows(1, WINDOW), CLASSES, channels=slice(1)), 100, seed)
    return pick(windows, rows=slice(70)), pick(windows, rows=slice(70, None))


def points(windows, summarised=False):
    rows, labels = stacked(windows)
    rows = raw_points(rows, WINDOW)
    return ten_features(rows) if summarised else rows, labels


def comparison(trials):
    rows = []
    for name, (train, summarised, *published) in METHODS.items():
        scores, seconds = [], []
        for seed in trials:
            taught, (tested, labels) = (points(side, summarised) for side in split(seed))
            predict, took = timed(train, *taught, seed)
            scores.append(100 * np.mean(predict(tested) == labels))
            seconds.append(took)
        rows.append([name, spread(scores), np.mean(seconds), *published])
    table("FFDBN", ["Method", "Accuracy %", "CPU s", "Published %", "Published s"], rows)


def served(trials):
    rows = []
    for recipe in ("default", "ffdbn"):
        results = []
        for seed in trials:
            taught, tested = split(seed)
            outcome, seconds = timed(fit, examples(taught), recipe, seed, WINDOW)
            results.append([*accuracy(outcome.model, tested), seconds])
        *scores, seconds = np.transpose(results)
        rows.append([f"`{recipe}`", *map(spread, scores), seconds.mean()])
    table("As the service fits them", ["Recipe", "Forced %", "Served %", "CPU s"], rows)


def figure(_):
    from matplotlib.figure import Figure

    taught, tested = map(points, split(0))
    fitted = fit_network(*taught, None, SPEC, 0)
    drawing = Figure(figsize=(12, 3.4), layout="constrained")
    titles = "Raw points", "Hidden layer 1", "Hidden layer 2", "Hidden layer 3"
    layers = fitted.layers(taught[0]), fitted.layers(tested[0])
    for axes, title, seen, unseen in zip(drawing.subplots(1, 4), titles, *layers, strict=True):
        project = fit_lpp(seen, np.ones(len(seen)), 2, SPEC.neighbours)
        for index, label in enumerate(CLASSES):
            style = {"color": f"C{index}", "s": 12, "linewidths": 0.8}
            axes.scatter(*project(seen[taught[1] == index]).T, alpha=0.5, label=label, **style)
            axes.scatter(*project(unseen[tested[1] == index]).T, marker="x", **style)
        axes.set(title=title, xlabel="LPP 1", ylabel="LPP 2", xticks=[], yticks=[])
    legend = "Dots: training\nCrosses: test"
    drawing.legend(*axes.get_legend_handles_labels(), loc="outside right center", title=legend)
    FIGURE.parent.mkdir(parents=True, exist_ok=True)
    drawing.savefig(FIGURE, dpi=100)
    print(f"\nDrew {FIGURE.name}")


if __name__ == "__main__":
    run(__doc__, [comparison, served, figure], trials=10)
