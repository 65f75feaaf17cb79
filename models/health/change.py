"""How far a bearing's levels have moved, on one scale: 0 is usual, 1 a warning, 2 an alarm."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from bearingwatch.models.arrays import Floats
from bearingwatch.models.health import iso
from bearingwatch.models.health.indicators import Reading
from bearingwatch.models.health.records import IsoGroup, Limit

WARNING, ALARM = 1.0, 2.0
# An open alarm counts towards closing only below this, so that a level near its limit cannot chatter.
CALM = 0.6
# A knock spoils one capture and seldom two; damage shows in every one.
IN_A_ROW = 3
# Plain RMS counts knocks too. In this many captures running, they are the bearing's own.
KNOCKS_IN_A_ROW = 8


class Feature(NamedTuple):
    """A level that is compared with the baseline, and the ratios at which it warns and alarms."""

    name: str
    title: str
    warning: float
    alarm: float | None


FEATURES = (
    # Load moves a healthy level by up to a half. A doubling is the usual limit, and this precedes it.
    Feature("steady_rms_g", "RMS", 1.7, 3.0),
    # Impacts show in the peaks before they add power. Peaks scatter more than RMS does.
    Feature("steady_peak_g", "repeating peak", 2.0, 4.0),
    Feature("rms_g", "RMS with knocks", 2.0, None),
    # 8 dB is a significant change in the machine. How much velocity is too much, ISO says.
    Feature("velocity_mm_s", "velocity", 2.5, None),
    # A band shows a change that louder bands cover. Alone it is no reason to stop a machine.
    Feature("low_band_g", "level below 1 kHz", 2.0, None),
    Feature("mid_band_g", "level from 1 to 4 kHz", 2.0, None),
    Feature("high_band_g", "level above 4 kHz", 2.0, None),
)
STEADY_RMS, PLAIN_RMS, VELOCITY, FIRST_BAND = 0, 2, 3, 4

# A band under this share of the RMS holds only noise, whose doubling means nothing.
BAND_FLOOR_SHARE = 0.1
# Keeps a velocity warning out of ISO zone A for every group.
VELOCITY_FLOOR_MM_S = 0.56
# Baseline captures this far above the median are outliers; the others show the swings of load.
OUTLIER_RATIO = 2.5
# A warning lies a quarter above the ninth decile of those.
SWING_QUANTILE, SWING_MARGIN = 0.9, 1.25
# Vibration grows with between the first and the second power of speed.
SPEED_EXPONENT = 1.5
# A feature with no alarm limit stops here, however large it grows.
WARNING_CEILING = 1.6
# An ISO alarm counts towards closing a tenth below the B/C limit.
ISO_DEADBAND = 0.9


class Norm(Struct, array_like=True, frozen=True, dict=True):
    """A channel's usual level and warning limit for each feature. Zero: it is not judged."""

    usual: list[float]
    warning: list[float]

    @classmethod
    def fit(cls, samples: Floats) -> "Norm":
        """From the `levels` of the learning period, [capture, feature]."""
        medians = np.median(samples, axis=0).tolist()
        floors = [0.0] * VELOCITY + [VELOCITY_FLOOR_MM_S]
        floors += [BAND_FLOOR_SHARE * medians[STEADY_RMS]] * (len(FEATURES) - FIRST_BAND)
        usual, warning = [], []
        for feature, values, median, floor in zip(
            FEATURES, samples.T, medians, floors, strict=True
        ):
            swing = float(np.quantile(values[values <= OUTLIER_RATIO * median], SWING_QUANTILE))
            usual.append(max(median, floor) if median else 0.0)
            warning.append(max(feature.warning * usual[-1], SWING_MARGIN * swing))
        return cls(usual, warning)

    def at_speed(self, ratio: float) -> "Norm":
        """For `ratio` times the speed. Lines move between bands, so only overall levels carry over."""
        gain = max(ratio, 1.0) ** SPEED_EXPONENT
        unjudged = [0.0] * (len(FEATURES) - VELOCITY)
        usual = [gain * level for level in self.usual[:VELOCITY]]
        warning = [gain * level for level in self.warning[:VELOCITY]]
        return Norm(usual + unjudged, warning + unjudged)

    def severities(self, levels: list[float]) -> list[float]:
        return [
            _severity(level, usual, warning, feature) if level > usual > 0 else 0.0
            for level, usual, warning, feature in zip(
                levels, self.usual, self.warning, FEATURES, strict=True
            )
        ]

    @cached_property
    def limits(self) -> dict[str, Limit]:
        return {
            feature.name: Limit(usual, warning, _alarm_limit(warning, feature))
            for feature, usual, warning in zip(FEATURES, self.usual, self.warning, strict=True)
            if usual
        }


