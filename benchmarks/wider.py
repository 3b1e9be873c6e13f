"""Time weighted, quantile, sparse and constrained fits beside the fastest peers for each shape."""

import argparse
import pickle
import sys
import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg.lapack import dpstrf

from benchmarks.common import OUTPUT, markdown_table, publish
from benchmarks.linear import OUR_SECONDS, add_run_options, time_peers
from benchmarks.linear_fitters import ACCURACY
from benchmarks.linear_report import MEGABYTE, best_forms, fit_table, summary
from benchmarks.linear_runs import PROCESSES, Data, measure, use_threads
from benchmarks.wider_fitters import PEERS, design, ours
from benchmarks.wider_problems import GROUPS, LARGE

LARGE_SECONDS = 600


@dataclass(frozen=True)
class TaskFile:
    path: Path
    n_rows: int
    n_features: int

    @classmethod
    def write(cls, path, task):
        path.write_bytes(pickle.dumps(task))
        return cls(path, *task.X.shape)

    def read(self):
        return (pickle.loads(self.path.read_bytes()),)

    def for_r(self):
        """Outside its time, R gets the rows weighted, and independent columns as `sfn` needs."""
        (task,) = self.read()
        rows, y = design(task)
        rows = (rows.toarray() if sparse.issparse(rows) else rows)[:, independent_columns(task)]
        data = Data.write(self.path.with_suffix(".r"), rows, y)
        return f'{data.n_rows} {data.n_features} {task.quantile} FALSE "{data.path}"'


def independent_columns(task):
    rows = design(task)[0]
    gram = rows.T @ rows
    _, order, rank, _ = dpstrf(gram.toarray() if sparse.issparse(gram) else gram)
    return np.sort(order[:rank] - 1)


def loss_of(task, parameters):
    """From all parameters, or from those of the independent columns."""
    if len(parameters) < task.X.shape[1] + task.fit_intercept:
        parameters = np.bincount(independent_columns(task), parameters, task.X.shape[1] + 1)
    return task.loss(parameters)


def time_ours(task, path, options, seconds=OUR_SECONDS, least_runs=2):
    given = replace(task, X=task.X.toarray()) if task.as_array else task
    run = measure(ours, TaskFile.write(path, given), seconds, options.memory, least_runs)
    if run.outcome != "ok":
        sys.exit(f"Our fit of {task.X.shape} ended in: {run.outcome}")
    return run


def compare(group, name, path, options):
    print(f"{group}: {name}", file=sys.stderr, flush=True)
    task = GROUPS[group][name]()
    run = time_ours(task, path, options)
    loss, (rows, columns) = task.loss(run.parameters), task.X.shape
    common = {"fit": group, "problem": name, "rows": rows, "columns": columns}
    common["our_seconds"] = run.seconds
    yield common | vars(run) | {"peer": "nonsmooth", "loss": loss, "parameters": None}
    slack = ACCURACY * (np.ptp(task.y) + (loss if task.quantile else 0.0))
    found = time_peers(
        PEERS[group], TaskFile.write(path, task), partial(loss_of, task), loss, slack, options, {}
    )
    yield from (common | record for record in found)


def large_table(path, options):
    rows = []
    for name in options.large:
        run = time_ours(LARGE[name](), path, options, LARGE_SECONDS, least_runs=1)
        rows.append([name, f"{run.seconds:.0f}", f"{run.peak_bytes / MEGABYTE:.0f}"])
    table = markdown_table(["Fit", "Seconds", "MB"], rows)
    return f"### 1,000,000 × 5,000, five entries a row\n\n{table}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_run_options(parser)
    parser.add_argument("--groups", nargs="+", default=list(GROUPS), choices=list(GROUPS))
    parser.add_argument(
        "--large", nargs="*", default=["median"], choices=list(LARGE), help="max-norm takes minutes"
    )
    options = parser.parse_args()
    use_threads(options.threads)
    PROCESSES.set_forkserver_preload(["benchmarks.linear", "benchmarks.wider_fitters"])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "task")
        names = [(group, name) for group in options.groups for name in GROUPS[group]]
        records = pd.DataFrame(each for pair in names for each in compare(*pair, path, options))
        large = [large_table(path, options)] if options.large else []
    best = best_forms(records)
    publish(
        "wider",
        "## Weights, quantiles, sparse inputs and constraints",
        f"Timed like the linear fits, with a cap of {options.cap:g} s. Where we get a one-hot "
        "design as a dense array, the peers still get it sparse. Fits in which a peer reached a "
        f"lower loss: {records.beats_our_loss.eq(True).sum()}.",
        summary(best),
        *(fit_table(records, best, group) for group in options.groups),
        *large,
    )
    records.to_csv(OUTPUT / "wider.csv", index=False)


if __name__ == "__main__":
    main()
