"""Find labels that contradict what was taught before.

Accuracy alone cannot: a network learns to tell a mislabelled recording from its true class by some
accident of load or mounting, and a small batch leaves no windows for the gate.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bearingwatch.models.site.icddl import similarity, thresholds
from bearingwatch.models.site.memory import Memory, Mode
from bearingwatch.models.site.novelty import Extent, fit_extent

# At a new speed, a class may lie as near to another as to its own modes. Only a group this many
# times closer to another class is taken for a mistake.
CLEARLY_CLOSER = 1.5
# A smaller lead, as a share of a class's reach, is within the sampling error of a few windows.
MIN_LEAD = 0.2
# Similarity averages over all features and can overlook a few rhythm bands. To be the same as a
# class, a group must also lie within this share of its reach.
SAME = 0.5
# Classes may overlap at their edges; a wrong label shows in the bulk of what it was given to.
SUSPECT_SHARE = 0.5


@dataclass(frozen=True)
class Contradiction:
    batch: str
    label: str
    resembles: str

    def __str__(self) -> str:
        return f"what is labelled {self.label!r} looks like what was taught as {self.resembles!r}"


def contradictions(memory: Memory, found: Mapping[str, Sequence[Mode]]) -> list[Contradiction]:
    """The batches among the modes `found` that mostly belong to another class of the memory."""
    if not memory.modes or not found:
        return []
    classes = [memory.modes_of(label) for label in memory.classes]
    seen = [[(mode.mean, mode.kept.training.signatures) for mode in own] for own in classes]
    extent = fit_extent(seen, memory.window)
    beta = thresholds(memory.modes).beta
    suspects = []
    for label, modes in found.items():
        rivals: dict[str, Counter[str | None]] = {}
        for mode in modes:
            rival = _rival(mode, memory, extent, beta)
            for batch in mode.kept.batches.tolist():
                rivals.setdefault(batch, Counter())[rival] += 1
        for batch, votes in rivals.items():
            against = [rival for rival, _ in votes.most_common() if rival is not None]
            if 1 - votes[None] / votes.total() >= SUSPECT_SHARE:
                suspects.append(Contradiction(batch, label, against[0]))
    return suspects


def _rival(mode: Mode, memory: Memory, extent: Extent, beta: float) -> str | None:
    """The other class to which a mode plainly belongs, if there is one."""
    labels = memory.classes
    rows, every = np.tile(mode.mean, (len(labels), 1)), np.arange(len(labels))
    by_shape, by_rhythm = extent.distances(rows, every)
    distances = np.maximum(by_shape, by_rhythm)
    alike = {c: max(similarity(mode, old) for old in memory.modes_of(c)) for c in labels}
    same = [c for c, far in zip(labels, distances, strict=True) if alike[c] > beta and far < SAME]
    if same:
        return None if mode.label in same else max(same, key=alike.__getitem__)
    if mode.label not in labels or max(labels, key=alike.__getitem__) == mode.label:
        return None
    index, as_loud = labels.index(mode.label), extent.as_loud(rows, every)
    # A new speed changes every class's rhythm, and then only the shape can speak.
    for measure in [distances, by_shape] if by_rhythm[index] > SAME else [distances]:
        others = np.where(as_loud & (measure <= 1), measure, np.inf)
        if measure[index] > max(CLEARLY_CLOSER * others.min(), others.min() + MIN_LEAD):
            return labels[others.argmin()]
    return None
