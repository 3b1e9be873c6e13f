"""What should change nothing changes neither the loss, the verdict nor the smallest weights."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.optimize import LinearConstraint

from nonsmooth import ManhattanRegressor, UniformRegressor
from nonsmooth.core.limits import Constraints, Limits
from nonsmooth.core.losses import UNIFORM, ManhattanLoss
from nonsmooth.core.problem import Problem
from nonsmooth.optimality.conditions import check_network
from nonsmooth.solvers.exact import fit
from tests.solvers import shapes
from tests.solvers.mixed_problems import solve, sparse_inputs


def normal(rng):
    X = rng.normal(size=(rng.integers(20, 200), rng.integers(1, 12)))
    return X, X.sum(axis=1) + rng.standard_t(3, len(X))


def wide(rng):
    X = rng.normal(size=(rng.integers(3, 20), rng.integers(20, 60)))
    return X, rng.normal(size=len(X))


def factors(rng):
    X = sparse_inputs("factors", rng).toarray()
    return X, X @ rng.normal(size=X.shape[1]) + rng.normal(size=len(X))


def polynomial(rng):
    x = np.linspace(-1, 1, rng.integers(50, 400))
    return x[:, None] ** np.arange(1, rng.integers(3, 9)), np.abs(x - rng.random())


SHAPES = [normal, wide, factors, polynomial, shapes.one_hot, shapes.tied_columns]
both_losses = pytest.mark.parametrize(
    "loss", [UNIFORM, ManhattanLoss(None, 0.3)], ids=["max", "sum"]
)
every_shape = pytest.mark.parametrize("shape", SHAPES)


def seeded(test):
    return settings(max_examples=4)(given(seed=st.integers(0, 10**6))(test))


def draw(shape, loss, seed):
    rng = np.random.default_rng(seed)
    X, y = shape(rng)
    return Problem(X, (y - y.mean()) / y.std(), loss), rng


def assert_same(first, second):
    fits = solve(first), solve(second)
    for problem, found in zip((first, second), fits, strict=True):
        assert found.status == "converged"
        own = replace(problem, stopping_gap=found.loss - found.lower_bound)
        assert check_network(found.network, own).proves == "global optimum"
    rounding = 1e-13 * first.loss(first.y)
    assert fits[1].loss == pytest.approx(fits[0].loss, rel=1e-8, abs=1e-9 + rounding)
    weights = [each.network.weights[0] for each in fits]
    assert weights[1] == pytest.approx(weights[0], abs=1e-5 * (1 + np.abs(weights[0]).max()))


@both_losses
@every_shape
@seeded
def test_bounds_that_do_not_bind(shape, loss, seed):
    problem, rng = draw(shape, loss, seed)
    room = np.abs(solve(problem).network.weights[0]) + 10.0 ** rng.integers(-1, 7)
    assert_same(problem, replace(problem, bounds=Limits(-room, room)))


@both_losses
@every_shape
@seeded
def test_constraints_that_do_not_bind(shape, loss, seed):
    problem, rng = draw(shape, loss, seed)
    parameters = solve(problem).network.parameters
    matrix = rng.integers(-2, 3, (5, len(parameters))).astype(float)
    given = LinearConstraint(matrix, ub=matrix @ parameters + 10.0 ** rng.integers(-1, 5, 5))
    assert_same(
        problem, replace(problem, constraints=Constraints.of(given, len(matrix.T) - 1, True))
    )


@both_losses
@every_shape
@seeded
def test_shuffled_rows(shape, loss, seed):
    problem, rng = draw(shape, loss, seed)
    if seed % 2:
        problem = replace(problem, bounds=Limits.of((0, 1), problem.X.shape[1]))
    if seed % 3 and loss is not UNIFORM:
        problem = replace(problem, alpha=0.01)
    assert_same(problem, problem.on_rows(rng.permutation(len(problem.y))))


@both_losses
@every_shape
@seeded
def test_a_sparse_copy(shape, loss, seed):
    problem, _ = draw(shape, loss, seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fit, "SMALL_WORK", 0)
        assert_same(problem, replace(problem, X=sparse.csr_array(problem.X)))


@both_losses
@pytest.mark.parametrize("shape", [normal, polynomial])
@pytest.mark.parametrize("orders", [1, 4, 12])
@seeded
def test_weights_are_scaled_rows(shape, loss, orders, seed):
    problem, rng = draw(shape, loss, seed)
    weights = 10 ** rng.uniform(-orders, orders, len(problem.y))
    weighted = replace(problem, loss=replace(loss, weights=weights), fit_intercept=False)
    scaled = replace(weighted, X=problem.X * weights[:, None], y=problem.y * weights, loss=loss)
    assert_same(weighted, scaled)


@both_losses
@every_shape
@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_a_factor_on_all_weights_is_one_on_all_rows(shape, loss, factor):
    problem, rng = draw(shape, loss, 0)
    weights = factor * rng.uniform(0.1, 10, len(problem.y))
    weighted = replace(problem, loss=replace(loss, weights=weights), fit_intercept=False)
    scaled = replace(weighted, X=problem.X * weights[:, None], y=problem.y * weights, loss=loss)
    assert_same(weighted, scaled)


@every_shape
@seeded
def test_whole_manhattan_weights_are_repeated_rows(shape, seed):
    problem, rng = draw(shape, ManhattanLoss(None, 0.3), seed)
    problem = replace(problem, alpha=0.01 * (seed % 2))
    counts = rng.integers(4, size=len(problem.y)) + (np.arange(len(problem.y)) == 0)
    weighted = replace(problem, loss=replace(problem.loss, weights=counts.astype(float)))
    assert_same(weighted, problem.on_rows(np.arange(len(counts)).repeat(counts)))


@pytest.mark.parametrize("regressor", [UniformRegressor, ManhattanRegressor])
def test_outputs_share_one_basis_and_fit_as_they_do_alone(regressor, monkeypatch):
    rng = np.random.default_rng(0)
    X, Y, weights = rng.normal(size=(80, 5)), rng.normal(size=(80, 4)), rng.random((80, 4))
    alone = [regressor().fit(X, y, each).coef_ for y, each in zip(Y.T, weights.T, strict=True)]
    built, build_basis = [], fit.build_basis
    monkeypatch.setattr(fit, "build_basis", lambda *a: built.append(a) or build_basis(*a))
    assert np.array_equal(regressor().fit(X, Y, weights).coef_, alone)
    assert len(built) == 1


@pytest.mark.filterwarnings("ignore:The fit left out")
def test_a_weak_direction_is_kept_only_for_the_output_that_depends_on_it():
    rng = np.random.default_rng(0)
    start, gap = rng.normal(size=300), rng.integers(2, size=300)
    X = np.column_stack([1 + start / 100, 1 + start / 100 + gap * 1e-7]).astype(np.float32)
    Y = np.column_stack([rng.normal(size=300), 1e7 * (X[:, 1].astype(float) - X[:, 0])])
    alone = [UniformRegressor().fit(X, y) for y in Y.T]
    assert [each.n_dropped_ for each in alone] == [1, 0]
    assert np.array_equal(UniformRegressor().fit(X, Y).coef_, [each.coef_ for each in alone])


@pytest.mark.parametrize("seed", range(4))
def test_many_sparse_splines_have_the_smallest_weights_of_their_dense_copy(seed):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.random(1500))
    X = BSpline.design_matrix(x, np.pad(np.linspace(0, 1, 90), 3, mode="edge"), 3)
    problem = Problem(sparse.csr_array(X), rng.standard_cauchy(1500), UNIFORM)
    fits = solve(problem), solve(replace(problem, X=X.toarray(), rcond=1e-12))
    norms = [np.linalg.norm(each.network.weights) for each in fits]
    assert norms[0] <= 1.02 * norms[1]
