"""The regularised uniform model: its settings, its scaling and its threshold.

docs/regularized.md gives the method.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
from scipy.linalg.lapack import dposv

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.activations import IDENTITY
from nonsmooth.core.matrices import gram
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.solvers.regularized.coordinates import principal_coordinates, sparse_coordinates
from nonsmooth.solvers.regularized.tails import GAP, TailFit, Tails, fit_tails, tail_means

THRESHOLD = 1.5
NOISE = 1e-6
"""Scores that differ by less than this share of their range count as equal."""
CONSTANT_LEVEL = 0.5
"""What zero weights reach."""
SHARES = np.linspace(0, 1, 21)
HEADROOM = 0.2
"""How far the tail share goes from the classes' overlap toward 1."""
PILOT_RIDGE = 0.2
"""Over the number of rows."""
BATCH_ENTRIES = 2**17
"""Of the inputs of the problems that are held at once."""


def solve(problem: Problem, **settings: float | None) -> Solution:
    """Fit one output to targets 1 and 2, both of which must occur in `y`."""
    return next(solve_many([problem], **settings))


def solve_many(
    problems: Iterable[Problem], *, tail_share: float | None = None, penalty: float | None = None
) -> Iterator[Solution]:
    """As `solve`, in order. Small programmes of one shape are solved together."""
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
