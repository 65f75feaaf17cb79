"""Is a window like the examples of the class that the network chose for it?

A network gives any input to some class, so this is judged before it, on the signature. A window
must have the spectral shape of one of the class's modes, and neither a new level nor a new tone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bearingwatch.models.arrays import Floats, Ints
from bearingwatch.models.site.signature import BANDS, chance_variance, floor_and_energy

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
    ceilings: Floats
    """[class, energy band]."""
    levels: Floats
    """[class, 2]: the lowest and the highest mean floor."""

    def distances(self, signature: Floats, classes: Ints) -> Floats:
        """From each window's spectral shape to the nearest mode of the class given for it."""
        floor, _ = floor_and_energy(signature)
        offsets = floor[:, None] @ self.whitening[classes] - self.centres[classes]
        # Absolute values, not squares: load moves a few bands far, and another defect moves most.
        distances: Floats = np.einsum("wmb->wm", np.abs(offsets)).min(axis=1)
        return distances

    def contains(self, signature: Floats, classes: Ints) -> NDArray[np.bool_]:
        floor, energy = floor_and_energy(signature)
        level = floor.sum(axis=1) / floor.shape[1]
        lowest, highest = self.levels[classes].T
        inside: NDArray[np.bool_] = (lowest <= level) & (level <= highest)
        inside &= (energy <= self.ceilings[classes]).all(axis=1)
        inside &= self.distances(signature, classes) <= 1
        return inside

    def to_tensors(self) -> dict[str, Floats]:
        return {f"extent.{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Floats]) -> Self:
        return cls(*(tensors[f"extent.{field.name}"] for field in fields(cls)))


def fit_extent(classes: Sequence[Sequence[tuple[Floats, Floats]]], window: int) -> Extent:
    """For each class, for each of its modes: the mean signature, and those of its windows."""
    most = max(map(len, classes))
    whitening, centres, ceilings, levels = [], [], [], []
    for modes in classes:
        means, _ = floor_and_energy(np.array([mean for mean, _ in modes]))
        residuals, _ = floor_and_energy(np.concatenate([rows - mean for mean, rows in modes]))
        floor, energy = floor_and_energy(np.concatenate([rows for _, rows in modes]))
        whitening.append(_whitening(residuals, window))
        centres.append(means[np.arange(most) % len(modes)] @ whitening[-1])
        ceilings.append(energy.max(axis=0) + TONE_MARGIN)
        level = floor.mean(axis=1)
        levels.append([level.min() - LEVEL_MARGIN, level.max() + LEVEL_MARGIN])
    return Extent(*(np.array(part, np.float32) for part in (whitening, centres, ceilings, levels)))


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
