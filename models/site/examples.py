"""Labelled recordings, as an operator hands them over."""

import math
import unicodedata
from dataclasses import dataclass

import numpy as np

from bearingwatch.models.arrays import Samples
from bearingwatch.models.errors import InputError
from bearingwatch.models.site.model import UNKNOWN

MAX_LABEL_LENGTH = 64
# Ten times the range of a shock accelerometer; its square still fits single precision.
MAX_ACCELERATION_G = 1e6


def label_key(label: str) -> str:
    """What two spellings of one label have in common.

    >>> label_key(" Inner Race") == label_key("INNER RACE ")
    True
    """
    return unicodedata.normalize("NFC", label.strip().casefold())


def normalise_label(label: str) -> str:
    """The label without surrounding spaces, in the case it was written in."""
    label = unicodedata.normalize("NFC", label.strip())
    if not 0 < len(label) <= MAX_LABEL_LENGTH:
        raise InputError("label", f"must have 1 to {MAX_LABEL_LENGTH} characters")
    if any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in label):
        raise InputError("label", "must be one line of text, without control characters")
    if label_key(label) == UNKNOWN:
        raise InputError("label", f"{UNKNOWN!r} is the verdict on what was never taught")
    return label


@dataclass(frozen=True, eq=False)
class Example:
    """An unbroken recording of one condition. `samples` are in g, [channel, sample]."""

    label: str
    samples: Samples
    sample_rate: float
    batch: str = ""
    """The id under which the example can be dropped or relabelled later."""

    def __post_init__(self) -> None:
        if self.samples.ndim != 2 or not self.samples.size:
            raise InputError("samples", f"have shape {self.samples.shape}, not [channel, sample]")
        lowest, highest = float(self.samples.min()), float(self.samples.max())
        if not -MAX_ACCELERATION_G <= lowest <= highest <= MAX_ACCELERATION_G:
            raise InputError("samples", f"must be finite and within {MAX_ACCELERATION_G:g} g")
        if not 0 < self.sample_rate < math.inf:
            raise InputError("sample_rate", f"is {self.sample_rate}, not a positive number")
        object.__setattr__(self, "label", normalise_label(self.label))
        object.__setattr__(self, "samples", self.samples.astype(np.float32, copy=False))
        object.__setattr__(self, "sample_rate", float(self.sample_rate))
