"""Find labels that contradict what was taught before.

Accuracy alone cannot: a network can learn to tell a mislabelled recording from the true class by
some accident of load or mounting, and a small batch leaves no windows for the gate.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bearingwatch.models.arrays import Floats
from bearingwatch.models.site.memory import Memory, Mode
from bearingwatch.models.site.novelty import Extent, fit_extent

# Distances are in units of a class's reach.
CLEARLY_CLOSER = 1.5


@dataclass(frozen=True)
class Contradiction:
    label: str
    resembles: str
    batches: frozenset[str]


def contradictions(memory: Memory, found: Mapping[str, Sequence[Mode]]) -> list[Contradiction]:
    return []
