"""The shipped DBN+LPP+Softmax network."""

from functools import cache
from pathlib import Path

from safetensors.numpy import load_file

from bearingwatch.models.arrays import Floats
from bearingwatch.models.networks.network import Network

CLASSES = ("normal", "inner_race", "outer_race", "ball", "cage")
WEIGHTS = Path(__file__).with_name("general.safetensors")


@cache
def shipped_network() -> Network:
    return Network.from_tensors(load_file(WEIGHTS))


def class_probabilities(features: Floats) -> dict[str, float]:
    row = shipped_network().probabilities(features[None])[0]
    return dict(zip(CLASSES, row.tolist(), strict=True))
