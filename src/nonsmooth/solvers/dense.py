"""Small pieces of dense linear algebra.

NumPy and SciPy each load their own BLAS, whose idle threads spin and starve the other's. So
inside loops, everything large enough to be threaded goes through NumPy.
"""

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dtrtri

from nonsmooth.arrays import Floats, Ints

EPS = float(np.finfo(np.float64).eps)
_UNTHREADED_SIZE = 64
_JITTER = np.random.default_rng(0).uniform(1, 2, 4096)
_JITTER.flags.writeable = False


def lower_inverse(factor: Floats) -> Floats:
    """The inverse of a lower triangular matrix, by halves."""
    if len(factor) <= _UNTHREADED_SIZE:
        return np.asarray(dtrtri(factor, lower=1)[0])
    half = len(factor) // 2
    inverse = np.zeros(factor.shape)
    top = inverse[:half, :half] = lower_inverse(factor[:half, :half])
    bottom = inverse[half:, half:] = lower_inverse(factor[half:, half:])
    inverse[half:, :half] = -(bottom @ (factor[half:, :half] @ top))
    return inverse


def weighted_gram(matrix: Floats, weights: Floats) -> Floats:
    """`Aᵀ diag(weights) A`, in the precision of `matrix`."""
    scaled = matrix * np.sqrt(weights).astype(matrix.dtype)[:, None]
    return (scaled.T @ scaled).astype(np.float64, copy=False)


class Cholesky:
    """Solves with a positive semidefinite matrix, whose diagonal it raises a little in place."""

    def __init__(self, matrix: Floats, ridge: float = 1e-14) -> None:
        diagonal = np.einsum("ii->i", matrix)
        diagonal += ridge * diagonal + EPS**2 * diagonal.max()
        self.upper = np.linalg.cholesky(matrix).T

    def solve(self, rhs: Floats) -> Floats:
        return np.asarray(dtrsv(self.upper, dtrsv(self.upper, rhs, trans=1)))


def null_space(rows: Floats) -> Floats:
    """An orthonormal basis of the vectors that well-scaled `rows` map to zero."""
    if len(rows) >= rows.shape[1]:
        try:  # Full rank is the usual case, and far cheaper to show.
            inverse = lower_inverse(np.linalg.cholesky(rows.T @ rows))
            if np.linalg.norm(inverse) * np.linalg.norm(rows) < 1e6:
                return np.zeros((rows.shape[1], 0))
        except np.linalg.LinAlgError:
            pass
        rows = np.linalg.qr(rows, mode="r")
    _, singular, right = np.linalg.svd(rows)
    return right[np.count_nonzero(singular > 1e-9 * singular.max(initial=0.0)) :].T


def smallest(values: Floats, count: int) -> Ints:
    """The positions of the `count` smallest values, in no order."""
    if count >= len(values):
        return np.arange(len(values))
    return np.argpartition(values, count)[:count]


def smallest_in_order(values: Floats, count: int) -> Ints:
    """The positions of the `count` smallest values, smallest first."""
    if len(values) <= 2 * count:
        return values.argsort()[:count]
    first = smallest(values, count)
    return first[values[first].argsort()]


def jitter(size: int) -> Floats:
    """Fixed, irregular numbers in [1, 2) that break ties between pivots."""
    return _JITTER[:size] if size <= len(_JITTER) else np.random.default_rng(0).uniform(1, 2, size)
