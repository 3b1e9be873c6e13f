"""How others train the same network. Each gets standardised data and at least a given CPU time."""

import time
import warnings
from itertools import count, pairwise

import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

POWERS = {"uniform": (2, 8, 32), "manhattan": (2, 1)}
ADAM_SHARE = 0.25
HISTORY = 30
MODULES = {"tanh": "Tanh", "relu": "ReLU"}


def standardised(train):
    """`train(X, y, …)` gives predictors; so does the result, in the data's own units."""

    def on_raw_data(X, y, *arguments):
        mean, deviation = X.mean(axis=0), X.std(axis=0)
        found = train((X - mean) / deviation, (y - y.mean()) / y.std(), *arguments)
        return [
            lambda rows, predict=predict: y.mean() + y.std() * predict((rows - mean) / deviation)
            for predict in found
        ]

    return on_raw_data


@standardised
def perceptrons(X, y, hidden_units, activation, seconds, iterations=3000):
    """`MLPRegressor` with L-BFGS and no penalty, from one seed after another."""
    deadline = time.process_time() + seconds
    settings = {"solver": "lbfgs", "alpha": 0, "tol": 0, "max_iter": iterations}
    for seed in count():
        model = MLPRegressor(hidden_layer_sizes=hidden_units, activation=activation, **settings)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.set_params(random_state=seed).fit(X, y)
        yield model.predict
        if time.process_time() >= deadline:
            return


@standardised
def torch_networks(X, y, hidden_units, activation, seconds, loss):
    """Adam, then L-BFGS on each of the `POWERS`; time that is left goes to further seeds."""
    import torch

    torch.set_num_threads(1)
    torch.optim.Adam([torch.zeros(1)])  # The first optimiser takes seconds to import its parts.
    deadline = time.process_time() + seconds
    for seed in count():
        torch.manual_seed(seed)
        layers = []
        for inputs, units in pairwise((X.shape[1], *hidden_units, 1)):
            layers += [torch.nn.Linear(inputs, units), getattr(torch.nn, MODULES[activation])()]
        network = torch.nn.Sequential(*layers[:-1]).double()
        _train(network, torch.tensor(X), torch.tensor(y), POWERS[loss], deadline)
        yield lambda rows, network=network: network(torch.tensor(rows)).detach().numpy()[:, 0]
        if time.process_time() >= deadline:
            return


def _train(network, X, y, powers, deadline):
    import torch

    def objective(power):
        network.zero_grad()
        # The logarithm keeps the gradient's size as the error falls.
        value = torch.linalg.vector_norm(network(X)[:, 0] - y, power).log()
        value.backward()
        return value.detach()

    def repeat(optimiser, power, share):
        now, last = time.process_time(), np.inf
        while time.process_time() < now + share * (deadline - now):
            value = optimiser.step(lambda: objective(power))
            if isinstance(optimiser, torch.optim.LBFGS) and not value < last:
                return
            last = value

    repeat(torch.optim.Adam(network.parameters(), lr=0.01), 2, ADAM_SHARE)
    for done, power in enumerate(powers):
        settings = {"history_size": HISTORY, "line_search_fn": "strong_wolfe"}
        repeat(torch.optim.LBFGS(network.parameters(), **settings), power, 1 / (len(powers) - done))


def slsqp(residuals, start, max_iter):
    """The lowest-loss iterate of SLSQP on: minimise `t` subject to `−t ≤ r ≤ t`."""
    cost, ones = np.append(np.zeros(len(start)), 1.0), np.ones((len(residuals.targets), 1))
    best = (np.abs(residuals(start).residuals).max(), start)

    def constraints(point):
        nonlocal best
        errors = residuals(point[:-1]).residuals
        if (reached := np.abs(errors).max()) < best[0]:
            best = (reached, point[:-1].copy())
        return np.concatenate([point[-1] - errors, point[-1] + errors])

    def jacobian(point):
        gradients = residuals.derivatives(residuals(point[:-1]).forward)[0].jacobian()
        return np.block([[-gradients, ones], [gradients, ones]])

    minimize(
        lambda point: point[-1],
        np.append(start, best[0]),
        jac=lambda point: cost,
        constraints={"type": "ineq", "fun": constraints, "jac": jacobian},
        method="SLSQP",
        options={"maxiter": max_iter, "ftol": 1e-10},
    )
    return best[1]
