"""From the stored fits of a scenario's models to their scores and comparisons."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np

from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import Draw, all_alike
from nonsmooth.experiment.fits import FAILED, Fit
from nonsmooth.experiment.scores import RARE_CLASS_NOTE, misses_a_class
from nonsmooth.experiment.scoring import (
    Provenance,
    Score,
    Scores,
    compare,
    failed_score,
    judging_quantiles,
    overlap,
    score_model,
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
        stored = {
            m: each for m, each in by_point[number].items() if each[0].record["status"] != FAILED
        }
        quantiles = judging_quantiles(stored)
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
        if not regression and len(own) == 1:
            actual = np.sort(codes[own[0].test]) if sort_test_labels else codes[own[0].test]
            right = {m: np.array([fit.encoded == actual for fit in stored[m]]) for m in stored}
        if any(misses_a_class(values_of("confusion", each)) for each in found.values()):
            notes.append(RARE_CLASS_NOTE)
        compared = compare(found, reference, score, overlap(split_at(split, point), own), right)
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
