"""A scenario's training and test rows: swap, then select, then mislabel, then prune."""

import zlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from nonsmooth.arrays import Floats, Ints, Labels
from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.records import Record

MAX_REDRAWS = 1000


class Prune(Record, frozen=True):
    """Which training rows to remove. One of these is set."""

    count: int | None = None
    tolerance: float | None = None
    random: int | None = None


class Split(Record, frozen=True):
    """The keys of a scenario that decide its rows."""

    swap: bool = False
    pool: bool = False
    first_per_class: list[int] | None = None
    random_per_class: list[int] | None = None
    random: int | None = None
    repeats: int = 1
    label_noise: float = 0.0
    prune: Prune | None = None
    seed: int = 0

    @property
    def selections(self) -> list[str]:
        return [key for key in SELECTIONS if getattr(self, key) is not None]

    @property
    def is_random(self) -> bool:
        removes_at_random = self.prune and self.prune.random
        return bool(self.random or self.random_per_class or self.label_noise or removes_at_random)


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
    """Not stratified. A draw of a single class cannot be fitted, so it is drawn again."""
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


def distinct_rows(X: Floats) -> Ints:
    """The first of each set of equal rows: a copy must not be tested on its twin in training."""
    first: dict[bytes, int] = {}
    for position, row in enumerate(X):
        first.setdefault(row.tobytes(), position)
    return np.array(list(first.values()))


def make_draws(dataset: Dataset, name: str, split: Split | Mapping[str, Any]) -> list[Draw]:
    """Each draw depends on the split's `seed`, on `name` and on its own number alone."""
    split = split if isinstance(split, Split) else Split.of(split)
    classes, codes = np.unique(dataset.y, return_inverse=True)
    rows = np.arange(len(codes))
    candidates, test = rows[: dataset.n_train], rows[dataset.n_train :]
    if split.swap:
        candidates, test = test, candidates
    if split.pool:
        candidates = distinct_rows(dataset.X)

    draws = []
    for number in range(split.repeats):
        rng = np.random.default_rng([split.seed, zlib.crc32(name.encode()), number])
        train = _select(candidates, dataset.y, split, rng)
        if split.pool:
            test = np.setdiff1d(candidates, train, assume_unique=True)
            if not len(test):
                raise InputError("pool: leaves no test rows. Select fewer training rows.")
        train_classes = _mislabel(codes[train], split.label_noise, rng)
        if split.prune:
            kept = _prune(dataset.X, train, classes[train_classes], split.prune, rng)
            train, train_classes = train[kept], train_classes[kept]
        draws.append(Draw(train, test, train_classes))
    return draws


def _select(candidates: Ints, labels: Labels, split: Split, rng: np.random.Generator) -> Ints:
    for key in split.selections:
        try:
            chosen = SELECTIONS[key](labels[candidates], getattr(split, key), rng)
        except InputError as error:
            raise InputError(f"{key}: {error}") from error
        return np.sort(candidates[chosen])
    return candidates


def _prune(X: Floats, train: Ints, labels: Labels, rule: Prune, rng: np.random.Generator) -> Ints:
    """The positions in `train` of the rows that stay."""
    if rule.random is None:
        from nonsmooth.experiment.pruning import kept_rows

        return kept_rows(X[train], labels, count=rule.count, tolerance=rule.tolerance)
    if rule.random > len(train) - 2:
        raise InputError(f"prune.random: removes {rule.random} rows of {len(train)}. Remove fewer.")
    return np.sort(_random(labels, len(train) - rule.random, rng))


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
