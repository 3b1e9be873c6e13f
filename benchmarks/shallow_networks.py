"""One hidden layer without a penalty, against SLSQP and `MLPRegressor`, and on wide data."""

import argparse
import multiprocessing
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_limits

from benchmarks.common import markdown_table, publish, ucr_dataset
from benchmarks.network_peers import slsqp
from benchmarks.network_problems import BOREHOLE_BOX, borehole, franke
from nonsmooth import (
    ManhattanClassifier,
    ManhattanRegressor,
    UniformClassifier,
    UniformRegressor,
    check_optimality,
)
from nonsmooth.core.activations import ACTIVATIONS
from nonsmooth.core.losses import UNIFORM
from nonsmooth.core.problem import Problem
from nonsmooth.data.functions import FUNCTIONS
from nonsmooth.experiment.splits import make_draws
from nonsmooth.solvers.nonconvex.multistart import DEFAULT_TOL, Search
from nonsmooth.solvers.nonconvex.training import StoppingRules

REGRESSORS = {"uniform": UniformRegressor, "manhattan": ManhattanRegressor}
MEASURES = {"uniform": np.max, "manhattan": np.mean}
PERCEPTRON_FITS = 5
SLSQP_ITERATIONS = 500
SHARED_STARTS = 3
SPLITS = {"Table 1": {}, "Table 2": {"swap": True}}


@dataclass(frozen=True)
class Case:
    name: str
    units: int
    X: np.ndarray
    y: np.ndarray
    fresh: tuple[np.ndarray, np.ndarray]
    """Other points, and the function's values there without noise."""


def standard_cases():
    for problem in FUNCTIONS.values():
        name = f"`{problem.formula}`"
        yield Case(name, problem.units, *problem.grid(), problem.fine_grid())


def scattered_cases():
    rng = np.random.default_rng(0)

    def case(name, function, box, rows, units, noise=0.0):
        X, fresh = (rng.uniform(*np.transpose(box), size=(n, len(box))) for n in (rows, 5000))
        return Case(name, units, X, function(*X.T) + noise, (fresh, function(*fresh.T)))

    yield case("Friedman 1, 5 inputs, noise", friedman, [(0, 1)] * 5, 500, 8, rng.normal(size=500))
    heavy = 0.02 * rng.standard_t(2, size=400)
    yield case("Franke, 2 inputs, heavy-tailed noise", franke, [(0, 1)] * 2, 400, 8, heavy)
    yield case("Borehole, 8 inputs from 0.05 to 115,600", borehole, BOREHOLE_BOX, 400, 5)
    yield case("Chirp `sin(30 x^2)`", lambda x: np.sin(30 * x**2), [(0, 1)], 500, 20)
    yield case("Damped wave, x near 1.7e9", damped_wave, [(1.7e9, 1.7e9 + 3600)], 300, 6)


def friedman(a, b, c, d, e):
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def damped_wave(seconds):
    hours = (seconds - 1.7e9) / 3600
    return 1000 + 50 * np.exp(-3 * hours) * np.cos(15 * hours)


def perceptron_errors(case):
    """Each fit's absolute errors: tanh, L-BFGS, no penalty, on standardised data."""
    X = (case.X - case.X.mean(axis=0)) / case.X.std(axis=0)
    y = (case.y - case.y.mean()) / case.y.std()
    settings = {"activation": "tanh", "solver": "lbfgs", "alpha": 0, "tol": 1e-9, "max_iter": 2000}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        models = [
            MLPRegressor(hidden_layer_sizes=(case.units,), random_state=seed, **settings).fit(X, y)
            for seed in range(PERCEPTRON_FITS)
        ]
    return [case.y.std() * np.abs(model.predict(X) - y) for model in models]


@dataclass
class Result:
    problem: str
    loss: str
    rows: int
    units: int
    error: float
    fresh_error: float
    seconds: float
    verdict: str
    perceptron_error: float


def timed(job, *arguments):
    began = time.process_time()
    return job(*arguments), time.process_time() - began


def error(model, loss, X, y):
    return float(MEASURES[loss](np.abs(model.predict(X) - y)))


