"""`nonsmooth predict`: a saved model's predictions, as CSV."""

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
    columns = [table.rows.tolist(), *names, *predictions.T.tolist()]
    if options.scores:
        columns += model.margins(table.X).T.tolist()
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_header(model, identifier, scores=options.scores))
    writer.writerows(zip(*columns, strict=True))
    write_output(options.out or STANDARD, text.getvalue())


def _heading(identifier: str) -> str:
    """The column's own name, unless that is a position or would stand twice."""
    taken = identifier in (_ROW, _PREDICTION) or NUMBER.fullmatch(identifier)
    return "identifier" if taken else csv_text(identifier)


def _header(model: Model, identifier: str | None, *, scores: bool) -> list[str]:
    leading = [_ROW] if identifier is None else [_ROW, identifier]
    if model.coding is None:
        return leading + [_PREDICTION] * model.n_outputs
    classes = model.coding.classes.tolist()
    # Of two classes, the one score speaks for the second.
    scored = (classes[1:] if len(classes) == 2 else classes) if scores else []
    return [*leading, _PREDICTION, *(f"{_SCORE}_{label}" for label in scored)]


def _is_earlier_output(model: Model, identifier: str | None, path: Path) -> bool:
    """Whether every cell is one that this command writes, for a model with the same classes.

    A header alone proves nothing: users add remarks, rows and scores of their own to such files.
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
            first, last_row = header.index(_PREDICTION), 0
            for line in lines:
                numbers = line[first + 1 :] if labels else line[first:]
                if (
                    len(line) != len(header)
                    or last_row >= (last_row := int(line[0]))
                    or (labels and line[first] not in labels)
                    or any(repr(float(cell)) != cell for cell in numbers)
                ):
                    return False
            # A spreadsheet that saved the file again has ended its lines with "\r\n".
            return file.newlines != "\r\n"
    except (ValueError, csv.Error):
        return False
