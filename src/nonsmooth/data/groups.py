"""Which rows belong together, and so must lie on one side of every split.

Rows that share a *subject* (say, one patient), or that are copies of each other, are alike for a
reason that new rows will not share. A model that trains on one and is tested on another is scored
on its memory. Such rows form a *group*. A *stratum* is a class, as a number from 0; a regression
has only one.
"""

import math
import warnings
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from nonsmooth.arrays import Floats, Ints

BY_CHANCE = 0.25
"""The false discovery rate: the expected share of supposed copies that are equal by chance."""
_FEW_LEVELS = 20
"""A column with at most this many values is a *factor*: a category, or a quantity that an
experimenter set to a few levels, such as a dose. Any other column holds *readings*."""
_DIGITS = 5
"""Significant digits past which two readings hardly ever agree by chance."""
_NEGLIGIBLE = 1e-6
"""An expected number of chance pairs below which more columns need not be looked at."""


def first_equal_rows(values: Floats) -> Ints:
    """For each row, the index of the first row that equals it. NaN counts as equal to NaN."""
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

    Rows of a few discrete columns are often equal by chance, and are then no copies. If the columns
    were independent, a row would occur with the probability `p = Π_j f_j`, for the probability
    `f_j` of its value in column `j`. Among `n` rows, chance would then make at most `n² p / 2`
    pairs of equal rows that are as rare or rarer.

    Repeated rows count as copies from the rarest upward, as far as that number stays below the
    share `BY_CHANCE` of the repeats found. This is the procedure by which Benjamini and Hochberg
    (1995) control the false discovery rate.
    """
    first, n_rows = first_equal_rows(values), len(values)
    counts = np.bincount(first)
    # The first row of each set of equal rows, and the size of that set.
    repeated = np.flatnonzero(counts > 1)
    repeats = counts[repeated]
    by_chance, has_readings = np.full(len(repeated), n_rows**2 / 2), False
    for column in values.T:
        if by_chance.max(initial=0.0) < _NEGLIGIBLE:
            break
        ordered, own = np.sort(column), column[repeated]
        equals = ordered.searchsorted(own, "right") - ordered.searchsorted(own)
        if len(np.unique(ordered)) <= _FEW_LEVELS:
            by_chance *= equals / n_rows
        else:
            by_chance *= _chance_of_readings(own, equals - repeats, n_rows - repeats)
            has_readings = True
    order = np.argsort(by_chance)
    # With readings, each further row of a set is a discovery of its own. But factors often
    # determine each other, as a site does its soil. Then p is too small, and a large set of equal
    # rows is no surprise, so in a table of factors alone each set counts only once.
    discoveries = np.cumsum(repeats[order] - 1 if has_readings else np.ones(len(order)))
    surprising = by_chance[order][by_chance[order] <= BY_CHANCE * discoveries]
    copied = repeated[by_chance <= surprising.max(initial=-1.0)]
    return np.where(np.isin(first, copied), first, np.arange(n_rows))


def _chance_of_readings(readings: Floats, n_equal: Ints, n_others: Ints) -> Floats:
    """Estimate how likely a row is to have each of `readings`, those of the repeated rows.

    Each estimate rests on the `n_others` rows outside that set of equal rows, since many copies
    would make their own reading look common. `n_equal` of them have the same reading.

    One row is added to both counts, so that no probability is 0. A reading with more than `_DIGITS`
    digits is far less likely than that to recur, and gets `10^−_DIGITS` added instead.
    """
    precise = [not math.isnan(x) and float(f"{x:.{_DIGITS}g}") != x for x in readings.tolist()]
    return np.asarray(
        np.where(precise, n_equal / n_others + 0.1**_DIGITS, (n_equal + 1) / (n_others + 1))
    )


def too_few_groups(columns: Iterable[str]) -> str:
    """Say why there are too few groups to split, as the end of an error message.

    `columns` describe the columns that name the subjects.
    """
    if not (named := " or ".join(columns)):
        return "copies of a row stay on one side."
    return (
        f"rows that share their {named} stay on one side. If a column names no subjects, list it "
        "in `ignore`, or set `group` to the one that does."
    )


def joined(*partitions: Ints | None) -> Ints | None:
    """Merge partitions of the rows into groups, and return each row's group, numbered from 0.

    A partition gives each row a number. Rows that share one in any partition belong together. None,
    as an argument or as the result, means that every row stands alone.
    """
    numbered = [np.unique(each, return_inverse=True)[1] for each in partitions if each is not None]
    numbered = [each for each in numbered if each.max() + 1 < len(each)]
    if len(numbered) < 2:
        return next(iter(numbered), None)
    from scipy import sparse

    # The connected components of the graph that links each row to its part in each partition. The
    # entries `rows + 1` only need to be nonzero.
    rows = np.arange(len(numbered[0]))
    parts = sparse.hstack([sparse.csr_array((rows + 1, (rows, each))) for each in numbered])
    graph = sparse.block_array([[None, parts], [parts.T, None]])
    components: Ints = sparse.csgraph.connected_components(graph, directed=False)[1]
    return np.unique(components[: len(rows)], return_inverse=True)[1]


def strata_of_groups(groups: Ints, strata: Ints) -> Ints:
    """Give each group a stratum: the rarest class among its rows, so that this is spread out."""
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
    """Mark the test rows: `share` of each stratum's rows or groups, but never none or all.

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
    """The rows of `test` whose group has no row in `train`."""
    return test if groups is None else test[~np.isin(groups[test], groups[train])]
