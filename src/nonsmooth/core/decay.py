"""Weight decay: a penalty `½ Σ_p d_p θ_p²` that is added to a network's loss.

It is the usual one on standardised inputs and targets. With `s` the targets' standard deviation,
`objective / (s · loss of a unit error at every row)` is the largest or mean standardised error plus
`weight_decay / 2` times the sum of the squared standardised weights. Biases are free.
Rows of weight 0 must have been left out of the problem.
"""

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.losses import UniformLoss
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem

BULK = (0.05, 0.95)
"""The quantiles at which targets are clipped, so that outliers have no say in their scale."""


def decay_rates(problem: Problem, network: Network, weight_decay: float) -> Floats:
    """`d`, laid out like `network.parameters`."""
    scale = target_scale(problem)
    rates = [np.ones(layer.table.shape) for layer in network.layers]
    rates[0][:, :-1] = problem.X.var(axis=0)
    if network.hidden_units:
        rates[-1] /= scale**2
    for table in rates:
        table[:, -1] = 0.0
    strength = weight_decay * scale * unit_loss(problem)
    return strength * np.concatenate([table.ravel() for table in rates])


def target_scale(problem: Problem) -> float:
    """`s`. A far target decides a max-norm fit, and is an outlier to any other."""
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
    """Safe from overflow; for a constant, its size or 1."""
    extent = float(np.ptp(values))
    return extent * float(np.std(values / extent)) if extent else abs(float(values[0])) or 1.0
