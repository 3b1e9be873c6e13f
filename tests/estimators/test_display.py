"""The picture of a fit's errors."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from nonsmooth import ErrorBandDisplay, ManhattanRegressor, UniformClassifier, UniformRegressor
from nonsmooth.errors import InputError

X = np.linspace(0, 1, 101)[:, None]
Y = X[:, 0] ** 2


def draw(*arguments, **options):
    return ErrorBandDisplay.from_estimator(*arguments, ax=Figure().subplots(), **options)


def test_the_support_rows_touch_the_band_in_turn():
    display = draw(UniformRegressor().fit(X, Y), X, Y, c="red")
    np.testing.assert_allclose(display.line_.get_ydata(), X[:, 0] - 1 / 8 - Y, atol=1e-6)
    marks = display.support_.get_offsets()
    np.testing.assert_allclose(marks, [[0, -1 / 8], [0.5, 1 / 8], [1, -1 / 8]], atol=1e-6)
    assert (display.band_.get_y(), display.band_.get_height()) == pytest.approx((-1 / 8, 1 / 4))
    assert display.line_.get_color() == "red"
    again = Figure().subplots()
    assert display.plot(again).ax_ is again


def test_a_pipeline_is_drawn_over_its_own_input_with_weighted_errors():
    frame, y = pd.DataFrame({r"$\cost$": X[:, 0]}), np.exp(X[:, 0])
    model = make_pipeline(PolynomialFeatures(2), UniformRegressor())
    model.fit(frame, y, uniformregressor__error_weight=1 / y)
    display = draw(model, frame, y, error_weight=1 / y)
    heights = display.support_.get_offsets()[:, 1] / model[-1].loss_
    np.testing.assert_allclose(heights, [1, -1, 1, -1], atol=1e-4)
    assert display.ax_.get_xlabel() == r"$\cost$"
    display.figure_.draw_without_rendering()
    with pytest.raises(InputError, match="fitted with error_weight"):
        draw(model, frame, y)


def test_other_rows_get_the_band_but_no_support():
    model = UniformRegressor().fit(X, Y)
    for rows in (X[::2], X + 0.1, np.roll(X, 7)):
        display = draw(model, rows, rows[:, 0] ** 2)
        assert display.support_ is None
        assert display.loss == model.loss_


def test_a_manhattan_fit_has_no_band_and_marks_the_rows_on_it():
    y = np.exp(X[:, 0])
    display = draw(ManhattanRegressor().fit(X, y), sparse.csr_array(X), y)
    assert display.band_ is None
    assert display.support.tolist() == [25, 75]


def test_no_line_crosses_a_gap_in_the_grid():
    rows = np.r_[0:30, 60:101]
    display = draw(UniformRegressor().fit(X, Y), X[rows], Y[rows])
    assert np.flatnonzero(np.isnan(display.line_.get_ydata())).tolist() == [30]


def test_one_of_several_outputs():
    both = np.column_stack([Y, 4 * Y])
    assert draw(UniformRegressor().fit(X, both), X, both, output=1).loss == pytest.approx(0.5)


def test_bad_arguments_are_named():
    model = UniformRegressor().fit(X, Y)
    with pytest.raises(InputError, match="output is 1"):
        draw(model, X, Y, output=1)
    with pytest.raises(InputError, match="x has shape"):
        draw(model, X, Y, x=[1, 2])
    with pytest.raises(InputError, match="Cannot draw a UniformClassifier"):
        draw(UniformClassifier(), X, Y)
    with pytest.raises(NotFittedError):
        draw(UniformRegressor(), X, Y)
