"""The study's grid. Each cell is an ordinary split: random rows per class from the pooled data."""

from itertools import product
from typing import Any

import numpy as np

from nonsmooth.arrays import Floats, Labels
from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.splits import distinct_rows, make_draws

Cell = dict[str, Any]

MIN_TEST_ROWS = 2
"""Of each class."""


def design(
    dataset: Dataset, name: str, grid: dict[str, Any], seed: int
) -> tuple[list[Cell], list[Draw]]:
    """The cells, each with its `draws` (a range in the list) or with why it is `skipped`."""
    classes, available = np.unique(dataset.y[distinct_rows(dataset.X)], return_counts=True)
    if len(classes) != 2:
        raise InputError(
            f"study.datasets: {name} has {len(classes)} classes; the study needs two. Remove it."
        )
    cells: list[Cell] = []
    draws: list[Draw] = []
    for size, share, noise in product(grid["sizes"], grid["minority_shares"], grid["label_noise"]):
        for rare in [None] if share == 0.5 else [0, 1]:
            minority = int(share * size + 1e-9)
            counts = [size - minority, minority] if rare == 1 else [minority, size - minority]
            cell = {"n_train": size, "minority_share": share, "rare": rare, "label_noise": noise}
            outcome: Cell = {"skipped": _shortfall(counts, available.tolist(), classes)}
            if not outcome["skipped"]:
                split = {"pool": True, "random_per_class": counts, "label_noise": noise}
                split |= {"repeats": grid["resamples"], "seed": seed}
                # Named without the noise, so that clean and noisy cells hold the same rows.
                draws += make_draws(dataset, f"{name} {counts}", split)
                outcome = {"draws": [len(draws) - grid["resamples"], len(draws)]}
            for values in grid["values"]:
                too_short = values != "all" and values > dataset.X.shape[1]
                short = {"skipped": f"its rows have only {dataset.X.shape[1]} values"}
                cells.append({"values": values, **cell, **(short if too_short else outcome)})
    return cells, draws


def _shortfall(counts: list[int], available: list[int], classes: Labels) -> str:
    if not min(counts):
        return "the rare class would have no training row"
    for label, count, rows in zip(classes, counts, available, strict=True):
        if rows < count + MIN_TEST_ROWS:
            return f"class {label} has {rows} rows, not {count} to train + {MIN_TEST_ROWS} to test"
    return ""


def filled(cells: list[Cell], draws: list[Draw]) -> list[tuple[Cell, list[Draw]]]:
    return [(cell, draws[slice(*cell["draws"])]) for cell in cells if "draws" in cell]


def averaged(X: Floats, values: int | str) -> Floats:
    """Each row as the means of `values` consecutive stretches; "all" leaves it whole."""
    if isinstance(values, str):
        return X
    return np.column_stack([part.mean(axis=1) for part in np.array_split(X, values, axis=1)])
