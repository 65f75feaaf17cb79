"""A restricted Boltzmann machine, trained by one-step contrastive divergence with momentum.

Each step raises the correlation of visible and hidden units seen in the data and lowers the one
seen after a single reconstruction (equations 10 and 11 of the FFDBN paper).
"""

import torch

from bearingwatch.models.networks.spec import NetworkSpec

# Large enough to break symmetry, small enough that no unit starts saturated.
INITIAL_DEVIATION = 0.1


def train_rbm(
    rows: torch.Tensor, units: int, spec: NetworkSpec, random: torch.Generator, *, gaussian: bool
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The weights, [visible, hidden], the hidden bias and the visible bias.

    Visible units are `gaussian` with unit variance, or else probabilities.
    """
    weight = INITIAL_DEVIATION * torch.randn(rows.shape[1], units, generator=random)
    hidden_bias = torch.zeros(units)
    visible_bias = rows.mean(0) if gaussian else torch.logit(rows.mean(0), eps=1e-3)
    largest = float(rows.abs().max())
    parameters = weight, hidden_bias, visible_bias
    velocities = [torch.zeros_like(parameter) for parameter in parameters]
    for _ in range(spec.pretrain_epochs):
        shuffled = rows[torch.randperm(len(rows), generator=random)]
        for visible in torch.split(shuffled, spec.batch_size):
            hidden = torch.addmm(hidden_bias, visible, weight).sigmoid_()
            states = torch.rand(hidden.shape, generator=random).lt_(hidden)
            rebuilt = torch.addmm(visible_bias, states, weight.T)
            # Bounding a linear unit by the data keeps a high learning rate from diverging.
            rebuilt = rebuilt.clamp_(-largest, largest) if gaussian else rebuilt.sigmoid_()
            rehidden = torch.addmm(hidden_bias, rebuilt, weight).sigmoid_()
            gradients = (
                visible.T @ hidden - rebuilt.T @ rehidden,
                (hidden - rehidden).sum(0),
                (visible - rebuilt).sum(0),
            )
            rate = spec.pretrain_rate / len(visible)
            for parameter, velocity, gradient in zip(
                parameters, velocities, gradients, strict=True
            ):
                parameter.add_(velocity.mul_(spec.momentum).add_(gradient, alpha=rate))
    return parameters
