"""Training one model on each *draw*, a division of the data into training and test rows.

For each draw: fit a *coder*, which turns categories and missing values into features, to the
training rows; tune the model on them if it has values to tune; fit it; check its optimality; and
predict the test rows through the same coder. A fit sees its draw's training rows, and nothing else.
The model is one of the library's, or a *rival*: an imported scikit-learn or sktime estimator.
"""

import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, cast

import numpy as np

from nonsmooth.arrays import Floats, Ints, Labels
from nonsmooth.data.coding import Coder
from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.fits import DECISIONS, PROBABILITIES, Fit, FitRecord, Training
from nonsmooth.experiment.model_specs import ModelSpec, Rival
from nonsmooth.experiment.scores import counted_rows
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
    """The model's settings, with any bounds and constraints moved to the features of `coder`."""
    X: Floats
    y: Labels
    weights: Floats | None

    @classmethod
    def of(
        cls, data: Dataset, rows: Ints | slice, y: Labels, settings: Settings, *, weighted: bool
    ) -> Self:
        """Code these `rows` of the data set. `y` has their labels, after any label noise."""
        weights = data.weights_of(rows) if weighted else None
        counted = rows if weights is None else np.arange(len(data.y))[rows][counted_rows(weights)]
        coder = data.coder_of(counted)
        if settings.bounds is not None or settings.constraints is not None:
            from nonsmooth.experiment.named_limits import limits_by_name

            coder, settings = limits_by_name(data, coder, settings)
        if weights is not None and np.isnan(weights).any():
            raise InputError(
                "it would train on rows of the test file, which has no `weight` column. Add the "
                "column there, or remove `swap` and `pool`."
            )
        return cls(data, coder, settings, data.coded(rows, coder), y, weights)

    def fitted(self, seed: int) -> Model:
        """Fit a model to these rows. It keeps their coder, to code new rows alike."""
        settings = replace(self.settings, seed=seed)
        if self.data.task == "regression":
            model = fit_regressor(self.X, self.y, settings, weights=self.weights)
        else:
            model = fit_classifier(self.X, self.y, settings)
        return replace(model, inputs=self.data.inputs_with(self.coder))


def run_task(
    data: Dataset,
    draws: list[Draw],
    spec: ModelSpec,
    seed: int,
    *,
    score: str | None = None,
    responses: Collection[str] = (),
    warm_up: bool = False,
) -> Iterator[tuple[Fit, Model | None]]:
    """Fit the model `spec` to each draw, with each of its seeds, and predict the test rows.

    Yields each `Fit` with the fitted model, which is None for an imported estimator. Tuning goes by
    `score`, by default the accuracy or the largest error. `responses` names a classifier's further
    outputs to keep: "decision_function", "predict_proba" or both. `warm_up` makes the first fit
    twice, so that its `seconds` hold no imports.
    """
    if warm_up:
        next(run_task(data, draws[:1], spec, seed, score=score, responses=responses))
    trainer = _Trainer(data, responses)
    for number, draw in enumerate(draws):
        for fit_seed in spec.seeds_for(seed, number, len(draws)):
            if not spec.tune:
                yield trainer.fit(draw, number, spec, fit_seed)
                continue
            from nonsmooth.experiment.tuning import tuned_settings

            start = time.perf_counter()
            score = score or ("max_error" if trainer.classes is None else "accuracy")
            fitter = partial(_trial_fits, seed=fit_seed, responses=responses)
            chosen, folds = tuned_settings(data, draw, spec, fit_seed, score, fitter)
            seconds = time.perf_counter() - start
            fit, model = trainer.fit(draw, number, spec.with_settings(chosen), fit_seed)
            fit.record["chosen"], fit.record["tuning_folds"] = chosen, folds
            fit.record["seconds"] += seconds
            yield fit, model


def _trial_fits(
    data: Dataset, draws: list[Draw], spec: ModelSpec, seed: int, responses: Collection[str]
) -> list[Fit]:
    """Fit one candidate of tuning to each fold, without the optimality check."""
    trainer = _Trainer(data, responses, checks=False)
    return [trainer.fit(draw, number, spec, seed)[0] for number, draw in enumerate(draws)]


