"""From a `datasets` entry of the config, or the command line's files, to a checked `Dataset`.

Each file is read as a `Table`. Here the tables are joined, or one is divided, into training and
test rows, and a `Coder` is fitted to the training rows: the rule that turns categories and missing
values into numbers. A *subject* is whoever a row was measured on; its rows must stay together.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nonsmooth.arrays import Floats, Ints, Labels
from nonsmooth.data.coding import Categories, Coder, with_gap
from nonsmooth.data.dataset import Dataset, Provenance
from nonsmooth.data.functions import FUNCTIONS, Function
from nonsmooth.data.groups import first_equal_rows, held_out, joined, too_few_groups, unrelated
from nonsmooth.data.inputs import Inputs, check_size, coded_table, unknown_to
from nonsmooth.data.labels import check_classes, label_array, refuse_measurements, unseen_rows
from nonsmooth.data.reading import read_matching, read_training
from nonsmooth.data.settings import DataSpec, Reading, Sources
from nonsmooth.data.sheet import quoted
from nonsmooth.data.specs import check_spec
from nonsmooth.data.table import Table, without_gaps
from nonsmooth.data.ucr.sources import fetch, read_shipped
from nonsmooth.errors import InputError


def load_dataset(name: str, spec: Mapping[str, Any], sources: Mapping[str, Any]) -> Dataset:
    """Read a data set, with its test rows coded like its training rows.

    Parameters
    ----------
    name : str
        What messages call it.
    spec : mapping
        An entry of the config's `datasets`, such as ``{"train": "a.csv", "test": "b.csv"}``.
    sources : mapping
        The config's `sources`, which say where the UCR archive's data come from. May be empty.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> data = load_dataset("runge", {"function": "runge"}, {})
    >>> data.task, data.inputs["feature_names"]
    ('regression', ['x'])
    """
    checked = check_spec(name, spec)
    try:
        if checked.ucr:
            return _assemble(*fetch(checked.ucr, Sources.from_config(sources)), checked)
        if checked.sktime:
            return _assemble(read_shipped(checked.sktime, checked.task), "sktime", checked)
        if checked.function:
            return _sampled(FUNCTIONS[checked.function], checked.margin)
        return load_files(spec)
    except InputError as error:
        raise InputError(f"datasets.{name}: {error}") from None


def load_files(values: Mapping[str, Any]) -> Dataset:
    """Read a user's `file`, or their `train` and any `test`. `values` has `DataSpec`'s settings."""
    spec = DataSpec.of(values)
    tables = [read_training(spec.file or spec.train or "", spec)]
    if spec.test:
        tables.append(read_matching(spec.test, spec, tables[0].columns, labelled=True))
    return _assemble(tables, " and ".join(table.path.name for table in tables), spec)


def load_new_rows(
    path: str | Path, inputs: Mapping[str, Any], n_features: int, values: Mapping[str, Any]
) -> Table:
    """Read rows to predict as the training rows were read, which a model's `inputs` recall.

    `values` are the new file's own reading settings, and `no_label`. With `identifier` among
    them, the table's `identifiers` hold that column's text.
    """
    recalled = Inputs.recalled(inputs, n_features)
    assert recalled.columns
    saved = {"missing": values.get("missing") or recalled.missing, "length": recalled.length}
    settings = Reading.of({**values, **saved, "task": recalled.task})
    labelled = False if values.get("no_label") else None
    table = read_matching(path, settings, recalled.columns, labelled=labelled)
    table = without_gaps(table, settings)
    notes = table.notes + unknown_to(recalled.coding, table)
    return replace(table, X=coded_table(table, recalled.coding), notes=notes)


def _sampled(function: Function, margin: float) -> Dataset:
    """A function's values on a grid as the training rows, and between them as the test rows."""
    train = function.grid()
    X, y = map(np.concatenate, zip(train, function.test_grid(margin), strict=True))
    n_train = len(train[1])
    fingerprint = _fingerprint(X, y, n_train, {})
    provenance = Provenance(source=function.formula, fingerprint=fingerprint, warnings=[])
    names = ["x"] if function.inputs == 1 else [f"x{i + 1}" for i in range(function.inputs)]
    return Dataset(X, y, n_train, provenance, Inputs(names, task="regression").plain())


