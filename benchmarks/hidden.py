"""One hidden layer with default settings, against SLSQP and `MLPRegressor`, and on wide data."""

import argparse
import csv
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import OUTPUT, markdown_table, publish, ucr_dataset
from benchmarks.hidden_problems import perceptron_errors, slsqp, standard_cases, untuned_cases
from nonsmooth import (
    ManhattanClassifier,
    ManhattanRegressor,
    UniformClassifier,
    UniformRegressor,
    check_optimality,
)
from nonsmooth.core.activations import ACTIVATIONS
from nonsmooth.core.losses import (
    NONSMOOTH_LOSSES,
)
from nonsmooth.core.problem import Problem
from nonsmooth.experiment.splits import make_draws
from nonsmooth.solvers.nonconvex.multistart import Search

REGRESSORS = {"uniform": UniformRegressor, "manhattan": ManhattanRegressor}
MEASURES = {"uniform": np.max, "manhattan": np.mean}
SLSQP_ITERATIONS = 500
MATCH = 1.001
SPLITS = {
    "Table 1": {},
    "Table 2": {"swap": True},
    "Table 4": {"swap": True, "first_per_class": [35, 5]},
    "Table 6": {"swap": True, "first_per_class": [18, 2]},
}


@dataclass
class Result:
    problem: str
    loss: str
    rows: int
    units: int
    target: float | None
    error: float
    fresh_error: float
    seconds: float
    verdict: str
    starts: int
    at_kkt_point: int
    perceptron_error: float
    shared_starts: int = 0
    shared_error: float | None = None
    shared_seconds: float | None = None
    slsqp_error: float | None = None
    slsqp_seconds: float | None = None


def timed(job, *arguments):
    began = time.process_time()
    return job(*arguments), time.process_time() - began


def measure(case, loss, seed, perceptrons, most_starts, shared_starts):
    """Fit the estimator; then replay its starts one by one, and give SLSQP the first few."""
    X, y = case.X, case.y

    def error(model, X=X, y=y):
        return float(MEASURES[loss](np.abs(model.predict(X) - y)))

    model, seconds = timed(REGRESSORS[loss](hidden_units=case.units, random_state=seed).fit, X, y)
    search = Search(Problem(X, y, NONSMOOTH_LOSSES[loss], ACTIVATIONS["tanh"]), (case.units,))
    count = min(search.default_starts(), most_starts)
    replay = search.attempts(count, seed)
    attempts, times = zip(*(timed(next, replay) for _ in range(count)), strict=True)
    result = Result(
        case.name,
        loss,
        len(y),
        case.units,
        case.targets and case.targets[loss == "manhattan"],
        error(model),
        error(model, *case.fresh),
        seconds,
        check_optimality(model, X, y).proves,
        count,
        sum(check_optimality(attempt.network, X, y, loss=loss).holds for attempt in attempts),
        float(min(map(MEASURES[loss], perceptrons))),
    )
    if shared := attempts[:shared_starts]:
        runs = [timed(slsqp, a.problem.residuals, a.start, loss, SLSQP_ITERATIONS) for a in shared]
        result.shared_starts = len(shared)
        result.shared_error = min(error(attempt.network) for attempt in shared)
        result.shared_seconds = sum(times[:shared_starts])
        result.slsqp_error = min(
            error(attempt.problem.network(end))
            for attempt, (end, _) in zip(shared, runs, strict=True)
        )
        result.slsqp_seconds = sum(seconds for _, seconds in runs)
    return result


def measure_all(seed):
    standard, untuned = [], []
    for case in standard_cases():
        perceptrons = perceptron_errors(case)
        standard.append(measure(case, "uniform", seed, perceptrons, 1000, 1000))
        # The Manhattan epigraph has a variable for each row, and SLSQP is cubic in them.
        standard.append(measure(case, "manhattan", seed, perceptrons, 1000, int(len(case.y) < 250)))
    for case in untuned_cases():
        perceptrons = perceptron_errors(case)
        untuned.append(measure(case, "uniform", seed, perceptrons, 8, 4))
        untuned.append(measure(case, "manhattan", seed, perceptrons, 8, 0))
    return standard, untuned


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
    return [name, len(y), classifier.__name__, *figures, met(seconds <= 60 and gib <= 2)]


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
    return markdown_table([*header, "Within 60 s and 2 GiB"], rows)


