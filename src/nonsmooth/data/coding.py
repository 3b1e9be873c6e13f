"""Coding a table's categories and missing values as numbers that a model can be fitted to.

A column as read holds numbers, or each row's index in a list of categories. NaN is a *gap*, a
missing value. Categories become indicators (one-hot coding). A gap among numbers becomes the
column's mean, beside an indicator of the gap (the missing-indicator method), so that a linear model
learns its own value for it while the column keeps its spread.

A `Coder` holds the categories and the means. Like scikit-learn's encoders it is fitted to training
rows alone, anew for each split of the data. It is saved with its model.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from nonsmooth.arrays import Floats, Ints

GAP = ""
"""The category of a missing value."""

Categories = Mapping[int, list[str]]
"""For each column of categories, their texts. The column's values are indices into that list."""
Feature = tuple[int, str | None]
"""A column, and the category that the feature indicates. None stands for the column's number."""


@dataclass(frozen=True)
class Coder:
    """The rule that turns columns into features.

    Columns are counted from 0, without the label and any others that are not features.
    """

    categories: dict[int, list[str]] = field(default_factory=dict)
    """The known categories of each column that has some."""
    marked: list[int] = field(default_factory=list)
    """The columns of numbers that are followed by an indicator of their gaps."""
    means: dict[int, float] = field(default_factory=dict)
    """The value that fills each column's gaps. Models of format 2 have none, and fill in 0."""
    indicators: dict[int, list[str]] = field(default_factory=dict)
    """The categories that get a feature, where a bound or constraint needs others than usual."""

    @classmethod
    def fitted(cls, values: Floats, categories: Categories, *, mark: bool) -> Self:
        """Fit a coder to the training rows `values`.

        With `mark` (the setting `missing: mark`), gaps among numbers are filled in and indicated.
        """
        known = {}
        for column in sorted(categories):
            texts, codes = with_gap(values[:, column], categories[column])
            known[column] = sorted(texts[code] for code in np.flatnonzero(np.bincount(codes)))
        if not mark:
            return cls(known)
        present = ~np.isnan(values)
        counts = present.sum(axis=0)
        means = np.where(present, values, 0.0).sum(axis=0) / np.maximum(counts, 1)
        numbers = [column for column in range(values.shape[1]) if column not in known]
        marked = [column for column in numbers if counts[column] < len(values)]
        return cls(known, marked, {column: float(means[column]) for column in numbers})

    def indicated(self, column: int) -> list[str]:
        """The categories that get a feature: all, or of two only the second."""
        known = self.categories[column]
        return self.indicators.get(column, known[1:] if len(known) == 2 else known)

    def features(self, n_columns: int) -> list[Feature]:
        """What each feature stands for, in order."""
        found: list[Feature] = []
        marked = set(self.marked)
        for column in range(n_columns):
            if column in self.categories:
                found += [(column, text) for text in self.indicated(column)]
            else:
                found += [(column, None), (column, GAP)] if column in marked else [(column, None)]
        return found

    def names(self, columns: list[str]) -> list[str]:
        """The name of each feature, such as `depth`, `depth=?` or `site=north`."""
        return [
            columns[column] if text is None else f"{columns[column]}={text or '?'}"
            for column, text in self.features(len(columns))
        ]

    def coded(self, values: Floats, categories: Categories) -> Floats:
        """Turn the columns of any rows into features. Plain numbers are returned without a copy."""
        if not (self.categories or self.marked or self.means):
            return values
        # `sources` has each feature's column, and `starts` each column's first feature.
        sources = np.array([column for column, _ in self.features(values.shape[1])])
        starts = sources.searchsorted(np.arange(values.shape[1]))
        X = values.take(sources, axis=1)
        stand_ins = dict.fromkeys(self.marked, 0.0) | self.means
        np.copyto(X, [stand_ins.get(column, np.nan) for column in sources], where=np.isnan(X))
        X[:, starts[self.marked] + 1] = np.isnan(values[:, self.marked])
        for column, known in self.categories.items():
            texts, codes = with_gap(values[:, column], categories[column])
            # Only the categories of these rows: a data set may have as many as it has rows.
            occurring = np.flatnonzero(np.bincount(codes, minlength=1))
            present = np.array(texts)[occurring]
            table = np.equal.outer(present, self.indicated(column)).astype(float)
            # An unknown category is the mean of the known ones. All zeros would lie outside
            # their affine hull, where a fit's output is arbitrary.
            table[~np.isin(present, known)] = 1 / len(known)
            first = starts[column]
            X[:, first : first + table.shape[1]] = table[occurring.searchsorted(codes)]
        return X


def with_gap(values: Floats, texts: list[str]) -> tuple[list[str], Ints]:
    """A column's categories with `GAP` as the last, and each row's position among them."""
    return [*texts, GAP], np.where(np.isnan(values), len(texts), values).astype(np.intp)
