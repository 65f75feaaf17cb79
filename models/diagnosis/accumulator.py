"""The diagnosis of one bearing, frame by frame."""

import math
import zlib
from typing import Self

import msgspec

from bearingwatch.models.arrays import Floats, Parts
from bearingwatch.models.diagnosis import pieces
from bearingwatch.models.diagnosis.average import Average, blend
from bearingwatch.models.diagnosis.envelope import block_samples, envelope_spectra
from bearingwatch.models.diagnosis.evidence import Diagnosis
from bearingwatch.models.diagnosis.verdict import (
    MIN_BURST_REVOLUTIONS,
    MIN_REVOLUTIONS,
    diagnose,
    judge,
    obstacles,
)
from bearingwatch.models.errors import InputError
from bearingwatch.models.geometry import Orders
from bearingwatch.models.windowing import SAME_RATE_TOLERANCE

FORMAT = 1
# Evidence fades as this many newer revolutions arrive: ten seconds of an ordinary motor.
MEMORY_REVOLUTIONS = 300
# It fades with age too, so that yesterday's capture does not outvote today's.
MEMORY_SECONDS = 3600
# Bearings wear over hours, so a segment a minute misses nothing and costs little.
CADENCE_SECONDS = 60
# A stream is analysed without pause until this many segments stand behind its verdict.
OPENING_SEGMENTS = 4
# A verdict costs several short bursts' spectra, and one such burst can hardly change it.
VERDICT_REVOLUTIONS = 32
VERDICT_SECONDS = 300
# Bursts that come thick and fast are judged this often, once their evidence has stopped doubling.
VERDICT_PAUSE_SECONDS = 10
# A stream's first verdict, and the one after a jump, do not wait for a whole segment.
PREVIEW_REVOLUTIONS = 24
# An indicator that keeps jumping must not stop evidence from ever adding up.
URGENT_PAUSE_SECONDS = 30
# Spectra of blocks that differ more in length have lines too unlike to average.
MAX_LENGTH_RATIO = 1.5
# One short burst among long ones is an offcut; this many in a row are the sensor's new habit.
MAX_OFFCUTS = 2

_MISSING = "Naming a fault needs {} revolutions; {:.0f} have been heard so far."


class _State(msgspec.Struct, array_like=True):
    """Times are on `clock`: seconds of data, which never run back."""

    format: int = FORMAT
    orders: Orders | None = None
    sample_rate: float = 0.0
    channels: int = 0
    clock: float = 0.0
    timestamp: float | None = None
    resting_until: float = 0.0
    calm_until: float = 0.0
    opening: int = OPENING_SEGMENTS
    heard_at: float = 0.0
    judged_at: float | None = None
    unjudged_revolutions: float = 0.0
    offcuts: int = 0
    # The run of abutting frames in the buffer, and the length at which the last run broke off.
    pieces: int = 0
    buffered: int = 0
    buffered_turns: float = 0.0
    usual_run: int = 0
    reasons: list[str] = []


_encode = msgspec.msgpack.Encoder().encode
_decode_state = msgspec.msgpack.Decoder(_State).decode
_decode_average = msgspec.msgpack.Decoder(Average).decode


