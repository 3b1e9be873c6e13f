"""All rows of a problem, in coordinates that keep sparse columns sparse and whiten the others.

The rows are the data `(x_i, 1)`, then a unit row for each weight that has a bound or a penalty,
and then the constraints. The dense columns are made orthogonal over all these rows together,
because a limit can hold a direction of the weights that the data leave free.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.matrices import column_moments
from nonsmooth.core.precision import EXACT
from nonsmooth.core.problem import Problem
from nonsmooth.solvers.linalg.dense import SAFE_CONDITION, gram_whitener
from nonsmooth.solvers.linalg.matrix import Curvature, DenseMatrix, Matrix
from nonsmooth.solvers.linalg.rank import Cutoff, count_real

_DENSE_SHARE = 0.5
"""The share of nonzero entries from which a column is dense, and may have a large offset."""
_FEW_COLUMNS = 500
"""The dense columns that are whitened however few the rows. It takes hundredths of a second."""
_FEW_CELLS = 50_000
"""The cells up to which constraints are quicker as an array than as a sparse matrix."""
_SAMPLED_ROWS = 256
"""The rows that are looked at to tell a column's order of magnitude."""


class LimitRows:
    """`low ≤ L θ ≤ high` for `θ = (w, b)`: unit rows for `weights`, then the constraints."""

    def __init__(self, problem: Problem) -> None:
        self.problem, n_features = problem, problem.X.shape[1]
        low, high = np.full(n_features, -np.inf), np.full(n_features, np.inf)
        if problem.bounds is not None:
            low, high = problem.bounds.low, problem.bounds.high
        self.weights = np.flatnonzero(np.isfinite(low) | np.isfinite(high) | (problem.alpha > 0))
        """The positions of the weights that have a bound or a penalty."""
        self.low, self.high = low[self.weights], high[self.weights]
        self.constraints: Any = np.zeros((0, n_features + 1))
        if problem.constraints is not None:
            self.constraints, limits = problem.constraints.matrix, problem.constraints.limits
            if (
                not isinstance(self.constraints, np.ndarray)
                and np.prod(self.constraints.shape) <= _FEW_CELLS
            ):
                self.constraints = self.constraints.toarray()
            self.low, self.high = np.append(self.low, limits.low), np.append(self.high, limits.high)

    def __len__(self) -> int:
        return len(self.low)

    def times(self, parameters: Floats) -> Floats:
        """`L θ`, in the precision of `θ`."""
        return np.concatenate([parameters[self.weights], self.constraints @ parameters])

    def transpose_times(self, multipliers: Floats) -> Floats:
        total: Floats = multipliers[len(self.weights) :] @ self.constraints
        total[self.weights] += multipliers[: len(self.weights)]
        return total

    def term_sizes(self, parameters: Floats) -> Floats:
        """`|L| |θ|`, to which the rounding of `L θ` is proportional."""
        sizes = np.abs(parameters)
        return np.concatenate([sizes[self.weights], abs(self.constraints) @ sizes])

    def dense_columns(self, columns: Ints) -> Floats:
        block = self.constraints[:, columns]
        block = block if isinstance(block, np.ndarray) else block.toarray()
        return np.vstack([self.weights[:, None] == columns, block]).astype(float, copy=False)

    def sparse_columns(self, columns: Ints) -> Any:
        from scipy import sparse

        count = len(self.weights)
        entries = np.ones(count), self.weights, np.arange(count + 1)
        units = sparse.csr_array(entries, shape=(count, self.constraints.shape[1]))
        return sparse.vstack([units, sparse.csr_array(self.constraints)], format="csr")[:, columns]

    @cached_property
    def on_intercept(self) -> Floats:
        """The last column of `L`."""
        return self.dense_columns(np.array([self.problem.X.shape[1]]))[:, 0]

    @cached_property
    def natural_sizes(self) -> Floats:
        """`|L| |θ|` for parameters of which each moves the predictions by about 1."""
        X = self.problem.X
        means, sizes = column_moments(X[:: X.shape[0] // _SAMPLED_ROWS + 1])
        sizes = sizes if self.problem.fit_intercept else np.hypot(means, sizes)
        return self.term_sizes(np.append(1 / np.where(sizes > 0, sizes, 1.0), 1.0))


class Design:
    """The rows as `matrix`, whose coordinates are the sparse columns' and then the dense ones'.

    `limit_weight` is the weight of a limit's row in the whitening, beside all the data's. It
    matters only in directions that the data hardly see. Dense columns are centred at the row
    `anchor`, or else at their means.
    """

    def __init__(
        self, problem: Problem, limits: LimitRows, limit_weight: float, anchor: int | None
    ) -> None:
        X: Any = problem.X
        self.problem, self._limits = problem, limits
        n_data, n_features = X.shape
        is_dense = np.ones(n_features, dtype=bool)
        if problem.is_sparse:
            is_dense = np.bincount(X.indices, minlength=n_features) > _DENSE_SHARE * n_data
        if np.count_nonzero(is_dense) > max(2 * n_data, _FEW_COLUMNS):
            is_dense[:] = False  # Their normal matrix would be far larger than they are.
        self._sparse = np.flatnonzero(~is_dense)
        self._dense = np.append(np.flatnonzero(is_dense), n_features)
        """The positions of the dense columns, and of the intercept."""
        self._scales, self._means = np.ones(len(self._sparse)), np.zeros(len(self._sparse))

        squares: Any = np.zeros(len(limits))
        if len(self._sparse):
            from nonsmooth.solvers.linalg.sparse import SparseMatrix  # Loads scipy.sparse.

            rows, layout = self._scaled_sparse_columns()
            start, lengths = rows.indptr[n_data], np.diff(rows.indptr[n_data:])
            owners = np.arange(len(limits)).repeat(lengths)
            squares = np.bincount(owners, rows.data[start:] ** 2, len(limits))
        block = X[:, self._dense[:-1]] if len(self._sparse) else X
        block = block.toarray() if problem.is_sparse else block
        columns = self._whitened(block, squares, limit_weight, anchor)
        norms = np.sqrt(squares + np.square(columns[n_data:]).sum(axis=1))
        self.norms = np.where(norms > 0, norms, 1.0)
        """The rows of the limits are divided by these."""
        columns[n_data:] /= self.norms[:, None]
        self.matrix: Matrix = DenseMatrix(columns)
        if len(self._sparse):
            rows.data[start:] /= self.norms.repeat(lengths)
            self.matrix = SparseMatrix(rows, columns, layout)

    def _scaled_sparse_columns(self) -> tuple[Any, Any]:
        """The sparse columns of all rows, with a largest entry of 1 and reordered; and that
        order.
        """
        from scipy import sparse

        from nonsmooth.solvers.linalg.sparse import ColumnOrder

        problem, limits = self.problem, self._limits
        inputs: Any = problem.X[:, self._sparse] if len(self._dense) > 1 else problem.X
        # The columns of a wide array have no zeros to keep, so they can be centred.
        if problem.fit_intercept and not (problem.is_sparse or limits.on_intercept.any()):
            self._means = np.where(np.ptp(inputs, axis=0), inputs.mean(axis=0), inputs[0])
            inputs = inputs - self._means
        rows = sparse.csr_array(inputs, copy=not len(limits))
        peaks = np.zeros(len(self._sparse))
        np.maximum.at(
            peaks, rows.indices.astype(np.intp), np.abs(rows.data, out=np.empty(rows.nnz))
        )
        scales = 1 / np.where(peaks > 0, peaks, 1.0)
        if len(limits):
            rows = sparse.vstack([rows, limits.sparse_columns(self._sparse)], format="csr")
        rows.data *= scales.take(rows.indices)
        rows.sum_duplicates()
        layout = ColumnOrder.of(rows, len(problem.y))
        order = layout.order
        self._sparse, self._means = self._sparse[order], self._means[order]
        self._scales = scales[order]
        return rows[:, order].sorted_indices() if layout.leading < len(order) else rows, layout

    def _whitened(
        self, block: Floats, sparse_squares: Floats, limit_weight: float, anchor: int | None
    ) -> Floats:
        """Orthogonal columns for `block` and the intercept. Exact dependencies get zero columns."""
        problem, (n_rows, count) = self.problem, block.shape
        cutoff = Cutoff(replace(problem, precision=EXACT))
        width = count + problem.fit_intercept
        columns = np.ones((n_rows + len(sparse_squares), width), order="F")
        centred = columns[:n_rows, :count]
        centred[:] = block
        top, bottom = centred.max(axis=0), centred.min(axis=0)
        mean = centred.mean(axis=0) if anchor is None else centred[anchor]
        mean = np.where(top > bottom, mean, top) if problem.fit_intercept else np.zeros(count)
        peaks = np.maximum(top - mean, mean - bottom)
        limits = self._limits.dense_columns(self._dense)
        # Rounding's share of a large offset keeps a column out only if no limit holds it.
        scales = np.where(limits[:, :-1].any(axis=0), peaks, cutoff.scales(peaks, mean))
        scales[peaks == 0] = 1.0
        centred -= mean
        centred /= scales
        mapping = np.zeros((count + 1, width))
        mapping[:count, :count] = np.diag(1 / scales)
        if problem.fit_intercept:
            mapping[count] = np.append(-mean / scales, 1.0)

        limits = limits @ mapping
        norms = np.sqrt(sparse_squares + np.square(limits).sum(axis=1))
        shares = limit_weight * np.sqrt(n_rows) / np.where(norms > 0, norms, 1.0)
        columns[n_rows:] = limits * shares[:, None]
        whitener, null, self.n_dropped = _whitener(columns, cutoff, mean / scales)
        self._mapping = mapping @ np.column_stack([whitener, null])
        self._n_null = null.shape[1]
        whitened = np.zeros((len(columns), self._mapping.shape[1]), order="F")
        np.matmul(whitener.T, columns.T, out=whitened.T[: whitener.shape[1]])
        whitened[n_rows:] /= shares[:, None]
        return whitened

    def parameters(self, point: Floats) -> Floats:
        """`(w, b)` for a point, or for several side by side."""
        n_sparse = len(self._sparse)
        parameters = np.zeros((self.problem.X.shape[1] + 1, *point.shape[1:]))
        parameters[self._sparse] = (self._scales * point[:n_sparse].T).T
        parameters[self._dense] = self._mapping @ point[n_sparse:]
        parameters[-1] -= self._means @ parameters[self._sparse]
        return parameters

    def pull_back(self, gradient: Floats, with_dependencies: bool = False) -> Floats:
        """A gradient in `(w, b)` as one in the coordinates, of which some may be dependencies."""
        of_dense = gradient[self._dense] @ self._mapping
        if not with_dependencies:
            of_dense[len(of_dense) - self._n_null :] = 0.0
        of_sparse = gradient[self._sparse] - self._means * gradient[-1]
        return np.append(of_sparse * self._scales, of_dense).astype(np.float64)

    def squared_norm(self) -> Curvature:
        """`H` with `xᵀ H x = ‖w‖²`."""
        return Curvature(self._scales, self._mapping[:-1])


def _whitener(columns: Floats, cutoff: Cutoff, offsets: Floats) -> tuple[Floats, Floats, int]:
    """`T` that makes `columns` orthogonal, their exact dependencies, and a count of weak ones."""
    n_rows, width = columns.shape
    none = np.zeros((width, 0))
    if not width:
        return none, none, 0
    gram = columns.T @ columns / n_rows
    whitener, condition = gram_whitener(gram)
    if condition < min(SAFE_CONDITION, 1 / cutoff.rcond):
        return whitener, none, 0
    triangle = np.linalg.qr(columns, mode="r") / np.sqrt(n_rows)
    _, singular, right = np.linalg.svd(triangle)
    strongest = max(float(singular[0]), 1.0)
    rank = int(np.count_nonzero(singular > cutoff.rcond * strongest))
    # What is left out counts as an exact dependency by the rule of the dense basis.
    sizes = np.sqrt(gram.diagonal())
    offsets = np.pad(offsets, (0, width - len(offsets))) * (sizes > 0)
    levels = cutoff.levels(np.where(sizes > 0, sizes, 1.0), offsets, strongest)
    real = max(count_real(triangle / levels.exact, int(np.count_nonzero(sizes))), rank)
    return right[:rank].T / singular[:rank], right[real:].T, real - rank
