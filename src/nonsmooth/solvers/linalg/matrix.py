"""What the exact solver asks of a matrix, and the dense kinds. `sparse.py` has the other.

Every Newton step solves the normal equations `(Aᵀ W A + H + damping · I) x = v`, where the
diagonal `W` holds a weight for each row, and `H` is the curvature of a quadratic objective.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.linalg import block_diag
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dpstrf

from nonsmooth.arrays import Floats, Ints
from nonsmooth.solvers.linalg.dense import Cholesky, weighted_gram

Solve = Callable[[Floats], Floats]
"""A factorised matrix, as the function `v → x`."""

_RIDGES = (1e-14, 3e-13, 1e-11, 1e-9, 1e-6)
"""The ridges, as shares of the diagonal, that are tried in turn until a factor exists."""
_RANK_RIDGE, _DEPENDENT_PIVOT = 1e-13, 1e-9
"""The ridge for finding the rank, and the share of its diagonal below which a pivot is then 0."""
_QR_RIDGE = 1e-12
"""A share of a column's length, which keeps the triangular factor regular."""
_QR_OPERATIONS = 1e9
"""Rows × columns² up to which a QR factor at each step takes a fraction of a second."""
_QR_ROWS = 4096
"""Rows that are made dense at a time."""


@dataclass(frozen=True, eq=False)
class Curvature:
    """`H`, with `xᵀ H x = ‖scales ∘ x₁‖² + ‖factor @ x₂‖²` for the two parts of `x`."""

    scales: Floats
    factor: Floats = field(default_factory=lambda: np.zeros((0, 0)))

    def times(self, point: Floats) -> Floats:
        first, second = point[: len(self.scales)], point[len(self.scales) :]
        return np.concatenate([self.scales**2 * first, self.factor @ second @ self.factor])

    @cached_property
    def root(self) -> Floats:
        """A dense `R` with `H = Rᵀ R`."""
        return np.asarray(block_diag(np.diag(self.scales), self.factor))


