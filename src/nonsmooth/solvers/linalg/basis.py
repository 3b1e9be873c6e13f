"""An orthonormal basis of the predictions that a linear model can make.

The solvers work on coordinates `c` in this basis, where every problem is well conditioned and
has no more columns than rows. The basis also settles which weights stand for a prediction.
Well-conditioned inputs go through Cholesky QR, twice if need be (CholeskyQR2), and all others
through QR with column pivoting. Cholesky QR factorises the Gram matrix `XᵀX`, and multiplies `X` by
the inverse factor, the *whitener*. `rank.py` decides which weak directions are left out.

`build_basis` is the entry. Its variants serve a sample of the rows (`sample_basis`), rows with
weights (`weighted_basis`), one very heavy row (`anchored_basis`), networks and the optimality check
(`CentredBasis`), and wide sparse inputs (`row_span`). With the tie-break `basic`, only as many
weights are nonzero as the rank needs; otherwise they are the smallest for their predictions.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import qr, solve_triangular

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.activations import Activation
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.errors import SolverError
from nonsmooth.solvers.linalg.dense import EPS, gram_whitener, inverse_cholesky, multiply_in_place
from nonsmooth.solvers.linalg.rank import Cutoff, reveal_rank

MAX_ROWS = 10_000
"""The most rows that `row_span` is given. A square matrix of this size takes 800 MB."""
_GRAM_CONDITION = 1e7
"""A Gram matrix squares this condition number, and must keep a few digits."""
_ONE_PASS_CONDITION = 5e4
"""The bound on the condition number up to which one Cholesky QR is orthogonal to seven digits."""
_UNREFINED_CONDITION = 2e3
"""The bound up to which the weights lose too few digits to need iterative refinement."""
_SAFE_SCALE = 1e100
"""Squares of larger or smaller numbers come close to overflow."""
_SAMPLE_RCOND, _SAMPLE_MARGIN = 1e-6, 10.0
"""A sample shows full rank only above this `rcond`, and this many times the problem's own."""
_WIDE_OFFSET = 1e3
"""The factor by which rounding may raise a column's scale in the Gram matrix of the rows."""
_MIXTURE_NOISE = 1e-5
"""No larger share of the weakest direction is cleared as noise."""
_SAME_SPAN = 1e-4
"""How far the mean square of a basic column may be from 1."""


@dataclass(frozen=True, eq=False)
class Basis:
    """`columns @ c = X w + b`, with `w = T c` and `b = level·c − mean·w`."""

    columns: Floats
    """Rows × width, orthogonal, each of mean square 1."""
    factors: tuple[Floats, ...]
    """`T`, as a product that is never formed."""
    level: Floats
    """The prediction at `mean` is `level·c`. All zeros if there is no bias."""
    mean: Floats
    """The point at which the columns of X were centred."""
    magnitude: Floats
    """The root mean square of each column of X."""
    refinements: int = 0
    """Steps of iterative refinement that make the weights accurate."""
    pivots: Ints | None = None
    """Independent columns of X, when some were dropped."""
    n_dropped: int = 0
    """Weak directions that were left out, not counting exact dependencies."""
    heeds_targets: bool = False
    """Whether they had a say in the rank, so that other targets need a basis of their own."""
    has_intercept: bool = True
    is_anchored: bool = False
    """Whether the first column is the constant, to which the others are not orthogonal."""

    @property
    def width(self) -> int:
        return len(self.level)

    @property
    def rank(self) -> int:
        return self.width - self.has_intercept

    @property
    def interpolates(self) -> bool:
        return len(self.columns) == len(self.level)

    def project(self, values: Floats) -> Floats:
        """The coordinates of the least-squares fit to `values`."""
        columns = self.columns
        first = values @ columns / len(columns)
        return first + (values - columns @ first) @ columns / len(columns)

    def weights(self, coordinates: Floats) -> Floats:
        for factor in reversed(self.factors):
            coordinates = factor @ coordinates
        return coordinates

    def pull_back(self, weights: Floats) -> Floats:
        """`Tᵀ w`, the gradient of `½‖w‖²` with respect to the coordinates."""
        for factor in self.factors:
            weights = weights @ factor
        return weights

    def model(self, X: Floats, coordinates: Floats, shift: float = 0.0) -> tuple[Floats, float]:
        """The weights and bias that predict `columns @ coordinates + shift`."""
        if not self.level.any():  # The bias is not among the basic columns.
            coordinates, shift = coordinates + shift * self.columns.mean(axis=0), 0.0
        weights = self.weights(coordinates)
        bias = float(self.level @ coordinates - self.mean @ weights)
        wanted = self.columns @ coordinates if self.refinements else 0.0
        for _ in range(self.refinements):
            error = wanted - (X @ weights + bias)
            if np.abs(error).max() <= self.rounding(weights, bias) / 8:
                break
            correction = error @ self.columns / len(X)
            if self.is_anchored:  # The bias is exact at the anchor.
                correction[0] = 0.0
            step = self.weights(correction)
            weights = weights + step
            bias += float(self.level @ correction - self.mean @ step)
        return weights, bias + shift

    def rounding(self, weights: Floats, bias: float) -> float:
        """The error to expect in `x·w + b` from floating-point arithmetic."""
        return float(4 * EPS * (self.magnitude @ np.abs(weights) + abs(bias)))


