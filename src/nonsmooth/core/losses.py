"""The two nonsmooth losses."""

from typing import Literal

import numpy as np

from nonsmooth.arrays import Floats

Loss = Literal["uniform", "manhattan"]


def total(deviations: Floats, objective: Loss) -> float:
    """The largest absolute deviation, or their sum."""
    sizes = np.abs(deviations)
    return float(sizes.max() if objective == "uniform" else sizes.sum())
