"""The sample rate and the gaps in a column of times, which may be rounded or stamped late."""

import math

import numpy as np

from bearingwatch.models.arrays import Floats, Ints

# Fault lines are sought within a few percent of their place, so this much is harmless.
MAX_RATE_ERROR = 0.005
# Times with no unit are seconds only if that gives a rate at which vibration is recorded. In
# milliseconds, any rate up to 200 kHz would fall below this range.
PLAUSIBLE_RATES_HZ = (200.0, 1e7)
# Sensor buffers hold up to a few hundred samples, so a late stamp is made up within these rows.
CATCH_UP_ROWS = 512


def roundest(value: float, relative_error: float) -> float:
    """The number with the fewest digits that lies within the error of `value`.

    >>> roundest(25599.7, 1e-4), roundest(48828.125, 1e-9)
    (25600.0, 48828.125)
    """
    for digits in range(1, 12):
        rounded = float(f"{value:.{digits}g}")
        if abs(rounded - value) <= value * relative_error:
            return rounded
    return value


def rough_period(times: Floats) -> float:
    """The usual time between rows, which neither rounding nor a few gaps disturb."""
    if len(times) < 2:
        return 0.0
    steps = np.diff(times)
    rows_per_tick = len(steps) / max(int(np.count_nonzero(steps)), 1)
    lag = max(1, min(round(max(256, 16 * rows_per_tick)), len(times) // 4))
    period = float(np.median(times[lag:] - times[:-lag])) / lag
    return period or float(times[-1] - times[0]) / len(steps)


def find_gaps(times: Floats, period: float) -> Ints:
    """The rows that follow missing samples."""
    steps = np.diff(times)
    long = np.flatnonzero(steps > 1.5 * period)
    if not len(long):
        return long
    tick = _ticks(times, long + 1)
    # Rounding stretches a step to the next whole tick, and no further.
    longest = np.maximum(np.ceil(period / tick - 0.01), 1) * tick
    long = long[steps[long] > longest + period / 2]
    return long[~_made_up(times, long, period)] + 1 if len(long) else long


def measure_rate(times: Floats, gaps: Ints) -> float | None:
    """Rows in one unit of time, from the longest unbroken run. None if the times cannot tell."""
    run = max(np.split(times, gaps), key=len)
    steps = np.diff(run)
    rows: Floats = np.arange(len(run), dtype=float)
    if not steps.all():
        # Where rows share a stamp, it stands for the middle one. The first and last are cut short.
        changes = np.flatnonzero(steps)
        rows = (changes[:-1] + 1 + changes[1:]) / 2
    if len(rows) < 2:
        return None
    elapsed, centred = run[rows.astype(int)] - run[0], rows - rows.mean()
    period = float(centred @ elapsed / (centred @ centred))
    if period <= 0:
        return None
    scatter = float(np.ptp(elapsed - centred * period)) + float(np.spacing(abs(run).max()))
    error = max(scatter, 0 if steps.all() else period) / float(elapsed[-1] - elapsed[0] or period)
    # A fit through many rows is several times better than its worst row.
    if error > MAX_RATE_ERROR * min(4, math.sqrt(len(rows) / 2)):
        return None
    return roundest(1 / period, min(max(error, 1e-9), MAX_RATE_ERROR))


def _ticks(times: Floats, rows: Ints) -> Floats:
    """The resolution of the times at some rows. With fixed digits it coarsens at each decade."""
    decades = np.floor(np.log10(np.maximum(abs(times), 1e-30)))
    ticks = np.empty(len(rows))
    for decade in np.unique(decades[rows]):
        # Smaller times are written at least as finely, and a lone round one proves nothing.
        values = times[decades == decade]
        ticks[decades[rows] == decade] = _tick(values if len(values) > 8 else times)
    return ticks


def _tick(values: Floats) -> float:
    noise = 4 * float(np.spacing(abs(values).max()))
    span = float(np.ptp(values))
    # Captures an hour apart may all be stamped to the whole hour, which is no clock's resolution.
    tick = 10.0 ** math.floor(math.log10(span / 2)) if span else 1.0
    while tick > 4 * noise and abs(values - np.round(values / tick) * tick).max() > noise:
        tick /= 10
    single = values.astype(np.float32)
    is_single = (single == values).all()
    return max(tick, float(np.spacing(abs(single).max()))) if is_single else tick


def _made_up(times: Floats, long: Ints, period: float) -> np.typing.NDArray[np.bool_]:
    """Which long steps are only late stamps: hurried rows nearby win the time back."""
    from scipy.ndimage import minimum_filter1d

    def least_ahead(values: Floats) -> Floats:
        origin = -(CATCH_UP_ROWS // 2)
        return np.asarray(minimum_filter1d(values, CATCH_UP_ROWS, mode="nearest", origin=origin))

    steps = np.diff(times)
    lateness = times - times[0] - period * np.arange(len(times))
    lost = least_ahead(lateness)[long + 1] - least_ahead(lateness[::-1])[::-1][long]
    hurried = least_ahead(steps)[long] < 0.75 * period
    late = hurried & (lost < (steps[long] - period) / 2)
    # Near either end there is no room to catch up, so steps like those made up elsewhere pass.
    at_edge = (long < CATCH_UP_ROWS) | (long >= len(steps) - CATCH_UP_ROWS)
    return np.asarray(late | (at_edge & (steps[long] <= steps[long[late]].max(initial=0))))
