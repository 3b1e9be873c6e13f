"""Derivatives and Newton steps, against finite differences and the full equations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nonsmooth import Network
from nonsmooth.core import derivatives as module
from nonsmooth.core.activations import ACTIVATIONS
from nonsmooth.solvers.nonconvex.newton import NewtonSystem
from nonsmooth.solvers.nonconvex.scaling import Residuals, layer_shapes
from nonsmooth.solvers.nonconvex.smoothing import Rounded, SmoothManhattan, SmoothUniform

seeds = st.integers(0, 2**32 - 1)
names = st.sampled_from(["tanh", "sigmoid", "softplus", "identity"])
depths = st.lists(st.integers(1, 3), max_size=4).map(tuple)


def random_network(rng, shapes, hidden, output="identity"):
    activations = [ACTIVATIONS[name] for name in [hidden] * (len(shapes) - 1) + [output]]
    tables = [rng.normal(size=shape) / np.sqrt(shape[1]) for shape in shapes]
    return Network.of_tables(activations, tables)


def residuals_of(network, X):
    shapes = tuple(layer.table.shape for layer in network.layers)
    inputs = np.vstack([X.T, np.ones(len(X))])
    return Residuals(network.activations, shapes, inputs, np.zeros(len(X)), np.ones(len(X)))


def differences(function, network):
    """Central differences of `function(network)`, with the parameters on the last axis."""
    start = network.parameters
    ahead, behind = (
        np.array(
            [function(network.with_parameters(start + step)) for step in h * np.eye(len(start))]
        )
        for h in (1e-6, -1e-6)
    )
    return (ahead - behind).T / 2e-6


@given(seeds, names, names, depths, st.booleans())
def test_derivatives_match_finite_differences_at_any_depth(seed, hidden, output, units, in_blocks):
    rng = np.random.default_rng(seed)
    network = random_network(rng, layer_shapes(2, units), hidden, output)
    X, weights = rng.normal(size=(50, 2)), rng.random(50)
    J = differences(lambda moved: moved.predict(X), network)
    assert_allclose(network.jacobian(X), J, atol=1e-7)

    residuals, step = residuals_of(network, X), rng.normal(size=J.shape[1])
    with pytest.MonkeyPatch.context() as patch:
        if in_blocks:
            patch.setattr(module, "BLOCK_ENTRIES", 1)
            patch.setattr(module, "LEAST_BLOCK_ROWS", 1)
        derivatives, bends = residuals.derivatives(residuals(network.parameters).forward)
        assert_allclose(derivatives.times(step), J @ step, atol=1e-6)
        assert_allclose(derivatives.transpose_times(weights), weights @ J, atol=1e-6)
        assert_allclose(derivatives.gram(weights), (J.T * weights) @ J, atol=1e-5)
        chosen = np.flatnonzero(step >= np.median(step))
        some = J[:, chosen]
        assert_allclose(derivatives.gram(weights, chosen), (some.T * weights) @ some, atol=1e-5)
        hessian = np.zeros((len(step), len(step)))
        derivatives.add_curvature(hessian, weights, bends)
    expected = differences(lambda moved: weights @ moved.jacobian(X), network)
    assert_allclose(hessian, expected, atol=1e-6)


@given(seeds, names, names, depths)
def test_the_gradient_of_several_outputs(seed, hidden, output, units):
    rng = np.random.default_rng(seed)
    network = random_network(rng, layer_shapes(2, (*units, 3))[:-1], hidden, output)
    X, weights = rng.normal(size=(5, 2)), rng.normal(size=(5, 3))
    expected = differences(lambda moved: np.sum(weights * moved.outputs(X)), network)
    assert_allclose(network.gradient(X, weights), expected, atol=1e-7)


@pytest.mark.parametrize("loss", [SmoothManhattan(0.1), SmoothUniform(0.1)])
@pytest.mark.parametrize("units", [(2,), (2, 3)])
@pytest.mark.parametrize(("rows", "features"), [(30, 2), (10, 250)], ids=["tall", "wide"])
@pytest.mark.parametrize("decay", [None, 0.2])
def test_the_newton_step_solves_the_full_equations(loss, units, rows, features, decay):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, features))
    network = random_network(rng, layer_shapes(features, units), "tanh")
    residuals = residuals_of(network, X)
    terms = loss.terms(rng.normal(size=rows), 0.5)
    sizes = np.hypot(terms, loss.width)
    diagonal, border = loss.hessian(loss.width**2 / sizes**3)
    gradient = loss.gradient(terms / sizes)
    rates = decay and np.full(len(network.parameters), decay)
    direct = decay and rates * network.parameters
    point = residuals(network.parameters)
    system = NewtonSystem(residuals, point, (diagonal, border), None, rates, rng)
    step, level = system.factorise(0.3)(gradient, direct)

    J = network.jacobian(X)
    slopes = gradient.rows + diagonal * (J @ step) + (border.rows * level if border else 0)
    of_penalty = (decay or 0) * (network.parameters + step)
    assert_allclose(slopes @ J + of_penalty + 0.3 * step / system.scales, 0, atol=1e-9)
    if border:
        assert border.rows @ J @ step + border.level * level == pytest.approx(-gradient.level)


@pytest.mark.parametrize(
    "loss", [SmoothManhattan(0.1), SmoothManhattan(0.1, 0.8), SmoothUniform(0.1)]
)
def test_the_smoothed_gradient_matches_finite_differences(loss):
    def value(point):
        terms = loss.terms(point[:-1], point[-1])
        return loss.value(terms, np.hypot(terms, loss.width), point[-1])

    point = np.random.default_rng(0).normal(size=6)
    terms = loss.terms(point[:-1], point[-1])
    differences = [value(point + step) - value(point - step) for step in 1e-6 * np.eye(6)]
    gradient = np.append(*loss.gradient(terms / np.hypot(terms, loss.width)))
    assert_allclose(gradient, np.array(differences) / 2e-6, atol=1e-8)


@pytest.mark.parametrize("name", ["relu", "leaky_relu"])
def test_a_rounded_corner_is_smooth_and_close(name):
    rounded, z = Rounded(ACTIVATIONS[name], 0.1), np.array([-2, -0.05, 0, 0.05, 2])
    assert_allclose(rounded.quick_value(z), ACTIVATIONS[name].value(z), atol=0.05)
    slopes, bends = rounded.quick_derivatives(z, None)
    ahead, behind = z + 1e-6, z - 1e-6
    assert_allclose(
        2e-6 * slopes, rounded.quick_value(ahead) - rounded.quick_value(behind), atol=1e-12
    )
    change = rounded.quick_derivatives(ahead, None)[0] - rounded.quick_derivatives(behind, None)[0]
    assert_allclose(2e-6 * bends, change, atol=1e-12)
