"""`nonsmooth predict`: a saved model's predictions, as CSV."""

import csv
import io
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from itertools import dropwhile
from pathlib import Path

import numpy as np

from nonsmooth.cli.streams import STANDARD, check_inputs, check_output, read_input, write_output
from nonsmooth.data.loading import load_new_rows
from nonsmooth.errors import InputError
from nonsmooth.files import NUMBER
from nonsmooth.models.store import parse_model
from nonsmooth.report.escape import csv_text

_ROW, _PREDICTION, _SCORE = "row", "prediction", "score"


def run(options: Namespace, warn: Callable[[str], None]) -> None:
    check_inputs([options.model, options.new])
    leading = [_ROW] if options.identifier is None else [_ROW, _heading(str(options.identifier))]
    check_output(
        options.out,
        [options.model, options.new],
        force=options.force,
        content="predictions",
        holds_content=partial(_holds_predictions, leading),
    )
    model = parse_model(read_input(options.model), options.model)
    if options.scores and model.coding is None:
        raise InputError("--scores needs a classifier, but the model is a regressor. Remove it.")
    table = load_new_rows(options.new, dict(model.inputs), model.n_features, vars(options))
    for note in table.notes:
        warn(note)
    predictions = model.predict(table.X).reshape(len(table.X), -1)
    if predictions.dtype.kind == "U":
        classes, codes = np.unique(predictions, return_inverse=True)
        predictions = np.array([csv_text(label) for label in classes.tolist()])[codes]
    names = [] if table.identifiers is None else [list(map(csv_text, table.identifiers))]
    header = [*leading, *[_PREDICTION] * predictions.shape[1]]
    columns = [table.rows.tolist(), *names, *predictions.T.tolist()]
    if options.scores and model.coding:
        margins = model.margins(table.X)
        # Of two classes, the one score speaks for the second.
        header += [f"{_SCORE}_{label}" for label in model.coding.classes[-margins.shape[1] :]]
        columns += margins.T.tolist()
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(zip(*columns, strict=True))
    write_output(options.out or STANDARD, text.getvalue())


def _heading(identifier: str) -> str:
    """The column's own name, unless that is a position or would stand twice."""
    taken = identifier in (_ROW, _PREDICTION) or NUMBER.fullmatch(identifier)
    return "identifier" if taken else csv_text(identifier)


def _holds_predictions(leading: list[str], path: Path) -> bool:
    """Whether the file has no column but those that this command writes."""
    with path.open(encoding="utf-8", errors="replace") as file:
        header = next(csv.reader([file.readline(csv.field_size_limit())]), [])
    if _PREDICTION not in header or header[: header.index(_PREDICTION)] not in ([_ROW], leading):
        return False
    rest = dropwhile(_PREDICTION.__eq__, header[header.index(_PREDICTION) :])
    return all(name.startswith(f"{_SCORE}_") for name in rest)
