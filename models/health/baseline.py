"""What is usual for each channel of a bearing at each speed: learnt once, then frozen."""

import math
import struct
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import Struct

from bearingwatch.models.arrays import Floats, Parts
from bearingwatch.models.health.change import FEATURES, STEADY_RMS, VELOCITY, Norm
from bearingwatch.models.health.records import BaselineReport
from bearingwatch.models.windowing import SAME_RATE_TOLERANCE

# A median and a decile need this many captures, however long they took.
MIN_CAPTURES = 30
# Between half this many and this many are kept, evenly spread over the learning period.
MAX_KEPT = 256
# The median of this many captures is a first idea of the running level.
FIRST_IDEA_CAPTURES = 4
# Within a tenth of one speed, a healthy level moves by less than a fifth.
RANGE_RATIO = 1.1
# Vibration grows with between the first and the second power of speed.
SPEED_EXPONENT = 1.5
# From creep to full speed in steps of a tenth. Beyond it the least useful range makes room.
MAX_RANGES = 48

_ROW = struct.Struct(f"<{len(FEATURES)}f")
_NORMS, _KEPT = "baseline", "learning:"


class Setup(NamedTuple):
    """How a bearing is measured. Levels from different setups cannot be compared."""

    scale: float
    channels: int
    sample_rate: float

    def matches(self, other: "Setup") -> bool:
        same_rate = math.isclose(self.sample_rate, other.sample_rate, rel_tol=SAME_RATE_TOLERANCE)
        return same_rate and self.channels == other.channels and self.scale == other.scale


class _Track(Struct, array_like=True):
    """How far one channel has got in one speed range."""

    seconds: float = 0.0
    captures: int = 0
    stride: int = 1
    usual_rms: float = 0.0
    early: list[float] = []
    """The usual levels here before there was any baseline. They are as sound as that baseline."""


class SpeedRange(Struct, array_like=True):
    """Centred on the first speed seen in it, so that a steady machine never sits on an edge."""

    number: int
    setup: Setup
    rpm: float | None
    tracks: list[_Track]

    def distance(self, rpm: float | None) -> float:
        if rpm and self.rpm:
            return abs(math.log(rpm) - math.log(self.rpm))
        return 0.0 if rpm == self.rpm else math.inf


class Standard(NamedTuple):
    """What one capture is compared with. Lists run over channels."""

    own: SpeedRange | None
    norms: list[Norm | None]
    borrowed: list[bool]
    usual_rms: list[float]
    """The least that the machine gives when it runs at this speed; zero while unknown."""


