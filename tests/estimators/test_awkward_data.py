"""Ties, one-hot columns, single precision and targets on an asymptote."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.linear_model import QuantileRegressor

from nonsmooth import ManhattanRegressor, UniformClassifier, UniformRegressor, check_optimality
from nonsmooth.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def test_manhattan_with_most_targets_tied():
    X, digits = load_digits(return_X_y=True)
    y = (digits == 4) + 1.0
    reference = np.abs(QuantileRegressor(alpha=0).fit(X, y).predict(X) - y).sum()
    assert ManhattanRegressor().fit(X, y).loss_ == pytest.approx(reference, rel=1e-7)


@pytest.mark.parametrize("activation", ["relu", "softplus", "sigmoid"])
@pytest.mark.parametrize("seed", range(4))
def test_categories_whose_targets_are_all_zero(activation, seed):
    rng = np.random.default_rng(seed)
    category = rng.integers(80, size=2000)
    y = rng.lognormal(size=2000) * (rng.random(2000) < 0.3) * (category % 4 > 0)
    y /= 1.1 * y.max()
    # Each category has a weight of its own, which can reach the middle of its targets.
    optimum = max(np.ptp(y[category == each]) / 2 for each in range(80))
    model = UniformRegressor(activation).fit(np.eye(80)[category], y)
    assert model.loss_ == pytest.approx(optimum, abs=1e-7)


def test_one_saturated_row_does_not_prove_an_optimum():
    X, y = [[-100.0], [2], [1.9], [2.1]], [1, 1, 2, 2.2]
    assert UniformRegressor("relu").fit(X, y).loss_ < 0.6
    assert not check_optimality(([1.0], 0.0), X, y, activation="relu").holds


def test_a_fit_to_targets_on_an_asymptote_passes_the_check():
    X, y = [[0.0], [1], [2], [3]], [0, 0, 1, 1.0]
    assert check_optimality(UniformRegressor("sigmoid").fit(X, y), X, y).holds


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize("estimator", [UniformRegressor, ManhattanRegressor, UniformClassifier])
def test_the_rounding_of_float32_is_not_fitted(estimator, container):
    celsius, other = np.random.default_rng(0).normal(15, 5, (2, 500))
    X = np.column_stack([celsius, 1.8 * celsius + 32, celsius + 273.15, other])
    X, y = container(X.astype(np.float32)), (celsius > 15) * 1.0
    model = estimator().fit(X, y)
    assert model.rank_ == 2
    assert check_optimality(model, X, y).holds


def test_a_column_of_dates_is_named_as_the_cause():
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=5), "a": np.arange(5.0)})
    with pytest.raises(InputError, match="dates"):
        UniformRegressor().fit(X, np.arange(5.0))
