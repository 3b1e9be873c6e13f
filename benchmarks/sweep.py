"""A sweep of 1,000 small fits, against a plain loop over the estimators on the same rows."""

import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeClassifier
from threadpoolctl import threadpool_limits

from benchmarks.common import markdown_table, publish
from benchmarks.pipeline import snakemake
from nonsmooth import ManhattanClassifier, RegularizedUniformClassifier, UniformClassifier
from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.draws import load_draws
from nonsmooth.project import init

ESTIMATORS = {
    "uniform_min_norm": UniformClassifier(),
    "uniform_basic": UniformClassifier(tie_break="basic"),
    "manhattan": ManhattanClassifier(),
    "regularized_uniform": RegularizedUniformClassifier(),
    "rival": RidgeClassifier(),
}
SWEPT = {"dataset": "GunPoint", "swap": True, "repeats": 4, "sweep": {"random": [*range(11, 61)]}}
CONFIG = {
    "datasets": {"GunPoint": {"sktime": "GunPoint"}},
    "models": {"rival": {"kind": "estimator", "import": "sklearn.linear_model.RidgeClassifier"}},
    "scenarios": {"swept": SWEPT | {"models": list(ESTIMATORS)}},
    "only": ["swept"],
}


def plain_loop(data, draws):
    """Seconds, without imports or reading, and each model's accuracies."""
    X, y = data.X, data.y
    with threadpool_limits(1):
        start = time.perf_counter()
        accuracies = {
            name: [each.fit(X[d.train], y[d.train]).score(X[d.test], y[d.test]) for d in draws]
            for name, each in ESTIMATORS.items()
        }
        return time.perf_counter() - start, accuracies


def main():
    with TemporaryDirectory() as scratch:
        init(folder := Path(scratch))
        (folder / "sweep.json").write_text(json.dumps(CONFIG))
        whole, memory, _ = snakemake(folder, "--configfile", "sweep.json")
        jobs = len(list(folder.glob("results/logs/**/*.log")))
        summary = pd.read_csv(folder / "results/summary.csv")
        data = Dataset.load(folder / "data/datasets/GunPoint.npz")
        loop, accuracies = plain_loop(data, load_draws(folder / "results/splits/swept.npz"))
    for name, ours in summary.groupby("model")["accuracy"]:
        assert np.allclose(ours, accuracies[name]), name
    rows = [
        (f"A plain loop of {len(summary):,} fits and scores, one thread", f"{loop:.1f} s"),
        (
            "The same as a sweep on two cores, with saved models, checks, table, figure and report",
            f"{whole:.1f} s: twice the loop {whole - 2 * loop:+.1f} s",
        ),
        ("Its jobs, and its largest process", f"{jobs}, {memory:.0f} MiB"),
    ]
    method = "Five models on four draws each of 50 sizes, 11 to 60 rows of GunPoint."
    publish("sweep", markdown_table(["What", "Measured"], rows), method)


if __name__ == "__main__":
    main()
