"""A weighted support vector machine with an RBF kernel, each class against the rest."""

import numpy as np
from sklearn.svm import SVC

from bearingwatch.models.arrays import Floats, Ints
from bearingwatch.models.networks.network import Affine, Classifier

# Margins become probabilities by a softmax; at this gain a row on the margin gets about 98%.
MARGIN_GAIN = 3.0


def fit_svm(rows: Floats, labels: Ints, weights: Floats, penalty: float) -> Classifier:
    """Needs two classes or more, numbered from 0. The kernel's width is 1: scale `rows` to suit."""
    classes = int(labels.max()) + 1
    dual, bias = np.zeros((len(rows), classes), np.float32), np.zeros(classes, np.float32)
    for label in range(classes):
        machine = SVC(C=penalty, gamma=1.0).fit(rows, labels == label, sample_weight=weights)
        dual[machine.support_, label] = machine.dual_coef_[0]
        bias[label] = machine.intercept_[0]
    used = dual.any(axis=1)
    return Classifier(Affine(MARGIN_GAIN * dual[used], MARGIN_GAIN * bias), rows[used])
