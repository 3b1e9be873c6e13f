"""Dividing a data set into training and test rows.

A `Split` is the recipe, and each division that it yields is a `Draw`. A data set comes with a
training part and a test part. The steps, each optional, are: swap or pool those parts, cut them
into folds, select some training rows, give some a wrong label, and prune outliers.

A *group* is a set of rows that share a subject or are copies of each other. Wherever rows change
sides, a group moves as a whole, and rows in time order train on the past alone.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from nonsmooth.arrays import Ints, Labels
from nonsmooth.data.dataset import Dataset
from nonsmooth.data.groups import group_folds, joined, too_few_groups, unrelated
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.records import Record
from nonsmooth.experiment.scores import counted_rows

MAX_REDRAWS = 1000
"""Attempts at a sample that has two classes, before the scenario is called impossible."""
MAX_ROWS_OF_DRAWS = 200_000_000
"""The rows of a scenario's draws, summed. Their indices, labels and predictions take about 4 GB."""

_Count = Annotated[int, Meta(ge=0)]
_Counts = Annotated[list[Annotated[int, Meta(ge=1)]], Meta(min_length=2)]


class Prune(Record, frozen=True):
    """Which training rows to remove. One of these is set."""

    count: _Count | None = None
    """Remove so many rows: those with the largest errors under the best max-norm fit."""
    tolerance: Annotated[float, Meta(ge=0)] | None = None
    """Remove the rows whose error under that fit is within this of the largest."""
    random: _Count | None = None
    """Remove so many rows at random."""


class Split(Record, frozen=True):
    """The keys of a scenario that decide its rows. Their schema is made from these fields."""

    swap: bool = False
    """Train on the test part, and test on the training part."""
    pool: bool = False
    """Join both parts, and test on what is not chosen for training."""
    folds: Annotated[int, Meta(ge=2)] | None = None
    first_per_class: _Counts | None = None
    """So many training rows of each class, in file order."""
    random_per_class: _Counts | None = None
    random: Annotated[int, Meta(ge=2)] | None = None
    """So many training rows at random, whatever their classes."""
    repeats: Annotated[int, Meta(ge=1, le=10_000)] = 1
    label_noise: Annotated[float, Meta(ge=0, le=0.5)] = 0.0
    """The share of the training rows that get a wrong label."""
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
        """Which of the keys that select training rows are set. A valid config has at most one."""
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
    groups: Ints | None = None
    """The group of each pooled row. A sample takes whole groups, as their rest cannot be tested."""

    def positions(self, size: int, count: int) -> Ints:
        """Choose `count` of `range(size)`. If `nested`, a larger count extends a smaller one."""
        if self.nested:
            return self.rng.permutation(size)[:count]
        return self.rng.choice(size, count, replace=False)

    def picker(self) -> Callable[[Ints, int], Ints]:
        """A function that takes so many of the given rows, for one sample."""
        if (groups := self.groups) is None:
            return lambda rows, count: rows[self.positions(len(rows), count)]
        # A sort key: its whole part shuffles the groups, and its fraction the rows within each.
        turns = self.rng.permutation(groups.max() + 1)[groups] + self.rng.random(len(groups))
        return lambda rows, count: rows[np.argsort(turns[rows])[:count]]


def _per_class(labels: Labels, counts: list[int], pick: Callable[[Ints, int], Ints]) -> Ints:
    """The positions of `counts[k]` rows of the k-th class, as `pick` chooses them."""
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
    return _per_class(labels, counts, sampler.picker())


def _random(labels: Labels, size: int, sampler: _Sampler) -> Ints:
    """Choose `size` rows regardless of class, and again if they are all of one class."""
    if size > len(labels):
        raise InputError(f"asks for {size} rows of {len(labels)}. Ask for at most {len(labels)}.")
    for _ in range(MAX_REDRAWS):
        rows = sampler.picker()(np.arange(len(labels)), size)
        if not sampler.classifier or (labels[rows] != labels[rows[0]]).any():
            return rows
    raise InputError(f"{size} rows nearly always hold one class. Use random_per_class.")


# Each takes the candidates' labels, its config value and a sampler, and returns positions.
SELECTIONS: dict[str, Callable[[Labels, Any, _Sampler], Ints]] = {
    "first_per_class": _first_per_class,
    "random_per_class": _random_per_class,
    "random": _random,
}


