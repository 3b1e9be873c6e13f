"""The regularised uniform classifier: its coordinates, its settings and its threshold.

It takes the smallest weights that keep the mean of each class's largest deviations, its *tail*,
within a level. `tails.py` solves that programme. This module standardises the columns for it,
chooses the tail's share of a class from how far the classes overlap, and then puts the threshold
half-way between the classes' mean scores. docs/regularized.md gives the reasons.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg.lapack import dposv

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.activations import IDENTITY
from nonsmooth.core.matrices import column_moments, gram
from nonsmooth.core.network import Network
from nonsmooth.core.precision import EXACT
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.errors import InputError
from nonsmooth.solvers.linalg.basis import MAX_ROWS, row_span
from nonsmooth.solvers.linalg.dense import EPS
from nonsmooth.solvers.linalg.rank import Cutoff, explains_targets
from nonsmooth.solvers.regularized.tails import GAP, TailFit, Tails, fit_tails, tail_means

THRESHOLD = 1.5
NOISE = 1e-6
"""Scores that differ by less than this share of their range count as equal."""
CONSTANT_LEVEL = 0.5
"""The level that zero weights reach."""
SHARES = np.linspace(0, 1, 21)
HEADROOM = 0.2
"""How far the tail share goes from the classes' overlap toward 1."""
PILOT_RIDGE = 0.2
"""The ridge of the pilot fit that measures the overlap, times the number of rows."""
BATCH_ENTRIES = 2**17
"""The most entries of `X` in the problems that are held at once."""
CONSTANT_COLUMN = 64 * EPS
"""A column that varies by less than this share of its size holds only rounding."""
FAINT = 1e-3
"""The singular value, among standardised columns, below which the penalty keeps a direction
unused."""


@dataclass(frozen=True, eq=False)
class Coordinates:
    Z: Floats
    """The rows, at a mean squared distance of 1 from their mean."""
    to_inputs: Callable[[Floats], Floats]
    """Weights on `Z` as weights on `X`, up to a constant in the scores."""
    n_dropped: int = 0


def sparse_coordinates(problem: Problem) -> Coordinates:
    """The scaled columns, which stay sparse; if there are more than rows, the rows' own span.

    Columns that are over half full have no zeros worth keeping, and are the only ones that can
    have a large offset. They get `principal_coordinates`, as in a dense array. The free intercept
    makes it needless to centre the others.
    """
    from scipy.sparse import csr_array, diags_array, hstack

    if problem.rcond is not None:
        raise InputError("rcond cannot be combined with a sparse X in this model. Remove it.")
    X, n_rows = csr_array(problem.X), len(problem.y)
    means, deviations = column_moments(X)
    used = np.flatnonzero(deviations > CONSTANT_COLUMN * np.abs(means))
    if min(n_rows, len(used)) > MAX_ROWS:
        raise InputError(
            f"A sparse X of {n_rows:,} rows and {len(used):,} used columns is past the regularised "
            f"model's limit: one of them must be at most {MAX_ROWS:,}. Select fewer columns."
        )
    if not len(used):
        return Coordinates(np.zeros((n_rows, 0)), lambda _: np.zeros(X.shape[1]))
    is_full = np.bincount(X.indices, minlength=X.shape[1])[used] > n_rows / 2
    full, thin = used[is_full], used[~is_full]
    block = principal_coordinates(replace(problem, X=X[:, full].toarray(), precision=EXACT))
    share, scales = np.sqrt(len(full) / len(used)), 1 / (deviations[thin] * np.sqrt(len(used)))
    Z: Any = hstack([X[:, thin] @ diags_array(scales), csr_array(share * block.Z)], format="csr")

    def to_inputs(weights: Floats) -> Floats:
        inputs = np.zeros(X.shape[1])
        inputs[thin] = weights[: len(thin)] * scales
        inputs[full] = block.to_inputs(share * weights[len(thin) :])
        return inputs

    if Z.shape[1] < n_rows:
        return Coordinates(Z, to_inputs, block.n_dropped)
    rotated, to_columns = row_span(Z, centre=True)
    return Coordinates(rotated, lambda weights: to_inputs(to_columns(weights)), block.n_dropped)


def principal_coordinates(problem: Problem) -> Coordinates:
    """A rotation of the standardised columns, without the directions that are rounding noise.

    Unlike the exact solvers' orthonormal basis, it keeps the size of each direction, which is
    what the penalty acts on. A faint direction on which the targets clearly depend, such as the
    difference of two timestamps, counts as a column of its own.
    """
    X, cutoff = problem.X, Cutoff(problem)
    low, high = X.min(axis=0), X.max(axis=0)
    varies = high - low > CONSTANT_COLUMN * np.maximum(-low, high)
    if not varies.any():
        return Coordinates(np.zeros((len(X), 0)), lambda _: np.zeros(X.shape[1]))
    # Dividing by the range first keeps the squares from overflowing.
    span = np.where(varies, high - low, np.inf)
    scaled = (X - low) / span
    scaled -= scaled.mean(axis=0)
    lengths = np.where(varies, np.sqrt(np.einsum("ij,ij->j", scaled, scaled)), 1.0)
    scaled /= lengths
    left, singular, right = np.linalg.svd(scaled, full_matrices=False)
    left, singular, right = left[:, : len(X) - 1], singular[: len(X) - 1], right[: len(X) - 1]

    deviation = span * lengths / np.sqrt(len(X))
    levels = cutoff.levels(np.where(varies, deviation, 1.0), X.mean(axis=0), float(singular[0]))
    # The level of a direction v is ‖level ∘ v‖, in standard deviations.
    real, usable, kept = (
        singular > np.sqrt(right**2 @ np.where(varies, level / deviation, cutoff.rcond) ** 2)
        for level in (levels.exact, levels.unusable, levels.noise)
    )
    faint = (usable if cutoff.automatic else kept) & (singular < FAINT)
    sizes = singular.copy()
    if faint.any():
        strong, residuals = left[:, singular >= FAINT], problem.y - problem.y.mean()
        residuals -= strong @ (residuals @ strong)
        freedom = len(X) - strong.shape[1] - 1
        faint[faint] = explains_targets(residuals @ left[:, faint], residuals, problem.y, freedom)
        kept |= faint
        sizes[faint] = 1.0
    sizes = sizes[kept] * np.sqrt(len(X) / varies.sum())
    axes = right[kept] * (sizes / singular[kept])[:, None] / (span * lengths)
    n_dropped = int(np.count_nonzero(real & ~kept))
    return Coordinates(left[:, kept] * sizes, lambda weights: weights @ axes, n_dropped)


