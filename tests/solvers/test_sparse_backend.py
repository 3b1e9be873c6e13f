"""Each way to an optimum with sparse inputs, limits or a penalty, against independent answers."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse.linalg  # noqa: F401  (so that its solver can be taken away)
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.optimize import LinearConstraint
from statsmodels import datasets

from nonsmooth.core.losses import MANHATTAN, UNIFORM, ManhattanLoss
from nonsmooth.core.problem import Problem
from nonsmooth.solvers.exact import face_projection, minimum_norm
from nonsmooth.solvers.exact.programme import Programme
from tests.solvers.mixed_problems import solve
from tests.solvers.test_weights_and_limits import assert_optimal, limited, noisy

pytestmark = pytest.mark.usefixtures("keep_sparse")


@pytest.mark.parametrize(
    ("quantile", "expected"),
    [
        (0.1, [0.4017657593, 110.1415742049]),
        (0.25, [0.4741032082, 95.4835396346]),
        (0.75, [0.6440141394, 62.3965855290]),
        (0.9, [0.6862994804, 67.3508720801]),
    ],
)
@pytest.mark.parametrize("bounds", [None, (-10, 10)])
def test_engels_quantiles_are_those_of_quantreg(quantile, expected, bounds):
    """Computed with `rq(foodexp ~ income, tau, engel)` of quantreg 5.94."""
    data = datasets.engel.load_pandas().data
    loss = ManhattanLoss(quantile=quantile)
    solution = solve(limited(Problem(data[["income"]].values, data.foodexp.values, loss), bounds))
    assert solution.status == "converged"
    assert solution.network.parameters == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("density", [0.02, 1.0])
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize(
    ("loss", "alpha", "bounds"),
    [(MANHATTAN, 0.01, None), (MANHATTAN, 0.0, (0, 0.05)), (UNIFORM, 0.0, (-0.02, 0.02))],
)
def test_wide_fits_are_solved_over_the_rows(
    density, fit_intercept, loss, alpha, bounds, monkeypatch
):
    monkeypatch.delattr("scipy.sparse.linalg.splu")
    X = sparse.random_array((40, 3000 if density < 1 else 600), density=density, random_state=0)
    problem = limited(noisy(X.tocsr(), loss, alpha=alpha, fit_intercept=fit_intercept), bounds)
    assert_optimal(problem, solve(problem))


def rising_splines(loss, n_rows=2000, count=20):
    x = np.linspace(0, 1, n_rows)
    knots = np.concatenate([[0, 0, 0], np.linspace(0, 1, count - 2), [1, 1, 1]])
    y = np.sqrt(x) + np.random.default_rng(0).normal(0, 0.1, n_rows)
    problem = Problem(sparse.csr_array(BSpline.design_matrix(x, knots, 3)), y, loss)
    return limited(problem, None, [LinearConstraint(np.diff(np.eye(count), axis=0), 0)])


@pytest.mark.parametrize("fit_intercept", [False, True])
def test_least_distance_gives_the_tie_break_of_the_path(fit_intercept, monkeypatch):
    problem = replace(rising_splines(UNIFORM), fit_intercept=fit_intercept)
    with monkeypatch.context() as patch:
        patch.delattr(minimum_norm, "by_path")
        solution = solve(problem)
    assert_optimal(problem, solution)
    monkeypatch.setattr(minimum_norm, "NARROW_WIDTH", 0)
    assert solution.network.weights == pytest.approx(solve(problem).network.weights, abs=1e-5)


@pytest.mark.parametrize("kind", ["splines", "ties", "penalty"])
@pytest.mark.parametrize("hasty", [False, True])
def test_screening_changes_no_fit(kind, hasty, monkeypatch):
    loss, rng = ManhattanLoss(quantile=0.3), np.random.default_rng(0)
    X = rng.integers(4, size=(2000, 4)).astype(float)
    problem = {
        "splines": rising_splines(loss),
        "ties": limited(Problem(X, X[:, 0] + rng.integers(30, size=2000), loss), (0, 0.5)),
        "penalty": noisy(X + 1e4, loss, alpha=0.1),
    }[kind]
    monkeypatch.setattr("nonsmooth.solvers.exact.backends.minimise_with_limits", lambda *_: None)
    if hasty:  # Signs are then fixed too early, and some prove wrong.
        monkeypatch.setattr(face_projection, "DECIDED", 0.3)
    screened, fixing = [], Programme.fixing
    monkeypatch.setattr(Programme, "fixing", lambda *a: screened.append(a) or fixing(*a))
    solution = solve(problem)
    assert len(screened) == 1
    assert_optimal(problem, solution)
    monkeypatch.setattr(face_projection, "DECIDED", np.inf)
    assert solution.network.weights == pytest.approx(solve(problem).network.weights, abs=1e-5)


@pytest.mark.parametrize(
    ("loss", "alpha", "bounds"), [(MANHATTAN, 0.05, None), (UNIFORM, 0.0, (-0.01, 0.01))]
)
def test_an_offset_changes_no_weight_of_a_wide_array(loss, alpha, bounds):
    X = np.random.default_rng(1).normal(size=(30, 600))
    problem = limited(noisy(X, loss, alpha=alpha), bounds)
    plain, moved = solve(problem), solve(replace(problem, X=X + 1e5))
    assert_optimal(problem, plain)
    assert moved.status == "converged"
    assert moved.lower_bound <= plain.loss * (1 + 1e-9)
    assert moved.network.weights == pytest.approx(plain.network.weights, abs=1e-6)


def test_a_path_takes_more_rows_in_its_stride():
    X = np.random.default_rng(14).normal(size=(700, 110))
    problem = limited(noisy(X, UNIFORM), (0, 1))
    solution = solve(problem)
    assert_optimal(problem, solution)
    assert solution.n_iter < 50


@pytest.mark.parametrize("loss", [UNIFORM, MANHATTAN])
def test_an_array_of_many_splines_gives_the_fit_of_its_sparse_copy(loss):
    problem = replace(rising_splines(loss, 3000, 100), constraints=None, fit_intercept=False)
    solution, dense = solve(problem), solve(replace(problem, X=problem.X.toarray()))
    assert dense.n_iter == solution.n_iter
    assert dense.network.weights == pytest.approx(solution.network.weights, abs=1e-10)
    by_basis = solve(replace(problem, X=problem.X.toarray(), rcond=1e-12))
    assert solution.loss == pytest.approx(by_basis.loss, rel=1e-8)