def pooled_rows(data: Dataset) -> Ints:
    """All rows but the copies. Copies that disagree in label or weight stay, as one group."""
    originals, rows = data.originals, np.arange(len(data.y))
    disagree = data.y != data.y[originals]
    if data.weights is not None:
        disagree |= ~np.isclose(data.weights, data.weights[originals], 0, 0, equal_nan=True)
    return np.flatnonzero((originals == rows) | np.isin(originals, originals[disagree]))


def _sides(data: Dataset, split: Split) -> tuple[Ints, Ints]:
    """The rows that may train, and the data set's test rows for them."""
    first, second = np.split(np.arange(len(data.y)), [data.n_train])
    if split.pool:
        return pooled_rows(data), second[:0]
    return (second, first) if split.swap else (first, second)


def groups_among(data: Dataset, rows: Ints) -> Ints | None:
    """The groups of these rows, numbered from 0; None if each is a group of its own."""
    return None if data.groups is None else joined(data.groups[rows])


def refuse_disorder(split: Split) -> None:
    """Refuse the keys that would train on the future, for rows that are in time order."""
    if split.swap:
        raise InputError("swap: would train on the later of `ordered` rows. Remove it.")
    if split.pool and not split.folds:
        raise InputError("pool: would mix the past and future of `ordered` rows. Add `folds`.")
    if split.repeats > 1 and not replace(split, folds=None).is_random:
        raise InputError("repeats: the folds of `ordered` rows are always the same. Remove it.")


def make_draws(
    dataset: Dataset, name: str, split: Split | Mapping[str, Any], *, n_draws: int | None = None
) -> list[Draw]:
    """Divide a data set's rows as a scenario does.

    Parameters
    ----------
    dataset : Dataset
    name : str
        The scenario's name. With the split's `seed` and a draw's number, it seeds that draw.
    split : dict or Split
        The keys of a scenario that decide its rows, such as `folds`, `random` and `repeats`.
    n_draws : int, optional
        The draws of the whole scenario, if it has other splits too, for the limit on its size.

    Returns
    -------
    list of Draw
        One for each repeat and fold.

    Examples
    --------
    >>> from nonsmooth.data.loading import load_dataset
    >>> data = load_dataset("guns", {"sktime": "GunPoint"}, {})
    >>> [(len(draw.train), len(draw.test)) for draw in make_draws(data, "two", {"folds": 2})]
    [(25, 25), (25, 25)]
    """
    split = split if isinstance(split, Split) else Split.of(split)
    n_draws, draws = n_draws or split.n_draws, []
    for draw in _draws(dataset, name, split):
        if (size := n_draws * (len(draw.train) + len(draw.test))) > MAX_ROWS_OF_DRAWS:
            raise InputError(
                f"{'repeats' if split.repeats > 1 or not split.folds else 'folds'}: {n_draws:,} "
                f"draws hold {size:,} rows in all, past the limit of {MAX_ROWS_OF_DRAWS:,}. "
                "Ask for fewer."
            )
        draws.append(draw)
    return draws


def _draws(data: Dataset, name: str, split: Split) -> Iterator[Draw]:
    """Yield each draw in turn, by the steps that the module's docstring lists."""
    if data.ordered:
        refuse_disorder(split)
    classifier = data.task == "classification"
    classes, codes = np.unique(data.y, return_inverse=True)
    rows, test = _sides(data, split)
    parts: Iterable[tuple[Ints, Ints]] = [(rows, test)] * split.repeats
    if split.folds:
        strata = codes[rows] if classifier else np.zeros_like(rows)
        parts = (
            part
            for repeat in range(split.repeats)
            for part in folds_of(data, rows, strata, split.folds, [split.seed, repeat])
        )
    tests_the_rest = split.pool and not split.folds
    groups = groups_among(data, rows) if tests_the_rest else None
    for number, (candidates, test) in enumerate(parts):
        rng = np.random.default_rng([split.seed, zlib.crc32(name.encode()), number])
        sampler = _Sampler(rng, split.nested, classifier)
        train = _select(candidates, data.y, split, _Sampler(rng, split.nested, classifier, groups))
        if tests_the_rest:
            test = unrelated(np.setdiff1d(rows, train, assume_unique=True), train, data.groups)
            if not len(test):
                message = "pool: leaves no test rows. Select fewer training rows."
                if groups is not None:
                    message += f" Note that {too_few_groups(data.subject_columns)}"
                raise InputError(message)
        # Each training row's class, as its position in `classes`.
        positions = _mislabel(codes[train], split.label_noise, sampler)
        if split.prune:
            kept = _prune(data, train, classes[positions], split.prune, sampler)
            train, positions = train[kept], positions[kept]
        if split.folds and classifier and not np.ptp(positions):
            cause = "a class has one row" if data.groups is None else "a class has too few subjects"
            raise InputError(
                "folds: the earliest rows are all of one class. Use fewer folds."
                if data.ordered
                else f"folds: {cause}, so a fold would train on a single class. Add rows."
            )
        yield Draw(train, test, positions if classifier else positions[:0])


