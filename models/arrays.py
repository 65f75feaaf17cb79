"""Names for the arrays that pass between the models."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating]
Ints: TypeAlias = NDArray[np.integer]

Samples: TypeAlias = NDArray[np.float32]
"""Acceleration, [channel, sample]."""

Windows: TypeAlias = NDArray[np.float32]
"""Acceleration, [window, channel, sample]."""

Lines: TypeAlias = NDArray[np.complexfloating]
"""A complex spectrum, with its lines on the last axis."""

Parts: TypeAlias = dict[str, bytes]
"""Saved state in named parts, so that a store rewrites only those that changed."""
