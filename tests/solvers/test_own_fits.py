"""Degenerate fits converge without a warning."""

import numpy as np
import pytest

from nonsmooth import UniformRegressor
from tests.solvers.shapes import grid, low_pass

pytestmark = pytest.mark.filterwarnings("error")


def exact_relu(shape, seed):
    rng = np.random.default_rng(seed)
    X = shape(rng)[0]
    z = X @ rng.normal(size=X.shape[1])
    return X, np.maximum((z - np.quantile(z, rng.choice([0.2, 0.5, 0.9]))) / z.std(), 0)


@pytest.mark.parametrize(("shape", "seed"), [(grid, 24), (low_pass, 125)])
def test_an_exact_relu_fit_with_few_positive_rows(shape, seed):
    assert UniformRegressor("relu").fit(*exact_relu(shape, seed)).loss_ < 1e-7


@pytest.mark.parametrize("seed", range(8))
def test_the_literal_procedure_may_end_within_the_tolerance_of_highs(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, 3))
    y = np.tanh(X.sum(axis=1)) + rng.uniform(-1e-7, 1e-7, 40)
    assert UniformRegressor("tanh", tie_break="solver").fit(X, y).loss_ < 3e-7
