"""Training one model on each draw."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from nonsmooth.arrays import Floats, Labels
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.fits import Fit, Training
from nonsmooth.experiment.model_specs import ModelSpec, Rival
from nonsmooth.models.fitting import fit_classifier
from nonsmooth.models.model import Model
from nonsmooth.models.verdict import verdict


def run_fits(
    X: Floats, classes: Labels, draws: list[Draw], spec: ModelSpec, seed: int
) -> Iterator[tuple[Fit, Model | None]]:
    """Each fit with its model (None for an imported estimator). No test label is passed in."""
    for number, draw in enumerate(draws):
        if not number or not np.array_equal(draw.test, draws[number - 1].test):
            X_test = X[draw.test]
        X_train, labels = X[draw.train], classes[draw.train_classes]
        for fit_seed in spec.seeds_for(seed, number, len(draws)):
            if spec.rival:
                model = None
                estimator, training = _train_rival(X_train, labels, spec.rival, fit_seed)
                # A copy, because an estimator may work in place.
                predicted = np.ravel(estimator.predict(X_test.copy()))
            else:
                model, training = _train_model(X_train, labels, spec, fit_seed)
                predicted = model.predict(X_test)
            if not np.isin(predicted, classes).all():
                raise InputError("it predicts values that are not class labels. Name a classifier.")
            positions = np.searchsorted(classes, predicted)
            yield Fit({"draw": number, "seed": fit_seed, **training}, positions), model


def _train_model(X: Floats, labels: Labels, spec: ModelSpec, seed: int) -> tuple[Model, Training]:
    start = time.perf_counter()
    model = fit_classifier(X, labels, spec.settings(seed))
    seconds = time.perf_counter() - start
    deviation = model.deviations(X, labels).max()
    return model, {
        "train_loss": model.loss,
        "lower_bound": model.lower_bound,
        "zero_loss": bool(deviation <= spec.tolerance),
        "collapsed": any(model.collapsed),
        "status": model.status,
        "verdict": verdict(model, X, labels, spec.tolerance),
        "n_dropped": model.n_dropped,
        "seconds": seconds,
        "trace": model.solutions[0].trace.tolist(),
    }


def _train_rival(X: Floats, labels: Labels, rival: Rival, seed: int) -> tuple[Any, Training]:
    from nonsmooth.experiment.rivals import build_estimator, fit_estimator

    estimator = build_estimator(rival, seed)
    start = time.perf_counter()
    status = fit_estimator(estimator, X, labels)
    return estimator, {"status": status, "seconds": time.perf_counter() - start}
