"""What the other bearings of a machine say about this one."""

from collections.abc import Mapping

from bearingwatch.models.health.records import Sighting

# Seen from two housings, one line differs by the resolution of the two spectra.
SAME_LINE_TOLERANCE = 0.02
# A sighting is renewed this often, and at once when it changes.
RENEW_SECONDS = 3.0
# It describes its bearing for three of that bearing's intervals, and for a minute at least.
HOLD_INTERVALS, MIN_HOLD_SECONDS = 3, 60.0


def holds_seconds(usual_interval_seconds: float | None) -> float:
    return max(HOLD_INTERVALS * (usual_interval_seconds or 0.0), MIN_HOLD_SECONDS)


def is_news(sighting: Sighting, last: Sighting | None) -> bool:
    return (
        last is None
        or sighting.running != last.running
        or sighting.lines.keys() != last.lines.keys()
        or abs(sighting.timestamp - last.timestamp) >= RENEW_SECONDS
    )


def seen_running(
    sightings: Mapping[str, Sighting], quiet_since: float, timestamp: float
) -> str | None:
    """A neighbour that ran after this bearing fell quiet.

    An earlier sighting proves nothing: news of the stop may still be on its way.
    """
    for name, sighting in sorted(sightings.items()):
        if sighting.running and sighting.timestamp > quiet_since and _holds(sighting, timestamp):
            return name
    return None


def source_of(
    line: tuple[float, float], sightings: Mapping[str, Sighting], timestamp: float
) -> str | None:
    """The neighbour that shows this line most strongly, if any does more than this bearing."""
    hz, strength = line
    stronger = [
        (other_strength, name)
        for name, sighting in sightings.items()
        if _holds(sighting, timestamp)
        for other_hz, other_strength in sighting.lines.values()
        if abs(other_hz - hz) <= SAME_LINE_TOLERANCE * hz and other_strength > strength
    ]
    return max(stronger)[1] if stronger else None


def _holds(sighting: Sighting, timestamp: float) -> bool:
    return abs(timestamp - sighting.timestamp) <= sighting.holds_seconds
