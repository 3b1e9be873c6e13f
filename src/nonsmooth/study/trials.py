"""The study's fits. Each question turns a source of rows into trials, and one loop runs them.

A *trial* is a data set, some *draws* of it (divisions into training and test rows), and a way to
score a fit. The draws and the fits are made as for any experiment (`make_draws` and `run_task`), so
the rows of one subject, and copies, stay on one side of a draw. A draw depends on the seed and the
source's name alone, so models that run in different jobs still share their rows.

A row is a time series, which can be averaged down to a shorter *length*. The config and
`scores.csv` call that length `values`, where "all" leaves the series whole. A class's *code* is its
position among the sorted labels.
"""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import msgspec
import numpy as np

from nonsmooth.arrays import Floats, Ints, Labels
from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.scores import accuracy, balanced_accuracy, confusion, errors, recalls
from nonsmooth.experiment.splits import Split, make_draws, pooled_rows
from nonsmooth.experiment.training import run_task
from nonsmooth.study import sources
from nonsmooth.study.design import Measurements, RareGroups, Skipped, Study

MIN_TEST_ROWS = 2
"""The fewest test rows of a class or hidden group. With one, its recall could only be 0 or 1."""
GENERATED_TEST_ROWS = 3000
"""The rows that a generated source has beyond its largest training set, to be tested on."""

HYPOTHESIS_COLUMNS = (
    *("dataset", "values", "n_train", "minority_share", "rare_class", "label_noise"),
    *("model", "draw", "seed", "n_test", "balanced_accuracy", "accuracy", "minority_recall"),
    *("train_loss", "zero_loss", "collapsed", "one_class", "status", "verdict", "seconds"),
    *("confusion", "n_dropped"),
)
RARE_GROUP_COLUMNS = (
    *("dataset", "values", "draw", "groups", "model"),
    *("rare", "common", "whole", "collapsed", "status", "verdict"),
)
MEASUREMENT_COLUMNS = (
    *("kind", "source", "noise", "draw", "model", "n_train", "n_test"),
    *("max_error", "mean_error", "rmse", "status", "verdict", "weight_error"),
)


@dataclass(frozen=True, eq=False)
class Trial:
    """Draws of one data set, on each of which every model is fitted once."""

    data: Dataset
    draws: list[Draw]
    seed: int
    """The seed of the models that use random numbers."""
    described: dict[str, Any]
    """The columns of `scores.csv` that say which trial this is."""
    score: Callable[[Draw, Labels], dict[str, Any]]
    """Gives the columns of scores, from a draw and the predicted targets or codes of classes."""


def run_trials(trials: Iterable[Trial], specs: Mapping[str, ModelSpec]) -> Iterator[dict[str, Any]]:
    """A row of `scores.csv` for each fit, of which each question keeps its own columns."""
    # The draws vary, so a model needs no further seeds, even where a trial has a single draw.
    specs = {model: msgspec.structs.replace(spec, seeds=1) for model, spec in specs.items()}
    for trial in trials:
        for model, spec in specs.items():
            for fit, _ in run_task(trial.data, trial.draws, spec, trial.seed):
                draw = trial.draws[fit.record["draw"]]
                sizes = {"n_train": len(draw.train), "n_test": len(draw.test)}
                scores = trial.score(draw, fit.encoded)
                yield {"model": model, **fit.record, **sizes, **trial.described, **scores}


# The first question: few, unbalanced, clean rows.


def hypothesis_trials(
    data: Dataset, name: str, study: Study, seed: int
) -> tuple[list[Trial], list[Skipped]]:
    """A trial for each cell of the grid that the data set can fill, and the cells that it cannot.

    A *cell* is one training size, minority share, rare class, share of wrong labels and length. Its
    draws take so many random rows of each class from the whole data set, and test on the rest.
    """
    classes, codes = np.unique(data.y, return_inverse=True)
    if len(classes) != 2:
        raise InputError(
            f"study.datasets: {name} has {len(classes)} classes; the study needs two. Remove it."
        )
    available = np.bincount(codes[pooled_rows(data)], minlength=2).tolist()
    obstacles = {length: sources.why_not_averaged(data, length) for length in study.values}
    versions = {length: _averaged(data, length) for length in obstacles if not obstacles[length]}
    trials, skipped = [], []
    for size, share, noise in product(study.sizes, study.minority_shares, study.label_noise):
        # Each class takes its turn as the rare one, unless they are balanced.
        for rare in [None] if share == 0.5 else [0, 1]:
            minority = int(round(share * size, 9))  # 0.29 * 100 is 28.999…
            counts = [size - minority, minority] if rare == 1 else [minority, size - minority]
            draws: list[Draw] = []
            if not (shortfall := _shortfall(counts, available, classes)):
                split = Split(
                    pool=True,
                    random_per_class=counts,
                    label_noise=noise,
                    repeats=study.resamples,
                    seed=seed,
                )
                # Named without the noise, so that clean and noisy cells hold the same rows.
                draws = _draws(data, f"{name} {counts}", split, f"study.datasets: on {name}")
                if not all(_tests_each(codes[draw.test], 2) for draw in draws):
                    shortfall = "a class has too few rows outside the training rows' subjects"
            cell = {"dataset": name, "minority_share": share, "label_noise": noise}
            cell["rare_class"] = None if rare is None else str(classes[rare])
            score = partial(_class_scores, codes, rare)
            for length in study.values:
                if reason := obstacles[length] or shortfall:
                    skipped.append(Skipped(size, share, reason))
                else:
                    described = cell | {"values": length}
                    trials.append(Trial(versions[length], draws, seed, described, score))
    return trials, skipped


