"""About 1,500 seeded problems of every shape, to gate a change of the exact solver.

    python -m tests.solvers.corpus before.json                    # on the old code
    python -m tests.solvers.corpus after.json --against before.json

The second command fails if a loss rose, a bound fell or the smallest weights grew, beyond the
tolerance, or if a fit that had converged no longer does. `--every 7` runs a quick subset.
"""

import argparse
import json
import sys
import time
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.optimize import LinearConstraint

from nonsmooth.core.activations import ACTIVATIONS
from nonsmooth.core.limits import Constraints, Limits
from nonsmooth.core.losses import MANHATTAN, UNIFORM, ManhattanLoss, UniformLoss
from nonsmooth.core.problem import Problem
from nonsmooth.errors import InputError, SolverError
from tests.solvers.linear_problems import FAMILIES, make_problem
from tests.solvers.mixed_problems import mixed_problem, solve
from tests.solvers.shapes import SHAPES

LOSS_TOLERANCE = 1e-7
"""A share of the loss plus the loss of the targets' typical deviation."""
NORM_TOLERANCE = 1e-4


def either_loss(seed):
    return (UNIFORM, MANHATTAN, UNIFORM, ManhattanLoss(quantile=0.2))[seed % 4]


def plain(seed):
    return Problem(*make_problem(FAMILIES[seed % 13], seed), either_loss(seed))


def activated(seed):
    activation = list(ACTIVATIONS.values())[1 + seed % 5]
    return Problem(*make_problem(FAMILIES[seed % 13], seed, activation), UNIFORM, activation)


