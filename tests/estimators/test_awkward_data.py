"""Ties, one-hot columns, timestamps, mixed precision and targets on an asymptote."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.linear_model import QuantileRegressor
from sklearn.preprocessing import StandardScaler

from nonsmooth import (
    Activation,
    ManhattanClassifier,
    ManhattanRegressor,
    RegularizedUniformClassifier,
    UniformClassifier,
    UniformRegressor,
    check_optimality,
)
from nonsmooth.cli import main
from nonsmooth.errors import InputError

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*constant")

REGRESSORS = [UniformRegressor, ManhattanRegressor]
CLASSIFIERS = [UniformClassifier, ManhattanClassifier, RegularizedUniformClassifier]


@pytest.mark.slow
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


@pytest.mark.parametrize(
    "shorten",
    [
        lambda X: X.astype(np.float32),
        lambda X: X.astype(np.float16),
        lambda X: pd.DataFrame(X).astype("float32"),
        lambda X: pd.DataFrame(X).astype("Float32"),
        lambda X: pd.DataFrame(X).astype({1: "float32", 2: "float16"}),
    ],
)
@pytest.mark.parametrize("estimator", [*REGRESSORS, UniformClassifier])
def test_the_rounding_of_short_floats_is_not_fitted(estimator, shorten):
    celsius, other = np.random.default_rng(0).normal(15, 5, (2, 500))
    X = shorten(np.column_stack([celsius, 1.8 * celsius + 32, celsius + 273.15, other]))
    y = (celsius > 15) * 1.0
    with pytest.warns(UserWarning, match="left out 2 weak direction"):
        model = estimator().fit(X, y)
    assert (model.rank_, model.n_dropped_, model.lower_bound_) == (2, 2, 0)
    assert check_optimality(model, X, y).holds


@pytest.mark.parametrize("dtype", ["float32", "float16", "Float32"])
@pytest.mark.parametrize("rows", [300, 30_000])
@pytest.mark.parametrize("regressor", REGRESSORS)
def test_a_short_column_costs_the_others_no_digits(regressor, rows, dtype):
    rng = np.random.default_rng(0)
    start, seconds = 1.7e9 + rng.integers(0, 3e7, rows), rng.integers(1, 600, rows)
    X = pd.DataFrame({"start": start, "end": start + seconds, "other": rng.normal(size=rows)})
    X, y = X.astype({"other": dtype}), 0.1 * seconds + rng.uniform(-0.5, 0.5, rows)
    model = regressor().fit(X, y)
    assert model.loss_ == pytest.approx(regressor().fit(X.astype(float), y).loss_, rel=1e-6)
    assert np.abs(model.predict(X) - y).max() < 0.6
    assert check_optimality(model, X, y).proves == "global optimum"


def spans(rows=400):
    """Starts and ends in milliseconds, with no duration near 1500."""
    rng = np.random.default_rng(0)
    start = 1_700_000_000_000 + rng.integers(0, 3e10, rows)
    long = rng.random(rows) < 0.5
    return np.column_stack([start, start + rng.integers(0, 1200, rows) + 1800 * long]), long


@pytest.mark.parametrize(
    "form",
    [
        lambda ms: ms.astype(float),
        lambda ms: pd.DataFrame(ms).astype("Int64"),
        lambda ms: ms * 1_000_000,
        lambda ms: ms / 1000,
        StandardScaler().fit_transform,
        lambda ms: np.column_stack([ms, np.eye(3)[ms[:, 0] % 3]]),
    ],
    ids=["milliseconds", "nullable", "nanoseconds", "fractions", "standardised", "with one-hot"],
)
@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_classifiers_find_the_difference_of_two_timestamps(classifier, form):
    X, long = spans()
    X = form(X)
    model = classifier().fit(X[:200], long[:200])
    assert model.score(X[200:], long[200:]) == 1
    if classifier is not RegularizedUniformClassifier:
        assert check_optimality(model, X[:200], long[:200]).proves == "global optimum"


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_direction_among_whole_numbers_stays_whatever_the_labels(classifier):
    X, long = spans()
    assert classifier().fit(X, long[::-1]).rank_ == 2
    with pytest.warns(UserWarning, match="left out 1 weak direction"):
        assert classifier().fit(X / 1000, long[::-1]).rank_ == 1


@pytest.mark.parametrize("kind", ["uniform", "manhattan", "regularized_uniform"])
@pytest.mark.parametrize("unit", [1, 1000])
def test_timestamps_from_a_file(tmp_path, capsys, unit, kind):
    X, long = spans()
    table = pd.DataFrame(X / unit, columns=["start", "end"]).assign(label=long)
    table.to_csv(tmp_path / "spans.csv", index=False, float_format="%.13g")
    main(["fit", str(tmp_path / "spans.csv"), "--kind", kind, "--keep", "start"])
    printed = capsys.readouterr()
    assert "Training accuracy: 100.00%" in printed.out and not printed.err


def test_nanoseconds_that_a_double_cannot_hold_are_reported():
    X, long = spans()
    X[:, 1] -= X[:, 0]
    X = np.cumsum(X * [1_000_000, 1], axis=1)
    with pytest.warns(UserWarning, match="left out 1 weak direction"):
        model = UniformRegressor().fit(X, long)
    assert check_optimality(model, X, long).proves == "restricted optimum"


@pytest.mark.parametrize("longest", [100, 500])
def test_nanoseconds_within_the_last_place_are_no_exact_dependency(longest):
    rng = np.random.default_rng(0)
    start, duration = 17 * 10**17 + rng.integers(10**13, size=400), rng.integers(longest, size=400)
    with pytest.warns(UserWarning, match="left out 1 weak direction"):
        model = UniformRegressor().fit(np.column_stack([start, start + duration]), duration)
    assert model.lower_bound_ == 0  # The difference of the columns fits exactly.
    assert UniformRegressor().fit(np.column_stack([start, start]), duration).n_dropped_ == 0


@pytest.mark.parametrize("prepare", [np.asarray, StandardScaler().fit_transform])
@pytest.mark.parametrize("name", ["ItalyPowerDemand", "ECG200"])
@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_the_printed_digits_of_normalised_series_are_left_out(ucr_dir, classifier, name, prepare):
    table = np.loadtxt(ucr_dir / name / f"{name}_TRAIN.tsv")
    X = prepare(table[:, 1:])
    with pytest.warns(UserWarning, match="left out 1 weak direction"):
        model = classifier().fit(X, table[:, 0])
    assert (model.rank_, model.lower_bound_) == (X.shape[1] - 1, 0)
    assert np.abs(model.coef_).max() < 1e3


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("estimator", [*REGRESSORS, *CLASSIFIERS])
def test_exact_dependencies_and_wide_data_lose_nothing(estimator, dtype):
    rng = np.random.default_rng(0)
    dense, category = rng.normal(size=(60, 2)), rng.integers(4, size=60)
    for X in np.c_[dense, dense, np.eye(4)[category], np.ones(60)], rng.normal(size=(60, 200)):
        assert estimator().fit(X.astype(dtype), dense[:, 0] > 0).n_dropped_ == 0


def test_an_activation_is_known_by_its_function_and_not_its_name():
    x = np.linspace(-3, 3, 31)[:, None]
    model = ManhattanRegressor(Activation("identity", np.arctan)).fit(x, np.arctan(2 * x[:, 0]))
    assert model.coef_ == pytest.approx([2], abs=1e-5)
    assert model.predict([[100.0]]) == pytest.approx(np.arctan(200))


def test_a_column_of_dates_is_named_as_the_cause():
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=5), "a": np.arange(5.0)})
    with pytest.raises(InputError, match="dates"):
        UniformRegressor().fit(X, np.arange(5.0))
