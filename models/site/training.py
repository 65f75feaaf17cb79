"""Train a model on the weighted modes of a memory."""

import numpy as np

from bearingwatch.models.arrays import Floats, Ints, Windows
from bearingwatch.models.networks.network import Network
from bearingwatch.models.networks.training import fit_network
from bearingwatch.models.site.icddl import trim
from bearingwatch.models.site.memory import Memory, Mode
from bearingwatch.models.site.model import SiteModel
from bearingwatch.models.site.novelty import fit_extent
from bearingwatch.models.site.recipes import Recipe, find_recipe
from bearingwatch.models.site.signature import signatures

# From noise that buries the signal to noise that only fills its quietest bands.
SNR_RANGE_DB = (-7.0, 25.0)
# Load and mounting change the level; the deviation of log amplitude that training allows for.
GAIN_DEVIATION = 0.1
# Drawing noise costs more than analysing it, so each part of the copies reads from one pool.
_NOISE_POOL = 1 << 19
_CHUNK_WINDOWS = 64


def split(windows: Windows, window: int) -> Windows:
    """Each window as the shorter ones that fit in it, in order."""
    count, channels, length = windows.shape
    parts = windows[..., : length // window * window].reshape(count, channels, -1, window)
    return parts.swapaxes(1, 2).reshape(-1, channels, window)


def train(memory: Memory, recipe_name: str, seed: int, start: Network | None) -> SiteModel:
    """Uses every training window that the memory holds, so call it before trimming."""
    recipe, classes = find_recipe(recipe_name), memory.classes
    window = min(recipe.window, memory.window)
    parts = [split(mode.kept.training.windows(), window) for mode in memory.modes]
    sizes = np.array([len(part) for part in parts])
    owners = np.array([classes.index(mode.label) for mode in memory.modes])
    shares = np.array([mode.weight for mode in memory.modes]) if recipe.weighted else sizes * 1.0
    # Every class weighs the same however rare; its modes divide that between them.
    shares /= np.bincount(owners, shares)[owners]
    labels, weights = owners.repeat(sizes), (shares / sizes).repeat(sizes)
    windows = np.concatenate(parts)
    features = recipe.front_end(windows, window)
    if recipe.augmented_rows:
        random = np.random.default_rng(seed)
        weights /= weights.sum()
        sources = random.choice(len(windows), recipe.augmented_rows, p=weights)
        features = np.concatenate([features, _augmented(windows, sources, recipe, random)])
        labels = np.concatenate([labels, labels[sources]])
        weights = np.concatenate([weights, np.full(len(sources), 4 / len(sources))])
    network = fit_network(features, labels, weights, recipe.network, seed, start)
    kept = trim(memory)
    extent = fit_extent([[_seen_as(mode, window) for mode in kept.modes_of(c)] for c in classes])
    return SiteModel(
        classes, recipe_name, memory.sample_rate, window, memory.channels, network, extent
    )


def _seen_as(mode: Mode, window: int) -> tuple[Floats, Floats]:
    """A mode's mean signature and those of its training windows, at the model's window length."""
    training = mode.kept.training
    if training.counts.shape[-1] == window:
        return mode.mean, training.signatures
    rows = signatures(split(training.windows(), window), window)
    return rows.mean(axis=0), rows


def _augmented(
    windows: Windows, sources: Ints, recipe: Recipe, random: np.random.Generator
) -> Floats:
    """The features of the `sources`, each with its own gain and its own white noise."""
    length, deviations = windows.shape[-1], windows.std(axis=-1, keepdims=True)
    pool = random.standard_normal(_NOISE_POOL + length, np.float32)
    stretches = np.lib.stride_tricks.sliding_window_view(pool, length)
    features = []
    for chosen in np.array_split(sources, -(-len(sources) // _CHUNK_WINDOWS)):
        each = (len(chosen), 1, 1)
        noisy = stretches[random.integers(_NOISE_POOL, size=(len(chosen), windows.shape[1]))]
        noise_level = 10 ** (-random.uniform(*SNR_RANGE_DB, each) / 20) * deviations[chosen]
        noisy *= noise_level.astype(np.float32)
        noisy += windows[chosen]
        noisy *= random.lognormal(0, GAIN_DEVIATION, each).astype(np.float32)
        features.append(recipe.front_end(noisy, length))
    return np.concatenate(features)
