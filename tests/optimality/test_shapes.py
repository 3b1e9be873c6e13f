"""On the shapes that people bring, the check accepts the optimum and refuses worse weights."""

import numpy as np
import pandas as pd
import pytest

from nonsmooth import ManhattanRegressor, UniformRegressor, check_optimality

pytestmark = pytest.mark.filterwarnings("error")


def grid(rng, rows):
    x = np.linspace(-1, 1, rows)
    return np.polynomial.chebyshev.chebvander(x, rng.integers(2, 16))[:, 1:], np.abs(x - 0.1)


def smooth(rng, rows):
    x = np.linspace(-1, 1, rows)
    return np.vander(x, rng.integers(4, 11))[:, :-1], np.exp(x)


def surface(rng, rows):
    side = np.linspace(-1, 1, int(rows**0.5))
    a, b = (axis.ravel() for axis in np.meshgrid(side, side))
    return np.column_stack([a, b, a * b, a**2, b**2]), np.hypot(a, b - rng.integers(2))


def one_hot(rng, rows):
    category = rng.integers(12, size=rows)
    return np.eye(12)[category], 1.0 * category + rng.integers(5, size=rows)


def tied(rng, rows):
    X = rng.integers(3, size=(rows, 3)).astype(float)
    return np.column_stack([X, X[:, 0]]), X.sum(axis=1) + (rng.random(rows) < 0.2)


def timestamps(rng, rows):
    start, length = 1.7e12 + rng.integers(0, 3e10, rows), rng.integers(3000, size=rows)
    return np.column_stack([start, start + length]), 0.01 * length + rng.uniform(-1, 1, rows)


def trend(rng, rows):
    x = np.arange(float(rows))
    return x[:, None], 10.0 ** rng.integers(3, 8) * x + rng.uniform(-0.1, 0.1, rows)


def outliers(rng, rows):
    X = rng.normal(size=(rows, 3))
    y = X.sum(axis=1) * rng.integers(2) + rng.normal(size=rows) * rng.integers(2)
    y[:3] = 10.0 ** rng.integers(3, 13)
    return X, y


def mixed_precision(rng, rows):
    X, y = timestamps(rng, rows)
    return pd.DataFrame(np.c_[X, rng.normal(size=rows)]).astype({2: "float32"}), y


def exact(rng, rows):
    X = rng.normal(size=(rows, 4)) * 10.0 ** rng.integers(-3, 4, 4) + rng.integers(100)
    return X, X @ rng.normal(size=4)


def wide(rng, rows):
    return rng.normal(size=(30, rows)).cumsum(axis=1), rng.normal(size=30)


SHAPES = [grid, smooth, surface, one_hot, tied, timestamps, trend, outliers, mixed_precision]


@pytest.mark.parametrize("regressor", [UniformRegressor, ManhattanRegressor])
@pytest.mark.parametrize("shape", [*SHAPES, exact, wide])
@pytest.mark.parametrize("seed", range(3))
def test_the_optimum_holds_and_clearly_worse_weights_do_not(seed, shape, regressor):
    rng = np.random.default_rng(seed)
    X, y = shape(rng, rng.integers(100, 600))
    model = regressor().fit(X, y)
    best = check_optimality(model, X, y)
    assert best.proves == "global optimum"

    # Moves of a typical deviation's size, or if that is zero, far above rounding.
    X, errors = np.asarray(X, dtype=float), np.abs(model.predict(X) - y)
    size = errors.max() if regressor is UniformRegressor else np.median(errors)
    size = max(size, 1e-11 * np.abs(y).max())
    centred = X - X.mean(axis=0)
    for factor in 0.1, 3, 100:
        move = rng.normal(size=X.shape[1])
        move *= factor * size / np.abs(centred @ move).max()
        shift = factor * size * rng.normal() - X.mean(axis=0) @ move
        weights = model.coef_ + move, model.intercept_ + shift
        worse = check_optimality(weights, X, y, loss=best.objective)
        assert model.lower_bound_ <= worse.loss
        if worse.loss - best.loss > 0.01 * size * (1 if regressor is UniformRegressor else len(y)):
            assert worse.proves == "not optimal"
        else:
            assert factor < 100