def linear_network(activation: Activation, weights: Floats, bias: float) -> Network:
    if not (np.isfinite(weights).all() and np.isfinite(bias)):
        raise SolverError("The weights overflow. Bring the inputs and targets closer in scale.")
    return Network(activation, weights[None], np.array([bias]))


def build_basis(problem: Problem, tie_break: str) -> Basis:
    """A basis of the constant and of the directions that `nonsmooth.solvers.linalg.rank` keeps."""
    if not problem.fit_intercept:
        return _through_origin(problem, tie_break)
    X, cutoff = problem.X, Cutoff(problem)
    n_rows, n_features = X.shape
    mean = np.full(n_rows, 1 / n_rows) @ X
    # Beside a column of ones, so that one product gives the whole basis.
    padded = np.empty((n_rows, n_features + 1))
    padded[:, 0] = 1.0
    np.subtract(X, mean, out=padded[:, 1:])
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        by_gram = _tall_by_gram if n_rows > n_features else _wide_by_gram
        basis = by_gram(padded, mean, cutoff)
    del padded
    basis = basis or _by_pivoted_qr(mean, cutoff, share=tie_break == "min_norm")
    return _basic(basis, cutoff) if tie_break == "basic" and basis.rank < n_features else basis


def _through_origin(problem: Problem, tie_break: str) -> Basis:
    """A basis without the constant. Rows and their mirror images have mean 0, so it stands
    apart.
    """
    X, y = problem.X, problem.y
    if len(X) > X.shape[1]:  # Clearly independent columns need no mirror.
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            if basis := _tall_by_gram(X.copy(), np.zeros(X.shape[1]), Cutoff(problem)):
                return basis
    mirrored = replace(problem, X=np.vstack([X, -X]), y=np.concatenate([y, -y]), fit_intercept=True)
    basis = build_basis(mirrored, tie_break)
    others = np.linalg.qr(basis.columns.mean(axis=0)[:, None], mode="complete")[0][:, 1:]
    return replace(
        basis,
        columns=basis.columns[: len(X)] @ others,
        factors=(*basis.factors, others),
        level=np.zeros(basis.rank),
        mean=np.zeros(X.shape[1]),
        has_intercept=False,
    )


def sample_basis(sample: Problem) -> Basis | None:
    """A basis for some of the rows, if these show beyond doubt that all rows have full rank."""
    cutoff, X = Cutoff(sample), sample.X
    rcond = max(_SAMPLE_MARGIN * cutoff.rcond, _SAMPLE_RCOND)
    if sample.precision.epsilons is not None:
        deviation = X.std(axis=0)
        if not deviation.all():
            return None
        raised = cutoff.scales(deviation, X.mean(axis=0)) / deviation
        rcond *= float(raised.max())
    basis = build_basis(replace(sample, rcond=rcond), "min_norm")
    return basis if basis.rank == X.shape[1] else None


def _orthonormal(basis: Basis) -> Basis:
    """Make nearly orthogonal columns orthogonal, in place; the weights follow."""
    columns = basis.columns
    whitener, condition = gram_whitener(columns.T @ columns / len(columns))
    if not condition < _GRAM_CONDITION:
        raise SolverError("The columns are too nearly dependent. Raise rcond.")
    return replace(
        basis,
        columns=multiply_in_place(columns, whitener),
        factors=(*basis.factors, whitener),
        level=basis.level @ whitener,
        refinements=2,
    )