class Baselines:
    """A bearing's speed ranges. `ranges` changes with every capture, so the monitor saves it."""

    def __init__(self, ranges: list[SpeedRange], parts: Parts) -> None:
        self._ranges = ranges
        self._saved = {
            name: data for name, data in parts.items() if name == _NORMS or name.startswith(_KEPT)
        }
        self._norms: dict[int, list[Norm | None]] = {}
        if _NORMS in parts:
            self._norms = msgspec.msgpack.decode(parts[_NORMS], type=dict[int, list[Norm | None]])

    def dump(self) -> Parts:
        return self._saved

    def forget(self) -> None:
        self._ranges.clear()
        self._saved.clear()
        self._norms.clear()

    def standard(self, setup: Setup, rpm: float | None) -> Standard:
        """Each channel's own baseline at this speed, or else that of the nearest learnt range."""
        ranges = [each for each in self._ranges if each.setup.matches(setup)]
        if len(ranges) > 1:
            ranges.sort(key=lambda each: each.distance(rpm))
        own = ranges[0] if ranges and ranges[0].distance(rpm) <= math.log(RANGE_RATIO) else None
        standard = Standard(own, [], [], [])
        for channel in range(setup.channels):
            track = own.tracks[channel] if own else _Track()
            norm, borrowed, usual = None, False, track.usual_rms
            for each in ranges:
                if each.number in self._norms and (norm := self._norms[each.number][channel]):
                    if borrowed := each is not own:
                        speed_ratio = rpm / each.rpm if rpm and each.rpm else 1
                        norm, usual = _borrow(norm, speed_ratio, track)
                    break
            standard.norms.append(norm)
            standard.borrowed.append(borrowed)
            standard.usual_rms.append(usual)
        return standard

    def learn(
        self,
        standard: Standard,
        setup: Setup,
        rpm: float | None,
        channels: list[list[float] | None],
        elapsed: float,
        baseline_seconds: float,
    ) -> bool:
        """Teach the levels of each channel that has some. True when a baseline is now complete."""
        own, completed = standard.own or self._open(setup, rpm), False
        for channel, levels in enumerate(channels):
            if levels is None or (standard.norms[channel] and not standard.borrowed[channel]):
                continue
            track, name = own.tracks[channel], f"{_KEPT}{own.number}:{channel}"
            self._keep(name, track, levels, early=not standard.borrowed[channel])
            track.seconds += elapsed
            if _progress(track, baseline_seconds) == 1:
                norm = Norm.fit(_table(self._saved.pop(name)))
                track.usual_rms, track.early, completed = norm.usual[STEADY_RMS], [], True
                self._norms.setdefault(own.number, [None] * setup.channels)[channel] = norm
                self._saved[_NORMS] = msgspec.msgpack.encode(self._norms)
        return completed

    def _keep(self, name: str, track: _Track, levels: list[float], early: bool) -> None:
        if track.captures % track.stride == 0:
            kept = self._saved.get(name, b"")
            if len(kept) == MAX_KEPT * _ROW.size:
                kept, track.stride = _table(kept)[::2].tobytes(), 2 * track.stride
            self._saved[name] = kept + _ROW.pack(*levels)
        track.captures += 1
        if track.captures >= FIRST_IDEA_CAPTURES and track.captures.bit_count() == 1:
            medians = np.median(_table(self._saved[name]), axis=0).tolist()
            track.usual_rms = medians[STEADY_RMS]
            if early:
                track.early = medians[:VELOCITY]

    def _open(self, setup: Setup, rpm: float | None) -> SpeedRange:
        number = max((each.number for each in self._ranges), default=0) + 1
        if len(self._ranges) >= MAX_RANGES:
            self._drop(min(self._ranges, key=lambda each: self._worth(each, setup)))
        self._ranges.append(
            SpeedRange(number, setup, rpm, [_Track() for _ in range(setup.channels)])
        )
        return self._ranges[-1]

    def _worth(self, each: SpeedRange, setup: Setup) -> tuple[bool, bool, int]:
        return each.number in self._norms, each.setup.matches(setup), each.tracks[0].captures

    def _drop(self, each: SpeedRange) -> None:
        self._ranges.remove(each)
        for channel in range(each.setup.channels):
            self._saved.pop(f"{_KEPT}{each.number}:{channel}", None)
        if self._norms.pop(each.number, None):
            self._saved[_NORMS] = msgspec.msgpack.encode(self._norms)


def _borrow(norm: Norm, speed_ratio: float, own: _Track) -> tuple[Norm, float]:
    """Another speed's norm, and the least RMS to expect."""
    gain = max(speed_ratio, 1.0) ** SPEED_EXPONENT
    # A resonance makes a speed louder than its neighbours, and the first day may have shown that.
    early = own.early or [0.0] * VELOCITY
    pairs = zip(early, norm.usual[:VELOCITY], strict=True)
    gains = [max(gain, level / usual) if usual else gain for level, usual in pairs]
    least = own.usual_rms or norm.usual[STEADY_RMS] * min(speed_ratio, 1.0) ** 2
    return norm.carried_over(gains), least


def describe(standard: Standard, baseline_seconds: float) -> BaselineReport:
    limits = [norm.limits if norm else {} for norm in standard.norms]
    pairs = zip(standard.norms, standard.borrowed, strict=True)
    if any(norm and not borrowed for norm, borrowed in pairs):
        return BaselineReport("learnt", 1.0, limits)
    tracks = standard.own.tracks if standard.own else []
    progress = max((_progress(track, baseline_seconds) for track in tracks), default=0.0)
    if any(standard.norms):
        return BaselineReport("borrowed", round(progress, 4), limits)
    return BaselineReport("learning", round(progress, 4))


def _progress(track: _Track, baseline_seconds: float) -> float:
    timed = track.seconds / baseline_seconds if baseline_seconds > 0 else 1.0
    return min(timed, track.captures / MIN_CAPTURES, 1.0)


def _table(kept: bytes) -> Floats:
    return np.frombuffer(kept, dtype="<f4").reshape(-1, len(FEATURES))