def _shortfall(counts: list[int], available: list[int], classes: Labels) -> str:
    """Why the `available` rows of each class cannot give these training `counts`, or ""."""
    if not min(counts):
        return "the rare class would have no training row"
    for label, count, rows in zip(classes, counts, available, strict=True):
        if rows < count + MIN_TEST_ROWS:
            return f"class {label} has {rows} rows, not {count} to train + {MIN_TEST_ROWS} to test"
    return ""


def _class_scores(codes: Ints, rare: int | None, draw: Draw, predicted: Ints) -> dict[str, Any]:
    """Score the predicted codes. `codes` has every row's true one, and `rare` the rare class's."""
    matrix = confusion(codes[draw.test], predicted, np.arange(2))
    return {
        "balanced_accuracy": balanced_accuracy(matrix),
        "accuracy": accuracy(matrix),
        "minority_recall": None if rare is None else float(recalls(matrix)[rare]),
        "one_class": not matrix.sum(axis=0).all(),
        "confusion": json.dumps(matrix.tolist()),
    }


# The second question: rare groups.

CLASS_OF_GROUP = np.array([0, 1, 0, 1])
"""The code of each hidden group's class. Groups 0 and 1 are common, and 2 and 3 rare."""


def rare_group_trials(data: Dataset, name: str, question: RareGroups, seed: int) -> Iterator[Trial]:
    """Yield a trial for each length and resample, in which a class hides a small group.

    Each resample picks four of the data set's classes as *hidden groups*, and merges them into two
    classes, each of a common and a rare group. It is tested on the other rows of those groups.
    """
    key = "study.rare_groups"
    # The training rows of each hidden group, in the order of `CLASS_OF_GROUP`.
    counts = [question.common] * 2 + [question.rare] * 2
    split = Split(pool=True, random_per_class=counts, seed=seed)
    for length in question.values:
        if obstacle := sources.why_not_averaged(data, length):
            raise InputError(
                f"{key}.values: {name} cannot be averaged to {length} values, as {obstacle}. "
                "Ask for fewer or for all, or remove the data set."
            )
        version = _averaged(data, length)
        # A row belongs to one group, so of copies with different labels only the first counts.
        distinct = np.unique(version.originals)
        labels, codes, sizes = np.unique(data.y[distinct], return_inverse=True, return_counts=True)
        for number in range(question.resamples):
            rng = np.random.default_rng([seed, zlib.crc32(name.encode()), number])
            chosen = _choose_groups(sizes, name, question, rng)
            # The rows of the chosen classes, and the hidden group of each, from 0 to 3.
            positions, groups = np.nonzero(codes[:, None] == chosen)
            grouped = _relabelled(version, distinct[positions], groups)
            (draw,) = _draws(grouped, f"{name} {number}", split, f"{key}.datasets: on {name}")
            if not _tests_each(groups[draw.test], len(counts)):
                raise InputError(
                    f"{key}.datasets: a class of {name} has too few rows outside the training "
                    "rows' subjects. Remove it, or lower `common` and `rare`."
                )
            # From here on, nothing that a model sees tells the groups of a class apart.
            # `y` holds labels, here 1 and 2, where `train_classes` holds their codes, 0 and 1.
            hidden = replace(grouped, y=CLASS_OF_GROUP[groups] + 1)
            draw = replace(draw, train_classes=CLASS_OF_GROUP[draw.train_classes])
            described = {"dataset": name, "values": length, "draw": number}
            described["groups"] = " ".join(map(str, labels[chosen]))
            score = partial(_group_scores, groups, question)
            yield Trial(hidden, [draw], seed * question.resamples + number, described, score)


def _choose_groups(sizes: Ints, name: str, question: RareGroups, rng: np.random.Generator) -> Ints:
    """Pick two classes as common groups, then two as rare ones. `sizes` has each class's rows."""
    least = question.common + MIN_TEST_ROWS, question.rare + MIN_TEST_ROWS
    can_be_common, can_be_rare = (np.flatnonzero(sizes >= rows) for rows in least)
    if len(can_be_common) < 2 or len(can_be_rare) < 4:
        raise InputError(
            f"study.rare_groups.datasets: {name} needs two classes of {least[0]} distinct rows, "
            f"and two more of {least[1]}. Remove it, or lower `common` and `rare`."
        )
    common = rng.choice(can_be_common, 2, replace=False)
    return np.append(common, rng.choice(np.setdiff1d(can_be_rare, common), 2, replace=False))


