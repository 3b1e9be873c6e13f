"""Default networks of one to three hidden layers, against `MLPRegressor` and PyTorch."""

import argparse
import time
import warnings
from dataclasses import dataclass, replace
from importlib.util import find_spec

import numpy as np
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from benchmarks.common import markdown_table, publish
from benchmarks.network_peers import POWERS, perceptrons, torch_networks
from benchmarks.network_problems import BEYOND, HELD_APART, TUNING, Case
from nonsmooth import ManhattanRegressor, UniformRegressor, check_optimality

REGRESSORS = {"uniform": UniformRegressor, "manhattan": ManhattanRegressor}
MEASURES = {"uniform": np.max, "manhattan": np.mean}
ACTIVATIONS = ("tanh", "relu")
NOISE = 0.05
LARGE = (68, 68)


@dataclass(frozen=True)
class Result:
    case: Case
    activation: str
    loss: str
    seconds: float
    holds: bool
    at_rows: float
    inside: float
    outside: float
    perceptron: float
    torch: float
    peer_outside: float
    """Of the peer that is better inside."""

    @property
    def advantage(self):
        return min(self.perceptron, self.torch) / self.inside


def error(predict, points, loss, case):
    """In standard deviations of the targets."""
    X, y = points
    return float(MEASURES[loss](np.abs(predict(X) - y)) / case.training_rows()[1].std())


def timed_fit(case, loss, noise=0.0, **settings):
    X, y = case.training_rows()
    y = y + noise * y.std() * np.random.default_rng(0).normal(size=len(y))
    began = time.process_time()
    model = REGRESSORS[loss](hidden_units=case.hidden_units, **settings).fit(X, y)
    return model, time.process_time() - began


def measure(case, activation):
    rows, inside, outside = case.training_rows(), case.inside(), case.outside()
    fits = {loss: timed_fit(case, loss, activation=activation) for loss in REGRESSORS}
    shape = (case.hidden_units, activation)
    squared = perceptrons(*rows, *shape, max(seconds for _, seconds in fits.values()))
    for loss, (model, seconds) in fits.items():
        peers = [
            min(found, key=lambda predict: error(predict, rows, loss, case))
            for found in (squared, torch_networks(*rows, *shape, seconds, loss))
        ]
        errors = [error(peer, inside, loss, case) for peer in peers]
        yield Result(
            *(case, activation, loss, seconds, check_optimality(model, *rows).holds),
            *(error(model.predict, points, loss, case) for points in (rows, inside, outside)),
            *errors,
            error(peers[np.argmin(errors)], outside, loss, case),
        )


def results_table(results):
    header = ["Function", "Inputs", "Rows", "Layers", "Units", "Seconds", "At the rows", "Inside"]
    header += ["`MLPRegressor`", "PyTorch", "Better peer ÷ ours", "Outside", "That peer's"]
    rows = [
        [
            r.case.name,
            *(len(r.case.box), r.case.rows, ", ".join(map(str, r.case.hidden_units))),
            *(r.activation, f"{r.seconds:.1f}"),
            *(f"{value:.1e}" for value in (r.at_rows, r.inside, r.perceptron, r.torch)),
            *(figure(r.advantage), f"{r.outside:.1e}", f"{r.peer_outside:.1e}"),
        ]
        for r in sorted(results, key=lambda r: ACTIVATIONS.index(r.activation))
    ]
    return markdown_table(header, rows)


def figure(ratio):
    return f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.2f}"


def summary_table(results):
    rows = [
        [name, loss, activation, *map(figure, (gmean(ratios), np.median(ratios), min(ratios)))]
        for name, half in (("Held apart", HELD_APART), ("Tuning", TUNING))
        for loss in REGRESSORS
        for activation in ACTIVATIONS
        if (
            ratios := [
                r.advantage
                for r in results
                if r.case in half and (r.loss, r.activation) == (loss, activation)
            ]
        )
    ]
    return markdown_table(["Half", "Loss", "Units", "Geometric mean", "Median", "Lowest"], rows)


def verdicts_table(results):
    def cell(activation, depth):
        group = [
            r for r in results if (r.activation, len(r.case.hidden_units)) == (activation, depth)
        ]
        return f"{sum(r.holds for r in group)} of {len(group)}"

    rows = [[name, *(cell(name, depth) for depth in (1, 2, 3))] for name in ACTIVATIONS]
    return markdown_table(["Units", "One hidden layer", "Two", "Three"], rows)


