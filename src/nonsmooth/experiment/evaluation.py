"""From the stored fits of a scenario's models to their scores and comparisons."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.draws import Draw, all_alike
from nonsmooth.experiment.fits import Fit
from nonsmooth.experiment.scoring import (
    Provenance,
    Score,
    Scores,
    compare,
    overlap,
    score_fits,
    score_regressions,
)
from nonsmooth.experiment.splits import Split, fold_warnings
from nonsmooth.experiment.sweeps import Sweep, split_at


def evaluate(
    data: Dataset,
    draws: list[Draw],
    fits: Mapping[str, list[Fit]],
    split: Split,
    sweep: Sweep,
    *,
    score: str,
    reference: str | None = None,
    sort_test_labels: bool = False,
) -> Scores:
    """The reference is the first model, unless one is named."""
    regression = data.task == "regression"
    classes, codes = np.unique([] if regression else data.y, return_inverse=True)
    by_point: dict[int, dict[str, list[Fit]]] = defaultdict(lambda: defaultdict(list))
    for model in fits:
        for fit in fits[model]:
            by_point[fit.record.get("point", 0)][model].append(fit)

    def scored(own: list[Draw], stored: list[Fit]) -> list[Score]:
        if regression:
            return score_regressions(data.X, data.y, own, stored)
        return score_fits(data.y, own, stored, sort_test_labels=sort_test_labels)

    scores: dict[str, list[Score]] = {model: [] for model in fits}
    comparisons = []
    for number, (point, place) in enumerate(zip(sweep.points, sweep.places(split), strict=True)):
        own, stored, right = draws[place], by_point[number], None
        found = {model: scored(own, stored[model]) for model in fits}
        if not regression and len(own) == 1:
            actual = np.sort(codes[own[0].test]) if sort_test_labels else codes[own[0].test]
            right = {model: [fit.predictions == actual for fit in stored[model]] for model in fits}
        shared = overlap(split_at(split, point), own)
        compared = compare(found, reference or next(iter(fits)), score, shared, right)
        if all_alike(own):
            compared = {model: each.of_one_split() for model, each in compared.items()}
        comparisons.append(compared)
        for model in fits:
            scores[model] += found[model]
    of_folds = (note for each in sweep.splits(split) for note in fold_warnings(data, each))
    warnings = [*data.provenance["warnings"], *dict.fromkeys(of_folds)]
    return Scores(
        provenance=Provenance.of(data.provenance | {"warnings": warnings}),
        classes=[str(label) for label in classes],
        train_counts=[
            np.bincount(draw.train_classes, minlength=len(classes)).tolist() or [len(draw.train)]
            for draw in draws
        ],
        test_sizes=[len(draw.test) for draw in draws],
        fits=scores,
        comparisons=comparisons,
    )
