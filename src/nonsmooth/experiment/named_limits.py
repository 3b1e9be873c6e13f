"""Bounds and constraints that keep their meaning when a draw has other features.

Users write them against the features of the data set, `Dataset.X`. A draw has its own coder, and
so may lack a category or have one more. Each limit follows its feature by name.
"""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.written_limits import as_objects, read_bounds, read_constraints
from nonsmooth.data.coding import GAP, Coder, Feature
from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.models.settings import Settings


def limits_by_name(data: Dataset, coder: Coder, settings: Settings) -> tuple[Coder, Settings]:
    """A draw's coder with every feature that the limits need, and the limits on its features."""
    if settings.bounds is None and settings.constraints is None:
        return coder, settings
    n_columns, written = data.values.shape[1], _written_against(data, settings)
    features = written.features(n_columns)
    if features == coder.features(n_columns):
        return coder, settings
    bounds = read_bounds(settings.bounds, len(features))
    constraints = read_constraints(settings.constraints, len(features), settings.fit_intercept)
    sides = [(bounds.low, -np.inf), (bounds.high, np.inf)] if bounds else []

    # One number for all weights limits every feature, but names none of them.
    limited, named = np.zeros((2, len(features)), dtype=bool)
    for side, _ in sides:
        limited |= np.isfinite(side)
        named |= np.isfinite(side) & (side != side[0]).any()
    if constraints:
        named |= (abs(constraints.matrix).sum(axis=0) > 0)[:-1]
    coder = _keeping(
        coder,
        written,
        limited=[features[each] for each in np.flatnonzero(limited | named)],
        named={features[each] for each in np.flatnonzero(named)},
    )

    # Where each of the draw's features stands among the written ones. A new one stands past them.
    places = {feature: place for place, feature in enumerate(features)}
    order = np.array([places.get(each, len(features)) for each in coder.features(n_columns)])
    if bounds:
        settings = replace(settings, bounds=[_reordered(*side, order) for side in sides])
    if constraints:
        is_written = np.append(order < len(features), [True] * settings.fit_intercept) == 1
        columns = np.append(order, len(features))[: len(is_written)]
        matrix, limits = constraints.matrix[:, columns] * is_written, constraints.limits
        settings = replace(
            settings, constraints=SimpleNamespace(A=matrix, lb=limits.low, ub=limits.high)
        )
    return coder, settings


def _reordered(side: Floats, absent: float, order: np.ndarray) -> Floats:
    of_a_new_feature = side[0] if (side == side[0]).all() else absent
    return np.asarray(np.append(side, of_a_new_feature)[order])


def _keeping(coder: Coder, written: Coder, limited: list[Feature], named: set[Feature]) -> Coder:
    """Give the `limited` features the meaning that they were written with.

    A `named` category that the draw lacks keeps its feature, whose weight the limits then decide.
    The one feature of two categories is their difference, so the first stays its baseline.
    """
    categories, indicators, marked = dict(coder.categories), {}, set(coder.marked)
    for column in {column for column, _ in limited} & categories.keys():
        known = written.categories[column]
        baseline = set(known) - set(written.indicated(column))
        needed = known if baseline else [text for text in known if (column, text) in named]
        categories[column] = sorted({*categories[column], *needed})
        indicators[column] = [text for text in categories[column] if text not in baseline]
    marked |= {column for column, text in limited if text == GAP and column not in categories}
    return replace(coder, categories=categories, marked=sorted(marked), indicators=indicators)


def _written_against(data: Dataset, settings: Settings) -> Coder:
    """The coder whose features the limits are written for.

    If `test_share` held out every row of a category, then `read_table` shows more features than
    `Dataset.X` does, and the limits' width tells which of the two their author saw.
    """
    if not data.one_file:
        return data.coder
    whole, n_columns = data.coder_of(slice(None)), data.values.shape[1]
    of_part, of_whole = (len(each.features(n_columns)) for each in (data.coder, whole))
    if of_part == of_whole:
        return data.coder
    sides = settings.bounds if isinstance(settings.bounds, list | tuple) else []
    lengths = {np.size(side) for side in sides} - {1}
    constraints = as_objects(settings.constraints or [])
    listed = constraints if isinstance(constraints, list) else [constraints]
    widths = {each.A.shape[1] for each in listed}
    suits_part, suits_whole = (
        lengths <= {count} and widths <= {count, count + settings.fit_intercept}
        for count in (of_part, of_whole)
    )
    if suits_part and suits_whole and widths:
        raise InputError(
            f"constraints has {of_whole} columns, which may be the file's {of_whole} features, or "
            f"the intercept and the {of_part} that `test_share` leaves in training. Write one for "
            "each of the file's features, and then one more for the intercept, such as 0."
        )
    return whole if suits_whole and not suits_part else data.coder
