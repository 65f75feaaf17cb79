"""What the classifier sees: numbers that are free of scale, sample rate and speed."""

from dataclasses import dataclass

import numpy as np

from bearingwatch.models.arrays import Floats
from bearingwatch.models.diagnosis.combs import (
    HARMONICS,
    Comb,
    find_combs,
    near_mains,
    near_shaft,
    nearness,
)
from bearingwatch.models.diagnosis.envelope import (
    FIRST_BAND,
    PLAIN,
    SUMMED,
    EnvelopeSpectra,
    view_bands_hz,
)
from bearingwatch.models.diagnosis.heights import MAX_LOOKS, Heights
from bearingwatch.models.diagnosis.speed import Speed, refine_speed
from bearingwatch.models.geometry import Orders

# A tumbling ball's line is a hump about this share of its frequency wide on each side.
HUMP_SHARE = 0.015
# Modulation shallower than this is never seen, so smaller values say nothing more.
MIN_DEPTH = 0.003
_SIDES = np.array([-1, 1, -2, 2])


@dataclass(frozen=True)
class Reading:
    """Everything that was read from the spectra on the way to `features`."""

    heights: Heights
    speed: Speed
    combs: list[Comb]
    features: Floats


def read_spectra(spectra: EnvelopeSpectra, orders: Orders) -> Reading:
    heights = Heights(spectra)
    speed = refine_speed(heights)
    combs = find_combs(heights, speed, orders)
    tops = [high / spectra.shaft_hz for _, high in view_bands_hz(spectra, orders)]
    shaft = heights.score[heights.bins(np.arange(1, 7) * speed.scale), :, PLAIN:].max(axis=(1, 2))
    parts = [
        np.log([spectra.revolutions, min(spectra.looks, MAX_LOOKS), 1 + speed.margin]),
        [shaft[0], shaft[1], shaft[2:].mean()],
    ]
    for comb in combs:
        parts += [
            _line_features(heights, speed, comb, combs, orders),
            _spread_features(heights, comb),
            [np.log(min(tops[comb.view], 300)), comb.view == PLAIN],
        ]
    return Reading(heights, speed, combs, np.concatenate(parts).astype(np.float32))


def _line_features(
    heights: Heights, speed: Speed, comb: Comb, combs: list[Comb], orders: Orders
) -> Floats:
    """The comb's lines in its best view, and what else could explain each."""
    score = heights.score[:, comb.channel, comb.view]
    places = HARMONICS * comb.order
    harmonics = score[heights.bins(places)]
    on_shaft, on_mains = near_shaft(heights, places, speed.scale), near_mains(heights, places)
    own = harmonics * (1 - np.maximum(on_shaft, on_mains))
    for rival in combs:
        if rival.score > comb.score and rival.fault != "cage":
            own *= 1 - nearness(heights, places, rival.lines())
    spacings = np.array([comb.shaft_order, comb.shaft_order * orders.ftf])
    sides = score[heights.bins(places[:2, None] + spacings[:, None, None] * _SIDES)]
    return np.concatenate(
        [
            harmonics,
            own[:3],
            sides[:, :, :2].mean(axis=2).ravel(),
            sides[:, 0, :2].min(axis=1),
            sides[:, :, 2:].mean(axis=(1, 2)),
            [on_shaft[0], on_shaft[1], on_mains[0]],
            [score[heights.bins(comb.order * np.array([0.5, 1.5]))].mean()],
            [comb.score, comb.speed_cost, 100 * abs(np.log(comb.order / comb.expected_order))],
        ]
    )


def _spread_features(heights: Heights, comb: Comb) -> Floats:
    """How deep and wide the line is, and how many bands agree: impacts ring in many."""
    power = heights.spectra.power[comb.channel, comb.view]
    at = heights.bins(HARMONICS[:2] * comb.order)
    depth = np.sqrt(np.maximum(power[at] - heights.floor[at, comb.channel, comb.view], 0))
    reach = max(round(HUMP_SHARE * at[0]), 1)
    around = heights.score[max(at[0] - reach, 0) : at[0] + reach + 1, comb.channel, comb.view]
    strengths = comb.strengths[comb.channel]
    bands = np.sort(strengths[FIRST_BAND - PLAIN :])
    return np.concatenate(
        [
            np.log(depth + MIN_DEPTH),
            [np.sort(around)[len(around) // 2], strengths[0], strengths[SUMMED - PLAIN]],
            bands[-3:],
        ]
    )
