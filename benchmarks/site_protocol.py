"""What the site model's benchmarks share: CWRU as windows, scoring, timing and tables."""

import argparse
import time
from dataclasses import replace
from functools import cache
from unittest import mock

import numpy as np
from threadpoolctl import threadpool_limits

from bearingwatch.models.site.examples import Example
from bearingwatch.models.site.recipes import RECIPES
from bearingwatch.models.windowing import DEFAULT_WINDOW, cut, resample, window_length
from benchmarks import datasets

RATE = 12_000


@cache
def cwru_windows(load, window=DEFAULT_WINDOW):
    """By class, [window, channel, sample] at 12 kHz, in order of time and without overlap."""
    return {
        label: resample(
            cut(record.samples(), window_length(record.sample_rate, RATE, window)), window
        )
        for label, record in datasets.cwru(str(load)).items()
    }


def pick(windows, labels=None, rows=slice(None), channels=slice(None)):
    return {label: windows[label][rows, channels] for label in labels or windows}


def shuffled(windows, count, seed):
    """The first `count` windows of each class in random order."""
    random = np.random.default_rng(seed)
    return {label: rows[random.permutation(count)] for label, rows in windows.items()}


def examples(windows, batch="", rate=RATE):
    return [Example(label, np.hstack(rows), rate, batch) for label, rows in windows.items()]


def stacked(windows):
    """All windows, and the index of each one's class."""
    sizes = [len(rows) for rows in windows.values()]
    return np.concatenate(list(windows.values())), np.repeat(np.arange(len(sizes)), sizes)


def accuracy(model, windows):
    """Per cent right: with a forced choice of class, and as served, with `unknown` wrong."""
    forced, served = [], []
    for label, rows in windows.items():
        judgement = model.judge(rows)
        right = np.array(model.classes)[judgement.nearest] == label
        forced.extend(right)
        served.extend(right & judgement.known)
    return 100 * np.mean(forced), 100 * np.mean(served)


def timed(function, *arguments, **options):
    """The result, and the CPU seconds that it took."""
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def variant(name, weighted=True, **network):
    """A context in which the named recipe is changed."""
    recipe = RECIPES[name]
    changed = replace(recipe, weighted=weighted, network=replace(recipe.network, **network))
    return mock.patch.dict(RECIPES, {name: changed})


def spread(values):
    return f"{np.mean(values):.2f} ± {np.std(values):.2f}"


def table(title, header, rows):
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


def run(description, parts, trials):
    """Run the parts named on the command line, or all, on one thread."""
    parser = argparse.ArgumentParser(description=description)
    names = {part.__name__: part for part in parts}
    parser.add_argument("--only", nargs="+", choices=names, default=list(names))
    parser.add_argument("--trials", type=int, default=trials)
    options = parser.parse_args()
    with threadpool_limits(1):
        for name in options.only:
            names[name](range(options.trials))
