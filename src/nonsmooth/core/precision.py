"""How many of each input column's digits mean something.

Columns that were exactly dependent become slightly independent once they are rounded, say to
float32. A fit could then use that rounding noise, with huge weights. `Precision` tells the solver
how large the noise may be, so that it can leave such directions of the inputs out.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nonsmooth.arrays import Floats

_SHORT_TYPES = {
    "float32": 2.0**-23,
    "float16": 2.0**-10,
    "float[pyarrow]": 2.0**-23,
    "halffloat[pyarrow]": 2.0**-10,
}
"""Machine epsilon, by the name that NumPy, pandas, Polars and PyTorch give the type."""


@dataclass(frozen=True, eq=False)
class Precision:
    """How the inputs were rounded before they became doubles. By default, not at all."""

    epsilons: Floats | None = None
    """The machine epsilon of each column's type (or one for all), 0 for a double."""
    printed: bool = False
    """Whether a column may have been rounded to a text file's digits, even if rescaled since."""

    @classmethod
    def of(cls, X: Any) -> Self:
        """Read the precision from the types of an array or data frame, before it is converted."""
        if isinstance(X, np.ndarray) and X.dtype == np.float64:
            return cls()
        dtypes = getattr(X, "dtypes", None)
        if dtypes is None or np.ndim(X) < 2:
            dtypes = [X.dtype if hasattr(X, "dtype") else np.asarray(X).dtype]
        names = (str(dtype).lower().removeprefix("torch.") for dtype in dtypes)
        epsilons = np.array([_SHORT_TYPES.get(name, 0.0) for name in names])
        return cls(epsilons if epsilons.any() else None)


EXACT = Precision()


def dropped_message(count: int) -> str:
    """What every interface says when a fit left out directions that are not exact dependencies."""
    return (
        f"The fit left out {count} weak direction(s) of the inputs, no larger than rounding or "
        "rcond. Other weights may reach a lower training loss, so no lower bound is proven. "
        "If the columns differ by that little on purpose, set rcond to 0, or give their "
        "difference as a column."
    )
