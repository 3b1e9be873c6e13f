"""Recognising the paper's data by content, as sources print its numbers differently."""

import hashlib
from dataclasses import dataclass

import numpy as np

from nonsmooth.arrays import Floats, Labels
from nonsmooth.data.labels import label_array
from nonsmooth.data.table import Table
from nonsmooth.errors import InputError

# Rounding to four decimals moves each moment by about 1e-5.
TOLERANCE = 1e-3


@dataclass(frozen=True)
class Signature:
    """What identifies one file of series that have mean 0 and standard deviation 1."""

    shape: tuple[int, ...]
    labels: str
    moments: tuple[float, float]


KNOWN = {
    "HandOutlines": (
        Signature((1000, 2709), "18f660a6e47dbc6d", (-0.719779, -1.627725)),
        Signature((370, 2709), "6a9153c58bf0a953", (-0.756754, 0.115622)),
    )
}


def signature(X: Floats, y: Labels) -> Signature:
    """The shape, a hash of the labels in order, and two moments.

    The first is the mean of x³. The second, Σ cos(i) cos(j/100) xᵢⱼ / √(nd), changes when rows
    or columns are reordered.
    """
    rows, columns = np.cos(np.arange(X.shape[0])), np.cos(np.arange(X.shape[1]) / 100)
    labels = hashlib.sha256(" ".join(map(str, y.tolist())).encode()).hexdigest()[:16]
    moments = float((X * X * X).mean()), float(rows @ X @ columns / np.sqrt(X.size))
    return Signature(X.shape, labels, moments)


def verify(name: str, tables: tuple[Table, Table]) -> None:
    """Refuse files that are not data set `name` of the 2018 archive, if its content is known."""
    if name not in KNOWN:
        return
    if [table.X.shape for table in tables] == [known.shape for known in reversed(KNOWN[name])]:
        raise InputError(
            "the training and test files are exchanged, as in the 2015 archive. Use the 2018 files."
        )
    for table, known in zip(tables, KNOWN[name], strict=True):
        if fault := _difference(table, known):
            raise InputError(f"{table.path}: is not the published {name}: {fault}.")


def _difference(table: Table, known: Signature) -> str | None:
    """How `table` differs from the published file, if it does."""
    X = table.X
    if X.shape != known.shape:
        return f"its rows and columns number {X.shape}, not {known.shape}"
    if not np.isfinite(X).all() or table.unlabelled.any():
        return "it has missing values"
    found = signature(X, label_array([table.labels], table.path))
    if found.labels != known.labels:
        return "its labels or their order differ"
    differences = [np.subtract(found.moments, known.moments), X.mean(axis=1), X.std(axis=1) - 1]
    if np.abs(np.concatenate(differences)).max() > TOLERANCE:
        return "its values or their order differ"
    return None
