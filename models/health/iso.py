"""The evaluation zones of ISO 20816-3."""

from bisect import bisect_right

from bearingwatch.models.health.records import IsoGroup, Zone

ZONES: tuple[Zone, ...] = ("A", "B", "C", "D")

# The A/B, B/C and C/D limits of velocity RMS, as quoted from ISO 10816-3.
LIMITS_MM_S: dict[IsoGroup, tuple[float, float, float]] = {
    "medium_rigid": (1.4, 2.8, 4.5),
    "medium_flexible": (2.3, 4.5, 7.1),
    "large_rigid": (2.3, 4.5, 7.1),
    "large_flexible": (3.5, 7.1, 11.0),
}


def zone(velocity_mm_s: float, group: IsoGroup) -> Zone:
    """A is as new, B fit to run on, C fit for a limited time, and D does damage.

    >>> zone(3.0, "medium_rigid"), zone(3.0, "large_flexible")
    ('C', 'A')
    """
    return ZONES[bisect_right(LIMITS_MM_S[group], velocity_mm_s)]
