"""Weight decay: a penalty `½ Σ_p d_p θ_p²` on a network's parameters `θ`, added to its loss.

The rates `d` make it the usual penalty on a network whose inputs and targets are standardised, so
that the setting `weight_decay` means the same in any units. With `s` the targets' standard
deviation, and `c` the loss of an error of 1 at every row,

    (loss + penalty) / (s c) = standardised error + weight_decay / 2 · Σ (standardised weight)²,

where the error is the largest or the mean, as the loss has it. Biases are not penalised. The caller
must already have left out any rows of weight 0, which would distort the scales.
"""

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.losses import UniformLoss
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem

BULK = (0.05, 0.95)
"""The quantiles at which targets are clipped, so that outliers have no say in their scale."""


def decay_rates(problem: Problem, network: Network, weight_decay: float) -> Floats:
    """The rate `d_p` of each parameter, in the order of `network.parameters`."""
    scale = target_scale(problem)
    rates = [np.ones(layer.table.shape) for layer in network.layers]
    # Standardising multiplies a first-layer weight by its input's standard deviation, and divides
    # an output weight by the targets'. A table's last column holds the biases.
    rates[0][:, :-1] = problem.X.var(axis=0)
    if network.hidden_units:
        rates[-1] /= scale**2
    for table in rates:
        table[:, -1] = 0.0
    strength = weight_decay * scale * unit_loss(problem)
    return strength * np.concatenate([table.ravel() for table in rates])


def target_scale(problem: Problem) -> float:
    """The targets' standard deviation `s`.

    Far targets count in full under the max-norm, which they decide. Under any other loss they are
    outliers, and are clipped first.
    """
    return standard_deviation(
        problem.y if isinstance(problem.loss, UniformLoss) else bulk(problem.y)
    )


def unit_loss(problem: Problem) -> float:
    """The loss of an error of 1 at every row, averaged over its two signs."""
    ones = np.ones(len(problem.y))
    return (problem.loss(ones) + problem.loss(-ones)) / 2


def bulk(y: Floats) -> Floats:
    """`y` with its most extreme tenth clipped, unless that leaves a constant."""
    clipped: Floats = np.clip(y, *np.quantile(y, BULK, method="nearest"))
    return clipped if np.ptp(clipped) > 0 else y


def standard_deviation(values: Floats) -> float:
    """The standard deviation, safe from overflow, for use as a scale.

    Constant values give their absolute value instead, or 1 if that is zero.
    """
    extent = float(np.ptp(values))
    if extent:
        return extent * float(np.std(values / extent))
    return abs(float(values[0])) or 1.0
