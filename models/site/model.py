"""A trained site model as the service runs it, in NumPy alone."""

from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from bearingwatch.models.arrays import Floats, Ints, Windows
from bearingwatch.models.errors import InputError
from bearingwatch.models.networks.network import Network
from bearingwatch.models.site import container
from bearingwatch.models.site.novelty import Extent
from bearingwatch.models.site.recipes import find_recipe
from bearingwatch.models.site.signature import signatures
from bearingwatch.models.windowing import SAME_RATE_TOLERANCE

UNKNOWN = "unknown"
# Larger batches are judged in parts, so that the working memory stays small and in cache.
_CHUNK_WINDOWS = 128


def is_slower(sample_rate: float, model_rate: float) -> bool:
    return sample_rate / model_rate < 1 - SAME_RATE_TOLERANCE


@dataclass(frozen=True, eq=False)
class Judgement:
    """One entry a window."""

    nearest: Ints
    """The index of the class it would be, if it had to be one."""
    known: NDArray[np.bool_]
    """False where the window is unlike what that class was taught: its verdict is `unknown`."""
    confidence: Floats
    """The classifier's probability of the nearest class."""


class _Header(msgspec.Struct):
    classes: tuple[str, ...]
    recipe: str
    sample_rate: float
    window: int
    channels: int


@dataclass(frozen=True, eq=False)
class SiteModel:
    classes: tuple[str, ...]
    recipe: str
    sample_rate: float
    window: int
    channels: int
    network: Network
    extent: Extent

    def abstains(self, channels: int, sample_rate: float) -> str | None:
        """Why the model cannot judge such a sensor, or None if it can."""
        if channels != self.channels:
            return f"the model was taught on {self.channels} channel(s), not {channels}"
        if is_slower(sample_rate, self.sample_rate):
            return (
                f"the model was taught at {self.sample_rate:g} Hz, "
                f"and {sample_rate:g} Hz has less bandwidth"
            )
        return None

    def judge(self, windows: Windows, signed: Floats | None = None) -> Judgement:
        """Judge windows in g, at the sensor's rate, as long as `window_length` says.

        `signed` is their signatures, from a caller that takes those for several models at once.
        """
        if windows.ndim != 3 or windows.shape[1] != self.channels or windows.shape[2] < self.window:
            needed = f"[window, {self.channels}, {self.window} or more]"
            raise InputError("windows", f"have shape {windows.shape}, not {needed}")
        recipe, count = find_recipe(self.recipe), len(windows)
        nearest, known = np.empty(count, np.intp), np.empty(count, np.bool_)
        confidence = np.empty(count, np.float32)
        for start in range(0, count, _CHUNK_WINDOWS):
            part = slice(start, start + _CHUNK_WINDOWS)
            signature = signatures(windows[part], self.window) if signed is None else signed[part]
            features = recipe.features(windows[part], self.window, signature)
            probabilities = self.network.probabilities(features)
            nearest[part] = probabilities.argmax(axis=1)
            confidence[part] = probabilities.max(axis=1)
            known[part] = self.extent.contains(signature, nearest[part])
        return Judgement(nearest, known, confidence)

    def verdicts(self, windows: Windows) -> list[str]:
        """Each window's class as it is served: a label, or `unknown`."""
        judgement = self.judge(windows)
        pairs = zip(judgement.nearest, judgement.known, strict=True)
        return [self.classes[index] if known else UNKNOWN for index, known in pairs]

    def to_bytes(self) -> bytes:
        header = _Header(self.classes, self.recipe, self.sample_rate, self.window, self.channels)
        return container.pack("model", header, self.network.to_tensors() | self.extent.to_tensors())

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        header, tensors = container.unpack("model", data, _Header)
        find_recipe(header.recipe)
        return cls(
            **msgspec.structs.asdict(header),
            network=Network.from_tensors(tensors),
            extent=Extent.from_tensors(tensors),
        )
