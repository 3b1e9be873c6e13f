"""The normal equations `(Aᵀ W A + H) x = v` of a matrix with sparse and dense columns.

The matrix is `[[P, B], [Bᵀ, Q]]`. Its leading block `P` is cheap to solve with: diagonal for the
levels of one factor, and banded for splines. The border's Schur complement `Q − Bᵀ P⁻¹ B` is
factorised densely. A `P` of no simple shape is solved over the rows if they are fewer, and by
SuperLU otherwise.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpbtrf, dtbtrs

from nonsmooth.arrays import Bools, Floats, Ints
from nonsmooth.solvers.linalg.dense import Cholesky, scatter
from nonsmooth.solvers.linalg.matrix import Curvature, Matrix, Solve, add_ridge

DENSE_ENTRIES = 40_000_000
"""The most that a dense factor may have: 320 MB."""
MAX_PAIRS = 30_000_000
"""The most products of two entries of a row that are stored, at 12 bytes each."""
_SMALL_BORDER = 500
"""Columns of a dense factor that takes a few milliseconds."""
_NARROW_BAND = 5
"""Diagonals beside the main one, up to which no other order can be cheaper."""
_INDEPENDENT_ROUNDS = 3
_CHUNK = 16_384
"""Rows whose products are computed at a time, so that they stay in the cache."""
_FEW_DENSE = 4
_LU_RIDGE = 1e-10
"""The least ridge of a factor without pivoting, as a share of the diagonal."""
_FILLING_PAIRS = 10
"""The products for each row from which a sparse factor fills in."""
_FULL_SHARE = 0.1
"""The share of nonzero entries from which a dense product is the quicker."""


@dataclass(frozen=True, eq=False)
class ColumnOrder:
    """An order of the sparse columns, of which the first `leading` make up `P`."""

    order: Ints
    leading: int
    bandwidth: int | None
    """The diagonals of `P` beside its main one, or None if it has no simple shape."""

    @classmethod
    def of(cls, matrix: Any, n_data_rows: int) -> "ColumnOrder":
        """The cheapest order for a `csr_array` with sorted indices."""
        count, starts = matrix.shape[1], _nonempty_starts(matrix.indptr)
        natural = np.arange(count)
        spans = matrix.indices[starts[1:] - 1] - matrix.indices[starts[:-1]]
        bandwidth = int(spans.max(initial=0))
        if not bandwidth:
            return cls(natural, count, 0)
        if bandwidth <= _NARROW_BAND and count > 4 * bandwidth:
            return cls(natural, count, bandwidth)
        apart = _independent_columns(matrix, starts)
        border = count - int(np.count_nonzero(apart))
        # The operations of a banded factorisation, and of the border's.
        if count * bandwidth**2 < (count - border) * border**2 + border**3 / 3:
            layout, width = cls(natural, count, bandwidth), bandwidth
        else:
            layout, width = cls(np.argsort(~apart, kind="stable"), count - border, 0), border
        if count * width > DENSE_ENTRIES or width > max(2 * n_data_rows, _SMALL_BORDER):
            return cls(natural, count, None)
        return layout


def _nonempty_starts(ends: Ints) -> Ints:
    """A compressed matrix's `indptr` without its empty rows."""
    return ends[np.diff(ends, prepend=-1) > 0]


def _independent_columns(matrix: Any, starts: Ints) -> Any:
    """Columns of which no two share a row. In each round, the sparsest of all its rows wins."""
    count, columns, lengths = matrix.shape[1], matrix.indices, np.diff(starts)
    ranks = np.bincount(columns, minlength=count).argsort(kind="stable").argsort()
    chosen = np.zeros(count, dtype=bool)
    for _ in range(_INDEPENDENT_ROUNDS):
        entries = ranks[columns]
        least = np.minimum.reduceat(entries, starts[:-1]).repeat(lengths)
        chosen = ranks < count
        chosen[columns[entries > least]] = False
        taken = np.logical_or.reduceat(chosen[columns], starts[:-1]).repeat(lengths)
        ranks[columns[taken & ~chosen[columns]]] = count
    return chosen


