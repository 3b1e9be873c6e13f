"""`fit_function`: a model of a function on a box, from rows that it chooses itself."""

import pickle
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import qmc
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    PolynomialFeatures,
    SplineTransformer,
    StandardScaler,
)

from nonsmooth import ManhattanRegressor, UniformRegressor, fit_function
from nonsmooth.approximation.box import StoppedEarlyWarning
from nonsmooth.errors import InputError
from nonsmooth.models.store import load_model

pytestmark = pytest.mark.filterwarnings("error")

SQUARE = [(0, 1), (0, 1)]
GRID = np.array(list(product(np.linspace(0, 1, 201), repeat=2)))


def saddle(X):
    return X[:, 0] * X[:, 1]


def smooth(X):
    return np.exp(X[:, 0] * X[:, 1]) + np.sin(2 * X[:, 0])


def network(activation="tanh", **options):
    return UniformRegressor(activation, hidden_units=3, n_starts=1, max_iter=100, **options)


def largest_error(model, function, X=GRID):
    return np.abs(model.predict(X) - function(X)).max()


class Recorded:
    """`function`, which keeps its batches, and calls `trouble` in place of batch number `at`."""

    def __init__(self, function, at=None, trouble=None):
        self.function, self.at, self.trouble, self.batches = function, at, trouble, []

    def __call__(self, X):
        if len(self.batches) == self.at:
            return self.trouble(X)
        self.batches.append(X.copy())
        return self.function(X)

    @property
    def rows(self):
        return np.vstack(self.batches)


def raising(exception):
    def trouble(X):
        raise exception

    return trouble


def test_a_polynomial_pipeline_reaches_chebyshevs_error():
    model = make_pipeline(PolynomialFeatures(5, include_bias=False), UniformRegressor())
    fit = fit_function(model, lambda X: X[:, 0] ** 6, (-1, 1), 400)
    assert fit.model[-1].lower_bound_ <= 2**-5 * (1 + 1e-9)
    assert fit.error == pytest.approx(2**-5, rel=1e-4)
    line = np.linspace(-1, 1, 20_001)[:, None]
    assert largest_error(fit.model, lambda X: X[:, 0] ** 6, line) == pytest.approx(2**-5, rel=1e-4)


