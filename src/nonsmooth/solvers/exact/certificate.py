"""What multipliers prove about the problem as given, and the one meaning of "converged".

The multipliers balance in the coordinates of a back end, which span `[X, 1]` only up to rounding.
So the proof is made again on `X` itself. By weak duality, for any `θ = (w, b)` within the limits,

    D(θ) = Σ u_i r_i(θ) + Σ μ_j (L_j θ − limit_j) + v·w   is at most the loss of θ,

where `u` are the multipliers of the residuals `r`, `μ` those of the *limits* (bounds and
constraints, with rows `L`), and `v` is a subgradient of the penalty.

`D` is affine, and its gradient `g`, the *imbalance*, is
nearly zero. So `D` at any better weights is `D` at ours, which is computed, plus `g·Δθ`. Better
weights predict nearly as ours do, and the back end's dual norm turns that into a bound on `g·Δθ`.
It is a proof in floating point with worst-case rounding, not in interval arithmetic.

A fit is *closed* when its loss, less the rounding of its predictions, is within the tolerance of
that bound. It has *converged* when its tie-break is confirmed too. A *heavy* row is one whose
weight is so far above the median that it magnifies the rounding of its prediction.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.activations import Activation
from nonsmooth.core.losses import ManhattanLoss
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.exact import tolerances as tol
from nonsmooth.solvers.exact.backends import HEAVY, Backend, Multipliers, Optimum
from nonsmooth.solvers.exact.feasibility import meets_limits
from nonsmooth.solvers.linalg.basis import linear_network
from nonsmooth.solvers.linalg.dense import SAFE_CONDITION, median_element, norm, scatter

_PRECISIONS: tuple[tuple[Any, float], ...] = tuple(
    (kind, float(np.finfo(kind).eps)) for kind in (np.float64, np.longdouble)
)
_SUMMATION_ROUNDINGS = 48
"""More than any term passes through in NumPy's pairwise sum of a billion."""
_POLISHES = 3
"""The most corrections of the heavy rows. Each rounds anew, and the best is kept."""
_EVEN_GRID = np.linspace(0.0, 1.0, 17)
_CROWDED_GRID = np.outer([-1.0, 1.0], 10 ** -np.arange(1.0, 13.0)).ravel()


class Request(NamedTuple):
    """What the user asked for."""

    tie_break: str
    tolerance: float
    budget: Budget
    shared: dict[str, Any]
    """What the fit of one output leaves for the next, which may have the same inputs."""

    @property
    def min_norm(self) -> bool:
        return self.tie_break == "min_norm"


@dataclass(frozen=True, eq=False)
class Fit:
    """A solution, whose status is not yet set, and what decides that."""

    solution: Solution
    resolved_loss: float
    """The loss less the rounding of each row's prediction."""
    allowed_gap: float
    is_confirmed: bool
    """Whether the tie-break, if any, was carried through."""

    @property
    def is_closed(self) -> bool:
        return self.resolved_loss - self.solution.lower_bound <= self.allowed_gap

    @property
    def has_converged(self) -> bool:
        return self.is_closed and self.is_confirmed

    def merged(self, other: "Fit") -> "Fit":
        """The better weights with the better bound, which may come from different attempts."""
        first, second = self._with_bound_of(other), other._with_bound_of(self)
        slack = second.allowed_gap if second.has_converged else 0.0
        return second if second.solution.loss <= first.solution.loss + slack else first

    def _with_bound_of(self, other: "Fit") -> "Fit":
        ours, theirs = self.solution, other.solution
        # A bound says nothing of directions that its fit left out, and none exceeds a loss.
        if theirs.n_dropped or theirs.lower_bound <= ours.lower_bound:
            return self
        if theirs.lower_bound > ours.loss + self.allowed_gap:
            return self
        bounded = replace(
            ours,
            lower_bound=min(theirs.lower_bound, ours.loss),
            multipliers=theirs.multipliers,
            bound_multipliers=theirs.bound_multipliers,
            constraint_multipliers=theirs.constraint_multipliers,
        )
        return replace(self, solution=bounded)

    def on_all_rows(self, problem: Problem, rows: Ints, loss: float, resolved: float) -> "Fit":
        """A fit to some `rows` of `problem` as one to all. A bound for some rows holds for all."""
        solution, n_rows = self.solution, len(problem.y)
        solution = replace(
            solution,
            loss=loss,
            lower_bound=min(solution.lower_bound, loss),
            multipliers=scatter(solution.multipliers, rows, n_rows),
            norm_multipliers=scatter(solution.norm_multipliers, rows, n_rows),
        )
        return replace(self, solution=solution, resolved_loss=resolved)


