"""A scenario's training and test rows: swap or pool, fold, select, mislabel, prune."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from nonsmooth.arrays import Floats, Ints, Labels
from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.records import Record

MAX_REDRAWS = 1000

_Count = Annotated[int, Meta(ge=0)]
_Counts = Annotated[list[Annotated[int, Meta(ge=1)]], Meta(min_length=2)]


class Prune(Record, frozen=True):
    """Which training rows to remove. One of these is set."""

    count: _Count | None = None
    tolerance: Annotated[float, Meta(ge=0)] | None = None
    random: _Count | None = None


class Split(Record, frozen=True):
    """The keys of a scenario that decide its rows. The config's schema and sweeps follow."""

    swap: bool = False
    pool: bool = False
    folds: Annotated[int, Meta(ge=2)] | None = None
    first_per_class: _Counts | None = None
    random_per_class: _Counts | None = None
    random: Annotated[int, Meta(ge=2)] | None = None
    repeats: Annotated[int, Meta(ge=1, le=10_000)] = 1
    label_noise: Annotated[float, Meta(ge=0, le=0.5)] = 0.0
    prune: Prune | None = None
    seed: int = 0
    nested: bool = False
    """Set by a sweep of a size, so that a larger sample holds the smaller ones of its draw."""

    @property
    def n_draws(self) -> int:
        return self.repeats * (self.folds or 1)

    @property
    def moves_test_rows(self) -> bool:
        """Whether one draw's test rows may train another."""
        return bool(self.pool or self.folds)

    @property
    def selections(self) -> list[str]:
        return [key for key in SELECTIONS if getattr(self, key) is not None]

    @property
    def is_random(self) -> bool:
        removes_at_random = self.prune and self.prune.random
        selects_at_random = self.random or self.random_per_class
        return bool(self.folds or selects_at_random or self.label_noise or removes_at_random)


def split_schema() -> dict[str, dict[str, Any]]:
    """The JSON schema of each key. The seed is the scenario's, which its models share."""
    return {key: each for key, each in Split.schemas().items() if key not in ("seed", "nested")}


@dataclass(frozen=True)
class _Sampler:
    """The random choices of one draw."""

    rng: np.random.Generator
    nested: bool
    classifier: bool

    def positions(self, size: int, count: int) -> Ints:
        if self.nested:
            return self.rng.permutation(size)[:count]
        return self.rng.choice(size, count, replace=False)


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


def _first_per_class(labels: Labels, counts: list[int], sampler: _Sampler) -> Ints:
    return _per_class(labels, counts, lambda rows, count: rows[:count])


def _random_per_class(labels: Labels, counts: list[int], sampler: _Sampler) -> Ints:
    return _per_class(labels, counts, lambda rows, count: rows[sampler.positions(len(rows), count)])


def _random(labels: Labels, size: int, sampler: _Sampler) -> Ints:
    """Not stratified. A draw of a single class cannot be fitted, so it is drawn again."""
    if size > len(labels):
        raise InputError(f"asks for {size} rows of {len(labels)}. Ask for at most {len(labels)}.")
    for _ in range(MAX_REDRAWS):
        rows = sampler.positions(len(labels), size)
        if not sampler.classifier or (labels[rows] != labels[rows[0]]).any():
            return rows
    raise InputError(f"{size} rows nearly always hold one class. Use random_per_class.")


