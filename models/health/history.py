"""A bearing's past, rolled up in tiers that keep peaks.

Each tier is a list of buckets, capped at its length. A bucket holds the highest of every
indicator, the lowest health index and the worst assessment of the captures in it.
"""

import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, get_args

import msgspec
from msgspec import Struct

from bearingwatch.models.arrays import Parts
from bearingwatch.models.errors import InputError
from bearingwatch.models.health.indicators import Reading
from bearingwatch.models.health.records import Assessment, Point


class Tier(NamedTuple):
    name: str
    seconds: int
    kept: int


# For a sensor that never pauses: two hours, three days, thirty days and two years.
TIERS = (
    Tier("10s", 10, 720),
    Tier("5m", 300, 864),
    Tier("1h", 3600, 720),
    Tier("1d", 86_400, 740),
)
PART = "history"
FORMAT = 1

_ASSESSMENTS: tuple[Assessment, ...] = get_args(Assessment)  # from least to most serious
_HEAD = struct.Struct("<BdIBf")
_ABSENT = -1.0  # below every level, so that a peak never keeps it
_NO_INDEX = 1000.0  # above every index, for the same reason
_BANDS = 3


class Levels(Struct, frozen=True):
    """The highest that each indicator of one channel reached."""

    channel: int
    rms_g: float | None
    peak_g: float | None
    steady_rms_g: float | None
    steady_peak_g: float | None
    crest_factor: float | None
    kurtosis: float | None
    envelope_g: float | None
    velocity_mm_s: float | None
    low_band_g: float | None
    mid_band_g: float | None
    high_band_g: float | None


class Row(Struct, frozen=True):
    """One bucket, dated by its newest capture."""

    timestamp: float
    seconds: int
    captures: int
    assessment: Assessment
    health_index: float | None
    indicators: list[Levels]


_WIDTH = len(Levels.__struct_fields__) - 1


class _Bucket(Struct, array_like=True, frozen=True):
    timestamp: float
    captures: int
    rank: int
    index: float
    levels: list[float]


_Cascade = list[_Bucket | None]


class OpenBuckets(Struct, array_like=True):
    """What each tier has not stored yet. A bucket that closes joins the next tier's."""

    present: _Cascade = msgspec.field(default_factory=lambda: [None] * len(TIERS))
    late: _Cascade = msgspec.field(default_factory=lambda: [None] * len(TIERS))
    """Apart from the present, so that backfill beside live data closes no bucket early."""

    def add(
        self,
        timestamp: float,
        assessment: Assessment,
        index: float | None,
        readings: list[Reading],
        late: bool = False,
    ) -> list[Point]:
        """Take in one capture, and return the entries that are now complete."""
        levels = [level for reading in readings for level in _levels(reading)]
        rank = _ASSESSMENTS.index(assessment)
        bucket = _Bucket(timestamp, 1, rank, _NO_INDEX if index is None else index, levels)
        cascade, points = self.late if late else self.present, []
        for depth, tier in enumerate(TIERS):
            held = cascade[depth]
            if held is None or _slot(held, tier) == _slot(bucket, tier):
                cascade[depth] = _merge(held, bucket)
                break
            points.append(Point(tier.name, held.timestamp, _pack(held)))
            cascade[depth], bucket = bucket, held
        return points


def rows(
    entries: Mapping[str, Sequence[bytes]],
    parts: Parts,
    start: float | None = None,
    end: float | None = None,
) -> list[Row]:
    """The history from `start` to `end`, oldest first, each stretch from its finest whole tier.

    `entries` holds all that is stored for each tier, whatever the range: a tier is known to be
    whole where it counts as many captures as the next. `parts` is the monitor's saved state.
    """
    held = msgspec.msgpack.decode(parts[PART], type=OpenBuckets) if PART in parts else OpenBuckets()
    unstored: list[_Bucket] = []
    best: list[tuple[_Bucket, Tier]] = []
    for tier, *buckets in zip(TIERS, held.present, held.late, strict=True):
        unstored += filter(None, buckets)
        merged = _by_slot([*map(_unpack, entries.get(tier.name, ())), *unstored], tier)
        missing = {slot: bucket.captures for slot, bucket in merged.items()}
        for bucket, _ in best:
            slot = _slot(bucket, tier)
            missing[slot] = missing.get(slot, 0) - bucket.captures
        best = [pair for pair in best if missing[_slot(pair[0], tier)] <= 0]
        best += [(merged[slot], tier) for slot, count in missing.items() if count > 0]
    return [
        _row(bucket, tier)
        for bucket, tier in sorted(best, key=lambda pair: pair[0].timestamp)
        if (start is None or bucket.timestamp >= start) and (end is None or bucket.timestamp <= end)
    ]


def _levels(reading: Reading) -> list[float]:
    velocity = reading.velocity_mm_s
    return [
        reading.rms,
        reading.peak,
        reading.steady_rms,
        reading.steady_peak,
        reading.peak / reading.rms if reading.rms else _ABSENT,
        reading.kurtosis or _ABSENT,
        reading.envelope if reading.bands else _ABSENT,
        _ABSENT if velocity is None else velocity,
        *reading.bands,
        *[_ABSENT] * (_BANDS - len(reading.bands)),
    ]


def _slot(bucket: _Bucket, tier: Tier) -> float:
    return bucket.timestamp // tier.seconds


def _by_slot(buckets: Iterable[_Bucket], tier: Tier) -> dict[float, _Bucket]:
    merged: dict[float, _Bucket] = {}
    for bucket in buckets:
        slot = _slot(bucket, tier)
        merged[slot] = _merge(merged.get(slot), bucket)
    return merged


def _merge(held: _Bucket | None, new: _Bucket) -> _Bucket:
    if held is None:
        return new
    levels = [a if a > b else b for a, b in zip(held.levels, new.levels, strict=False)]
    levels += held.levels[len(levels) :] or new.levels[len(levels) :]
    return _Bucket(
        max(held.timestamp, new.timestamp),
        held.captures + new.captures,
        max(held.rank, new.rank),
        min(held.index, new.index),
        levels,
    )


def _pack(bucket: _Bucket) -> bytes:
    head = _HEAD.pack(FORMAT, bucket.timestamp, bucket.captures, bucket.rank, bucket.index)
    return head + struct.pack(f"<{len(bucket.levels)}f", *bucket.levels)


def _unpack(data: bytes) -> _Bucket:
    if data[0] > FORMAT:
        raise InputError("history", f"has format {data[0]}, and this version reads up to {FORMAT}")
    _, timestamp, captures, rank, index = _HEAD.unpack_from(data)
    levels = struct.unpack_from(f"<{(len(data) - _HEAD.size) // 4}f", data, _HEAD.size)
    return _Bucket(timestamp, captures, rank, index, list(levels))


def _row(bucket: _Bucket, tier: Tier) -> Row:
    levels = [None if level == _ABSENT else level for level in bucket.levels]
    return Row(
        bucket.timestamp,
        tier.seconds,
        bucket.captures,
        _ASSESSMENTS[bucket.rank],
        None if bucket.index == _NO_INDEX else round(bucket.index, 1),
        [
            Levels(channel, *levels[channel * _WIDTH : (channel + 1) * _WIDTH])
            for channel in range(len(levels) // _WIDTH)
        ],
    )
