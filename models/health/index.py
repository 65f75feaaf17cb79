"""The health index, from 100 (as new) to 0, and where it is going."""

import math

from msgspec import Struct

from bearingwatch.models.health.change import ALARM, CALM, WARNING, interpolate
from bearingwatch.models.health.records import Trend

# A healthy bearing's scatter costs a few points. 60 is a warning, 30 an alarm.
_SEVERITIES = (0.0, CALM, WARNING, ALARM, 2 * ALARM)
_INDICES = (100.0, 85.0, 60.0, 30.0, 0.0)
# The trend looks back over one baseline period, and at least this many captures.
MIN_TREND_CAPTURES = 30
# The recent mean looks back over this share of that.
RECENT_SHARE = 0.2
# Load alone moves the recent mean by fewer points than this.
STEADY_POINTS = 5.0


def health_index(severity: float) -> float:
    """
    >>> health_index(0), health_index(WARNING), health_index(ALARM)
    (100.0, 60.0, 30.0)
    """
    return interpolate(severity, _SEVERITIES, _INDICES)


class _Mean(Struct, array_like=True):
    """A mean that forgets, and how old its average sample is in seconds of running."""

    value: float
    age: float = 0.0

    def add(self, value: float, elapsed: float, memory_seconds: float) -> None:
        kept = math.exp(-elapsed / memory_seconds)
        self.value = kept * self.value + (1 - kept) * value
        self.age = kept * (self.age + elapsed)


class Trending(Struct, array_like=True):
    """The slope between a recent and a longer mean of the index."""

    means: tuple[_Mean, _Mean] | None = None

    def add(self, index: float, elapsed: float, baseline_seconds: float) -> None:
        if self.means is None:
            self.means = _Mean(index), _Mean(index)
            return
        memory = max(baseline_seconds, MIN_TREND_CAPTURES * elapsed)
        self.means[0].add(index, elapsed, RECENT_SHARE * memory)
        self.means[1].add(index, elapsed, memory)

    def trend(self) -> Trend | None:
        if self.means is None:
            return None
        recent, longer = self.means
        points, seconds = recent.value - longer.value, longer.age - recent.age
        if abs(points) < STEADY_POINTS or seconds <= 0:
            return Trend("steady", 0.0)
        return Trend("rising" if points > 0 else "falling", round(86_400 * points / seconds, 1))
