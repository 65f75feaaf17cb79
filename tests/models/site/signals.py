"""Noise through a resonance for each class: distinct, steady, and the same at any sample rate."""

import numpy as np

from bearingwatch.models.site.examples import Example
from bearingwatch.models.windowing import cut, window_length

RATE = 12_000
RESONANCES_HZ = {"normal": 500, "inner": 1800, "outer": 3100, "ball": 4200}
TAUGHT = ("normal", "inner", "outer")


def samples(sound, windows, seed=0, rate=RATE, channels=2):
    """`sound` is a class, or the frequency of a resonance."""
    centre = RESONANCES_HZ.get(sound, sound)
    length = windows * window_length(rate, RATE)
    noise = np.random.default_rng([seed, centre]).normal(size=(channels, length))
    gain = 1 + 40 / (1 + ((np.fft.rfftfreq(length, 1 / rate) - centre) / 120) ** 2)
    shaped = np.fft.irfft(np.fft.rfft(noise) * gain, length)
    return (0.01 * np.sqrt(rate / RATE) * shaped).astype(np.float32)


def example(label, windows=20, seed=0, sound=None, batch="", rate=RATE):
    return Example(label, samples(sound or label, windows, seed, rate), rate, batch)


def first_examples():
    return [example(label, batch=label) for label in TAUGHT]


def fresh(model, sound, rate=RATE, windows=10):
    """Windows that no test teaches, as long as the model wants them."""
    length = window_length(rate, model.sample_rate, model.window)
    return cut(samples(sound, windows, seed=999, rate=rate), length)


def served(model, sound, rate=RATE):
    return set(model.verdicts(fresh(model, sound, rate)))
