"""Both rules against their definitions, written out plainly."""

import numpy as np
import pytest

from nonsmooth.core.activations import ACTIVATIONS
from nonsmooth.core.losses import UNIFORM
from nonsmooth.core.problem import Problem
from nonsmooth.errors import InputError
from nonsmooth.solvers.uniform.random_optimum import RULES, solve


def series(rows, length, seed=0):
    """Neighbouring columns are alike, as in the paper's data."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, length)).cumsum(axis=1) + 50, rng.integers(1, 3, rows) * 1.0


def plain_by_column(design, targets, rng):
    taken, residual = [], targets
    for _ in targets:
        scores = np.abs(residual @ design) * rng.uniform(1, 1.5, design.shape[1])
        scores[taken] = -1
        taken.append(scores.argmax())
        basis = np.linalg.qr(design[:, taken])[0]
        for _ in range(2):
            residual = residual - basis @ (basis.T @ residual)
    return taken


def plain_by_row(design, targets, rng):
    rows, taken = design[rng.permutation(len(targets))], []
    for step, row in enumerate(rows):
        taken.append(pivot := np.abs(row).argmax())
        rows[step + 1 :] -= np.outer(rows[step + 1 :, pivot] / row[pivot], row)
    return taken


@pytest.mark.parametrize("rows", [1, 7, 48, 110])
@pytest.mark.parametrize("plain", [plain_by_column, plain_by_row])
def test_a_rule_takes_the_columns_that_its_definition_does(plain, rows):
    design, targets = series(rows, 200)
    rule = RULES[plain.__name__.removeprefix("plain_")]
    columns, values = rule(design, targets, np.random.default_rng(5))
    assert columns.tolist() == plain(design, targets, np.random.default_rng(5))
    np.testing.assert_allclose(design[:, columns] @ values, targets, atol=1e-9)


@pytest.mark.parametrize("rule", RULES)
def test_seeds_give_different_basic_optima(rule):
    X, y = series(20, 90)
    problem = Problem(X, y - 1.5, UNIFORM, ACTIVATIONS["leaky_relu"])
    networks = [solve(problem, tie_break=rule, seed=seed).network for seed in (0, 1, 2, 0)]
    assert len({network.parameters.tobytes() for network in networks}) == 3
    for network in networks:
        assert np.count_nonzero(network.parameters) == 20
        np.testing.assert_allclose(network.predict(X), y - 1.5, atol=1e-8)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    ("X", "y", "activation"),
    [
        (*series(9, 4), "identity"),
        (np.repeat(series(3, 9)[0], 2, axis=0), np.tile([1.0, 2.0], 3), "identity"),
        (np.zeros((2, 5)), np.array([1.0, 2.0]), "identity"),
        (*series(3, 9), "sigmoid"),
    ],
)
def test_rows_without_an_exact_fit_are_refused(rule, X, y, activation):
    with pytest.raises(InputError, match="Use basic or min_norm"):
        solve(Problem(X, y, UNIFORM, ACTIVATIONS[activation]), tie_break=rule)


@pytest.mark.parametrize("unit", [1e-30, 1, 1e60])
def test_columns_that_single_precision_cannot_tell_apart(unit):
    rng = np.random.default_rng(0)
    design = unit * (1e8 + rng.normal(size=(12, 300)))
    targets = rng.integers(1, 3, 12) * 1.0
    targets -= targets.mean()  # So that even the first scores hang on the last digits.
    columns, values = RULES["by_column"](design, targets, np.random.default_rng(5))
    assert columns.tolist() == plain_by_column(design, targets, np.random.default_rng(5))
    np.testing.assert_allclose(design[:, columns] @ values, targets, atol=1e-5)
