"""Class labels to targets, and outputs back to labels."""

from dataclasses import dataclass

import numpy as np

from nonsmooth.arrays import Floats, Labels
from nonsmooth.errors import InputError

NOISE = 1e-6
"""Outputs that differ by less than this share of the targets' gap tell no classes apart."""


@dataclass(frozen=True, eq=False)
class ClassCoding:
    """One output for two classes, else one for each class against the rest."""

    classes: Labels
    """In sorted order."""
    shares: Floats
    """Of the training rows."""
    low: float
    high: float

    @classmethod
    def of(cls, labels: Labels, low: float, high: float) -> "ClassCoding":
        classes, counts = np.unique(labels, return_counts=True)
        if len(classes) < 2:
            raise InputError(
                f"The training rows hold only one class ({classes[0]}). "
                "A classifier needs rows of at least two."
            )
        return cls(classes, counts / len(labels), low, high)

    @property
    def _coded(self) -> slice:
        return slice(1, None) if len(self.classes) == 2 else slice(None)

    @property
    def gap(self) -> float:
        return self.high - self.low

    def targets(self, labels: Labels) -> Floats:
        """Rows × outputs."""
        unseen = labels[~np.isin(labels, self.classes)]
        if len(unseen):
            raise InputError(
                f"Label {unseen[0]} is not one of the model's classes {self.classes.tolist()}."
            )
        return np.where(labels[:, None] == self.classes[self._coded], self.high, self.low)

    def margins(self, outputs: Floats, collapsed: tuple[bool, ...]) -> Floats:
        """Rows × outputs; positive from half-way between the targets upward.

        A collapsed output holds only rounding noise. It gets a constant next to zero that grows
        with its class's share, so rows that no other output claims go to the most frequent class.
        """
        threshold = np.nextafter((self.low + self.high) / 2, -np.inf)
        by_share = (self.shares[self._coded] - 0.5) * NOISE * self.gap
        return np.where(collapsed, by_share, outputs - threshold)

    def labels(self, margins: Floats) -> Labels:
        chosen = margins.argmax(axis=1) if margins.shape[1] > 1 else margins[:, 0] > 0
        return self.classes[chosen.astype(np.intp)]
