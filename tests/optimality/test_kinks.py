"""Verdicts at kinks, against linear programmes over every choice of sides."""

from itertools import pairwise, product

import numpy as np
import pytest
from scipy.optimize import linprog

from nonsmooth import Network, check_optimality
from nonsmooth.core.activations import ACTIVATIONS, IDENTITY

LOSSES = ["uniform", "manhattan"]
FLAT_SIDE = {"relu": 0.0, "leaky_relu": 0.01}


def loss_of(network, X, y, loss):
    errors = np.abs(network.predict(X) - y)
    return errors.max() if loss == "uniform" else errors.sum()


def pieces(network, x):
    """For each choice of sides at this row's kinks: its gradient, and `G` with `G d ≥ 0` there."""
    size, flat = len(network.parameters), FLAT_SIDE[network.activation.name]
    found, start = [(np.zeros((len(x), size)), np.zeros((0, size)))], 0
    for layer in network.layers:
        z = layer.weights @ x + layer.biases
        own = np.zeros((len(z), size))
        own[:, start : start + layer.table.size] = np.kron(np.eye(len(z)), np.append(x, 1))
        kinks = np.flatnonzero((z == 0) & bool(layer.activation.kinks))
        earlier, found = found, []
        for (inputs, cone), sides in product(earlier, product([-1, 1], repeat=len(kinks))):
            rates, signs = layer.weights @ inputs + own, np.sign(z)
            signs[kinks] = sides
            slopes = np.where(signs > 0, 1.0, flat) if layer.activation.kinks else np.ones(1)
            found.append((slopes[:, None] * rates, np.r_[cone, signs[kinks, None] * rates[kinks]]))
        x, start = layer.activation.value(z), start + layer.table.size
    return [(gradient[0], cone) for gradient, cone in found]


def steepest(gradients, errors, loss, cone):
    """The least slope of the loss over a box in the cone. Each row has a list of gradients."""
    size, count = cone.shape[1], 1 if loss == "uniform" else len(errors)
    rows = [np.append(-side, np.zeros(count)) for side in cone]
    for row, error in enumerate(errors):
        for sign, gradient in product([np.sign(error)] if error else [-1, 1], gradients[row]):
            rows.append(np.append(sign * gradient, -np.eye(count)[row % count]))
    bounds = [(-1, 1)] * size + [(None, None)] * count
    cost = np.append(np.zeros(size), np.ones(count))
    return linprog(cost, np.array(rows), np.zeros(len(rows)), bounds=bounds).fun


def enumerated(network, X, y, loss):
    """Whether Clarke's condition holds, and whether any direction descends."""
    errors = network.predict(X) - y
    rows = np.abs(errors) >= (np.abs(errors).max() if loss == "uniform" else 0)
    choices, errors = [pieces(network, x) for x in X[rows]], errors[rows]
    if np.prod([len(each) for each in choices]) > 64:
        return None
    everything = [[gradient for gradient, _ in each] for each in choices]
    clarke = steepest(everything, errors, loss, np.zeros((0, len(network.parameters)))) > -1e-9
    return clarke, not clarke or any(
        steepest([[g] for g, _ in chosen], errors, loss, np.vstack([c for _, c in chosen])) < -1e-9
        for chosen in product(*choices)
    )


def small_case(rng, hidden, activation, loss):
    """Whole numbers put rows exactly on kinks, and tie the deviations."""
    widths = [1, *hidden, 1]
    tables = [rng.integers(-1, 2, (after, before + 1)) for before, after in pairwise(widths)]
    tables[-1][0, :-1] = rng.choice([-1, 1], hidden[-1])
    activations = [ACTIVATIONS[activation]] * len(hidden) + [IDENTITY]
    network = Network.of_tables(activations, [table.astype(float) for table in tables])
    X = np.arange(-3.0, 4)[:, None] * rng.choice([0.5, 1])
    if loss == "uniform":
        errors = (-1.0) ** np.cumsum(rng.random(len(X)) < 0.85) * (rng.random(len(X)) < 0.6)
        errors[len(X) // 2] = rng.choice([-1, 1])
    else:
        errors = rng.choice([-1.0, 0, 1], len(X), p=[0.15, 0.7, 0.15])
        errors[rng.integers(len(X))] = rng.choice([-1, 1])
    y = network.predict(X) - errors
    return network, X, y, np.array_equal(network.predict(X) - y, errors)


def agreed_verdict(network, X, y, loss):
    """None if there are too many choices to enumerate."""
    if (truth := enumerated(network, X, y, loss)) is None:
        return None
    clarke, descends = truth
    verdict = check_optimality(network, X, y, loss=loss)
    if verdict.proves == "not optimal":
        assert loss_of(verdict.improved, X, y, loss) < verdict.loss - 1e-9
        assert descends
    else:
        assert verdict.holds and clarke
        assert verdict.proves == "Clarke stationary point" or not descends
    return verdict


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("hidden", "activation"), [((1,), "leaky_relu"), ((2,), "relu"), ((2, 1), "relu")]
)
def test_verdicts_agree_with_enumeration(hidden, activation, loss):
    rng, at_kinks = np.random.default_rng(0), set()
    for _ in range(40):
        network, X, y, exact = small_case(rng, hidden, activation, loss)
        verdict = agreed_verdict(network, X, y, loss) if exact else None
        if verdict and verdict.n_kinks:
            at_kinks.add(verdict.holds)
    assert at_kinks == {True, False}


def test_one_row_on_many_kinks_in_two_layers():
    rng, relu, seen = np.random.default_rng(0), ACTIVATIONS["relu"], set()
    X = np.arange(-2.0, 3)[:, None]
    for loss, sign, _ in product(LOSSES, [-1, 1], range(4)):
        weights = [rng.choice([-5.0, -2, 1, 3], shape) for shape in [(3, 1), (2, 3), (1, 2)]]
        tables = [np.pad(each, [(0, 0), (0, 1)]) for each in weights]
        network = Network.of_tables([relu, relu, IDENTITY], tables)
        errors = sign * np.array([1, -1, 1, -1, 1] if loss == "uniform" else [0, 0, 1, 0, 0])
        if verdict := agreed_verdict(network, X, network.predict(X) - errors, loss):
            seen.add(verdict.holds)
    assert seen == {True, False}


X = np.array([-1.0, 0, 1])
HINGE = ([1.0], [0.0], [1.0], 0.0)


def test_a_convex_kink_rules_out_descent():
    # The middle row lies too high and the first too low, but a rising hinge cannot mend that.
    verdict = check_optimality(HINGE, X, [1, -1, 2], activation="relu")
    assert (verdict.proves, verdict.n_kinks) == ("stationary point", 1)


def test_descent_is_found_on_one_side_of_a_concave_kink():
    # With the left slope the first two gradients cancel; moving the kink left parts the rows.
    verdict = check_optimality(HINGE, X, [-1, 1, 0], activation="relu")
    assert verdict.proves == "not optimal"
    assert "not on one side" in verdict.reason
    assert verdict.improved.biases[0] > 0


@pytest.mark.parametrize(("bias", "holds"), [(1e-9, True), (1e-7, True), (1e-3, False)])
def test_a_kink_counts_within_the_tolerance(bias, holds):
    y = np.array([1, -1, 2 + bias])
    assert check_optimality(([1.0], [bias], [1.0], 0.0), X, y, activation="relu").holds == holds
