"""Class labels to targets, and outputs back to labels.

A classifier is a regression on two target values. `ClassCoding` says which rows and targets each
output is fitted to. With an output for each pair of classes, `PairVote` counts the pairs that each
class wins, and `PairScreen` finds most of their outcomes more quickly.

An output has *collapsed* if its fit is no better than a constant, as when the model cannot separate
its classes. What is left of it is rounding noise, which must not decide a prediction. `collapsed`
holds a flag for each output.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from nonsmooth.arrays import Floats, Ints, Labels
from nonsmooth.core.network import Layer
from nonsmooth.errors import InputError

NOISE = 1e-6
"""Outputs that differ by less than this share of the targets' gap tell no classes apart."""

Outcomes = NDArray[np.bool_]
"""Pairs × rows: true where one side of the pair, its first or its second class, wins the row."""
Rows = Ints | slice
"""The training rows of one output: their positions, or `ALL_ROWS`."""
ALL_ROWS = slice(None)


def on_rows(X: Floats, rows: Rows) -> Floats:
    """`X[rows]`, but `X` itself for all rows, since even a full slice copies a sparse matrix."""
    return X if rows is ALL_ROWS else X[rows]


@dataclass(frozen=True, eq=False)
class ClassCoding:
    """Which rows, and which targets, each output of a classifier is fitted to.

    Two classes get one output, which is high for the second.

    More classes get an output for each pair (0, 1), (0, 2), …, (1, 2), …, fitted to that pair's
    rows alone and high for its second class; or else one for each class against the rest.
    """

    classes: Labels
    """In sorted order."""
    shares: Floats
    """The share of the training rows that each class has."""
    low: float
    """The target of the first class of a pair, or of "the rest"."""
    high: float
    """The target of the second class of a pair, or of the one class against the rest."""
    in_pairs: bool = False
    """Whether there is an output for each pair of classes. It is false if there are only two."""

    @classmethod
    def of(cls, labels: Labels, low: float, high: float, *, in_pairs: bool) -> "ClassCoding":
        classes, counts = np.unique(labels, return_counts=True)
        if len(classes) < 2:
            raise InputError(
                f"The training rows hold only one class ({classes[0]}). "
                "A classifier needs rows of at least two."
            )
        return cls(classes, counts / len(labels), low, high, in_pairs and len(classes) > 2)

    @property
    def _coded(self) -> slice:
        """The classes that have an output of their own, when not in pairs."""
        return slice(1, None) if len(self.classes) == 2 else slice(None)

    @property
    def gap(self) -> float:
        """The distance between the two targets, which is the unit of an output."""
        return self.high - self.low

    @property
    def n_outputs(self) -> int:
        count = len(self.classes)
        return count * (count - 1) // 2 if self.in_pairs or count == 2 else count

    def titles(self) -> Iterator[str]:
        """What each output tells apart."""
        names = self.classes.tolist()
        if self.in_pairs or len(names) == 2:
            return (f"{first!r} against {second!r}" for first, second in combinations(names, 2))
        return (f"{name!r} against the rest" for name in names)

    def targets(self, labels: Labels) -> Iterator[tuple[Rows, Floats]]:
        """For each output, the rows that it is fitted to and their targets."""
        unseen = labels[~np.isin(labels, self.classes)]
        if len(unseen):
            raise InputError(
                f"Label {unseen[0]} is not one of the model's classes {self.classes.tolist()}."
            )
        if not self.in_pairs:
            for label in self.classes[self._coded]:
                yield ALL_ROWS, np.where(labels == label, self.high, self.low)
            return
        codes = np.searchsorted(self.classes, labels)
        members = [np.flatnonzero(codes == code) for code in range(len(self.classes))]
        for first, second in combinations(range(len(members)), 2):
            rows = np.sort(np.concatenate([members[first], members[second]]))
            yield rows, np.where(codes[rows] == second, self.high, self.low)

    def margins(self, outputs: Floats, collapsed: tuple[bool, ...]) -> Floats:
        """Turn outputs into margins, rows × outputs, which are positive from `midpoint` upward.

        The coding must not be `in_pairs`: for pairs, `PairVote.scores` does this job.

        A collapsed output holds only rounding noise. It gets a constant next to zero that grows
        with its class's share, so rows that no other output claims go to the most frequent class.
        """
        by_share = (self.shares[self._coded] - 0.5) * NOISE * self.gap
        return np.where(collapsed, by_share, outputs - self._threshold)

    @property
    def midpoint(self) -> float:
        """Outputs from here upward speak for the second class."""
        return (self.low + self.high) / 2

    @property
    def _threshold(self) -> float:
        """Just below `midpoint`, so that an output exactly there has a positive margin."""
        return float(np.nextafter(self.midpoint, -np.inf))

    def labels(self, margins: Floats) -> Labels:
        """Each row's class: that of its largest margin, or of two the second if it is positive."""
        if margins.shape[1] == 1:
            is_second = margins[:, 0] > 0
            return self.classes[is_second.astype(np.intp)]
        chosen: Ints = margins.argmax(axis=1)
        return self.classes[chosen]