def _tall_by_gram(padded: Floats, mean: Floats, cutoff: Cutoff) -> Basis | None:
    """Cholesky QR, repeated once if need be. None unless the columns are clearly independent.

    With an intercept, the first column of `padded` is the constant.
    """
    first = int(cutoff.problem.fit_intercept)
    gram = padded.T @ padded / len(padded)
    deviation = np.sqrt(gram.diagonal())
    if not 1 / _SAFE_SCALE < deviation.min() <= deviation.max() < _SAFE_SCALE:
        return None
    scale = deviation.copy()
    scale[first:] = cutoff.scales(deviation[first:], mean)
    whitener, condition = gram_whitener(gram / scale / scale[:, None])
    if not condition < min(_GRAM_CONDITION, 1 / cutoff.rcond):
        return None
    whitener = whitener / scale[:, None]
    magnitude = np.hypot(mean, deviation[first:])
    columns = multiply_in_place(padded, whitener)
    refinements = 0 if condition < _UNREFINED_CONDITION else 2
    level = whitener[0] if first else np.zeros(len(whitener))
    basis = Basis(
        columns, (whitener[first:],), level, mean, magnitude, refinements, has_intercept=bool(first)
    )
    return basis if condition < _ONE_PASS_CONDITION else _orthonormal(basis)


def _wide_by_gram(padded: Floats, mean: Floats, cutoff: Cutoff) -> Basis | None:
    """`w = Xᵀ (X Xᵀ)⁻¹ z` on centred data. None unless the rows are clearly independent."""
    n_rows, centred = len(padded), padded[:, 1:]
    deviation = np.sqrt(np.einsum("ij,ij->j", centred, centred) / n_rows)
    scale, rcond = cutoff.scales(deviation, mean), cutoff.rcond
    varies = deviation > n_rows * EPS * np.abs(mean)
    if not varies.any() or not 1 / _SAFE_SCALE < deviation.max() < _SAFE_SCALE:
        return None
    centred[:, ~varies] = 0.0

    def whiten(rows: Floats) -> tuple[Floats, float]:
        gram = rows @ rows.T
        # Centring left the constant vector in the null space; this fills it.
        return gram_whitener(gram + gram.trace() / n_rows**2)

    whitener, condition = whiten(centred)
    if not condition < _GRAM_CONDITION or np.any(scale[varies] > _WIDE_OFFSET * deviation[varies]):
        return None
    # Scaling the columns changes the condition number by at most the ratio of the scales.
    borderline = condition * scale[varies].max() / scale[varies].min() * rcond >= 1
    if borderline and not whiten(centred / np.where(varies, scale, 1.0))[1] * rcond < 1:
        return None
    root = np.sqrt(n_rows)
    whitener = whitener - whitener.mean(axis=0)
    factors = (centred.T, whitener, root * whitener.T)
    level, magnitude = np.full(n_rows, 1 / root), np.hypot(mean, deviation)
    return Basis(root * np.eye(n_rows), factors, level, mean, magnitude, refinements=6)


