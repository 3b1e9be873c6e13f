"""`nonsmooth fit`: a model from files, without a workflow."""

import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace

import numpy as np

from nonsmooth.arrays import Floats, Ints, Labels
from nonsmooth.cli.model_options import model_settings
from nonsmooth.cli.progress import elapsed_time
from nonsmooth.cli.scores import print_means, print_scores
from nonsmooth.cli.streams import check_inputs, check_output, is_standard_output, write_output
from nonsmooth.core.precision import dropped_message
from nonsmooth.data.dataset import Dataset
from nonsmooth.data.loading import load_files
from nonsmooth.data.recoding import recoded
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.scoring import overlap
from nonsmooth.experiment.splits import Split, fold_warnings, make_draws
from nonsmooth.models.collapse import collapse_note
from nonsmooth.models.fitting import fit_classifier, fit_regressor
from nonsmooth.models.model import Model
from nonsmooth.models.settings import Settings
from nonsmooth.models.store import is_model_file, model_text
from nonsmooth.models.verdict import verdict

Warn = Callable[[str], None]


def run(options: Namespace, warn: Warn) -> None:
    check_inputs([options.train, options.test])
    check_output(
        options.out,
        [options.train, options.test],
        force=options.force,
        content="a nonsmooth model",
        holds_content=is_model_file,
    )
    settings = model_settings(options)
    if options.repeats and not options.folds:
        raise InputError("--repeats counts rounds of cross-validation. Add --folds, or remove it.")
    with elapsed_time("Reading"):
        data = load_files(vars(options))
    split = Split(folds=options.folds, repeats=options.repeats or 1, seed=settings.seed)
    try:
        folds = make_draws(data, "", split) if split.folds else []
    except InputError as error:
        raise InputError(f"--{error}") from None
    for note in data.provenance["warnings"] + fold_warnings(data, split):
        warn(note)
    with elapsed_time("Fitting"):
        model = replace(_fitted(data, slice(data.n_train), settings), inputs=data.inputs)
    if options.out:
        write_output(options.out, model_text(model))
    if note := collapse_note(model, "--kind regularized_uniform"):
        warn(note)
    if model.n_dropped:
        warn(dropped_message(model.n_dropped))
    if model.status != "converged":
        warn(f"the solver stopped early ({model.status}).")
    piped = is_standard_output(options.out)
    with redirect_stdout(sys.stderr if piped else sys.stdout):
        _print_report(model, data)
        if folds:
            _cross_validate(data, split, folds, settings, warn)
    if options.out and not piped:
        print(f"\nSaved the model as {options.out}")


def _weights(data: Dataset, rows: slice | Ints) -> Floats | None:
    return None if data.weights is None else data.weights[rows]


def _fitted(data: Dataset, rows: slice | Ints, settings: Settings) -> Model:
    if data.task == "regression":
        return fit_regressor(data.X[rows], data.y[rows], settings, weights=_weights(data, rows))
    return fit_classifier(data.X[rows], data.y[rows], settings)


def _classes(data: Dataset) -> Labels | None:
    return None if data.task == "regression" else np.unique(data.y[: data.n_train])


def _print_report(model: Model, data: Dataset) -> None:
    train, classes = slice(data.n_train), _classes(data)
    task = "regression" if classes is None else f"{len(classes)} classes"
    print(f"Model: {model.kind}, {data.X.shape[1]} features, {task}")
    bound = f" (proven lower bound {model.lower_bound:.6g})" if model.lower_bound > 0 else ""
    print(f"Training loss: {model.loss:.6g}{bound}")
    with elapsed_time("Checking"):
        proves = verdict(model, data.X[train], data.y[train], weights=_weights(data, train))
    print(f"Optimality: {proves or 'not checked for this kind of model'}")
    for part, rows in (("Training", train), ("Test", slice(data.n_train, None))):
        if len(data.y[rows]):
            print_scores(part, data.y[rows], model.predict(data.X[rows]).ravel(), classes)


def _cross_validate(
    data: Dataset, split: Split, folds: list[Draw], settings: Settings, warn: Warn
) -> None:
    outcomes, collapsed, stopped = [], 0, 0
    with elapsed_time("Cross-validating"):
        for number, fold in enumerate(folds):
            # Seeded as in the pipeline.
            own = replace(settings, seed=settings.seed + number, progress=False)
            coded = recoded(data, fold.train)
            model = _fitted(coded, fold.train, own)
            outcomes.append((data.y[fold.test], model.predict(coded.X[fold.test]).ravel()))
            collapsed += any(model.collapsed)
            stopped += model.status != "converged"
    for count, what in ((collapsed, "is no better than a constant"), (stopped, "stopped early")):
        if count:
            warn(f"in {count} of {len(folds)} folds, the fit {what}.")
    print(f"\nCross-validation, the mean of {len(folds)} folds with its 95% interval:")
    print_means(outcomes, _classes(data), overlap(split, folds))
