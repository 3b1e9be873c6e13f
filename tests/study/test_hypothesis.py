import dataclasses
from itertools import product

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score

from nonsmooth.data.dataset import Dataset
from nonsmooth.data.loading import load_dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.study.design import Study
from nonsmooth.study.hypothesis import judge
from nonsmooth.study.sources import stretch_means
from nonsmooth.study.trials import hypothesis_trials, run_trials

STUDY = Study([], [], "", [], 3, ["all", 8], [20], minority_shares=[0.5, 0.1], label_noise=[0])
RIDGE = {"kind": "estimator", "import": "sklearn.linear_model.RidgeClassifier"}


def series(n_rows, **fields):
    """Every third row is of class "a"."""
    labels = np.where(np.arange(n_rows) % 3, "b", "a")
    return Dataset(np.random.default_rng(0).normal(size=(n_rows, 10)), labels, 30, {}, **fields)


def test_a_cell_that_cannot_be_filled_is_skipped_with_its_reason():
    trials, skipped = hypothesis_trials(series(50), "d", replace(STUDY, values=["all", 8, 11]), 0)
    reasons = [cell.reason for cell in skipped]
    assert reasons.count("class a has 17 rows, not 18 to train + 2 to test") == 2
    assert reasons.count("its rows have only 10 values") == len(reasons) - 2 == 3
    counts = [np.bincount(trial.draws[0].train_classes).tolist() for trial in trials]
    assert counts == [[10, 10], [10, 10], [2, 18], [2, 18]]
    assert [trial.data.X.shape[1] for trial in trials] == [10, 8, 10, 8]


def test_averaging():
    assert stretch_means(np.array([[1.0, 2, 3, 4, 6]]), 2).tolist() == [[2, 5]]


def test_categories_are_coded_from_each_resamples_training_rows(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=90), "label": np.repeat(["p", "q"], 45)})
    table["site"] = [f"{label}{chr(97 + rng.integers(12))}" for label in table["label"]]
    table.to_csv(tmp_path / "t.csv", index=False)
    spec = {"file": str(tmp_path / "t.csv"), "label": "label", "categories": ["site"]}
    trials, skipped = hypothesis_trials(load_dataset("t", spec, {}), "t", STUDY, seed=0)
    assert {cell.reason for cell in skipped} == {"its rows hold categories or gaps"}
    for trial in trials:
        rows = run_trials([trial], {"ridge": ModelSpec.from_config(RIDGE)})
        for row, draw in zip(rows, trial.draws, strict=True):
            known = sorted(set(table["site"][draw.train]))
            sites = np.equal.outer(table["site"].to_numpy(str), known).astype(float)
            sites[~sites.any(axis=1)] = 1 / len(known)
            X, y = np.column_stack([table["x"], sites]), table["label"].to_numpy(str)
            predicted = RidgeClassifier().fit(X[draw.train], y[draw.train]).predict(X[draw.test])
            expected = balanced_accuracy_score(y[draw.test], predicted)
            assert row["balanced_accuracy"] == pytest.approx(expected)


def test_no_subject_is_both_trained_and_tested():
    data = series(150, subjects=np.arange(150) // 5)
    trials, skipped = hypothesis_trials(data, "d", STUDY, seed=0)
    assert not skipped
    for draw in (draw for trial in trials for draw in trial.draws):
        assert not set(data.subjects[draw.train]) & set(data.subjects[draw.test])


def test_a_cell_is_skipped_if_its_subjects_leave_a_class_untested():
    data = series(150)
    data = dataclasses.replace(data, subjects=np.where(data.y == "a", 0, np.arange(150)))
    trials, skipped = hypothesis_trials(data, "d", STUDY, seed=0)
    assert not trials
    assert all("subjects" in cell.reason for cell in skipped)


def test_rows_in_time_order_are_refused():
    with pytest.raises(InputError, match=r"study\.datasets: on d, the rows are `ordered`"):
        hypothesis_trials(series(90, ordered=True), "d", STUDY, seed=0)


def test_verdicts_follow_the_scores():
    """The subject gains 5 points with few rows and loses 10 otherwise, at positive loss only."""
    rng = np.random.default_rng(0)
    rows = []
    for dataset, size, share, noise, zero in product(
        range(15), (20, 50), (0.5, 0.1), (0, 0.1), (0, 1)
    ):
        cell = {"dataset": dataset, "values": zero, "n_train": size, "minority_share": share}
        cell |= {"rare_class": None, "label_noise": noise, "draw": 0}
        cell |= {"zero_loss": zero, "collapsed": 0}
        gain = 0 if zero else (0.05 if size == 20 else -0.1) + rng.normal(0, 0.005)
        rows.append(cell | {"model": "ours", "balanced_accuracy": 0.7 + gain})
        rows.append(cell | {"model": "theirs", "balanced_accuracy": 0.7})
    tests = {(t.regime, t.condition): t for t in judge(pd.DataFrame(rows), "ours", "theirs")}
    assert tests["zero loss", "few rows"].verdict == "identical"
    assert tests["positive loss", "few rows"].verdict == "supported"
    assert tests["positive loss", "few rows"].change.mean == pytest.approx(0.15, abs=0.005)
    assert tests["positive loss", "no outliers"].verdict == "contradicted"


@pytest.mark.parametrize(
    ("gains", "verdict"),
    [
        ([0.01] * 26 + [-0.2] * 2, "mixed"),
        ([0.3] * 4, "too few data sets"),
        ([0.1, -0.1] * 10, "not shown"),
    ],
)
def test_no_verdict_goes_beyond_its_test(gains, verdict):
    cell = {"values": 8, "n_train": 20, "minority_share": 0.5, "rare_class": None, "draw": 0}
    cell |= {"label_noise": 0, "zero_loss": 1, "collapsed": 0}
    rows = [
        cell | {"dataset": dataset, "model": model, "balanced_accuracy": 0.6 + gain * sign}
        for dataset, gain in enumerate(gains)
        for model, sign in (("ours", 1), ("theirs", 0))
    ]
    assert judge(pd.DataFrame(rows), "ours", "theirs")[0].verdict == verdict