def certify(problem: Problem, backend: Backend, optimum: Optimum, request: Request) -> Fit | None:
    """Turn `optimum` into weights with a proven bound, or None if no point meets the limits.

    `problem` may have more rows than the back end.
    """

    def admissible(point: Floats, constant: float = 0.0) -> Network | None:
        parameters = backend.to_parameters(point, constant)
        if backend.limits and not meets_limits(backend.limits, parameters):
            return None
        return linear_network(problem.activation, parameters[:-1], parameters[-1])

    network = admissible(optimum.point, optimum.constant)
    fit = _fit(problem, backend, optimum, network, request) if network else None
    if backend.anchor is not None and backend.problem is problem and problem.activation.is_identity:
        for _ in range(_POLISHES):
            if network is None or fit is None or fit.is_closed:
                break
            optimum = replace(optimum, point=_centred_heavy_rows(backend, optimum.point, network))
            if network := admissible(optimum.point, optimum.constant):
                fit = fit.merged(_fit(problem, backend, optimum, network, request))
    if fit and fit.is_closed:
        return fit
    # Huge weights can lose more to rounding than they gained on an earlier point.
    if others := [each for point in optimum.earlier if (each := admissible(point))]:
        unconfirmed = replace(optimum, norm_multipliers=None)
        other = _fit(problem, backend, unconfirmed, min(others, key=problem.loss_of), request)
        return other.merged(fit) if fit else other
    return fit


def _fit(
    problem: Problem, backend: Backend, optimum: Optimum, network: Network, request: Request
) -> Fit:
    parameters = np.concatenate([network.weights[0], network.biases])
    z = network.preactivations(problem.X)[:, 0]
    penalty = problem.penalty_of(network)
    loss, multipliers = (
        problem.loss(problem.activation.value(z) - problem.y) + penalty,
        backend.as_given(optimum.multipliers),
    )
    lower, uncertainty = optimum.floor, 0.0
    if optimum.claimed > optimum.floor:
        proof = _Proof(problem, backend, multipliers, parameters, z, request.tolerance)
        lower, uncertainty = proof.lower_bound(loss, optimum)
    lower = min(max(lower, optimum.floor), loss)
    resolved, allowed = loss, request.tolerance + tol.RELATIVE_GAP * loss
    if loss - lower > allowed:
        resolved = resolved_loss(problem, network) + penalty
        n_terms = len(z) if isinstance(problem.loss, ManhattanLoss) else 1
        most = n_terms * tol.loss_tolerance(problem, tol.LARGEST_ROUNDING, None)
        if uncertainty and not problem.activation.is_identity:
            uncertainty *= float(np.abs(problem.activation.derivative(z)).max())
        allowed += min(4 * uncertainty, most + tol.BOUND_MARGIN * loss)
        if backend.limits:  # They are met only nearly, which moves the loss too.
            allowed += tol.BOUND_MARGIN * loss
    if lower == 0 and resolved <= allowed:  # A bound of zero needs no multipliers.
        multipliers = Multipliers(*(0 * each for each in multipliers))

    of_bounds = of_constraints = np.zeros(0)
    if (limits := backend.limits) is not None:
        of_constraints = multipliers.limits[len(limits.weights) :]
        if problem.bounds is not None:
            of_bounds = np.zeros(len(parameters) - 1)
            of_bounds[limits.weights] = multipliers.limits[: len(limits.weights)]
    duals = optimum.norm_multipliers
    solution = Solution(
        network,
        loss,
        lower,
        multipliers=multipliers.data,
        rank=backend.rank,
        n_dropped=backend.n_dropped,
        trace=optimum.trace,
        norm_multipliers=np.zeros(0) if duals is None else duals,
        bound_multipliers=of_bounds,
        constraint_multipliers=of_constraints,
    )
    return Fit(solution, resolved, allowed, duals is not None or not request.min_norm)


