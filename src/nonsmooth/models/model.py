"""A fitted regressor or classifier."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nonsmooth.arrays import Floats, Labels
from nonsmooth.core.solution import Solution
from nonsmooth.models.coding import ClassCoding
from nonsmooth.models.settings import LOSS_OF_KIND


@dataclass(frozen=True, eq=False)
class Model:
    kind: str
    solutions: tuple[Solution, ...]
    """One for each output; they are fitted separately."""
    rcond: float | None
    coding: ClassCoding | None = None
    """None for a regressor."""
    collapsed: tuple[bool, ...] = ()
    """For each output of a classifier, whether it is no better than a constant."""
    inputs: dict[str, Any] = field(default_factory=dict)
    """Plain values that tell how to read new rows, such as `feature_names`."""

    @property
    def n_features(self) -> int:
        return int(self.solutions[0].network.weights.shape[1])

    @property
    def loss(self) -> float:
        return self._over_outputs([solution.loss for solution in self.solutions])

    @property
    def lower_bound(self) -> float:
        return self._over_outputs([solution.lower_bound for solution in self.solutions])

    @property
    def status(self) -> str:
        """Why the first output that did not converge stopped, or else `converged`."""
        return next((s.status for s in self.solutions if s.status != "converged"), "converged")

    def _over_outputs(self, values: list[float]) -> float:
        return LOSS_OF_KIND[self.kind].over_outputs(values)

    def outputs(self, X: Floats) -> Floats:
        """Rows × outputs."""
        return np.column_stack([solution.network.predict(X) for solution in self.solutions])

    def targets(self, y: Labels) -> Floats:
        """Rows × outputs: what the outputs were fitted to for `y`."""
        return y.reshape(len(y), -1) if self.coding is None else self.coding.targets(y)

    def margins(self, X: Floats) -> Floats:
        """A classifier's decision values, rows × outputs."""
        assert self.coding is not None
        return self.coding.margins(self.outputs(X), self.collapsed)

    def predict(self, X: Floats) -> Labels:
        """A classifier's labels, or a regressor's outputs."""
        return self.outputs(X) if self.coding is None else self.coding.labels(self.margins(X))