def _assemble(read: Sequence[Table], source: str, spec: DataSpec) -> Dataset:
    """Make a checked data set of the tables `read`: one file, or a training and a test file."""

    def labels() -> Labels:
        return label_array([table.labels for table in tables], source, as_text=spec.labels_as_text)

    tables = [without_gaps(table, spec) for table in read]
    train, test = tables[0], tables[-1]
    if test.X.shape[1] != train.X.shape[1]:
        raise InputError(
            f"{test.path}: its series have {test.X.shape[1]} values, but those of "
            f"{train.path} have {train.X.shape[1]}. Set `length` to resample them."
        )
    y = labels()
    notes = [note for table in tables for note in table.notes]
    if spec.task == "classification":
        # The archive's labels are classes, be there one training row of each.
        if not (spec.labels_as_text or spec.ucr):
            refuse_measurements(train, y)
        notes += check_classes(train, y[: len(train.X)], len(read[0].X) - len(train.X))
        if test is not train:
            unseen, dropped = unseen_rows(test, y, drop=spec.unseen_labels == "drop")
            if dropped:
                tables, notes = [train, test.select(~unseen[len(train.X) :])], notes + dropped
                y = labels()
    data = _stacked(tables, y, spec)
    if spec.ordered and train.columns.dates:
        _refuse_dates_out_of_order(data, tables)
    if spec.test_share:
        train_rows, test_rows = _divided(data, train, spec.test_share, spec)
        if left_out := len(y) - len(train_rows) - len(test_rows):
            notes.append(
                f"{train.path}: left out {left_out} of the last rows, as their subject or a copy "
                "of them is among the earlier ones."
            )
        tables = [
            train.select(np.isin(np.arange(len(y)), each)) for each in (train_rows, test_rows)
        ]
        data = _stacked(tables, y[np.append(train_rows, test_rows)], spec)
    else:
        notes += _shared_with_training(data, tables, spec)
    training = data.values[: data.n_train]
    coder = Coder.fitted(training, data.categories, mark=spec.missing == "mark")
    check_size(train, coder)
    notes += [note for table in tables[1:] for note in unknown_to(coder, table)]
    content = data.values if data.weights is None else np.c_[data.values, data.weights]
    fingerprint = _fingerprint(content, data.y, data.n_train, data.categories)
    given = None if spec.length else train.columns.feature_names
    names = coder.names(given) if given else None
    return replace(
        data,
        provenance=Provenance(source=source, fingerprint=fingerprint, warnings=notes),
        inputs=Inputs(names, train.columns, coder, spec.missing, spec.length, spec.task).plain(),
    )


def _stacked(tables: Sequence[Table], y: Labels, spec: DataSpec) -> Dataset:
    """The rows of the tables in turn, with one list of categories for each column."""
    values = np.empty((len(y), tables[0].X.shape[1]))
    np.concatenate([table.X for table in tables], out=values)
    categories = {}
    for column in tables[0].categories:
        texts = sorted({text for table in tables for text in table.categories[column]})
        positions = []
        for table in tables:
            own, codes = with_gap(table.X[:, column], table.categories[column])
            positions.append(np.append(np.searchsorted(texts, own[:-1]), np.nan)[codes])
        categories[column], values[:, column] = texts, np.concatenate(positions)
    return Dataset(
        values,
        y,
        len(tables[0].X),
        Provenance(source="", fingerprint="", warnings=[]),
        {"task": spec.task},
        weights=None if spec.weight is None else np.concatenate([*map(_weights, tables)]),
        categories=categories,
        subjects=joined(*(_subjects(tables, column) for column in tables[0].subjects)),
        ordered=spec.ordered,
        one_file=bool(spec.test_share),
    )


def _weights(table: Table) -> Floats:
    """A table's checked row weights, or NaN if it is a test file without any."""
    if table.weights is None:
        return np.full(len(table.X), np.nan)
    if (wrong := ~np.isfinite(table.weights) | (table.weights < 0)).any():
        raise InputError(
            f"{table.path}: row {table.rows[wrong.argmax()]} has no valid `weight`. Write a number "
            "that is at least 0."
        )
    return table.weights


