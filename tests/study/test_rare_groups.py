import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from sklearn.linear_model import LinearRegression

from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.study.design import RareGroups
from nonsmooth.study.rare_groups.trials import groupings, trials
from nonsmooth.study.rare_groups.verdicts import judge

QUESTION = RareGroups([], ["ours", "theirs"], "ours", ["theirs"], 6, ["all"], common=12, rare=3)


def clusters(sizes):
    rng = np.random.default_rng(0)
    codes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = rng.normal(size=(len(sizes), 4))[codes] + rng.normal(size=(len(codes), 4))
    return Dataset(X, np.array(list("abcdefg"))[codes], len(codes) // 2, {})


def test_each_class_hides_a_common_and_a_rare_group():
    data = clusters([30, 20, 14, 9, 5, 4])
    drawn = list(groupings(data, "made", replace(QUESTION, resamples=40), seed=0))
    assert {label for each in drawn for label in each.labels[:2]} == set("abc")
    assert {label for each in drawn for label in each.labels[2:]} == set("abcde")
    for each in drawn:
        train, test = each.draw.train, each.draw.test
        for code in (0, 1):
            found = sorted(data.y[train[each.draw.train_classes == code]])
            assert found == sorted([each.labels[code]] * 12 + [each.labels[code + 2]] * 3)
        assert sorted([*train, *test]) == np.flatnonzero(np.isin(data.y, each.labels)).tolist()
        assert (each.labels[each.test_groups] == data.y[test]).all()


def test_a_repeated_row_is_not_tested_on_its_twin():
    once = clusters([20, 20, 8, 8])
    data = Dataset(np.tile(once.X, (2, 1)), np.tile(once.y, 2), len(once.y), {})
    for each in groupings(data, "made", QUESTION, seed=0):
        rows = data.X[[*each.draw.train, *each.draw.test]]
        assert len(np.unique(rows, axis=0)) == len(rows) == 56


def test_scores_equal_those_of_a_fit_by_hand():
    data = clusters([30, 25, 14, 9])
    rows = trials(data, "made", QUESTION, {"theirs": ModelSpec("least_squares")}, seed=0)
    for row, each in zip(rows, groupings(data, "made", QUESTION, seed=0), strict=True):
        train, test = each.draw.train, each.draw.test
        second = np.isin(data.y, each.labels[[1, 3]])
        output = LinearRegression().fit(data.X[train], second[train]).predict(data.X[test])
        right = (output > 0.5) == second[test]
        by_group = [right[data.y[test] == label].mean() for label in each.labels]
        assert row["rare"] == pytest.approx(np.mean(by_group[2:]))
        assert row["whole"] == pytest.approx(np.average(by_group, weights=[12, 12, 3, 3]))


@pytest.mark.parametrize("sizes", [[30, 30, 30], [30, 13, 13, 13], [30, 30, 30, 4]])
def test_a_set_without_four_groups_is_refused(sizes):
    with pytest.raises(InputError, match="made needs two classes of 14 distinct rows"):
        next(groupings(clusters(sizes), "made", QUESTION, seed=0))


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
