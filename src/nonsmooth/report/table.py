"""What one scenario's table says, before it is given a format."""

import statistics
from collections import Counter
from dataclasses import dataclass

from nonsmooth.experiment.scoring import Score, Scores
from nonsmooth.report.scenario import Matrix, Published, Scenario

_STOPS = {
    "max_iter": "reached max_iter before converging",
    "stalled": "stalled before converging",
    "time_limit": "ran out of time",
    "untrained": "kept its random start, as no step improved its validation error,",
    "warned": "warned that it had not converged",
}


@dataclass(frozen=True)
class Row:
    """One model. Accuracies are percentages."""

    model: str
    method: str
    role: str | None
    """The paper's method that it stands for."""
    fits: list[Score]
    published: float | None
    published_confusion: Matrix | None

    @property
    def over_draws(self) -> bool:
        return len({fit["draw"] for fit in self.fits}) > 1

    @property
    def shown(self) -> list[Score]:
        """The fits that the row averages: every draw, or else the median seed."""
        if self.over_draws:
            return self.fits
        return [sorted(self.fits, key=lambda fit: fit["accuracy"])[(len(self.fits) - 1) // 2]]

    @property
    def accuracy(self) -> float:
        return 100 * statistics.fmean(fit["accuracy"] for fit in self.shown)

    @property
    def accuracies(self) -> list[float]:
        return [100 * fit["accuracy"] for fit in self.fits]

    @property
    def confusion(self) -> Matrix:
        rows = zip(*(fit["confusion"] for fit in self.shown), strict=True)
        means = [[statistics.fmean(cell) for cell in zip(*row, strict=True)] for row in rows]
        return [[int(x) if x.is_integer() else round(x, 1) for x in row] for row in means]

    @property
    def difference(self) -> float | None:
        return None if self.published is None else self.accuracy - self.published

    @property
    def accuracy_range(self) -> str:
        if len(self.fits) == 1:
            return ""
        over = f"{len(self.fits)} {'draws' if self.over_draws else 'seeds'}"
        return f"{min(self.accuracies):.1f} to {max(self.accuracies):.1f} ({over})"

    @property
    def train_loss(self) -> float | None:
        if "train_loss" not in self.fits[0]:
            return None
        return statistics.fmean(fit["train_loss"] for fit in self.shown)

    @property
    def verdict(self) -> str:
        counts = Counter(fit.get("verdict", "") for fit in self.fits)
        if len(counts) == 1:
            return str(next(iter(counts)))
        return ", ".join(f"{verdict} ({count})" for verdict, count in counts.most_common())


@dataclass(frozen=True)
class Table:
    scenario: str
    title: str
    description: str
    classes: list[str]
    rows: list[Row]
    notes: list[str]
    warnings: list[str]
    """About the data; they are among the notes too."""
    published: Published | None
    """The paper's table that stands beside this one."""
    train_counts: list[list[int]]
    """For each draw, the training rows of each class."""

    @property
    def replicates(self) -> bool:
        return bool(self.published and self.published.replicated)


def build_table(scores: Scores, scenario: Scenario) -> Table:
    published = scenario.published
    rows = []
    for model in scenario.models:
        theirs = published.results.get(model.role or "") if published else None
        numbers = (theirs.accuracy, theirs.confusion) if theirs else (None, None)
        rows.append(Row(model.name, model.title, model.role, scores.fits[model.name], *numbers))
    default = f"Table {published.number}" if published and published.replicated else scenario.name
    return Table(
        scenario=scenario.name,
        title=scenario.title or default,
        description=_description(scores, scenario),
        classes=scores.classes,
        rows=rows,
        notes=_notes(rows, scores, scenario),
        warnings=scores.provenance.warnings,
        published=published,
        train_counts=scores.train_counts,
    )


def _span(values: list[int]) -> str:
    return str(values[0]) if min(values) == max(values) else f"{min(values)} to {max(values)}"


def _description(scores: Scores, scenario: Scenario) -> str:
    split, counts = scenario.split, scores.train_counts
    origin = "both parts" if split.pool else f"the {'test' if split.swap else 'training'} part"
    steps = [f"from {origin}"]
    if split.first_per_class:
        steps.append("the first of each class")
    if split.random or split.random_per_class:
        steps.append("at random")
    if split.label_noise:
        steps.append(f"{100 * split.label_noise:g}% mislabelled")
    if prune := split.prune:
        if prune.count is not None:
            steps.append(f"{prune.count} outliers removed")
        elif prune.random is not None:
            steps.append(f"{prune.random} removed at random")
        else:
            steps.append(f"those within {prune.tolerance:g} of the worst deviation removed")
    by_class = " + ".join(_span(list(column)) for column in zip(*counts, strict=True))
    return (
        f"{scenario.dataset}: {_span([sum(draw) for draw in counts])} training rows ({by_class}) "
        f"{', '.join(steps)}; {_span(scores.test_sizes)} test rows."
    )


def _notes(rows: list[Row], scores: Scores, scenario: Scenario) -> list[str]:
    labels = ", ".join(scores.classes)
    notes = [f"Confusion matrices have actual classes in rows, in the order of labels {labels}."]
    if rows[0].over_draws:
        notes.append("Accuracy, matrix and loss are means over the draws.")
    elif any(len(row.fits) > 1 for row in rows):
        notes.append("A model with several seeds shows its median run.")
    if scenario.sort_test_labels:
        notes.append(
            "The test labels were sorted before scoring, which parts them from their rows."
        )
    if scenario.published and not scenario.published.replicated:
        number = scenario.published.number
        notes.append(f"The published values are those of Table {number}, whose split differs.")

    for label, counts in zip(scores.classes, zip(*scores.train_counts, strict=True), strict=True):
        if absent := counts.count(0):
            notes.append(
                f"Class {label} has no training row in {absent} of {len(counts)} draws, and is "
                "never predicted there."
            )

    linear = [
        (model.spec.kind, all(fit["zero_loss"] for fit in row.fits))
        for model, row in zip(scenario.models, rows, strict=True)
        if model.spec.kind in ("uniform", "manhattan")
        and not model.spec.options.get("hidden_units")
    ]
    exact = {kind for kind, _ in linear} if all(zero for _, zero in linear) else set()
    if len(exact) == 2:
        notes.append(
            "The loss is zero, so with the same activation and tie-break the linear Manhattan and "
            "uniform fits coincide, as does least squares."
        )
    elif exact:
        notes.append(
            "The training rows are fitted exactly, so the max-norm, L1 and least squares have the "
            "same optima, and the tie-break alone decides the accuracy."
        )
    for row in rows:
        if collapsed := sum(bool(fit.get("collapsed")) for fit in row.fits):
            notes.append(
                f"{row.method} collapsed in {collapsed} of {len(row.fits)} fits: no better than a "
                "constant, it predicts the majority of the classes that it cannot separate."
            )
        if dropped := sum(bool(fit.get("n_dropped")) for fit in row.fits):
            notes.append(
                f"{row.method} left out a weak direction of the inputs in {dropped} of "
                f"{len(row.fits)} fits, as rounding noise or by rcond. Weights that use it may "
                "reach a lower training loss."
            )
        stops = Counter(fit["status"] for fit in row.fits)
        notes += [
            f"{row.method} {_STOPS[status]} in {count} of {len(row.fits)} fits."
            for status, count in stops.items()
            if status != "converged"
        ]
    if any(fit.get("collapsed") for row in rows for fit in row.fits):
        notes.append("For classes that overlap, try a model of kind regularized_uniform.")
    return notes + scores.provenance.warnings
