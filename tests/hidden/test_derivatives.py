import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nonsmooth import Network
from nonsmooth.core.activations import ACTIVATIONS
from nonsmooth.solvers.nonconvex.layer import Layer, Tangent
from nonsmooth.solvers.nonconvex.smoothing import Rounded, SmoothManhattan, SmoothUniform
from nonsmooth.solvers.nonconvex.systems import NewtonSystem

seeds = st.integers(0, 2**32 - 1)


class ByUnit:
    """A network whose parameters are in the trainer's order: `(w, b, outer)` for each unit."""

    def __init__(self, shape, parameters):
        self.shape, self.parameters = shape, parameters
        table = np.arange(len(parameters) - 1).reshape(len(shape.biases), -1)
        self.order = np.r_[table[:, :-1].ravel(), table[:, -1], len(parameters) - 1]

    def with_parameters(self, parameters):
        return ByUnit(self.shape, parameters)

    def jacobian(self, X):
        network = self.shape.with_parameters(self.parameters[self.order])
        return network.jacobian(X)[:, np.argsort(self.order)]


def random_point(rng, activation, rows, features, units):
    X = rng.normal(size=(rows, features))
    layer = Layer(ACTIVATIONS[activation], np.vstack([X.T, np.ones(rows)]), np.zeros(rows), True)
    parameters = rng.normal(size=units * (features + 2) + 1) / np.sqrt(features)
    shape = Network(layer.activation, np.zeros((units, features)), np.zeros(units), np.zeros(units))
    return X, ByUnit(shape, parameters), Tangent(layer, layer.forward(parameters))


@given(seeds, st.sampled_from(["tanh", "sigmoid", "softplus", "identity"]), st.integers(1, 3))
def test_the_implicit_derivatives_match_the_explicit_jacobian(seed, activation, units):
    rng = np.random.default_rng(seed)
    X, network, tangent = random_point(rng, activation, 7, 2, units)
    J, step, weights = network.jacobian(X), rng.normal(size=4 * units + 1), rng.random(7)
    assert_allclose(tangent.push(step), J @ step, atol=1e-10)
    assert_allclose(tangent.pull(weights), weights @ J, atol=1e-10)
    assert_allclose(tangent.gram(weights), (J.T * weights) @ J, atol=1e-10)
    ahead, behind = (
        weights @ network.with_parameters(network.parameters + length * step).jacobian(X)
        for length in (1e-6, -1e-6)
    )
    assert_allclose(tangent.curvature(weights) @ step, (ahead - behind) / 2e-6, atol=1e-6)


@pytest.mark.parametrize("loss", [SmoothManhattan(0.1), SmoothUniform(0.1)])
@pytest.mark.parametrize(("rows", "features"), [(30, 2), (10, 60)], ids=["tall", "wide"])
def test_the_newton_step_solves_the_full_equations(loss, rows, features):
    rng = np.random.default_rng(0)
    X, network, tangent = random_point(rng, "tanh", rows, features, 2)
    terms = loss.terms(rng.normal(size=rows), 0.5)
    sizes = np.hypot(terms, loss.width)
    diagonal, border = loss.hessian(loss.width**2 / sizes**3)
    gradient = loss.gradient(terms / sizes)
    system = NewtonSystem(tangent, diagonal, border, None)
    step, level = system.factorise(0.3)(gradient)

    J = network.jacobian(X)
    pulls = gradient.rows + diagonal * (J @ step) + (border.rows * level if border else 0)
    assert_allclose(pulls @ J + 0.3 * step / system.reach, 0, atol=1e-9)
    if border:
        assert border.rows @ J @ step + border.level * level == pytest.approx(-gradient.level)


@pytest.mark.parametrize("loss", [SmoothManhattan(0.1), SmoothUniform(0.1)])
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
    assert_allclose(rounded.value(z), ACTIVATIONS[name].value(z), atol=0.05)
    for function, derivative in [
        (rounded.value, rounded.derivative),
        (rounded.derivative, rounded.second_derivative),
    ]:
        assert_allclose(derivative(z), (function(z + 1e-6) - function(z - 1e-6)) / 2e-6, atol=1e-6)
