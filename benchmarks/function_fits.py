"""`fit_function` against fits to Sobol rows: our own, `MLPRegressor`'s and PyTorch's."""

import argparse
import multiprocessing
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import product

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import markdown_table, publish
from benchmarks.network_peers import perceptrons, torch_networks
from benchmarks.network_problems import HELD_APART, NEW, TUNING
from nonsmooth import UniformRegressor, fit_function

ACTIVATIONS = ("tanh", "relu")
MANY_CALLS = 50_000
FRESH_POINTS = 200_000
PERCEPTRON_ITERATIONS = 1000
"""For one seed. On `MANY_CALLS` rows they take about as long as `fit_function` does."""


@dataclass(frozen=True)
class Result:
    """True errors, in standard deviations of the function. `few` is for `N` calls."""

    sobol: float
    few: float
    few_reported: float
    many: float
    many_reported: float
    seconds: float
    perceptron: float
    torch: float


def measure(case, activation, with_peers):
    X, y = case.whole_box(FRESH_POINTS)
    model, scale = UniformRegressor(activation, hidden_units=case.hidden_units), y.std()

    def error(predict, X=X, y=y):
        return float(np.abs(predict(X) - y).max() / scale)

    def chosen_rows(max_calls):
        fit = fit_function(model, lambda X: case.function(*X.T), case.box, max_calls, verbose=False)
        if fit.stopped:
            raise fit.stopped
        return error(fit.model.predict), fit.error / scale

    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        sobol = error(model.fit(*case.training_rows()).predict)
        few, began = chosen_rows(case.rows), time.process_time()
        many, seconds = chosen_rows(MANY_CALLS), time.process_time() - began
        peers = [np.nan, np.nan]
        if with_peers:
            rows = case.training_rows(MANY_CALLS)
            task = (*rows, case.hidden_units, activation, seconds)
            peers = [
                error(min(seeds, key=lambda predict: error(predict, *rows)))
                for seeds in (
                    perceptrons(*task, PERCEPTRON_ITERATIONS),
                    torch_networks(*task, "uniform"),
                )
            ]
    return Result(sobol, *few, *many, seconds, *peers)


def summary_table(results):
    ratios = {
        "`N` Sobol rows ÷ `N` calls": lambda r: r.sobol / r.few,
        f"`N` Sobol rows ÷ {MANY_CALLS:,} calls": lambda r: r.sobol / r.many,
        "True ÷ reported, `N` calls": lambda r: r.few / r.few_reported,
        f"True ÷ reported, {MANY_CALLS:,} calls": lambda r: r.many / r.many_reported,
        f"`MLPRegressor` ÷ ours, {MANY_CALLS:,} each": lambda r: r.perceptron / r.many,
        f"PyTorch ÷ ours, {MANY_CALLS:,} each": lambda r: r.torch / r.many,
    }
    rows = [
        [name, *(f"{x:,.2f}" for x in np.quantile(list(map(ratio, results)), [0.5, 0, 1]))]
        for name, ratio in ratios.items()
        if not np.isnan(ratio(results[0]))
    ]
    return markdown_table(["Ratio of largest errors", "Median", "Lowest", "Highest"], rows)


def results_table(fits, results):
    header = ["Function", "Inputs", "Layers", "Units", "`N`", "`N` Sobol rows", "`N` calls"]
    header += ["Reported", f"{MANY_CALLS:,} calls", "Reported", "`MLPRegressor`", "PyTorch"]
    rows = [
        [
            *(case.name, len(case.box), ", ".join(map(str, case.hidden_units)), name, case.rows),
            *(f"{x:.1e}" for x in (r.sobol, r.few, r.few_reported, r.many, r.many_reported)),
            *(f"{r.perceptron:.1e}", f"{r.torch:.1e}", f"{r.seconds:.1f}"),
        ]
        for (name, case), r in zip(fits, results, strict=True)
    ]
    return markdown_table([*header, "Seconds"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="the functions that it was tuned on")
    parser.add_argument("--no-peers", action="store_true", help="run only our fits")
    parser.add_argument("--processes", type=int, default=2, help="each fit has one thread")
    options = parser.parse_args()
    with_peers = not options.no_peers
    if with_peers and not find_spec("torch"):
        print("The peers are skipped: they need PyTorch. Its CPU build is enough.")
        with_peers = False
    fits = list(product(ACTIVATIONS, TUNING + HELD_APART if options.tuning else NEW))
    with ProcessPoolExecutor(options.processes, multiprocessing.get_context("spawn")) as pool:
        jobs = [pool.submit(measure, case, activation, with_peers) for activation, case in fits]
        results = [job.result() for job in jobs]
    publish(
        "function_fits_tuning" if options.tuning else "function_fits",
        "## Networks in place of functions",
        f"The true error is the largest at {FRESH_POINTS:,} fresh points with faces and corners, "
        "in standard deviations of the function. Each peer trains the same network on "
        f"{MANY_CALLS:,} Sobol rows, for at least the CPU seconds that `fit_function` took with as "
        "many calls.",
        summary_table(results),
        results_table(fits, results),
    )


if __name__ == "__main__":
    main()
