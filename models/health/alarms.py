"""The life of a bearing's alarms, after ISA-18.2: on-delay, escalation, deadband and off-delay.

A bearing has at most one open alarm about its condition, and one about its instrument.
"""

from msgspec import Struct
from msgspec.structs import replace

from bearingwatch.models.health.change import ALARM, CALM, IN_A_ROW, WARNING
from bearingwatch.models.health.records import UNKNOWN, Alarm, Level

# The least calm that closes an alarm, in captures.
MIN_CALM_CAPTURES = 10
# Damage does not heal: a fresh spall goes quiet for a while as its edges wear smooth.
# So calm must outlast the evidence by this factor.
CALM_PER_EVIDENCE = 1.5
# A week of calm running closes an alarm however long it stood.
MAX_CALM_SECONDS = 7 * 86_400.0

SILENCE = "No data has arrived for longer than usual: the bearing is not being watched."


class Alarms(Struct, array_like=True):
    """Each method returns the records that it raised or changed."""

    count: int = 0
    condition: Alarm | None = None
    instrument: Alarm | None = None
    evidence: int = 0
    """Captures that upheld the alarm. Half carries over, so one that returns is held longer."""
    calm_captures: float = 0.0
    """A capture at its baseline counts in full, and one at the edge of the deadband not at all."""
    calm_seconds: float = 0.0
    blind_captures: int = 0
    sound_captures: int = 0

    @property
    def open(self) -> list[Alarm]:
        return [alarm for alarm in (self.condition, self.instrument) if alarm]

    def exceed(self, at: float, severity: float, fault: str, reason: str) -> list[Alarm]:
        """A limit is passed. An alarm never steps down to a warning: it stays until it closes."""
        self.evidence += 1
        self.calm_captures, self.calm_seconds = 0, 0.0
        level: Level = "alarm" if severity >= ALARM else "warning"
        held = self.condition
        if held is None or (held.level == "warning" and level == "alarm"):
            if held and held.fault and fault == UNKNOWN:
                fault = held.fault
            self.condition = self._raise(level, at, fault, reason)
            return [_closed(held, at), self.condition] if held else [self.condition]
        if held.fault == UNKNOWN != fault:
            self.condition = replace(held, fault=fault)
            return [self.condition]
        return []

    def subside(self, at: float, severity: float, elapsed: float, off_delay: float) -> list[Alarm]:
        """No limit is passed. Pass a severity of `WARNING` when calm cannot be vouched for."""
        if self.condition is None:
            return []
        if severity >= CALM:
            self.evidence += severity < WARNING
            self.calm_captures, self.calm_seconds = 0, 0.0
            return []
        self.calm_captures += 1 - severity / CALM
        self.calm_seconds += elapsed
        needed = CALM_PER_EVIDENCE * self.evidence if self.calm_seconds < MAX_CALM_SECONDS else 0
        if self.calm_captures < max(needed, MIN_CALM_CAPTURES) or self.calm_seconds < off_delay:
            return []
        closed, self.condition = _closed(self.condition, at), None
        self.evidence //= 2
        return [closed]

    def lose_sight(self, at: float, reason: str, certain: bool) -> list[Alarm]:
        """A sensor is at fault. Unless that is `certain`, it has to last."""
        self.blind_captures, self.sound_captures = self.blind_captures + 1, 0
        if self.instrument or not (certain or self.blind_captures >= IN_A_ROW):
            return []
        self.instrument = self._raise("instrument", at, None, reason)
        return [self.instrument]

    def keep_sight(self, at: float) -> list[Alarm]:
        """Every sensor works."""
        self.sound_captures = min(self.sound_captures + 1, IN_A_ROW)
        if self.sound_captures < IN_A_ROW:
            # A loose contact that fails every other capture adds up; a lone glitch does not.
            return []
        self.blind_captures = 0
        return self._close_instrument(at)

    def fall_silent(self, at: float) -> list[Alarm]:
        if self.instrument:
            return []
        self.instrument = self._raise("instrument", at, None, SILENCE)
        return [self.instrument]

    def end_silence(self, at: float) -> list[Alarm]:
        silent = self.instrument is not None and self.instrument.reason == SILENCE
        return self._close_instrument(at) if silent else []

    def _close_instrument(self, at: float) -> list[Alarm]:
        held, self.instrument = self.instrument, None
        return [_closed(held, at)] if held else []

    def _raise(self, level: Level, at: float, fault: str | None, reason: str) -> Alarm:
        self.count += 1
        return Alarm(self.count, level, "open", at, None, fault, reason)


def _closed(alarm: Alarm, at: float) -> Alarm:
    return replace(alarm, state="closed", closed_at=max(at, alarm.raised_at))