def shaped(seed):
    X, y = SHAPES[seed // 4 % 7](np.random.default_rng(seed))
    return Problem(X, (y - y.mean()) / y.std(), either_loss(seed))


def shaped_and_activated(seed):
    problem = shaped(4 * seed)
    activation = ACTIVATIONS[("relu", "leaky_relu", "sigmoid")[seed % 3]]
    y = activation.value((problem.y - problem.y.min()) / np.ptp(problem.y) - 0.25)
    return replace(problem, y=y, activation=activation)


def idle_bounds(seed):
    problem = shaped(seed)
    return replace(problem, bounds=Limits.of((-1e3, 1e3), problem.X.shape[1]))


def sparse_copy(seed):
    problem = shaped(4 * (7 * (seed // 8) + 3 + seed // 4 % 2) + seed % 4)  # Splines or one-hot.
    return replace(problem, X=sparse.csr_array(problem.X))


def mixed_and_activated(seed):
    problem = mixed_problem(2 * seed)
    activation = ACTIVATIONS[("leaky_relu", "sigmoid", "softplus")[seed % 3]]
    weights = problem.loss.weights
    return replace(
        problem,
        y=activation.value(2 * problem.y / (1 + np.abs(problem.y).max())),
        loss=UniformLoss(None if weights is None else weights.clip(0, 10)),
        activation=activation,
    )


def skewed_splines(seed):
    """Even knots under log-normal values leave the last splines one row or none."""
    rng = np.random.default_rng(seed)
    x = rng.lognormal(size=500)
    knots = np.pad(np.linspace(x.min(), x.max(), 20), 3, mode="edge")
    X = sparse.csr_array(BSpline.design_matrix(x, knots, 3))
    return Problem(X, np.log(x) + rng.normal(0, 0.3, 500), either_loss(seed))


def rising_splines(seed):
    rng = np.random.default_rng(seed)
    x, count = np.linspace(0, 1, rng.integers(300, 2000)), rng.integers(8, 50)
    X = BSpline.design_matrix(x, np.pad(np.linspace(0, 1, count - 2), 3, mode="edge"), 3)
    y = np.sqrt(x) + np.sin(20 * x) / 10 + rng.choice([0, 0.05]) * rng.normal(size=len(x))
    steps = Constraints.of(LinearConstraint(np.diff(np.eye(count), axis=0), 0), count, False)
    X = sparse.csr_array(X) if seed % 3 else X.toarray()
    return Problem(X, y, either_loss(seed), fit_intercept=seed % 5 == 0, constraints=steps)


def spectra(seed):
    """A penalised fit to smooth curves, whose neighbouring columns are nearly the same."""
    rng = np.random.default_rng(seed)
    n_rows, width = rng.integers(20, 60), rng.choice([40, 150, 600])
    peaks = np.exp(-(((np.linspace(0, 1, width) - rng.random((12, 1))) / 0.1) ** 2))
    X = rng.random((n_rows, 12)) @ peaks + 10.0 ** -rng.integers(2, 6) * rng.random((n_rows, width))
    y = X[:, width // 3] + rng.normal(0, 0.1, n_rows)
    bounds = Limits.of((0, None), width) if seed % 4 == 0 else None
    return Problem(X, y, either_loss(2 * seed + 1), alpha=10 ** rng.uniform(-5, -1), bounds=bounds)


def relative_error(seed):
    rng = np.random.default_rng(seed)
    x = np.linspace(10.0 ** -rng.integers(1, 13), 0.4, 500)
    y = (np.log1p, np.sin, np.expm1)[seed % 3](x)
    X = x[:, None] ** np.arange(1, rng.integers(3, 8))
    return Problem(X, y, replace(either_loss(seed), weights=1 / y), fit_intercept=False)


def large(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=[(25_000, 4), (1500, 40), (700, 110)][seed % 3])
    problem = Problem(X, X.sum(axis=1) + rng.standard_t(3, len(X)), either_loss(seed))
    return replace(problem, bounds=Limits.of((0, 1), X.shape[1])) if seed >= 12 else problem


KINDS_OF_PROBLEM = {
    plain: 208,
    activated: 130,
    shaped: 140,
    shaped_and_activated: 42,
    mixed_problem: 600,
    mixed_and_activated: 60,
    idle_bounds: 112,
    sparse_copy: 48,
    skewed_splines: 60,
    rising_splines: 30,
    spectra: 30,
    relative_error: 24,
    large: 24,
}
CORPUS = {
    f"{make.__name__} {seed}": partial(make, seed)
    for make, count in KINDS_OF_PROBLEM.items()
    for seed in range(count)
}


def record(problem):
    start = time.process_time()
    try:
        solution = solve(problem)
    except (InputError, SolverError) as error:
        return {"status": type(error).__name__, "seconds": time.process_time() - start}
    seconds = time.process_time() - start
    spread = np.abs(problem.y - np.median(problem.y)).mean() or 1.0
    weights = np.median(problem.loss.weighted(np.ones(len(problem.y))))
    terms = 1 if problem.loss.name == "uniform" else len(problem.y)
    return {
        "status": solution.status,
        "loss": solution.loss,
        "bound": solution.lower_bound,
        "norm": float(np.linalg.norm(solution.network.weights)),
        "scale": solution.loss + spread * weights * terms,
        "seconds": seconds,
    }


def regressions(new, old):
    if new["status"] != "converged" and old["status"] == "converged":
        yield new["status"]
    if "loss" not in new or "loss" not in old:
        return
    slack = LOSS_TOLERANCE * old["scale"]
    if new["loss"] > old["loss"] + slack:
        yield f"loss {old['loss']:.9g} to {new['loss']:.9g}"
    if new["bound"] < min(old["bound"], new["loss"]) - slack:
        yield f"bound {old['bound']:.9g} to {new['bound']:.9g}"
    if new["bound"] > old["loss"] + slack:
        yield f"bound {new['bound']:.9g} above the attained loss {old['loss']:.9g}"
    # With splines, a rise of the loss in its tenth digit can buy much smaller weights.
    same_loss = old["status"] == "converged" and new["loss"] >= old["loss"] - 1e-14 * old["scale"]
    if same_loss and new["norm"] > old["norm"] * (1 + NORM_TOLERANCE) + 1e-7:
        yield f"norm {old['norm']:.7g} to {new['norm']:.7g}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="where to write them")
    parser.add_argument("--against", type=Path, help="the results of the old code")
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--only", nargs="+", default=[""], help="starts of names")
    parser.add_argument("--keep-sparse", action="store_true", help="even where X is small")
    options = parser.parse_args()
    if options.keep_sparse:
        from nonsmooth.solvers.exact import fit

        fit.SMALL_WORK = 0
    names = [name for name in CORPUS if name.startswith(tuple(options.only))][:: options.every]
    results = {name: record(CORPUS[name]()) for name in names}
    options.results.write_text(json.dumps(results, indent=0))
    unfinished = [name for name in names if results[name]["status"] != "converged"]
    seconds = sum(each["seconds"] for each in results.values())
    print(f"{len(names)} fits in {seconds:.1f} s; {len(unfinished)} did not converge:", unfinished)
    if not options.against:
        return
    frozen, ratios, failed = json.loads(options.against.read_text()), defaultdict(list), False
    for name in names:
        ratios[name.split()[0]].append(results[name]["seconds"] / frozen[name]["seconds"])
        if found := list(regressions(results[name], frozen[name])):
            failed = True
            print(f"{name}: {'; '.join(found)}")
    means = (f"{kind} {np.exp(np.log(each).mean()):.2f}" for kind, each in ratios.items())
    print("Time over the old code's:", ", ".join(means))
    sys.exit(failed)


if __name__ == "__main__":
    main()
