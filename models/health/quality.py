"""Whether a channel's waveform can be believed.

The levels that every capture gets say which channels are suspect. Only those are read again.
"""

import numpy as np
from scipy import fft

from bearingwatch.models.arrays import Floats, Samples
from bearingwatch.models.health.indicators import MAX_G, Measurement, Reading

FLAT = "a flat line"
DEAD = "a dead channel"

# Clipping a tenth of the samples repeats at least this share of them.
SUSPECT_REPEAT_SHARE = 0.005
# Below this share of samples on the rails, RMS is off by under a tenth and fault lines survive.
HEAVY_CLIPPING_SHARE = 0.1
# No vibration holds one value for this share of a capture, nor for this many samples.
STUCK_SHARE, STUCK_SAMPLES = 0.1, 32
# A signal that spans fewer converter steps repeats its values, and reaches its extremes, by chance.
MIN_STEPS = 16
# A settling or saturated amplifier puts two thirds of the power below the lowest band.
SKI_SLOPE_RMS_SHARE = 0.8
# In a shorter capture the shaft's own line lies in the lowest bins.
SKI_SLOPE_MIN_SECONDS = 0.05
# A line this far below the velocity band is no machine's, and neither is one in the first bin.
SKI_SLOPE_LINE_SHARE = 0.2
# A slow shaft's line holds at least this share of the power; a slope spreads it.
SKI_SLOPE_TONE_SHARE = 0.9
# A line that holds this share of the power is a clean tone: neither clipped nor a slope.
PURE_TONE_SHARE = 0.99
# A housing does not shake 50 times less in one direction than in another.
DEAD_RATIO = 50.0
# The noise of an accelerometer with nothing to feel. Anything louder is alive.
DEAD_G = 0.01
# What a loose sensor, or a standing machine, picks up from the machines around it.
AMBIENT_G = 0.05
# A channel this far below its usual level, while another keeps half of its own, has come loose.
LOST_RATIO, KEPT_RATIO = 0.1, 0.5


def mark_broken(samples: Samples, measurement: Measurement) -> None:
    """Set `sensor_fault` on each reading whose waveform no working sensor gives."""
    for channel, reading in enumerate(measurement.readings):
        reading.sensor_fault = _fault(samples[channel], reading, measurement)


def mark_dead(readings: list[Reading], usual: list[float] | None) -> None:
    """Set `sensor_fault` on channels that are silent beside a live one. `usual` is their RMS."""
    sound = [(channel, r) for channel, r in enumerate(readings) if not r.sensor_fault]
    if len(sound) < 2:
        return
    loudest = max([reading.steady_rms for _, reading in sound])
    kept = usual and any(r.steady_rms >= KEPT_RATIO * usual[channel] > 0 for channel, r in sound)
    for channel, reading in sound:
        if usual and usual[channel]:
            if kept and reading.rms < min(LOST_RATIO * usual[channel], AMBIENT_G):
                reading.sensor_fault = DEAD
        elif reading.rms < min(loudest / DEAD_RATIO, DEAD_G):
            reading.sensor_fault = DEAD


def power_spectrum(channel: Floats) -> Floats:
    """Under a Hann window, in no particular unit."""
    centred = channel[: fft.prev_fast_len(len(channel), real=True)].astype(np.float64)
    spectrum = fft.rfft(centred - centred.mean())
    hann = 2 * spectrum[1:-1] - spectrum[:-2] - spectrum[2:]
    power: Floats = np.abs(np.concatenate([spectrum[:1], hann])) ** 2
    return power


def _fault(channel: Floats, reading: Reading, measurement: Measurement) -> str | None:
    if reading.peak >= MAX_G / 2:
        return "levels that no sensor can read"
    if reading.rms == 0:
        return FLAT
    if reading.repeat_share > SUSPECT_REPEAT_SHARE:
        if _is_clipped(channel):
            return "heavy clipping"
        if reading.repeat_share >= STUCK_SHARE / 2 and _is_stuck(channel):
            return "stuck values"
    drifts = reading.drift > max(SKI_SLOPE_RMS_SHARE * reading.rms, DEAD_G)
    if drifts and measurement.seconds >= SKI_SLOPE_MIN_SECONDS and _is_slope(channel, measurement):
        return "a ski-slope spectrum"
    return None


def _is_clipped(channel: Floats) -> bool:
    rails = [np.count_nonzero(channel == rail) for rail in (channel.max(), channel.min())]
    if sum(rails) < HEAVY_CLIPPING_SHARE * len(channel):
        return False
    values, counts = np.unique(channel, return_counts=True)
    if len(values) < MIN_STEPS and values[-1] - values[0] < MIN_STEPS * DEAD_G:
        return False
    piled_up = max(rails) > counts[1:-1].max(initial=0)
    return bool(piled_up) and _tone_share(power_spectrum(channel)) < PURE_TONE_SHARE


def _is_stuck(channel: Floats) -> bool:
    changes = np.flatnonzero(channel[1:] != channel[:-1])
    longest = np.diff(changes, prepend=-1, append=len(channel) - 1).max()
    if longest < max(STUCK_SHARE * len(channel), STUCK_SAMPLES):
        return False
    return len(np.unique(channel)) >= MIN_STEPS or bool(np.ptp(channel) >= MIN_STEPS * DEAD_G)


def _is_slope(channel: Floats, measurement: Measurement) -> bool:
    """A slope, rather than the shaft of a slow machine."""
    power = power_spectrum(channel)
    top, band_start = int(power.argmax()), measurement.low_hz * measurement.seconds
    if top <= max(SKI_SLOPE_LINE_SHARE * band_start, 1):
        return True
    return top < band_start and _tone_share(power) < SKI_SLOPE_TONE_SHARE


def _tone_share(power: Floats) -> float:
    top = int(power.argmax())
    return float(power[max(top - 2, 0) : top + 3].sum() / (power.sum() or 1.0))
