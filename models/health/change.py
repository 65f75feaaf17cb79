"""How far a bearing's levels have moved, on one scale: 0 is usual, 1 a warning, 2 an alarm."""

import math
from functools import cached_property
from operator import mul
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from bearingwatch.models.arrays import Floats
from bearingwatch.models.health import iso
from bearingwatch.models.health.indicators import Reading
from bearingwatch.models.health.records import IsoGroup, Limit

WARNING, ALARM = 1.0, 2.0
# Only below this does an alarm count towards closing, so a level near its limit cannot chatter.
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
    # Load moves a healthy level by up to a half; the customary limit is a doubling.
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
# By chance, the loudest blocks of plain noise add less than this share of its power.
STRAY_SHARE = 0.15
# A band with this many times the power of a knock is mostly its own.
STRAY_MARGIN = 2.5
# A feature that fewer of the baseline's captures could tell is not judged.
MIN_TOLD_SHARE = 0.25
# Keeps a velocity warning out of ISO zone A for every group.
VELOCITY_FLOOR_MM_S = 0.56
# Baseline captures this far above the median are outliers; the others show the swings of load.
OUTLIER_RATIO = 2.5
# A warning lies a quarter above the ninth decile of those.
SWING_QUANTILE, SWING_MARGIN = 0.9, 1.25
# Three times the ninth decile's distance is about four standard deviations; gain drifts by 5%.
SCATTER_DECILES, MIN_SCATTER_RATIO = 3.0, 1.05
# A feature with no alarm limit stops here, however large it grows.
WARNING_CEILING = 1.6
# An ISO alarm counts towards closing a tenth below the B/C limit.
ISO_DEADBAND = 0.9

_NEVER = [math.inf] * len(FEATURES)


class Norm(Struct, array_like=True, frozen=True, dict=True):
    """A channel's usual level and warning limit for each feature. Zero: it is not judged."""

    usual: list[float]
    warning: list[float]
    scatter: list[float]
    """The severity that the baseline's own captures stay under."""

    @classmethod
    def fit(cls, samples: Floats) -> "Norm":
        """From the `levels` of the learning period, [capture, feature]."""
        floors = [0.0] * VELOCITY + [VELOCITY_FLOOR_MM_S]
        band_floor = BAND_FLOOR_SHARE * float(np.median(samples[:, STEADY_RMS]))
        floors += [band_floor] * (len(FEATURES) - FIRST_BAND)
        usual, warning, scatter = zip(*map(_fit, FEATURES, samples.T, floors), strict=True)
        return cls(list(usual), list(warning), list(scatter))

    def carried_over(self, gains: list[float]) -> "Norm":
        """For another speed. Lines move between bands, so only the overall levels are judged."""
        unjudged = [0.0] * (len(FEATURES) - VELOCITY)
        usual = list(map(mul, gains, self.usual[:VELOCITY]))
        warning = list(map(mul, gains, self.warning[:VELOCITY]))
        return Norm(usual + unjudged, warning + unjudged, [CALM] * len(FEATURES))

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
    """A reading's value of each feature, zero where it cannot be told."""
    bands, velocity = reading.bands, (whole_velocity_band and reading.velocity_mm_s) or 0.0
    stray = reading.knock_power + reading.drift**2
    if stray > STRAY_SHARE * reading.steady_rms**2:
        # It could lie in any band, so only bands that far outweigh it are believed.
        bands = [math.sqrt(b * b - stray) if b * b > STRAY_MARGIN * stray else 0.0 for b in bands]
        velocity *= reading.knock_power < reading.steady_rms**2
    absent = [0.0] * (len(FEATURES) - FIRST_BAND - len(bands))
    return [reading.steady_rms, reading.steady_peak, reading.rms, velocity, *bands, *absent]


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
        # A failure can begin as a few blows, which count once the steady level has followed them.
        followed = max(now[STEADY_RMS :: len(FEATURES)]) >= WARNING
        if self.knocks < KNOCKS_IN_A_ROW and not followed:
            lasting[plain] = [0.0] * len(lasting[plain])
        severity = max(lasting)
        channel, feature = divmod(lasting.index(severity), len(FEATURES))
        values, norm = channels[channel], norms[channel]
        if not (severity and values and norm):
            return Change()
        return Change(severity, channel, feature, values[feature] / norm.usual[feature])

    @property
    def over_limit(self) -> bool:
        """The last capture, by itself."""
        return max(self.severities[-1]) >= WARNING

    def stirred(self, norms: list[Norm | None]) -> bool:
        """Whether a level has lain outside its baseline's scatter in the last two captures."""
        edges = [edge for norm in norms for edge in (norm.scatter if norm else _NEVER)]
        return any(
            min(recent) > edge for edge, *recent in zip(edges, *self.severities, strict=True)
        )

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


def _fit(feature: Feature, values: Floats, floor: float) -> tuple[float, float, float]:
    told = values[values > 0]
    if len(told) < MIN_TOLD_SHARE * len(values):
        return 0.0, 0.0, WARNING
    median = float(np.median(told))
    swing = float(np.quantile(told[told <= OUTLIER_RATIO * median], SWING_QUANTILE))
    usual = max(median, floor)
    warning = max(feature.warning * usual, SWING_MARGIN * swing)
    edge = max(median + SCATTER_DECILES * (swing - median), MIN_SCATTER_RATIO * usual)
    return usual, warning, _severity(edge, usual, warning, feature)


def _alarm_limit(warning: float, feature: Feature) -> float | None:
    return feature.alarm and warning * feature.alarm / feature.warning


def _severity(level: float, usual: float, warning: float, feature: Feature) -> float:
    if level < warning:
        return math.log(level / usual) / math.log(warning / usual)
    if feature.alarm:
        return WARNING + math.log(level / warning) / math.log(feature.alarm / feature.warning)
    return WARNING_CEILING - (WARNING_CEILING - WARNING) * warning / level
