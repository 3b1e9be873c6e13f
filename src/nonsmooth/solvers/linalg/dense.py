"""Small pieces of dense linear algebra.

NumPy and SciPy each load their own BLAS, whose idle threads spin and starve the other's. So
inside loops, everything large enough to be threaded goes through NumPy.
"""

import numpy as np
from scipy.linalg.blas import dnrm2, dtrsv
from scipy.linalg.lapack import dgetrf, dgetri, dpotrf, dtrtri

from nonsmooth.arrays import Floats, Ints

EPS = float(np.finfo(np.float64).eps)
RANK_TOLERANCE = 1e-9
"""Among well-scaled rows, a singular value below this share of the largest counts as zero."""
SAFE_CONDITION = 1e6
"""A condition number whose square still leaves four digits."""
_DIAGONAL_LIFT = 1e-14
"""A share of the diagonal that outweighs its rounding, so that a singular matrix has a factor."""
_MIXED_PRECISION_WIDTH = 100
"""Columns from which a product in single precision gains more than the conversion costs."""
_UNTHREADED_SIZE = 64
"""The order of a matrix up to which LAPACK starts no threads."""
_BLOCK = 2048
"""Rows that stay in the cache."""
_JITTER = np.random.default_rng(0).uniform(1, 2, 4096)
_JITTER.flags.writeable = False


def inverse_cholesky(gram: Floats) -> Floats:
    """`L⁻¹` for `gram = L Lᵀ`."""
    return _lower_inverse(_cholesky(gram))


def _cholesky(gram: Floats) -> Floats:
    """`L`. On a small matrix, NumPy's wrapper takes longer than LAPACK does."""
    if len(gram) > _UNTHREADED_SIZE:
        return np.asarray(np.linalg.cholesky(gram), dtype=np.float64)
    factor, failed = dpotrf(gram, lower=1)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return np.asarray(factor)


def inverse_by_columns(matrix: Floats) -> Floats:
    """`matrix⁻¹`, stored by columns."""
    if len(matrix) > _UNTHREADED_SIZE:
        return np.asarray(np.linalg.inv(matrix.T), dtype=np.float64).T
    factors, pivots, singular = dgetrf(matrix)
    if singular:
        raise np.linalg.LinAlgError("The matrix is singular.")
    return np.asarray(dgetri(factors, pivots, overwrite_lu=1)[0])


def _lower_inverse(factor: Floats) -> Floats:
    if len(factor) <= _UNTHREADED_SIZE:
        return np.asarray(dtrtri(factor, lower=1)[0])
    # [[P, 0], [Q, R]]⁻¹ = [[P⁻¹, 0], [−R⁻¹ Q P⁻¹, R⁻¹]]
    half = len(factor) // 2
    inverse = np.zeros(factor.shape)
    top = inverse[:half, :half] = _lower_inverse(factor[:half, :half])
    bottom = inverse[half:, half:] = _lower_inverse(factor[half:, half:])
    inverse[half:, :half] = -(bottom @ (factor[half:, :half] @ top))
    return inverse


def multiply_in_place(matrix: Floats, square: Floats) -> Floats:
    """`matrix @ square`, written over `matrix`: fresh memory costs more than the product."""
    for start in range(0, len(matrix), _BLOCK):
        matrix[start : start + _BLOCK] = matrix[start : start + _BLOCK] @ square
    return matrix


def weighted_gram(matrix: Floats, weights: Floats, mixed_precision: bool) -> Floats:
    """`Aᵀ diag(weights) A`.

    With `mixed_precision`, all but the heaviest rows of a large product go twice as fast in single
    precision. That serves a Newton step unless those light rows are nearly dependent, as ties are.
    """
    n_rows, width = matrix.shape
    roots = np.sqrt(weights)[:, None]
    if not mixed_precision or width < _MIXED_PRECISION_WIDTH or n_rows < 3 * width:
        scaled = matrix * roots
        return scaled.T @ scaled
    unit = np.partition(weights, -width)[-width]
    rows = np.flatnonzero(weights > 10 * unit)
    heavy = matrix[rows] * roots[rows]
    roots[rows] = 0.0
    light = matrix.astype(np.float32)
    light *= (roots / np.sqrt(unit or 1.0)).astype(np.float32)
    gram: Floats = heavy.T @ heavy + unit * (light.T @ light).astype(np.float64)
    return gram


class Cholesky:
    """Solves with a positive semidefinite matrix, whose diagonal it raises a little in place."""

    def __init__(self, matrix: Floats, ridge: float = _DIAGONAL_LIFT) -> None:
        diagonal = np.einsum("ii->i", matrix)
        diagonal += ridge * diagonal + EPS**2 * diagonal.max()
        self.upper = np.asfortranarray(_cholesky(matrix).T)

    def solve(self, rhs: Floats) -> Floats:
        return np.asarray(dtrsv(self.upper, dtrsv(self.upper, rhs, trans=1)))


def null_space(rows: Floats, rcond: float = RANK_TOLERANCE) -> Floats:
    """An orthonormal basis of the vectors that well-scaled `rows` map to zero."""
    if len(rows) >= rows.shape[1]:
        try:  # Full rank is the usual case, and far cheaper to show.
            inverse = inverse_cholesky(rows.T @ rows)
            if np.linalg.norm(inverse) * np.linalg.norm(rows) < SAFE_CONDITION:
                return np.zeros((rows.shape[1], 0))
        except np.linalg.LinAlgError:
            pass
        rows = np.asarray(np.linalg.qr(rows, mode="r"))
    _, singular, right = np.linalg.svd(rows)
    return right[np.count_nonzero(singular > rcond * singular.max(initial=0.0)) :].T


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


def norm(vector: Floats) -> float:
    """The Euclidean norm, safe from overflow."""
    return float(dnrm2(vector))


def median_element(values: Floats) -> float:
    """A median that is one of the values."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def repeated(value: float, count: int) -> Floats:
    """`count` times `value`, in the memory of one. It must not be written to."""
    return np.ndarray((count,), float, np.array([value]), strides=(0,))


def scatter(values: Floats, rows: Ints, n_rows: int) -> Floats:
    """`values` summed into their `rows`, and zero elsewhere. No values stay no values."""
    return np.bincount(rows, values, n_rows).astype(float, copy=False) if len(values) else values


def jitter(size: int) -> Floats:
    """Fixed, irregular numbers in [1, 2) that break ties between pivots."""
    return _JITTER[:size] if size <= len(_JITTER) else np.random.default_rng(0).uniform(1, 2, size)


def gram_whitener(gram: Floats) -> tuple[Floats, float]:
    """`W` with `Wᵀ gram W = I`, and an upper bound on its condition number (∞ on failure)."""
    try:
        inverse = inverse_cholesky(gram)
    except np.linalg.LinAlgError:
        return gram, np.inf
    return inverse.T, float(np.sqrt(gram.trace() * np.vdot(inverse, inverse)))
