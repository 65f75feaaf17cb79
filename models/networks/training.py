"""Fit a whole network. Importing this module is what loads torch and scikit-learn."""

from dataclasses import replace

import numpy as np
import torch

from bearingwatch.models.arrays import Floats, Ints
from bearingwatch.models.errors import InputError
from bearingwatch.models.networks import deep
from bearingwatch.models.networks.lpp import fit_lpp
from bearingwatch.models.networks.network import Affine, Classifier, Network
from bearingwatch.models.networks.softmax import fit_softmax
from bearingwatch.models.networks.spec import NetworkSpec
from bearingwatch.models.networks.svm import fit_svm

# Pre-training only chooses where fine-tuning starts; more rows than this move that very little.
MAX_PRETRAINING_ROWS = 4096
# A feature that hardly varies in training must not be amplified without limit in service.
MIN_RELATIVE_SCALE = 0.01


def fit_network(
    features: Floats,
    labels: Ints,
    weights: Floats | None,
    spec: NetworkSpec,
    seed: int,
    start: Network | None = None,
) -> Network:
    """Pre-train and fine-tune an encoder, then fit the fusion and the classifier on its output.

    `features` is [row, feature]; `labels` number the classes from 0, leaving none out; `weights`
    are positive, or None for equal ones. With `start`, its encoder takes the place of
    pre-training, and the classes may differ from the ones it knew.

    >>> rows = np.random.default_rng(0).normal(size=(60, 4)) + np.repeat([0, 9], 30)[:, None]
    >>> network = fit_network(rows, np.repeat([0, 1], 30), None, NetworkSpec(tune_steps=50), 0)
    >>> network.probabilities(rows[[0, -1]]).argmax(axis=1).tolist()
    [0, 1]
    """
    weights = np.ones(len(labels)) if weights is None else weights
    _check(features, labels, weights)
    features, weights = features.astype(np.float32), weights / weights.mean()
    offset, scale = _scaling(features, spec)
    rows = torch.from_numpy((features - offset) / scale)
    layers = _train_encoder(rows, labels, weights, spec, seed, start)
    encoded = deep.forward(layers, rows).numpy()
    fusion = _fit_fusion(encoded, weights, spec)
    classifier = _fit_classifier(fusion(encoded), labels, weights, spec)
    encoder = tuple(Affine(weight.numpy(), bias.numpy()) for weight, bias in layers)
    return Network(offset, scale, encoder, fusion, classifier)


def _check(features: Floats, labels: Ints, weights: Floats) -> None:
    if features.ndim != 2 or not features.size or not np.isfinite(features).all():
        raise InputError("features", "must be a finite [row, feature] array with at least one row")
    if labels.shape != (len(features),) or labels.min() < 0 or not np.bincount(labels).all():
        raise InputError("labels", "must give each row a class, numbered from 0 with none left out")
    if weights.shape != labels.shape or not (weights > 0).all():
        raise InputError("weights", "must give each row a positive weight")


def _scaling(features: Floats, spec: NetworkSpec) -> tuple[Floats, Floats]:
    if spec.scaling == "range":
        offset, scale = features.min(axis=0), np.ptp(features, axis=0)
    else:
        offset, scale = features.mean(axis=0), features.std(axis=0)
    return offset, np.maximum(scale, MIN_RELATIVE_SCALE * scale.mean() or 1)


def _train_encoder(
    rows: torch.Tensor,
    labels: Ints,
    weights: Floats,
    spec: NetworkSpec,
    seed: int,
    start: Network | None,
) -> list[deep.Layer]:
    random = torch.Generator().manual_seed(seed)
    if start is None:
        sample = rows[torch.randperm(len(rows), generator=random)[:MAX_PRETRAINING_ROWS]]
        layers = deep.pretrain(sample, spec, random)
    else:
        layers = [(torch.tensor(old.weight), torch.tensor(old.bias)) for old in start.encoder]
        spec = replace(spec, tune_steps=spec.update_steps, tune_rate=spec.update_rate)
    if not (labels.any() and spec.tune_steps):
        return layers
    targets = torch.tensor(labels, dtype=torch.int64)
    head = deep.fitted_head(layers, rows, targets) if start else deep.blank_head(layers, targets)
    return deep.fine_tune([*layers, head], rows, targets, torch.tensor(weights), spec, random)[:-1]


def _fit_fusion(encoded: Floats, weights: Floats, spec: NetworkSpec) -> Affine:
    """LPP or the identity; for an SVM, scaled to the total variance of 1 that its kernel suits."""
    if spec.fused is None:
        fusion = Affine(np.eye(encoded.shape[1], dtype=np.float32), -encoded.mean(axis=0))
    else:
        chosen = np.arange(len(encoded))
        if len(chosen) > spec.graph_rows:
            chosen = np.random.default_rng(0).choice(len(chosen), spec.graph_rows, replace=False)
        fusion = fit_lpp(encoded[chosen], weights[chosen], spec.fused, spec.neighbours)
    if spec.classifier == "softmax":
        return fusion
    spread = float(fusion(encoded).var(axis=0).sum()) ** 0.5 or 1.0
    return Affine(fusion.weight / spread, fusion.bias / spread)


def _fit_classifier(fused: Floats, labels: Ints, weights: Floats, spec: NetworkSpec) -> Classifier:
    if not labels.any():
        only = Affine(np.zeros((fused.shape[1], 1), np.float32), np.zeros(1, np.float32))
        return Classifier(only)
    fit = fit_softmax if spec.classifier == "softmax" else fit_svm
    return fit(fused, labels, weights, spec.penalty)
