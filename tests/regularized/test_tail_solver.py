import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, minimize

from nonsmooth.solvers.regularized import tails
from nonsmooth.solvers.regularized.tails import Tails, fit_tails, tail_means


def fit_one(*parts):
    return fit_tails([Tails(*parts)])[0]


def problem(seed, n, p, share):
    rng = np.random.default_rng(seed)
    groups = (np.arange(n) < rng.integers(1, n)).astype(np.intp)
    Z = (rng.normal(size=(n, p)) + rng.uniform(0, 2) * groups[:, None]) / np.sqrt(p)
    return Z, groups + 1.0, groups, np.maximum(1, share * np.bincount(groups))


def objective(fit, penalty):
    return fit.level + penalty * fit.weights @ fit.weights


def by_slsqp(Z, y, groups, counts, penalty):
    """The optimal weights and objective, over (w, b, t, ξ)."""
    n, p = Z.shape
    A, room = np.c_[Z, np.ones(n)], np.c_[np.eye(2)[groups], np.eye(n)]
    cost = np.r_[np.zeros(p + 1), 0.5, 0.5, 0.5 / counts[groups]]
    curvature = np.r_[np.full(p, penalty), np.zeros(n + 3)]
    result = minimize(
        lambda v: (cost @ v + curvature @ v**2, cost + 2 * curvature * v),
        np.r_[np.zeros(p + 1), np.full(n + 2, 2.0)],
        jac=True,
        method="SLSQP",
        bounds=[(None, None)] * (p + 3) + [(0, None)] * n,
        constraints=LinearConstraint(np.block([[-A, room], [A, room]]), np.r_[-y, y]),
        options={"ftol": 1e-13, "maxiter": 1000},
    )
    return result.x[:p], result.fun


def test_tail_means_count_fractions_of_a_value():
    means = tail_means(np.array([1.0, 4.0, 2.0]), np.array([1, 1.5, 2, 3]))
    np.testing.assert_allclose(means, [4, 5 / 1.5, 3, 7 / 3])


@pytest.mark.parametrize(("penalty", "weight"), [(2.0, 0.25), (0.1, 0.5)])
def test_two_points_solved_on_paper(penalty, weight):
    # |1/2 − w| + penalty · w² is least at w = min(1/2, 1 / (2 · penalty)).
    groups = np.array([0, 1])
    fit = fit_one(np.array([[-1.0], [1.0]]), groups + 1.0, groups, np.ones(2), penalty)
    assert fit.weights == pytest.approx([weight], abs=1e-7)
    assert fit.level == pytest.approx(0.5 - weight, abs=1e-7)


@pytest.mark.parametrize("share", [0, 0.37, 0.8, 1])
@pytest.mark.parametrize(("n", "p"), [(8, 12), (20, 3), (24, 10)])
@pytest.mark.parametrize("penalty", [0.003, 0.1, 3])
def test_agrees_with_slsqp(n, p, share, penalty):
    data = problem(n + p, n, p, share)
    fit = fit_one(*data, penalty)
    weights, optimum = by_slsqp(*data, penalty)
    assert fit.status == "converged"
    assert objective(fit, penalty) == pytest.approx(optimum, abs=1e-8)
    np.testing.assert_allclose(fit.weights, weights, atol=1e-3)


@hypothesis_settings(max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    n=st.integers(2, 80),
    p=st.integers(1, 30),
    share=st.floats(0, 1),
    log_penalty=st.floats(-4, 2),
    ties=st.booleans(),
)
def test_the_multipliers_prove_the_optimum(seed, n, p, share, log_penalty, ties):
    Z, y, groups, counts = problem(seed, n, p, share)
    Z, penalty = Z.round() if ties else Z, 10**log_penalty
    fit = fit_one(Z, y, groups, counts, penalty)
    u = fit.multipliers
    assert fit.status == "converged"
    assert abs(u.sum()) < 1e-4
    assert (np.abs(u) <= 0.5 / counts[groups] + 1e-6).all()
    assert (np.bincount(groups, np.abs(u)) <= 0.5 + 1e-6).all()
    dual = u @ (fit.bias - y) - np.sum((u @ Z) ** 2) / (4 * penalty)
    assert objective(fit, penalty) == pytest.approx(dual, abs=1e-4)


def test_an_unfinished_solve_says_so(monkeypatch):
    monkeypatch.setattr(tails, "MAX_ITER", 2)
    fit = fit_one(*problem(0, 30, 4, 0.5), 0.1)
    assert (fit.status, fit.n_iter) == ("max_iter", 2)


def test_programmes_side_by_side_end_as_each_would_alone():
    programmes = [Tails(*problem(seed, 30, 4, seed / 5), 10.0**-seed) for seed in range(6)]
    together = fit_tails(programmes)
    assert len({fit.n_iter for fit in together}) > 1
    for programme, fit in zip(programmes, together, strict=True):
        (alone,) = fit_tails([programme])
        assert fit.n_iter == alone.n_iter
        np.testing.assert_allclose(fit.weights, alone.weights, atol=1e-9)


def test_a_programme_that_breaks_down_leaves_the_others_alone():
    good, concave = (Tails(*problem(0, 30, 4, 0.5), penalty) for penalty in (0.1, -1e3))
    fits = fit_tails([concave, good])
    assert [fit.status for fit in fits] == ["stalled", "converged"]
    assert not fits[0].weights.any()