def prediction_rounding(problem: Problem, network: Network) -> Floats:
    """How much of each row's residual may be put down to the rounding of its prediction."""
    X, y, activation = problem.X, problem.y, problem.activation
    sizes = abs(X) @ np.abs(network.weights[0]) + abs(network.biases[0])
    if not activation.is_identity:
        sizes *= np.abs(activation.derivative(network.preactivations(X))).max()
    most = tol.LARGEST_ROUNDING * tol.target_range(y)
    own = np.minimum(tol.PREDICTION_ROUNDING * sizes, most) + tol.TARGET_STORAGE * np.abs(y)
    return np.asarray(own)


def resolved_loss(problem: Problem, network: Network) -> float:
    """The loss, without the penalty, of what each residual has beyond its rounding.

    The solve spreads the rounding of usual rows over all. A heavy row's excuses no other row, and
    only a small share of the loss, unless every row is fitted to its last digits.
    """
    residuals, own = problem.residuals(network), prediction_rounding(problem, network)

    def loss_beyond(rounding: Floats | float) -> float:
        return problem.loss(residuals - residuals.clip(-rounding, rounding))

    weights, largest = problem.loss.weights, float(own.max())
    if weights is None or np.abs(residuals).max() <= largest:
        return loss_beyond(largest)
    shared = largest * np.minimum(median_element(weights) / weights, 1.0)
    least = (1 - tol.HEAVY_ROUNDING) * loss_beyond(shared)
    return max(loss_beyond(np.maximum(own, shared)), least)


def _centred_heavy_rows(backend: Backend, point: Floats, network: Network) -> Floats:
    """A point beside `point` at which heavy rows that miss only by a trace are fitted exactly.

    An optimum may put such a row on its edge, where the least rounding takes it outside.
    """
    problem = backend.problem
    residuals, weights = problem.residuals(network), problem.loss.weighted(np.ones(backend.n_data))
    trace = tol.ON_EDGE * tol.target_range(problem.y) + prediction_rounding(problem, network)
    rows = np.flatnonzero(
        (weights > HEAVY * median_element(weights)) & (np.abs(residuals) <= trace)
    )
    block = backend.matrix.dense_rows(rows)
    return np.asarray(point - np.linalg.lstsq(block, residuals[rows], rcond=1 / SAFE_CONDITION)[0])


