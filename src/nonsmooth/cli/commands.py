"""`nonsmooth fit` and `nonsmooth predict`: a model from files, without a workflow."""

import csv
import io
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace

import numpy as np

from nonsmooth.arrays import Floats, Labels
from nonsmooth.cli.model_options import model_settings
from nonsmooth.cli.progress import elapsed_time
from nonsmooth.cli.streams import (
    STANDARD,
    check_inputs,
    check_output,
    is_predictions_file,
    is_standard_output,
    read_input,
    write_output,
)
from nonsmooth.core.precision import dropped_message
from nonsmooth.data.dataset import Dataset
from nonsmooth.data.loading import load_files, load_new_rows
from nonsmooth.experiment.scores import accuracy, balanced_accuracy, confusion
from nonsmooth.models.collapse import collapse_note
from nonsmooth.models.fitting import fit_classifier
from nonsmooth.models.model import Model
from nonsmooth.models.store import is_model_file, model_text, parse_model
from nonsmooth.models.verdict import verdict
from nonsmooth.report.escape import csv_text

Warn = Callable[[str], None]

_LARGEST_PRINTED_MATRIX = 20


def fit(options: Namespace, warn: Warn) -> None:
    check_inputs([options.train, options.test])
    check_output(
        options.out,
        [options.train, options.test],
        force=options.force,
        content="a nonsmooth model",
        holds_content=is_model_file,
    )
    settings = model_settings(options)
    with elapsed_time("Reading"):
        data = load_files(vars(options))
    for note in data.provenance["warnings"]:
        warn(note)
    X, y = data.X[: data.n_train], data.y[: data.n_train]
    with elapsed_time("Fitting"):
        model = replace(fit_classifier(X, y, settings), inputs=data.inputs)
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
    if options.out and not piped:
        print(f"\nSaved the model as {options.out}")


def _print_report(model: Model, data: Dataset) -> None:
    X, y = data.X[: data.n_train], data.y[: data.n_train]
    classes = np.unique(y)
    print(f"Model: {model.kind}, {X.shape[1]} features, {len(classes)} classes")
    bound = f" (proven lower bound {model.lower_bound:.6g})" if model.lower_bound > 0 else ""
    print(f"Training loss: {model.loss:.6g}{bound}")
    with elapsed_time("Checking"):
        proves = verdict(model, X, y)
    print(f"Optimality: {proves or 'not checked for this kind of model'}")
    _print_scores("Training", model, X, y, classes)
    if len(data.y) > data.n_train:
        _print_scores("Test", model, data.X[data.n_train :], data.y[data.n_train :], classes)


def predict(options: Namespace, warn: Warn) -> None:
    check_inputs([options.model, options.new])
    check_output(
        options.out,
        [options.model, options.new],
        force=options.force,
        content="predictions",
        holds_content=is_predictions_file,
    )
    model = parse_model(read_input(options.model), options.model)
    table = load_new_rows(options.new, dict(model.inputs), model.n_features, vars(options))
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
    write_output(options.out or STANDARD, text.getvalue())


def _print_scores(part: str, model: Model, X: Floats, y: Labels, classes: Labels) -> None:
    matrix = confusion(y, model.predict(X), classes)
    print(
        f"\n{part} accuracy: {accuracy(matrix):.2%} "
        f"(balanced {balanced_accuracy(matrix):.2%}, {len(y)} rows)"
    )
    if len(classes) > _LARGEST_PRINTED_MATRIX:
        return
    # Labels come from a file, so they may hold codes that would steer the terminal.
    names = [name if name.isprintable() else repr(name) for name in map(str, classes.tolist())]
    lines = [["actual \\ predicted", *names]]
    lines += [[name, *map(str, counts)] for name, counts in zip(names, matrix, strict=True)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.rjust(width) for cell, width in zip(line, widths, strict=True)))
