"""A network's fit in the coordinates that the trainer works in, and the way back to the data's own.

The inputs are uncorrelated, and the residuals are in standard deviations of the targets. So one set
of widths and tolerances serves data in any units. `Residuals` evaluates the network there,
`Penalty` is the weight decay there, and `ScaledProblem` holds both and converts the weights.

With `L` the standardised error and `W` the sum of the squared standardised weights, the objective
is `L + λ W / 2`, as `core.decay` defines it. No one `λ` suits both an error of 1e-6 and one of 1.
The automatic choice is

    λ = κ L / (W₀ + W),   which is stationary for   log L + (κ / 2) log(W₀ + W):

weights twice as large must lower the error by a factor of 2^κ, whatever its size. `κ` grows with
the number of weights for each row, as the risk of fitting the rows alone does.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.activations import IDENTITY, Activation
from nonsmooth.core.decay import standard_deviation, target_scale, unit_loss
from nonsmooth.core.derivatives import Derivatives, ForwardPass, split_into_tables
from nonsmooth.core.monotone import Elementwise
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.solvers.linalg.basis import CentredBasis
from nonsmooth.solvers.nonconvex.smoothing import Rounded, smoothed

EXPONENT_PER_WEIGHT = 0.5
"""`κ` is this times the number of weights for each row."""
LARGEST_EXPONENT = 0.3
"""The most that `κ` starts from: doubled weights must then cut the error by a fifth."""
ROWS_PER_WEIGHT, MOST_ROWS = 3, 1000
"""With at most 3 rows for each weight, and 1,000 in all, `κ` comes from `Penalty.by_evidence`. That
needs the eigenvalues of a matrix over the rows."""
FREE_SQUARES = 10.0
"""`W₀`. Without it, weights of zero would be infinitely good."""


FAR_TARGET = 1e4
"""Targets are clipped at this many standard deviations. How much farther an outlier lies does not
move a Manhattan fit, but would swamp the loss's digits."""
RANGE_MARGIN = 1e-3
"""In standard deviations: how far inside an activation's range its preimages are taken."""
CONSTANT_COLUMN = 1e-14
"""A column that varies by less than this share of its size holds only rounding."""


Shapes = tuple[tuple[int, int], ...]
"""The shape of each layer's *table*, which has a row of weights and then a bias for each unit."""


def layer_shapes(n_inputs: int, hidden_units: tuple[int, ...]) -> Shapes:
    """The shapes of the tables of a network with one output."""
    sizes = zip((*hidden_units, 1), (n_inputs, *hidden_units), strict=True)
    return tuple((units, inputs + 1) for units, inputs in sizes)


def count_weights(shapes: Shapes) -> int:
    return sum(units * columns for units, columns in shapes)


class Evaluation(NamedTuple):
    """The network at some parameters, with all that its derivatives there need."""

    parameters: Floats
    forward: ForwardPass
    residuals: Floats


@dataclass(frozen=True, eq=False)
class Residuals:
    """`r_i = weight_i (f(x_i) − target_i)`, with parameters laid out like `Network.parameters`."""

    activations: tuple[Activation | Rounded, ...]
    shapes: Shapes
    inputs: Floats
    """Features × rows; the last feature is the constant that the biases multiply."""
    targets: Floats
    weights: Floats
    """The rows' factors `weight_i`, which include any scaling of the residuals."""
    fit_intercept: bool = True
    """If false, the output's bias is 0, and stays so because its input is taken to be 0."""

    def __call__(self, parameters: Floats) -> Evaluation:
        forward = ForwardPass(self._functions, self.tables(parameters), self.inputs)
        if not self.fit_intercept:
            forward.inputs[-1][-1] = 0.0
        residuals = forward.values[-1][0] - self.targets
        residuals *= self.weights
        return Evaluation(parameters, forward, residuals)

    def tables(self, parameters: Floats) -> list[Floats]:
        return split_into_tables(parameters, self.shapes)

    def derivatives(self, forward: ForwardPass) -> tuple[Derivatives, tuple[Floats | None, ...]]:
        """The residuals' derivatives, and each layer's `σ″(z)`."""
        layers = zip(self.activations, forward.z, forward.values, strict=True)
        pairs = [activation.quick_derivatives(z, values) for activation, z, values in layers]
        slopes, second_derivatives = zip(*pairs, strict=True)
        return Derivatives(forward, slopes, self.weights), second_derivatives

    def follow(self, before: ForwardPass, after: ForwardPass) -> None:
        """After a step, update the dual estimates of each activation whose kinks are smoothed."""
        for activation, old, new in zip(self.activations, before.z, after.z, strict=True):
            if isinstance(activation, Rounded):
                activation.follow(old, new)

    def on_rows(self, rows: Ints) -> Self:
        inputs = np.ascontiguousarray(self.inputs[:, rows])
        return replace(self, inputs=inputs, targets=self.targets[rows], weights=self.weights[rows])

    @cached_property
    def _functions(self) -> list[Elementwise]:
        return [activation.quick_value for activation in self.activations]

    @cached_property
    def input_products(self) -> Floats:
        """The inner products of the rows' inputs, rows × rows, for `Derivatives.kernel`."""
        return self.inputs.T @ self.inputs


