from functools import partial
from itertools import islice

import numpy as np
import pytest
from scipy.optimize import approx_fprime, rosen, rosen_der

from nonsmooth.core.activations import ACTIVATIONS
from nonsmooth.core.losses import SQUARED
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.models.fitting import fit_classifier
from nonsmooth.models.settings import Settings
from nonsmooth.models.store import load_model, save_model
from nonsmooth.solvers import toolbox
from nonsmooth.solvers.toolbox import scaled_conjugate_gradients

TANH = ACTIVATIONS["tanh"]


def random_network(sizes, rng):
    pairs = zip(sizes[1:], sizes, strict=False)
    return Network.of_layers(toolbox.nguyen_widrow(TANH, *pair, rng) for pair in pairs)


def test_conjugate_gradients_solve_a_quadratic_in_as_many_steps_as_unknowns():
    rng = np.random.default_rng(0)
    root, minimum = rng.normal(size=(20, 8)), rng.normal(size=8)

    def objective(x):
        residuals = root @ (x - minimum)
        return residuals @ residuals / 2, root.T @ residuals

    *_, last = islice(scaled_conjugate_gradients(objective, np.zeros(8), 8), 8)
    np.testing.assert_allclose(last, minimum, atol=1e-5)


@pytest.mark.parametrize("start", [[-1.2, 1.0], [0.0, 3.0], [2.0, 2.0, -1.0, 0.5]])
def test_conjugate_gradients_descend_to_the_minimum_of_rosenbrocks_function(start):
    points = scaled_conjugate_gradients(
        lambda x: (rosen(x), rosen_der(x)), np.array(start), len(start)
    )
    points = list(islice(points, 2000))
    assert len(points) < 2000
    assert (np.diff([rosen(point) for point in points]) <= 0).all()
    np.testing.assert_allclose(points[-1], 1, atol=1e-4)


def test_nguyen_widrow():
    layer = toolbox.nguyen_widrow(TANH, 4, 2, np.random.default_rng(0))
    np.testing.assert_allclose(np.linalg.norm(layer.weights, axis=1), 2.8)
    steps = layer.biases * np.sign(layer.weights[:, 0])
    np.testing.assert_allclose(steps, [-2.8, -2.8 / 3, 2.8 / 3, 2.8])
    assert toolbox.nguyen_widrow(TANH, 1, 5, np.random.default_rng(0)).biases.tolist() == [0]


@pytest.mark.parametrize("sizes", [(4, 1), (4, 3, 1), (4, 3, 3), (4, 3, 2, 3)])
def test_the_gradient_matches_finite_differences(sizes):
    rng = np.random.default_rng(0)
    network = random_network(sizes, rng)
    X, y = rng.normal(size=(9, 4)), rng.normal(size=(9, sizes[-1]))
    objective = partial(toolbox._error_and_gradient, network, X, y)
    numeric = approx_fprime(network.parameters, lambda point: objective(point)[0], 1e-7)
    np.testing.assert_allclose(objective(network.parameters)[1], numeric, atol=1e-5)


@pytest.mark.parametrize("sizes", [(80, 1), (80, 5, 1), (80, 5, 3)])
@pytest.mark.parametrize("copies", [1, 2])
def test_the_row_space_changes_no_weight(sizes, copies):
    rng = np.random.default_rng(1)
    X = np.tile(rng.normal(size=(18, 80)).cumsum(axis=1) / 20, (copies, 1))
    y, start = np.sign(X[:, -sizes[-1] :]), random_network(sizes, rng)
    plain, *plain_end = toolbox._train(start, X, y, 5, 8)
    reduced, *reduced_end = toolbox._train_in_row_space(start, X, y, 5, 8)
    assert plain_end == reduced_end
    assert np.abs(plain.parameters - start.parameters).max() > 0.01
    np.testing.assert_allclose(reduced.parameters, plain.parameters, atol=1e-6)


def test_six_failures_keep_the_start():
    X = np.tile([[-1.0], [1.0], [0.5], [-0.3]], (2, 1))
    start = random_network((1, 3, 1), np.random.default_rng(0))
    y = np.vstack(
        [[[1], [1], [-1], [-1]], np.tanh(start.forward(start.preactivations(X))[0][-1])[4:]]
    )
    # The first step is refused, which is a tie and no failure.
    assert toolbox._train(start, X, y, 4, 1000) == (start, "untrained", 7)


@pytest.mark.parametrize(("rows", "held_out"), [(3, 0), (10, 2), (30, 5), (370, 56)])
def test_the_small_parts_round_half_up(rows, held_out, monkeypatch):
    seen = []

    def record(start, X, y, held_out, max_iter):
        seen.extend([len(X), held_out, X.min(), X.max()])
        return start, "untrained", 0

    monkeypatch.setattr(toolbox, "_train", record)
    X = np.resize([[3.0], [7.0]], (rows, 1))
    toolbox.solve(Problem(X, X[:, 0], SQUARED, TANH), hidden_units=2)
    assert seen == [rows - held_out, held_out, -1, 1]


@pytest.mark.parametrize("hidden_units", [0, 10, (6, 4)])
def test_a_regression_learns_whatever_the_scales(hidden_units):
    X = np.random.default_rng(0).uniform(size=(200, 2))
    y = np.column_stack([1e6 * X[:, 0] + 3e7, X.sum(axis=1), np.full(200, 4.0)])
    X = np.column_stack([X * [1e6, 1e-6] + 5, np.ones(200)])
    problem = Problem(X, y, SQUARED, ACTIVATIONS["tanh" if hidden_units else "identity"])
    network = toolbox.solve(problem, hidden_units=hidden_units).network
    errors = network.outputs(X) - y
    assert (errors.std(axis=0) <= 0.1 * y.std(axis=0)).all()
    assert (np.abs(errors.mean(axis=0)) <= 0.1 * y.std(axis=0)).all()


@pytest.mark.parametrize("hidden_units", [None, 0])
def test_one_network_learns_three_classes_and_can_be_saved(hidden_units, tmp_path):
    labels = np.arange(150) % 3
    X = 4 * np.eye(3)[labels] + np.random.default_rng(0).normal(scale=0.7, size=(150, 3))
    seeded = (Settings("mse", hidden_units=hidden_units, seed=seed) for seed in range(9))
    models = [fit_classifier(X, labels, settings) for settings in seeded]
    # Some starts saturate an output, and never learn its class.
    assert np.median([(model.predict(X) == labels).mean() for model in models]) > 0.95
    model = models[0]
    (solution,) = model.solutions
    shapes = [layer.weights.shape for layer in solution.network.layers]
    assert shapes == ([(3, 3)] if hidden_units == 0 else [(10, 3), (3, 10)])
    assert {layer.activation.name for layer in solution.network.layers} == {"tanh"}
    save_model(model, tmp_path / "model.json")
    assert load_model(tmp_path / "model.json").outputs(X).tobytes() == model.outputs(X).tobytes()


def test_refused_steps_do_not_count_toward_stopping_early(monkeypatch):
    def refuse_ten_steps(objective, point, restart_every):
        yield from [point] * 10
        yield from scaled_conjugate_gradients(objective, point, restart_every)

    monkeypatch.setattr(toolbox, "scaled_conjugate_gradients", refuse_ten_steps)
    X = np.linspace(-1, 1, 40)[:, None]
    solution = toolbox.solve(Problem(X, X[:, 0], SQUARED, TANH), hidden_units=2)
    assert solution.status != "untrained" and solution.loss < 0.01
