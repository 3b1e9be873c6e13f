"""A fitted regressor or classifier: its weights, and what they predict for new rows.

The estimators, the command line and the pipeline all hold their fits as a `Model`.
A model has one *output* for each column of a regression's targets. A classifier of three or more
classes has one for each pair of classes, which then vote, or one for each class.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from nonsmooth.arrays import Floats, Ints, Labels
from nonsmooth.core.matrices import finite
from nonsmooth.core.network import Layer, Network
from nonsmooth.core.precision import EXACT, Precision
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.core.weights import WEIGHT_NAMES, checked_weights
from nonsmooth.errors import InputError
from nonsmooth.models.class_coding import ALL_ROWS, ClassCoding, PairScreen, PairVote, Rows, on_rows
from nonsmooth.models.settings import Settings
from nonsmooth.solvers.table import KINDS

_OUTPUTS_AT_ONCE = 2**19
"""Rows × pairs in one product: at most 4 MB, which stays in the processor's cache."""
_FEWEST_ROWS_AT_ONCE = 16
"""With very many pairs, fewer rows would not repay a pass over all the weights."""


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted regressor or classifier, as `load_model` returns it.

    An estimator keeps its own as ``model_``. The methods take rows as an array, a sparse matrix or
    a data frame. A frame's columns are matched by name if the model has names, and columns that it
    does not use are passed over.

    Parameters
    ----------
    settings : Settings
        What was fitted.
    solutions : tuple of Solution
        Each has a ``network`` and its ``loss``. There is one for each output, or one for all if
        the solver fits them jointly.
    coding : ClassCoding, default=None
        A classifier's ``classes``, and their targets ``low`` and ``high``. None for a regressor.
    collapsed : tuple of bool, default=()
        For each output of a classifier, whether it is no better than a constant.
    inputs : dict, default={}
        Plain values that tell how to read new rows, such as 'feature_names'.
    withheld : tuple of str, default=()
        The names of what the fit used and the model does not keep, since it tells of single
        training rows: 'error_weight', 'sample_weight' and, once saved, 'constraints'.

    Examples
    --------
    >>> import pandas as pd
    >>> from nonsmooth import UniformRegressor
    >>> rooms = pd.DataFrame({"length": [3, 4, 5], "width": [2, 4, 3]})
    >>> model = UniformRegressor().fit(rooms, 10 * rooms["length"] + rooms["width"]).model_
    >>> model.kind, model.n_features, model.status
    ('uniform', 2, 'converged')
    >>> model.predict(pd.DataFrame({"width": [1], "length": [6]})).round(6)
    array([[61.]])
    """

    settings: Settings
    solutions: tuple[Solution, ...]
    coding: ClassCoding | None = None
    collapsed: tuple[bool, ...] = ()
    inputs: Mapping[str, Any] = field(default_factory=dict)
    withheld: tuple[str, ...] = ()

    @property
    def kind(self) -> str:
        """The kind of model, such as "uniform" or "manhattan"."""
        return self.settings.kind

    @property
    def n_features(self) -> int:
        """The number of columns that it takes."""
        return int(self.solutions[0].network.weights.shape[1])

    @property
    def n_outputs(self) -> int:
        """The number of outputs: the columns of `y`, or a classifier's pairs or classes."""
        return sum(len(solution.network.layers[-1].biases) for solution in self.solutions)

    @property
    def loss(self) -> float:
        """The training loss; over outputs, the largest if uniform and the sum if Manhattan."""
        return self._over_outputs([solution.loss for solution in self.solutions])

    @property
    def lower_bound(self) -> float:
        """No weights have a smaller loss; 0 where nothing more is proven."""
        # The bound of an output that dropped directions covers only the remaining ones.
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
        """Combine the outputs' losses, or their bounds, into one."""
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

    @property
    def loss_name(self) -> str:
        """The loss that `loss` measures."""
        return KINDS[self.kind].loss.name

    def optimality_problems(
        self, X: Any, y: Any, weights: Any = None, constraints: Any = None
    ) -> Iterator[tuple[Network, Problem]]:
        """Check rows as users give them, and return their `problems`, for `check_optimality`."""
        if not KINDS[self.kind].checkable:
            raise InputError(
                f"The optimality conditions do not apply to a model of kind {self.kind}, which "
                "minimises neither the uniform nor the Manhattan loss alone."
            )
        self.require_weights(weights)
        X = self.in_order(X)
        inputs = finite(self._rows(X), "X")
        y = np.asarray(y) if self.coding else finite(_doubles(y, "y"), "y")
        if y.shape[:1] != inputs.shape[:1]:
            raise InputError(f"X has {inputs.shape[0]} rows, but y has the shape {y.shape}.")
        model = self
        if constraints is not None:
            model = replace(self, settings=replace(self.settings, constraints=constraints))
        return model.problems(inputs, y.ravel() if self.coding else y, Precision.of(X), weights)

    def problems(
        self, X: Floats, y: Labels, precision: Precision = EXACT, weights: Any = None
    ) -> Iterator[tuple[Network, Problem]]:
        """Each separately fitted network, with the problem that `X` and `y` pose for it."""
        X, classifier = self._rows(X), self.coding is not None
        if "constraints" in self.withheld and self.settings.constraints is None:
            raise InputError(
                "This model's constraints were not saved. Pass them to check_optimality as "
                "`constraints`, or pass [] to judge it without any."
            )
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
            # The check allows a converged exact fit the gap at which it was told to stop.
            proven = exact and solution.status == "converged"
            gap = solution.loss - solution.lower_bound if proven else 0.0
            yield solution.network, replace(problem, weight_decay=decay, stopping_gap=gap)

    def require_weights(self, weights: Any) -> None:
        """Refuse to go on without the rows' weights if the fit had some: it solved that problem."""
        if weights is None and (name := WEIGHT_NAMES.get(self.kind)) in self.withheld:
            raise InputError(
                f"This model was fitted with {name}, which it does not keep. Pass it here too, "
                "or pass 1 for equal weights."
            )

    def deviations(self, X: Any, y: Labels) -> Floats:
        """Find each row's largest absolute error, over the outputs that are fitted to it.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            Finite numbers.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their labels or targets.

        Returns
        -------
        ndarray of shape (n_samples,)
            The errors, without any weights.
        """
        X = self._rows(X)
        largest = np.zeros(X.shape[0])
        shared = None if self._in_pairs else self.outputs(X)
        for index, (rows, targets) in enumerate(self.targets(np.asarray(y))):
            if shared is None:
                output = self.solutions[index].network.predict(X[rows])
            else:
                output = shared[:, index]
            largest[rows] = np.maximum(largest[rows], np.abs(output - targets))
        return largest

    def outputs(self, X: Any) -> Floats:
        """Compute the networks' outputs.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            Finite numbers.

        Returns
        -------
        ndarray of shape (n_samples, n_outputs)
            For a classifier, values near its class targets.
        """
        X = self._rows(X)
        if (layer := self._only_layer) is not None:
            return layer.activation.value(_preactivations(layer, X))
        networks = (solution.network for solution in self.solutions)
        return np.hstack(
            [each.forward(_preactivations(each.layers[0], X))[1][-1] for each in networks]
        )

    def margins(self, X: Any) -> Floats:
        """Compute a classifier's decision values.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            Finite numbers.

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples, 1)
            The largest wins. Two classes have one column, which is positive for the second.
        """
        if self.coding is None:
            raise InputError("A regressor has no margins. Use predict.")
        if not self._in_pairs:
            return self.coding.margins(self.outputs(X), self.collapsed)
        X = finite(self._rows(X), "X")
        return np.vstack(
            [self._vote.scores(self._pair_outputs(X, rows)) for rows in self._blocks(X)]
        )

    def predict(self, X: Any) -> Labels:
        """Predict labels or targets.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            Finite numbers.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            A classifier's labels, or a regressor's outputs, which have a column even if there is
            only one.
        """
        if self.coding is None:
            return self.outputs(X)
        X = self._rows(X)
        # Pairs vote first in single precision, and only the rows left in doubt in double.
        if (winners := self._screened_winners(X)) is None:
            return self.coding.labels(self.margins(X))
        if len(unsure := np.flatnonzero(winners < 0)):
            if not np.isfinite(rest := X[unsure]).all():
                finite(X, "X")  # For its error, which names the row.
            winners[unsure] = self.margins(rest).argmax(axis=1)
        return self.coding.classes[winners]

    def _screened_winners(self, X: Floats) -> Ints | None:
        """Each row's class index where single precision decides it, and −1 elsewhere.

        None means that this shortcut does not apply, or does not pay.
        """
        if not (self._in_pairs and isinstance(X, np.ndarray) and len(X) and self._screen):
            return None
        winners = []
        for rows in self._blocks(X):
            winners.append(self._vote.clear_winners(*self._screen.outcomes(X[rows])))
            # Where large weights cancel, most rows would be computed twice. The first block tells.
            if rows.start == 0 and np.mean(winners[0] < 0) > 1 / 2:
                return None
        return np.concatenate(winners)

    def in_order(self, X: Any) -> Any:
        """Select a data frame's columns by the names and in the order of the fit.

        Anything else is returned as it is.
        """
        given, names = column_names(X), self.inputs.get("feature_names")
        if given is None or given == names:
            return X
        numbered = [str(position) for position in range(len(given))]
        if names is None:
            if given != numbered and set(given) == set(numbered):
                raise InputError(
                    "X's numbered columns are not in order, and the model has no names to match "
                    "them by. Sort them, or pass X.to_numpy() to take them as they stand."
                )
            return X
        if given == numbered and not set(names) <= set(given):
            return X  # A frame made from an array has no names of its own.
        counts = Counter(given)
        for name, wanted in Counter(names).items():
            if counts[name] != 1 or wanted > 1:
                raise InputError(
                    f"X has {counts[name] or 'no'} columns named {name!r}. Give it one for each of "
                    f"the model's features, {names!r:.200}. To code a file's categories and gaps "
                    "as in training, use `nonsmooth predict`."
                )
        if _is_arrow(X):
            return X.select(names)
        label_of = dict(zip(given, X.columns, strict=True))
        return X[[label_of[name] for name in names]]

    def _rows(self, X: Any) -> Floats:
        """Convert `X` to rows × features of doubles. Dense ones may still hold NaN."""
        rows = finite(X, "X") if hasattr(X, "tocsr") else _doubles(self.in_order(X), "X")
        if rows.ndim != 2 or rows.shape[1] != self.n_features:
            raise InputError(
                f"X has the shape {rows.shape}. Give rows of {self.n_features} features."
            )
        return rows

    @property
    def _in_pairs(self) -> bool:
        return self.coding is not None and self.coding.in_pairs

    @cached_property
    def _only_layer(self) -> Layer | None:
        """All outputs as one layer, if they have no hidden one. One product then gives them."""
        networks = [solution.network for solution in self.solutions]
        if networks[0].hidden_units:
            return None
        if len(networks) == 1:
            return networks[0].layers[0]
        # With a column for each output in memory, a product with sparse rows copies nothing.
        weights = np.asfortranarray(np.vstack([network.weights for network in networks]))
        biases = np.concatenate([network.biases for network in networks])
        return Layer(networks[0].activation, weights, biases)

    @cached_property
    def _vote(self) -> PairVote:
        assert self.coding is not None
        return PairVote(self.coding, self.collapsed)

    @cached_property
    def _screen(self) -> PairScreen | None:
        assert self.coding is not None
        layer = self._only_layer
        return None if layer is None else PairScreen(layer, self.coding.midpoint, self.collapsed)

    def _blocks(self, X: Floats) -> list[slice]:
        """Divide the rows into blocks. With up to 500,000 pairs, all at once would fill memory."""
        size = max(_OUTPUTS_AT_ONCE // len(self.solutions), _FEWEST_ROWS_AT_ONCE)
        return [slice(start, start + size) for start in range(0, max(X.shape[0], 1), size)]

    def _pair_outputs(self, X: Floats, rows: slice) -> Floats:
        """The output of each pair of classes for a block of rows, as pairs × rows."""
        if (layer := self._only_layer) is None:
            return self.outputs(X[rows]).T
        z = layer.weights @ X[rows].T
        z += layer.biases[:, None]
        return layer.activation.value(z)


def column_names(X: Any) -> list[str] | None:
    """A data frame's column names, as text; None for anything but a data frame."""
    if _is_arrow(X):
        return list(X.column_names)
    return [str(label) for label in X.columns] if hasattr(X, "columns") else None


def _is_arrow(X: Any) -> bool:
    """Whether `X` is an Arrow table, whose `columns` are the values and not the names."""
    return hasattr(type(X), "column_names")


def _doubles(values: Any, name: str) -> Floats:
    try:
        if (array := np.asarray(values)).dtype.kind in "cmM":  # Complex, durations or dates.
            raise TypeError(f"its type is {array.dtype}")
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers: {error}.") from None


def _preactivations(layer: Layer, X: Floats) -> Floats:
    """Compute a first layer's `W x + b`, as rows × units, and refuse rows that are not finite.

    A NaN or an infinity shows in every unit's sum, so a look at one unit spares a pass over `X`.
    """
    with np.errstate(invalid="ignore"):
        z = X @ layer.weights.T
    if not np.isfinite(z[:, 0]).all():
        finite(X, "X")
    z += layer.biases
    return z
