import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nonsmooth import check_optimality

UNIT = np.linspace(0, 1, 101)
THREE = np.array([-1.0, 0.0, 1.0])
LN9 = np.log(9)


def assert_fails(verdict, x, y):
    assert not verdict.holds
    assert verdict.proves == "not optimal"
    errors = np.abs(verdict.improved.predict(x.reshape(len(x), -1)) - y)
    loss = errors.max() if verdict.objective == "uniform" else errors.sum()
    assert loss == pytest.approx(verdict.improved_loss)
    assert loss < verdict.loss - verdict.tol


def test_best_line_to_a_parabola():
    verdict = check_optimality(([1.0], -1 / 8), UNIT, UNIT**2, loss="uniform")
    assert verdict.holds
    assert verdict.proves == "global optimum"
    assert verdict.loss == pytest.approx(1 / 8)
    assert_array_equal(verdict.positive, [50])
    assert_array_equal(verdict.negative, [0, 100])
    assert_array_equal(np.flatnonzero(verdict.multipliers), [0, 50, 100])
    assert_allclose(verdict.multipliers[[0, 50, 100]], [-1 / 4, 1 / 2, -1 / 4])
    assert verdict.direction is None


def test_shifted_line_fails():
    verdict = check_optimality(([1.0], -0.1), UNIT, UNIT**2)
    assert_fails(verdict, UNIT, UNIT**2)
    assert (verdict.positive.tolist(), verdict.negative.tolist()) == ([50], [])
    assert_array_equal(np.flatnonzero(verdict.multipliers), [50])


def test_best_cubic_to_a_quartic():
    x = np.cos(np.arange(41) * np.pi / 40)
    verdict = check_optimality(([0, 1, 0], -1 / 8), x[:, None] ** [1, 2, 3], x**4)
    assert verdict.proves == "global optimum"
    assert verdict.loss == pytest.approx(1 / 8)
    assert_array_equal(verdict.positive, [10, 30])
    assert_array_equal(verdict.negative, [0, 20, 40])


def test_the_median_holds_and_the_mean_fails():
    x, y = np.zeros(5), np.array([1.0, 2, 3, 10, 100])
    median = check_optimality(([0], 3), x, y, loss="manhattan")
    assert (median.proves, median.loss) == ("global optimum", 107)
    assert_allclose(median.multipliers, [1, 1, 0, -1, -1], atol=1e-12)
    assert [rows.tolist() for rows in (median.positive, median.zero, median.negative)] == [
        [0, 1],
        [2],
        [3, 4],
    ]
    assert_fails(check_optimality(([0], y.mean()), x, y, loss="manhattan"), x, y)


def test_best_manhattan_line_to_a_parabola():
    x = np.linspace(0, 1, 5)
    verdict = check_optimality(([1], -3 / 16), x, x**2, loss="manhattan")
    assert verdict.proves == "global optimum"
    assert verdict.loss == pytest.approx(7 / 16)
    assert_allclose(verdict.multipliers, [-1, 0.5, 1, 0.5, -1])


def test_flat_sigmoid_is_optimal_and_a_saturated_one_is_not():
    y = np.array([0.2, 0.8, 0.2])
    flat = check_optimality(([0], 0), THREE, y, activation="sigmoid")
    assert flat.proves == "global optimum"
    assert flat.loss == pytest.approx(0.3)
    saturated = check_optimality(([0], 40), THREE, y, activation="sigmoid")
    assert_fails(saturated, THREE, y)
    assert saturated.saturated_units == (0,)


def test_steep_sigmoid_fails_although_its_slopes_cancel():
    x, y = np.array([-1, -0.05, 0, 0.05, 1]), np.array([0.2, 0.2, 0.5, 0.8, 0.2])
    verdict = check_optimality(([40], 0), x, y, activation="sigmoid")
    assert verdict.loss == pytest.approx(0.8)
    assert_fails(verdict, x, y)


def test_one_tanh_unit_with_alternating_errors():
    x = np.linspace(-1, 1, 5)
    y = np.tanh(2 * x) + 0.01 * (-1.0) ** np.arange(5)
    verdict = check_optimality(([2], [0], [1], 0), x, y, activation="tanh")
    assert verdict.holds
    assert verdict.proves == "stationary point"
    assert verdict.loss == pytest.approx(0.01)
    assert verdict.dead_units == verdict.saturated_units == ()


@pytest.mark.parametrize("loss", ["uniform", "manhattan"])
def test_the_saddle_at_zero_passes_but_is_flagged(loss):
    x = np.linspace(-1, 1, 21)
    verdict = check_optimality(([0], [0], [0], 0), x, np.tanh(2 * x), loss=loss, activation="tanh")
    assert verdict.proves == "stationary point"
    assert verdict.dead_units == (0,)
    assert "Dead units: 0" in str(verdict)


@pytest.mark.parametrize(("weight", "loss"), [(-LN9, 0.9 - 1 / 82), (2 * LN9, 0.5 - 1 / 730)])
def test_both_local_minima_of_a_manhattan_sigmoid_are_only_stationary(weight, loss):
    verdict = check_optimality(
        ([weight], LN9), THREE, [0.1, 0.9, 0.5], loss="manhattan", activation="sigmoid"
    )
    assert verdict.proves == "stationary point"
    assert verdict.loss == pytest.approx(loss)
