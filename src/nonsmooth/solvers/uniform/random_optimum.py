"""One of the many exact fits of wide data, drawn as a simplex code might reach it.

Such a code ends on a basic solution, which has as many nonzero weights as there are rows. Both
rules choose among the columns of `[1, X]`, unscaled, and then solve on those columns.

With more weights than rows, the paper's linear programme has infinitely many optima, and which one
its solver returned is not known. Each seed of a rule gives one that it could have been.
"""

import numpy as np
from scipy.linalg.blas import dgemm, dtrsv
from scipy.linalg.lapack import dgeqrt, dgetrf, dgetrs

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.errors import InputError
from nonsmooth.solvers.budget import DEFAULT_TOL

LARGEST_JITTER = 1.5
"""A column's score is multiplied by up to this, so that seeds take different columns."""
GATHER_COST = 16
"""Picking a column out of a matrix stored by rows takes about as long as multiplying this many."""
BLOCK = 48
"""Columns taken between two projections of all the others, which then run as matrix products."""


def solve(
    problem: Problem,
    *,
    tie_break: str,
    seed: int | None = 0,
    tol: float = DEFAULT_TOL,
    atol: float | None = None,
) -> Solution:
    """Fit the rows to within `atol`, or else `tol` of the targets' size, or refuse."""
    X, y, activation = problem.X, problem.y, problem.activation
    refusal = InputError(
        f"tie_break {tie_break} draws one of many exact fits, so it needs linearly independent "
        "rows, no more of them than weights, and targets that the activation reaches. "
        "Use basic or min_norm."
    )
    bottom, top = activation.range
    if len(y) > X.shape[1] + 1 or y.min() <= bottom or y.max() >= top:
        raise refusal
    design, targets = np.column_stack([np.ones(len(y)), X]), activation.inverse(y)
    parameters = np.zeros(design.shape[1])
    # Dependent rows end in a division by zero, and so in a loss that is refused.
    with np.errstate(all="ignore"):
        columns, values = RULES[tie_break](design, targets, np.random.default_rng(seed))
        parameters[columns] = values
        network = Network(activation, parameters[None, 1:], parameters[:1])
        loss = problem.loss_of(network)
    if not loss <= (tol * np.abs(y).max() if atol is None else atol):
        raise refusal
    return Solution(network, loss, multipliers=np.zeros(len(y)), n_iter=len(y))


def by_column(design: Floats, targets: Floats, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """As a primal method prices: take the column most in line with the residual, and repeat.

    Each score `|residual · column|` is multiplied by a fresh uniform number in [1, 1.5], and the
    residual is then projected off all columns taken (orthogonal matching pursuit). Returns the
    columns and their weights.
    """
    size, width = design.shape
    taken = np.zeros(size, dtype=np.intp)
    # This becomes Qᵀ [design, targets], for the QR factorisation of the columns taken.
    reduced = np.empty((size, width + 1))
    # A power of two rounds nothing, and brings the entries within the range of single precision.
    scale = 2.0 ** -np.frexp(max(design.max(), -design.min()))[1]
    np.multiply(design, scale, out=reduced[:, :-1])
    reduced[:, -1] = targets
    for first in range(0, size, BLOCK):
        count = min(BLOCK, size - first)
        # The rows above are final. These hold what the earlier blocks leave of each column.
        rest = reduced[first:]
        pricing = _Pricing(rest[:, :-1])
        residual, basis = rest[:, -1].copy(), np.empty((count, len(rest)))
        for step, jitter in enumerate(rng.uniform(1, LARGEST_JITTER, (count, width))):
            taken[first + step] = pricing.best(residual, jitter, taken[: first + step])
            column, earlier = rest[:, taken[first + step]].copy(), basis[:step]
            for _ in range(2):  # One pass of Gram–Schmidt is not enough for similar columns.
                column -= (earlier @ column) @ earlier
            basis[step] = column = column / np.sqrt(column @ column)
            residual -= (column @ residual) * column
        # rest ← Qᵀ rest, with this block's Q = I − V T Vᵀ in LAPACK's compact form. BLAS works in
        # place, so the assignment is free.
        factors, T, _ = dgeqrt(count, rest[:, taken[first : first + count]])
        V = np.tril(factors, -1) + np.eye(*factors.shape)
        rest.T[:] = dgemm(-1.0, ((V @ np.triu(T)).T @ rest).T, V.T, 1.0, rest.T, overwrite_c=True)
    return taken, scale * dtrsv(reduced[:, taken], reduced[:, -1])


class _Pricing:
    """Finds the column with the largest `jitter · |residual · column|`.

    Each search reads the whole matrix, so its time is that of the memory. A copy in single
    precision halves it. Where the copy's rounding could change the winner, doubles decide.
    """

    def __init__(self, columns: Floats) -> None:
        self.columns, self.rounded = columns, columns.astype(np.float32)
        longest = np.sqrt(np.einsum("ij,ij->j", self.rounded, self.rounded).max())
        # Rounding a unit vector and a column of m entries, and then their product, errs by at most
        # (m + 2) ε / 2 of the column's length. Two scores are compared, each times its jitter.
        self.doubt = LARGEST_JITTER * (len(columns) + 2) * float(np.finfo(np.float32).eps * longest)

    def best(self, residual: Floats, jitter: Floats, excluded: Ints) -> int:
        direction = (residual / (np.sqrt(residual @ residual) or 1.0)).astype(np.float32)
        scores = np.abs(direction @ self.rounded) * jitter
        scores[excluded] = -1.0
        winner = int(scores.argmax())
        close = (scores >= scores[winner] - self.doubt).nonzero()[0]
        if len(close) <= 1:
            return winner
        if len(close) * GATHER_COST < len(scores):
            exact = residual @ self.columns[:, close]
        else:
            exact = (residual @ self.columns)[close]
        return int(close[(np.abs(exact) * jitter[close]).argmax()])


def by_row(design: Floats, targets: Floats, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """As a dual method pivots: eliminate the rows in random order, each by its largest entry."""
    size, width = design.shape
    order = rng.permutation(size)
    # Partial pivoting on the transpose: (the rows, on the chosen columns)ᵀ = L U
    factors, swaps, _ = dgetrf(design[order].T, overwrite_a=True)
    columns = np.arange(width)
    for step, other in enumerate(swaps):
        columns[step], columns[other] = columns[other], columns[step]
    return columns[:size], dgetrs(factors[:size], np.arange(size), targets[order], trans=1)[0]


RULES = {"by_column": by_column, "by_row": by_row}