class Matrix(ABC):
    """`A`: the rows of a problem, in the coordinates of a back end."""

    is_dense: ClassVar[bool]
    n_rows: int
    width: int

    @abstractmethod
    def times(self, point: Floats) -> Floats:
        """`A x`, for a vector or for several side by side."""

    @abstractmethod
    def transpose_times(self, multipliers: Floats) -> Floats:
        """`Aᵀu`."""

    @abstractmethod
    def dense_rows(self, rows: Ints) -> Floats:
        """A fresh array of these rows."""

    @abstractmethod
    def on_rows(self, rows: Ints) -> "Matrix": ...

    @abstractmethod
    def _row_squares(self) -> Floats: ...

    @abstractmethod
    def _column_squares(self) -> Floats: ...

    @abstractmethod
    def _factorised(
        self, weights: Floats, curvature: Curvature | None, damping: float, ridge: float
    ) -> tuple[Solve, Floats]:
        """The solver, and each pivot as a share of its column's diagonal entry."""

    @cached_property
    def leverages(self) -> Floats:
        """`‖a_i‖²`: with orthogonal columns, how much each row can sway a fit."""
        return self._row_squares()

    @cached_property
    def lengths(self) -> Floats:
        """The lengths of the columns, but at least 1."""
        return np.sqrt(np.maximum(self._column_squares(), 1.0))

    def factorise(
        self, weights: Floats, curvature: Curvature | None = None, damping: float = 0.0
    ) -> Solve:
        """Factorise `Aᵀ W A + H + damping · I` by Cholesky's method, with the least ridge that
        works.
        """
        for ridge in _RIDGES[:-1]:
            with suppress(np.linalg.LinAlgError):
                solve, shares = self._factorised(weights, curvature, damping, ridge)
                # Only rounding takes a pivot below its ridge.
                if not np.any((shares > 0) & (shares < ridge / 2)):
                    return solve
        return self._factorised(weights, curvature, damping, _RIDGES[-1])[0]

    def factorise_roughly(
        self, weights: Floats, curvature: Curvature | None, damping: float
    ) -> Solve:
        """Factorise where a few digits will do, because pivots finish the job."""
        return self.factorise(weights, curvature, damping)

    @property
    def affords_qr(self) -> bool:
        return bool(self.n_rows * self.width**2 <= _QR_OPERATIONS)

    def factorise_by_qr(
        self, weights: Floats, curvature: Curvature | None, damping: float
    ) -> Solve:
        """Factorise through a dense QR factor of `√W A`, which keeps twice the digits."""
        factor = np.sqrt(damping) * np.eye(self.width)
        if curvature is not None:
            factor = np.vstack([factor, curvature.root])
        # Householder's method is accurate on rows of any scale if the heavy ones come first.
        for rows in np.array_split(np.argsort(-weights), self.n_rows // _QR_ROWS + 1):
            block = self.dense_rows(rows)
            block *= np.sqrt(weights[rows])[:, None]
            factor = np.linalg.qr(np.vstack([block, factor]), mode="r")
        lengths = np.linalg.norm(factor, axis=0)
        ridge = np.diag(np.where(lengths > 0, _QR_RIDGE * lengths, 1.0))
        upper = np.asfortranarray(np.linalg.qr(np.vstack([factor, ridge]), mode="r"))
        return lambda rhs: dtrsv(upper, dtrsv(upper, rhs, trans=1))

    def rank(self, n_rows: int) -> int | None:
        """The rank of the first `n_rows` rows: the number of pivots that are more than their
        ridge.
        """
        weights = (np.arange(self.n_rows) < n_rows).astype(float)
        shares = self._factorised(weights, None, 0.0, _RANK_RIDGE)[1]
        return int(np.count_nonzero(shares > _DEPENDENT_PIVOT))

    def eliminated(self, rows: Ints) -> tuple[Ints, Ints | slice]:
        """Drop the unit rows from `rows`. Returns the rest, and the coordinates that none of them
        fixed.
        """
        return rows, slice(None)


def add_ridge(diagonal: Floats, ridge: float) -> Floats:
    """Add the ridge in place, and return the entries' inverses. An empty column gets 0."""
    empty = diagonal == 0
    diagonal *= 1 + ridge
    diagonal[empty] = diagonal.max(initial=0.0) or 1.0
    return np.asarray(~empty / diagonal)


class DenseMatrix(Matrix):
    """An array, whose columns are well conditioned."""

    is_dense = True

    def __init__(self, array: Floats) -> None:
        self.array = array
        self.n_rows, self.width = array.shape

    def times(self, point: Floats) -> Floats:
        return self.array @ point

    def transpose_times(self, multipliers: Floats) -> Floats:
        return multipliers @ self.array

    def dense_rows(self, rows: Ints) -> Floats:
        # `take` would first copy a whole array that is stored by columns.
        return self.array.take(rows, axis=0) if self.array.flags.c_contiguous else self.array[rows]

    def on_rows(self, rows: Ints) -> "DenseMatrix":
        return DenseMatrix(self.dense_rows(rows))

    def _row_squares(self) -> Floats:
        return np.asarray(np.einsum("ij,ij->i", self.array, self.array))

    def _column_squares(self) -> Floats:
        return np.asarray(np.einsum("ij,ij->j", self.array, self.array))

    def _gram(self, weights: Floats, mixed_precision: bool) -> Floats:
        return weighted_gram(self.array, weights, mixed_precision)

    def _factorised(
        self,
        weights: Floats,
        curvature: Curvature | None,
        damping: float,
        ridge: float,
        mixed_precision: bool = False,
    ) -> tuple[Solve, Floats]:
        gram = self._gram(weights, mixed_precision)
        if curvature is not None:
            gram += curvature.root.T @ curvature.root
        diagonal = np.einsum("ii->i", gram)
        diagonal += damping
        sizes = add_ridge(diagonal, ridge)
        factor = Cholesky(gram, ridge=0.0)
        return factor.solve, factor.upper.diagonal() ** 2 * sizes

    def factorise_roughly(
        self, weights: Floats, curvature: Curvature | None, damping: float
    ) -> Solve:
        with suppress(np.linalg.LinAlgError):
            return self._factorised(weights, curvature, damping, _RIDGES[0], True)[0]
        return self.factorise(weights, curvature, damping)


class StackedIdentity(DenseMatrix):
    """`array`, and below it a unit row for each of the first `n_units` coordinates.

    The unit rows are those of a penalty. They are never stored, so `array` may be very wide.
    """

    def __init__(self, array: Floats, n_units: int) -> None:
        super().__init__(array)
        self.n_units, self.n_rows = n_units, len(array) + n_units

    def times(self, point: Floats) -> Floats:
        return np.concatenate([self.array @ point, point[: self.n_units]])

    def transpose_times(self, multipliers: Floats) -> Floats:
        total = multipliers[: len(self.array)] @ self.array
        total[: self.n_units] += multipliers[len(self.array) :]
        return total

    def dense_rows(self, rows: Ints) -> Floats:
        block, units = np.zeros((len(rows), self.width)), rows >= len(self.array)
        block[~units] = self.array[rows[~units]]
        block[units, rows[units] - len(self.array)] = 1.0
        return block

    def _gram(self, weights: Floats, mixed_precision: bool) -> Floats:
        gram = super()._gram(weights[: len(self.array)], mixed_precision)
        np.einsum("ii->i", gram)[: self.n_units] += weights[len(self.array) :]
        return gram

    def rank(self, n_rows: int) -> int:
        rows = self.array[:n_rows]
        gram = rows @ rows.T if n_rows < self.width else rows.T @ rows
        return int(dpstrf(gram, overwrite_a=True)[2])

    def eliminated(self, rows: Ints) -> tuple[Ints, Ints]:
        left, units = np.ones(self.width, dtype=bool), rows >= len(self.array)
        left[rows[units] - len(self.array)] = False
        return rows[~units], np.flatnonzero(left)
