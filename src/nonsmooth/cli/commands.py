"""`nonsmooth fit` and `nonsmooth predict`: a model from files, without a workflow."""

import csv
import io
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from nonsmooth.arrays import Floats, Labels
from nonsmooth.data.loading import load_files, load_new_rows
from nonsmooth.data.locations import user_path
from nonsmooth.errors import InputError
from nonsmooth.experiment.scores import accuracy, balanced_accuracy, confusion
from nonsmooth.files import write_text
from nonsmooth.models.fitting import fit_classifier
from nonsmooth.models.model import Model
from nonsmooth.models.settings import Settings
from nonsmooth.models.store import load_model, save_model
from nonsmooth.models.verdict import verdict
from nonsmooth.report.escape import csv_text

Warn = Callable[[str], None]

_MODEL_OPTIONS = ("activation", "hidden_units", "seed", "tie_break", "time_limit")
_MAX_HIDDEN_UNITS = 1000


def fit(options: Namespace, warn: Warn) -> None:
    _check_output(options.out, options.train, options.test)
    if options.out and options.out.suffix.lower() != ".json" and options.out.exists():
        raise InputError(f"--out {options.out} exists and is not a .json file. Choose another.")
    settings = _model_settings(options)
    data = load_files(vars(options))
    for note in data.provenance["warnings"]:
        warn(note)
    X, y = data.X[: data.n_train], data.y[: data.n_train]
    model = replace(fit_classifier(X, y, settings), inputs=data.inputs)
    if options.out:
        save_model(model, options.out)
    if any(model.collapsed):
        warn(
            "the fit is no better than a constant, as happens in the max-norm when classes "
            "overlap. Try --kind regularized_uniform."
        )
    if model.status != "converged":
        warn(f"the solver stopped early ({model.status}).")
    classes = np.unique(y)
    print(f"Model: {model.kind}, {X.shape[1]} features, {len(classes)} classes")
    bound = f" (proven lower bound {model.lower_bound:.6g})" if model.lower_bound > 0 else ""
    print(f"Training loss: {model.loss:.6g}{bound}")
    print(f"Optimality: {verdict(model, X, y) or 'not checked for this loss'}")
    _print_scores("Training", model, X, y, classes)
    if options.test:
        _print_scores("Test", model, data.X[data.n_train :], data.y[data.n_train :], classes)
    if options.out:
        print(f"\nSaved the model as {options.out}")


def predict(options: Namespace, warn: Warn) -> None:
    _check_output(options.out, options.model, options.new)
    model = load_model(options.model)
    table = load_new_rows(options.new, model.inputs, model.n_features, vars(options))
    for note in table.notes:
        warn(note)
    predictions = model.predict(table.X).reshape(len(table.X), -1)
    if predictions.dtype.kind == "U":
        classes, codes = np.unique(predictions, return_inverse=True)
        predictions = np.array([csv_text(label) for label in classes.tolist()])[codes]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["row", *["prediction"] * predictions.shape[1]])
    writer.writerows(zip(table.rows.tolist(), *predictions.T.tolist(), strict=True))
    if options.out:
        write_text(options.out, text.getvalue())
    else:
        sys.stdout.write(text.getvalue())


def _check_output(out: Path | None, *inputs: str | Path | None) -> None:
    if out is None or not out.exists():
        return
    if not out.is_file():
        raise InputError(f"--out {out} is a folder or a device. Give the name of a file.")
    if any(path and user_path(path).exists() and out.samefile(user_path(path)) for path in inputs):
        raise InputError(f"--out {out} is one of the input files. Choose another name.")


def _model_settings(options: Namespace) -> Settings:
    given = {name: vars(options)[name] for name in _MODEL_OPTIONS}
    settings = Settings(options.kind, **{name: x for name, x in given.items() if x is not None})
    for name in settings.without_effect(name for name, value in given.items() if value):
        raise InputError(f"--{name.replace('_', '-')} has no effect on this model. Remove it.")
    if settings.hidden_units > _MAX_HIDDEN_UNITS:
        raise InputError(f"--hidden-units is past the limit of {_MAX_HIDDEN_UNITS}. Give fewer.")
    return settings


def _print_scores(part: str, model: Model, X: Floats, y: Labels, classes: Labels) -> None:
    matrix = confusion(y, model.predict(X), classes)
    print(
        f"\n{part} accuracy: {accuracy(matrix):.2%} "
        f"(balanced {balanced_accuracy(matrix):.2%}, {len(y)} rows)"
    )
    if len(classes) > 20:
        return
    # Labels come from a file, so they may hold codes that would steer the terminal.
    names = [name if name.isprintable() else repr(name) for name in map(str, classes.tolist())]
    lines = [["actual \\ predicted", *names]]
    lines += [[name, *map(str, counts)] for name, counts in zip(names, matrix, strict=True)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.rjust(width) for cell, width in zip(line, widths, strict=True)))
