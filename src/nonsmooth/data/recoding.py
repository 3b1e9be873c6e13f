"""The coding that a draw's training rows would have got by themselves.

A data set is coded once, by its training file. Folds and selections train on other rows, and a
category that these lack would otherwise have a feature whose weight nothing decides.
"""

from dataclasses import replace

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.data.coding import Coding, indicated
from nonsmooth.data.dataset import Dataset
from nonsmooth.data.inputs import Inputs


def recoded(data: Dataset, train: Ints) -> Dataset:
    """All rows, without the features of categories and gaps that the rows `train` lack."""
    if not data.is_coded:
        return data
    inputs = Inputs.recalled(data.inputs, data.X.shape[1])
    old, columns = inputs.coding, inputs.columns
    assert columns
    categories, marked, blocks, start = {}, [], [], 0
    for feature in range(len(columns.features)):
        known = old.categories.get(feature)
        width = len(indicated(known)) if known else 1 + (feature in old.marked)
        block = data.X[:, start : (start := start + width)]
        if known:
            categories[feature], block = _known_to(train, known, block)
        elif width == 2 and block[train, 1].any():
            marked.append(feature)
        elif width == 2:
            block = np.where(block[:, 1:], block[train, 0].mean(), block[:, :1])
        blocks.append(block)
    if (coding := Coding(categories, marked)) == old:
        return data
    names = coding.names(columns.feature_names) if columns.feature_names else None
    inputs = replace(inputs, coding=coding, feature_names=names)
    return replace(data, X=np.hstack(blocks), inputs=inputs.plain())


def _known_to(train: Ints, categories: list[str], features: Floats) -> tuple[list[str], Floats]:
    """The categories among these rows, and every row's features for them."""
    indicators = np.c_[1 - features, features] if len(categories) == 2 else features
    seen = (indicators[train] == 1).any(axis=0)
    if not seen.any():  # As after a swap, if the two files share no category.
        return categories, features
    known, indicators = np.compress(seen, categories).tolist(), indicators[:, seen]
    # The mean of the known categories, as in `Coding.apply`.
    indicators[indicators.max(axis=1) < 1] = 1 / len(known)
    return known, indicators[:, -len(indicated(known)) :]
