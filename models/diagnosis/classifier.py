"""The shipped DBN+LPP+Softmax network."""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from bearingwatch.models.diagnosis.features import Reading
from bearingwatch.models.networks.network import Network

# The network weighs one fault's comb at a time, so all four share what it learns. It answers
# that the bearing is sound, that it has this fault, or that something else is wrong.
SOUND, THIS_FAULT, OTHER_FAULT = range(3)
WEIGHTS = Path(__file__).with_name("general.safetensors")


@cache
def shipped_network() -> Network:
    return Network.from_tensors(load_file(WEIGHTS))


def fault_odds(reading: Reading, network: Network | None = None) -> dict[str, float]:
    """The probability of each fault, of `normal`, and of `unknown`: impacts that fit no fault."""
    answers = (network or shipped_network()).probabilities(reading.features)
    faults = [comb.fault for comb in reading.combs]
    odds = np.append(answers[:, THIS_FAULT], answers[:, SOUND].mean())
    odds /= max(odds.sum(), 1)
    return dict(
        zip([*faults, "normal", "unknown"], [*odds.tolist(), 1 - float(odds.sum())], strict=True)
    )
