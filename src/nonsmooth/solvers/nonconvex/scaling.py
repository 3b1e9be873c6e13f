"""A fit in well-scaled coordinates, and the way back to the data's own."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.activations import IDENTITY, Activation
from nonsmooth.core.decay import standard_deviation, target_scale, unit_loss
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.solvers.linalg.basis import CentredBasis
from nonsmooth.solvers.nonconvex.effort import count_weights, layer_shapes
from nonsmooth.solvers.nonconvex.penalty import Penalty, automatic_exponent
from nonsmooth.solvers.nonconvex.residuals import Residuals
from nonsmooth.solvers.nonconvex.smoothing import smoothed

FAR_TARGET = 1e4
"""In standard deviations. How much farther an outlier lies does not move a Manhattan fit, but
would swamp the loss's digits."""
RANGE_MARGIN = 1e-3
CONSTANT_COLUMN = 1e-14
"""A column that varies by less than this share of its size holds only rounding."""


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
        weights = weights @ self._to_weights
        return weights, biases - weights @ self._mean


@dataclass(frozen=True, eq=False)
class ScaledProblem:
    """Uncorrelated inputs, and residuals in units of the targets' standard deviation."""

    residuals: Residuals
    activations: tuple[Activation, ...]
    basis: CentredBasis | PrincipalAxes
    X: Floats
    centre: float
    scale: float
    """Of the targets."""
    gain: float
    """What the inputs were multiplied by."""
    penalty: Penalty | None = None
    penalty_scale: float = 1.0
    """`scale` over the one in which weight decay is defined."""

    @classmethod
    def of(
        cls,
        problem: Problem,
        basis: CentredBasis | PrincipalAxes,
        hidden_units: tuple[int, ...],
        typical: Floats,
    ) -> Self:
        """The targets `typical` set the centre and the scale."""
        y, activation = problem.y, problem.activation
        centre, scale = float(typical.mean()), standard_deviation(typical)
        y = np.clip(y, centre - FAR_TARGET * scale, centre + FAR_TARGET * scale)
        weights, gain = problem.loss.weighted(np.ones(len(y))), 1.0
        # As unit weights do, they give an error of 1 at every row a largest or mean error of 1.
        weights *= smoothed(problem.loss).total_slope(len(y)) / unit_loss(problem)
        centre *= problem.fit_intercept
        if hidden_units:
            activations, y = (*[activation] * len(hidden_units), IDENTITY), (y - centre) / scale
        else:
            # An output's activation fixes the targets' units, so the residuals are scaled instead.
            activations, weights = (activation,), weights / scale
            gain = standard_deviation(preimages(activation, typical, scale))
        inputs = gain * np.vstack(
            [basis.columns.T, np.full(len(y), bool(hidden_units) or problem.fit_intercept)]
        )
        shapes = layer_shapes(basis.columns.shape[1], hidden_units)
        residuals = Residuals(
            activations, shapes, np.ascontiguousarray(inputs), y, weights, problem.fit_intercept
        )
        return cls(residuals, activations, basis, problem.X, centre, scale, gain)

    def penalised(self, problem: Problem, weight_decay: float | None) -> Self:
        """With that weight decay; None is automatic."""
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
        tables = self.residuals.tables(parameters.copy())
        first = self.gain * tables[0]
        tables[0] = np.column_stack(self.basis.to_inputs(first[:, :-1], first[:, -1]))
        if len(tables) > 1:
            tables[-1] *= self.scale
            tables[-1][0, -1] += self.centre
        tables[-1][0, -1] *= self.residuals.fit_intercept
        return Network.of_tables(self.activations, tables)

    def parameters(self, network: Network) -> Floats:
        """The inverse of `network`, for one with hidden layers."""
        tables = [layer.table for layer in network.layers]
        # The first layer's weights are those that give the same preactivations at the rows.
        tables[0] = np.linalg.lstsq(self.residuals.inputs.T, network.preactivations(self.X))[0].T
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
