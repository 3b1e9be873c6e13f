"""From a `datasets` entry of the config to a checked `Dataset`."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nonsmooth.arrays import Floats, Labels
from nonsmooth.data.checks import check_classes, repeated_rows, unseen_rows
from nonsmooth.data.columns import Columns
from nonsmooth.data.dataset import Dataset
from nonsmooth.data.labels import label_array
from nonsmooth.data.locations import Sources
from nonsmooth.data.reading import read_matching, read_training
from nonsmooth.data.settings import Settings
from nonsmooth.data.sheet import quoted
from nonsmooth.data.specs import check_spec
from nonsmooth.data.table import Table, without_gaps
from nonsmooth.data.ucr.sources import fetch, read_shipped
from nonsmooth.errors import InputError


def load_dataset(name: str, spec: dict[str, Any], sources: dict[str, Any]) -> Dataset:
    """Read the data set that `spec` describes. `sources` is the config's mapping of that name."""
    check_spec(name, spec)
    try:
        if "ucr" in spec:
            return _assemble(*fetch(spec["ucr"], Sources.from_config(sources)), spec)
        if "sktime" in spec:
            return _assemble(read_shipped(spec["sktime"]), "sktime", spec)
        return load_files(spec)
    except InputError as error:
        raise InputError(f"datasets.{name}: {error}") from None


def load_files(spec: dict[str, Any]) -> Dataset:
    """Read a user's `file`, or their `train` and, if there is one, their `test`."""
    settings = Settings.pick(spec)
    tables = [read_training(spec.get("file") or spec["train"], settings)]
    if spec.get("test"):
        tables.append(read_matching(spec["test"], settings, tables[0].columns, labelled=True))
    return _assemble(tables, " and ".join(table.path.name for table in tables), spec)


def load_new_rows(
    path: str | Path, inputs: dict[str, Any], n_features: int, spec: dict[str, Any]
) -> Table:
    """Read rows to predict as the training rows were read, which a model's `inputs` recall.

    `spec` holds the new file's own reading settings, and `no_label`.
    """
    try:
        if "columns" in inputs:
            columns = Columns(**inputs["columns"])
        else:
            names = inputs.get("feature_names")
            columns = Columns(names, n_features, None, list(range(n_features)))
        saved = {"missing": spec.get("missing") or inputs.get("missing")}
        settings = Settings.pick(spec | saved | {"length": inputs.get("length")})
        whole = (settings.length or len(columns.feature_names or columns.features)) == n_features
    except (TypeError, LookupError, AttributeError):
        whole = False
    if not whole:
        raise InputError("The model's record of its columns is damaged. Fit it again.")
    labelled = False if spec.get("no_label") else None
    return without_gaps(read_matching(path, settings, columns, labelled=labelled), settings)


def _assemble(tables: Sequence[Table], source: str, spec: dict[str, Any]) -> Dataset:
    settings = Settings.pick(spec)
    train, *tests = (without_gaps(table, settings) for table in tables)
    for test in tests:
        if test.X.shape[1] != train.X.shape[1]:
            raise InputError(
                f"{test.path}: its series have {test.X.shape[1]} values, but those of "
                f"{train.path} have {train.X.shape[1]}. Set `length` to resample them."
            )
    y = label_array([table.labels for table in (train, *tests)], source)
    n_train = len(train.X)
    notes = [note for table in (train, *tests) for note in table.notes]
    notes += check_classes(train, y[:n_train])
    X = np.empty((len(y), train.X.shape[1]))
    np.concatenate([table.X for table in (train, *tests)], out=X)
    if tests:
        unseen, dropped = unseen_rows(tests[0], y, drop=spec.get("unseen_labels") == "drop")
        if dropped:
            X, notes = X[~unseen], notes + dropped
            kept = tests[0].select(~unseen[n_train:])
            y = label_array([train.labels, kept.labels], source)
    elif "test_share" in spec:
        held_out = _held_out(train, y, spec["test_share"], spec.get("seed", 0))
        order = np.argsort(held_out, kind="stable")
        X, y, n_train = X[order], y[order], int((~held_out).sum())
    provenance = {
        "source": source,
        "fingerprint": _fingerprint(X, y, n_train),
        "warnings": notes + repeated_rows(X, n_train),
    }
    names = None if settings.length else train.columns.feature_names
    inputs = {
        "feature_names": names,
        "columns": asdict(train.columns),
        "missing": settings.missing,
        "length": settings.length,
    }
    return Dataset(X, y, n_train, provenance, inputs)


def _held_out(table: Table, y: Labels, share: float, seed: int) -> NDArray[np.bool_]:
    """Draw `share` of each class, leaving at least one of its rows on either side."""
    rng = np.random.default_rng(int(seed))
    held_out = np.zeros(len(y), dtype=bool)
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        if len(rows) == 1:
            raise InputError(
                f"{table.place(rows[0], table.columns.label)}: no other row has the label "
                f"{quoted(label)}, so it cannot be both trained and tested. Correct or delete it."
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
