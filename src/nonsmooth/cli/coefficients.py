"""A linear model's coefficients by name, for the terminal and as CSV."""

import csv
from pathlib import Path

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.cli.scores import aligned, printable
from nonsmooth.models.model import Model

_FEATURE, _COEFFICIENT, _INTERCEPT = "feature", "coefficient", "(intercept)"
_MOST_FEATURES, _MOST_OUTPUTS = 40, 6
"""The largest table of coefficients that is printed: about one screen."""


def _table(model: Model) -> tuple[list[str], list[str], Floats]:
    """The outputs' titles, the features' names, and features × outputs with the intercept last."""
    networks = [solution.network for solution in model.solutions]
    values = np.vstack([np.column_stack([each.weights, each.biases]) for each in networks]).T
    names = model.inputs.get("feature_names") or [f"x{i}" for i in range(model.n_features)]
    titles = list(model.coding.titles()) if model.coding else [""]  # A regressor has no coding.
    return titles, [*names, _INTERCEPT], values


def as_text(model: Model) -> str:
    """The coefficients as a table for the terminal, with a column for each output."""
    if model.n_features > _MOST_FEATURES or model.n_outputs > _MOST_OUTPUTS:
        return "Coefficients: too many to show. Write them with --coefficients FILE."
    titles, names, values = _table(model)
    lines = [
        [printable(name), *(f"{value:z.6g}" for value in row)]
        for name, row in zip(names, values, strict=True)
    ]
    if not model.coding:
        return f"Coefficients:\n{aligned(lines)}"
    high = "second" if len(titles) == 1 or model.coding.in_pairs else "named"
    table = aligned([["", *map(printable, titles)], *lines])
    return f"Coefficients; a positive one speaks for the {high} class:\n{table}"


def as_csv(model: Model) -> str:
    """The coefficients as CSV: a line for each feature, and a column for each output."""
    # Imported here, as it loads the report's templates, which no other part of a fit needs.
    from nonsmooth.report.formats import csv_grid

    titles, names, values = _table(model)
    several = len(titles) > 1
    header = [f"{_COEFFICIENT} {title}" for title in titles] if several else [_COEFFICIENT]
    rows = ([name, *row] for name, row in zip(names, values.tolist(), strict=True))
    return csv_grid([_FEATURE, *header], rows)


def is_own_csv(path: Path) -> bool:
    """Whether a file looks like earlier output of `as_csv`, which is safe to replace.

    It must have the same header, and end with the intercept's line.
    """
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        header = next(csv.reader([file.readline(csv.field_size_limit())]), [])
        several = len(header) > 2 and all(x.startswith(f"{_COEFFICIENT} ") for x in header[1:])
        if header[:1] != [_FEATURE] or not (several or header[1:] == [_COEFFICIENT]):
            return False
        lines = list(file)
        return bool(lines) and lines[-1].startswith(f"{_INTERCEPT},")
