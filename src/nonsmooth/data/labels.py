"""From the text of a label column to an array of numbers or words."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from nonsmooth.arrays import Floats, Labels
from nonsmooth.data.cells import spelling_key, subject_texts, tidy
from nonsmooth.data.sheet import quoted
from nonsmooth.errors import InputError

# Codes such as 007, and those too long for a float, stay text.
_NUMBER = re.compile(r"[+-]?((0|[1-9][0-9]{0,14})(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,2})?")


def tidy_labels(column: pd.Series, decimal: str | None, missing: Collection[str]) -> pd.Categorical:
    """The labels of a file as tidy text. With a `decimal` mark, numbers are spelt alike."""
    column = column.astype("category")
    codes, given = column.array.codes, column.array.categories
    texts = [_tidy_label(str(text), decimal) for text in given]
    distinct = pd.Index(sorted(set(texts).difference(missing)), dtype=object)
    # The code of a missing label is -1, which picks the appended -1.
    recoded = np.append(distinct.get_indexer(texts), -1).astype(codes.dtype)
    return pd.Categorical.from_codes(recoded[codes], distinct, validate=False)


def label_array(
    parts: Sequence[pd.Categorical | Floats | None], what: str | Path, *, as_text: bool = False
) -> Labels:
    """The labels of all `parts` in turn: whole numbers, other numbers, or else text."""
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)  # type: ignore[arg-type]
    joined = pd.api.types.union_categoricals(parts)
    texts = list(joined.categories)
    values: Labels = np.array(texts, dtype=str)
    if as_text:
        pass
    elif all(map(_NUMBER.fullmatch, texts)):
        values = np.array(texts, dtype=float)
        if (values == values.round()).all() and (np.abs(values) < 2**53).all():
            values = values.astype(np.int64)
        for part in parts:
            _refuse_merged_numbers(list(pd.Categorical(part).categories), what)
    else:
        _refuse_respellings(texts, what)
    labels: Labels = values.take(joined.codes)
    return labels


def _tidy_label(text: str, decimal: str | None) -> str:
    """A label as tidy text, with a point for the `decimal` mark if it is a number."""
    text = tidy(text)
    number = text.replace("−", "-").replace(decimal or ".", ".")
    return number if decimal and _NUMBER.fullmatch(number) else text


def _refuse_merged_numbers(texts: list[str], what: str | Path) -> None:
    """1 and 1.0 are one class, but 1.1 and 1.10 may number two."""
    seen: dict[float, str] = {}
    for text in texts:
        if not float(text).is_integer() and seen.setdefault(float(text), text) != text:
            raise InputError(
                f"{what}: the labels {quoted(seen[float(text)])} and {quoted(text)} are one "
                "number. Spell them alike, or set `labels_as_text: true` if they are two classes, "
                "or `task: regression` if they are measurements."
            )


def _refuse_respellings(texts: list[str], what: str | Path) -> None:
    """Two spellings of one class would silently be fitted as two classes."""
    seen: dict[str, str] = {}
    for text in texts:
        if (other := seen.setdefault(spelling_key(*subject_texts([text], ".")), text)) != text:
            raise InputError(
                f"{what}: the labels {quoted(other)} and {quoted(text)} look like one class spelt "
                "in two ways. Spell them alike, or set `labels_as_text: true` if they are two."
            )