def _subjects(tables: Sequence[Table], column: str) -> Ints:
    """Number each row's subject by its text in `column`, over all tables.

    In a file that lacks the column, each row is a subject of its own, with a negative number.

    An empty cell continues the subject above it, as where a name is written once for its rows.
    """
    texts = np.concatenate([t.subjects.get(column, np.full(len(t.X), None)) for t in tables])
    rows, numbers = np.arange(len(texts)), pd.factorize(pd.Series(texts).str.casefold())[0]
    # For each row, the nearest row at or above it whose cell is not empty.
    named = np.maximum.accumulate(np.where(texts == "", 0, rows))
    return np.where(numbers < 0, -1 - rows, numbers)[named]


def _refuse_dates_out_of_order(data: Dataset, tables: Sequence[Table]) -> None:
    """Refuse rows that no column of dates has in order. One will do: a date of birth may fall."""
    dates = data.values[:, tables[0].columns.dates]
    falls = dates < np.fmax.accumulate(dates)
    if falls.any(axis=0).all():
        column = int(falls.sum(axis=0).argmin())
        row = int(falls[:, column].argmax())
        table, row = (tables[0], row) if row < data.n_train else (tables[1], row - data.n_train)
        raise InputError(
            f"{table.place(row, table.columns.features[table.columns.dates[column]])} is earlier "
            "than a row before it, but `ordered` needs the oldest rows first. Sort them by time, "
            "or add the column that they are sorted by to `dates`."
        )


def _divided(data: Dataset, table: Table, share: float, spec: DataSpec) -> tuple[Ints, Ints]:
    """Divide one file's rows into training and test rows, by class and with whole groups."""
    classifier = spec.task == "classification"
    strata = np.unique(data.y, return_inverse=True)[1] if classifier else np.zeros(len(data.y), int)
    tested = held_out(strata, data.groups, share, spec.seed, ordered=spec.ordered)
    train = np.flatnonzero(~tested)
    test = unrelated(np.flatnonzero(tested), train, data.groups)
    if not len(test) and data.groups is not None:
        cause = too_few_groups(table.subjects)
        raise InputError(f"{table.path}: `test_share` leaves no test rows: {cause}")
    # In time order, a class may well end before the test rows begin.
    for side in [train] if spec.ordered else [train, test]:
        for row in np.flatnonzero(~np.isin(strata, strata[side]))[:1]:
            cause = "no other row has" if data.groups is None else "too few subjects have"
            raise InputError(
                f"{table.place(row, table.columns.label)}: "
                f"{'no training row has' if spec.ordered else cause} the label "
                f"{quoted(data.y[row])}, so it cannot be both trained and tested. Correct or "
                "delete it."
            )
    return train, test


def _shared_with_training(data: Dataset, tables: Sequence[Table], spec: DataSpec) -> list[str]:
    """Warn of test rows that repeat a training row or its subject. The rows are not moved."""
    if len(tables) < 2:
        return []
    train, test = np.split(np.arange(len(data.y)), [data.n_train])
    counts = {"also occur among": int((first_equal_rows(data.values)[test] < data.n_train).sum())}
    for column in tables[0].subjects:
        subjects = _subjects(tables, column)
        # A column that never repeats within a file may only number its rows.
        if spec.group is not None or joined(subjects[train]) is not None:
            counts[f"share their {column} with"] = len(test) - len(unrelated(test, train, subjects))
    return [
        f"{count} of the {len(test)} test rows {relation} the training rows, so the test scores "
        "may be too high."
        for relation, count in counts.items()
        if count
    ]


def _fingerprint(values: Floats, y: Labels, n_train: int, categories: Categories) -> str:
    """A SHA-256 hash of the data and their division, by which a result names what it came from."""
    classes, codes = np.unique(y, return_inverse=True)
    layout = [values.shape, n_train, classes.tolist(), *categories.items()]
    digest = hashlib.sha256(json.dumps(layout).encode())
    digest.update(codes.astype("<i8").data)
    digest.update(values.astype("<f8", copy=False).data)
    return digest.hexdigest()
