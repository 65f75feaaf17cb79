"""The levels of one capture, from one pass over its samples and one FFT."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from scipy import fft

from bearingwatch.models.arrays import Floats, Ints, Lines, Samples
from bearingwatch.models.health.records import Indicators
from bearingwatch.models.units import STANDARD_GRAVITY_M_S2

# A knock rings in one or two eighths of a capture; a damaged bearing strikes in all of them.
BLOCKS = 8
# With fewer samples an eighth of the capture has no level to speak of.
MIN_SAMPLES = 64
# ISO 20816-3 measures velocity from 10 to 1000 Hz, and from 2 Hz below 600 rpm.
VELOCITY_LOW_HZ, VELOCITY_HIGH_HZ, SLOW_VELOCITY_LOW_HZ, SLOW_RPM = 10.0, 1000.0, 2.0, 600.0
# Under a Hann window, a tone needs this many cycles for its velocity to be right to 2%.
MIN_CYCLES = 4
# A Hann window spreads a tone this many bins each way; the band takes them in at its edges.
LOBE_BINS = 1.5
# Shaft and fault lines lie below 1 kHz, housing resonances up to 4 kHz, friction above.
BAND_EDGES_HZ = (1000.0, 4000.0)
# No accelerometer reads this much, and its fourth power still fits a float32.
MAX_G = 1e6


class Reading(Struct, array_like=True):
    """One channel of one capture, in g about its mean. Zero where it is too short to say."""

    rms: float
    peak: float
    steady_rms: float
    steady_peak: float
    kurtosis: float
    knock_power: float
    """Mean square that comes from the loudest few blocks alone."""
    repeat_share: float
    """Of samples that equal the one before."""
    drift: float = 0.0
    """RMS of what is slower than the lowest band, or than the blocks."""
    bands: list[float] = []
    envelope: float = 0.0
    velocity_mm_s: float | None = None
    sensor_fault: str | None = None


class Measurement(Struct, array_like=True):
    """Every channel of one capture."""

    readings: list[Reading]
    samples: int
    sample_rate: float
    low_hz: float
    """Where the standard's velocity band starts at this speed."""

    @property
    def seconds(self) -> float:
        return self.samples / self.sample_rate


class _Blocks(NamedTuple):
    starts: Ints
    sizes: list[int]


@dataclass(frozen=True, slots=True)
class _Layout:
    """Where things lie in the spectrum of one length of capture."""

    length: int
    twiddles: Lines
    band_starts: Ints
    band_names: list[str]
    envelope_bins: slice
    velocity_bins: tuple[int, int]
    velocity_weights: Floats
    velocity_band_hz: tuple[float, float] | None


def velocity_low_hz(rpm: float | None) -> float:
    return SLOW_VELOCITY_LOW_HZ if rpm and rpm < SLOW_RPM else VELOCITY_LOW_HZ


def measure(samples: Samples, sample_rate: float, rpm: float | None = None) -> Measurement:
    """The levels of each channel. A constant offset, such as gravity, changes none of them.

    >>> tone = np.sin(2 * np.pi * 50 * np.arange(12_000, dtype=np.float32) / 12_000)
    >>> round(measure(tone[None], 12_000).readings[0].velocity_mm_s, 1)
    22.1
    """
    count, low_hz = samples.shape[1], velocity_low_hz(rpm)
    centred, readings = _read_waveform(samples)
    if count >= MIN_SAMPLES:
        _read_spectrum(centred, _layout(count, sample_rate, low_hz), readings)
    return Measurement(readings, count, sample_rate, low_hz)


