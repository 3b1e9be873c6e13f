import dataclasses

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from sklearn.linear_model import LinearRegression

from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.study.design import RareGroups
from nonsmooth.study.rare_groups import judge
from nonsmooth.study.trials import rare_group_trials, run_trials

QUESTION = RareGroups([], ["ours", "theirs"], "ours", ["theirs"], 6, ["all"], common=12, rare=3)


def clusters(sizes):
    rng = np.random.default_rng(0)
    codes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = rng.normal(size=(len(sizes), 4))[codes] + rng.normal(size=(len(codes), 4))
    return Dataset(X, np.array(list("abcdefg"))[codes], len(codes) // 2, {})


def resamples(data, question=QUESTION):
    """Each trial with its groups' labels, and its training and test rows as rows of `data`."""
    position = {row.tobytes(): number for number, row in enumerate(data.values)}
    for trial in rare_group_trials(data, "made", question, seed=0):
        rows = np.array([position[row.tobytes()] for row in trial.data.values])
        (draw,) = trial.draws
        labels = np.array(trial.described["groups"].split())
        yield trial, labels, rows[draw.train], rows[draw.test]


def test_each_class_hides_a_common_and_a_rare_group():
    data = clusters([30, 20, 14, 9, 5, 4])
    drawn = list(resamples(data, replace(QUESTION, resamples=40)))
    assert {label for _, labels, _, _ in drawn for label in labels[:2]} == set("abc")
    assert {label for _, labels, _, _ in drawn for label in labels[2:]} == set("abcde")
    for trial, labels, train, test in drawn:
        assert set(trial.data.y) == {1, 2}
        for code in (0, 1):
            found = sorted(data.y[train[trial.draws[0].train_classes == code]])
            assert found == sorted([labels[code]] * 12 + [labels[code + 2]] * 3)
        assert sorted([*train, *test]) == np.flatnonzero(np.isin(data.y, labels)).tolist()


def test_a_repeated_row_is_not_tested_on_its_twin():
    once = clusters([20, 20, 8, 8])
    data = Dataset(np.tile(once.X, (2, 1)), np.tile(once.y, 2), len(once.y), {})
    for _, _, train, test in resamples(data):
        assert len({*train, *test}) == len(train) + len(test) == 56


def test_no_subject_is_both_trained_and_tested():
    data = clusters([60, 60, 60, 60])
    data = dataclasses.replace(data, subjects=np.arange(240) // 2)
    for _, _, train, test in resamples(data):
        assert not set(data.subjects[train]) & set(data.subjects[test])


def test_a_group_that_is_one_subject_is_refused():
    data = clusters([30, 30, 30, 30])
    subjects = np.where(data.y == "a", -1, np.arange(120))
    with pytest.raises(InputError, match="too few rows outside the training rows' subjects"):
        next(resamples(dataclasses.replace(data, subjects=subjects + 1)))


def test_scores_equal_those_of_a_fit_by_hand():
    data = clusters([30, 25, 14, 9])
    for trial, labels, train, test in resamples(data):
        (row,) = run_trials([trial], {"theirs": ModelSpec("least_squares")})
        second = np.isin(data.y, labels[[1, 3]])
        output = LinearRegression().fit(data.X[train], second[train]).predict(data.X[test])
        right = (output > 0.5) == second[test]
        by_group = [right[data.y[test] == label].mean() for label in labels]
        assert row["rare"] == pytest.approx(np.mean(by_group[2:]))
        assert row["whole"] == pytest.approx(np.average(by_group, weights=[12, 12, 3, 3]))


@pytest.mark.parametrize("sizes", [[30, 30, 30], [30, 13, 13, 13], [30, 30, 30, 4]])
def test_a_set_without_four_groups_is_refused(sizes):
    with pytest.raises(InputError, match="made needs two classes of 14 distinct rows"):
        next(resamples(clusters(sizes)))


def test_regimes_follow_the_subject_and_related_sets_count_once():
    rows = []
    for index in range(12):
        gain = 0.1 + index / 100
        for draw, (collapsed, ours) in enumerate([(False, 0.6 + gain), (True, 0.6 - gain)]):
            resample = {"dataset": f"set{index}", "values": "8", "draw": draw, "whole": 0.9}
            rows.append(resample | {"model": "ours", "rare": ours, "collapsed": collapsed})
            rows.append(resample | {"model": "theirs", "rare": 0.6, "collapsed": None})
    scores = pd.DataFrame(rows)
    found = judge(scores, QUESTION, "theirs")
    assert found["not collapsed", "rare"].verdict == "supported"
    assert found["not collapsed", "rare"].p_value == pytest.approx(6 * 2 / 2**12)
    assert found["collapsed", "rare"].verdict == "contradicted"
    assert found["all fits", "rare"].verdict == found["collapsed", "whole"].verdict == "identical"
    related = replace(QUESTION, related=[[f"set{index}" for index in range(8)]])
    fewer = judge(scores, related, "theirs")["not collapsed", "rare"]
    assert (fewer.gain.n_datasets, fewer.verdict) == (5, "too few data sets")
    never = judge(scores[scores["draw"] == 0], QUESTION, "theirs")
    assert never["collapsed", "rare"].verdict == "no such fits"
