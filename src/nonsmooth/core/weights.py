"""Checking the weights that users give to rows: the factors on their errors in the loss."""

from typing import Any

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.errors import InputError

WEIGHT_NAMES = {"uniform": "error_weight", "manhattan": "sample_weight"}
"""The name of the rows' weights under each loss. scikit-learn's tools expect a `sample_weight` of 2
to act like a repeated row. Repeating a row does not change the uniform loss, so its weights need
another name."""


def checked_weights(given: Any, name: str, n_rows: int, n_outputs: int = 1) -> Floats:
    """Check the weights, and return them as outputs × rows. Errors call them `name`.

    `given` is one number, one for each row, or an array of rows × outputs.
    """
    try:
        if np.asarray(given).dtype.kind in "cmM":  # Complex numbers, durations or dates.
            raise TypeError("it holds other values")
        weights = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be real numbers: {error}.") from None
    if weights.shape not in ((), (n_rows,), (n_rows, n_outputs)):
        raise InputError(f"{name} has shape {weights.shape}. Give one for each of {n_rows} rows.")
    table = weights.reshape(n_rows, -1) if weights.ndim else np.full((n_rows, 1), weights)
    largest = table.max(axis=0).tolist()
    if not (table.min() >= 0 and max(largest) < np.inf):
        row, column = np.argwhere(~((table >= 0) & (table < np.inf)))[0]
        raise InputError(
            f"{name}[{row}] is {table[row, column]:g}. Give a finite weight that is not negative; "
            "0 leaves a row out."
        )
    if min(largest) == 0:
        raise InputError(f"{name} is zero at every row. Give at least one row a positive weight.")
    return table.T.repeat(n_outputs // table.shape[1], axis=0)
