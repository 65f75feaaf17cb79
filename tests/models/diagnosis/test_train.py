import numpy as np

from bearingwatch.models.diagnosis.classifier import shipped_network
from bearingwatch.models.diagnosis.train import simulate


def test_examples_are_seeded():
    assert np.array_equal(simulate(5, 3)[0], simulate(5, 3)[0])


def test_the_shipped_weights_suit_todays_simulator_and_features():
    features, labels = simulate(seed=1, machines=60)
    odds = shipped_network().probabilities(features)
    right = (odds.argmax(axis=1) == labels).mean()
    assert right > 0.85
    assert abs(odds.max(axis=1).mean() - right) < 0.06
