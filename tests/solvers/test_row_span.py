"""Sparse inputs with fewer rows than columns, as texts are."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from nonsmooth.core.losses import ManhattanLoss, UniformLoss
from nonsmooth.core.problem import Problem
from nonsmooth.optimality.conditions import check_network
from nonsmooth.solvers.table import KINDS

pytestmark = pytest.mark.usefixtures("keep_sparse")

RNG = np.random.default_rng(0)
WORDS = RNG.poisson(0.03, (40, 400)).astype(float)
Y = RNG.normal(size=40)


def solve(problem):
    return KINDS[problem.loss.name].solvers[0](problem)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("repeats", [0, 9])
@pytest.mark.parametrize("loss", [UniformLoss(np.exp(Y)), ManhattanLoss(None, 0.3)])
def test_it_is_the_dense_fit(loss, repeats, fit_intercept, monkeypatch):
    monkeypatch.delattr("nonsmooth.solvers.exact.fit.DesignBackend")
    X = np.column_stack([np.vstack([WORDS[repeats:], WORDS[-1 : -1 - repeats : -1]]), np.ones(40)])
    dense = Problem(X, Y, loss, fit_intercept=fit_intercept)
    problem = replace(dense, X=sparse.csr_array(X))
    ours, theirs = solve(problem), solve(dense)
    assert ours.status == "converged"
    assert (ours.loss, ours.lower_bound) == pytest.approx((theirs.loss,) * 2, abs=1e-6)
    np.testing.assert_allclose(ours.network.parameters, theirs.network.parameters, atol=1e-5)
    assert check_network(ours.network, problem).proves == "global optimum"


def test_no_bound_rests_on_a_direction_that_the_products_lose():
    X = np.vstack([WORDS[:-1], WORDS[:1]])
    X = sparse.csr_array(np.column_stack([X, 1e-9 * (np.arange(40) == 0)]))
    # That last column tells the equal rows apart, so all rows can be fitted exactly.
    assert solve(Problem(X, Y, UniformLoss())).lower_bound < 1e-6
