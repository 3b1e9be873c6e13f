"""Three models, one of them tuned, over 30 UCR data sets, against a plain loop on one core."""

import json
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.common import markdown_table, publish, ucr_dataset
from benchmarks.pipeline import snakemake
from nonsmooth import RegularizedUniformClassifier
from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.draws import load_draws
from nonsmooth.experiment.tuning import inner_draws
from nonsmooth.project import init

NAMES = """Adiac ArrowHead Beef BeetleFly BirdChicken BME Car CBF Chinatown Coffee
DiatomSizeReduction DistalPhalanxTW ECG200 ECGFiveDays FaceFour Fish GunPoint Ham Haptics Herring
ItalyPowerDemand Lightning2 Lightning7 Meat MedicalImages MoteStrain OliveOil OSULeaf Plane
PowerCons""".split()  # noqa: SIM905
ALPHAS = [0.01, 0.1, 1, 10, 100, 1000]
MODELS = {
    "regularized_uniform": {"kind": "regularized_uniform"},
    "ridge_cv": {
        "kind": "estimator",
        "import": "sklearn.linear_model.RidgeClassifier",
        "standardize": True,
        "tune": {"alpha": ALPHAS},
    },
    "nearest": {
        "kind": "estimator",
        "import": "sklearn.neighbors.KNeighborsClassifier",
        "params": {"n_neighbors": 1},
    },
}
CONFIG = {
    "models": MODELS,
    "scenarios": {"archive": {"models": list(MODELS), "sweep": {"dataset": NAMES}}},
    "only": ["archive"],
    "sources": {"cache": str(Path("data/cache").resolve())},
}


def plain_loop(data, draw):
    """Seconds, without imports or reading, and each model's accuracy. It tunes on our folds."""
    X, y = data.X, data.y
    folds = [(each.train, each.test) for each in inner_draws(data, draw, 0)]
    ridge = make_pipeline(StandardScaler(), RidgeClassifier(ALPHAS[0]))
    if folds:
        ridge = GridSearchCV(ridge, {"ridgeclassifier__alpha": ALPHAS}, cv=folds)
    estimators = RegularizedUniformClassifier(), ridge, KNeighborsClassifier(1)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        start = time.perf_counter()
        accuracies = [
            each.fit(X[draw.train], y[draw.train]).score(X[draw.test], y[draw.test])
            for each in estimators
        ]
        return time.perf_counter() - start, accuracies


def main():
    for name in NAMES:
        ucr_dataset(name)  # Downloads are not timed.
    with TemporaryDirectory() as scratch:
        init(folder := Path(scratch))
        (folder / "archive.json").write_text(json.dumps(CONFIG))
        whole, _, _ = snakemake(folder, "--configfile", "archive.json")
        jobs = len(list(folder.glob("results/logs/**/*.log")))
        summary, loop = pd.read_csv(folder / "results/summary.csv"), 0.0
        for name in NAMES:
            [draw] = load_draws(folder / f"results/splits/archive.{name}.npz")
            seconds, accuracies = plain_loop(
                Dataset.load(folder / f"data/datasets/{name}.npz"), draw
            )
            assert np.allclose(summary.loc[summary["dataset"] == name, "accuracy"], accuracies), (
                name
            )
            loop += seconds
    rows = [
        ("A plain loop on one thread, without imports or reading", f"{loop:.1f} s"),
        (f"The scenario on two cores, from reading to report: {jobs} jobs", f"{whole:.1f} s"),
    ]
    method = (
        f"The regularised model, ridge tuned over {len(ALPHAS)} values, and 1-NN on {len(NAMES)} "
        "UCR data sets. All accuracies equal those of the loop."
    )
    publish("many_datasets", markdown_table(["What", "Measured"], rows), method)


if __name__ == "__main__":
    main()
