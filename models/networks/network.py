"""A trained network, run in NumPy: scale, encode, fuse, classify."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from bearingwatch.models.arrays import Floats


@dataclass(frozen=True, eq=False)
class Affine:
    """`weight` is [input, output] and `bias` is [output]."""

    weight: Floats
    bias: Floats

    def __call__(self, rows: Floats) -> Floats:
        result: Floats = rows @ self.weight
        result += self.bias
        return result


def sigmoid(values: Floats) -> Floats:
    """The logistic function, by way of tanh, which cannot overflow."""
    result: Floats = np.tanh(values * 0.5)
    result += 1
    result *= 0.5
    return result


def squared_distances(rows: Floats, others: Floats) -> Floats:
    """Squared Euclidean distances, [row, other]."""
    lengths = np.vecdot(rows, rows)[:, None] + np.vecdot(others, others)
    distances: Floats = np.maximum(lengths - 2 * (rows @ others.T), 0)
    return distances


@dataclass(frozen=True, eq=False)
class Classifier:
    """A linear map to class scores, from the rows or from their RBF kernel with `support`."""

    scores: Affine
    support: Floats | None = None

    def probabilities(self, rows: Floats) -> Floats:
        if self.support is not None:
            rows = np.exp(-squared_distances(rows, self.support))
        scores = self.scores(rows)
        scores -= scores.max(axis=1, keepdims=True)
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=1, keepdims=True)
        return scores


@dataclass(frozen=True, eq=False)
class Network:
    """Features, [row, feature], to class probabilities, [row, class]."""

    offset: Floats
    scale: Floats
    encoder: tuple[Affine, ...]
    fusion: Affine
    classifier: Classifier

    def layers(self, features: Floats) -> list[Floats]:
        """The scaled input, then the activations of each hidden layer."""
        activations: list[Floats] = [(features - self.offset) / self.scale]
        for layer in self.encoder:
            activations.append(sigmoid(layer(activations[-1])))
        return activations

    def encode(self, features: Floats) -> Floats:
        """The deep features: the activations of the last hidden layer."""
        return self.layers(features)[-1]

    def probabilities(self, features: Floats) -> Floats:
        return self.classifier.probabilities(self.fusion(self.encode(features)))

    def to_tensors(self) -> dict[str, Floats]:
        """Named arrays, ready for `safetensors.numpy.save`."""
        tensors = {"offset": self.offset, "scale": self.scale}
        maps = {f"encoder.{depth}": layer for depth, layer in enumerate(self.encoder)}
        for name, layer in {
            **maps,
            "fusion": self.fusion,
            "scores": self.classifier.scores,
        }.items():
            tensors |= {f"{name}.weight": layer.weight, f"{name}.bias": layer.bias}
        if self.classifier.support is not None:
            tensors["support"] = self.classifier.support
        return {name: np.ascontiguousarray(array) for name, array in tensors.items()}

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Floats]) -> Self:
        """The inverse of `to_tensors`. Tensors with other names are ignored."""

        def affine(name: str) -> Affine:
            return Affine(tensors[f"{name}.weight"], tensors[f"{name}.bias"])

        layers = sum(name.startswith("encoder.") for name in tensors) // 2
        return cls(
            tensors["offset"],
            tensors["scale"],
            tuple(affine(f"encoder.{depth}") for depth in range(layers)),
            affine("fusion"),
            Classifier(affine("scores"), tensors.get("support")),
        )
