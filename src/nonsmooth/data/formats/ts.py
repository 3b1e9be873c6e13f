"""The `.ts` format of time series, as sktime and aeon write it.

Their own readers are not used, since they turn the labels to lower case.
"""

import numpy as np
import pandas as pd

from nonsmooth.arrays import Floats
from nonsmooth.data import limits
from nonsmooth.data.cells import MissingValues
from nonsmooth.data.settings import Reading
from nonsmooth.data.sheet import DataFile, Sheet, quoted
from nonsmooth.errors import InputError


def open_ts(file: DataFile, settings: Reading) -> Sheet:
    """Open a `.ts` file: lines of tags, then `@data`, then a line `1.5,2,...:label` a series."""
    path, missing = file.path, MissingValues.of(settings.missing_values).words
    with file.text() as text:
        # This leaves out comments, and empty lines too: "" is in every string.
        lines = (
            (n, line.strip()) for n, line in enumerate(text, 1) if line.strip()[:1] not in "#%"
        )
        tags: dict[str, bool] = {}
        for number, line in lines:
            tag, *words = line[:100].lower().split()
            tags[tag] = words[:1] == ["true"]
            if tags.get("@timestamps"):
                raise InputError(
                    f"{path}: row {number} declares time stamps, which are not read. Resample the "
                    "series to even steps, and save them without stamps."
                )
            if tag == "@data":
                break
        labelled = tags.get("@classlabel") or tags.get("@targetlabel", False)
        cases = {
            n: _case(f"{path}: row {n}", line, missing, labelled=labelled) for n, line in lines
        }
    if not cases or not {"@problemname", "@timestamps", "@univariate"} <= tags.keys():
        raise InputError(
            f"{path}: is not a valid .ts file, which needs the lines @problemName, @timeStamps, "
            "@univariate, @classLabel and @data, and then rows. Add them, or set `format`."
        )
    width = max(len(series) for series, _ in cases.values())
    limits.check_shape(path, len(cases), width)
    X = np.full((len(cases), width), np.nan)
    for row, (series, _) in zip(X, cases.values(), strict=True):
        row[: len(series)] = series
    frame = pd.DataFrame(X, index=list(cases))
    if labelled:
        frame[width] = [label for _, label in cases.values()]
    label = width if labelled else None
    return Sheet(
        path,
        names=None,
        sample=[()] * frame.shape[1],
        # The values are parsed already, so there is no sample and nothing left to choose.
        read=lambda as_text, decimal: frame,
        usual_label=label,
        usual_target=label,
        declares_label=True,
        decimal=".",
    )


def _case(place: str, line: str, missing: frozenset[str], *, labelled: bool) -> tuple[Floats, str]:
    """The values and the label of one line. `missing` are the user's words for a gap."""
    channels = line.split(":")
    label = channels.pop() if labelled else ""
    if not channels:
        raise InputError(f"{place} has no ':' and label. Is the file cut off?")
    if len(channels) > 1:
        raise InputError(
            f"{place} has {len(channels)} channels, but multivariate series are not read. Keep "
            "one channel, or join them into one series."
        )
    values: list[float] = []
    cells = channels[0].replace("?", "nan").split(",")
    if missing:
        cells = ["nan" if cell.strip() in missing else cell for cell in cells]
    try:
        values.extend(map(float, cells))
    except ValueError:
        raise InputError(
            f"{place}, column {len(values) + 1}: {quoted(cells[len(values)])} is not a number. "
            "Correct it, or write ? for a missing value."
        ) from None
    return np.array(values), label
