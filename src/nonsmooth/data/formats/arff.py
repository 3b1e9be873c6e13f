"""Weka's ARFF format, split into tokens by the rules of its ArffLoader.

SciPy's reader and liac-arff each refuse or misread files that Weka reads, such as those with a
comment after a row.
"""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from nonsmooth.data import limits
from nonsmooth.data.cells import tidy
from nonsmooth.data.sheet import SAMPLE_ROWS, DataFile, Sheet, listed, quoted
from nonsmooth.errors import InputError

# A bare word, a quoted one, a brace or a comment. Commas and white space only part them.
_TOKEN = re.compile(r"""[^\0- ,{}%'"][^\0- ,{}%]*|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[{}'"]|%.*""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC = ("numeric", "real", "integer")

_Lines = Iterator[tuple[int, list[str]]]
"""The number and the tokens of each line that has any."""


@dataclass(frozen=True)
class _Attribute:
    name: str
    numeric: bool
    values: list[str]
    """The values that a nominal attribute (a column of categories) declares."""


def open_arff(file: DataFile) -> Sheet:
    """Open an ARFF file: lines `@attribute NAME TYPE`, then `@data`, then one row a line."""
    path = file.path
    with file.text() as text:
        lines = _tokens(text)
        attributes, first_row = _header(path, lines)
        rows: dict[int, list[str]] = {}
        weighted = False
        for number, tokens in chain(first_row, lines):
            # A row may end with its weight in braces, such as {2}.
            if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
                tokens, weighted = tokens[:-3], True
            limits.check_shape(path, len(rows), len(attributes))
            rows[number] = _dense(f"{path}: row {number}", tokens, attributes)
    if not rows:
        raise InputError(f"{path}: has no rows after the line `@data`.")
    cells = np.array(list(rows.values()), dtype=object)

    def column(position: int) -> pd.Series:
        attribute, tokens = attributes[position], cells[:, position]
        values = {token: None if token == "?" else _unquoted(token) for token in set(tokens)}
        series = pd.Series([values[token] for token in tokens], dtype=object)
        if attribute.values and not (known := series.isna() | series.isin(attribute.values)).all():
            row = known.argmin()
            raise InputError(
                f"{path}: row {list(rows)[row]}, column {quoted(attribute.name)}: "
                f"{quoted(series[row])} is not declared in {{{listed(attribute.values)}}}. "
                "Correct it, or declare it."
            )
        return series

    def read(as_text: Collection[int], decimal: str | None) -> pd.DataFrame:
        columns = {}
        for position, attribute in enumerate(attributes):
            if attribute.numeric and position not in as_text:
                # A column that fails here is converted, or refused, cell by cell afterwards.
                with suppress(ValueError):
                    columns[position] = cells[:, position].astype(float)
            if position not in columns:
                columns[position] = column(position)
        return pd.DataFrame(columns).set_axis(list(rows))

    last = len(attributes) - 1
    return Sheet(
        path,
        names=[tidy(attribute.name) for attribute in attributes],
        sample=[tuple(map(_unquoted, tokens)) for tokens in cells[:SAMPLE_ROWS].T],
        read=read,
        # Weka predicts the last attribute.
        usual_label=last if attributes[last].values else None,
        usual_target=last if attributes[last].numeric else None,
        decimal=".",
        nominal={p: each.values for p, each in enumerate(attributes) if each.values},
        notes=[f"{path}: the weights in braces after its rows are not used."] if weighted else [],
    )


def _tokens(text: Iterator[str]) -> _Lines:
    for number, line in enumerate(text, 1):
        tokens = _TOKEN.findall(line)
        if tokens and tokens[-1].startswith("%"):
            tokens.pop()
        if tokens:
            yield number, tokens


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _header(path: Path, lines: _Lines) -> tuple[list[_Attribute], list[tuple[int, list[str]]]]:
    """Read the lines up to `@data`. Return the attributes, and any row on that line itself."""
    attributes = []
    for number, (keyword, *rest) in lines:
        match keyword.lower(), rest:
            case "@relation", _:
                pass
            case "@attribute", [name, "{", *values] if "}" in values:
                declared = [_unquoted(value) for value in values[: values.index("}")]]
                attributes.append(_Attribute(_unquoted(name), False, declared))
            case "@attribute", [name, kind, *_] if kind.lower() in (*_NUMERIC, "string", "date"):
                attributes.append(_Attribute(_unquoted(name), kind.lower() in _NUMERIC, []))
            case "@attribute", [_, kind, *_] if kind.lower() == "relational":
                raise InputError(
                    f"{path}: holds multivariate series, which are not read. Keep one channel."
                )
            case "@attribute", _:
                raise InputError(
                    f"{path}: its attributes cannot be read: row {number} has no known type. "
                    "Write numeric, string, date or {a, b}, and quote a name that has spaces."
                )
            case "@data", _ if attributes:
                return attributes, [(number, rest)] if rest else []
            case _:
                break
    raise InputError(
        f"{path}: does not start with lines `@attribute` and then `@data`, as an ARFF file does. "
        "Correct them, or set `format`."
    )


def _dense(place: str, tokens: list[str], attributes: list[_Attribute]) -> list[str]:
    """Return a row's token for each attribute. Errors call the row `place`.

    A sparse row, `{index value, ...}`, omits each zero, and each nominal attribute's first value.
    """
    if tokens[0] != "{":
        if len(tokens) == len(attributes):
            return tokens
        raise InputError(
            f"{place} has {len(tokens)} values for {len(attributes)} attributes. Write ? for a "
            "missing value, and quote one that has spaces."
        )
    row = [repr(attribute.values[0]) if attribute.values else "0" for attribute in attributes]
    indices, values = tokens[1:-1:2], tokens[2:-1:2]
    known = all(index.isdecimal() and int(index) < len(row) for index in indices)
    if not known or len(indices) != len(values) or tokens[-1] != "}":
        raise InputError(
            f"{place} is not a whole sparse row, such as {{0 1.5, {len(row) - 1} a}}. Correct it."
        )
    for index, value in zip(indices, values, strict=True):
        row[int(index)] = value
    return row
