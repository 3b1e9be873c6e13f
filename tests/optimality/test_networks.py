"""Deep networks, a penalty on the weights, and PyTorch."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import minimize

from nonsmooth import Network, check_optimality
from nonsmooth.core.activations import ACTIVATIONS, IDENTITY
from nonsmooth.core.decay import decay_rates
from nonsmooth.core.losses import NONSMOOTH_LOSSES
from nonsmooth.core.problem import Problem
from nonsmooth.errors import InputError

LOSSES = list(NONSMOOTH_LOSSES)
RNG = np.random.default_rng(0)
X = RNG.normal(size=(30, 2)) * [1, 3] + [0, 2]
Y = np.tanh(X[:, 0]) + 0.1 * X[:, 1] + 0.1 * RNG.normal(size=30)


def random_network(hidden, activation="tanh", inputs=2):
    rng = np.random.default_rng(1)
    sizes = pairwise([inputs, *hidden, 1])
    tables = [rng.normal(size=(after, before + 1)) / (before + 2) for before, after in sizes]
    return Network.of_tables([ACTIVATIONS[activation]] * len(hidden) + [IDENTITY], tables)


def minimised(network, loss, weight_decay):
    """By SLSQP on the smooth form, with bounds `t` on the errors."""
    rates = decay_rates(Problem(X, Y, NONSMOOTH_LOSSES[loss]), network, weight_decay)
    size, bounding = len(rates), np.ones((len(X), 1)) if loss == "uniform" else np.eye(len(X))

    def room(v):
        errors = network.with_parameters(v[:size]).predict(X) - Y
        return np.concatenate([bounding @ v[size:] - errors, bounding @ v[size:] + errors])

    def slopes(v):
        J = network.with_parameters(v[:size]).jacobian(X)
        return np.block([[-J, bounding], [J, bounding]])

    found = minimize(
        lambda v: v[size:].sum() + rates @ v[:size] ** 2 / 2,
        np.append(network.parameters, np.full(bounding.shape[1], 5.0)),
        jac=lambda v: np.append(rates * v[:size], np.ones(bounding.shape[1])),
        constraints={"type": "ineq", "fun": room, "jac": slopes},
        method="SLSQP",
        options={"ftol": 1e-15, "maxiter": 1000},
    )
    return network.with_parameters(found.x[:size])


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("hidden", [(), (3,), (3, 2)])
def test_a_penalised_minimum_holds_for_its_own_penalty_only(hidden, loss):
    network = minimised(random_network(hidden), loss, 0.02 if hidden else 3.0)
    strength = 0.02 if hidden else 3.0
    verdict = check_optimality(network, X, Y, loss=loss, weight_decay=strength)
    assert verdict.proves == ("stationary point" if hidden else "global optimum")
    assert verdict.loss == pytest.approx(NONSMOOTH_LOSSES[loss](network.predict(X) - Y))
    assert f"plus penalty {verdict.penalty:.6g} (weight_decay={strength:g})" in str(verdict)
    assert check_optimality(network, X, Y, loss=loss).proves == "not optimal"
    stronger = check_optimality(network, X, Y, loss=loss, weight_decay=5 * strength)
    assert stronger.proves == "not optimal"
    after = check_optimality(stronger.improved, X, Y, loss=loss, weight_decay=5 * strength)
    fall = stronger.loss + stronger.penalty - after.loss - after.penalty
    assert fall == pytest.approx(stronger.gain) and fall > 0


def test_an_exact_fit_is_not_optimal_under_a_heavy_penalty():
    assert check_optimality(([1, 0], 0), X, X[:, 0], weight_decay=0.01).proves == "global optimum"
    assert check_optimality(([1, 0], 0), X, X[:, 0], weight_decay=100).proves == "not optimal"


def test_a_penalty_sees_how_equal_columns_share_their_weight():
    twice = X[:, [0, 0]]
    assert check_optimality(([0.5, 0.5], 0), twice, X[:, 0], weight_decay=0.01).holds
    assert not check_optimality(([1, 0], 0), twice, X[:, 0], weight_decay=0.01).holds


def test_alternating_errors_of_a_deep_network_are_stationary():
    network, x = random_network((1, 1), inputs=1), np.linspace(-3, 3, 21)[:, None]
    y = network.predict(x) + 0.01 * (-1.0) ** np.arange(21)
    assert check_optimality(network, x, y).proves == "stationary point"
    assert check_optimality(network, x, y + 1e-4).proves == "not optimal"


@pytest.fixture
def torch():
    module = pytest.importorskip("torch")
    module.manual_seed(0)
    return module


def test_a_sequential_is_read_as_it_predicts(torch):
    nn = torch.nn
    model = nn.Sequential(
        *(nn.Flatten(), nn.Linear(2, 4, bias=False), nn.LeakyReLU(0.2), nn.Dropout()),
        nn.Sequential(nn.Linear(4, 3), nn.Tanh(), nn.Linear(3, 3), nn.ReLU()),
        *(nn.Linear(3, 3), nn.Softplus(), nn.Linear(3, 1, bias=False), nn.Sigmoid()),
    ).eval()
    inputs, targets = torch.tensor(X).float().requires_grad_(), torch.tensor(Y)[:, None]
    verdict = check_optimality(model, inputs, targets, loss="manhattan")
    assert verdict.loss == pytest.approx((model(inputs) - targets).abs().sum().item(), rel=1e-5)
    assert verdict.improved_loss < verdict.loss
    first, second, *_, last = verdict.improved.layers
    assert not first.biases.any() and not last.biases.any() and second.biases.any()


def test_each_output_of_a_sequential_is_judged_on_its_own(torch):
    model = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.Tanh(), torch.nn.Linear(3, 2))
    targets = model.double()(torch.tensor(X)).detach().numpy() + np.array([0, 1])
    verdicts = check_optimality(model, X, targets)
    assert [verdict.proves for verdict in verdicts] == ["global optimum", "not optimal"]
    assert "share hidden layers" in str(verdicts)


def test_other_modules_are_refused_by_name(torch):
    nn = torch.nn
    shared = nn.Linear(2, 2)
    for modules, message in [
        ([nn.Linear(2, 2), nn.GELU(), nn.Linear(2, 1)], "GELU"),
        ([nn.BatchNorm1d(2), nn.Linear(2, 1)], "BatchNorm1d"),
        ([nn.Linear(2, 1), nn.Softplus(beta=2)], "beta=2"),
        ([nn.Tanh(), nn.Linear(2, 1)], "does not follow a Linear"),
        ([shared, nn.Tanh(), shared, nn.Linear(2, 1)], "share their weights"),
        ([nn.Linear(3, 1)], r"weights of shape \(1, 2\)"),
        ([], "no Linear layer"),
    ]:
        with pytest.raises(InputError, match=message):
            check_optimality(nn.Sequential(*modules), X, Y)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_rounding_of_units_that_cancel_does_not_make_a_loss_zero(loss):
    x = np.linspace(-1, 1, 41)[:, None]
    weights, biases = np.array([[2.0], [2.0], [1.0]]), np.zeros(3)
    network = Network(ACTIVATIONS["tanh"], weights, biases, np.array([1e10, -1e10, 1]), 3e-6)
    verdict = check_optimality(network, x, np.tanh(x[:, 0]), loss=loss)
    assert verdict.proves != "global optimum"
