"""A fitted regressor or classifier."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from nonsmooth.arrays import Floats, Labels
from nonsmooth.core.network import Layer, Network
from nonsmooth.core.precision import EXACT, Precision
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.core.weights import WEIGHT_NAMES, checked_weights
from nonsmooth.errors import InputError
from nonsmooth.models.coding import ALL_ROWS, ClassCoding, Rows, on_rows
from nonsmooth.models.settings import Settings
from nonsmooth.solvers.table import KINDS

_VOTES_AT_ONCE = 2**16
"""Rows × classes; small enough to stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Model:
    settings: Settings
    solutions: tuple[Solution, ...]
    """One for each output, or one for all if the solver fits them jointly."""
    coding: ClassCoding | None = None
    """None for a regressor."""
    collapsed: tuple[bool, ...] = ()
    """For each output of a classifier, whether it is no better than a constant."""
    inputs: Mapping[str, Any] = field(default_factory=dict)
    """Plain values that tell how to read new rows, such as `feature_names`."""
    withheld: tuple[str, ...] = ()
    """What the fit used that tells of single training rows, and so is saved only by name."""

    @property
    def kind(self) -> str:
        return self.settings.kind

    @property
    def n_features(self) -> int:
        return int(self.solutions[0].network.weights.shape[1])

    @property
    def n_outputs(self) -> int:
        return sum(len(solution.network.layers[-1].biases) for solution in self.solutions)

    @property
    def loss(self) -> float:
        return self._over_outputs([solution.loss for solution in self.solutions])

    @property
    def lower_bound(self) -> float:
        """The bound of an output that dropped directions covers only the rest, and counts as 0."""
        return self._over_outputs([0.0 if s.n_dropped else s.lower_bound for s in self.solutions])

    @property
    def n_dropped(self) -> int:
        """The most directions of the inputs that an output left out as rounding noise."""
        return max(solution.n_dropped for solution in self.solutions)

    @property
    def status(self) -> str:
        """Why the first output that did not converge stopped, or else `converged`."""
        return next((s.status for s in self.solutions if s.status != "converged"), "converged")

    def _over_outputs(self, values: list[float]) -> float:
        return KINDS[self.kind].loss.over_outputs(values)

    def targets(self, y: Labels) -> Iterator[tuple[Rows, Floats]]:
        """For each output, the rows of `y` that it is fitted to and their targets."""
        if self.coding is not None:
            return self.coding.targets(y)
        columns = y.reshape(len(y), -1).T
        if len(columns) != self.n_outputs:
            raise InputError(
                f"y has {len(columns)} columns, but the model has {self.n_outputs} outputs. "
                "Pass the targets that it was fitted to."
            )
        return ((ALL_ROWS, column) for column in columns)

    def problems(
        self, X: Floats, y: Labels, precision: Precision = EXACT, weights: Any = None
    ) -> Iterator[tuple[Network, Problem]]:
        """Each separately fitted network, with the problem that `X` and `y` pose for it."""
        classifier = self.coding is not None
        if "constraints" in self.withheld and self.settings.constraints is None:
            raise InputError("This model's constraints were not saved. Fit it again to check it.")
        if weights is not None:
            weights = checked_weights(weights, WEIGHT_NAMES[self.kind], len(y), self.n_outputs)
        exact = self.settings.solver(classifier=classifier).heeds("tolerance")
        outputs = zip(self.solutions, self.targets(y), strict=True)
        for index, (solution, (rows, targets)) in enumerate(outputs):
            own = None if weights is None else weights[index][rows]
            problem = self.settings.problem(
                on_rows(X, rows), targets, precision, classifier=classifier, weights=own
            )
            decay = solution.settings.get("weight_decay", 0.0)
            proven = exact and solution.status == "converged"
            gap = solution.loss - solution.lower_bound if proven else 0.0
            yield solution.network, replace(problem, weight_decay=decay, stopping_gap=gap)

    def require_weights(self, weights: Any) -> None:
        """Without its weights, a weighted fit would be judged against another problem."""
        if weights is None and (name := WEIGHT_NAMES.get(self.kind)) in self.withheld:
            raise InputError(
                f"This model was fitted with {name}, which it does not keep. Pass it here too, "
                "or pass 1 for equal weights."
            )

    def deviations(self, X: Floats, y: Labels) -> Floats:
        """Each row's largest absolute error, over the outputs that are fitted to it."""
        largest = np.zeros(X.shape[0])
        shared = None if self._in_pairs else self.outputs(X)
        for index, (rows, targets) in enumerate(self.targets(y)):
            if shared is None:
                output = self.solutions[index].network.predict(X[rows])
            else:
                output = shared[:, index]
            largest[rows] = np.maximum(largest[rows], np.abs(output - targets))
        return largest

    def outputs(self, X: Floats, which: slice = slice(None)) -> Floats:
        """Rows × the outputs of the solutions `which`."""
        if (stacked := self._stacked_pairs) is not None:
            return stacked.activation.value(X @ stacked.weights[which].T + stacked.biases[which])
        return np.hstack([solution.network.outputs(X) for solution in self.solutions[which]])

    def margins(self, X: Floats) -> Floats:
        """A classifier's decision values: rows × classes, or one column for two classes."""
        assert self.coding is not None
        if not self._in_pairs:
            return self.coding.margins(self.outputs(X), self.collapsed)
        return np.vstack([self._votes(block) for block in self._blocks(X)])

    def predict(self, X: Floats) -> Labels:
        """A classifier's labels, or a regressor's outputs."""
        if self.coding is None:
            return self.outputs(X)
        blocks = self._blocks(X) if self._in_pairs else [X]
        return np.concatenate([self.coding.labels(self.margins(block)) for block in blocks])

    @property
    def _in_pairs(self) -> bool:
        return self.coding is not None and self.coding.in_pairs

    @cached_property
    def _stacked_pairs(self) -> Layer | None:
        """The pairs as one layer, if they have no hidden one: there may be tens of thousands."""
        networks = [solution.network for solution in self.solutions]
        if not self._in_pairs or networks[0].hidden_units:
            return None
        weights = np.vstack([network.weights for network in networks])
        biases = np.concatenate([network.biases for network in networks])
        return Layer(networks[0].activation, weights, biases)

    def _blocks(self, X: Floats) -> list[Floats]:
        assert self.coding is not None
        size = max(_VOTES_AT_ONCE // len(self.coding.classes), 1)
        return [X[start : start + size] for start in range(0, max(X.shape[0], 1), size)]

    def _votes(self, X: Floats) -> Floats:
        assert self.coding is not None
        return self.coding.votes(partial(self.outputs, X), self.collapsed)