# Each takes the candidates' labels, its config value and a sampler, and returns positions.
SELECTIONS: dict[str, Callable[[Labels, Any, _Sampler], Ints]] = {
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
    X, y, classifier = dataset.X, dataset.y, dataset.task == "classification"
    classes, codes = np.unique(y, return_inverse=True)
    rows = np.arange(len(codes))
    candidates, test = rows[: dataset.n_train], rows[dataset.n_train :]
    if split.swap:
        candidates, test = test, candidates
    if split.pool:
        # Two measurements at the same inputs are two rows.
        candidates = distinct_rows(X if classifier else np.column_stack([X, y]))
    parts = [(candidates, test)] * split.repeats
    if split.folds:
        strata = codes[candidates] if classifier else np.zeros_like(candidates)
        parts = [(candidates[~fold], candidates[fold]) for fold in _folds(strata, split)]

    draws = []
    for number, (candidates, test) in enumerate(parts):
        rng = np.random.default_rng([split.seed, zlib.crc32(name.encode()), number])
        sampler = _Sampler(rng, split.nested, classifier)
        train = _select(candidates, y, split, sampler)
        if split.pool and not split.folds:
            test = np.setdiff1d(candidates, train, assume_unique=True)
            if not len(test):
                raise InputError("pool: leaves no test rows. Select fewer training rows.")
        positions = _mislabel(codes[train], split.label_noise, sampler)
        if split.prune:
            kept = _prune(X, train, classes[positions], split.prune, sampler)
            train, positions = train[kept], positions[kept]
        if split.folds and classifier and not np.ptp(positions):
            raise InputError(
                "folds: a class has one row, so a fold would train on a single class. Add rows."
            )
        draws.append(Draw(train, test, positions if classifier else positions[:0]))
    return draws


def _folds(strata: Ints, split: Split) -> Iterator[NDArray[np.bool_]]:
    """The test rows of each fold of each repeat. They depend on the seed, not on a name.

    The rows are shuffled within their strata and dealt round, so that the folds differ by at most
    one row in all and in each stratum.
    """
    assert split.folds
    if split.folds > len(strata):
        raise InputError(f"folds: asks for {split.folds} folds of {len(strata)} rows. Use fewer.")
    for repeat in range(split.repeats):
        shuffled = np.random.default_rng([split.seed, repeat]).permutation(len(strata))
        dealt = np.argsort(np.lexsort((shuffled, strata))) % split.folds
        yield from (dealt == fold for fold in range(split.folds))


def fold_warnings(dataset: Dataset, split: Split) -> list[str]:
    """What may mislead in the scores of these folds."""
    if not split.folds:
        return []
    part = slice(dataset.n_train, None) if split.swap else slice(dataset.n_train)
    X, y = (dataset.X, dataset.y) if split.pool else (dataset.X[part], dataset.y[part])
    classes, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    found = []
    if not split.pool and (copies := len(y) - len(distinct_rows(np.column_stack([X, codes])))):
        found.append(
            f"{copies} of the {len(y)} rows repeat another, label and all. A fold may be tested on "
            "copies of its training rows, so the scores may be too good."
        )
    if dataset.task == "classification" and counts.min() < split.folds:
        found.append(
            f"Class {classes[counts.argmin()]} has only {counts.min()} rows for {split.folds} "
            "folds. A fold's balanced accuracy covers the classes that it tests."
        )
    return found


def _select(candidates: Ints, labels: Labels, split: Split, sampler: _Sampler) -> Ints:
    for key in split.selections:
        try:
            chosen = SELECTIONS[key](labels[candidates], getattr(split, key), sampler)
        except InputError as error:
            raise InputError(f"{key}: {error}") from error
        return np.sort(candidates[chosen])
    return candidates


def _prune(X: Floats, train: Ints, labels: Labels, rule: Prune, sampler: _Sampler) -> Ints:
    """The positions in `train` of the rows that stay."""
    if rule.random is None:
        from nonsmooth.experiment.pruning import kept_rows

        return kept_rows(X[train], labels, **rule.plain(), classifier=sampler.classifier)
    if rule.random > len(train) - 2:
        raise InputError(f"prune.random: removes {rule.random} rows of {len(train)}. Remove fewer.")
    return np.sort(_random(labels, len(train) - rule.random, sampler))


def _mislabel(codes: Ints, share: float, sampler: _Sampler) -> Ints:
    """Give a share of the rows another class, leaving every class at least one row."""
    count = round(share * len(codes))
    classes, positions = np.unique(codes, return_inverse=True)
    if not count or len(classes) < 2:
        return codes
    for _ in range(MAX_REDRAWS):
        shifts = np.zeros_like(positions)
        if sampler.nested:
            drawn = sampler.rng.integers(1, len(classes), len(codes))[:count]
        else:
            drawn = sampler.rng.integers(1, len(classes), count)
        shifts[sampler.positions(len(codes), count)] = drawn
        noisy: Ints = classes[(positions + shifts) % len(classes)]
        if len(np.unique(noisy)) == len(classes):
            return noisy
    raise InputError("label_noise: always empties a class. Lower it, or select more rows.")
