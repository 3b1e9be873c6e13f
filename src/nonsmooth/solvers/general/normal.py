"""The normal equations `(Aᵀ W A + H) x = v` of a design with sparse and dense columns.

The matrix is `[[P, B], [Bᵀ, Q]]`. Its leading block `P` is cheap to solve with: diagonal for the
levels of one factor, and banded for splines. The border `Q − Bᵀ P⁻¹ B` is factorised densely.
A `P` of no simple shape is solved over the rows if they are fewer, and by SuperLU otherwise.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag
from scipy.linalg.blas import dtrsv

from nonsmooth.arrays import Bools, Floats, Ints
from nonsmooth.solvers.general.factors import Solve, add_ridge, by_band, by_superlu
from nonsmooth.solvers.general.layout import DENSE_ENTRIES, SMALL_BORDER, Layout, nonempty_starts
from nonsmooth.solvers.linear.dense import Cholesky, scatter

_RIDGES = (1e-14, 3e-13, 1e-11, 1e-9, 1e-6)
"""Shares of the diagonal. They make dependent columns harmless."""
_RANK_RIDGE = 1e-13
_QR_RIDGE = 1e-12
_QR_OPERATIONS = 1e9
_QR_ROWS = 4096
_CHUNK = 16_384
_FEW_DENSE = 4
_MAX_PAIRS = 30_000_000
_LU_RIDGE = 1e-10
_FILLING_PAIRS = 10
"""With this many products a row, a sparse factor fills in."""
_FULL_SHARE = 0.1
_DEPENDENT_PIVOT = 1e-9


@dataclass(frozen=True, eq=False)
class Curvature:
    """`H`, with `xᵀ H x = ‖scales ∘ x_sparse‖² + ‖factor @ x_dense‖²`."""

    scales: Floats
    factor: Floats

    def times(self, point: Floats) -> Floats:
        thin, dense = point[: len(self.scales)], point[len(self.scales) :]
        return np.concatenate([self.scales**2 * thin, self.factor @ dense @ self.factor])


class Matrix:
    """`A = [S, D]`, with the sparse columns `S` in the order of `layout`."""

    def __init__(self, thin: Any, dense: Floats, layout: Layout) -> None:
        self.thin, self.dense, self.layout = thin, np.asfortranarray(dense), layout
        self.split = thin.shape[1]
        self.n_rows, self.width = len(dense), self.split + dense.shape[1]
        self._transposed = thin.T.tocsr() if self.split else thin
        leading = layout.leading if self.split else 0
        # One vector stores the band of P, column by column, and then the last columns.
        self._band_size = leading * ((layout.bandwidth or 0) + 1)
        self._store_size = self._band_size + self.width * (self.width - leading)

    def _slots(self, earlier: Ints, later: Ints) -> Ints:
        """Where the product of two sparse columns is stored."""
        leading, bandwidth = self.layout.leading, self.layout.bandwidth or 0
        if leading == self.split:
            return earlier * bandwidth + later
        in_border = self._band_size - leading + earlier * (self.width - leading)
        return np.where(later < leading, earlier * bandwidth, in_border) + later

    @cached_property
    def _pairs(self) -> tuple[Any, Ints] | None:
        """A matrix from these rows' weights to the stored `Sᵀ W S`, unless it is too large."""
        lengths = np.diff(self.thin.indptr).astype(np.intp)
        rows = lengths.argsort(kind="stable")
        counts = (lengths * (lengths + 1) // 2)[rows]
        if counts.sum() > _MAX_PAIRS:
            return None
        ends = np.append(0, counts.cumsum()).astype(np.int32)
        slots, products = np.empty(ends[-1], dtype=np.int32), np.empty(ends[-1])
        cuts = np.union1d(np.flatnonzero(np.diff(counts)) + 1, np.arange(0, len(rows), _CHUNK))
        for start, stop in pairwise([*cuts, len(rows)]):
            # A table with a column for each row: long lines are the quicker to compute.
            places = np.arange(lengths[rows[start]])
            entries = self.thin.indptr[rows[start:stop]] + places[:, None]
            first, second = np.nonzero(places[:, None] <= places)
            columns, values = self.thin.indices[entries], self.thin.data[entries]
            part, shape = slice(ends[start], ends[stop]), (stop - start, len(first))
            slots[part].reshape(shape).T[:] = self._slots(columns[first], columns[second])
            products[part].reshape(shape).T[:] = values[first] * values[second]
        return sparse.csc_array((products, slots, ends), (self._store_size, len(rows))), rows

    def _products(self, weights: Floats) -> Floats:
        if self._pairs is not None:
            return np.asarray(self._pairs[0] @ weights[self._pairs[1]])
        gram = sparse.triu(self._transposed @ sparse.diags_array(weights) @ self.thin)
        return scatter(gram.data, self._slots(gram.row, gram.col), self._store_size)

    @cached_property
    def _wide(self) -> "_WideRows | None":
        """The rows of several entries, if a dense factor over them is the cheapest."""
        coupling = np.diff(self.thin.indptr) > 1
        count = int(np.count_nonzero(coupling))
        if not 0 < count < self.split or count**2 > DENSE_ENTRIES:
            return None
        by_column = np.bincount(self.thin[coupling].indices).astype(float)
        filling = count <= SMALL_BORDER or by_column @ by_column >= _FILLING_PAIRS * count
        return _WideRows(self.thin, coupling) if filling else None

    def dense_rows(self, rows: Ints) -> Floats:
        if not self.split:
            return self.dense[rows]
        # Indexing the sparse matrix would cost more than a few rows do.
        starts, stops = self.thin.indptr[rows], self.thin.indptr[rows + 1]
        owners = np.arange(len(rows)).repeat(stops - starts)
        entries = np.arange(len(owners)) + (stops - np.cumsum(stops - starts))[owners]
        block = np.zeros((len(rows), self.width))
        block[owners, self.thin.indices[entries]] = self.thin.data[entries]
        block[:, self.split :] = self.dense[rows]
        return block

    def peak_rows(self, values: Floats) -> Ints:
        """For each sparse column, the first of its rows with the largest value."""
        rows, ends = self._transposed.indices, nonempty_starts(self._transposed.indptr)
        entries = values[rows]
        peaks = np.flatnonzero(
            entries == np.maximum.reduceat(entries, ends[:-1]).repeat(np.diff(ends))
        )
        return np.asarray(rows[peaks[peaks.searchsorted(ends[:-1])]])

    @cached_property
    def lengths(self) -> Floats:
        """Of the columns, but at least 1."""
        squares = np.bincount(self.thin.indices, self.thin.data**2, self.split)
        squares = np.append(squares, np.einsum("ij,ij->j", self.dense, self.dense))
        return np.sqrt(np.maximum(squares, 1.0))

    def on_rows(self, rows: Ints) -> "Matrix":
        thin = self.thin[rows] if self.split else self.thin
        return Matrix(thin, self.dense.T.take(rows, axis=1).T, self.layout)

    def times(self, point: Floats) -> Floats:
        values: Floats = self.dense @ point[self.split :]
        if self.split:
            values += self.thin @ point[: self.split]
        return values

    def combine(self, multipliers: Floats) -> Floats:
        """`Aᵀu`."""
        total: Floats = multipliers @ self.dense
        return np.concatenate([self._transposed @ multipliers, total]) if self.split else total

    def solver(
        self, weights: Floats, curvature: Curvature | None = None, damping: float = 0.0
    ) -> Solve:
        """Factorise `Aᵀ diag(weights) A + H + damping · I`, with the least ridge that works."""
        for ridge in _RIDGES[:-1]:
            with suppress(np.linalg.LinAlgError):
                solve, shares = self._factorised(weights, curvature, damping, ridge)
                # Only rounding takes a pivot below its ridge.
                if not np.any((shares > 0) & (shares < ridge / 2)):
                    return solve
        return self._factorised(weights, curvature, damping, _RIDGES[-1])[0]

    @property
    def affords_qr(self) -> bool:
        return bool(self.n_rows * self.width**2 <= _QR_OPERATIONS)

    def precise_solver(self, weights: Floats, curvature: Curvature | None, damping: float) -> Solve:
        """The same from a dense QR factor of `√W A`, which keeps twice the digits."""
        factor = np.sqrt(damping) * np.eye(self.width)
        if curvature is not None:
            factor = np.vstack([factor, block_diag(np.diag(curvature.scales), curvature.factor)])
        for rows in np.array_split(np.argsort(-weights), self.n_rows // _QR_ROWS + 1):
            block = self.dense_rows(rows)
            block *= np.sqrt(weights[rows])[:, None]
            factor = np.linalg.qr(np.vstack([block, factor]), mode="r")
        lengths = np.linalg.norm(factor, axis=0)
        ridge = np.diag(np.where(lengths > 0, _QR_RIDGE * lengths, 1.0))
        upper = np.asfortranarray(np.linalg.qr(np.vstack([factor, ridge]), mode="r"))
        return lambda rhs: dtrsv(upper, dtrsv(upper, rhs, trans=1))

    def rank(self, weights: Floats) -> int | None:
        """The number of pivots that are more than their ridge. None without a band."""
        if self.layout.bandwidth is None:
            return None
        shares = self._factorised(weights, None, 0.0, _RANK_RIDGE)[1]
        return int(np.count_nonzero(shares > _DEPENDENT_PIVOT))

    def _factorised(
        self, weights: Floats, curvature: Curvature | None, damping: float, ridge: float
    ) -> tuple[Solve, Floats]:
        """The solver, and each pivot as a share of its column's diagonal entry."""
        split, leading = self.split, self.layout.leading if self.split else 0
        inner, banded = split - leading, self.layout.bandwidth is not None
        store = self._products(weights) if split and banded else np.zeros(self._store_size)
        # The last columns of the matrix: B above the upper triangle of Q.
        last = store[self._band_size :].reshape(self.width, self.width - leading)
        added = np.full(split, damping) if curvature is None else curvature.scales**2 + damping
        if split < self.width:
            roots = np.sqrt(weights)
            scaled = self.dense.T * roots
            last[split:, inner:] = scaled @ scaled.T
            if curvature is not None:
                last[split:, inner:] += curvature.factor.T @ curvature.factor
            if split:
                scaled *= roots
                few = len(scaled) <= _FEW_DENSE  # Then single products beat a transposed copy.
                last[:split, inner:].T[:] = (
                    [self._transposed @ each for each in scaled]
                    if few
                    else (self._transposed @ scaled.T).T
                )
        coupling, border = last[:leading], last[leading:]
        diagonal = np.einsum("ii->i", border)
        diagonal[:inner] += added[leading:]
        diagonal[inner:] += damping
        sizes = add_ridge(diagonal, ridge)
        if not leading:
            factor = Cholesky(border.T, ridge=0.0)
            return factor.solve, factor.upper.diagonal() ** 2 * sizes

        backward: Solve
        if not banded:
            factorise = self._wide.solver if self._wide else partial(by_superlu, self.thin)
            forward, backward = factorise(weights, added, max(ridge, _LU_RIDGE)), _same
            half, other, shares = forward(coupling), coupling, np.zeros(0)
        else:
            forward, backward, shares = by_band(
                store[: self._band_size].reshape(leading, -1).T, added, ridge
            )
            half = other = forward(coupling)
        if not len(border):
            return lambda rhs: backward(forward(rhs)), shares
        border -= other.T @ half
        factor = Cholesky(border.T, ridge=0.0)

        def solve(rhs: Floats) -> Floats:
            first = forward(rhs[:leading])
            tail = factor.solve(rhs[leading:] - first @ other)
            return np.concatenate([backward(first - half @ tail), tail])

        return solve, np.concatenate([shares, factor.upper.diagonal() ** 2 * sizes])


class _WideRows:
    """`P = Rᵀ R + D`, where rows of one entry, such as bounds and penalties, only add to `D`.

    By Woodbury's identity, `P⁻¹ = D⁻¹ − D⁻¹ Rᵀ (I + R D⁻¹ Rᵀ)⁻¹ R D⁻¹`.
    """

    def __init__(self, thin: Any, coupling: Bools) -> None:
        self._coupling, self._squares = coupling, thin.power(2).T.tocsr()
        rows = thin[coupling]
        count, width = rows.shape
        layout = Layout(np.arange(count), 0, 0)
        if rows.nnz > _FULL_SHARE * count * width:
            self._columns = Matrix(sparse.csr_array((width, 0)), rows.toarray().T, layout)
        else:
            self._columns = Matrix(rows.T.tocsr(), np.zeros((width, 0)), layout)

    def solver(self, weights: Floats, added: Floats, ridge: float) -> Solve:
        columns, roots = self._columns, np.sqrt(weights[self._coupling])
        coupled = self._squares @ (weights * self._coupling)
        diagonal = self._squares @ (weights * ~self._coupling) + added + ridge * coupled
        diagonal[diagonal == 0] = (diagonal + coupled).max() or 1.0
        if columns.split:
            gram = columns._products(1 / diagonal).reshape(len(roots), -1)
        else:
            scaled = columns.dense.T / np.sqrt(diagonal)
            gram = scaled @ scaled.T
        gram *= roots
        gram *= roots[:, None]
        np.einsum("ii->i", gram)[:] += 1
        factor = Cholesky(gram.T, ridge=0.0)

        def once(rhs: Floats) -> Floats:
            multipliers = roots * factor.solve(roots * columns.combine(rhs / diagonal))
            return np.asarray((rhs - columns.times(multipliers)) / diagonal)

        def solve(rhs: Floats) -> Floats:
            if rhs.ndim > 1:
                return np.reshape([solve(each) for each in rhs.T], rhs.T.shape).T
            first = once(rhs)
            left = rhs - columns.times(roots**2 * columns.combine(first)) - diagonal * first
            return first + once(left)

        return solve


def _same(values: Floats) -> Floats:
    return values
