"""What to build and how long to train it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class NetworkSpec:
    """The defaults make a small DBN+LPP+Softmax for a few dozen informative features."""

    hidden: tuple[int, ...] = (64, 48)
    """Sigmoid units in each layer of the encoder."""
    scaling: Literal["standard", "range"] = "standard"
    """Unit variance feeds Gaussian visible units; the range 0 to 1 feeds binary ones."""
    pretraining: Literal["rbm", "autoencoder", "none"] = "rbm"
    pretrain_epochs: int = 5
    pretrain_rate: float = 0.01
    momentum: float = 0.85
    corruption: float = 0.2
    """The share of an autoencoder's inputs that is masked. With 0 it is a plain autoencoder."""
    batch_size: int = 128
    tune_steps: int = 600
    """Back-propagation steps of a first fit. Steps, not epochs, so more data costs no more."""
    update_steps: int = 250
    """Back-propagation steps when starting from an earlier network."""
    tune_rate: float = 0.01
    update_rate: float = 0.01
    weight_decay: float = 0.01
    input_noise: float = 0.0
    """Deviation of the noise added to the scaled inputs at each step of fine-tuning."""
    fused: int | None = 16
    """Dimensions that LPP keeps, or None for no fusion."""
    neighbours: int = 12
    graph_rows: int = 3000
    """LPP samples this many rows at most: its neighbour search is quadratic."""
    classifier: Literal["softmax", "svm"] = "softmax"
    penalty: float = 10.0
    """The classifier's C: the cost of an error on a row of average weight."""
