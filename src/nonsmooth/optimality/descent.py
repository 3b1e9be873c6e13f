"""The search along a direction for weights that are really better."""

from dataclasses import dataclass

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.optimality.deviations import Deviations

_HALVINGS = 200


@dataclass(frozen=True, eq=False)
class Descent:
    step: Floats
    loss: float


def search(deviations: Deviations, direction: Floats) -> Descent:
    """The best of a halving sequence of steps; a zero step if none lowers the loss.

    The first is long enough to undo any saturation, since on a flat tail short steps change
    nothing that a double can show.
    """
    network, X, y = deviations.network, deviations.X, deviations.y
    best = Descent(np.zeros_like(direction), deviations.loss)
    length = _relative_length(deviations, direction)
    if not 0 < length < np.inf:
        return best
    start, step = network.parameters, 8 * direction / length
    for _ in range(_HALVINGS):
        with np.errstate(over="ignore", invalid="ignore"):
            values = network.with_parameters(start + step).predict(X) - y
        loss = deviations.objective(values)
        if loss < best.loss:
            best = Descent(step, loss)
        elif best.loss < deviations.loss - deviations.loss_tol:
            break
        if np.array_equal(start + step, start):
            break
        step = step / 2
    return best


def _relative_length(deviations: Deviations, direction: Floats) -> float:
    """The largest change that `direction` makes to a layer, over that layer's own size."""
    network = deviations.network
    change = network.with_parameters(direction)
    z_size = max(1.0, np.abs(deviations.z).max())
    z_change = np.abs(change.preactivations(deviations.X)).max()
    error = np.abs(deviations.values).max()
    if network.outer is None or change.outer is None:
        return float(z_change / max(z_size, error))
    outer_change = max(np.abs(change.outer).max(), abs(change.offset))
    return float(max(z_change / z_size, outer_change / max(np.abs(network.outer).max(), error)))
