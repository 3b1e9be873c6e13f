"""Training one model on each draw. No test label is passed to a fit."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, cast

import numpy as np

from nonsmooth.arrays import Floats, Labels
from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.fits import Fit, FitRecord, Training
from nonsmooth.experiment.model_specs import ModelSpec, Rival
from nonsmooth.models.fitting import fit_classifier, fit_regressor
from nonsmooth.models.model import Model
from nonsmooth.models.verdict import verdict

ZERO_ERROR = 1e-9
"""As a share of the range of a regression's targets."""

Fits = Iterator[tuple[Fit, Model | None]]
"""Each fit with its model, which is None for an imported estimator."""
Features = Floats | Callable[[Draw], Floats]
"""Of all rows: the same for every draw, or each draw's own."""


@dataclass(frozen=True, eq=False)
class _TrainingRows:
    X: Floats
    y: Labels
    classifier: bool
    weights: Floats | None = None


def run_task(data: Dataset, draws: list[Draw], spec: ModelSpec, seed: int) -> Fits:
    """Each model recalls how its own training rows were coded."""

    @lru_cache(maxsize=1)
    def coded(draw: Draw) -> Dataset:
        if not data.is_coded:
            return data
        # Imported here, since it brings the whole reader along.
        from nonsmooth.data.recoding import recoded

        return recoded(data, draw.train)

    if data.task == "regression":
        fits = run_regressions(lambda draw: coded(draw).X, data.y, draws, spec, seed, data.weights)
    else:
        fits = run_fits(lambda draw: coded(draw).X, np.unique(data.y), draws, spec, seed)
    for fit, model in fits:
        yield fit, model and replace(model, inputs=coded(draws[fit.record["draw"]]).inputs)


def run_fits(X: Features, classes: Labels, draws: list[Draw], spec: ModelSpec, seed: int) -> Fits:
    """Of a classifier."""

    def rows(X: Floats, draw: Draw) -> _TrainingRows:
        return _TrainingRows(X[draw.train], classes[draw.train_classes], classifier=True)

    for fit, model in _run(X, rows, draws, spec, seed):
        if not np.isin(fit.predictions, classes).all():
            raise InputError("it predicts values that are not class labels. Name a classifier.")
        yield Fit(fit.record, np.searchsorted(classes, fit.predictions)), model


def run_regressions(
    X: Features,
    y: Floats,
    draws: list[Draw],
    spec: ModelSpec,
    seed: int,
    weights: Floats | None = None,
) -> Fits:
    def rows(X: Floats, draw: Draw) -> _TrainingRows:
        own = weights[draw.train] if spec.weighted and weights is not None else None
        return _TrainingRows(X[draw.train], y[draw.train], classifier=False, weights=own)

    for fit, model in _run(X, rows, draws, spec, seed):
        if not np.isfinite(predictions := fit.predictions.astype(float)).all():
            raise InputError("it predicts values that are not finite. Change its settings.")
        yield Fit(fit.record, predictions), model


def _run(
    features: Features,
    rows_of: Callable[[Floats, Draw], _TrainingRows],
    draws: list[Draw],
    spec: ModelSpec,
    seed: int,
) -> Fits:
    X = None
    for number, draw in enumerate(draws):
        previous, X = X, features(draw) if callable(features) else features
        if X is not previous or not np.array_equal(draw.test, draws[number - 1].test):
            X_test = X[draw.test]
        rows = rows_of(X, draw)
        for fit_seed in spec.seeds_for(seed, number, len(draws)):
            if spec.rival:
                model = None
                estimator, training = _train_rival(rows, spec.rival, fit_seed)
                # A copy, because an estimator may work in place.
                predicted = estimator.predict(X_test.copy())
            else:
                model, training = _train_model(rows, spec, fit_seed)
                predicted = model.predict(X_test)
            record = cast(FitRecord, {"draw": number, "seed": fit_seed, **training})
            yield Fit(record, np.ravel(predicted)), model


def _train_model(rows: _TrainingRows, spec: ModelSpec, seed: int) -> tuple[Model, Training]:
    X, y = rows.X, rows.y
    settings = spec.settings(seed, classifier=rows.classifier)
    start = time.perf_counter()
    if rows.classifier:
        model = fit_classifier(X, y, settings)
    else:
        model = fit_regressor(X, y, settings, weights=rows.weights)
    seconds = time.perf_counter() - start
    tolerance = spec.tolerance if rows.classifier else settings.tolerance
    return model, {
        "train_loss": model.loss,
        "lower_bound": model.lower_bound,
        "zero_loss": bool(model.deviations(X, y).max() <= (tolerance or ZERO_ERROR * np.ptp(y))),
        "collapsed": any(model.collapsed),
        "status": model.status,
        "verdict": verdict(model, X, y, tolerance, rows.weights),
        "n_dropped": model.n_dropped,
        "n_weights": sum(len(each.network.parameters) for each in model.solutions),
        "seconds": seconds,
        "trace": model.solutions[0].trace.tolist(),
    }


def _train_rival(rows: _TrainingRows, rival: Rival, seed: int) -> tuple[Any, Training]:
    from nonsmooth.experiment.rivals import build_estimator, fit_estimator

    estimator = build_estimator(rival, seed, classifier=rows.classifier)
    start = time.perf_counter()
    status = fit_estimator(estimator, rows.X, rows.y, rows.weights)
    return estimator, {"status": status, "seconds": time.perf_counter() - start}
