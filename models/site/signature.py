"""A window's spectrum in a few numbers: what modes, novelty and the default recipe work on.

Each channel is summarised twice, in overlapping triangular bands, as natural logs of power:

- the *floor* is the mean log of a band's lines. It follows the resonances that a defect rings, and
  hardly moves when load shifts a shaft harmonic;
- the *energy* is the log of their mean, which the tones dominate.

The *rhythm*, for all channels together, says how often the impacts come.
"""

from functools import lru_cache

import numpy as np

from bearingwatch.models.arrays import Floats, Windows
from bearingwatch.models.site.rhythm import RHYTHM_BANDS, rhythms

# Finer bands resolve single harmonics, which move with load; coarser ones blur the resonances.
BANDS = 32
# An analyser's usual limit. Above it lies the anti-alias filter, which betrays the sample rate.
USABLE_SHARE_OF_RATE = 1 / 2.56
# Half of the window is tapered: little leakage, and more of the data than a Hann window uses.
TAPERED_SHARE = 0.5
# Lines this far (80 dB) below the mean are rounding error, which must not tell classes apart.
DYNAMIC_RANGE = 1e-8
# The power, in g squared, given to a line of a silent channel: far below any sensor's noise.
SILENCE = 1e-20
# This many samples and their spectra stay in the processor's cache between the steps.
_CHUNK_SAMPLES = 1 << 16


def signatures(windows: Windows, window: int) -> Floats:
    """[window, feature]: every channel's floor bands, their energy bands, then the rhythm.

    `window` is the length that the windows would have at the model's rate. Equal durations have
    equally spaced lines, so a faster sensor's windows need no resampling.
    """
    count, channels, length = windows.shape
    taper, bands = _taper(length), _bands(window)
    size = channels * BANDS
    result = np.empty((count, 2 * size + RHYTHM_BANDS), np.float32)
    step = max(1, _CHUNK_SAMPLES // (channels * length))
    for start in range(0, count, step):
        chunk = windows[start : start + step]
        tapered = chunk - np.einsum("wcs->wc", chunk)[..., None] / length
        tapered *= taper
        lines = np.fft.rfft(tapered, norm="forward")[..., 1 : len(bands) + 1]
        power = np.square(np.abs(lines)).reshape(-1, len(bands))
        power += np.einsum("rl->r", power)[:, None] * (DYNAMIC_RANGE / len(bands)) + SILENCE
        floor, energy, rhythm = parts(result[start : start + step])
        floor[:] = (np.log(power) @ bands).reshape(-1, size)
        energy[:] = np.log(power @ bands).reshape(-1, size)
        rhythm[:] = rhythms(lines, power.reshape(lines.shape), window)
    return result


def parts(signature: Floats) -> tuple[Floats, Floats, Floats]:
    """Views of the floor, the energy and the rhythm."""
    size = (signature.shape[-1] - RHYTHM_BANDS) // 2
    return signature[..., :size], signature[..., size : 2 * size], signature[..., 2 * size :]


def contrasts(signature: Floats) -> Floats:
    """The floor about its mean, the energy above the floor, that mean, and the rhythm.

    Loudness moves every band of the spectrum together and would drown the differences of shape.
    """
    floor, energy, rhythm = parts(signature)
    level = floor.sum(axis=1, keepdims=True) / floor.shape[1]
    return np.concatenate([floor - level, energy - floor, level, rhythm], axis=1)


def chance_variance(window: int) -> float:
    """Of a floor band of steady noise. The log of one line's power has variance pi**2 / 6."""
    return float(np.pi**2 / 6 * np.square(_bands(window)[:, 1]).sum())


@lru_cache(maxsize=64)
def _taper(length: int) -> Floats:
    position = (np.arange(length) + 0.5) / length
    ramp = np.minimum(np.minimum(position, 1 - position) / (TAPERED_SHARE / 2), 1)
    taper: Floats = (np.sin(ramp * np.pi / 2) ** 2).astype(np.float32)
    return taper


@lru_cache(maxsize=8)
def _bands(window: int) -> Floats:
    """[line, band], each column summing to 1. They overlap, so a moving tone crosses no edge."""
    lines = round(window * USABLE_SHARE_OF_RATE)
    width = lines / (BANDS + 1)
    centres = width * np.arange(1, BANDS + 1)
    # The first band is flat below its centre, where unbalance shows.
    positions = np.maximum(np.arange(lines), width)
    weights = np.maximum(1 - np.abs(positions[:, None] - centres) / width, 0)
    bands: Floats = (weights / weights.sum(axis=0)).astype(np.float32)
    return bands
