"""All rows of a problem, in coordinates that keep sparse columns sparse and whiten the others.

The rows are the data `(x_i, 1)`, then a unit row for each weight that has a bound or a penalty,
and then the constraints. For coordinates `x`, they predict `matrix.times(x)`.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.precision import EXACT
from nonsmooth.core.problem import Problem
from nonsmooth.solvers.general.layout import Layout
from nonsmooth.solvers.general.normal import Curvature, Matrix
from nonsmooth.solvers.linear.dense import SAFE_CONDITION, inverse_cholesky
from nonsmooth.solvers.linear.rank import Cutoff, count_real

_DENSE_SHARE = 0.5
_FEW_COLUMNS = 500
LIMIT_WEIGHT = 0.1


class Design:
    """`shift` is taken off the intercept, so that a large offset of the targets costs no digits.

    `limit_weight` is that of a limit's row in the whitening, beside all the data's. It counts where
    they say nothing.
    """

    def __init__(self, problem: Problem, shift: float, limit_weight: float = LIMIT_WEIGHT) -> None:
        X, self.problem, self.shift = problem.X, problem, shift
        self.n_data, n_features = X.shape
        self.held, self.extra, low, high = _limit_rows(problem)
        dense = self._dense_columns = _dense_columns(problem)
        thin = np.setdiff1d(np.arange(n_features), dense, assume_unique=True)

        # Sparse columns are only scaled, to a largest entry of 1.
        rows = sparse.csr_array((self.n_data + len(low), 0))
        self._scales = np.ones(len(thin))
        self._means = np.zeros(len(thin))
        if len(thin):
            inputs: Any = X[:, thin] if len(dense) else X
            # The columns of a wide array have no zeros to keep, so they can be centred.
            if problem.fit_intercept and not (problem.is_sparse or self.extra[:, [-1]].nnz):
                self._means = np.where(np.ptp(inputs, axis=0), inputs.mean(axis=0), inputs[0])
                inputs = inputs - self._means
            rows = sparse.csr_array(inputs)
            peaks = np.zeros(len(thin))
            np.maximum.at(peaks, rows.indices, np.abs(rows.data))
            self._scales = 1 / np.where(peaks > 0, peaks, 1.0)
            rows = sparse.vstack([rows, self.extra[:, thin]], format="csr")
            rows.data *= self._scales[rows.indices]
            rows.sum_duplicates()
        layout = Layout.of(rows, self.n_data)
        self._thin_columns, self._scales = thin[layout.order], self._scales[layout.order]
        self._means = self._means[layout.order]
        rows = rows[:, layout.order].sorted_indices() if layout.leading < len(thin) else rows

        start = rows.indptr[self.n_data]
        lengths = np.diff(rows.indptr[self.n_data :])
        squares: Any = np.bincount(
            np.arange(len(low)).repeat(lengths), rows.data[start:] ** 2, len(low)
        )
        block: Any = X[:, dense] if len(thin) else X
        block = block.toarray() if problem.is_sparse else block
        columns = self._whiten(block, squares, limit_weight)
        norms = np.sqrt(squares + np.square(columns[self.n_data :]).sum(axis=1))
        self.norms = np.where(norms > 0, norms, 1.0)
        """The rows of the limits are divided by these."""
        columns[self.n_data :] /= self.norms[:, None]
        rows.data[start:] /= self.norms.repeat(lengths)
        self.matrix = Matrix(rows, columns, layout)
        moved = self.extra @ np.append(np.zeros(n_features), shift)
        self.limits = low, high
        """As given."""
        self.low, self.high = (low - moved) / self.norms, (high - moved) / self.norms

    def _whiten(self, block: Floats, thin_squares: Floats, limit_weight: float) -> Floats:
        """Orthogonal columns for `block` and the intercept. Exact dependencies get zero columns."""
        problem, (n_rows, count) = self.problem, block.shape
        cutoff = Cutoff(replace(problem, precision=EXACT))
        width = count + problem.fit_intercept
        columns = np.ones((n_rows + len(thin_squares), width), order="F")
        centred = columns[:n_rows, :count]
        centred[:] = block
        top, bottom = centred.max(axis=0), centred.min(axis=0)
        mean = np.where(top > bottom, centred.mean(axis=0), top) * problem.fit_intercept
        peaks = np.maximum(top - mean, mean - bottom)
        scales = cutoff.scales(peaks, mean)
        # Rounding's share of a large offset keeps a column out only if no limit holds it.
        scales = np.where(np.isin(self._dense_columns, self.extra.indices), peaks, scales)
        scales[peaks == 0] = 1.0
        centred -= mean
        centred /= scales
        mapping = np.zeros((count + 1, width))
        mapping[:count, :count] = np.diag(1 / scales)
        if problem.fit_intercept:
            mapping[count] = np.append(-mean / scales, 1.0)

        limits = self.extra[:, np.append(self._dense_columns, -1)] @ mapping
        norms = np.sqrt(thin_squares + np.square(limits).sum(axis=1))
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
        """`(w, b)`."""
        split = self.matrix.split
        parameters = np.zeros(self.problem.X.shape[1] + 1)
        parameters[self._thin_columns] = self._scales * point[:split]
        parameters[np.append(self._dense_columns, -1)] = self._mapping @ point[split:]
        parameters[-1] += self.shift - self._means @ parameters[self._thin_columns]
        return parameters

    def pull_back(self, gradient: Any) -> Floats:
        """A gradient in `(w, b)` as one in the coordinates, without the exact dependencies."""
        dense = gradient[np.append(self._dense_columns, -1)] @ self._mapping
        dense[len(dense) - self._n_null :] = 0.0
        thin = gradient[self._thin_columns] - self._means * gradient[-1]
        return np.append(thin * self._scales, dense).astype(np.float64)

    def squared_norm(self) -> Curvature:
        """`H` with `xᵀ H x = ‖w‖²`."""
        return Curvature(self._scales, self._mapping[:-1])


def _limit_rows(problem: Problem) -> tuple[Ints, Any, Floats, Floats]:
    """The weights that get a row, all rows beyond the data's, and their limits."""
    n_features = problem.X.shape[1]
    low, high = np.full(n_features, -np.inf), np.full(n_features, np.inf)
    if problem.bounds is not None:
        low, high = problem.bounds.low, problem.bounds.high
    held = np.flatnonzero(np.isfinite(low) | np.isfinite(high) | (problem.alpha > 0))
    units = np.ones(len(held)), held, np.arange(len(held) + 1)
    rows = sparse.csr_array(units, shape=(len(held), n_features + 1))
    if problem.constraints is None:
        return held, rows, low[held], high[held]
    limits = problem.constraints.limits
    rows = sparse.vstack([rows, sparse.csr_array(problem.constraints.matrix)], format="csr")
    return held, rows, np.append(low[held], limits.low), np.append(high[held], limits.high)


def _dense_columns(problem: Problem) -> Ints:
    X: Any = problem.X
    n_rows, n_features = X.shape
    columns = np.arange(n_features)
    if problem.is_sparse:
        counts = np.bincount(X.indices, minlength=n_features)
        columns = np.flatnonzero(counts > _DENSE_SHARE * n_rows)
    # Their normal matrix would be far larger than they are.
    return columns[:0] if len(columns) > max(2 * n_rows, _FEW_COLUMNS) else columns


def _whitener(columns: Floats, cutoff: Cutoff, offsets: Floats) -> tuple[Floats, Floats, int]:
    """`T` that makes `columns` orthogonal, their exact dependencies, and a count of weak ones."""
    n_rows, width = columns.shape
    none = np.zeros((width, 0))
    if not width:
        return none, none, 0
    gram = columns.T @ columns / n_rows
    try:
        inverse = inverse_cholesky(gram)
        if np.sqrt(gram.trace() * np.vdot(inverse, inverse)) < min(
            SAFE_CONDITION, 1 / cutoff.rcond
        ):
            return inverse.T, none, 0
    except np.linalg.LinAlgError:
        pass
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