@dataclass(frozen=True, eq=False)
class Penalty:
    """Weight decay, `λ W / 2`, and the rule for its strength `λ`."""

    rates: Floats
    """Each parameter's factor in `W = Σ rates_p θ_p²`; 0 for a bias."""
    fixed: float | None
    """The strength `λ` that the user gave; None if it is automatic."""
    exponent: float
    """The exponent `κ` of the automatic rule."""

    def squares(self, parameters: Floats) -> float:
        """The sum `W` of the squared standardised weights."""
        return float(parameters @ (self.rates * parameters))

    def strength(self, error: float, parameters: Floats) -> float:
        """The strength `λ` for a fit with these parameters, whose error is `L`."""
        if self.fixed is not None:
            return self.fixed
        return self.exponent * error / (FREE_SQUARES + self.squares(parameters))

    def near_interpolation(self, n_rows: int) -> bool:
        """Whether the rows are so few that `κ` should come from `by_evidence`."""
        return self.fixed is None and n_rows <= min(ROWS_PER_WEIGHT * len(self.rates), MOST_ROWS)

    def by_evidence(self, kernel: Floats, error: float, parameters: Floats) -> Self:
        """The penalty with `κ` set from `γ / (rows − γ)`, given `J Jᵀ` at a least-squares fit.

        `γ = Σ e / (e + ridge)`, over the eigenvalues, counts the weights that the rows determine.
        As it nears the number of rows, the error says less and less about the noise. This is the
        update of Bayesian regularisation (MacKay, 1992).
        """
        ridge = len(kernel) * error * self.strength(error, parameters) + np.finfo(float).tiny
        spare = float(np.sum(ridge / (ridge + np.maximum(np.linalg.eigvalsh(kernel), 0.0))))
        # `error` is a mean absolute error; for normal ones, π/2 turns its square into the variance.
        exponent = np.pi / 2 * (len(kernel) - spare) / max(spare, 1.0)
        return replace(self, exponent=exponent)

    def surcharge(self, error: float, parameters: Floats) -> float:
        """What to add to `error` for an objective that is the same for every start."""
        if self.fixed is not None:
            return self.fixed * self.squares(parameters) / 2
        return float(
            error * ((1 + self.squares(parameters) / FREE_SQUARES) ** (self.exponent / 2) - 1)
        )


def automatic_exponent(n_weights: int, n_rows: int) -> float:
    """The exponent `κ` from the problem's size alone, which `by_evidence` may later replace."""
    return min(EXPONENT_PER_WEIGHT * n_weights / n_rows, LARGEST_EXPONENT)


class PrincipalAxes:
    """The standardised inputs, turned to their principal axes within a basis's rank.

    Unlike whitening, turning keeps the sum of a unit's squared weights, which the penalty needs.
    """

    def __init__(self, X: Floats, basis: CentredBasis) -> None:
        self._mean = X.mean(axis=0)
        deviations = np.array([standard_deviation(column) for column in X.T])
        varies = np.ptp(X, axis=0) > CONSTANT_COLUMN * np.abs(self._mean)
        gains = np.where(varies, 1 / deviations, 0.0)
        standardised = (X - self._mean) * gains
        axes = np.linalg.svd(basis.columns.T @ standardised, full_matrices=False)[2]
        self.columns: Floats = standardised @ axes.T
        self._to_weights = axes * gains

    def to_inputs(self, weights: Floats, biases: Floats) -> tuple[Floats, Floats]:
        """Convert the weights and biases of units over `columns` to those over the given inputs."""
        weights = weights @ self._to_weights
        return weights, biases - weights @ self._mean