def _read_waveform(samples: Samples) -> tuple[Samples, list[Reading]]:
    count = samples.shape[1]
    starts, sizes = _blocks(count)
    highs = np.maximum.reduceat(samples, starts, axis=1).tolist()
    lows = np.minimum.reduceat(samples, starts, axis=1).tolist()
    if max(map(max, highs)) > MAX_G or min(map(min, lows)) < -MAX_G:
        return _read_waveform(samples.clip(-MAX_G, MAX_G))
    sums = np.add.reduceat(samples, starts, axis=1).tolist()
    means = [sum(row) / count for row in sums]
    centred = samples - np.array(means, dtype=np.float32)[:, None]
    squares = centred * centred
    energies = np.add.reduceat(squares, starts, axis=1).tolist()
    fourths = np.vecdot(squares, squares).tolist()
    repeats = samples[:, 1:] == samples[:, :-1]
    readings = []
    middle = (len(sizes) - 1) // 2
    for channel, mean in enumerate(means):
        high, low = highs[channel], lows[channel]
        top, bottom = max(high), min(low)
        if top == bottom:
            readings.append(Reading(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0))
            continue
        blocks = zip(energies[channel], sums[channel], sizes, strict=True)
        powers = sorted([e / size - (total / size - mean) ** 2 for e, total, size in blocks])
        swings = sorted(map(float.__sub__, high, low))
        power, mean_power = sum(energies[channel]) / count, sum(powers) / len(powers)
        readings.append(
            Reading(
                math.sqrt(power),
                max(top - mean, mean - bottom),
                math.sqrt(max(powers[middle] + powers[-1 - middle], 0.0) / 2),
                (swings[middle] + swings[-1 - middle]) / 4,
                fourths[channel] / count / power**2 if power else 0.0,
                max(mean_power - powers[-1 - middle], 0.0),
                int(np.count_nonzero(repeats[channel])) / count,
                math.sqrt(max(power - mean_power, 0.0)),
            )
        )
    return centred, readings


def _read_spectrum(centred: Samples, layout: _Layout, readings: list[Reading]) -> None:
    # Unwindowed, so that the bands add up to the RMS and the envelope keeps its shape.
    spectrum = _spectrum(centred[:, : layout.length], layout.twiddles)
    parts = spectrum.view(np.float32)
    powers = np.add.reduceat(parts * parts, layout.band_starts, axis=1).tolist()
    envelope = np.abs(np.fft.ifft(spectrum[:, layout.envelope_bins], norm="forward"))
    totals = np.add.reduce(envelope, axis=1).tolist()
    energies = np.vecdot(envelope, envelope).tolist()
    size = envelope.shape[1]
    for reading, bands, total, energy in zip(readings, powers, totals, energies, strict=True):
        below, *reading.bands = [math.sqrt(2 * power) for power in bands]
        reading.drift = max(reading.drift, below)
        reading.envelope = 2 * math.sqrt(max(energy / size - (total / size) ** 2, 0.0))
    if layout.velocity_band_hz:
        # A Hann window, applied as three taps, keeps drift from leaking into the band.
        first, end = layout.velocity_bins
        hann = spectrum[:, first - 1 : end - 1] + spectrum[:, first + 1 : end + 1]
        hann -= 2 * spectrum[:, first:end]
        weighted = hann.view(np.float32) * layout.velocity_weights
        for reading, power in zip(readings, np.vecdot(weighted, weighted).tolist(), strict=True):
            reading.velocity_mm_s = math.sqrt(power)


def _spectrum(samples: Samples, twiddles: Lines) -> Lines:
    """`rfft(samples, norm="forward")`, from the spectra of the even and of the odd samples.

    The FFT takes four rows at once for little more than the price of one, and two channels are
    only two.
    """
    halves = fft.rfft(samples.reshape(len(samples), -1, 2).swapaxes(1, 2), norm="forward")
    even, odd = halves[:, 0] * 0.5, halves[:, 1] * twiddles
    return np.concatenate([even + odd, (even - odd)[:, -2::-1].conj()], axis=1)