@settings(max_examples=4, deadline=None)
@given(st.integers(1, 4), st.integers(64, 300), st.integers(1, 70), st.sampled_from([0.0, 1.7e9]))
def test_calls_are_distinct_recorded_inside_the_box_and_within_budget(inputs, budget, size, low):
    function = Recorded(lambda X: np.square(X - low).sum(axis=1))
    box = [(low, low + 1)] * inputs
    fit = fit_function(UniformRegressor(), function, box, budget, batch_size=size)
    assert_array_equal(fit.X, function.rows)
    assert_array_equal(fit.y, function.function(fit.X))
    assert len(np.unique(fit.X, axis=0)) == fit.n_calls <= budget
    assert max(map(len, function.batches)) <= size
    assert low <= fit.X.min() and fit.X.max() <= low + 1
    assert fit.error == pytest.approx(np.abs(fit.model.predict(fit.X) - fit.y).max(), abs=1e-6)
    # The best line through x² on [0, 1] errs by 1/8, and the inputs' errors add up.
    assert fit.error == pytest.approx(inputs / 8, rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_chosen_rows_beat_as_many_sobol_rows_and_the_error_is_honest(activation):
    def function(X):
        return np.prod(0.5 + X, axis=1)

    rng = np.random.default_rng(0)
    others = np.vstack([rng.random((20_000, 4)), rng.uniform(-0.5, 1.5, (20_000, 4)).clip(0, 1)])
    model = UniformRegressor(activation, hidden_units=8, n_starts=1)
    fit = fit_function(model, function, [(0, 1)] * 4, 1024)
    X = qmc.Sobol(4, rng=0).random(1024)
    error = largest_error(fit.model, function, others)
    assert error < 0.7 * largest_error(model.fit(X, function(X)), function, others)
    assert error < 1.5 * fit.error


@pytest.mark.slow
def test_a_refit_that_stalls_gives_way_to_new_starts():
    # The first rows miss the bump, so the first network is a constant, and a saddle point after.
    probe = Recorded(lambda X: np.zeros(len(X)))
    fit_function(UniformRegressor(), probe, (0, 1), 128, batch_size=1000)
    first = np.sort(probe.batches[0][:, 0])
    left, right = first[np.diff(first).argmax() :][:2]

    def bump(X):
        return np.maximum((X[:, 0] - left) * (right - X[:, 0]), 0) * 4 / (right - left) ** 2

    fit = fit_function(UniformRegressor(hidden_units=4, n_starts=2), bump, (0, 1), 128)
    assert fit.y.max() > 0.9
    assert fit.error < 0.3


def test_the_model_is_a_copy_that_saves_and_converts(tmp_path):
    given = network()
    fit = fit_function(given, smooth, SQUARE, 200)
    assert not hasattr(given, "n_features_in_")
    assert fit.model.get_params() == given.get_params()
    rows = fit.training_rows
    assert fit.model.loss_ == pytest.approx(largest_error(fit.model, smooth, fit.X[rows]))
    assert len(rows) < fit.n_calls
    fit.model.save(tmp_path / "model.json")
    expected = fit.model.predict(GRID)
    assert_array_equal(load_model(tmp_path / "model.json").predict(GRID)[:, 0], expected)
    assert_array_equal(pickle.loads(pickle.dumps(fit)).model.predict(GRID), expected)


@pytest.mark.slow
def test_the_model_converts_to_pytorch():
    torch = pytest.importorskip("torch")
    model = fit_function(network("relu"), smooth, SQUARE, 100).model
    converted = model.networks_[0].to_torch()(torch.tensor(GRID)).detach()[:, 0]
    assert_allclose(converted, model.predict(GRID), atol=1e-12)


@pytest.mark.parametrize(
    "steps",
    [
        [UniformRegressor()],
        [StandardScaler().set_output(transform="pandas"), network()],
        [SplineTransformer(n_knots=4, sparse_output=True), UniformRegressor(bounds=(-9, 9))],
    ],
    ids=["alone", "a scaler and a network", "sparse splines and bounds"],
)
def test_pipelines(steps):
    fit = fit_function(make_pipeline(*steps), smooth, SQUARE, 300)
    assert largest_error(fit.model, smooth) == pytest.approx(fit.error, rel=0.05)


@pytest.mark.parametrize("weight", ["relative", lambda X: np.exp(-X[:, 0])])
def test_a_relative_error_has_its_known_value(weight):
    # The best constant for values from 1 to e is their harmonic mean.
    constant = UniformRegressor(bounds=(0, 0))
    fit = fit_function(constant, lambda X: -np.exp(X[:, 0]), (0, 1), 50, weight=weight)
    assert fit.error == pytest.approx((np.e - 1) / (np.e + 1))


@pytest.mark.parametrize("model", [UniformRegressor(), network()], ids=["linear", "network"])
def test_several_outputs_with_relative_errors(model):
    def function(X):
        return np.column_stack([1 + saddle(X), -1e6 * smooth(X)])

    fit = fit_function(model, function, SQUARE, 200, weight="relative")
    assert fit.y.shape == (fit.n_calls, 2)
    assert np.abs(fit.model.predict(GRID) / function(GRID) - 1).max() == pytest.approx(
        fit.error, rel=0.1
    )


def test_batches_progress_and_working_in_place_change_nothing(capsys):
    def in_place(X):
        X[:, 0] *= X[:, 1]
        return X[:, 0]

    plain = fit_function(UniformRegressor(), saddle, SQUARE, 100)
    assert capsys.readouterr() == ("", "")
    other = fit_function(UniformRegressor(), in_place, SQUARE, 100, batch_size=3, verbose=True)
    assert f"{other.n_calls}/100" in capsys.readouterr().err
    assert_array_equal(other.X, plain.X)
    reseeded = fit_function(UniformRegressor(), saddle, SQUARE, 100, random_state=1)
    assert not np.array_equal(reseeded.X[:50], plain.X[:50])


def test_a_constant_function():
    assert fit_function(network(), lambda X: np.full(len(X), 3), SQUARE, 64).error < 1e-9


@pytest.mark.parametrize(
    "failure", [KeyboardInterrupt(), OSError("The licence has expired"), SystemExit(1)]
)
@pytest.mark.parametrize("batch", [2, 16], ids=["before the first fit", "after it"])
def test_a_failure_loses_no_call_and_the_search_can_go_on(failure, batch):
    function = Recorded(saddle, batch, raising(failure))
    with pytest.warns(StoppedEarlyWarning, match=type(failure).__name__):
        fit = fit_function(UniformRegressor(), function, SQUARE, 200, batch_size=10)
    assert fit.stopped is failure
    assert_array_equal(fit.X, function.rows)
    assert_array_equal(fit.y, saddle(fit.X))
    assert fit.error == (np.inf if batch == 2 else pytest.approx(0.25))
    assert (fit.model is None) == (batch == 2)

    function.at = None
    resumed = fit_function(UniformRegressor(), function, SQUARE, 200, known=(fit.X, fit.y))
    assert_array_equal(resumed.X, function.rows)
    assert len(np.unique(resumed.X, axis=0)) == resumed.n_calls <= 200
    assert (resumed.error, resumed.stopped) == (pytest.approx(0.25), None)


def test_an_interrupt_between_calls_leaves_the_last_model():
    function, interrupts = Recorded(saddle), [KeyboardInterrupt]

    def unchanged(X):
        if len(function.batches) > 5 and interrupts:
            raise interrupts.pop()
        return X

    model = make_pipeline(FunctionTransformer(unchanged), UniformRegressor())
    with pytest.warns(StoppedEarlyWarning, match="KeyboardInterrupt"):
        fit = fit_function(model, function, SQUARE, 200)
    assert_array_equal(fit.X, function.rows)
    assert largest_error(fit.model, saddle) == pytest.approx(0.25)


def test_a_pipeline_that_breaks_down_loses_no_call():
    function = Recorded(saddle)

    def unchanged(X):
        if len(function.batches) > 5:
            raise ArithmeticError
        return X

    model = make_pipeline(FunctionTransformer(unchanged), UniformRegressor())
    with pytest.warns(StoppedEarlyWarning, match="there is no model"):
        fit = fit_function(model, function, SQUARE, 200)
    assert_array_equal(fit.X, function.rows)


def test_known_calls_that_fill_the_budget_need_no_more():
    X = np.vstack([GRID[::401], GRID[[0, 200, -201, -1]]])
    fit = fit_function(UniformRegressor(), raising(OSError), SQUARE, len(X), known=(X, saddle(X)))
    assert fit.error == pytest.approx(0.25)


def test_the_finite_values_of_a_faulty_batch_are_kept_even_if_warnings_are_errors():
    function = Recorded(saddle, 1, lambda X: np.append(np.nan, saddle(X[1:])))
    with pytest.raises(StoppedEarlyWarning, match=r"function gave nan at \[0\.") as caught:
        fit_function(UniformRegressor(), function, SQUARE, 200, batch_size=10)
    assert caught.value.fit.n_calls == 19
    assert_array_equal(caught.value.fit.y, saddle(caught.value.fit.X))


@pytest.mark.parametrize("missing", [np.nan, None])
def test_the_good_values_of_a_faulty_first_batch_are_on_the_error(missing):
    def function(X):
        return [a * b if a + b else missing for a, b in X]

    with pytest.raises(InputError, match="`fit` has the 9 good calls") as caught:
        fit_function(UniformRegressor(), function, SQUARE, 200, batch_size=10)
    assert_array_equal(caught.value.fit.y, saddle(caught.value.fit.X))


def test_a_weight_that_fails_costs_no_call():
    function, weight = Recorded(saddle), Recorded(lambda X: 2, 3, raising(OSError))
    with pytest.warns(StoppedEarlyWarning):
        fit = fit_function(UniformRegressor(), function, SQUARE, 200, weight=weight, batch_size=10)
    assert_array_equal(fit.X, function.rows)


def test_repeated_interrupts_lose_no_call():
    function = Recorded(saddle)

    def unchanged(X):
        if len(function.batches) > 5:
            raise KeyboardInterrupt
        return X

    model = make_pipeline(FunctionTransformer(unchanged), UniformRegressor())
    with pytest.warns(StoppedEarlyWarning, match="KeyboardInterrupt"):
        fit = fit_function(model, function, SQUARE, 200)
    assert_array_equal(fit.X, function.rows)


def test_too_few_calls_for_the_model_get_a_warning_before_any_is_made():
    function, model = Recorded(smooth), make_pipeline(PolynomialFeatures(8), UniformRegressor())
    with pytest.raises(UserWarning, match=r"far below the true one\. Give at least 184"):
        fit_function(model, function, SQUARE, 32)
    assert not function.batches


@pytest.mark.parametrize(
    ("function", "weight", "message"),
    [
        (lambda X: np.where(X[:, 0] > 0, 1, np.inf), None, r"gave inf at \[0.0, 0.0\]"),
        (lambda X: X[0], None, r"shape \(2,\) for \d+ rows"),
        (lambda X: np.ma.sqrt(X[:, 0] - 0.5), None, r"gave nan at \[0.0, 0.0\]"),
        (lambda X: [[1] * size for size in range(len(X))], None, "equally many"),
        (lambda X: 1.0, None, "of one point"),
        (lambda X: 1j * X[:, 0], None, "complex128"),
        (saddle, "relative", "has a zero in the box"),
        (lambda X: X[:, 0] - 0.3, "relative", "has a zero in the box"),
        (saddle, lambda X: -X[:, 0], "weight must give"),
    ],
)
def test_a_fault_in_the_first_batch_is_raised(function, weight, message):
    with pytest.raises(InputError, match=message):
        fit_function(UniformRegressor(), function, SQUARE, 100, weight=weight)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"box": [(0, 1), (2, 2)]}, r"box\[1\] is \(2, 2\)"),
        ({"box": [(0, np.inf)]}, r"box\[0\]"),
        ({"box": [(0, 1), (2,)]}, "a pair"),
        ({"box": [(0, 0, 0), (1, 1, 1)]}, "a pair"),
        ({"max_calls": 10}, "from 32 to"),
        ({"max_calls": 10**9}, "10,000,000"),
        ({"random_state": np.random.RandomState(0)}, "random_state"),
        ({"weight": lambda X: X[:, 0] - 0.5}, r"gave -0.5 at \[0.0, 0.0\]"),
        ({"model": UniformRegressor}, "is a class"),
        ({"batch_size": 0}, "batch_size"),
        ({"weight": "absolute"}, "weight is 'absolute'"),
        ({"known": ([[0.5, 2]], [1])}, "Row 0 of known lies outside"),
        ({"known": ([[0.5]], [1])}, "2 columns"),
        ({"model": ManhattanRegressor()}, "is a ManhattanRegressor"),
        ({"model": UniformRegressor("rleu", hidden_units=3)}, "rleu"),
        ({"model": UniformRegressor(hidden_units=(100, 100))}, "weights after its first layer"),
    ],
)
def test_bad_arguments_are_refused_before_any_call(arguments, message):
    function = Recorded(saddle)
    usual = {"model": UniformRegressor(), "function": function, "box": SQUARE, "max_calls": 100}
    with pytest.raises(InputError, match=message):
        fit_function(**usual | arguments)
    assert not function.batches
