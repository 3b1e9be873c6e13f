"""How little a training loss of zero says about test accuracy.

This is a construction, not a model: it fits the test labels on purpose, and nothing else reads it.
If all rows of `[1, X]`, training and test, are linearly independent, then any targets can be met
exactly: the true ones on the training rows, and whichever we choose on the test rows.
"""

import numpy as np
from scipy.linalg import lstsq

from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.records import Record

WANTED_ACCURACIES = (0.0, 0.25, 0.5, 0.75, 1.0)
"""The shares of the test rows that the constructed fits get right."""


class Optimum(Record, frozen=True):
    """The scores of one constructed fit."""

    train_loss: float
    """The largest error on the training rows."""
    accuracy: float
    """On the test rows, from 0 to 1."""


class Construction(Record, frozen=True):
    """The constructed fits, and the size of the system of equations behind them."""

    rows: int
    rank: int
    """The rank of `[1, X]`. The construction is exact if this equals `rows`."""
    optima: list[Optimum]


def construct_exact_optima(dataset: Dataset, draw: Draw) -> Construction:
    """Fit the training rows exactly with each of `WANTED_ACCURACIES`, and score those fits."""
    # The paper's model: targets 1 and 2, where the Leaky ReLU is the identity.
    targets = np.unique(dataset.y, return_inverse=True)[1] + 1.0
    wanted = np.repeat(targets[:, None], len(WANTED_ACCURACIES), axis=1)
    for column, share in enumerate(WANTED_ACCURACIES):
        wrong = draw.test[round(share * len(draw.test)) :]
        wanted[wrong, column] = 3 - targets[wrong]  # The other class.

    design = np.column_stack([np.ones(len(targets)), dataset.X])
    weights, _, rank, _ = lstsq(design, wanted, lapack_driver="gelsy")
    outputs = design @ weights
    losses = np.abs(outputs - targets[:, None])[draw.train].max(axis=0)
    accuracies = ((outputs >= 1.5) == (targets[:, None] == 2))[draw.test].mean(axis=0)
    optima = list(map(Optimum, losses.tolist(), accuracies.tolist()))
    return Construction(len(targets), int(rank), optima)
