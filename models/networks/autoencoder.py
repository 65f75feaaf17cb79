"""A denoising autoencoder with tied weights (Vincent et al.; equations 9-14 of the ICDDL paper).

It must rebuild its input from a copy with some values masked, so it cannot learn the identity.
"""

import torch
from torch.nn import functional

from bearingwatch.models.networks.spec import NetworkSpec

# Glorot's initial scale, times four because that is how much a sigmoid shrinks a small signal.
SIGMOID_GAIN = 4


def train_autoencoder(
    rows: torch.Tensor, units: int, spec: NetworkSpec, random: torch.Generator, *, gaussian: bool
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The weights, [visible, hidden], the encoder's bias and the decoder's bias.

    The loss is the squared error for `gaussian` inputs, and cross entropy for those in [0, 1].
    """
    inputs = rows.shape[1]
    weight = (
        torch.randn(inputs, units, generator=random) * SIGMOID_GAIN * (2 / (inputs + units)) ** 0.5
    )
    parameters = weight, torch.zeros(units), torch.zeros(inputs)
    _, hidden_bias, visible_bias = (parameter.requires_grad_() for parameter in parameters)
    error = functional.mse_loss if gaussian else functional.binary_cross_entropy_with_logits
    for _ in range(spec.pretrain_epochs):
        shuffled = rows[torch.randperm(len(rows), generator=random)]
        for clean in torch.split(shuffled, spec.batch_size):
            masked = clean * (torch.rand(clean.shape, generator=random) >= spec.corruption)
            code = torch.addmm(hidden_bias, masked, weight).sigmoid()
            loss = error(torch.addmm(visible_bias, code, weight.T), clean, reduction="sum")
            gradients = torch.autograd.grad(loss, parameters)
            with torch.no_grad():
                for parameter, gradient in zip(parameters, gradients, strict=True):
                    parameter.sub_(gradient, alpha=spec.pretrain_rate / len(clean))
    return weight.detach(), hidden_bias.detach(), visible_bias.detach()
