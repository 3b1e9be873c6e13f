"""The search along a direction for weights that are really better."""

from dataclasses import dataclass

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.optimality.deviations import Deviations

_HALVINGS = 200
_FIRST_STEP = 8.0
"""Times a layer's own size."""


@dataclass(frozen=True, eq=False)
class Descent:
    step: Floats
    loss: float
    gain: float
    """How much the objective falls: the loss plus any penalty."""


def line_search(deviations: Deviations, direction: Floats) -> Descent:
    """The best of a halving sequence of steps; a zero step if none lowers the objective.

    The first is long enough to undo any saturation, since on a flat tail short steps change
    nothing that a double can show.
    """
    best = Descent(np.zeros_like(direction), deviations.loss, 0.0)
    length = _relative_length(deviations, direction)
    if not 0 < length < np.inf:
        return best
    start, step = deviations.network.parameters, _FIRST_STEP * direction / length
    for _ in range(_HALVINGS):
        moved = deviations.network.with_parameters(start + step)
        with np.errstate(over="ignore", invalid="ignore"):
            loss = deviations.problem.loss_of(moved)
            gain = deviations.objective - loss - deviations.penalty(moved)
        if gain > best.gain:
            best = Descent(step, loss, gain)
        elif best.gain > deviations.loss_tol:
            break
        if np.array_equal(start + step, start):
            break
        step = step / 2
    return best


def _relative_length(deviations: Deviations, direction: Floats) -> float:
    """The largest change that `direction` makes to a layer, over that layer's own size."""
    network = deviations.network
    change = network.with_parameters(direction)
    changes = [np.abs(change.preactivations(deviations.problem.X)).max()]
    changes += [np.abs(layer.table).max() for layer in change.layers[1:]]
    sizes = [max(1.0, np.abs(deviations.z).max())]
    sizes += [max(1.0, np.abs(layer.weights).max()) for layer in network.layers[1:]]
    # The last layer has the targets' units, so 1 means nothing there.
    last = np.abs(network.layers[-1].weights).max() if network.hidden_units else sizes[0]
    sizes[-1] = max(last, np.abs(deviations.values).max(), np.finfo(float).tiny)
    return float(np.max(np.divide(changes, sizes)))
