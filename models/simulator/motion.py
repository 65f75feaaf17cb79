"""The turning of the shaft during one capture, and forces timed by it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bearingwatch.models.arrays import Floats


@dataclass(frozen=True)
class Motion:
    """`turns` and `seconds` are [sample], counted from the machine's start."""

    turns: Floats
    seconds: Floats
    rng: np.random.Generator

    def noise(self) -> Floats:
        return self.rng.standard_normal(len(self.turns), dtype=np.float32)

    def passes(self, phase: Floats, jitter: float = 0.0) -> Floats:
        """The sample positions at which `phase` (in cycles) is whole, give or take `jitter`."""
        whole = np.arange(np.ceil(phase[0]), phase[-1])
        whole += jitter * self.rng.standard_normal(len(whole))
        return np.asarray(np.interp(whole, phase, np.arange(len(phase))))

    def impacts(self, positions: Floats, strengths: Floats) -> Floats:
        """A force, [sample], that is zero but for the given blows."""
        return np.bincount(positions.astype(int), strengths, len(self.turns)).astype(np.float32)

    def walk(self) -> Floats:
        """A random walk, [sample], from zero, that strays by about one in a turn."""
        knots = np.arange(self.turns[0], self.turns[-1] + 1, 0.5)
        steps = self.rng.normal(0, 0.5**0.5, len(knots))
        return np.asarray(np.interp(self.turns, knots, np.cumsum(steps) - steps[0]))

    def drift(self, every_turns: float) -> Floats:
        """A smooth random course, [sample], of about unit size, that changes at the given pace."""
        knots = np.arange(self.turns[0], self.turns[-1] + 2 * every_turns, every_turns)
        return np.asarray(np.interp(self.turns, knots, self.rng.standard_normal(len(knots))))


def wave(cycles: Floats) -> Floats:
    """A cosine. Whole cycles go first, so that fast single precision is exact enough."""
    return np.asarray(np.cos(2 * np.pi * (cycles - np.floor(cycles)).astype(np.float32)))


def periodic(rng: np.random.Generator, harmonics: int | np.integer) -> Callable[[Floats], Floats]:
    """A smooth shape of unit RMS that repeats each cycle. Its random phases make it no impact."""
    sizes = rng.lognormal(0, 1, harmonics) / np.arange(1, harmonics + 1) ** rng.uniform(0, 1)
    table = np.fft.irfft(np.append(0, sizes * np.exp(2j * np.pi * rng.random(harmonics))), 4096)
    table = (table / table.std()).astype(np.float32)
    return lambda cycles: table[(cycles * len(table)).astype(np.int64) % len(table)]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())
