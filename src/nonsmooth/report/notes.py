"""The words around a table: how its rows were chosen, and what a reader should know of its fits.

A *fit* is one model trained with one seed on one *draw*, a division into training and test rows.
"""

from collections import Counter
from enum import Enum, auto
from typing import Self

from nonsmooth.experiment.scoring import Score, Scores
from nonsmooth.experiment.splits import Split
from nonsmooth.report.scenario import Scenario

_STOPS = {
    "max_iter": "reached max_iter before converging",
    "stalled": "stalled before converging",
    "time_limit": "ran out of time",
    "untrained": "kept its random start, as no step improved its validation error,",
    "warned": "warned that it had not converged",
}
"""How a note words each status of a fit that did not converge."""


class Topic(Enum):
    """What a note is about, for the notes that the paper's layout gives in its own words."""

    PUBLISHED_TABLE = auto()
    MATRIX_LAYOUT = auto()
    MEANS_OVER_DRAWS = auto()
    UNPAIRED_BASELINE = auto()
    UNTRAINED_BASELINE = auto()


class Note(str):
    """A note with its topic, by which a layout can leave it out whatever its wording."""

    topic: Topic

    @classmethod
    def on(cls, topic: Topic, text: str) -> Self:
        note = cls(text)
        note.topic = topic
        return note


def _span(values: list[int]) -> str:
    return str(values[0]) if min(values) == max(values) else f"{min(values)} to {max(values)}"


def description(scores: Scores, scenario: Scenario) -> str:
    """The sentence above a table: its data set, and how many rows train and test."""
    counts, steps = scores.train_counts, shared_steps(scenario)
    by_class = " + ".join(_span(list(column)) for column in zip(*counts, strict=True))
    rows = f"{_span([sum(draw) for draw in counts])} training rows"
    parts = rows, f"({by_class})" if scores.classes else "", ", ".join(steps)
    tests = _span(scores.test_sizes)
    return f"{scenario.dataset}: {' '.join(filter(None, parts))}; {tests} test rows."


def shared_steps(scenario: Scenario) -> list[str]:
    """The `split_steps` that hold throughout the scenario. What a sweep changes has a column."""
    first, *others = map(split_steps, scenario.sweep.splits(scenario.split))
    return [step for step in first if all(step in steps for steps in others)]


def split_steps(split: Split) -> list[str]:
    """A phrase for each step by which the split chooses its training rows."""
    origin = "both parts" if split.pool else f"the {'test' if split.swap else 'training'} part"
    steps = [f"from {origin}"]
    if split.folds:
        repeated = f" repeated {split.repeats} times" if split.repeats > 1 else ""
        steps.append(f"in {split.folds}-fold cross-validation{repeated}")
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
    return steps


def notes(scores: Scores, scenario: Scenario) -> list[str]:
    """The notes below a table: on its rows, on its fits, and last the data's warnings."""
    found = list(scores.notes)
    if scenario.sort_test_labels:
        found.append(
            "The test labels were sorted before scoring, which parts them from their rows."
        )
    if scenario.unpaired:
        text = (
            "Each run of the baseline removes its own rows at random, so it is not paired with "
            "the others."
        )
        found.append(Note.on(Topic.UNPAIRED_BASELINE, text))
    if weighted := [model.title for model in scenario.models if model.spec.weighted]:
        found.append(f"Fitted with row weights: {', '.join(weighted)}. Weight 0 leaves a row out.")
    if published := scenario.published:
        split = "" if published.replicated else ", whose split differs"
        text = f"The published values are those of the paper's Table {published.number}{split}."
        found.append(Note.on(Topic.PUBLISHED_TABLE, text))
    by_class = zip(*scores.train_counts, strict=True)
    for label, counts in zip(scores.classes, by_class, strict=False):
        if absent := counts.count(0):
            found.append(
                f"Class {label} has no training row in {absent} of {len(counts)} draws, and is "
                "never predicted there."
            )
    found += _exact_fits(scores, scenario)
    for model in scenario.models:
        is_baseline = model.name == scenario.baseline
        found += _faults(model.title, scores.fits[model.name], is_baseline=is_baseline)
    collapsed = any(fit.get("collapsed") for fits in scores.fits.values() for fit in fits)
    if collapsed and all(model.spec.kind != "regularized_uniform" for model in scenario.models):
        found.append("For classes that overlap, try a model of kind regularized_uniform.")
    return found + scores.provenance.warnings


def _exact_fits(scores: Scores, scenario: Scenario) -> list[str]:
    """A note if every linear max-norm and L1 fit has zero loss, as the loss then decides nothing.

    The tie-break is the rule that picks one of the many exact fits.
    """
    linear = [
        model
        for model in scenario.models
        if model.spec.kind in ("uniform", "manhattan")
        and not (model.spec.options.get("hidden_units") or model.spec.tune)
    ]
    all_exact = all(fit.get("zero_loss") for model in linear for fit in scores.fits[model.name])
    sweeps_a_setting = scenario.sweep.keys != scenario.sweep.of_splits().keys
    if not linear or not all_exact or sweeps_a_setting:
        return []
    if {model.spec.kind for model in linear} == {"uniform", "manhattan"}:
        return [
            "The loss is zero, so with the same activation and tie-break the linear Manhattan and "
            "uniform fits coincide, as does least squares."
        ]
    return [
        "The training rows are fitted exactly, so the max-norm, L1 and least squares have the "
        "same optima, and the tie-break alone decides the test scores."
    ]


def _faults(method: str, fits: list[Score], *, is_baseline: bool) -> list[str]:
    """A note for each way in which some of one model's fits went wrong."""
    found = []
    if collapsed := sum(bool(fit.get("collapsed")) for fit in fits):
        found.append(
            f"{method} collapsed in {collapsed} of {len(fits)} fits: no better than a "
            "constant, it predicts the majority of the classes that it cannot separate."
        )
    if dropped := sum(bool(fit.get("n_dropped")) for fit in fits):
        found.append(
            f"{method} left out a weak direction of the inputs in {dropped} of "
            f"{len(fits)} fits, as rounding noise or by rcond. Weights that use it may "
            "reach a lower training loss."
        )
    if untuned := sum(fit.get("tuning_folds") == 0 for fit in fits):
        found.append(
            f"{method} kept its first values in {untuned} of {len(fits)} fits, whose training "
            "rows allow no folds to tune on."
        )
    stops = Counter(fit["status"] for fit in fits if fit["status"] in _STOPS)
    for status, count in stops.items():
        text = f"{method} {_STOPS[status]} in {count} of {len(fits)} fits."
        if is_baseline and status == "untrained":
            text = Note.on(Topic.UNTRAINED_BASELINE, text)
        found.append(text)
    return found
