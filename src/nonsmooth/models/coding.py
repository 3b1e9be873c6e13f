"""Class labels to targets, and outputs back to labels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from nonsmooth.arrays import Floats, Ints, Labels
from nonsmooth.errors import InputError

NOISE = 1e-6
"""Outputs that differ by less than this share of the targets' gap tell no classes apart."""

Rows = Ints | slice
ALL_ROWS = slice(None)


def on_rows(X: Floats, rows: Rows) -> Floats:
    """Slicing a sparse matrix copies it, even if all rows are taken."""
    return X if rows is ALL_ROWS else X[rows]


@dataclass(frozen=True, eq=False)
class ClassCoding:
    """One output for two classes, which is high for the second.

    More classes get an output for each pair (0, 1), (0, 2), …, (1, 2), …, fitted to that pair's
    rows alone and high for its second class; or else one for each class against the rest.
    """

    classes: Labels
    """In sorted order."""
    shares: Floats
    """Of the training rows."""
    low: float
    high: float
    in_pairs: bool = False
    """Never for two classes."""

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
        return slice(1, None) if len(self.classes) == 2 else slice(None)

    @property
    def gap(self) -> float:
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
        """Rows × outputs, not in pairs; positive from half-way between the targets upward.

        A collapsed output holds only rounding noise. It gets a constant next to zero that grows
        with its class's share, so rows that no other output claims go to the most frequent class.
        """
        by_share = (self.shares[self._coded] - 0.5) * NOISE * self.gap
        return np.where(collapsed, by_share, outputs - self._threshold)

    def votes(self, outputs: Callable[[slice], Floats], collapsed: tuple[bool, ...]) -> Floats:
        """Rows × classes: the pairs that each class wins, and a fraction that breaks ties.

        `outputs` gives those of a range of pairs, so that all pairs are never held at once.
        A collapsed pair is a draw. The fraction is `m / (3 (|m| + 1))` for the class's summed
        margin `m`, as in scikit-learn's `OneVsOneClassifier`, and cannot outweigh a pair.
        """
        count, drawn = len(self.classes), np.array(collapsed)
        wins = summed = np.zeros(0)
        stop = 0
        for first in range(count - 1):
            pairs = slice(stop, stop := stop + count - 1 - first)
            margins = (outputs(pairs) - self._threshold) / self.gap
            if not first:
                wins, summed = np.zeros((2, len(margins), count))
            won = np.where(drawn[pairs], 0.5, margins > 0)
            by_share = (self.shares[first + 1 :] - self.shares[first]) * NOISE
            margins = np.where(drawn[pairs], by_share, margins)
            wins[:, first] += (1 - won).sum(axis=1)
            wins[:, first + 1 :] += won
            summed[:, first] -= margins.sum(axis=1)
            summed[:, first + 1 :] += margins
        return np.asarray(wins + summed / (3 * (np.abs(summed) + 1)))

    @property
    def _threshold(self) -> float:
        return float(np.nextafter((self.low + self.high) / 2, -np.inf))

    def labels(self, margins: Floats) -> Labels:
        chosen = margins.argmax(axis=1) if margins.shape[1] > 1 else margins[:, 0] > 0
        return self.classes[chosen.astype(np.intp)]
