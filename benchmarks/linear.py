"""Time `fit` of the linear estimators beside the peers, at equal loss and equal threads."""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import OUTPUT, publish
from benchmarks.linear_fitters import ACCURACY, OURS, PATIENCE, PEERS
from benchmarks.linear_problems import PROBLEMS, loss_of, synthetic, targets_for
from benchmarks.linear_report import plot, sections
from benchmarks.linear_runs import Data, Run, measure, use_threads
from nonsmooth.errors import InputError

OUR_SECONDS = 120
SCALING = [(500, 50), (5000, 50), (10_000, 20), (100_000, 20)]
"""Each is timed again with ten times the rows."""


def add_run_options(parser):
    def gibibytes(text):
        return int(float(text) * 2**30)

    parser.add_argument("--cap", type=float, default=2.0, help="seconds for one fit by a slow peer")
    parser.add_argument("--memory", type=gibibytes, default="6", help="GiB for one process")
    parser.add_argument("--threads", type=int, default=1)


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add_run_options(parser)
    parser.add_argument("--problems", nargs="+", default=[""], help="starts of names, as 200x10")
    parser.add_argument("--fits", nargs="+", default=list(OURS), choices=list(OURS))
    parser.add_argument("--no-scaling", action="store_true")
    options = parser.parse_args()
    options.problems = [name for name in PROBLEMS if name.startswith(tuple(options.problems))]
    if not options.problems:
        parser.error(f"no such problem; there are {', '.join(PROBLEMS)}")
    return options


def time_ours(fit, data, options):
    run = measure(OURS[fit], data, OUR_SECONDS, options.memory, least_runs=2)
    if run.outcome != "ok":
        sys.exit(f"Our {fit} fit of {data.n_rows} x {data.n_features} ended in: {run.outcome}")
    return run


def compare(fit, peers, X, y, data, options, capped):
    """A record for our fit, and one for each form of each peer."""
    ours = time_ours(fit, data, options)
    our_loss = loss_of(fit, X, y, ours.parameters)
    slack = ACCURACY * (np.ptp(y) + (our_loss if fit == "manhattan" else 0.0))
    common = {"fit": fit, "our_seconds": ours.seconds, "input_bytes": X.nbytes + y.nbytes}
    yield common | {
        "peer": "nonsmooth",
        "outcome": "ok",
        "seconds": ours.seconds,
        "loss": our_loss,
        "peak_bytes": ours.peak_bytes,
    }
    loss = partial(loss_of, fit, X, y)
    found = time_peers(peers, data, loss, our_loss, slack, options, capped.setdefault(fit, {}))
    yield from (common | record for record in found)


def time_peers(peers, data, loss_at, our_loss, slack, options, capped):
    """A record for each form of each peer.

    `capped` holds the shapes at which a form has passed a cap, or CVXPY has given up. It is not
    run on larger ones.
    """
    for peer, forms in peers.items():
        cap = full_cap = options.cap * PATIENCE.get(peer, 1)
        for form, fitter in forms.items():
            shapes = capped.setdefault((peer, form), [])
            if any(rows <= data.n_rows and columns <= data.n_features for rows, columns in shapes):
                run = Run("not run")
            else:
                run = measure(fitter, data, cap, options.memory)
            loss = np.nan
            if run.outcome == "ok":
                loss = loss_at(run.parameters)
                if loss <= our_loss + slack:
                    # A form that is slower than the peer's best cannot change the result.
                    cap = min(cap, 1.1 * run.seconds + 0.05)
                else:
                    run.outcome = "higher loss"
            elif run.outcome == "time cap" and cap < full_cap:
                run.outcome = "slower form"
            elif run.outcome.endswith("cap") or (peer == "CVXPY" and run.outcome != "ok"):
                shapes.append((data.n_rows, data.n_features))
            yield {
                "peer": peer,
                "form": form,
                "outcome": run.outcome,
                "seconds": run.seconds,
                "loss": loss,
                "beats_our_loss": loss < our_loss - slack,
            }


def run_problems(options, path):
    records, capped, unavailable = [], {}, []
    for name in options.problems:
        try:
            X, raw = PROBLEMS[name]()
        except InputError as error:
            print(error, file=sys.stderr)
            unavailable.append(name)
            continue
        for fit in options.fits:
            print(f"{name}: {fit}", file=sys.stderr, flush=True)
            y = targets_for(fit, raw)
            about = {"problem": name, "rows": X.shape[0], "columns": X.shape[1]}
            found = compare(fit, PEERS[fit], X, y, Data.write(path, X, y), options, capped)
            records += [about | record for record in found]
    if not records:
        sys.exit("No problem could be loaded. Point UCR_DIR at the data.")
    return pd.DataFrame(records), unavailable


def run_scaling(options, path):
    def seconds(fit, n_rows, n_features):
        X, y = synthetic(n_rows, n_features, "uniform")
        return time_ours(fit, Data.write(path, X, targets_for(fit, y)), options).seconds

    return [
        (fit, rows, columns, seconds(fit, rows, columns), seconds(fit, 10 * rows, columns))
        for fit in ([] if options.no_scaling else options.fits)
        for rows, columns in SCALING
    ]


def main():
    options = parse_options()
    use_threads(options.threads)
    with tempfile.TemporaryDirectory() as folder:
        records, unavailable = run_problems(options, Path(folder, "data"))
        scaling = run_scaling(options, Path(folder, "data"))
    publish("linear", *sections(records, scaling, unavailable, options))
    records.to_csv(OUTPUT / "linear.csv", index=False)
    plot(records, OUTPUT / "linear.png")


if __name__ == "__main__":
    main()