def measure(case, seed):
    perceptrons = perceptron_errors(case)
    for loss, make in REGRESSORS.items():
        model = make(hidden_units=case.units, weight_decay=0, random_state=seed)
        _, seconds = timed(model.fit, case.X, case.y)
        yield Result(
            *(case.name, loss, len(case.y), case.units),
            *(error(model, loss, case.X, case.y), error(model, loss, *case.fresh), seconds),
            check_optimality(model, case.X, case.y).proves,
            float(min(map(MEASURES[loss], perceptrons))),
        )


def against_slsqp(case, seed):
    """A row of the table: both train the same few starts to the end."""
    problem = Problem(case.X, case.y, UNIFORM, ACTIVATIONS["tanh"])
    search = Search(problem, (case.units,), 0.0, StoppingRules(DEFAULT_TOL), seed)
    ours, seconds = timed(list, map(search.finished, search.attempts(SHARED_STARTS)))
    theirs, their_seconds = timed(
        list,
        (a.problem.network(slsqp(a.problem.residuals, a.start, SLSQP_ITERATIONS)) for a in ours),
    )
    errors = min(attempt.loss for attempt in ours), min(map(problem.loss_of, theirs))
    return [case.name, *(f"{e:.3e}" for e in errors), f"{seconds:.2f}", f"{their_seconds:.2f}"]


def fit_split(name, classifier):
    dataset = ucr_dataset("HandOutlines")
    rows = make_draws(dataset, name, SPLITS[name])[0].train
    X, y = dataset.X[rows], dataset.y[rows]
    with threadpool_limits(1):
        model, seconds = timed(classifier(hidden_units=10).fit, X, y)
    verdict = check_optimality(model, X, y).proves
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gib = peak / 2 ** (30 if sys.platform == "darwin" else 20)
    figures = [f"{model.loss_:.1e}", verdict, f"{seconds:.2f}", f"{gib:.2f}"]
    return [name, len(y), classifier.__name__, *figures]


def splits_table():
    """Each fit has a process of its own, so that the peak memory is its own."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        rows = [
            pool.submit(fit_split, name, classifier).result()
            for name in SPLITS
            for classifier in (UniformClassifier, ManhattanClassifier)
        ]
    header = ["Split", "Rows", "Model", "Loss", "Verdict", "Seconds", "Peak GiB"]
    return markdown_table(header, rows)


def errors_table(results):
    header = ["Problem", "Rows", "Units", "Loss", "Error", "At other points", "Seconds"]
    rows = [
        [
            *(r.problem, r.rows, r.units, r.loss, f"{r.error:.2e}", f"{r.fresh_error:.2e}"),
            *(f"{r.seconds:.1f}", r.verdict, f"{r.perceptron_error:.2e}"),
        ]
        for r in results
    ]
    return markdown_table([*header, "Verdict", "`MLPRegressor`'s error"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the estimators' random_state")
    seed = parser.parse_args().seed
    splits = splits_table()
    with threadpool_limits(1):
        grids, scattered = (
            [result for case in cases for result in measure(case, seed)]
            for cases in (standard_cases(), scattered_cases())
        )
        shared = [against_slsqp(case, seed) for case in standard_cases()]
    publish(
        "shallow_networks",
        "### One hidden layer of tanh units, on grids",
        f"With `weight_decay=0` and `random_state={seed}`; CPU seconds on one thread. The error is "
        "the largest (uniform) or the mean (Manhattan) absolute error at the rows. Other points "
        f"are a grid ten times finer. `MLPRegressor` is the best of {PERCEPTRON_FITS} fits of the "
        "same size on standardised data, with L-BFGS, no penalty, `tol=1e-9` and 2000 iterations.",
        errors_table(grids),
        "### On scattered rows",
        "Rows are drawn at random. Other points are 5000 new rows, without noise.",
        errors_table(scattered),
        f"### SLSQP on the epigraph form, from the same {SHARED_STARTS} starts",
        "The uniform loss, with analytic Jacobians, the same scaling, `ftol=1e-10` and "
        f"{SLSQP_ITERATIONS} iterations. SLSQP is credited with its best iterate.",
        markdown_table(["Problem", "Error", "SLSQP's error", "Seconds", "SLSQP's seconds"], shared),
        "### Ten units on HandOutlines (27,111 weights)",
        "Every training set of the paper is part of the file of Table 1 or of Table 2. "
        "The peak is the whole process's, data and check included.",
        splits,
    )


if __name__ == "__main__":
    main()
