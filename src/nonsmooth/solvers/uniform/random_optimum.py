"""One of the many exact fits of wide data, drawn as a simplex code might reach it.

Such a code ends on a basic solution, which has as many nonzero weights as there are rows. Both
rules choose among the columns of `[1, X]`, unscaled, and then solve on those columns.
"""

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dgemqrt, dgeqrt, dgetrf, dgetrs

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.errors import InputError
from nonsmooth.solvers.budget import DEFAULT_TOL

LARGEST_JITTER = 1.5
BLOCK = 48
"""Columns taken between two projections of all the others."""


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
    residual is then projected off all columns taken (orthogonal matching pursuit).
    """
    size, width = design.shape
    taken = np.zeros(size, dtype=np.intp)
    # The columns and the residual (last), in a basis of what the earlier blocks leave over.
    rest = np.column_stack([design, targets])
    triangle = np.zeros((size, width + 1))
    for first in range(0, size, BLOCK):
        count = min(BLOCK, size - first)
        residual, basis = rest[:, -1].copy(), np.zeros((count, len(rest)))
        for step in range(count):
            scores = np.abs(residual @ rest)[:-1] * rng.uniform(1, LARGEST_JITTER, width)
            scores[taken[: first + step]] = -1.0
            taken[first + step] = scores.argmax()
            column = rest[:, taken[first + step]].copy()
            for _ in range(2):  # One pass of Gram–Schmidt is not enough for similar columns.
                column -= (basis @ column) @ basis
            basis[step] = column / np.linalg.norm(column)
            residual -= (basis[step] @ residual) * basis[step]
        # rest ← Qᵀ rest, for the block's QR factorisation; its first rows are then final.
        reflectors, scales, _ = dgeqrt(count, rest[:, taken[first : first + count]])
        rest = dgemqrt(reflectors, scales, rest.T, side="R", overwrite_c=True)[0].T
        triangle[first : first + count], rest = rest[:count], rest[count:]
    return taken, dtrsv(triangle[:, taken], triangle[:, -1])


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