def square_table():
    x, counts = np.linspace(0, 1, 201), range(2, 9)
    losses = [UniformRegressor("relu", hidden_units=k).fit(x[:, None], x**2).loss_ for k in counts]
    ratios = [f"{loss * 8 * (k + 0.5) ** 2:.3f}" for loss, k in zip(losses, counts, strict=True)]
    return markdown_table(["ReLU units `k`", *counts], [["Loss ÷ `1 / (8 (k + ½)²)`", *ratios]])


def penalty_table():
    """Geometric means of the error inside, over the tuning half, from one start each."""

    def mean_error(share, noise, loss, **settings):
        cases = [replace(case, rows=case.rows // share) for case in TUNING]
        fits = [timed_fit(case, loss, noise, n_starts=1, **settings)[0] for case in cases]
        pairs = zip(fits, cases, strict=True)
        return gmean([error(fit.predict, case.inside(), loss, case) for fit, case in pairs])

    rows = []
    for share, noise in (1, 0.0), (1, NOISE), (8, 0.0), (8, NOISE):
        ratios = [
            mean_error(share, noise, loss, activation=activation, weight_decay=0)
            / mean_error(share, noise, loss, activation=activation)
            for loss in REGRESSORS
            for activation in ACTIVATIONS
        ]
        rows.append([f"{256 // share} to {1024 // share}", f"{noise:.0%}", *map(figure, ratios)])
    columns = [f"{loss.capitalize()}, {name}" for loss in REGRESSORS for name in ACTIVATIONS]
    return markdown_table(["Rows", "Noise", *columns], rows)


def large_table():
    rows = []
    for count, activation in (2048, "tanh"), (16_384, "relu"):
        case = replace(TUNING[2], rows=count, hidden_units=LARGE)
        model, seconds = timed_fit(case, "uniform", activation=activation)
        size = len(model.networks_[0].parameters)
        errors = (
            error(model.predict, at, "uniform", case)
            for at in (case.training_rows(), case.inside())
        )
        rows.append(
            [case.name, count, size, activation, f"{seconds:.0f}", *(f"{e:.1e}" for e in errors)]
        )
    header = ["Function", "Rows", "Weights", "Units", "Seconds", "At the rows", "Inside"]
    return markdown_table(header, rows)


def comparison(cases):
    results = [r for case in cases for name in ACTIVATIONS for r in measure(case, name)]
    return [
        "### Errors at other points, beside peers",
        "The better peer's error divided by ours, at up to 10,000 other points inside the rows' "
        "range: the largest error for the uniform loss, and the mean for the Manhattan loss.",
        summary_table(results),
        "Default settings, on one thread. Rows are a Sobol design, without noise. Each peer trains "
        "the same network on standardised data, in double precision, "
        "for at least our CPU time, "
        "and keeps the seed that fits the rows best. `MLPRegressor` uses L-BFGS. "
        "PyTorch uses Adam, "
        f"then L-BFGS on the `p`-norms {POWERS['uniform']} or, against the Manhattan loss, "
        f"{POWERS['manhattan']}. Errors are in standard deviations of the targets. With one or two "
        "inputs, inside is the rows' convex hull. Outside points lie up to "
        f"{BEYOND:.0%} past the inputs' upper ends.",
        "### The largest error, under the uniform loss",
        results_table([r for r in results if r.loss == "uniform"]),
        "### The mean error, under the Manhattan loss",
        results_table([r for r in results if r.loss == "manhattan"]),
        "### Fits whose verdict holds",
        verdicts_table(results),
        "### `x²` at 201 points of [0, 1]",
        "The known answer is for the whole interval, so a grid allows a little less.",
        square_table(),
    ]


def main():
    parts = {
        "held_apart": lambda: comparison(HELD_APART),
        "tuning": lambda: comparison(TUNING),
        "penalty": lambda: ["### Error without weight decay ÷ error with it", penalty_table()],
        "large": lambda: ["### Large networks", large_table()],
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, default="held_apart")
    part = parser.parse_args().part
    if part in ("held_apart", "tuning") and not find_spec("torch"):
        print("The deep benchmark is skipped: it needs PyTorch. Its CPU build is enough.")
        return
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        publish(
            "deep_networks" if part == "held_apart" else f"deep_networks_{part}", *parts[part]()
        )


if __name__ == "__main__":
    main()
