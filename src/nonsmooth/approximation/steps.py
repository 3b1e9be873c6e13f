"""The two steps towards the best `p/q`: the linear programme, and Remez's shortcut.

The error is `w (z p/q − f)`, for a function `f`, a weight `w` and a known factor `z` (see
`target`). The unknowns are the polynomials `p` and `q`, of degrees `n` and `m`.

**The programme.** Where `q > 0`, the error is at most `Δ` exactly if `|w z p − w f q| ≤ Δ q`,
which is linear in `p` and `q`. So the largest error is quasiconvex, and one linear programme tests
a level, as for the paper's networks. Taking each solution's error as the next level is the method
of differential correction. The library's exact solver solves the programme.

**Remez's step.** Given the `n + m + 2` points at which the error should alternate, the *reference*,
`p`, `q` and the level solve one eigenproblem. The peaks of that error are a better reference.
"""

import numpy as np
from scipy.linalg import eig, qr, solve_triangular

from nonsmooth.approximation.rational import Basis, Degrees, Rational, differences
from nonsmooth.approximation.target import EPS, Target
from nonsmooth.arrays import Floats
from nonsmooth.core.problem import Problem
from nonsmooth.errors import SolverError
from nonsmooth.solvers.table import KINDS

Pattern = tuple[int, ...]
"""The sign of a denominator on each interval. The first is 1."""


def stretched(target: Target, peaks: Floats, count: int) -> Floats:
    """`count` points that are spread like `peaks`, or like Chebyshev's if there are none."""
    intervals, power = target.domain.interval_of(peaks), 2 if target.squared else 1
    widths = target.domain.high - target.domain.low
    shares = np.bincount(intervals, minlength=len(widths)) if len(peaks) else np.sqrt(widths)
    counts = np.diff(np.round(np.cumsum(shares) * count / shares.sum()), prepend=0).astype(int)
    points = []
    for index, (low, high) in enumerate(target.domain.intervals):
        # Chebyshev points are evenly spaced in the angle, so it is interpolated.
        start, width = low**power, high**power - low**power
        places = ((peaks[intervals == index] ** power - start) / width).clip(0, 1)
        angles = np.arcsin(np.sqrt(places if len(places) > 1 else [0.0, 1.0]))
        steps = np.linspace(0, len(angles) - 1, counts[index])
        angles = np.interp(steps, np.arange(len(angles)), angles)
        points.append(((start + width * np.sin(angles) ** 2) ** (1 / power)).clip(low, high))
    return np.concatenate(points)


def _rows(target: Target, x: Floats) -> tuple[Floats, Floats, Floats]:
    """The points, `W = |w z|` and `F = w f sign z`, so that the error is `W p/q − F`."""
    x, values, weights = target.sample(np.unique(target.off_zeros(x)))
    z = target.factor(x)
    return x, weights * np.abs(z), weights * values * np.sign(z)


def remez_step(
    target: Target, reference: Floats, last: Rational | None, degrees: Degrees, pattern: Pattern
) -> tuple[Rational, float] | None:
    """The function whose error is `±h` in turn on the reference, and `|h|`, if there is one.

    It solves `W p − F q = ± h q`. Projecting out `p` leaves an eigenproblem for `q` and `h`.
    """
    n, m = degrees
    if len(reference) < n + m + 2:
        return None
    x, W, F = _rows(target, reference)
    if len(x) < n + m + 2:
        return None
    # An estimate of |q| chooses the nodes and scales the rows.
    if not m:
        log_q = np.zeros(len(x))
    elif last:
        log_q = last.denominator(x)[1]
    else:
        # On a good reference, `q² / W` is roughly the product of the distances to the others.
        distances = np.log(np.abs(differences(x, x, target.squared))).sum(axis=0)
        log_q = (distances + np.log(np.maximum(W, W[W > 0].min(initial=1.0)))) / 2
    basis = Basis.among(x, W, log_q, degrees, target.squared)
    P, Q = basis.matrices(x, log_q)
    P = P * W[:, None]
    p_sizes, q_sizes = np.abs(P).max(axis=0), np.abs(Q).max(axis=0)
    P, Q = P / p_sizes, Q / q_sizes
    if not (np.isfinite(P).all() and np.isfinite(Q).all()):
        return None
    # The last columns of U are orthogonal to every numerator.
    U, R = qr(P, check_finite=False)
    turns, null = (-1.0) ** np.arange(len(x)), U[:, n + 1 :].T
    levels, vectors = eig(null * -F @ Q, null * turns @ Q, check_finite=False)
    # At most one eigenvector has the pattern's signs all over the reference.
    signs = np.sign(Q @ vectors.real).T @ target.domain.spread(pattern, x)
    fits = np.flatnonzero((np.abs(signs) == len(x)) & np.isfinite(levels) & (levels.imag == 0))
    if not len(fits) or not R.diagonal().all():
        return None
    level, b = levels[fits[0]].real, vectors[:, fits[0]].real * np.sign(signs[fits[0]])
    wanted = U[:, : n + 1].T @ ((F + level * turns) * (Q @ b))
    a = solve_triangular(R[: n + 1], wanted, check_finite=False)
    size = np.abs(b / q_sizes).max()
    return Rational(basis, a / p_sizes / size, b / q_sizes / size), abs(level)


