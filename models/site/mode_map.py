"""The modes on a plane, for a dashboard."""

import msgspec
import numpy as np

from bearingwatch.models.networks.lpp import fit_lpp
from bearingwatch.models.site.memory import Memory

# A graph of each window's few nearest falls into one piece a class, which LPP cannot arrange.
# Reaching this share of all windows ties similar classes together.
NEIGHBOUR_SHARE = 0.25


class ModePoint(msgspec.Struct, frozen=True):
    label: str
    x: float
    y: float
    spread: float
    """The RMS distance of the mode's kept windows from the point."""
    weight: float
    count: int


def mode_map(memory: Memory) -> list[ModePoint]:
    """The two-dimensional LPP of the kept windows' signatures: one point for each mode."""
    if not memory.modes:
        return []
    rows = np.concatenate([mode.kept.signatures for mode in memory.modes])
    project = fit_lpp(rows, np.ones(len(rows)), 2, max(1, int(NEIGHBOUR_SHARE * len(rows))))
    points = []
    for mode in memory.modes:
        places = project(mode.kept.signatures)
        x, y = places.mean(axis=0).tolist()
        spread = float(np.sqrt(places.var(axis=0).sum()))
        points.append(ModePoint(mode.label, x, y, spread, mode.weight, mode.count))
    return points