def _by_pivoted_qr(mean: Floats, cutoff: Cutoff, share: bool) -> Basis:
    """A basis for any shape and rank. With `share`, dependent columns share their weight evenly."""
    X = cutoff.problem.X
    n_rows, n_features = X.shape
    root = np.sqrt(n_rows)
    scaled = np.subtract(X, mean, order="F")
    drift = scaled.mean(axis=0)
    scaled -= drift
    mean = mean + drift
    peak = np.maximum(scaled.max(axis=0), -scaled.min(axis=0))
    varies = peak > EPS * np.abs(mean)
    scaled /= np.where(varies, peak, np.inf)
    deviation = peak * np.sqrt(np.einsum("ij,ij->j", scaled, scaled) / n_rows)
    scale = np.where(varies, cutoff.scales(deviation, mean), 1.0)
    scaled *= peak / scale / root
    found = reveal_rank(scaled, scale, deviation, mean, cutoff)
    r, order, scale, singular, rank = found.r, found.order, found.scale, found.singular, found.rank
    n_dropped, heeds_targets = found.n_dropped, found.heeds_targets

    columns = np.ones((n_rows, rank + 1))
    np.multiply(found.q[:, :rank], root, out=columns[:, 1:])
    del found, scaled
    inverse = solve_triangular(r[:rank, :rank], np.eye(rank), check_finite=False)
    weights = np.zeros((n_features, rank + 1))
    weights[order[:rank], 1:] = inverse / scale[order[:rank], None]
    magnitude = np.hypot(mean, deviation)
    level = np.eye(1, rank + 1)[0]
    # The QR's columns are orthogonal to the ones only as far as they are well conditioned.
    basis = _orthonormal(
        Basis(
            columns, (weights,), level, mean, magnitude, 2, order[:rank], n_dropped, heeds_targets
        )
    )
    if not share or rank in (0, np.count_nonzero(varies)):
        return basis

    # Each column as a mixture of the independent ones. Noise in a mixture would be magnified
    # by the ratio of the columns' scales, so it is cleared.
    mixtures = inverse @ r[:rank]
    noise = max(singular[rank:].max(initial=0.0), 8 * EPS) * np.linalg.norm(inverse, axis=1)
    noise = np.minimum(4 * noise, _MIXTURE_NOISE * singular[rank - 1])
    mixtures[np.abs(mixtures) <= noise[:, None]] = 0.0
    mixtures[:, :rank] = np.eye(rank)
    shared = np.zeros_like(weights)
    shared[order, 1:] = _least_norm((mixtures * scale[order]).T, inverse)
    np.matmul(X - mean, shared, out=columns)
    columns[:, 0] = 1.0
    return _orthonormal(replace(basis, columns=columns, factors=(shared,), level=level))


def _least_norm(tall: Floats, rhs: Floats) -> Floats:
    """The least `W` with `tallᵀ W = rhs`. Sorting keeps QR accurate on rows of any scale."""
    rows = np.argsort(-np.abs(tall).max(axis=1), kind="stable")
    q, r, order = qr(tall[rows], mode="economic", pivoting=True, check_finite=False)
    solution = np.empty_like(tall)
    solution[rows] = q @ solve_triangular(r, rhs[order], trans="T", check_finite=False)
    return solution


def _basic(basis: Basis, cutoff: Cutoff) -> Basis:
    """The same predictions from the columns that pivoted QR picks from `[1, X]`, unscaled."""
    X = cutoff.problem.X
    n_rows, n_features = X.shape
    padded = np.ones((n_rows, n_features + 1), order="F")
    padded[:, 1:] = X
    picks = qr(padded, overwrite_a=True, mode="raw", pivoting=True, check_finite=False)[-1]
    del padded
    picks = picks[: basis.rank + 1]
    chosen = X[:, picks - 1]
    chosen[:, picks == 0] = 1.0
    try:
        inverse = np.linalg.inv(basis.columns.T @ chosen / n_rows)
    except np.linalg.LinAlgError:
        inverse = np.zeros((len(picks), len(picks)))
    columns = multiply_in_place(chosen, inverse)
    # The old columns are the projections of the new ones, so equal lengths mean equal columns.
    if not np.abs(np.einsum("ij,ij->j", columns, columns) / n_rows - 1).max() < _SAME_SPAN:
        # The noise in a large column outweighed a small column: keep the scaled choice.
        return basis if basis.pivots is not None else _by_pivoted_qr(basis.mean, cutoff, False)
    mapping = np.zeros((n_features + 1, len(picks)))
    mapping[picks] = inverse
    basic = replace(
        basis, factors=(mapping[1:],), level=mapping[0], mean=np.zeros(n_features), refinements=3
    )
    return basic if basis.interpolates else _orthonormal(replace(basic, columns=columns))