def solve(problem: Problem, **settings: float | None) -> Solution:
    """Fit one output to targets 1 and 2, both of which must occur in `y`."""
    return next(solve_many([problem], **settings))


def solve_many(
    problems: Iterable[Problem], *, tail_share: float | None = None, penalty: float | None = None
) -> Iterator[Solution]:
    """Solve each problem, in order. Small programmes of one shape are solved together."""
    for batch in _batches(problems):
        posed = [_Posed(problem, tail_share, penalty) for problem in batch]
        by_shape = defaultdict(list)
        for each in posed:
            by_shape[each.tails.Z.shape].append(each)
        fits: dict[_Posed, TailFit] = {}
        for alike in by_shape.values():
            fits.update(zip(alike, fit_tails([each.tails for each in alike]), strict=True))
        yield from (each.solution(fits[each]) for each in posed)


def _batches(problems: Iterable[Problem]) -> Iterator[list[Problem]]:
    batch, entries = [], 0
    for problem in problems:
        batch.append(problem)
        entries += problem.X.size
        if problem.is_sparse or entries >= BATCH_ENTRIES:
            yield batch
            batch, entries = [], 0
    yield batch


class _Posed:
    """A problem as a programme, with the settings that were left to its rows."""

    def __init__(self, problem: Problem, tail_share: float | None, penalty: float | None) -> None:
        self.problem, y = problem, problem.y
        groups = (y > THRESHOLD).astype(np.intp)
        sizes = np.bincount(groups)
        self.balance = 0.5 / sizes[groups]
        coordinates = sparse_coordinates if problem.is_sparse else principal_coordinates
        self.coordinates = coordinates(problem)
        Z = self.coordinates.Z
        if tail_share is None:
            overlap = _overlap(_pilot_scores(Z, y, self.balance), groups)
            tail_share = overlap + HEADROOM * (1 - overlap)
        self.tail_share = float(tail_share)
        penalty = 1 / len(y) if penalty is None else float(penalty)
        self.tails = Tails(Z, y, groups, _tail_counts(tail_share, sizes), penalty)

    def solution(self, fit: TailFit) -> Solution:
        X, Z, penalty = self.problem.X, self.tails.Z, self.tails.penalty
        # Weights that gain nothing over a constant are the solver's residue, not a direction.
        useful = fit.level + penalty * fit.weights @ fit.weights < CONSTANT_LEVEL - GAP
        weights = self.coordinates.to_inputs(fit.weights) if useful else np.zeros(X.shape[1])
        # The programme's own intercept is often not unique, and classifies worse than this one.
        scores = X @ weights
        bias = THRESHOLD - self.balance @ scores
        return Solution(
            Network(IDENTITY, weights[None], np.array([bias])),
            loss=float(np.abs(scores + bias - self.problem.y).max()),
            multipliers=fit.multipliers,
            status=fit.status,
            n_iter=fit.n_iter,
            rank=None if self.problem.is_sparse else Z.shape[1],
            settings={"tail_share": self.tail_share, "penalty": penalty, "level": fit.level},
            n_dropped=self.coordinates.n_dropped,
        )


def _tail_counts(share: float | Floats, size: int | Ints) -> Floats:
    return np.minimum(1.0 + share * size, size)


def _pilot_scores(Z: Floats, y: Floats, balance: Floats) -> Floats:
    """Class-weighted ridge: its classes' mean scores differ whenever their mean rows do."""
    if not Z.shape[1]:
        return np.zeros(len(y))
    mean = balance @ Z
    normal = gram(Z, balance) - mean[:, None] * mean
    np.einsum("ii->i", normal)[:] += PILOT_RIDGE / len(y)
    # The balanced targets have the mean THRESHOLD, so this side needs no centring.
    return np.asarray(Z @ dposv(normal, balance * (y - THRESHOLD) @ Z, overwrite_a=True)[1])


def _overlap(scores: Floats, groups: Ints) -> float:
    """The least share at which the classes' tails that face each other have their means apart.

    From this share upward, a small multiple of the scores beats every constant.
    """
    crossing = sum(
        tail_means(facing, np.maximum(SHARES * len(facing), 1))
        for facing in (scores[groups == 0], -scores[groups == 1])
    )
    return float(SHARES[crossing < -NOISE * np.ptp(scores)].min(initial=1.0))
