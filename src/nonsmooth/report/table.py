"""What one scenario's table says, before it is given a format.

A *scenario* is one experiment of the config, and a *point* one combination of the values that it
sweeps. A `Row` holds all fits of one model at one point. Over several *draws* (divisions into
training and test rows) it shows their mean; over several seeds on one draw, the median run, so that
its confusion matrix is a real one.
"""

import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

from nonsmooth.experiment.comparisons import Comparison, Estimate, holm
from nonsmooth.experiment.scores import CLASS_SCORES, SCORES
from nonsmooth.experiment.scoring import Provenance, Score, Scores, shown_fits, values_of
from nonsmooth.experiment.sweeps import Point
from nonsmooth.report.notes import description, notes
from nonsmooth.report.scenario import Matrix, Published, Scenario


def unit(score: str) -> int:
    """The factor from a stored score to a shown one: tables give accuracies as percentages."""
    return 100 if score in CLASS_SCORES else 1


@dataclass(frozen=True)
class Row:
    """One model, at one point of a sweep."""

    model: str
    method: str
    """The model's title, where `model` is its name in the config."""
    role: str | None
    """The paper's method that it stands for."""
    point: Point
    fits: list[Score]
    comparison: Comparison
    published: float | None
    """The accuracy that the paper prints for that method, in percent."""
    published_confusion: Matrix | None
    p_holm: float | None = None
    """Its p-value, adjusted for all tests of the table."""

    @property
    def over_draws(self) -> bool:
        """Whether its fits are on several draws."""
        return len({fit["draw"] for fit in self.fits}) > 1

    @cached_property
    def shown(self) -> list[Score]:
        """The fits that the row stands for: every draw's, or else the median seed's."""
        return [self.fits[position] for position in shown_fits(self.fits)]

    @property
    def over_seeds(self) -> bool:
        """Whether its fits are those of several seeds on one draw."""
        return len(self.fits) > 1 and not self.over_draws

    def mean(self, name: str, *, of_all_seeds: bool = False) -> float | None:
        """The mean of a score or other recorded number, over the `shown` fits or over all."""
        values = values_of(name, self.fits if of_all_seeds else self.shown)
        return unit(name) * statistics.fmean(values) if values else None

    def interval(self, score: str) -> tuple[float, float] | None:
        """The 95% interval of the mean score, cut to the values that the score can take."""
        found = self.comparison.means.get(score)
        if found is None or found.low is None or found.high is None:
            return None
        high = min(found.high, 1.0) if score in CLASS_SCORES else found.high
        low = max(found.low, 0.0) if score in SCORES else found.low
        return unit(score) * low, unit(score) * high

    def paired(self, score: str) -> Estimate | None:
        """The difference from the reference, in the table's units."""
        if (found := self.comparison.difference) is None:
            return None
        low, high = (None if end is None else unit(score) * end for end in (found.low, found.high))
        return Estimate(unit(score) * found.mean, low, high, found.p_value)

    @property
    def p_value(self) -> float | None:
        return self.comparison.difference.p_value if self.comparison.difference else None

    @property
    def failure(self) -> str | None:
        """Why it has no scores."""
        return self.fits[0].get("failure")

    def extremes(self, score: str) -> tuple[float, float] | tuple[None, None]:
        """The lowest and the highest score among all its fits."""
        if not (values := values_of(score, self.fits)):
            return None, None
        return unit(score) * min(values), unit(score) * max(values)

    @property
    def accuracy(self) -> float:
        return 100 * statistics.fmean(fit["accuracy"] for fit in self.shown)

    @property
    def confusion(self) -> Matrix | None:
        """The mean confusion matrix of the `shown` fits, to one decimal."""
        if "confusion" not in self.fits[0]:
            return None
        rows = zip(*(fit["confusion"] for fit in self.shown), strict=True)
        means = [[statistics.fmean(cell) for cell in zip(*row, strict=True)] for row in rows]
        return [[int(x) if x.is_integer() else round(x, 1) for x in row] for row in means]

    @property
    def difference(self) -> float | None:
        """Our accuracy less the published one, in percentage points."""
        return None if self.published is None else self.accuracy - self.published

    @property
    def train_loss(self) -> float | None:
        return self.mean("train_loss")

    @property
    def verdict(self) -> str:
        """The outcome of the fits' optimality checks, with counts if they differ."""
        counts = Counter(fit.get("verdict", "") for fit in self.fits)
        if len(counts) == 1:
            return str(next(iter(counts)))
        return ", ".join(f"{verdict} ({count})" for verdict, count in counts.most_common())


@dataclass(frozen=True)
class Table:
    """A scenario's rows, with the sentence above them and the notes below."""

    scenario: Scenario
    description: str
    classes: list[str]
    """Empty for regression."""
    rows: list[Row]
    notes: list[str]
    provenance: Provenance

    @property
    def warnings(self) -> list[str]:
        """What seemed wrong with the data when it was read. These are among the notes too."""
        return self.provenance.warnings

    @property
    def published(self) -> Published | None:
        """The paper's table that stands beside this one."""
        return self.scenario.published

    @property
    def title(self) -> str:
        if not self.scenario.title and self.published and self.published.replicated:
            return f"Table {self.published.number}"
        return self.scenario.title or self.scenario.name


def build_table(scores: Scores, scenario: Scenario) -> Table:
    """Make a row for each point and model, and adjust the p-values for their number."""
    published = scenario.published
    fits: dict[tuple[int, str], list[Score]] = defaultdict(list)
    for name, scored in scores.fits.items():
        for fit in scored:
            fits[fit.get("point", 0), name].append(fit)
    rows = []
    for number, point in enumerate(scenario.sweep.points):
        compared = scores.comparisons[number] if scores.comparisons else {}
        for model in scenario.models:
            theirs = published.results.get(model.role or "") if published else None
            row = Row(
                model=model.name,
                method=model.title,
                role=model.role,
                point=point,
                fits=fits[number, model.name],
                comparison=compared.get(model.name, Comparison({})),
                published=theirs.accuracy if theirs else None,
                published_confusion=theirs.confusion if theirs else None,
            )
            rows.append(row)
    adjusted = iter(holm([row.p_value for row in rows if row.p_value is not None]))
    return Table(
        scenario=scenario,
        description=description(scores, scenario),
        classes=scores.classes,
        rows=[row if row.p_value is None else replace(row, p_holm=next(adjusted)) for row in rows],
        notes=notes(scores, scenario),
        provenance=scores.provenance,
    )
