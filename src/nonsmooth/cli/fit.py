"""`nonsmooth fit`: a model from files, without a workflow."""

import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace

import numpy as np

from nonsmooth.arrays import Ints, Labels
from nonsmooth.cli import coefficients
from nonsmooth.cli.model_options import model_settings
from nonsmooth.cli.scores import Outcome, print_means, print_scores
from nonsmooth.cli.streams import (
    check_inputs,
    check_output,
    elapsed_time,
    is_standard_output,
    write_output,
)
from nonsmooth.core.precision import dropped_message
from nonsmooth.data.dataset import Dataset
from nonsmooth.data.loading import load_files
from nonsmooth.data.locations import user_path
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.model_specs import seed_of_run
from nonsmooth.experiment.scoring import overlap
from nonsmooth.experiment.splits import Split, make_draws, split_notes
from nonsmooth.experiment.training import TrainingRows
from nonsmooth.models.fitting import collapse_note, verdict
from nonsmooth.models.model import Model
from nonsmooth.models.settings import Settings
from nonsmooth.models.store import is_model_file, model_text

Warn = Callable[[str], None]


def run(options: Namespace, warn: Warn) -> None:
    """Read the files, fit, write what was asked for, print the scores, and cross-validate."""
    settings = model_settings(options)
    _check_files(options, settings)
    if options.repeats and not options.folds:
        raise InputError("--repeats counts rounds of cross-validation. Add --folds, or remove it.")
    with elapsed_time("Reading"):
        data = load_files(vars(options))
    split = Split(folds=options.folds, repeats=options.repeats or 1, seed=settings.seed)
    try:
        folds = make_draws(data, "", split) if split.folds else []
    except InputError as error:
        # The message starts with the name of a setting, such as `folds`: make it an option.
        raise InputError(f"--{error}") from None
    for note in data.provenance["warnings"]:
        warn(note)
    with elapsed_time("Fitting"):
        rows = _training_rows(data, slice(data.n_train), settings)
        model = rows.fitted(settings.seed)
    if options.out:
        write_output(options.out, model_text(model))
    if options.coefficients:
        write_output(options.coefficients, coefficients.as_csv(model))
    if note := collapse_note(model, "--kind regularized_uniform"):
        warn(note)
    if model.n_dropped:
        warn(dropped_message(model.n_dropped))
    if model.status != "converged":
        warn(f"the solver stopped early ({model.status}).")
    # If a file goes to standard output, the report must not be mixed into it.
    piped = is_standard_output(options.out) or is_standard_output(options.coefficients)
    with redirect_stdout(sys.stderr if piped else sys.stdout):
        _print_report(model, rows)
        if folds:
            _cross_validate(data, split, folds, settings, warn)
    if options.out and not piped:
        print(f"\nSaved the model as {options.out}")


def _check_files(options: Namespace, settings: Settings) -> None:
    """Check the names of all inputs and outputs before the fit, so that a slip costs no time."""
    inputs = [options.train, options.test]
    check_inputs(inputs)
    force = options.force
    check_output(
        options.out, inputs, force=force, content="a nonsmooth model", holds_content=is_model_file
    )
    if not (path := options.coefficients):
        return
    if settings.chosen_hidden_units:
        raise InputError("--coefficients needs a model without a hidden layer. Use --out instead.")
    if options.out and user_path(path).resolve() == user_path(options.out).resolve():
        raise InputError(f"--coefficients and --out are both {path}. Give each its own file.")
    check_output(
        path,
        inputs,
        force=force,
        content="coefficients",
        holds_content=coefficients.is_own_csv,
        option="--coefficients",
    )


def _training_rows(data: Dataset, rows: slice | Ints, settings: Settings) -> TrainingRows:
    return TrainingRows.of(data, rows, data.y[rows], settings, weighted=True)


def _classes(data: Dataset) -> Labels | None:
    """The training rows' classes; None in a regression."""
    return None if data.task == "regression" else np.unique(data.y[: data.n_train])


def _outcome(model: Model, trained: TrainingRows, rows: slice | Ints) -> Outcome:
    """Predict `rows`, with their categories and gaps coded as the rows `trained` were."""
    data = trained.data
    predicted = model.predict(data.coded(rows, trained.coder)).ravel()
    return Outcome(data.y[rows], predicted, data.weights_of(rows))


def _print_report(model: Model, rows: TrainingRows) -> None:
    data, classes = rows.data, _classes(rows.data)
    task = "regression" if classes is None else f"{len(classes)} classes"
    print(f"Model: {model.kind}, {model.n_features} features, {task}")
    bound = f" (proven lower bound {model.lower_bound:.6g})" if model.lower_bound > 0 else ""
    print(f"Training loss: {model.loss:.6g}{bound}")
    with elapsed_time("Checking"):
        proves = verdict(model, rows.X, rows.y, weights=rows.weights)
    print(f"Optimality: {proves or 'not checked for this kind of model'}")
    if not model.settings.chosen_hidden_units:
        print(f"\n{coefficients.as_text(model)}")
    for part, own in (("Training", slice(data.n_train)), ("Test", slice(data.n_train, None))):
        if len(data.y[own]):
            print_scores(part, _outcome(model, rows, own), classes, model.settings.quantile)


def _cross_validate(
    data: Dataset, split: Split, folds: list[Draw], settings: Settings, warn: Warn
) -> None:
    """Fit each fold's training rows, and print the mean scores on its test rows."""
    outcomes, collapsed, stopped = [], 0, 0
    with elapsed_time("Cross-validating"):
        for number, fold in enumerate(folds):
            rows = _training_rows(data, fold.train, replace(settings, progress=False))
            model = rows.fitted(seed_of_run(settings.seed, number))
            outcomes.append(_outcome(model, rows, fold.test))
            if any(model.collapsed):
                collapsed += 1
            if model.status != "converged":
                stopped += 1
    for count, what in ((collapsed, "is no better than a constant"), (stopped, "stopped early")):
        if count:
            warn(f"in {count} of {len(folds)} folds, the fit {what}.")
    interval = "" if data.ordered else " with its 95% interval"
    print(f"\nCross-validation, the mean of {len(folds)} folds{interval}:")
    # Folds share training rows, which widens the interval. Folds in time order get no interval.
    shared = None if data.ordered else overlap(split, folds)
    print_means(outcomes, _classes(data), settings.quantile, shared)
    for note in split_notes(data, split):
        print(note)
