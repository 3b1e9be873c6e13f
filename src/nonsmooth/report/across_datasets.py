"""The tables of a scenario that sweeps `dataset`: data sets by models, their ranks and tests.

Each data set is first scored like a scenario of its own. Its scores then count once in the ranks
and tests of `experiment/statistics.py`, however many rows or draws (training sets) it has. A *grid*
is a header with rows of cells, which `formats.py` writes as Markdown or LaTeX.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from nonsmooth.experiment.scores import higher_is_better
from nonsmooth.experiment.sweeps import DATASET, SPLIT_KEYS, setting_of
from nonsmooth.report.columns import (
    Best,
    Cell,
    cell_of,
    heading,
    is_score,
    p_text,
    pinball_note,
    score_text,
    score_words,
    value_text,
)
from nonsmooth.report.notes import shared_steps
from nonsmooth.report.scenario import Scenario
from nonsmooth.report.table import Row, Table

if TYPE_CHECKING:
    from nonsmooth.experiment.statistics import Ranking

_FAILED = "failed"
"""The cell of a method that raised an error on a data set."""


_COMPARED = ("Wins/ties/losses", "p (Holm)")
"""The headings of the two cells that compare one method with another."""


class TitledGrid(NamedTuple):
    name: str
    """The end of its LaTeX label."""
    caption: str
    header: list[str]
    rows: list[list[Cell]]


@dataclass(frozen=True)
class AcrossDatasets:
    """The results of a scenario on all its data sets.

    A *method* here is a model, at one value of each other swept key that concerns it.
    """

    scenario: Scenario
    tables: list[Table]
    """One for each data set."""

    @property
    def title(self) -> str:
        return self.scenario.title or self.scenario.name

    @property
    def extent(self) -> str:
        """The number of data sets, in words."""
        noun = "data sets" if len(self.tables) > 1 else "data set"
        return f"{len(self.tables)} {noun}"

    @property
    def description(self) -> str:
        return f"{self.extent}, with training rows {', '.join(shared_steps(self.scenario))}."

    @cached_property
    def methods(self) -> dict[str, list[Row]]:
        """Each method's row on every data set, by the method's title."""
        models = {model.name: model for model in self.scenario.models}
        titles = [model.title for model in models.values()]
        found: dict[str, list[Row]] = {}
        for rows in zip(*(table.rows for table in self.tables), strict=True):
            model, point = models[rows[0].model], rows[0].point
            own = (k for k in point if k in SPLIT_KEYS or setting_of(k, model.name, model.spec))
            title = model.title if titles.count(model.title) == 1 else model.name
            values = (f"{key} {value_text(point[key])}" for key in own if key != DATASET)
            found.setdefault(", ".join([title, *values]), list(rows))
        return found

    @property
    def reference(self) -> str:
        """The title of the method that the others are compared with."""
        model = self.scenario.reference_model
        return next(title for title, rows in self.methods.items() if rows[0].model == model)

    def values(self, score: str) -> dict[str, list[float | None]]:
        """Each method's score on each data set, over its draws or seeds; None where it failed."""
        return {
            title: [row.mean(score, of_all_seeds=True) for row in rows]
            for title, rows in self.methods.items()
        }

    @cached_property
    def ranking(self) -> "Ranking":
        return self._ranking(self.scenario.score)

    def _ranking(self, score: str) -> "Ranking":
        # Imported here, as they take longer than all else in a run without such a scenario.
        import pandas as pd

        from nonsmooth.experiment.statistics import rank_models

        scores = pd.DataFrame(self.values(score), dtype=float)
        return rank_models(scores, higher_is_better=higher_is_better(score))

    def grids(self) -> list[TitledGrid]:
        """The scores, the ranks, the pairs, and then one grid for each further column."""
        score = self.scenario.score
        columns = self.scenario.columns or []
        if not columns and any(model.spec.tune for model in self.scenario.models):
            columns = ["chosen"]  # The values that tuning chose.
        further = [name for name in columns if name != score]
        grids = [self._by_dataset(score), self.ranks_grid(), self._pairs_grid()]
        return [grid for grid in (*grids, *map(self._by_dataset, further)) if grid.rows]

    def _by_dataset(self, column: str) -> TitledGrid:
        """A grid of data sets by methods for one column, with each line's best score in bold."""

        def text(row: Row) -> Cell:
            if row.failure:
                return _FAILED
            if is_score(column):
                return score_text(row.mean(column, of_all_seeds=True), column)
            return cell_of(row, column, self.scenario.score)

        cells = {title: list(map(text, rows)) for title, rows in self.methods.items()}
        shown = [
            title for title in cells if any(cell not in ("", _FAILED) for cell in cells[title])
        ]
        caption = f"{heading(column)}."
        if is_score(column) and len(shown) > 1:
            caption = f"{heading(column)}; the best on each data set is bold."
            ranking = self.ranking if column == self.scenario.score else self._ranking(column)
            ranks = ranking.by_dataset
            for title in shown:
                for line in ranks.index[ranks[title] == ranks.min(axis=1)]:
                    if (cell := cells[title][line]) != _FAILED:
                        cells[title][line] = Best(cell)
        rows: list[list[Cell]] = [
            [table.scenario.dataset, *(cells[title][line] for title in shown)]
            for line, table in enumerate(self.tables)
        ]
        return TitledGrid(column, caption, ["Data set", *shown], rows if shown else [])

    def ranks_grid(self) -> TitledGrid:
        """Each method in order of rank, against the reference."""
        ranking, reference, score = self.ranking, self.reference, self.scenario.score
        # Errors of different data sets have different units, so they have no mean.
        has_mean = bool(self.tables[0].classes)
        rows: list[list[Cell]] = []
        by_method = self.values(score)
        for title, rank in ranking.ranks.sort_values(kind="stable").items():
            values = by_method[title]
            whole = [value for value in values if value is not None]
            mean = score_text(fmean(whole), score) if len(whole) == len(values) else ""
            compared = ["", ""] if title == reference else self._compared(title, reference)
            means = [mean] if has_mean else []
            rows.append([title, f"{rank:.2f}", *means, *compared])
        mean_heading = [heading(score)] if has_mean else []
        header = ["Method", "Mean rank", *mean_heading, *_COMPARED]
        caption = f"Ranks by {score_words(score)}, and each method against {reference}."
        if friedman := p_text(ranking.friedman_p):
            caption += f" The p of Friedman's test is {friedman.replace('<', 'below ')}."
        return TitledGrid("ranks", caption, header, rows)

    def _pairs_grid(self) -> TitledGrid:
        order = self.ranking.ranks.sort_values(kind="stable").index
        rows: list[list[Cell]] = [
            [ahead, behind, *self._compared(ahead, behind)]
            for ahead, behind in combinations(order, 2)
            if self.reference not in (ahead, behind)
        ]
        return TitledGrid("pairs", "The other pairs.", ["Method", "Against", *_COMPARED], rows)

    def _compared(self, method: str, other: str) -> list[str]:
        record = "/".join(map(str, self.ranking.wins_ties_losses(method, other)))
        return [record, p_text(self.ranking.p_values.loc[method, other])]

    @property
    def warnings(self) -> list[str]:
        """Each failure, and what is wrong with a data set."""
        failures = [
            f"{title} failed on {table.scenario.dataset}, and ranks last there: {row.failure}"
            for title, rows in self.methods.items()
            for table, row in zip(self.tables, rows, strict=True)
            if row.failure
        ]
        return failures + [
            f"{table.scenario.dataset}: {warning}"
            for table in self.tables
            for warning in table.warnings
        ]

    @property
    def notes(self) -> list[str]:
        notes = [
            "Rank 1 is best, and ties share their ranks. p is that of Wilcoxon's signed-rank test "
            "over the data sets, with Holm's correction for all pairs."
        ]
        rows = [row for table in self.tables for row in table.rows]
        if any(row.over_draws for row in rows):
            notes.append("A data set's score is the mean over its draws or folds.")
        if any(row.over_seeds for row in rows):
            notes.append("A model with several seeds has their mean score.")
        if self.scenario.score == "pinball":
            notes.append(pinball_note(rows))
        # A note that only some data sets have is given once, after their names.
        holders: dict[str, list[str]] = {}
        for table in self.tables:
            for note in table.notes:
                if note not in table.warnings:
                    holders.setdefault(note, []).append(table.scenario.dataset)
        for note, names in holders.items():
            notes.append(note if len(names) == len(self.tables) else f"{', '.join(names)}: {note}")
        return notes + self.warnings
