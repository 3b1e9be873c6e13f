"""Three or more classes."""

import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_digits, make_blobs
from sklearn.multiclass import OneVsOneClassifier

from nonsmooth import (
    ManhattanClassifier,
    RegularizedUniformClassifier,
    UniformClassifier,
    check_optimality,
)
from nonsmooth.errors import InputError
from nonsmooth.estimators import CollapseWarning

each_classifier = pytest.mark.parametrize(
    "make", [UniformClassifier, ManhattanClassifier, RegularizedUniformClassifier]
)


@pytest.fixture
def blobs():
    return make_blobs([9, 14, 6, 11], centers=[[0, 0], [9, 0], [18, 1], [9, 12]], random_state=0)


def test_no_digit_is_masked():
    X, y = load_digits(return_X_y=True)
    assert ManhattanClassifier().fit(X[:900], y[:900]).score(X[900:], y[900:]) > 0.85


@each_classifier
def test_each_output_is_the_fit_of_one_pair(make, blobs):
    X, y = blobs
    model = make().fit(X, y)
    assert model.multipliers_.shape == (6, len(y))
    for output, pair in enumerate(combinations(range(4), 2)):
        rows = np.isin(y, pair)
        alone = make().fit(X[rows], y[rows])
        np.testing.assert_allclose(model.coef_[output], alone.coef_[0])
        np.testing.assert_allclose(model.multipliers_[output, rows], alone.multipliers_)
        assert not model.multipliers_[output, ~rows].any()
    assert model.support_.tolist() == np.flatnonzero(model.multipliers_.any(axis=0)).tolist()


@each_classifier
def test_the_votes_are_those_of_scikit_learn(make, blobs):
    new = np.random.default_rng(0).uniform(-5, 20, (20_000, 2))
    ours, theirs = make().fit(*blobs), OneVsOneClassifier(make()).fit(*blobs)
    np.testing.assert_allclose(ours.decision_function(new), theirs.decision_function(new))
    assert ours.predict(new).tolist() == theirs.predict(new).tolist()


@pytest.mark.parametrize("hidden", [{}, {"hidden_units": 1, "n_starts": 1}])
def test_each_pair_is_checked_on_its_own_rows(blobs, hidden):
    model = UniformClassifier(**hidden).fit(*blobs)
    verdicts = check_optimality(model, *blobs)
    assert len(verdicts) == 6 and model.score(*blobs) == 1
    assert max(verdict.loss for verdict in verdicts) == pytest.approx(model.loss_)
    assert model.model_.deviations(*blobs).max() == pytest.approx(model.loss_)


def test_a_collapsed_pair_is_a_draw_that_the_others_decide():
    X, y = [[0], [1], [5], [6], [8], [7], [9], [10]], [*"aabbbccc"]
    with pytest.warns(CollapseWarning, match="'b' against 'c' is no better.*other 2 of 3 pairs"):
        model = UniformClassifier().fit(X, y)
    assert model.decision_function([[7.5]]).round(1) == pytest.approx(
        np.array([[0, 1.5, 1.5]]), abs=1 / 3
    )
    assert model.predict([[0], [5]]).tolist() == ["a", "b"]


def test_if_all_pairs_collapse_the_most_frequent_class_is_predicted():
    with pytest.warns(CollapseWarning, match="most frequent"):
        model = UniformClassifier().fit([[0], [1]] * 4, [*"aabbbbcc"])
    assert set(model.predict([[-9], [0.5], [9]])) == {"b"}


def test_many_classes_never_hold_rows_by_pairs(tmp_path):
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(40), 2)
    X = rng.normal(size=(40, 3))[y] + rng.normal(scale=1e-3, size=(80, 3))
    model = UniformClassifier().fit(X, y)
    new = np.tile(X, (250, 1))
    tracemalloc.start()
    try:
        assert (model.predict(new) == np.tile(y, 250)).all()
        assert tracemalloc.get_traced_memory()[1] < len(new) * 780 * 8 / 10
    finally:
        tracemalloc.stop()
    model.save(tmp_path / "m.json")
    assert (tmp_path / "m.json").stat().st_size < 780 * 300


def test_too_many_pairs_are_refused_at_once():
    y = np.repeat(np.arange(1001), 3)
    with pytest.raises(InputError, match=r"500,500 pairs.*one_vs_rest"):
        UniformClassifier().fit(y[:, None], y)


@each_classifier
def test_a_measurement_in_whole_numbers_is_not_taken_for_classes(make):
    with pytest.raises(InputError, match=r"214 different numbers in 442 rows.*regressor"):
        make().fit(*load_diabetes(return_X_y=True))
