"""Two classes, each made of a common and a rare class of the data set: its two hidden groups."""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nonsmooth.arrays import Ints, Labels
from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.scores import confusion
from nonsmooth.experiment.splits import Split, distinct_rows, make_draws
from nonsmooth.experiment.training import run_fits
from nonsmooth.study.design import MIN_TEST_ROWS, RareGroups, averaged

CLASSES = np.array([1, 2])
GROUPS = np.arange(4)
"""The common group of each class, and then the rare group of each."""
CLASS_OF_GROUP = np.array([0, 1, 0, 1])


@dataclass(frozen=True, eq=False)
class Grouping:
    labels: Labels
    """Of the data set's class that plays each of the `GROUPS`."""
    draw: Draw
    """It knows the two classes, and nothing of the groups."""
    test_groups: Ints


def groupings(data: Dataset, name: str, question: RareGroups, seed: int) -> Iterator[Grouping]:
    """Each resample chooses its four groups anew, and is tested on all their other rows."""
    distinct = distinct_rows(data.X)
    labels, codes, sizes = np.unique(data.y[distinct], return_inverse=True, return_counts=True)
    can_be_common, can_be_rare = (
        np.flatnonzero(sizes >= count + MIN_TEST_ROWS) for count in (question.common, question.rare)
    )
    if len(can_be_common) < len(CLASSES) or len(can_be_rare) < len(GROUPS):
        raise InputError(
            f"study.rare_groups.datasets: {name} needs two classes of "
            f"{question.common + MIN_TEST_ROWS} distinct rows, and two more of "
            f"{question.rare + MIN_TEST_ROWS}. Remove it, or lower `common` and `rare`."
        )
    counts = [question.common] * 2 + [question.rare] * 2
    split = Split(pool=True, random_per_class=counts, seed=seed)
    for number in range(question.resamples):
        rng = np.random.default_rng([seed, zlib.crc32(name.encode()), number])
        common = rng.choice(can_be_common, 2, replace=False)
        chosen = np.append(common, rng.choice(np.setdiff1d(can_be_rare, common), 2, replace=False))
        positions, groups = np.nonzero(codes[:, None] == chosen)
        rows = distinct[positions]
        grouped = replace(data, X=data.X[rows], y=groups)
        (draw,) = make_draws(grouped, f"{name} {number}", split)
        hidden = Draw(rows[draw.train], rows[draw.test], CLASS_OF_GROUP[draw.train_classes])
        yield Grouping(labels[chosen], hidden, groups[draw.test])


def group_scores(test_groups: Ints, predictions: Ints, rare_share: float) -> dict[str, float]:
    """`whole` weighs the groups as the training rows do, whatever their sizes in the archive."""
    matrix = confusion(test_groups, predictions, GROUPS)
    found = matrix[GROUPS, CLASS_OF_GROUP] / matrix.sum(axis=1)
    common, rare = found.reshape(2, 2).mean(axis=1).tolist()
    return {"rare": rare, "common": common, "whole": common + rare_share * (rare - common)}


def trials(
    data: Dataset, name: str, question: RareGroups, specs: Mapping[str, ModelSpec], seed: int
) -> Iterator[dict[str, Any]]:
    """A row of `scores.csv` for each fit."""
    rare_share = question.rare / (question.common + question.rare)
    for values in question.values:
        if isinstance(values, int) and values > data.X.shape[1]:
            raise InputError(
                f"study.rare_groups.values: the rows of {name} have only {data.X.shape[1]} values, "
                f"not {values}. Ask for fewer, or remove the data set."
            )
        shortened = replace(data, X=averaged(data.X, values))
        drawn = list(groupings(shortened, name, question, seed))
        draws = [grouping.draw for grouping in drawn]
        for model, spec in specs.items():
            fits = run_fits(shortened.X, CLASSES, draws, spec, seed)
            for grouping, (fit, _) in zip(drawn, fits, strict=True):
                yield {
                    "dataset": name,
                    "values": str(values),
                    "draw": fit.record["draw"],
                    "groups": " ".join(map(str, grouping.labels)),
                    "model": model,
                    **group_scores(grouping.test_groups, fit.predictions, rare_share),
                    **{key: fit.record.get(key) for key in ("collapsed", "status", "verdict")},
                }
