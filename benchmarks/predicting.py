"""`predict` with many outputs or classes, beside scikit-learn's linear models."""

import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.linear_model import LinearRegression, LogisticRegression

from benchmarks.common import ucr_dataset
from benchmarks.runner import Group, run
from nonsmooth import RegularizedUniformClassifier, UniformClassifier, UniformRegressor


@dataclass(frozen=True)
class Fitted:
    """Two models of the same rows. They differ, so only their times are compared."""

    ours: object
    theirs: object
    X: np.ndarray

    @classmethod
    def on(cls, ours, theirs, X_train, y, X):
        with warnings.catch_warnings(action="ignore"):
            return cls(clone(ours).fit(X_train, y), theirs.fit(X_train, y), X)

    @property
    def shape(self):
        return self.X.shape

    def loss(self, count):
        return abs(count - len(self.X))

    def slack(self, loss):
        return 0


def predict(whose, fitted):
    return len(getattr(fitted, whose).predict(fitted.X))


def outputs(n_rows, n_features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100 + n_rows, n_features))
    y = X[:100] @ rng.normal(size=(n_features, 1000)) + rng.uniform(-1, 1, (100, 1000))
    return Fitted.on(UniformRegressor(), LinearRegression(), X[:100], y, X[100:])


def classes(ours, name):
    """24 classes of 100 training rows each, and so 276 pairs."""
    if name == "Crop":
        data = ucr_dataset(name)
        X, y, X_new = data.X[: data.n_train : 3], data.y[: data.n_train : 3], data.X[data.n_train :]
    else:
        X, y = make_blobs(12_400, 20, centers=24, cluster_std=4, random_state=0)
        X, y, X_new = X[:2400], y[:2400], X[2400:]
    return Fitted.on(ours, LogisticRegression(max_iter=200), X, y, X_new)


OURS, THEIRS = partial(predict, "ours"), {"predict": partial(predict, "theirs")}
GROUPS = [
    Group(
        "1,000 outputs",
        {f"{n}x{d}": partial(outputs, n, d) for n, d in [(1, 10), (1000, 10), (10_000, 30)]},
        OURS,
        {"LinearRegression": THEIRS},
    ),
    *(
        Group(
            f"24 classes, {title}",
            {name: partial(classes, model, name) for name in ("Crop", "blobs")},
            OURS,
            {"LogisticRegression": THEIRS},
        )
        for title, model in {
            "regularised": RegularizedUniformClassifier(),
            "uniform": UniformClassifier(),
        }.items()
    ),
]

if __name__ == "__main__":
    run("predicting", "Predicting", GROUPS)
