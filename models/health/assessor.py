"""Takes one capture through the rules: sensor, running, levels, fault, alarm, baseline."""

import math
from functools import partial

from bearingwatch.models.diagnosis import Accumulator
from bearingwatch.models.health import change, indicators, neighbours, quality, running, wording
from bearingwatch.models.health.baseline import RANGE_RATIO, Baselines, Setup, Standard
from bearingwatch.models.health.change import ALARM, CALM, WARNING, Change
from bearingwatch.models.health.general import TELLING_WEIGHT
from bearingwatch.models.health.index import health_index
from bearingwatch.models.health.indicators import Reading
from bearingwatch.models.health.judges import Verdict, choose
from bearingwatch.models.health.records import (
    UNKNOWN,
    Assessment,
    Capture,
    Neighbours,
    Profile,
    Sighting,
    Update,
)
from bearingwatch.models.health.state import Latest, Origin, State

# A passing vehicle or a hammer is over in this time, or in a fortieth of a short baseline period.
ON_DELAY_SECONDS, ON_DELAY_SHARE = 15.0, 1 / 40
# An alarm closes no sooner than this many on-delays after its cause has gone.
OFF_DELAYS = 2
# A named fault that the levels do not yet show stands here, a little past the warning.
NAMED_SEVERITY = 1.1


