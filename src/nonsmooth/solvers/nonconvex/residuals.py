"""A network's weighted residuals on fixed rows, as a function of its parameters."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.activations import Activation
from nonsmooth.core.derivatives import Derivatives, ForwardPass, split_into_tables
from nonsmooth.core.monotone import Elementwise
from nonsmooth.solvers.nonconvex.kinks import Rounded


class Evaluation(NamedTuple):
    parameters: Floats
    forward: ForwardPass
    residuals: Floats


@dataclass(frozen=True, eq=False)
class Residuals:
    """`r_i = weight_i (f(x_i) − target_i)`, with parameters laid out like `Network.parameters`."""

    activations: tuple[Activation | Rounded, ...]
    shapes: tuple[tuple[int, int], ...]
    """Of each layer's table: its units, and its inputs and the bias."""
    inputs: Floats
    """Features × rows; the last feature is the constant that the biases multiply."""
    targets: Floats
    weights: Floats
    fit_intercept: bool = True
    """If not, the output's bias is 0, and stays so because its input is taken to be 0."""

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
        slopes, bends = zip(*pairs, strict=True)
        return Derivatives(forward, slopes, self.weights), bends

    def follow(self, before: ForwardPass, after: ForwardPass) -> None:
        """Tell the rounded corners of a step."""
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
        return self.inputs.T @ self.inputs
