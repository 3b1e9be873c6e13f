"""Weights, quantiles, penalties, limits and sparse inputs, against independent solvers."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from nonsmooth.core.activations import ACTIVATIONS
from nonsmooth.core.losses import UniformLoss
from tests.solvers.mixed_problems import (
    highs_network,
    highs_network_at,
    mixed_problem,
    padded,
    solve,
    violation,
)

pytestmark = pytest.mark.usefixtures("keep_sparse")

BATCH = 50


def rounding(problem, network):
    """What the loss cannot resolve: heavy weights magnify the rounding of the predictions."""
    return problem.loss(1e-15 * (np.abs(padded(problem)) @ np.abs(network.parameters)))


def imbalance(problem, solution):
    """How far the multipliers are from the KKT conditions' balance, as a share of their size."""
    rows, multipliers = [padded(problem)], [solution.multipliers]
    if problem.bounds:
        rows.append(np.eye(rows[0].shape[1])[:-1])
        multipliers.append(solution.bound_multipliers)
    if problem.constraints:
        rows.append(sparse.csr_array(problem.constraints.matrix).toarray())
        multipliers.append(solution.constraint_multipliers)
    rows, multipliers = np.vstack(rows), np.concatenate(multipliers)
    excess = np.abs(multipliers @ rows)
    excess[:-1] -= problem.l1_penalty
    excess[-1] *= problem.fit_intercept
    return excess.max() / (1 + (np.abs(multipliers) @ np.abs(rows)).max())


@pytest.mark.parametrize("first", range(0, 500, BATCH))
def test_mixed_problems_agree_with_highs(first):
    stalled = 0
    for seed in range(first, first + BATCH):
        problem = mixed_problem(seed)
        solution, theirs = solve(problem), highs_network(problem)
        reference, spread = problem.loss_of(theirs), np.ptp(problem.y) or 1.0
        noise = rounding(problem, solution.network) + 1e-10 * reference
        assert solution.loss == pytest.approx(problem.loss_of(solution.network), rel=1e-12), seed
        assert solution.loss <= reference + 1e-6 * spread + noise, seed
        assert solution.lower_bound <= reference + 1e-9 * spread + noise, seed
        assert solution.loss - solution.lower_bound <= 1e-6 * (spread + reference) + 50 * noise, (
            seed
        )
        assert violation(problem, solution.network) <= 1e-9, seed
        assert problem.fit_intercept or solution.network.biases[0] == 0, seed
        assert imbalance(problem, solution) <= 1e-7, seed
        stalled += solution.status != "converged"
    assert stalled <= 2  # With extreme weights, a tie-break may stay unconfirmed.


@pytest.mark.parametrize("name", ["leaky_relu", "sigmoid", "softplus"])
def test_through_an_activation_no_lower_level_is_feasible(name):
    activation, checked = ACTIVATIONS[name], 0
    for seed in range(0, 60, 2):
        problem = mixed_problem(seed)
        weights = problem.loss.weights
        problem = replace(
            problem,
            y=activation.value(problem.y / (1 + np.abs(problem.y).max()) * 2),
            loss=UniformLoss(None if weights is None else weights.clip(0, 10)),
            activation=activation,
        )
        if np.abs(problem.X).max() > 1e3:
            continue
        solution, slack = solve(problem), 1e-6 * (np.ptp(problem.y) or 1.0)
        assert violation(problem, solution.network) <= 1e-9, seed
        assert solution.loss - solution.lower_bound <= slack, seed
        for level in (solution.loss - slack, solution.loss + slack):
            if level > 0 and (theirs := highs_network_at(problem, level)):
                assert problem.loss_of(theirs) >= solution.lower_bound - slack / 100, seed
                checked += 1
    assert checked > 30
