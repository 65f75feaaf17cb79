"""Train a model on the weighted modes of a memory."""

import numpy as np

from bearingwatch.models.arrays import Floats, Windows
from bearingwatch.models.networks.network import Network
from bearingwatch.models.networks.training import fit_network
from bearingwatch.models.site.augmentation import augment
from bearingwatch.models.site.icddl import trim
from bearingwatch.models.site.memory import Memory, Mode
from bearingwatch.models.site.model import SiteModel
from bearingwatch.models.site.novelty import fit_extent
from bearingwatch.models.site.recipes import find_recipe
from bearingwatch.models.site.signature import signatures

# The changed copies together weigh this many times as much as the windows that they come from.
AUGMENTED_WEIGHT = 9


def split(windows: Windows, window: int) -> Windows:
    """Each window as the shorter ones that fit in it, in order."""
    count, channels, length = windows.shape
    parts = windows[..., : length // window * window].reshape(count, channels, -1, window)
    return parts.swapaxes(1, 2).reshape(-1, channels, window)


def train(memory: Memory, recipe_name: str, seed: int, start: Network | None) -> SiteModel:
    """Uses every training window that the memory holds, so call it before trimming."""
    classes = memory.classes
    recipe = find_recipe(recipe_name).for_classes(len(classes))
    window = min(recipe.window, memory.window)
    parts = [split(mode.kept.training.windows(), window) for mode in memory.modes]
    sizes = np.array([len(part) for part in parts])
    owners = np.array([classes.index(mode.label) for mode in memory.modes])
    # The root lets a mode of two windows be heard beside one of forty, but not as its equal.
    shares = np.sqrt(sizes) * [mode.weight if recipe.weighted else 1 for mode in memory.modes]
    # Every class weighs the same however rare; its modes divide that between them.
    shares /= np.bincount(owners, shares)[owners]
    labels, weights = owners.repeat(sizes), (shares / sizes).repeat(sizes)
    windows = np.concatenate(parts)
    signature = signatures(windows, window)
    if copies := recipe.update_rows if start else recipe.augmented_rows:
        random = np.random.default_rng(seed)
        weights /= weights.sum()
        sources = random.choice(len(windows), copies, p=weights)
        signature = np.concatenate([signature, augment(windows, signature, sources, random)])
        labels = np.concatenate([labels, labels[sources]])
        weights = np.concatenate([weights, np.full(len(sources), AUGMENTED_WEIGHT / len(sources))])
    features = recipe.features(windows, window, signature)
    network = fit_network(features, labels, weights, recipe.network, seed, start)
    kept = trim(memory)
    seen = [[_seen_as(mode, window) for mode in kept.modes_of(label)] for label in classes]
    extent = fit_extent(seen, window)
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