def folds_of(
    data: Dataset, rows: Ints, strata: Ints, folds: int, seed: list[int]
) -> Iterator[tuple[Ints, Ints]]:
    """Yield the training and test rows of each fold of one round of cross-validation.

    `strata` has each row's class, which the folds keep in proportion. No scenario's name enters the
    `seed`, so scenarios can share their folds.
    """
    # In time order, the first stretch of rows only trains, so k folds need k + 1 rows.
    most_folds = len(rows) - 1 if data.ordered else len(rows)
    if folds > most_folds:
        raise InputError(f"folds: asks for {folds} folds of {len(rows)} rows. Use fewer.")
    if data.ordered:
        from sklearn.model_selection import TimeSeriesSplit

        for past, future in TimeSeriesSplit(folds).split(rows):
            if not len(test := unrelated(rows[future], rows[past], data.groups)):
                cause = too_few_groups(data.subject_columns)
                raise InputError(f"folds: a fold has no test rows: {cause}")
            yield rows[past], test
        return
    rng = np.random.default_rng(seed)
    if (groups := groups_among(data, rows)) is None:
        # Shuffled within their strata and dealt round, so that the folds differ by at most one
        # row in all and in each stratum.
        dealt = np.argsort(np.lexsort((rng.permutation(len(rows)), strata))) % folds
    elif folds > groups.max() + 1:
        raise InputError(
            f"folds: asks for {folds} folds of {groups.max() + 1} groups. Use fewer: "
            f"{too_few_groups(data.subject_columns)}"
        )
    else:
        dealt = group_folds(groups, strata, folds, rng)
    for fold in range(folds):
        yield rows[dealt != fold], rows[dealt == fold]


def split_notes(data: Dataset, split: Split) -> list[str]:
    """How the data's order, subjects and copies shaped this split."""
    notes = []
    if data.ordered:
        notes.append(
            "The rows are in time order, and each fit is tested on later ones. Their errors depend "
            "on each other, so there is no interval or test."
        )
    if not split.moves_test_rows:
        return notes
    rows = _sides(data, split)[0]
    if split.pool and (copies := len(data.y) - len(rows)):
        notes.append(f"{copies} rows are copies of others, and count once.")
    if (groups := groups_among(data, rows)) is not None:
        notes.append(
            f"The {len(rows)} rows form {groups.max() + 1} groups that share a subject or are "
            "copies. No group is both trained and tested."
        )
    return notes


def _select(candidates: Ints, labels: Labels, split: Split, sampler: _Sampler) -> Ints:
    """The `candidates` that the split's selection keeps for training; all if it has none."""
    for key in split.selections:
        try:
            chosen = SELECTIONS[key](labels[candidates], getattr(split, key), sampler)
        except InputError as error:
            raise InputError(f"{key}: {error}") from error
        return np.sort(candidates[chosen])
    return candidates


def _prune(data: Dataset, train: Ints, labels: Labels, rule: Prune, sampler: _Sampler) -> Ints:
    """The positions in `train` of the rows that stay."""
    if rule.random is None:
        from nonsmooth.experiment.pruning import kept_rows

        # A row of weight 0 is left out of the fit that ranks the others, and is not removed.
        every = np.arange(len(train))
        ranked = every[counted_rows(data.weights_of(train))]
        X = data.coded(train[ranked], data.coder_of(train[ranked]))
        kept = kept_rows(X, labels[ranked], **rule.plain(), classifier=sampler.classifier)
        return np.setdiff1d(every, np.delete(ranked, kept))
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
        # A shift of 1 to k − 1 places, among k classes in a circle, always gives another class.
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
