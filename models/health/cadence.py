"""How often a bearing reports, and how much running time each frame stands for."""

from msgspec import Struct

# Enough gaps to hold two of the long pauses of a sensor that sends a few frames at a time.
GAPS_KEPT = 12
# No sensor reports less than monthly: a longer gap is an outage or a wrong clock.
MAX_GAP_SECONDS = 32 * 86_400.0
# Frames that have joined for this long are a stream, whatever the gaps before them were.
STREAM_SECONDS = 60.0
# Silence for longer than this many usual intervals is not running time.
MAX_INTERVALS = 3


class Cadence(Struct, array_like=True):
    """The intervals between a bearing's frames, by the data's own timestamps."""

    timestamp: float | None = None
    duration: float = 0.0
    joined_seconds: float = 0.0
    gaps: list[float] = []
    usual_seconds: float | None = None

    def step(
        self, timestamp: float, duration: float, joined: bool, first_gap_limit: float
    ) -> float:
        """Note a frame, and return the seconds that it stands for: at least its own length."""
        previous, self.timestamp = self.timestamp, timestamp
        shortest, self.duration = self.duration, duration
        if joined:
            self.joined_seconds += duration
            if self.joined_seconds > STREAM_SECONDS:
                self.gaps.clear()
            if not self.gaps:
                self.usual_seconds = duration
            return duration
        self.joined_seconds = 0.0
        if previous is None or not 0 <= timestamp - previous <= MAX_GAP_SECONDS:
            return duration
        gap = max(timestamp - previous, shortest)
        limit = MAX_INTERVALS * self.usual_seconds if self.usual_seconds else first_gap_limit
        if not self.gaps and self.usual_seconds:
            self.gaps.append(self.usual_seconds)
        self.gaps = [*self.gaps[1 - GAPS_KEPT :], gap]
        # The second longest: one outage is not a habit, but a pause that recurs is.
        self.usual_seconds = sorted(self.gaps)[-2:][0]
        return max(min(gap, limit), duration)
