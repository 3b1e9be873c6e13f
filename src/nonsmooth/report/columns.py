"""The columns of a scenario's table: which it has, the text of each cell, and notes on them.

A column is a score, or another fact about a `Row`, which holds one model's fits. Those are on
several *draws* (divisions into training and test rows), or with several seeds on a single draw. The
*reference* is the model that the others are compared with.
"""

import json
import math
from collections import Counter
from collections.abc import Callable
from typing import Any

from nonsmooth.experiment.comparisons import ALPHA
from nonsmooth.experiment.scores import CLASS_SCORES, ERROR_SCORES, SCORES
from nonsmooth.report.notes import Note, Topic
from nonsmooth.report.scenario import Matrix
from nonsmooth.report.table import Row, Table

HEADINGS = {
    "accuracy": "Accuracy (%)",
    "balanced_accuracy": "Balanced accuracy (%)",
    "max_error": "Largest error",
    "mean_error": "Mean error",
    "rmse": "RMS error",
    "pinball": "Pinball loss",
    "weighted_max_error": "Largest weighted error",
    "weighted_mean_error": "Weighted mean error",
    "weighted_rmse": "Weighted RMS error",
    "max_error_inside": "Largest error inside",
    "max_error_outside": "Largest error outside",
    "interval": "95% interval",
    "range": "Spread",
    "confusion": "Confusion matrix",
    "published": "Published (%)",
    "published_confusion": "Published matrix",
    "difference": "Minus published",
    "paired": "Minus reference",
    "paired_interval": "Its 95% interval",
    "p": "p",
    "p_holm": "p (Holm)",
    "n_weights": "Weights",
    "train_loss": "Training loss",
    "verdict": "Optimality",
    "chosen": "Tuned values",
    "seconds": "Seconds",
}
"""The heading of each of our columns. Any other is a scikit-learn scorer, and goes by its name."""
SMALLEST_P = 0.001
"""The least p-value that three decimals can show."""
_MCNEMAR = "p is that of McNemar's exact test, for these fitted models."
_OVER_SEEDS = (
    "p asks whether a single run reliably differs, given the spread over seeds and test rows; "
    "where seeds change nothing, by McNemar's exact test."
)

Cell = str | Matrix


class Best(str):
    """A cell that is set in bold."""

    best = True


def is_score(column: str) -> bool:
    """Whether the column is one of our scores, or one of scikit-learn's scorers."""
    return column in SCORES or column not in HEADINGS


def heading(column: str) -> str:
    return HEADINGS.get(column, column)


def score_words(score: str) -> str:
    """The score's name as it stands within a sentence."""
    words = heading(score).removesuffix(" (%)")
    return words if words.startswith("RMS") else words[0].lower() + words[1:]