class SparseMatrix(Matrix):
    """`A = [S, D]`, with the sparse columns `S` in the order of `layout`."""

    is_dense = False

    def __init__(self, sparse_part: Any, dense: Floats, layout: ColumnOrder) -> None:
        self.sparse_part, self.dense, self.layout = sparse_part, np.asfortranarray(dense), layout
        self.n_sparse = sparse_part.shape[1]
        self.n_rows, self.width = len(dense), self.n_sparse + dense.shape[1]
        self._transposed = sparse_part.T
        leading = layout.leading if self.n_sparse else 0
        # One vector stores the band of P, column by column, and then the last columns.
        self._band_size = leading * ((layout.bandwidth or 0) + 1)
        self._store_size = self._band_size + self.width * (self.width - leading)

    def _slots(self, earlier: Ints, later: Ints) -> Ints:
        """Where the product of two sparse columns is stored."""
        leading, bandwidth = self.layout.leading, self.layout.bandwidth or 0
        if leading == self.n_sparse:
            return earlier * bandwidth + later
        in_border = self._band_size - leading + earlier * (self.width - leading)
        return np.where(later < leading, earlier * bandwidth, in_border) + later

    @cached_property
    def _pairs(self) -> tuple[Any, Ints] | None:
        """A matrix from these rows' weights to the stored `Sᵀ W S`, unless it is too large."""
        lengths = np.diff(self.sparse_part.indptr).astype(np.intp)
        rows = lengths.argsort(kind="stable")
        counts = (lengths * (lengths + 1) // 2)[rows]
        if counts.sum() > MAX_PAIRS:
            return None
        ends = np.append(0, counts.cumsum()).astype(np.int32)
        slots, products = np.empty(ends[-1], dtype=np.int32), np.empty(ends[-1])
        cuts = np.union1d(np.flatnonzero(np.diff(counts)) + 1, np.arange(0, len(rows), _CHUNK))
        for start, stop in pairwise([*cuts, len(rows)]):
            # A table with a column for each row: long lines are the quicker to compute.
            places = np.arange(lengths[rows[start]])
            entries = self.sparse_part.indptr[rows[start:stop]] + places[:, None]
            first, second = np.nonzero(places[:, None] <= places)
            columns, values = self.sparse_part.indices[entries], self.sparse_part.data[entries]
            part, shape = slice(ends[start], ends[stop]), (stop - start, len(first))
            slots[part].reshape(shape).T[:] = self._slots(columns[first], columns[second])
            products[part].reshape(shape).T[:] = values[first] * values[second]
        return sparse.csc_array((products, slots, ends), (self._store_size, len(rows))), rows

    def _products(self, weights: Floats) -> Floats:
        if self._pairs is not None:
            return np.asarray(self._pairs[0] @ weights.take(self._pairs[1]))
        gram = sparse.triu(self._transposed @ sparse.diags_array(weights) @ self.sparse_part)
        return scatter(gram.data, self._slots(gram.row, gram.col), self._store_size)

    @cached_property
    def _wide(self) -> "_WideRows | None":
        """The rows of several entries, if a dense factor over them is the cheapest."""
        coupling = np.diff(self.sparse_part.indptr) > 1
        count = int(np.count_nonzero(coupling))
        if not 0 < count < self.n_sparse or count**2 > DENSE_ENTRIES:
            return None
        by_column = np.bincount(self.sparse_part[coupling].indices).astype(float)
        filling = count <= _SMALL_BORDER or by_column @ by_column >= _FILLING_PAIRS * count
        return _WideRows(self.sparse_part, coupling) if filling else None

    def dense_rows(self, rows: Ints) -> Floats:
        if not self.n_sparse:
            return self.dense[rows]
        # Indexing the sparse matrix would cost more than a few rows do.
        starts, stops = self.sparse_part.indptr[rows], self.sparse_part.indptr[rows + 1]
        owners = np.arange(len(rows)).repeat(stops - starts)
        entries = np.arange(len(owners)) + (stops - np.cumsum(stops - starts))[owners]
        block = np.zeros((len(rows), self.width))
        block[owners, self.sparse_part.indices[entries]] = self.sparse_part.data[entries]
        block[:, self.n_sparse :] = self.dense[rows]
        return block

    @cached_property
    def _by_column(self) -> tuple[Ints, Ints]:
        """The rows of the entries, column by column, and where each column's end."""
        columns = self.sparse_part.tocsc()
        return columns.indices.astype(np.intp), _nonempty_starts(columns.indptr)

    def peak_rows(self, values: Floats) -> Ints:
        """For each sparse column, the first of its rows with the largest value."""
        rows, ends = self._by_column
        entries = values[rows]
        peaks = np.flatnonzero(
            entries == np.maximum.reduceat(entries, ends[:-1]).repeat(np.diff(ends))
        )
        return np.asarray(rows[peaks[peaks.searchsorted(ends[:-1])]])

    def _row_squares(self) -> Floats:
        squares = np.append(0.0, np.cumsum(self.sparse_part.data**2))[self.sparse_part.indptr]
        return np.asarray(np.diff(squares) + np.einsum("ij,ij->i", self.dense, self.dense))

    def _column_squares(self) -> Floats:
        squares = np.bincount(self.sparse_part.indices, self.sparse_part.data**2, self.n_sparse)
        return np.append(squares, np.einsum("ij,ij->j", self.dense, self.dense))

    def on_rows(self, rows: Ints) -> "SparseMatrix":
        sparse_part = self.sparse_part[rows] if self.n_sparse else self.sparse_part
        return SparseMatrix(sparse_part, self.dense.T.take(rows, axis=1).T, self.layout)

    def times(self, point: Floats) -> Floats:
        # Unlike `@`, `dot` hands even a single column to BLAS.
        if not self.n_sparse:
            return np.asarray(self.dense.dot(point))
        values: Floats = self.sparse_part @ point[: self.n_sparse]
        if self.n_sparse < self.width:
            values += self.dense.dot(point[self.n_sparse :])
        return values

    def transpose_times(self, multipliers: Floats) -> Floats:
        total: Floats = multipliers @ self.dense
        return np.concatenate([self._transposed @ multipliers, total]) if self.n_sparse else total

    def rank(self, n_rows: int) -> int | None:
        """The rank, or None for a `P` of no simple shape, whose pivots are not at hand."""
        return None if self.layout.bandwidth is None else super().rank(n_rows)

    def _factorised(
        self, weights: Floats, curvature: Curvature | None, damping: float, ridge: float
    ) -> tuple[Solve, Floats]:
        n_sparse, leading = self.n_sparse, self.layout.leading if self.n_sparse else 0
        inner, banded = n_sparse - leading, self.layout.bandwidth is not None
        store = self._products(weights) if n_sparse and banded else np.zeros(self._store_size)
        # The last columns of the matrix: B above the upper triangle of Q.
        last = store[self._band_size :].reshape(self.width, self.width - leading)
        added = np.full(n_sparse, damping) if curvature is None else curvature.scales**2 + damping
        if n_sparse < self.width:
            roots = np.sqrt(weights)
            scaled = self.dense.T * roots
            last[n_sparse:, inner:] = scaled @ scaled.T
            if curvature is not None:
                last[n_sparse:, inner:] += curvature.factor.T @ curvature.factor
            if n_sparse:
                scaled *= roots
                few = len(scaled) <= _FEW_DENSE  # Then single products beat a transposed copy.
                last[:n_sparse, inner:].T[:] = (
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
            factorise = self._wide.solver if self._wide else partial(_by_superlu, self.sparse_part)
            forward, backward = factorise(weights, added, max(ridge, _LU_RIDGE)), _same
            half, other, shares = forward(coupling), coupling, np.zeros(0)
        else:
            forward, backward, shares = _by_band(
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

    def __init__(self, sparse_part: Any, coupling: Bools) -> None:
        self._coupling, self._squares = coupling, sparse_part.power(2).T.tocsr()
        rows = sparse_part[coupling]
        count, width = rows.shape
        layout = ColumnOrder(np.arange(count), 0, 0)
        if rows.nnz > _FULL_SHARE * count * width:
            self._columns = SparseMatrix(sparse.csr_array((width, 0)), rows.toarray().T, layout)
        else:
            self._columns = SparseMatrix(rows.T.tocsr(), np.zeros((width, 0)), layout)

    def solver(self, weights: Floats, added: Floats, ridge: float) -> Solve:
        columns, roots = self._columns, np.sqrt(weights[self._coupling])
        coupled = self._squares @ (weights * self._coupling)
        diagonal = self._squares @ (weights * ~self._coupling) + added + ridge * coupled
        diagonal[diagonal == 0] = (diagonal + coupled).max() or 1.0
        if columns.n_sparse:
            gram = columns._products(1 / diagonal).reshape(len(roots), -1)
        else:
            scaled = columns.dense.T / np.sqrt(diagonal)
            gram = scaled @ scaled.T
        gram *= roots
        gram *= roots[:, None]
        np.einsum("ii->i", gram)[:] += 1
        factor = Cholesky(gram.T, ridge=0.0)

        def once(rhs: Floats) -> Floats:
            multipliers = roots * factor.solve(roots * columns.transpose_times(rhs / diagonal))
            return np.asarray((rhs - columns.times(multipliers)) / diagonal)

        def solve(rhs: Floats) -> Floats:
            if rhs.ndim > 1:
                return np.reshape([solve(each) for each in rhs.T], rhs.T.shape).T
            first = once(rhs)
            left = rhs - columns.times(roots**2 * columns.transpose_times(first)) - diagonal * first
            return first + once(left)

        return solve


def _same(values: Floats) -> Floats:
    return values


def _by_band(band: Floats, added: Floats, ridge: float) -> tuple[Solve, Solve, Floats]:
    """Solvers with `L` and with `Lᵀ` for `P = L Lᵀ`, and the pivots' shares."""
    diagonal = band[0]
    diagonal += added[: len(diagonal)]
    sizes = add_ridge(diagonal, ridge)
    if len(band) == 1:
        scales = diagonal**-0.5

        def divide(values: Floats) -> Floats:
            return np.asarray((values.T * scales).T)

        return divide, divide, diagonal * sizes
    factor, failed = dpbtrf(band, lower=1, overwrite_ab=1)
    if failed:
        raise np.linalg.LinAlgError("The band is not positive definite.")

    def solving(trans: str) -> Solve:
        return lambda rhs: dtbtrs(factor, rhs, "L", trans)[0] if rhs.size else rhs

    return solving("N"), solving("T"), factor[0] ** 2 * sizes


def _by_superlu(sparse_part: Any, weights: Floats, added: Floats, ridge: float) -> Solve:
    """A solver with `P = Sᵀ W S + H`, which is formed only if it is sparser than `S Sᵀ`."""
    from scipy.sparse.linalg import splu

    rows = sparse.diags_array(np.sqrt(weights)) @ sparse_part
    count = rows.shape[1]
    squares = np.bincount(rows.indices, rows.data**2, count)
    diagonal = squares + added
    add_ridge(diagonal, ridge)
    extra = sparse.diags_array(added + np.maximum(diagonal - squares - added, ridge * squares))
    by_row, by_column = np.diff(rows.indptr).astype(float), np.bincount(rows.indices).astype(float)
    if by_row @ by_row <= by_column @ by_column:
        system = rows.T @ rows + extra
    else:
        system = sparse.block_array([[extra, rows.T], [rows, -sparse.eye_array(len(weights))]])
    try:
        factor = splu(system.tocsc(), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
    except RuntimeError as error:
        raise np.linalg.LinAlgError(str(error)) from None

    def once(rhs: Floats) -> Floats:
        padded = np.zeros((system.shape[0], *rhs.shape[1:]))
        padded[:count] = rhs
        return np.asarray(factor.solve(padded)[:count])

    def solve(rhs: Floats) -> Floats:
        first = once(rhs)
        return first + once(rhs - rows.T @ (rows @ first) - extra @ first)

    return solve
