"""Which rows belong together, and so must lie on one side of every split.

Rows that share a subject, or that are copies of each other, are alike for a reason that new rows
will not share. A model that trains on one and is tested on another is scored on its memory.
"""

import warnings
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from nonsmooth.arrays import Floats, Ints

BY_CHANCE = 0.25
"""The largest share of the rows called copies that may be expected to be equal by chance."""
_FEW_LEVELS = 20
"""A column with no more values is a factor of a design, however many digits they have."""
_DIGITS = 5
"""Significant digits past which two readings hardly ever agree by chance."""
_NEGLIGIBLE = 1e-6
"""An expected number of chance pairs below which more columns need not be looked at."""


def first_equal_rows(values: Floats) -> Ints:
    """For each row, the first that equals it. Gaps equal each other."""
    # Equal rows have equal sums of their bits, less the sign, so few need comparing in full.
    sums = values.astype(float, copy=False).view(np.int64).sum(axis=1) & np.iinfo(np.int64).max
    _, which, counts = np.unique(sums, return_inverse=True, return_counts=True)
    suspects = np.flatnonzero(counts[which] > 1)
    first, seen = np.arange(len(values)), dict[bytes, int]()
    # Adding zero turns -0.0 into 0.0.
    rows = zip(suspects.tolist(), values[suspects] + 0.0, strict=True)
    first[suspects] = [seen.setdefault(row.tobytes(), position) for position, row in rows]
    return first


def originals(values: Floats) -> Ints:
    """For each row, the first row of which it is a copy, or else itself.

    Rows of a few discrete columns are often equal by chance, and are then no copies. If the
    columns were independent, a row would be drawn with the probability `p = Π_j f_j`, for the
    probability `f_j` of its value in column `j`. Among `n` rows, at most `n² p / 2` pairs of rows
    that are as rare or rarer would then be equal. Repeated rows count as copies from the rarest
    upward, as far as that number stays a small share of the repeats found. This is the rule by
    which Benjamini and Hochberg (1995) limit false discoveries.
    """
    first, n_rows = first_equal_rows(values), len(values)
    repeated = np.flatnonzero((counts := np.bincount(first)) > 1)
    repeats, measured = counts[repeated], False
    by_chance = np.full(len(repeated), n_rows**2 / 2)
    for column in values.T:
        if by_chance.max(initial=0.0) < _NEGLIGIBLE:
            break
        ordered, own = np.sort(column), column[repeated]
        equals = ordered.searchsorted(own, "right") - ordered.searchsorted(own)
        if len(np.unique(ordered)) <= _FEW_LEVELS:
            by_chance *= equals / n_rows
        else:
            by_chance *= _chance_of_readings(own, equals - repeats, n_rows - repeats)
            measured = True
    order = np.argsort(by_chance)
    # Factors of a design often decide each other, so their many repeats count as one finding.
    found = np.cumsum(repeats[order] - 1 if measured else np.ones(len(order)))
    surprising = by_chance[order][by_chance[order] <= BY_CHANCE * found]
    copied = repeated[by_chance <= surprising.max(initial=-1.0)]
    return np.where(np.isin(first, copied), first, np.arange(n_rows))


def _chance_of_readings(values: Floats, equals: Ints, others: Ints) -> Floats:
    """The probability of each value, which `equals` of the `others` rows have too.

    Those are the rows that differ from its own, or many copies would make a value look common. A
    value that none of them has counts as one row's, or as rarer still if it has many digits.
    """
    precise = [x == x and float(f"{x:.{_DIGITS}g}") != x for x in values.tolist()]
    return np.asarray(
        np.where(precise, equals / others + 0.1**_DIGITS, (equals + 1) / (others + 1))
    )


def too_few_groups(columns: Iterable[str]) -> str:
    """The end of a message. `columns` describe those that name the subjects."""
    if not (named := " or ".join(columns)):
        return "copies of a row stay on one side."
    return (
        f"rows that share their {named} stay on one side. If a column names no subjects, list it "
        "in `ignore`, or set `group` to the one that does."
    )


def joined(*partitions: Ints | None) -> Ints | None:
    """Each row's group, if rows that share a number in any of the partitions belong together.

    The groups are numbered from 0 without gaps. None stands for a group for each row.
    """
    numbered = [np.unique(each, return_inverse=True)[1] for each in partitions if each is not None]
    numbered = [each for each in numbered if each.max() + 1 < len(each)]
    if len(numbered) < 2:
        return next(iter(numbered), None)
    from scipy import sparse

    # The connected components of the graph that links each row to its part in each partition.
    rows = np.arange(len(numbered[0]))
    parts = sparse.hstack([sparse.csr_array((rows + 1, (rows, each))) for each in numbered])
    graph = sparse.block_array([[None, parts], [parts.T, None]])
    components: Ints = sparse.csgraph.connected_components(graph, directed=False)[1]
    return np.unique(components[: len(rows)], return_inverse=True)[1]


def strata_of_groups(groups: Ints, strata: Ints) -> Ints:
    """Each group goes with the rarest class among its rows, so that a rare class is spread out."""
    by_rarity = np.argsort(np.bincount(strata), kind="stable")
    ranks = np.full(groups.max() + 1, len(by_rarity))
    np.minimum.at(ranks, groups, np.argsort(by_rarity)[strata])
    return by_rarity[ranks]


def group_folds(groups: Ints, strata: Ints, folds: int, rng: np.random.Generator) -> Ints:
    """Each row's fold, with whole groups dealt at random and by class.

    `StratifiedGroupKFold` is not used: it places groups greedily, so that groups of unequal sizes
    get the same folds whatever the seed, and it takes seconds for 10,000 of them.
    """
    from sklearn.model_selection import KFold, StratifiedKFold

    classes = strata_of_groups(groups, strata)
    splitter = StratifiedKFold if np.bincount(classes).max() >= folds else KFold
    dealer = splitter(folds, shuffle=True, random_state=int(rng.integers(2**32)))
    dealt = np.empty(len(classes), dtype=np.intp)
    with warnings.catch_warnings():
        # A class with fewer groups than folds is allowed for in the scores.
        warnings.filterwarnings("ignore", "The least populated class")
        for fold, (_, tested) in enumerate(dealer.split(classes, classes)):
            dealt[tested] = fold
    return dealt[groups]


def held_out(
    strata: Ints, groups: Ints | None, share: float, seed: int, *, ordered: bool
) -> NDArray[np.bool_]:
    """Mark `share` of each stratum's rows, or of its groups, leaving at least one on either side.

    In time order, the last rows are marked instead, whatever their groups.
    """

    def count(size: int) -> int:
        return min(max(round(share * size), 1), size - 1)

    if ordered:
        return np.arange(len(strata)) >= len(strata) - count(len(strata))
    rng = np.random.default_rng(seed)
    units = strata if groups is None else strata_of_groups(groups, strata)
    marked = np.zeros(len(units), dtype=bool)
    for stratum in np.unique(units):
        members = np.flatnonzero(units == stratum)
        marked[rng.permutation(members)[: count(len(members))]] = True
    return marked if groups is None else marked[groups]


def unrelated(test: Ints, train: Ints, groups: Ints | None) -> Ints:
    """Those of the rows `test` whose group has no row in `train`."""
    return test if groups is None else test[~np.isin(groups[test], groups[train])]
