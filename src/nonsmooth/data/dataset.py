"""A labelled data set with its own division into training and test rows, and how it is stored.

It keeps its categories and *gaps* (missing values) as they were read. A `Coder` turns them into
numeric features, and is fitted anew to each set of training rows, so that test rows have no say.
"""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypedDict

import msgspec
import numpy as np

from nonsmooth.arrays import Floats, Ints, Labels
from nonsmooth.data.coding import GAP, Coder
from nonsmooth.data.groups import joined, originals
from nonsmooth.errors import InputError
from nonsmooth.files import atomic_path

VERSION = 3
"""The version of the stored format. Version 2 stored coded features, not the columns as read.
Version 1 had no version number, and held only numbers."""

_OPTIONAL_ARRAYS = ("weights", "subjects")
_FORGOTTEN = "(not in training)"
"""Stands for a category that only test rows had, whose name version 2 did not store."""


class Provenance(TypedDict):
    source: str
    fingerprint: str
    """SHA-256 of the content."""
    warnings: list[str]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labelled rows: those of the training part, and then those of the test part.

    `load_dataset` reads one from files, and `Dataset.load` opens one that the pipeline stored.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_columns)
        The columns as read: numbers, or positions in `categories`. NaN is a gap.
    y : ndarray of shape (n_rows,)
        The labels, as numbers or strings.
    n_train : int
        The number of rows in the training part.
    provenance : dict
        The `source`, a `fingerprint` of the content, and the reader's `warnings`.
    inputs : dict
        How the training part was read and coded, with the `feature_names` of `X`. A model that
        keeps this reads new rows alike.
    weights : ndarray of shape (n_rows,) or None
        A regression's row weights. NaN in a test file that has none.
    categories : dict of int to list of str
        For each column of categories, their texts. The column's values index that list.
    subjects : ndarray of shape (n_rows,) or None
        A number for each row's subject, such as its patient; None if no subject has two rows.
    ordered : bool
        Whether the rows are in time order.
    one_file : bool
        Whether `test_share` divided one file into the two parts.

    Examples
    --------
    >>> from nonsmooth.data.loading import load_dataset
    >>> data = load_dataset("guns", {"sktime": "GunPoint"}, {})
    >>> data.X.shape, data.n_train
    ((200, 150), 50)
    """

    values: Floats
    y: Labels
    n_train: int
    provenance: Provenance
    inputs: dict[str, Any] = field(default_factory=dict)
    weights: Floats | None = None
    categories: dict[int, list[str]] = field(default_factory=dict)
    subjects: Ints | None = None
    ordered: bool = False
    one_file: bool = False

    @property
    def task(self) -> str:
        """`classification` or `regression`."""
        return str(self.inputs.get("task", "classification"))

    @cached_property
    def X(self) -> Floats:
        """The features of all rows, by the coder of the training part."""
        return self.coded(slice(None), self.coder)

    @cached_property
    def coder(self) -> Coder:
        """The coder that was fitted to the training part."""
        return _coder_in(self.inputs)

    def coder_of(self, rows: Ints | slice) -> Coder:
        """A coder that is fitted to these rows alone."""
        mark = self.inputs.get("missing") == "mark"
        if not (mark or self.categories):
            return Coder()
        return Coder.fitted(self.values[rows], self.categories, mark=mark)

    def coded(self, rows: Ints | slice, coder: Coder) -> Floats:
        """The features of these rows."""
        return coder.coded(self.values[rows], self.categories)

    def weights_of(self, rows: Ints | slice) -> Floats | None:
        """Give the weights of these rows, or None if the data set has no weights."""
        return None if self.weights is None else self.weights[rows]

    def inputs_with(self, coder: Coder) -> dict[str, Any]:
        """`inputs` for a model that was fitted to the features of another `coder`."""
        if coder == self.coder:
            return self.inputs
        columns = self.inputs["columns"]
        names = columns["names"] and [columns["names"][each] for each in columns["features"]]
        coding = msgspec.to_builtins(coder, str_keys=True)
        return self.inputs | {"coding": coding, "feature_names": names and coder.names(names)}

    @cached_property
    def originals(self) -> Ints:
        """For each row, the first row of which it is a copy, or else the row itself."""
        # In a regression, equal inputs with different targets are two measurements, not copies.
        regression = self.task == "regression"
        return originals(np.column_stack([self.values, self.y]) if regression else self.values)

    @cached_property
    def groups(self) -> Ints | None:
        """A number for each set of rows that share a subject or are copies; None if no rows do."""
        # Still, two measurements with equal inputs are likely to be of one specimen, and so are
        # grouped. That does not hold for one or two inputs, which an experimenter often sets.
        scanned = self.task == "regression" and self.values.shape[1] > 2
        return joined(self.subjects, self.originals, originals(self.values) if scanned else None)

    @property
    def subject_columns(self) -> list[str]:
        """The columns that name the subjects, as a message describes them."""
        columns = self.inputs.get("columns") or {}
        return [] if self.subjects is None else list(columns.get("subjects", ()))

    def save(self, path: str | Path) -> None:
        """Write it as NumPy arrays, without a pickle."""
        plain = ("n_train", "provenance", "inputs", "categories", "ordered", "one_file")
        about = {"version": VERSION} | {name: getattr(self, name) for name in plain}
        arrays = {name: getattr(self, name) for name in ("values", "y", *_OPTIONAL_ARRAYS)}
        with atomic_path(path) as scratch:
            present = {name: array for name, array in arrays.items() if array is not None}
            np.savez(scratch, about=json.dumps(about), **present)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a data set that this or an earlier release stored.

        Parameters
        ----------
        path : str or Path
            A file of `data/datasets`.

        Returns
        -------
        Dataset
        """
        with np.load(path) as stored:
            about = json.loads(stored["about"].item())
            if (version := about.pop("version", 1)) > VERSION:
                raise InputError(f"{path} has the newer format {version}. Upgrade nonsmooth.")
            if version < 3:
                values, categories = _decoded(stored["X"], about["inputs"])
            else:
                values = stored["values"]
                categories = {int(key): texts for key, texts in about.pop("categories").items()}
            optional = {name: stored.get(name) for name in _OPTIONAL_ARRAYS}
            return cls(values, stored["y"], categories=categories, **about, **optional)


def _coder_in(inputs: dict[str, Any]) -> Coder:
    return msgspec.convert(inputs.get("coding", {}), Coder, str_keys=True)


def _decoded(X: Floats, inputs: dict[str, Any]) -> tuple[Floats, dict[int, list[str]]]:
    """Undo the coding of the features that versions 1 and 2 stored, to get the columns as read."""
    if (coder := _coder_in(inputs)) == Coder():
        return X, {}
    n_columns = len(inputs["columns"]["features"])
    sources = np.array([column for column, _ in coder.features(n_columns)])
    values, categories = np.empty((len(X), n_columns)), {}
    for column in range(n_columns):
        block = X[:, sources == column]
        if known := coder.categories.get(column):
            # Two categories had one indicator, for the second. An unknown one had no 1 at all.
            block = np.c_[1 - block, block] if len(known) == 2 else block
            texts = categories[column] = [text for text in (*known, _FORGOTTEN) if text != GAP]
            codes = np.array([np.nan if text == GAP else texts.index(text) for text in known])
            is_known = block.max(axis=1) == 1
            values[:, column] = np.where(is_known, codes[block.argmax(axis=1)], len(texts) - 1)
        else:
            values[:, column] = np.where(block[:, 1:].any(axis=1), np.nan, block[:, 0])
    return values, categories
