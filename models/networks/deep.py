"""A deep encoder: pre-trained greedily a layer at a time, then fine-tuned by back-propagation.

Stacked RBMs make a deep belief network; stacked autoencoders make ICDDL's encoder.
"""

import math
from collections.abc import Callable, Sequence

import torch
from torch.nn import functional
from torch.optim.adamw import adamw

from bearingwatch.models.networks.autoencoder import train_autoencoder
from bearingwatch.models.networks.rbm import train_rbm
from bearingwatch.models.networks.spec import NetworkSpec

Layer = tuple[torch.Tensor, torch.Tensor]
"""Weights, [input, output], and bias."""

# Targets short of certainty keep the sigmoids out of saturation, so later updates can move them.
LABEL_SMOOTHING = 0.02
# The lead in score that such a target gives the right class.
HEAD_LEAD = 6.0
# Units whose activation varies by less than a tenth are not relied on.
HEAD_RIDGE = 0.01


def forward(
    layers: Sequence[Layer],
    rows: torch.Tensor,
    activation: Callable[[torch.Tensor], torch.Tensor] = torch.sigmoid,
) -> torch.Tensor:
    for weight, bias in layers:
        rows = activation(torch.addmm(bias, rows, weight))
    return rows


def pretrain(rows: torch.Tensor, spec: NetworkSpec, random: torch.Generator) -> list[Layer]:
    """Train each layer, without labels, on the activations of the one below."""
    layers: list[Layer] = []
    for units in spec.hidden:
        if spec.pretraining == "none":
            weight = torch.randn(rows.shape[1], units, generator=random)
            weight /= float(rows.var(0, correction=0).sum()) ** 0.5 or 1.0
            bias = -rows.mean(0) @ weight
        else:
            train = train_rbm if spec.pretraining == "rbm" else train_autoencoder
            gaussian = not layers and spec.scaling == "standard"
            weight, bias, _ = train(rows, units, spec, random, gaussian=gaussian)
        layers.append((weight, bias))
        rows = forward(layers[-1:], rows)
    return layers


def blank_head(layers: Sequence[Layer], labels: torch.Tensor) -> Layer:
    """A head of zeros, which sends no random gradient into a pre-trained encoder."""
    classes = int(labels.max()) + 1
    return torch.zeros(len(layers[-1][1]), classes), torch.zeros(classes)


def fitted_head(layers: Sequence[Layer], rows: torch.Tensor, labels: torch.Tensor) -> Layer:
    """A head by ridge regression, so that a short update does not begin by relearning one."""
    encoded, targets = forward(layers, rows), HEAD_LEAD * functional.one_hot(labels).float()
    centred = encoded - encoded.mean(0)
    gram = centred.T @ centred / len(rows) + HEAD_RIDGE * torch.eye(encoded.shape[1])
    weight = torch.linalg.solve(gram, centred.T @ targets / len(rows)).contiguous()
    return weight, targets.mean(0) - encoded.mean(0) @ weight


def fine_tune(
    layers: Sequence[Layer],
    rows: torch.Tensor,
    labels: torch.Tensor,
    weights: torch.Tensor,
    spec: NetworkSpec,
    random: torch.Generator,
    activation: Callable[[torch.Tensor], torch.Tensor] = torch.sigmoid,
) -> list[Layer]:
    """Tuned copies of the layers, the last being a softmax head. Rows are drawn by weight."""
    steps = spec.tune_steps
    tuned = [(w.clone().requires_grad_(), b.clone().requires_grad_()) for w, b in layers]
    parameters = [parameter for layer in tuned for parameter in layer]
    descend = _adamw(parameters, spec.weight_decay)
    draws = torch.multinomial(weights, steps * spec.batch_size, replacement=True, generator=random)
    for step, chosen in enumerate(torch.split(draws, spec.batch_size)):
        batch = rows[chosen]
        if spec.input_noise:
            batch.add_(torch.randn(batch.shape, generator=random), alpha=spec.input_noise)
        scores = torch.addmm(tuned[-1][1], forward(tuned[:-1], batch, activation), tuned[-1][0])
        loss = functional.cross_entropy(scores, labels[chosen], label_smoothing=LABEL_SMOOTHING)
        rate = spec.tune_rate * (1 + math.cos(math.pi * step / steps)) / 2
        descend(torch.autograd.grad(loss, parameters), rate)
    return [(weight.detach(), bias.detach()) for weight, bias in tuned]


def _adamw(
    parameters: list[torch.Tensor], weight_decay: float
) -> Callable[[Sequence[torch.Tensor], float], None]:
    # The optimiser class imports torch's compiler, which takes longer than a whole update.
    means = [torch.zeros_like(parameter) for parameter in parameters]
    squares = [torch.zeros_like(parameter) for parameter in parameters]
    steps = [torch.zeros(()) for _ in parameters]

    def descend(gradients: Sequence[torch.Tensor], rate: float) -> None:
        with torch.no_grad():
            adamw(
                parameters, list(gradients), means, squares, [], steps,
                fused=True, amsgrad=False, maximize=False,
                beta1=0.9, beta2=0.999, eps=1e-8, lr=rate, weight_decay=weight_decay,
            )  # fmt: skip

    return descend
