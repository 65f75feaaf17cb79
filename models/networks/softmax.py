"""Weighted softmax regression."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from bearingwatch.models.arrays import Floats, Ints
from bearingwatch.models.networks.network import Affine, Classifier


def fit_softmax(rows: Floats, labels: Ints, weights: Floats, penalty: float) -> Classifier:
    """Needs two classes or more, numbered from 0."""
    fitted = LogisticRegression(C=penalty, tol=1e-3, max_iter=2000)
    fitted.fit(rows.astype(np.float64), labels, sample_weight=weights)
    weight, bias = fitted.coef_.T, fitted.intercept_
    if len(bias) == 1:
        weight, bias = weight * [-0.5, 0.5], bias * [-0.5, 0.5]
    return Classifier(Affine(np.ascontiguousarray(weight, np.float32), bias.astype(np.float32)))
