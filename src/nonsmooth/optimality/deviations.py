"""A network's deviations on the data, and how finely they can be told apart."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.losses import (
    UNIFORM,
    Loss,
)
from nonsmooth.core.network import Network

SPREAD_TOLERANCE = 1e-9
ASYMPTOTE_TOLERANCE = 1e-8
"""Of the targets' range. No weights reach a target on an asymptote; a fit stops this near."""
LOSS_TOLERANCE = {"uniform": 1e-6, "manhattan": 1e-8}
ROUNDING_LIMIT = 1e-5
"""Of the spread. Weights whose own rounding is larger earn no wider tolerance by it."""
FLAT_SLOPE = 1e-6

_ROUNDING = 4 * float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class Deviations:
    network: Network
    X: Floats
    y: Floats
    objective: Loss
    asked_tol: float | None

    @cached_property
    def z(self) -> Floats:
        return self.network.preactivations(self.X)

    @cached_property
    def values(self) -> Floats:
        return self.network.output(self.z) - self.y

    @cached_property
    def loss(self) -> float:
        return self.objective(self.values)

    @cached_property
    def unavoidable_loss(self) -> float:
        """What targets outside the activation's range cost any weights."""
        if self.network.outer is not None:
            return 0.0
        return self.objective(np.clip(self.y, *self.network.activation.range) - self.y)

    @cached_property
    def rounding(self) -> float:
        """The error of computing one deviation in double precision."""
        network = self.network
        largest_inputs = np.maximum(self.X.max(axis=0), -self.X.min(axis=0))
        terms = np.abs(network.weights) @ largest_inputs + np.abs(network.biases)
        sizes = np.abs(network.slopes(self.z)) @ terms + abs(network.offset)
        if network.outer is not None:
            sizes += np.abs(network.activation.value(self.z)) @ np.abs(network.outer)
        return _ROUNDING * float(sizes.max())

    @cached_property
    def tol(self) -> float:
        # The Manhattan loss is for data with outliers, which must not set the scale.
        typical = np.max if self.objective == UNIFORM else _lower_median
        distances = np.abs(self.y - _lower_median(self.y))
        spread = typical(distances[distances > 0]) if distances.any() else abs(self.y[0]) or 1.0
        return float(
            max(
                self._default_tol(spread) if self.asked_tol is None else self.asked_tol,
                LOSS_TOLERANCE[self.objective.name] * typical(np.abs(self.values)),
                min(self.rounding, ROUNDING_LIMIT * spread),
                _ROUNDING * typical(np.abs(self.y)),
                np.finfo(float).tiny,
            )
        )

    def _default_tol(self, spread: float) -> float:
        bottom, top = self.network.activation.range
        exact = self.objective == UNIFORM and self.network.outer is None
        if exact and (self.y.min() <= bottom or self.y.max() >= top):
            return ASYMPTOTE_TOLERANCE * float(np.ptp(self.y) or spread)
        return SPREAD_TOLERANCE * spread

    @property
    def loss_tol(self) -> float:
        return self.tol * (1 if self.objective == UNIFORM else len(self.y))

    @cached_property
    def slack(self) -> Floats:
        """How far each row is from being extreme (Manhattan: zero), in tolerances."""
        sizes = np.abs(self.values)
        with np.errstate(over="ignore"):
            return (self.loss - sizes if self.objective == UNIFORM else sizes) / self.tol

    def sets(self, multipliers: Floats) -> tuple[Ints, Ints, Ints]:
        """The rows of positive, negative and zero deviation."""
        zero = np.abs(self.values) <= self.tol
        counted = ~zero
        if self.objective == UNIFORM:
            counted &= (self.slack <= 1) | (multipliers != 0)
        return (
            np.flatnonzero(counted & (self.values > 0)),
            np.flatnonzero(counted & (self.values < 0)),
            np.flatnonzero(zero),
        )

    def dead_units(self) -> tuple[int, ...]:
        if self.network.outer is None:
            return ()
        shares = np.abs(self.network.activation.value(self.z) * self.network.outer).max(axis=0)
        return tuple(np.flatnonzero(shares <= self.tol).tolist())

    def saturated_units(self) -> tuple[int, ...]:
        steepest = np.abs(self.network.activation.derivative(self.z)).max(axis=0)
        return tuple(np.flatnonzero(steepest <= FLAT_SLOPE).tolist())

    def on_kink(self, multipliers: Floats) -> bool:
        """Whether a row that carries a multiplier has no gradient."""
        outer = self.network.outer
        units = slice(None) if outer is None else outer != 0
        z = self.z[multipliers != 0][:, units]
        reach = np.sqrt(np.finfo(float).eps) * np.abs(self.z[:, units]).max(axis=0)
        return any((np.abs(z - kink) <= reach).any() for kink in self.network.activation.kinks)


def _lower_median(values: Floats) -> float:
    middle = (len(values) - 1) // 2
    return float(np.partition(values, middle)[middle])
