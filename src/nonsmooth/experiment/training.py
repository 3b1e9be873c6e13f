"""Training one model on each draw. A fit sees its draw's training rows, and nothing else."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

from nonsmooth.arrays import Floats, Ints, Labels
from nonsmooth.data.coding import Coder
from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.fits import Fit, FitRecord, Training
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.models.fitting import fit_classifier, fit_regressor, verdict
from nonsmooth.models.model import Model
from nonsmooth.models.settings import Settings

ZERO_ERROR = 1e-9
"""Errors below this share of the range of a regression's targets count as an exact fit."""


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """A draw's training rows, coded by a coder that has seen no others."""

    data: Dataset
    coder: Coder
    settings: Settings
    """With any bounds and constraints written for the features of `coder`."""
    X: Floats
    y: Labels
    weights: Floats | None

    @classmethod
    def of(
        cls, data: Dataset, rows: Ints | slice, y: Labels, settings: Settings, *, weighted: bool
    ) -> Self:
        """`y` are the labels of these rows, after any label noise."""
        coder = data.coder_of(rows)
        if settings.bounds is not None or settings.constraints is not None:
            from nonsmooth.experiment.named_limits import limits_by_name

            coder, settings = limits_by_name(data, coder, settings)
        weights = data.weights[rows] if weighted and data.weights is not None else None
        if weights is not None and np.isnan(weights).any():
            raise InputError(
                "it would train on rows of the test file, which has no `weight` column. Add the "
                "column there, or remove `swap` and `pool`."
            )
        return cls(data, coder, settings, data.coded(rows, coder), y, weights)

    def fitted(self, seed: int) -> Model:
        """The model, which recalls how these rows were coded."""
        settings = replace(self.settings, seed=seed)
        if self.data.task == "regression":
            model = fit_regressor(self.X, self.y, settings, weights=self.weights)
        else:
            model = fit_classifier(self.X, self.y, settings)
        return replace(model, inputs=self.data.inputs_with(self.coder))


def run_task(
    data: Dataset, draws: list[Draw], spec: ModelSpec, seed: int
) -> Iterator[tuple[Fit, Model | None]]:
    """Each fit with its model, which is None for an imported estimator."""
    classes = None if data.task == "regression" else np.unique(data.y)
    settings = Settings() if spec.rival else spec.settings(classifier=classes is not None)
    previous = None
    for number, draw in enumerate(draws):
        y = data.y[draw.train] if classes is None else classes[draw.train_classes]
        rows = TrainingRows.of(data, draw.train, y, settings, weighted=spec.weighted)
        # Many small draws of series share their large test part, which is then copied once.
        if not (previous and previous[0] == rows.coder and np.array_equal(previous[1], draw.test)):
            X_test, previous = data.coded(draw.test, rows.coder), (rows.coder, draw.test)
        for fit_seed in spec.seeds_for(seed, number, len(draws)):
            model = None
            if spec.rival:
                estimator, training = _train_rival(rows, spec, fit_seed)
                # A copy, because an estimator may work in place.
                predicted = estimator.predict(X_test.copy())
            else:
                model, training = _train_model(rows, spec, fit_seed)
                predicted = model.predict(X_test)
            if (quantile := spec.quantile) is not None:
                training["quantile"] = quantile
            record = cast(FitRecord, {"draw": number, "seed": fit_seed, **training})
            yield Fit(record, _encoded(np.ravel(predicted), classes), classes), model


def _encoded(predicted: Labels, classes: Labels | None) -> Labels:
    if classes is None:
        if not np.isfinite(values := predicted.astype(float)).all():
            raise InputError("it predicts values that are not finite. Change its settings.")
        return values
    if not np.isin(predicted, classes).all():
        raise InputError("it predicts values that are not class labels. Name a classifier.")
    return np.searchsorted(classes, predicted)


def _train_model(rows: TrainingRows, spec: ModelSpec, seed: int) -> tuple[Model, Training]:
    X, y = rows.X, rows.y
    start = time.perf_counter()
    model = rows.fitted(seed)
    seconds = time.perf_counter() - start
    tolerance = rows.settings.tolerance if model.coding is None else spec.tolerance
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


def _train_rival(rows: TrainingRows, spec: ModelSpec, seed: int) -> tuple[Any, Training]:
    from nonsmooth.experiment.rivals import build_estimator, fit_estimator

    assert spec.rival
    estimator = build_estimator(spec.rival, seed, classifier=rows.data.task != "regression")
    start = time.perf_counter()
    status = fit_estimator(estimator, rows.X, rows.y, rows.weights)
    return estimator, {"status": status, "seconds": time.perf_counter() - start}
