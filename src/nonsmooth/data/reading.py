"""Reading a labelled table from a file."""

from pathlib import Path

import numpy as np

from nonsmooth.arrays import Floats, Labels


def read_table(path: str | Path) -> tuple[Floats, Labels]:
    if Path(path).suffix == ".ts":
        from sktime.datasets import load_from_tsfile

        X, y = load_from_tsfile(str(path), return_data_type="numpy2D")
        return X, y.astype(float).astype(int)
    cells = np.loadtxt(path)
    return cells[:, 1:], cells[:, 0].astype(int)