class PairVote:
    """The vote among pairs of classes, for arrays of pairs × rows.

    A class scores a point for each pair that it wins. A collapsed pair is *drawn*, like a game:
    each of its two classes gets half a point. To break ties, a class also gets `m / (3 (|m| + 1))`
    for its summed margin `m`, as in scikit-learn's `OneVsOneClassifier`. That is less than a third
    in size, and so cannot outweigh a pair.
    """

    def __init__(self, coding: ClassCoding, collapsed: tuple[bool, ...]) -> None:
        from scipy.sparse import csr_array

        self.coding, count, drawn = coding, len(coding.classes), np.array(collapsed)
        first, second = np.triu_indices(count, 1)
        # Sums are quickest on narrow integers. A class has under 2 · count half points, and the
        # minus sign asks for a signed type.
        self._integers = np.min_scalar_type(-2 * count)
        # Classes × pairs, with a 1 where the class is the first, or the second, of a pair that is
        # not drawn. Their products with the pairs' outcomes sum these by class.
        decided = (~drawn).astype(self._integers)
        self._as_first, self._as_second = (
            csr_array((decided, (side, np.arange(len(side)))), shape=(count, len(side)))
            for side in (first, second)
        )
        draws = np.bincount(np.append(first[drawn], second[drawn]), minlength=count)
        self._draws = draws.astype(self._integers)[:, None]
        # A drawn pair leans, by next to nothing, toward its more frequent class.
        leaning = drawn * (coding.shares[second] - coding.shares[first]) * NOISE
        by_class = np.bincount(second, leaning, count) - np.bincount(first, leaning, count)
        self._leaning = by_class[:, None]

    def scores(self, outputs: Floats) -> Floats:
        """Each class's points with its tie-break, as rows × classes. The highest wins."""
        above = outputs - self.coding.midpoint
        summed = (self._as_second @ above - self._as_first @ above) / self.coding.gap
        summed += self._leaning
        second_wins = above >= 0
        points = self._count(~second_wins, second_wins) + self._draws / 2
        return np.asarray(points + summed / (3 * (np.abs(summed) + 1))).T

    def clear_winners(self, first_wins: Outcomes, second_wins: Outcomes) -> Ints:
        """For each row the class that leads by a whole pair, or −1 if none is sure to.

        Where neither class of a pair is marked as its winner, either may be. A lead of a whole pair
        is one that the tie-break of `scores` cannot undo.
        """
        count = len(self.coding.classes)
        # In half points: what each class has at least, from its sure wins, and at most, if it wins
        # all of its count − 1 pairs but the sure losses (counted with the two sides exchanged).
        least = 2 * self._count(first_wins, second_wins) + self._draws
        most = 2 * (count - 1 - self._count(second_wins, first_wins)) - self._draws
        # A class within one half point of the leader could still win by the tie-break.
        contending = most >= least.max(axis=0) - 1
        alone = contending.sum(axis=0, dtype=self._integers) == 1
        classes = np.arange(count, dtype=self._integers)[:, None]
        # Where one class alone contends, this product is 0 but for that class's index.
        return np.where(alone, (contending * classes).max(axis=0), -1)

    def _count(self, for_first: Outcomes, for_second: Outcomes) -> Ints:
        """For each class and row, count the class's pairs that are marked for its side."""
        first, second = for_first.view(np.int8), for_second.view(np.int8)
        return np.asarray(self._as_first @ first + self._as_second @ second)


class PairScreen:
    """The outcomes of linear pairs in single precision, which takes half the time of double.

    A pair's second class wins where `z = w·x + b − σ⁻¹(midpoint)` is positive, for a rising `σ`.
    With `d` features and the unit roundoff `u`, the computed `z` is off by at most about
    `(d + 3) u (|w|·|x| + |b − σ⁻¹(midpoint)|)` (Higham, Accuracy and Stability of Numerical
    Algorithms, section 3.1). An outcome is sure if `z` is further than that from 0.

    `Model.predict` hands the sure outcomes to `PairVote.clear_winners`, and computes any row that
    they leave undecided again in double precision. So no prediction changes.
    """

    def __init__(self, layer: Layer, midpoint: float, collapsed: tuple[bool, ...]) -> None:
        single = np.finfo(np.float32)
        cut = layer.activation.inverse(np.array([midpoint])).item()
        weights, biases = layer.weights, layer.biases - cut
        # With every pair scaled alike, one bound on the error serves them all. `orientation` is −1
        # for a falling activation and else 1, so that a positive z always favours the second class.
        largest = np.max([weights.max(axis=1), -weights.min(axis=1), np.abs(biases)], axis=0)
        scale = layer.activation.orientation * np.maximum(largest, single.tiny)
        table = self._table = np.empty((len(biases), weights.shape[1] + 1), dtype=np.float32)
        np.divide(weights, scale[:, None], out=table[:, :-1], casting="same_kind")
        table[:, -1] = biases / scale
        table[list(collapsed)] = 0  # They do not vote, and must not widen the bound.
        # Each column's largest |weight| in any pair. `tiny` covers weights and inputs that
        # underflow.
        self._sizes = np.maximum(table.max(axis=0), -table.min(axis=0)) + single.tiny
        self._sizes[-1] += single.tiny * len(self._sizes)
        self._rounding = (len(self._sizes) + 3) * single.eps / 2

    def outcomes(self, X: Floats) -> tuple[Outcomes, Outcomes]:
        """Mark, as pairs × rows, where the first class surely wins, and where the second does."""
        inputs = np.ones((len(X), X.shape[1] + 1), dtype=np.float32)
        # A row that overflows, or is not finite, fails both comparisons.
        with np.errstate(all="ignore"):
            inputs[:, :-1] = X
            z = self._table @ inputs.T
            error = np.abs(inputs, out=inputs) @ self._sizes * self._rounding
            return z < -error, z > error
