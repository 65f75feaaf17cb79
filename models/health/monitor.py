"""One bearing's health, frame by frame. Pure: the same frames give the same answers."""

import msgspec
from msgspec.structs import replace

from bearingwatch.models.arrays import Parts
from bearingwatch.models.diagnosis import Accumulator
from bearingwatch.models.errors import InputError
from bearingwatch.models.health import history, reporting
from bearingwatch.models.health.assessor import Assessor
from bearingwatch.models.health.baseline import MIN_CAPTURES, Baselines
from bearingwatch.models.health.records import (
    Alarm,
    Capture,
    Neighbours,
    Profile,
    Report,
    SiteOpinion,
    Update,
)
from bearingwatch.models.health.state import State
from bearingwatch.models.health.stream import Stream

FORMAT = 1

_FORMAT, _STATE, _GENERAL = "format", "state", "general:"
_FORMAT_BYTES = bytes([FORMAT])
_encode = msgspec.msgpack.Encoder().encode
_decode_state = msgspec.msgpack.Decoder(State).decode
_decode_history = msgspec.msgpack.Decoder(history.OpenBuckets).decode


class Monitor:
    """Assesses a bearing from its frames, and keeps its baseline, alarms and history.

    >>> from bearingwatch.models.simulator import Machine
    >>> machine, monitor = Machine(seed=1), Monitor()
    >>> capture = Capture(machine.capture(3, "outer_race"), 12_000, timestamp=0.0)
    >>> update = monitor.observe(capture, Profile(1800, machine.orders), None, lambda at: {})
    >>> monitor.report().assessment, update.alarms[0].fault
    ('warning', 'outer_race')
    """

    def __init__(self) -> None:
        self._restore({})

    @classmethod
    def load(cls, parts: Parts) -> "Monitor":
        """The monitor that `dump` saved. Parts under other names are ignored."""
        if (version := parts.get(_FORMAT, _FORMAT_BYTES)[0]) > FORMAT:
            raise InputError("state", f"has format {version}; this release reads {FORMAT}")
        monitor = cls.__new__(cls)
        monitor._restore(parts)
        return monitor

    def _restore(self, parts: Parts) -> None:
        self._state = _decode_state(parts[_STATE]) if _STATE in parts else State()
        saved = parts.get(history.PART)
        self._history = _decode_history(saved) if saved else history.OpenBuckets()
        self._baselines = Baselines(self._state.ranges, parts)
        self._stream = Stream(self._state.waiting, parts)
        self._accumulator = Accumulator.load(
            {
                name[len(_GENERAL) :]: part
                for name, part in parts.items()
                if name.startswith(_GENERAL)
            }
        )
        self._report: Report | None = None

    def dump(self) -> Parts:
        """The whole state. A part that is left out is no longer needed."""
        return {
            _FORMAT: _FORMAT_BYTES,
            _STATE: _encode(self._state),
            history.PART: _encode(self._history),
            **self._baselines.dump(),
            **self._stream.dump(),
            **{_GENERAL + name: part for name, part in self._accumulator.dump().items()},
        }

    @property
    def usual_interval_seconds(self) -> float | None:
        return self._state.cadence.usual_seconds

    def observe(
        self, capture: Capture, profile: Profile, site: SiteOpinion | None, neighbours: Neighbours
    ) -> Update:
        """Take one frame of finite samples. `site` is None when it holds no whole window."""
        state, update = self._state, Update()
        if capture.late:
            late = self._assessor(capture, profile, neighbours, update)
            assessment, readings = late.assess_late(), late.latest.measurement.readings
            update.points = self._history.add(capture.timestamp, assessment, None, readings, True)
            return update
        if state.alarms.instrument:
            update.alarms += state.alarms.end_silence(capture.timestamp)
        seconds = capture.samples.shape[1] / capture.sample_rate
        first_gap_limit = profile.baseline_seconds / MIN_CAPTURES
        elapsed = state.cadence.step(capture.timestamp, seconds, capture.joined, first_gap_limit)
        state.unassessed_seconds += elapsed
        opinion = state.site.opinion
        if site:
            state.site.note(site)
        last = state.latest.measurement if state.latest else None
        ready = self._stream.push(capture, capture.rpm or profile.rpm, last)
        for each in ready:
            self._assess(each, profile, neighbours, update, is_last=each is ready[-1])
        if ready or update.alarms or (site and _differs(site, opinion)):
            self._report = None
        return update

    def _assessor(
        self, capture: Capture, profile: Profile, neighbours: Neighbours, update: Update
    ) -> Assessor:
        parts = self._state, self._baselines, self._accumulator
        return Assessor(*parts, capture, profile, neighbours, update)

    def _assess(
        self, capture: Capture, profile: Profile, look: Neighbours, update: Update, is_last: bool
    ) -> None:
        state, assessor = self._state, self._assessor(capture, profile, look, update)
        latest = assessor.latest
        seconds = latest.measurement.seconds
        elapsed = max(state.unassessed_seconds, seconds) if is_last else seconds
        state.unassessed_seconds = max(state.unassessed_seconds - elapsed, 0.0)
        assessor.assess(elapsed)
        update.points += self._history.add(
            capture.timestamp, latest.assessment, latest.index, latest.measurement.readings
        )

    def report(self) -> Report:
        """The same object for as long as nothing has changed."""
        if self._report is None:
            self._report = reporting.build(self._state, self._baselines)
        return self._report

    def fall_silent(self, at: float) -> list[Alarm]:
        """Nothing has arrived for too long. The next frame closes the alarm that this raises."""
        self._report = None
        return self._state.alarms.fall_silent(at)

    def reset_baseline(self, at: float) -> list[Alarm]:
        """Start afresh, as after a replacement. History and open alarms stay."""
        self._baselines.forget()
        self._accumulator.reset()
        self._state.forget_bearing()
        self._report = None
        return []


def _differs(new: SiteOpinion, old: SiteOpinion | None) -> bool:
    return old is None or replace(new, windows=old.windows) != old
