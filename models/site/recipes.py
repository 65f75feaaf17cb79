"""A recipe chooses a front end, an encoder, a fusion and a classifier from the shared parts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bearingwatch.models.arrays import Floats, Windows
from bearingwatch.models.errors import InputError
from bearingwatch.models.networks.spec import NetworkSpec
from bearingwatch.models.site.signature import SILENCE, USABLE_SHARE_OF_RATE, contrasts
from bearingwatch.models.windowing import DEFAULT_WINDOW, resample

# The ICDDL paper names neither; db4 is the usual choice, and five levels give 32 bands.
WAVELET = "db4"
PACKET_LEVELS = 5
# A recipe states its effort for this many classes. It stops growing there, to bound a fit's time.
FULL_EFFORT_CLASSES = 10


def raw_points(windows: Windows, window: int) -> Floats:
    """The samples themselves, less their mean, one channel after another."""
    windows = resample(windows, window)
    centred: Floats = windows - windows.mean(axis=-1, keepdims=True)
    return centred.reshape(len(windows), windows.shape[1] * window)


def packet_energies(windows: Windows, window: int) -> Floats:
    """The log energy of each wavelet packet below the anti-alias filter, lowest band first."""
    import pywt

    packets = raw_points(windows, window).reshape(*windows.shape[:2], 1, window)
    for _ in range(PACKET_LEVELS):
        packets = np.concatenate(pywt.dwt(packets, WAVELET, "periodization"), axis=2)
    # Packets lie in bit-reversed Gray code order, as each high-pass step mirrors its band.
    usable = range(round(2**PACKET_LEVELS * 2 * USABLE_SHARE_OF_RATE))
    order = [int(f"{band ^ band >> 1:0{PACKET_LEVELS}b}"[::-1], 2) for band in usable]
    energies: Floats = np.log(np.vecdot(packets, packets)[..., order] / window + SILENCE)
    return energies.reshape(len(windows), windows.shape[1] * len(order))


@dataclass(frozen=True)
class Recipe:
    window: int
    front_end: Callable[[Windows, int], Floats] | None
    """Windows at any rate, and their length at the model's rate, to [window, feature].
    None reads the signature, which every recipe needs anyway."""
    network: NetworkSpec
    augmented_rows: int = 0
    """How many copies with added noise or drift join the windows in training. They exist
    only as signatures, so they suit no other front end."""
    update_rows: int = 0
    """The same in an update, which starts from what the earlier copies taught."""
    weighted: bool = True
    """Whether training follows the modes' weights."""

    def features(self, windows: Windows, window: int, signature: Floats) -> Floats:
        return self.front_end(windows, window) if self.front_end else contrasts(signature)

    def for_classes(self, classes: int) -> Self:
        """Augmented rows, and the steps that it takes to learn them, grow with the classes."""
        if not self.augmented_rows:
            return self
        share = min(classes / FULL_EFFORT_CLASSES, 1)
        network = replace(self.network, tune_steps=round(share * self.network.tune_steps))
        return replace(self, network=network, augmented_rows=round(share * self.augmented_rows))


RECIPES = {
    "default": Recipe(
        DEFAULT_WINDOW,
        None,
        NetworkSpec(hidden=(64, 48), pretrain_epochs=3, tune_steps=3000, update_steps=150,
                    update_rate=0.004, weight_decay=0.1, fused=24, graph_rows=1000),
        augmented_rows=30_000,
        update_rows=3000,
    ),
    "ffdbn": Recipe(
        512,
        raw_points,
        NetworkSpec(hidden=(100, 100, 100), pretrain_epochs=120, pretrain_rate=0.05, momentum=0.85,
                    batch_size=100, tune_rate=0.003, update_rate=0.001, fused=7, neighbours=12),
    ),
    "icddl": Recipe(
        DEFAULT_WINDOW,
        packet_energies,
        NetworkSpec(hidden=(80, 60, 60, 60), scaling="range", pretraining="autoencoder",
                    pretrain_epochs=100, pretrain_rate=0.1, corruption=0.2, batch_size=32,
                    tune_steps=1000, update_steps=300, update_rate=0.002, fused=None,
                    classifier="svm"),
    ),
}  # fmt: skip


def find_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise InputError("recipe", f"{name[:40]!r} is not one of {', '.join(RECIPES)}")
    return RECIPES[name]
