"""The methods that the papers compare themselves with. Each returns a function that predicts."""

import numpy as np
import torch
from scipy import stats
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from bearingwatch.models.networks import deep
from bearingwatch.models.networks.spec import NetworkSpec
from bearingwatch.models.networks.training import fit_network


def ten_features(rows):
    """The usual ten in the time domain. The paper leaves its own to a reference."""
    size = np.abs(rows)
    peak, mean, root = size.max(axis=1), size.mean(axis=1), np.sqrt(size).mean(axis=1) ** 2
    rms = np.sqrt((rows**2).mean(axis=1))
    moments = stats.skew(rows, axis=1), stats.kurtosis(rows, axis=1)
    factors = peak / rms, rms / mean, peak / mean, peak / root
    return np.column_stack([peak, mean, root, rms, *moments, *factors])


def morlet(values):
    return torch.cos(1.75 * values) * torch.exp(-(values**2) / 2)


def shallow(units, steps, activation=torch.sigmoid):
    """A back-propagation network with one hidden layer; with `morlet`, a wavelet network."""
    spec = NetworkSpec(hidden=(units,), pretraining="none", tune_steps=steps, batch_size=64)

    def train(features, labels, seed):
        scaler, random = StandardScaler().fit(features), torch.Generator().manual_seed(seed)

        def scaled(rows):
            return torch.tensor(scaler.transform(rows), dtype=torch.float32)

        rows, targets = scaled(features), torch.tensor(labels)
        layers = deep.pretrain(rows, spec, random)
        layers.append(deep.blank_head(layers, targets))
        weights = torch.ones(len(rows))
        *layers, (weight, bias) = deep.fine_tune(
            layers, rows, targets, weights, spec, random, activation
        )

        def predict(rows):
            return (
                (deep.forward(layers, scaled(rows), activation) @ weight + bias).argmax(1).numpy()
            )

        return predict

    return train


def svm(features, labels, _seed):
    """RBF kernel. Its two settings are cross-validated again: the papers' suit their own data."""
    grid = {"C": [1, 20], "gamma": np.array([0.3, 1, 3]) / features.shape[1]}
    return make_pipeline(StandardScaler(), GridSearchCV(SVC(), grid)).fit(features, labels).predict


def network(spec):
    def train(features, labels, seed):
        fitted = fit_network(features, labels, None, spec, seed)
        return lambda rows: fitted.probabilities(rows).argmax(axis=1)

    return train
