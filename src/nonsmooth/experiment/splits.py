"""A scenario's training and test rows: swap, then select, then mislabel, then prune."""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from nonsmooth.arrays import Floats, Ints, Labels
from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import Draw

Split = dict[str, Any]

MAX_REDRAWS = 1000


def _per_class(labels: Labels, counts: list[int], pick: Callable[[Ints, int], Ints]) -> Ints:
    classes = np.unique(labels)
    if len(counts) != len(classes):
        raise InputError(
            f"gives {len(counts)} counts for the {len(classes)} classes {classes.tolist()}. "
            "Give one for each."
        )
    chosen = []
    for label, count in zip(classes, counts, strict=True):
        rows = np.flatnonzero(labels == label)
        if count > len(rows):
            raise InputError(
                f"asks for {count} rows of class {label}, which has {len(rows)}. "
                f"Ask for at most {len(rows)}."
            )
        chosen.append(pick(rows, count))
    return np.concatenate(chosen)


def _first_per_class(labels: Labels, counts: list[int], rng: np.random.Generator) -> Ints:
    return _per_class(labels, counts, lambda rows, count: rows[:count])


def _random_per_class(labels: Labels, counts: list[int], rng: np.random.Generator) -> Ints:
    return _per_class(labels, counts, lambda rows, count: rng.choice(rows, count, replace=False))


def _random(labels: Labels, size: int, rng: np.random.Generator) -> Ints:
    """Not stratified. A draw of a single class can teach nothing, so it is drawn again."""
    if size > len(labels):
        raise InputError(f"asks for {size} rows of {len(labels)}. Ask for at most {len(labels)}.")
    for _ in range(MAX_REDRAWS):
        rows = rng.choice(len(labels), size, replace=False)
        if (labels[rows] != labels[rows[0]]).any():
            return rows
    raise InputError(f"{size} rows nearly always hold one class. Use random_per_class.")


# Each takes the candidates' labels, its config value and a generator, and returns positions.
SELECTIONS: dict[str, Callable[[Labels, Any, np.random.Generator], Ints]] = {
    "first_per_class": _first_per_class,
    "random_per_class": _random_per_class,
    "random": _random,
}
SPLIT_KEYS = ("swap", "pool", *SELECTIONS, "repeats", "label_noise", "prune")


def is_random(split: Split) -> bool:
    return any(split.get(key) for key in ("random", "random_per_class", "label_noise"))


def distinct_rows(X: Floats) -> Ints:
    """The first of each set of equal rows: a copy must not be tested on its twin in training."""
    first: dict[bytes, int] = {}
    for position, row in enumerate(X):
        first.setdefault(row.tobytes(), position)
    return np.array(list(first.values()))


def make_draws(dataset: Dataset, name: str, split: Split) -> list[Draw]:
    """Each draw depends on the split's `seed`, on `name` and on its own number alone."""
    codes = np.unique(dataset.y, return_inverse=True)[1]
    rows = np.arange(len(codes))
    candidates, test = rows[: dataset.n_train], rows[dataset.n_train :]
    if split.get("swap"):
        candidates, test = test, candidates
    if split.get("pool"):
        candidates = distinct_rows(dataset.X)

    draws = []
    for number in range(split.get("repeats", 1)):
        rng = np.random.default_rng([split.get("seed", 0), zlib.crc32(name.encode()), number])
        train = _select(candidates, dataset.y, split, rng)
        if split.get("pool"):
            test = np.setdiff1d(candidates, train, assume_unique=True)
            if not len(test):
                raise InputError("pool: leaves no test rows. Select fewer training rows.")
        taught = _mislabel(codes[train], split.get("label_noise", 0), rng)
        if "prune" in split:
            from nonsmooth.experiment.pruning import kept_rows

            kept = kept_rows(dataset.X[train], np.unique(dataset.y)[taught], split["prune"])
            train, taught = train[kept], taught[kept]
        draws.append(Draw(train, test, taught))
    return draws


def _select(candidates: Ints, labels: Labels, split: Split, rng: np.random.Generator) -> Ints:
    for key, select in SELECTIONS.items():
        if key in split:
            try:
                return np.sort(candidates[select(labels[candidates], split[key], rng)])
            except InputError as error:
                raise InputError(f"{key}: {error}") from error
    return candidates


def _mislabel(codes: Ints, share: float, rng: np.random.Generator) -> Ints:
    """Give a share of the rows another class, leaving every class at least one row."""
    count = round(share * len(codes))
    classes, positions = np.unique(codes, return_inverse=True)
    if not count or len(classes) < 2:
        return codes
    for _ in range(MAX_REDRAWS):
        shifts = np.zeros_like(positions)
        shifts[rng.choice(len(codes), count, replace=False)] = rng.integers(1, len(classes), count)
        noisy: Ints = classes[(positions + shifts) % len(classes)]
        if len(np.unique(noisy)) == len(classes):
            return noisy
    raise InputError("label_noise: always empties a class. Lower it, or select more rows.")
