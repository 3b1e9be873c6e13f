"""The `.ts` format of time series, read with sktime."""

from pathlib import Path

import numpy as np
import pandas as pd

from nonsmooth.data import limits
from nonsmooth.data.formats.text import open_text
from nonsmooth.data.settings import Settings
from nonsmooth.data.sheet import Sheet, quoted
from nonsmooth.errors import InputError


def open_ts(path: Path, settings: Settings) -> Sheet:
    with open_text(path, settings) as file:
        lines = {number: line.strip() for number, line in enumerate(file, 1) if line.strip()}
        encoding = file.encoding
    labelled, cases = _check_structure(path, lines)
    width = max(case.partition(":")[0].count(",") for case in cases.values()) + 1
    limits.check_shape(path, len(cases), width)

    from sktime.datasets import load_from_tsfile_to_dataframe

    try:
        nested = load_from_tsfile_to_dataframe(
            str(path.resolve()), return_separate_X_and_y=False, encoding=encoding
        )
    except (OSError, ValueError) as error:
        raise _explained(path, cases, error) from None
    X = np.full((len(cases), width), np.nan)
    for row, series in zip(X, nested["dim_0"], strict=True):
        row[: len(series)] = series
    frame = pd.DataFrame(X, index=list(cases))
    if labelled:
        # sktime turns labels to lower case.
        frame[width] = [case.rpartition(":")[2] for case in cases.values()]
    return Sheet(
        path,
        names=None,
        sample=[()] * frame.shape[1],
        read=lambda label, decimal: frame,
        usual_label=width if labelled else None,
        declares_label=True,
    )


def _check_structure(path: Path, lines: dict[int, str]) -> tuple[bool, dict[int, str]]:
    """Whether the file has labels, and its lines of data, each with one series."""
    labelled = False
    cases: dict[int, str] = {}
    for number, line in lines.items():
        match line[:100].lower().split()[:2]:
            case ["@timestamps", "true"]:
                raise InputError(
                    f"{path}: row {number} declares time stamps, which are not read. Resample the "
                    "series to even steps, and save them without stamps."
                )
            case ["@classlabel" | "@targetlabel", "true"]:
                labelled = True
            case ["@data"]:
                cases = {later: case for later, case in lines.items() if later > number}
                break
    if not cases:
        raise InputError(f"{path}: has no rows after a line `@data`. Check that it is a .ts file.")
    for number, case in cases.items():
        channels = case.count(":") + 1 - labelled
        if channels < 1:
            raise InputError(f"{path}: row {number} has no ':' and label. Is the file cut off?")
        if channels > 1:
            raise InputError(
                f"{path}: row {number} has {channels} channels, but multivariate series are not "
                "read. Keep one channel, or join them into one series."
            )
    return labelled, cases


def _explained(path: Path, cases: dict[int, str], error: Exception) -> InputError:
    """sktime's messages name no row or column."""
    for number, case in cases.items():
        for column, cell in enumerate(case.partition(":")[0].split(","), 1):
            try:
                float(cell.replace("?", "nan"))
            except ValueError:
                return InputError(
                    f"{path}: row {number}, column {column}: {quoted(cell)} is not a number. "
                    "Correct it, or write ? for a missing value."
                )
    return InputError(
        f"{path}: is not a valid .ts file ({error}). It needs the lines @problemName, "
        "@timeStamps, @univariate, @classLabel and @data."
    )