class Accumulator:
    """Gathers one bearing's evidence over bursts or a stream, and says when there is news.

    >>> from bearingwatch.models.simulator import Machine
    >>> machine, accumulator = Machine(seed=1), Accumulator()
    >>> burst = machine.capture(1, "outer_race")
    >>> accumulator.hear(burst, 12_000, 0.0, False, 1800, machine.orders).fault
    'outer_race'
    """

    __slots__ = ("_parts", "_state")

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget everything, as after a bearing is replaced."""
        self._state = _State()
        self._parts: Parts = {}

    def dump(self) -> Parts:
        """The whole state. Unchanged parts are the same objects; a part left out is deleted."""
        return {**self._parts, "state": _encode(self._state)}

    @classmethod
    def load(cls, parts: Parts) -> Self:
        accumulator = cls()
        if parts:
            version = msgspec.msgpack.decode(parts["state"])[0]
            if version != FORMAT:
                raise InputError("state", f"has format {version}; this release reads {FORMAT}")
            accumulator._state = _decode_state(parts["state"])
            accumulator._parts = {name: part for name, part in parts.items() if name != "state"}
        return accumulator

    def hear(
        self,
        samples: Floats,
        sample_rate: float,
        timestamp: float,
        joined: bool,
        rpm: float | None,
        orders: Orders | None,
        urgent: bool = False,
    ) -> Diagnosis | None:
        """Take a frame of finite samples, [channel, sample]. None means nothing new.

        `joined` says that it abuts the last frame, and `urgent` that the signal has just changed.
        """
        state = self._state
        channels, count = samples.shape
        if sample_rate != state.sample_rate or orders != state.orders or channels != state.channels:
            state = self._adapt(float(sample_rate), orders, channels)
        seconds = count / sample_rate
        step = 0.0 if state.timestamp is None else timestamp - state.timestamp
        state.clock += float(step if step > seconds else seconds)
        state.timestamp = float(timestamp)
        if not rpm or orders is None:
            self._empty_buffer()
            return self._abstain(obstacles(count, sample_rate, rpm, orders, 0))
        if urgent and state.clock >= state.calm_until:
            self._start_afresh()
        if not joined:
            return self._hear_burst(samples, rpm / 60, orders)
        if state.clock < state.resting_until:
            return None
        return self._hear_stream(samples, rpm / 60, orders)

    def _adapt(self, sample_rate: float, orders: Orders | None, channels: int) -> _State:
        """Follow a sensor's clock as it drifts; start again after any other change."""
        state = self._state
        drifted = abs(state.sample_rate / sample_rate - 1) <= SAME_RATE_TOLERANCE
        if not drifted or (orders, channels) != (state.orders, state.channels):
            self.reset()
        state = self._state
        state.sample_rate, state.orders, state.channels = sample_rate, orders, channels
        return state

    def _start_afresh(self) -> None:
        state = self._state
        state.calm_until = state.clock + URGENT_PAUSE_SECONDS
        state.resting_until, state.opening = 0.0, OPENING_SEGMENTS
        self._empty_buffer()
        # Keep just enough that the next burst, however short, can be judged.
        state.judged_at = None
        if (old := self._average()) is not None:
            looks = min(old.looks, MIN_REVOLUTIONS / old.revolutions)
            self._parts["average"] = _encode(msgspec.structs.replace(old, looks=looks))

    def _hear_burst(self, samples: Floats, shaft_hz: float, orders: Orders) -> Diagnosis | None:
        state = self._state
        news = None
        if state.pieces > 1:
            state.usual_run = state.buffered
            news = self._analyse_buffer(orders)
        self._empty_buffer()
        state.resting_until = 0.0
        count = samples.shape[1]
        if count < block_samples(state.sample_rate, shaft_hz) / MAX_LENGTH_RATIO:
            self._buffer(samples, shaft_hz)  # The next frame may abut this one.
        return self._analyse(samples, shaft_hz, orders) or news

    def _hear_stream(self, samples: Floats, shaft_hz: float, orders: Orders) -> Diagnosis | None:
        state = self._state
        segment = block_samples(state.sample_rate, shaft_hz)
        if state.buffered + samples.shape[1] >= segment:
            # A segment may end in mid-frame, so that segments are alike however frames are cut.
            if samples.shape[1] >= segment:
                self._empty_buffer()
                news = self._analyse(samples, shaft_hz, orders)
            else:
                self._buffer(samples[:, : max(segment - state.buffered, 1)], shaft_hz)
                news = self._analyse_buffer(orders)
            self._rest(samples)
            return news
        self._buffer(samples, shaft_hz)
        if state.buffered == state.usual_run:
            return self._analyse_buffer(orders)
        if state.judged_at is None and state.buffered_turns >= PREVIEW_REVOLUTIONS:
            state.judged_at = state.clock
            so_far = [self._parts[f"piece{index}"] for index in range(state.pieces)]
            signal = pieces.join(so_far, state.channels)
            preview = diagnose(signal, state.sample_rate, 60 * shaft_hz, orders)
            state.reasons = preview.reasons
            return preview
        return None

    def _rest(self, samples: Floats) -> None:
        state = self._state
        state.usual_run, state.opening = 0, max(state.opening - 1, 0)
        if not state.opening:
            # Streams that started together must not all come due together.
            stagger = zlib.crc32(samples[0, :64].tobytes()) / 2**32
            state.resting_until = state.clock + CADENCE_SECONDS * (0.75 + stagger / 2)

    def _buffer(self, samples: Floats, shaft_hz: float) -> None:
        state = self._state
        self._parts[f"piece{state.pieces}"] = pieces.pack(samples)
        state.pieces += 1
        state.buffered += samples.shape[1]
        state.buffered_turns += float(samples.shape[1] / state.sample_rate * shaft_hz)

    def _empty_buffer(self) -> list[bytes]:
        state = self._state
        packed = [self._parts.pop(f"piece{index}") for index in range(state.pieces)]
        state.pieces, state.buffered, state.buffered_turns = 0, 0, 0.0
        return packed

    def _analyse_buffer(self, orders: Orders) -> Diagnosis | None:
        state = self._state
        shaft_hz = state.buffered_turns / state.buffered * state.sample_rate
        return self._analyse(pieces.join(self._empty_buffer(), state.channels), shaft_hz, orders)

    def _average(self) -> Average | None:
        return _decode_average(self._parts["average"]) if "average" in self._parts else None

    def _analyse(self, samples: Floats, shaft_hz: float, orders: Orders) -> Diagnosis | None:
        """Add a block of signal to the average, and judge that if a verdict is due."""
        state, old = self._state, self._average()
        count, rate = samples.shape[1], state.sample_rate
        revolutions = count / math.ceil(count / block_samples(rate, shaft_hz)) / rate * shaft_hz
        offcut = old is not None and revolutions * MAX_LENGTH_RATIO < old.revolutions
        state.offcuts = state.offcuts + 1 if offcut else 0
        if 0 < state.offcuts <= MAX_OFFCUTS:
            return None
        if reasons := obstacles(count, rate, 60 * shaft_hz, orders, MIN_BURST_REVOLUTIONS):
            return self._abstain(reasons)
        spectra = envelope_spectra(samples, rate, shaft_hz, orders)
        heard = spectra.revolutions * spectra.looks
        state.unjudged_revolutions += heard
        if old is not None and not offcut and revolutions < MAX_LENGTH_RATIO * old.revolutions:
            age = (state.clock - state.heard_at) / MEMORY_SECONDS
            looks = old.looks * math.exp(-age)
            # Rare short bursts must still add up to a verdict.
            looks = max(looks, min(old.looks, (2 * MIN_REVOLUTIONS - heard) / old.revolutions))
            looks = min(looks, (MEMORY_REVOLUTIONS - heard) / old.revolutions)
            if looks > 0:
                spectra = blend(old.spectra(), spectra, looks)
        average = Average.of(spectra)
        self._parts["average"], state.heard_at, state.offcuts = _encode(average), state.clock, 0
        return self._judge_if_due(average, heard, orders)

    def _judge_if_due(self, average: Average, heard: float, orders: Orders) -> Diagnosis | None:
        state = self._state
        if (total := average.looks * average.revolutions) < MIN_REVOLUTIONS:
            state.judged_at = None
            return self._abstain([_MISSING.format(MIN_REVOLUTIONS, total)])
        if state.judged_at is not None and heard < MIN_REVOLUTIONS:
            waited, unjudged = state.clock - state.judged_at, state.unjudged_revolutions
            ripe = waited >= VERDICT_PAUSE_SECONDS or 2 * unjudged >= total
            if waited < VERDICT_SECONDS and not (ripe and unjudged >= VERDICT_REVOLUTIONS):
                return None
        state.judged_at, state.unjudged_revolutions, state.reasons = state.clock, 0.0, []
        return judge(average.spectra(), orders)

    def _abstain(self, reasons: list[str]) -> Diagnosis | None:
        """Say why there is no verdict, once."""
        if reasons == self._state.reasons:
            return None
        self._state.reasons, self._state.judged_at = reasons, None
        return Diagnosis(None, reasons=reasons)