def anchored_basis(basis: Basis, X: Floats, row: int) -> Basis:
    """A basis of the same span, in which a row's rounding shrinks with its distance from `row`.

    A relative error near a zero of the targets needs a tiny prediction to all its digits, whereas
    the entries of a computed `Q` all err alike. So the origin moves to that row, and each row of
    the columns is solved for on its own, from `a_i R = x_i`.
    """
    n_rows, n_features = X.shape
    independent = np.arange(n_features) if basis.rank == n_features else basis.pivots
    bias_is_basic = basis.level.any() == basis.has_intercept
    if basis.n_dropped:  # Then the independent columns span other predictions than `basis` does.
        return basis
    if independent is None or basis.interpolates or not (basis.rank and bias_is_basic):
        return basis
    origin = X[row] if basis.has_intercept else np.zeros(n_features)
    moved = X[:, independent] - origin[independent]
    triangle = np.linalg.qr(moved, mode="r") / np.sqrt(n_rows)
    first = int(basis.has_intercept)
    columns = np.ones((n_rows, basis.width))
    columns[:, first:] = solve_triangular(triangle, moved.T, trans="T", check_finite=False).T
    change = basis.columns.T @ columns / n_rows
    change[:, :first] = 0.0  # The constant has no weights.
    return replace(
        basis,
        columns=columns,
        factors=(*basis.factors, change),
        level=np.eye(1, basis.width)[0] * first,
        mean=origin,
        refinements=3,
        is_anchored=basis.has_intercept,
    )


def weighted_basis(basis: Basis, weights: Floats | None) -> Basis:
    """Orthogonal `columns @ c = weights ∘ (X w + b)`, in which a weighted problem is a plain one.

    Its last factor takes its coordinates to those of `basis`.
    """
    if weights is None:
        return basis
    largest = weights.max()
    shares = (weights / largest)[:, None]
    columns, change = basis.columns * shares, np.eye(basis.width)
    whitener, condition = gram_whitener(columns.T @ columns / len(columns))
    if not condition < _UNREFINED_CONDITION:
        change = np.linalg.inv(np.linalg.qr(columns, mode="r"))
        columns = basis.columns @ change
        columns *= shares
        whitener = inverse_cholesky(columns.T @ columns / len(columns)).T
    change = change @ whitener / largest
    return replace(
        basis,
        columns=multiply_in_place(columns, whitener),
        factors=(*basis.factors, change),
        level=basis.level @ change,
    )


class CentredBasis:
    """Uncorrelated inputs of mean 0 and variance 1, over the rank that the solvers retain.

    Without `centre` they are only orthogonal with mean square 1, and need no bias to express.
    """

    def __init__(self, problem: Problem, *, centre: bool = True) -> None:
        X, y = problem.X, problem.y
        if not centre:
            # Rows together with their mirror images have mean 0, so centring leaves them alone.
            X, y = np.vstack([X, -X]), np.concatenate([y, -y])
        self._X, self._centre = X, centre
        self._basis = build_basis(replace(problem, X=X, y=y, fit_intercept=True), "min_norm")
        self.rank, self.n_dropped = self._basis.rank, self._basis.n_dropped
        # A Householder reflection takes the constant's coordinates to the first axis.
        constant = self._basis.columns.mean(axis=0)
        self._sign = -1.0 if constant[0] > 0 else 1.0
        constant[0] -= self._sign
        self._normal = constant * (np.sqrt(2) / np.linalg.norm(constant))
        self.columns = self._reflected(self._basis.columns[: len(problem.X)])[:, 1:]

    def to_inputs(self, weights: Floats, biases: Floats) -> tuple[Floats, Floats]:
        """Units over `columns`, as the same units over the original inputs."""
        coordinates = self._reflected(np.column_stack([self._sign * biases, weights]))
        units = [self._basis.model(self._X, unit) for unit in coordinates]
        moved = np.array([unit[1] for unit in units]) if self._centre else biases
        return np.array([unit[0] for unit in units]), moved

    def _reflected(self, rows: Floats) -> Floats:
        reflected: Floats = np.outer(rows @ self._normal, -self._normal)
        reflected += rows
        return reflected


def row_span(X: Any, *, centre: bool) -> tuple[Floats, Callable[[Floats], Floats]]:
    """A wide sparse matrix in an orthonormal basis of its rows' span, from `X Xᵀ = U S² Uᵀ`.

    Returns the rows' coordinates `Z = U S`, and the map of weights `v → Xᵀ U S⁻¹ v`. The smallest
    weights for any predictions lie in that span, and have the same norm in both bases.
    """
    products = (X @ X.T).toarray()
    rounding = 16 * len(products) * EPS * products.diagonal().max()
    if centre:
        products -= products.mean(axis=0)
        products -= products.mean(axis=1)[:, None]
    squares, left = np.linalg.eigh(products)
    kept = squares > rounding
    left, sizes = left[:, kept], np.sqrt(squares[kept])
    if centre:
        left -= left.mean(axis=0)
    return left * sizes, lambda weights: left @ (weights / sizes) @ X
