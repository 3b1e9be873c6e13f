"""Training one model on each draw, and keeping its prediction for every test row."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nonsmooth.arrays import Floats, Ints, Labels
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.model_specs import Spec, seeds_for, settings_of, tolerance_of
from nonsmooth.files import atomic_path
from nonsmooth.models.fitting import fit_classifier
from nonsmooth.models.model import Model
from nonsmooth.models.verdict import verdict


@dataclass(frozen=True, eq=False)
class Fit:
    record: dict[str, Any]
    """Plain values: the draw, the seed, and what the training rows say of the fit."""
    predictions: Ints
    """For each test row, the predicted class by position among the sorted labels."""


def run_fits(
    X: Floats, classes: Labels, draws: list[Draw], spec: Spec, seed: int
) -> Iterator[tuple[Fit, Model | None]]:
    """Each fit with its model (None for an imported estimator). No test label is passed in."""
    train = _train_estimator if spec["kind"] == "estimator" else _train_model
    for number, draw in enumerate(draws):
        X_train, labels, X_test = X[draw.train], classes[draw.train_classes], X[draw.test]
        for fit_seed in seeds_for(spec, seed, number, len(draws)):
            trained, record = train(X_train, labels, spec, fit_seed)
            predicted = np.ravel(trained.predict(X_test))
            if not np.isin(predicted, classes).all():
                raise InputError("it predicts values that are not class labels. Name a classifier.")
            fit = Fit(
                {"draw": number, "seed": fit_seed, **record}, np.searchsorted(classes, predicted)
            )
            yield fit, trained if isinstance(trained, Model) else None


def _train_model(X: Floats, labels: Labels, spec: Spec, seed: int) -> tuple[Any, dict[str, Any]]:
    start = time.perf_counter()
    model = fit_classifier(X, labels, settings_of(spec, seed))
    seconds = time.perf_counter() - start
    deviation = np.abs(model.outputs(X) - model.targets(labels)).max()
    return model, {
        "train_loss": model.loss,
        "lower_bound": model.lower_bound,
        "zero_loss": bool(deviation <= tolerance_of(spec)),
        "collapsed": any(model.collapsed),
        "status": model.status,
        "verdict": verdict(model, X, labels, tolerance_of(spec)),
        "seconds": seconds,
        "trace": model.solutions[0].trace.tolist(),
    }


def _train_estimator(
    X: Floats, labels: Labels, spec: Spec, seed: int
) -> tuple[Any, dict[str, Any]]:
    from nonsmooth.experiment.rivals import build_estimator, fit_estimator

    estimator = build_estimator(spec, seed)
    start = time.perf_counter()
    status = fit_estimator(estimator, X, labels)
    return estimator, {"status": status, "seconds": time.perf_counter() - start}


def save_fits(fits: list[Fit], path: str | Path) -> None:
    predictions = np.concatenate([np.zeros(0, dtype=int), *(fit.predictions for fit in fits)])
    with atomic_path(path) as scratch:
        np.savez(
            scratch,
            allow_pickle=False,
            records=json.dumps([fit.record for fit in fits]).encode(),
            predictions=predictions.astype(np.min_scalar_type(predictions.max(initial=0))),
            ends=np.cumsum([len(fit.predictions) for fit in fits], dtype=np.int64),
        )


def load_fits(path: str | Path) -> list[Fit]:
    with np.load(path) as stored:
        records = json.loads(stored["records"].item())
        predictions = np.split(stored["predictions"].astype(np.intp), stored["ends"])[:-1]
    return [Fit(*pair) for pair in zip(records, predictions, strict=True)]
