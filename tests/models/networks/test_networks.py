from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.numpy import load, save
from sklearn.svm import SVC

from bearingwatch.models.errors import InputError
from bearingwatch.models.networks import deep
from bearingwatch.models.networks.autoencoder import train_autoencoder
from bearingwatch.models.networks.lpp import fit_lpp, neighbour_graph
from bearingwatch.models.networks.network import Network
from bearingwatch.models.networks.rbm import train_rbm
from bearingwatch.models.networks.softmax import fit_softmax
from bearingwatch.models.networks.spec import NetworkSpec
from bearingwatch.models.networks.svm import fit_svm
from bearingwatch.models.networks.training import fit_network

QUICK = NetworkSpec(tune_steps=60, update_steps=150)
SPECS = [
    QUICK,
    replace(QUICK, pretraining="none", fused=None),
    replace(QUICK, pretraining="autoencoder", scaling="range", classifier="svm", fused=None),
]


def blobs(classes, seed=0, each=40):
    labels = np.repeat(np.arange(classes), each)
    noise = np.random.default_rng(seed).normal(size=(len(labels), 12))
    return (8 * np.eye(12)[labels] + noise).astype(np.float32), labels


@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.parametrize("classes", [1, 2, 4])
def test_a_network_learns_repeats_and_survives_saving(spec, classes):
    network = fit_network(*blobs(classes), None, spec, 0)
    rows, labels = blobs(classes, seed=1)
    probabilities = network.probabilities(rows)
    assert (probabilities.argmax(axis=1) == labels).mean() > 0.97
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)
    saved = save(network.to_tensors())
    assert saved == save(fit_network(*blobs(classes), None, spec, 0).to_tensors())
    loaded = Network.from_tensors(load(saved))
    np.testing.assert_allclose(loaded.probabilities(rows), probabilities, atol=1e-5)


def test_numpy_and_torch_forward_passes_agree():
    rows, labels = blobs(3)
    network = fit_network(rows, labels, None, QUICK, 0)
    rows *= 3
    layers = [(torch.tensor(layer.weight), torch.tensor(layer.bias)) for layer in network.encoder]
    expected = deep.forward(layers, torch.tensor((rows - network.offset) / network.scale))
    np.testing.assert_allclose(network.encode(rows), expected.numpy(), atol=1e-5)


def test_a_warm_start_takes_new_classes_and_leaves_the_old_network_alone():
    old = fit_network(*blobs(2), None, QUICK, 0)
    before = save(old.to_tensors())
    new = fit_network(*blobs(4), None, QUICK, 0, start=old)
    rows, labels = blobs(4, seed=1)
    assert (new.probabilities(rows).argmax(axis=1) == labels).mean() > 0.97
    assert save(old.to_tensors()) == before


@pytest.mark.parametrize("train", [train_rbm, train_autoencoder])
def test_pretraining_learns_to_complete_a_pattern(train):
    random = torch.Generator().manual_seed(0)
    patterns = (torch.rand(4, 30, generator=random) > 0.5).float()
    spec = NetworkSpec(pretrain_epochs=40, pretrain_rate=0.1, batch_size=16)
    weight, hidden, visible = train(patterns.repeat(16, 1), 16, spec, random, gaussian=False)
    damaged = patterns * (torch.arange(30) >= 5)
    rebuilt = deep.forward([(weight, hidden), (weight.T, visible)], damaged)
    assert torch.equal(rebuilt.round(), patterns)


def test_lpp_keeps_the_direction_between_clusters_though_another_varies_more():
    random = np.random.default_rng(0)
    side = np.repeat([-1.0, 1.0], 150)
    rows = np.column_stack([random.uniform(-3, 3, 300), side + random.normal(0, 0.02, 300)])
    singular = np.column_stack([rows, rows[:, 0], np.ones(300)])
    projected = fit_lpp(singular, np.ones(300), 3)(singular)
    assert abs(np.corrcoef(projected[:, 0], side)[0, 1]) > 0.99
    degree = neighbour_graph(singular, np.ones(300), 12).sum(axis=1)
    spread = projected.T @ (degree[:, None] * projected) / degree.sum()
    np.testing.assert_allclose(spread, np.diag([1, 1, 0]), atol=1e-4)


@pytest.mark.parametrize("fit", [fit_softmax, fit_svm])
@pytest.mark.parametrize("heavy", [0, 1])
def test_weights_decide_between_classes_that_overlap(fit, heavy):
    rows = np.random.default_rng(0).normal(0, 0.3, (80, 2)).astype(np.float32)
    labels = np.arange(80) % 2
    classifier = fit(rows, labels, np.where(labels == heavy, 1.9, 0.1), 1.0)
    assert (classifier.probabilities(rows).argmax(axis=1) == heavy).all()


def test_the_svm_decides_as_scikit_learn_does():
    rows = np.random.default_rng(0).normal(size=(200, 2)).astype(np.float32)
    labels = (np.hypot(*rows.T) > 1).astype(int)
    ours = fit_svm(rows[:100], labels[:100], np.ones(100), 5.0).probabilities(rows).argmax(axis=1)
    assert (ours == SVC(C=5.0, gamma=1.0).fit(rows[:100], labels[:100]).predict(rows)).all()


@pytest.mark.parametrize(
    ("field", "features", "labels", "weights"),
    [
        ("features", [[np.nan], [1.0]], [0, 1], [1.0, 1.0]),
        ("labels", [[0.0], [1.0]], [0, 2], [1.0, 1.0]),
        ("weights", [[0.0], [1.0]], [0, 1], [1.0, 0.0]),
    ],
)
def test_bad_training_data_is_refused_by_name(field, features, labels, weights):
    with pytest.raises(InputError, match=field):
        fit_network(np.array(features), np.array(labels), np.array(weights), QUICK, 0)