class Assessor:
    """Lives for one capture, and changes `state`, `baselines` and `update` as it goes."""

    def __init__(
        self,
        state: State,
        baselines: Baselines,
        accumulator: Accumulator,
        capture: Capture,
        profile: Profile,
        look: Neighbours,
        update: Update,
    ) -> None:
        self._state, self._baselines, self._accumulator = state, baselines, accumulator
        self._capture, self._profile, self._update = capture, profile, update
        self._look = look if profile.machine is not None else None
        rpm = profile.rpm if capture.rpm is None else capture.rpm
        measurement = indicators.measure(capture.samples, capture.sample_rate, rpm)
        setup = Setup(capture.scale, len(capture.samples), capture.sample_rate)
        self.latest = Latest(measurement, setup, profile, rpm or None)
        self._standard: Standard = baselines.standard(setup, self.latest.rpm)
        self._sound: dict[int, Reading] = {}
        self._on_delay = min(ON_DELAY_SECONDS, ON_DELAY_SHARE * profile.baseline_seconds)

    def assess(self, elapsed: float) -> None:
        """`elapsed` is the running time that the capture stands for."""
        state, latest, before = self._state, self.latest, self._state.latest
        if before and not before.setup.matches(latest.setup):
            state.persistence = change.Persistence()
            self._accumulator.reset()
        if self._is_stopped():
            self._stand_still()
        elif latest.measurement.samples < indicators.MIN_SAMPLES:
            latest.note = wording.too_short(latest.measurement)
        else:
            self._watch_sensors()
            if self._sound:
                self._run(elapsed)
        if not latest.judged:
            state.site.discard()
            paused = latest.assessment == "stopped" or latest.note == wording.SETTLING
            latest.index = before.index if before and paused else None
        if latest.assessment != "stopped":
            latest.assessment = self._assessment()
        state.latest = latest
        self._publish()

    def assess_late(self) -> Assessment:
        """What the capture shows by itself. Nothing is remembered."""
        if self._is_stopped():
            return "stopped"
        quality.mark_dead(self.latest.measurement.readings, self._standard.usual_rms)
        if any(reading.sensor_fault for reading in self.latest.measurement.readings):
            return "sensor_fault"
        alone = change.Persistence()
        for _ in range(change.IN_A_ROW):
            severity = alone.change(self._levels(), self._standard.norms).severity
            severity = max(severity, self._iso_severity(alone))
        if severity >= WARNING:
            return "alarm" if severity >= ALARM else "warning"
        return "ok" if self._can_compare() else "learning"

    def _is_stopped(self) -> bool:
        capture, measurement = self._capture, self.latest.measurement
        if capture.rpm is not None and capture.rpm <= running.STOPPED_RPM:
            return True
        if measurement.samples < indicators.MIN_SAMPLES:
            return False
        quality.mark_broken(capture.samples, measurement)
        self._find_sound()
        if capture.rpm is not None or not self._sound:
            return False
        usual, learnt = self._standard.usual_rms, any(self._standard.norms)
        return running.looks_stopped(capture.samples, self._sound, usual, learnt)

    def _find_sound(self) -> None:
        readings = self.latest.measurement.readings
        self._sound = {channel: r for channel, r in enumerate(readings) if not r.sensor_fault}

    def _stand_still(self) -> None:
        state, capture = self._state, self._capture
        state.running.stop(capture.timestamp)
        since, witness = state.running.quiet_since, None
        if capture.rpm is None and self._look and since is not None:
            witness = neighbours.seen_running(
                self._look(capture.timestamp), since, capture.timestamp
            )
        if witness is None:
            self.latest.assessment, self.latest.note = "stopped", wording.stopped(capture.rpm)
            state.alarms.blind_captures = 0
            return
        self._lose_sensor(f"no vibration while {witness} runs")
        self._watch_sensors()

    def _lose_sensor(self, fault: str) -> None:
        for reading in self._sound.values():
            reading.sensor_fault = fault
        self._sound = {}

    def _watch_sensors(self) -> None:
        capture, readings = self._capture, self.latest.measurement.readings
        usual = self._standard.usual_rms
        if capture.rpm is not None and running.has_fallen_quiet(self._sound, usual):
            self._lose_sensor(f"no vibration at {capture.rpm:.0f} rpm")
        quality.mark_dead(readings, usual)
        self._find_sound()
        alarms = self._state.alarms
        if len(self._sound) == len(readings):
            self._update.alarms += alarms.keep_sight(capture.timestamp)
            return
        flat = any(reading.sensor_fault == quality.FLAT for reading in readings)
        reason = " ".join(wording.sensor_faults(readings))
        self._update.alarms += alarms.lose_sight(capture.timestamp, reason, certain=flat)

    def _run(self, elapsed: float) -> None:
        state, latest, capture = self._state, self.latest, self._capture
        if capture.rpm is not None or state.alarms.condition:
            state.running.maybe_standstill = False
        if state.running.starts_from_standstill(
            capture.samples, self._sound, self._standard.usual_rms
        ):
            self._baselines.forget()
            self._standard = self._baselines.standard(latest.setup, latest.rpm)
            state.persistence, state.running = change.Persistence(), running.just_started()
        if state.running.run(elapsed, self._profile.baseline_seconds):
            latest.note = wording.SETTLING
            return
        latest.judged, usual = True, self._standard.usual_rms
        latest.subdued = self._can_compare() and all(
            reading.steady_rms < running.COASTING_RATIO * usual[channel]
            for channel, reading in self._sound.items()
        )
        levels = self._levels()
        verdict = self._judge(levels, elapsed)
        self._learn(levels, elapsed)
        self._score(verdict, elapsed)

    def _levels(self) -> list[list[float] | None]:
        measurement = self.latest.measurement
        whole_band = measurement.seconds * measurement.low_hz >= indicators.MIN_CYCLES
        return [
            None if reading.sensor_fault else change.levels(reading, whole_band)
            for reading in measurement.readings
        ]

    def _judge(self, levels: list[list[float] | None], elapsed: float) -> Verdict:
        state, latest, capture = self._state, self.latest, self._capture
        general, raised = state.general, state.alarms.condition is not None
        state.site.count(latest.measurement.seconds)
        latest.change = state.persistence.change(levels, self._standard.norms)
        stirred = partial(state.persistence.stirred, self._standard.norms)
        self._update.analysed |= general.listen(
            self._accumulator, capture, self._sound, latest.rpm, self._profile.orders, stirred
        )
        general.compare(self._look, capture.timestamp, raised)
        if general.source and general.source_rms_g >= self._added_rms():
            latest.change = Change()  # the neighbour is loud enough to explain it
        latest.iso_severity = self._iso_severity(state.persistence)
        changed = self._delay(latest.change.severity, elapsed)
        severity = max(changed, latest.iso_severity)
        latest.abnormal = severity >= (CALM if raised else WARNING)
        verdict = choose(state.site, general, latest.abnormal)
        if changed >= WARNING:
            state.origin = Origin(latest.setup, latest.rpm, self._steady_rms())
        self._sound_alarm(severity, verdict, elapsed)
        return verdict

    def _iso_severity(self, persistence: change.Persistence) -> float:
        group = self._profile.iso_group
        return persistence.iso_severity(self.latest.velocity_mm_s or 0.0, group) if group else 0.0

    def _delay(self, severity: float, elapsed: float) -> float:
        """The severity that has lasted the on-delay, counted from its first capture.

        A leap warns first and alarms a capture later: "act" takes more evidence than "look".
        """
        state, head_start = self._state, (change.IN_A_ROW - 1) * elapsed
        warning, alarm = state.over_seconds
        warning = (warning + elapsed if warning else head_start) if severity >= WARNING else 0.0
        alarm = (alarm + elapsed if alarm else head_start) if severity >= ALARM else 0.0
        state.over_seconds = warning, alarm
        if severity < WARNING or (state.alarms.condition and alarm and alarm >= self._on_delay):
            return severity
        return min(severity, change.WARNING_CEILING) if warning >= self._on_delay else CALM

    def _sound_alarm(self, severity: float, verdict: Verdict, elapsed: float) -> None:
        state, at = self._state, self._capture.timestamp
        if severity >= WARNING or verdict.lasting:
            named = verdict.fault if verdict.against or verdict.faint else None
            reason = " ".join(wording.causes(self.latest, verdict))
            self._update.alarms += state.alarms.exceed(at, severity, named or UNKNOWN, reason)
        elif state.alarms.condition:
            if verdict.against or not self._can_vouch():
                severity = WARNING
            off_delay = OFF_DELAYS * self._on_delay
            self._update.alarms += state.alarms.subside(at, severity, elapsed, off_delay)
        if state.alarms.condition is None:
            state.origin = None

    def _can_vouch(self) -> bool:
        """Whether calm levels say anything about what raised the open alarm."""
        latest, origin = self.latest, self._state.origin
        if len(self._sound) < latest.setup.channels:
            return False
        if origin is None:
            return True
        if origin.reset:
            fell = self._steady_rms() * change.FEATURES[0].warning < origin.steady_rms
            return fell or self._can_compare()
        if latest.subdued:
            return False
        slower = latest.rpm and origin.rpm and latest.rpm * RANGE_RATIO < origin.rpm
        return origin.setup.matches(latest.setup) and not (slower and any(self._standard.borrowed))

    def _can_compare(self) -> bool:
        return any(self._standard.norms[channel] for channel in self._sound)

    def _steady_rms(self) -> float:
        return max([reading.steady_rms for reading in self._sound.values()], default=0.0)

    def _added_rms(self) -> float:
        usual = self._standard.usual_rms
        added = [r.steady_rms**2 - usual[channel] ** 2 for channel, r in self._sound.items()]
        return math.sqrt(max(*added, 0.0))

    def _learn(self, levels: list[list[float] | None], elapsed: float) -> None:
        standard, latest = self._standard, self.latest
        # A first baseline learns even under an alarm: how much worse it gets is worth knowing.
        held_back = self._state.alarms.condition is not None or self._state.persistence.over_limit
        taught = [
            values if norm is None or (borrowed and not held_back) else None
            for values, norm, borrowed in zip(
                levels, standard.norms, standard.borrowed, strict=True
            )
        ]
        seconds = self._profile.baseline_seconds
        if any(taught) and self._baselines.learn(
            standard, latest.setup, latest.rpm, taught, elapsed, seconds
        ):
            self._standard = self._baselines.standard(latest.setup, latest.rpm)

    def _score(self, verdict: Verdict, elapsed: float) -> None:
        state, latest = self._state, self.latest
        held = state.alarms.condition
        spoken = verdict.fault or self._profile.iso_group
        if not (held or spoken or self._can_compare()):
            return
        severity = max(
            latest.change.severity, latest.iso_severity, verdict.lasting * NAMED_SEVERITY
        )
        # The index keeps to the band of the status, so that the two never disagree.
        if held is None:
            index = max(health_index(severity), health_index(WARNING) + 1)
        elif held.level == "warning":
            index = max(health_index(max(severity, WARNING)), health_index(ALARM) + 1)
        else:
            index = health_index(max(severity, ALARM))
        latest.index = round(index, 1)
        state.trending.add(index, elapsed, self._profile.baseline_seconds)

    def _assessment(self) -> Assessment:
        held, readings = self._state.alarms.condition, self.latest.measurement.readings
        blind = any(reading.sensor_fault for reading in readings)
        if held and (self._sound or not blind):
            return "alarm" if held.level == "alarm" else "warning"
        if blind:
            return "sensor_fault"
        return "ok" if self._can_compare() else "learning"

    def _publish(self) -> None:
        state, capture = self._state, self._capture
        if self._look is None:
            return
        level = self._steady_rms()
        if capture.rpm is None:
            sure = max(
                running.LOUDEST_HISS_G, running.COASTING_RATIO * max(self._standard.usual_rms)
            )
            runs = self.latest.assessment != "stopped" and level > sure
        else:
            runs = capture.rpm > running.STOPPED_RPM
        holds = neighbours.holds_seconds(state.cadence.usual_seconds)
        shown = self._sound and (state.general.weight >= TELLING_WEIGHT or state.alarms.condition)
        lines = state.general.lines if shown else {}
        sighting = Sighting(capture.timestamp, runs, lines, level, holds)
        if neighbours.is_news(sighting, state.sighting):
            state.sighting = self._update.sighting = sighting