def number(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def value_text(value: Any) -> str:
    """A swept value as the config spells it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _is_unitless_scorer(score: str) -> bool:
    """Whether this is a scikit-learn scorer whose size does not depend on the targets' unit.

    Its errors, which have that unit, are named `neg_…`. Of the other scorers, such as `f1` and
    `r2`, none has a unit. `neg_log_loss` is the exception: it is taken on probabilities.
    """
    if score in HEADINGS:
        return False
    return not score.startswith("neg_") or "loss" in score


def score_text(value: float | None, score: str, sign: str = "") -> str:
    """Format a value of this score. With the `sign` "+", a positive value shows its sign too."""
    # The option `z` writes a value that rounds to −0 as 0.
    if value is None or score in CLASS_SCORES:
        return number(value, f"{sign}z.1f")
    if _is_unitless_scorer(score):
        return number(value, f"{sign}z.3f")
    # An error may have any size: three significant digits, and 1230 in place of 1.23e+03.
    return number(float(f"{value:.3g}"), f"{sign}zg")


def p_text(p: float | None) -> str:
    """A p-value as every page shows it, or nothing if there is none.

    One below the level of significance is never rounded up to that level.
    """
    if p is None or math.isnan(p):
        return ""
    if p < SMALLEST_P:
        return f"<{SMALLEST_P}"
    if p < ALPHA:
        p = min(p, ALPHA - SMALLEST_P)
    return f"{p:.3f}"


def cell_of(row: Row, column: str, score: str) -> Cell:
    """The row's cell in this column. `score` is the one that the models are compared on."""
    if is_score(column):
        return score_text(row.mean(column), column)

    def between(low: float | None, high: float | None) -> str:
        return "" if low is None else f"{score_text(low, score)} to {score_text(high, score)}"

    paired, count = row.paired(score), len(row.fits)
    over = f"({count} {'draws' if row.over_draws else 'seeds'})"
    cells: dict[str, Callable[[], Cell]] = {
        "interval": lambda: between(*row.interval(score) or (None, None)),
        "range": lambda: f"{between(*row.extremes(score))} {over}" if count > 1 else "",
        "confusion": lambda: row.confusion or "",
        "published": lambda: number(row.published, ""),
        "published_confusion": lambda: row.published_confusion or "",
        "difference": lambda: number(row.difference, "+z.1f"),
        "paired": lambda: score_text(paired.mean, score, "+") if paired else "",
        "paired_interval": lambda: between(paired.low, paired.high) if paired else "",
        "p": lambda: p_text(row.p_value),
        "p_holm": lambda: p_text(row.p_holm),
        "n_weights": lambda: number(row.mean("n_weights"), ".0f"),
        "train_loss": lambda: number(row.train_loss, ".3g"),
        "verdict": lambda: row.verdict,
        "chosen": lambda: _commonest_choice(row),
        "seconds": lambda: score_text(row.mean("seconds"), "seconds"),
    }
    return cells[column]()


def _commonest_choice(row: Row) -> str:
    """The values that tuning chose most often, such as "alpha 10 (3 of 5)"."""
    choices = Counter(
        ", ".join(f"{name} {value_text(value)}" for name, value in fit["chosen"].items())
        for fit in row.fits
        if "chosen" in fit
    )
    for text, count in choices.most_common(1):
        return f"{text} ({count} of {len(row.fits)})" if len(row.fits) > 1 else text
    return ""


def wanted_columns(table: Table) -> list[str]:
    """The columns that the config lists or, by default, as many as fit across a page."""
    scenario = table.scenario
    if scenario.columns:
        return scenario.columns
    over_draws = any(row.over_draws for row in table.rows)
    swept = len(scenario.sweep.points) > 1
    if any(row.mean("weighted_max_error") is not None for row in table.rows):
        scores = ["max_error", "mean_error", "weighted_max_error", "weighted_mean_error"]
    elif not table.classes:
        scores = list(ERROR_SCORES)
    elif over_draws or swept:
        scores = ["accuracy", "balanced_accuracy"]
    else:
        scores = ["accuracy"]  # The one confusion matrix shows how each class fares.

    columns = [scenario.score, "interval", *(name for name in scores if name != scenario.score)]
    if not swept:
        columns.append("confusion")
    columns += ["published", "published_confusion", "difference", "paired"]
    if not table.published:
        columns.append("paired_interval")
    columns += ["p", "chosen"]
    if not over_draws:
        columns.append("range")
    if not swept:
        columns += ["train_loss", "verdict"]
    return columns


def shown_columns(table: Table) -> list[str]:
    """The wanted columns, without those that are empty."""
    score = table.scenario.score
    return [
        name
        for name in wanted_columns(table)
        if any(cell_of(row, name, score) for row in table.rows)
    ]


def table_grid(table: Table) -> tuple[list[str], list[list[Cell]]]:
    """The headings and cells that people read."""
    used, score = shown_columns(table), table.scenario.score
    header = ["Method", *table.scenario.sweep.keys, *map(heading, used)]
    return header, [
        [
            row.method,
            *map(value_text, row.point.values()),
            *(cell_of(row, name, score) for name in used),
        ]
        for row in table.rows
    ]


def table_notes(table: Table) -> list[str]:
    """Notes on how to read the shown columns, and then the table's own."""
    scenario, columns = table.scenario, set(shown_columns(table))
    notes: list[str] = []
    if table.classes and "confusion" in columns:
        labels = ", ".join(table.classes)
        text = f"Confusion matrices have actual classes in rows, in the order of labels {labels}."
        notes.append(Note.on(Topic.MATRIX_LAYOUT, text))
    if columns & {"max_error_inside", "max_error_outside"}:
        notes.append("A test row is inside if each input lies within its range in training.")
    if any(row.over_draws for row in table.rows):
        text = f"Values are means over the {'folds' if scenario.split.folds else 'draws'}."
        notes.append(Note.on(Topic.MEANS_OVER_DRAWS, text))
    if any(row.over_seeds for row in table.rows):
        notes.append("A model with several seeds shows its median run.")
    if "seconds" in columns:
        notes.append("Seconds are those of one fit, with any tuning, on one core.")
    if "pinball" in columns and not table.classes:
        notes.append(pinball_note(table.rows))
    return notes + _inference_notes(table, columns) + table.notes


def pinball_note(rows: list[Row]) -> str:
    """A note that says at which quantile the pinball loss of these rows is taken."""
    quantiles = {row.fits[0].get("pinball_quantile") for row in rows if not row.failure}
    if len(quantiles) == 1:
        return f"The pinball loss is that of the quantile {quantiles.pop()}."
    return (
        "The pinball loss is that of the quantile that is fitted; models are compared only at the "
        "same one."
    )


def _inference_notes(table: Table, columns: set[str]) -> list[str]:
    """Notes that name the reference model, and the method behind the intervals and p-values."""
    scenario, notes = table.scenario, []
    score = score_words(scenario.score)
    over_seeds = any(row.over_seeds for row in table.rows)
    n_tests = sum(row.p_value is not None for row in table.rows)
    if len(scenario.models) > 1 and columns & {"paired", "paired_interval", "p", "p_holm"}:
        titles = {model.name: model.title for model in scenario.models}
        reference = titles[scenario.reference_model]
        note = f"Each model's {score} is compared with that of {reference}"
        if over_seeds:
            note += ", in the mean over seeds"
        if "p" in columns and n_tests > 1:
            note += "; p is not adjusted for the number of tests"
        notes.append(f"{note}.")

    shown = []
    has_intervals = any(row.interval(scenario.score) for row in table.rows)
    if has_intervals and columns & {"interval", "paired_interval"}:
        shown.append("intervals")
    if n_tests and columns & {"p", "p_holm"}:
        shown.append("tests")
    by_t = f"{' and '.join(shown).capitalize()} are of the {score}, by Student's t"
    for split in scenario.sweep.splits(scenario.split):
        draws = f"{split.n_draws} {'folds' if split.folds else 'draws'}"
        if split.n_draws == 1:
            if "tests" in shown:
                notes.append(_OVER_SEEDS if over_seeds else _MCNEMAR)
        elif shown and split.moves_test_rows:
            notes.append(f"{by_t} over {draws}, with Nadeau and Bengio's correction.")
        elif shown:
            notes.append(f"{by_t} over {draws}, and conditional on these test rows.")
    return list(dict.fromkeys(notes))
