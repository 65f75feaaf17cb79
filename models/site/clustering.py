"""Group windows that sound alike: a batch into modes, unknown windows into candidates."""

import numpy as np

from bearingwatch.models.arrays import Floats, Ints, Windows
from bearingwatch.models.errors import InputError
from bearingwatch.models.site.signature import signatures

# Distances are the RMS difference of two signatures, in natural logs of power.
# A group may be this many times wider than the gap from a window to its nearest neighbour.
WIDTH_IN_GAPS = 2.2
# Windows within 2.5 dB a band are alike however steady the machine; beyond 9 dB they never are.
MIN_WIDTH = 0.6
MAX_WIDTH = 2.0
# Linkage is quadratic in time and memory.
MAX_WINDOWS = 2000


def cluster(rows: Floats) -> list[Ints]:
    """Indices of the signatures in each group, the largest group first."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import pdist, squareform

    if len(rows) < 2:
        return [np.arange(1)] * len(rows)
    distances = pdist(rows) / np.sqrt(rows.shape[1])
    square = squareform(distances)
    np.fill_diagonal(square, np.inf)
    width = np.clip(WIDTH_IN_GAPS * np.median(square.min(axis=1)), MIN_WIDTH, MAX_WIDTH)
    groups = fcluster(linkage(distances, "average"), width, "distance")
    return sorted((np.flatnonzero(groups == g) for g in np.unique(groups)), key=len, reverse=True)


def group_unknown(windows: Windows) -> list[Ints]:
    """Candidates for an operator to name: indices of windows of one rate, largest group first."""
    if len(windows) > MAX_WINDOWS:
        raise InputError("windows", f"number {len(windows)}; at most {MAX_WINDOWS} can be grouped")
    return cluster(signatures(windows, windows.shape[-1]))
