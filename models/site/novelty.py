"""Is a window like the examples of the class that the network chose for it?

A network gives any input to some class, so this is judged before it, on the signature. A window
must have the spectral shape and the rhythm of the class's modes, and no new level or tone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bearingwatch.models.arrays import Floats, Ints
from bearingwatch.models.site.rhythm import RHYTHM_BANDS, RHYTHM_GAIN
from bearingwatch.models.site.signature import BANDS, chance_variance, parts

# How far a change of load may move the floor though no example shows it, as deviations of log
# power: each band alone, all bands together, and neighbours together. Measured across loads.
BAND_DRIFT = 0.17
GAIN_DRIFT = 0.3
SMOOTH_DRIFT = 0.6
SMOOTH_DRIFT_BANDS = 3.0
# In those deviations: it leaves out under 2% of the windows of a taught defect at another load.
REACH = 1.03
# A class's own scatter widens it in those directions by only this share, because two similar
# defects tend to differ in just the way that each one fluctuates.
SCATTER_SHARE = 0.3
# The same for the rhythm: each band alone, and a line's change of height or place as a share of it.
RHYTHM_DRIFT = 0.1 * RHYTHM_GAIN
LINE_DRIFT = 0.2
# In those deviations. Impacts come and go, so a class's own windows have long tails.
RHYTHM_REACH = 1.85
# Few examples show little of the rhythm's scatter. This widens it for them by what steady
# narrow-band noise needs to stay known.
RHYTHM_DOUBT_WINDOWS = 9
# A factor of 2.5 in amplitude is a whole zone of ISO 20816: no longer the same condition.
LEVEL_MARGIN = 2 * np.log(2.5)
# A harmonic that load moves onto a resonance can gain 17 dB; 20 dB is a tone that was not there.
TONE_MARGIN = np.log(100)


@dataclass(frozen=True, eq=False)
class Extent:
    """The region of signatures that each class was taught."""

    whitening: Floats
    """[class, floor band, floor band]: scaled so that a class ends at distance 1 from a centre."""
    centres: Floats
    """[class, mode, floor band], whitened. A class with fewer modes repeats some."""
    rhythm_whitening: Floats
    rhythm_centres: Floats
    """As the two above, for the rhythm bands."""
    ceilings: Floats
    """[class, energy band]."""
    levels: Floats
    """[class, 2]: the lowest and the highest mean floor."""

    def distances(self, signature: Floats, classes: Ints) -> tuple[Floats, Floats]:
        """From each window to the class given for it: by spectral shape, and by rhythm."""
        floor, _, rhythm = parts(signature)
        offsets = floor[:, None] @ self.whitening[classes] - self.centres[classes]
        # Absolute values, not squares: load moves a few bands far, and another defect moves most.
        by_shape = np.einsum("wmb->wm", np.abs(offsets)).min(axis=1)
        offsets = rhythm[:, None] @ self.rhythm_whitening[classes] - self.rhythm_centres[classes]
        return by_shape, np.sqrt(np.vecdot(offsets, offsets).min(axis=1))

    def as_loud(self, signature: Floats, classes: Ints) -> NDArray[np.bool_]:
        """Whether each window has neither a new level nor a new tone for its class."""
        floor, energy, _ = parts(signature)
        level = floor.sum(axis=1) / floor.shape[1]
        lowest, highest = self.levels[classes].T
        inside: NDArray[np.bool_] = (lowest <= level) & (level <= highest)
        inside &= (energy <= self.ceilings[classes]).all(axis=1)
        return inside

    def contains(self, signature: Floats, classes: Ints) -> NDArray[np.bool_]:
        near: NDArray[np.bool_] = np.maximum(*self.distances(signature, classes)) <= 1
        return near & self.as_loud(signature, classes)

    def to_tensors(self) -> dict[str, Floats]:
        return {f"extent.{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Floats]) -> Self:
        return cls(*(tensors[f"extent.{field.name}"] for field in fields(cls)))


def fit_extent(classes: Sequence[Sequence[tuple[Floats, Floats]]], window: int) -> Extent:
    """For each class, for each of its modes: the mean signature, and those of its windows."""
    most = max(map(len, classes))
    by_class = [_class_extent(modes, most, window) for modes in classes]
    return Extent(*(np.array(part, np.float32) for part in zip(*by_class, strict=True)))


def _class_extent(
    modes: Sequence[tuple[Floats, Floats]], most: int, window: int
) -> tuple[Floats, ...]:
    means, _, beats = parts(np.array([modes[index % len(modes)][0] for index in range(most)]))
    residuals, _, offbeats = parts(np.concatenate([rows - mean for mean, rows in modes]))
    floor, energy, rhythm = parts(np.concatenate([rows for _, rows in modes]))
    shape, beat = _whitening(residuals, window), _rhythm_whitening(rhythm.mean(axis=0), offbeats)
    level = floor.mean(axis=1)
    levels = np.array([level.min() - LEVEL_MARGIN, level.max() + LEVEL_MARGIN])
    return shape, means @ shape, beat, beats @ beat, energy.max(axis=0) + TONE_MARGIN, levels


def _rhythm_whitening(mean: Floats, residuals: Floats) -> Floats:
    """For the examples' scatter, and lines that grow or move with load and speed."""
    lines = np.outer(mean, mean) + np.diag(np.gradient(mean) ** 2 + mean**2 / 4)
    drift = RHYTHM_DRIFT**2 * np.eye(RHYTHM_BANDS) + LINE_DRIFT**2 * lines
    drift *= 1 + RHYTHM_DOUBT_WINDOWS / (len(residuals) + 3)
    factor = np.linalg.cholesky(drift + residuals.T @ residuals / len(residuals))
    whitening: Floats = np.linalg.inv(factor).T / (RHYTHM_REACH * RHYTHM_BANDS**0.5)
    return whitening


def drift_covariance(channels: int) -> Floats:
    """Of the floor bands, from one load to another."""
    apart = np.subtract.outer(np.arange(BANDS), np.arange(BANDS)) / SMOOTH_DRIFT_BANDS
    smooth = np.kron(np.eye(channels), np.exp(-(apart**2) / 2))
    return BAND_DRIFT**2 * np.eye(len(smooth)) + GAIN_DRIFT**2 + SMOOTH_DRIFT**2 * smooth


def _whitening(residuals: Floats, window: int) -> Floats:
    """For the scatter that the examples show plus the drift that they cannot."""
    count, size = residuals.shape
    drift = drift_covariance(size // BANDS)
    variances, axes = np.linalg.eigh(drift + SCATTER_SHARE * residuals.T @ residuals / count)
    # The symmetric root keeps each output near its own band.
    whitening = axes / np.sqrt(variances) @ axes.T
    # Each example's distance had it been left out: a class known from few examples reaches further.
    inside = np.square(residuals @ whitening).sum(axis=1)
    left_out = inside / (1 - SCATTER_SHARE * inside / count)
    # A few examples understate their scatter, but it cannot be less than that of steady noise.
    by_chance = chance_variance(window) * np.square(whitening).sum() * (1 + 1 / count)
    scaled: Floats = whitening / (REACH * np.sqrt(size * (size + max(left_out.mean(), by_chance))))
    return scaled