@dataclass(frozen=True, eq=False)
class ScaledProblem:
    """Uncorrelated inputs, and residuals in units of the targets' standard deviation."""

    residuals: Residuals
    activations: tuple[Activation, ...]
    basis: CentredBasis | PrincipalAxes
    X: Floats
    """The inputs as given."""
    centre: float
    scale: float
    """The targets' mean and standard deviation."""
    input_scale: float
    """What the inputs were multiplied by, so that a lone unit's weights are near 1."""
    penalty: Penalty | None = None
    penalty_scale: float = 1.0
    """The ratio of `scale` to the targets' scale in `core.decay`, which defines weight decay."""

    @classmethod
    def of(
        cls,
        problem: Problem,
        basis: CentredBasis | PrincipalAxes,
        hidden_units: tuple[int, ...],
        typical: Floats,
    ) -> Self:
        """Scale `problem`. The targets `typical`, without outliers, set the centre and scale."""
        y, activation = problem.y, problem.activation
        centre, scale = float(typical.mean()), standard_deviation(typical)
        y = np.clip(y, centre - FAR_TARGET * scale, centre + FAR_TARGET * scale)
        weights, input_scale = problem.loss.weighted(np.ones(len(y))), 1.0
        # Scale the rows' weights so that an error of 1 at every row has the loss it has unweighted.
        weights *= smoothed(problem.loss).total_slope(len(y)) / unit_loss(problem)
        if not problem.fit_intercept:
            centre = 0.0
        if hidden_units:
            activations, y = (*[activation] * len(hidden_units), IDENTITY), (y - centre) / scale
        else:
            # An output's activation fixes the targets' units, so the residuals are scaled instead.
            activations, weights = (activation,), weights / scale
            input_scale = standard_deviation(preimages(activation, typical, scale))
        inputs = input_scale * np.vstack(
            [basis.columns.T, np.full(len(y), bool(hidden_units) or problem.fit_intercept)]
        )
        shapes = layer_shapes(basis.columns.shape[1], hidden_units)
        residuals = Residuals(
            activations, shapes, np.ascontiguousarray(inputs), y, weights, problem.fit_intercept
        )
        return cls(residuals, activations, basis, problem.X, centre, scale, input_scale)

    def penalised(self, problem: Problem, weight_decay: float | None) -> Self:
        """The same problem with a penalty of this strength; None chooses it automatically."""
        ratio = self.scale / target_scale(problem)
        rates = np.ones(count_weights(self.residuals.shapes))
        tables = self.residuals.tables(rates)
        tables[-1] *= ratio**2
        for table in tables:
            table[:, -1] = 0.0
        fixed = None if weight_decay is None else weight_decay / ratio
        penalty = Penalty(rates, fixed, automatic_exponent(len(rates), len(problem.y)))
        return replace(self, penalty=penalty, penalty_scale=ratio)

    def surcharge(self, error: float, parameters: Floats) -> float:
        """What the penalty adds to a scaled error, in comparing fits."""
        return self.penalty.surcharge(error, parameters) if self.penalty else 0.0

    def network(self, parameters: Floats) -> Network:
        """The network of these parameters, for the inputs and targets as given."""
        tables = self.residuals.tables(parameters.copy())
        first = self.input_scale * tables[0]
        tables[0] = np.column_stack(self.basis.to_inputs(first[:, :-1], first[:, -1]))
        if len(tables) > 1:
            tables[-1] *= self.scale
            tables[-1][0, -1] += self.centre
        if not self.residuals.fit_intercept:
            tables[-1][0, -1] = 0.0
        return Network.of_tables(self.activations, tables)

    def parameters(self, network: Network) -> Floats:
        """The inverse of `network`, for one with hidden layers."""
        tables = [layer.table for layer in network.layers]
        # The first layer's weights are those that give the same preactivations at the rows.
        weights = np.linalg.lstsq(self.residuals.inputs.T, network.preactivations(self.X))[0]
        tables[0] = np.asarray(weights.T, dtype=float)
        tables[-1][0, -1] -= self.centre
        tables[-1] /= self.scale
        return np.concatenate([table.ravel() for table in tables])

    def on_rows(self, rows: Ints) -> Self:
        return replace(self, residuals=self.residuals.on_rows(rows), X=self.X[rows])


def preimages(activation: Activation, y: Floats, scale: float) -> Floats:
    """`σ⁻¹(y)`, with targets at the edge of the range moved a little inside."""
    low, high = activation.range
    margin = RANGE_MARGIN * min(scale, high - low)
    inside = np.clip(y, np.nextafter(low + margin, high), np.nextafter(high - margin, low))
    return activation.inverse(inside)