class _Proof(NamedTuple):
    problem: Problem
    backend: Backend
    multipliers: Multipliers
    parameters: Floats
    z: Floats
    """The predictions before the activation."""
    tolerance: float

    def lower_bound(self, loss: float, optimum: Optimum) -> tuple[float, float]:
        """The bound, and what its margins take off it, measured before the activation."""
        problem, activation, y = self.problem, self.problem.activation, self.problem.y
        negligible = self.tolerance / 100 + tol.NEGLIGIBLE_BOUND_ERROR * loss
        scale = len(y) ** -0.5
        if isinstance(problem.loss, ManhattanLoss):
            scale = 1 - abs(problem.loss.tilt)  # The gentler slope.
        if activation.is_identity:
            # Better predictions are within the loss of the targets, as ours are.
            value, error, uncertainty = self._dual_value(y, scale, 2 * loss, negligible)
            return value - error, uncertainty
        # Better predictions lie in the band of this loss, and have Σ u_i z_i ≥ value − error.
        weights, weighted = problem.loss.weights, problem.loss.weighted
        errors = loss if weights is None else loss / weights
        low, high = activation.preimage(y - errors, y + errors)
        widths = np.fmin(weighted(high - low), 2 * scale * norm(weighted(self.z)))
        value, error, uncertainty = self._dual_value(0 * y, scale, scale * norm(widths), negligible)
        rows = self.multipliers.data.nonzero()[0]
        resolution = tol.TARGET_ROUNDING * float(weighted(np.abs(y)).max())
        refuted, _ = last_refuted_level(
            activation,
            y[rows],
            1.0 if weights is None else weights[rows],
            self.multipliers.data[rows],
            error - value,
            (optimum.floor, loss + resolution),
            max(resolution, tol.NEGLIGIBLE_BOUND_ERROR * loss),
            optimum.claimed,
        )
        return refuted - resolution, uncertainty

    def _dual_value(
        self, y: Floats, scale: float, distance: float, negligible: float
    ) -> tuple[float, float, float]:
        """`D` at our weights for `r = z − y`, and the most by which it is lower at better ones.

        Those change the data's rows by `‖ω ∘ Δz‖ ≤ distance`. The limits' slacks, times their
        multipliers, change by no more than that and `|g·Δθ|`. So with the dual norm `κ`,
        `|g·Δθ| ≤ κ (2 distance + |g·Δθ|)`. Where double precision leaves more than a `negligible`
        error, the sums are made again in the platform's extended precision.

        The third number is the part of the error that may be put down to rounding.
        """
        X: Any = self.problem.X
        backend, (u, mu, v), theta, z = self.backend, self.multipliers, self.parameters, self.z
        dual_norm, limits = backend.dual_norm(scale, self.multipliers), backend.limits
        if 2 * np.count_nonzero(u) < len(u):
            rows = u.nonzero()[0]
            X, y, z, u = X[rows], y[rows], z[rows], u[rows]
        sizes = np.abs(u)
        if backend.magnitude is not None and len(u) > len(theta) + 1:
            # Cauchy-Schwarz spares a pass over X: Σ_i |u_i x_ij| ≤ ‖u‖ ‖x_j‖.
            columns = norm(u) * len(self.z) ** 0.5 * backend.magnitude
        else:
            columns = sizes @ abs(X)
        size = columns @ np.abs(theta[:-1]) + sizes.sum() * abs(theta[-1]) + sizes @ np.abs(y)
        del sizes
        length = np.count_nonzero(theta)
        if self.problem.is_sparse and not (limits and len(limits) > len(limits.weights)):
            length = np.diff(X.indptr).max(initial=0) + 1
        if limits:
            edges = np.where(mu > 0, limits.high, np.where(mu < 0, limits.low, 0.0))
            size += (np.abs(mu) + np.abs(v)) @ (limits.term_sizes(theta) + np.abs(edges))

        for kind, eps in _PRECISIONS:
            if kind is not np.float64:
                X, u, mu, theta = (each.astype(kind) for each in (X, u, mu, theta))
                z = X @ theta[:-1] + theta[-1]
            terms, imbalance = u * (z - y), np.concatenate([u @ X, [u.sum()]])
            if limits:
                values = limits.times(theta)
                terms = np.concatenate([terms, mu * (values - edges) + v * values])
                imbalance += limits.transpose_times(mu + v)
            # A sum of n terms errs by at most n · ε/2 times the sum of their sizes.
            rounding = ((length + 1) * size + _SUMMATION_ROUNDINGS * np.abs(terms).sum()) * eps / 2
            kappa = dual_norm(imbalance)
            drift = distance * kappa
            if limits:
                drift = 2 * drift / (1 - kappa) if kappa < 1 else np.inf
            if rounding + drift <= negligible:
                break
        value = float(terms.sum())
        excused = rounding + min(drift, tol.BOUND_MARGIN * distance)
        return value, float(rounding + drift + np.spacing(abs(value))), float(excused)


def last_refuted_level(
    activation: Activation,
    y: Floats,
    weights: Floats | float,
    multipliers: Floats,
    offset: float,
    ends: tuple[float, float],
    resolution: float,
    guess: float | None = None,
) -> tuple[float, float]:
    """Between `ends`, the last level at which no `z` in the band has `Σ u_i z_i + offset ≥ 0`.

    Also returns the first level at which one does. The largest sum rises with the level, and may
    jump. So each round tries an even grid, and one that is crowded round the secant's root.
    """
    below, above = ends
    refuted, upper = -np.inf, multipliers > 0
    share = 0.5 if guess is None or above <= below else (guess - below) / (above - below)
    while True:
        grid = np.concatenate([_EVEN_GRID, np.minimum(np.maximum(share + _CROWDED_GRID, 0.0), 1.0)])
        grid.sort()
        levels = (below + (above - below) * grid)[:, None]
        errors = levels / weights
        low, high = activation.preimage(y - errors, y + errors)
        largest = np.where(upper, high, low) @ multipliers + offset
        count = int((largest < 0).argmin())
        if largest[count] < 0:
            return above, above
        if count == 0:
            return refuted, above
        refuted = below = float(levels[count - 1, 0])
        above = float(levels[count, 0])
        if above - below <= max(resolution / 4, tol.ROOT_WIDTH * above):
            return refuted, above
        before, after = float(largest[count - 1]), float(largest[count])
        share = before / (before - after) if np.isfinite(before - after) else 0.5
