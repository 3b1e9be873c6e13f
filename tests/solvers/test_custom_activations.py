import copy
import pickle

import numpy as np
import pytest

from nonsmooth.core.activations import ACTIVATIONS, Activation
from nonsmooth.errors import InputError
from nonsmooth.solvers.uniform import fit_uniform
from tests.solvers.linear_problems import make_problem


def dead_zone(z):
    return z - np.clip(z, -1, 1)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_the_value_alone_gives_the_rest(name):
    known = ACTIVATIONS[name]
    derived = Activation("mine", lambda z: known.value(z))
    z = np.array([-2.5, -0.3, 0.4, 3.0])
    assert derived.range == pytest.approx(known.range)
    assert derived.strictly_monotone == known.strictly_monotone
    assert derived.class_targets == pytest.approx(known.class_targets)
    assert derived.derivative(z) == pytest.approx(known.derivative(z), abs=1e-8)
    assert derived.second_derivative(z) == pytest.approx(known.second_derivative(z), abs=1e-5)
    for family in ("outliers", "wide"):
        X, y = make_problem(family, 0, known)
        fit = fit_uniform(X, y, derived)
        assert fit.status == "converged"
        assert fit.loss == pytest.approx(fit_uniform(X, y, known).loss, abs=1e-7 * np.ptp(y))


@pytest.mark.parametrize("inverse", [None, lambda v: -np.arctanh(v)])
def test_a_falling_activation_mirrors_the_weights(inverse):
    X, y = make_problem("tall", 0)
    y = np.tanh(y / 2 + np.sin(np.arange(len(y))) / 4)
    rising = fit_uniform(X, y, ACTIVATIONS["tanh"])
    falling = Activation("falling", lambda z: -np.tanh(z), inverse)
    fit = fit_uniform(X, y, falling)
    assert fit.network.weights == pytest.approx(-rising.network.weights)
    assert fit.multipliers == pytest.approx(rising.multipliers)
    literal = fit_uniform(X[:40], y[:40], falling, tie_break="solver", atol=1e-4)
    assert literal.loss == pytest.approx(fit_uniform(X[:40], y[:40], falling).loss, abs=1e-4)


def test_a_flat_stretch_has_a_whole_interval_as_its_preimage():
    activation = Activation("dead zone", dead_zone)
    assert not activation.strictly_monotone
    assert np.ravel(activation.preimage(np.zeros(1), np.zeros(1))).tolist() == [-1, 1]
    fit = fit_uniform(np.array([[0.0], [1.0]]), np.array([0.0, 3.0]), activation)
    assert (fit.network.weights[0, 0], fit.network.biases[0]) == pytest.approx((3, 1))


def test_a_formula_that_overflows_is_used_where_it_works():
    naive = Activation("naive", lambda z: np.exp(z) / (1 + np.exp(z)))
    assert naive.range == pytest.approx((0, 1))
    assert naive.inverse(np.array([0.25])) == pytest.approx(-np.log(3))


def test_copies_are_equal():
    activation = Activation("arctan", np.arctan)
    assert pickle.loads(pickle.dumps(activation)) == copy.deepcopy(activation) == activation


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"value": np.sin}, "not monotone"),
        ({"value": lambda z: z / (1 + np.exp(-z))}, "not monotone"),
        ({"value": np.ones_like}, "constant"),
        ({"value": np.log}, "finite number"),
        ({"value": lambda z: max(z, 0)}, "NumPy array"),
        ({"value": np.tanh, "inverse": np.tan}, "does not undo"),
        ({"value": np.tanh, "range": (0, 1)}, "has the range"),
        ({"value": np.tanh, "class_targets": (1, 2)}, "class_targets"),
    ],
)
def test_unusable_functions_are_refused_by_name(arguments, complaint):
    with pytest.raises(InputError, match=complaint) as caught:
        Activation("mine", **arguments)
    assert "'mine'" in str(caught.value)
