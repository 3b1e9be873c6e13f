"""Labelled data: from a config's entry, or a user's file, to the rows that a model is fitted to.

A file passes through these modules in turn, and `reading` drives them:

1. `formats` opens it as a `sheet.Sheet`: a header, a sample of cells, and a way to parse all rows.
2. `columns` gives each column its role: label, feature, weight, subject or none.
3. `features` and `labels` turn cells into numbers and classes, by the rules of `cells`.
4. `misreadings` refuses rows and columns that are not data, such as totals and row numbers.
5. `table` holds the result, and applies the setting `missing`.

`loading` then joins the tables into a `dataset.Dataset`. Its categories and *gaps* (missing values)
stay as they are until `coding` turns them into numbers, anew for each set of training rows.
`settings` defines every setting, and `ucr` fetches data from the UCR time series archive.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nonsmooth.data.reading import read_table

__all__ = ["read_table"]


def __getattr__(name: str) -> Any:
    # Loaded on first use: parsing the Snakefile imports this package and needs no NumPy.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.reading"), name)
