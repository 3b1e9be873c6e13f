"""`nonsmooth predict`: a saved model's predictions, as CSV.

Each line holds the row's number in the file, its identifier if one is asked for, the prediction,
and with `--scores` a classifier's decision values. A model's `coding` holds its classes, and is
None for a regressor. Text from users' files passes through `csv_text`, which keeps a spreadsheet
from running a label such as `=1+1` as a formula.
"""

import csv
import io
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from nonsmooth.cli.streams import STANDARD, check_inputs, check_output, read_input, write_output
from nonsmooth.data.loading import load_new_rows
from nonsmooth.errors import InputError
from nonsmooth.files import NUMBER
from nonsmooth.models.model import Model
from nonsmooth.models.store import parse_model
from nonsmooth.report.escape import csv_text

_ROW, _PREDICTION, _SCORE = "row", "prediction", "score"


def run(options: Namespace, warn: Callable[[str], None]) -> None:
    """Read the model and the new rows, and write a prediction for each row."""
    check_inputs([options.model, options.new])
    model = parse_model(read_input(options.model), options.model)
    identifier = None if options.identifier is None else _heading(str(options.identifier))
    check_output(
        options.out,
        [options.model, options.new],
        force=options.force,
        content="this model's kind of predictions and nothing else",
        holds_content=partial(_is_earlier_output, model, identifier),
    )
    is_regressor = model.coding is None
    if options.scores and is_regressor:
        raise InputError("--scores needs a classifier, but the model is a regressor. Remove it.")
    table = load_new_rows(options.new, dict(model.inputs), model.n_features, vars(options))
    for note in table.notes:
        warn(note)
    predictions = model.predict(table.X).reshape(len(table.X), -1)
    if predictions.dtype.kind == "U":
        # Labels that are text: make each class safe for a spreadsheet once, not once a row.
        classes, codes = np.unique(predictions, return_inverse=True)
        predictions = np.array([csv_text(label) for label in classes.tolist()])[codes]
    names = [] if table.identifiers is None else [list(map(csv_text, table.identifiers))]
    columns = [table.rows.tolist(), *names, *predictions.T.tolist()]
    if options.scores:
        columns += model.margins(table.X).T.tolist()
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_header(model, identifier, scores=options.scores))
    writer.writerows(zip(*columns, strict=True))
    write_output(options.out or STANDARD, text.getvalue())


def _heading(identifier: str) -> str:
    """The heading for the column of identifiers: its name in the file, or else "identifier".

    The name cannot serve if it is a position, or if another column of the output has it.
    """
    taken = identifier in (_ROW, _PREDICTION) or NUMBER.fullmatch(identifier)
    return "identifier" if taken else csv_text(identifier)


def _header(model: Model, identifier: str | None, *, scores: bool) -> list[str]:
    """The output's column names. `identifier` is the heading of that column, if there is one."""
    leading = [_ROW] if identifier is None else [_ROW, identifier]
    if model.coding is None:
        return leading + [_PREDICTION] * model.n_outputs
    classes = model.coding.classes.tolist()
    # Of two classes, the one score speaks for the second.
    scored = (classes[1:] if len(classes) == 2 else classes) if scores else []
    return [*leading, _PREDICTION, *(f"{_SCORE}_{label}" for label in scored)]


def _is_earlier_output(model: Model, identifier: str | None, path: Path) -> bool:
    """Whether the file is earlier output of this command, and so may be replaced without --force.

    Every cell must be one that it could have written, for a model with the same classes. A header
    alone proves nothing: users add remarks, rows and scores of their own to such files.
    """
    headers = [
        _header(model, name, scores=scores)
        for name in (None, identifier)
        for scores in (False, True)
    ]
    classes = [] if model.coding is None else model.coding.classes.tolist()
    labels = {csv_text(label) if isinstance(label, str) else str(label) for label in classes}
    try:
        with path.open(encoding="utf-8", newline="") as file:
            lines = filter(None, csv.reader(file))
            if (header := next(lines, [])) not in headers:
                return False
            prediction_at, previous_row = header.index(_PREDICTION), 0
            for line in lines:
                # Row numbers rise, unless the user has sorted the file or added to it.
                row = int(line[0])
                if len(line) != len(header) or row <= previous_row:
                    return False
                previous_row = row
                if labels and line[prediction_at] not in labels:
                    return False
                # Numbers stand exactly as Python prints them.
                numbers = line[prediction_at + 1 :] if labels else line[prediction_at:]
                if any(repr(float(cell)) != cell for cell in numbers):
                    return False
            # A spreadsheet that saved the file again has ended its lines with "\r\n".
            return file.newlines != "\r\n"
    except (ValueError, csv.Error):
        return False
