"""Tell a flooding sensor from a queue that is catching up.

The broker keeps one queue for all sensors, so waiting for one bearing's backlog holds up the rest.
Both a flood and the queue left by an outage arrive faster than the workers judge. But whatever is
queued was sent after the last of the bridge's own messages that came back, and only a flood has
sent more in that time than a sensor can measure.
"""

# A sensor may run this far ahead of the rate, to empty a buffer of its own.
BURST_SECONDS = 16.0
# With no other bearing heard for this long, a flood holds up nobody, and may as well wait.
COMPANY_SECONDS = 60.0


class FloodMeter:
    """A leaky bucket for each bearing. Times are epoch seconds."""

    def __init__(self, bytes_per_second: float) -> None:
        self._since = 0.0
        self._rate = bytes_per_second
        self._paid_until: dict[str, float] = {}
        self._heard: dict[str, float] = {}

    def note_queue_since(self, moment: float) -> None:
        """All that is still to come was sent after this."""
        self._since = max(self._since, moment)
        self._paid_until = {id_: at for id_, at in self._paid_until.items() if at > self._since}

    def charge(self, bearing: str, cost_bytes: int, now: float) -> None:
        paid = max(self._paid_until.get(bearing, 0.0), self._since) + cost_bytes / self._rate
        # Capped, so that a sensor which calms down is soon forgiven.
        self._paid_until[bearing] = min(paid, now + 2 * BURST_SECONDS)
        self._heard.pop(bearing, None)
        self._heard[bearing] = now
        if len(self._heard) > 2:  # The latest two are enough to know of any other.
            del self._heard[next(iter(self._heard))]

    def floods(self, bearing: str, now: float) -> bool:
        """Whether the bearing sends too much while others send too."""
        return self._paid_until.get(bearing, 0.0) > now + BURST_SECONDS and any(
            other != bearing and now - at < COMPANY_SECONDS for other, at in self._heard.items()
        )
