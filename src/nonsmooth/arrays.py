"""Names for the array types used throughout."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Labels = NDArray[Any]
"""Class labels, as numbers or text, or a regression's targets."""
Bools = NDArray[np.bool_]
