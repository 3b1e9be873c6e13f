"""Factorisations of the leading block `P` of the normal equations: banded, or by SuperLU."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpbtrf, dtbtrs

from nonsmooth.arrays import Floats

Solve = Callable[[Floats], Floats]


def add_ridge(diagonal: Floats, ridge: float) -> Floats:
    """Add the ridge in place, and return the entries' inverses. An empty column gets 0."""
    empty = diagonal == 0
    diagonal *= 1 + ridge
    diagonal[empty] = diagonal.max(initial=0.0) or 1.0
    return np.asarray(~empty / diagonal)


def by_band(band: Floats, added: Floats, ridge: float) -> tuple[Solve, Solve, Floats]:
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


def by_superlu(thin: Any, weights: Floats, added: Floats, ridge: float) -> Solve:
    """A solver with `P = Sᵀ W S + H`, which is formed only if it is sparser than `S Sᵀ`."""
    from scipy.sparse.linalg import splu

    rows = sparse.diags_array(np.sqrt(weights)) @ thin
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
