"""From the stored fits of a scenario's models to their scores and comparisons.

A *scenario* is one experiment of the config. Its `Split` yields *draws*, which are divisions into
training and test rows, and its sweep may repeat it at several *points*, or combinations of values.
All models share the draws, so each is compared with a reference model draw by draw. This module
decides which interval or test suits the split; `comparisons.py` has their formulas.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np

from nonsmooth.arrays import Labels
from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.comparisons import Comparison, Estimate, estimate, over_seeds, paired
from nonsmooth.experiment.draws import Draw, all_alike
from nonsmooth.experiment.fits import FAILED, Fit
from nonsmooth.experiment.scores import MEDIAN, RARE_CLASS_NOTE, SCORES, misses_a_class
from nonsmooth.experiment.scoring import (
    Provenance,
    Score,
    Scores,
    failed_score,
    overlap,
    score_model,
    shown_fits,
    values_of,
)
from nonsmooth.experiment.splits import Split, split_notes
from nonsmooth.experiment.sweeps import Sweep, split_at


def evaluate(
    data: Dataset,
    draws: list[Draw],
    fits: Mapping[str, list[Fit]],
    split: Split,
    sweep: Sweep,
    *,
    score: str,
    scorers: Collection[str] = (),
    reference: str | None = None,
    sort_test_labels: bool = False,
) -> Scores:
    """Score every fit, and compare the models on `score` at each point of the sweep.

    `scorers` are further names of scikit-learn's. The reference is the first model, unless one is
    named.
    """
    regression = data.task == "regression"
    classes, codes = np.unique([] if regression else data.y, return_inverse=True)
    by_point: dict[int, dict[str, list[Fit]]] = defaultdict(lambda: defaultdict(list))
    for model in fits:
        for fit in fits[model]:
            by_point[fit.record.get("point", 0)][model].append(fit)

    scores: dict[str, list[Score]] = {model: [] for model in fits}
    reference = reference or next(iter(fits))
    notes = [note for each in sweep.splits(split) for note in split_notes(data, each)]
    comparisons = []
    for number, (point, place) in enumerate(zip(sweep.points, sweep.places(split), strict=True)):
        own, right = draws[place], None
        # A model that failed here has one record, and no predictions to score.
        stored = {
            m: each for m, each in by_point[number].items() if each[0].record["status"] != FAILED
        }
        quantiles = _judging_quantiles(stored)
        found = {
            model: score_model(
                data,
                own,
                each,
                dict.fromkeys([score, *scorers]),
                quantile=quantiles[model],
                sort_test_labels=sort_test_labels,
            )
            for model, each in stored.items()
        }
        if not all(values_of(score, each) for each in found.values()):
            raise InputError(
                f"`score` is {score}, which needs test rows with a positive `weight`. Add that "
                "column to the test file, or choose another score."
            )
        # A single draw gives no spread of scores, so classifiers are compared row by row.
        if not regression and len(own) == 1:
            actual = np.sort(codes[own[0].test]) if sort_test_labels else codes[own[0].test]
            right = {m: np.array([fit.encoded == actual for fit in stored[m]]) for m in stored}
        if any(misses_a_class(values_of("confusion", each)) for each in found.values()):
            notes.append(RARE_CLASS_NOTE)
        if pooled := sorted(_pooled(found)):
            notes.append(
                f"Single draws test too few rows for {' and '.join(pooled)}, so the test rows of "
                "all draws are scored together, without an interval or test."
            )
        compared = _compare(found, reference, score, overlap(split_at(split, point), own), right)
        if data.ordered:
            compared = {model: each.without_inference() for model, each in compared.items()}
        elif all_alike(own):
            compared = {model: each.of_one_split() for model, each in compared.items()}
        comparisons.append(compared)
        for model in fits:
            scores[model] += found.get(model) or [failed_score(by_point[number][model][0], own[0])]
    return Scores(
        provenance=Provenance.of(data.provenance),
        classes=[str(label) for label in classes],
        train_counts=[
            np.bincount(draw.train_classes, minlength=len(classes)).tolist() or [len(draw.train)]
            for draw in draws
        ],
        test_sizes=[len(draw.test) for draw in draws],
        fits=scores,
        comparisons=comparisons,
        notes=list(dict.fromkeys(notes)),
    )


def _judging_quantiles(fits: Mapping[str, list[Fit]]) -> dict[str, float]:
    """For each model, the quantile by which its pinball loss is taken.

    If the models fit one quantile beside the median, then that is what is wanted of them all.
    Otherwise each is judged by its own.
    """
    own = {model: each[0].record.get("quantile", MEDIAN) for model, each in fits.items()}
    wanted = set(own.values()) - {MEDIAN}
    return dict.fromkeys(own, *wanted) if len(wanted) == 1 else own


def _pooled(scores: Mapping[str, list[Score]]) -> set[str]:
    """The names of the scores that were taken on the test rows of all draws together."""
    return {name for fits in scores.values() for name in fits[0].get("pooled", ())}


def _compare(
    scores: Mapping[str, list[Score]],
    reference: str,
    score: str,
    overlap: float,
    rows_right: Mapping[str, Labels] | None = None,
) -> dict[str, Comparison]:
    """Estimate each model's mean scores, and its difference from the reference in `score`.

    Without the reference among the models there are no differences. `overlap` corrects the variance
    of draws that share rows. For a single draw of classes, `rows_right` marks the test rows that
    each model gets right with each seed.
    """
    shown = {model: [fits[each] for each in shown_fits(fits)] for model, fits in scores.items()}
    # Scores that borrow test rows from other draws vary too little for an interval.
    missed = misses_a_class(values_of("confusion", next(iter(shown.values()), [])))
    borrowed = _pooled(scores) | ({"balanced_accuracy"} if missed else set())

    def means(model: str) -> dict[str, Estimate]:
        names = [*SCORES, *shown[model][0].get("scorers", ())]
        values = {name: values_of(name, shown[model]) for name in names}
        found = {name: estimate(each, overlap) for name, each in values.items() if each}
        return found | {name: Estimate(found[name].mean) for name in borrowed}

    def difference(model: str) -> Estimate | None:
        if model == reference or reference not in scores:
            return None
        pair = model, reference
        quantiles = {scores[each][0].get("pinball_quantile") for each in pair}
        if score == "pinball" and len(quantiles) > 1:
            return None
        if rows_right and score == "accuracy":
            return over_seeds(*(rows_right[each] for each in pair))
        ours, theirs = (values_of(score, scores[each]) for each in pair)
        # Where the scores cannot be paired draw by draw, their means get no interval or test.
        if len(shown[model]) == 1 or score in borrowed or len(ours) != len(theirs):
            return paired([float(np.mean(ours))], [float(np.mean(theirs))])
        return paired(ours, theirs, overlap)

    return {model: Comparison(means(model), difference(model)) for model in scores}
