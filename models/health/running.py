"""Whether the machine turns, and whether it has settled since it started."""

import numpy as np
from msgspec import Struct

from bearingwatch.models.arrays import Samples
from bearingwatch.models.health.indicators import Reading
from bearingwatch.models.health.quality import AMBIENT_G, power_spectrum

# A tachometer at rest reads this at most.
STOPPED_RPM = 0.5
# No load or slowing takes a running machine to a fifth of its level.
QUIET_RATIO = 0.2
# A signal louder than ambient vibration has to fall to a twentieth.
SILENT_RATIO = 0.05
# Below half its usual level a machine may be coasting: its calm proves nothing.
COASTING_RATIO = 0.5
# With nothing to compare: under 2 mg nothing turns, and under 10 mg nothing does without lines.
STILL_G, HISS_G = 0.002, 0.01
# The noisiest MEMS accelerometers hiss at this level. Above it, something moves.
LOUDEST_HISS_G = 0.03
# The highest bin of plain noise is about ten times the mean; a line is far higher.
LINE_RATIO = 40.0
# A running machine's waveform is close to Gaussian (3); a failing bearing's is not.
IMPULSIVE_KURTOSIS = 4.5
# Oil film and temperature take about two minutes to steady, or a fifth of a short baseline period.
SETTLE_SECONDS, SETTLE_SHARE = 120.0, 0.2


class Running(Struct, array_like=True):
    """The machine's present run or stop."""

    quiet_since: float | None = None
    run_seconds: float | None = None
    """None until a stop has been seen: a machine that was found running needs no settling."""
    run_captures: int = 0
    previous_run_captures: int | None = None
    maybe_standstill: bool = True
    """All that the baseline has been taught could be a sensor's own noise."""

    def stop(self, timestamp: float) -> None:
        if self.quiet_since is None and self.run_captures:
            self.previous_run_captures = self.run_captures
        self.quiet_since = (
            timestamp if self.quiet_since is None else min(self.quiet_since, timestamp)
        )
        self.run_seconds, self.run_captures = 0.0, 0

    def run(self, elapsed: float, baseline_seconds: float) -> bool:
        """Note a running capture. True while the machine is still settling."""
        self.quiet_since = None
        self.run_captures += 1
        if self.run_seconds is None:
            return False
        if self.run_captures > 1:
            self.run_seconds += elapsed
        # A machine that runs in short spells must still be judged in the second half of each.
        previous = self.previous_run_captures
        if previous is not None and self.run_captures > previous // 2:
            return False
        return self.run_seconds < min(SETTLE_SECONDS, SETTLE_SHARE * baseline_seconds)

    def starts_from_standstill(
        self, samples: Samples, sound: dict[int, Reading], usual: list[float]
    ) -> bool:
        """True when this capture shows that the baseline was learnt before the machine started."""
        if not self.maybe_standstill:
            return False
        level = max(reading.steady_rms for reading in sound.values())
        if level < HISS_G:
            return False
        lines = any(_has_lines(samples[channel]) for channel in sound)
        leapt = all(0 < usual[c] < QUIET_RATIO * reading.steady_rms for c, reading in sound.items())
        if leapt:
            self.maybe_standstill = False
            smooth = all(reading.kurtosis < IMPULSIVE_KURTOSIS for reading in sound.values())
            return smooth and (lines or max(usual) < HISS_G)
        # Once there is a usual level, a rise that is not yet a leap may be the run-up.
        if max(usual) > LOUDEST_HISS_G or (
            level < 2 * max(usual) and lines and max(usual) > HISS_G
        ):
            self.maybe_standstill = False
        return False


def just_started() -> Running:
    return Running(run_seconds=0.0, maybe_standstill=False)


def has_fallen_quiet(sound: dict[int, Reading], usual: list[float]) -> bool:
    """Every working channel is far below its running level."""
    for channel, reading in sound.items():
        level, running = reading.steady_rms, usual[channel]
        if level >= (QUIET_RATIO if level < AMBIENT_G else SILENT_RATIO) * running:
            return False
    return True


def looks_stopped(
    samples: Samples, sound: dict[int, Reading], usual: list[float], learnt: bool
) -> bool:
    """From the signal alone. `usual` is each channel's running level, zero while unknown."""
    level = max([reading.steady_rms for reading in sound.values()])
    if all(usual[channel] for channel in sound):
        if not has_fallen_quiet(sound, usual):
            return False
        if learnt or level < HISS_G:
            return True
    elif level < STILL_G:
        return True
    elif level >= HISS_G:
        return False
    return not any(_has_lines(samples[channel]) for channel in sound)


def _has_lines(channel: Samples) -> bool:
    power = power_spectrum(channel)[2:]
    return bool(power.max() > LINE_RATIO * np.mean(power))
