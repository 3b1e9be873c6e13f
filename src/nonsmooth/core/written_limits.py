"""Reading `bounds` and `constraints` as users write them, and writing bounds for a saved model.

Both limit the coefficients of a regressor. Python users may pass SciPy's objects, while YAML and
JSON have only lists and mappings, with None in place of an infinite limit.
"""

from collections.abc import Mapping
from operator import length_hint
from types import SimpleNamespace
from typing import Any

import msgspec
import numpy as np

from nonsmooth.core.limits import Constraints, Limits
from nonsmooth.errors import InputError

Side = float | list[float | None] | None
"""A lower or an upper limit, for all entries or for each. None stands for no limit."""


class _SparseMatrix(msgspec.Struct, forbid_unknown_fields=True):
    """A matrix in YAML or JSON by its nonzero entries, as in SciPy's coordinate format."""

    shape: tuple[int, int]
    rows: list[int]
    columns: list[int]
    values: list[float]


class _Written(msgspec.Struct, forbid_unknown_fields=True):
    """A `LinearConstraint` in YAML or JSON."""

    A: list[float | list[float]] | _SparseMatrix
    lb: Side = None
    ub: Side = None


def read_bounds(bounds: Any, n_features: int | None, name: str = "bounds") -> Limits | None:
    """Check `bounds`, a pair of the lower and the upper limits. Errors call it `name`.

    Before the data are read `n_features` is None, and the two need only have the same length.
    """
    if bounds is None:
        return None
    if isinstance(bounds, list | tuple) and bounds and all(map(_is_pair, bounds)):
        # This is how SciPy's `minimize` takes them. With two weights, it would pass for our form.
        raise InputError(
            f"{name} has a pair for each weight, or looks so. Give a list of all lower limits and "
            "then one of all upper limits, as in ([0, 0], [1, None])."
        )
    if isinstance(bounds, list | tuple) and len(bounds) == 2:
        bounds = _infinite(bounds[0], -np.inf), _infinite(bounds[1], np.inf)
    if n_features is None:
        n_features = max([1, *map(length_hint, bounds)])
    return Limits.of(bounds, n_features, name)


def read_constraints(given: Any, n_features: int, fit_intercept: bool) -> Constraints | None:
    """Check the constraints against the number of features, and stack them into one matrix."""
    return None if given is None else Constraints.of(as_objects(given), n_features, fit_intercept)


def as_objects(constraints: Any, name: str = "constraints") -> Any:
    """Replace each mapping among `constraints` by an object like SciPy's `LinearConstraint`."""
    if isinstance(constraints, list | tuple):
        return [as_objects(each, f"{name}[{at}]") for at, each in enumerate(constraints)]
    if not isinstance(constraints, Mapping):
        return constraints
    from scipy.sparse import csr_array

    try:
        written = msgspec.convert(constraints, _Written, strict=False)
        if isinstance(A := written.A, _SparseMatrix):
            matrix = csr_array((A.values, (A.rows, A.columns)), shape=A.shape)
        else:
            matrix = np.atleast_2d(np.array(A, dtype=float))
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(
            f"{name} is not a LinearConstraint, or a mapping with its `A` (rows of equal length), "
            f"`lb` and `ub`: {error}."
        ) from None
    low, high = _infinite(written.lb, -np.inf), _infinite(written.ub, np.inf)
    return SimpleNamespace(A=matrix, lb=low, ub=high)


def written_bounds(bounds: Any, n_features: int) -> list[Side]:
    """The lower and the upper limits as plain values, for JSON."""
    limits = read_bounds(bounds, n_features)
    assert limits is not None
    return [_written(limits.low), _written(limits.high)]


def _is_pair(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) == 2


def _infinite(side: Any, absent: float) -> Any:
    """Replace each None among the lower, or the upper, limits by `absent`: −∞ or +∞."""
    if isinstance(side, list | tuple):
        return [absent if limit is None else limit for limit in side]
    return absent if side is None else side


def _written(side: Any) -> Side:
    """Write limits with None for infinity, which JSON lacks, and as one if all are equal."""
    limits = [limit if abs(limit) < np.inf else None for limit in np.ravel(side).tolist()]
    return limits[0] if len(set(limits)) == 1 else limits