def levels(reading: Reading, whole_velocity_band: bool) -> list[float]:
    """A reading's value of each feature. A knock could lie in any band, so each gives it up."""
    knock = reading.knock_power
    bands = [math.sqrt(max(band * band - knock, band * band / 16)) for band in reading.bands]
    return [
        reading.steady_rms,
        reading.steady_peak,
        reading.rms,
        (whole_velocity_band and reading.velocity_mm_s) or 0.0,
        *bands,
        *[0.0] * (len(FEATURES) - FIRST_BAND - len(bands)),
    ]


class Change(Struct, array_like=True, frozen=True):
    """The feature that has stayed furthest above its baseline."""

    severity: float = 0.0
    channel: int = 0
    feature: int = 0
    ratio: float = 1.0

    def explain(self) -> str:
        title = FEATURES[self.feature].title
        return f"The {title} on channel {self.channel} is {self.ratio:.1f} times its baseline."


class Persistence(Struct, array_like=True):
    """Remembers the last captures, so that only what lasts is counted."""

    severities: list[list[float]] = []
    knocks: int = 0
    velocities: list[float] = []

    def change(self, channels: list[list[float] | None], norms: list[Norm | None]) -> Change:
        """Take in each channel's `levels`, None where its sensor is at fault."""
        now: list[float] = []
        for values, norm in zip(channels, norms, strict=True):
            now += norm.severities(values) if values and norm else [0.0] * len(FEATURES)
        plain = slice(PLAIN_RMS, None, len(FEATURES))
        self.knocks = self.knocks + 1 if max(now[plain]) >= WARNING else 0
        recent = [*self.severities, now]
        self.severities = recent[1 - IN_A_ROW :]
        if len(recent) < IN_A_ROW:
            return Change()
        lasting = list(map(min, *recent))
        if self.knocks < KNOCKS_IN_A_ROW:
            lasting[plain] = [0.0] * len(lasting[plain])
        severity = max(lasting)
        channel, feature = divmod(lasting.index(severity), len(FEATURES))
        values, norm = channels[channel], norms[channel]
        if not (severity and values and norm):
            return Change()
        return Change(severity, channel, feature, values[feature] / norm.usual[feature])

    def iso_severity(self, velocity_mm_s: float, group: IsoGroup) -> float:
        """Zone C is a warning and zone D an alarm, once they have lasted."""
        self.velocities = [*self.velocities[1 - IN_A_ROW :], velocity_mm_s]
        if len(self.velocities) < IN_A_ROW:
            return 0.0
        new, limited, damaging = iso.LIMITS_MM_S[group]
        velocities = (new, ISO_DEADBAND * limited, limited, damaging, 3 * damaging)
        return interpolate(min(self.velocities), velocities, (0, CALM, WARNING, ALARM, 2 * ALARM))


def interpolate(x: float, xs: tuple[float, ...], ys: tuple[float, ...]) -> float:
    """`numpy.interp` for one number, at a tenth of its cost."""
    if x <= xs[0]:
        return ys[0]
    for right in range(1, len(xs)):
        if x < xs[right]:
            share = (x - xs[right - 1]) / (xs[right] - xs[right - 1])
            return ys[right - 1] + share * (ys[right] - ys[right - 1])
    return ys[-1]


def _alarm_limit(warning: float, feature: Feature) -> float | None:
    return feature.alarm and warning * feature.alarm / feature.warning


def _severity(level: float, usual: float, warning: float, feature: Feature) -> float:
    if level < warning:
        return math.log(level / usual) / math.log(warning / usual)
    if feature.alarm:
        return WARNING + math.log(level / warning) / math.log(feature.alarm / feature.warning)
    return WARNING_CEILING - (WARNING_CEILING - WARNING) * warning / level
