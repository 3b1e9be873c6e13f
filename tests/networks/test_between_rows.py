"""A network must not buy a lower loss at the rows with a spike or a swing between them."""

import numpy as np
import pytest
from scipy.stats import qmc

from nonsmooth import ManhattanClassifier, ManhattanRegressor, UniformRegressor, check_optimality


def wave(X):
    return np.sin(4 * X[:, 0]) + X[:, 1]


def noisy_wave(seed):
    rng = np.random.default_rng(seed)
    X = rng.random((200, 2))
    return X, wave(X) + 0.05 * rng.normal(size=len(X)), rng.random((20_000, 2))


def mean_error(model, others, shift=0.0):
    return np.abs(model.predict(others) - wave(others) - shift).mean()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("seed", "outlier"), [(0, 9999), (1, 99), (2, 10), (3, -1e9)])
def test_one_outlier_raises_no_spike(seed, outlier):
    X, y, others = noisy_wave(seed)
    y[7] = outlier
    model = ManhattanRegressor(hidden_units=6, n_starts=4, random_state=seed).fit(X, y)
    assert mean_error(model, others) < 0.04
    assert model.loss_ == np.abs(model.predict(X) - y).sum()
    assert check_optimality(model, X, y).holds


@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_many_outliers_raise_no_spike(activation):
    X, y, others = noisy_wave(4)
    y[:14] = -9999
    model = ManhattanRegressor(activation, hidden_units=(5, 4), n_starts=2).fit(X, y)
    assert mean_error(model, others) < 0.06


def test_an_outlier_raises_no_spike_in_a_weighted_quantile_of_moved_inputs():
    X, y, others = noisy_wave(5)
    y[7], weights = 9999, np.arange(len(y)) % 4
    model = ManhattanRegressor(hidden_units=6, quantile=0.8, n_starts=4)
    model.fit(X * [1e6, 1] + [0, 1e3], y, weights)
    assert np.abs(model.predict(others * [1e6, 1] + [0, 1e3]) - wave(others)).mean() < 0.1


def test_a_narrow_peak_is_no_outlier():
    x = np.linspace(-1, 1, 100)[:, None]
    y = 0.1 * x[:, 0] + 10 * np.exp(-((x[:, 0] / 0.04) ** 2))
    model = ManhattanRegressor(hidden_units=5, n_starts=2).fit(x, y)
    assert np.abs(model.predict(x) - y).max() < 0.5


def test_a_lone_row_of_a_class_is_no_outlier():
    x = np.linspace(-1, 1, 20)[:, None]
    labels = np.arange(20) == 8
    assert ManhattanClassifier(hidden_units=3, n_starts=2).fit(x, labels).score(x, labels) == 1


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_tanh_units_do_not_swing_beside_a_kink():
    def envelope(X):
        return np.maximum(X[:, 0] ** 2, np.sin(4 * X[:, 0]))

    X = 2 * qmc.Sobol(1, seed=0).random(256) - 1
    model = UniformRegressor(hidden_units=(4, 4, 4)).fit(X, envelope(X))
    between = np.linspace(X.min(), X.max(), 10_000)[:, None]
    assert np.abs(model.predict(between) - envelope(between)).max() < 0.03 * envelope(X).std()


@pytest.mark.parametrize("make", [UniformRegressor, ManhattanRegressor])
@pytest.mark.parametrize("copies", [1, 12])
def test_two_distinct_rows_are_enough(make, copies):
    X, y = np.repeat([[0.0], [1.0]], copies, axis=0), np.repeat([1.0, 3.0], copies)
    assert make(hidden_units=2, n_starts=2).fit(X, y).loss_ < 1e-6
