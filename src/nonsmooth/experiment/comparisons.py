"""A model's mean score with its interval, and its paired difference from a reference.

A *draw* is one division into training and test rows, such as a fold. The scores of draws that share
rows are correlated, so the plain t test rejects far too often; the corrected variance is that of
Nadeau and Bengio (2003). With a single draw the test rows are the only sample, and McNemar's test
uses them, as Dietterich (1998) advises. Holm's (1979) step-down correction bounds the chance of any
false finding among a table's tests.
"""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nonsmooth.experiment.records import Record

ALPHA = 0.05
"""The level of every test; intervals have the confidence 1 − ALPHA."""
ROUNDING = 1e-9
"""Scores that agree to this share of their size are equal: two routes to one optimum do."""


class Estimate(Record, frozen=True):
    """A mean, its 95% interval, and the two-sided p-value of its being zero."""

    mean: float
    low: float | None = None
    high: float | None = None
    p_value: float | None = None


def estimate(values: ArrayLike, overlap: float = 0.0) -> Estimate:
    """Estimate the mean of J `values`, with its interval and p-value by Student's t.

    The variance of the mean is taken as (1/J + overlap) s². Independent draws have no overlap.
    Those that train on each other's test rows have n_test / n_train, the correction of Nadeau and
    Bengio (2003).
    """
    values = np.asarray(values, dtype=float)
    count, mean = len(values), float(values.mean())
    if count < 2:
        return Estimate(mean)
    if np.ptp(values) <= ROUNDING * abs(mean):
        # Without a spread there is no t, and only the signs are evidence.
        # The sign test of `count` equal signs gives p = 2 / 2^count.
        return Estimate(mean, mean, mean, 0.5 ** (count - 1) if mean else 1.0)
    from scipy.special import stdtr, stdtrit

    error = math.sqrt((1 / count + overlap) * values.var(ddof=1))
    margin = error * float(stdtrit(count - 1, 1 - ALPHA / 2))
    p_value = 2 * float(stdtr(count - 1, -abs(mean) / error))
    return Estimate(mean, mean - margin, mean + margin, p_value)


def paired(scores: Sequence[float], reference: Sequence[float], overlap: float = 0.0) -> Estimate:
    """Estimate the mean of `scores` less `reference`, which are paired draw by draw."""
    differences = np.subtract(scores, reference, dtype=float)
    differences[np.abs(differences) <= ROUNDING * np.abs(reference)] = 0.0
    return estimate(differences, overlap)


def mcnemar(right: NDArray[np.bool_], reference_right: NDArray[np.bool_]) -> Estimate:
    """The difference in accuracy, and the exact test on the rows that only one model gets right.

    `right` and `reference_right` mark the test rows that each model gets right. With b rows for the
    one alone and c for the other, p = 2 Σ_{i ≤ min(b, c)} C(b + c, i) / 2^(b + c). SciPy has this
    test too, but its import would outlast the rest of a table's job.
    """
    gained, lost = int((right & ~reference_right).sum()), int((~right & reference_right).sum())
    total, i = gained + lost, np.arange(min(gained, lost))
    log_binomials = np.append(0.0, np.log((total - i) / (i + 1)).cumsum())
    tail = np.exp(log_binomials - total * math.log(2)).sum()
    return Estimate((gained - lost) / len(right), p_value=min(2 * float(tail), 1.0))


def over_seeds(rows_right: NDArray[np.bool_], reference_right: NDArray[np.bool_]) -> Estimate:
    """The difference in mean accuracy on one split, for arrays of seeds × test rows.

    A user gets one run of each model, so the test asks whether one run reliably beats the other.
    Its variance is that of a prediction interval, (1 + 1/J) s² for each model's J seeds, plus that
    of the mean over the test rows. If the seeds change nothing, the test is McNemar's.
    """
    varying = [each for each in (rows_right, reference_right) if (each != each[0]).any()]
    if not varying:
        return mcnemar(rows_right[0], reference_right[0])
    from scipy.special import stdtr

    by_row = rows_right.mean(axis=0) - reference_right.mean(axis=0)
    by_seed = [(1 + 1 / len(each)) * each.mean(axis=1).var(ddof=1) for each in varying]
    mean, variance = float(by_row.mean()), sum(by_seed) + by_row.var() / len(by_row)
    if not variance:
        return Estimate(mean)
    freedom = min(map(len, varying)) - 1
    return Estimate(mean, p_value=2 * float(stdtr(freedom, -abs(mean) / math.sqrt(variance))))


def holm(p_values: list[float]) -> list[float]:
    """Adjust the p-values for their number by Holm's method, and return them in the given order.

    The k-th smallest of m is multiplied by m − k + 1, and none falls below a smaller one's.
    """
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return [float(p) for p in np.minimum(stepped, 1.0)[np.argsort(order)]]


class Comparison(Record, frozen=True):
    """One model's mean scores, and its difference from the reference model on the same draws."""

    means: Mapping[str, Estimate]
    """The estimate of each score's mean, by the score's name."""
    difference: Estimate | None = None
    """Its score less the reference's, in the score that the scenario compares models on."""

    def of_one_split(self) -> "Comparison":
        """Drop the interval and test of each estimate that has no spread.

        This is for draws that are all the same, where a repeated result is no further evidence.
        """
        return self._bare(lambda found: found.low is not None and found.low == found.high)

    def without_inference(self) -> "Comparison":
        """Drop every interval and test, and keep the means and the difference."""
        return self._bare(lambda found: True)

    def _bare(self, applies: Callable[[Estimate], bool]) -> "Comparison":
        """Reduce to its mean each estimate for which `applies` is true."""

        def bare(found: Estimate) -> Estimate:
            return Estimate(found.mean) if applies(found) else found

        means = {name: bare(each) for name, each in self.means.items()}
        return Comparison(means, self.difference and bare(self.difference))
