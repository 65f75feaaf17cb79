"""Copies of the training windows as other days would have measured them."""

import numpy as np

from bearingwatch.models.arrays import Floats, Ints, Windows
from bearingwatch.models.site.novelty import RHYTHM_DRIFT, drift_covariance
from bearingwatch.models.site.signature import BANDS, parts, signatures

# This share of the copies gets white noise: from noise that buries the signal to noise that only
# fills its quietest bands.
NOISY_SHARE = 0.4
SNR_RANGE_DB = (-8.0, 12.0)
# Drift is drawn up to this multiple of its usual size, so the classes' borders fall between them.
MAX_DRIFT = 3.0
# The deviation of a band's log energy as load moves harmonics on and off resonances.
TONE_DRIFT = 0.8
# The deviation, in rhythm bands, of a change of speed: about 3%, the slip of a loaded motor.
SPEED_DRIFT = 0.3
# The deviation of the log height of the rhythm: load makes impacts stand out more or less.
DEPTH_DRIFT = 0.3
# Drawing noise costs more than analysing it, so every copy reads from one pool.
_NOISE_POOL = 1 << 19
_CHUNK_WINDOWS = 64


def augment(windows: Windows, clean: Floats, sources: Ints, random: np.random.Generator) -> Floats:
    """The signature of a changed copy of each of the `sources`, which come in random order."""
    noisy = round(NOISY_SHARE * len(sources))
    buried = _with_noise(windows, sources[:noisy], random)
    return np.concatenate([buried, _with_drift(clean[sources[noisy:]], random)])


def _with_noise(windows: Windows, sources: Ints, random: np.random.Generator) -> Floats:
    length, deviations = windows.shape[-1], windows.std(axis=-1, keepdims=True)
    pool = random.standard_normal(_NOISE_POOL + length, np.float32)
    stretches = np.lib.stride_tricks.sliding_window_view(pool, length)
    buried = []
    for chosen in np.array_split(sources, -(-len(sources) // _CHUNK_WINDOWS)):
        noisy = stretches[random.integers(_NOISE_POOL, size=(len(chosen), windows.shape[1]))]
        snr_db = random.uniform(*SNR_RANGE_DB, (len(chosen), 1, 1)).astype(np.float32)
        noisy *= deviations[chosen] * 10 ** (-snr_db / 20)
        noisy += windows[chosen]
        buried.append(signatures(noisy, length))
    return np.concatenate(buried)


def _with_drift(rows: Floats, random: np.random.Generator) -> Floats:
    floor, energy, rhythm = parts(rows)
    size = random.uniform(0, MAX_DRIFT, (len(rows), 1))
    shape = np.linalg.cholesky(drift_covariance(floor.shape[1] // BANDS)).T
    drift = size * (random.standard_normal(floor.shape) @ shape)
    tones = size * random.normal(0, TONE_DRIFT, energy.shape)
    rhythm = rhythm + np.gradient(rhythm, axis=1) * random.normal(0, SPEED_DRIFT, size.shape)
    rhythm *= random.lognormal(0, DEPTH_DRIFT, size.shape)
    rhythm += random.normal(0, RHYTHM_DRIFT, rhythm.shape)
    return np.concatenate([floor + drift, energy + drift + tones, rhythm], axis=1, dtype=np.float32)
