"""Telling the numbers of classes from measurements, for files and estimators alike."""

import numpy as np

from nonsmooth.arrays import Labels

_FEW_FRACTIONS, _FEW_WHOLE_NUMBERS = 10, 20
"""Up to so many different values pass as classes, such as half-star ratings or marks out of 20."""
_END = 3
"""How many of the smallest, and of the largest, values are looked at for one that is in a single
row. Measurements thin out at the ends of their scale."""


def are_measurements(y: Labels) -> bool:
    """Whether labels look like readings on a scale, such as ages or prices, and not like classes.

    scikit-learn takes any whole numbers for classes. But many classes are numbered from 0 or 1
    without gaps, or else each has several rows, whereas readings are scattered, or thin out into
    single rows towards the ends of their scale.
    """
    if y.dtype.kind not in "iuf":
        return False
    values, counts = np.unique(y, return_counts=True)
    if (values % 1 != 0).any():
        mostly_distinct = len(y) > 4 and 2 * len(values) > len(y)
        return len(values) > _FEW_FRACTIONS or mostly_distinct
    numbered = values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1
    if numbered or len(values) <= _FEW_WHOLE_NUMBERS:
        return False
    lone = counts == 1
    a_tenth_lone = 10 * lone.sum() >= len(values)
    return bool(a_tenth_lone or lone[:_END].any() or lone[-_END:].any())
