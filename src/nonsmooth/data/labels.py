"""From the text of a label column to an array of numbers or words."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from nonsmooth.arrays import Labels
from nonsmooth.data.cells import MISSING, fold, tidy
from nonsmooth.data.sheet import quoted
from nonsmooth.errors import InputError

# Codes such as 007, and those too long for a float, stay text.
_NUMBER = re.compile(r"[+-]?((0|[1-9][0-9]{0,14})(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,2})?")


def tidy_labels(column: pd.Series, decimal: str) -> pd.Categorical:
    """The labels of a file as tidy text, so that each distinct one is handled once."""
    codes, given = pd.factorize(column)
    texts = [_tidy_label(text, decimal) for text in given]
    distinct = pd.Index(sorted(set(texts) - MISSING), dtype=object)
    # The code of a missing label is -1, which picks the appended -1.
    recoded = np.append(distinct.get_indexer(texts), -1).astype(np.int32)
    return pd.Categorical.from_codes(recoded[codes], distinct, validate=False)


def label_array(parts: Sequence[pd.Categorical], what: str | Path) -> Labels:
    """The labels of all `parts` in turn: whole numbers, other numbers, or else text."""
    joined = pd.api.types.union_categoricals(parts)
    texts = list(joined.categories)
    values = _as_numbers(texts)
    if values is None:
        _refuse_respellings(texts, what)
        values = np.array(texts, dtype=str)
    labels: Labels = values.take(joined.codes)
    return labels


def _tidy_label(text: str, decimal: str) -> str:
    text = tidy(text)
    number = text.replace("−", "-").replace(decimal, ".")
    return number if _NUMBER.fullmatch(number) else text


def _as_numbers(texts: list[str]) -> Labels | None:
    if not all(map(_NUMBER.fullmatch, texts)):
        return None
    values = np.array(texts, dtype=float)
    if (values == values.round()).all() and (np.abs(values) < 2**53).all():
        return values.astype(np.int64)
    return values


def _refuse_respellings(texts: list[str], what: str | Path) -> None:
    """Two spellings of one class would silently be fitted as two classes."""
    seen: dict[str, str] = {}
    for text in texts:
        key = " ".join(fold(text).rstrip(".").split())
        # Short codes, such as the genotypes AA, Aa and aa, differ by case on purpose.
        codes = len(text) <= 2 and text.swapcase() != text and key not in ("no", "ok")
        if not codes and seen.setdefault(key, text) != text:
            raise InputError(
                f"{what}: the labels {quoted(seen[key])} and {quoted(text)} look like one class "
                "spelt in two ways. Spell them alike, or rename one."
            )