def programme_step(
    target: Target,
    grid: Floats,
    current: Rational,
    current_pattern: Pattern,
    level: float,
    degrees: Degrees,
    pattern: Pattern,
) -> tuple[Rational, Rational] | None:
    """The current function and the solution of the programme at the level `Δ`, in one basis.

    With `E = (W p − F q) / Δ`, and both `E` and `q` divided by the current denominator, the
    error is below `Δ` exactly if `|E| < q`. For a suitable multiple of `p` and `q`, that says
    `max |q ± E − 1| < 1`: a linear max-norm fit to targets of one.
    """
    x, W, F = _rows(target, grid)
    # Sizes of q are held as logarithms, since they can span more than the range of doubles.
    log_q = current.denominator(x)[1]
    for gap in np.flatnonzero(np.diff(np.multiply(current_pattern, pattern))):
        # A factor of both p and q, with a root in this gap, changes the pattern alone.
        middle = (target.domain.high[gap : gap + 1] + target.domain.low[gap + 1]) / 2
        log_q += np.log(np.abs(differences(x, middle, target.squared)[0]))
    if len(x) < sum(degrees) + 2 or not np.isfinite(log_q).all():
        return None
    basis = Basis.among(x, W, log_q, degrees, target.squared)
    P, Q = (
        matrix * target.domain.spread(pattern, x)[:, None] for matrix in basis.matrices(x, log_q)
    )
    # The current function in the new basis: at a node, only that node's column counts.
    p_rows, q_rows = x.searchsorted(basis.p_nodes), x.searchsorted(basis.q_nodes)
    a = current(basis.p_nodes) / P[p_rows].diagonal()
    b = 1 / Q[q_rows].diagonal()

    E = np.hstack([P * W[:, None], -Q * F[:, None]]) / level
    Q = np.hstack([np.zeros_like(P), Q])
    solution = _fit_to_ones(np.vstack([Q + E, Q - E]))
    if solution is None or not solution[len(a) :].any():
        return None
    size = np.abs(b).max()
    new_a, new_b = np.split(solution / size, [len(a)])
    return Rational(basis, a / size, b / size), Rational(basis, new_a, new_b)


def _fit_to_ones(matrix: Floats) -> Floats | None:
    """The `c` that minimises `max |matrix c − 1|`, by the library's exact solver, if it can."""
    sizes = np.abs(matrix).max(axis=0)
    if not (np.isfinite(sizes).all() and sizes.all()):
        return None
    # The columns nearly cancel, by a factor of the level. The solver would drop such directions
    # as rounding noise, so it is given an orthonormal basis.
    U, R, order = qr(matrix / sizes, mode="economic", pivoting=True, check_finite=False)
    rank = int(np.count_nonzero(np.abs(R.diagonal()) > EPS * abs(R[0, 0])))
    kind = KINDS["uniform"]
    problem = Problem(U[:, :rank], np.ones(len(U)), kind.loss, fit_intercept=False)
    try:
        weights = kind.solvers[0](problem, tie_break="basic", tol=1e-10).network.weights[0]
    except SolverError:
        return None  # The search then ends with its bounds apart, and says so.
    solution = np.zeros(len(sizes))
    solution[order[:rank]] = solve_triangular(R[:rank, :rank], weights, check_finite=False)
    return np.asarray(solution / sizes)