def _group_scores(
    groups: Ints, question: RareGroups, draw: Draw, predicted: Ints
) -> dict[str, Any]:
    """The mean accuracy on the rare groups, on the common ones, and on the whole.

    `whole` weighs the groups as the training rows do, whatever their sizes in the data set.
    """
    tested = groups[draw.test]
    by_group = np.bincount(tested, predicted == CLASS_OF_GROUP[tested]) / np.bincount(tested)
    common, rare = by_group.reshape(2, 2).mean(axis=1).tolist()
    rare_share = question.rare / (question.common + question.rare)
    return {"rare": rare, "common": common, "whole": common + rare_share * (rare - common)}


# The third question: regression on measurements whose errors are bounded, or are not.


def measurement_trials(
    data: Dataset | None, kind: str, name: str, question: Measurements, seed: int
) -> Iterator[Trial]:
    """Yield a trial for each training size, draw and noise, scored against the noise-free truth.

    A source of the `kind` "real" takes its inputs from `data`, and a "synthetic" one generates
    them. Both get a random linear truth, and noise. A "simulator" gives exact outputs of a
    nonlinear formula.
    """
    source_seed = [seed, zlib.crc32(f"{kind} {name}".encode())]
    rng, rows = np.random.default_rng(source_seed), max(question.sizes) + GENERATED_TEST_ROWS
    simulated = None
    if data:
        X = sources.real_inputs(data, name, question.inputs)
    elif kind == "synthetic":
        X = sources.SYNTHETIC[name](rng, (rows, question.inputs))
    else:
        points, simulated = sources.SIMULATORS[name](rng, rows)
        X = sources.quadratic_terms(points)
    inputs = Dataset(
        X,
        np.zeros(len(X)),
        len(X),
        {"source": name, "fingerprint": "", "warnings": []},
        {"task": "regression"},
        subjects=data.subjects if data else None,
        ordered=bool(data and data.ordered),
    )
    for size in question.sizes:
        # With `nested`, a draw's larger training sets contain its smaller ones, so that the curve
        # over the sizes shows the effect of more rows, and not that of other rows.
        split = Split(pool=True, random=size, nested=True, repeats=question.resamples, seed=seed)
        draws = _draws(inputs, name, split, f"study.measurements.sizes: on {name}")
        for number, draw in enumerate(draws):
            if simulated is None:
                # New weights and noise make the draws independent, given the inputs.
                # The seed's last entry starts at 1, as a 0 there would repeat `source_seed`.
                truth, measured = sources.measure_linear_truth(
                    X, question.noise, [*source_seed, number + 1]
                )
                to_slopes = np.linalg.pinv(X[draw.test] - X[draw.test].mean(axis=0))
            else:
                truth, measured, to_slopes = simulated, {"none": simulated}, None
            score = partial(_error_scores, truth, to_slopes)
            model_seed = seed * question.resamples + number
            for noise, y in measured.items():
                described = {"kind": kind, "source": name, "noise": noise, "draw": number}
                yield Trial(replace(inputs, y=y), [draw], model_seed, described, score)


def _error_scores(
    truth: Floats, to_slopes: Floats | None, draw: Draw, predicted: Floats
) -> dict[str, Any]:
    """Score the predictions against the truth and, if that is linear, the weights too.

    `to_slopes` is the matrix that takes numbers at the test rows to the slopes of their
    least-squares plane.
    """
    actual = truth[draw.test]
    scores = errors(actual, predicted)
    if to_slopes is not None:
        # The error is linear in the inputs, and its slopes are the model's weights less the true
        # ones. So the predictions suffice, however an estimator stores its weights.
        scores["weight_error"] = float(np.linalg.norm(to_slopes @ (predicted - actual)))
    return scores


# What the questions share.


def _draws(data: Dataset, name: str, split: Split, where: str) -> list[Draw]:
    """Call `make_draws`. An error opens with `where`, a config key, as the user wrote no split."""
    if data.ordered:
        raise InputError(
            f"{where}, the rows are `ordered`, but the study draws them at random. Compare the "
            "models in a scenario instead."
        )
    try:
        return make_draws(data, name, split)
    except InputError as error:
        raise InputError(f"{where}, {error}") from error


def _tests_each(tested: Ints, n_classes: int) -> bool:
    """Whether each class has `MIN_TEST_ROWS` among these codes of test rows.

    A draw does not test the subjects that it trains on, so a class may be left too few.
    """
    return bool(np.bincount(tested, minlength=n_classes).min() >= MIN_TEST_ROWS)


def _averaged(data: Dataset, length: int | str) -> Dataset:
    """The data set with each row averaged down to this length; "all" leaves it whole."""
    if isinstance(length, str):
        return data
    # `Dataset.values` is the table of rows, and `inputs` describes columns that are now gone.
    return replace(data, values=sources.stretch_means(data.values, length), inputs={})


def _relabelled(data: Dataset, rows: Ints, labels: Ints) -> Dataset:
    """A data set of only these rows, under new labels."""
    # `Dataset.groups` are not the hidden groups, but the rows that share a subject or are copies.
    subjects = None if data.groups is None else data.groups[rows]
    return replace(data, values=data.values[rows], y=labels, n_train=len(rows), subjects=subjects)
