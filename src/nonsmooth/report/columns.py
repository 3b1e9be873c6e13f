"""The columns that a table can have, and those that it has unless the config chooses."""

import json
import math
from collections import Counter
from collections.abc import Callable
from typing import Any

from nonsmooth.experiment.comparisons import ALPHA
from nonsmooth.experiment.scores import CLASS_SCORES, ERROR_SCORES, SCORES, WEIGHTED_SCORES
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
"""Any other column is one of scikit-learn's scorers, and goes by its name."""
SMALLEST_P = 0.001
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
    return column in SCORES or column not in HEADINGS


def heading(column: str) -> str:
    return HEADINGS.get(column, column)


def score_words(score: str) -> str:
    """Its name within a sentence."""
    words = heading(score).removesuffix(" (%)")
    return words if words.startswith("RMS") else words[0].lower() + words[1:]


def number(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def value_text(value: Any) -> str:
    """A swept value as the config spells it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def score_text(value: float | None, score: str, sign: str = "") -> str:
    if value is None or score in CLASS_SCORES:
        return number(value, f"{sign}z.1f")
    if score not in HEADINGS and (not score.startswith("neg_") or "loss" in score):
        return number(value, f"{sign}z.3f")  # A scorer without a unit.
    # Three digits, and 1230 in place of 1.23e+03.
    return number(float(f"{value:.3g}"), f"{sign}zg")


def p_text(p: float | None) -> str:
    """A p-value as every page shows it, or nothing if there is none.

    One below the level of significance is never rounded up to that level.
    """
    if p is None or math.isnan(p):
        return ""
    if p < SMALLEST_P:
        return f"<{SMALLEST_P}"
    return f"{min(p, ALPHA - SMALLEST_P) if p < ALPHA else p:.3f}"


def cell_of(row: Row, column: str, score: str) -> Cell:
    """`score` is the one that the models are compared on."""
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
    """Such as "alpha 10 (3 of 5)"."""
    choices = Counter(
        ", ".join(f"{name} {value_text(value)}" for name, value in fit["chosen"].items())
        for fit in row.fits
        if "chosen" in fit
    )
    for text, count in choices.most_common(1):
        return f"{text} ({count} of {len(row.fits)})" if len(row.fits) > 1 else text
    return ""


def chosen_columns(table: Table) -> list[str]:
    """By default, as many as fit across a page."""
    scenario = table.scenario
    if scenario.columns:
        return scenario.columns
    over_draws = any(row.over_draws for row in table.rows)
    swept = len(scenario.sweep.points) > 1
    scores = CLASS_SCORES[: 1 + (over_draws or swept)] if table.classes else ERROR_SCORES
    if any(row.mean(WEIGHTED_SCORES[0]) is not None for row in table.rows):
        scores = (*ERROR_SCORES[:2], *WEIGHTED_SCORES[:2])
    columns = [scenario.score, "interval", *(name for name in scores if name != scenario.score)]
    columns += ["confusion"] * (not swept) + ["published", "published_confusion", "difference"]
    columns += ["paired", *["paired_interval"] * (not table.published), "p", "chosen"]
    return columns + ["range"] * (not over_draws) + ["train_loss", "verdict"] * (not swept)


def shown_columns(table: Table) -> list[str]:
    """The chosen columns, without those that are empty."""
    score = table.scenario.score
    return [
        name
        for name in chosen_columns(table)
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
    """How to read the chosen columns, and then the table's own notes."""
    scenario, columns, notes = table.scenario, set(shown_columns(table)), []
    if table.classes and "confusion" in columns:
        labels = ", ".join(table.classes)
        notes.append(
            f"Confusion matrices have actual classes in rows, in the order of labels {labels}."
        )
    if columns & {"max_error_inside", "max_error_outside"}:
        notes.append("A test row is inside if each input lies within its range in training.")
    if any(row.over_draws for row in table.rows):
        notes.append(f"Values are means over the {'folds' if scenario.split.folds else 'draws'}.")
    if any(len(row.fits) > len(row.shown) for row in table.rows):
        notes.append("A model with several seeds shows its median run.")
    if "seconds" in columns:
        notes.append("Seconds are those of one fit, with any tuning, on one core.")
    if "pinball" in columns and not table.classes:
        notes.append(pinball_note(table.rows))
    return notes + _inference_notes(table, columns) + table.notes


def pinball_note(rows: list[Row]) -> str:
    quantiles = {row.fits[0].get("pinball_quantile") for row in rows if not row.failure}
    if len(quantiles) == 1:
        return f"The pinball loss is that of the quantile {quantiles.pop()}."
    return (
        "The pinball loss is that of the quantile that is fitted; models are compared only at the "
        "same one."
    )


def _inference_notes(table: Table, columns: set[str]) -> list[str]:
    scenario, notes = table.scenario, []
    score = score_words(scenario.score)
    seeded = any(len(row.fits) > len(row.shown) for row in table.rows)
    if len(scenario.models) > 1 and columns & {"paired", "paired_interval", "p", "p_holm"}:
        titles = {model.name: model.title for model in scenario.models}
        reference = titles[scenario.reference or scenario.models[0].name]
        reference += ", in the mean over seeds" * seeded
        several = "p" in columns and sum(row.p_value is not None for row in table.rows) > 1
        unadjusted = "; p is not adjusted for the number of tests" * several
        notes.append(f"Each model's {score} is compared with that of {reference}{unadjusted}.")
    tested = bool(columns & {"p", "p_holm"}) and any(row.p_value is not None for row in table.rows)
    spread = any(row.interval(scenario.score) for row in table.rows)
    shown = ["Intervals"] * bool(spread and columns & {"interval", "paired_interval"})
    shown += ["tests"] * tested
    by_t = f"{' and '.join(shown).capitalize()} are of the {score}, by Student's t"
    for split in scenario.sweep.splits(scenario.split):
        draws = f"{split.n_draws} {'folds' if split.folds else 'draws'}"
        if split.n_draws == 1:
            notes += [_OVER_SEEDS if seeded else _MCNEMAR] * tested
        elif shown and split.moves_test_rows:
            notes.append(f"{by_t} over {draws}, with Nadeau and Bengio's correction.")
        elif shown:
            notes.append(f"{by_t} over {draws}, and conditional on these test rows.")
    return list(dict.fromkeys(notes))
