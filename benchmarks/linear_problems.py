"""The problems of the linear benchmark, in rising order of cost."""

from functools import partial

import numpy as np

from benchmarks.common import ucr_dataset
from nonsmooth.core.activations import get_activation


def synthetic(n_rows, n_features, noise):
    """Normal inputs and a linear signal of variance about 1; the heavy tails are Student's t₂."""
    rng = np.random.default_rng([n_rows, n_features])
    X = rng.normal(size=(n_rows, n_features))
    errors = rng.uniform(-1, 1, n_rows) if noise == "uniform" else rng.standard_t(2, n_rows)
    return X, X @ rng.normal(size=n_features) / np.sqrt(n_features) + errors


def table(number):
    data = ucr_dataset("HandOutlines")
    rows = slice(data.n_train) if number == 1 else slice(data.n_train, None)
    return data.X[rows], np.unique(data.y[rows], return_inverse=True)[1] + 1.0


def last_value(name):
    data = ucr_dataset(name)
    series = data.X[: data.n_train]
    return series[:, : series.shape[1] * 3 // 4], series[:, -1]


def both_noises(n_rows, n_features):
    return {
        f"{n_rows}x{n_features} {noise}": partial(synthetic, n_rows, n_features, noise)
        for noise in ("uniform", "heavy")
    }


PROBLEMS = {
    **both_noises(200, 10),
    "PhalangesOutlinesCorrect": partial(last_value, "PhalangesOutlinesCorrect"),
    **both_noises(5000, 50),
    **both_noises(2000, 200),
    "ElectricDevices": partial(last_value, "ElectricDevices"),
    **both_noises(50_000, 20),
    "Table 2": partial(table, 2),
    "Table 1": partial(table, 1),
    "FordA": partial(last_value, "FordA"),
    **both_noises(5000, 500),
    **both_noises(1_000_000, 20),
}


def targets_for(fit, y):
    """A nonlinear fit gets the standardised targets passed through its activation."""
    if fit in ("identity", "manhattan"):
        return y
    return get_activation(fit).value((y - y.mean()) / y.std())


def loss_of(fit, X, y, parameters):
    z = X @ parameters[:-1] + parameters[-1]
    if fit == "manhattan":
        return np.abs(z - y).sum()
    return np.abs(get_activation(fit).value(z) - y).max()