def met(condition):
    return "met" if condition else "**missed**"


def errors_table(results):
    header = ["Problem", "Rows", "Units", "Loss", "Error", "Target", "At other points", "Seconds"]
    header += ["Verdict", "Starts at a KKT point", "`MLPRegressor`", "Ratio (max error ≤ 0.5)"]
    rows = [
        [
            *(r.problem, r.rows, r.units, r.loss, f"{r.error:.2e}"),
            f"{r.target:.1e}, {met(r.error <= r.target)}" if r.target else "–",
            *(f"{r.fresh_error:.2e}", f"{r.seconds:.1f}", r.verdict),
            *(f"{r.at_kkt_point} of {r.starts}", f"{r.perceptron_error:.2e}"),
            f"{r.error / r.perceptron_error:.2g}"
            + (f", {met(r.error <= r.perceptron_error / 2)}" if r.loss == "uniform" else ""),
        ]
        for r in results
    ]
    share = sum(r.at_kkt_point for r in results) / sum(r.starts for r in results)
    total = f"Starts that end at a KKT point: {share:.1%} (target 95%, {met(share >= 0.95)})."
    return f"{markdown_table(header, rows)}\n\n{total}"


def slsqp_table(results):
    header = ["Problem", "Loss", "Starts", "Error", "SLSQP's error", "Matched or beaten"]
    header += ["Seconds", "SLSQP's seconds", "Time ratio (≤ 0.5)"]
    rows = [
        [
            *(r.problem, r.loss, r.shared_starts, f"{r.shared_error:.3e}", f"{r.slsqp_error:.3e}"),
            met(r.shared_error <= MATCH * r.slsqp_error),
            *(f"{r.shared_seconds:.2f}", f"{r.slsqp_seconds:.2f}"),
            f"{r.shared_seconds / r.slsqp_seconds:.2f}, "
            + met(r.shared_seconds <= r.slsqp_seconds / 2),
        ]
        for r in results
        if r.shared_starts
    ]
    return markdown_table(header, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the estimators' random_state")
    seed = parser.parse_args().seed
    splits = splits_table()
    with threadpool_limits(1):
        standard, untuned = measure_all(seed)
    publish(
        "hidden",
        "### One hidden layer of tanh units",
        f"Default settings and `random_state={seed}`; CPU seconds on one thread. The error is the "
        "largest (uniform) or the mean (Manhattan) absolute error. Other points are a grid ten "
        "times finer. `MLPRegressor` is the best of ten fits of the same size on standardised "
        "data, with L-BFGS, no penalty, `tol=1e-9` and 2000 iterations.",
        errors_table(standard),
        "### Problems that the trainer was not tuned on",
        "Rows are drawn at random. Other points are 5000 new rows, without noise. "
        "The first eight starts are checked.",
        errors_table(untuned),
        "### SLSQP on the epigraph form, from the same starts",
        f"With analytic Jacobians, the same scaling, `ftol=1e-10` and {SLSQP_ITERATIONS} "
        "iterations; it is credited with its best iterate. Within 0.1% is a match. The Manhattan "
        "form has a variable for each row, so SLSQP gets one start on the two smallest problems.",
        slsqp_table(standard + untuned),
        "### Ten units on HandOutlines (27,111 weights)",
        "Every training set of the paper is part of the file of Table 1 or of Table 2. "
        "The peak is the whole process's, data and check included.",
        splits,
    )
    with (OUTPUT / "hidden.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(asdict(standard[0])))
        writer.writeheader()
        writer.writerows(map(asdict, standard + untuned))


if __name__ == "__main__":
    main()
