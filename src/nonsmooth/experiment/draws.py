"""A *draw* is one division of a data set into training and test rows. This module stores them."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from nonsmooth.arrays import Ints
from nonsmooth.files import atomic_path


@dataclass(frozen=True, eq=False)
class Draw:
    """One division of a data set's rows.

    Attributes
    ----------
    train, test : ndarray of int
        Row indices into the data set, in file order.
    train_classes : ndarray of int
        Each training row's class after any label noise, by position among the sorted labels.
        Empty for regression.

    Examples
    --------
    >>> from nonsmooth.data.loading import load_dataset
    >>> from nonsmooth.experiment.splits import make_draws
    >>> data = load_dataset("guns", {"sktime": "GunPoint"}, {})
    >>> (draw,) = make_draws(data, "few", {"first_per_class": [2, 1]})
    >>> data.X[draw.train].shape, sorted(draw.train_classes.tolist())
    ((3, 150), [0, 0, 1])
    """

    train: Ints
    test: Ints
    train_classes: Ints


def all_alike(draws: list[Draw]) -> bool:
    """Whether all draws are the same, as when a random sample takes every row."""
    names = [field.name for field in fields(Draw)]
    return all(
        np.array_equal(getattr(draw, name), getattr(draws[0], name))
        for draw in draws[1:]
        for name in names
    )


def save_draws(draws: list[Draw], path: str | Path) -> None:
    """Write the draws to an `.npz` file.

    Each field is one array for all draws, beside the index at which each draw's part of it ends.
    """
    arrays = {}
    for field in fields(Draw):
        parts = [getattr(draw, field.name) for draw in draws]
        arrays[field.name] = np.concatenate([np.zeros(0, int), *parts], dtype=np.int32)
        arrays[f"{field.name}_ends"] = np.cumsum([len(part) for part in parts], dtype=np.int64)
    with atomic_path(path) as scratch:
        np.savez(scratch, allow_pickle=False, **arrays)


def load_draws(path: str | Path) -> list[Draw]:
    """Open a file of `results/splits`.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    list of Draw
        A fit's `record["draw"]` is its position here. A sweep's splits follow one another.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_draws([Draw([0, 1], [2], [0, 1])], f"{folder}/split.npz")
    ...     load_draws(f"{folder}/split.npz")[0].test.tolist()
    [2]
    """
    with np.load(path) as stored:
        columns = [
            np.split(stored[field.name], stored[f"{field.name}_ends"])[:-1]
            for field in fields(Draw)
        ]
    return [Draw(*parts) for parts in zip(*columns, strict=True)]
