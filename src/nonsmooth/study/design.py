"""The study's grid. Each cell is an ordinary split: random rows per class from the pooled data."""

from itertools import product
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from nonsmooth.arrays import Floats, Labels
from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.records import Record
from nonsmooth.experiment.scoring import Provenance
from nonsmooth.experiment.splits import Split, make_draws, pooled_rows

MIN_TEST_ROWS = 2
"""Of each class."""


class Grid(Record, frozen=True):
    """The keys of the config's `study` that decide its rows."""

    values: list[int | str]
    sizes: list[int]
    minority_shares: list[float]
    label_noise: list[int | float]
    resamples: int


class Question(Record, frozen=True):
    """What each further question has: its `subject` is judged against each of its `controls`."""

    datasets: list[str]
    models: list[str]
    subject: str
    controls: list[str]
    resamples: int

    def for_one_source(self) -> Self:
        """Without the keys that decide no fit, so that changing them refits nothing."""
        unused = ("datasets", "controls", "related", "synthetic", "simulators")
        lists: dict[str, list[str]] = {key: [] for key in unused if key in self.__struct_fields__}
        return replace(self, subject="", **lists)


class RareGroups(Question, frozen=True):
    """The config's `study.rare_groups`."""

    values: list[int | str]
    common: int
    """The training rows of each class's common group."""
    rare: int
    related: list[list[str]] = []  # noqa: RUF012 (msgspec copies it)
    """Each list of data sets counts as one in the tests."""


class Measurements(Question, frozen=True):
    """The config's `study.measurements`."""

    synthetic: list[str]
    simulators: list[str]
    inputs: int
    noise: list[str]
    sizes: list[int]

    @property
    def sources(self) -> list[tuple[str, str]]:
        """Each source of inputs as its kind and its name."""
        kinds = {"synthetic": self.synthetic, "real": self.datasets, "simulator": self.simulators}
        return [(kind, name) for kind, names in kinds.items() for name in names]


class Study(Grid, frozen=True):
    """The config's `study`."""

    datasets: list[str]
    models: list[str]
    subject: str
    controls: list[str]
    development: list[str] = []  # noqa: RUF012 (msgspec copies it)
    rare_groups: RareGroups | None = None
    measurements: Measurements | None = None

    @property
    def grid(self) -> Grid:
        return Grid.of(self.plain())

    @property
    def questions(self) -> dict[str, Question]:
        """The further ones that are asked, by their keys."""
        asked = {"rare_groups": self.rare_groups, "measurements": self.measurements}
        return {key: question for key, question in asked.items() if question}


class Cell(Record, frozen=True):
    values: int | str
    n_train: int
    minority_share: float
    rare: int | None
    """The rare class, by position; None if the classes are balanced."""
    label_noise: int | float
    draws: tuple[int, int] | None = None
    """Its range in the data set's list of draws."""
    skipped: str = ""
    """Why it has none."""


class Design(Record, frozen=True):
    dataset: str
    provenance: Provenance
    cells: list[Cell]


class Scored(Record, frozen=True):
    """A further question's fits on one source of data."""

    name: str
    provenance: Provenance | None
    """None for generated data."""
    rows: list[dict[str, Any]]
    """Of its `scores.csv`."""


def design(dataset: Dataset, name: str, grid: Grid, seed: int) -> tuple[list[Cell], list[Draw]]:
    classes, available = np.unique(dataset.y[pooled_rows(dataset)], return_counts=True)
    if len(classes) != 2:
        raise InputError(
            f"study.datasets: {name} has {len(classes)} classes; the study needs two. Remove it."
        )
    cells: list[Cell] = []
    draws: list[Draw] = []
    for size, share, noise in product(grid.sizes, grid.minority_shares, grid.label_noise):
        for rare in [None] if share == 0.5 else [0, 1]:
            minority = int(round(share * size, 9))
            counts = [size - minority, minority] if rare == 1 else [minority, size - minority]
            skipped = _shortfall(counts, available.tolist(), classes)
            cell = Cell("all", size, share, rare, noise, skipped=skipped)
            if not skipped:
                split = Split(
                    pool=True,
                    random_per_class=counts,
                    label_noise=noise,
                    repeats=grid.resamples,
                    seed=seed,
                )
                cell = replace(cell, draws=(len(draws), len(draws) + grid.resamples))
                # Named without the noise, so that clean and noisy cells hold the same rows.
                draws += make_draws(dataset, f"{name} {counts}", split)
            for values in grid.values:
                if isinstance(values, int) and values > dataset.X.shape[1]:
                    too_short = f"its rows have only {dataset.X.shape[1]} values"
                    cells.append(replace(cell, values=values, draws=None, skipped=too_short))
                else:
                    cells.append(replace(cell, values=values))
    return cells, draws


def _shortfall(counts: list[int], available: list[int], classes: Labels) -> str:
    if not min(counts):
        return "the rare class would have no training row"
    for label, count, rows in zip(classes, counts, available, strict=True):
        if rows < count + MIN_TEST_ROWS:
            return f"class {label} has {rows} rows, not {count} to train + {MIN_TEST_ROWS} to test"
    return ""


def filled(cells: list[Cell], draws: list[Draw]) -> list[tuple[Cell, list[Draw]]]:
    return [(cell, draws[slice(*cell.draws)]) for cell in cells if cell.draws]


def averaged(X: Floats, values: int | str) -> Floats:
    """Each row as the means of `values` consecutive stretches; "all" leaves it whole."""
    if isinstance(values, str):
        return X
    return np.column_stack([part.mean(axis=1) for part in np.array_split(X, values, axis=1)])