@lru_cache(maxsize=256)
def _blocks(count: int) -> _Blocks:
    blocks = BLOCKS if count >= MIN_SAMPLES else 1
    edges = [count * block // blocks for block in range(blocks + 1)]
    return _Blocks(np.array(edges[:-1]), [end - start for start, end in pairwise(edges)])


@lru_cache(maxsize=64)
def _layout(count: int, sample_rate: float, low_hz: float) -> _Layout:
    length = 4 * fft.prev_fast_len(count // 4, real=True)
    bin_hz, last = sample_rate / length, length // 2
    starts, edges = [0, min(max(math.ceil(low_hz / bin_hz), 2), last)], [low_hz]
    for edge in BAND_EDGES_HZ:
        if edge < sample_rate / 2:
            starts.append(min(max(math.ceil(edge / bin_hz), starts[-1] + 1), last))
            edges.append(edge)
    names = [f"{low:.0f}-{high:.0f} Hz" for low, high in pairwise([*edges, sample_rate / 2])]

    from_hz = max(low_hz, MIN_CYCLES * sample_rate / count)
    to_hz = min(VELOCITY_HIGH_HZ, sample_rate / 2)
    first = max(math.ceil(from_hz / bin_hz - LOBE_BINS), 2)
    end = min(math.floor(to_hz / bin_hz + LOBE_BINS) + 1, last)
    bins = np.arange(first, max(end, first), dtype=np.float64)
    # The root undoes the upward bias that dividing a spread-out tone by frequency leaves.
    weights = 1000 * STANDARD_GRAVITY_M_S2 / (2 * np.pi * bin_hz * bins) * np.sqrt(1 - bins**-2)
    return _Layout(
        length,
        (np.exp(-2j * np.pi * np.arange(length // 4 + 1) / length) / 2).astype(np.complex64),
        2 * np.array(starts),
        names,
        slice(last // 4, last // 4 + fft.prev_fast_len(last // 2)),
        (first, end),
        # The taps gain 1 + 4 + 1 in power, and half of a real signal lies at negative frequencies.
        np.repeat(weights * math.sqrt(2 / 6), 2).astype(np.float32),
        (round(from_hz, 1), to_hz) if 2 * from_hz <= to_hz else None,
    )


def band_names(measurement: Measurement) -> list[str]:
    return _layout_of(measurement).band_names


def velocity_band_hz(measurement: Measurement) -> tuple[float, float] | None:
    if measurement.samples < MIN_SAMPLES:
        return None
    return _layout_of(measurement).velocity_band_hz


def _layout_of(measurement: Measurement) -> _Layout:
    count = max(measurement.samples, MIN_SAMPLES)
    return _layout(count, measurement.sample_rate, measurement.low_hz)


def velocity_shortfall(measurement: Measurement) -> str | None:
    """Why the velocity covers less than the standard's band, if it does."""
    band, low_hz = velocity_band_hz(measurement), measurement.low_hz
    if band == (low_hz, VELOCITY_HIGH_HZ):
        return None
    covers = f"it covers {band[0]:g}-{band[1]:g} Hz" if band else "it is left out"
    if measurement.samples < MIN_SAMPLES or measurement.seconds < MIN_CYCLES / low_hz:
        return (
            f"The capture ({measurement.seconds:.2g} s) is too short for velocity from"
            f" {low_hz:g} Hz, which needs {MIN_CYCLES / low_hz:g} s: {covers}."
        )
    return f"The sample rate is too low for velocity up to {VELOCITY_HIGH_HZ:g} Hz: {covers}."


def describe(measurement: Measurement) -> list[Indicators]:
    """The readings under their public names."""
    names, band = band_names(measurement), velocity_band_hz(measurement)
    return [
        Indicators(
            channel,
            reading.rms,
            reading.peak,
            reading.steady_rms,
            reading.steady_peak,
            reading.peak / reading.rms if reading.rms else None,
            reading.kurtosis or None,
            reading.envelope if reading.bands else None,
            reading.velocity_mm_s,
            band,
            dict(zip(names, reading.bands, strict=False)),
            reading.sensor_fault,
        )
        for channel, reading in enumerate(measurement.readings)
    ]
