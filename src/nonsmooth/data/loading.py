"""From a `datasets` entry of the config to a checked `Dataset`."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nonsmooth.arrays import Floats, Labels
from nonsmooth.data.checks import check_classes, refuse_measurements, repeated_rows, unseen_rows
from nonsmooth.data.coding import Coding
from nonsmooth.data.dataset import Dataset, Provenance
from nonsmooth.data.functions import FUNCTIONS, Function
from nonsmooth.data.inputs import Inputs
from nonsmooth.data.labels import label_array
from nonsmooth.data.reading import read_matching, read_training
from nonsmooth.data.settings import DataSpec, Reading, Sources
from nonsmooth.data.sheet import quoted
from nonsmooth.data.specs import check_spec
from nonsmooth.data.table import Table, without_gaps
from nonsmooth.data.ucr.sources import fetch, read_shipped
from nonsmooth.errors import InputError


def load_dataset(name: str, spec: Mapping[str, Any], sources: Mapping[str, Any]) -> Dataset:
    """Read the data set that `spec` describes. `sources` is the config's mapping of that name."""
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
    """Read a user's `file`, or their `train` and any `test`. `values` are those of `DataSpec`."""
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
    X, notes = recalled.coding.apply(table, mark=settings.missing == "mark")
    return replace(table, X=X, notes=table.notes + notes)


def _sampled(function: Function, margin: float) -> Dataset:
    train = function.grid()
    X, y = map(np.concatenate, zip(train, function.test_grid(margin), strict=True))
    n_train = len(train[1])
    fingerprint = _fingerprint(X, y, n_train)
    provenance = Provenance(source=function.formula, fingerprint=fingerprint, warnings=[])
    names = ["x"] if function.inputs == 1 else [f"x{i + 1}" for i in range(function.inputs)]
    return Dataset(X, y, n_train, provenance, Inputs(names, task="regression").plain())


def _assemble(read: Sequence[Table], source: str, spec: DataSpec) -> Dataset:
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
    if spec.test_share:
        held_out = _held_out(train, y, spec.test_share, spec)
        tables = [train.select(~held_out), train.select(held_out)]
        y = np.concatenate([y[~held_out], y[held_out]])
    mark, n_train = spec.missing == "mark", len(tables[0].X)
    coding = Coding.of_training(tables[0], mark=mark)
    coded = [coding.apply(table, mark=mark) for table in tables]
    X = np.empty((len(y), coded[0][0].shape[1]))
    np.concatenate([part for part, _ in coded], out=X)
    notes += [note for _, unseen_categories in coded for note in unseen_categories]
    weights = None if spec.weight is None else np.concatenate([*map(_weights, tables)])
    provenance = Provenance(
        source=source,
        fingerprint=_fingerprint(X if weights is None else np.c_[X, weights], y, n_train),
        warnings=notes + repeated_rows(X, n_train),
    )
    given = None if spec.length else train.columns.feature_names
    names = coding.names(given) if given else None
    inputs = Inputs(names, train.columns, coding, spec.missing, spec.length, spec.task)
    return Dataset(X, y, n_train, provenance, inputs.plain(), weights)


def _weights(table: Table) -> Floats:
    assert table.weights is not None
    if (wrong := ~np.isfinite(table.weights) | (table.weights < 0)).any():
        raise InputError(
            f"{table.path}: row {table.rows[wrong.argmax()]} has no valid `weight`. Write a number "
            "that is at least 0."
        )
    return table.weights


def _held_out(table: Table, y: Labels, share: float, spec: DataSpec) -> NDArray[np.bool_]:
    """Draw `share` of the rows, and of each class, leaving at least one on either side."""
    rng = np.random.default_rng(spec.seed)
    held_out = np.zeros(len(y), dtype=bool)
    groups = y if spec.task == "classification" else np.zeros(len(y))
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        if len(rows) == 1:
            raise InputError(
                f"{table.place(rows[0], table.columns.label)}: no other row has the label "
                f"{quoted(y[rows[0]])}, so it cannot be both trained and tested. Correct or "
                "delete it."
            )
        count = min(max(round(share * len(rows)), 1), len(rows) - 1)
        held_out[rng.permutation(rows)[:count]] = True
    return held_out


def _fingerprint(X: Floats, y: Labels, n_train: int) -> str:
    classes, codes = np.unique(y, return_inverse=True)
    digest = hashlib.sha256(json.dumps([X.shape, n_train, classes.tolist()]).encode())
    digest.update(codes.astype("<i8").data)
    digest.update(X.astype("<f8", copy=False).data)
    return digest.hexdigest()