class _Trainer:
    """Fits models to draws. It keeps the last coded rows, which the next fit often shares."""

    def __init__(self, data: Dataset, responses: Collection[str], *, checks: bool = True) -> None:
        self.data, self.responses, self.checks = data, responses, checks
        self.classes = None if data.task == "regression" else np.unique(data.y)
        self._train: tuple[Draw, ModelSpec, TrainingRows] | None = None
        self._test: tuple[Coder, Ints, Floats] | None = None

    def fit(self, draw: Draw, number: int, spec: ModelSpec, seed: int) -> tuple[Fit, Model | None]:
        """Train on the draw with this `number`, and predict its test rows."""
        rows = self._training_rows(draw, spec)
        X_test, model = self._test_rows(draw, rows.coder), None
        if spec.rival:
            estimator, training = _train_rival(rows, spec.rival, seed)
            # Copies, because an estimator may work in place.
            predicted = estimator.predict(X_test.copy())
            methods = _methods_of(estimator, self.responses)
            answers = {method: getattr(estimator, method)(X_test.copy()) for method in methods}
        else:
            model, training = _train_model(rows, spec, seed, checks=self.checks)
            predicted = model.predict(X_test)
            answers = {DECISIONS: model.margins(X_test)} if self.responses else {}
        if (quantile := spec.quantile) is not None:
            training["quantile"] = quantile
        record = cast(FitRecord, {"draw": number, "seed": seed, **training})
        responses = {
            method: _for_all_classes(method, np.asarray(answer), draw, self.classes)
            for method, answer in answers.items()
            if self.classes is not None
        }
        encoded = _encoded(np.ravel(predicted), self.classes)
        return Fit(record, encoded, self.classes, responses), model

    def _training_rows(self, draw: Draw, spec: ModelSpec) -> TrainingRows:
        if not (self._train and self._train[0] is draw and self._train[1] is spec):
            data, classes = self.data, self.classes
            y = data.y[draw.train] if classes is None else classes[draw.train_classes]
            settings = Settings() if spec.rival else spec.settings(classifier=classes is not None)
            rows = TrainingRows.of(data, draw.train, y, settings, weighted=spec.weighted)
            self._train = draw, spec, rows
        return self._train[2]

    def _test_rows(self, draw: Draw, coder: Coder) -> Floats:
        if not (self._test and self._test[0] == coder and np.array_equal(self._test[1], draw.test)):
            self._test = coder, draw.test, self.data.coded(draw.test, coder)
        return self._test[2]


def _methods_of(estimator: Any, responses: Collection[str]) -> set[str]:
    """The estimator's methods to call for `responses`.

    Probabilities rank the rows too, and so stand in for decision values that it lacks.
    """
    methods = {each if hasattr(estimator, each) else PROBABILITIES for each in responses}
    if not all(hasattr(estimator, method) for method in methods):
        lacking = "probabilities" if PROBABILITIES in responses else "decision values"
        raise InputError(
            f"it gives no {lacking}, which a score in `score` or `columns` needs. Choose another "
            "score or model."
        )
    return methods


def _for_all_classes(method: str, answer: Floats, draw: Draw, classes: Labels) -> Floats:
    """Widen a classifier's output to a column for each class of the data set.

    The draw may have trained on fewer. A data set of two classes keeps its one decision value a
    row.
    """
    answer = answer.reshape(len(draw.test), -1)
    if answer.shape[1] == 1:
        if len(classes) == 2:
            return answer[:, 0]
        answer = np.hstack([-answer, answer])
    # A class that did not train is less likely than any other.
    absent = 0.0 if method == PROBABILITIES else np.finfo(np.float32).min
    columns = np.full((len(answer), len(classes)), absent, dtype=float)
    columns[:, np.unique(draw.train_classes)] = answer
    return columns


def _encoded(predicted: Labels, classes: Labels | None) -> Labels:
    """Check the predictions, and give each label as its position in `classes`."""
    if classes is None:
        if not np.isfinite(values := predicted.astype(float)).all():
            raise InputError("it predicts values that are not finite. Change its settings.")
        return values
    if not np.isin(predicted, classes).all():
        raise InputError("it predicts values that are not class labels. Name a classifier.")
    return np.searchsorted(classes, predicted)


def _train_model(
    rows: TrainingRows, spec: ModelSpec, seed: int, *, checks: bool
) -> tuple[Model, Training]:
    """Fit one of the library's models. With `checks`, record its loss and optimality too."""
    X, y = rows.X, rows.y
    start = time.perf_counter()
    model = rows.fitted(seed)
    seconds = time.perf_counter() - start
    if not checks:
        return model, {"status": model.status, "seconds": seconds}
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


def _train_rival(rows: TrainingRows, rival: Rival, seed: int) -> tuple[Any, Training]:
    from nonsmooth.experiment.rivals import build_estimator, fit_estimator

    estimator = build_estimator(rival, seed, classifier=rows.data.task != "regression")
    start = time.perf_counter()
    status = fit_estimator(estimator, rows.X, rows.y, rows.weights)
    return estimator, {"status": status, "seconds": time.perf_counter() - start}
