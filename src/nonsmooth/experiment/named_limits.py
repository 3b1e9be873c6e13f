"""Rewriting a model's bounds and linear constraints for the features of one training set.

A *coder* (`data/coding.py`) turns a table's columns into features: a column of categories into 0/1
indicators, and a column of numbers with missing values into the numbers and an indicator of the
gaps. Each *draw* (one division into training and test rows) fits its own coder to its training
rows, so it may lack a category of the data set, or have one more. But users write their limits
(bounds and constraints on the weights) by position, against the features of `Dataset.X`. So each
limit is moved to the place that its feature has in the draw.

For example, the data set has the features `[depth, site=east, site=north, site=west]`, and the
lower bounds are `[0, None, 1, None]`. A draw trains on the sites east, south and west. It keeps
`site=north`, as a column of zeros, because a bound singles it out. Its new `site=south` has no
bound:

    features       [depth, site=east, site=north, site=south, site=west]
    lower bounds   [0,     None,      1,          None,       None]

Had the bound been one number for all weights, it would hold for `site=south` too, and `site=north`
would be dropped.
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
    """Return the draw's `coder` with each feature that the limits need, and the `settings` with
    their limits rewritten for that coder's features.
    """
    if settings.bounds is None and settings.constraints is None:
        return coder, settings
    n_columns, users_coder = data.values.shape[1], _coder_behind_limits(data, settings)
    features = users_coder.features(n_columns)
    if features == coder.features(n_columns):
        return coder, settings
    bounds = read_bounds(settings.bounds, len(features))
    constraints = read_constraints(settings.constraints, len(features), settings.fit_intercept)
    # The lower and the upper bounds, each with the value that stands for no bound.
    sides = [(bounds.low, -np.inf), (bounds.high, np.inf)] if bounds else []

    # A feature is `bounded` if it has any finite bound. It is `singled_out` if a limit is meant for
    # it in particular: a constraint, or a bound that is not the same for all features.
    bounded, singled_out = np.zeros((2, len(features)), dtype=bool)
    for side, _ in sides:
        bounded |= np.isfinite(side)
        if not _same_for_all(side):
            singled_out |= np.isfinite(side)
    if constraints:
        in_a_constraint = abs(constraints.matrix).sum(axis=0) > 0
        singled_out |= in_a_constraint[:-1]  # The last column is the intercept's.
    coder = _with_limited_features(
        coder,
        users_coder,
        limited=[features[each] for each in np.flatnonzero(bounded | singled_out)],
        singled_out={features[each] for each in np.flatnonzero(singled_out)},
    )

    # The position of each of the draw's features among the user's. A new one stands past them all.
    places = {feature: place for place, feature in enumerate(features)}
    order = np.array([places.get(each, len(features)) for each in coder.features(n_columns)])
    if bounds:
        settings = replace(settings, bounds=[_reordered(*side, order) for side in sides])
    if constraints:
        # A new feature is in no constraint, so its column is multiplied by zero.
        columns, is_known = order, order < len(features)
        if settings.fit_intercept:
            columns, is_known = np.append(columns, len(features)), np.append(is_known, True)
        matrix, limits = constraints.matrix[:, columns] * is_known, constraints.limits
        settings = replace(
            settings, constraints=SimpleNamespace(A=matrix, lb=limits.low, ub=limits.high)
        )
    return coder, settings


def _same_for_all(side: Floats) -> bool:
    return bool((side == side[0]).all())


def _reordered(side: Floats, no_bound: float, order: np.ndarray) -> Floats:
    """Put the lower or upper bounds in the draw's order. A bound on all covers new features too."""
    of_a_new_feature = side[0] if _same_for_all(side) else no_bound
    return np.asarray(np.append(side, of_a_new_feature)[order])


def _with_limited_features(
    coder: Coder, users_coder: Coder, limited: list[Feature], singled_out: set[Feature]
) -> Coder:
    """Extend the draw's `coder`, so that each `limited` feature means what it meant to the user.

    A feature is a pair of a column and the category that it indicates. A category that is
    `singled_out` keeps its indicator even if no training row has it; the limits alone then decide
    its weight.
    """
    categories, indicators = dict(coder.categories), {}
    for column in {column for column, _ in limited} & categories.keys():
        known = users_coder.categories[column]
        # A column of two categories has an indicator for the second alone, whose weight is the
        # effect of the second less that of the first, the baseline. The weight keeps that meaning
        # only if the baseline stays without an indicator, even where the draw has a third category.
        baseline = set(known) - set(users_coder.indicated(column))
        needed = known if baseline else [text for text in known if (column, text) in singled_out]
        categories[column] = sorted({*categories[column], *needed})
        indicators[column] = [text for text in categories[column] if text not in baseline]
    # `GAP` is the category "missing", and `marked` lists the columns of numbers that have its
    # indicator. A limited one stays, even if no training row has a gap there.
    gaps = {column for column, text in limited if text == GAP and column not in categories}
    marked = sorted({*coder.marked, *gaps})
    return replace(coder, categories=categories, marked=marked, indicators=indicators)


def _coder_behind_limits(data: Dataset, settings: Settings) -> Coder:
    """Return the coder whose features the user had in mind when writing the limits.

    That is usually the coder of `Dataset.X`, which is fitted to the data set's training part. But
    if `test_share` held out every row of a category, the whole file has more features than that
    part, and the user may have counted those. The number of bounds and of constraint columns tells
    which.
    """
    if not data.one_file:
        return data.coder
    whole, n_columns = data.coder_of(slice(None)), data.values.shape[1]
    n_in_part, n_in_whole = (len(each.features(n_columns)) for each in (data.coder, whole))
    if n_in_part == n_in_whole:
        return data.coder
    sides = settings.bounds if isinstance(settings.bounds, list | tuple) else []
    lengths = {np.size(side) for side in sides} - {1}
    constraints = as_objects(settings.constraints or [])
    listed = constraints if isinstance(constraints, list) else [constraints]
    widths = {each.A.shape[1] for each in listed}
    # There is a bound for each feature. A constraint may have one more column, for the intercept.
    n_intercepts = int(settings.fit_intercept)
    suits_part, suits_whole = (
        lengths <= {count} and widths <= {count, count + n_intercepts}
        for count in (n_in_part, n_in_whole)
    )
    if suits_part and suits_whole and widths:
        raise InputError(
            f"constraints has {n_in_whole} columns, which may be the file's {n_in_whole} features, "
            f"or the intercept and the {n_in_part} features that `test_share` leaves in training. "
            "Write one for each of the file's features, and then one more for the intercept, such "
            "as 0."
        )
    return whole if suits_whole and not suits_part else data.coder
