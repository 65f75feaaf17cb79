"""Joins the short frames of a stream into captures long enough to assess."""

import numpy as np
from msgspec import Struct

from bearingwatch.models.arrays import Parts, Samples
from bearingwatch.models.health.baseline import Setup
from bearingwatch.models.health.indicators import (
    MIN_SAMPLES,
    VELOCITY_LOW_HZ,
    Measurement,
    velocity_low_hz,
)
from bearingwatch.models.health.records import Capture
from bearingwatch.models.health.running import STOPPED_RPM

# One second resolves the velocity band from 10 Hz; a slow machine's band needs that much longer.
SPAN_SECONDS = 1.0
# Waiting frames are saved one by one, and merged once there are this many.
MAX_PIECES = 64
# A frame that swings this many times more or less than the last capture does not wait.
JUMP_RATIO = 2.0
# A shorter frame's swing says nothing about the level.
JUMP_MIN_SAMPLES = 512

_PIECE = "samples:"


class Waiting(Struct, array_like=True):
    """The stream's setup, and what is known of the samples that wait."""

    setup: Setup = Setup(1.0, 0, 0.0)
    pieces: int = 0
    samples: int = 0
    timestamp: float = 0.0
    rpm: float | None = None
    hurried: bool = False
    """A jump cut this span short. One is enough: a ragged signal must not defeat the joining."""


class Stream:
    """`waiting` changes with every frame, so the monitor saves it."""

    def __init__(self, waiting: Waiting, parts: Parts) -> None:
        self._waiting = waiting
        names = [f"{_PIECE}{number}" for number in range(waiting.pieces)]
        self._pieces = {name: parts[name] for name in names}

    def dump(self) -> Parts:
        return self._pieces

    def push(self, frame: Capture, rpm: float | None, last: Measurement | None) -> list[Capture]:
        """The captures that are now ready. A frame that starts a stream is one by itself."""
        waiting, (channels, count) = self._waiting, frame.samples.shape
        seconds = SPAN_SECONDS * VELOCITY_LOW_HZ / velocity_low_hz(rpm)
        span = max(seconds * frame.sample_rate, MIN_SAMPLES)
        setup = Setup(frame.scale, channels, frame.sample_rate)
        follows = frame.joined and setup.matches(waiting.setup)
        alone = not follows or count >= span
        if not alone and count >= MIN_SAMPLES:
            alone = _starts_or_stops(waiting.rpm, frame.rpm)
            if not (alone or waiting.hurried) and last and _jumps(frame.samples, last):
                alone = waiting.hurried = True
        if alone:
            ready = [self._take()] if waiting.samples >= MIN_SAMPLES else []
            joined = follows and not waiting.samples
            self._clear()
            waiting.setup, waiting.rpm = setup, frame.rpm
            waiting.hurried &= frame.joined
            return [*ready, frame if joined == frame.joined else _parted(frame)]
        self._hold(frame)
        if waiting.samples < span:
            return []
        waiting.hurried = False
        return [self._take()]

    def _hold(self, frame: Capture) -> None:
        waiting = self._waiting
        if not waiting.samples:
            waiting.timestamp, waiting.rpm = frame.timestamp, frame.rpm
        elif frame.rpm is not None:
            waiting.rpm = frame.rpm
        if waiting.pieces == MAX_PIECES:
            self._pieces, waiting.pieces = {f"{_PIECE}0": self._samples().tobytes()}, 1
        self._pieces[f"{_PIECE}{waiting.pieces}"] = frame.samples.tobytes()
        waiting.pieces += 1
        waiting.samples += frame.samples.shape[1]

    def _samples(self) -> Samples:
        channels = self._waiting.setup.channels
        pieces = [np.frombuffer(piece, dtype=np.float32) for piece in self._pieces.values()]
        return np.concatenate([piece.reshape(channels, -1) for piece in pieces], axis=1)

    def _take(self) -> Capture:
        waiting, samples = self._waiting, self._samples()
        self._clear()
        scale, _, sample_rate = waiting.setup
        return Capture(samples, sample_rate, waiting.timestamp, waiting.rpm, True, False, scale)

    def _clear(self) -> None:
        self._pieces = {}
        self._waiting.pieces = self._waiting.samples = 0


def _parted(frame: Capture) -> Capture:
    return Capture(frame.samples, frame.sample_rate, frame.timestamp, frame.rpm, scale=frame.scale)


def _starts_or_stops(before: float | None, now: float | None) -> bool:
    return before is not None and now is not None and (before > STOPPED_RPM) != (now > STOPPED_RPM)


def _jumps(samples: Samples, last: Measurement) -> bool:
    if samples.shape[1] < JUMP_MIN_SAMPLES:
        return False
    highs = np.maximum.reduce(samples, axis=1).tolist()
    lows = np.minimum.reduce(samples, axis=1).tolist()
    for high, low, reading in zip(highs, lows, last.readings, strict=False):
        if not reading.steady_peak / JUMP_RATIO <= (high - low) / 2 <= JUMP_RATIO * reading.peak:
            return True
    return False
